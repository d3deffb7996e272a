"""The tables and columns that a definition answers for, when it builds on dimensions and segments.

Those entries answer for their own columns, and what builds on one is withheld with it. If a metric referred
to those columns too, it would stay broken after their repair, or break on one that they had given up.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricQuery, MetricRequest, build_query
from knowledge.compiling import catalog_for, warehouse_for
from knowledge.content import Metric
from knowledge.row_expressions import RowExpression
from sql_analysis import Resolution, resolve


def own_reads(
    key: str, request: MetricRequest, definitions: Mapping[str, Metric], query: MetricQuery, lookup: Lookup
) -> Resolution:
    """Resolve the entry's `query` as if what it builds on read no column. The joins that lead there stay."""
    catalog = catalog_for(lookup, definitions)
    if not query.uses:
        return resolve(query.sql, catalog)
    whole = warehouse_for(lookup, catalog)

    def row_expression(name: str) -> RowExpression | None:
        entry = whole.row_expression(name)
        if entry is None or entry.key == key:
            return entry
        return entry.model_copy(update={"expression": "NULL", "joins": ()})

    def definitions_of(metric: str) -> dict[str, Metric]:
        return {
            name: each.model_copy(update={"expression": each.expression and "COUNT(*)", "filters": ()})
            for name, each in whole.definitions_of(metric).items()
        }

    emptied = replace(whole, row_expression=row_expression, definitions_of=definitions_of)
    with suppress(InvalidError):  # then it refers to too much, and never to too little
        query = build_query(request, definitions, emptied, guard=False)
    return resolve(query.sql, catalog)
