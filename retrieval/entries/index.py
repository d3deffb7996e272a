"""The entries that one caller may be served, arranged for search. Word statistics cover these alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple, Self, TypeVar
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from matching.embedders import Vectors
from retrieval.entries.documents import Document
from schema_recall.ranking.arrays import Integers, Records

K = TypeVar("K", bound=Hashable)

# BM25's usual constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75

_KEY = attrgetter("key")
_FLAGS = ("searchable", "definition", "helper", "pinned", "row_policy", "embedded")
_FACTS = np.dtype([("source", np.intp), ("kind", np.intp), *((flag, bool) for flag in _FLAGS)], align=True)


class Posting(NamedTuple):
    """The documents that hold one term, and what it counts for in each."""

    rows: NDArray[np.intp]
    bm25: Vectors
    share_of_name: Vectors


class EntryIndex:
    """The documents in the order of their keys.

    Given an `earlier` index, it reads only the documents that have come or gone since, and copies the rest.
    """

    def __init__(
        self, documents: Iterable[Document], vectors: Mapping[UUID, Vectors], earlier: Self | None = None
    ) -> None:
        wanted, had = set(documents), earlier._rows.keys() if earlier else set[Document]()
        new, gone = sorted(wanted - had, key=_KEY), had - wanted
        by_key = dict(earlier.by_key) if earlier else {}
        for document in gone:
            del by_key[document.key]
        by_key |= {document.key: document for document in new}
        self.by_key: dict[str, Document] = {key: by_key[key] for key in sorted(by_key)}
        self.documents: Sequence[Document] = list(self.by_key.values())
        self._rows: dict[Document, int] = {document: row for row, document in enumerate(self.documents)}

        def grouped(name: str, keys_of: Callable[[Document], Iterable[K]]) -> dict[K, list[Document]]:
            return _regrouped(getattr(earlier, name, {}), gone, new, keys_of)

        self.rules = grouped("rules", lambda each: each.governs)
        self.corrections = grouped("corrections", lambda each: each.corrects)
        self.meanings = grouped("meanings", lambda each: each.names if each.is_definition else ())
        self.of_entry = grouped("of_entry", lambda each: [each.entry_id])
        self.words: Counter[str] = earlier.words.copy() if earlier else Counter()
        self.words.update(word for document in new for word in document.words)
        self.words -= Counter(word for document in gone for word in document.words)

        self._numbers: dict[str, int] = dict(earlier._numbers) if earlier else {}  # of terms
        self._codes: dict[str | None, int] = (
            dict(earlier._codes) if earlier else {None: 0}
        )  # of sources, kinds
        # Three rows each: a document's row, a term's number, and its count or the place of its name.
        self._terms: Integers = np.zeros((3, 0), np.int32)
        self._name_terms = self._terms
        self.facts: Records = np.zeros(len(self.documents), _FACTS)
        self.vectors: Vectors = np.zeros((len(self.documents), 0), np.float32)
        if earlier and earlier.documents:
            self._take_over(earlier)
        self.searchable: NDArray[np.bool_] = self.facts["searchable"]
        self.embedded: NDArray[np.bool_] = self.facts["embedded"]
        self.helpers: NDArray[np.bool_] = self.facts["helper"]
        self.source_numbers: NDArray[np.intp] = self.facts["source"]
        self._read(new)
        self._add_vectors(vectors)
        self._weigh()
        self._postings: dict[str, Posting] = {}
        self.pinned = sorted(self.where(self.facts["pinned"]), key=lambda each: -each.content.importance)

    def _take_over(self, earlier: Self) -> None:
        moved = np.fromiter(map(self._rows.get, earlier.documents, repeat(-1)), np.int32)
        was = np.full(len(self.documents), -1)
        was[moved[moved >= 0]] = np.flatnonzero(moved >= 0)
        self._terms, self._name_terms = _moved(earlier._terms, moved), _moved(earlier._name_terms, moved)
        self.facts, self.vectors = earlier.facts.take(was), earlier.vectors.take(was, axis=0)
        self.vectors[was < 0] = 0

    def _read(self, documents: Iterable[Document]) -> None:
        terms: list[int] = []
        name_terms: list[int] = []
        for document in documents:
            row, content = self._rows[document], document.content
            self.facts[row] = (
                self._codes.setdefault(content.source, len(self._codes)),
                self._codes.setdefault(content.kind, len(self._codes)),
                not document.is_join,
                document.is_definition,
                document.is_helper,
                content.pinned,
                getattr(content, "topic", "") == "row-policy",
                False,
            )
            for term, times in () if document.is_join else document.term_counts.items():
                terms += row, self._numbers.setdefault(term, len(self._numbers)), times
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

    def row(self, key: str) -> int | None:
        return self._rows[self.by_key[key]] if key in self.by_key else None

    def where(self, mask: NDArray[np.bool_]) -> list[Document]:
        return [self.documents[row] for row in np.flatnonzero(mask).tolist()]


def _regrouped(
    groups: Mapping[K, list[Document]],
    gone: Collection[Document],
    new: Iterable[Document],
    keys_of: Callable[[Document], Iterable[K]],
) -> dict[K, list[Document]]:
    added = defaultdict[K, list[Document]](list, {key: [] for each in gone for key in keys_of(each)})
    for document in new:
        for key in keys_of(document):
            added[key].append(document)
    revised = dict(groups)
    for key, documents in added.items():
        if members := [*(each for each in revised.pop(key, ()) if each not in gone), *documents]:
            revised[key] = sorted(members, key=_KEY)
    return revised


def _moved(table: Integers, rows: Integers) -> Integers:
    """Return the columns whose documents have a new row, with that row."""
    kept = table.compress(rows[table[0]] >= 0, axis=1)
    kept[0] = rows[kept[0]]
    return kept


def _extended(table: Integers, triples: list[int]) -> Integers:
    return np.concatenate([table, np.array(triples, np.int32).reshape(-1, 3).T], axis=1).copy("C")
