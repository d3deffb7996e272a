"""Keeping the outlines of logged queries, up to a limit."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import F, QuerySet
from django.utils import timezone

from governance.access import Actor, acting, lock_knowledge, seeing_all
from governance.job_queue import enqueue
from governance.models import Source
from schema_recall.catalogs.encoding import digest, is_protected
from schema_recall.queries import sensitive_columns
from schema_recall.usage.unwrapping import unwrap
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog
from suggestions.models import LoggedQuery, QueryLog, Suggestion
from suggestions.queries import DRAFT_JOB
from suggestions.reading.outlines import OUTLINE, Outline
from suggestions.reading.reader import outline_of

MAX_OUTLINES = 10_000  # of one source, the most used


@dataclass(frozen=True)
class CountedOutlines:
    """Outlines and their calls, both by digest."""

    outlines: dict[str, Outline]
    calls: Counter[str]
    protected: frozenset[ColumnName]  # the columns that were marked sensitive when they were read


def read_outlines(
    actor: Actor, source: Source, catalog: Catalog, counted: Iterable[tuple[str, int]]
) -> CountedOutlines:
    found = CountedOutlines({}, Counter(), _protected(actor, source))
    for sql, calls in counted:
        if outline := outline_of(unwrap(sql, catalog.dialect), catalog, found.protected):
            # Stored digests do not cover the later fields, and a query that is seen again must find its row.
            key = digest(OUTLINE.dump_json(outline, exclude={"cases", "unknown"}).decode())
            found.calls[key] += calls
            found.outlines[key] = outline
    return found


def keep_outlines(
    actor: Actor, source: Source, found: CountedOutlines, *, log: QueryLog | None = None, are_new: bool = True
) -> None:
    """Store a log's outlines, or else the warehouse's history. Of running totals, the highest is kept."""
    with acting(actor):
        lock_knowledge(actor)
        stored = LoggedQuery.objects.filter(source=source, digest__in=found.calls).defer("outline")
        known, rows = {row.digest: row for row in stored}, []
        for key, calls in found.calls.items():
            row = known.get(key) or LoggedQuery(workspace=actor.workspace, source=source, digest=key)
            row.outline, row.seen_at = OUTLINE.dump_json(found.outlines[key]).decode(), timezone.now()
            if log:
                row.logged += calls
                row.by_log[str(log.id)] = row.by_log.get(str(log.id), 0) + calls
            else:
                row.in_history = row.in_history + calls if are_new else max(row.in_history, calls)
            rows.append(row)
        changing = ["logged", "by_log", "in_history", "seen_at", "outline"]
        LoggedQuery.objects.bulk_create(
            rows, 1000, update_conflicts=True, unique_fields=["id"], update_fields=changing
        )
        LoggedQuery.objects.filter(id__in=most_used(source).values("id")[MAX_OUTLINES:]).delete()
        if _protected(actor, source) != found.protected:  # a column was marked while they were being read
            forget_sensitive_outlines(actor, source)
        enqueue(actor, DRAFT_JOB, source.id)


def subtract_outlines(actor: Actor, log: QueryLog) -> None:
    of_source = LoggedQuery.objects.filter(source=log.source)
    rows = list(of_source.filter(by_log__has_key=str(log.id)).only("logged", "by_log"))
    for row in rows:
        row.logged -= row.by_log.pop(str(log.id))
    LoggedQuery.objects.bulk_update(rows, ["logged", "by_log"], 1000)
    of_source.filter(logged=0, in_history=0).delete()
    draft_afresh(actor, log.source)


def most_used(source: Source) -> QuerySet[LoggedQuery]:
    outlines = LoggedQuery.objects.filter(source=source).alias(times=F("logged") + F("in_history"))
    return outlines.order_by("-times", "-seen_at", "digest")


def forget_outlines(actor: Actor, source: Source) -> None:
    LoggedQuery.objects.filter(source=source).delete()
    draft_afresh(actor, source)


def forget_sensitive_outlines(actor: Actor, source: Source) -> None:
    protected = _protected(actor, source)
    quoting = [
        id_
        for id_, text in LoggedQuery.objects.filter(source=source).values_list("id", "outline").iterator()
        if any(is_protected(protected, *name) for name in OUTLINE.validate_json(text).compared)
    ]
    LoggedQuery.objects.filter(id__in=quoting).delete()
    draft_afresh(actor, source)


def draft_afresh(actor: Actor, source: Source) -> None:
    """The open suggestions go at once, since they may quote what has to be forgotten."""
    Suggestion.objects.filter(source=source).delete()
    enqueue(actor, DRAFT_JOB, source.id)


def _protected(actor: Actor, source: Source) -> frozenset[ColumnName]:
    with seeing_all(actor) as system:
        return sensitive_columns(system, source)
