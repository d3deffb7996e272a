"""The inbox. Row-level security has already removed the suggestions of hidden sources."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from threading import Lock
from typing import NamedTuple, cast
from uuid import UUID

from cachetools import LRUCache
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from common.errors import InvalidError, NotFoundError
from governance.access import Actor, seeing_all
from governance.content import Content
from governance.entries.kinds import kind_named
from governance.job_queue import pending_jobs
from governance.models import Entry, Proposal, Revision, Role, Source
from governance.queries import servable, source_named, unended
from knowledge.content import Metric
from querying.preview import Figure, PreviewRequest, preview_metric
from schema_recall.hooks import restricted_tables
from schema_recall.queries import catalog_of, load_source, source_versions
from suggestions.conflicts import computed_as
from suggestions.describing import computation_of
from suggestions.fingerprints import fingerprints
from suggestions.models import ClosedSuggestion, QueryLog, Suggestion

DRAFT_JOB = "draft-suggestions"
LOG_JOB = "read-query-log"

# By revision, source and snapshot.
_by_revision: LRUCache[tuple[UUID, UUID, UUID | None], frozenset[str]] = LRUCache(maxsize=100_000)
_lock = Lock()


class SuggestedWay(NamedTuple):
    content: Content
    computation: str
    queries: int


@dataclass(frozen=True)
class OpenSuggestion:
    row: Suggestion
    key: str  # one that no entry has, so that proposing it never edits another
    approved: Metric | None = (
        None  # of a conflict, which has this metric's key and is proposed as a change to it
    )

    @property
    def content(self) -> Content:
        return self.alternative(0)

    @property
    def computation(self) -> str:
        """Return what it computes or, for a conflict, what the approved metric does."""
        return computation_of(self.approved or self.content)

    @property
    def ways(self) -> list[SuggestedWay]:
        """Return a disagreement's or a conflict's alternatives."""
        found = [(self.alternative(n), each.queries) for n, each in enumerate(self.row.evidence.alternatives)]
        return [SuggestedWay(content, computation_of(content), queries) for content, queries in found]

    @property
    def has_number(self) -> bool:
        return bool(self.row.entry["kind"] == "metric")

    def alternative(self, number: int) -> Content:
        entries = [each.entry for each in self.row.evidence.alternatives] or [self.row.entry]
        if not 0 <= number < len(entries):
            raise InvalidError(f"Its alternatives are numbered from 0 to {len(entries) - 1}.")
        fields = entries[number] | self.row.wording | {"key": self.key}
        content: Content = kind_named(fields["kind"]).schema.model_validate(fields)
        if self.approved and isinstance(content, Metric):
            return computed_as(self.approved, content)
        return content


def inbox(actor: Actor, *, source: str = "", type_: str = "") -> list[OpenSuggestion]:
    """Best first, less whatever was proposed or approved since it was drafted."""
    actor.require_reader(Role.VIEWER)
    rows = Suggestion.objects.filter(workspace=actor.workspace).select_related("source__state")
    if source:
        rows = rows.filter(source=source_named(actor, source))
    ranked = list(
        (rows.filter(type=type_) if type_ else rows).order_by("-governs", "position", "source__name")
    )
    ranked = sorted(_unrestricted(actor, ranked), key=lambda row: row.evidence.lacks_filter)
    known = known_fingerprints(actor, {row.source for row in ranked})
    return list(_with_free_keys(actor, [row for row in ranked if known.isdisjoint(row.fingerprints)]))


def suggestions_with_ids(actor: Actor, ids: Collection[UUID]) -> list[OpenSuggestion]:
    found = [each for each in inbox(actor) if each.row.id in ids]
    if len(found) < len(set(ids)):
        raise NotFoundError("There is no such suggestion. Someone may have proposed or dismissed it.")
    return found


def suggestion_with_id(actor: Actor, suggestion_id: UUID) -> OpenSuggestion:
    return suggestions_with_ids(actor, [suggestion_id])[0]


def is_drafting(actor: Actor) -> bool:
    return pending_jobs(actor).filter(name__in=(DRAFT_JOB, LOG_JOB)).exists()


def query_logs(actor: Actor, source: str = "") -> QuerySet[QueryLog]:
    """Return the logs that were sent, newest first."""
    actor.require_reader(Role.EDITOR)
    logs = QueryLog.objects.filter(workspace=actor.workspace).select_related("source", "author__user")
    if source:
        logs = logs.filter(source=source_named(actor, source))
    return logs.defer("shapes").order_by("-created_at")


def query_log(actor: Actor, source: str, log_id: UUID) -> QueryLog:
    if log := query_logs(actor, source).filter(id=log_id).first():
        return log
    raise NotFoundError("There is no such log. Someone may have had it forgotten.")


def known_fingerprints(actor: Actor, sources: Collection[Source]) -> set[str]:
    """Of all that is approved, pending or dismissed. A withdrawn proposal frees its suggestion."""
    taken_back = Q(proposal__state=Proposal.State.WITHDRAWN, proposal__entry__erased_at=None)
    closed = ClosedSuggestion.objects.filter(source__in=sources).exclude(taken_back)
    known = {each for stored in closed.values_list("fingerprints", flat=True) for each in stored}
    pending = Proposal.objects.filter(head=OuterRef("id"), state__in=Proposal.OPEN)
    live = unended(actor, timezone.now()).filter(revision=OuterRef("id"))
    by_id = {source.id: source for source in sources}
    revisions = Revision.objects.filter(Exists(pending) | Exists(live), source_ids__overlap=list(by_id))
    keys = {
        (id_, of, by_id[of].state.snapshot_id)
        for id_, source_ids in revisions.values_list("id", "source_ids")
        for of in by_id.keys() & source_ids
    }
    with _lock:
        read = {key: _by_revision[key] for key in keys if key in _by_revision}
    unread = Revision.objects.select_related("entry", "source").in_bulk(
        {key[0] for key in keys - read.keys()}
    )
    read |= {
        key: fingerprints(unread[key[0]].content, catalog_of(by_id[key[1]])) for key in keys - read.keys()
    }
    with _lock:
        _by_revision.update(read)
    return known.union(*read.values())


def figures_of(actor: Actor, suggestion: OpenSuggestion) -> list[Figure]:
    """Return each way's total, and last a conflict's approved one. Call it outside any transaction."""
    if not suggestion.has_number:
        raise InvalidError("Only a metric has a number to show.")
    metrics = [way.content for way in suggestion.ways] or [suggestion.content]
    metrics += filter(None, [suggestion.approved])
    undated = (each.model_dump() | {"time_column": None} for each in metrics)  # so that no series is run
    return [
        preview_metric(actor, PreviewRequest.model_validate({"metric": each})).proposed for each in undated
    ]


def _unrestricted(actor: Actor, rows: list[Suggestion]) -> list[Suggestion]:
    """Leave out what was drafted from a table that the actor sees only in part, since it quotes values.

    In such a source, a table that is gone counts as one: it may only have been renamed.
    """
    versions = source_versions(actor) if rows else []
    restricted = restricted_tables(actor, versions) if versions else {}
    whole = {
        version.id: load_source(version).catalog.by_name.keys() - restricted[version.id]
        for version in versions
        if version.id in restricted
    }
    return [
        row
        for row in rows
        if row.source_id not in whole
        or (row.evidence.tables is not None and whole[row.source_id].issuperset(row.evidence.tables))
    ]


def _with_free_keys(actor: Actor, rows: Collection[Suggestion]) -> Iterator[OpenSuggestion]:
    contested = {row.evidence.approved for row in rows if row.type == "conflict"}
    served = servable(actor).filter(entry__kind="metric", entry__key__in=contested) if contested else ()
    approved = {each.entry.key: cast(Metric, each.revision.content) for each in served}
    with seeing_all(actor):
        taken = set(
            Entry.objects.filter(workspace=actor.workspace, erased_at=None).values_list("key", flat=True)
        )
    for row in rows:
        if row.type == "conflict":
            if metric := approved.get(row.evidence.approved or ""):
                yield OpenSuggestion(row, metric.key, metric)
            continue
        wanted = row.entry["key"]
        key = next(key for n in count(1) if (key := f"{wanted}_{n}" if n > 1 else wanted) not in taken)
        taken.add(key)
        yield OpenSuggestion(row, key)
