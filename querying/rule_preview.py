"""Running a metric with a proposed rule and without it."""

from uuid import UUID

from common.errors import ForbiddenError, InvalidError
from governance.access import Actor, acting, seeing_all
from governance.entries.lookup import Lookup
from governance.models import Role
from governance.queries import live_version, proposal_with_id, source_named
from knowledge.compiler import MetricRequest
from querying.governing import RowRule, Rulebook
from querying.governing.names import table_as
from querying.impact import proposed_in, rules_in, tables_of
from querying.preview import Comparison, FigureQuery
from querying.rulebooks import rulebook_for, views_of
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.queries import sensitive_columns
from schema_recall.queries.connections import connection_of
from sql_check.runnable import refusals_to_run
from sql_check.runnable.text import resolve_plain


def compare_metric(actor: Actor, proposal_id: UUID, key: str) -> Comparison:
    """Run the metric under today's rules, and with the proposal's. Call it outside any transaction."""
    actor.require_person(Role.EDITOR)
    with acting(actor):
        draft = proposed_in(proposal_with_id(actor, proposal_id))
        for source, rule in rules_in(actor, draft):
            _require_safe_to_try(actor, source, rule)
        query = FigureQuery.of(Lookup(actor), MetricRequest(metrics=[key]), None, live_version(actor, key))
    return Comparison(live=query.run(), proposed=query.run(draft))


def _require_safe_to_try(actor: Actor, source: SourceVersion, rule: RowRule) -> None:
    """Refuse a draft whose figures would tell its author something that they may not read."""
    if rule.is_policy:
        raise InvalidError("A row policy's figures depend on who asks, so there are none to compare.")
    if any(each.is_policy for each in rulebook_for(actor, source).binding):
        raise ForbiddenError(
            f"A row policy limits what you see of {source.name}, so you cannot try a rule on it."
        )
    book, stored = Rulebook(views_of(source), [rule]), source_named(actor, source.name)
    with seeing_all(actor) as system:
        sensitive = sensitive_columns(system, stored)
    functions = connection_of(stored).allowed_functions
    for table in (book.catalog.by_name[name] for name in tables_of(rule) - rule.blocked.keys()):
        read = table_as(table, book.alias_of(table), source.dialect)
        found = resolve_plain(f"SELECT 1 FROM {read} WHERE {book.condition_on(table, rule)}", book.catalog)
        for refusal in refusals_to_run(found, book.catalog, sensitive, functions):
            raise InvalidError(f"The rule cannot be tried before it is approved. {refusal.message}")
