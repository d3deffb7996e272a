"""What an import has to remember so that it opens no column merely by losing track of it.

A mark on `orders.email` reaches `raw.mail` through the SQL of `orders`. Once that model is renamed or
deleted, no SQL leads there any more, so `raw.mail` gets a trail to the mark, which holds as long as it does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from schema_recall.catalogs.lineage import ModelGraph, ProjectTable, merged_tables
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, TableName


def with_trails(
    tables: Iterable[ProjectTable],
    others: Iterable[ProjectTable],
    before: ModelGraph,
    catalog: Catalog,
    staying: Collection[ColumnName],
) -> tuple[ProjectTable, ...]:
    """Return a project's tables with their trails. `others` are other projects', and `staying` the marks."""
    bare = merged_tables(replace(each, trails=(), seen=()) for each in tables)
    after = ModelGraph((*bare.values(), *others), catalog)
    trails: dict[TableName, set[tuple[str, ColumnName]]] = defaultdict(set)
    for mark in {*staying, *after.declared.values()}:
        reached = before.reach(mark)
        if not (lost := reached and reached - after.reach(mark)):
            continue
        is_cut = not after.gives(mark) or any(after.is_opaque(each.table) for each in (mark, *reached))
        # A column that its model no longer gives stands until the next build, and an incremental one longer.
        for name in (
            each for each in lost if catalog.table(each.table) and (is_cut or not after.gives(each))
        ):
            trails[name.table].add((name.column.casefold(), mark))

    def remembering(table: ProjectTable) -> ProjectTable:
        if not (stored := after.stored.get(table.name)):
            return table
        seen = () if table.sql else tuple(column.name.casefold() for column in stored.columns)
        return replace(table, seen=seen, trails=tuple(sorted(trails.pop(stored.full_name, ()))))

    kept = [remembering(each) for each in bare.values()]
    kept += [ProjectTable(name, name.name, "read", trails=tuple(each)) for name, each in trails.items()]
    return tuple(merged_tables(kept).values())
