"""How the chosen tables hang together."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from schema_recall.joins import TableRef
from schema_recall.joins.building import strongest
from schema_recall.ranking.arrays import Floats, Integers
from schema_recall.ranking.evidence import TableEvidence
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.sets import MAX_SIZE
from sql_analysis.join import Join

_LIKELY, _PLAUSIBLE = 0.5, 0.25
_MAX_BRIDGE_COST = 2.1
_BRIDGE_WORDS = 0.05  # a table that adds no more than this to the question's cover is there for its joins


def with_bridges(chosen: Integers, needed: Floats, evidence: TableEvidence, limit: int) -> dict[int, float]:
    """With probabilities. Unlikely ones make room for up to two that link a likelier one to the best."""
    probabilities = dict(zip(chosen.tolist(), needed[chosen].tolist(), strict=True))
    start = int(chosen[0])
    if (needed[chosen[1:]] < _PLAUSIBLE).all():
        return probabilities
    distances, previous = _ways_from(start, chosen, needed, evidence)
    kept: dict[int, float] = {}
    for least in (_LIKELY, _PLAUSIBLE):
        ends = {table: probability for table, probability in probabilities.items() if probability >= least}
        kept |= ends
        for end, probability in ends.items():
            path = [end]
            while path[-1] != start:
                path.append(int(previous[path[-1]]))
            if distances[end] < _MAX_BRIDGE_COST and len(kept.keys() | path) <= limit:
                kept |= {
                    step: probabilities.get(step, min(probability, _LIKELY))
                    for step in path
                    if step not in kept
                }
    return dict(islice((kept | probabilities).items(), limit))


def _ways_from(
    start: int, chosen: Integers, needed: Floats, evidence: TableEvidence
) -> tuple[Floats, Integers]:
    """The cost of the cheapest way to each table, and its last step. Chosen tables cost next to nothing."""
    costs = 1 - needed / 2
    costs[chosen] = 0.01
    steps = np.where(evidence.pairs["joined"] + evidence.pairs["inferred"] > 0, costs, np.inf)
    distances, previous = np.full(len(needed), np.inf, np.float32), np.full(len(needed), start)
    distances[start] = 0
    for _ in range(MAX_SIZE):
        onward = distances[:, None] + steps
        shortest = onward.min(axis=0)
        is_shorter = shortest < distances
        if not is_shorter.any():
            break
        previous = np.where(is_shorter, onward.argmin(axis=0), previous)
        distances = np.minimum(distances, shortest)
    return distances, previous


def joins_among(tables: Sequence[int], index: SchemaIndex) -> list[Join]:
    """Those inside each source, then those between sources."""
    refs = {index.ref(table) for table in tables}
    by_source = defaultdict(list)
    for table in tables:
        by_source[index.source(table).catalog.name].append(index.tables[table].full_name)
    inside = [join for source, names in by_source.items() for join in index.graphs[source].joins_among(names)]
    if len(by_source) == 1:
        return inside
    across = (
        join
        for source, names in by_source.items()
        for name in names
        for join in index.graphs[source].joins_of(name)
        if join.crosses_sources
        and refs >= {TableRef(side.source, side.table) for side in (join.left, join.right)}
    )
    return [*inside, *strongest(across)]


def bridges_among(evidence: TableEvidence, positions: Integers, required: int) -> NDArray[np.bool_]:
    """Which tables add next to no words, and lie on a shortest path between two that do."""
    count = len(positions)
    words = evidence.covers["anywhere"][positions]
    others = (words * (1 - np.eye(count))[:, :, None]).max(axis=1)
    named = (np.maximum(words - others, 0) @ evidence.importance > _BRIDGE_WORDS) | (positions < required)
    joined = (evidence.pairs["joined"] + evidence.pairs["inferred"])[np.ix_(positions, positions)]
    distances = np.where(joined > 0, 1, np.inf)
    np.fill_diagonal(distances, 0)
    for via in range(count):
        distances = np.minimum(distances, distances[:, via, None] + distances[via])
    to_named = distances[:, named]
    detours = to_named[:, :, None] + to_named[:, None, :]
    bridges: NDArray[np.bool_] = ((detours == to_named[named]) & np.isfinite(detours)).any(
        axis=(1, 2)
    ) & ~named
    return bridges
