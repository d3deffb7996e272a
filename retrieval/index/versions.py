"""Telling, in one cheap query, what a caller sees and whether any of it has changed."""

from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID, uuid4

from django.db import connection

from governance.access import Actor
from governance.database.prepared import prepared
from governance.embedding import embedding_model
from retrieval.models import IndexStamp
from schema_recall.catalogs.source_data import SourceVersion

CHANNEL = "groundbook_index"  # told the id of each workspace whose stamp is renewed
_CHANGES_KEPT, _ENTRIES_KEPT = 50, 200

# Written by hand because every request runs it. Row-level security leaves only the caller's sources.
_VERSION = """
    SELECT stamp.value, stamp.entries, groundbook_hidden_sources(), (
        SELECT sha256(coalesce(string_agg(
            uuid_send(source.id) || coalesce(uuid_send(snapshot_id), '') || int8send(coalesce(generation, 0)),
            '' ORDER BY source.id), ''))
        FROM governance_source source LEFT JOIN schema_recall_sourcestate state ON state.source_id = source.id
        WHERE source.workspace_id = %(workspace)s)
    FROM (SELECT) one LEFT JOIN retrieval_indexstamp stamp ON stamp.workspace_id = %(workspace)s
"""
_RENEW = f"""
    INSERT INTO retrieval_indexstamp AS stamp (id, workspace_id, value, entries, history)
    VALUES (%(value)s, %(workspace)s, %(value)s, %(entries)s, '[]')
    ON CONFLICT (workspace_id) DO UPDATE
    SET value = excluded.value,
        entries = coalesce(excluded.entries, stamp.entries),
        history = CASE WHEN excluded.entries IS NULL THEN stamp.history ELSE jsonb_path_query_array(
            stamp.history || jsonb_build_array(jsonb_build_array(stamp.entries, %(ids)s::uuid[])), %(kept)s
        ) END
    RETURNING pg_notify('{CHANNEL}', workspace_id::text)
"""


class IndexVersion(NamedTuple):
    model: str
    stamp: UUID | None  # of the entries, the stored sources and all vectors
    entries: UUID | None  # the stamp when an entry last changed
    hidden: frozenset[UUID]  # the sources that the caller may not see
    sources: bytes  # the `digest` of the others


def current_version(actor: Actor) -> IndexVersion:
    with prepared(), connection.cursor() as cursor:
        cursor.execute(_VERSION, {"workspace": actor.workspace.id})
        stamp, entries, hidden, sources = cursor.fetchone()
    return IndexVersion(embedding_model(actor.workspace), stamp, entries, frozenset(hidden), sources)


def digest(versions: Iterable[SourceVersion]) -> bytes:
    """Return what `current_version` gives while the caller's sources have exactly these versions."""
    parts = (
        each.id.bytes + (each.snapshot_id.bytes if each.snapshot_id else b"") + each.generation.to_bytes(8)
        for each in versions
    )
    return sha256(b"".join(sorted(parts))).digest()


def renew_stamp(actor: Actor, entry_ids: Collection[UUID] | None = None) -> None:
    """Tell every process that its snapshot is behind, and which entries have changed, if any have."""
    value = uuid4()
    is_listed = entry_ids is not None and len(entry_ids) <= _ENTRIES_KEPT
    values = {
        "workspace": actor.workspace.id,
        "value": value,
        "entries": None if entry_ids is None else value,
        "ids": list(entry_ids or ()) if is_listed else None,
        "kept": f"$[last - {_CHANGES_KEPT - 1} to last]",
    }
    with connection.cursor() as cursor:
        cursor.execute(_RENEW, values)


def announce(actor: Actor) -> None:
    """Have the web processes look at the workspace once this transaction commits."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify(%s, %s)", [CHANNEL, str(actor.workspace.id)])


def entries_changed(actor: Actor, then: IndexVersion, now: IndexVersion) -> set[UUID] | None:
    """Return the ids of the entries that have changed since then, or None if any of them may have."""
    if then.entries == now.entries:
        return set()
    changed: set[UUID] = set()
    stamps = IndexStamp.objects.filter(workspace=actor.workspace)
    for before, entry_ids in reversed(stamps.values_list("history", flat=True).first() or []):
        if entry_ids is None:  # too many to list
            break
        changed.update(map(UUID, entry_ids))
        if (before and UUID(before)) == then.entries:
            return changed
    return None
