"""Dates in a SELECT with MEASURE: a group that is a grain, and conditions that are a start and an end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import cast, get_args
from zoneinfo import ZoneInfo

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler import TargetWarehouse
from knowledge.compiler.computed import METRIC_TIME
from knowledge.compiler.measures import RowSet
from knowledge.compiler.ranges import ONE_DAY, Days
from knowledge.compiler.request import FIRST_DAY, LAST_DAY, RequestGrain
from knowledge.compiler.routes import chosen_steps
from knowledge.compiler.scope import JoinScope
from knowledge.compiler.timeline import Clock, MetricTimeline
from knowledge.periods import Grain, Span

_TAKE_THE_DAY = (exp.Date, exp.TsOrDsToDate)
_TRUNCATE = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
    exp.EQ: exp.EQ,
}


@dataclass(frozen=True)
class MetricTime:
    rows: Sequence[RowSet]  # of each measure
    holds_dates: bool
    warehouse: TargetWarehouse

    def is_time(self, node: exp.Expr) -> bool:
        return node == exp.column(METRIC_TIME)

    def in_calendar(self, node: exp.Expr) -> exp.Expr:
        """Return a part of a group or condition so that its periods and times are those of the calendar."""
        if days := self.days_of(node):
            return _as_local_days(days, exp.column(METRIC_TIME))
        if (grain := self.grain_of(node)) and grain != "hour" and not self.is_time(node.unnest()):
            return self._agreed(node, partial(_period_of_row, grain))
        if node.parent and self._is_compared_with_time(node):
            if moment := _moment_in(node):
                return self._agreed(node, partial(_as_stored, moment))
            if not node.find(exp.Column) and any(map(_moment_in, node.find_all(exp.Literal))):
                return self._agreed(node, partial(_require_local, node))
        return node

    def midnights_in(self, test: exp.Expr) -> list[date]:
        """Return the days that the condition seems to take whole, though it takes only their first moment."""
        ends = (
            node.args.get("high") or node.expression
            for node in test.find_all(exp.Between, exp.LTE, exp.GT, exp.EQ)
            if self.is_time(node.this.unnest()) and not self.holds_dates
        )
        return list(filter(None, map(_day_in, ends)))

    def grain_of(self, node: exp.Expr) -> RequestGrain | None:
        """Return the grain that the expression cuts the metrics' time to."""
        node = node.unnest()
        if self.is_time(node):
            return "day" if self.holds_dates else None
        if _takes_the_day(node):
            inner = self.grain_of(node.this)
            return inner if inner and inner != "hour" else "day" if self.is_time(node.this.unnest()) else None
        unit, time = _truncation(node)
        is_ours = time is not None and (
            self.is_time(time.unnest()) or (unit != "hour" and self.grain_of(time) == "day")
        )
        return cast(RequestGrain, unit) if is_ours and unit in get_args(RequestGrain) else None

    def days_of(self, test: exp.Expr) -> Days | None:
        """Return the whole local days that the condition keeps, if that is all that it does."""
        if isinstance(test, exp.Between):
            low = self._compared(exp.GTE, test.this, test.args["low"])
            high = self._compared(exp.LTE, test.this, test.args["high"])
            return Days(low.first, high.last) if low and high else None
        if (sign := type(test)) in _MIRRORED:
            left, right = test.this, test.expression
            return self._compared(sign, left, right) or self._compared(_MIRRORED[sign], right, left)
        return None

    def _compared(self, sign: type[exp.Expr], subject: exp.Expr, value: exp.Expr) -> Days | None:
        if not (period := self._period(subject.unnest(), value.unnest(), is_bound=sign in (exp.GTE, exp.LT))):
            return None
        first, last = period.ends
        days: dict[type[exp.Expr], Days] = {
            exp.EQ: period,
            exp.GTE: Days(first, None),
            exp.GT: Days(last + ONE_DAY, None),
            exp.LT: Days(None, first - ONE_DAY),
            exp.LTE: Days(None, last),
        }
        return days[sign]

    def _period(self, subject: exp.Expr, value: exp.Expr, *, is_bound: bool) -> Days | None:
        """Return the days on which the subject has the value. A time has a day's value only at its start."""
        if (time := _under_year(subject)) and self.is_time(_bare(time)):
            is_year = isinstance(value, exp.Literal) and value.name.isdecimal() and len(value.name) == 4
            year = int(value.name) if is_year else 0
            return (
                Days(date(year, 1, 1), date(year, 12, 31)) if FIRST_DAY.year < year < LAST_DAY.year else None
            )
        grain = self.grain_of(subject) or ("day" if is_bound and self.is_time(subject) else None)
        day = _day_in(value)
        calendar = self.warehouse.with_calendar(dict(self.rows[0].calendar)).calendar
        if not (day and grain) or grain == "hour" or calendar.period_start(day, grain) != day:
            return None
        return Days(day, day + Span(1, grain).delta - ONE_DAY)

    def _is_compared_with_time(self, node: exp.Expr) -> bool:
        test = node.parent
        is_comparison = isinstance(test, (*_MIRRORED, exp.NEQ, exp.Between, exp.In))
        return bool(
            test and is_comparison and any(self.is_time(each.unnest()) for each in test.iter_expressions())
        )

    def _agreed(self, node: exp.Expr, spell: Callable[[MetricTimeline], exp.Expr | None]) -> exp.Expr:
        """Return what takes the node's place, which has to be the same for each measure."""
        spelled, *others = {spell(_timeline(rows, self.warehouse)) or node for rows in self.rows}
        if others:
            raise InvalidError(
                f"These metrics differ in what {node.sql(self.warehouse.dialect)} means. Compare "
                f"{METRIC_TIME} with whole days, by >= and <, or ask for them apart."
            )
        return spelled.copy()


