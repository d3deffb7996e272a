"""One source as it is now: its catalog, the segments that stand for its tables, and its joins."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schema_recall.joins import JoinGraph, build_graph
from schema_recall.joins.families import Family
from schema_recall.joins.inference import Inference
from schema_recall.ranking.arrays import Integers, Records
from schema_recall.ranking.segment import IndexSegment
from schema_recall.ranking.table_use import TableUse
from schema_recall.usage.counts import Usage
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.join import Cardinality, Evidence, Join

LINK = np.dtype([("table", "i4"), ("other", "i4"), ("known", "f4"), ("inferred", "f4"), ("together", "f4")])
SHARED_KEY = np.dtype([("table", "i4"), ("key", "i4"), ("rarity", "f4")])
GONE = -1


@dataclass(frozen=True, eq=False)
class SourceJoins:
    graph: JoinGraph
    links: Records
    shared_keys: Records


class SourceIndex:
    """Its tables are numbered from 0, schema by schema. No two segments may stand for one table."""

    def __init__(
        self, catalog: Catalog, segments: Sequence[IndexSegment], usage: Usage, joins: Sequence[Join] = ()
    ) -> None:
        self.catalog, self.segments, self._usage, self._known = catalog, segments, usage, joins
        names = sorted(name for each in segments for name in each.contents.names if name not in each.outdated)
        self.tables: list[Table] = [catalog.by_name[name] for name in names]
        self.families: dict[TableName, Family] = {
            head: family
            for each in segments
            for head, family in each.contents.families
            if head not in each.outdated
        }
        self.copies = {name: marks for each in segments for name, marks in each.contents.copies}
        # A family's members have the number of the one that stands for them.
        self.numbers = {name: number for number, name in enumerate(names)}
        for head, family in self.families.items():
            self.numbers |= dict.fromkeys(family.members, self.numbers[head])
        self._last_joins: tuple[Sequence[Join], SourceJoins] | None = None

    def places(self, segment: IndexSegment) -> Integers:
        """The number that each of a segment's tables has here, or GONE."""
        names = segment.contents.names
        return np.array(
            [GONE if name in segment.outdated else self.numbers[name] for name in names], np.int32
        )

    def joins_with(self, reviewed: Sequence[Join]) -> SourceJoins:
        """Its own joins, with those that entries approve, refuse or use."""
        if not reviewed:
            return self._own_joins
        last = self._last_joins
        if last is None or last[0] != reviewed:
            last = self._last_joins = (reviewed, self._joins(reviewed))
        return last[1]

    @cached_property
    def _own_joins(self) -> SourceJoins:
        return self._joins(())

    def _joins(self, reviewed: Sequence[Join]) -> SourceJoins:
        inferences = [segment.contents.inference for segment in self.segments]
        inference = Inference(
            tuple(join for each in inferences for join in each.joins),
            tuple(key for each in inferences for key in each.unowned_keys),
        )
        graph = build_graph(self.catalog, (*reviewed, *self._known), inference)
        return SourceJoins(
            graph, np.fromiter(self._links(graph), LINK), np.fromiter(self._shared_keys(graph), SHARED_KEY)
        )

    def _links(self, graph: JoinGraph) -> Iterator[tuple[object, ...]]:
        """Each pair once in each direction."""
        links: defaultdict[tuple[int, int], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
        for join in graph.joins:
            one, other = sorted(self.numbers.get(side.table, GONE) for side in (join.left, join.right))
            if join.crosses_sources or one == GONE:
                continue
            if join.evidence is not Evidence.INFERRED:
                links[one, other][0] = 1
            else:
                strength = 0.5 if join.cardinality is Cardinality.UNKNOWN else 1
                links[one, other][1] = max(strength, links[one, other][1])
        use = TableUse(self._usage, self.numbers)
        for (one, other), times in use.together.items():
            share = times / (min(use.tables[one], use.tables[other]) + 1)
            links[min(one, other), max(one, other)][2] = min(1.0, share)
        for (one, other), strengths in links.items():
            if one != other:
                yield one, other, *strengths
                yield other, one, *strengths

    def _shared_keys(self, graph: JoinGraph) -> Iterator[tuple[object, ...]]:
        counts = Counter(key for keys in graph.shared_keys.values() for key in keys)
        ids = {key: number for number, key in enumerate(counts)}
        for table, keys in graph.shared_keys.items():
            for key in keys if table in self.numbers else ():
                yield self.numbers[table], ids[key], 1 / math.log2(max(2, counts[key]))
