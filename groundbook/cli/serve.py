import os
from contextlib import suppress

import click

from groundbook.embedded import Services
from groundbook.embedded.signals import interrupt_once
from groundbook.embedded.supervisor import Child, listen, supervise

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)


@click.command()
@host_option
@port_option
def serve(host: str, port: int) -> None:
    """Start whatever is not configured, migrate, and serve until Ctrl-C."""
    run_server(host, port)


def run_server(host: str, port: int, *options: str) -> None:
    """The options are those of `groundbook.operations.preparing`."""
    interrupt_once()
    with suppress(KeyboardInterrupt), listen(host, port) as listener, Services.configured() as services:
        reachable = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = f"http://{reachable}:{listener.getsockname()[1]}"
        public = os.environ.setdefault("GROUNDBOOK_URL", address).rstrip("/")
        if host in ("0.0.0.0", "::") and address == public:  # its names are not known
            os.environ.setdefault("GROUNDBOOK_ALLOWED_HOSTS", "*")
        os.environ.setdefault("GROUNDBOOK_SECOND_PROCESS", str((os.cpu_count() or 1) > 1))
        status, greeting = Child("preparing", ["groundbook.operations.preparing", address, *options]).run()
        if status:  # it has said why
            raise click.exceptions.Exit(max(status, 1))
        supervise(services, listener, address, on_ready=lambda: click.echo(greeting, nl=False))
