"""Take formulas apart into the aggregates that they are made of."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from dateutil.relativedelta import relativedelta
from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.fragments import (
    is_additive,
    parse_aggregate,
    parse_fragment,
    shortened,
    with_safe_division,
)
from knowledge.content import CALENDAR_FIELDS, Metric
from knowledge.formulas import PLACEHOLDER
from knowledge.periods import Grain, Span

MAX_PARTS = 100
MAX_LEVELS = 20
PERIODS_SINCE = "periods_since"  # the column that a retention metric adds to its cohorts

_SLOT = "metric_slot_"


@dataclass(frozen=True, slots=True)
class Timing:
    """Which stretch of time stands behind the figure for a period."""

    window: Span | None = None
    to_date: Grain | Literal["all"] | None = None
    offset: relativedelta = field(default_factory=relativedelta)
    offset_to: Grain | None = None  # applied after `offset`
    period_value: Literal["first", "last", "average"] | None = None
    skip_empty_days: Literal["always", "in-groups"] | None = None
    offset_grain: Grain | None = field(default=None, compare=False)
    set_by: str = field(default="", compare=False)  # the key of the outermost metric that has a say in it

    @property
    def accumulates(self) -> bool:
        return bool(self.window or self.to_date)

    @property
    def looks_back(self) -> bool:
        return bool(self.offset or self.offset_to)

    @property
    def is_plain(self) -> bool:
        return not (self.accumulates or self.looks_back)


@dataclass(frozen=True, slots=True)
class LaterEvents:
    """What follows a conversion or retention metric's base events."""

    rows: "RowSet"
    entity: tuple[tuple[str, str], ...]  # pairs of a base event's column and a later event's
    window: Span | None
    retention: Span | None


@dataclass(frozen=True, slots=True)
class RowSet:
    """The rows to aggregate. Measures with equal rows share one SELECT."""

    table: str = ""
    filters: tuple[str, ...] = ()
    joins: tuple[str, ...] = ()
    time_column: str | None = None
    local_time: bool = False
    timing: Timing = Timing()
    balance: Literal["last", "first"] | None = None
    balance_per: tuple[str, ...] = ()
    narrowed_by: tuple[str, ...] = ()  # of a balance: those of `filters` that only a formula sets
    calendar: tuple[tuple[str, str | int], ...] = ()  # the settings that replace the workspace's
    required_groups: tuple[str, ...] = ()
    later: LaterEvents | None = (
        None  # if set, these rows give the period and groups, and those are aggregated
    )
    total_of: str = ""  # if set, this is the denominator of that metric's share, over all groups
    metric: str = field(default="", compare=False)  # the one that names the table, and keeps the routes
    when_unmatched: Literal["zero", "null"] | None = None


@dataclass(frozen=True, slots=True)
class Measure:
    key: str
    expression: str
    rows: RowSet
    when_empty: Literal["zero", "null"] | None


@dataclass(frozen=True)
class Formula:
    key: str
    text: str
    parts: Mapping[str, "Formula | Measure"]
    when_empty: Literal["zero", "null"] | None
    is_share: bool = False
    filters: tuple[str, ...] = ()  # its own, which its measures' rows have too
    joins: tuple[str, ...] = ()


Part = Formula | Measure


def expand(key: str, definitions: Mapping[str, Metric]) -> Part:
    """A metric as a tree of formulas over measures, with each formula's filters and timing passed down."""
    count = 0

    def visit(path: tuple[str, ...], above: RowSet) -> Part:
        nonlocal count
        count += 1
        if path[-1] in path[:-1]:
            raise InvalidError(f"These definitions form a cycle: {' → '.join(path)}.")
        if count > MAX_PARTS or len(path) > MAX_LEVELS:
            raise InvalidError(f"{key} has more than {MAX_PARTS} parts or {MAX_LEVELS} levels of formulas.")
        metric = definitions[path[-1]]
        rows = _rows_of(metric, above)
        part: Part
        if metric.base_metric and metric.conversion_metric:
            later = visit((*path, metric.conversion_metric), RowSet())
            base = visit((*path, metric.base_metric), replace(rows, timing=Timing()))
            part = _conversion(metric, _events(base), _events(later), rows.timing)
        elif metric.formula:
            uses = [(name, visit((*path, name), rows)) for name in PLACEHOLDER.findall(metric.formula)]
            part = Formula(
                metric.key,
                metric.formula,
                dict(uses),
                metric.when_empty,
                filters=metric.filters,
                joins=metric.joins,
            )
        else:
            part = Measure(metric.key, metric.expression or "", rows, metric.when_empty)
        if metric.period_value and any(
            each.rows.later or place for place, each in enumerate(measures_in(part))
        ):
            raise InvalidError(f"{metric.key} has a period_value, so it must be made of one plain aggregate.")
        return share_of_total(part) if metric.share_of_total else part

    return visit((key,), RowSet())


