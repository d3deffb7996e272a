"""What a name means from a metric's table: which column, and through which joins."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.computed import (
    METRIC_TIME,
    column_for,
    computation_of,
    parse_entry,
)
from knowledge.compiler.fragments import own_columns, parse_row_value
from knowledge.compiler.local_days import type_subqueries
from knowledge.compiler.pins import Route
from knowledge.compiler.routed import Computation, RoutedColumn
from knowledge.compiler.router import Router, tables_meant
from knowledge.compiler.routes import chosen_steps, roles_of
from knowledge.compiler.warehouse import TargetWarehouse, column_of, no_such_column
from knowledge.row_expressions import RowExpression
from schema_recall.joins import JoinStep
from sql_analysis import ColumnName
from sql_analysis.accesses import steps_into
from sql_analysis.catalog import Column, Table, WildcardTable
from sql_analysis.lookup import MAX_NEAREST, did_you_mean, tables_called
from sql_analysis.nested import column_or_key, is_json, unlisted_field

EACH_TABLE = "*."  # in front of a request's column: that of each metric's own table

_Finder = Callable[[Table, str], Column]


class ColumnLocator:
    def __init__(
        self,
        warehouse: TargetWarehouse,
        table: Table,
        defined: Sequence[JoinStep],
        asked: Sequence[JoinStep] = (),
        *,
        time_column: str | None = None,
    ) -> None:
        """`defined` and `asked` are the joins that the definition and the request choose."""
        self.warehouse, self.table, self.time_column = warehouse, table, time_column
        self.defined, self._chosen = defined, (*asked, *defined)
        self.router = Router(warehouse)
        self.routed: list[JoinStep] = []  # the joins that were found for a table's plain name
        self.roles: dict[Route, str] = {}  # what each route was called, if by roles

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
        located, _ = self.locate_whole(written, may_repeat=may_repeat)
        for step in takewhile(lambda step: step.name, steps_into(written)):
            inner = column_or_key(located.table, f"{located.column.name}.{step.name}")
            if inner and not isinstance(step.node, exp.Dot) and not inner.is_in_array:
                located = replace(located, column=inner)
        return located

    def columns_in(self, text: str) -> list[RoutedColumn]:
        """What a definition's column or expression reads."""
        if column := self.own_column(text):
            return [column]
        tree = parse_row_value(text, self.warehouse.dialect)
        return [self.locate_written(column, may_repeat=True) for column in own_columns(tree)]

    def own_column(self, text: str) -> RoutedColumn | None:
        column = self.table.column(text)
        return RoutedColumn((), column, self.table) if column and not column.path else None

    def locate_whole(self, written: exp.Column, *, may_repeat: bool = False) -> tuple[RoutedColumn, exp.Expr]:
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
            return self.locate_whole(written, may_repeat=may_repeat)
        if not self.time_column:
            raise InvalidError(f"It has no time_column, so it has no {METRIC_TIME}.")
        time = Computation(exp.Null(), tuple(self.columns_in(self.time_column)), is_time=True)
        return RoutedColumn((), Column(METRIC_TIME), self.table, computation=time), written

    def _by_key(self, names: Sequence[str], *, may_repeat: bool) -> RoutedColumn | None:
        """Return the dimension or segment that is named, perhaps after its table or a role."""
        for cut in range(len(names)):
            if entry := self.warehouse.row_expression(".".join(names[cut:])):
                table = self.warehouse.table(entry.table)
                way = self._way_to(table, names[:cut], entry, may_repeat=may_repeat)
                warehouse = self.warehouse.inside(entry)
                joins = chosen_steps(entry.joins, warehouse, reviewed=True)
                own = ColumnLocator(warehouse, table, joins)
                tree = parse_entry(entry, warehouse.dialect)
                type_subqueries(tree, table, warehouse)
                computation = computation_of(tree, own.locate_whole, entry)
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
            start, named = table.full_name, tables_called(word, catalog)
            # A table that came after the word was pinned does not take the word over.
            is_own = [each.full_name for each in named] == [start]
            meant = self.router.meant_by(start, word) if named and not is_own else None
            was_column = meant == () and bool(table.column(word))
            is_table = bool(named) and not (was_column or (meant and self.router.was_role(start, word)))
            step = None if is_table or was_column else self.router.in_role(start, word, self.defined)
            path = ".".join((*words[at:], name))
            if was_column or (
                not (stored or step) and table.column(word) and (table.column(path) or not is_table)
            ):
                self.router.keep_qualifier(start, word, ())
                name = path
                break
            goal = (
                catalog.by_name[step.start.table]
                if step
                else self._table_called(word, ".".join(words), meant)
            )
            if len(words) == 1 and is_table:
                find(goal, name)  # a misspelt column is told so, before any fault of the route
            if goal.full_name != start:
                chosen = self.defined if roles else self._chosen
                found = self.router.to_table(start, goal.full_name, chosen, may_repeat=may_repeat)
                if is_table:
                    self.router.keep_qualifier(start, word, found)
                self.routed += [] if roles else found
                steps, table = steps + found, goal
            if step:
                table = catalog.by_name[step.end.table]
                steps, roles = (*steps, step), [*roles, roles_of(step)[0]]
                self.roles[steps] = "_".join(roles)
        return RoutedColumn(steps, find(table, name), table, "_".join(roles))

    def _is_stored(self, reading: tuple[str, str]) -> bool:
        """Whether it is a table and its column, or a table and something inside one of its columns."""
        qualifier, name = reading
        for table in tables_called(qualifier, self.warehouse.catalog):
            holder = table.column(name.partition(".")[0])
            if table.column(_unquoted(name)) or (holder and (holder.fields or is_json(holder.type))):
                return True
        return False

    def _table_called(self, text: str, qualifier: str, meant: Route | None) -> Table:
        catalog = self.warehouse.catalog
        named = tables_called(text, catalog)
        kept = [
            each for each in (*named, *catalog.find(text)) if meant and each.full_name == meant[-1].end.table
        ]
        tables = kept[:1] or tables_meant(text, self.table.full_name, catalog)
        table = tables[0] if len(tables) == 1 else self.warehouse.table(text if named else qualifier)
        if isinstance(table, WildcardTable) and table is not self.table:
            raise InvalidError(
                f"{text} is a wildcard table, which cannot be joined to. Define the metric on it."
            )
        return table


def qualifier_of(written: exp.Column) -> str:
    return ".".join(part.name for part in written.parts[:-1])


def _readings(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(".".join(names[:n]), ".".join(names[n:])) for n in range(1, len(names))]


def _unquoted(name: str) -> str:
    return name[1:-1] if name[:1] + name[-1:] in ('""', "``", "[]") else name
