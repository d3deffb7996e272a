"""What the compiler knows about the source that it writes SQL for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from sqlglot import exp
from sqlglot.errors import SqlglotError

from common.errors import InvalidError
from knowledge.compiler.pins import PinnedRoutes
from knowledge.compiler.request import MetricRequest
from knowledge.content import Metric
from knowledge.periods import Calendar
from knowledge.row_expressions import RowExpression
from schema_recall.joins import JoinGraph
from sql_analysis import ColumnName, nearest_names, quote_name, spell_table
from sql_analysis.catalog import Catalog, Column, Table, TableName, queried_name
from sql_analysis.dialects import DialectRules, rules_of
from sql_analysis.join import Join
from sql_analysis.lookup import did_you_mean, nearest_tables, tables_called
from sql_analysis.nested import column_or_key

MAX_TRAIL = 8


class WrittenExpression(NamedTuple):
    """A group or a condition in a caller's own SQL."""

    tree: exp.Expr
    is_condition: bool = False


def _no_metric(key: str) -> Mapping[str, Metric]:
    raise InvalidError(f"There is no metric {key}.")


def _no_compiler(*_: object) -> tuple[str, Sequence[str]]:
    raise InvalidError("A metric for each row cannot be used here.")


@dataclass(frozen=True)
class TargetWarehouse:
    catalog: Catalog
    load_graph: Callable[[], JoinGraph]  # called only if a query joins, as most do not
    calendar: Calendar
    now: datetime
    is_documented: Callable[[ColumnName], bool] = lambda _: False  # of a JSON key, by the dictionary
    has_own_keys: bool = True  # the catalog's keys are the warehouse's, and not what a model of it claims
    has_rules: Callable[[TableName], bool] = lambda _: False  # that may hide some of the table's rows
    routes_of: Callable[[str], PinnedRoutes] = lambda _: PinnedRoutes()  # by a metric's key
    pinned: tuple[PinnedRoutes, ...] = ()  # those of the metrics whose SELECT is being written
    row_expression: Callable[[str], RowExpression | None] = lambda _: (
        None
    )  # a dimension or segment, by its key
    definitions_of: Callable[[str], Mapping[str, Metric]] = (
        _no_metric  # a metric's, with all that it is built on
    )
    written: Mapping[str, WrittenExpression] = field(
        default_factory=dict
    )  # by the name that a request gives each
    reserved: frozenset[str] = frozenset()  # case-folded names that the SQL around the query uses
    trail: tuple[str, ...] = ()  # the dimensions and segments that are being worked out, outermost first
    compile_under: Callable[..., tuple[str, Sequence[str]]] = _no_compiler  # set by `build_query`

    @cached_property
    def graph(self) -> JoinGraph:
        return self.load_graph()

    @property
    def dialect(self) -> str:
        return self.catalog.dialect

    @property
    def rules(self) -> DialectRules:
        return rules_of(self.dialect)

    @property
    def today(self) -> date:
        return self.now.astimezone(ZoneInfo(self.calendar.time_zone)).date()

    def with_calendar(self, settings: Mapping[str, Any]) -> Self:
        """`settings` are a metric's own, which numbers the days of the week from 1."""
        if not settings:
            return self
        week = {"week_start": settings["week_start"] - 1} if "week_start" in settings else {}
        return replace(self, calendar=replace(self.calendar, **{**settings, **week}))

    def for_metrics(self, keys: Iterable[str]) -> Self:
        """Return the warehouse as these metrics know it, each with the routes that it keeps."""
        return replace(self, pinned=tuple(map(self.routes_of, dict.fromkeys(keys))))

    def inside(self, entry: RowExpression | None) -> Self:
        """Return the warehouse as a dimension or segment knows it, with the routes that it keeps."""
        if entry is None:
            return self
        if entry.key in self.trail:
            raise InvalidError(f"These definitions form a cycle: {' → '.join((*self.trail, entry.key))}.")
        if len(self.trail) >= MAX_TRAIL:
            raise InvalidError(
                f"{self.trail[0]} has more than {MAX_TRAIL} levels of dimensions and segments."
            )
        return replace(self.for_metrics([entry.key]), trail=(*self.trail, entry.key), written={})

    def compile(self, request: MetricRequest, definitions: Mapping[str, Metric]) -> tuple[str, Sequence[str]]:
        """Return the SQL and the columns of a query that is to be part of this one."""
        return self.compile_under(request, definitions, self.trail)

    def table(self, text: str) -> Table:
        match tables_called(text, self.catalog):
            case [table]:
                return table
            case []:
                hint = did_you_mean(nearest_tables(text, self.catalog))
                raise InvalidError(f"{self.catalog.name} has no table {text}.{hint}")
            case several:
                choices = " or ".join(str(table.full_name) for table in several)
                raise InvalidError(f"{text} could be {choices}. Write the one you mean in full.")

    def identifier(self, name: str) -> exp.Identifier:
        return exp.to_identifier(name, quoted=quote_name(name, self.dialect) != name)

    def column(self, table: str, name: str) -> exp.Column:
        return exp.Column(this=self.identifier(name), table=self.identifier(table))

    def relation(self, table: Table, alias: str) -> exp.Table:
        relation = exp.to_table(spell_table(table, self.catalog), dialect=self.dialect)
        if alias != queried_name(table).name:
            relation.set("alias", exp.TableAlias(this=self.identifier(alias)))
        return relation

    def cte(self, name: str) -> exp.Table:
        return exp.Table(this=self.identifier(name))

    def named(self, value: exp.Expr, name: str) -> exp.Expr:
        return exp.Alias(this=value, alias=self.identifier(name))

    def on_sql(self, join: Join, left: str, right: str) -> str:
        return join.on_sql({self.catalog.name: self.dialect}, (left, right))

    def values(self, headings: Sequence[str], rows: Sequence[Sequence[exp.Expr]]) -> exp.Select:
        names = [self.identifier(heading) for heading in headings]
        table = exp.Values(expressions=[exp.Tuple(expressions=list(row)) for row in rows])
        if not self.rules.names_values_columns:
            columns = (exp.column(f"column{number}").as_(name) for number, name in enumerate(names, 1))
            return exp.select(*columns).from_(exp.Subquery(this=table))
        table.set("alias", exp.TableAlias(this=self.identifier("listed"), columns=names))
        return exp.select("*").from_(table)

    def grouped(self, select: exp.Select, keys: Sequence[exp.Expr]) -> exp.Select:
        """Group by the first columns, which are `keys`."""
        if not self.rules.groups_by_position:
            return select.group_by(*(key.copy() for key in keys), copy=False)
        return select.group_by(*map(exp.Literal.number, range(1, len(keys) + 1)), copy=False)

    def is_zoned(self, stored: exp.DataType) -> bool:
        return stored.is_type(*self.rules.zoned_types)

    def type_of(self, column: Column) -> exp.DataType:
        try:
            return exp.DataType.build(column.type, dialect=self.dialect)
        except SqlglotError:  # no type at all, or one of the warehouse's own
            return exp.DType.UNKNOWN.into_expr()


def column_of(table: Table, name: str) -> Column:
    if column := column_or_key(table, name):
        return column
    raise no_such_column(table, name)


def no_such_column(table: Table, name: str) -> InvalidError:
    hint = did_you_mean(nearest_names(name, (column.name for column in table.columns_and_fields)))
    return InvalidError(f"{queried_name(table).name} has no column {name}.{hint}")
