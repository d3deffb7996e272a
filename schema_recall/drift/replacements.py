"""What may have taken the place of a table or column that is gone.

A catalog does not record a rename, and a migration can take several steps: add `tax_id`, fill it, drop `ssn`.
So this errs towards including. What it finds is refused until a person decides, and never served as a fact.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from uuid import UUID

from governance.models import Source
from schema_recall.catalogs import encoding
from schema_recall.catalogs.changes import SIMILAR, ChangeKind, name_similarity, same_column
from schema_recall.drift.renames import Renames
from schema_recall.joins.families import find_families
from schema_recall.models import Connection, Snapshot
from sql_analysis import ColumnName, resolve
from sql_analysis.catalog import Catalog, Column, Table, TableName, queried_name

_TABLE_ARRIVALS = {ChangeKind.TABLE_ADDED, ChangeKind.TABLE_RENAMED}
_TABLE_LOSSES = {ChangeKind.TABLE_DROPPED, ChangeKind.TABLE_RENAMED}
_COLUMN_ARRIVALS = {ChangeKind.COLUMN_ADDED, ChangeKind.COLUMN_RENAMED, ChangeKind.TYPE_CHANGED}
_ALIKE_ELSEWHERE = 0.8  # of a column's name in another table, where a loose likeness is most often chance


def vanished_tables(source: Source) -> frozenset[TableName]:
    """Return the tables that a sync no longer finds, which stay in the catalog until an admin confirms."""
    stored = Connection.objects.filter(source=source).values_list("vanished", flat=True).first()
    return frozenset(TableName(*name) for name in stored or ())


def without(catalog: Catalog, names: Collection[TableName]) -> Catalog:
    return (
        replace(catalog, tables=tuple(t for t in catalog.tables if t.full_name not in names))
        if names
        else catalog
    )


def is_gone(name: ColumnName, catalog: Catalog) -> bool:
    table = catalog.table(name.table)
    return table is None or bool(name.column and not same_column(name.column, table, catalog.dialect))


def fellow_shards(catalog: Catalog, name: TableName, gone: Table | None = None) -> tuple[TableName, ...]:
    """Return the shards of its family, oldest first. `gone` is the table, if the catalog no longer has it."""
    prefix = re.split(r"\d", name.name, maxsplit=1)[0]
    if prefix == name.name:
        return ()
    near = [
        table for table in catalog.tables if table.name.startswith(prefix) and table.full_name[:2] == name[:2]
    ]
    families = find_families(replace(catalog, tables=(*near, *filter(None, [gone]))))
    return next((each.members for head, each in families.items() if {head, name} <= set(each.members)), ())


@dataclass(frozen=True, slots=True)
class _PastChange:
    snapshot: int
    kind: str
    old: ColumnName
    new: ColumnName


class Replacements:
    """The changes to a source from one moment until its current catalog."""

    def __init__(self, source: Source, catalog: Catalog, since: datetime) -> None:
        self._source, self._catalog, self._since = source, catalog, since

    def of(self, name: ColumnName) -> list[ColumnName]:
        """Return what may have replaced a name that is gone, the likeliest first.

        An empty column name stands for a table, and so does each answer for one.
        """
        if not is_gone(name, self._catalog):
            return []
        renamed = self._renames.follow(name, self._since)
        found = [] if is_gone(renamed, self._catalog) else [renamed]
        kept = self._catalog.table(name.table)
        for table in [kept] if kept else self._tables_for(name.table):
            found += self._in_table(name, table)
        return list(dict.fromkeys((*found, *self._moved(name))))

    def left_behind(self, name: ColumnName) -> list[ColumnName]:
        """Return what came as it went and is still there, for a name that has since been used again."""
        lost_in = {s.snapshot for s in self._steps if s.kind == ChangeKind.COLUMN_DROPPED and s.old == name}
        found = [
            later
            for step in self._steps
            if step.snapshot in lost_in and step.kind in _COLUMN_ARRIVALS and step.old.table == name.table
            for later in self._renames.successors(step.new, self._since)
        ]
        for other in self._came_with(name.table) - {name.table}:
            if table := self._catalog.table(other):
                found += self._in_table(name, table)
        return found

    def behind_view(self, name: ColumnName) -> set[ColumnName]:
        """Return where the data is now, if the table made way for a view that keeps old queries working."""
        if not self._made_way_for_view(name.table):
            return set()
        found, waiting = {name}, [name]
        while waiting:
            fresh = _read_for(waiting.pop(), self._catalog) - found
            found |= fresh
            waiting += fresh
        return found - {name}

    def new_behind_view(self, name: TableName) -> set[TableName]:
        """Return the new tables behind such a view or, if its SQL does not tell, those like the old one."""
        if not self._made_way_for_view(name):
            return set()
        behind = {each.table for each in self.behind_view(ColumnName(name, ""))}
        alike = {table.full_name for table in self._changed_tables if _resembles(self.former(name), table)}
        return (behind or alike) & self._new_tables - {name}

    def is_new(self, name: TableName) -> bool:
        return name in self._new_tables

    def former(self, name: TableName) -> Table:
        """Return the table as it was, or with no columns if no snapshot that is kept has it."""
        table = self._first_snapshot and _table_in(self._first_snapshot, name, self._catalog.dialect)
        return table or Table(name.name, (), name.database, name.schema)

    def _made_way_for_view(self, name: TableName) -> bool:
        now = self._catalog.by_name.get(name)
        if not (now and (now.kind == "view" or now.definition)):
            return False
        former = self.former(name)
        return former.kind != "view" and bool(former.columns)

    def _tables_for(self, name: TableName) -> list[Table]:
        """Return the new tables that resemble it or, if none does, all that came as it went.

        A partition lives on in its parent, and a shard in the newest of its family.
        """
        old, renamed = self.former(name), self._renames.follow(ColumnName(name, ""), self._since).table
        alike = [t for t in self._changed_tables if t.full_name == renamed or _resembles(old, t)]
        found = alike or [table for each in self._came_with(name) if (table := self._catalog.table(each))]
        neighbours = [table for table in self._catalog.tables if table.full_name[:2] == name[:2]]
        if not found and all(table.full_name in self._new_tables for table in neighbours):
            found = neighbours  # its whole schema was replaced, and the loss may be confirmed only later
        found.sort(key=lambda t: (t.full_name != renamed, -_likeness(old, t), t.full_name))
        shards = [each for each in fellow_shards(self._catalog, name, old) if each != name]
        parents = old.inherits or [name._replace(name=old.partition_of)]
        return found + [
            table for each in (*parents, *shards[-1:]) if (table := self._catalog.by_name.get(each))
        ]

    def _came_with(self, name: TableName) -> set[TableName]:
        names = {name}
        for number in sorted({step.snapshot for step in self._steps if step.kind in _TABLE_LOSSES}):
            steps = [step for step in self._steps if step.snapshot == number]
            if any(step.kind in _TABLE_LOSSES and step.old.table in names for step in steps):
                names |= {step.new.table for step in steps if step.kind in _TABLE_ARRIVALS}
        return names

    def _in_table(self, name: ColumnName, table: Table) -> list[ColumnName]:
        columns = self._columns_for(name, table) if name.column else [""]
        return [ColumnName(queried_name(table), column) for column in columns]

    def _columns_for(self, name: ColumnName, table: Table) -> list[str]:
        """Return the column of the same name or, without one, each that is new or changed."""
        if same := same_column(name.column, table, self._catalog.dialect):
            return [same.name]
        old = self.former(name.table)
        lost = old.column(name.column) or Column(name.column)
        new = [
            column
            for column in table.columns_and_fields
            if not any(step.is_key for step in column.path)  # sampling finds keys; no migration adds them
            and (not old.column(column.name) or ColumnName(table.full_name, column.name) in self._new_columns)
        ]

        def rank(column: Column) -> tuple[float, bool, bool]:
            similarity = name_similarity(lost.name, column.name)
            is_in_place = _place(old, lost) == _place(table, column)
            return similarity if similarity >= SIMILAR else 0, is_in_place, column.type == lost.type

        return [column.name for column in sorted(new, key=rank, reverse=True)]

    def _moved(self, name: ColumnName) -> list[ColumnName]:
        """Return the new columns of other tables that are named like it."""
        return [
            other
            for table in (self._changed_tables if name.column else ())
            for other in (ColumnName(table.full_name, column.name) for column in table.columns)
            if (table.full_name in self._new_tables or other in self._new_columns)
            and name_similarity(name.column, other.column) >= _ALIKE_ELSEWHERE
        ]

    @cached_property
    def _renames(self) -> Renames:
        return Renames(self._source)

    @cached_property
    def _steps(self) -> list[_PastChange]:
        rows = self._source.changes.filter(snapshot__created_at__gte=self._since).values_list(
            "snapshot__number", "kind", "table", "column", "new_table", "new_column"
        )
        return [
            _PastChange(
                number,
                kind,
                ColumnName(TableName(*table), column),
                ColumnName(TableName(*new_table), new_column),
            )
            for number, kind, table, column, new_table, new_column in rows
        ]

    @cached_property
    def _new_tables(self) -> set[TableName]:
        return {step.new.table for step in self._steps if step.kind in _TABLE_ARRIVALS}

    @cached_property
    def _new_columns(self) -> set[ColumnName]:
        arrivals = (step.new for step in self._steps if step.kind in _COLUMN_ARRIVALS)
        return {later for name in arrivals for later in self._renames.successors(name, self._since)}

    @cached_property
    def _changed_tables(self) -> list[Table]:
        """Return the tables that are new or have new columns, as one has when another takes its name."""
        names = {step.new.table for step in self._steps if step.kind in _TABLE_ARRIVALS | _COLUMN_ARRIVALS}
        return [table for name in sorted(names) if (table := self._catalog.by_name.get(name))]

    @cached_property
    def _first_snapshot(self) -> UUID | None:
        snapshots = self._source.snapshots.order_by("number").values_list("id", flat=True)
        return snapshots.filter(created_at__lte=self._since).last() or snapshots.first()


@lru_cache(maxsize=1024)
def _table_in(snapshot: UUID, name: TableName, dialect: str) -> Table | None:
    structure = Snapshot.objects.filter(id=snapshot).values_list("structure", flat=True).first()
    catalog = Catalog("", dialect, encoding.decode(structure or "[]", "[]", dialect))
    # The source may have given more or fewer qualifiers then.
    found = catalog.find(name.name)
    return catalog.table(name) or (found[0] if len(found) == 1 else None)


def _resembles(old: Table, new: Table) -> bool:
    types = [[column.type for column in table.columns] for table in (old, new)]
    is_named_alike = (
        old.name.casefold() in new.name.casefold() or name_similarity(old.name, new.name) >= SIMILAR
    )
    return is_named_alike or _shared_columns(old, new) > 0.5 or types[0] == types[1]


def _likeness(old: Table, new: Table) -> float:
    return 2 * _shared_columns(old, new) + name_similarity(old.name, new.name)


def _shared_columns(old: Table, new: Table) -> float:
    """Return the share of the old table's columns that the new one has."""
    names = {column.name.casefold() for column in new.columns}
    return sum(column.name.casefold() in names for column in old.columns) / max(1, len(old.columns))


def _place(table: Table, column: Column) -> int | None:
    return next((place for place, each in enumerate(table.columns) if each is column), None)


def _read_for(name: ColumnName, catalog: Catalog) -> set[ColumnName]:
    """Return what a view reads to give this column, or all its columns."""
    view = catalog.by_name.get(name.table)
    if not (view and view.definition):
        return set()
    query = resolve(view.definition, catalog)
    if not name.column:
        return {ColumnName(table, "") for table in query.tables}
    if not (column := view.column(name.column.partition(".")[0])):
        return set()
    origins = dict(
        zip((each.name for each in view.columns), (each.origin for each in query.outputs), strict=False)
    )
    return {origin} if (origin := origins.get(column.name)) else set(query.columns)
