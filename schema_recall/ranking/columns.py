"""Which columns of the chosen tables a question needs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Features, Floats, Integers, best, maxima
from schema_recall.ranking.evidence import TableEvidence
from schema_recall.ranking.linking import joins_among
from schema_recall.ranking.phrases import PhraseKind
from schema_recall.ranking.question import Question
from schema_recall.ranking.results import RankedColumn
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.sets import Sets
from schema_recall.ranking.weights import Named, probability, weigh
from sql_analysis.catalog import Column
from sql_analysis.join import Join

_MAX_WIDTH = 40  # in a wider table, a column that matches is no less likely
_MATCHED_WORD, _MATCHED_WORDS = 0.35, 0.6  # how much of a value of one word, or of several, must match
_MAX_VALUES = 5
_MOST_RANKED = 150  # of one table's columns and fields
_TIME_OF_A_METRIC = 0.1  # a metric is mostly wanted for some period, said or not


@dataclass(frozen=True)
class Chosen:
    """The tables to be served, best first."""

    positions: Integers  # in the shortlist
    numbers: Integers  # in the index
    refs: Sequence[TableRef]
    columns: Sequence[Sequence[Column]]  # of each table, with their fields
    together: Floats  # the probability that the column's table is needed, given that the row's is
    joins: Sequence[Join]

    @cached_property
    def starts(self) -> Integers:
        """Where each table's columns begin, in arrays over all their columns."""
        return np.cumsum([0, *map(len, self.columns)])


def chosen_tables(sets: Sets, positions: Integers, listed: Integers, index: SchemaIndex) -> Chosen:
    numbers = listed[positions].tolist()
    refs = [index.ref(number) for number in numbers]
    columns = [index.tables[number].columns_and_fields for number in numbers]
    return Chosen(
        positions, listed[positions], refs, columns, sets.together(positions), joins_among(numbers, index)
    )


def column_features(
    question: Question, index: SchemaIndex, evidence: TableEvidence, chosen: Chosen
) -> Features:
    owners, columns = index.columns.of(chosen.numbers)
    cosines = index.column_vectors.cosines(columns["vector"], question.vector)
    names_table = evidence.covers["name"][chosen.positions].max(axis=1)[owners]
    joining = _joining(chosen)
    widths = np.diff(chosen.starts)[owners]
    return {
        "bias": np.ones(len(owners)),
        "vector": cosines,
        "vector_behind": cosines - maxima(owners, cosines, len(chosen.refs))[owners],
        **_word_features(evidence, chosen, owners),
        "joins": joining,
        "joins_root": np.sqrt(joining),
        "primary": columns["is_primary"],
        "first": columns["position"] == 0,
        "position": columns["position"] / widths,
        "width": np.log(np.minimum(widths, _MAX_WIDTH)),
        "time": columns["is_time"],
        "time_asked": columns["is_time"] * any(word.text in ("date", "year") for word in question.words),
        "label": columns["is_label"],
        "label_of_named": columns["is_label"] * names_table,
        "label_for_literal": columns["is_label"] * any(word.is_literal for word in question.words),
        "use": np.sqrt(columns["use"]),
    }


def _word_features(evidence: TableEvidence, chosen: Chosen, owners: Integers) -> Features:
    hits, slots = _column_hits(evidence, chosen)
    kinds, strengths = evidence.hits.phrases["kind"][hits], evidence.hits.strengths[hits]
    is_name = (kinds == PhraseKind.COLUMN) | (kinds == PhraseKind.KEY)
    name, value, text = (
        maxima(slots[counted], strengths[counted], len(owners))
        for counted in (is_name, kinds == PhraseKind.VALUE, kinds == PhraseKind.TEXT)
    )
    names_table = evidence.covers["name"][chosen.positions][owners]
    text *= 1 - names_table  # "the colour of the product" is no likelier for saying product
    words = np.maximum(name, 0.8 * np.maximum(value, text))
    best_here = maxima(owners, words, len(chosen.refs))
    best_beside = (chosen.together[:, :, None] * best_here).max(axis=1)
    rivalry = (owners == np.arange(len(chosen.refs))[:, None]) @ words**2
    importance = evidence.importance / evidence.importance.max()
    covered = maxima(slots, evidence.hits.covered[hits] * is_name, len(owners))
    return {
        "name": name.max(axis=1),
        "name_covered": covered,
        "name_whole": covered**4,
        "value": (value**2 * (value >= best_here[owners])).max(axis=1),
        "text": (text**2 * importance * (text >= best_here[owners])).max(axis=1),
        "words": words @ importance,
        "leads": (words * (words >= best_here[owners]) * importance).max(axis=1),
        "leads_all": (words * (words >= best_beside[owners]) * importance).max(axis=1),
        "share_of_word": (words**3 / (0.05 + rivalry[owners])).max(axis=1),
        "repeats_table": (words * names_table).max(axis=1),
    }


