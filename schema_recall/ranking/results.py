"""What ranking gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from schema_recall.joins import TableRef
from schema_recall.joins.families import Family
from schema_recall.ranking.arrays import Floats
from sql_analysis.catalog import Column, Table
from sql_analysis.join import Join

CONFIDENT = 0.5  # the least confidence at which tables make a context `ok`


class RankedColumn(NamedTuple):
    column: Column
    relevance: float  # the probability that the answer needs it, if it needs its table
    values: tuple[str, ...] = ()  # stored spellings that the question matches


@dataclass(frozen=True, slots=True)
class RankedTable:
    source: str
    table: Table
    score: float  # the probability that the answer needs it
    signals: Mapping[str, float]
    columns: tuple[RankedColumn, ...]  # with nested fields, in the table's order
    columns_left_out: int = 0  # the unlikeliest of a very wide table
    is_bridge: bool = False  # here only to join others
    family: Family | None = None
    replaces: tuple[TableRef, ...] = ()  # deprecated tables that gave way to it

    @property
    def ref(self) -> TableRef:
        return TableRef(self.source, self.table.full_name)


@dataclass(frozen=True, slots=True)
class Ranking:
    tables: tuple[RankedTable, ...] = ()  # best first
    joins: tuple[Join, ...] = ()
    confidence: float = 0.0  # that the question is about these sources at all
    term_coverage: tuple[float, ...] = ()  # of each of the question's terms, the most that one table has
    # A rough score for every table, by its number in the index.
    nearness: Floats = field(default_factory=lambda: np.zeros(0), compare=False)
    source_shares: Mapping[str, float] = field(default_factory=dict)  # of the likely tables; they add up to 1

    @property
    def is_confident(self) -> bool:
        return self.confidence >= CONFIDENT
