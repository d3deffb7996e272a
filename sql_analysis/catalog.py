"""A warehouse's structure as plain values. Names are spelled as the warehouse stores them, unquoted."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, starmap, takewhile
from operator import attrgetter
from typing import Literal, NamedTuple

from sql_analysis.dialects import rules_of


class TableName(NamedTuple):
    """A table's identity inside a source. Parts that the warehouse does not have are empty."""

    database: str
    schema: str
    name: str

    def __str__(self) -> str:
        return ".".join(part for part in self if part)


class PathStep(NamedTuple):
    """One name on the way to a nested field."""

    name: str
    is_array: bool = False  # what it names is an array, so anything below it has to be unnested
    is_key: bool = False  # it is a key of a JSON object, and not a member of a STRUCT or ROW


@dataclass(frozen=True, slots=True)
class Column:
    """A table's column, or a field nested in one.

    A field is named by its whole path, as `items.price.net`, and its `path` has a step for each of those
    names. It may itself be a record. `sql_analysis.field_sql.field_access` gives the SQL that reads it,
    with the UNNEST for each array on the way; `quote_name` does not.
    """

    name: str
    type: str = ""
    description: str = ""
    values: tuple[str, ...] = ()
    values_complete: bool = False  # `values` holds every stored value, not just examples
    # Of a table's column: all that is nested in it at any depth, each record before what it holds.
    fields: tuple["Column", ...] = field(default=(), hash=False, repr=False)
    path: tuple[PathStep, ...] = ()  # of a field: from the column down to the field itself
    not_null: bool = False  # declared so
    computed_from: tuple[str, ...] = ()  # the table's other columns that generate it, or its default

    @property
    def is_in_array(self) -> bool:
        """Whether an array lies on the way to it, so that one row can hold many values."""
        return any(step.is_array for step in self.path[:-1])


_TABLE_SUFFIX = Column("_TABLE_SUFFIX", "STRING")


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...] = ()
    database: str = ""
    schema: str = ""

    @property
    def target(self) -> TableName:
        return TableName(self.database, self.schema, self.table)


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    database: str = ""
    schema: str = ""
    description: str = ""
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    kind: Literal["table", "view"] = "table"
    # The tables that it inherits from, or the one in another schema that it is a partition of.
    inherits: tuple[TableName, ...] = field(default=(), kw_only=True)
    definition: str = ""  # a view's query
    partition_of: str = ""  # the parent table, in the same schema
    row_estimate: int | None = None
    claimed_keys: tuple[
        tuple[str, ...], ...
    ] = ()  # those of `unique_keys` that only a tool such as dbt states

    @cached_property
    def full_name(self) -> TableName:
        return TableName(self.database, self.schema, self.name)

    @property
    def columns_and_fields(self) -> list[Column]:
        """Each column, followed by the fields in it. `columns` lists only the columns."""
        return [each for column in self.columns for each in (column, *column.fields)]

    def column(self, name: str) -> Column | None:
        """The column or field spelled exactly so, or else the first that differs only in case."""
        folded = name.casefold()
        alike = [column for column in self.columns if column.name.casefold() == folded]
        if not alike and "." in name:
            holders = (
                each for each in self.columns if each.fields and folded.startswith(each.name.casefold())
            )
            alike = [each for holder in holders for each in holder.fields if each.name.casefold() == folded]
        return next((column for column in alike if column.name == name), alike[0] if alike else None)


@dataclass(frozen=True)
class WildcardTable(Table):
    """What BigQuery's `events_*` reads. It goes by its last shard's name, and has the columns of them all."""

    pattern: TableName = field(kw_only=True)
    shards: tuple[TableName, ...] = field(kw_only=True)


def queried_name(table: Table) -> TableName:
    """The name that a query reads it by."""
    return table.pattern if isinstance(table, WildcardTable) else table.full_name


@dataclass(frozen=True)
class Catalog:
    name: str
    dialect: str
    tables: tuple[Table, ...]
    # Tables that their project no longer builds, and that `tables` leaves out, each with a sentence on why.
    left_behind: Mapping[TableName, str] = field(default_factory=dict, compare=False, repr=False)
    # A table that was left behind and is served again shares marks and rules with its successors.
    twins: Mapping[TableName, frozenset[TableName]] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def by_name(self) -> dict[TableName, Table]:
        return {table.full_name: table for table in self.tables}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Table]]:
        index = defaultdict(list)
        for table in self.tables:
            index[table.name.casefold()].append(table)
        return dict(index)

    def alike(self, name: str) -> list[Table]:
        """The tables of that name in any case, schema or database."""
        return self._by_folded_name.get(name.casefold(), [])

    def find(self, name: str, schema: str = "", database: str = "") -> list[Table]:
        """The tables that a person could mean: any case, but an exact spelling wins."""
        alike = [
            table
            for table in self.alike(name) or self.wildcards(name)
            if schema.casefold() in ("", table.schema.casefold())
            and database.casefold() in ("", table.database.casefold())
        ]
        return [table for table in alike if table.name == name] or alike

    def wildcards(self, name: str) -> list[WildcardTable]:
        """What a name that ends in `*` reads in BigQuery: one for each dataset that has such tables."""
        if not (name.endswith("*") and rules_of(self.dialect).has_wildcard_tables):
            return []
        if name not in self._wildcards:
            prefix, shards = name[:-1], defaultdict(list)
            after = islice(self._in_order, bisect_left(self._in_order, prefix, key=attrgetter("name")), None)
            for table in takewhile(lambda each: each.name.startswith(prefix), after):
                shards[table.full_name._replace(name=name)].append(table)
            if not shards:
                return []
            self._wildcards[name] = list(starmap(_wildcard, shards.items()))
        return self._wildcards[name]

    def table(self, name: TableName) -> Table | None:
        """The table of exactly this name, which may be a wildcard."""
        return self.by_name.get(name) or next(
            (t for t in self.wildcards(name.name) if t.pattern == name), None
        )

    def parents_of(self, table: Table) -> list[Table]:
        """Return every table that this one is a partition of or inherits from, nearest first."""
        names = [table.full_name]
        for name in names:  # it grows as it is read
            names += [parent for parent in self.direct_parents.get(name, ()) if parent not in names]
        return [self.by_name[name] for name in names[1:] if name in self.by_name]

    @cached_property
    def direct_parents(self) -> dict[TableName, tuple[TableName, ...]]:
        """Map each partition and inheriting table to its parents, which the catalog may not list."""

        def partitioned(table: Table) -> tuple[TableName, ...]:
            found = self.find(table.partition_of, table.schema, table.database)
            names = tuple(parent.full_name for parent in found or self.find(table.partition_of))
            return names or (table.full_name._replace(name=table.partition_of),)

        return {
            t.full_name: t.inherits or partitioned(t) for t in self.tables if t.inherits or t.partition_of
        }

    @cached_property
    def _in_order(self) -> list[Table]:
        return sorted(self.tables, key=attrgetter("name"))

    @cached_property
    def _wildcards(self) -> dict[str, list[WildcardTable]]:
        return {}


def _wildcard(pattern: TableName, shards: list[Table]) -> WildcardTable:
    columns: dict[str, Column] = {}
    for column in (*(each for shard in reversed(shards) for each in shard.columns), _TABLE_SUFFIX):
        columns.setdefault(column.name.casefold(), column)
    last, names = shards[-1], tuple(shard.full_name for shard in shards)
    return WildcardTable(
        last.name, tuple(columns.values()), last.database, last.schema, pattern=pattern, shards=names
    )
