"""The entries that one caller may be served, arranged for search. Word statistics cover these alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple, Self, TypeVar
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from matching.embedders import Vectors
from matching.words import Phrase
from retrieval.entries.documents import Document
from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Integers

K = TypeVar("K", bound=Hashable)

# BM25's usual constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


class Posting(NamedTuple):
    """The documents that hold one term, and what it counts for in each."""

    rows: NDArray[np.intp]
    bm25: Vectors
    share_of_name: Vectors


class EntryIndex:
    """The documents by key. Of those that an `earlier` index has, it takes the words and vectors from it."""

    def __init__(
        self, documents: Iterable[Document], vectors: Mapping[UUID, Vectors], earlier: Self | None = None
    ) -> None:
        self.documents: Sequence[Document] = sorted(documents, key=attrgetter("content.key"))
        count = len(self.documents)
        self._rows = dict(zip(self.documents, range(count), strict=True))
        self._numbers: dict[str, int] = dict(earlier._numbers) if earlier else {}
        # Three rows each: a document's row, a term's number, and its count or the place of its name.
        self._terms: Integers = np.zeros((3, 0), np.int32)
        self._name_terms = self._terms
        self.embedded = np.zeros(count, bool)
        self.vectors: Vectors = np.zeros((count, 0), np.float32)
        self._read(self._take_over(earlier) if earlier else range(count))
        self._add_vectors(vectors)

        self.searchable = np.array([not document.is_join for document in self.documents], bool)
        sources: dict[str | None, int] = {None: 0}
        self.source_numbers = np.array(
            [sources.setdefault(document.content.source, len(sources)) for document in self.documents],
            np.intp,
        )
        self._weigh()
        self._postings: dict[str, Posting] = {}

    def _take_over(self, earlier: Self) -> list[int]:
        """Copy what it knows of these documents, and return the rows of the others."""
        moved = np.fromiter(map(self._rows.get, earlier.documents, repeat(-1)), np.int32)
        was = np.full(len(self.documents), -1)
        was[moved[moved >= 0]] = np.flatnonzero(moved >= 0)
        self._terms, self._name_terms = _moved(earlier._terms, moved), _moved(earlier._name_terms, moved)
        if earlier.documents:
            self.embedded, self.vectors = (
                earlier.embedded[was] & (was >= 0),
                earlier.vectors.take(was, axis=0),
            )
            self.vectors[was < 0] = 0
        return np.flatnonzero(was < 0).tolist()

    def _read(self, rows: Iterable[int]) -> None:
        terms: list[int] = []
        name_terms: list[int] = []
        for row in rows:
            document = self.documents[row]
            for term, count in () if document.is_join else document.term_counts.items():
                terms += row, self._numbers.setdefault(term, len(self._numbers)), count
            for place, name in enumerate(() if document.is_join else document.names.values()):
                for term in sorted(name):
                    name_terms += row, self._numbers[term], place
        self._terms, self._name_terms = _extended(self._terms, terms), _extended(self._name_terms, name_terms)

    def _add_vectors(self, vectors: Mapping[UUID, Vectors]) -> None:
        for row in np.flatnonzero(~self.embedded).tolist():
            if (vector := vectors.get(self.documents[row].revision_id)) is not None:
                if not self.vectors.shape[1]:
                    self.vectors = np.zeros((len(self.documents), len(vector)), np.float32)
                self.vectors[row], self.embedded[row] = vector, True

    def _weigh(self) -> None:
        count, (rows, terms, counts) = len(self.documents), self._terms
        holders = np.bincount(terms, minlength=len(self._numbers)).clip(min=1)
        rarity = np.log1p((count - holders + 0.5) / (holders + 0.5)) / np.log1p((count - 0.5) / 1.5)
        self._rarity: dict[str, float] = dict(
            zip(self._numbers, (rarity if count else holders).tolist(), strict=True)
        )
        self._weights = np.bincount(rows, rarity[terms], count)
        lengths = np.bincount(rows, counts, count).astype(np.float32)
        relative_lengths = lengths * count / max(lengths.sum(), 1)
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths)
        # The terms of a name lie side by side.
        rows, terms, places = self._name_terms
        names = np.cumsum(np.diff(rows, prepend=-1).astype(bool) | np.diff(places, prepend=-1).astype(bool))
        self._name_rarity = np.bincount(names, rarity[terms])[names]

    def rarity(self, terms: Iterable[str]) -> float:
        """The sum over these terms, of which one that a single document holds, or none, counts 1."""
        return sum([self._rarity.get(term, 1.0) for term in terms])

    def weight(self, row: int) -> float:
        """The rarity of all that a document says."""
        return float(self._weights[row]) or 1

    def rows_with(self, term: str) -> list[int]:
        return posting.rows.tolist() if (posting := self.posting(term)) else []

    def posting(self, term: str) -> Posting | None:
        """Worked out on first use, so that a new index is ready at once."""
        if term not in self._postings and (number := self._numbers.get(term)) is not None:
            rows, _, counts = self._terms[:, np.flatnonzero(self._terms[1] == number)]
            if not len(rows):
                return None
            in_names = np.flatnonzero(self._name_terms[1] == number)
            shares = np.zeros(len(self.documents))
            np.maximum.at(shares, self._name_terms[0, in_names], 1 / self._name_rarity[in_names])
            rarity = self._rarity[term]
            self._postings[term] = Posting(
                rows.astype(np.intp),
                (rarity * counts / (counts + self._damping[rows])).astype(np.float32),
                (rarity * shares[rows]).astype(np.float32),
            )
        return self._postings.get(term)

    @cached_property
    def by_key(self) -> dict[str, Document]:
        return {document.content.key: document for document in self.documents}

    @cached_property
    def helpers(self) -> NDArray[np.bool_]:
        return np.array([document.is_helper for document in self.documents], bool)

    @property
    def without_vector(self) -> list[Document]:
        return [self.documents[row] for row in np.flatnonzero(~self.embedded).tolist()]

    @cached_property
    def pinned(self) -> list[Document]:
        return sorted(
            (c for c in self.documents if c.content.pinned), key=lambda document: -document.content.importance
        )

    @cached_property
    def rules(self) -> dict[TableRef, list[Document]]:
        return self._grouped(lambda document: document.governs)

    @cached_property
    def corrections(self) -> dict[str, list[Document]]:
        return self._grouped(lambda document: document.corrects)

    @cached_property
    def meanings(self) -> dict[Phrase, list[Document]]:
        return self._grouped(lambda document: document.names if document.is_definition else ())

    def _grouped(self, keys_of: Callable[[Document], Iterable[K]]) -> dict[K, list[Document]]:
        groups = defaultdict(list)
        for document in self.documents:
            for key in keys_of(document):
                groups[key].append(document)
        return dict(groups)


def _moved(table: Integers, rows: Integers) -> Integers:
    """Return the columns whose documents have a new row, with that row."""
    kept = table.compress(rows[table[0]] >= 0, axis=1)
    kept[0] = rows[kept[0]]
    return kept


def _extended(table: Integers, triples: list[int]) -> Integers:
    return np.concatenate([table, np.array(triples, np.int32).reshape(-1, 3).T], axis=1).copy("C")
