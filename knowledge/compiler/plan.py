"""Decide what a request's query is made of: its aggregations, its range and its columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from common.errors import InvalidError
from knowledge.compiler.aggregation import Aggregation
from knowledge.compiler.agreement import require_one_meaning
from knowledge.compiler.arrays import arrays_read
from knowledge.compiler.balances import BalanceAggregation
from knowledge.compiler.comparing import earlier_parts
from knowledge.compiler.conversions import ConversionAggregation, RetentionAggregation
from knowledge.compiler.daily_values import DailyAggregation, needs_daily_values
from knowledge.compiler.date_filters import dates_as_range, doubts_about_dates
from knowledge.compiler.fragments import is_additive, parse_aggregate
from knowledge.compiler.measures import (
    MAX_PARTS,
    Formula,
    Measure,
    Part,
    RowSet,
    blaming,
    evaluate,
    expand,
    measures_in,
    parts_in,
    share_of_total,
)
from knowledge.compiler.naming import Namer
from knowledge.compiler.ranges import ONE_DAY, Days
from knowledge.compiler.request import MetricFilter, MetricRequest
from knowledge.compiler.routed import RoutedColumn
from knowledge.compiler.running_sums import RunningSumAggregation
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.content import Metric
from knowledge.periods import GRAINS, Span

DEFAULT_PERIODS = {"day": 30, "week": 12, "month": 12, "quarter": 8, "year": 5}


@dataclass(frozen=True)
class QueryPlan:
    request: MetricRequest
    warehouse: TargetWarehouse
    aggregations: Sequence[Aggregation]  # each has a row for each period and group
    totals: Sequence[Aggregation]  # the denominators of shares, which have fewer groups
    days: Days
    period: str | None  # these are the columns, by name and in order
    groups: Mapping[str, RoutedColumn]
    metrics: Mapping[str, Part]
    warnings: Sequence[str]  # about the request

    @property
    def keys(self) -> list[str]:
        return self.keys_of(self.aggregations[0])

    def keys_of(self, aggregation: Aggregation) -> list[str]:
        """The names of its period and groups."""
        named = zip(self.groups, self.request.group_by, strict=True)
        groups = [name for name, text in named if text in aggregation.request.group_by]
        return [self.period, *groups] if self.period else groups


def plan_query(
    request: MetricRequest, definitions: Mapping[str, Metric], warehouse: TargetWarehouse
) -> QueryPlan:
    in_segments = [MetricFilter(column=key, value=True) for key in request.segments]
    request = request.model_copy(update={"filters": [*request.filters, *in_segments]})
    earlier = earlier_parts(request, definitions)
    # A list of values is planned as a count of rows, which is then not selected.
    parts = [*(expand(key, definitions) for key in request.metrics or definitions), *earlier.values()]
    shares = [share_of_total(expand(key, definitions)) for key in request.share_of_total]
    measures = list(dict.fromkeys(measure for part in (*parts, *shares) for measure in measures_in(part)))
    if len(measures) > MAX_PARTS:
        raise InvalidError(f"These metrics are made of more than {MAX_PARTS} aggregates. Ask for fewer.")

    grouped = [measure for measure in measures if not measure.rows.total_of]
    aggregations = _aggregations(grouped, request, warehouse)
    if (ranged := dates_as_range(request, aggregations)) is not request:
        request, aggregations = ranged, _aggregations(grouped, ranged, warehouse)
    _require_segments(request, aggregations[0])
    require_one_meaning(parts, aggregations)
    _require_same_periods(request, aggregations)
    totals = list(_totals([*parts, *shares], aggregations, request, warehouse))
    days, remarks = _range(request, aggregations)

    names = Namer()
    metrics = {names.new(key): part for key, part in zip([*request.metrics, *earlier], parts, strict=False)}
    metrics |= {names.new(f"{share.key}_share"): share for share in shares}
    period = names.new("period") if request.grain else None
    groups = {names.new(*_names_for(group)): group for group in aggregations[0].groups}
    warnings = [
        *remarks,
        *_doubts(request, aggregations, days),
        *_doubts_about_shares(request, aggregations, totals),
    ]
    return QueryPlan(request, warehouse, aggregations, totals, days, period, groups, metrics, warnings)


def _aggregations(
    measures: Sequence[Measure], request: MetricRequest, warehouse: TargetWarehouse
) -> list[Aggregation]:
    alike = defaultdict(list)
    for measure in measures:
        alike[measure.rows, arrays_read(measure, warehouse)].append(measure)
    return [
        _sort_of(rows, request)(together, request, warehouse)
        for (rows, _), on_same_rows in alike.items()
        for together in _by_select(on_same_rows, warehouse)
    ]


def _by_select(measures: Sequence[Measure], warehouse: TargetWarehouse) -> list[list[Measure]]:
    """Set apart measures that keep different routes to a table, or that the dialect cannot take together."""

    def agree(one: RowSet, other: RowSet) -> bool:
        ours, theirs = warehouse.routes_of(one.metric), warehouse.routes_of(other.metric)
        is_same = one.metric == other.metric or ours.agrees_with(theirs)
        return is_same and (not (one.later and other.later) or agree(one.later.rows, other.later.rows))

    def fits(measure: Measure, group: Sequence[Measure]) -> bool:
        together = [trees[each] for each in (*group, measure)]
        return warehouse.rules.can_share_select(together) and all(agree(measure.rows, o.rows) for o in group)

    if len(measures) == 1:
        return [list(measures)]
    trees = {measure: parse_aggregate(measure.expression, warehouse.dialect) for measure in measures}
    groups: list[list[Measure]] = []
    for measure in measures:
        if group := next((group for group in groups if fits(measure, group)), None):
            group.append(measure)
        else:
            groups.append([measure])
    return groups


def _sort_of(rows: RowSet, request: MetricRequest) -> type[Aggregation]:
    if needs_daily_values(rows.timing, request):
        return DailyAggregation
    if rows.later:
        return RetentionAggregation if rows.later.retention else ConversionAggregation
    if rows.balance:
        return BalanceAggregation
    return RunningSumAggregation if rows.timing.to_date == "all" else Aggregation


def _totals(
    parts: Sequence[Part],
    aggregations: Sequence[Aggregation],
    request: MetricRequest,
    warehouse: TargetWarehouse,
) -> Iterator[Aggregation]:
    """A total is counted from the rows, as a distinct count's groups overlap. Required groups stay apart."""
    formulas = (each for part in parts for each in parts_in(part) if isinstance(each, Formula))
    shares = {
        tuple(dict.fromkeys(measures_in(each.parts["total"]))): each for each in formulas if each.is_share
    }
    dialect = warehouse.dialect
    for measures, share in shares.items():
        key, part = share.key, share.parts["share"]
        if not is_additive(evaluate(part, lambda each: parse_aggregate(each.expression, dialect), dialect)):
            raise InvalidError(f"{key} is not a sum or a count, so a group has no share of its total.")
        own = [each for each in aggregations if set(each.measures) & set(measures_in(part))]
        kept = [
            text
            for place, text in enumerate(request.group_by)
            if any(each.groups[place] in each.required for each in own)
        ]
        yield from _aggregations(measures, request.model_copy(update={"group_by": kept}), warehouse)


