"""Which stored columns each column of a query comes from. Names are compared, and given, in folded case.

In `SELECT lower(email) AS contact, sum(total) AS spent FROM orders WHERE paid GROUP BY 1`, `contact` is a
copy of `email`, `spent` is computed from `total`, and `paid` and `email` decide which rows there are.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from sqlglot import Dialect, exp, parse_one
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from sql_analysis.catalog import Catalog, TableName
from sql_analysis.lookup import match_table
from sql_analysis.resolution import ColumnName

_KEEPING_AGGREGATES = (
    *(exp.Min, exp.Max, exp.AnyValue, exp.ArgMin, exp.ArgMax, exp.ArrayAgg, exp.GroupConcat, exp.Mode),
    *(exp.First, exp.Last, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Lag, exp.Lead),
)
_UNNAMED_COLUMNS = (exp.Columns, exp.Pivot, exp.PositionalColumn, exp.TableColumn)
_TIME_UNITS = {
    name.casefold() for name in (*Dialect.DATE_PART_MAPPING, *Dialect.DATE_PART_MAPPING.values(), "date")
}


class Flow(IntEnum):
    """How much of a column's values reaches another."""

    COUNTED = 0  # it is only counted, or orders or filters an aggregate
    COMPUTED = 1  # through a sum or a condition
    COPIED = 2  # as they are, or reworded


Inputs = dict[ColumnName, Flow]


@dataclass(frozen=True)
class ColumnLineage:
    outputs: Mapping[str, Inputs]
    deciding: frozenset[ColumnName]  # what it filters, joins, groups or sorts by, at any depth


class _UntraceableError(Exception):
    pass


@lru_cache(maxsize=4096)
def trace_columns(sql: str, catalog: Catalog) -> ColumnLineage | None:
    """Return the query's lineage, or None unless all of it is understood. `catalog` has what it reads."""
    try:
        tree = parse_one(sql, dialect=catalog.dialect)
        if _has_names_apart_by_case(tree, catalog.dialect) or _has_stray_columns(tree, catalog):
            return None
        tables = _name_tables(tree, catalog)
        columns = {
            alias: {column.name.casefold(): "unknown" for column in catalog.by_name[name].columns}
            for alias, name in tables.items()
        }
        schema = MappingSchema(dict(columns), dialect=catalog.dialect, normalize=False)
        tree = qualify(tree, dialect=catalog.dialect, schema=schema)
        scopes = traverse_scope(tree)
        tracer = _ScopeTracer(tables, scopes)
        names = [name.casefold() for name in scopes[-1].expression.named_selects]  # type: ignore[attr-defined]
        if len(set(names)) < len(names) or any(map(_hides_columns, tree.walk())):
            return None
        deciding = frozenset(column for scope in scopes for column in tracer.deciding(scope))
        return ColumnLineage({name: tracer.output(scopes[-1], name) for name in names}, deciding)
    except (SqlglotError, RecursionError, LookupError, ValueError, _UntraceableError):
        return None


def _has_names_apart_by_case(tree: exp.Expr, dialect: str) -> bool:
    """Tell whether folding would take one table, CTE or alias for another."""
    nodes = normalize_identifiers(tree, dialect).find_all(exp.TableAlias, exp.Table)
    names = {node.name for node in nodes if not node.args.get("db")}
    return len({name.casefold() for name in names}) < len(names)


def _has_stray_columns(tree: exp.Expr, catalog: Catalog) -> bool:
    """Tell whether the parser took a column for something else, as in `email.lower()` or a date's unit."""
    given = (
        each for each in tree.find_all(exp.Identifier) if isinstance(each.parent, exp.Alias | exp.TableAlias)
    )
    columns = (column for table in catalog.tables for column in table.columns)
    known = {name.casefold() for name in (*(each.name for each in given), *(each.name for each in columns))}
    stray = {node.name.casefold() for node in tree.find_all(exp.Var)} - _TIME_UNITS
    for call in (each for each in tree.find_all(exp.Dot) if isinstance(each.expression, exp.Func)):
        names = call.this.find_all(exp.Identifier)
        stray |= {each.name.casefold() for each in names if not isinstance(each.parent, exp.Column)}
    return not known.isdisjoint(stray)


def _name_tables(tree: exp.Expr, catalog: Catalog) -> dict[str, TableName]:
    """Fold every name, and give each stored table a plain one. Return the tables by those."""
    if not isinstance(tree, exp.Query):
        raise _UntraceableError
    for identifier in tree.find_all(exp.Identifier):
        identifier.set("this", identifier.name.casefold())
        identifier.set("quoted", True)
    tables: dict[str, TableName] = {}
    read = [source for scope in traverse_scope(tree) for source in scope.sources.values()]
    for node in {id(each): each for each in read if isinstance(each, exp.Table)}.values():
        table = match_table(TableName(node.catalog, node.db, node.name), catalog)
        if not (table and table.columns) or node.alias_column_names:
            raise _UntraceableError
        if not node.alias:
            node.set("alias", exp.TableAlias(this=node.this.copy()))
        tables[alias := f"stored table {len(tables)}"] = table.full_name
        node.set("this", exp.to_identifier(alias, quoted=True))
        node.set("db", None)
        node.set("catalog", None)
    return tables


