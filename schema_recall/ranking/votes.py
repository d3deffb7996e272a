"""Approved queries that resemble the question vote for their tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from matching.spelling import spelled_out
from matching.words import stem
from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Floats, Integers
from schema_recall.ranking.question import Question
from schema_recall.ranking.schema_index import SchemaIndex

_SHARPNESS = 12  # a query that is 0.1 nearer counts about three times as much
_FAR = 0.35  # the similarity of a query that tells nothing


@dataclass(frozen=True, slots=True)
class Vote:
    tables: tuple[TableRef, ...]
    similarity: float  # the cosine between the two questions; 0 where there are no vectors
    question: str = ""


@dataclass(frozen=True)
class VoteCounts:
    """One row for each vote."""

    tables: list[set[int]]
    similarity: Floats  # from 0 for a far query to 1
    shares: Floats  # these add up to less than 1, and to little if every query is far
    words: Floats  # 1 where the vote's question has this question's word

    def chosen(self, candidates: Integers) -> Floats:
        """Votes by candidates."""
        positions = {table: position for position, table in enumerate(candidates.tolist())}
        chosen = np.zeros((len(self.tables), len(candidates)), np.float32)
        for row, tables in enumerate(self.tables):
            chosen[row, [positions[table] for table in tables if table in positions]] = 1
        return chosen


def count_votes(votes: Sequence[Vote], question: Question, rarity: Floats, index: SchemaIndex) -> VoteCounts:
    if not votes:
        none = np.zeros((0, len(rarity)), np.float32)
        return VoteCounts([], none[:, 0], none[:, 0], none)
    known = [(vote, {n for n in map(index.number, vote.tables) if n is not None}) for vote in votes]
    known = [(vote, tables) for vote, tables in known if tables]
    stems = [stem(word.text) for word in question.words]
    words = np.array([[word in _stems(vote.question) for word in stems] for vote, _ in known], np.float32)
    words = words.reshape(len(known), len(stems))
    overlap = words @ rarity / rarity.sum()
    cosines = np.array([vote.similarity for vote, _ in known], np.float32)
    nearness = np.where(cosines > 0, 0.75 * cosines + 0.25 * overlap, overlap) - _FAR
    odds = np.exp(_SHARPNESS * nearness)
    similarity = np.maximum(nearness, 0) / (1 - _FAR)
    return VoteCounts([tables for _, tables in known], similarity, odds / (odds.sum() + 10), words)


@lru_cache(maxsize=5_000)
def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, spelled_out(text)))
