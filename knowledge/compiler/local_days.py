"""Take a definition's days, months and hours from the local clock.

`CAST(taken_at AS DATE)` gives the day in UTC, or in whatever zone the session has. So wherever a definition
takes a part of a stored time, that time is first put into the metric's zone.
"""

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.fragments import own_nodes, shortened, type_of
from knowledge.compiler.time_parts import (
    NOT_TIMES,
    is_now,
    may_be_converted,
    times_compared_with_today,
    times_taken_apart,
)
from knowledge.compiler.timeline import IS_LOCAL, Clock, MetricTimeline
from knowledge.compiler.value_types import with_types
from knowledge.compiler.warehouse import TargetWarehouse
from sql_analysis import resolve_expression
from sql_analysis.catalog import Table
from sql_analysis.dialects import rules_of


def with_local_days(tree: exp.Expr, warehouse: TargetWarehouse, *, is_local: bool) -> exp.Expr:
    """Change the tree in place. `is_local`: times without a zone are local already."""
    holder, rules = exp.Paren(this=tree), warehouse.rules
    is_utc = warehouse.calendar.time_zone == "UTC"
    if is_utc and not rules.dates:  # with no templates to convert by, its session is taken to be in UTC too
        return tree
    compared = times_compared_with_today(tree, rules) if rules.dates and not is_utc else []
    times = {id(time): time for time in (*times_taken_apart(tree, rules), *compared)}
    for time in sorted(times.values(), key=lambda each: -each.depth):
        if may_be_converted(time, rules) or any(IS_LOCAL in node.meta for node in time.walk()):
            continue
        if is_now(time.unnest()) and rules.dates and not is_utc:
            time.replace(_local_now(warehouse).value)
        elif time.find(exp.Column) and (typed := _as_time(time, warehouse)):
            timeline = MetricTimeline.of(typed, warehouse, local=is_local)
            if timeline.clock in (Clock.UTC, Clock.ZONED):
                time.replace(timeline.in_local_time().value)
    for today in list(tree.find_all(exp.CurrentDate)) if rules.dates and not is_utc else ():
        if not today.this and (day := _local_now(warehouse).period("day")):
            day.type = exp.DType.DATE.into_expr()
            today.replace(day)
    found: exp.Expr = holder.this
    return found


def type_subqueries(tree: exp.Expr, table: Table, warehouse: TargetWarehouse) -> None:
    """Give the columns in the tree's subqueries their types, where one of those takes a time apart."""
    catalog, rules = warehouse.catalog, warehouse.rules
    for query in [node for node in own_nodes(tree) if isinstance(node, exp.Query)]:
        if not times_taken_apart(query, rules):
            continue
        sql = f"({query.unnest().sql(catalog.dialect, comments=False)})"
        found = resolve_expression(sql, table, catalog, other_tables=True)
        if not found.tree:
            continue
        for node in found.tree.find_all(exp.Column):
            if (name := found.origin(node)) and (column := catalog.by_name[name.table].column(name.column)):
                node.type = warehouse.type_of(column)
        for time in times_taken_apart(found.tree, rules) if warehouse.calendar.time_zone != "UTC" else ():
            if isinstance(time, exp.Column) and found.binding(time) and not found.origin(time):
                raise InvalidError(
                    f"It is not known which time zone {time.name} is in, in {shortened(sql)}. "
                    "Take the day from the stored column, in the query that reads it."
                )
        query.unnest().replace(found.tree.unnest())


def takes_time_apart(tree: exp.Expr, dialect: str) -> bool:
    return bool(times_taken_apart(tree, rules_of(dialect)) or tree.find(exp.CurrentDate))


def _local_now(warehouse: TargetWarehouse) -> MetricTimeline:
    has_zones = warehouse.rules.dates and warehouse.rules.dates.from_zoned
    return MetricTimeline(
        exp.CurrentTimestamp(), Clock.ZONED if has_zones else Clock.UTC, warehouse
    ).in_local_time()


def _as_time(value: exp.Expr, warehouse: TargetWarehouse) -> exp.Expr | None:
    """Return a copy with its type, if it is known to hold times."""
    typed = with_types(value.copy(), warehouse.dialect)
    stored, inner = type_of(typed), typed.unnest()
    if isinstance(inner, exp.Sub) and type_of(inner.right).is_type(*exp.DataType.TEMPORAL_TYPES):
        return None  # an interval, to which sqlglot gives the type of the times
    if stored.is_type(*exp.DataType.TEMPORAL_TYPES):
        return None if stored.is_type(*NOT_TIMES) else typed
    is_text = stored.is_type(*exp.DataType.TEXT_TYPES, exp.DType.UNKNOWN)
    is_stored = isinstance(inner, exp.Column | exp.Max | exp.Min | exp.Coalesce)
    return typed if is_text and is_stored and warehouse.rules.stores_times_as_text else None
