"""The tables and entries that a caller may see, as a list to page through or to search."""

from typing import Annotated

import numpy as np
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from common.errors import InvalidError, NotFoundError, TimedOutError
from governance.access import Actor
from governance.content import Name, Storable
from governance.entries.kinds import all_kinds
from retrieval.entries.documents import Document
from retrieval.entries.matching import rough_scores
from retrieval.index.loading import index_for
from retrieval.index.search_index import SearchIndex
from retrieval.packing.markdown import shortened
from retrieval.schemas import MAX_QUESTION, ContextRequest
from retrieval.search.family_remarks import family_remarks
from retrieval.search.interpreting import interpret
from retrieval.search.name_map import NameMap
from retrieval.search.table_candidates import served_table
from schema_recall.joins import TableRef
from schema_recall.ranking import search_tables

_LINE = 200  # characters
_FOUND = 0.5  # a rough score: a word in common, or a near meaning
_IN_NAME = 10


class BrowseFilter(BaseModel):
    model_config = ConfigDict(validate_by_name=True)

    query: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_QUESTION), Storable] = (
        Field("", description="Words, or a part of a name. The best matches come first.")
    )
    source: Name | None = None
    schema_: Name | None = Field(None, alias="schema", description="Only the tables of this schema.")
    kind: Name | None = Field(None, description="`table`, or a kind of entry such as `metric`.")


class BrowsedItem(BaseModel):
    kind: str = Field(description="`table`, or the entry's kind.")
    name: str = Field(description="What a context request takes in `tables` or `entries`.")
    source: str | None
    summary: str


class LazyItems:
    """Items are made only for the page that is cut from it."""

    def __init__(self, index: SearchIndex, rows: list[int]) -> None:
        self._index, self._rows = index, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, page: slice) -> list[BrowsedItem]:
        items = map(self._index.directory.item, self._rows[page])
        return [self._table(item) if isinstance(item, TableRef) else self._entry(item) for item in items]

    def _table(self, ref: TableRef) -> BrowsedItem:
        index = self._index
        table = index.sources[ref.source].data.catalog.by_name[ref.table]
        notes = index.notes.on(*ref)
        source, dialect = index.sources[ref.source], index.dialects[ref.source]
        family = source.index.families.get(ref.table)
        remarks = tuple(family_remarks(family, ref.table, dialect, ())) if family else ()
        served = served_table(table, source.data, notes, remarks)
        approved = (note.entry.body for note in notes if note.entry.topic == "table")
        about = next(filter(None, (*approved, table.description)), "")
        columns = f"{len(table.columns)} columns: {', '.join(column.name for column in table.columns)}"
        summary = shortened("; ".join((*served.remarks, about or columns)), _LINE)
        return BrowsedItem(kind="table", name=served.sql_name, source=ref.source, summary=summary)

    def _entry(self, document: Document) -> BrowsedItem:
        content = document.content
        summary = shortened(": ".join(filter(None, (content.title, content.body))), _LINE)
        return BrowsedItem(kind=content.kind, name=content.key, source=content.source, summary=summary)


def browse(actor: Actor, wanted: BrowseFilter) -> LazyItems:
    """Without a query: the tables by source, schema and name, then the entries by key."""
    kinds = ["table", *(kind.name for kind in all_kinds())]
    if wanted.kind and wanted.kind not in kinds:
        raise InvalidError(f"kind is one of {', '.join(kinds)}.")
    index = index_for(actor, timezone.now())
    if wanted.source and wanted.source not in index.dialects:
        raise NotFoundError(f"There is no source named {wanted.source!r}.")
    if wanted.kind in (None, "", "table"):
        _require_indexed(index, wanted.source)
    directory = index.directory
    rows = (
        _matching(actor, wanted.query, index) if wanted.query else np.flatnonzero(directory.listed).tolist()
    )
    return LazyItems(index, [row for row in rows if _passes(directory.item(row), wanted)])


def _require_indexed(index: SearchIndex, only: str | None) -> None:
    """An agent takes what this list lacks for what does not exist."""
    for name, source in index.sources.items():
        if source.unindexed_tables and only in (None, "", name):
            raise TimedOutError(f"The tables of {name} are still being indexed. Try again shortly.")


def _matching(actor: Actor, query: str, index: SearchIndex) -> list[int]:
    asked, part = interpret(actor.workspace, ContextRequest(question=query), index.rewriter), query.casefold()
    scores = np.concatenate(
        [search_tables(asked.question, index.schema), rough_scores(asked.query, index.entries)]
    )
    names = [table.name for table in index.schema.tables]
    for name, source in index.sources.items():
        for head, family in source.index.families.items():
            if (row := index.schema.number(TableRef(name, head))) is not None:
                names[row] += "".join(f" {member.name}" for member in family.members)
    names += [f"{each.key} {each.content.title}" for each in index.entries.documents]
    scores += [_IN_NAME * (part in name.casefold()) for name in names]
    among = index.directory.listed & (scores >= _FOUND)
    return list(map(int, NameMap(index.directory, scores).nearest(len(scores), among)))


def _passes(item: TableRef | Document, wanted: BrowseFilter) -> bool:
    """An entry without a source is about every source."""
    if isinstance(item, Document):
        content = item.content
        is_in_source = not (wanted.source and content.source) or wanted.source == content.source
        return is_in_source and not wanted.schema_ and wanted.kind in (None, "", content.kind)
    database, schema, _ = (part.casefold() for part in item.table)
    is_in_schema = (wanted.schema_ or "").casefold() in ("", schema, f"{database}.{schema}")
    return is_in_schema and wanted.source in (None, "", item.source) and wanted.kind in (None, "", "table")
