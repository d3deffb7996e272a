"""Running what the check has passed. No transaction is open while the warehouse is being waited for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db import connection as database
from pydantic import BaseModel, Field

from common.errors import ForbiddenError, InvalidError, TooLargeError, UnavailableError
from common.limits import MAX_SQL
from governance import audit
from governance.access import Actor, acting, seeing_all
from governance.content import Name
from governance.models import Source
from governance.queries import servable, source_named
from governance.receipts.actions import note_run
from governance.receipts.erasing import may_keep_sql
from governance.receipts.models import CheckedSql
from knowledge.compiler import MetricRequest
from knowledge.queries import CompiledMetrics, Definition, compile_metrics
from querying.check import (
    CheckRequest,
    CheckResult,
    Examination,
    SqlFinding,
    check_sql,
    checked_source,
    examine,
    record_check,
)
from querying.results import as_json
from schema_recall.models import Connection
from schema_recall.queries import load_source, sensitive_columns
from schema_recall.queries.connections import query_account
from sql_check.findings import Finding
from sql_check.runnable import clear_to_run
from warehouses import Address, NotConnectedError, WarehouseError, plan_query, run_query

DEFAULT_ROWS = 1_000
MAX_ROWS = 10_000

# Every run is held to what is safe. The compiler's SQL is also held to the approved knowledge, and a caller's
# own to all the rules.
Scrutiny = Literal["safety", "knowledge", "all"]
RowLimit = Annotated[int, Field(ge=1, le=MAX_ROWS, description="Give at most this many rows.")]
_TRUNCATED = "The query has more rows than these, which are as many as the limits on rows and bytes allow."


class DryRunRequest(CheckRequest):
    dry_run: bool = Field(False, description="Also have the warehouse plan it. Needs `agent_queries`.")


class RunRequest(CheckRequest):
    max_rows: RowLimit = DEFAULT_ROWS


class RunResult(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = Field(description=_TRUNCATED)
    findings: list[SqlFinding] = Field(description="Its warnings.")
    definitions: list[Definition] = Field(description="The approved metrics and rules that it was held to.")


class MetricRunRequest(MetricRequest):
    run: bool = Field(False, description="Also run it. Needs `agent_queries` on the source's connection.")
    max_rows: RowLimit = DEFAULT_ROWS
    receipt: UUID | None = Field(None, description="With `run`, the context to keep the query with.")
    on_behalf_of: Name | None = Field(None, description="The member whom a shared agent is serving.")


class MetricAnswer(CompiledMetrics):
    rows: list[list[Any]] | None = Field(None, description="Null unless it was run.")
    truncated: bool | None = Field(None, description=_TRUNCATED)
    findings: list[SqlFinding] | None = Field(None, description="The SQL check's warnings, if it was run.")


class RefusedQueryError(InvalidError):
    def __init__(self, result: CheckResult) -> None:
        errors = (f"[{each.rule}] {each.message}" for each in result.findings if each.severity == "error")
        super().__init__(f"The query was not run. {' '.join(errors)}")
        self.result = result


@dataclass(frozen=True)
class _Prepared:
    source: Source
    connection: Connection
    address: Address
    team: str
    examination: Examination
    sql: str  # as it is sent

    @property
    def limits(self) -> dict[str, Any]:
        return {"seconds": self.connection.query_seconds, "max_cost": self.connection.max_query_cost}


def run_sql(actor: Actor, request: RunRequest, *, scrutiny: Scrutiny = "all") -> RunResult:
    """Call it outside any transaction. Whatever happens is audited before any row is given out."""
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        query = _prepare(asker, request, scrutiny)
        kept, check = record_check(asker, request, query.examination), query.examination.result()
        served = {e.entry.key: e for e in servable(asker).filter(entry__key__in=query.examination.applied)}
        if not check.ok:
            rules = sorted({each.rule for each in check.findings if each.severity == "error"})
            _audit(asker, "sql.refused", request, query, rules=rules)
    if not check.ok:
        raise RefusedQueryError(check)
    try:
        with _waiting(asker):
            result = run_query(query.address, query.sql, max_rows=request.max_rows, **query.limits)
    except WarehouseError:  # its message can quote a value, so it is not kept
        with acting(asker):
            _audit(asker, "sql.failed", request, query, kept)
        raise
    with acting(asker):
        _audit(asker, "sql.run", request, query, kept, rows=len(result.rows), truncated=result.truncated)
    return RunResult(
        columns=list(result.columns),
        rows=as_json(result.rows),
        truncated=result.truncated,
        findings=check.findings,
        definitions=[Definition.of(served[key]) for key in query.examination.applied if key in served],
    )


def check_or_plan(actor: Actor, request: DryRunRequest) -> CheckResult:
    """A dry run is held to all that a run is. For one, call this outside any transaction."""
    if not request.dry_run:
        return check_sql(actor, request)
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        query = _prepare(asker, request)
    if query.examination.ok:
        try:
            with _waiting(asker):
                plan_query(query.address, query.sql, **query.limits)
        except WarehouseError as refusal:
            query.examination.add([Finding("warehouse-error", str(refusal))])
    with acting(asker):
        record_check(asker, request, query.examination)
        _audit(asker, "sql.planned", request, query, ok=query.examination.ok)
    return query.examination.result()


def query_metrics(actor: Actor, request: MetricRunRequest) -> MetricAnswer:
    """With `run`, call it outside any transaction."""
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        compiled = compile_metrics(asker, request)
    if not request.run:
        return MetricAnswer(**dict(compiled))
    if len(compiled.sql) > MAX_SQL:
        raise TooLargeError("The SQL for this request is too long to check. Ask for less at a time.")
    run = RunRequest(
        source=compiled.source, sql=compiled.sql, receipt=request.receipt, max_rows=request.max_rows
    )
    result = run_sql(asker, run, scrutiny="knowledge")
    return MetricAnswer(
        **dict(compiled), rows=result.rows, truncated=result.truncated, findings=result.findings
    )


def _prepare(actor: Actor, request: CheckRequest, scrutiny: Scrutiny = "all") -> _Prepared:
    version = checked_source(actor, request.source)
    source = source_named(actor, version.name)
    connection = Connection.objects.filter(source=source, agent_queries=True).first()
    if connection is None:
        raise ForbiddenError(
            f"Groundbook does not run queries on {source.name}. "
            "An admin can set agent_queries on its connection."
        )
    address, team = query_account(actor, source)
    examination, sql = Examination(version, ()), ""
    if scrutiny != "safety":
        examination = examine(actor, version, request, compiled=scrutiny == "knowledge")
    if examination.ok:
        with seeing_all(actor) as system:  # a mark protects its column even from those who cannot see it
            sensitive = sensitive_columns(system, source)
        clearance = clear_to_run(
            request.sql, load_source(version).catalog, sensitive, connection.allowed_functions
        )
        # These warnings are either refusals now, or about a function that an admin has allowed.
        refused = {"unknown-function", *(each.rule for each in clearance.refusals)}
        others = [f.as_error() if f.stops_run else f for f in examination.findings if f.rule not in refused]
        examination.findings, sql = [], clearance.sql
        examination.add([*clearance.refusals, *others])
    return _Prepared(source, connection, address, team, examination, sql)


@contextmanager
def _waiting(actor: Actor) -> Iterator[None]:
    if not database.in_atomic_block:
        database.close()  # back to the pool, for other requests
    try:
        yield
    except NotConnectedError as error:
        why = str(error) if actor.is_admin else "An admin can test the connection to see why."
        raise UnavailableError(f"The warehouse could not be reached. {why}") from error


def _audit(
    actor: Actor,
    verb: str,
    request: CheckRequest,
    query: _Prepared,
    kept: CheckedSql | None = None,
    **facts: Any,
) -> None:
    named = {"receipt": request.receipt and str(request.receipt), "team": query.team}
    facts |= {name: value for name, value in named.items() if value}
    event = audit.event(actor, verb, source=query.source, **facts)
    is_erased = request.receipt and not may_keep_sql(actor, request.receipt)
    audit.record_all([event], "" if is_erased else request.sql)
    if kept:
        note_run(kept, event.actor_name, facts.get("rows"))
