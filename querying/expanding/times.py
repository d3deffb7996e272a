"""Dates in a SELECT with MEASURE: a group that is a grain, and conditions that are a start and an end."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import cast, get_args

from sqlglot import exp

from knowledge.compiler.ranges import ONE_DAY, Days
from knowledge.compiler.request import FIRST_DAY, LAST_DAY, RequestGrain
from knowledge.periods import Calendar, Span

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
    is_time: Callable[[exp.Expr], bool]  # of a node that stands for the metrics' time
    holds_dates: bool
    calendar: Calendar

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
            year = int(value.name) if isinstance(value, exp.Literal) and value.name.isdecimal() else 0
            return (
                Days(date(year, 1, 1), date(year, 12, 31)) if FIRST_DAY.year < year < LAST_DAY.year else None
            )
        grain = self.grain_of(subject) or ("day" if is_bound and self.is_time(subject) else None)
        day = _day_in(value)
        if not (day and grain) or grain == "hour" or self.calendar.period_start(day, grain) != day:
            return None
        return Days(day, day + Span(1, grain).delta - ONE_DAY)


def as_local_days(days: Days, time: exp.Expr) -> exp.Expr:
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
    while isinstance(value, (exp.Cast, *_TAKE_THE_DAY)) and not value.expressions:
        value = value.this
    try:
        moment = datetime.fromisoformat(value.name) if value.is_string else None
    except ValueError:
        return None
    is_day = moment and not moment.tzinfo and moment.time() == datetime.min.time()
    return moment.date() if moment and is_day and FIRST_DAY < moment.date() < LAST_DAY else None
