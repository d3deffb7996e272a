"""Each table's probability of being needed, allowing that the best sets may read the question wrongly."""

from collections.abc import Iterator, Mapping

import numpy as np

from schema_recall.ranking.arrays import Features, Floats
from schema_recall.ranking.evidence import TableEvidence
from schema_recall.ranking.question import Question
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.shortlist import Shortlist

# The probability that is shared out among the tables for each kind of claim.
_SUGGESTED, _FOR_A_TERM = 0.5, 0.4
_SHARPNESS = 11  # a table that fits better by 0.1 gets three times the share
_FLOOR = 1e-3  # of a share, before its logarithm is taken


def runner_up_features(
    question: Question, evidence: TableEvidence, in_sets: Floats, penalties: Floats
) -> Features:
    """`in_sets` is each table's probability by the sets alone."""
    pairs, names, whole = evidence.pairs, evidence.covers["name"], _fit(evidence)
    in_sets = in_sets.clip(0, 1)
    words = evidence.importance / evidence.importance.max() * [word.is_plain for word in question.words]
    by_others = in_sets * (1 - np.eye(len(in_sets), dtype=np.float32))
    likely = in_sets / in_sets.sum()
    joined = np.maximum(pairs["joined"], pairs["inferred"])
    covers = evidence.covers["anywhere"]
    unexplained = np.maximum(covers - (covers * in_sets[:, None]).max(axis=0), 0) @ words
    logs = {
        "sets": in_sets,
        "not_sets": 1 - in_sets,
        "whole": _shares(whole[:, None], penalties)[:, 0],
        "word": (words * names * _shares(names + whole[:, None] / 2, penalties)).max(axis=1),
        "source": (pairs["same_source"] > 0) @ likely,
        "schema": pairs["same_schema"] @ likely,
    }
    features = {name: np.log(share + _FLOOR) for name, share in logs.items()}
    return features | {
        "bias": np.ones(len(in_sets)),
        "length": np.full(len(in_sets), np.log1p(words.sum())),
        "unexplained": unexplained,
        "joins": np.log1p(joined @ in_sets),
        "shared_key": (pairs["shared_key"] * by_others).max(axis=1),
    }


def claims(
    question: Question,
    index: SchemaIndex,
    listed: Shortlist,
    evidence: TableEvidence,
    penalties: Floats,
    suggested: Mapping[int, float],
) -> Floats:
    """Return each table's probability for an entry that suggests it, or a term that it fits best."""
    names, whole = evidence.covers["name"], _fit(evidence)

    def each_claim() -> Iterator[Floats]:
        yield _SUGGESTED * np.array([[suggested.get(table, 0)] for table in listed.tables.tolist()])
        for term in filter(lambda term: term.words, question.terms):
            has = evidence.covers["anywhere"][:, term.words].mean(axis=1)
            cosines = 0 if term.vector is None else index.table_vectors[listed.tables] @ term.vector
            fits = cosines + (names[:, term.words].mean(axis=1) + has + whole) / 2
            yield _FOR_A_TERM * has[:, None] * _shares(fits[:, None], penalties)

    best: Floats = np.hstack(list(each_claim())).max(axis=1)
    return best


def _fit(evidence: TableEvidence) -> Floats:
    named = evidence.covers["name"] @ evidence.importance
    return evidence.tables["vector"] + (evidence.tables["words"] + named) / 2


def _shares(fits: Floats, penalties: Floats) -> Floats:
    """Share out each column of `fits` among the tables."""
    log_odds = _SHARPNESS * fits + penalties[:, None]
    odds: Floats = np.exp(log_odds - log_odds.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds
