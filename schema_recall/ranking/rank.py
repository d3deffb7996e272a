"""The table ranker, stage by stage."""

from collections.abc import Mapping, Sequence

import numpy as np

from schema_recall.joins import TableRef
from schema_recall.ranking.columns import Chosen, chosen_tables, rank_columns
from schema_recall.ranking.confidence import confidence_in
from schema_recall.ranking.evidence import TableEvidence, gather_evidence
from schema_recall.ranking.linking import bridges_among, with_bridges
from schema_recall.ranking.question import Question
from schema_recall.ranking.results import RankedColumn, RankedTable, Ranking
from schema_recall.ranking.runners_up import claims, runner_up_features
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.scoring import penalties_of, score, with_policy, without_upstream
from schema_recall.ranking.sets import choose, likely_sets
from schema_recall.ranking.shortlist import shortlist
from schema_recall.ranking.terms import term_coverage
from schema_recall.ranking.votes import Vote
from schema_recall.ranking.weights import Weights, fitted_weights, probability, weigh

_SIGNALS = ("vector", "words", "name", "use", "votes")
_MEANT = 0.25


def rank_tables(
    question: Question,
    index: SchemaIndex,
    limit: int,
    votes: Sequence[Vote] = (),
    required: Sequence[TableRef] = (),
    suggested: Mapping[TableRef, float] | None = None,
    favoured: Mapping[str, float] | None = None,
    weights: Weights | None = None,
) -> Ranking:
    """Return at most `limit` tables, with those in `required` first.

    The tables in `suggested`, and the sources in `favoured`, are meant with those probabilities.
    """
    if not index.count:
        return Ranking(term_coverage=(0,) * len(question.terms), nearness=np.zeros(len(index.tables)))
    question = question if index.has_vectors else question.without_vectors()
    weights = weights or fitted_weights(use_vectors=question.vector is not None)
    first = list(index.live(dict.fromkeys(required, 1.0)))
    hints = index.live(suggested or {})
    sources = [source.catalog.name for source in index.merged.sources]
    favour = np.array([(favoured or {}).get(name, 0) for name in sources], np.float32)

    listed = shortlist(question, index, votes, [*first, *hints], limit, favour)
    if not (first or hints or len(listed.matches.words) or listed.poll.tables or favour.max() > _MEANT):
        return Ranking(term_coverage=(0,) * len(question.terms), nearness=listed.scores)
    evidence = gather_evidence(question, index, listed)
    penalties = penalties_of(question, index, listed.tables)
    scores = with_policy(score(evidence, weights), penalties, favour, index, listed.tables)
    sets = likely_sets(scores, len(first), index.facts["is_summary"][listed.tables])
    confidence = confidence_in(question, evidence, sets.needed, weights)
    coverage = term_coverage(question, listed, evidence)
    by_source = np.bincount(index.source_of[listed.tables], sets.needed / sets.needed.sum(), len(sources))
    shares = {
        name: share for name, share in zip(sources, by_source.tolist(), strict=True) if name in index.graphs
    }
    if limit < 1:
        return Ranking((), (), confidence, coverage, listed.scores, shares)

    alone = probability(weigh(runner_up_features(evidence, sets.needed), weights.runners_up))
    alone = np.maximum(alone, claims(question, index, listed, evidence, penalties, hints))
    needed = alone.copy()
    needed[: len(first)] = 1
    likely = choose(sets, limit, len(first), confidence, alone)
    named = {*first, *hints, *listed.tables[penalties >= 0].tolist()}
    likely = without_upstream(likely, named, evidence, index, listed.tables)
    probabilities = with_bridges(likely, needed, evidence, limit)
    positions = np.array(sorted(probabilities, key=lambda position: -probabilities[position]))
    chosen = chosen_tables(sets, positions, listed.tables, index)
    columns = rank_columns(question, index, evidence, chosen, weights.columns, len(first))
    tables = _ranked(chosen, probabilities, columns, evidence, index, len(first))
    return Ranking(tables, tuple(chosen.joins), confidence, coverage, listed.scores, shares)


def _ranked(
    chosen: Chosen,
    probabilities: Mapping[int, float],
    columns: Sequence[tuple[RankedColumn, ...]],
    evidence: TableEvidence,
    index: SchemaIndex,
    required: int,
) -> tuple[RankedTable, ...]:
    bridges = bridges_among(evidence, chosen.positions, required)
    places = zip(chosen.positions.tolist(), chosen.numbers.tolist(), chosen.refs, strict=True)
    return tuple(
        RankedTable(
            source=ref.source,
            table=index.tables[number],
            score=probabilities[position],
            signals={name: round(float(evidence.tables[name][position]), 3) for name in _SIGNALS},
            columns=columns[rank],
            columns_left_out=len(chosen.columns[rank]) - len(columns[rank]),
            is_bridge=bool(bridges[rank]),
            family=index.source(number).families.get(ref.table),
            replaces=tuple(index.ref(old) for old, new in index.successors.items() if new == number),
        )
        for rank, (position, number, ref) in enumerate(places)
    )
