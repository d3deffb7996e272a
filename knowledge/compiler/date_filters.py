"""Dates in a request's filters and groups, for metrics that read rows outside the period they report on."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.aggregation import Aggregation
from knowledge.compiler.fragments import own_columns, parse_row_value
from knowledge.compiler.ranges import ONE_DAY, Days
from knowledge.compiler.request import FIRST_DAY, LAST_DAY, MetricFilter, MetricRequest
from knowledge.compiler.routed import RoutedColumn
from knowledge.compiler.timeline import Clock
from matching.words import split_name
from sql_analysis.resolution import conjuncts

_DATE_TABLE = re.compile(
    r"((dim|d)_?)?(date|calendar|time|day|period)s?(_?(dim|dimension|spine))?", re.IGNORECASE
)
_RECURRING = re.compile(
    r"week_?(day|end)|day_?(of_?week|name)|holiday|(business|work(ing)?)_?day", re.IGNORECASE
)
_BY_PERIOD = "Use grain, or in SQL a group such as DATE_TRUNC('month', metric_time)."
_BY_RANGE = "Use start and end, or in SQL compare metric_time with dates."
_PERIOD_WORDS = {"date", "week", "month", "quarter", "year"}
# Words that say nothing of whose period it is.
_PLAIN_WORDS = {
    "at",
    "on",
    "day",
    "time",
    "timestamp",
    "ts",
    "fiscal",
    "iso",
    "key",
    "id",
    "name",
    "number",
    "of",
}


def dates_as_range(request: MetricRequest, aggregations: Sequence[Aggregation]) -> MetricRequest:
    """As a filter, a date would also cut the rows that an offset or a window needs."""
    reaching = list(filter(_reads_other_rows, aggregations))
    for each in reaching:
        for text, group in zip(each.request.group_by, each.groups, strict=True):
            if _tells_the_period(group, each):
                raise InvalidError(f"{_reach(each)}, so it cannot be grouped by {text}. {_BY_PERIOD}")
    kept, firsts, lasts = [], [request.start], [request.end]
    for place, wanted in enumerate(request.filters):
        if not (cut := next((each for each in reaching if _cuts(wanted, place, each)), None)):
            kept.append(wanted)
            continue
        days, *others = {_days_chosen(wanted, each.filtered[place], each) for each in aggregations}
        if others or not days:
            raise InvalidError(
                f"{_reach(cut)}, which the filter on {wanted.column} would cut off. {_BY_RANGE}"
            )
        firsts.append(days.first)
        lasts.append(days.last)
    if kept == request.filters:
        return request
    start, end = max(filter(None, firsts), default=None), min(filter(None, lasts), default=None)
    if start and end and end < start:
        raise InvalidError("The dates in filters, start and end leave no day to count.")
    return request.model_copy(update={"filters": kept, "start": start, "end": end})


def doubts_about_dates(aggregation: Aggregation) -> Iterator[str]:
    """Conditions that may be meant as the period to report on, though they cannot be taken for it."""
    rows, scope, warehouse = aggregation.rows, aggregation.scope, aggregation.warehouse
    if rows.timing.is_plain or not rows.time_column:
        return
    for text, group in zip(aggregation.request.group_by, aggregation.groups, strict=True):
        if not group.route and _is_dated(group, aggregation):
            yield (
                f"{_reach(aggregation)}, and those stay in their own {text}. To compare periods, use grain."
            )
    names = [
        wanted.column
        for wanted, located in zip(aggregation.request.filters, aggregation.filtered, strict=True)
        if wanted.values and _is_dated(located, aggregation)
    ]
    tests = (test for text in rows.filters for test in conjuncts(parse_row_value(text, warehouse.dialect)))
    for test in tests:
        columns = {scope.locator.locate_written(column, may_repeat=True) for column in own_columns(test)}
        if columns == set(scope.locator.columns_in(rows.time_column)) and not test.find(exp.Is):
            names.append(rows.time_column)
    for name in names:
        yield (
            f"{_reach(aggregation)}, and the filter on {name} applies to those too. "
            "To choose the period, use start and end."
        )


def _reads_other_rows(aggregation: Aggregation) -> bool:
    return bool(aggregation.rows.balance) or not aggregation.rows.timing.is_plain


def _reach(aggregation: Aggregation) -> str:
    if aggregation.rows.timing.is_plain:
        return f"{aggregation.key} looks through a whole period for its {aggregation.rows.balance} rows"
    return f"{aggregation.timed_key} reads rows from before the period that it reports on"


def _cuts(wanted: MetricFilter, place: int, aggregation: Aggregation) -> bool:
    located = aggregation.filtered[place]
    if not (wanted.values and _tells_the_period(located, aggregation)):
        return False
    # A balance finds its moment among the rows that a filter on its time column keeps.
    return not (aggregation.rows.timing.is_plain and _time_columns(aggregation) == [located])


def _time_columns(aggregation: Aggregation) -> list[RoutedColumn]:
    text = aggregation.rows.time_column
    return (
        [part for each in aggregation.scope.locator.columns_in(text) for part in each.stored] if text else []
    )


def _tells_the_period(located: RoutedColumn, aggregation: Aggregation) -> bool:
    """Whether it is the metric's time, or follows from it as a month does."""
    times = _time_columns(aggregation)
    if located in times:
        return True
    if located.computation:
        return any(_tells_the_period(each, aggregation) for each in located.stored)
    if not times or _RECURRING.search(located.column.name):
        return False
    if located.route and _DATE_TABLE.fullmatch(located.table.name):
        return True
    return any(_follows_from(located, time, aggregation) for time in times)


