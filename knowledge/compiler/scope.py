"""The FROM clause of one SELECT: a metric's table, and the joins that its columns turn out to need."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice, takewhile

from sqlglot import exp, parse_one

from common.errors import InvalidError
from knowledge.compiler.computed import (
    METRIC_TIME,
    column_for,
    computation_of,
    only_where,
    parse_entry,
    worked_out,
)
from knowledge.compiler.fragments import own_columns, parse_row_value
from knowledge.compiler.joined import STEP
from knowledge.compiler.local_days import with_local_days
from knowledge.compiler.per_row import PerRowMetric
from knowledge.compiler.pins import Route
from knowledge.compiler.routed import Array, Computation, RoutedColumn
from knowledge.compiler.router import Router
from knowledge.compiler.routes import chosen_steps, roles_of
from knowledge.compiler.value_types import with_types
from knowledge.compiler.warehouse import TargetWarehouse, column_of, no_such_column
from knowledge.row_expressions import RowExpression
from schema_recall.joins import JoinStep
from sql_analysis import ColumnName, quote_name
from sql_analysis.accesses import steps_into
from sql_analysis.catalog import Column, Table, WildcardTable
from sql_analysis.field_sql import field_access
from sql_analysis.lookup import MAX_NEAREST, did_you_mean, tables_called
from sql_analysis.nested import column_or_key, is_json, unlisted_field

MAX_JOINS = 60  # MySQL's limit is 61 tables, and SQLite's 64
EACH_TABLE = "*."  # in front of a request's column: that of each metric's own table

_Finder = Callable[[Table, str], Column]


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
        self._is_local, self._time_column = is_local, time_column
        self.warehouse = warehouse
        self.table = table
        self.router = Router(warehouse)
        self.routed: list[JoinStep] = []  # the joins that were found for a table's plain name
        self.untyped_keys: list[str] = []  # of JSON, that a definition names
        self._defined, self._chosen = defined, (*asked, *defined)
        self._aliases: dict[Route, str] = {(): "shards" if isinstance(table, WildcardTable) else table.name}
        self._elements: dict[Array, str] = {}  # the alias of each unnested array
        self._unnests: dict[str, None] = {}
        self._roles: dict[Route, str] = {}
        self._per_row: dict[tuple[Route, str], tuple[str, PerRowMetric]] = {}  # each with its alias

    @property
    def steps(self) -> list[JoinStep]:
        return [steps[-1] for steps in self._aliases if steps]

    @property
    def arrays(self) -> frozenset[Array]:
        return frozenset(self._elements)

    def locate(self, text: str, *, may_repeat: bool = False) -> RoutedColumn:
        """What a person means by `column`, `table.column` or `role.column`, perhaps with `.field` after it.

        The text is a name, never SQL. A dimension's or a segment's key is a column of its table.
        """
        if written := self.warehouse.written.get(text):
            computation = computation_of(
                written.tree, partial(self._written_by_caller, may_repeat=may_repeat)
            )
            computation = replace(computation, is_condition=written.is_condition)
            return RoutedColumn((), column_for(text, computation), self.table, computation=computation)
        try:
            return self._stored(text, may_repeat=may_repeat)
        except InvalidError:
            if located := self._by_key([_unquoted(part) for part in text.split(".")], may_repeat=may_repeat):
                return located
            raise

    def _stored(self, text: str, *, may_repeat: bool) -> RoutedColumn:
        if text.startswith(EACH_TABLE):
            own = self._known_column(self.table, _unquoted(text.removeprefix(EACH_TABLE)))
            return RoutedColumn((), own, self.table)
        column = self.table.column(_unquoted(text))
        if column and not column.path:
            return RoutedColumn((), column, self.table)
        # Names may hold dots, so each dot is tried as the one before the column.
        if readings := [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "."]:
            return self._dotted(readings, self._known_column, may_repeat=may_repeat)
        owners = (other for other in self.warehouse.catalog.tables if other.column(text))
        if elsewhere := [f"{other.name}.{text}" for other in islice(owners, MAX_NEAREST)]:
            raise InvalidError(f"{self.table.name} has no column {text}.{did_you_mean(elsewhere)}")
        raise no_such_column(self.table, text)

    def locate_written(self, written: exp.Column, *, may_repeat: bool = False) -> RoutedColumn:
        """The same for a column in a definition's SQL, followed into any field that the SQL takes from it."""
        located, _ = self._written(written, may_repeat=may_repeat)
        for step in takewhile(lambda step: step.name, steps_into(written)):
            inner = column_or_key(located.table, f"{located.column.name}.{step.name}")
            if inner and not isinstance(step.node, exp.Dot) and not inner.is_in_array:
                located = replace(located, column=inner)
        return located

    def columns_in(self, text: str) -> list[RoutedColumn]:
        """What a definition's column or expression reads."""
        if column := self._own_column(text):
            return [column]
        tree = parse_row_value(text, self.warehouse.dialect)
        return [self.locate_written(column, may_repeat=True) for column in own_columns(tree)]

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
        for written in own_columns(tree):
            if not written.is_star:
                located, node = self._written(written, may_repeat=may_repeat)
                converted, path = self._as_converted(located, node), located.column.path
                if converted is located and path and path[-1].is_key and not located.column.type:
                    self.untyped_keys.append(located.column.name)
                node.replace(self.read(converted))
        return with_local_days(holder.this, self.warehouse, is_local=self._is_local)

    def value(self, text: str) -> exp.Expr:
        """A definition's column or expression, with its type. A row has one value of it."""
        if column := self._own_column(text):
            return self.read(column)
        written = parse_row_value(text, self.warehouse.dialect)
        if any(self._written(each)[0].arrays for each in own_columns(written)):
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
            on = warehouse.on_sql(step.join, *(names if step.is_forward else reversed(names)))
            select.join(relation, on=on, join_type="left", dialect=warehouse.dialect, copy=False)
            select.args["joins"][-1].meta[STEP] = step, self._aliases[steps[:-1]]
        for (route, _), (alias, metric) in self._per_row.items():
            metric.join(select, self._aliases[route], alias, warehouse)
        for clause in self._unnests:
            add = select.lateral if clause.startswith("LATERAL VIEW") else select.join
            add(clause.removeprefix("LATERAL VIEW"), dialect=warehouse.dialect, copy=False)
        return select

    def _own_column(self, text: str) -> RoutedColumn | None:
        column = self.table.column(text)
        return RoutedColumn((), column, self.table) if column and not column.path else None

    def _written(self, written: exp.Column, *, may_repeat: bool = False) -> tuple[RoutedColumn, exp.Expr]:
        """What a dotted name such as `a.b` or `(a).b` means, and the node that holds all of it."""
        dots = list(takewhile(lambda step: isinstance(step.node, exp.Dot), steps_into(written)))
        names = [*(part.name for part in written.parts), *(step.name or "" for step in dots)]
        node = dots[-1].node if dots else written
        try:
            if len(names) == 1:
                return RoutedColumn((), column_of(self.table, written.name), self.table), node
            return self._dotted(_readings(names), self._any_column, may_repeat=may_repeat), node
        except InvalidError:
            if located := self._by_key(names, may_repeat=may_repeat):
                return located, node
            raise

    def _written_by_caller(self, written: exp.Column, *, may_repeat: bool) -> tuple[RoutedColumn, exp.Expr]:
        if written.table or written.name != METRIC_TIME:
            return self._written(written, may_repeat=may_repeat)
        if not self._time_column:
            raise InvalidError(f"It has no time_column, so it has no {METRIC_TIME}.")
        time = Computation(exp.Null(), tuple(self.columns_in(self._time_column)), is_time=True)
        return RoutedColumn((), Column(METRIC_TIME), self.table, computation=time), written

    def _by_key(self, names: Sequence[str], *, may_repeat: bool) -> RoutedColumn | None:
        """Return the dimension or segment that is named, perhaps after its table or a role."""
        for cut in range(len(names)):
            if entry := self.warehouse.row_expression(".".join(names[cut:])):
                table = self.warehouse.table(entry.table)
                way = self._way_to(table, names[:cut], entry, may_repeat=may_repeat)
                warehouse = self.warehouse.inside(entry)
                joins = chosen_steps(entry.joins, warehouse, reviewed=True)
                own = JoinScope(warehouse, table, joins, is_local=entry.local_time)
                computation = computation_of(parse_entry(entry, warehouse.dialect), own._written, entry)
                return replace(way, column=column_for(entry.key, computation), computation=computation)
        return None

    def _way_to(
        self, table: Table, words: Sequence[str], entry: RowExpression, *, may_repeat: bool
    ) -> RoutedColumn:
        def find(named: Table, _: str) -> Column:
            if named.full_name != table.full_name:
                raise InvalidError(f"{entry.key} is a {entry.kind} of {table.name}, not of {named.name}.")
            return Column(entry.key)

        if words:
            return self._dotted([(".".join(words), "")], find, may_repeat=may_repeat)
        if table.full_name == self.table.full_name:
            return RoutedColumn((), Column(entry.key), table)
        route = self.router.to_table(
            self.table.full_name, table.full_name, self._chosen, may_repeat=may_repeat
        )
        self.routed += route
        return RoutedColumn(route, Column(entry.key), table)

    def _worked_out(self, wanted: RoutedColumn, computation: Computation) -> exp.Expr:
        warehouse, route = self.warehouse, wanted.route
        if computation.is_time:
            return self.value(self._time_column or "")
        inputs = [self.read(each.after(route)) for each in computation.inputs]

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

    def _known_column(self, table: Table, name: str) -> Column:
        """A misspelt key would be NULL in every row, so a request can name only those that are known."""
        column = column_of(table, name)
        if table.column(name) or self.warehouse.is_documented(ColumnName(table.full_name, column.name)):
            return column
        raise InvalidError(
            f"{no_such_column(table, name)} If it is a JSON key, describe it in the dictionary."
        )

    def _any_column(self, table: Table, name: str) -> Column:
        """A definition is reviewed, so it may name a field of a record that the catalog does not describe."""
        if self.warehouse.rules.has_structs and not column_or_key(table, name):
            member = unlisted_field(table, name)
            if member and not member.path[-1].is_key:
                return member
        return column_of(table, name)

    def _dotted(
        self, readings: Sequence[tuple[str, str]], find: _Finder, *, may_repeat: bool
    ) -> RoutedColumn:
        """`readings` split one name at each dot. Before its column come a table, or roles and tables."""
        catalog = self.warehouse.catalog
        if stored := next(filter(self._is_stored, reversed(readings)), None):
            words, name = [stored[0]], _unquoted(stored[1])
        elif tables_called(readings[-1][0], catalog) and not self.table.column(readings[0][0]):
            words, name = [readings[-1][0]], _unquoted(readings[-1][1])
        else:
            words, name = list(map(_unquoted, readings[-1][0].split("."))), _unquoted(readings[-1][1])
        steps: Route = ()
        table = self.table
        roles: list[str] = []
        for at, word in enumerate(words):
            is_table = bool(tables_called(word, catalog))
            step = None if is_table else self.router.in_role(table.full_name, word, self._defined)
            path = ".".join((*words[at:], name))
            if not (stored or step) and table.column(word) and (table.column(path) or not is_table):
                name = path
                break
            goal = catalog.by_name[step.start.table] if step else self._table_called(word, ".".join(words))
            if len(words) == 1 and is_table:
                find(goal, name)  # a misspelt column is told so, before any fault of the route
            if goal.full_name != table.full_name:
                chosen = self._defined if roles else self._chosen
                found = self.router.to_table(table.full_name, goal.full_name, chosen, may_repeat=may_repeat)
                self.routed += [] if roles else found
                steps, table = steps + found, goal
            if step:
                table = catalog.by_name[step.end.table]
                steps, roles = (*steps, step), [*roles, roles_of(step)[0]]
                self._roles[steps] = "_".join(roles)
        return RoutedColumn(steps, find(table, name), table, "_".join(roles))

    def _is_stored(self, reading: tuple[str, str]) -> bool:
        """Whether it is a table and its column, or a table and something inside one of its columns."""
        qualifier, name = reading
        for table in tables_called(qualifier, self.warehouse.catalog):
            holder = table.column(name.partition(".")[0])
            if table.column(_unquoted(name)) or (holder and (holder.fields or is_json(holder.type))):
                return True
        return False

    def _table_called(self, text: str, qualifier: str) -> Table:
        """Where two schemas have a table of that name, the metric's own schema is meant."""
        catalog, schema = self.warehouse.catalog, self.table.full_name[:2]
        nearby = [table for table in catalog.find(text) if table.full_name[:2] == schema]
        name = text if tables_called(text, catalog) else qualifier
        table = nearby[0] if len(nearby) == 1 else self.warehouse.table(name)
        if isinstance(table, WildcardTable) and table is not self.table:
            raise InvalidError(
                f"{text} is a wildcard table, which cannot be joined to. Define the metric on it."
            )
        return table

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
        table, role = steps[-1].end.table, self._roles.get(steps, "")[-40:]
        names = [role] if role and not self.warehouse.catalog.find(role) else []
        names += [f"{role}_{table.name}"] if role else [table.name, "_".join(filter(None, table))]
        self._aliases[steps] = self._new_alias(names)


def qualifier_of(written: exp.Column) -> str:
    return ".".join(part.name for part in written.parts[:-1])


def _readings(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(".".join(names[:n]), ".".join(names[n:])) for n in range(1, len(names))]


def _unquoted(name: str) -> str:
    return name[1:-1] if name[:1] + name[-1:] in ('""', "``", "[]") else name
