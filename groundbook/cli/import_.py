import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args
from urllib.parse import quote

import click
import rich.console
import rich.progress

from common.errors import InvalidError
from governance.access import Actor, acting
from groundbook.api.routes.sources import SourceOut
from groundbook.cli.base import open_workspace, plain_errors
from groundbook.cli.remote import TIMEOUT_SECONDS, RemoteServer, as_upload, server_option, token_option
from interchange.actions import import_files
from interchange.bundle import Bundle
from interchange.checking.check import check_change
from interchange.checking.markdown import as_markdown
from interchange.checking.result import ChangeCheck
from interchange.files import read_path
from interchange.planning.entries import Progress
from interchange.reading import DateOrder, Options, Sourceless
from interchange.report import OUTCOMES, Report

T = TypeVar("T")

SHOWN = 20
UNSOUND, CANNOT_TELL = 1, 2

Importer = Callable[[Options, bool], Report]  # the second is whether to only preview


def _help(option: str) -> str | None:
    return Options.model_fields[option].description


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--workspace", help="Needed where there are several.")
@click.option("--user", help="The member who proposes the entries. With --server, it is the token's.")
@click.option("--source", help=_help("source"))
@click.option("--approve", is_flag=True, help=_help("approve"))
@click.option("--yes", is_flag=True, help="Do not ask after the preview.")
@click.option("--preview", is_flag=True, help="Only show what would happen.")
@click.option(
    "--check", is_flag=True, help="Report in Markdown what would get worse, and exit with 1 if any."
)
@click.option("--environment", help="With --check, run each changed metric in this environment.")
@server_option
@token_option
@click.option("--sync", is_flag=True, help="With --server, first have it read the source's warehouse.")
@click.option("--name", help=_help("name"))
@click.option("--dialect", help=_help("dialect"))
@click.option("--date-order", type=click.Choice(get_args(DateOrder)), help=_help("date_order"))
@click.option("--encoding", help=_help("encoding"))
@click.option("--sourceless", type=click.Choice(get_args(Sourceless)), help=_help("sourceless"))
@click.option("--column", "columns", multiple=True, metavar="HEADER=FIELD", help=_help("columns"))
@click.option("--exclude", multiple=True, metavar="KEY", help=_help("exclude"))
@click.option("--include", multiple=True, metavar="KEY", help=_help("include"))
@click.option("--commit", help="The commit that the files are from. By default, git is asked.")
@click.option("--move", is_flag=True, help=_help("move"))
@click.option("--accept-lost-filters", is_flag=True, help=_help("accept_lost_filters"))
@click.option("--overwrite", is_flag=True, help=_help("overwrite"))
@click.option("--all", "everything", is_flag=True, help=f"List every entry, not {SHOWN} of each outcome.")
def import_(
    path: Path,
    workspace: str | None,
    user: str | None,
    check: bool,
    environment: str | None,
    server: str | None,
    token: str | None,
    sync: bool,
    **given: Any,
) -> None:
    """Propose what a dbt project, semantic model, spreadsheet, wiki, Markdown folder or DDL file says.

    A semantic model can be Ossie's, LookML, Cube's, Snowflake's or Databricks'.

    A preview exits with 1 if the import would be refused, or a definition is wrong or would be withheld.
    """
    if environment and not check:
        raise click.UsageError("--environment goes with --check. An import is always about production.")
    if sync and (check or not (server and given["source"])):
        raise click.UsageError("--sync needs --server and --source, and does not go with --check.")
    if not (user or server or check):
        raise click.UsageError("Give --user, or --server with a token.")
    asked = {name: given.pop(name) for name in ("yes", "preview", "everything")}
    with _undecided_on_error() if check else nullcontext():
        bundle = read_path(path)
        options = Options(
            **given | {"columns": list(given["columns"]), "commit": given["commit"] or bundle.commit or None}
        )
        if server:
            remote = RemoteServer.at(server, token)
            if check:
                _judge(_send(remote, "files/check", ChangeCheck, bundle, options, environment=environment))
                return
            if sync:
                _sync(remote, options.source or "")
            _import(
                lambda o, preview: _send(remote, "files", Report, bundle, o, preview=preview),
                options,
                **asked,
            )
            return
        with open_workspace(workspace, user) as actor:
            if check:
                _judge(check_change(actor, bundle, options, environment))
            else:
                _import(partial(_run, actor, bundle), options, **asked)


