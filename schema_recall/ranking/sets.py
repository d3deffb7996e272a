"""A query needs tables that join and that together cover the question, so sets of tables are scored.

A table's chance of being needed is the summed chance of the sets that hold it. That is how a bridge that
matches no word gets in, and why a second table for a word that is already covered does not.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from schema_recall.ranking.arrays import Floats, Integers, best

MAX_SIZE = 7
_BEAM = 32
_SPARE = 8
_MIN_CHANCE = 0.015
_NEVER = -100.0
_NEGLIGIBLE = 7.0  # larger sets are not tried once the best of a size is this far behind, in log odds


@dataclass(frozen=True)
class Scores:
    """What a set's score is the sum of."""

    each: Floats  # by table: summed over the set
    mean: Floats  # by table: averaged over the set
    pairs: Floats  # by table and table: summed over the set's best spanning tree
    covers: Floats  # by table and aspect of the question: the set's maximum...
    worth: Floats  # ...times this, by aspect
    sizes: Floats  # by the size of the set, from 1


@dataclass(frozen=True)
class Sets:
    members: NDArray[np.bool_]  # sets by tables
    scores: Floats

    @cached_property
    def chances(self) -> Floats:
        odds: Floats = np.exp(self.scores - self.scores.max())
        odds /= odds.sum()
        return odds

    @cached_property
    def needed(self) -> Floats:
        """Each table's chance."""
        return self.chances @ self.members

    def together(self, tables: Integers) -> Floats:
        """The chance that the column's table is needed, given that the row's is."""
        members = self.members[:, tables].astype(np.float32)
        both = (members.T * self.chances) @ members
        # A table in no set is here to link others, and is needed along with them.
        return (both + 1e-6) / (self.needed[tables, None] + 1e-6)


def search(scores: Scores, keep: int = 200) -> Sets:
    """Beam search: the best sets of each size are grown by one table. `keep` of each size are returned."""
    count = len(scores.each)
    identities = np.random.default_rng(0).integers(1 << 60, size=count)
    members = np.zeros((1, count), bool)
    identity, summed, averaged = np.zeros(1, np.int64), np.zeros(1, np.float32), np.zeros(1, np.float32)
    covered = np.zeros((1, len(scores.worth)), np.float32)
    attachment = np.zeros((1, count), np.float32)  # each table's best pair with a member
    found: list[Sets] = []
    for size in range(1, min(MAX_SIZE, count) + 1):
        sums = summed[:, None] + scores.each + attachment
        means = averaged[:, None] + scores.mean
        totals = sums + means / size + np.maximum(covered[:, None], scores.covers) @ scores.worth
        totals[members] = -np.inf
        top = best(totals.ravel(), min(keep, totals.size - int(members.sum())))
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


def search_past_summaries(scores: Scores, is_summary: NDArray[np.bool_]) -> Sets:
    """A summary view has the question's very words, but often not its grain.

    So the sets that do without one get at least half of the chance.
    """
    sets = search(scores)
    summarised = sets.members[:, is_summary].any(axis=1)
    if is_summary.all() or sets.chances @ summarised <= 0.5:
        return sets
    detailed = search(replace(scores, each=np.where(is_summary, _NEVER, scores.each)))
    halves = (sets.scores[summarised], detailed.scores)
    return Sets(
        np.concatenate([sets.members[summarised], detailed.members]),
        np.concatenate([half - np.logaddexp.reduce(half) for half in halves]),
    )


def choose(sets: Sets, limit: int, required: int = 0, confidence: float = 1) -> Integers:
    """The first `required` tables, then others that have a real chance, likeliest first.

    Half of a set is no use, so tables are dropped one by one where the fewest whole sets go with them.
    The chances suppose that some table is needed, so they count for less where that is in doubt.
    """
    needed = sets.needed.copy()
    needed[:required] = np.arange(required + 1, 1, -1)
    top = best(needed, limit + _SPARE)
    top = top[: max(1, required, int(np.count_nonzero(needed[top] * min(1, 2 * confidence) >= _MIN_CHANCE)))]
    members = sets.members[:, top].astype(np.float32)
    whole = sets.chances * (members.sum(axis=1) == sets.members.sum(axis=1))
    # Among equals the less likely goes, and a required table goes last.
    worth = np.where(top < required, needed[top], 0.01 * needed[top])
    for _ in range(len(top) - limit):
        dropped = (whole @ members + worth).argmin()
        worth[dropped] = np.inf
        whole *= 1 - members[:, dropped]
    return top[np.isfinite(worth)]
