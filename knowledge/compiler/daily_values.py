"""A window's value for a week or longer period, where that is chosen from its daily values.

With `period_value: first` and `skip_empty_days`, a month takes the window that ends on its first day or, if
that is empty, the rows of the first day that has any. So the days need not be listed, as they must for an
average.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.aggregation import Aggregation
from knowledge.compiler.fragments import with_safe_division
from knowledge.compiler.measures import Measure, Timing, is_zero_when_empty
from knowledge.compiler.naming import CteList, Namer
from knowledge.compiler.ranges import (
    MAX_PERIODS,
    ONE_DAY,
    Days,
    days_reported,
    periods_between,
    window_ending,
)
from knowledge.compiler.request import MetricRequest
from knowledge.compiler.timeline import MetricTimeline, date_literal


def needs_daily_values(timing: Timing, request: MetricRequest) -> bool:
    """Return False where one window, ending on the period's first or last day, gives the figure."""
    if not timing.period_value or request.calendar_grain in (None, "day"):
        return False
    if timing.period_value == "average":
        return True
    return _skips_empty_days(timing, request) and (timing.period_value, timing.to_date) != ("last", "all")


def _skips_empty_days(timing: Timing, request: MetricRequest) -> bool:
    return timing.skip_empty_days == "always" or bool(timing.skip_empty_days and request.group_by)


class DailyAggregation(Aggregation):
    def select(
        self, keys: Sequence[str], values: Iterable[exp.Expr], days: Days, ctes: CteList
    ) -> exp.Select:
        """`values` are the measures' aggregates, each with its name."""
        warehouse, column, values = self.warehouse, self.warehouse.column, list(values)
        names = [value.alias for value in values]
        namer = Namer(lambda name: name.casefold() in map(str.casefold, (*keys, *names)))
        day, day_count, place = map(namer.new, ("value_day", "day_count", "day_place"))
        source = self.row_source(days, ctes)
        assert isinstance(source.period, exp.Column)
        periods = source.period.table
        further = self._day_of_row(periods), column(periods, "day_count")
        daily = ctes.add("daily_values", self.aggregated(source, [*keys, day, day_count], values, *further))
        groups = [column(daily, key) for key in keys]
        if self.rows.timing.period_value == "average":
            means = (
                warehouse.named(self._mean(measure, column(daily, name), column(daily, day_count)), name)
                for measure, name in zip(self.measures, names, strict=True)
            )
            return warehouse.grouped(exp.select(*groups, *means).from_(warehouse.cte(daily)), groups)
        order = exp.Ordered(this=column(daily, day), desc=self.rows.timing.period_value == "last" or None)
        number = exp.Window(this=exp.RowNumber(), partition_by=groups, order=exp.Order(expressions=[order]))
        numbered = exp.select(
            *(column(daily, name) for name in (*keys, *names)), warehouse.named(number, place)
        )
        ranked = ctes.add("ordered_days", numbered.from_(warehouse.cte(daily)))
        chosen = exp.select(*(column(ranked, name) for name in (*keys, *names))).from_(warehouse.cte(ranked))
        return chosen.where(column(ranked, place).eq(1))

    def spans(self, days: Days) -> list[tuple[date, Days]]:
        return [(start, span) for start, span, _, _ in self._listed(days)]

    def period_rows(self, timeline: MetricTimeline, days: Days) -> list[dict[str, exp.Expr]]:
        rows = super().period_rows(timeline, days)
        for row, (_, _, day, day_count) in zip(rows, self._listed(days), strict=True):
            row |= {"value_day": date_literal(day), "day_count": exp.Literal.number(day_count)}
            if not self._lists_days:
                window = window_ending(day, self.rows.timing, self.warehouse.calendar)
                row["edge"] = timeline.midnight(day + ONE_DAY if self._takes_first else window.ends[0])
        return rows

    @property
    def _takes_first(self) -> bool:
        return self.rows.timing.period_value == "first"

    @cached_property
    def _lists_days(self) -> bool:
        timing = self.rows.timing
        # A window of months can jump at a month's end, so its last value can hold several days' rows.
        is_uneven = (
            timing.window and timing.window.months and not self._takes_first and self.request.grain != "month"
        )
        return bool(timing.period_value == "average" or is_uneven or not self.warehouse.rules.dates)

    def _listed(self, days: Days) -> Iterator[tuple[date, Days, date, int]]:
        """Yield a period's start, the days whose rows count, the value's day, and the period's length."""
        timing, calendar, grain = self.rows.timing, self.warehouse.calendar, self.request.calendar_grain
        assert grain
        if self._lists_days and (days.ends[1] - days.ends[0]).days >= MAX_PERIODS:
            raise InvalidError(
                f"It is worked out day by day, for {MAX_PERIODS} days at most. Shorten the range."
            )
        for start, period in periods_between(*days.ends, grain, calendar).items():
            first, last = days_reported(period, timing, calendar, grain).ends
            count = (last - first).days + 1
            if self._lists_days:
                every = (first + ONE_DAY * n for n in range(count))
                yield from ((start, window_ending(day, timing, calendar), day, count) for day in every)
            else:
                span = Days(window_ending(first, timing, calendar).first, last)
                yield start, span, first if self._takes_first else last, count

    def _day_of_row(self, periods: str) -> exp.Expr:
        """Return what sorts the rows by the daily value that they belong to."""
        listed = self.warehouse.column(periods, "value_day")
        if self._lists_days:
            return listed
        timeline, edge = self.timeline(self.scope), self.warehouse.column(periods, "edge")
        [in_window] = timeline.between(None, edge) if self._takes_first else timeline.between(edge, None)
        since = None if self._takes_first else self.rows.timing.to_date
        own = timeline.in_local_time().period(since if since and since != "all" else "day")
        assert own
        return exp.case().when(in_window, listed).else_(own)

    def _mean(self, measure: Measure, value: exp.Expr, day_count: exp.Expr) -> exp.Expr:
        dialect, skips = self.warehouse.dialect, _skips_empty_days(self.rows.timing, self.request)
        counts_all = not skips and is_zero_when_empty(measure, dialect)
        count = exp.Max(this=day_count) if counts_all else exp.Count(this=value.copy())
        return with_safe_division(exp.Div(this=exp.Sum(this=value), expression=count), dialect)
