"""The entries that one caller may be served, arranged for search. Word statistics cover these alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from math import log1p
from typing import NamedTuple, TypeVar
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from matching.embedders import Vectors
from retrieval.entries.cards import Card, Phrase
from schema_recall.joins import TableRef

K = TypeVar("K", bound=Hashable)

# BM25's usual constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


class Posting(NamedTuple):
    """The cards that hold one term, and what it counts for in each."""

    rows: NDArray[np.intp]
    bm25: Vectors
    share_of_name: Vectors


class Shelf:
    def __init__(self, cards: Iterable[Card], vectors: Mapping[UUID, Vectors]) -> None:
        self.cards: Sequence[Card] = sorted(cards, key=lambda card: card.key)
        self.by_key = {card.key: card for card in self.cards}
        self.embedded = np.array([card.revision_id in vectors for card in self.cards], bool)
        self.vectors = _stack([vectors.get(card.revision_id) for card in self.cards])
        sources: dict[str | None, int] = {None: 0}
        self.source_numbers = np.array(
            [sources.setdefault(card.content.source, len(sources)) for card in self.cards], np.intp
        )

        rows_by_term = defaultdict(list)
        for row, card in enumerate(self.cards):
            for term in card.term_counts:
                rows_by_term[term].append(row)
        self._rows_by_term = dict(rows_by_term)
        self._postings: dict[str, Posting] = {}
        self._weights: dict[int, float] = {}
        lengths = np.array([card.term_counts.total() for card in self.cards], np.float32)
        relative_lengths = lengths * len(lengths) / max(lengths.sum(), 1)
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths)
        self._rarity = {term: self._idf(len(rows)) / self._idf(1) for term, rows in rows_by_term.items()}

    def rarity(self, terms: Iterable[str]) -> float:
        """The sum over these terms, of which one that a single card holds, or none, counts 1."""
        return sum([self._rarity.get(term, 1.0) for term in terms])

    def weight(self, row: int) -> float:
        """The rarity of all that a card says."""
        if row not in self._weights:
            self._weights[row] = self.rarity(self.cards[row].term_counts) or 1
        return self._weights[row]

    def rows_with(self, term: str) -> list[int]:
        return self._rows_by_term.get(term, [])

    def posting(self, term: str) -> Posting | None:
        """Worked out on first use, so that a new shelf is ready at once."""
        if term not in self._postings and (rows := self.rows_with(term)):
            cards = [self.cards[row] for row in rows]
            counts = np.array([card.term_counts[term] for card in cards], np.float32)
            shares = [
                max((1 / self.rarity(name) for name in card.names.values() if term in name), default=0)
                for card in cards
            ]
            rarity = self._rarity[term]
            self._postings[term] = Posting(
                np.array(rows, np.intp),
                rarity * counts / (counts + self._damping[rows]),
                rarity * np.array(shares, np.float32),
            )
        return self._postings.get(term)

    def vectors_by_revision(self) -> dict[UUID, Vectors]:
        return {
            self.cards[row].revision_id: self.vectors[row] for row in np.flatnonzero(self.embedded).tolist()
        }

    @cached_property
    def pinned(self) -> list[Card]:
        return sorted((c for c in self.cards if c.content.pinned), key=lambda card: -card.content.importance)

    @cached_property
    def rules(self) -> dict[TableRef, list[Card]]:
        return self._grouped(lambda card: card.governs)

    @cached_property
    def corrections(self) -> dict[str, list[Card]]:
        return self._grouped(lambda card: card.corrects)

    @cached_property
    def meanings(self) -> dict[Phrase, list[Card]]:
        return self._grouped(lambda card: card.names if card.is_definition else ())

    def _grouped(self, keys_of: Callable[[Card], Iterable[K]]) -> dict[K, list[Card]]:
        groups = defaultdict(list)
        for card in self.cards:
            for key in keys_of(card):
                groups[key].append(card)
        return dict(groups)

    def _idf(self, holders: int) -> float:
        return log1p((len(self.cards) - holders + 0.5) / (holders + 0.5))


def _stack(vectors: list[Vectors | None]) -> Vectors:
    dimensions = next((len(vector) for vector in vectors if vector is not None), 0)
    matrix = np.zeros((len(vectors), dimensions), np.float32)
    for row, vector in enumerate(vectors):
        if vector is not None:
            matrix[row] = vector
    return matrix
