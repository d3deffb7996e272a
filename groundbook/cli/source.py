import time
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

import click
from django.conf import settings
from django.template.defaultfilters import pluralize
from django.utils import timezone
from rich.console import Console

from common.errors import TooLargeError
from governance import job_queue
from governance.access import Actor, acting
from governance.queries import source_named
from groundbook.cli.base import open_workspace, with_full_path, workspace_option
from interchange.bundle import File
from interchange.query_logs import read_log
from schema_recall import actions, queries
from schema_recall.actions import CatalogResult, SyncOptions
from schema_recall.actions.lineage import restore_table
from schema_recall.drift.affected_entries import REPAIR_JOB
from schema_recall.drift.history import report_changes
from schema_recall.queries.connections import SYNC_JOB
from suggestions.actions import add_query_log, forget_query_log
from suggestions.models import QueryLog
from suggestions.queries import LOG_JOB, query_log, query_logs

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def source() -> None:
    """A workspace's warehouses."""


@source.command()
@click.argument("name")
@click.argument("url", required=False, envvar="GROUNDBOOK_SOURCE_URL")
@click.option(
    "--schema", "schemas", multiple=True, help="Read only this schema; * is a wildcard. Repeatable."
)
@click.option("--exclude-schema", "exclude_schemas", multiple=True, help="Leave this schema out. Repeatable.")
@click.option("--sample-values", is_flag=True, help="Keep the values of text columns that have few.")
@click.option("--read-history", is_flag=True, help="Learn from the warehouse's own query history.")
@click.option("--suggest", is_flag=True, help="Draft entries from that history. This keeps queries' text.")
@click.option("--profile", is_flag=True, help="Read some rows of each table for its grain, joins and names.")
@click.option(
    "--sync-minutes", type=int, help="Between syncs; 0 for only when asked. 60, or a day if syncs are billed."
)
@click.option("--agent-queries", is_flag=True, help="Let members and their agents run checked queries.")
@click.option("--query-seconds", default=30, show_default=True, help="After this long, a query is cancelled.")
@click.option(
    "--max-query-cost", type=int, help="PostgreSQL's planner cost, MySQL's rows or BigQuery's bytes."
)
@click.option("--allow-function", "allowed_functions", multiple=True, help="Let queries call it. Repeatable.")
@workspace_option
def connect(name: str, url: str | None, workspace: str | None, **options: Any) -> None:
    """Connect a warehouse by its SQLAlchemy URL, and sync it. Left out, the URL is asked for unseen."""
    url = with_full_path(url or click.prompt("URL", hide_input=True))
    with open_workspace(workspace) as operator:
        with acting(operator):
            actions.connect_source(operator, name, url, SyncOptions(**options))
        _sync(operator, name)


@source.command()
@click.argument("name")
@workspace_option
def sync(name: str, workspace: str | None) -> None:
    """Read a connected warehouse now."""
    with open_workspace(workspace) as operator:
        with acting(operator):
            actions.request_sync(operator, name)
        _sync(operator, name)


@source.command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--dialect", help="The DDL's dialect, such as postgres. A catalog names its own.")
@workspace_option
def load(name: str, file: Path, dialect: str | None, workspace: str | None) -> None:
    """Take a source's whole schema from a file: DDL, or a catalog in a .json file."""
    is_catalog = file.suffix.lower() == ".json"
    if not is_catalog and not dialect:
        raise click.UsageError("Give the DDL's --dialect, such as postgres.")
    text = read_text(file)
    with open_workspace(workspace) as operator:
        with acting(operator):
            if is_catalog:
                result = actions.put_catalog_json(operator, name, text.encode())
            else:
                result = actions.put_ddl(operator, name, dialect or "", text)
        job_queue.run(operator.workspace, REPAIR_JOB, str(result.source.id))
    _report(result)


