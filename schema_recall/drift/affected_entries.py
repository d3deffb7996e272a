"""Works out which entries a change breaks, restores or makes due, and applies that to a new snapshot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.fields.json import KeyTextTransform
from django.utils import timezone

from governance.access import Actor
from governance.actions import flag_for_review, mark_missing
from governance.entries.broken_periods import refresh_broken_periods
from governance.entries.kinds import kind_named
from governance.job_queue import enqueue
from governance.models import Entry, Reference, Source
from governance.queries import servable, unended
from governance.signals import invalidate_caches
from schema_recall.catalogs.changes import CatalogChange, ChangeKind, same_column, same_table
from schema_recall.catalogs.left_behind import LeftBehindTable, changes_between
from schema_recall.drift.types import alters_meaning
from schema_recall.models import SchemaChange, Snapshot
from sql_analysis.catalog import Catalog, TableName, queried_name

REPAIR_JOB = "draft-repairs"
_MOST_NAMED = 5  # changes in one alert

_LOSSES = {
    ChangeKind.TYPE_CHANGED,
    ChangeKind.TABLE_DROPPED,
    ChangeKind.TABLE_RENAMED,
    ChangeKind.COLUMN_DROPPED,
    ChangeKind.COLUMN_RENAMED,
}
_RETURNS = {
    ChangeKind.TYPE_CHANGED,
    ChangeKind.TABLE_ADDED,
    ChangeKind.TABLE_RENAMED,
    ChangeKind.COLUMN_ADDED,
    ChangeKind.COLUMN_RENAMED,
}


@dataclass(frozen=True)
class SchemaReference:
    """A current or scheduled entry's reference to a table or column."""

    reference: Reference
    entry_id: UUID
    follows_schema: bool
    is_computed: bool
    has_join_filter: bool  # figures are computed through it, so the types in it matter as a metric's do

    @property
    def table(self) -> TableName:
        return TableName(self.reference.database, self.reference.schema, self.reference.table)


@dataclass
class ChangeImpact:
    """The entries that one change reaches."""

    change: CatalogChange
    withheld: set[UUID] = field(default_factory=set)
    flagged: set[UUID] = field(default_factory=set)
    healed: set[UUID] = field(default_factory=set)


@dataclass(frozen=True)
class Drift:
    hits: list[ChangeImpact]
    gone: list[SchemaReference]
    back: list[SchemaReference]
    respelled: list[Reference]  # the same table or column, which the new catalog writes differently
    typed: list[Reference]  # with their types as approved and as changed, where either is new
    retyped: list[SchemaReference]  # a change of type now alters their meaning
    restored: list[SchemaReference]  # they have the approved type again


def find_drift(
    actor: Actor, source: Source, old: Catalog, new: Catalog, left: Sequence[LeftBehindTable] = ()
) -> Drift:
    """Changes nothing."""
    uses = uses_of(actor, source)
    apart = {each.name for each in left}  # no namesake takes the place of one
    found = {use.reference.id: None if use.table in apart else _spelling(use, old, new) for use in uses}
    gone = [use for use in uses if not found[use.reference.id] and not use.reference.missing]
    back = [use for use in uses if found[use.reference.id] and use.reference.missing]
    typed = {use.reference.id: types for use in uses if (types := _new_types(use, old, new))}
    altered = {use.reference.id for use in uses if typed.get(use.reference.id, use.reference).changed_type}
    retyped = [use for use in uses if use.reference.id in altered and use.reference.id in typed]
    restored = [use for use in uses if use.reference.changed_type and use.reference.id not in altered]
    broken = {use.entry_id for use in uses if not found[use.reference.id] or use.reference.id in altered}
    sound = [use for use in uses if use.entry_id not in broken]
    healed = [use for use in (*back, *restored) if use.entry_id not in broken]
    hits = list(_hits(changes_between(old, new, left), [*gone, *retyped], healed, sound))
    respelled = [
        Reference(id=use.reference.id, database=name[0], schema=name[1], table=name[2], column=name[3])
        for use in uses
        if (name := found[use.reference.id]) and name != (*use.table, use.reference.column)
    ]
    return Drift(hits, gone, back, respelled, list(typed.values()), retyped, restored)


def apply_drift(
    actor: Actor, snapshot: Snapshot, old: Catalog, new: Catalog, left: Sequence[LeftBehindTable]
) -> int:
    """The caller holds the workspace's lock and sees every source. Gives the number of changes."""
    source = snapshot.source
    drift = find_drift(actor, source, old, new, left)
    Reference.objects.bulk_update(drift.respelled, ["database", "schema", "table", "column"], batch_size=500)
    Reference.objects.bulk_update(drift.typed, ["approved_type", "changed_type"], batch_size=500)
    if drift.gone or drift.back:
        gone, back = ([use.reference.id for use in uses] for uses in (drift.gone, drift.back))
        mark_missing(actor, gone=gone, back=back)
    if drift.retyped or drift.restored:
        keys = Entry.objects.filter(id__in=[use.entry_id for use in (*drift.retyped, *drift.restored)])
        invalidate_caches(
            actor, refresh_broken_periods(actor, keys.values_list("key", flat=True), timezone.now())
        )
    is_broken = Q(missing=True) | ~Q(changed_type="")
    if Reference.objects.filter(is_broken, source=source).exists() or drift.back or drift.restored:
        enqueue(actor, REPAIR_JOB, source.id)
    if messages := _review_messages(drift.hits):
        flag_for_review(actor, messages)
    _spread(actor, drift.hits)
    SchemaChange.objects.bulk_create((_row(snapshot, hit) for hit in drift.hits), batch_size=2000)
    return len(drift.hits)


