from typing import Any

import click

from governance.access import acting
from groundbook.cli.shell import json_option, opened, user_option, workspace_option
from retrieval.context import build_context
from retrieval.schemas import ContextRequest, Limits


@click.command()
@click.argument("question")
@workspace_option
@user_option
@click.option("--source", "sources", multiple=True, help="Search only this source. Can be repeated.")
@click.option("--max-tables", default=Limits().max_tables, show_default=True)
@click.option("--max-entries", default=Limits().max_entries, show_default=True)
@click.option("--token-budget", default=Limits().token_budget, show_default=True)
@click.option("--as-of", metavar="TIME", help="Use the definitions and schema that were live then.")
@json_option
def ask(
    workspace: str | None, user: str | None, sources: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Print the context that an agent would get for a question."""
    with opened(workspace, user) as actor, acting(actor):
        context = build_context(actor, ContextRequest(sources=sources or None, **options))
    if as_json:
        click.echo(context.model_dump_json(indent=2))
    else:
        click.echo(context.text)
        click.echo(f"\n{context.status}, {context.tokens} tokens, receipt {context.id}", err=True)
