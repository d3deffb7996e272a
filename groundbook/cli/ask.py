from typing import Any

import click

from governance.access import acting
from groundbook.cli.shell import opened
from retrieval.context import build_context
from retrieval.schemas import ContextRequest


@click.command()
@click.argument("question")
@click.option("--workspace", help="Needed where there is more than one.")
@click.option("--user", help="See only what this member sees.")
@click.option("--source", "sources", multiple=True, help="Search only this source. Can be repeated.")
@click.option("--max-tables", type=int)
@click.option("--max-entries", type=int)
@click.option("--token-budget", type=int)
@click.option("--as-of", metavar="TIME", help="Use the definitions and schema that were live then.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole reply, as the API gives it.")
def ask(workspace: str | None, user: str | None, as_json: bool, **options: Any) -> None:
    """Print the context that an agent would get for a question."""
    request = ContextRequest(**{name: value for name, value in options.items() if value not in (None, ())})
    with opened(workspace, user) as actor, acting(actor):
        context = build_context(actor, request)
    if as_json:
        click.echo(context.model_dump_json(indent=2))
    else:
        click.echo(context.text)
        click.echo(f"\n{context.status}, {context.tokens} tokens, receipt {context.id}", err=True)
