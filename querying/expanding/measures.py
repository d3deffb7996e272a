"""One SELECT with MEASURE: the request that it makes of the compiler, and what is left of it afterwards."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import get_args

from sqlglot import exp

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from governance.models import Publication
from knowledge.compiler import MetricFilter, MetricQuery, MetricRequest, TargetWarehouse, build_query
from knowledge.compiler.computed import METRIC_TIME, measure_key
from knowledge.compiler.fragments import shortened, with_safe_division
from knowledge.compiler.measures import Measure, expand, measures_in
from knowledge.compiler.ranges import Days
from knowledge.compiler.request import RequestGrain
from knowledge.compiler.warehouse import WrittenExpression
from knowledge.compiling import unapproved_metric
from knowledge.content import Metric
from knowledge.figures import figure_queries
from knowledge.queries import metric_definitions
from querying.expanding.names import (
    CLAUSES,
    is_metric_time,
    own_nodes,
    parts_of,
    settle_names,
    stored_name,
    time_of,
)
from querying.expanding.tables import FromTables
from querying.expanding.times import MetricTime, read_unit_first
from querying.schemas import ColumnOrigin
from sql_analysis import spell_table
from sql_analysis.catalog import TableName
from sql_analysis.resolution import conjuncts

MAX_METRICS = 20
MAX_GROUPS = 10

_AFTER_GROUPING = ("expressions", "having", "qualify", "order", "windows", "distinct")
_KNOWN_CLAUSES = {*CLAUSES, "expressions", "from_", "joins", "laterals", "with_", "limit", "offset"}


@dataclass
class MeasureSelect:
    select: exp.Select
    lookup: Lookup
    warehouse: TargetWarehouse
    served: dict[str, Publication] = field(default_factory=dict)
    _definitions: dict[str, Metric] = field(default_factory=dict)
    _written: dict[str, WrittenExpression] = field(default_factory=dict)
    _values: dict[exp.Expr, str] = field(default_factory=dict)  # each MEASURE and aggregate, with its key
    _groups: list[exp.Expr] = field(default_factory=list)  # in the order of the compiler's columns
    _compared: list[str] = field(default_factory=list)  # the keys of those that it subtracts or divides
    _request: MetricRequest = field(default_factory=MetricRequest.model_construct)

    def compile(self) -> MetricQuery:
        select = self.select
        self._require_known_form()
        tables = FromTables.of(select, self.warehouse)
        read_unit_first(select)
        settle_names(select, tables)
        self._require_measures_in_place()
        metrics = self._metrics()
        own = {
            key: {self.warehouse.table(m.rows.table).full_name for m in each} for key, each in metrics.items()
        }
        for key in metrics:
            tables.require_fit(key, own[key])
        tables.require_related(set().union(*own.values()))
        time = self._time(metrics)
        self._add_aggregates(tables, metrics)
        arithmetic = (n for n in own_nodes(select, *_AFTER_GROUPING) if isinstance(n, exp.Sub | exp.Div))
        self._compared = [self._values[n] for each in arithmetic for n in each.walk() if n in self._values]
        grain, group_by = self._grouping(time)
        days, filters = self._filtering(time)
        self._request = MetricRequest.model_construct(
            metrics=list(dict.fromkeys(self._values.values())),
            group_by=group_by,
            grain=grain,
            start=days.first,
            end=days.last,
            filters=filters,
            joins=tables.joins,
        )
        if len(self._request.metrics) > MAX_METRICS or len(group_by) > MAX_GROUPS:
            raise InvalidError(f"One SELECT can have {MAX_METRICS} metrics and {MAX_GROUPS} groups.")
        query = build_query(self._request, self._definitions, self._knowing_written, pretty=False)
        doubts = self._doubts(time, tables, set().union(*own.values()))
        return replace(query, warnings=(*query.warnings, *doubts))

    def figures(self) -> list[str]:
        return figure_queries(
            self.lookup, self._request, self._definitions, self._knowing_written, self._compared
        )

    def origins(self, query: MetricQuery) -> list[ColumnOrigin]:
        """Return where each of the compiled query's columns comes from."""
        count = len(self._groups)
        groups = [ColumnOrigin(column=name, origin="group") for name in query.columns[:count]]
        return groups + [
            ColumnOrigin(column=name, origin="approved", metrics=[key])
            if key in self.served
            else ColumnOrigin(column=name, origin="hand-written")
            for name, key in zip(query.columns[count:], self._request.metrics, strict=True)
        ]

    def read_from(self, query: MetricQuery, alias: str) -> None:
        """Change the SELECT so that it takes its groups and figures from the compiled query."""
        select, warehouse, count = self.select, self.warehouse, len(self._groups)
        figures = dict(zip(self._request.metrics, query.columns[count:], strict=True))
        names = dict(zip(self._groups, query.columns, strict=False))
        names |= {node: figures[key] for node, key in self._values.items()}
        for item in list(select.expressions):
            if not item.alias and item.unnest() in names:
                # The name is stored as a bare word would be, so that a query around this one can use it.
                name = warehouse.rules.stored(exp.to_identifier(names[item.unnest()]))
                item.replace(warehouse.named(item.copy(), name))
        for part in parts_of(select, *_AFTER_GROUPING):
            self._replace_in(part, names, alias)
        if (select.parent is None and self._groups) and not (
            select.args.get("order") or select.args.get("distinct")
        ):
            select.order_by(
                *(warehouse.column(alias, name) for name in query.columns[:count]),
                dialect=warehouse.dialect,
                copy=False,
            )
        having = select.args.get("having")
        select.set("where", having and exp.Where(this=having.this))
        for clause in ("joins", "group", "having"):
            select.set(clause, None)
        # As a table's name the text stays as it is. Some dialects' generators look inside a subquery.
        rows = exp.Var(this=f"({query.sql})")
        source = exp.Table(this=rows, alias=exp.TableAlias(this=warehouse.identifier(alias)))
        select.set("from_", exp.From(this=source))

    def _replace_in(self, part: exp.Expr, names: Mapping[exp.Expr, str], alias: str) -> None:
        figures = set()
        for node in list(
            part.walk(bfs=False, prune=lambda node: isinstance(node, exp.Query) or node in names)
        ):
            if node in names and not (node.is_int and isinstance(node.parent, exp.Ordered)):
                figures |= {names[node]} if node in self._values else set()
                new = node.replace(self.warehouse.column(alias, names[node]))
                part = new if node is part else part
            elif isinstance(node, exp.Column) and (node.table or not isinstance(node.parent, exp.Ordered)):
                raise InvalidError(f"{node.sql(self.warehouse.dialect)} is not grouped. Add it to GROUP BY.")
        if figures:
            _divide_as_a_formula(part, figures, self.warehouse.dialect)

    def _doubts(self, time: MetricTime, tables: FromTables, own: set[TableName]) -> Iterator[str]:
        for day in (day for where in parts_of(self.select, "where") for day in time.midnights_in(where)):
            yield (
                f"The metrics' time has hours, so {day} means that day's first moment. "
                f"For whole days, use >= and <, or compare DATE({METRIC_TIME})."
            )
        if (table := tables.rows_of) and table.full_name not in own and self.select.args.get("having"):
            yield (
                f"Rows of {table.name} for which these metrics count nothing are in no group, so HAVING "
                "cannot find them. To list them, put the SELECT in a CTE, and LEFT JOIN that."
            )

    def _require_known_form(self) -> None:
        select = self.select
        if odd := [clause for clause, value in select.args.items() if value and clause not in _KNOWN_CLAUSES]:
            raise InvalidError(
                f"A SELECT with MEASURE cannot have {odd[0].upper()}. Put that in a query around it."
            )
        if select.find(exp.Placeholder):
            raise InvalidError("The query has a parameter, which nothing would fill. Write its value.")
        group = select.args.get("group")
        if group and (group.find(exp.Rollup, exp.Cube, exp.GroupingSets) or group.args.get("totals")):
            raise InvalidError(
                "MEASURE takes no ROLLUP, CUBE or GROUPING SETS. Write a SELECT for each, with UNION ALL."
            )

    def _require_measures_in_place(self) -> None:
        if any(map(measure_key, own_nodes(self.select, "where", "group", "joins"))):
            raise InvalidError(
                "MEASURE is a figure of a group, so it goes in the select list, HAVING or ORDER BY."
            )
        for call in filter(measure_key, own_nodes(self.select, *_AFTER_GROUPING)):
            if isinstance(call.parent, exp.Window | exp.Filter) and call.arg_key == "this":
                raise InvalidError(
                    "MEASURE takes no OVER or FILTER. For a figure of other rows, such as the total, write "
                    "a subquery: (SELECT MEASURE(…) FROM … WHERE …)."
                )

    def _metrics(self) -> dict[str, list[Measure]]:
        calls = {
            node.copy(): key
            for node in own_nodes(self.select, *_AFTER_GROUPING)
            if (key := measure_key(node))
        }
        self.lookup.preload(calls.values())
        self._values = {node: key if self.lookup.entry(key) else key.lower() for node, key in calls.items()}
        self.served = metric_definitions(self.lookup.actor, self._values.values(), self.lookup.at)
        for key in self._values.values():
            self._definitions |= self.warehouse.definitions_of(key)
        return {key: measures_in(expand(key, self._definitions)) for key in self._values.values()}

    def _time(self, metrics: Mapping[str, list[Measure]]) -> MetricTime:
        """Write `metric_time` for the column that is the metrics' time, outside hand-written aggregates."""
        select, warehouse = self.select, self.warehouse
        times = {time_of(each, warehouse) for measures in metrics.values() for each in measures}
        nodes = list(own_nodes(select, "where", "group", *_AFTER_GROUPING))
        named = {
            name
            for node in nodes
            if (name := stored_name(node, warehouse)) and name in times and not _is_aggregated(node)
        }
        own = [name for name in sorted(named) if is_metric_time(name, metrics, warehouse)]
        if len(own) > 1:
            raise InvalidError(
                f"{own[0].column} and {own[1].column} are both the metrics' time. Write {METRIC_TIME}."
            )
        for node in nodes:
            if own and stored_name(node, warehouse) == own[0] and not _is_aggregated(node):
                node.replace(exp.column(METRIC_TIME))
        stored = (name and warehouse.catalog.by_name[name.table].column(name.column) for name in times)
        holds_dates = all(column and warehouse.type_of(column).is_type(exp.DType.DATE) for column in stored)
        return MetricTime([m.rows for each in metrics.values() for m in each], holds_dates, warehouse)

    def _add_aggregates(self, tables: FromTables, metrics: Mapping[str, list[Measure]]) -> None:
        """Make each hand-written aggregate a metric of its own, over the rows of the FROM clause."""
        warehouse, table = self.warehouse, tables.rows_of
        for call in [node for node in own_nodes(self.select, *_AFTER_GROUPING) if _is_whole_aggregate(node)]:
            if any(map(measure_key, call.walk())):
                raise InvalidError(
                    "MEASURE is already aggregated. Aggregate it in a query around this one, or add OVER ()."
                )
            if table is None:
                raise InvalidError(f"{shortened(call.sql(warehouse.dialect))} needs a FROM clause.")
            alike = [
                m.rows for each in metrics.values() for m in each if warehouse.table(m.rows.table) is table
            ]
            time = {"time_column": alike[0].time_column, "local_time": alike[0].local_time} if alike else {}
            sql = call.sql(warehouse.dialect)
            name = spell_table(table, warehouse.catalog)
            self._definitions |= unapproved_metric(sql, warehouse.catalog.name, name, sql, **time)
            self._values[call.copy()] = sql

    def _grouping(self, time: MetricTime) -> tuple[RequestGrain | None, list[str]]:
        group = self.select.args.get("group")
        keys = [key.unnest() for key in group.expressions] if group else []
        if group and group.args.get("all"):
            items = (item.unalias().unnest() for item in self.select.expressions)
            keys = [
                item
                for item in items
                if item.find(exp.Column)
                and not any(n in self._values or isinstance(n, exp.Window) for n in item.walk())
            ]
        keys = [key.copy() for key in dict.fromkeys(keys) if key.find(exp.Column)]
        grains = {key: grain for key in keys if (grain := time.grain_of(key))}
        period = min(grains, key=lambda key: get_args(RequestGrain).index(grains[key]), default=None)
        self._groups = sorted(keys, key=lambda key: key is not period)
        return period and grains[period], [self._name_for(key, time) for key in keys if key is not period]

    def _filtering(self, time: MetricTime) -> tuple[Days, list[MetricFilter]]:
        where = self.select.args.get("where")
        firsts, lasts, filters = list[date](), list[date](), []
        for test in conjuncts(where and where.this):
            if days := time.days_of(test):
                firsts += filter(None, [days.first])
                lasts += filter(None, [days.last])
            else:
                filters.append(self._filter_for(test, time))
        days = Days(max(firsts, default=None), min(lasts, default=None))
        if days.first and days.last and days.last < days.first:
            raise InvalidError("The dates in WHERE leave no day to count.")
        return days, filters

    def _filter_for(self, test: exp.Expr, time: MetricTime) -> MetricFilter:
        match test:
            case exp.EQ(left=exp.Column(table=table) as column, right=exp.Literal() as value) if table and (
                value.is_string or value.is_int
            ):
                # As a plain filter it can settle a required grouping, and is compared with the stored values.
                return MetricFilter.model_construct(
                    column=self._name_for(column, time),
                    value=value.name if value.is_string else int(value.name),
                )
        return MetricFilter.model_construct(column=self._name_for(test, time, is_condition=True), value=True)

    def _name_for(self, node: exp.Expr, time: MetricTime, *, is_condition: bool = False) -> str:
        """Return what the request calls a column or an expression."""
        if isinstance(node, exp.Column) and not (is_condition or time.is_time(node)):
            return ".".join(part.name for part in node.parts)
        if any(isinstance(each, exp.Window) or _is_whole_aggregate(each) for each in _outside_queries(node)):
            raise InvalidError(
                f"{shortened(node.sql(self.warehouse.dialect))} is for one row, so it cannot aggregate."
            )
        tree = node.transform(time.in_calendar)
        name = shortened(node.sql(self.warehouse.dialect))
        name += f" ({len(self._written)})" if name in self._written else ""
        self._written[name] = WrittenExpression(tree, is_condition)
        return name

    @property
    def _knowing_written(self) -> TargetWarehouse:
        return replace(self.warehouse, written=self._written)


