from types import NoneType
from urllib.parse import quote

import click

from governance.access import acting
from governance.queries import source_named
from groundbook.api.routes.environments import EnvironmentIn, EnvironmentOut
from groundbook.cli.base import open_workspace, with_full_path, workspace_option
from groundbook.cli.remote import RemoteServer, server_option, token_option
from schema_recall.environments import actions
from schema_recall.environments.mapping import read_mapping
from schema_recall.environments.queries import environments_of


@click.group()
def environment() -> None:
    """Other places where a source's tables are built, such as dev or a pull request's schema."""


@environment.command()
@click.argument("source")
@click.argument("name")
@click.argument("url", required=False, envvar="GROUNDBOOK_ENVIRONMENT_URL")
@click.option(
    "--schema",
    "pairs",
    multiple=True,
    metavar="SOURCE'S=ITS_OWN",
    help="Such as analytics=pr_12. Repeatable.",
)
@server_option
@token_option
@workspace_option
def add(
    source: str,
    name: str,
    url: str | None,
    pairs: tuple[str, ...],
    server: str | None,
    token: str | None,
    workspace: str | None,
) -> None:
    """Add or replace an environment. Without a URL, it is in the source's own database."""
    schemas = EnvironmentIn(schemas=read_mapping(pairs)).schemas
    if server:
        body = {"url": url, "schemas": schemas}
        RemoteServer.at(server, token).call("PUT", _route(source, name), EnvironmentOut, json=body)
    else:
        with open_workspace(workspace) as operator, acting(operator):
            actions.set_environment(operator, source, name, url and with_full_path(url), schemas)
    click.echo(f"Saved the environment {name} of {source}.")


@environment.command()
@click.argument("source")
@click.argument("name")
@server_option
@token_option
@workspace_option
def remove(source: str, name: str, server: str | None, token: str | None, workspace: str | None) -> None:
    """Forget an environment. Nothing is dropped in the warehouse."""
    if server:
        RemoteServer.at(server, token).call("DELETE", _route(source, name), NoneType)
    else:
        with open_workspace(workspace) as operator, acting(operator):
            actions.remove_environment(operator, source, name)
    click.echo(f"Removed the environment {name} of {source}.")


@environment.command("list")
@click.argument("source")
@workspace_option
def list_(source: str, workspace: str | None) -> None:
    """Name a source's environments."""
    with open_workspace(workspace) as operator, acting(operator):
        for each in environments_of(source_named(operator, source)):
            schemas = " ".join(f"{ours}={theirs}" for ours, theirs in each.mapping)
            click.echo(f"{each.name}\t{each.url}\t{schemas}")


def _route(source: str, name: str) -> str:
    return f"sources/{quote(source, safe='')}/environments/{quote(name, safe='')}"
