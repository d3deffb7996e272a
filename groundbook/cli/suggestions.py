from collections.abc import Sequence
from uuid import UUID

import click

from governance import job_queue
from governance.access import Actor, acting
from governance.models import Source
from groundbook.api.routes.suggestions import SuggestionOut
from groundbook.cli.base import json_option, open_workspace, user_option, workspace_option
from suggestions import actions, queries
from suggestions.gaps import gaps as find_gaps
from suggestions.models import QueryLog

SHORT_ID = 8

limit_option = click.option("--limit", default=30, show_default=True, type=click.IntRange(1, 100_000))
editor_option = click.option("--user", required=True, help="The editor who does it.")


@click.group()
def suggestions() -> None:
    """Entries that Groundbook drafted, and questions that it could not answer."""


@suggestions.command("list")
@click.option("--source", default="", help="Only this source's.")
@limit_option
@workspace_option
@user_option
@json_option
def list_(source: str, limit: int, workspace: str | None, user: str | None, as_json: bool) -> None:
    """Show the suggestions, best first. With --json, each is one line."""
    with open_workspace(workspace, user) as actor:
        _finish_drafting(actor)
        with acting(actor):
            found = queries.inbox(actor, source=source)
    if not found:
        click.echo("Nothing to suggest. Try: groundbook source log SOURCE FILE --suggest", err=True)
    for each in found[:limit]:
        click.echo(SuggestionOut.of(each).model_dump_json() if as_json else _described(each))
    if len(found) > limit:
        click.echo(f"{len(found) - limit} more. Raise --limit to see them.", err=True)


@suggestions.command()
@click.argument("ids", nargs=-1, required=True)
@click.option("--alternative", type=click.IntRange(0), help="Which way of one disagreement or conflict.")
@editor_option
@workspace_option
def propose(ids: Sequence[str], alternative: int | None, user: str, workspace: str | None) -> None:
    """Send suggestions for review: several as one batch. The start of an id will do."""
    if alternative is not None and len(ids) > 1:
        raise click.UsageError("--alternative is for one suggestion.")
    with open_workspace(workspace, user) as actor, acting(actor):
        chosen = _whole_ids(actor, ids)
        if len(chosen) > 1:
            batch = actions.propose_suggestions(actor, chosen)
            click.echo(f"Proposed {(count := batch.proposals.count())} entries in batch {batch.id}.")
            if count < len(chosen):
                click.echo("Conflicts were left out, since each changes an approved metric.", err=True)
        else:
            proposal = actions.propose_suggestion(actor, chosen.pop(), alternative=alternative or 0)
            click.echo(f"Proposed {proposal.entry.key} in proposal {proposal.id}.")


@suggestions.command()
@click.argument("ids", nargs=-1, required=True)
@editor_option
@workspace_option
def dismiss(ids: Sequence[str], user: str, workspace: str | None) -> None:
    """Dismiss suggestions for good."""
    with open_workspace(workspace, user) as actor, acting(actor):
        actions.dismiss(actor, chosen := _whole_ids(actor, ids))
    click.echo(f"Dismissed {len(chosen)}.")


@suggestions.command()
@limit_option
@workspace_option
@user_option
def gaps(limit: int, workspace: str | None, user: str | None) -> None:
    """Show what was asked and not found, with how often."""
    with open_workspace(workspace, user) as actor, acting(actor):
        found = find_gaps(actor)
    if not found:
        click.echo("There are no gaps.", err=True)
    for gap in found[:limit]:
        click.echo(f"{gap.times}\t{gap.type}\t{_printable(' | '.join(gap.wordings))}")


def _finish_drafting(actor: Actor) -> None:
    """No worker may be running."""
    with acting(actor):
        source_ids = list(Source.objects.filter(workspace=actor.workspace).values_list("id", flat=True))
        unread = list(
            QueryLog.objects.filter(source__in=source_ids, is_read=False).values_list("id", flat=True)
        )
    for log_id in unread:
        job_queue.run(actor.workspace, queries.LOG_JOB, str(log_id))
    for source_id in source_ids:
        job_queue.run(actor.workspace, queries.DRAFT_JOB, str(source_id))


def _whole_ids(actor: Actor, starts: Sequence[str]) -> set[UUID]:
    open_ids, chosen = [each.row.id for each in queries.inbox(actor)], set()
    for start in starts:
        matching = [each for each in open_ids if start and str(each).startswith(start.lower())]
        if len(matching) != 1:
            raise click.ClickException(f"{len(matching)} suggestions have an id that starts with {start!r}.")
        chosen.update(matching)
    return chosen


def _described(suggestion: queries.OpenSuggestion) -> str:
    row, content = suggestion.row, suggestion.content
    ways = [f"{number}: {way.computation} ({way.queries:,})" for number, way in enumerate(suggestion.ways)]
    if suggestion.approved:
        ways.insert(0, f"approved: {suggestion.computation}")
    about = [*content.body.splitlines(), *filter(None, [suggestion.computation])]
    worded = ["A language model drafted the title and description."] if row.wording else []
    lines = [*(ways or about), row.evidence.summary, *row.evidence.cautions, *worded]
    head = f"{str(row.id)[:SHORT_ID]}  {row.type} in {row.source}: {content.title}"
    return f"\n{' ' * (SHORT_ID + 2)}".join(map(_printable, (head, *lines)))


def _printable(text: str) -> str:
    """Other people wrote it, and it must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)
