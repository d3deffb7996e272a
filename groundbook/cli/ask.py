from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource
from django.utils import timezone

from groundbook.cli.base import json_option, open_workspace, user_option, workspace_option
from retrieval.context import build_context
from retrieval.schemas import ContextRequest, Limits


def limit_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, default in reversed(list(Limits())):
        command = click.option(f"--{name.replace('_', '-')}", default=default, show_default=True)(command)
    return command


@click.command()
@click.argument("question")
@workspace_option
@user_option
@click.option("--term", "terms", multiple=True, help="Also look for this word or phrase. Can be repeated.")
@click.option(
    "--history", multiple=True, metavar="QUESTION", help="An earlier question. Repeat it, oldest first."
)
@click.option("--table", "tables", multiple=True, help="Serve this table. Can be repeated.")
@click.option("--entry", "entries", multiple=True, metavar="KEY", help="Serve this entry. Can be repeated.")
@click.option("--map/--no-map", default=True, help="List the names of other tables and entries.")
@click.option("--source", "sources", multiple=True, help="Search only this source. Can be repeated.")
@limit_options
@click.option("--as-of", metavar="TIME", help="Use the definitions and schema that were live then.")
@json_option
def ask(
    workspace: str | None, user: str | None, sources: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Print the context that an agent would get for a question."""
    source_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in options.items() if source_of(name) is not ParameterSource.DEFAULT}
    with open_workspace(workspace, user) as actor, timezone.override(actor.workspace.time_zone):
        context = build_context(actor, ContextRequest(sources=sources or None, **given))
    if as_json:
        click.echo(context.model_dump_json(indent=2))
    else:
        click.echo(context.text)
        click.echo(f"\n{context.status}, {context.tokens} tokens, receipt {context.id}", err=True)
