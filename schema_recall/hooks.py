"""What this package asks of the apps above it."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from common.hooks import Hook
from governance.access import Actor
from governance.entries.lookup import Lookup
from governance.models import Source
from schema_recall.catalogs.source_data import SourceVersion
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName


class SensitiveMark(NamedTuple):
    name: ColumnName  # an empty column name marks a whole table
    entry_id: UUID
    approved_at: datetime


@Hook
def marked_columns(actor: Actor, source: Source) -> list[SensitiveMark]:
    """Return what people marked sensitive."""
    raise NotImplementedError


@Hook
def restricted_tables(actor: Actor, sources: Collection[SourceVersion]) -> dict[UUID, frozenset[TableName]]:
    """Return, by source id, the tables and views of which a row policy shows the actor only some rows.

    A source that has none is left out.
    """
    raise NotImplementedError


@Hook
def served_query(
    lookup: Lookup, source: str | None, sql: str, figures: Callable[[], Sequence[str]] | None = None
) -> str:
    """Return an entry's SQL as Markdown for an agent, with the caller's rules and row policies in it.

    For compiled SQL, `figures` gives a query for each figure in it.
    """
    raise NotImplementedError
