"""The snapshots that this process keeps.

On every request PostgreSQL says which sources the caller sees, and whether anything has changed. In a web
process, `retrieval.following` has usually swapped in the new snapshot by then. If not, the request waits for
it, unless all that the old one lacks is the work of jobs.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from queue import SimpleQueue
from threading import Lock
from uuid import UUID

from cachetools import LRUCache
from django.conf import settings
from django.utils import timezone

from common.errors import TimedOutError
from governance.access import Actor, seeing_all
from retrieval.index.search_index import SearchIndex
from retrieval.index.snapshots import WorkspaceSnapshot, take_snapshot
from retrieval.index.versions import current_version
from schema_recall.hooks import restricted_tables
from schema_recall.queries import load_source, source_versions
from sql_analysis.catalog import TableName

_CAPACITY = settings.INDEX_CACHE_MB * 2**20
# One that outweighs the whole cache is still kept, alone: loading it for each request would be worse.
_snapshots: LRUCache[UUID, WorkspaceSnapshot] = LRUCache(_CAPACITY, lambda each: min(each.nbytes, _CAPACITY))
_snapshots_lock = Lock()
_loaders: dict[UUID, Lock] = {}

behind: SimpleQueue[UUID] | None = None  # workspaces for the thread that follows changes, if there is one


def index_for(
    actor: Actor, at: datetime, *, only: Collection[str] | None = None, is_past: bool = False
) -> SearchIndex:
    """Return the caller's view at that moment, of all their sources or `only` the named ones."""
    snapshot, version, now = held(actor), current_version(actor), timezone.now()
    if not (snapshot and snapshot.is_current(version, now)):
        if snapshot and behind and snapshot.is_safe(version, now):
            behind.put(actor.workspace.id)
        else:
            snapshot = catch_up(actor, wait=settings.CONTEXT_TIMEOUT)
            version = current_version(actor)  # the snapshot may have a source that was hidden meanwhile
    if is_past:
        snapshot, version = _as_of(actor, snapshot, at), current_version(actor)
    view = snapshot.view(actor, version.hidden, only or (), {})
    if is_past:
        restricted = _restricted_then(actor, view)
    else:
        restricted = restricted_tables(actor, view.versions) if snapshot.whole.has_row_policies else {}
    return snapshot.view(actor, version.hidden, only or (), restricted) if restricted else view


def catch_up(actor: Actor, wait: float = -1) -> WorkspaceSnapshot:
    """Return the workspace's current snapshot, after taking it and swapping it in if need be."""
    with seeing_all(actor) as system, _sole_loader(actor, wait):
        snapshot, version, now = held(actor), current_version(system), timezone.now()
        if not (snapshot and snapshot.is_current(version, now)):
            snapshot = take_snapshot(system, version, now, snapshot, is_past=False)
            snapshot.whole.prepare()
            with _snapshots_lock:
                _snapshots[actor.workspace.id] = snapshot
    return snapshot


def held(actor: Actor) -> WorkspaceSnapshot | None:
    with _snapshots_lock:
        return _snapshots.get(actor.workspace.id)


def is_half_full() -> bool:
    return _snapshots.currsize > _CAPACITY / 2


def _as_of(actor: Actor, present: WorkspaceSnapshot, at: datetime) -> WorkspaceSnapshot:
    with seeing_all(actor) as system, _sole_loader(actor, settings.CONTEXT_TIMEOUT):
        past, version = present.past, current_version(system)
        if not (past and past.is_current(version, at)):
            past = present.past = take_snapshot(system, version, at, past or present, is_past=True)
    return past


def _restricted_then(actor: Actor, past: SearchIndex) -> dict[UUID, frozenset[TableName]]:
    """Return the tables that are restricted today, and those gone since, which may be their old names."""
    today = {version.id: version for version in source_versions(actor)}
    restricted = restricted_tables(actor, today.values())
    return {
        id_: restricted[id_].union(each.data.catalog.by_name.keys() - load_source(today[id_]).catalog.by_name)
        for each in past.sources.values()
        if (id_ := each.data.version.id) in restricted
    }


@contextmanager
def _sole_loader(actor: Actor, seconds: float) -> Iterator[None]:
    lock = _loaders.setdefault(actor.workspace.id, Lock())
    if not lock.acquire(timeout=seconds):
        raise TimedOutError("The workspace's index is still being loaded. Try again shortly.")
    try:
        yield
    finally:
        lock.release()
