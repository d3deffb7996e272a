"""All of a workspace's sources as one set of arrays. It is never searched without a caller's mask."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from schema_recall.ranking.arrays import Grouped, Integers, PackedVectors, Records
from schema_recall.ranking.postings import NO_WORD, PHRASE, POSTING
from schema_recall.ranking.segment import COLUMN, TABLE, IndexSegment
from schema_recall.ranking.source_index import GONE, SourceIndex
from schema_recall.ranking.vocabulary import WordList


class MergedIndex:
    """Tables are numbered source by source and, inside one, schema by schema."""

    def __init__(self, sources: Sequence[SourceIndex]) -> None:
        self.sources = sorted(sources, key=lambda source: source.catalog.name)
        self.tables = [table for source in self.sources for table in source.tables]
        count, sizes = len(self.tables), [len(source.tables) for source in self.sources]
        self.firsts = list(accumulate(sizes, initial=0))[:-1]
        self.source_of = np.repeat(np.arange(len(sizes)), sizes)
        schemas: dict[object, int] = {}
        places = (
            (source, table.database, table.schema) for source in self.sources for table in source.tables
        )
        self.schema_of = np.array([schemas.setdefault(place, len(schemas)) for place in places], np.intp)
        self.schema_starts = np.searchsorted(self.schema_of, np.arange(len(schemas)))

        segments = [segment for source in self.sources for segment in source.segments]
        numbers = [
            np.where((own := source.places(segment)) == GONE, GONE, own + first)
            for source, first in zip(self.sources, self.firsts, strict=True)
            for segment in source.segments
        ]
        rows = _rows_by_number(numbers, count)
        self.facts = np.concatenate([np.zeros(0, TABLE), *(each.facts for each in segments)])[rows]
        self.schema_widths = np.bincount(self.schema_of, self.facts["width"])
        table_vectors = PackedVectors.joined([each.table_vectors for each in segments])
        self.table_vectors = table_vectors.unpack(rows)
        self.is_embedded = table_vectors.scales[rows] > 0
        self.column_vectors = PackedVectors.joined([each.column_vectors for each in segments])
        self.words, word_numbers = _merge_words(segments)

        columns, phrases, postings = [np.zeros(0, COLUMN)], [np.zeros(0, PHRASE)], [np.zeros(0, POSTING)]
        first_vector = 0
        for segment, tables, words in zip(segments, numbers, word_numbers, strict=True):
            columns.append(_renumbered(segment.columns, tables))
            columns[-1]["vector"] += first_vector
            first_vector += len(segment.column_vectors.scales)
            phrases.append(_renumbered(segment.phrases, tables))
            phrases[-1]["words"] = words[phrases[-1]["words"]]
            postings.append(_renumbered(segment.postings, tables))
            postings[-1]["word"] = words[postings[-1]["word"]]
        self.columns = Grouped.by(np.concatenate(columns), "table", count)
        self.phrases = Grouped.by(np.concatenate(phrases), "table", count)
        self.postings = Grouped.by(np.concatenate(postings), "word", len(self.words.words))

    @property
    def nbytes(self) -> int:
        """Of its arrays and those of its segments."""
        segments = (segment for source in self.sources for segment in source.segments)
        return sum(
            getattr(part, "nbytes", 0) for part in (*vars(self).values(), self.words.vectors, *segments)
        )


def _rows_by_number(numbers: Sequence[Integers], count: int) -> Integers:
    """For each table, its row among those of all the segments."""
    every = np.concatenate([np.zeros(0, np.intp), *numbers])
    rows = np.zeros(count, np.intp)
    rows[every[every != GONE]] = np.flatnonzero(every != GONE)
    return rows


def _renumbered(records: Records, numbers: Integers) -> Records:
    tables = numbers[records["table"]]
    kept = records.take(np.flatnonzero(tables != GONE))
    kept["table"] = tables[tables != GONE]
    return kept


def _merge_words(segments: Sequence[IndexSegment]) -> tuple[WordList, list[Integers]]:
    """With the new numbers of each segment's words. The last one is NO_WORD, which so maps to itself."""
    numbers: dict[str, int] = {}
    own = [[numbers.setdefault(word, len(numbers)) for word in each.contents.words] for each in segments]
    packed = PackedVectors.joined([each.word_vectors for each in segments])
    rows = np.zeros(len(numbers), np.intp)
    embedded_last = np.argsort(packed.scales > 0, kind="stable")
    rows[np.array([number for each in own for number in each], np.intp)[embedded_last]] = embedded_last
    return WordList(tuple(numbers), packed.unpack(rows)), [np.array([*each, NO_WORD]) for each in own]
