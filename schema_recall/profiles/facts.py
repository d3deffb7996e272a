"""A source's profile, as plain values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from pydantic import TypeAdapter

from schema_recall.catalogs.encoding import is_protected
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName
from sql_analysis.join import Join


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    null_share: float = 0
    lowest: float | None = None  # of a number that is no key
    highest: float | None = None
    codes: tuple[int, ...] = ()  # every value read, where a few integers repeat
    earliest: date | None = None
    latest: date | None = None  # None too where only a large table's first rows were read


@dataclass(frozen=True)
class TableProfile:
    table: TableName
    rows_read: int
    is_sample: bool
    columns: Mapping[str, ColumnProfile] = field(default_factory=dict)
    grain: tuple[str, ...] = ()  # columns that tell its rows apart
    repeating_keys: tuple[tuple[str, ...], ...] = ()  # declared unique, but not so in the data
    ended: bool = False  # its latest date was long past when it was read

    @property
    def hedge(self) -> str:
        return " in a sample" if self.is_sample else ""

    @property
    def latest(self) -> date | None:
        return max(filter(None, (column.latest for column in self.columns.values())), default=None)


@dataclass(frozen=True)
class SourceProfile:
    tables: tuple[TableProfile, ...] = ()
    joins: tuple[Join, ...] = ()  # those that the data confirms, and those that it disproves
    values_digest: str = ""  # of the stored `ValueIndex`; empty if there is none

    @cached_property
    def by_name(self) -> dict[TableName, TableProfile]:
        return {each.table: each for each in self.tables}

    def of_column(self, name: ColumnName) -> ColumnProfile | None:
        table = self.by_name.get(name.table)
        return table.columns.get(name.column) if table else None

    def has_nulls(self, name: ColumnName) -> bool | None:
        """Tell whether the column holds a NULL, or return None where the rows that were read cannot say."""
        if (facts := self.of_column(name)) is None:
            return None
        return bool(facts.null_share) or (None if self.by_name[name.table].is_sample else False)

    def without(self, protected: Collection[ColumnName]) -> "SourceProfile":
        def is_open(table: TableName, *columns: str) -> bool:
            return not any(is_protected(protected, table, column) for column in columns)

        tables = (
            replace(
                each,
                columns={name: facts for name, facts in each.columns.items() if is_open(each.table, name)},
                grain=each.grain if is_open(each.table, *each.grain) else (),
                repeating_keys=tuple(key for key in each.repeating_keys if is_open(each.table, *key)),
            )
            for each in self.tables
            if is_open(each.table, "")
        )
        joins = (
            join
            for join in self.joins
            if all(is_open(side.table, *side.columns) for side in (join.left, join.right))
        )
        return SourceProfile(tuple(tables), tuple(joins), self.values_digest)


PROFILE = TypeAdapter(SourceProfile)
