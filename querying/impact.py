"""The tables and metrics that a rule reaches."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from common.errors import NotFoundError
from governance.access import Actor
from governance.content import Content
from governance.entries.kinds import all_kinds
from governance.models import Proposal, Publication, Reference
from governance.queries import current, proposal_with_id
from knowledge.content import DictionaryEntry
from querying.governing import RowRule
from querying.rule_building import written_rule
from querying.rulebooks import drafted_rule, views_of
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.queries import source_versions
from sql_analysis import spell_table
from sql_analysis.catalog import TableName


class ReachedMetric(BaseModel):
    key: str
    title: str
    owner: str | None


class RuleImpact(BaseModel):
    is_policy: bool = Field(description="A row policy's figures depend on who asks, so none are compared.")
    tables: list[str] = Field(description="The tables that it would filter, less partitions and shards.")
    metrics: list[ReachedMetric] = Field(
        description="The metrics that it reaches now or would, formulas too."
    )


def impact_of(actor: Actor, proposal_id: UUID) -> RuleImpact:
    """Return what the proposal's rule reaches, together with the version that it replaces."""
    proposal = proposal_with_id(actor, proposal_id)
    live = current(actor).filter(entry=proposal.entry).first()
    after = list(rules_in(actor, proposed_in(proposal)))
    rules = [*after, *(rules_in(actor, live.revision.content) if live else ())]
    if not rules:
        raise NotFoundError("This proposal changes no required filter and no row policy.")
    tables = {
        spell_table(catalog.by_name[name], catalog)
        for source, rule in after
        for catalog in [views_of(source).catalog]
        for name in tables_of(rule)
    }
    metrics = (
        ReachedMetric(key=each.entry.key, title=each.revision.title, owner=each.entry.owner_name)
        for each in metrics_reached(actor, rules)
    )
    return RuleImpact(
        is_policy=any(rule.is_policy for _, rule in rules), tables=sorted(tables), metrics=list(metrics)
    )


def rules_in(actor: Actor, content: Content) -> Iterator[tuple[SourceVersion, RowRule]]:
    """Yield the entry's rule with its source, if it has one."""
    for source in source_versions(actor) if written_rule(content, 0) else ():
        if content.source in (None, source.name) and (rule := drafted_rule(actor, source, content)):
            yield source, rule


def metrics_reached(actor: Actor, rules: list[tuple[SourceVersion, RowRule]]) -> QuerySet[Publication]:
    """Return the metrics that read these rules' tables or their views.

    That includes reading them through another metric, a dimension or a segment.
    """
    computed = current(actor).filter(entry__kind__in=[kind.name for kind in all_kinds() if kind.is_computed])
    references, keys = Reference.objects.filter(revision__in=computed.values("revision")), set()
    for source, rule in rules:
        tables = rule.tables | views_of(source).over(rule.tables)
        reads = references.filter(source=source.id, column="")
        rows = reads.values_list("revision__entry__key", "database", "schema", "table")
        catalog = views_of(source).catalog
        named = ((key, catalog.table(TableName(*name))) for key, *name in rows)
        keys |= {key for key, table in named if table and (table.full_name in tables or rule.name_for(table))}
    new = keys
    while new:
        built = references.filter(relation=Reference.RelationType.BUILDS_ON, key__in=new)
        new = set(built.values_list("revision__entry__key", flat=True)) - keys
        keys = keys | new
    return computed.filter(entry__kind="metric", entry__key__in=keys).order_by("entry__key")


def tables_of(rule: RowRule) -> set[TableName]:
    own = rule.condition.blocks[0].relations[0].table if rule.condition else None
    others = set(rule.reach.tables.values()) - rule.reach.own
    return others | {own.full_name} if own else others


def proposed_in(proposal: Proposal) -> Content:
    if proposal.retires:  # which filters as little as an entry with no rule
        return DictionaryEntry(key=proposal.entry.key, title=proposal.head.title)
    return proposal.head.content
