"""Storing what a project builds, and which tables it has left behind."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from common.errors import ConflictError, NotFoundError
from governance import audit
from governance.access import Actor, seeing_all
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
from schema_recall.queries.catalogs import (
    built_tables,
    catalog_of,
    left_behind,
    lineage_of,
    restored_tables,
    standing_catalog,
)
from schema_recall.queries.connections import SYNC_JOB
from schema_recall.signals import protection_widened
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.lookup import find_table, match_table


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
    if _records(source, left) != (*left_behind(source), *restored_tables(source)):
        _leave_behind(actor, source, left)
        if Connection.objects.filter(source=source).exists():  # a successor may have been built since
            enqueue(actor, SYNC_JOB, source.id)
    with seeing_all(actor) as system:
        if not sensitive_columns(system, source) <= protected:
            protection_widened.send(Source, actor=system, source=source)
        warn_of_unfollowed(system, source)


@transaction.atomic
def restore_table(actor: Actor, name: str, table: str) -> list[str]:
    """Serve a table that was left behind again. Return the keys of the marks and rules that it shares."""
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
    with seeing_all(actor) as system:
        return _moved_safeguards(system, source, found.full_name)


def _leave_behind(actor: Actor, source: Source, left: Sequence[LeftBehindTable]) -> None:
    standing = standing_catalog(source)
    store_left_behind(source, _records(source, left))
    store_snapshot(actor, source, standing, source.state.origin, source.state.input_digest)
    announce_change(actor, source.state)


def _records(source: Source, left: Sequence[LeftBehindTable]) -> tuple[LeftBehindTable, ...]:
    """Return these, and as restored each table that is no longer left behind and that no project builds."""
    names = {each.name for each in left}
    former = (*restored_tables(source), *left_behind(source))
    lifted = [replace(each, is_restored=True) for each in former if not (each.name in names or each.reads)]
    apart = Catalog(source.name, source.dialect, tuple(each.table(source.dialect) for each in lifted))
    built = {t.full_name for name in built_tables(lineage_of(source)) if (t := match_table(name, apart))}
    return (*left, *(each for each in lifted if each.name not in built))


def _moved_safeguards(actor: Actor, source: Source, table: TableName) -> list[str]:
    """Return the keys of the marks and rules that moved to its successor. Refuse if any moved elsewhere."""
    hits = source.changes.filter(table=list(table)).values_list("withheld", flat=True)
    marks = {mark.entry_id for mark in marked_columns(actor, source)}
    twins, moved = catalog_of(source).twins.get(table, frozenset()), []
    for each in unended(actor, timezone.now()).filter(entry__in={id_ for ids in hits for id_ in ids}):
        if not (each.entry_id in marks or kind_named(each.entry.kind).governed_tables(each.content)):
            continue
        rows = each.revision.references.filter(source=source).values_list("database", "schema", "table")
        if table in (named := {TableName(*row) for row in rows}):
            continue
        if twins.isdisjoint(named):
            raise ConflictError(
                f"{each.entry.key} protected {table}, and has moved to a table that is not its successor. "
                "Retire that entry, restore the table, and write the entry again for each table."
            )
        moved.append(each.entry.key)
    return sorted(set(moved))
