"""Conversion and retention: later events are counted under the period and groups of an earlier one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.aggregation import Aggregation, RowSource
from knowledge.compiler.arrays import arrays_read
from knowledge.compiler.fragments import parse_aggregate, type_of
from knowledge.compiler.measures import PERIODS_SINCE, Measure, blaming
from knowledge.compiler.naming import CteList
from knowledge.compiler.ranges import ONE_DAY, Days, periods_between
from knowledge.compiler.request import MetricRequest
from knowledge.compiler.routed import RoutedColumn
from knowledge.compiler.routes import chosen_steps
from knowledge.compiler.scope import JoinScope
from knowledge.compiler.timeline import MetricTimeline, date_literal, earlier
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.periods import Span
from schema_recall.joins import JoinStep
from sql_analysis.catalog import Column

_ACTIVITY = "activity"


class _EventAggregation(Aggregation):
    """Base events are put in order before the request's filters and range apply.

    A filtered figure is then the same as that group's, and a month's is the same in every range.
    """

    def __init__(
        self, measures: Sequence[Measure], request: MetricRequest, warehouse: TargetWarehouse
    ) -> None:
        super().__init__(measures, request, warehouse)
        assert self.rows.later
        self.later = self.rows.later
        with blaming(measures[0]):
            known = self.warehouse.for_metrics(
                measure.rows.later.rows.metric for measure in measures if measure.rows.later
            )
            joins = chosen_steps(self.later.rows.joins, known, reviewed=True)
            self.later_scope = JoinScope(
                known, warehouse.table(self.later.rows.table), joins, is_local=self.later.rows.local_time
            )
            self.later_conditions = self.defined_conditions(self.later_scope, self.later.rows)
            self.later_timeline = self.timeline(self.later_scope, self.later.rows)
            pairs = {f"entity_{number}": pair for number, pair in enumerate(self.later.entity, 1)}
            self.entity = {name: self.scope.value(text) for name, (text, _) in pairs.items()}
            self.later_entity = {name: self.later_scope.value(text) for name, (_, text) in pairs.items()}

    def base_events(
        self, ctes: CteList, columns: Mapping[str, exp.Expr], order: Sequence[exp.Expr]
    ) -> tuple[str, MetricTimeline, dict[RoutedColumn, exp.Expr]]:
        """A CTE of the base events, its time and its asked columns. `columns` may be window functions."""
        warehouse, timeline = self.warehouse, self.timeline(self.scope)
        asked = self.asked_columns()
        if self.scope.arrays:
            raise InvalidError("Its first events cannot be chosen or grouped by a field in an array.")
        key = [self.scope.value(name) for name in self.table.primary_key] or list(asked.values())
        window = exp.Window(
            partition_by=[value.copy() for value in self.entity.values()],
            order=exp.Order(expressions=[each.copy() for each in dict.fromkeys([*order, *key])]),
        )
        outputs = {**self.entity, "happened_at": timeline.value.copy()}
        for name, value in columns.items():
            is_windowed = isinstance(value, exp.Lead | exp.RowNumber)
            outputs[name] = exp.Window(**window.copy().args, this=value) if is_windowed else value
        names = {located: f"column_{number}" for number, located in enumerate(asked, 1)}
        outputs |= {names[located]: value for located, value in asked.items()}
        known = (value.is_(exp.null()).not_() for value in (*self.entity.values(), timeline.value))
        select = self.scope.select(*map(warehouse.named, outputs.values(), outputs))
        cte = ctes.add("base_events", select.where(*self.conditions, *known, copy=False))
        passed: dict[RoutedColumn, exp.Expr] = {}
        for located, name in names.items():
            passed[located] = warehouse.column(cte, name)
            passed[located].type = type_of(asked[located])
        return cte, replace(timeline, value=warehouse.column(cte, "happened_at")), passed

    def _steps(self) -> list[JoinStep]:
        return self.scope.steps + self.later_scope.steps

    def _ignores_repeats(self, measure: Measure) -> bool:
        return False

    def _own_expressions(self) -> list[str]:
        return []


class ConversionAggregation(_EventAggregation):
    """Each conversion belongs to its entity's latest base event at or before it, if that is in the window."""

    def aggregate(self, measure: Measure) -> exp.Expr:
        tree = parse_aggregate(measure.expression, self.warehouse.dialect)
        arrays = self.later_scope.arrays | arrays_read(measure, self.warehouse)
        return self._bound(tree, measure, self.later_scope, arrays)

    def row_source(self, days: Days, ctes: CteList) -> RowSource:
        base, column = self.timeline(self.scope), self.warehouse.column
        began, converted = base.in_terms_of(self.later_timeline), self.later_timeline.in_terms_of(base)
        columns = {"starts": began, "stops": exp.Lead(this=began.copy())}
        cte, timeline, asked = self.base_events(ctes, columns, [began, base.exact()])
        starts, stops = column(cte, "starts"), column(cte, "stops")
        on = [value.eq(column(cte, name)) for name, value in self.later_entity.items()]
        tests = [converted >= starts, exp.or_(stops.is_(exp.null()), converted < stops)]
        if self.later.window:
            tests.append(starts > earlier(converted, self.later.window, self.warehouse.dialect))
        select = self.later_scope.select().join(self.warehouse.cte(cte), on=exp.and_(*on, *tests), copy=False)
        select.where(*self.later_conditions, copy=False)
        return RowSource(select, self.cut_into_periods(select, timeline, days, ctes), asked)


