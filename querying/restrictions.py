"""Tells the apps below which tables a caller may see only part of."""

from collections.abc import Collection
from uuid import UUID

from governance.access import Actor
from schema_recall import hooks
from schema_recall.catalogs.source_data import SourceVersion
from sql_analysis.catalog import TableName


@hooks.restricted_tables.implement
def restricted_tables(actor: Actor, sources: Collection[SourceVersion]) -> dict[UUID, frozenset[TableName]]:
    return {}  # no kind of entry restricts rows yet
