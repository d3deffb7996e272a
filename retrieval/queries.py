"""A closer look at the schema than a context gives: one table in full, or the way between two."""

from collections.abc import Iterable
from typing import Literal

from django.utils import timezone
from pydantic import BaseModel, Field

from common.errors import NotFoundError
from governance.access import Actor
from retrieval.index.loading import index_for
from retrieval.index.search_index import SearchIndex
from retrieval.schemas import ContextJoin, ContextTable
from retrieval.search.table_candidates import column_in, served_join, served_table
from schema_recall.joins import Ambiguous, JoinPath, RowEffect, TableRef, Unsound, find_path
from sql_analysis import find_table, nearest_names, quote_table
from sql_analysis.catalog import Table
from sql_analysis.join import Cardinality, Join

PathOutcome = Literal["found", "ambiguous", "unsound", "unreachable"]


class TableDescription(BaseModel):
    table: ContextTable = Field(description="With one page of its columns.")
    primary_key: tuple[str, ...]
    column_count: int
    next_offset: int | None = Field(description="Where the next page of columns starts, if there is one.")
    joins: list[ContextJoin] = Field(description="Strongest evidence first.")
    entries: list[str] = Field(description="The keys of approved entries that refer to it.")


class PathEffect(BaseModel):
    rows: RowEffect
    explanation: str


class JoinPaths(BaseModel):
    outcome: PathOutcome = Field(
        description="`unsound`: the tables are connected, but not in a way that is safe to join along."
    )
    paths: list[list[ContextJoin]] = Field(description="More than one means that someone has to choose.")
    effects: list[PathEffect] = Field(description="What each path does to the rows, in the same order.")


def describe_table(
    actor: Actor, source: str, table: str, *, offset: int = 0, limit: int = 100
) -> TableDescription:
    index = index_for(actor, timezone.now())
    found = _table(index, source, table)
    data, notes = index.sources[source].data, index.notes.on(source, found.full_name)
    every, profile = found.columns_and_fields, data.profile.by_name.get(found.full_name)
    columns = [
        column_in(found, each, data, notes, profile=profile).detailed
        for each in every[offset : offset + limit]
    ]
    page = {"columns": columns, "columns_left_out": len(every) - len(columns)}
    return TableDescription(
        table=served_table(found, data, notes).model_copy(update=page),
        primary_key=found.primary_key,
        column_count=len(every),
        next_offset=offset + limit if offset + limit < len(every) else None,
        joins=_served(index.schema.graphs[source].joins_of(found.full_name), index),
        entries=[
            document.key
            for document in index.entries.documents
            if TableRef(source, found.full_name) in document.tables
        ],
    )


def join_path(actor: Actor, source: str, start: str, end: str) -> JoinPaths:
    """The way to join two tables of one source."""
    index = index_for(actor, timezone.now())
    first, last = (_table(index, source, table).full_name for table in (start, end))

    def answer(outcome: PathOutcome, *paths: JoinPath) -> JoinPaths:
        return JoinPaths(
            outcome=outcome,
            paths=[_served((step.join for step in path.steps), index) for path in paths],
            effects=[PathEffect(rows=path.effect, explanation=path.explanation) for path in paths],
        )

    match find_path(index.schema.graphs[source], first, last):
        case JoinPath() as path:
            return answer("found", path)
        case Ambiguous(paths):
            return answer("ambiguous", *paths)
        case Unsound(path):
            # Without keys, a direct join's cardinality is often unknown. It is still how the tables join.
            is_direct = [step.join.cardinality for step in path.steps] == [Cardinality.UNKNOWN]
            return answer("found" if is_direct else "unsound", path)
    return answer("unreachable")


def _served(joins: Iterable[Join], index: SearchIndex) -> list[ContextJoin]:
    return [served_join(join, index.dialects) for join in joins]


def _table(index: SearchIndex, source: str, name: str) -> Table:
    if source not in index.sources:
        raise NotFoundError(f"There is no source named {source!r} with any tables.")
    catalog = index.sources[source].data.catalog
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
