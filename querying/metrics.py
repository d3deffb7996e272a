"""Compiling approved metrics, and governing or running their SQL like any other."""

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
    run_sql,
)
from querying.schemas import (
    ColumnOrigin,
    EnvironmentName,
    Governance,
    Origin,
    Provenance,
    SqlFinding,
    Waive,
    governance_of,
)


class MetricRunRequest(MetricRequest):
    run: bool = Field(False, description="Also run it. Needs `agent_queries` on the source's connection.")
    max_rows: RowLimit = DEFAULT_ROWS
    waive: Waive = []
    environment: EnvironmentName = None
    receipt: UUID | None = Field(None, description="With `run`, the context to keep the query with.")
    on_behalf_of: Name | None = Field(None, description="The member whom a shared agent is serving.")


class MetricAnswer(Governance, CompiledMetrics):
    provenance: Provenance = []
    rows: list[list[Any]] | None = Field(None, description="Null unless it was run.")
    truncated: bool | None = Field(None, description=TRUNCATED)
    findings: list[SqlFinding] | None = Field(None, description="The SQL check's warnings, if it was run.")


def query_metrics(actor: Actor, request: MetricRunRequest) -> MetricAnswer:
    """Return the metrics' governed SQL. With `run`, give its rows too.

    With `run` or an environment, call it outside any transaction.
    """
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        compiled = compile_metrics(asker, request, in_environment=bool(request.environment))
        query = compiled_query(
            compiled.source,
            compiled.sql,
            max_rows=request.max_rows,
            waive=request.waive,
            environment=request.environment,
        )
        figures = partial(figure_queries, Lookup(asker, request.as_of), request)
        provenance = _provenance(request, compiled)
        scrutiny = Scrutiny("knowledge", figures, compiled.faults, provenance)
        known = dict(compiled) | {"provenance": provenance, "environment": request.environment}
    scrutiny = scrutiny.entering(asker, query)
    if not request.run:
        with acting(asker):
            return MetricAnswer(**known | _governed(asker, query, replace(scrutiny, level="safety")))
    result = run_sql(asker, query.model_copy(update={"receipt": request.receipt}), scrutiny)
    ran = ("rows", "truncated", "findings", "sql", "applied", "waived")
    return MetricAnswer(**known | {name: getattr(result, name) for name in ran})


def compiled_query(source: str, sql: str, **options: Any) -> RunRequest:
    if len(sql) > MAX_SQL:
        raise TooLargeError("The SQL for this request is too long to check. Ask for less at a time.")
    return RunRequest(source=source, sql=sql, **options)


def _provenance(request: MetricRequest, compiled: CompiledMetrics) -> list[ColumnOrigin]:
    figures: list[tuple[Origin, list[str]]] = [("group", [])] * (len(request.group_by) + bool(request.grain))
    figures += [("approved", [key]) for key in request.metrics]
    figures += [
        ("derived", [key]) for key in (*(request.metrics if request.compare else ()), *request.share_of_total)
    ]
    return [
        ColumnOrigin(column=name, origin=origin, metrics=keys)
        for name, (origin, keys) in zip(compiled.columns, figures, strict=True)
    ]


def _governed(actor: Actor, query: RunRequest, scrutiny: Scrutiny) -> dict[str, Any]:
    examination = examine(actor, checked_source(actor, query.source), query, scrutiny)
    if not examination.ok:
        raise RefusedQueryError(examination.result(actor))
    record_waivers(actor, query, examination)
    governed = examination.governed
    return {
        "sql": governed.sql if governed.applied or query.environment else query.sql,
        **governance_of(governed),
    }
