"""The second layer: all of a workspace's sources and entries at one moment, from which views are cut."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar
from uuid import UUID

from django.db.models import Min, Q

from common.errors import NotFoundError
from governance.access import Actor
from governance.embedding import embedding_model
from governance.models import BrokenPeriod, Publication, Revision
from governance.queries import servable, withheld
from matching.embedders import Vectors
from retrieval.entries.documents import Document
from retrieval.index.citations import cite, withheld_notices
from retrieval.index.documents import load_documents
from retrieval.index.search_index import SearchIndex, make_view
from retrieval.index.sources import IndexedSource, load_sources
from retrieval.index.vectors import revision_vectors
from retrieval.index.versions import IndexVersion, current_version, digest, entries_changed
from retrieval.timed_embedding import embed_documents
from schema_recall.ranking import MergedIndex
from sql_analysis.catalog import TableName

T = TypeVar("T")

_EMBEDDED_AT_ONCE = 8  # so few newly approved entries are not left waiting for their job
_MOST_VIEWS = 16
# Python's objects, beside the arrays.
_BYTES_PER_VIEW = 100_000
_BYTES_PER_DOCUMENT = 6_000
_BYTES_PER_TABLE = 3_000


@dataclass(eq=False)
class WorkspaceSnapshot:
    version: IndexVersion
    since: datetime
    until: datetime  # when the next version starts, ends, expires or breaks
    whole: SearchIndex  # the view of a caller from whom nothing is hidden
    views: dict[object, SearchIndex] = field(
        default_factory=dict
    )  # the others; replaced whole, never changed
    past: "WorkspaceSnapshot | None" = None  # the last that was asked for with `as_of`

    def is_safe(self, version: IndexVersion, at: datetime) -> bool:
        """Return whether it has the caller's entries and catalogs right, though it may lack jobs' work."""
        own = self.version
        visible = (each for each in self.whole.versions if each.id not in version.hidden)
        sources = digest(visible) if version.hidden else own.sources
        is_same = (own.model, own.entries, sources) == (version.model, version.entries, version.sources)
        return is_same and self.since <= at < self.until

    def is_current(self, version: IndexVersion, at: datetime) -> bool:
        return self.version.stamp == version.stamp and self.is_safe(version, at)

    def view(
        self,
        actor: Actor,
        hidden: frozenset[UUID],
        only: Collection[str],
        restricted: Mapping[UUID, frozenset[TableName]],
    ) -> SearchIndex:
        """Return the view without the hidden sources, and without the data of the restricted tables."""
        key, whole = (hidden, frozenset(only), frozenset(restricted.items())), self.whole
        if view := (self.views.get(key) if any(key) else whole):
            return view
        visible = {
            name: each for name, each in whole.all_sources.items() if each.data.version.id not in hidden
        }
        if unknown := sorted(set(only) - visible.keys()):
            raise NotFoundError(f"There is no source named {unknown[0]!r}.")
        sources = {
            name: replace(each, data=each.data.restrict(tables))
            if (tables := restricted.get(each.data.version.id))
            else each
            for name, each in visible.items()
            if not only or name in only
        }
        # Row-level security decides which entries a hidden source hides.
        revisions = Revision.objects.filter(workspace=actor.workspace, erased=False)
        readable = set(revisions.values_list("id", flat=True)) if hidden else None

        def shown(documents: Iterable[Document]) -> list[Document]:
            wanted = (each for each in documents if not only or each.content.source in (None, *only))
            return [each for each in wanted if readable is None or each.revision_id in readable]

        served, held = shown(whole.entries.documents), shown(whole.withheld.documents)
        view = make_view(
            actor, whole.schema.merged, sources, served, whole.citations, held, whole.warnings, {}, whole
        )
        if not hidden or current_version(actor).hidden == hidden:  # or it is not what its key says
            self.views = dict([*self.views.items(), (key, view)][-_MOST_VIEWS:])
        return view

    @property
    def nbytes(self) -> int:
        """Estimate the memory that it holds."""
        merged, views = self.whole.schema.merged, (self.whole, *self.views.values())
        return (
            merged.nbytes
            + _BYTES_PER_TABLE * len(merged.tables)
            + _BYTES_PER_DOCUMENT * len(self.whole.entries.documents)
            + sum(_BYTES_PER_VIEW + view.entries.vectors.nbytes for view in views)
        )


def take_snapshot(
    system: Actor, version: IndexVersion, at: datetime, earlier: WorkspaceSnapshot | None, *, is_past: bool
) -> WorkspaceSnapshot:
    """Read what has changed since the `earlier` snapshot. `version` must have been read first."""
    old = earlier.whole if earlier and earlier.version.model == version.model else None
    sources = load_sources(system, at if is_past else None, old.all_sources.values() if old else ())
    versions = [source.data.version for source in sources.values()]
    if old and old.all_sources == sources:
        merged = old.schema.merged
    else:
        merged = MergedIndex([source.index for source in sources.values()])

    changed, until = None, datetime.max.replace(tzinfo=UTC)
    if earlier and old and not is_past and old.versions == versions and earlier.since <= at < earlier.until:
        changed = entries_changed(system, earlier.version, version)
        until = until if changed is None else earlier.until
    whole = _whole_view(system, at, merged, sources, old, changed)
    # Another past moment may have other catalogs, though no entry changed in between.
    until = at + timedelta.resolution if is_past else min(until, _next_change(system, at, changed))
    if not is_past:
        version = version._replace(sources=digest(versions))
    if earlier and old and changed == set() and (whole.entries, whole.schema) == (old.entries, old.schema):
        return replace(earlier, version=version)
    return WorkspaceSnapshot(version, at, until, whole)


def _whole_view(
    system: Actor,
    at: datetime,
    merged: MergedIndex,
    sources: Mapping[str, IndexedSource],
    old: SearchIndex | None,
    changed: Collection[UUID] | None,
) -> SearchIndex:
    """Return the view of everything, reading only the entries that have `changed`, or all if that is None."""
    which = Q() if changed is None else Q(entry__in=changed)
    citations = cite(servable(system, at).filter(which))
    warnings = withheld_notices(withheld(system, at).filter(which))
    before = (old.entries, old.withheld) if old else ()
    served, held = (set(each.documents) for each in before) if old else (set(), set())
    stale = (
        served | held
        if changed is None
        else {document for each in before for id_ in changed for document in each.of_entry.get(id_, ())}
    )
    # A new snapshot of a catalog may respell the tables that an entry names, as when they gain a schema.
    snapshots = {source.data.version.snapshot_id for source in sources.values()}
    same = {each.name for each in (old.versions if old else ()) if each.snapshot_id in snapshots}
    known = {each.revision_id: each for each in stale if all(ref.source in same for ref in each.tables)}
    new = load_documents(system, (citations.keys() | warnings.keys()) - known.keys())
    read = [*known.values(), *new]
    embedded = served.difference(old.entries.where(~old.entries.embedded) if old else ())
    served = served - stale | {each for each in read if each.revision_id in citations}
    held = held - stale | {each for each in read if each.revision_id in warnings}
    if old and changed is not None:
        citations, warnings = (
            _updated(old.citations, stale, citations),
            _updated(old.warnings, stale, warnings),
        )

    vectors = _vectors(system, embedding_model(system.workspace), list(served - embedded))
    return make_view(system, merged, sources, served, citations, held, warnings, vectors, old)


def _updated(old: Mapping[UUID, T], stale: Iterable[Document], new: Mapping[UUID, T]) -> dict[UUID, T]:
    kept = dict(old)
    for document in stale:
        kept.pop(document.revision_id, None)
    return kept | dict(new)


def _vectors(system: Actor, model: str, documents: list[Document]) -> dict[UUID, Vectors]:
    stored = revision_vectors(system, model, [each.revision_id for each in documents])
    waiting = [each for each in documents if each.revision_id not in stored]
    return stored | embed_documents(system.workspace, waiting if len(waiting) <= _EMBEDDED_AT_ONCE else [])


def _next_change(system: Actor, at: datetime, entry_ids: Collection[UUID] | None) -> datetime:
    def first_after(*names: str) -> dict[str, Min]:
        return {f"next_{name}": Min(name, filter=Q(**{f"{name}__gt": at})) for name in names}

    publications = Publication.objects.filter(workspace=system.workspace)
    periods = BrokenPeriod.objects.filter(workspace=system.workspace)
    if entry_ids is not None:
        publications = publications.filter(entry__in=entry_ids)
        periods = periods.filter(publication__entry__in=entry_ids)
    moments = [
        *publications.aggregate(**first_after("starts_at", "ends_at", "expires_at")).values(),
        *periods.aggregate(**first_after("starts_at", "ends_at")).values(),
    ]
    return min(filter(None, moments), default=datetime.max.replace(tzinfo=UTC))
