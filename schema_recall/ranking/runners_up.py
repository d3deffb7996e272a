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


def runner_up_features(evidence: TableEvidence, in_sets: Floats) -> Features:
    """Return the signals that correct `in_sets`, each table's probability by the sets alone."""
    pairs, in_sets = evidence.pairs, in_sets.clip(0, 1)
    likely = in_sets / in_sets.sum()
    shares = [in_sets, 1 - in_sets, (pairs["same_source"] > 0) @ likely, pairs["same_schema"] @ likely]
    sharing = pairs["shared_key"] * in_sets
    np.fill_diagonal(sharing, 0)
    return {
        **dict(zip(("sets", "not_sets", "source", "schema"), np.log(np.array(shares) + _FLOOR), strict=True)),
        "bias": np.ones(len(in_sets)),
        "length": np.full(len(in_sets), np.log(1 / evidence.importance.max())),
        "joins": np.log1p((pairs["joined"] + pairs["inferred"]) @ in_sets),
        "shared_key": sharing.max(axis=1),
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
    if not (suggested or question.terms):
        return np.zeros(len(listed.tables), np.float32)
    names = evidence.covers["name"]
    whole = evidence.tables["vector"] + (evidence.tables["words"] + names @ evidence.importance) / 2

    def each_claim() -> Iterator[Floats]:
        yield _SUGGESTED * np.array([[suggested.get(table, 0)] for table in listed.tables.tolist()])
        for term in filter(lambda term: term.words, question.terms):
            has = evidence.covers["anywhere"][:, term.words].mean(axis=1)
            cosines = 0 if term.vector is None else index.table_vectors[listed.tables] @ term.vector
            fits = cosines + (names[:, term.words].mean(axis=1) + has + whole) / 2
            yield _FOR_A_TERM * has[:, None] * _shares(fits[:, None], penalties)

    best: Floats = np.hstack(list(each_claim())).max(axis=1)
    return best


def _shares(fits: Floats, penalties: Floats) -> Floats:
    """Share out each column of `fits` among the tables."""
    log_odds = _SHARPNESS * fits + penalties[:, None]
    odds: Floats = np.exp(log_odds - log_odds.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds
