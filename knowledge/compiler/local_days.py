"""Take a definition's days, months and hours from the local clock.

`CAST(taken_at AS DATE)` gives the day in UTC, or in whatever zone the session has. So wherever a definition
takes a part of a stored time, that time is first put into the metric's zone.
"""

from sqlglot import exp

from knowledge.compiler.fragments import own_nodes, type_of
from knowledge.compiler.timeline import IS_LOCAL, Clock, MetricTimeline
from knowledge.compiler.value_types import with_types
from knowledge.compiler.warehouse import TargetWarehouse

_TAKE_PARTS = (
    *(exp.Date, exp.TsOrDsToDate, exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.LastDay),
    *(
        exp.Year,
        exp.Quarter,
        exp.Month,
        exp.Week,
        exp.WeekOfYear,
        exp.Day,
        exp.Hour,
        exp.TimeToStr,
        exp.ToChar,
    ),
    *(exp.DayOfMonth, exp.DayOfWeek, exp.DayOfWeekIso, exp.DayOfYear),
)
# With one of these, the author may have seen to the zone.
_MOVE_TIMES = (
    exp.AtTimeZone,
    exp.ConvertTimezone,
    exp.FromTimeZone,
    exp.Anonymous,
    exp.Interval,
    exp.DateAdd,
)
_NOT_TIMES = (exp.DType.DATE, exp.DType.DATE32, exp.DType.TIME, exp.DType.TIMETZ)


def with_local_days(tree: exp.Expr, warehouse: TargetWarehouse, *, is_local: bool) -> exp.Expr:
    """Change the tree in place. `is_local`: times without a zone are local already."""
    times = [time for node in own_nodes(tree) if (time := _time_taken_apart(node))]
    for time in reversed(times):  # the innermost first
        is_moved = any(isinstance(node, _MOVE_TIMES) or IS_LOCAL in node.meta for node in time.walk())
        if not is_moved and time.find(exp.Column) and (typed := _as_time(time, warehouse)):
            timeline = MetricTimeline.of(typed, warehouse, local=is_local)
            # With no templates to convert by, a workspace in UTC is taken to have a session in UTC.
            is_left = not warehouse.rules.dates and warehouse.calendar.time_zone == "UTC"
            if timeline.clock in (Clock.UTC, Clock.ZONED) and not is_left:
                time.replace(timeline.in_local_time().value)
    return tree


def takes_time_apart(tree: exp.Expr) -> bool:
    return any(map(_time_taken_apart, own_nodes(tree)))


def _time_taken_apart(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Extract):
        return None if node.name.casefold().startswith("epoch") else node.expression
    is_day = isinstance(node, exp.Cast) and node.to.is_type(exp.DType.DATE, exp.DType.DATE32)
    has_own_zone = node.args.get("zone") or node.expressions
    if (is_day or isinstance(node, _TAKE_PARTS)) and not has_own_zone and isinstance(node.this, exp.Expr):
        return node.this.this if isinstance(node.this, exp.TsOrDsToTimestamp) else node.this
    return None


def _as_time(value: exp.Expr, warehouse: TargetWarehouse) -> exp.Expr | None:
    """Return a copy with its type, if it is known to hold times."""
    typed = with_types(value.copy(), warehouse.dialect)
    stored = type_of(typed)
    if stored.is_type(*exp.DataType.TEMPORAL_TYPES):
        return None if stored.is_type(*_NOT_TIMES) else typed
    is_text = isinstance(value, exp.Column) and stored.is_type(*exp.DataType.TEXT_TYPES, exp.DType.UNKNOWN)
    return typed if is_text and warehouse.rules.stores_times_as_text else None
