"""A running total over more days or weeks than can be listed one by one."""

from sqlglot import exp, parse_one

from common.errors import InvalidError
from knowledge.compiler.joined import ONLY_REPEATS
from knowledge.compiler.measures import Timing
from knowledge.compiler.naming import CteList
from knowledge.compiler.ranges import MAX_PERIODS, ONE_DAY, Days
from knowledge.compiler.timeline import MetricTimeline, date_literal
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.periods import Grain, Span

STRIDE = 64  # periods from each listed date to the next


def is_long_running_total(
    timing: Timing, grain: Grain | None, days: Days, warehouse: TargetWarehouse
) -> bool:
    is_running = timing.to_date == "all" and not timing.looks_back and timing.period_value in (None, "last")
    if not (is_running and grain and days.first and days.last and warehouse.rules.dates):
        return False
    step = Span(1, grain).days
    return (
        bool(step)
        and (days.last - warehouse.calendar.period_start(days.first, grain)).days >= step * MAX_PERIODS
    )


def own_period(timeline: MetricTimeline, grain: Grain) -> exp.Expr:
    period = timeline.in_local_time().period(grain)
    assert period
    return period


def join_long_list(
    select: exp.Select, own: exp.Expr, grain: Grain, days: Days, ctes: CteList, warehouse: TargetWarehouse
) -> exp.Expr:
    """Join each row to its `own` period and to all later ones, and return the period.

    Only one date in each stride is listed. A second list has the steps from such a date to the others.
    """
    column, step = warehouse.column, Span(1, grain).days
    first, last = warehouse.calendar.period_start(days.ends[0], grain), days.ends[1]
    offsets, sql = range(0, (last - first).days + 1, step * STRIDE), warehouse.rules.dates
    if len(offsets) > MAX_PERIODS:
        raise InvalidError(f"A running total can have {MAX_PERIODS * STRIDE:,} periods. Shorten the range.")
    strides = ctes.add(
        "strides", warehouse.values(["starts"], [[date_literal(first + ONE_DAY * n)] for n in offsets])
    )
    steps = ctes.add(
        "steps", warehouse.values(["step_number"], [[exp.Literal.number(n)] for n in range(STRIDE)])
    )
    day, start = exp.Case(this=column(steps, "step_number")), column(strides, "starts").sql(warehouse.dialect)
    assert sql
    for number in range(STRIDE):
        later = sql.day.format(x=sql.add_days.format(x=start, n=number * step))
        day.append(
            "ifs", exp.If(this=exp.Literal.number(number), true=parse_one(later, read=warehouse.dialect))
        )
    listed = exp.select(warehouse.named(day, "period")).from_(warehouse.cte(strides))
    periods = ctes.add("periods", listed.join(warehouse.cte(steps), join_type="cross"))
    period = column(periods, "period")
    select.join(warehouse.cte(periods), on=exp.and_(own <= period, period <= date_literal(last)), copy=False)
    select.args["joins"][-1].meta[ONLY_REPEATS] = True
    return period
