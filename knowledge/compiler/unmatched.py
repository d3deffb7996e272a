"""What becomes of a row whose key finds no row, where a definition reads a value through that join.

In `SUM(amount * rates.rate)`, an order with no rate would add nothing. Such a row is lost unless the
definition provides for it: with `COALESCE(rates.rate, 1)`, or a CASE that reads no rate for that order.
A row is lost too if its time is in the missing row, or what an exclusion has to test.
"""

from collections.abc import Iterator, Mapping
from typing import Literal

from sqlglot import exp

from knowledge.compiler.fragments import own_columns, own_nodes, value_columns
from knowledge.compiler.joined import HAS_ROW, NEEDS_ROW, NEEDS_VALUE, JoinedTable, aliases_read
from knowledge.compiler.scope import JoinScope
from sql_analysis.resolution import conjuncts

_Routes = Mapping[str, list[JoinedTable]]  # by alias, the joins that lead there

_KEEP_NULL = (exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Cast, exp.Column, exp.Literal)


def settle_unmatched(tree: exp.Expr, scope: JoinScope, count_as: Literal["zero", "null"] | None) -> exp.Expr:
    """Make lost rows count as the definition says. If it does not say, mark the aggregate for a guard."""
    routes = _routes(scope)
    for call, argument in list(_arguments(tree)) if routes else ():
        tests = {id(column): _lost_values(column, argument, routes) for column in value_columns(argument)}
        lost = list(dict.fromkeys(test for each in tests.values() for test in each.values()))
        if not count_as:
            for column in value_columns(argument):
                column.meta[NEEDS_VALUE] = tests[id(column)]
        elif lost and not isinstance(call, exp.Count | exp.ApproxDistinct):
            if count_as == "zero":
                argument.replace(exp.case().when(exp.or_(*lost), exp.Literal.number(0)).else_(argument))
            elif not _keeps_null(argument):
                argument.replace(exp.case().when(exp.or_(*lost), exp.Null()).else_(argument))
    return tree


def mark_exclusions(condition: exp.Expr, scope: JoinScope) -> None:
    """Mark for a guard the rows that `NOT customers.is_test` would drop for having no customer."""
    for test in conjuncts(condition):
        if any(map(_is_exclusion, own_nodes(test))):
            mark_unknown(test, scope, is_condition=True)


def mark_unknown(value: exp.Expr, scope: JoinScope, *, is_condition: bool = False) -> None:
    """Mark for a guard the rows for which the value is NULL while their key finds no row."""
    routes = _routes(scope)
    columns = [column for column in own_columns(value) if column.parts[0].name in routes]
    if columns:
        known = exp.case().when(value, "1").when(exp.not_(value), "0") if is_condition else exp.paren(value)
        for column in columns:
            column.meta[NEEDS_ROW] = {
                joined.alias: exp.and_(joined.is_missing, joined.has_key, known.is_(exp.null()))
                for joined in routes[column.parts[0].name]
            }


def _is_exclusion(node: exp.Expr) -> bool:
    if HAS_ROW in node.meta:
        return False
    if isinstance(node, exp.EQ):
        return any(side in (exp.false(), exp.Literal.number(0)) for side in (node.left, node.right))
    return isinstance(node, exp.NEQ | exp.Not) or bool(node.args.get("negate"))


def _routes(scope: JoinScope) -> _Routes:
    if not scope.steps:
        return {}
    select = scope.select()
    return {joined.alias: _joins_to(joined, select) for joined in JoinedTable.all_in(select)}


def _joins_to(joined: JoinedTable, select: exp.Select) -> list[JoinedTable]:
    nodes = [*joined.joins_before(select), joined.node]
    return [other for other in JoinedTable.all_in(select) if other.node in nodes]


def _arguments(tree: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Yield each aggregate with each value that it takes from a row."""
    for call in own_nodes(tree):
        if isinstance(call, exp.WithinGroup):
            yield from ((call, ordered.this) for ordered in call.expression.expressions)
        elif isinstance(call, exp.AggFunc) and not call.find_ancestor(exp.AggFunc):
            for argument in call.iter_expressions():
                while isinstance(argument, exp.Order | exp.Limit | exp.IgnoreNulls):
                    argument = argument.this
                values = argument.expressions if isinstance(argument, exp.Distinct) else [argument]
                yield from ((call, value) for value in values)


def _lost_values(column: exp.Column, argument: exp.Expr, routes: _Routes) -> dict[str, exp.Expr]:
    """Return, for each join on the way to the column, when a row loses its value by finding no match."""
    tests: dict[str, exp.Expr] = {}
    for joined in routes.get(column.parts[0].name, ()):
        beyond = {alias for alias, joins in routes.items() if joined in joins}
        others = (other for other in value_columns(argument) if other.parts[0].name not in beyond)
        # A NULL key points at nothing, so its row is lost only if it has a value of its own to lose.
        matters = exp.or_(joined.has_key, *(other.is_(exp.null()).not_() for other in others))
        tests[joined.alias] = exp.and_(joined.is_missing, matters, *_tests_around(column, beyond))
    return tests


def _tests_around(node: exp.Expr, missing: set[str]) -> Iterator[exp.Expr]:
    """Yield what a row has to meet for this node to be needed, while those aliases have no row."""

    def may_hold(test: exp.Expr) -> exp.Expr:
        return _is_not_true(exp.not_(test)) if aliases_read(test) & missing else test

    is_in_row = True
    while parent := node.parent:
        is_in_row = is_in_row and not isinstance(node, exp.AggFunc | exp.WithinGroup)
        if isinstance(parent, exp.Filter) and node.arg_key == "this":
            yield may_hold(parent.expression.this)
        elif is_in_row and isinstance(parent, exp.Coalesce):
            yield parent.is_(exp.null())
        elif is_in_row and isinstance(parent, exp.If) and HAS_ROW not in parent.this.meta:
            yield may_hold(_test_of(parent)) if node.arg_key == "true" else _is_not_true(parent.this)
        elif is_in_row and isinstance(parent, exp.Case):
            earlier = parent.args["ifs"][: node.index if node.arg_key == "ifs" else None]
            yield from (_is_not_true(_test_of(branch)) for branch in earlier)
        node = parent


def _test_of(branch: exp.If) -> exp.Expr:
    subject = branch.parent.this if branch.parent and branch.arg_key == "ifs" else None
    test: exp.Expr = subject.eq(branch.this) if subject else branch.this
    return test


def _is_not_true(test: exp.Expr) -> exp.Expr:
    return exp.case().when(test, "1").else_("0").eq(0)  # not every dialect has IS NOT TRUE


def _keeps_null(argument: exp.Expr) -> bool:
    nodes = argument.walk(prune=lambda node: isinstance(node, exp.Column | exp.DataType))
    return all(isinstance(node, (*_KEEP_NULL, exp.DataType)) for node in nodes)
