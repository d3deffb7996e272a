"""A balance: only the rows of one moment in each period are aggregated."""

from dataclasses import replace

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.aggregation import Aggregation, RowSource
from knowledge.compiler.filters import condition_for
from knowledge.compiler.naming import CteList
from knowledge.compiler.ranges import Days


class BalanceAggregation(Aggregation):
    def row_source(self, days: Days, ctes: CteList) -> RowSource:
        rows, warehouse = self.rows, self.warehouse
        if rows.balance == "last" and rows.balance_per and not rows.timing.to_date:
            holder = " and ".join(rows.balance_per)
            if self.request.end and not (self.request.grain or days.first):
                raise InvalidError(
                    f"It leaves out any {holder} that has no row in the period, so an end needs a start or a "
                    "grain. If a balance stands until a newer one, set carry_forward."
                )
            if self.request.grain or days.first:
                self._warnings.append(f"{self.key} leaves out any {holder} that has no row in a period.")
        name = ctes.add(f"{rows.balance}_balances", self._moments(days, ctes))
        columns, timeline = self.asked_columns(), self.timeline(self.scope)
        on: list[exp.Expr] = [timeline.exact().eq(warehouse.column(name, "taken_at"))]
        on += [
            exp.NullSafeEQ(this=self.scope.value(text), expression=warehouse.column(name, key))
            for key, text in self._holders.items()
        ]
        select = self.scope.select().join(warehouse.cte(name), on=exp.and_(*on), copy=False)
        select.where(*self.conditions, *timeline.within(self.extent(days)), copy=False)
        return RowSource(select, warehouse.column(name, "period") if self.request.grain else None, columns)

    @property
    def _holders(self) -> dict[str, str]:
        return {f"holder_{number}": text for number, text in enumerate(self.rows.balance_per, 1)}

    def _moments(self, days: Days, ctes: CteList) -> exp.Select:
        """When each period's balance was taken.

        It is found among the rows that the balance's own definition counts. Of a request's or a formula's
        filters, only those on time have a say. Were it found for each group, a customer who left in mid-month
        would still be counted.
        """
        scope = self.new_scope()
        timeline = self.timeline(scope)
        keys = {key: scope.value(text) for key, text in self._holders.items()}
        times = set(scope.locator.columns_in(self.rows.time_column or ""))
        filters = tuple(
            text
            for text in self.rows.filters
            if text not in self.rows.narrowed_by or set(scope.locator.columns_in(text)) == times
        )
        tests = self.defined_conditions(scope, replace(self.rows, filters=filters))
        tests += [
            condition_for(wanted, scope.read(located), self.warehouse)
            for wanted, located in zip(self.request.filters, self.filtered, strict=True)
            if {located} == times
        ]
        select = scope.select().where(*tests)
        if period := self.cut_into_periods(select, timeline, days, ctes):
            keys = {"period": period} | keys
        pick = exp.Max if self.rows.balance == "last" else exp.Min
        columns = keys | {"taken_at": pick(this=timeline.exact())}
        select.select(*map(self.warehouse.named, columns.values(), columns), copy=False)
        return self.warehouse.grouped(select, list(keys.values()))