def share_of_total(part: Part) -> Formula:
    def total(each: Part) -> Part:
        if isinstance(each, Formula):
            return replace(each, parts={name: total(child) for name, child in each.parts.items()})
        if each.rows.total_of:
            raise InvalidError(f"{part.key} holds a share of a total, so it has no share of its own.")
        return replace(each, rows=replace(each.rows, total_of=part.key))

    return Formula(part.key, "{share} / {total}", {"share": part, "total": total(part)}, None, is_share=True)


def parts_in(part: Part) -> Iterator[Part]:
    """The part itself, then all below it."""
    yield part
    for child in part.parts.values() if isinstance(part, Formula) else ():
        yield from parts_in(child)


def measures_in(part: Part) -> list[Measure]:
    return [each for each in parts_in(part) if isinstance(each, Measure)]


def required_groups(part: Part, has_column: Callable[[str, str], bool]) -> list[str]:
    """The least `group_by` that a request for it can have. `has_column` takes a table and a column."""
    tables = {measure.rows.table for measure in measures_in(part)}

    def spelled(text: str, table: str) -> str:
        name = text.removeprefix(f"{table}.")
        # In a request, a bare name is a column of each table.
        is_own_only = has_column(table, name) and not all(has_column(other, name) for other in tables)
        return f"{table}.{name}" if is_own_only else name

    rows = (measure.rows for measure in measures_in(part))
    return list(dict.fromkeys(spelled(text, each.table) for each in rows for text in each.required_groups))


@contextmanager
def blaming(measure: Measure) -> Iterator[None]:
    """Say in a refusal which metric it is about."""
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"{measure.key}: {error}") from error


def evaluate(part: Part, value_of: Callable[[Measure], exp.Expr], dialect: str) -> exp.Expr:
    """The part as one expression, given how to read each measure."""
    if isinstance(part, Measure):
        return value_of(part)
    tree = exp.Paren(this=with_safe_division(parse_formula(part.text, dialect), dialect))
    keys = PLACEHOLDER.findall(part.text)
    for slot in list(tree.find_all(exp.Column)):
        value = evaluate(part.parts[keys[int(slot.name.removeprefix(_SLOT))]], value_of, dialect)
        is_operand = isinstance(slot.parent, exp.Binary | exp.Neg | exp.Predicate)
        slot.replace(exp.Paren(this=value) if is_operand and isinstance(value, exp.Binary) else value)
    return or_zero(tree.this) if part.when_empty == "zero" else tree.this


def parse_formula(text: str, dialect: str) -> exp.Expr:
    """Each `{key}` becomes a numbered column, since keys may hold characters that SQL reads as operators."""
    slots: list[str] = []

    def slot(_: object) -> str:
        slots.append(f"{_SLOT}{len(slots)}")
        return f" {slots[-1]} "

    try:
        tree = parse_fragment(PLACEHOLDER.sub(slot, text), dialect)
    except InvalidError as error:
        raise InvalidError(f"The formula {shortened(text)} is not a valid expression.") from error
    columns = [column.sql() for column in tree.find_all(exp.Column)]
    if tree.find(exp.AggFunc, exp.Window, exp.Query) or sorted(columns) != sorted(slots):
        raise InvalidError(
            f"The formula {shortened(text)} may hold only metrics in braces, numbers and scalar functions."
        )
    return tree


def is_zero_when_empty(measure: Measure, dialect: str) -> bool:
    if measure.when_empty or measure.rows.balance:
        return measure.when_empty == "zero"
    return is_additive(parse_aggregate(measure.expression, dialect))


def or_zero(value: exp.Expr) -> exp.Expr:
    return exp.Coalesce(this=value, expressions=[exp.Literal.number(0)])


