"""Storing what a project builds, and which tables it has left behind."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from common.errors import ConflictError, NotFoundError
from governance import audit
from governance.access import Actor, seeing_all
from governance.actions import flag_for_review
from governance.entries.kinds import kind_named
from governance.job_queue import enqueue
from governance.models import Role, Source
from governance.queries import source_named, unended
from schema_recall.actions.snapshots import announce_change, lock_state, store_left_behind, store_snapshot
from schema_recall.catalogs.left_behind import LeftBehindTable, with_left_behind
from schema_recall.catalogs.lineage import PROJECT_TABLES, ProjectTable
from schema_recall.drift.unfollowed import warn_of_unfollowed
from schema_recall.hooks import marked_columns
from schema_recall.models import AnnotationSet, Connection
from schema_recall.queries import sensitive_columns
from schema_recall.queries.catalogs import left_behind, standing_catalog
from schema_recall.queries.connections import SYNC_JOB
from schema_recall.signals import protection_widened
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.lookup import find_table


@transaction.atomic
def store_lineage(
    actor: Actor,
    source: Source,
    origin: str,
    tables: tuple[ProjectTable, ...],
    left: Sequence[LeftBehindTable],
) -> None:
    """Replace this origin's tables, and the source's list of those that are left behind."""
    actor.require(Role.EDITOR)
    state = lock_state(actor, source)
    with seeing_all(actor) as system:
        protected = sensitive_columns(system, source)
    lineage = {"lineage": PROJECT_TABLES.dump_json(tables).decode()}
    AnnotationSet.objects.update_or_create(
        lineage, lineage | {"annotations": "[]"}, workspace=actor.workspace, source=source, origin=origin
    )
    announce_change(actor, state)
    if tuple(left) != left_behind(source):
        _leave_behind(actor, source, left)
        if Connection.objects.filter(source=source).exists():  # a successor may have been built since
            enqueue(actor, SYNC_JOB, source.id)
    with seeing_all(actor) as system:
        if not sensitive_columns(system, source) <= protected:
            protection_widened.send(Source, actor=system, source=source)
        warn_of_unfollowed(system, source)


@transaction.atomic
def restore_table(actor: Actor, name: str, table: str) -> list[str]:
    """Serve a table that was left behind again. Return the keys of the marks and rules that moved off it."""
    actor.require_person(Role.ADMIN)
    source = source_named(actor, name)
    lock_state(actor, source)
    left = left_behind(source)
    apart = with_left_behind(Catalog(name, source.dialect, ()), left)
    found = next((t for t in apart.tables if str(t.full_name) == table), None) or find_table(table, apart)
    if found is None:
        raise NotFoundError(f"No table of {name} that is called {table} is left behind.")
    if cause := next(each.reads for each in left if each.name == found.full_name):
        raise ConflictError(f"{found.full_name} is left behind with {cause}. Restore that table.")
    _leave_behind(actor, source, [each for each in left if each.name != found.full_name])
    audit.record(actor, "source.table-restored", source=source, table=str(found.full_name))
    return _flag_moved_safeguards(actor, source, found.full_name)


def _leave_behind(actor: Actor, source: Source, left: Sequence[LeftBehindTable]) -> None:
    standing = standing_catalog(source)
    store_left_behind(source, tuple(left))
    store_snapshot(actor, source, standing, source.state.origin, source.state.input_digest)
    announce_change(actor, source.state)


def _flag_moved_safeguards(actor: Actor, source: Source, table: TableName) -> list[str]:
    hit = {
        id_
        for ids in source.changes.filter(table=list(table)).values_list("withheld", flat=True)
        for id_ in ids
    }
    marks = {mark.entry_id for mark in marked_columns(actor, source)}
    moved = {
        each.entry_id: each.entry.key
        for each in unended(actor, timezone.now()).filter(entry__in=hit)
        if (each.entry_id in marks or kind_named(each.entry.kind).governed_tables(each.content))
        and not each.revision.references.filter(source=source, schema=table.schema, table=table.name).exists()
    }
    flag_for_review(actor, dict.fromkeys(moved, f"{table} is served again, and this no longer covers it."))
    return sorted(moved.values())
