"""Count the rows that have each value of a dimension or segment, by a draft and by the live definition."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from common.errors import GroundbookError
from governance import audit
from governance.access import Actor, acting
from governance.entries.lookup import Lookup
from governance.models import Publication, Role
from governance.queries import source_named
from knowledge.compiler import MetricQuery
from knowledge.compiling import count_by
from knowledge.row_expressions import Dimension, RowExpression, Segment
from querying.examining import Scrutiny
from querying.metrics import compiled_query
from querying.preview import MAX_ROWS, version_to_compare
from querying.running import run_sql
from querying.schemas import Governance


class ValueCountRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    entry: Dimension | Segment = Field(discriminator="kind")


class ValueCount(BaseModel):
    value: Any = Field(description="For a segment, whether the rows are in it.")
    rows: int


class ValueCounts(Governance):
    """What one definition gives. If it could not be run, `error` says why."""

    version: int | None = Field(None, description="None for the draft.")
    sql: str = ""
    counts: list[ValueCount] = []
    truncated: bool = Field(False, description="There are more values than these.")
    notes: list[str] = []
    error: str = ""


class ValueComparison(BaseModel):
    live: ValueCounts | None
    proposed: ValueCounts


def count_values(actor: Actor, request: ValueCountRequest) -> ValueComparison:
    """Run both definitions. Call it outside any transaction. No count is recorded."""
    actor.require_person(Role.EDITOR)
    draft = request.entry
    with acting(actor):
        served = version_to_compare(actor, draft)
        proposed = _prepare(Lookup(actor, batch=[draft]), draft, None)
        content = served and served.revision.content
        live = _prepare(Lookup(actor), content, served) if isinstance(content, RowExpression) else None
    return ValueComparison(live=live() if live else None, proposed=proposed())


def _prepare(lookup: Lookup, entry: RowExpression, served: Publication | None) -> Callable[[], ValueCounts]:
    """Compile the count, and return the function that runs it once the transaction is over."""
    counts = ValueCounts(version=served and served.revision.number)
    try:
        catalog, query = count_by(lookup, entry)
    except GroundbookError as refusal:
        counts.error = str(refusal)
        return lambda: counts
    source = source_named(lookup.actor, catalog.name)
    audit.record(lookup.actor, f"{entry.kind}.previewed", source=source, entry=served and served.entry)
    counts.sql, counts.notes = query.sql, list(query.warnings)
    return partial(_run, lookup, entry, catalog.name, query, counts)


def _run(
    lookup: Lookup, entry: RowExpression, source: str, query: MetricQuery, counts: ValueCounts
) -> ValueCounts:
    scrutiny = Scrutiny("safety", lambda: [count_by(lookup, entry, guard=False)[1].sql], query.faults)
    try:
        request = compiled_query(source, query.sql, max_rows=MAX_ROWS)
        found = run_sql(lookup.actor, request, scrutiny)
    except GroundbookError as refusal:
        return counts.model_copy(update={"error": str(refusal)})
    is_segment = isinstance(entry, Segment)  # some warehouses give a condition as 0 or 1
    values = [ValueCount(value=bool(value) if is_segment else value, rows=rows) for value, rows in found.rows]
    ran = {name: getattr(found, name) for name in ("sql", "truncated", "applied", "waived")}
    return counts.model_copy(update={"counts": values, **ran})
