"""The FROM clause of one SELECT: a metric's table, and the joins that its columns turn out to need."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, islice

from sqlglot import exp, parse_one

from common.errors import InvalidError
from knowledge.compiler.computed import (
    only_where,
    worked_out,
)
from knowledge.compiler.fragments import own_columns, parse_row_value
from knowledge.compiler.joined import IS_VOUCHED, STEP
from knowledge.compiler.local_days import type_subqueries, with_local_days
from knowledge.compiler.locator import ColumnLocator
from knowledge.compiler.per_row import PerRowMetric
from knowledge.compiler.pins import Route
from knowledge.compiler.routed import Array, Computation, RoutedColumn
from knowledge.compiler.value_types import with_types
from knowledge.compiler.warehouse import TargetWarehouse, column_of
from schema_recall.joins import JoinStep
from sql_analysis import quote_name
from sql_analysis.catalog import Table, WildcardTable
from sql_analysis.field_sql import field_access

MAX_JOINS = 60  # MySQL's limit is 61 tables, and SQLite's 64


class JoinScope:
    def __init__(
        self,
        warehouse: TargetWarehouse,
        table: Table,
        defined: Sequence[JoinStep],
        asked: Sequence[JoinStep] = (),
        *,
        is_local: bool = False,
        time_column: str | None = None,
    ) -> None:
        """`defined` and `asked` are the joins that the definition and the request choose.

        `is_local`: times without a zone are local, and not in UTC.
        """
        self._is_local = is_local
        self.warehouse = warehouse
        self.table = table
        self.locator = ColumnLocator(warehouse, table, defined, asked, time_column=time_column)
        self.untyped_keys: list[str] = []  # of JSON, that a definition names
        self._aliases: dict[Route, str] = {(): "shards" if isinstance(table, WildcardTable) else table.name}
        self._elements: dict[Array, str] = {}  # the alias of each unnested array
        self._local_joins: dict[Route, bool] = {}  # the `local_time` of the dimension that took each
        self._unnests: dict[str, None] = {}
        self._per_row: dict[tuple[Route, str], tuple[str, PerRowMetric]] = {}  # each with its alias

    @property
    def steps(self) -> list[JoinStep]:
        return [steps[-1] for steps in self._aliases if steps]

    @property
    def arrays(self) -> frozenset[Array]:
        return frozenset(self._elements)

    def read(self, wanted: RoutedColumn) -> exp.Expr:
        """The column, with its type. Its table is joined, and its arrays are unnested, from now on."""
        for length in range(1, len(wanted.route) + 1):
            self._join(wanted.route[:length])
        if wanted.computation:
            return self._worked_out(wanted, wanted.computation)
        warehouse, alias = self.warehouse, self._aliases[wanted.route]
        node: exp.Expr = warehouse.column(alias, wanted.column.name)
        if wanted.column.path:
            access = field_access(
                wanted.table,
                wanted.column,
                warehouse.dialect,
                quote_name(alias, warehouse.dialect),
                lambda path: self._element_alias((wanted.route, path)),
            )
            self._unnests |= dict.fromkeys(access.unnests)
            node = parse_one(access.value, read=warehouse.dialect)
        node.type = node.unnest().type = warehouse.type_of(wanted.column)
        return node

    def bind(self, tree: exp.Expr, *, may_repeat: bool = False) -> exp.Expr:
        """Spell each column of a definition's SQL as the catalog does, with its table."""
        holder = exp.Paren(this=tree)
        type_subqueries(holder, self.table, self.warehouse)
        for written in own_columns(tree):
            if not written.is_star:
                located, node = self.locator.locate_whole(written, may_repeat=may_repeat)
                converted, path = self._as_converted(located, node), located.column.path
                if converted is located and path and path[-1].is_key and not located.column.type:
                    self.untyped_keys.append(located.column.name)
                node.replace(self.read(converted))
        return with_local_days(holder.this, self.warehouse, is_local=self._is_local)

    def value(self, text: str) -> exp.Expr:
        """A definition's column or expression, with its type. A row has one value of it."""
        if column := self.locator.own_column(text):
            return self.read(column)
        written = parse_row_value(text, self.warehouse.dialect)
        if any(self.locator.locate_whole(each)[0].arrays for each in own_columns(written)):
            raise InvalidError(f"{text} is in an array, so a row has several. Unnest it in a view.")
        tree = with_types(self.bind(written), self.warehouse.dialect)
        is_loose = isinstance(tree, exp.Binary) and not isinstance(tree, exp.Dot)
        return exp.Paren(this=tree) if is_loose else tree

    def select(self, *columns: exp.Expr) -> exp.Select:
        """Call this last, when every column has been read. LEFT JOINs keep rows that have no match."""
        warehouse = self.warehouse
        select = exp.select(*columns).from_(warehouse.relation(self.table, self._aliases[()]))
        for steps, alias in islice(self._aliases.items(), 1, None):
            step = steps[-1]
            relation = warehouse.relation(warehouse.catalog.by_name[step.end.table], alias)
            names = [
                warehouse.identifier(self._aliases[each]).sql(warehouse.dialect)
                for each in (steps[:-1], steps)
            ]
            on = self._with_local_days(
                warehouse.on_sql(step.join, *(names if step.is_forward else reversed(names))), steps
            )
            select.join(relation, on=on, join_type="left", dialect=warehouse.dialect, copy=False)
            select.args["joins"][-1].meta[STEP] = step, self._aliases[steps[:-1]]
            if step in self.locator.defined:
                select.args["joins"][-1].meta[IS_VOUCHED] = True
        for (route, _), (alias, metric) in self._per_row.items():
            metric.join(select, self._aliases[route], alias, warehouse)
        for clause in self._unnests:
            add = select.lateral if clause.startswith("LATERAL VIEW") else select.join
            add(clause.removeprefix("LATERAL VIEW"), dialect=warehouse.dialect, copy=False)
        return select

    def _with_local_days(self, on: str, steps: Route) -> exp.Expr:
        """Return the ON of the route's last join, with its days taken from the local clock."""
        warehouse, step = self.warehouse, steps[-1]
        tree = parse_one(on, read=warehouse.dialect)
        if not step.join.filter:
            return tree
        for node in tree.find_all(exp.Column):
            side = step.end if node.table == self._aliases[steps] else step.start
            if column := warehouse.catalog.by_name[side.table].column(node.name):
                node.type = warehouse.type_of(column)
        return with_local_days(tree, warehouse, is_local=self._local_joins.get(steps, self._is_local))

    def _worked_out(self, wanted: RoutedColumn, computation: Computation) -> exp.Expr:
        warehouse, route = self.warehouse, wanted.route
        if computation.is_time:
            return self.value(self.locator.time_column or "")
        known = set(self._aliases)
        inputs = [self.read(each.after(route)) for each in computation.inputs]
        for steps in self._aliases.keys() - known if computation.entry else ():
            self._local_joins.setdefault(steps, bool(computation.entry and computation.entry.local_time))

        def per_row(key: str) -> exp.Expr:
            if (route, key) not in self._per_row:
                metric = PerRowMetric.of(key, wanted.table, warehouse.inside(computation.entry))
                self._per_row[route, key] = self._new_alias([f"{metric.columns[-1][:40]}_each"]), metric
            alias, metric = self._per_row[route, key]
            return metric.value(alias, warehouse)

        value = worked_out(computation, inputs, per_row, warehouse, is_local=self._is_local)
        key = route and RoutedColumn(route, column_of(wanted.table, route[-1].end.columns[0]), wanted.table)
        return only_where(value, self.read(key).is_(exp.null()).not_() if key else None, computation)

    def _as_converted(self, located: RoutedColumn, node: exp.Expr) -> RoutedColumn:
        """BigQuery's `INT64(payload.count)` takes JSON, so there a key is left as it is written."""
        column, dialect = located.column, self.warehouse.dialect
        is_key = any(step.is_key for step in column.path)
        takes_json = self.warehouse.rules.fields.takes_json
        if not (is_key and takes_json and node.parent and re.match(takes_json, node.parent.sql(dialect))):
            return located
        path = tuple(step._replace(is_key=False) for step in column.path)
        return replace(located, column=replace(column, path=path, type="JSON"))

    def _element_alias(self, array: Array) -> str:
        if array not in self._elements:
            self._elements[array] = self._new_alias([f"{array[1][-1].name[-40:]}_item"])
        return self._elements[array]

    def _new_alias(self, names: Sequence[str]) -> str:
        if len(self._aliases) + len(self._elements) > MAX_JOINS:
            raise InvalidError(f"This takes more than {MAX_JOINS} joins. Ask for fewer columns.")
        others = (*self._elements.values(), *(alias for alias, _ in self._per_row.values()))
        taken = set(map(str.casefold, (*self._aliases.values(), *others)))
        numbered = (f"{names[0]}_{number}" for number in count(2))
        return next(name for name in chain(names, numbered) if name.casefold() not in taken)

    def _join(self, steps: Route) -> None:
        if steps in self._aliases:
            return
        table, role = steps[-1].end.table, self.locator.roles.get(steps, "")[-40:]
        names = [role] if role and not self.warehouse.catalog.find(role) else []
        names += [f"{role}_{table.name}"] if role else [table.name, "_".join(filter(None, table))]
        self._aliases[steps] = self._new_alias(names)
