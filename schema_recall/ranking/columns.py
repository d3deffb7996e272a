"""Which columns of the chosen tables a question needs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schema_recall.catalog import Table
from schema_recall.join import Join
from schema_recall.joins import TableRef
from schema_recall.ranking.arrays import Features, Floats, Integers, maxima
from schema_recall.ranking.evidence import Evidence
from schema_recall.ranking.phrases import Kind
from schema_recall.ranking.results import RankedColumn

_WORTH = np.array([{Kind.TEXT: 0.6}.get(kind, 1) for kind in Kind], np.float32)
_MATCHED_VALUE = 0.5
_MAX_VALUES = 5


@dataclass(frozen=True)
class Chosen:
    """The tables to be served, best first."""

    positions: Integers  # in the shortlist
    refs: Sequence[TableRef]
    tables: Sequence[Table]
    together: Floats  # the chance that the column's table is needed, given that the row's is
    joins: Sequence[Join]

    @property
    def starts(self) -> Integers:
        """Where each table's columns begin, in arrays over all their columns."""
        return np.cumsum([0, *(len(table.columns) for table in self.tables)])


def column_features(evidence: Evidence, chosen: Chosen) -> Features:
    starts = chosen.starts
    count = int(starts[-1])
    owners = np.repeat(np.arange(len(chosen.tables)), np.diff(starts))
    rows = (
        np.searchsorted(evidence.column_owners, chosen.positions)[owners] + np.arange(count) - starts[owners]
    )
    columns, cosines = evidence.columns.take(rows), evidence.column_cosines[rows]

    hits, slots = _column_hits(evidence, chosen)
    worth = _WORTH[evidence.hits.phrases["kind"][hits]]
    is_text = evidence.hits.phrases["kind"][hits] == Kind.TEXT
    words = maxima(slots, evidence.hits.strengths[hits] * worth[:, None], count)
    covered = maxima(slots, evidence.hits.covered[hits] * ~is_text, count)
    best_here = maxima(owners, words, len(chosen.tables))
    best_beside = (chosen.together[:, :, None] * best_here).max(axis=1)
    leads = words * (words >= best_here[owners])
    names_table = evidence.covers["name"][chosen.positions][owners]
    importance = evidence.importance / evidence.importance.max()
    asks_time = float(evidence.words["implied"].any())
    joining = _joining(chosen)
    return {
        "bias": np.ones(count),
        "vector": cosines,
        "vector_behind": cosines - maxima(owners, cosines, len(chosen.tables))[owners],
        "best_word": words.max(axis=1),
        "words": words @ importance,
        "covered": covered,
        "whole": covered**4,
        "leads": (leads * importance).max(axis=1),
        "leads_all": (words * (words >= best_beside[owners]) * importance).max(axis=1),
        "share_of_word": (
            words**3 / (0.05 + np.add.reduceat(words**2, starts[:-1].clip(max=count - 1))[owners])
        ).max(axis=1),
        "repeats_table": (words * names_table).max(axis=1),
        "joins": joining,
        "joins_root": np.sqrt(joining),
        "primary": columns["is_primary"],
        "first": columns["position"] == 0,
        "second": columns["position"] == 1,
        "position": np.log1p(columns["position"]),
        "width": np.log(np.diff(starts)[owners]),
        "time": columns["is_time"],
        "time_asked": columns["is_time"] * asks_time,
        "number": columns["is_number"],
        "label": columns["is_label"],
        "label_of_named": columns["is_label"] * names_table.max(axis=1),
        "label_for_literal": columns["is_label"] * float(evidence.words["literal"].any()),
        "use": np.sqrt(columns["use"]),
    }


def rank_columns(evidence: Evidence, chosen: Chosen, relevance: Floats) -> list[tuple[RankedColumn, ...]]:
    values = _matched_values(evidence, chosen)
    relevances = relevance.tolist()
    return [
        tuple(
            RankedColumn(
                column, relevances[slot], tuple(column.values[number] for number in values.get(slot, ()))
            )
            for slot, column in enumerate(table.columns, start)
        )
        for table, start in zip(chosen.tables, chosen.starts.tolist(), strict=False)
    ]


def _column_hits(evidence: Evidence, chosen: Chosen) -> tuple[Integers, Integers]:
    """The hits that are on a chosen table's column, and that column's slot, in the order of the slots."""
    firsts = np.full(len(evidence.covers["name"]), -1)
    firsts[chosen.positions] = chosen.starts[:-1]
    firsts, positions = firsts[evidence.hits.owners], evidence.hits.phrases["column"]
    hits = np.flatnonzero((firsts >= 0) & (positions >= 0))
    slots = firsts[hits] + positions[hits]
    order = np.argsort(slots, kind="stable")
    return hits[order], slots[order]


def _matched_values(evidence: Evidence, chosen: Chosen) -> Mapping[int, list[int]]:
    hits, slots = _column_hits(evidence, chosen)
    phrases, covered = evidence.hits.phrases.take(hits), evidence.hits.covered[hits]
    is_value = phrases["kind"] == Kind.VALUE
    # For "Germany", the column's "Austria" is near too, but is not what was asked for.
    strengths = evidence.hits.strengths[hits] * is_value[:, None]
    leads = (strengths > 0) & (strengths >= 0.95 * maxima(slots, strengths, int(chosen.starts[-1]))[slots])
    matched = np.flatnonzero(leads.any(axis=1) & (covered >= _MATCHED_VALUE))
    values = defaultdict(list)
    for hit in matched[np.argsort(-covered[matched], kind="stable")]:
        values[int(slots[hit])].append(int(phrases["value"][hit]))
    return {slot: numbers[:_MAX_VALUES] for slot, numbers in values.items()}


def _joining(chosen: Chosen) -> Floats:
    """For each column, the chance that a table which it joins is needed along with its own."""
    starts = chosen.starts
    ranks = {ref: rank for rank, ref in enumerate(chosen.refs)}
    joining = np.zeros(starts[-1], np.float32)
    for join in chosen.joins:
        left, right = (ranks[TableRef(side.source, side.table)] for side in (join.left, join.right))
        for side, here, there in ((join.left, left, right), (join.right, right, left)):
            for slot, column in enumerate(chosen.tables[here].columns, starts[here]):
                if column.name in side.columns and here != there:
                    joining[slot] = max(joining[slot], chosen.together[here, there])
    return joining
