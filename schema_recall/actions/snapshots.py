"""Making a catalog current. Every origin ends here."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from governance import audit
from governance.access import Actor, lock_knowledge, seeing_all
from governance.models import Source
from schema_recall.catalogs import encoding
from schema_recall.catalogs.left_behind import LEFT_BEHIND, LeftBehindTable, set_apart
from schema_recall.drift.affected_entries import apply_drift
from schema_recall.models import Snapshot, SourceDetails, SourceState
from schema_recall.queries import own_catalog, sensitive_columns
from schema_recall.queries.catalogs import built_tables, left_behind, lineage_of, restored_tables
from schema_recall.signals import protection_widened, source_changed
from schema_recall.usage.mining import view_footprints
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.normalization import normalize_catalog


@dataclass(frozen=True)
class CatalogResult:
    source: Source
    snapshot: int
    tables: int
    changed: bool  # in structure or in what describes it
    changes: int = 0  # differences from the snapshot before
    skipped: tuple[str, ...] = ()


def store_snapshot(
    actor: Actor, source: Source, catalog: Catalog, origin: str, input_digest: str = ""
) -> CatalogResult:
    """A new snapshot if the structure differs; a new generation if anything does.

    `catalog` is all that stands in the warehouse. Tables that were left behind are set apart here.
    """
    standing, marked = normalize_catalog(replace(catalog, name=source.name)), left_behind(source)
    catalog, left = _set_apart(source, standing, marked)
    structure = encoding.encode_structure(catalog)
    digest = encoding.digest(structure)
    # Reading thousands of views takes seconds, so it comes before the lock.
    views = "" if _current(source, digest) else _encoded_views(catalog)
    state = lock_state(actor, source)
    if left_behind(source) != marked:  # an import came between
        return store_snapshot(actor, source, standing, origin, input_digest)
    if left != marked:
        store_left_behind(source, (*left, *restored_tables(source)))
    snapshot, changes = _current(source, digest), 0
    with seeing_all(actor) as system:
        protected = sensitive_columns(system, source)
    changed = snapshot is None or source.dialect != catalog.dialect
    if snapshot is None:
        old = own_catalog(source)
        snapshot = Snapshot.objects.create(
            workspace=actor.workspace,
            source=source,
            number=1 + (source.snapshots.order_by("-number").values_list("number", flat=True).first() or 0),
            digest=digest,
            table_count=len(catalog.tables),
            structure=structure,
            views=views or _encoded_views(catalog),
        )
        if state.snapshot_id:
            with seeing_all(actor) as system:
                changes = apply_drift(system, snapshot, old, catalog, left)
        audit.record(actor, "source.changed", source=source, snapshot=snapshot.number, changes=changes)
    described = encoding.encode_details(encoding.without_values(catalog, protected))
    outdated = SourceDetails.objects.filter(source=source).exclude(described=described)
    changed = bool(outdated.update(described=described)) or changed
    state.snapshot_id, state.origin, state.input_digest = snapshot.id, origin, input_digest
    state.save()
    if changed:
        source.dialect = catalog.dialect
        source.save(update_fields=["dialect"])
        announce_change(actor, state)
        with seeing_all(actor) as system:
            if not sensitive_columns(system, source) <= protected:
                protection_widened.send(Source, actor=system, source=source)
    return CatalogResult(source, snapshot.number, snapshot.table_count, changed, changes)


def store_left_behind(source: Source, records: tuple[LeftBehindTable, ...]) -> None:
    SourceDetails.objects.filter(source=source).update(left_behind=LEFT_BEHIND.dump_json(records).decode())


def with_tables_kept(catalog: Catalog, former: Catalog, names: Collection[TableName]) -> Catalog:
    """The catalog with these tables as they were: what could not be read was not dropped."""
    kept = (
        table
        for table in former.tables
        if table.full_name in names and table.full_name not in catalog.by_name
    )
    return replace(catalog, tables=(*catalog.tables, *kept))


def lock_state(actor: Actor, source: Source) -> SourceState:
    lock_knowledge(actor)
    source.state, created = SourceState.objects.get_or_create(workspace=actor.workspace, source=source)
    if created:
        SourceDetails.objects.create(workspace=actor.workspace, source=source)
    return source.state


def announce_change(actor: Actor, state: SourceState) -> None:
    # Not a count: one that was rolled back would come again, and find its data in a process's cache.
    state.generation = max(time.time_ns() // 1000, state.generation + 1)
    state.save(update_fields=["generation"])
    with seeing_all(actor) as system:
        source_changed.send(Source, actor=system, source=state.source)


def _set_apart(
    source: Source, standing: Catalog, left: tuple[LeftBehindTable, ...]
) -> tuple[Catalog, tuple[LeftBehindTable, ...]]:
    return set_apart(standing, left, built_tables(lineage_of(source))) if left else (standing, ())


def _current(source: Source, digest: str) -> Snapshot | None:
    current = SourceState.objects.filter(source=source).values("snapshot")
    return Snapshot.objects.filter(id__in=current, digest=digest).defer("structure", "views").first()


def _encoded_views(catalog: Catalog) -> str:
    return encoding.VIEWS.dump_json(view_footprints(catalog)).decode()
