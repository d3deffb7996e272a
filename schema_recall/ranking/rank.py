"""Rank tables: shortlist, gather evidence, score sets, choose, then rank the chosen tables' columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from schema_recall.join import Join
from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Integers
from schema_recall.ranking.columns import Chosen, column_features, rank_columns
from schema_recall.ranking.confidence import confidence_features
from schema_recall.ranking.evidence import Evidence, gather_evidence
from schema_recall.ranking.question import Question
from schema_recall.ranking.results import RankedTable, Ranking
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.scoring import score, with_standing
from schema_recall.ranking.sets import Sets, choose, search
from schema_recall.ranking.shortlist import shortlist
from schema_recall.ranking.votes import Vote
from schema_recall.ranking.weights import chance, fitted_weights, weigh

_SIGNALS = (
    "vector",
    "name_vector",
    "column_vector",
    "words",
    "name_words",
    "words_around",
    "words_in_schema",
    "use",
    "votes",
)
_BRIDGE_WORDS = 0.05  # a table that adds no more than this to the question's cover is there for its joins


def rank_tables(
    question: Question,
    index: SchemaIndex,
    limit: int,
    votes: Sequence[Vote] = (),
    required: Sequence[TableRef] = (),
) -> Ranking:
    """At most `limit` tables. Those in `required` come first, if the index has them."""
    use_vectors = index.has_vectors and question.vector is not None
    if not index.tables or not question.words:
        return Ranking(used_vectors=use_vectors)
    weights = fitted_weights(use_vectors)
    wanted = _live_numbers(required, index)
    listed = shortlist(question, index, votes, wanted, limit, use_vectors)
    if not (use_vectors or wanted or len(listed.matches.words) or listed.poll.tables):
        return Ranking()
    evidence = gather_evidence(question, index, listed, use_vectors)
    sets = search(with_standing(score(evidence, weights), question, index, listed.tables, len(wanted)))
    confidence = float(chance(weigh(confidence_features(evidence, sets.needed), weights.confidence)))
    if limit < 1:
        return Ranking(confidence=confidence, used_vectors=use_vectors)

    chosen = chosen_tables(sets, choose(sets, limit, len(wanted)), listed.tables, index)
    columns = rank_columns(
        evidence, chosen, chance(weigh(column_features(evidence, chosen), weights.columns))
    )
    bridges = _bridges(evidence, chosen, len(wanted))
    tables = tuple(
        RankedTable(
            source=ref.source,
            table=chosen.tables[rank],
            score=1.0 if position < len(wanted) else min(1.0, float(sets.needed[position])),
            signals={name: round(float(evidence.tables[name][position]), 3) for name in _SIGNALS},
            columns=columns[rank],
            is_bridge=ref in bridges,
            family=index.source(listed.tables[position]).families.get(ref.table),
            replaces=_replaced_by(listed.tables[position], index),
        )
        for rank, (position, ref) in enumerate(zip(chosen.positions, chosen.refs, strict=True))
    )
    return Ranking(tables, tuple(chosen.joins), confidence, use_vectors)


def chosen_tables(sets: Sets, positions: Integers, listed: Integers, index: SchemaIndex) -> Chosen:
    numbers = listed[positions].tolist()
    refs = [index.ref(number) for number in numbers]
    tables = [index.tables[number] for number in numbers]
    return Chosen(positions, refs, tables, sets.together(positions), list(_joins_among(numbers, index)))


def _live_numbers(refs: Sequence[TableRef], index: SchemaIndex) -> list[int]:
    numbers = [index.numbers[ref] for ref in refs if ref in index.numbers]
    return list(dict.fromkeys(n if (live := index.successors.get(n)) is None else live for n in numbers))


def _replaced_by(table: int, index: SchemaIndex) -> tuple[TableRef, ...]:
    return tuple(index.ref(old) for old, new in index.successors.items() if new == table)


def _joins_among(tables: Sequence[int], index: SchemaIndex) -> Iterator[Join]:
    refs = {index.ref(table) for table in tables}
    by_source = defaultdict(list)
    for table in tables:
        by_source[index.source(table)].append(index.tables[table].full_name)
    across: dict[Join, None] = {}
    for source, names in by_source.items():
        yield from source.graph.joins_among(names)
        if len(by_source) > 1:
            across |= dict.fromkeys(
                join for name in names for join in source.graph.joins_of(name) if join.crosses_sources
            )
    yield from (
        join
        for join in across
        if refs >= {TableRef(side.source, side.table) for side in (join.left, join.right)}
    )


def _bridges(evidence: Evidence, chosen: Chosen, required: int) -> set[TableRef]:
    """Tables that add next to no words, and join two that do and that do not join each other."""
    words = evidence.covers["own"][chosen.positions]
    others = (words * (1 - np.eye(len(words)))[:, :, None]).max(axis=1)
    adds_words = np.maximum(words - others, 0) @ evidence.importance > _BRIDGE_WORDS
    adds_words[:required] = True
    among = np.ix_(chosen.positions, chosen.positions)
    joined = (evidence.pairs["joined"][among] + evidence.pairs["inferred"][among] + np.eye(len(words))) > 0
    ends = joined & adds_words
    links_strangers = ((ends @ ~joined) & ends).any(axis=1)
    return {chosen.refs[rank] for rank in np.flatnonzero(links_strangers & ~adds_words)}
