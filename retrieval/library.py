"""All that one caller may be served, as arrays in this process.

On every request PostgreSQL says which sources the caller sees and whether anything changed. A library is
loaded under the caller's own row-level security, and shared only among callers who see the same sources.
An answer takes all that it says of entries from one library, so an approval meanwhile cannot leave a gap.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from threading import Lock
from uuid import UUID
from weakref import WeakValueDictionary

from cachetools import LRUCache
from django.conf import settings
from django.db.models import Min, Q

from governance.access import Actor
from governance.errors import NotFoundError, TimedOutError
from governance.models import Outage, Publication
from governance.queries import servable, withheld
from knowledge.notes import SchemaNotes
from retrieval import vectors
from retrieval.cataloguing import load_cards
from retrieval.citations import Citation, cite, withheld_notices
from retrieval.editions import Edition, current_edition
from retrieval.entries.cards import Card
from retrieval.entries.expansion import foundations
from retrieval.entries.shelf import Shelf
from retrieval.indexed_sources import IndexedSource, index_sources, notes_of
from retrieval.interpreting import embed_cards
from retrieval.schemas import Notice
from schema_recall.queries import load_source, source_versions
from schema_recall.ranking import SchemaIndex, combine
from schema_recall.source_data import SourceData, SourceVersion

_EMBEDDED_AT_ONCE = 8  # so few newly approved entries are not left waiting for their job
# Python's objects, beside the arrays.
_BYTES_PER_LIBRARY = 100_000
_BYTES_PER_CARD = 6_000
_BYTES_PER_TABLE = 6_000


@dataclass(frozen=True, eq=False)
class Library:
    edition: Edition
    versions: Sequence[SourceVersion]
    since: datetime
    until: datetime  # when the next version starts, ends, expires or breaks
    shelf: Shelf
    citations: Mapping[UUID, Citation]  # by revision
    withheld: Shelf
    warnings: Mapping[UUID, Notice]  # by withheld revision
    notes: SchemaNotes
    sources: Mapping[str, IndexedSource]
    schema: SchemaIndex
    rendered: dict[UUID, tuple[object, str]] = field(default_factory=dict)  # filled as entries are served

    @cached_property
    def is_embedded(self) -> bool:
        """A few new words of a source may lack vectors without harm."""
        return bool(self.shelf.embedded.all()) and all(s.embedded_share > 0.9 for s in self.sources.values())

    @cached_property
    def dialects(self) -> dict[str, str]:
        return {version.name: version.dialect for version in self.versions}

    def weight(self) -> int:
        """About how many bytes it holds."""
        arrays = self.schema.nbytes + self.shelf.vectors.nbytes + sum(s.nbytes for s in self.schema.sources)
        objects = _BYTES_PER_CARD * len(self.shelf.cards) + _BYTES_PER_TABLE * len(self.schema.tables)
        return arrays + objects + _BYTES_PER_LIBRARY


_CAPACITY = settings.INDEX_CACHE_MB * 2**20
# One that outweighs the whole cache is still kept, alone: loading it for each request would be worse.
_libraries: LRUCache[object, Library] = LRUCache(_CAPACITY, lambda library: min(library.weight(), _CAPACITY))
_libraries_lock = Lock()
_loading: WeakValueDictionary[object, Lock] = WeakValueDictionary()


def library_for(
    actor: Actor, at: datetime, *, only: Collection[str] | None = None, is_past: bool = False
) -> Library:
    """The library at that moment, of all the caller's sources or `only` the named ones."""
    edition = current_edition(actor)  # first, so that what is loaded is at least as new
    key = (actor.workspace.id, edition.visible, frozenset(only or ()), is_past)

    def is_fresh(library: Library) -> bool:
        return library.edition == edition and library.since <= at < library.until

    if (library := _cached(key)) and is_fresh(library):
        return library
    with _sole_loader(key):
        library = _cached(key)
        if not (library and is_fresh(library)):
            versions = _chosen(source_versions(actor, at if is_past else None), only)
            library = _load(actor, edition, versions, at, only, library)
            if is_past:  # another moment may have other snapshots, though no entry changed in between
                library = replace(library, until=at + timedelta.resolution)
            if current_edition(actor).visible == edition.visible:  # or it is not what its key says
                with _libraries_lock:
                    _libraries[key] = library
    return library


def with_change(actor: Actor, library: Library, key: str, change: tuple[Card, Citation] | None) -> Library:
    """The library as it would be with this card in place of that entry, or without it and all built on it."""
    gone = {key}
    if change is None:
        shelf = library.shelf
        gone |= {each.key for each in shelf.cards if key in (base.key for base in foundations(each, shelf))}
    cards = [other for other in library.shelf.cards if other.key not in gone]
    known = library.shelf.vectors_by_revision()
    citations = dict(library.citations)
    if change:
        card, citation = change
        citations[card.revision_id] = citation
        cards.append(card)
        known |= embed_cards(actor.workspace, [card])
    shelf = Shelf(cards, known)
    data = [source.data for source in library.sources.values()]
    notes, sources, schema = _index_schema(actor, library.edition, data, shelf, library)
    held = Shelf((other for other in library.withheld.cards if other.key != key), {})
    return replace(
        library,
        shelf=shelf,
        citations=citations,
        withheld=held,
        notes=notes,
        sources=sources,
        schema=schema,
        rendered={},
    )


