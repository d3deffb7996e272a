"""A request's whole query."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from knowledge.compiler.combining import combine
from knowledge.compiler.guards import FaultCount, guarded, guards_of
from knowledge.compiler.naming import CteList
from knowledge.compiler.ordering import choose_rows, doubts_about_rows
from knowledge.compiler.partial_periods import ReportedPeriods
from knowledge.compiler.plan import QueryPlan, plan_query
from knowledge.compiler.ranges import Days
from knowledge.compiler.request import MetricRequest
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.content import Metric
from sql_analysis import ColumnName


@dataclass(frozen=True)
class MetricQuery:
    sql: str
    columns: tuple[str, ...]  # the period, the groups, the metrics, then the shares
    groups: tuple[ColumnName, ...]
    days: Days
    warnings: tuple[str, ...]
    definition_warnings: tuple[str, ...]  # those of them that an edit of the definition could settle
    periods: ReportedPeriods | None  # if there is a grain
    faults: tuple[FaultCount, ...] = ()  # one for each guard, to say why the query failed


def build_query(
    request: MetricRequest,
    definitions: Mapping[str, Metric],
    warehouse: TargetWarehouse,
    *,
    guard: bool = True,
) -> MetricQuery:
    """`definitions` holds the requested metrics, and all that they are built on.

    Without `guard` the SQL is for reading, and must not be run.
    """
    plan = plan_query(request, definitions, warehouse)
    ctes = CteList(is_reserved=warehouse.catalog.find)
    select = combine(plan, ctes)
    guards = guards_of([*ctes.bodies.values(), select], warehouse) if guard else []
    select = choose_rows(guarded(select, guards, ctes, warehouse), plan, ctes)
    for name, body in ctes.bodies.items():
        select.with_(exp.TableAlias(this=warehouse.identifier(name)), as_=body, copy=False)
    warehouse.rules.finish_query(select)

    about_definitions = dict.fromkeys(text for each in plan.aggregations for text in each.warnings)
    return MetricQuery(
        sql=select.sql(warehouse.dialect, pretty=True, comments=False, max_text_width=100),
        columns=(*plan.keys, *plan.metrics),
        groups=tuple(ColumnName(each.table.full_name, each.column.name) for each in plan.groups.values()),
        days=plan.days,
        warnings=tuple(dict.fromkeys([*plan.warnings, *doubts_about_rows(plan), *about_definitions])),
        definition_warnings=tuple(about_definitions),
        periods=_reported_periods(plan),
        faults=tuple(FaultCount(guard, warehouse, ctes) for guard in guards),
    )


def _reported_periods(plan: QueryPlan) -> ReportedPeriods | None:
    if not (grain := plan.request.grain):
        return None
    timings = [each.rows.timing for each in plan.aggregations]
    # A figure that counts back from the period's end is whole, wherever the range starts.
    ignores_start = all(each.accumulates and each.period_value in (None, "last") for each in timings)
    days = Days(None, plan.days.last) if ignores_start else plan.days
    return ReportedPeriods(grain, days, plan.aggregations[0].warehouse.calendar)
