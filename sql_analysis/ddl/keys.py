"""Primary and unique keys, which a script can add and later drop or disable by name."""

from dataclasses import replace

from sql_analysis.catalog import Table
from sql_analysis.ddl.builder import CatalogBuilder


def with_key(
    builder: CatalogBuilder, table: Table, columns: tuple[str, ...], name: str, *, primary: bool = False
) -> Table:
    if name := name or (f"{table.name}_pkey" if primary else ""):
        builder.key_names[table.full_name][name.casefold()] = columns
    if primary:
        return replace(table, primary_key=columns)
    return replace(table, unique_keys=(*table.unique_keys, columns))


def without_key(builder: CatalogBuilder, table: Table, columns: tuple[str, ...]) -> Table:
    named = builder.key_names[table.full_name]
    builder.key_names[table.full_name] = {name: key for name, key in named.items() if key != columns}
    return replace(
        table,
        primary_key=() if table.primary_key == columns else table.primary_key,
        unique_keys=tuple(key for key in table.unique_keys if key != columns),
    )


def without_named_key(builder: CatalogBuilder, table: Table, name: str) -> Table:
    """Return the table without that key, unless another constraint or index keeps its columns unique."""
    named = builder.key_names[table.full_name]
    columns = named.pop(name.casefold(), None) or _default_names(table).get(name.casefold(), ())
    return table if columns in named.values() else without_key(builder, table, columns)


def _default_names(table: Table) -> dict[str, tuple[str, ...]]:
    """Return its keys by the names that PostgreSQL and MySQL give where a script gives none."""
    names = {f"{table.name}_pkey": table.primary_key, "primary": table.primary_key}
    for key in table.unique_keys:
        names |= dict.fromkeys([key[0], "_".join([table.name, *key, "key"])], key)
    return {name.casefold(): key for name, key in names.items()}