class RetentionAggregation(_EventAggregation):
    """One row for each entity and each finished period since that of its first base event."""

    @property
    def lists_periods(self) -> bool:
        return True

    def locate(self, text: str) -> RoutedColumn:
        return self._periods_since if text.casefold() == PERIODS_SINCE else super().locate(text)

    def asked_columns(self) -> dict[RoutedColumn, exp.Expr]:
        return {key: value for key, value in super().asked_columns().items() if key != self._periods_since}

    def aggregate(self, measure: Measure) -> exp.Expr:
        count = parse_aggregate(measure.expression, "")
        if isinstance(count.this, exp.Column):
            count.set("this", self.warehouse.column(_ACTIVITY, "period_number"))
        return count

    def row_source(self, days: Days, ctes: CteList) -> RowSource:
        warehouse, column, span = self.warehouse, self.warehouse.column, self.later.retention
        assert span
        first, last = days.ends
        order = [self.timeline(self.scope).exact()]
        events, timeline, asked = self.base_events(ctes, {"event_number": exp.RowNumber()}, order)
        numbered = self._numbered_periods(first, last, span)
        cohorts = ctes.add("cohorts", self._cohorts(timeline, first, last, span, list(numbered)))
        finished = ctes.add("finished_periods", self._finished(numbered, span))
        activity = warehouse.cte(ctes.add(_ACTIVITY, self._activity(finished)))
        if activity.name != _ACTIVITY:
            activity.set("alias", exp.TableAlias(this=warehouse.identifier(_ACTIVITY)))

        number = column(finished, "period_number")
        since = exp.Paren(this=number - column(cohorts, "period_number"))
        since.this.type = exp.DType.INT.into_expr()
        is_active = [column(_ACTIVITY, name).eq(column(events, name)) for name in self.entity]
        in_cohort = timeline.between(column(cohorts, "starts"), column(cohorts, "stops"))
        select = (
            exp.select()
            .from_(warehouse.cte(events))
            .join(warehouse.cte(cohorts), on=exp.and_(*in_cohort))
            .join(warehouse.cte(finished), on=since.between(0, span.count))
            .join(
                activity,
                on=exp.and_(*is_active, column(_ACTIVITY, "period_number").eq(number)),
                join_type="left",
            )
            .where(column(events, "event_number").eq(1))
        )
        period = column(cohorts, "period") if self.request.grain else None
        return RowSource(select, period, asked | {self._periods_since: since})

    @property
    def _periods_since(self) -> RoutedColumn:
        return RoutedColumn((), Column(PERIODS_SINCE, "INTEGER"), self.table)

    def _numbered_periods(self, first: date, last: date, span: Span) -> dict[date, Days]:
        """The whole periods from the first cohort's to the last in which the last cohort is followed."""
        calendar, one = self.warehouse.calendar, Span(1, span.grain).delta
        until = max(last, min(last + span.delta, self.warehouse.today))
        start, stop = (calendar.period_start(day, span.grain) for day in (first, until))
        return periods_between(start, stop + one - ONE_DAY, span.grain, calendar)

    def _cohorts(
        self, timeline: MetricTimeline, first: date, last: date, span: Span, starts: Sequence[date]
    ) -> exp.Select:
        """A cohort's period is split where the request's periods cut it."""
        calendar, grain = self.warehouse.calendar, self.request.calendar_grain
        labelled = periods_between(first, last, grain, calendar) if grain else {first: Days(first, last)}
        rows = [
            [date_literal(label), *_bounds(starts.index(start), days, timeline)]
            for label, period in labelled.items()
            for start, days in periods_between(*period.ends, span.grain, calendar).items()
        ]
        return self.warehouse.values(["period", "period_number", "starts", "stops"], rows)

    def _finished(self, periods: Mapping[date, Days], span: Span) -> exp.Select:
        rows = [
            _bounds(number, days, self.later_timeline)
            for number, days in enumerate(periods.values())
            if days.last and days.last < self.warehouse.today
        ]
        if not rows:
            raise InvalidError(f"No {span.grain} has ended since the range's start. Give an earlier start.")
        return self.warehouse.values(["period_number", "starts", "stops"], rows)

    def _activity(self, periods: str) -> exp.Select:
        warehouse, column = self.warehouse, self.warehouse.column
        outputs = {**self.later_entity, "period_number": column(periods, "period_number")}
        on = self.later_timeline.between(column(periods, "starts"), column(periods, "stops"))
        select = self.later_scope.select(*map(warehouse.named, outputs.values(), outputs)).distinct()
        return select.join(warehouse.cte(periods), on=exp.and_(*on)).where(*self.later_conditions)


def _bounds(number: int, days: Days, timeline: MetricTimeline) -> list[exp.Expr]:
    first, last = days.ends
    return [exp.Literal.number(number), timeline.midnight(first), timeline.midnight(last + ONE_DAY)]
