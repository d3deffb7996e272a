"""Running a query: resolve, govern, check, run and audit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from common.errors import InvalidError
from governance.access import Actor, acting
from governance.queries import source_named
from knowledge.faults import refuse_faults
from knowledge.queries import Definition
from querying.check import check_sql, checked_source, record_check
from querying.examining import Examination, Scrutiny, examine
from querying.results import as_json
from querying.schemas import (
    CheckRequest,
    CheckResult,
    ColumnOrigin,
    Governance,
    Provenance,
    SqlFinding,
    governance_of,
)
from querying.sending import OutgoingQuery, WarehouseAccount
from querying.sensitive_reads import protected_columns
from sql_check.findings import Finding
from sql_check.runnable import refusals_to_run
from sql_check.runnable.functions import unknown_functions
from sql_check.runnable.text import tokens_of
from sql_check.severities import refusing_fan_outs
from warehouses import QueryLimitError, WarehouseError

DEFAULT_ROWS = 1_000
MAX_ROWS = 10_000
TRUNCATED = "The query has more rows than these, which are as many as the limits on rows and bytes allow."

RowLimit = Annotated[int, Field(ge=1, le=MAX_ROWS, description="Give at most this many rows.")]


class DryRunRequest(CheckRequest):
    dry_run: bool = Field(False, description="Also have the warehouse plan it. Needs `agent_queries`.")


class RunRequest(CheckRequest):
    max_rows: RowLimit = DEFAULT_ROWS


class RunResult(Governance):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = Field(description=TRUNCATED)
    findings: list[SqlFinding] = Field(description="Its warnings.")
    definitions: list[Definition] = Field(description="The approved entries that it uses or was held to.")
    provenance: Provenance
    sql: str = Field(description="The query as it was sent.")


class RefusedQueryError(InvalidError):
    def __init__(self, result: CheckResult) -> None:
        errors = (f"[{each.rule}] {each.message}" for each in result.findings if each.severity == "error")
        where = f" in the environment {result.environment}" if result.environment else ""
        super().__init__(f"The query was refused{where}. {' '.join(errors)}")
        self.result = result


def run_sql(actor: Actor, request: RunRequest, scrutiny: Scrutiny | None = None) -> RunResult:
    """Run the query under its rules and policies. Call it outside any transaction."""
    scrutiny = (scrutiny or Scrutiny()).entering(actor, request)
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        examination, query = _prepare(asker, request, scrutiny)
        examination.findings = [each for each in examination.findings if each.rule != "required-filter"]
        # A preview's query is nobody's mistake, so it adds nothing to a rule's record.
        kept = record_check(asker, request, examination, counts_hits=scrutiny.level != "safety")
        check = examination.result(asker)
    if not check.ok:
        query.record(
            "sql.refused", rules=sorted({each.rule for each in check.findings if each.severity == "error"})
        )
        raise RefusedQueryError(check)
    faults = [*scrutiny.faults, *(examination.expansion.faults if examination.expansion else ())]

    def rows_of(sql: str) -> list[list[Any]]:
        counting = RunRequest(
            source=request.source, sql=sql, waive=request.waive, environment=request.environment
        )
        return run_sql(asker, counting, replace(scrutiny, level="safety", faults=(), provenance=())).rows

    try:
        result = query.run(request.max_rows, kept)
    except WarehouseError as error:  # if a guard stopped it, say which key is at fault
        refuse_faults(() if isinstance(error, QueryLimitError) else faults, rows_of)
        raise
    if not result.rows:  # where casts never fail, a guard gives no rows
        refuse_faults(faults, rows_of)
    return RunResult(
        columns=list(result.columns),
        rows=as_json(result.rows),
        truncated=result.truncated,
        findings=check.findings,
        definitions=check.definitions,
        provenance=_named(check.provenance, result.columns),
        sql=query.governed.sql,
        environment=request.environment,
        **governance_of(query.governed),
    )


def check_or_plan(actor: Actor, request: DryRunRequest) -> CheckResult:
    """Check the query. A dry run is held to all that a run is: for one, call this outside any transaction."""
    if not request.dry_run:
        return check_sql(actor, request)
    scrutiny = Scrutiny().entering(actor, request)
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        examination, query = _prepare(asker, request, scrutiny)
    if any(each.severity == "error" and each.rule != "required-filter" for each in examination.findings):
        query.record("sql.planned", ok=False)
    else:
        try:
            query.plan()
        except WarehouseError as refusal:
            examination.add([Finding("warehouse-error", str(refusal))])
    with acting(asker):
        record_check(asker, request, examination)
        return examination.result(asker)


def _named(provenance: Sequence[ColumnOrigin], columns: Sequence[str]) -> list[ColumnOrigin]:
    """Return the origins under the warehouse's names. A pivot's columns are known only once it has run."""
    if len(provenance) != len(columns):
        return [ColumnOrigin(column=name, origin="hand-written") for name in columns]
    return [each.model_copy(update={"column": name}) for each, name in zip(provenance, columns, strict=True)]


def _prepare(actor: Actor, request: CheckRequest, scrutiny: Scrutiny) -> tuple[Examination, OutgoingQuery]:
    version = checked_source(actor, request.source)
    account = WarehouseAccount.of(
        actor, source_named(actor, version.name), scrutiny.allowed_by, scrutiny.environment
    )
    examination = examine(actor, version, request, scrutiny)
    if refusals := list(_unsafe(actor, examination, account)):
        refused = {each.rule for each in refusals}  # these warnings are refusals now
        examination.findings = [each for each in examination.findings if each.rule not in refused]
        examination.add(refusals)
    else:  # an admin has allowed the function
        examination.findings = [each for each in examination.findings if each.rule != "unknown-function"]
    examination.findings = refusing_fan_outs(examination.findings, request.waive)
    return examination, OutgoingQuery(actor, account, request, examination.governed)


def _unsafe(actor: Actor, examination: Examination, account: WarehouseAccount) -> Iterator[Finding]:
    if examination.own is None:
        return
    sensitive = protected_columns(actor, account.source.name, examination.environment)
    catalog, functions = examination.catalog, account.connection.allowed_functions
    yield from refusals_to_run(examination.own, catalog, sensitive, functions)
    for rule in examination.governed.applied:  # approving a rule allows no function that an admin has not
        if condition := rule.condition:
            for each in unknown_functions(condition, tokens_of(condition.sql, condition.dialect), functions):
                yield Finding(each.rule, f"In a rule, {each.message}", key=rule.key)
