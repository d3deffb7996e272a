"""Bring the aggregations together. Each table is aggregated apart, so that none repeats another's rows."""

from collections.abc import Callable, Mapping

from sqlglot import exp

from knowledge.compiler.aggregation import Aggregation
from knowledge.compiler.daily_values import DailyAggregation
from knowledge.compiler.measures import Measure, blaming, evaluate, is_zero_when_empty, or_zero
from knowledge.compiler.naming import CteList, Namer
from knowledge.compiler.plan import QueryPlan


def combine(plan: QueryPlan, ctes: CteList) -> exp.Select:
    """One SELECT with the plan's columns."""
    if len(plan.aggregations) == 1 and not (
        plan.totals or isinstance(plan.aggregations[0], DailyAggregation)
    ):
        [only] = plan.aggregations
        metrics = _metrics(plan, lambda measure: _aggregate(measure, only))
        with blaming(only.measures[0]):
            return only.select(plan.keys, metrics, plan.days, ctes)

    warehouse, column = plan.warehouse, plan.warehouse.column
    everything = [*plan.aggregations, *plan.totals]
    namer = Namer(is_reserved=lambda name: name.casefold() in map(str.casefold, plan.keys))
    names = {measure: namer.new(measure.key) for each in everything for measure in each.measures}
    homes = {each: _add_cte(each, plan, names, ctes) for each in everything}
    sources = {measure: home for each, home in homes.items() for measure in each.measures}

    first, *beside = everything
    main, is_stacked = homes[first], bool(plan.keys) and len(plan.aggregations) > 1
    if is_stacked:
        # A FULL JOIN would split NULL groups, and MySQL has none. A stack has each group once per table.
        stacked = {measure: homes[each] for each in plan.aggregations for measure in each.measures}
        main, beside = ctes.add("all_totals", _stacked(plan, stacked, names)), list(plan.totals)
        sources |= dict.fromkeys(stacked, main)

    def read(measure: Measure) -> exp.Expr:
        value = column(sources[measure], names[measure])
        return exp.Max(this=value) if is_stacked else value

    keys = [column(main, key) for key in plan.keys]
    # Unless it is given a name, ClickHouse calls a column `table.column` wherever a join has two of them.
    shown = map(warehouse.named, keys, plan.keys) if beside else keys
    select = exp.select(*shown, *_metrics(plan, read)).from_(warehouse.cte(main), copy=False)
    for each in beside:
        on = [
            exp.NullSafeEQ(this=column(main, key), expression=column(homes[each], key))
            for key in plan.keys_of(each)
        ]
        select.join(
            warehouse.cte(homes[each]),
            on=exp.and_(*on) if on else None,
            join_type="left" if on else "cross",
            copy=False,
        )
    return warehouse.grouped(select, keys) if is_stacked else select


def _add_cte(aggregation: Aggregation, plan: QueryPlan, names: Mapping[Measure, str], ctes: CteList) -> str:
    values = [
        plan.warehouse.named(_aggregate(each, aggregation), names[each]) for each in aggregation.measures
    ]
    with blaming(aggregation.measures[0]):
        select = aggregation.select(plan.keys_of(aggregation), values, plan.days, ctes)
    return ctes.add(f"{aggregation.key}_{'overall' if aggregation.rows.total_of else 'totals'}", select)


def _stacked(plan: QueryPlan, homes: Mapping[Measure, str], names: Mapping[Measure, str]) -> exp.Query:
    warehouse, order = plan.warehouse, list(dict.fromkeys(homes.values()))
    # PostgreSQL would take two bare NULLs in a row for text, so the first is given its column's type.
    types_nulls = warehouse.rules.null_is_text

    def cell(measure: Measure, home: str) -> exp.Expr:
        value: exp.Expr = exp.Column(this=warehouse.identifier(names[measure]))
        if homes[measure] == home:
            return value
        if types_nulls and home == order[0] and homes[measure] != order[1]:
            nothing = exp.select(value).from_(warehouse.cte(homes[measure])).limit(0)
            return warehouse.named(nothing.subquery(), names[measure])
        return warehouse.named(exp.Null(), names[measure])

    def layer(home: str) -> exp.Query:
        keys = (exp.Column(this=warehouse.identifier(key)) for key in plan.keys)
        return exp.select(*keys, *(cell(measure, home) for measure in homes)).from_(warehouse.cte(home))

    return exp.union(*map(layer, order), distinct=False, copy=False)


def _aggregate(measure: Measure, aggregation: Aggregation) -> exp.Expr:
    with blaming(measure):
        return aggregation.aggregate(measure)


def _metrics(plan: QueryPlan, read: Callable[[Measure], exp.Expr]) -> list[exp.Expr]:
    dialect = plan.warehouse.dialect

    def value_of(measure: Measure) -> exp.Expr:
        value = read(measure)
        is_duration = any(measure in each.durations for each in (*plan.aggregations, *plan.totals))
        is_zero = is_zero_when_empty(measure, dialect) and not is_duration
        return or_zero(value) if is_zero and not isinstance(value, exp.Count) else value

    return [
        plan.warehouse.named(evaluate(part, value_of, dialect), name) for name, part in plan.metrics.items()
    ]
