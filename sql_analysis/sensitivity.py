"""What a sensitive mark covers besides the table or column that it names."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Self

from sql_analysis.catalog import Catalog, TableName
from sql_analysis.lookup import with_shards
from sql_analysis.nested import column_or_key
from sql_analysis.resolution import ColumnName

Shards = Callable[[TableName], Iterable[TableName]]


class Covered(frozenset[ColumnName]):
    """Every name that some marks cover. An empty column name stands for a whole table."""

    reasons: Mapping[ColumnName, str]  # for those that no mark names: words to follow the name

    def __new__(cls, reasons: Mapping[ColumnName, str]) -> Self:
        covered = super().__new__(cls, reasons)
        covered.reasons = {name: reason for name, reason in reasons.items() if reason}
        return covered


def cover(
    marked: Collection[ColumnName],
    catalog: Catalog,
    suspected: Mapping[ColumnName, str] | None = None,
    shards_of: Shards = lambda _: (),
) -> Covered:
    """Add the same column in related tables, and the generated columns that come from any of them.

    `suspected` names are treated as marked. Each has its reason, which what it leads to takes over.
    """
    if isinstance(marked, Covered):
        return marked
    relatives = _Relatives(catalog, shards_of)
    reasons: dict[ColumnName, str] = {}

    def add(names: Iterable[ColumnName], reason: str) -> None:
        waiting = deque((name, reason) for name in sorted(with_shards(names, catalog)))
        while waiting:
            name, why = waiting.popleft()
            # It came with all its relatives, unless it is a whole table that was reached from a child.
            if name in reasons and (name.column or not relatives.children_of(name.table)):
                continue
            for each in relatives.of(name):
                reasons.setdefault(each, why)
                derived = reason or f"is computed from the sensitive column {each.column}"
                waiting.extend((column, derived) for column in _computed_from(each, catalog))

    add(marked, "")
    for name, reason in (suspected or {}).items():
        add([name], reason)
    return Covered(reasons | dict.fromkeys(marked, ""))


def _computed_from(name: ColumnName, catalog: Catalog) -> Iterator[ColumnName]:
    table = catalog.by_name.get(name.table)
    wanted = {name.column.casefold(), name.column.casefold().partition(".")[0]}
    for column in table.columns if table and name.column else ():
        if any(each.casefold() in wanted for each in column.computed_from):
            yield ColumnName(name.table, column.name)


class _Relatives:
    """The tables that share rows or columns with another: parents, children, partitions and shards."""

    def __init__(self, catalog: Catalog, shards_of: Shards) -> None:
        self._catalog, self._shards_of = catalog, shards_of
        self._children: dict[TableName, list[TableName]] = defaultdict(list)
        for child, parents in catalog.direct_parents.items():
            for parent in parents:
                self._children[parent].append(child)

    def of(self, name: ColumnName) -> list[ColumnName]:
        """Return the name itself, and the same in each related table."""
        start = {name.table, *self._shards_of(name.table)}
        if not name.column:
            # A parent returns its children's rows. Its other children hold none, unless they are partitions.
            below = _reach(_reach(start, self._partitioned), self.children_of)
            return [ColumnName(table, "") for table in _reach(below, self._parents_of)]

        def neighbours(table: TableName) -> Iterator[TableName]:
            near = (*self._parents_of(table), *self.children_of(table))
            return (each for each in near if self._spelled(each, name.column))

        found = ((table, self._spelled(table, name.column)) for table in _reach(start, neighbours))
        return [name, *(ColumnName(table, column) for table, column in found if column)]

    def _spelled(self, name: TableName, column: str) -> str:
        """Return the column as that table spells it, or nothing. A parent that is not listed may have any."""
        if (table := self._catalog.by_name.get(name)) is None:
            return column
        found = column_or_key(table, column)
        return found.name if found else ""

    def _parents_of(self, name: TableName) -> Iterable[TableName]:
        return self._catalog.direct_parents.get(name, ())

    def children_of(self, name: TableName) -> Iterable[TableName]:
        return self._children.get(name, ())

    def _partitioned(self, name: TableName) -> Iterable[TableName]:
        table = self._catalog.by_name.get(name)
        return self._parents_of(name) if table and table.partition_of else ()


def _reach(start: set[TableName], step: Callable[[TableName], Iterable[TableName]]) -> set[TableName]:
    found = frontier = start
    while frontier:
        frontier = {near for name in frontier for near in step(name)} - found
        found = found | frontier
    return found
