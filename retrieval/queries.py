"""A closer look at the schema than a context gives: one table in full, or the way between two."""

from collections.abc import Iterable
from typing import Literal

from django.utils import timezone
from pydantic import BaseModel, Field

from governance.access import Actor
from governance.errors import NotFoundError
from retrieval.library import Library, library_for
from retrieval.schemas import ContextJoin, ContextTable
from retrieval.table_offers import column_remarks, served_column, served_join, served_table
from schema_recall.catalog import Table
from schema_recall.join import Join
from schema_recall.joins import Ambiguous, Path, TableRef
from schema_recall.sql import find_table, nearest_names, quote_table


class TableDescription(BaseModel):
    table: ContextTable = Field(description="With one page of its columns.")
    primary_key: tuple[str, ...]
    column_count: int
    next_offset: int | None = Field(description="Where the next page of columns starts, if there is one.")
    joins: list[ContextJoin] = Field(description="Strongest evidence first.")
    entries: list[str] = Field(description="The keys of approved entries that refer to it.")


class JoinPaths(BaseModel):
    outcome: Literal["found", "ambiguous", "unreachable"]
    paths: list[list[ContextJoin]] = Field(description="More than one means that someone has to choose.")


def describe_table(
    actor: Actor, source: str, table: str, *, offset: int = 0, limit: int = 100
) -> TableDescription:
    library = library_for(actor, timezone.now())
    found = _table(library, source, table)
    data, notes = library.sources[source].data, library.notes.on(source, found.full_name)
    columns = [
        served_column(column, found.name, data.catalog.dialect, column_remarks(column, notes)).detailed
        for column in found.columns[offset : offset + limit]
    ]
    page = {"columns": columns, "columns_left_out": len(found.columns) - len(columns)}
    return TableDescription(
        table=served_table(found, data, notes).model_copy(update=page),
        primary_key=found.primary_key,
        column_count=len(found.columns),
        next_offset=offset + limit if offset + limit < len(found.columns) else None,
        joins=_served(library.sources[source].index.graph.joins_of(found.full_name), library),
        entries=[
            card.key for card in library.shelf.cards if TableRef(source, found.full_name) in card.tables
        ],
    )


def join_path(actor: Actor, source: str, start: str, end: str) -> JoinPaths:
    """The shortest way to join two tables of one source."""
    library = library_for(actor, timezone.now())
    ends = [_table(library, source, table).full_name for table in (start, end)]

    def joins_along(path: Path) -> list[ContextJoin]:
        return _served((step.join for step in path.steps), library)

    match library.sources[source].index.graph.path(*ends):
        case Path() as path:
            return JoinPaths(outcome="found", paths=[joins_along(path)])
        case Ambiguous(paths):
            return JoinPaths(outcome="ambiguous", paths=[joins_along(path) for path in paths])
    return JoinPaths(outcome="unreachable", paths=[])


def _served(joins: Iterable[Join], library: Library) -> list[ContextJoin]:
    return [served_join(join, library.dialects) for join in joins]


def _table(library: Library, source: str, name: str) -> Table:
    if source not in library.sources:
        raise NotFoundError(f"There is no source named {source!r} with any tables.")
    catalog = library.sources[source].data.catalog
    if table := find_table(name, catalog):
        return table
    alike = [
        table
        for near in nearest_names(name, {t.name for t in catalog.tables})
        for table in catalog.find(near)
    ]
    hint = (
        f" Did you mean {', '.join(quote_table(t.full_name, catalog.dialect) for t in alike[:5])}?"
        if alike
        else ""
    )
    raise NotFoundError(f"{source} has no single table named {name!r}.{hint}")
