"""A time zone's offsets from UTC, written out in SQL for warehouses that cannot convert by themselves."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from sqlglot import exp

_FIRST_YEAR = 1970
_YEARS_AHEAD = 10
_WEEK, _MINUTE = timedelta(weeks=1), timedelta(minutes=1)


def minutes_ahead(utc_time: exp.Expr, time_zone: str, now: datetime) -> exp.Expr:
    """Return by how many minutes the zone's clocks are ahead of this time."""
    (_, earliest), *changes = _offsets(time_zone, now.year + _YEARS_AHEAD)
    if not changes:
        return exp.Literal.number(earliest)
    branches = [
        exp.If(
            this=utc_time >= exp.Literal.string(f"{since:%Y-%m-%d %H:%M:%S}"), true=exp.Literal.number(offset)
        )
        for since, offset in reversed(changes)
    ]
    return exp.Case(ifs=branches, default=exp.Literal.number(earliest))


def is_ever_behind(time_zone: str, now: datetime) -> bool:
    """Return whether midnight in UTC can be the day before there."""
    return any(offset < 0 for _, offset in _offsets(time_zone, now.year + _YEARS_AHEAD))


@lru_cache(maxsize=64)
def _offsets(time_zone: str, last_year: int) -> tuple[tuple[datetime, int], ...]:
    """Return each offset with the moment when it began, which `zoneinfo` does not list."""
    zone = ZoneInfo(time_zone)

    def offset_at(moment: datetime) -> int:
        return (moment.astimezone(zone).utcoffset() or timedelta()) // _MINUTE

    def change_after(start: datetime) -> datetime:
        minutes, former = range(_WEEK // _MINUTE + 1), offset_at(start)
        return start + _MINUTE * bisect_left(
            minutes, True, key=lambda n: offset_at(start + n * _MINUTE) != former
        )

    first = datetime(_FIRST_YEAR, 1, 1, tzinfo=UTC)
    weeks = (first + n * _WEEK for n in range((last_year - _FIRST_YEAR + 1) * 53))
    changes = (change_after(week) for week in weeks if offset_at(week) != offset_at(week + _WEEK))
    return tuple((moment, offset_at(moment)) for moment in (first, *changes))