def _hides_columns(node: exp.Expr) -> bool:
    is_star = isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count)
    is_natural = isinstance(node, exp.Join) and node.method == "NATURAL"
    return is_star or is_natural or isinstance(node, _UNNAMED_COLUMNS)


class _ScopeTracer:
    def __init__(self, tables: Mapping[str, TableName], scopes: list[Scope]) -> None:
        self._tables = tables
        self._scopes = {id(scope.expression): scope for scope in scopes}
        self._traced: dict[tuple[int, str], Inputs] = {}

    def output(self, scope: Scope, name: str) -> Inputs:
        if (key := (id(scope), name)) not in self._traced:
            self._traced[key] = _merged(self._output(scope, name))
        return self._traced[key]

    def deciding(self, scope: Scope) -> Iterator[ColumnName]:
        query = scope.expression
        clauses = {name for name, value in query.args.items() if value}
        if isinstance(query, exp.SetOperation):
            uses_all = not isinstance(query, exp.Union) or bool(clauses & {"distinct", "order"})
            for branch in self._branches(query) if uses_all else ():
                yield from (column for name in _names(branch) for column in self.output(branch, name))
        elif isinstance(query, exp.Select):
            # A grouping or an order can name the outputs by their aliases, or all at once.
            uses_all = bool(clauses & {"distinct", "sort", "cluster", "distribute"}) or any(
                clause.args.get("all") or clause.find(exp.Var)
                for clause in filter(None, map(query.args.get, ("group", "order")))
            )
            for node in query.iter_expressions():
                is_output = node.arg_key == "expressions" and not node.find(exp.Explode, exp.GenerateSeries)
                if node.arg_key != "with_" and (uses_all or not is_output):
                    yield from (column for column, _ in self._inputs(node, scope, Flow.COUNTED))

    def _output(self, scope: Scope, name: str) -> Iterator[tuple[ColumnName, Flow]]:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            left, right = self._branches(query)
            if query.args.get("by_name"):
                yield from (
                    i for s in (left, right) if name in _names(s) for i in self.output(s, name).items()
                )
                return
            yield from self.output(left, name).items()
            if isinstance(query, exp.Union):
                if len(_names(left)) != len(set(_names(right))):
                    raise _UntraceableError
                yield from self.output(right, _names(right)[_names(left).index(name)]).items()
        elif isinstance(query, exp.Select):
            if _names(scope).count(name) != 1:
                raise _UntraceableError
            yield from self._inputs(query.selects[_names(scope).index(name)], scope, Flow.COPIED)
        else:  # UNNEST, LATERAL or VALUES: each column may hold any of its arguments
            for node in query.iter_expressions():
                yield from self._inputs(node, scope, Flow.COPIED)

    def _branches(self, query: exp.SetOperation) -> list[Scope]:
        return [self._scopes[id(side.unnest())] for side in (query.this, query.expression)]

    def _inputs(self, node: exp.Expr, scope: Scope, flow: Flow) -> Iterator[tuple[ColumnName, Flow]]:
        found: Inputs = {}
        if isinstance(node, exp.Column):
            found = self._column(node, scope)
        elif isinstance(node, exp.Select | exp.SetOperation):
            inner = self._scopes[id(node)]
            if not inner.is_derived_table:  # whose columns count where they are named
                found = _merged(item for name in _names(inner) for item in self.output(inner, name).items())
        else:
            for child in node.iter_expressions():
                yield from self._inputs(child, scope, min(flow, _flow_from(child, node)))
        yield from ((column, min(flow, its)) for column, its in found.items())

    def _column(self, column: exp.Column, scope: Scope) -> Inputs:
        name = column.name.casefold()
        if not column.table:  # an alias, as in ORDER BY
            return self.output(scope, name)
        holder: Scope | None = scope
        while holder and column.table not in holder.sources:
            holder = holder.parent
        source = holder and holder.sources[column.table]
        if isinstance(source, exp.Table):
            return {ColumnName(self._tables[source.name], name): Flow.COPIED}
        # A recursive CTE's own name stands for a scope apart, which holds only its first branch.
        if source is None or self._scopes.get(id(source.expression)) is not source:
            raise _UntraceableError
        return self.output(source, name)


def _names(scope: Scope) -> list[str]:
    query = scope.expression
    if not isinstance(query, exp.Query):
        raise _UntraceableError
    return [name.casefold() for name in query.named_selects]


def _flow_from(child: exp.Expr, parent: exp.Expr) -> Flow:
    is_beside = isinstance(parent, exp.Window | exp.Filter | exp.Order) and child.arg_key != "this"
    if is_beside or isinstance(parent, exp.Count | exp.ApproxDistinct | exp.Exists):
        return Flow.COUNTED
    is_condition = isinstance(parent, exp.Predicate) or (
        isinstance(parent, exp.If | exp.Case) and child.arg_key == "this"
    )
    is_total = isinstance(parent, exp.AggFunc) and not isinstance(parent, _KEEPING_AGGREGATES)
    is_choice = isinstance(parent, exp.ArgMin | exp.ArgMax) and child.arg_key != "this"
    return Flow.COMPUTED if is_condition or is_total or is_choice else Flow.COPIED


def _merged(items: Iterator[tuple[ColumnName, Flow]]) -> Inputs:
    return dict(sorted(items))  # the strongest flow comes last, and stays
