"""A request with no metrics, which lists the values of its groups."""

from collections.abc import Iterator

from common.errors import InvalidError, NotFoundError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricQuery, MetricRequest
from knowledge.compiling import ROW_COUNT, compile_in, row_expression_in, unapproved_metric
from knowledge.row_expressions import RowExpression
from schema_recall.queries import catalog_of
from sql_analysis import find_table, spell_table
from sql_analysis.catalog import Catalog, Table


def compile_listing(lookup: Lookup, request: MetricRequest) -> tuple[Catalog, MetricQuery]:
    """Read the rows of whichever named table leads to the others, and give each combination once."""
    catalog, refusals = _catalog(lookup, request), []
    for table in {table.full_name: table for table in _tables(lookup, catalog, request)}.values():
        # SUM keeps it to many-to-one joins, so that each combination is one that some row has.
        rows = unapproved_metric(ROW_COUNT, catalog.name, spell_table(table, catalog), "SUM(1)")
        try:
            return compile_in(lookup, request, rows)
        except InvalidError as refusal:
            refusals.append(InvalidError(str(refusal).removeprefix(f"{ROW_COUNT}: ")))
    raise (
        refusals[0]
        if refusals
        else InvalidError(
            f"{request.group_by[0]} is not a dimension of {catalog.name}. Write a column as table.column."
        )
    )


def _catalog(lookup: Lookup, request: MetricRequest) -> Catalog:
    entries = (lookup.entry(key) for key in request.group_by)
    name = request.source or next((each.source for each in entries if isinstance(each, RowExpression)), None)
    sources = [source for source in lookup.sources() if name in (None, source.name)]
    if not sources:
        raise NotFoundError(f"There is no source named {name!r}.")
    if len(sources) > 1:
        raise InvalidError("With no metrics, say which source to list the values of.")
    return catalog_of(sources[0])


def _tables(lookup: Lookup, catalog: Catalog, request: MetricRequest) -> Iterator[Table]:
    for text in (*request.group_by, *request.segments, *(each.column for each in request.filters)):
        entry = row_expression_in(lookup, catalog, text)
        names = [entry.table] if entry else [text[:at] for at, each in enumerate(text) if each == "."]
        yield from filter(None, (find_table(name, catalog) for name in names))
