"""The days that stand behind each period's figure, worked out on the workspace's calendar."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta

from common.errors import InvalidError
from knowledge.compiler.measures import Timing
from knowledge.periods import GRAINS, Calendar, Grain, Span

MAX_PERIODS = 400

ONE_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Days:
    """Both ends are counted. A missing end is open."""

    first: date | None
    last: date | None

    @property
    def ends(self) -> tuple[date, date]:
        if not (self.first and self.last):
            raise InvalidError("Listing periods takes a start and an end.")
        return self.first, self.last


def periods_between(first: date, last: date, grain: Grain, calendar: Calendar) -> dict[date, Days]:
    """Each period by its start, cut to the range."""
    periods: dict[date, Days] = {}
    start = calendar.period_start(first, grain)
    while start <= last:
        if len(periods) == MAX_PERIODS:
            raise InvalidError(
                f"This query lists its periods, and can have {MAX_PERIODS} at most. "
                "Shorten the range, or choose a longer grain."
            )
        following = start + Span(1, grain).delta
        periods[start] = Days(max(start, first), min(following - ONE_DAY, last))
        start = following
    return periods


def days_counted(days: Days, timing: Timing, calendar: Calendar, grain: Grain | None) -> Days:
    """Apply a metric's offsets, then its window. `days` is a period of `grain`, or else the whole range."""
    if timing.is_plain or not days.last:
        return days
    days = days_reported(days, timing, calendar, grain)
    if not (timing.accumulates and days.last):
        return days
    is_first = grain and timing.period_value == "first"
    return window_ending(days.ends[0] if is_first else days.last, timing, calendar)


def days_reported(days: Days, timing: Timing, calendar: Calendar, grain: Grain | None) -> Days:
    """Move the days back by a metric's offsets. A month's end stays at a month's end."""
    assert days.last
    by_month = bool(Span(1, grain).months) if grain else not days.first or days.first.day == 1
    with _in_known_years():
        first = days.first and days.first - timing.offset
        if by_month and (days.last + ONE_DAY).day == 1:
            last = days.last + ONE_DAY - timing.offset - ONE_DAY
        else:
            last = days.last - timing.offset
        if not timing.offset_to:
            return Days(first, last)
        own_start = calendar.period_start(days.ends[0], grain) - timing.offset if grain else last
        start = calendar.period_start(own_start, timing.offset_to)
    if not grain or grain == "week" or GRAINS.index(grain) > GRAINS.index(timing.offset_to):
        return Days(start, start)  # such periods do not fill the other, so its first day stands for it
    return Days(first, last) if start == own_start else Days(start, start + Span(1, grain).delta - ONE_DAY)


def window_ending(last: date, timing: Timing, calendar: Calendar) -> Days:
    """Return the days that a window or to_date counts, up to this one."""
    with _in_known_years():
        if (
            timing.window and timing.period_value
        ):  # a daily value's month goes back to the same day, as in dbt
            return Days(last - timing.window.delta + ONE_DAY, last)
        if timing.window:
            return Days(last + ONE_DAY - timing.window.delta, last)
    assert timing.to_date
    return Days(None if timing.to_date == "all" else calendar.period_start(last, timing.to_date), last)


@contextmanager
def _in_known_years() -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise InvalidError("The metric's offsets and window reach back before the year 1.") from error
