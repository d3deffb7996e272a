"""From evidence to the scores of sets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from matching.words import stem
from schema_recall.ranking.arrays import Features, Integers
from schema_recall.ranking.evidence import Evidence
from schema_recall.ranking.question import Question
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.sets import MAX_SIZE, Scores
from schema_recall.ranking.weights import Weights, weigh

# In log odds. These state a policy, so they are set and not fitted.
_REQUIRED, _COPY, _DEPRECATED, _REPLACED = 2.0, -4.0, -4.0, -100.0


def score(evidence: Evidence, weights: Weights) -> Scores:
    worth = np.array(
        [[weights.covers.get(cover, {}).get(name, 0) for name in evidence.words] for cover in evidence.covers]
    )
    covers = np.hstack(list(evidence.covers.values()), dtype=np.float32)
    covered = covers.any(axis=0)  # about half are not, and the search is the faster without them
    return Scores(
        each=weigh(evidence.tables, weights.each),
        mean=weigh(evidence.tables, weights.mean),
        pairs=weigh(evidence.pairs, weights.pairs),
        covers=covers.compress(covered, axis=1),
        worth=(worth @ np.array(list(evidence.words.values()))).ravel()[covered].astype(np.float32),
        sizes=weigh(size_features(len(evidence.importance)), weights.sizes),
    )


def size_features(words: int) -> Features:
    sizes = np.arange(1, MAX_SIZE + 1, dtype=np.float32)
    return {
        "one": (sizes == 1).astype(np.float32),
        "size": sizes,
        "size_squared": sizes**2 / 10,
        "size_by_words": sizes * np.log(words / 8),
        "log_size_by_words": np.log(sizes) * np.log(words / 8),
    }


def with_standing(
    scores: Scores, question: Question, index: SchemaIndex, tables: Integers, required: int
) -> Scores:
    """Copies step back unless asked for. A deprecated table hands what speaks for it to its successor."""
    each, mean, covers = scores.each.copy(), scores.mean.copy(), scores.covers.copy()
    each[:required] += _REQUIRED
    asked = {stem(word.text) for word in question.words}
    numbers: Sequence[int] = tables.tolist()
    for position, table in enumerate(numbers):
        marks = index.source(table).copies.get(index.tables[table].full_name)
        if marks is not None and asked.isdisjoint(marks) and not _succeeds(table, index):
            each[position] += _COPY
    for old, table in enumerate(numbers):
        if (successor := index.successors.get(table)) is not None:
            new = numbers.index(successor)
            if each[old] + mean[old] > each[new] + mean[new]:
                each[new], mean[new] = each[old], mean[old]
            covers[new] = np.maximum(covers[new], covers[old])
            each[old] = _REPLACED
        elif table in index.successors:
            each[old] += _DEPRECATED
    return replace(scores, each=each, mean=mean, covers=covers)


def _succeeds(table: int, index: SchemaIndex) -> bool:
    return table in index.successors.values()