@source.command()
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--suggest", is_flag=True, help="Draft entries from it. This keeps its text and values.")
@workspace_option
def log(name: str, file: Path, suggest: bool, workspace: str | None) -> None:
    """Learn from a query log: SQL, CSV, XLSX, JSON or JSON Lines."""
    with open_workspace(workspace) as operator:
        with acting(operator):
            entries = read_log(_read_file(file), source_named(operator, name).dialect)
            added = add_query_log(operator, name, entries, name=file.name, suggest=suggest)
        with Console(stderr=True).status(f"Reading {added.queries:,} queries"):
            added = _read_to_the_end(operator, added)
    click.echo(f"Used {added.used} queries and skipped {added.skipped}.")
    for each in added.reasons:
        places = f" See {', '.join(each.places)}." if each.places else ""
        click.echo(f"Skipped {each.queries:,}: {each.message}.{places}", err=True)
    if suggest:
        click.echo("To see what they suggest, run: groundbook suggestions list", err=True)


@source.command()
@click.argument("name")
@workspace_option
def logs(name: str, workspace: str | None) -> None:
    """List the query logs that a source was sent, newest first."""
    with open_workspace(workspace) as operator, acting(operator):
        for each in query_logs(operator, name):
            sent_at = timezone.localtime(each.created_at)
            click.echo(
                f"{each.id}\t{sent_at:%Y-%m-%d %H:%M}\t{each.used} of {each.queries} used\t{each.name!r}"
            )


@source.command("forget-log")
@click.argument("name")
@click.argument("log_id", metavar="[ID]", type=click.UUID, required=False)
@click.option("--all", "everything", is_flag=True, help="Every log, and what the warehouse's history taught.")
@workspace_option
def forget_log(name: str, log_id: UUID | None, everything: bool, workspace: str | None) -> None:
    """Take back what a query log taught, and delete what is kept of it."""
    if everything == (log_id is not None):
        raise click.UsageError(f"Give either --all, or an id from: groundbook source logs {name}")
    with open_workspace(workspace) as operator, acting(operator):
        if log_id:
            forget_query_log(operator, name, log_id)
        else:
            actions.clear_query_log(operator, name)
    click.echo("Forgot that log." if log_id else f"Forgot every log of {name}.")


@source.command()
@click.argument("name")
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1, 100_000))
@workspace_option
def changes(name: str, limit: int, workspace: str | None) -> None:
    """Show the latest changes to a source's schema, and the entries that they hit."""
    with open_workspace(workspace) as operator, acting(operator):
        latest = list(queries.changes_of(source_named(operator, name))[:limit])
        if not latest:
            click.echo(f"No change to {name} is on record.", err=True)
        for change in report_changes(operator, latest):
            seen_at = timezone.localtime(change.seen_at)
            click.echo(f"{seen_at:%Y-%m-%d %H:%M}  {change.summary}")
            for entry in change.entries:
                click.echo(
                    f"    {entry.effect}: {entry.key} ({entry.owner or 'no owner'}), now {entry.state}"
                )


