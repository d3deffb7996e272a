"""A table as another build of it has it."""

from collections.abc import Iterable
from dataclasses import replace

from sql_analysis.catalog import Column, Table


def with_columns(table: Table, columns: Iterable[Column]) -> Table:
    """Return the table with these columns, and with those of its keys that they still hold."""
    table = replace(table, columns=tuple(columns))

    def has(names: tuple[str, ...]) -> bool:
        return all(map(table.column, names))

    return replace(
        table,
        primary_key=table.primary_key if has(table.primary_key) else (),
        unique_keys=tuple(filter(has, table.unique_keys)),
        claimed_keys=tuple(filter(has, table.claimed_keys)),
        foreign_keys=tuple(key for key in table.foreign_keys if has(key.columns)),
    )