def _rows_of(metric: Metric, above: RowSet) -> RowSet:
    if above.timing.accumulates and (metric.window or metric.to_date or metric.balance):
        raise InvalidError(
            f"{metric.key} has its own rule for time, so a formula cannot give it a window or to_date."
        )
    calendar = dict(above.calendar)
    for name in CALENDAR_FIELDS:
        if (own := getattr(metric, name)) and calendar.setdefault(name, own) != own:
            raise InvalidError(f"{metric.key} has its own {name}, so a formula cannot give it another.")
    return RowSet(
        table=metric.table or "",
        filters=tuple(dict.fromkeys(condition for condition in metric.filters + above.filters if condition)),
        joins=metric.joins + above.joins,
        time_column=metric.time_column,
        local_time=metric.local_time,
        timing=_timing_of(metric, above.timing),
        balance=metric.balance,
        balance_per=metric.balance_per,
        narrowed_by=tuple(text for text in above.filters if metric.balance and text not in metric.filters),
        calendar=tuple(sorted(calendar.items())),
        required_groups=tuple(dict.fromkeys(metric.required_group_by + above.required_groups)),
        metric=metric.key,
        when_unmatched=metric.when_unmatched,
    )


def _timing_of(metric: Metric, above: Timing) -> Timing:
    offset, since = Span.parse(metric.offset) if metric.offset else None, above.to_date
    if offset and since and since != "all" and not offset.is_made_of(since):
        raise InvalidError(
            f"{metric.key} looks back {offset}, which is into another {since}, so a formula cannot give it "
            "to_date. Put the offset on a metric that has to_date."
        )
    if above.offset_to and (offset or metric.offset_to):
        raise InvalidError(f"{metric.key} has an offset of its own, so a formula cannot give it offset_to.")
    if metric.offset_to and above.accumulates:
        raise InvalidError(f"{metric.key} has offset_to, so a formula cannot give it a window or to_date.")
    has_a_say = metric.window or metric.to_date or offset or metric.offset_to
    return Timing(
        window=Span.parse(metric.window) if metric.window else above.window,
        # A balance that is carried forward is the last of all rows so far.
        to_date="all" if metric.carry_forward else metric.to_date or above.to_date,
        offset=above.offset + offset.delta if offset else above.offset,
        offset_to=metric.offset_to or above.offset_to,
        period_value=metric.period_value or above.period_value,
        skip_empty_days=metric.skip_empty_days or above.skip_empty_days,
        offset_grain=above.offset_grain or (offset.grain if offset else metric.offset_to),
        set_by=above.set_by or (metric.key if has_a_say else ""),
    )


def _events(part: Part) -> Measure:
    """One aggregate over dated rows. A formula that only narrows such a metric is one too."""
    key = part.key
    while isinstance(part, Formula) and PLACEHOLDER.fullmatch(part.text):
        [part] = part.parts.values()
    if isinstance(part, Measure):
        rows = part.rows
        if rows.time_column and rows.timing.is_plain and not (rows.balance or rows.later):
            return part
    raise InvalidError(
        f"{key} cannot stand for events. That takes one aggregate with a time_column, "
        "and no window, offset or balance."
    )


def _includes(rows: RowSet, others: RowSet) -> bool:
    is_alike = (rows.table, rows.time_column) == (others.table, others.time_column)
    return is_alike and set(rows.filters) <= set(others.filters)


def _conversion(metric: Metric, base: Measure, later: Measure, timing: Timing) -> Part:
    window, retention = (
        Span.parse(text) if text else None for text in (metric.conversion_window, metric.retention)
    )
    entity = tuple(zip(metric.entity, metric.conversion_entity or metric.entity, strict=True))
    rows = replace(base.rows, timing=timing, later=LaterEvents(later.rows, entity, window, retention))
    if retention:
        if not timing.is_plain:
            raise InvalidError(f"{metric.key} follows cohorts, so it takes no window, to_date or offset.")
        rows = replace(rows, required_groups=(*rows.required_groups, PERIODS_SINCE))
        converted = Measure(metric.key, "COUNT(retained)", rows, metric.when_empty)
        base = Measure(metric.key, "COUNT(*)", rows, None)
    elif _includes(later.rows, base.rows):
        raise InvalidError(
            f"Every event of {base.key} would be its own conversion. For repeats, use retention."
        )
    elif later.rows.required_groups:
        raise InvalidError(f"{later.key} requires a grouping, but conversions are grouped as {base.key} is.")
    else:
        converted = Measure(metric.key, later.expression, rows, metric.when_empty)
        base = replace(base, rows=replace(base.rows, timing=timing))
    if metric.calculation == "count":
        return converted
    return Formula(
        metric.key, "{converted} / {base}", {"converted": converted, "base": base}, metric.when_empty
    )
