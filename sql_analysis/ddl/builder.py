"""A catalog while a script is changing it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlglot import Dialect, exp
from sqlglot.dialects.dialect import NormalizationStrategy

from sql_analysis.catalog import Catalog, Column, ForeignKey, Table, TableName
from sql_analysis.dialects import rules_of
from sql_analysis.nested import FieldNote

_FOLDING = (NormalizationStrategy.LOWERCASE, NormalizationStrategy.UPPERCASE)


class UnknownNameError(Exception):
    """The statement changes something that the catalog does not have."""


class RepeatedTableError(Exception):
    """The statement creates a table that is there already, which a warehouse would refuse too."""


class UnstatedColumnsError(Exception):
    """The statement creates a table whose columns something outside the script decides."""


class CatalogBuilder:
    def __init__(self, base: Catalog) -> None:
        self.dialect_name = base.dialect
        self.rules = rules_of(base.dialect)
        self.dialect = Dialect.get_or_raise(base.dialect)
        self.dialect.SUPPORTS_USER_DEFINED_TYPES = True  # for the types that sqlglot lacks, such as POINT
        self.tables = dict(base.by_name)
        self.database = ""  # where unqualified names go, after USE or SET search_path
        self.schema = ""
        self.enums: dict[str, tuple[str, ...]] = {}
        self.records: dict[str, list[FieldNote]] = {}  # the members of each type that CREATE TYPE made
        self.key_names: dict[TableName, dict[str, tuple[str, ...]]] = defaultdict(dict)
        self._alike: dict[str, list[TableName]] = defaultdict(list)
        for name in self.tables:
            self._alike[name.name.casefold()].append(name)
        self._parents = {name for table in base.tables for name in _parent_names(table)}
        self._home = _usual_home(base)

    def spell(self, node: exp.Expr | None) -> str:
        """A name as the warehouse would store it: PostgreSQL lowers unquoted ones, Snowflake raises them."""
        identifier = node if node is None or isinstance(node, exp.Identifier) else node.find(exp.Identifier)
        if identifier is None:
            return node.name if node else ""
        if self.dialect.normalization_strategy in _FOLDING and not identifier.quoted:
            return self.dialect.normalize_identifier(exp.Identifier(this=identifier.name, quoted=False)).name
        return identifier.name

    def written(self, table: exp.Table) -> TableName:
        return TableName(*(self.spell(table.args.get(part)) for part in ("catalog", "db", "this")))

    def place(self, name: TableName) -> TableName:
        """Where a new table of that name goes."""
        database, schema = self._home
        return TableName(
            name.database or self.database or database, name.schema or self.schema or schema, name.name
        )

    def find(self, name: TableName) -> Table | None:
        if table := self.tables.get(self.place(name)):
            return table
        fitting = [
            other
            for other in self._alike[name.name.casefold()]
            if all(not a or not b or a.casefold() == b.casefold() for a, b in zip(name, other, strict=True))
        ]
        return self.tables[fitting[0]] if len(fitting) == 1 else None

    def get(self, name: TableName) -> Table:
        if table := self.find(name):
            return table
        raise UnknownNameError(f"there is no table {name}, or there are several")

    def put(self, table: Table) -> Table:
        if table.full_name not in self.tables:
            self._alike[table.name.casefold()].append(table.full_name)
        self.tables[table.full_name] = table
        self._parents.update(_parent_names(table))
        return table

    def children(self, parent: Table) -> list[Table]:
        """Return its own partitions, and the tables that inherit from it directly."""
        among = self.tables.values() if parent.name in self._parents else ()
        return [
            table
            for table in among
            if parent.full_name in (table.inherits or [table.full_name._replace(name=table.partition_of)])
        ]

    def descendants(self, parent: Table) -> list[Table]:
        found = {parent.full_name: parent}
        waiting = [parent]
        while waiting:
            fresh = [child for child in self.children(waiting.pop()) if child.full_name not in found]
            found |= {child.full_name: child for child in fresh}
            waiting += fresh
        return list(found.values())[1:]

    def drop(self, name: TableName) -> None:
        del self.tables[name]
        self.key_names.pop(name, None)
        self._alike[name.name.casefold()].remove(name)

    def rename_table(self, table: Table, new: TableName) -> Table:
        old = table.full_name
        for child in self.children(table):
            others = tuple(new if parent == old else parent for parent in child.inherits)
            self.put(as_partition(child, new) if child.partition_of else replace(child, inherits=others))
        key_names = self.key_names[old]
        self.drop(old)
        self.key_names[new] = key_names
        moved = replace(table, database=new.database, schema=new.schema, name=new.name)
        if table.partition_of:
            moved = as_partition(moved, next(iter(table.inherits), old._replace(name=table.partition_of)))
        self.put(moved)
        self._repoint(old, lambda key: replace(key, database=new.database, schema=new.schema, table=new.name))
        return self.tables[new]

    def change_column(self, table: Table, name: str, change: Callable[[Column], Column]) -> Table:
        old = column_of(table, name)
        new = change(old)
        table = replace(table, columns=tuple(new if column is old else column for column in table.columns))
        if new.name == old.name:
            return self.put(table)

        def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(new.name if name == old.name else name for name in names)

        self.put(
            replace(
                table,
                columns=tuple(replace(c, computed_from=renamed(c.computed_from)) for c in table.columns),
                primary_key=renamed(table.primary_key),
                unique_keys=tuple(map(renamed, table.unique_keys)),
                foreign_keys=tuple(replace(key, columns=renamed(key.columns)) for key in table.foreign_keys),
            )
        )
        key_names = self.key_names[table.full_name]
        key_names |= {each: renamed(columns) for each, columns in key_names.items()}
        self._repoint(table.full_name, lambda key: replace(key, references=renamed(key.references)))
        return self.tables[table.full_name]

    def _repoint(self, target: TableName, change: Callable[[ForeignKey], ForeignKey]) -> None:
        for table in self.tables.values():
            if any(key.target == target for key in table.foreign_keys):
                keys = tuple(change(key) if key.target == target else key for key in table.foreign_keys)
                self.put(replace(table, foreign_keys=keys))


def column_of(table: Table, name: str) -> Column:
    if column := table.column(name):
        return column
    raise UnknownNameError(f"{table.full_name} has no column {name}")


def with_columns(table: Table, columns: Iterable[Column]) -> Table:
    """A column that the table already has is replaced where it stands."""
    merged = {column.name: column for column in (*table.columns, *columns)}
    return replace(table, columns=tuple(merged.values()))


def as_partition(table: Table, parent: TableName) -> Table:
    is_beside = parent[:2] == table.full_name[:2]
    return replace(table, partition_of=parent.name, inherits=() if is_beside else (parent,))


def _parent_names(table: Table) -> list[str]:
    return [table.partition_of, *(parent.name for parent in table.inherits)]


def _usual_home(catalog: Catalog) -> tuple[str, str]:
    homes = {(table.database, table.schema) for table in catalog.tables}
    if len(homes) > 1:
        homes = {home for home in homes if home[1].casefold() in ("public", "main", "dbo")}
    return homes.pop() if len(homes) == 1 else ("", "")
