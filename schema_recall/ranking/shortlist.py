"""A quick look at every table, to find the few that deserve a close one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Floats, Integers, best, maxima
from schema_recall.ranking.layers import added_words
from schema_recall.ranking.question import Question, Term
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.vocabulary import Matches
from schema_recall.ranking.votes import Vote, VoteCounts, count_votes
from schema_recall.ranking.years import year_fit

_BEST, _LEADERS, _NEIGHBOURS, _PER_TERM = 28, 6, 14, 4
_NARROW_SCHEMA = 500  # columns
OWN_WORD = 0.35  # how much better a copy must match some word than its original does, to be asked for


@dataclass(frozen=True)
class Shortlist:
    tables: Integers
    scores: Floats  # of every table in the index
    matches: Matches
    poll: VoteCounts
    importance: Floats  # of each question word; adds up to 1
    rarity: Floats  # of each question word among all tables, from 0 to 1
    cosines: Floats  # of each listed table
    schema_words: Floats  # listed tables by question words: the best match in the table's schema
    schema_sizes: Floats


def shortlist(
    question: Question,
    index: SchemaIndex,
    votes: Sequence[Vote],
    required: Sequence[int],
    limit: int,
    favour: Floats | None = None,
) -> Shortlist:
    """`favour` says, for each source, how likely it is that the question means an entry of it."""
    matches = index.vocabulary.match(question)
    words = _words_by_tables(matches, index)
    schema_starts = index.merged.schema_starts
    schema_words = np.maximum.reduceat(words, schema_starts, axis=1)
    rarity = _rarity(words, index)
    weights = _importance(question, rarity)
    cosines = _cosines(question, index)
    schema_cosines = maxima(index.schema_of, cosines, len(schema_starts))

    # A very large schema has most words somewhere.
    narrowness = np.minimum(_NARROW_SCHEMA / index.merged.schema_widths.clip(min=1), 1) ** 0.2
    of_schemas = (0.7 * schema_cosines + weights @ schema_words * narrowness).astype(np.float32)
    scores = cosines + weights @ words + of_schemas[index.schema_of]
    scores += 0.01 * index.facts["use"] + 0.2 * year_fit(question, index.facts["years"])
    if favour is not None:
        scores += favour[index.source_of] / 2
    scores[~index.visible] = -np.inf
    poll = count_votes(votes, question, weights, index)
    for voted, share in zip(poll.tables, poll.shares, strict=True):
        scores[list(voted)] += np.sqrt(share) / 2
    eligible = _without_copies(question, index, words, scores, poll)
    merits = np.where(eligible, scores, -np.inf)
    # A long question has side topics, so each word that matters also nominates a table.
    nominees = (words + merits / 4).argmax(axis=1)[(weights > weights.max() / 2) & (words.max(axis=1) > 0.5)]
    for_terms = [
        best(_term_scores(term, words, rarity, index) + merits / 8, _PER_TERM) for term in question.terms
    ]
    top = np.concatenate([best(merits, max(_BEST + len(weights) // 2, limit)), nominees, *for_terms])
    tables = _with_neighbours(top[eligible[top]], required, merits, index)
    schemas = index.schema_of[tables]
    return Shortlist(
        tables=tables,
        scores=scores,
        matches=matches,
        poll=poll,
        importance=weights,
        rarity=rarity,
        cosines=cosines[tables],
        schema_words=schema_words[:, schemas].T,
        schema_sizes=np.diff(schema_starts, append=len(index.tables))[schemas].astype(np.float32),
    )


def search_tables(question: Question, index: SchemaIndex) -> Floats:
    """A rough score for every table, by its own words and meaning."""
    if not index.count:
        return np.zeros(len(index.tables), np.float32)
    question = question if index.has_vectors else question.without_vectors()
    words = _words_by_tables(index.vocabulary.match(question), index)
    return _cosines(question, index) + _importance(question, _rarity(words, index)) @ words


def _without_copies(
    question: Question, index: SchemaIndex, words: Floats, scores: Floats, poll: VoteCounts
) -> NDArray[np.bool_]:
    """Mask out each copy, unless an approved query uses it or only it has one of the question's words."""
    is_copy = index.facts["is_copy"] & index.visible
    eligible: NDArray[np.bool_] = index.visible & ~is_copy
    copies = np.flatnonzero(is_copy)
    if not len(copies):
        return eligible
    said = [not word.is_implied for word in question.words]
    numbers = {word.text for word in question.words if word.text.isdigit()}  # one may name a shard
    near = copies[scores[copies] >= scores[best(scores, _BEST)[-1]]]
    for copy in near[best(scores[near], _BEST)].tolist():
        source, name = index.ref(copy)
        copied = index.source(copy).copies[name]
        original = index.number(TableRef(source, copied))
        family = index.source(copy).families.get(name) if numbers else None
        eligible[copy] = (
            original is None
            or original in index.successors
            or not question.stems.isdisjoint(added_words(name, copied))
            or (family and not numbers.isdisjoint(each.name.rpartition("_")[2] for each in family.members))
            or (words[said, copy] - words[said, original]).max(initial=0) >= OWN_WORD
            or year_fit(question, index.facts["years"][[copy]])[0] > 0
            or any(copy in voted for voted in poll.tables)
        )
    return eligible


def _cosines(question: Question, index: SchemaIndex) -> Floats:
    if question.vector is None:
        return np.zeros(len(index.tables), np.float32)
    return index.table_vectors @ question.vector


def _importance(question: Question, rarity: Floats) -> Floats:
    weights: Floats = rarity * [1 if word.is_plain else 0.3 for word in question.words]
    weights /= weights.sum()
    return weights.astype(np.float32)


def _words_by_tables(matches: Matches, index: SchemaIndex) -> Floats:
    count = len(index.tables)
    rows, asked = np.nonzero(matches.strengths)
    owners, postings = index.postings.of(matches.words[rows])
    words = np.zeros(matches.strengths.shape[1] * count, np.float32)
    strengths = matches.strengths[rows, asked][owners] * postings["weight"] * index.visible[postings["table"]]
    np.maximum.at(words, (asked * count)[owners] + postings["table"], strengths)
    return words.reshape(-1, count)


def _term_scores(term: Term, words: Floats, rarity: Floats, index: SchemaIndex) -> Floats:
    covered: Floats = rarity[term.words] @ words[term.words] / (rarity[term.words].sum() or 1)
    return covered if term.vector is None else covered + index.table_vectors @ term.vector


def _rarity(words: Floats, index: SchemaIndex) -> Floats:
    """Inverse document frequency. Imagined further documents keep it steady in a small workspace."""
    count = index.count + 20
    rarity: Floats = np.log1p(count / (1 + 2 * np.einsum("wt,wt->w", words, words))) / np.log1p(count)
    return rarity.astype(np.float32)


def _with_neighbours(top: Integers, required: Sequence[int], scores: Floats, index: SchemaIndex) -> Integers:
    """A bridge may match no word. One that touches several leaders is the likeliest."""
    listed = dict.fromkeys([*required, *top.tolist()])
    _, links = index.links.of(np.array(list(listed)[: len(required) + _LEADERS]))
    others = links["other"][np.isfinite(scores[links["other"]])]
    neighbours, touches = np.unique(others, return_counts=True)
    ordered = neighbours[best(scores[neighbours] + 0.2 * touches, len(listed) + _NEIGHBOURS)].tolist()
    listed |= dict.fromkeys([table for table in ordered if table not in listed][:_NEIGHBOURS])
    successors = [index.successors.get(table) for table in listed]
    return np.array(list(listed | {table: None for table in successors if table is not None}))