def _require_segments(request: MetricRequest, aggregation: Aggregation) -> None:
    for key, located in zip(request.segments[::-1], aggregation.filtered[::-1], strict=False):
        if not (located.computation and located.computation.is_condition):
            raise InvalidError(f"{key} is not a segment. Put a test of it in filters.")


def _require_same_periods(request: MetricRequest, aggregations: Sequence[Aggregation]) -> None:
    if request.grain == "hour":
        for each in aggregations:
            if not each.rows.timing.is_plain or (each.rows.later and each.rows.later.retention):
                raise InvalidError(
                    f"{each.timed_key} is counted in whole days, so it has no hours. Ask by day."
                )
    if grain := request.calendar_grain:
        today = aggregations[0].warehouse.today
        starts = {each.warehouse.calendar.period_start(today, grain): each.key for each in aggregations}
        if len(starts) > 1:
            one, other, *_ = starts.values()
            raise InvalidError(
                f"{one} and {other} begin their {grain}s on different days. "
                "Ask for them apart, or by day or month."
            )


def _range(request: MetricRequest, aggregations: Sequence[Aggregation]) -> tuple[Days, list[str]]:
    """The request's days, with any end that its metrics cannot do without, and a warning that says so."""
    start, end = request.start, request.end
    listing = []
    for each in aggregations:
        with blaming(each.measures[0]):
            listing += [each] if each.lists_periods else []
    # All of time cannot be compared with an earlier time, unless every figure is one as of the range's end.
    has_total = any(_adds_up_range(each.rows) for each in aggregations)
    comparing = [each for each in aggregations if each.rows.timing.looks_back and has_total]
    if (start and end) or not (listing or comparing):
        return Days(start, end), []

    needy = (listing or comparing)[0]
    calendar, today = needy.warehouse.calendar, needy.warehouse.today
    if listing:
        retention = needy.rows.later.retention if needy.rows.later else None
        grain = retention.grain if retention else request.calendar_grain or "day"
        end = end or max(today, start or today)
        start = start or calendar.period_start(end, grain) - Span(DEFAULT_PERIODS[grain] - 1, grain).delta
        reason = f"{needy.timed_key} by {grain} needs a start and an end"
    else:
        grains = {each.rows.timing.offset_grain for each in comparing}
        grain = next(each for each in GRAINS if each in grains)
        end = end or (max(today, start) if start else calendar.period_start(today, grain) - ONE_DAY)
        start = start or calendar.period_start(end, grain)
        reason = f"{needy.timed_key} looks back from a range, and needs a start and an end"
    return Days(start, end), [f"{reason}, so the query covers {start} to {end}."]