@source.command()
@click.argument("name")
@click.option("--user", required=True, help="The admin who confirms it.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@workspace_option
def confirm(name: str, user: str, yes: bool, workspace: str | None) -> None:
    """Confirm that the tables which vanished from a scan were really dropped."""
    with open_workspace(workspace, user) as admin:
        with acting(admin):
            vanished = queries.connection_of(source_named(admin, name)).vanished_tables
        if not vanished:
            raise click.ClickException(f"No table of {name} awaits confirmation.")
        click.echo("\n".join(map(str, vanished)))
        if not yes:
            click.confirm("Were these dropped? Entries that use them will be withheld.", abort=True)
        with acting(admin):
            result = actions.confirm_loss(admin, name, len(vanished))
    _report(result)


@source.command()
@click.argument("name")
@click.argument("table")
@click.option("--user", required=True, help="The admin who decides it.")
@workspace_option
def restore(name: str, table: str, user: str, workspace: str | None) -> None:
    """Serve a table again that was marked as left behind."""
    with open_workspace(workspace, user) as admin, acting(admin):
        moved = restore_table(admin, name, table)
    click.echo(f"{table} is served again.")
    if moved:
        click.echo(f"These moved to its successor, and cover both: {', '.join(moved)}.")


@source.command()
@click.argument("name")
@workspace_option
def disconnect(name: str, workspace: str | None) -> None:
    """Forget a source's credentials, and keep its catalog."""
    with open_workspace(workspace) as operator, acting(operator):
        actions.disconnect_source(operator, name)
    click.echo(f"Disconnected {name}.")


@source.command()
@click.argument("name")
@workspace_option
def remove(name: str, workspace: str | None) -> None:
    """Remove a source that no entry is about."""
    with open_workspace(workspace) as operator, acting(operator):
        actions.remove_source(operator, name)
    click.echo(f"Removed {name}.")


@source.command("list")
@workspace_option
def list_(workspace: str | None) -> None:
    """Name the sources."""
    with open_workspace(workspace) as operator, acting(operator):
        for each in queries.sources(operator):
            origin = getattr(each, "connection", queries.catalog_origin(each))
            click.echo(f"{each.name}\t{each.dialect}\t{each.table_count or 0} tables\t{origin}")


def read_text(file: Path) -> str:
    return _read_file(file).text()


def _read_file(file: Path) -> File:
    limit = settings.MAX_UPLOAD_BYTES
    with file.open("rb") as stream:
        data = stream.read(limit + 1) if file.stat().st_size <= limit else None  # a pipe's size is 0
    if data is None or len(data) > limit:
        raise TooLargeError(
            f"{file.name} is larger than {limit // 2**20} MB. Split it, or raise GROUNDBOOK_MAX_UPLOAD_MB."
        )
    return File(PurePosixPath(file.name), data)


def _read_to_the_end(operator: Actor, added: QueryLog) -> QueryLog:
    """Read the log here, or wait for the worker that has taken it."""
    while not added.is_read:
        job_queue.run(operator.workspace, LOG_JOB, str(added.id))
        with acting(operator):
            is_queued = job_queue.pending_jobs(operator).filter(name=LOG_JOB, subject=str(added.id)).exists()
            added = query_log(operator, added.source.name, added.id)
        if not added.is_read:
            if not is_queued:
                raise click.ClickException(f"Only {added.used} queries were read. The log above says why.")
            time.sleep(0.3)
    return added


def _sync(operator: Actor, name: str) -> None:
    """Does the sync here unless a worker has taken it, and waits for no other source's."""

    def overview() -> Any:
        with acting(operator):
            return queries.source_overview(operator, name)

    synced = overview()
    with Console(stderr=True).status(f"Syncing {name}") as status:
        while synced.syncing:
            job_queue.run(operator.workspace, SYNC_JOB, str(synced.id))
            if (synced := overview()).syncing:
                status.update(synced.connection.stage or f"Syncing {name}")
                time.sleep(0.3)
    job_queue.run(operator.workspace, REPAIR_JOB, str(synced.id))
    connection = synced.connection
    if connection.error:
        raise click.ClickException(f"{name} was not synced. {connection.error}")
    click.echo(f"{name} has {synced.table_count} tables in snapshot {synced.snapshot_number}.")
    for warning in connection.warnings:
        click.echo(warning, err=True)
    if connection.vanished:
        advice = f"If no grant was lost, run: groundbook source confirm {name} --user ADMIN"
        click.echo(
            f"{len(connection.vanished)} tables have vanished, and are kept for now. {advice}", err=True
        )


def _report(result: CatalogResult) -> None:
    state = "" if result.changed else ", unchanged"
    if result.changes:
        state = f", with {result.changes} change{pluralize(result.changes)}"
    click.echo(f"{result.source.name} has {result.tables} tables in snapshot {result.snapshot}{state}.")
    for skipped in result.skipped:
        click.echo(f"Skipped {skipped}", err=True)