def read_unit_first(select: exp.Select) -> None:
    """Take `DATE_TRUNC('month', metric_time)` as meant, in a dialect that has the unit last."""
    for call in select.find_all(*_TRUNCATE):
        unit = call.this.name.lower() if call.this.is_string else ""
        if unit in get_args(RequestGrain):
            if call.text("unit").casefold() != METRIC_TIME:  # the parser keeps no table's name in a unit
                raise InvalidError(f"Write DATE_TRUNC('{unit}', {METRIC_TIME}), or put the unit last.")
            call.set("unit", exp.var(unit.upper()))
            call.set("this", exp.column(METRIC_TIME))


def _timeline(rows: RowSet, warehouse: TargetWarehouse) -> MetricTimeline:
    if not rows.time_column:
        raise InvalidError(f"{rows.metric} has no time_column, so it has no {METRIC_TIME}.")
    warehouse = warehouse.with_calendar(dict(rows.calendar))
    joins = chosen_steps(rows.joins, warehouse, reviewed=True)
    scope = JoinScope(warehouse, warehouse.table(rows.table), joins, is_local=rows.local_time)
    return MetricTimeline.of(scope.value(rows.time_column), warehouse, local=rows.local_time)


def _period_of_row(grain: Grain, timeline: MetricTimeline) -> exp.Expr | None:
    day = exp.cast(exp.column(METRIC_TIME), exp.DType.DATE)  # the compiler takes it from the local clock
    return day if grain == "day" else MetricTimeline(day, Clock.DATE, timeline.warehouse).period(grain)


def _as_stored(moment: datetime, timeline: MetricTimeline) -> exp.Expr | None:
    """Return a local time in the column's terms, or None if it is in those already."""
    rules = timeline.warehouse.rules
    moment = moment.replace(tzinfo=ZoneInfo(timeline.warehouse.calendar.time_zone))
    if timeline.clock is Clock.ZONED:
        return rules.moment(moment, exp.DType.TIMESTAMPTZ)
    if timeline.clock is not Clock.UTC:
        return None
    text = exp.Literal.string(moment.astimezone(UTC).replace(tzinfo=None).isoformat(" "))
    return text if rules.stores_times_as_text else exp.cast(text, exp.DType.TIMESTAMP)


def _require_local(bound: exp.Expr, timeline: MetricTimeline) -> None:
    zone = timeline.warehouse.calendar.time_zone
    if timeline.clock in (Clock.UTC, Clock.ZONED) and zone != "UTC":
        raise InvalidError(
            f"{bound.sql(timeline.warehouse.dialect)} would not be a time in {zone}. Write the day that it "
            f"comes to, or compare it with CAST({METRIC_TIME} AS DATE)."
        )


def _as_local_days(days: Days, time: exp.Expr) -> exp.Expr:
    """Return the condition that a time is within these days, for a place where no range can stand."""
    bounds = ((exp.GTE, days.first), (exp.LTE, days.last))
    return exp.paren(
        exp.and_(
            *(
                sign(
                    this=exp.cast(time.copy(), exp.DType.DATE),
                    expression=exp.cast(exp.Literal.string(day.isoformat()), exp.DType.DATE),
                )
                for sign, day in bounds
                if day
            )
        )
    )


def _takes_the_day(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(exp.DType.DATE)
    return isinstance(node, _TAKE_THE_DAY) and not (node.args.get("zone") or node.expressions)


def _truncation(node: exp.Expr) -> tuple[str, exp.Expr | None]:
    """Read DATE_TRUNC, which is taken in any dialect, since the compiler writes each one's own."""
    if isinstance(node, _TRUNCATE) and not node.args.get("zone"):
        return node.text("unit").lower(), _bare(node.this)
    if isinstance(node, exp.Anonymous) and node.name.lower() == "date_trunc" and len(node.expressions) == 2:
        return node.expressions[0].name.lower(), node.expressions[1]
    return "", None


def _under_year(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Extract):
        return node.expression if node.name.lower() == "year" else None
    is_year = isinstance(node, exp.TimeToStr) and node.args["format"].name == "%Y"
    return node.this if is_year or isinstance(node, exp.Year) else None


def _bare(node: exp.Expr) -> exp.Expr:
    """Return it without the conversions that the parser puts in."""
    while isinstance(node, exp.Paren | exp.TsOrDsToTimestamp | exp.TsOrDsToDate):
        node = node.this
    return node


def _day_in(value: exp.Expr) -> date | None:
    moment = _moment_in(value)
    return moment.date() if moment and moment.time() == datetime.min.time() else None


def _moment_in(value: exp.Expr) -> datetime | None:
    """Return the time that a literal gives, if it names no zone."""
    if value.expressions or value.args.get("zone"):
        return None
    if isinstance(value, (exp.Cast, exp.Paren, exp.Timestamp, *_TAKE_THE_DAY)):
        inner = _moment_in(value.this)
        return datetime.combine(inner, datetime.min.time()) if inner and _takes_the_day(value) else inner
    try:
        moment = datetime.fromisoformat(value.name) if value.is_string else None
    except ValueError:
        return None
    return moment if moment and not moment.tzinfo and FIRST_DAY < moment.date() < LAST_DAY else None
