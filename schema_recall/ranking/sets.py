"""A query needs tables that join and that together cover the question, so sets of tables are scored.

A table's probability of being needed is the sum over the sets that hold it. That is how a bridge that
matches no word gets in, and why a second table for a word that is already covered does not.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from schema_recall.ranking.arrays import Floats, Integers, best

MAX_SIZE = 7
_BEAM = 32
_SPARE = 8
_MIN_PROBABILITY = 0.015
_NEVER = -100.0
_NEGLIGIBLE = 7.0  # larger sets are not tried once the best of a size is this far behind, in log odds


@dataclass(frozen=True)
class Scores:
    """What a set's score is the sum of."""

    each: Floats  # by table: summed over the set
    mean: Floats  # by table: averaged over the set
    pairs: Floats  # by table and table: summed over the set's best spanning tree
    covers: Floats  # by table and aspect of the question: the set's maximum...
    weights: Floats  # ...times this, by aspect
    sizes: Floats  # by the size of the set, from 1


@dataclass(frozen=True)
class Sets:
    members: NDArray[np.bool_]  # sets by tables
    scores: Floats

    @cached_property
    def probabilities(self) -> Floats:
        odds: Floats = np.exp(self.scores - self.scores.max())
        odds /= odds.sum()
        return odds

    @cached_property
    def needed(self) -> Floats:
        """Each table's probability."""
        return self.probabilities @ self.members

    def together(self, tables: Integers) -> Floats:
        """The probability that the column's table is needed, given that the row's is."""
        members = self.members[:, tables].astype(np.float32)
        both = (members.T * self.probabilities) @ members
        # A table in no set is here to link others, and is needed along with them.
        return (both + 1e-6) / (self.needed[tables, None] + 1e-6)


def search(scores: Scores, keep: int = 200) -> Sets:
    """Beam search: the best sets of each size are grown by one table. `keep` of each size are returned."""
    count = len(scores.each)
    identities = _identities(count)
    members = np.zeros((1, count), bool)
    identity, summed, averaged = np.zeros(1, np.int64), np.zeros(1, np.float32), np.zeros(1, np.float32)
    covered = np.zeros((1, len(scores.weights)), np.float32)
    attachment = np.zeros((1, count), np.float32)  # each table's best pair with a member
    found: list[Sets] = []
    for size in range(1, min(MAX_SIZE, count) + 1):
        sums = summed[:, None] + scores.each + attachment
        means = averaged[:, None] + scores.mean
        totals = sums + means / size + np.maximum(covered[:, None], scores.covers) @ scores.weights
        totals[members] = -np.inf
        top = best(totals.ravel(), min(keep, totals.size - len(members) * (size - 1)))
        parents, added = np.divmod(top, count)
        first = np.sort(np.unique(identity[parents] + identities[added], return_index=True)[1])
        parents, added = parents[first], added[first]
        members = members[parents]
        members[np.arange(len(added)), added] = True
        found.append(Sets(members, totals[parents, added] + scores.sizes[size - 1]))
        if size > 2 and found[-1].scores[0] < max(sets.scores[0] for sets in found) - _NEGLIGIBLE:
            break

        members, parents, added = members[:_BEAM], parents[:_BEAM], added[:_BEAM]
        identity = identity[parents] + identities[added]
        summed, averaged = sums[parents, added], means[parents, added]
        covered = np.maximum(covered[parents], scores.covers[added])
        attachment = np.maximum(attachment[parents], scores.pairs[added]) if size > 1 else scores.pairs[added]
    return Sets(
        np.concatenate([sets.members for sets in found]), np.concatenate([sets.scores for sets in found])
    )


@lru_cache(maxsize=200)
def _identities(count: int) -> Integers:
    """Return a random number for each table, so that a set is known by their sum."""
    return np.random.default_rng(0).integers(1 << 60, size=count)


def likely_sets(scores: Scores, required: int, is_summary: NDArray[np.bool_]) -> Sets:
    """Two kinds of set get at least half of the probability, whatever their scores.

    Those that hold the first `required` tables: they show what else a metric's query needs.
    Those without a summary view: it has the question's very words, but often not its grain.
    """
    sets = search(scores)
    if not (required or is_summary.any()):
        return sets
    is_required = np.arange(len(scores.each)) < min(required, MAX_SIZE - 2)
    holding = np.all(sets.members[:, is_required], axis=1)
    if sets.probabilities @ holding < 0.5:
        sets = _halves(
            sets, ~holding, search(replace(scores, each=np.where(is_required, -_NEVER, scores.each)))
        )
    is_summary = is_summary & (np.arange(len(scores.each)) >= required)
    summarised = np.any(sets.members[:, is_summary], axis=1)
    if sets.probabilities @ summarised > 0.5 and not is_summary.all():
        sets = _halves(sets, summarised, search(replace(scores, each=scores.each + _NEVER * is_summary)))
    return sets


def _halves(sets: Sets, kept: NDArray[np.bool_], others: Sets) -> Sets:
    return Sets(
        np.concatenate([sets.members[kept], others.members]),
        np.concatenate([half - np.logaddexp.reduce(half) for half in (sets.scores[kept], others.scores)]),
    )


def choose(
    sets: Sets, limit: int, required: int = 0, confidence: float = 1, alone: Floats | float = 0
) -> Integers:
    """The first `required` tables, then others that may well be needed, likeliest first.

    Half of a set is no use, so tables are dropped one by one where the fewest whole sets go with them.
    The sets suppose that some table is needed, so they count for less where that is in doubt.
    `alone` is each table's probability apart from any set.
    """
    trust = min(1, 2 * confidence)
    alone = np.broadcast_to(alone, sets.needed.shape)
    needed = np.maximum(trust * sets.needed, alone)
    needed[:required] = np.arange(required + 1, 1, -1)
    top = best(needed + 1e-6 * sets.needed, limit + _SPARE)
    top = top[: max(1, required, int(np.count_nonzero(needed[top] >= _MIN_PROBABILITY)))]
    members = sets.members[:, top].astype(np.float32)
    whole = trust * sets.probabilities * (members.sum(axis=1) == sets.members.sum(axis=1))
    # Among equals the less likely goes, and a required table goes last.
    priority = np.where(top < required, needed[top], 0.01 * needed[top] + alone[top])
    for _ in range(len(top) - limit):
        dropped = (whole @ members + priority).argmin()
        priority[dropped] = np.inf
        whole *= 1 - members[:, dropped]
    chosen: Integers = top[np.isfinite(priority)]
    return chosen
