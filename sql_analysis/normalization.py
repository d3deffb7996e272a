"""Brings a catalog from any origin into one form, so that equal warehouses give equal catalogs."""

from dataclasses import replace

from common.errors import InvalidError, TooLargeError
from sql_analysis.catalog import Catalog, ForeignKey, Table, TableName
from sql_analysis.dialects import dialect_names, rules_of
from sql_analysis.nested import with_nested_fields

MAX_TABLES = 100_000
MAX_COLUMNS = 20_000  # in one table


def known_dialect(name: str) -> str:
    names = dialect_names()
    if name.lower() in names:
        return name.lower()
    for dialect in names:
        if name.lower() in rules_of(dialect).also_called:
            return dialect
    raise InvalidError(f"{name!r} is not a SQL dialect. Use one of: {', '.join(names)}.")


def normalize_catalog(catalog: Catalog) -> Catalog:
    """Sort the tables, find their nested fields, spell keys as columns are, and drop keys to nowhere."""
    if len(catalog.tables) > MAX_TABLES:
        raise TooLargeError(f"A source can have {MAX_TABLES:,} tables at most. Split it by schema.")
    for table in catalog.tables:
        _check(catalog, table)
    dialect = known_dialect(catalog.dialect)
    keyed = (_with_sound_keys(catalog, table) for table in catalog.tables)
    tables = (with_nested_fields(_with_found_parents(catalog, table), dialect) for table in keyed)
    return Catalog(catalog.name, dialect, tuple(sorted(tables, key=lambda table: table.full_name)))


def _check(catalog: Catalog, table: Table) -> None:
    if catalog.by_name[table.full_name] is not table:
        raise InvalidError(f"The table {table.full_name} is listed twice.")
    if len(table.columns) > MAX_COLUMNS:
        raise TooLargeError(f"The table {table.full_name} has more than {MAX_COLUMNS:,} columns.")
    seen = set()
    for column in table.columns:
        if column.name in seen:
            raise InvalidError(f"The table {table.full_name} lists the column {column.name} twice.")
        seen.add(column.name)
        if unknown := [name for name in column.computed_from if not table.column(name)]:
            raise InvalidError(
                f"{table.full_name}.{column.name} is computed from {unknown[0]}, which its table lacks."
            )


def _with_found_parents(catalog: Catalog, table: Table) -> Table:
    """A parent that the catalog does not list is kept, since it ties its other children to this one."""

    def found(name: TableName) -> TableName:
        parent = _target(catalog, table, ForeignKey((), name.name, (), name.database, name.schema))
        return parent.full_name if parent else name

    return (
        replace(table, inherits=tuple(sorted(set(map(found, table.inherits))))) if table.inherits else table
    )


def _with_sound_keys(catalog: Catalog, table: Table) -> Table:
    parent = catalog.by_name.get(table.full_name._replace(name=table.partition_of))
    primary = _spelled(table, table.primary_key or (parent.primary_key if parent else ()))
    unique = {_spelled(table, key) for key in table.unique_keys} - {(), primary}
    foreign = {key for given in table.foreign_keys if (key := _resolved(catalog, table, given))}
    return replace(
        table,
        primary_key=primary,
        unique_keys=tuple(sorted(unique)),
        foreign_keys=tuple(sorted(foreign, key=lambda key: (key.columns, key.target, key.references))),
    )


def _spelled(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """Empty unless the table has them all."""
    columns = [column.name for name in names if (column := table.column(name))]
    return tuple(columns) if len(columns) == len(names) else ()


def _resolved(catalog: Catalog, table: Table, key: ForeignKey) -> ForeignKey | None:
    target = _target(catalog, table, key)
    if target is None:
        return None
    columns, references = _spelled(table, key.columns), _spelled(target, key.references or target.primary_key)
    if not columns or len(columns) != len(references):
        return None
    return ForeignKey(columns, target.name, references, target.database, target.schema)


def _target(catalog: Catalog, table: Table, key: ForeignKey) -> Table | None:
    if exact := catalog.by_name.get(key.target):
        return exact
    *qualifiers, name = key.table.split(".")
    database, schema = ["", "", *qualifiers][-2:]
    found = (
        catalog.find(key.table, key.schema or table.schema, key.database or table.database)
        or catalog.find(key.table, key.schema, key.database)
        or (catalog.find(name, schema, database) if qualifiers else [])
    )
    return found[0] if len(found) == 1 else None
