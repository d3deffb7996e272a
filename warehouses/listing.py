"""The rows that every warehouse's catalog queries give, and how they become tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from sql_analysis.catalog import Column, ForeignKey, Table, TableName
from sql_analysis.generated import with_expressions
from sql_analysis.nested import FieldNote, fields_of_named_type, with_fields

Row = Sequence[Any]


class TableRow(NamedTuple):
    kind: str  # anything with VIEW in it is a view
    description: str | None = None
    row_estimate: float | None = None
    definition: str | None = None
    partition_of: str | None = None


class ColumnRow(NamedTuple):
    name: str
    type: str | None
    description: str | None = None
    not_null: bool | None = None
    enum_values: Sequence[str] | None = None

    def to_column(self) -> Column:
        values = tuple(self.enum_values or ())
        return Column(
            self.name,
            self.type or "",
            self.description or "",
            values,
            bool(values),
            not_null=bool(self.not_null),
        )


class KeyRow(NamedTuple):
    """One column of a key."""

    key: str
    kind: str  # PRIMARY KEY, UNIQUE or FOREIGN KEY
    column: str | None  # None for an expression
    database: str | None = None
    schema: str | None = None
    table: str | None = None
    reference: str | None = None


@dataclass
class Listing:
    """Each row is a database, a schema and a table, and then the fields above. Columns come in order."""

    tables: list[Row] = field(default_factory=list)
    columns: list[Row] = field(default_factory=list)
    keys: list[Row] = field(default_factory=list)
    # Of composite types. Each row is a type, and then a member's name, type and description.
    members: list[Row] = field(default_factory=list)
    # After the table: a column, and the SQL that generates it or is its default.
    expressions: list[Row] = field(default_factory=list)
    # After the table: the database, schema and name of one that it inherits from. See `Table.inherits`.
    parents: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class SchemaFilter:
    """Patterns such as `sales`, `mart_*` or `analytics.public`, in any case."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def admits(self, table: TableName) -> bool:
        names = (table.schema.casefold(), f"{table.database}.{table.schema}".casefold())

        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatchcase(name, pattern.casefold()) for name in names for pattern in patterns)

        return (not self.include or matches(self.include)) and not matches(self.exclude)


def assemble(listing: Listing, schemas: SchemaFilter, dialect: str = "") -> list[Table]:
    """A table whose columns could not be read has none."""
    columns, keys = _by_table(listing.columns), _by_table(listing.keys)
    expressions, parents = _by_table(listing.expressions), _by_table(listing.parents)
    records = defaultdict(list)
    for type_name, member, of_type, description in listing.members:
        records[type_name.casefold()].append(FieldNote(member, of_type, description or ""))
    tables = []
    for name, (row, *_) in sorted(_by_table(listing.tables).items()):
        if schemas.admits(name):
            table = _table(name, TableRow(*row), (ColumnRow(*column) for column in columns[name]))
            if records:
                nested = (with_fields(c, fields_of_named_type(c.type, records)) for c in table.columns)
                table = replace(table, columns=tuple(nested))
            if parents[name]:
                table = replace(table, inherits=tuple(TableName(*parent) for parent in parents[name]))
            table = with_expressions(table, {row[0]: row[1] for row in expressions[name]}, dialect)
            tables.append(_with_keys(table, (KeyRow(*key) for key in keys[name])))
    return tables


def _by_table(rows: Iterable[Row]) -> dict[TableName, list[Row]]:
    grouped: dict[TableName, list[Row]] = defaultdict(list)
    for database, schema, table, *rest in rows:
        grouped[TableName(database or "", schema or "", table)].append(rest)
    return grouped


def _table(name: TableName, row: TableRow, columns: Iterable[ColumnRow]) -> Table:
    is_view = "VIEW" in row.kind.upper()
    estimated = not is_view and row.row_estimate is not None and row.row_estimate >= 0
    return Table(
        name=name.name,
        database=name.database,
        schema=name.schema,
        columns=tuple(column.to_column() for column in columns),
        description=row.description or "",
        kind="view" if is_view else "table",
        definition=(row.definition or "").strip().removesuffix(";"),
        partition_of=row.partition_of or "",
        row_estimate=_rounded(row.row_estimate or 0) if estimated else None,
    )


def _rounded(estimate: float) -> int:
    """To two digits, so that a day's new rows do not make every sync a change."""
    return int(float(f"{float(estimate):.2g}"))


def _with_keys(table: Table, rows: Iterable[KeyRow]) -> Table:
    keys = defaultdict(list)
    for row in rows:
        keys[row.kind, row.key].append(row)
    for (kind, _), parts in keys.items():
        columns = tuple(part.column or "" for part in parts)
        if kind == "PRIMARY KEY":
            table = replace(table, primary_key=columns)
        elif kind == "UNIQUE":
            table = replace(table, unique_keys=(*table.unique_keys, columns))
        else:
            first = parts[0]
            references = tuple(part.reference for part in parts if part.reference)
            key = ForeignKey(columns, first.table or "", references, first.database or "", first.schema or "")
            table = replace(table, foreign_keys=(*table.foreign_keys, key))
    return table
