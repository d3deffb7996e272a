"""Loading the rules and row policies that are in force. They bind a caller who cannot see them, too."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from governance.access import Actor, seeing_all
from governance.attributes import Attributes
from governance.content import Content
from governance.entries.inspection import inspect_content
from governance.models import Reference, Revision, TeamSeat
from governance.queries.entries import current, with_broken_reason
from querying.governing import RowRule, Rulebook, Views
from querying.rule_building import RuleBuilder, WrittenRule, written_rule
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.queries import load_source
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName

IS_POLICY = Q(entry__kind="dictionary", revision__payload__topic="row-policy")
FILTERS_ROWS = Q(entry__kind="dictionary", revision__payload__required_filter__gt="") | Q(
    entry__kind="correction", revision__payload__check="required-filter"
)


class _RuleInForce(NamedTuple):
    revision_id: UUID
    approved_at: datetime
    why_withheld: str
    divergence: str


def rulebook_for(actor: Actor, source: SourceVersion, draft: Content | None = None) -> Rulebook:
    """Return today's rules on the source. A `draft` takes the place of the entry with its key."""
    book = rulebooks_for(actor, [source]).get(source.id) or Rulebook(views_of(source))
    if draft is None:
        return book
    rules = [rule for rule in book.rules if rule.key != draft.key or rule.is_policy]
    return replace(book, rules=[*rules, *filter(None, [drafted_rule(actor, source, draft)])])


def rulebooks_for(
    actor: Actor, sources: Collection[SourceVersion], which: Q = FILTERS_ROWS
) -> dict[UUID, Rulebook]:
    """Return a rulebook for each of the sources that has any rule, by its id."""
    now = timezone.now()
    with seeing_all(actor) if actor.limited_by else nullcontext():
        found = with_broken_reason(current(actor, now).filter(which), now).order_by("entry__key")
        rows = list(
            found.values_list(
                "revision", "revision__source_ids", "approved_at", "expires_at", "broken_reason", "divergence"
            )
        )
        by_source = {}
        for source in sources:
            in_force = [
                _RuleInForce(id_, approved_at, broken or _expiry(_written(id_), expires_at, now), note)
                for id_, source_ids, approved_at, expires_at, broken, note in rows
                if source.id in source_ids
            ]
            joins = (
                _approved_joins(actor, source)
                if any(_written(e.revision_id).needs_joins for e in in_force)
                else ()
            )
            if rules := [rule for each in in_force if (rule := _rule(source, each, joins))]:
                by_source[source] = rules
    members = dict(_bound_members(actor, [rule for rules in by_source.values() for rule in rules]))
    return {source.id: Rulebook(views_of(source), rules, members) for source, rules in by_source.items()}


def drafted_rule(actor: Actor, source: SourceVersion, draft: Content) -> RowRule | None:
    """Return the rule that the draft would be in this source."""
    if not (written := written_rule(draft, 0)):
        return None
    targets = (each for each in inspect_content(actor, draft).schema_targets if each.source == source.name)
    references = frozenset(ColumnName(TableName(t.database, t.schema, t.table), t.column) for t in targets)
    with seeing_all(actor):
        return RuleBuilder(
            written, source, references, _approved_joins(actor, source), timezone.now()
        ).build()


@lru_cache(maxsize=32)
def views_of(source: SourceVersion) -> Views:
    return Views(load_source(source).catalog)


def _expiry(written: WrittenRule, expires_at: datetime | None, now: datetime) -> str:
    """A policy that has expired goes on hiding rows."""
    return "It has expired." if expires_at and expires_at <= now and not written.rule.is_policy else ""


def _approved_joins(actor: Actor, source: SourceVersion) -> tuple[UUID, ...]:
    """Return the revisions of the approved joins, expired ones too, since a policy must not lose a table."""
    joins = current(actor).filter(
        entry__kind="dictionary",
        revision__payload__to_table__gt="",
        revision__source_ids__contains=[source.id],
    )
    return tuple(joins.order_by("revision").values_list("revision", flat=True))


def _bound_members(actor: Actor, rules: Sequence[RowRule]) -> Iterator[tuple[str, list[Attributes]]]:
    """A shared agent sees only what both its own member and the one it serves may see."""
    members = list(dict.fromkeys(filter(None, (actor.person, *actor.limited_by))))
    seats: set[tuple[UUID, str]] = set()
    if members and any(rule.except_teams for rule in rules):
        found = TeamSeat.objects.filter(workspace=actor.workspace, member__in=members)
        seats = {(member_id, team.lower()) for member_id, team in found.values_list("member", "team__name")}
    for rule in (rule for rule in rules if rule.is_policy):
        bound = (each for each in members if not any((each.id, team) in seats for team in rule.except_teams))
        yield rule.key, [member.attributes for member in bound]


@lru_cache(maxsize=5_000)
def _written(revision_id: UUID) -> WrittenRule:
    revision = Revision.objects.select_related("entry", "source").get(id=revision_id)
    written = written_rule(revision.content, revision.number)
    assert written
    return written


@lru_cache(maxsize=5_000)
def _rule(source: SourceVersion, in_force: _RuleInForce, joins: tuple[UUID, ...]) -> RowRule | None:
    named = Reference.objects.filter(revision=in_force.revision_id, source=source.id)
    rows = named.values_list("database", "schema", "table", "column")
    references = frozenset(ColumnName(TableName(*table), column) for *table, column in rows)
    builder = RuleBuilder(_written(in_force.revision_id), source, references, joins, in_force.approved_at)
    rule = builder.build(in_force.why_withheld)
    return rule and replace(rule, divergence=in_force.divergence)
