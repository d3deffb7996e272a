"""Where a definition's SQL takes a day, a month or an hour from a time."""

import re
from collections.abc import Iterator

from sqlglot import exp

from sql_analysis.dialects import DialectRules

_TAKE_PARTS = (
    *(exp.Date, exp.TsOrDsToDate, exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.LastDay),
    *(exp.Year, exp.Quarter, exp.Month, exp.Week, exp.WeekOfYear, exp.YearOfWeek, exp.YearOfWeekIso),
    *(exp.Day, exp.DayOfMonth, exp.DayOfWeek, exp.DayOfWeekIso, exp.DayOfYear, exp.Dayname, exp.Monthname),
    *(exp.Hour, exp.Minute, exp.Time, exp.TsOrDsToTime, exp.TimeToStr, exp.ToChar),
)
NOT_TIMES = (exp.DType.DATE, exp.DType.DATE32, exp.DType.TIME, exp.DType.TIMETZ)
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_CONVERSIONS = (exp.AtTimeZone, exp.ConvertTimezone, exp.FromTimeZone)
_SHIFTS = (exp.DateAdd, exp.DateSub, exp.TimestampAdd, exp.TimestampSub, exp.DatetimeAdd, exp.DatetimeSub)
_WHOLE_DAYS = re.compile(
    r"([-+\d\s]*(day|week|month|quarter|year)s?)+|start of \w+|weekday \d", re.IGNORECASE
)
_SINCE_1970 = re.compile(r"epoch\w*|%s|%J")


def times_taken_apart(tree: exp.Expr, rules: DialectRules) -> list[exp.Expr]:
    """Return each value that a part is taken from, the outermost first, even in subqueries."""
    return [_unshifted(time, rules) for node in tree.walk() for time in _arguments(node, rules)]


def times_compared_with_today(tree: exp.Expr, rules: DialectRules) -> list[exp.Expr]:
    """Return each value that is compared with a day worked out from today, such as the month's first."""
    return [
        _unshifted(side, rules)
        for test in tree.find_all(*_COMPARISONS)
        if any(_follows_from_today(side, rules) for side in test.iter_expressions())
        for side in test.iter_expressions()
        if not _follows_from_today(side, rules)
    ]


def may_be_converted(time: exp.Expr, rules: DialectRules) -> bool:
    """Return whether the author may have seen to the zone: by name, by adding hours or in a function."""

    def converts(node: exp.Expr) -> bool:
        if isinstance(node, (exp.Interval, *_SHIFTS)):
            return not _is_whole_days(node)
        if isinstance(node, exp.Anonymous):
            return not (is_now(node) or _has_only_day_modifiers(node, rules) or [*_arguments(node, rules)])
        return isinstance(node, _CONVERSIONS) or (isinstance(node, exp.Datetime) and bool(node.expression))

    return any(map(converts, time.walk()))


def is_now(node: exp.Expr) -> bool:
    return isinstance(node, exp.CurrentTimestamp) or (
        isinstance(node, exp.Anonymous) and node.name.casefold() == "now" and not node.expressions
    )


def _follows_from_today(value: exp.Expr, rules: DialectRules) -> bool:
    if value.find(exp.Column, exp.Query) or may_be_converted(value, rules):
        return False
    taken_apart = {id(time.unnest()) for time in times_taken_apart(value, rules)}
    nows = {id(node) for node in value.walk() if is_now(node)}
    return nows <= taken_apart and bool(nows or value.find(exp.CurrentDate))


def _arguments(node: exp.Expr, rules: DialectRules) -> Iterator[exp.Expr]:
    if isinstance(node, exp.Extract):
        yield from () if node.name.casefold().startswith("epoch") else [node.expression]
    elif isinstance(node, exp.DateDiff):  # it counts the midnights in between
        yield from (node.this, node.expression) if not node.unit or _is_whole_days(node) else ()
    elif isinstance(node, exp.DateBin):
        yield node.expression
    elif isinstance(node, exp.Anonymous):
        yield from _of_unknown_function(node, rules)
    elif isinstance(node, _TAKE_PARTS) or (isinstance(node, exp.Cast) and node.to.is_type(*NOT_TIMES)):
        further = [*filter(None, [node.args.get("zone")]), *node.expressions]
        is_plain = _are_day_modifiers(further, rules) and not _SINCE_1970.fullmatch(node.text("format"))
        if is_plain and isinstance(node.this, exp.Expr):
            yield node.this.this if isinstance(node.this, exp.TsOrDsToTimestamp) else node.this


def _of_unknown_function(call: exp.Anonymous, rules: DialectRules) -> Iterator[exp.Expr]:
    """Yield its time, which a part's name or a format may come before."""
    if re.fullmatch(rules.time_part_functions, call.name, re.IGNORECASE) and call.expressions:
        first, *rest = call.expressions
        time, *further = rest if first.is_string and rest else call.expressions
        texts = [each for each in further if not each.is_number and not each.name.startswith("%")]
        is_only_spelled = rules.has_time_modifiers and call.name.casefold() == "datetime"
        if is_only_spelled and not any(each.name.startswith(("start", "weekday")) for each in texts):
            return
        if _are_day_modifiers(texts, rules) and not (first.is_string and _SINCE_1970.fullmatch(first.name)):
            yield time


def _unshifted(time: exp.Expr, rules: DialectRules) -> exp.Expr:
    """Return the time that whole days are added to, since those are days of the local clock too."""
    inner = time.unnest()
    if isinstance(inner, exp.Add | exp.Sub) and isinstance(inner.right, exp.Interval):
        return _unshifted(inner.left, rules) if _is_whole_days(inner.right) else time
    if isinstance(inner, _SHIFTS) and _is_whole_days(inner):
        return _unshifted(inner.this, rules)
    if isinstance(inner, exp.Anonymous) and _has_only_day_modifiers(inner, rules):
        return _unshifted(inner.expressions[0], rules)
    return time


def _is_whole_days(node: exp.Expr) -> bool:
    if isinstance(node.args.get("expression"), exp.Interval):
        return _is_whole_days(node.expression)
    return bool(_WHOLE_DAYS.fullmatch(node.text("unit") or node.name))


def _has_only_day_modifiers(call: exp.Anonymous, rules: DialectRules) -> bool:
    is_time = rules.has_time_modifiers and call.name.casefold() == "datetime" and bool(call.expressions)
    return is_time and _are_day_modifiers(call.expressions[1:], rules)


def _are_day_modifiers(arguments: list[exp.Expr], rules: DialectRules) -> bool:
    return all(
        rules.has_time_modifiers and each.is_string and _WHOLE_DAYS.fullmatch(each.name) for each in arguments
    )
