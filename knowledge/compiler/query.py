"""A request's whole query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from knowledge.compiler.combining import combine
from knowledge.compiler.guards import FaultCount, guarded, guards_of
from knowledge.compiler.joined import JoinedTable
from knowledge.compiler.naming import CteList
from knowledge.compiler.ordering import choose_rows, doubts_about_rows
from knowledge.compiler.partial_periods import ReportedPeriods
from knowledge.compiler.plan import QueryPlan, plan_query
from knowledge.compiler.ranges import Days
from knowledge.compiler.request import MetricRequest
from knowledge.compiler.scope import JoinScope
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.content import Metric
from knowledge.row_expressions import RowExpression
from sql_analysis import ColumnName
from sql_analysis.catalog import Table
from sql_analysis.join import Join


@dataclass(frozen=True)
class MetricQuery:
    sql: str
    columns: tuple[str, ...]  # the period, the groups, the metrics, their earlier values, then the shares
    groups: tuple[ColumnName, ...]
    days: Days
    warnings: tuple[str, ...]
    definition_warnings: tuple[str, ...]  # those of them that an edit of the definition could settle
    periods: ReportedPeriods | None  # if there is a grain
    faults: tuple[FaultCount, ...] = ()  # one for each guard, to say why the query failed
    uses: tuple[str, ...] = ()  # the keys of its dimensions and segments, and of the metrics in those
    joins: tuple[Join, ...] = ()


def build_query(
    request: MetricRequest,
    definitions: Mapping[str, Metric],
    warehouse: TargetWarehouse,
    *,
    guard: bool = True,
    pretty: bool = True,
) -> MetricQuery:
    """Compile the request. `definitions` holds its metrics, and all that they are built on.

    A request with no metrics has one definition, which says whose rows to list the values of.
    Without `guard` the SQL is for reading, and must not be run.
    """
    draft = QueryDraft(warehouse, guard=guard)
    plan = plan_query(request, definitions, draft.warehouse)
    select = draft.finished(choose_rows(draft.guarded(combine(plan, draft.ctes)), plan, draft.ctes))
    about_definitions = dict.fromkeys(text for each in plan.aggregations for text in each.warnings)
    stored = (part for group in plan.groups.values() for part in group.stored)
    return MetricQuery(
        sql=select.sql(warehouse.dialect, pretty=pretty, comments=False, max_text_width=100),
        columns=(*plan.keys, *plan.metrics),
        groups=tuple(ColumnName(each.table.full_name, each.column.name) for each in stored),
        days=plan.days,
        warnings=tuple(dict.fromkeys([*plan.warnings, *doubts_about_rows(plan), *about_definitions])),
        definition_warnings=tuple(about_definitions),
        periods=_reported_periods(plan),
        faults=tuple(draft.faults),
        uses=tuple(draft.uses),
        joins=tuple(draft.joins),
    )


def build_rows(table: Table, names: Sequence[str], warehouse: TargetWarehouse) -> MetricQuery:
    """Compile a query of the table's rows that gives these columns, dimensions and segments."""
    draft = QueryDraft(warehouse, guard=True)
    scope = JoinScope(draft.warehouse, table, ())
    values = [warehouse.named(scope.read(scope.locator.locate(name)), name) for name in names]
    sql = draft.finished(draft.guarded(scope.select(*values))).sql(warehouse.dialect, comments=False)
    gathered = tuple(draft.faults), tuple(draft.uses), tuple(draft.joins)
    return MetricQuery(sql, tuple(names), (), Days(None, None), (), (), None, *gathered)


class QueryDraft:
    """What a query gathers as it is written: its CTEs, its guards and the entries that it uses."""

    def __init__(self, warehouse: TargetWarehouse, *, guard: bool) -> None:
        self._given, self._guard = warehouse, guard
        self.warehouse = replace(warehouse, row_expression=self._row_expression, compile_under=self._nested)
        self.ctes = CteList(
            lambda name: warehouse.catalog.find(name) or name.casefold() in warehouse.reserved
        )
        self.faults: list[FaultCount] = []
        self.uses: dict[str, None] = {}
        self.joins: list[Join] = []

    def guarded(self, select: exp.Select) -> exp.Select:
        guards = guards_of([*self.ctes.bodies.values(), select], self.warehouse) if self._guard else []
        self.faults += (FaultCount(guard, self.warehouse, self.ctes) for guard in guards)
        return guarded(select, guards, self.ctes, self.warehouse)

    def finished(self, select: exp.Select) -> exp.Select:
        for name, body in self.ctes.bodies.items():
            select.with_(exp.TableAlias(this=self.warehouse.identifier(name)), as_=body, copy=False)
        self.joins += (
            each.step.join for part in select.find_all(exp.Select) for each in JoinedTable.all_in(part)
        )
        self.warehouse.rules.finish_query(select)
        return select

    def _row_expression(self, key: str) -> RowExpression | None:
        if entry := self._given.row_expression(key):
            self.uses[entry.key] = None
        return entry

    def _nested(
        self, request: MetricRequest, definitions: Mapping[str, Metric], trail: tuple[str, ...]
    ) -> tuple[str, Sequence[str]]:
        warehouse = replace(self._given, trail=trail, written={})
        query = build_query(request, definitions, warehouse, guard=self._guard, pretty=False)
        self.faults += query.faults
        self.joins += query.joins
        self.uses |= dict.fromkeys((*definitions, *query.uses))
        return query.sql, query.columns


def _reported_periods(plan: QueryPlan) -> ReportedPeriods | None:
    if not (grain := plan.request.grain):
        return None
    timings = [each.rows.timing for each in plan.aggregations]
    # A figure that counts back from the period's end is whole, wherever the range starts.
    ignores_start = all(each.accumulates and each.period_value in (None, "last") for each in timings)
    days = Days(None, plan.days.last) if ignores_start else plan.days
    return ReportedPeriods(grain, days, plan.aggregations[0].warehouse.calendar)
