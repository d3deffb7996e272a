"""Rank tables: shortlist, gather evidence, score sets, choose, then rank the chosen tables' columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Integers
from schema_recall.ranking.columns import Chosen, column_features, rank_columns
from schema_recall.ranking.confidence import confidence_in
from schema_recall.ranking.evidence import gather_evidence
from schema_recall.ranking.linking import bridges_among, joins_among, with_bridges
from schema_recall.ranking.question import Question
from schema_recall.ranking.results import RankedTable, Ranking
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.scoring import score, with_standing
from schema_recall.ranking.sets import Sets, choose, search_past_summaries
from schema_recall.ranking.shortlist import shortlist
from schema_recall.ranking.votes import Vote
from schema_recall.ranking.weights import chance, fitted_weights, weigh

_SIGNALS = ("vector", "words", "name", "schema_words", "use", "votes")
_TIME_OF_A_METRIC = 0.1  # a metric is mostly wanted for some period, said or not


def rank_tables(
    question: Question,
    index: SchemaIndex,
    limit: int,
    votes: Sequence[Vote] = (),
    required: Sequence[TableRef] = (),
) -> Ranking:
    """At most `limit` tables. Those in `required` come first, if the index has them."""
    if not index.has_vectors:
        question = replace(question, vector=None, word_vectors=None)
    if not index.tables:
        return Ranking()
    weights = fitted_weights(use_vectors=question.vector is not None)
    wanted = _live_numbers(required, index)
    listed = shortlist(question, index, votes, wanted, limit)
    if not (wanted or len(listed.matches.words) or listed.poll.tables):
        return Ranking()
    evidence = gather_evidence(question, index, listed)
    scores = with_standing(score(evidence, weights), question, index, listed.tables, len(wanted))
    is_summary = index.facts["is_summary"][listed.tables] & (np.arange(len(listed.tables)) >= len(wanted))
    sets = search_past_summaries(scores, is_summary)
    confidence = confidence_in(question, evidence, sets.needed, weights)
    if limit < 1:
        return Ranking(confidence=confidence)

    needed = np.where(np.arange(len(listed.tables)) < len(wanted), 1, sets.needed.clip(max=1))
    likeliest = choose(sets, limit, len(wanted), confidence)
    chances = with_bridges(likeliest, needed, evidence, limit)
    positions = np.array(sorted(chances, key=lambda position: -chances[position]))
    chosen = chosen_tables(sets, positions, listed.tables, index)
    features = column_features(question, index, evidence, chosen)
    is_required = np.repeat(positions < len(wanted), np.diff(chosen.starts))
    least = _TIME_OF_A_METRIC * features["time"] * is_required
    columns = rank_columns(evidence, chosen, np.maximum(chance(weigh(features, weights.columns)), least))
    bridges = bridges_among(evidence, chosen.positions, len(wanted))
    tables = tuple(
        RankedTable(
            source=ref.source,
            table=chosen.tables[rank],
            score=chances[position],
            signals={name: round(float(evidence.tables[name][position]), 3) for name in _SIGNALS},
            columns=columns[rank],
            is_bridge=bool(bridges[rank]),
            family=index.source(listed.tables[position]).families.get(ref.table),
            replaces=_replaced_by(listed.tables[position], index),
        )
        for rank, (position, ref) in enumerate(zip(chosen.positions, chosen.refs, strict=True))
    )
    return Ranking(tables, tuple(chosen.joins), confidence)


def chosen_tables(sets: Sets, positions: Integers, listed: Integers, index: SchemaIndex) -> Chosen:
    numbers = listed[positions].tolist()
    refs = [index.ref(number) for number in numbers]
    tables = [index.tables[number] for number in numbers]
    return Chosen(
        positions, listed[positions], refs, tables, sets.together(positions), joins_among(numbers, index)
    )


def _live_numbers(refs: Sequence[TableRef], index: SchemaIndex) -> list[int]:
    numbers = [index.numbers[ref] for ref in refs if ref in index.numbers]
    return list(dict.fromkeys(n if (live := index.successors.get(n)) is None else live for n in numbers))


def _replaced_by(table: int, index: SchemaIndex) -> tuple[TableRef, ...]:
    return tuple(index.ref(old) for old, new in index.successors.items() if new == table)
