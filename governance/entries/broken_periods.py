"""When entries are broken: a name is gone, a type has changed, or what they build on is not served.

An import breaks one too, when its file has a new version that cannot be imported.
Expiry and scheduled versions are known ahead, so the broken periods are stored and no job has to
run for one to begin. Callers hold `lock_knowledge` and see every source.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.access import Actor
from governance.hooks import left_behind_tables
from governance.job_queue import enqueue
from governance.models import Alert, BrokenPeriod, Entry, Publication, Reference
from governance.models.entries import covering, not_ended
from governance.notifications import alerts
from sql_analysis.catalog import TableName

FOREVER = datetime.max.replace(tzinfo=UTC)
Period = tuple[datetime, datetime]


def refresh_broken_periods(actor: Actor, keys: Iterable[str], now: datetime) -> list[UUID]:
    """Work them out from now on, for these entries and all that is built on them. Gives the ids of both."""
    affected = with_dependents(actor, set(keys), now)
    graph = _Dependencies(actor, affected, now)
    publications = [publication for key in affected for publication in graph.publications[key]]
    periods = [period for publication in publications for period in graph.periods(publication)]
    entries = Entry.objects.filter(workspace=actor.workspace, key__in=affected)
    entry_ids = list(entries.values_list("id", flat=True))

    former = BrokenPeriod.objects.filter(not_ended(now), publication__entry__in=entry_ids)
    former.filter(starts_at__gte=now).delete()
    former.update(ends_at=now)
    BrokenPeriod.objects.bulk_create(periods)

    broken: dict[UUID, str] = {o.publication.entry_id: o.reason for o in periods if o.starts_at <= now}
    alerts.clear_alerts(set(entry_ids) - set(broken), Alert.Reason.BROKEN)
    if broken:
        alerts.tell_owners(actor, Alert.Reason.BROKEN, broken)
        enqueue(actor, "send-digests")
    return entry_ids


def broken_now(actor: Actor, now: datetime) -> dict[UUID, str]:
    """Why, by entry id."""
    return dict(
        BrokenPeriod.objects.filter(covering(now), workspace=actor.workspace).values_list(
            "publication__entry", "reason"
        )
    )


def _current_and_coming(actor: Actor, now: datetime) -> QuerySet[Publication]:
    return Publication.objects.filter(not_ended(now), workspace=actor.workspace)


def with_dependents(actor: Actor, keys: set[str], now: datetime) -> set[str]:
    found, frontier = set(keys), keys
    while frontier:
        built_on = _current_and_coming(actor, now).filter(
            revision__references__relation=Reference.RelationType.BUILDS_ON,
            revision__references__key__in=frontier,
        )
        frontier = set(built_on.values_list("entry__key", flat=True)) - found
        found |= frontier
    return found


class _Dependencies:
    """The publications of some entries and of everything below them, and the broken periods that follow."""

    def __init__(self, actor: Actor, keys: set[str], now: datetime) -> None:
        self.now = now
        self.publications: dict[str, list[Publication]] = defaultdict(list)
        self.needs: dict[UUID, list[Reference]] = defaultdict(list)
        self._gaps: dict[str, list[Period]] = {}
        self._reasons = cache(left_behind_tables)
        loaded: set[str] = set()
        while keys:
            loaded |= keys
            found = _current_and_coming(actor, now).filter(entry__key__in=keys)
            for publication in found.select_related("entry").order_by("starts_at"):
                self.publications[publication.entry.key].append(publication)
            references = Reference.objects.filter(
                Q(missing=True) | ~Q(changed_type="") | Q(relation=Reference.RelationType.BUILDS_ON),
                revision__in=found.values("revision"),
            ).order_by("key", "table", "column")
            for reference in references:
                self.needs[reference.revision_id].append(reference)
            keys = {reference.key for reference in references if reference.key} - loaded

    def periods(self, publication: Publication) -> Iterator[BrokenPeriod]:
        for (start, end), reason in self._causes(publication):
            start, end = max(start, publication.starts_at), min(end, publication.ends_at or FOREVER)
            if start < end:
                yield BrokenPeriod(
                    workspace_id=publication.workspace_id,
                    publication=publication,
                    starts_at=start,
                    ends_at=None if end == FOREVER else end,
                    reason=reason,
                )

    def _causes(self, publication: Publication) -> Iterator[tuple[Period, str]]:
        needs = self.needs[publication.revision_id]
        if publication.withheld_for:
            yield (self.now, FOREVER), publication.withheld_for
        elif gone := [reference for reference in needs if reference.missing]:
            reason = f"It uses {', '.join(map(str, gone))}, which the warehouse no longer has."
            yield (self.now, FOREVER), self._left_behind(gone) or reason
        elif changed := [reference for reference in needs if reference.changed_type]:
            types = (f"{each} as {each.approved_type}, which is now {each.changed_type}" for each in changed)
            yield (self.now, FOREVER), f"It was approved with {', and '.join(types)}."
        for key in (reference.key for reference in needs if reference.key):
            for gap in self._unserved(key):
                yield gap, f"It is built on {key}, which is not served."

    def _left_behind(self, gone: list[Reference]) -> str:
        tables = ((each.source_id, TableName(each.database, each.schema, each.table)) for each in gone)
        return " ".join(
            sorted({self._reasons(source_id).get(table, "") for source_id, table in tables} - {""})
        )

    def _unserved(self, key: str) -> list[Period]:
        if key not in self._gaps:
            self._gaps[key] = []  # versions scheduled apart can form a cycle that no single moment has
            gaps, served_until = [], self.now
            for publication in self.publications[key]:
                gaps.append((served_until, publication.starts_at))
                gaps += [(o.starts_at, o.ends_at or FOREVER) for o in self.periods(publication)]
                end = min(publication.ends_at or FOREVER, publication.expires_at or FOREVER)
                served_until = max(served_until, publication.starts_at, end)
            self._gaps[key] = sorted(set(gaps) | {(served_until, FOREVER)})
        return [(start, end) for start, end in self._gaps[key] if start < end]
