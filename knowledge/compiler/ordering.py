"""Choose and order the result's rows: `having`, `order_by` and `limit`."""

import operator
from collections.abc import Iterator
from decimal import Decimal

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.computed import order_of, rank_in
from knowledge.compiler.filters import COMPARISONS
from knowledge.compiler.naming import CteList
from knowledge.compiler.plan import QueryPlan
from knowledge.compiler.request import MetricCondition

_TESTS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def choose_rows(select: exp.Select, plan: QueryPlan, ctes: CteList) -> exp.Select:
    """Rows are in the order of their period and groups, after any that the request asks for."""
    request, warehouse = plan.request, plan.warehouse
    computations = ((name, group.computation) for name, group in plan.groups.items())
    orders = {name: order_of(each.entry, warehouse.dialect) for name, each in computations if each}
    if request.having or request.order_by or any(orders.values()):
        # Outside the SELECT that computes them, a metric's name cannot be taken for a table's column.
        results = ctes.add("results", select)
        columns = {name: warehouse.column(results, name) for name in (*plan.keys, *plan.metrics)}
        select = exp.select(*columns.values()).from_(warehouse.cte(results))
        select.where(*(_test(condition, plan, results) for condition in request.having), copy=False)
        descending: dict[str, bool] = {}
        for text in request.order_by:
            descending.setdefault(_ordered_column(text.removeprefix("-").strip(), plan), text.startswith("-"))
        for name in dict.fromkeys([*descending, *plan.keys]):
            ranks = [rank_in(orders[name], columns[name])] if orders.get(name) else []
            for value in (*ranks, columns[name].copy()):
                # NULL sorts first in some dialects, where a group with no figure would head a top five.
                select.order_by(
                    exp.Ordered(this=value, desc=descending.get(name) or None, nulls_first=False), copy=False
                )
    else:
        for position in range(1, len(plan.keys) + 1):
            select.order_by(str(position), dialect=warehouse.dialect, copy=False)
    return select.limit(request.limit, copy=False) if request.limit else select


def doubts_about_rows(plan: QueryPlan) -> Iterator[str]:
    request = plan.request
    if request.limit and request.grain and request.group_by:
        yield f"limit keeps {request.limit} rows in all, not that many for each {request.grain}."
    tests = [(each.operator, each.value) for each in request.having if not isinstance(each.value, str)]
    if plan.keys and tests and all(_TESTS[sign](0, value) for sign, value in tests):
        yield "A period or group with no rows at all is not listed, though a figure of 0 would meet `having`."


def _test(condition: MetricCondition, plan: QueryPlan, results: str) -> exp.Expr:
    def column(key: str) -> exp.Expr:
        if name := _metric_columns(plan).get(key):
            return plan.warehouse.column(results, name)
        raise InvalidError(f"having names {key}, which is not in metrics. Add it there.")

    value = condition.value
    other = column(value) if isinstance(value, str) else exp.Literal.number(f"{Decimal(str(value)):f}")
    return COMPARISONS[condition.operator](this=column(condition.metric), expression=other)


def _metric_columns(plan: QueryPlan) -> dict[str, str]:
    """By their own names, and by the keys that they were asked for with."""
    return {name: name for name in plan.metrics} | dict(zip(plan.request.metrics, plan.metrics, strict=False))


def _ordered_column(text: str, plan: QueryPlan) -> str:
    groups = {name.casefold(): name for name in plan.keys}
    groups |= dict(zip(map(str.casefold, plan.request.group_by), plan.groups, strict=True))
    if name := _metric_columns(plan).get(text) or groups.get(text.casefold()):
        return name
    shares = list(plan.metrics)[len(plan.request.metrics) :]
    choices = filter(None, (plan.period, *plan.request.group_by, *plan.request.metrics, *shares))
    raise InvalidError(f"order_by names {text}, which the result does not have. It has {', '.join(choices)}.")
