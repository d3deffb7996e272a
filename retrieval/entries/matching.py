"""How well each entry matches a question: a cheap pass over all, then a close look at the best."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import exp, log1p

import numpy as np

from matching.embedders import Vectors
from retrieval.entries.cards import Card, Query
from retrieval.entries.shelf import Shelf

CANDIDATES = 80
_SOURCE_VOTERS = 15

# A logistic regression; benchmarks/fit_entries.py reproduces it.
WEIGHTS = {
    "meaning": 1.78,
    "words": 0.79,
    "name": 1.65,
    "name_missed": -1.78,
    "word_pairs": 0.38,
    "detail": 0.83,
    "lead": 3.71,
    "source": 1.65,
}
INTERCEPT = -6.81


@dataclass(frozen=True, slots=True)
class Match:
    card: Card
    signals: dict[str, float]  # before weighting
    named: bool  # the question says its title or a synonym, word for word
    name_share: float  # of its best name, the part that the question has
    question_share: float  # of the question, the part that it has
    cosine: float | None

    @property
    def log_odds(self) -> float:
        return INTERCEPT + sum(WEIGHTS[name] * value for name, value in self.signals.items())


def match_entries(query: Query, shelf: Shelf) -> list[Match]:
    """The candidates, best first."""
    if not shelf.cards:
        return []
    bm25, name_shares = _word_scores(query, shelf)
    has_vector = shelf.embedded & (query.vector is not None)
    cosines = shelf.vectors @ query.vector if query.vector is not None and has_vector.any() else 0 * bm25
    # An entry without a vector yet is not held back for it: its words stand in.
    meanings = np.where(has_vector, cosines, 0.25 * bm25 + 0.35 * name_shares)
    first_scores = meanings + 0.5 * bm25 + 0.5 * name_shares
    agreement = _source_agreement(first_scores, shelf)
    rows = _best_rows(np.where(first_scores > 0, first_scores + agreement, 0), CANDIDATES)

    cards = [shelf.cards[row] for row in rows]
    shared = [query.terms.intersection(card.term_counts) for card in cards]
    fits = [
        shelf.rarity(terms) / (shelf.rarity(card.term_counts) or 1)
        + float(0.5 * name_shares[row] + 0.5 * meanings[row] + agreement[row])
        for row, card, terms in zip(rows, cards, shared, strict=True)
    ]
    leads = _leads(shared, fits, shelf)
    question_rarity = shelf.rarity(query.terms) or 1
    matches = [
        Match(
            card,
            {
                "meaning": float(meanings[row]),
                "words": float(bm25[row]),
                **_name_signals(query, card, terms, shelf),
                "lead": lead,
                "source": float(agreement[row]),
            },
            named=any(name_terms and query.says(name) for name, name_terms in card.names.items()),
            name_share=float(name_shares[row]),
            question_share=shelf.rarity(terms) / question_rarity,
            cosine=float(cosines[row]) if has_vector[row] else None,
        )
        for row, card, terms, lead in zip(rows, cards, shared, leads, strict=True)
    ]
    return sorted(matches, key=lambda match: -match.log_odds)


def _word_scores(query: Query, shelf: Shelf) -> tuple[Vectors, Vectors]:
    """For every card: BM25 relative to the best, and about how much of a name of its the question has."""
    bm25, name_shares = np.zeros((2, len(shelf.cards)), np.float32)
    for term in sorted(query.terms):
        if posting := shelf.posting(term):
            bm25[posting.rows] += posting.bm25
            name_shares[posting.rows] += posting.share_of_name
    return bm25 / (bm25.max() or 1), np.minimum(name_shares, 1)


def _source_agreement(scores: Vectors, shelf: Shelf) -> Vectors:
    """For every card, its source's share of the best matches. One without a source agrees with any."""
    voters = _best_rows(scores, _SOURCE_VOTERS)
    votes = np.zeros(shelf.source_numbers.max() + 1, np.float32)
    np.add.at(votes, shelf.source_numbers[voters], np.exp(3 * scores[voters]))
    votes[0] = 0
    shares = votes / (votes.sum() or 1)
    shares[0] = shares.max() or 1
    agreement: Vectors = shares[shelf.source_numbers]
    return agreement


def _best_rows(scores: Vectors, count: int) -> list[int]:
    floor = np.partition(scores, -count)[-count] if len(scores) > count else 0
    rows = np.flatnonzero((scores >= floor) & (scores > 0))
    return [int(row) for row in rows[np.argsort(-scores[rows], kind="stable")[:count]]]


def _leads(shared: list[frozenset[str]], fits: list[float], shelf: Shelf) -> list[float]:
    """How near each card is to being the best one for some rare word of the question.

    A question that uses three terms needs three definitions, not ten variants of its most striking one.
    """
    best: dict[str, float] = defaultdict(lambda: -np.inf)
    for terms, fit in zip(shared, fits, strict=True):
        for term in terms:
            best[term] = max(best[term], fit)
    return [
        max((exp(4 * (fit - best[term])) * shelf.rarity([term]) for term in terms), default=0.0)
        for terms, fit in zip(shared, fits, strict=True)
    ]


def _name_signals(query: Query, card: Card, shared: frozenset[str], shelf: Shelf) -> dict[str, float]:
    """The signals of whichever of its names the question comes closest to."""
    options = [
        {
            "name": log1p(shelf.rarity(terms)) if query.says(name) else 0.0,
            "name_missed": log1p(shelf.rarity(terms - shared)),
            "word_pairs": log1p(len(query.word_pairs.intersection(pairwise(name)))),
            "detail": log1p(shelf.rarity(shared - terms)),
        }
        for name, terms in (card.names or {(): frozenset[str]()}).items()
    ]
    return max(options, key=lambda signals: signals["name"] + signals["word_pairs"] - signals["name_missed"])