def _import(run: Importer, options: Options, *, yes: bool, preview: bool, everything: bool) -> None:
    report = run(options, preview or not yes)
    for line in _describe(report, everything):
        click.echo("".join(letter if letter.isprintable() else " " for letter in line))
    if not (report.applied or preview or report.refusals) and report.changes_anything:
        if report.exposure:
            choices = click.Choice(get_args(Sourceless))
            answer = click.prompt(f"{report.exposure} Hide them with it, or share them?", type=choices)
            options = options.model_copy(update={"sourceless": answer})
        click.confirm("Import this?", abort=True)
        report = run(options, False)
    click.echo(_conclusion(report))
    if report.refusals or (preview and any(item.invalid or item.withheld for item in report.items)):
        raise click.exceptions.Exit(UNSOUND)


def _judge(check: ChangeCheck) -> None:
    click.echo(as_markdown(check))
    if not check.ok:
        raise click.exceptions.Exit(UNSOUND)


@contextmanager
def _undecided_on_error() -> Iterator[None]:
    try:
        with plain_errors():
            yield
    except click.ClickException as error:
        error.show()
        raise click.exceptions.Exit(CANNOT_TELL) from error


def _send(
    remote: RemoteServer, route: str, reply: type[T], bundle: Bundle, options: Options, **more: Any
) -> T:
    given = options.model_dump(mode="json", exclude_defaults=True) | more
    given["columns"] = [f"{header}={field}" for header, field in options.columns.items()]
    parameters = {name: value for name, value in given.items() if value}
    return remote.call("POST", route, reply, params=parameters, files=as_upload(bundle))


def _sync(remote: RemoteServer, source: str) -> None:
    route, deadline = f"sources/{quote(source, safe='')}", time.monotonic() + TIMEOUT_SECONDS
    state = remote.call("POST", f"{route}/sync", SourceOut).connection
    while state and state.syncing:
        if time.monotonic() > deadline:
            raise InvalidError(f"{source} is still syncing, so nothing was imported. {state.error}".strip())
        time.sleep(1)
        state = remote.call("GET", route, SourceOut).connection
    if state and state.error:
        raise InvalidError(f"{source} was not synced, so nothing was imported. {state.error}")


def _run(actor: Actor, bundle: Bundle, options: Options, preview: bool) -> Report:
    with _progress() as progress, acting(actor):
        return import_files(actor, bundle, options, preview=preview, progress=progress)


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line for each step of a large import, and one every second."""
    console = rich.console.Console(stderr=True)
    columns = ("{task.description}", rich.progress.BarColumn(), rich.progress.TimeElapsedColumn())
    with rich.progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task, last_step, last_line, is_large = bar.add_task("", total=None), "", time.monotonic(), False

        def report(step: str, done: int, total: int) -> None:
            nonlocal last_step, last_line, is_large
            text = f"{step} {done:,} of {total:,}" if total else step
            bar.update(task, description=text, completed=done, total=total or 1)
            is_large = is_large or total >= 1000
            is_due = step != last_step or done == total or time.monotonic() - last_line > 1
            if is_large and is_due and not console.is_terminal:
                click.echo(text, err=True)
                last_step, last_line = step, time.monotonic()

        yield report


def _describe(report: Report, everything: bool) -> Iterator[str]:
    yield f"Read as: {', '.join(report.formats)}"
    for source in report.sources:
        yield f"Source {source.name}{' (new)' if source.created else ''}"
        yield from (f"  {name}: {tally}" for name, tally in source.tallies)
        if source.broken:
            yield f"  withheld, since they name what it loses: {', '.join(source.broken)}"
    for outcome in OUTCOMES:
        items = [
            i
            for i in report.items
            if i.outcome == outcome and (everything or outcome != "unchanged" or i.conflicts or i.differs)
        ]
        for item in items if everything else items[:SHOWN]:
            name = item.where if outcome == "skipped" else f"{item.key} ({item.kind})"
            yield f"{outcome:<10}{name}{': ' if item.detail else ''}{item.detail}"
        if items[SHOWN:] and not everything:
            yield f"{outcome:<10}and {len(items) - SHOWN:,} more (--all lists them)"
    if report.withdrawn:
        yield f"Withdraws {report.withdrawn:,} open proposals of an earlier import."
    yield from (f"Note: {note}" for note in report.notes)
    yield from (f"Warning: {each}" for each in report.lost_filters)
    yield from (f"Refused: {each}" for each in report.refusals)
    yield ", ".join(f"{count:,} {outcome}" for outcome, count in report.counts.items()) + "."


def _conclusion(report: Report) -> str:
    if not report.changes_anything:
        return "Nothing to change."
    if not report.applied:
        return "This was a preview. Nothing was changed."
    if report.batch and not report.approved:
        return f"Proposed as batch {report.batch}. It is served once it is approved in the console."
    return "Imported."