def rank_columns(
    question: Question,
    index: SchemaIndex,
    evidence: TableEvidence,
    chosen: Chosen,
    weights: Named,
    required: int,
) -> list[tuple[RankedColumn, ...]]:
    features = column_features(question, index, evidence, chosen)
    is_required = np.repeat(chosen.positions < required, np.diff(chosen.starts))
    least = _TIME_OF_A_METRIC * features["time"] * is_required
    relevances = np.maximum(probability(weigh(features, weights)), least)
    values = _matched_values(evidence, chosen)
    ranked = []
    for columns, start in zip(chosen.columns, chosen.starts.tolist(), strict=False):
        own, joins = (each[start : start + len(columns)] for each in (relevances, features["joins"]))
        kept = np.sort(best(own + (joins > 0), _MOST_RANKED)).tolist()
        ranked.append(
            tuple(
                RankedColumn(columns[place], relevance, _spellings(columns[place], values.get(start + place)))
                for place, relevance in zip(kept, own[kept].tolist(), strict=True)
            )
        )
    return ranked


def _spellings(column: Column, numbers: Sequence[int] | None) -> tuple[str, ...]:
    return tuple(column.values[number] for number in numbers) if numbers else ()


def _column_hits(evidence: TableEvidence, chosen: Chosen) -> tuple[Integers, Integers]:
    """The hits that are on a chosen table's column, and that column's slot, in the order of the slots."""
    firsts = np.full(len(evidence.covers["name"]), -1)
    firsts[chosen.positions] = chosen.starts[:-1]
    firsts, positions = firsts[evidence.hits.owners], evidence.hits.phrases["column"]
    hits = np.flatnonzero((firsts >= 0) & (positions >= 0))
    slots = firsts[hits] + positions[hits]
    order = np.argsort(slots, kind="stable")
    return hits[order], slots[order]


def _matched_values(evidence: TableEvidence, chosen: Chosen) -> Mapping[int, list[int]]:
    if PhraseKind.VALUE.value not in evidence.hits.phrases["kind"]:
        return {}
    hits, slots = _column_hits(evidence, chosen)
    phrases, covered = evidence.hits.phrases.take(hits), evidence.hits.covered[hits]
    is_value = phrases["kind"] == PhraseKind.VALUE
    # For "Germany", the column's "Austria" is near too, but is not what was asked for.
    strengths = evidence.hits.strengths[hits] * is_value[:, None]
    leads = (strengths > 0) & (strengths >= 0.95 * maxima(slots, strengths, int(chosen.starts[-1]))[slots])
    matched = np.flatnonzero(
        leads.any(axis=1) & (covered >= np.where(phrases["length"] > 1, _MATCHED_WORDS, _MATCHED_WORD))
    )
    values = defaultdict(list)
    for hit in matched[np.argsort(-covered[matched], kind="stable")]:
        values[int(slots[hit])].append(int(phrases["value"][hit]))
    return {slot: numbers[:_MAX_VALUES] for slot, numbers in values.items()}


def _joining(chosen: Chosen) -> Floats:
    """For each column, the probability that a table which it joins is needed along with its own."""
    starts = chosen.starts
    ranks = {ref: rank for rank, ref in enumerate(chosen.refs)}
    joining = np.zeros(starts[-1], np.float32)
    for join in chosen.joins:
        left, right = (ranks[TableRef(side.source, side.table)] for side in (join.left, join.right))
        for side, here, there in ((join.left, left, right), (join.right, right, left)):
            for slot, column in enumerate(chosen.columns[here], starts[here]):
                if column.name in side.columns and here != there:
                    joining[slot] = max(joining[slot], chosen.together[here, there])
    return joining