def _adds_up_range(rows: RowSet) -> bool:
    return not rows.timing.accumulates and rows.balance != "last"


def _names_for(group: RoutedColumn) -> list[str]:
    name = group.column.name
    if group.computation and not group.computation.entry:
        return ["value"]
    return [f"{group.role}_{name}"] if group.role else [name, f"{group.table.name}_{name}"]


def _doubts(request: MetricRequest, aggregations: Sequence[Aggregation], days: Days) -> Iterator[str]:
    total = next((each for each in aggregations if _adds_up_range(each.rows)), None)
    for each in aggregations:
        rows, today = each.rows, each.warehouse.today
        if not request.grain and rows.timing.accumulates and not rows.balance:
            if days.first:
                yield f"{each.timed_key} counts back from the range's end, and ignores its start."
            elif total and rows.timing.to_date != "all":
                yield f"{total.key} covers all time, unlike {each.timed_key}. To compare them, give a start."
        if rows.timing.offset and days.last and days.last > today:
            yield f"The range runs past today, so {each.timed_key} is compared with days still to come."
        window = rows.later.window if rows.later else None
        if window and (not days.last or days.last + window.delta >= today):
            yield f"Events of the last {window} can still convert, so {each.key} may yet rise."
        yield from each.doubts_about_request()
        yield from doubts_about_dates(each)


def _doubts_about_shares(
    request: MetricRequest, aggregations: Sequence[Aggregation], totals: Sequence[Aggregation]
) -> Iterator[str]:
    for total in totals:
        key = total.rows.total_of
        if total.request.group_by == request.group_by:
            yield f"{key} is a share of all groups, so it is 1 until group_by splits it."
        split = {group for each in aggregations for group in each.groups} - set(total.groups)
        for wanted, located in zip(total.request.filters, total.filtered, strict=True):
            if located in split:
                yield f"Shares of {key} are of only the groups that the filter on {wanted.column} keeps."
