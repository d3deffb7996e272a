"""From evidence to the scores of sets."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Features, Floats, Integers
from schema_recall.ranking.evidence import TableEvidence
from schema_recall.ranking.layers import added_words, is_same_subject
from schema_recall.ranking.question import Question
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.sets import MAX_SIZE, Scores
from schema_recall.ranking.shortlist import OWN_WORD
from schema_recall.ranking.weights import Weights, weigh
from schema_recall.ranking.years import year_fit

# In log odds. These state a policy, so they are set and not fitted.
_UPSTREAM, _DEPRECATED, _REPLACED = -4.0, -4.0, -100.0
_FAVOUR = 6.0  # for the source of an entry that is surely meant
_YEAR = 1.5  # for a table that is named after a year of the question, and against one of other years

_SIZES = np.arange(1, MAX_SIZE + 1, dtype=np.float32)
SIZE_FEATURES: Features = {"one": (_SIZES == 1).astype(np.float32), "size": _SIZES}


def score(evidence: TableEvidence, weights: Weights) -> Scores:
    by_word = np.array(
        [[weights.covers.get(cover, {}).get(name, 0) for name in evidence.words] for cover in evidence.covers]
    )
    covers = np.hstack(list(evidence.covers.values()), dtype=np.float32)
    covered = covers.any(axis=0)  # about half are not, and the search is the faster without them
    return Scores(
        each=weigh(evidence.tables, weights.each),
        mean=weigh(evidence.tables, weights.mean),
        pairs=weigh(evidence.pairs, weights.pairs),
        covers=covers.compress(covered, axis=1),
        weights=(by_word @ np.array(list(evidence.words.values()))).ravel()[covered].astype(np.float32),
        sizes=weigh(SIZE_FEATURES, weights.sizes),
    )


def penalties_of(question: Question, index: SchemaIndex, tables: Integers) -> Floats:
    """Raw tables step back unless the question asks for them, and so do deprecated tables and other years."""

    def penalty(table: int, is_upstream: bool) -> float:
        if table in index.successors:
            return _DEPRECATED if index.successors[table] is None else _REPLACED
        if not is_upstream or table in index.successors.values():
            return 0
        name = index.tables[table].full_name
        return _UPSTREAM * question.stems.isdisjoint(added_words(name, index.source(table).copies[name]))

    fit = year_fit(question, index.facts["years"][tables])
    return (
        np.array(list(map(penalty, tables.tolist(), index.facts["is_upstream"][tables].tolist())), np.float32)
        + _YEAR * fit
    )


def without_upstream(
    chosen: Integers, kept: Container[int], evidence: TableEvidence, index: SchemaIndex, tables: Integers
) -> Integers:
    """Drop each raw table that comes after its mart and adds no word of the question, unless it is `kept`."""
    covers, before = evidence.covers["anywhere"], dict[TableRef, int]()
    remaining = []
    for position in chosen.tolist():
        table = int(tables[position])
        ref, mart = index.ref(table), None
        if index.facts["is_upstream"][table] and table not in kept:
            name = index.source(table).copies[ref.table]
            if is_same_subject(name.name, ref.table.name):
                mart = before.get(TableRef(ref.source, name))
        if (
            mart is None
            or index.facts["is_summary"][tables[mart]]
            or (covers[position] - covers[mart]).max(initial=0) >= OWN_WORD
        ):
            remaining.append(position)
        before[ref] = position
    return np.array(remaining)


def with_policy(
    scores: Scores, penalties: Floats, favour: Floats, index: SchemaIndex, tables: Integers
) -> Scores:
    """A likely entry speaks for its source, and a deprecated table for its successor."""
    each, mean, covers = scores.each.copy(), scores.mean.copy(), scores.covers.copy()
    mean += _FAVOUR * favour[index.source_of[tables]]
    numbers: Sequence[int] = tables.tolist()
    for old, table in enumerate(numbers):
        if (successor := index.successors.get(table)) is not None:
            new = numbers.index(successor)
            if each[old] + mean[old] > each[new] + mean[new]:
                each[new], mean[new] = each[old], mean[old]
            covers[new] = np.maximum(covers[new], covers[old])
    return replace(scores, each=each + penalties, mean=mean, covers=covers)
