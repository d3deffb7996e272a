"""Tables under the names that a person would give them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from matching.naming import Naming
from sql_analysis.catalog import Table, TableName


def respell(tables: Iterable[Table]) -> dict[TableName, Table]:
    """Map each table's name to the table with plain names, by the habits of its schema."""
    by_schema = defaultdict(list)
    for table in tables:
        by_schema[table.database, table.schema].append(table)
    respelled: dict[TableName, Table] = {}
    namings: dict[object, Naming] = {}  # a schema for each tenant repeats the same names
    for own in by_schema.values():
        names = {table.name: tuple(column.name for column in table.columns) for table in own}
        if (key := tuple(names.items())) not in namings:
            namings[key] = Naming(names)
        respelled |= {table.full_name: _respelled(table, namings[key]) for table in own}
    return respelled


def _respelled(table: Table, naming: Naming) -> Table:
    name, names = naming.table(table.name), naming.columns(table.name)
    if name == table.name and all(old == new for old, new in names.items()):
        return table
    columns = (
        each if names[each.name] == each.name else replace(each, name=names[each.name])
        for each in table.columns
    )
    return replace(table, name=name, columns=tuple(columns))
