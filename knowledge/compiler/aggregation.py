"""One SELECT that aggregates one table's rows, by period and group."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.aggregates import counting_keys, exact, ignores_repeats
from knowledge.compiler.arithmetic import adds_up_durations, with_exact_amounts, with_zero_terms
from knowledge.compiler.arrays import arrays_read, require_no_repeats
from knowledge.compiler.computed import as_condition
from knowledge.compiler.filters import condition_for, doubts_about
from knowledge.compiler.fragments import (
    parse_aggregate,
    parse_fragment,
    parse_row_value,
    repeatable_inputs,
    with_safe_division,
)
from knowledge.compiler.joined import IS_DEFINED, ONLY_REPEATS
from knowledge.compiler.measures import Measure, RowSet, blaming, is_zero_when_empty
from knowledge.compiler.naming import CteList
from knowledge.compiler.ranges import ONE_DAY, Days, days_counted, periods_between
from knowledge.compiler.request import MetricRequest
from knowledge.compiler.routed import Array, RoutedColumn
from knowledge.compiler.routes import chosen_steps, doubt_about, require_compatible
from knowledge.compiler.running_totals import is_long_running_total, join_long_list, own_period
from knowledge.compiler.scope import JoinScope
from knowledge.compiler.timeline import Clock, MetricTimeline, date_literal
from knowledge.compiler.unmatched import mark_exclusions, mark_unknown, settle_unmatched
from knowledge.compiler.warehouse import TargetWarehouse
from schema_recall.joins import JoinStep
from sql_analysis.resolution import conjuncts


@dataclass(frozen=True)
class RowSource:
    """The rows behind the figures. Each sort of aggregation differs only in how it makes this."""

    select: exp.Select  # FROM, JOIN and the definition's own conditions, with no columns yet
    period: exp.Expr | None
    columns: Mapping[RoutedColumn, exp.Expr]  # each that the request groups or filters by


class Aggregation:
    def __init__(
        self, measures: Sequence[Measure], request: MetricRequest, warehouse: TargetWarehouse
    ) -> None:
        """The measures all have the same rows."""
        self.measures = measures
        self.key, self.rows = measures[0].key, measures[0].rows
        self.timed_key = self.rows.timing.set_by or self.key
        self.request = request
        self.warehouse = warehouse.with_calendar(dict(self.rows.calendar)).for_metrics(
            measure.rows.metric for measure in measures
        )
        self._warnings: list[str] = []
        self.durations: set[Measure] = set()  # those that `aggregate` has found to sum intervals
        with blaming(measures[0]):
            self.table = warehouse.table(self.rows.table)
        fragile = [measure for measure in measures if not self._ignores_repeats(measure)]
        self._may_repeat = not fragile
        with blaming((fragile or measures)[0]):
            self._defined_joins = chosen_steps(self.rows.joins, self.warehouse, reviewed=True)
            self.requested_joins = chosen_steps(request.joins, warehouse, reviewed=False)
            self._asked_joins = self._settle_joins() if request.joins else []
            self.scope = self.new_scope()
            self.conditions = self.defined_conditions(self.scope)
            self.groups = [self.locate(text) for text in request.group_by]
            self.filtered = [self.locate(wanted.column) for wanted in request.filters]
            self.required = [self.locate(text) for text in self.rows.required_groups]
            self._require_groups()

    @cached_property
    def lists_periods(self) -> bool:
        """Whether rows are joined to a list of periods, which takes a start and an end."""
        grain = self.request.calendar_grain
        if self.request.grain == "hour":
            return False
        return bool(grain and not (self.rows.timing.is_plain and self.timeline(self.scope).period(grain)))

    @property
    def warnings(self) -> list[str]:
        """Doubts about the definition, and about the joins that it took."""
        keys = (
            f"No type is known for the JSON key {name}, so it is read as text. Check its spelling."
            for name in self.scope.untyped_keys
        )
        joins = filter(None, (doubt_about(step, self.warehouse) for step in self._steps()))
        return [*self._warnings, *keys, *joins, *self.scope.locator.router.warnings]

    def doubts_about_request(self) -> Iterable[str]:
        for wanted, located in zip(self.request.filters, self.filtered, strict=True):
            yield from doubts_about(wanted, located.column, self.warehouse)
            if wanted.is_exclusion and self._has_several(located):
                yield (
                    f"The filter on {wanted.column} keeps a row of {self.table.name} if any of its "
                    "values passes, even if another does not."
                )
        for text, group in zip(self.request.group_by, self.groups, strict=True):
            if self._has_several(group):
                yield (
                    f"One row of {self.table.name} can be in several groups of {text}. "
                    f"It counts once in each, so the groups of {self.key} do not add up to its total."
                )

    def aggregate(self, measure: Measure) -> exp.Expr:
        tree = parse_aggregate(measure.expression, self.warehouse.dialect)
        asked = (*self.groups, *self.filtered)
        steps = (*self.scope.steps, *(step for located in asked for step in located.steps))
        arrays = self.scope.arrays.union(
            arrays_read(measure, self.warehouse), *(each.arrays for each in asked)
        )
        if arrays or not all(step.is_to_one for step in steps):
            tree = counting_keys(tree, self.table)
        return self._bound(tree, measure, self.scope, arrays)

    def select(
        self, keys: Sequence[str], values: Iterable[exp.Expr], days: Days, ctes: CteList
    ) -> exp.Select:
        """The SELECT, with the period and groups named `keys`."""
        return self.aggregated(self.row_source(days, ctes), keys, values)

    def aggregated(
        self, source: RowSource, keys: Sequence[str], values: Iterable[exp.Expr], *further: exp.Expr
    ) -> exp.Select:
        """Group the rows by period, by the request's groups, and then by `further`. `keys` names them all."""
        groups = (source.columns[group].copy() for group in self.groups)
        grouped = [*filter(None, [source.period]), *groups, *further]
        select = source.select.select(*map(self.warehouse.named, grouped, keys), *values, copy=False)
        select.where(*self.asked_conditions(source.columns.__getitem__), copy=False)
        return self.warehouse.grouped(select, grouped)

    def row_source(self, days: Days, ctes: CteList) -> RowSource:
        columns = self.asked_columns()
        timeline = self.timeline(self.scope) if self._is_dated(days) else None
        select = self.scope.select().where(*self.conditions, copy=False)
        period = self.cut_into_periods(select, timeline, days, ctes) if timeline else None
        return RowSource(select, period, columns)

    def locate(self, text: str) -> RoutedColumn:
        return self.scope.locator.locate(text, may_repeat=self._may_repeat)

    def locate_written(self, written: exp.Column) -> RoutedColumn:
        return self.scope.locator.locate_written(written, may_repeat=self._may_repeat)

    def new_scope(self) -> JoinScope:
        return JoinScope(
            self.warehouse,
            self.table,
            self._defined_joins,
            self._asked_joins,
            is_local=self.rows.local_time,
            time_column=self.rows.time_column,
        )

    def defined_conditions(self, scope: JoinScope, rows: RowSet | None = None) -> list[exp.Expr]:
        rows = rows or self.rows
        trees = (parse_row_value(text, self.warehouse.dialect) for text in rows.filters)
        conditions = [as_condition(scope.bind(tree, may_repeat=self._may_repeat)) for tree in trees]
        for test in (test for condition in conditions for test in conjuncts(condition)):
            test.meta[IS_DEFINED] = True
            if not rows.when_unmatched:
                mark_exclusions(test, scope)
        return conditions

    def asked_columns(self) -> dict[RoutedColumn, exp.Expr]:
        columns = {located: self.scope.read(located) for located in (*self.groups, *self.filtered)}
        for located in () if self.rows.when_unmatched else self.filtered:
            if located.computation and located.computation.entry and located.computation.is_condition:
                mark_exclusions(as_condition(columns[located]), self.scope)
        return columns

    def asked_conditions(self, read: Callable[[RoutedColumn], exp.Expr]) -> list[exp.Expr]:
        return [
            condition_for(wanted, read(located).copy(), self.warehouse)
            for wanted, located in zip(self.request.filters, self.filtered, strict=True)
        ]

    def timeline(self, scope: JoinScope, rows: RowSet | None = None) -> MetricTimeline:
        rows = rows or self.rows
        if not rows.time_column:
            raise InvalidError("It has no time_column, so it cannot be given a grain, a range or a window.")
        value = scope.value(rows.time_column)
        if not rows.when_unmatched:
            mark_unknown(value, scope)
        timeline = MetricTimeline.of(value, self.warehouse, local=rows.local_time)
        is_known = value.unnest().is_type(*exp.DataType.TEMPORAL_TYPES, *exp.DataType.TEXT_TYPES)
        if timeline.clock is Clock.UTC and not (is_known or self.warehouse.rules.stores_times_as_text):
            self._warnings.append(
                f"{rows.time_column} is read as a time in UTC. If it holds plain dates, set local_time."
            )
        return timeline

    def cut_into_periods(
        self, select: exp.Select, timeline: MetricTimeline, days: Days, ctes: CteList
    ) -> exp.Expr | None:
        """Limit the SELECT to the days that count. Gives a row's period, if the request has a grain."""
        select.where(*timeline.within(self.extent(days)), copy=False)
        if not self.request.grain:
            return None
        if self.request.grain == "hour":
            return timeline.hour()
        if not self.lists_periods:
            return timeline.period(self.request.grain)
        if is_long_running_total(self.rows.timing, self.request.grain, days, self.warehouse):
            own = own_period(timeline, self.request.grain)
            return join_long_list(select, own, self.request.grain, days, ctes, self.warehouse)
        rows = self.period_rows(timeline, days)
        listed = self.warehouse.values(list(rows[0]), [list(row.values()) for row in rows])
        name, column = ctes.add("periods", listed), self.warehouse.column
        on = timeline.between(column(name, "starts") if "starts" in rows[0] else None, column(name, "stops"))
        select.join(self.warehouse.cte(name), on=exp.and_(*on), copy=False)
        select.args["joins"][-1].meta[ONLY_REPEATS] = True
        return column(name, "period")

    def period_rows(self, timeline: MetricTimeline, days: Days) -> list[dict[str, exp.Expr]]:
        """Return the list of periods: each one's name, and the bounds of the rows that it counts."""
        return [
            {"period": date_literal(start)}
            | ({"starts": timeline.midnight(span.first)} if span.first else {})
            | {"stops": timeline.midnight(span.last + ONE_DAY)}
            for start, span in self.spans(days)
            if span.last
        ]

    def spans(self, days: Days) -> list[tuple[date, Days]]:
        """Return each period's start, with the days that it counts."""
        grain, calendar = self.request.calendar_grain, self.warehouse.calendar
        assert grain
        periods = periods_between(*days.ends, grain, calendar).items()
        return [(start, days_counted(period, self.rows.timing, calendar, grain)) for start, period in periods]

    def extent(self, days: Days) -> Days:
        """From the first day that any period counts to the last."""
        if is_long_running_total(self.rows.timing, self.request.calendar_grain, days, self.warehouse):
            return Days(None, days.last)
        if self.lists_periods:
            spans = [span for _, span in self.spans(days)]
            return Days(spans[0].first, max(span.last for span in spans if span.last))
        if not (self.rows.timing.is_plain or days.last):
            days = Days(days.first, self.warehouse.today)
        return days_counted(days, self.rows.timing, self.warehouse.calendar, None)

    def _bound(
        self, tree: exp.Expr, measure: Measure, scope: JoinScope, arrays: frozenset[Array]
    ) -> exp.Expr:
        """`arrays` are all that the SELECT unnests."""
        dialect = self.warehouse.dialect
        require_no_repeats(tree, scope.locator, arrays)
        for columns in repeatable_inputs(tree):
            first, *_ = inputs = list(map(scope.locator.locate_written, columns))
            if all(any(not step.is_from_one for step in each.route) for each in inputs):
                self._warnings.append(
                    f"{measure.key} counts {columns[0].sql(dialect)} once for each row of "
                    f"{scope.table.name}. To count each once, define the metric on {first.table.name}."
                )
        rows = measure.rows.later.rows if measure.rows.later else measure.rows
        bound = settle_unmatched(with_exact_amounts(scope.bind(tree), dialect), scope, rows.when_unmatched)
        if adds_up_durations(bound, dialect):
            self.durations.add(measure)
        else:
            bound = with_zero_terms(bound, is_null_when_empty=not is_zero_when_empty(measure, dialect))
        return with_safe_division(exact(bound, dialect), dialect)

    def _has_several(self, located: RoutedColumn) -> bool:
        """Whether one of the rows or elements that are aggregated can have several values of it."""
        if located.arrays and not located.arrays <= arrays_read(self.measures[0], self.warehouse):
            return True
        return not located.is_to_one

    def _steps(self) -> list[JoinStep]:
        return self.scope.steps

    def _is_dated(self, days: Days) -> bool:
        return bool(self.request.grain or days.first or days.last or not self.rows.timing.is_plain)

    def _ignores_repeats(self, measure: Measure) -> bool:
        with blaming(measure):
            return ignores_repeats(parse_aggregate(measure.expression, self.warehouse.dialect), self.table)

    def _own_expressions(self) -> list[str]:
        return [measure.expression for measure in self.measures]

    def _settle_joins(self) -> list[JoinStep]:
        """The definition's own joins are settled first, so that a request cannot change what was approved."""
        scope = JoinScope(self.warehouse, self.table, self._defined_joins)
        self.defined_conditions(scope)
        for text in self._own_expressions():
            scope.bind(parse_fragment(text, self.warehouse.dialect))
        entity = [column for column, _ in self.rows.later.entity] if self.rows.later else []
        for text in filter(None, (self.rows.time_column, *self.rows.balance_per, *entity)):
            scope.value(text)
        settled = [*scope.locator.routed, *self._defined_joins]
        require_compatible(self.requested_joins, settled, self.table.full_name, self.warehouse)
        return settled + self.requested_joins

    def _require_groups(self) -> None:
        """A required column is grouped by, or else set to one value."""
        if not self.required:
            return
        fixed = [
            located
            for wanted, located in zip(self.request.filters, self.filtered, strict=True)
            if wanted.operator == "is null" or (wanted.operator in ("=", "in") and len(wanted.values) == 1)
        ]
        trees = (parse_row_value(text, self.warehouse.dialect) for text in self.rows.filters)
        for test in (test for tree in trees for test in conjuncts(tree)):
            match test:
                case exp.EQ(left=exp.Column() as column, right=exp.Literal()):
                    fixed.append(self.locate_written(column))
        for text, located in zip(self.rows.required_groups, self.required, strict=True):
            if located not in (*self.groups, *fixed):
                raise InvalidError(
                    f"It cannot be added up across {text}. Add that to group_by, or filter it to one value."
                )
