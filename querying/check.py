"""Checking a query without running it."""

from typing import Any

from common.errors import NotFoundError
from corrections.actions import count_hits
from governance import audit
from governance.access import Actor, acting
from governance.models import Entry
from governance.queries import source_named
from governance.receipts.actions import attach_sql
from governance.receipts.erasing import may_keep_sql
from governance.receipts.models import CheckedSql
from querying.examining import Examination, Scrutiny, examine
from querying.schemas import CheckRequest, CheckResult
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.queries import source_version, source_versions
from sql_analysis import nearest_names
from sql_analysis.lookup import did_you_mean

_RULES_THAT_COUNT = {"required-filter", "use-table", "use-column", "use-join"}


def check_sql(actor: Actor, request: CheckRequest) -> CheckResult:
    """Count a hit on each rule that the query breaks, and attach it to its receipt if it names one.

    For an environment, call it outside any transaction.
    """
    scrutiny = Scrutiny().entering(actor, request)
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        examination = examine(asker, checked_source(asker, request.source), request, scrutiny)
        record_check(asker, request, examination)
        return examination.result(asker)


def record_check(
    actor: Actor, request: CheckRequest, examination: Examination, *, counts_hits: bool = True
) -> CheckedSql | None:
    findings, kept = examination.findings, None
    if request.receipt:
        rules, source = sorted({each.rule for each in findings}), source_named(actor, examination.source.name)
        kept = attach_sql(
            actor,
            request.receipt,
            source=source,
            sql=request.sql,
            ok=examination.ok,
            rules=rules,
            provenance=[each.model_dump() for each in examination.provenance],
            environment=request.environment or "",
        )
    broken = {each.key for each in findings if each.key and each.rule in _RULES_THAT_COUNT}
    if counts_hits:
        count_hits(actor, broken | {rule.key for rule in examination.governed.lacking})
    record_waivers(actor, request, examination)
    return kept


def record_waivers(actor: Actor, request: CheckRequest, examination: Examination) -> None:
    """Audit each rule that the query goes without because the caller said so."""
    if keys := [rule.key for rule in examination.governed.waived if rule.key in request.waive]:
        source = source_named(actor, examination.source.name)
        entries = {
            e.key: e for e in Entry.objects.filter(workspace=actor.workspace, key__in=keys, erased_at=None)
        }
        facts: dict[str, Any] = {"environment": request.environment} if request.environment else {}
        events = [
            audit.event(actor, "rule.waived", entry=entries.get(key), source=source, **facts) for key in keys
        ]
        audit.record_all(events, auditable_sql(actor, request))


def auditable_sql(actor: Actor, request: CheckRequest) -> str:
    """Return the query, unless its receipt has been erased."""
    return "" if request.receipt and not may_keep_sql(actor, request.receipt) else request.sql


def checked_source(actor: Actor, name: str) -> SourceVersion:
    if source := source_version(actor, name):
        return source
    nearest = nearest_names(name, [other.name for other in source_versions(actor)])
    raise NotFoundError(f"There is no source named {name!r}.{did_you_mean(nearest)}")
