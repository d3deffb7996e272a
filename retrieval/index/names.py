"""A workspace's names: for listing in a map, and for rewriting questions in its own words."""

from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from matching.rewriting import QuestionRewriter
from matching.thesaurus import general_thesaurus
from matching.words import terms
from retrieval.entries.documents import Document
from retrieval.entries.index import EntryIndex
from retrieval.packing import markdown
from schema_recall.joins import TableRef
from schema_recall.ranking import SchemaIndex
from schema_recall.ranking.arrays import Integers
from sql_analysis import quote_name

_LONGEST_TITLE = 60


class DirectoryGroup(NamedTuple):
    kind: str  # "table", or an entry's
    source: str | None
    schema: str
    size: int  # the tokens of its heading


class Directory:
    """Every name that a map may list: a row for each table by its number, then one for each entry.

    A name is worked out when it is first listed, so a new directory is ready at once.
    """

    def __init__(self, schema: SchemaIndex, entries: EntryIndex) -> None:
        self._schema, self._entries, self._documents = schema, entries, entries.documents
        self.tables = len(schema.tables)  # rows below this are tables
        self.listed = np.concatenate([schema.visible, entries.searchable])
        self.mapped = np.concatenate([schema.visible, entries.searchable & ~entries.helpers])
        self.group_of = np.concatenate(
            [schema.schema_of, len(schema.merged.schema_starts) + entries.facts["kind"]]
        )
        self.group_sizes = np.bincount(self.group_of, self.mapped).astype(np.intp)
        self._names = np.empty(len(self.listed), object)
        self._sizes = np.full(len(self.listed), -1, np.intp)
        self._groups: dict[int, DirectoryGroup] = {}

    def item(self, row: int) -> TableRef | Document:
        return self._schema.ref(row) if row < self.tables else self._documents[row - self.tables]

    def rows(self, tables: list[TableRef], keys: list[str]) -> Integers:
        of_entries = (self.tables + row for row in map(self._entries.row, keys) if row is not None)
        rows = chain(map(self._schema.number, tables), of_entries)
        return np.array([row for row in rows if row is not None and self.mapped[row]], np.intp)

    def names(self, rows: Integers) -> tuple[list[str], Integers]:
        """Return these rows' names and token counts."""
        for row in rows[self._sizes[rows] < 0].tolist():
            name = self._name(row)
            self._names[row], self._sizes[row] = name, markdown.size(name)
        return self._names[rows].tolist(), self._sizes[rows]

    def group(self, row: int) -> DirectoryGroup:
        if (number := self.group_of.item(row)) not in self._groups:
            if isinstance(item := self.item(row), TableRef):
                place = ".".join(quote_name(part, self._dialect(row)) for part in item.table[:2] if part)
                kind, source, schema = "table", item.source, markdown.one_line(place)
            else:
                kind, source, schema = item.content.kind, "", ""
            size = markdown.size(markdown.group_heading(kind, source, schema))
            self._groups[number] = DirectoryGroup(kind, source or None, schema, size)
        return self._groups[number]

    def _name(self, row: int) -> str:
        if row >= self.tables:
            content = self._documents[row - self.tables].content
            return _entry_name(content.key, content.title)
        name = quote_name(self._schema.tables[row].name, self._dialect(row))
        return markdown.one_line(name) + " (deprecated)" * (row in self._schema.successors)

    def _dialect(self, row: int) -> str:
        return self._schema.source(row).catalog.dialect


def rewriter_of(schema: SchemaIndex, entries: EntryIndex) -> QuestionRewriter:
    definitions = [document.spellings for document in entries.where(entries.facts["definition"])]
    return QuestionRewriter(
        general_thesaurus().with_definitions(definitions),
        [spellings[0] for spellings in definitions],
        chain(schema.vocabulary.words_in_use, sorted(entries.words)),
    )


@lru_cache(maxsize=20_000)
def _entry_name(key: str, title: str) -> str:
    is_implied = set(terms(title)) <= set(terms(key))
    return key if is_implied else f"{key} ({markdown.shortened(title, _LONGEST_TITLE)})"
