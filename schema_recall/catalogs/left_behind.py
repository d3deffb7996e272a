"""Tables that their project no longer builds.

They are kept out of the snapshots, so to everything else they look dropped, or renamed to their successors.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from schema_recall.catalogs import encoding
from schema_recall.catalogs.changes import CatalogChange, ChangeKind, compare, same_table, within_table
from schema_recall.catalogs.source_data import without_data
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, ForeignKey, Table, TableName
from sql_analysis.lookup import match_table


@dataclass(frozen=True)
class LeftBehindTable:
    name: TableName
    origin: str  # the project that built it
    successor: TableName | None = None  # as the project names it
    foreign_keys: tuple[ForeignKey, ...] = ()  # as the project gave them; a row policy may have reached it so
    reads: TableName | None = None  # of a view or a partition, which is left behind with that table
    stands: bool = True  # the warehouse had it when last seen
    is_restored: bool = False  # it is served again, though no project builds it
    structure: str = "[]"
    details: str = "[]"

    def __str__(self) -> str:
        if self.reads:
            return f"{self.name} is left behind with {self.reads}, which {self.origin} no longer builds."
        advice = f" Use {self.successor}." if self.successor else ""
        return f"{self.name} is left behind: {self.origin} no longer builds it.{advice}"

    def holding(self, table: Table) -> "LeftBehindTable":
        alone = Catalog("", "", (without_data(table),))
        structure, details = encoding.encode_structure(alone), encoding.encode_details(alone)
        return replace(self, name=table.full_name, stands=True, structure=structure, details=details)

    def table(self, dialect: str) -> Table:
        return encoding.decode(self.structure, self.details, dialect)[0]


LEFT_BEHIND = TypeAdapter(tuple[LeftBehindTable, ...])


def with_left_behind(catalog: Catalog, left: Iterable[LeftBehindTable]) -> Catalog:
    """Return all that stands in the warehouse."""
    standing = [
        each.table(catalog.dialect) for each in left if each.stands and each.name not in catalog.by_name
    ]
    return replace(catalog, tables=(*catalog.tables, *standing)) if standing else catalog


def set_apart(
    standing: Catalog, left: Iterable[LeftBehindTable], built: Collection[TableName]
) -> tuple[Catalog, tuple[LeftBehindTable, ...]]:
    """Return the catalog without these tables, and their records as it has them.

    Their partitions and the views over them go too, except those in `built`, which a project keeps right.
    """
    records, nothing = [], replace(standing, tables=())
    for each in (each for each in left if not each.reads):
        table = same_table(each.name, standing, nothing)
        records.append(each.holding(table) if table else replace(each, stands=False))
    if not records:
        return standing, ()
    gone = {each.name for each in records}
    kept = {table.full_name for name in built if (table := match_table(name, standing))}
    others = [t for t in standing.tables if (t.definition or t.partition_of) and t.full_name not in kept]
    for each in records:  # it grows as it is read
        for table in others if each.stands else ():
            if table.full_name not in gone and _depends_on(table, each.name, standing):
                gone.add(table.full_name)
                record = LeftBehindTable(table.full_name, each.origin, reads=each.reads or each.name)
                records.append(record.holding(table))
    remaining = tuple(table for table in standing.tables if table.full_name not in gone)
    return replace(standing, tables=remaining), tuple(sorted(records, key=lambda each: each.name))


def _depends_on(table: Table, name: TableName, catalog: Catalog) -> bool:
    if table.partition_of:
        return name in catalog.direct_parents[table.full_name]
    return (
        name.name.casefold() in table.definition.casefold()
        and name in resolve(table.definition, catalog).tables
    )


def changes_between(old: Catalog, new: Catalog, left: Sequence[LeftBehindTable]) -> list[CatalogChange]:
    """Compare the catalogs. A table that is left behind counts as renamed once its successor is there."""
    changes = []
    for each in left:
        successor = each.successor and match_table(each.successor, new)
        is_leaving = each.name in old.by_name
        if successor and (is_leaving or successor.full_name not in old.by_name):
            changes.append(
                CatalogChange(ChangeKind.TABLE_RENAMED, each.name, successor.full_name, str(each)[:-1])
            )
            changes += within_table(each.table(new.dialect), successor, new.dialect)
        elif is_leaving:
            changes.append(CatalogChange(ChangeKind.TABLE_DROPPED, each.name, each.name, str(each)[:-1]))
    names = {each.name for each in left}
    return changes + compare(
        replace(old, tables=tuple(t for t in old.tables if t.full_name not in names)), new
    )
