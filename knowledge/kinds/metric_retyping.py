"""A metric that reads columns as the types they had when it was approved."""

from collections.abc import Mapping
from typing import Any

from sqlglot import exp

from governance.entries.kinds import SchemaTarget
from governance.entries.lookup import Lookup
from knowledge.compiler.fragments import parse_fragment
from knowledge.compiling import catalog_for
from knowledge.content import Metric
from knowledge.kinds.metric_inspection import with_parts
from schema_recall.drift.types import ZONED, meaning_of
from schema_recall.references.renaming import table_of
from sql_analysis import ColumnName, find_table, quote_name, resolve_expression
from sql_analysis.catalog import Catalog, Table


def with_former_types(metric: Metric, lookup: Lookup, types: Mapping[SchemaTarget, str]) -> Metric:
    """Cast each column back where the definition reads it. A column that only a join reads is left."""
    if (definitions := with_parts(metric, lookup)) is None:
        return metric
    catalog = catalog_for(lookup, definitions)
    former = {ColumnName(table_of(target), target.column): name for target, name in types.items()}
    # A formula's filters are read against its parts' tables.
    tables = (find_table(each.table, catalog) for each in (metric, *definitions.values()) if each.table)
    if not (table := next(filter(None, tables), None)):
        return metric
    changes: dict[str, Any] = {
        "filters": tuple(cast_back(text, table, catalog, former) for text in metric.filters),
        "expression": metric.expression and cast_back(metric.expression, table, catalog, former),
    }
    if metric.time_column:
        changes["time_column"] = cast_back(metric.time_column, table, catalog, former)
    dates = [name for name, type_name in former.items() if meaning_of(type_name, catalog.dialect) == "date"]
    if (
        dates
        and metric.table
        and (changes.get("time_column") != metric.time_column or not metric.time_column)
    ):
        # A date is in no zone. Made a time with one, it is most likely midnight in UTC.
        is_zoned = any(_has_zone(name, catalog) for name in dates)
        changes["time_zone" if is_zoned else "local_time"] = "UTC" if is_zoned else True
    return metric.model_copy(update=changes)


def _has_zone(name: ColumnName, catalog: Catalog) -> bool:
    table = catalog.table(name.table)
    column = table and table.column(name.column)
    return bool(column and meaning_of(column.type, catalog.dialect) == ZONED)


def cast_back(text: str, table: Table, catalog: Catalog, former: Mapping[ColumnName, str]) -> str:
    dialect = catalog.dialect
    sql = quote_name(text, dialect) if table.column(text) else text
    found = resolve_expression(sql, table, catalog, other_tables=True, paths=True)
    columns = found.tree.find_all(exp.Column) if found.tree else ()
    places = {
        (at.start, at.end): former[name]
        for column in columns
        if (name := found.origin(column)) in former and name and (at := found.position(*column.parts))
    }
    for (start, end), type_name in sorted(places.items(), reverse=True):
        cast = exp.cast(parse_fragment(sql[start:end], dialect), type_name, dialect=dialect)
        sql = sql[:start] + cast.sql(dialect) + sql[end:]
    return sql if places else text
