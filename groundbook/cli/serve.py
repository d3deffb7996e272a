import os
from collections.abc import Callable
from contextlib import suppress

import click
from django.conf import settings
from django.db import connection

from groundbook.cli.shell import installation
from groundbook.embedded.supervisor import listen, supervise
from matching.embedders import load_embedder
from matching.model_files import ModelError
from matching.tokens import count_tokens

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)


@click.command()
@host_option
@port_option
def serve(host: str, port: int) -> None:
    """Start whatever is not configured, migrate, and serve until Ctrl-C."""
    run_server(host, port, on_ready=lambda address: click.echo(f"Groundbook is at {address}"))


def run_server(
    host: str, port: int, *, on_ready: Callable[[str], None], prepare: Callable[[], None] = lambda: None
) -> None:
    """Call `prepare` once the database is ready, and `on_ready` with the address once it answers."""
    with suppress(KeyboardInterrupt), listen(host, port) as listener, installation() as services:
        reachable = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = f"http://{reachable}:{listener.getsockname()[1]}"
        settings.PUBLIC_URL = os.environ.setdefault("GROUNDBOOK_URL", address).rstrip("/")
        _fetch_model()
        prepare()

        def announce() -> None:
            on_ready(address)
            connection.close()
            connection.close_pool()  # type: ignore[attr-defined]

        supervise(services, listener, address, announce)


def _fetch_model() -> None:
    """Here rather than in the first request, so that the download shows its progress."""
    try:
        count_tokens("")
    except ModelError as error:
        raise click.ClickException(str(error)) from error
    try:
        load_embedder(settings.EMBEDDING_MODEL)
    except ModelError as error:
        click.echo(f"{error}\nAnswers will come from words alone.", err=True)
