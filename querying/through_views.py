"""Holding what a query reads through views to the corrections that name another table or column."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from common.errors import InvalidError
from querying.governing import Views
from querying.governing.deciding import with_views_inlined
from sql_analysis import Resolution
from sql_analysis.catalog import Table
from sql_check.findings import Finding
from sql_check.rules.approved import Rule, UseColumn, UseTable


def breaches_through_views(found: Resolution, rules: Sequence[Rule], views: Views) -> Iterator[Finding]:
    for rule in (rule for rule in rules if isinstance(rule, UseTable | UseColumn)):

        def leads_there(view: Table, rule: Rule = rule) -> bool:
            """The view that a correction says to use may well read the table that it says to avoid."""
            if isinstance(rule, UseTable) and view.full_name == rule.use.full_name:
                return False
            return any(
                read.table and read.table.full_name == rule.table.full_name for read in views.behind(view)
            )

        with suppress(InvalidError):
            breaches = map(rule.first_breach, with_views_inlined(found, views, leads_there))
            if breach := next(filter(None, breaches), None):
                view = next(each for each in found.relations if each.table and leads_there(each.table))
                message = f"{breach.message} The view {view.label} reads it."
                yield replace(breach, message=message, position=found.position(view.node))
