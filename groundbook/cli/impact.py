import json
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import click

from governance.access import acting
from groundbook.cli.base import json_option, open_workspace, plain_errors, workspace_option
from groundbook.cli.remote import RemoteServer, token_option
from groundbook.cli.source import FILE, read_text
from schema_recall.catalogs.json_format import parse_catalog
from schema_recall.drift.impact import AffectedEntry, Impact, impact_of_catalog, impact_of_ddl

BREAKS, CANNOT_TELL = 1, 2


@click.command()
@click.argument("source")
@click.argument("files", type=FILE, nargs=-1, required=True)
@click.option("--whole", is_flag=True, help="The DDL is the whole schema as it would be, not a migration.")
@click.option("--server", envvar="GROUNDBOOK_SERVER", help="Ask the Groundbook at this address.")
@token_option
@json_option
@workspace_option
def impact(
    source: str,
    files: tuple[Path, ...],
    whole: bool,
    server: str | None,
    token: str | None,
    as_json: bool,
    workspace: str | None,
) -> None:
    """List the entries that a schema change would break.

    FILES are migrations in order, or one catalog in a .json file. Exits with 1 if an entry would break,
    and with 2 if that cannot be told.
    """
    try:
        with plain_errors():
            text = "\n;".join(map(read_text, files))
            catalog = parse_catalog(text, source) if files[0].suffix.lower() == ".json" else None
            if server:
                question = {"catalog": json.loads(text)} if catalog else {"ddl": text, "whole": whole}
                route = f"sources/{quote(source, safe='')}/impact"
                found = RemoteServer.at(server, token).call("POST", route, Impact, json=question)
            else:
                with open_workspace(workspace) as operator, acting(operator):
                    if catalog:
                        found = impact_of_catalog(operator, source, catalog)
                    else:
                        found = impact_of_ddl(operator, source, text, whole=whole)
    except click.ClickException as error:
        error.show()
        raise SystemExit(CANNOT_TELL) from error
    click.echo(json.dumps({"ok": found.ok, **asdict(found)}, indent=2) if as_json else _describe(found))
    if not found.ok:
        raise SystemExit(BREAKS)


def _describe(found: Impact) -> str:
    def listed(heading: str, entries: list[AffectedEntry]) -> list[str]:
        lines = [f"  {each.key} ({each.owner or 'no owner'}): {'; '.join(each.causes)}" for each in entries]
        return [heading, *lines] if lines else []

    lines = [f"Changes to the schema: {len(found.changes)}", *(f"Skipped {each}" for each in found.skipped)]
    lines += listed("Would break:", found.broken)
    if found.broken_hidden:
        lines.append(f"Would break, among entries hidden from you: {found.broken_hidden}")
    lines += listed("Would fall due for review:", found.flagged)
    return "\n".join([*lines, "No entry would break."] if found.ok else lines)
