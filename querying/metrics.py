"""Compiling approved metrics, and governing or running their SQL like any other."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import Field

from common.errors import TooLargeError
from common.limits import MAX_SQL
from governance.access import Actor, acting
from governance.content import Name
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricRequest
from knowledge.faults import Run
from knowledge.figures import figure_queries
from knowledge.queries import CompiledMetrics, compile_metrics
from querying.check import checked_source, record_waivers
from querying.examining import Scrutiny, examine
from querying.running import (
    DEFAULT_ROWS,
    TRUNCATED,
    RefusedQueryError,
    RowLimit,
    RunRequest,
    RunResult,
    run_sql,
)
from querying.schemas import Governance, SqlFinding, Waive, governance_of
from warehouses import QueryLimitError, WarehouseError


class MetricRunRequest(MetricRequest):
    run: bool = Field(False, description="Also run it. Needs `agent_queries` on the source's connection.")
    max_rows: RowLimit = DEFAULT_ROWS
    waive: Waive = []
    receipt: UUID | None = Field(None, description="With `run`, the context to keep the query with.")
    on_behalf_of: Name | None = Field(None, description="The member whom a shared agent is serving.")


class MetricAnswer(Governance, CompiledMetrics):
    rows: list[list[Any]] | None = Field(None, description="Null unless it was run.")
    truncated: bool | None = Field(None, description=TRUNCATED)
    findings: list[SqlFinding] | None = Field(None, description="The SQL check's warnings, if it was run.")


def query_metrics(actor: Actor, request: MetricRunRequest) -> MetricAnswer:
    """Return the metrics' governed SQL. With `run`, give its rows too: call it outside any transaction."""
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        compiled = compile_metrics(asker, request)
        query = compiled_query(compiled.source, compiled.sql, max_rows=request.max_rows, waive=request.waive)
        figures = partial(figure_queries, Lookup(asker, request.as_of), request)
        if not request.run:
            return MetricAnswer(**dict(compiled) | _governed(asker, query, Scrutiny("safety", figures)))
    query = query.model_copy(update={"receipt": request.receipt})
    result = run_compiled(asker, query, Scrutiny("knowledge", figures), compiled.refuse_faults)
    ran = {
        name: getattr(result, name) for name in ("rows", "truncated", "findings", "sql", "applied", "waived")
    }
    return MetricAnswer(**dict(compiled) | ran)


def run_compiled(
    actor: Actor, query: RunRequest, scrutiny: Scrutiny, refuse_faults: Callable[[Run], None]
) -> RunResult:
    """Run a metric's SQL. If one of its guards stopped it, refuse with the key that is at fault."""

    def rows_of(sql: str) -> list[list[Any]]:
        counting = query.model_copy(update={"sql": sql, "receipt": None})
        return run_sql(actor, counting, replace(scrutiny, level="safety")).rows

    try:
        result = run_sql(actor, query, scrutiny)
    except WarehouseError as error:
        if not isinstance(error, QueryLimitError):
            refuse_faults(rows_of)
        raise
    if not result.rows:  # where casts never fail, a guard gives no rows
        refuse_faults(rows_of)
    return result


def compiled_query(source: str, sql: str, **options: Any) -> RunRequest:
    if len(sql) > MAX_SQL:
        raise TooLargeError("The SQL for this request is too long to check. Ask for less at a time.")
    return RunRequest(source=source, sql=sql, **options)


def _governed(actor: Actor, query: RunRequest, scrutiny: Scrutiny) -> dict[str, Any]:
    examination = examine(actor, checked_source(actor, query.source), query, scrutiny)
    if not examination.ok:
        raise RefusedQueryError(examination.result())
    record_waivers(actor, query, examination)
    governed = examination.governed
    return {"sql": governed.sql if governed.applied else query.sql, **governance_of(governed)}