def has_measure(select: exp.Select) -> bool:
    return any(map(measure_key, own_nodes(select, "expressions", "joins", *CLAUSES)))


def _divide_as_a_formula(part: exp.Expr, figures: set[str], dialect: str) -> None:
    """Make a ratio of figures keep its fraction, also in a window function. Groups divide as in plain SQL."""
    for division in [node for node in _outside_queries(part) if isinstance(node, exp.Div)]:
        columns = {column.name for column in division.find_all(exp.Column)}
        if columns and columns.isdisjoint(figures) and not division.find(exp.Query):
            division.replace(exp.Var(this=division.sql(dialect)))
    calls = [node for node in _outside_queries(part) if isinstance(node, exp.AggFunc)]
    for tree in (part, *(argument for call in calls for argument in call.iter_expressions())):
        with_safe_division(tree, dialect)


def _outside_queries(node: exp.Expr) -> Iterator[exp.Expr]:
    return node.walk(prune=lambda part: isinstance(part, exp.Query))


def _is_whole_aggregate(node: exp.Expr) -> bool:
    """Tell whether it is an aggregate with its FILTER and WITHIN GROUP, and no window function."""
    wrappers = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls)
    is_scalar = isinstance(node, exp.Min | exp.Max) and node.expressions  # SQLite's MAX(a, b)
    is_inner = isinstance(node.parent, (*wrappers, exp.Window)) and node.arg_key == "this"
    return isinstance(node, (exp.AggFunc, *wrappers)) and not (is_scalar or is_inner)


def _is_aggregated(node: exp.Expr) -> bool:
    while (parent := node.parent) and not isinstance(parent, exp.Select):
        if _is_whole_aggregate(node := parent):
            return True
    return False
