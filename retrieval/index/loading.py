"""The indexes that this process keeps.

On every request PostgreSQL says which sources the caller sees, and whether anything changed.
An index is shared only among callers who see the same sources, and the same tables only in part.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from threading import Lock
from uuid import UUID

from cachetools import LRUCache
from django.conf import settings

from common.errors import NotFoundError, TimedOutError
from governance.access import Actor
from retrieval.index.search_index import SearchIndex, make_index, with_restrictions
from retrieval.index.sources import LoadedSources, load_sources
from retrieval.index.versions import current_version
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.hooks import restricted_tables
from schema_recall.queries import load_source, source_versions
from sql_analysis.catalog import TableName

_MOST_INDEXES = 16  # of one workspace: one for each set of sources that its callers see or ask for
# Python's objects, beside the arrays.
_BYTES_PER_INDEX = 100_000
_BYTES_PER_DOCUMENT = 6_000
_BYTES_PER_TABLE = 3_000


class _WorkspaceCache:
    """Only the holder of its lock changes it, and does so by replacing a whole dictionary."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.sources: dict[bool, LoadedSources] = {}  # those of now, and of the last past moment
        self.indexes: dict[object, SearchIndex] = {}  # the latest last

    def keep(self, key: object, index: SearchIndex) -> None:
        """An index over replaced sources would keep their arrays alive."""
        merged = [each.merged for each in self.sources.values()]
        kept = [(k, each) for k, each in self.indexes.items() if k != key and each.schema.merged in merged]
        self.indexes = dict([*kept, (key, index)][-_MOST_INDEXES:])

    def weight(self) -> int:
        """About how many bytes it holds."""
        schemas = {each.merged for each in self.sources.values()}
        entries = {each.entries for each in self.indexes.values()}
        return (
            sum(each.nbytes + _BYTES_PER_TABLE * len(each.tables) for each in schemas)
            + sum(each.vectors.nbytes + _BYTES_PER_DOCUMENT * len(each.documents) for each in entries)
            + _BYTES_PER_INDEX * (1 + len(self.indexes))
        )


_CAPACITY = settings.INDEX_CACHE_MB * 2**20
# One that outweighs the whole cache is still kept, alone: loading it for each request would be worse.
_caches: LRUCache[UUID, _WorkspaceCache] = LRUCache(_CAPACITY, lambda cache: min(cache.weight(), _CAPACITY))
_caches_lock = Lock()


def index_for(
    actor: Actor, at: datetime, *, only: Collection[str] | None = None, is_past: bool = False
) -> SearchIndex:
    """The index at that moment, of all the caller's sources or `only` the named ones."""
    index = _shared_index(actor, at, only, is_past=is_past)
    tables = _restricted_then(actor, index) if is_past else restricted_tables(actor, index.versions)
    return with_restrictions(actor, index, tables) if tables else index


def _restricted_then(actor: Actor, past: SearchIndex) -> dict[UUID, frozenset[TableName]]:
    """Return the tables that are restricted today, and those gone since, which may be their old names."""
    today = {version.id: version for version in source_versions(actor)}
    restricted = restricted_tables(actor, today.values())
    return {
        id_: restricted[id_].union(each.data.catalog.by_name.keys() - load_source(today[id_]).catalog.by_name)
        for each in past.sources.values()
        if (id_ := each.data.version.id) in restricted
    }


def _shared_index(actor: Actor, at: datetime, only: Collection[str] | None, *, is_past: bool) -> SearchIndex:
    index_version = current_version(actor)  # first, so that what is loaded is at least as new
    key = (index_version.visible, frozenset(only or ()), is_past)
    with _caches_lock:
        cache = _caches.get(actor.workspace.id) or _caches.setdefault(actor.workspace.id, _WorkspaceCache())

    def fresh() -> SearchIndex | None:
        index = cache.indexes.get(key)
        is_fresh = index and index.index_version == index_version and index.since <= at < index.until
        return index if is_fresh else None

    if index := fresh():
        return index
    with _sole_loader(cache):
        if index := fresh():
            return index
        past = at if is_past else None
        versions = _chosen(source_versions(actor, past), only)
        sources = load_sources(actor, versions, past, cache.sources.values())
        if sources not in cache.sources.values():
            cache.sources = cache.sources | {is_past: sources}
        index = make_index(actor, index_version, versions, sources, at, only, list(cache.indexes.values()))
        if is_past:  # another moment may have other snapshots, though no entry changed in between
            index = replace(index, until=at + timedelta.resolution)
        if current_version(actor).visible == index_version.visible:  # or it is not what its key says
            cache.keep(key, index)
        with _caches_lock:
            _caches[actor.workspace.id] = cache  # weighs it again
    return index


def is_half_full() -> bool:
    return _caches.currsize > _CAPACITY / 2


def _chosen(visible: Sequence[SourceVersion], only: Collection[str] | None) -> tuple[SourceVersion, ...]:
    if unknown := sorted(set(only or ()) - {version.name for version in visible}):
        raise NotFoundError(f"There is no source named {unknown[0]!r}.")
    return tuple(version for version in visible if not only or version.name in only)


@contextmanager
def _sole_loader(cache: _WorkspaceCache) -> Iterator[None]:
    if not cache.lock.acquire(timeout=settings.CONTEXT_TIMEOUT):
        raise TimedOutError("The workspace's index is still being loaded. Try again shortly.")
    try:
        yield
    finally:
        cache.lock.release()
