"""A long running total of sums and counts, which adds up each period's subtotal and not its rows again."""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from knowledge.compiler.aggregation import Aggregation, RowSource
from knowledge.compiler.fragments import own_nodes
from knowledge.compiler.naming import CteList, Namer
from knowledge.compiler.ranges import Days
from knowledge.compiler.running_totals import is_long_running_total, join_long_list, own_period


class RunningSumAggregation(Aggregation):
    def select(
        self, keys: Sequence[str], values: Iterable[exp.Expr], days: Days, ctes: CteList
    ) -> exp.Select:
        warehouse, grain, values = self.warehouse, self.request.calendar_grain, list(values)
        calls = [call for value in values for call in _aggregates(value)]
        is_long = is_long_running_total(self.rows.timing, grain, days, warehouse)
        if not (grain and is_long and all(map(_adds_up, calls))):
            return super().select(keys, values, days, ctes)

        columns, timeline = self.asked_columns(), self.timeline(self.scope)
        rows = self.scope.select().where(*self.conditions, *timeline.within(self.extent(days)), copy=False)
        taken = {name.casefold() for name in (*keys, *(value.alias for value in values))}
        namer = Namer(lambda name: name.casefold() in taken)
        wholes = [call.parent if isinstance(call.parent, exp.Filter) else call for call in calls]
        names = [namer.new("subtotal") for _ in calls]
        own_keys = [namer.new("own_period"), *keys[1:]]
        parts = [warehouse.named(whole.copy(), name) for whole, name in zip(wholes, names, strict=True)]
        source = RowSource(rows, own_period(timeline, grain), columns)
        subtotals = ctes.add("subtotals", self.aggregated(source, own_keys, parts))

        for call, whole, name in zip(calls, wholes, names, strict=True):
            total = exp.Sum(this=warehouse.column(subtotals, name))
            whole.replace(total if isinstance(call, exp.Sum) else exp.cast(total, exp.DType.BIGINT))
        own, *groups = (warehouse.column(subtotals, key) for key in own_keys)
        select = exp.select().from_(warehouse.cte(subtotals))
        grouped = [join_long_list(select, own, grain, days, ctes, warehouse), *groups]
        return warehouse.grouped(select.select(*map(warehouse.named, grouped, keys), *values), grouped)


def _aggregates(value: exp.Expr) -> Iterator[exp.Expr]:
    return (node for node in own_nodes(value) if isinstance(node, exp.AggFunc))


def _adds_up(call: exp.Expr) -> bool:
    return isinstance(call, exp.Sum | exp.Count | exp.CountIf) and not isinstance(call.this, exp.Distinct)
