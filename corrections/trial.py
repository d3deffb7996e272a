"""What a correction's rule would do to its own queries, to approved ones and to recent ones."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from pydantic import BaseModel, Field

from common.errors import GroundbookError, NotFoundError
from corrections.actions import NO_RULE
from corrections.content import Correction
from corrections.in_force import on_tables
from corrections.kind import rule_in_words
from corrections.queries import catalog_for
from corrections.rules import rule_of
from governance.access import Actor
from governance.content import Content
from governance.entries.kinds import all_kinds
from governance.models import AuditDetail, Publication, Role, Source
from governance.queries import proposal_with_id, servable, source_named
from governance.receipts.models import CheckedSql
from knowledge.compiler import MetricRequest
from knowledge.queries import compile_metrics, metric_sql
from playbooks.content import Playbook
from schema_recall.hooks import restricted_tables
from schema_recall.queries import source_versions
from sql_analysis import resolve
from sql_check.rules.approved import Rule

MAX_APPROVED_TRIED = 500
MAX_RECENT_TRIED = 100
MAX_RECENT_SHOWN = 10
RECENT = timedelta(days=30)


class Contradiction(BaseModel):
    key: str
    kind: str
    version: int
    title: str
    sql: str
    message: str


class RecentQueries(BaseModel):
    tried: int = Field(
        description="Different queries of the table that were run, or passed the check, lately."
    )
    flagged: int
    examples: list[str] = Field(description="The newest that it would flag. Only reviewers are given them.")


class RuleTrial(BaseModel):
    rule: str = Field(description="The machine-checkable rule in words, as Markdown.")
    refuses: bool = Field(description="A query that it flags would fail the check.")
    is_applied: bool = Field(
        description="It would be put into each query that is run, in place of refusing it."
    )
    flags_wrong: bool | None = Field(description="Null when there is no wrong query that resolves.")
    passes_right: bool | None = Field(description="Null when there is no right query that resolves.")
    contradictions: list[Contradiction] = Field(
        description="Approved queries and metrics that it would flag."
    )
    tried: int = Field(description="How many approved queries and metrics on its table it was tried on.")
    untried: int = Field(description=f"How many more there are, past the newest {MAX_APPROVED_TRIED}.")
    recent: RecentQueries


def try_rule(actor: Actor, correction: Content) -> RuleTrial | None:
    """What the rule would do, for a draft or any version. None when there is no rule that resolves."""
    if not isinstance(correction, Correction):
        return None
    catalog = catalog_for(actor, correction)
    if not (catalog and (rule := rule_of(correction, catalog))):
        return None
    flags_right, source = (
        rule.flags(resolve(correction.sql or "", catalog)),
        source_named(actor, catalog.name),
    )
    approved = on_tables(servable(actor), source.id, [rule.table.full_name])
    without_queries = [kind.name for kind in all_kinds() if kind.describes_schema]
    approved = approved.exclude(entry__kind__in=without_queries).exclude(entry__key=correction.key)
    newest = list(approved.order_by("-approved_at", "entry__key")[:MAX_APPROVED_TRIED])
    queries = [(each, sql) for each in newest if (sql := _query_of(actor, each.revision.content))]
    return RuleTrial(
        rule=rule_in_words(correction),
        refuses=correction.severity == "error" or correction.check in actor.workspace.error_rules,
        is_applied=rule.is_applied,
        flags_wrong=rule.flags(resolve(correction.wrong_sql or "", catalog)),
        passes_right=None if flags_right is None else not flags_right,
        contradictions=[found for each, sql in queries for found in _contradiction(rule, each, sql)],
        tried=len(queries),
        untried=approved.count() - len(newest),
        recent=_try_recent(actor, source, rule, correction.wrong_sql or ""),
    )


def no_rule_notice(content: Content) -> str:
    return NO_RULE if isinstance(content, Correction) and not content.check else ""


def try_proposed_rule(actor: Actor, proposal_id: UUID) -> RuleTrial:
    if not (trial := try_rule(actor, proposal_with_id(actor, proposal_id).head.content)):
        raise NotFoundError("This proposal has no machine-checkable rule that resolves.")
    return trial


def _query_of(actor: Actor, content: Content) -> str | None:
    if isinstance(content, Playbook | Correction):
        return content.sql
    with suppress(GroundbookError):  # over time where it can be, since a rule may be about its time column
        return compile_metrics(
            actor, MetricRequest(metrics=[content.key], grain="month", start=timezone.localdate())
        ).sql
    with suppress(GroundbookError):  # some metrics compile only with a choice of join
        return metric_sql(actor, content.key)
    return None


def _contradiction(rule: Rule, approved: Publication, sql: str) -> Iterator[Contradiction]:
    if breach := rule.first_breach(resolve(sql, rule.catalog)):
        entry, revision = approved.entry, approved.revision
        yield Contradiction(
            key=entry.key,
            kind=entry.kind,
            version=revision.number,
            title=revision.title,
            sql=sql,
            message=breach.message,
        )


def _try_recent(actor: Actor, source: Source, rule: Rule, wrong_sql: str) -> RecentQueries:
    since, name = timezone.now() - RECENT, rule.table.name
    checked = CheckedSql.objects.filter(source=source, ok=True, created_at__gte=since, sql__icontains=name)
    run = AuditDetail.objects.filter(
        workspace=actor.workspace, event__verb="sql.run", event__source_id=source.id, event__at__gte=since
    ).filter(text__icontains=name)
    dated = [
        *checked.order_by("-created_at").values_list("created_at", "sql")[: 5 * MAX_RECENT_TRIED],
        *run.order_by("-event__at").values_list("event__at", "text")[: 5 * MAX_RECENT_TRIED],
    ]
    texts = dict.fromkeys(sql.strip() for _, sql in sorted(dated, reverse=True) if sql.strip() != wrong_sql)
    resolved = (resolve(sql, rule.catalog) for sql in list(texts)[:MAX_RECENT_TRIED])
    tried = [found for found in resolved if rule.table.full_name in found.tables]
    flagged = [found.sql for found in tried if rule.flags(found)]
    # They are other people's queries.
    is_reviewer = not actor.agent and (actor.member is None or actor.member.has_role(Role.REVIEWER))
    may_read = is_reviewer and source.id not in restricted_tables(actor, source_versions(actor))
    return RecentQueries(
        tried=len(tried), flagged=len(flagged), examples=flagged[:MAX_RECENT_SHOWN] if may_read else []
    )