def built_on(actor: Actor, entry_ids: Iterable[UUID]) -> dict[UUID, str]:
    """The entries that are built on these at any depth, each with the key that it is built on."""
    found: dict[UUID, str] = {}
    seen = frontier = set(entry_ids)
    while frontier:
        above = unended(actor, timezone.now()).filter(
            revision__references__relation=Reference.RelationType.BUILDS_ON,
            revision__references__key__in=Entry.objects.filter(id__in=frontier).values("key"),
        )
        level = {
            id_: key
            for id_, key in above.values_list("entry", "revision__references__key")
            if id_ not in seen
        }
        found |= level
        frontier, seen = set(level), seen | set(level)
    return found


def _spread(actor: Actor, hits: list[ChangeImpact]) -> None:
    """Add what is built on the entries that were hit directly."""
    for hit in hits:
        hit.withheld |= built_on(actor, hit.withheld).keys()
        if above := built_on(actor, hit.healed):
            hit.healed.update(servable(actor).filter(entry__in=above).values_list("entry", flat=True))


def uses_of(actor: Actor, source: Source) -> list[SchemaReference]:
    publications = unended(actor, timezone.now()).filter(revision=OuterRef("revision"))
    references = Reference.objects.filter(Exists(publications), source=source).annotate(
        entry_id=F("revision__entry"),
        kind=F("revision__entry__kind"),
        follows_schema=Exists(publications.filter(follows_schema=True)),
        join_filter=KeyTextTransform("join_filter", "revision__payload"),
    )
    return [
        SchemaReference(
            each,
            each.entry_id,
            each.follows_schema,
            kind_named(each.kind).is_computed,
            bool(each.join_filter),
        )
        for each in references
    ]


def _spelling(use: SchemaReference, old: Catalog, new: Catalog) -> tuple[str, ...] | None:
    table = same_table(use.table, new, old)
    if table is None:
        return None
    if not use.reference.column:
        return (*queried_name(table), "")
    column = same_column(use.reference.column, table, new.dialect)
    return (*queried_name(table), column.name) if column else None


def _new_types(use: SchemaReference, old: Catalog, new: Catalog) -> Reference | None:
    """Return the reference's types if they need storing. If none is stored, `old` has the approved one."""
    reference = use.reference

    def type_in(catalog: Catalog) -> str:
        table = same_table(use.table, catalog, old)
        column = table and same_column(reference.column, table, catalog.dialect)
        return column.type if column else ""

    if not ((use.is_computed or use.has_join_filter) and reference.column):
        return None
    approved, now = reference.approved_type or type_in(old), type_in(new)
    changed = now if alters_meaning(approved, now, new.dialect) else ""
    if (approved, changed) == (reference.approved_type, reference.changed_type):
        return None
    return Reference(id=reference.id, approved_type=approved, changed_type=changed)


def _hits(
    changes: list[CatalogChange],
    gone: list[SchemaReference],
    back: list[SchemaReference],
    sound: list[SchemaReference],
) -> Iterator[ChangeImpact]:
    losing, regaining, using = map(_by_name, (gone, back, sound))
    healing = {use.entry_id for use in back}
    following = _by_name(use for use in sound if use.follows_schema and use.entry_id not in healing)
    # A metric keeps its routes, but those rest on the keys.
    tables = Counter(use.entry_id for use in sound if use.is_computed and not use.reference.column)
    joining = {entry_id for entry_id, count in tables.items() if count > 1}
    for change in changes:
        hit = ChangeImpact(change)
        if change.kind in _LOSSES:
            hit.withheld |= losing[change.table, change.column]
        if change.kind in _RETURNS:
            hit.healed |= regaining[change.new_table, change.new_column]
        if change.kind == ChangeKind.TYPE_CHANGED:
            hit.flagged |= using[change.table, change.column] - hit.healed
        if change.kind == ChangeKind.KEYS_CHANGED:
            hit.flagged |= using[change.table, ""] & joining
        hit.flagged |= following[change.table, ""]
        yield hit


def _by_name(uses: Iterable[SchemaReference]) -> dict[tuple[TableName, str], set[UUID]]:
    entries = defaultdict(set)
    for use in uses:
        entries[use.table, use.reference.column].add(use.entry_id)
    return entries


def _review_messages(hits: list[ChangeImpact]) -> dict[UUID, str]:
    causes = defaultdict(list)
    for hit in hits:
        for entry_id in hit.flagged:
            causes[entry_id].append(hit.change.summary)
    return {
        entry_id: f"{'; '.join(summaries[:_MOST_NAMED])}. Renew it if it still holds."
        for entry_id, summaries in causes.items()
    }


def _row(snapshot: Snapshot, hit: ChangeImpact) -> SchemaChange:
    change = hit.change
    return SchemaChange(
        workspace_id=snapshot.workspace_id,
        source_id=snapshot.source_id,
        snapshot=snapshot,
        kind=change.kind,
        table=list(change.table),
        column=change.column,
        new_table=list(change.new_table),
        new_column=change.new_column,
        summary=change.summary,
        withheld=sorted(hit.withheld),
        flagged=sorted(hit.flagged),
        healed=sorted(hit.healed),
    )
