"""Fit the weights of a set's score, so that the needed set is the likeliest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from schema_recall.ranking.arrays import Floats, Integers
from schema_recall.ranking.evidence import TableEvidence
from schema_recall.ranking.scoring import SIZE_FEATURES, score
from schema_recall.ranking.sets import MAX_SIZE, search
from schema_recall.ranking.weights import Weights

RIVALS = 40
PENALTY = 0.5
# Any reasonable guess will do: it only picks the first round's rivals.
FIRST_GUESS = Weights(
    each={},
    mean={"vector": 10, "words": 3},
    pairs={"joined": 2, "inferred": 2, "same_source": 6},
    covers={"anywhere": {"rare": 6}},
    sizes={"size": -7},
    columns={},
    confidence={},
    runners_up={},
)

Name = tuple[str, ...]


@dataclass(frozen=True)
class Contest:
    """The needed set (row 0) against a sample of others."""

    features: Floats
    offsets: Floats  # a sampled set stands for those like it that were not sampled


def contest(
    evidence: TableEvidence, needed: Sequence[int], weights: Weights, rng: np.random.Generator
) -> Contest:
    scores = score(evidence, weights)
    sets = search(scores)
    right = np.isin(np.arange(len(scores.each)), needed)
    wrong = np.flatnonzero((sets.members != right).any(axis=1))
    eagerness = np.sqrt(sets.probabilities[wrong].astype(float)) + 1e-12
    inclusion = np.minimum(1, RIVALS * eagerness / eagerness.sum())
    # Systematic sampling: each set has its probability of inclusion, and there are never more than RIVALS.
    sampled = np.flatnonzero(np.diff(np.floor(np.cumsum([rng.random(), *inclusion]))))[:RIVALS]
    features = _set_features(evidence, np.vstack([right, sets.members[wrong[sampled]]]), scores.pairs)
    padding = RIVALS - len(sampled)
    offsets = np.concatenate([[0], -np.log(inclusion[sampled]), np.full(padding, -1e4)])
    return Contest(np.pad(features - features[0], ((0, padding), (0, 0))), offsets.astype(np.float32))


def feature_names(evidence: TableEvidence) -> list[Name]:
    return [
        *(("each", name) for name in evidence.tables),
        *(("mean", name) for name in evidence.tables),
        *(("pairs", name) for name in evidence.pairs),
        *(("covers", cover, name) for cover in evidence.covers for name in evidence.words),
        *(("sizes", name) for name in SIZE_FEATURES),
    ]


def fit(contests: Sequence[Contest], penalty: Floats, start: Floats | None = None) -> Floats:
    """Newton's method on the negative log likelihood, plus `penalty` times each weight's square."""
    features = np.stack([contest.features for contest in contests])
    offsets = np.stack([contest.offsets for contest in contests])
    flat = features.reshape(-1, features.shape[2])

    def loss_at(vector: Floats) -> tuple[float, Floats]:
        scores = (flat @ vector.astype(np.float32)).reshape(offsets.shape) + offsets
        totals = np.logaddexp.reduce(scores, axis=1)
        return float(totals.sum(dtype=float) + penalty @ vector**2), np.exp(scores - totals[:, None])

    vector = np.zeros(len(penalty)) if start is None else start
    loss, probabilities = loss_at(vector)
    while True:
        expected = (probabilities[:, None] @ features)[:, 0]
        likely = np.flatnonzero(probabilities > 1e-4)
        spread = (flat[likely] - expected[likely // probabilities.shape[1]]) * np.sqrt(
            probabilities.ravel()[likely, None]
        )
        step = np.linalg.solve(
            spread.T @ spread + np.diag(2 * penalty), expected.sum(axis=0) + 2 * penalty * vector
        )
        while (trial := loss_at(vector - step))[0] > loss + 1e-2:
            step /= 2
        vector, gain, (loss, probabilities) = vector - step, loss - trial[0], trial
        if gain < 1e-4 * len(contests):
            return vector


def as_weights(names: Sequence[Name], vector: Floats) -> Weights:
    tree: dict = {}
    for (*groups, name), value in zip(names, vector.tolist(), strict=True):
        branch = tree
        for group in groups:
            branch = branch.setdefault(group, {})
        branch[name] = round(value, 3)
    return replace(FIRST_GUESS, **tree)


def _set_features(evidence: TableEvidence, members: np.ndarray, pair_scores: Floats) -> Floats:
    sizes = members.sum(axis=1)
    tables = members @ np.array(list(evidence.tables.values()), np.float32).T
    # Each set's tables, padded by repeating its first.
    listed = np.argsort(~members, axis=1, kind="stable")[:, :MAX_SIZE]
    listed = np.where(np.arange(listed.shape[1]) < sizes[:, None], listed, listed[:, :1])
    covers = np.stack(list(evidence.covers.values()), axis=1)[listed].max(axis=1)
    covered = (covers @ np.array(list(evidence.words.values())).T).reshape(len(members), -1)
    by_size = np.array(list(SIZE_FEATURES.values())).T[sizes - 1]
    pairs = _spanning_trees(listed, sizes, pair_scores, np.stack(list(evidence.pairs.values()), axis=2))
    return np.hstack([tables, tables / sizes[:, None], pairs, covered, by_size], dtype=np.float32)


def _spanning_trees(listed: Integers, sizes: Integers, scores: Floats, features: Floats) -> Floats:
    """Prim's algorithm on every set at once. Gives the summed features of each tree's pairs."""
    rows, width = np.arange(len(listed)), listed.shape[1]
    among = scores[listed[:, :, None], listed[:, None, :]]
    inside = np.tile(np.arange(width) == 0, (len(listed), 1))
    real = np.arange(width) < sizes[:, None]
    total = np.zeros((len(listed), features.shape[2]), np.float32)
    for size in range(1, sizes.max()):
        crossing = np.where(inside[:, :, None] & (real & ~inside)[:, None, :], among, -np.inf)
        start, end = np.divmod(crossing.reshape(len(listed), -1).argmax(axis=1), width)
        total += features[listed[rows, start], listed[rows, end]] * (sizes > size)[:, None]
        inside[rows, end] = True
    return total
