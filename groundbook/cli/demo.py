import click
from django.conf import settings

from groundbook.cli.serve import host_option, port_option, run_server
from groundbook.demo.loading import Demo, load_demo
from groundbook.demo.tour import tour


@click.command()
@host_option
@port_option
def demo(host: str, port: int) -> None:
    """Serve, with a demo workspace loaded. A second run keeps what you changed in it."""
    loaded: list[Demo] = []

    def prepare() -> None:
        click.echo("Loading the demo.", err=True)
        loaded.append(load_demo(settings.HOME.path / "demo"))

    run_server(host, port, prepare=prepare, on_ready=lambda address: click.echo(tour(loaded[0], address)))
