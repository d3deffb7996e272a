"""Keeping the outlines of logged queries, up to a limit."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from django.db.models import F, QuerySet
from django.utils import timezone

from governance.access import Actor, acting, lock_knowledge, seeing_all
from governance.job_queue import enqueue
from governance.models import Source
from schema_recall.catalogs.encoding import digest, is_protected
from schema_recall.queries import sensitive_columns
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog
from suggestions.models import LoggedQuery, Suggestion
from suggestions.queries import DRAFT_JOB
from suggestions.reading.outlines import OUTLINE, Outline
from suggestions.reading.reader import outline_of

MAX_OUTLINES = 10_000  # of one source, the most used


def keep_outlines(
    actor: Actor,
    source: Source,
    catalog: Catalog,
    counted: Iterable[tuple[str, int]],
    field: Literal["logged", "in_history"],
    *,
    are_new: bool,
) -> None:
    """New queries add up. Others are running totals, of which the highest is kept."""
    protected = _protected(actor, source)
    counts: Counter[str] = Counter()
    outlines: dict[str, Outline] = {}
    for sql, times in counted:
        if outline := outline_of(sql, catalog, protected):
            # Stored digests do not cover `cases`, and a query that is seen again must find its row.
            key = digest(OUTLINE.dump_json(outline, exclude={"cases"}).decode())
            counts[key] += times
            outlines[key] = outline
    with acting(actor):
        lock_knowledge(actor)
        known = dict(most_used(source).filter(digest__in=counts).values_list("digest", field))
        rows = []
        for key, times in counts.items():
            before, text = known.get(key, 0), OUTLINE.dump_json(outlines[key]).decode()
            total: dict[str, int] = {field: before + times if are_new else max(before, times)}
            common = {"workspace": actor.workspace, "source": source, "seen_at": timezone.now()}
            rows.append(LoggedQuery(**common, **total, digest=key, outline=text))
        unique = ["workspace", "source", "digest"]
        LoggedQuery.objects.bulk_create(
            rows,
            1000,
            update_conflicts=True,
            unique_fields=unique,
            update_fields=[field, "seen_at", "outline"],
        )
        LoggedQuery.objects.filter(id__in=most_used(source).values("id")[MAX_OUTLINES:]).delete()
        if _protected(actor, source) != protected:  # a column was marked while the log was being read
            forget_sensitive_outlines(actor, source)
        enqueue(actor, DRAFT_JOB, source.id)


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
