"""Tells the apps below which tables a caller may see only part of."""

from collections.abc import Collection
from functools import lru_cache
from uuid import UUID

from governance.access import Actor
from governance.queries import current
from querying.governing import RowRule, Views
from querying.rulebooks import IS_POLICY, rulebooks_for
from schema_recall import hooks
from schema_recall.catalogs.source_data import SourceVersion
from sql_analysis.catalog import TableName


@hooks.restricted_tables.implement
def restricted_tables(actor: Actor, sources: Collection[SourceVersion]) -> dict[UUID, frozenset[TableName]]:
    if actor.is_system or not current(actor).filter(IS_POLICY).exists():
        return {}
    books = rulebooks_for(actor, sources, IS_POLICY)
    return {id_: _with_views(tuple(book.binding), book.views) for id_, book in books.items() if book.binding}


@lru_cache(maxsize=64)
def _with_views(policies: tuple[RowRule, ...], views: Views) -> frozenset[TableName]:
    tables = {name for policy in policies for name in policy.tables}
    return frozenset(tables | views.over(tables))