def _follows_from(located: RoutedColumn, time: RoutedColumn, aggregation: Aggregation) -> bool:
    if located.route == time.route:  # order_month beside order_date
        whose = _words(located) - _PERIOD_WORDS - _PLAIN_WORDS
        return _is_dated(located, aggregation) and whose <= _words(time)
    if located.route[:-1] == time.route:  # a calendar that is joined on the time
        return located.route[-1].start.columns == (time.column.name,)
    if time.route[:-1] == located.route:  # the key to the calendar that holds the time
        is_key = time.route[-1].start.columns == (located.column.name,)
        return is_key and bool(_DATE_TABLE.fullmatch(time.table.name) or _is_dated(located, aggregation))
    return False


def _is_dated(located: RoutedColumn, aggregation: Aggregation) -> bool:
    is_temporal = aggregation.warehouse.type_of(located.column).is_type(*exp.DataType.TEMPORAL_TYPES)
    return bool(is_temporal or _words(located) & _PERIOD_WORDS) and not _RECURRING.search(located.column.name)


def _words(located: RoutedColumn) -> set[str]:
    return set(split_name(located.column.name))


def _days_chosen(wanted: MetricFilter, located: RoutedColumn, aggregation: Aggregation) -> Days | None:
    """The whole local days that a filter on the time column chooses. None if it is anything else."""
    if _time_columns(aggregation) != [located]:
        return None
    timeline = aggregation.timeline(aggregation.scope)
    value = timeline.value.unnest()
    stored = aggregation.warehouse.type_of(located.column)
    if isinstance(value, exp.Cast) and not (located.column.path or aggregation.warehouse.is_zoned(stored)):
        value = value.this
    day = _day(str(wanted.value))
    if not (day and value == aggregation.scope.read(located).unnest()) or timeline.clock is Clock.UTC:
        return None
    chosen = {">=": Days(day, None), "<": Days(None, day - ONE_DAY)}
    if stored.is_type(exp.DType.DATE, exp.DType.DATE32):
        chosen |= {"=": Days(day, day), ">": Days(day + ONE_DAY, None), "<=": Days(None, day)}
    return chosen.get(wanted.operator)


def _day(text: str) -> date | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    is_midnight = moment.time() == datetime.min.time() and not moment.tzinfo
    return moment.date() if is_midnight and FIRST_DAY < moment.date() < LAST_DAY else None
