"""Tables that hold a model's data outside the project's own SQL: its restored table, or a likely copy."""

from collections.abc import Iterator, Mapping, Sequence

from schema_recall.catalogs.left_behind import LeftBehindTable, with_left_behind
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.lookup import match_table


def find_twins(records: Sequence[LeftBehindTable], catalog: Catalog) -> dict[TableName, frozenset[TableName]]:
    """Map each restored table and each of its successors, in all later renames too, to the others."""
    if not any(each.is_restored for each in records):
        return {}
    known = with_left_behind(catalog, records)
    twins: dict[TableName, frozenset[TableName]] = {}

    def spelled(name: TableName) -> TableName:
        table = known.by_name.get(name) or match_table(name, known)
        return table.full_name if table else name

    successors = {spelled(each.name): spelled(each.successor) for each in records if each.successor}
    for name in (spelled(each.name) for each in records if each.is_restored):
        line = [name]
        while line[-1] in successors and successors[line[-1]] not in line:
            line.append(successors[line[-1]])
        group = frozenset(line).union(*(twins.get(each, ()) for each in line))
        twins |= dict.fromkeys(group, group)
    return {name: group - {name} for name, group in twins.items()}


def with_twins(tables: Mapping[TableName, TableName], catalog: Catalog) -> dict[TableName, TableName]:
    """Add the twins of these tables, each following the table that its twin follows."""
    pairs = ((twin, model) for name, model in tables.items() for twin in catalog.twins.get(name, ()))
    return {**{twin: model for twin, model in pairs if twin in catalog.by_name}, **tables}


def counterparts(name: ColumnName, other: TableName, catalog: Catalog) -> Iterator[ColumnName]:
    """Yield the column of that name in the other table or, without one, each that it may be renamed to."""
    own, table = catalog.by_name.get(name.table), catalog.by_name.get(other)
    if table is None:
        return
    if not name.column:
        yield ColumnName(other, "")
    elif same := table.column(name.column) or table.column(name.column.partition(".")[0]):
        yield ColumnName(other, same.name)
    elif own:
        yield from (ColumnName(other, each.name) for each in table.columns if not own.column(each.name))