def _chosen(visible: Sequence[SourceVersion], only: Collection[str] | None) -> tuple[SourceVersion, ...]:
    if unknown := sorted(set(only or ()) - {version.name for version in visible}):
        raise NotFoundError(f"There is no source named {unknown[0]!r}.")
    return tuple(version for version in visible if not only or version.name in only)


def _cached(key: object) -> Library | None:
    with _libraries_lock:
        return _libraries.get(key)


@contextmanager
def _sole_loader(key: object) -> Iterator[None]:
    with _libraries_lock:
        lock = _loading.setdefault(key, Lock())
    if not lock.acquire(timeout=settings.CONTEXT_TIMEOUT):
        raise TimedOutError("The workspace's index is still being loaded. Try again shortly.")
    try:
        yield
    finally:
        lock.release()


def _load(
    actor: Actor,
    edition: Edition,
    versions: Sequence[SourceVersion],
    at: datetime,
    only: Collection[str] | None,
    earlier: Library | None,
) -> Library:
    """Whatever the earlier library still has right is taken over, so a single approval costs little."""
    wanted = Q(revision__source=None) | Q(revision__source__name__in=only) if only else Q()
    citations = cite(servable(actor, at).filter(wanted))
    warnings = withheld_notices(withheld(actor, at).filter(wanted))
    shelf = _shelf(actor, edition, set(citations), versions, earlier)
    known = _still_right(earlier.withheld, earlier.versions, versions) if earlier else ()
    held = _cards(actor, set(warnings), known)
    loaded = {source.data.version: source.data for source in earlier.sources.values()} if earlier else {}
    data = [loaded.get(version) or load_source(version) for version in versions]
    return Library(
        edition,
        versions,
        at,
        _next_change(actor, at),
        shelf,
        citations,
        Shelf(held, {}),
        warnings,
        *_index_schema(actor, edition, data, shelf, earlier),
    )


def _cards(actor: Actor, ids: set[UUID], known: Iterable[Card]) -> list[Card]:
    kept = [card for card in known if card.revision_id in ids]
    return kept + load_cards(actor, ids - {card.revision_id for card in kept})


def _still_right(shelf: Shelf, then: Iterable[SourceVersion], now: Iterable[SourceVersion]) -> list[Card]:
    """A new snapshot may respell the tables that an entry names, as when they gain a schema."""
    snapshots = {version.snapshot_id for version in now}
    changed = {version.name for version in then if version.snapshot_id not in snapshots}
    return [card for card in shelf.cards if changed.isdisjoint(ref.source for ref in card.tables)]


def _shelf(
    actor: Actor,
    edition: Edition,
    served: set[UUID],
    versions: Sequence[SourceVersion],
    earlier: Library | None,
) -> Shelf:
    before = earlier.shelf if earlier and earlier.edition.model == edition.model else Shelf((), {})
    cards = _cards(actor, served, _still_right(before, earlier.versions if earlier else (), versions))
    if cards == before.cards and before.embedded.all():
        return before
    known = before.vectors_by_revision()
    known |= vectors.revision_vectors(
        actor, edition.model, {card.revision_id for card in cards} - known.keys()
    )
    if len(waiting := [card for card in cards if card.revision_id not in known]) <= _EMBEDDED_AT_ONCE:
        known |= embed_cards(actor.workspace, waiting)
    return Shelf(cards, known)


def _index_schema(
    actor: Actor, edition: Edition, data: Iterable[SourceData], shelf: Shelf, earlier: Library | None
) -> tuple[SchemaNotes, Mapping[str, IndexedSource], SchemaIndex]:
    filled = [source for source in data if source.catalog.tables]
    notes = notes_of(shelf.cards, {source.version.name: source.catalog for source in filled})
    before = earlier.sources if earlier else {}
    sources = index_sources(
        actor, filled, shelf.cards, notes, model=edition.model, stamp=edition.stamp, earlier=before
    )
    if earlier and sources == before:
        return notes, sources, earlier.schema
    return notes, sources, combine([source.index for source in sources.values()])


def _next_change(actor: Actor, at: datetime) -> datetime:
    def first_after(*names: str) -> dict[str, Min]:
        return {f"next_{name}": Min(name, filter=Q(**{f"{name}__gt": at})) for name in names}

    publications = Publication.objects.filter(workspace=actor.workspace)
    outages = Outage.objects.filter(workspace=actor.workspace)
    moments = [
        *publications.aggregate(**first_after("starts_at", "ends_at", "expires_at")).values(),
        *outages.aggregate(**first_after("starts_at", "ends_at")).values(),
    ]
    return min(filter(None, moments), default=datetime.max.replace(tzinfo=UTC))
