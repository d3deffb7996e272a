"""What becomes of a row whose key finds no row, where an aggregate reads a value through that join.

In `SUM(amount * rates.rate)`, an order with no rate would add nothing. Such a row is lost if the join finds
nothing and the aggregate's argument is NULL. So `COALESCE(rates.rate, 1)` loses none, and nor does a CASE
that reads no rate for that order.
"""

from collections.abc import Iterator
from typing import Literal

from sqlglot import exp

from knowledge.compiler.fragments import own_nodes, value_columns
from knowledge.compiler.joined import NEEDS_ROW, JoinedTable
from knowledge.compiler.scope import JoinScope


def settle_unmatched(tree: exp.Expr, scope: JoinScope, count_as: Literal["zero", "null"] | None) -> exp.Expr:
    """Make lost rows count as the definition says. If it does not say, mark the aggregate for a guard."""
    if count_as == "null" or not scope.steps:
        return tree
    select = scope.select()
    routes = {joined.alias: _joins_to(joined, select) for joined in JoinedTable.all_in(select)}
    for call, argument in list(_arguments(tree)):
        columns = value_columns(argument)
        lost: list[exp.Expr] = []
        for column in columns:
            tests = {}
            for joined in routes.get(column.parts[0].name, ()):
                others = [other for other in columns if joined not in routes.get(other.parts[0].name, ())]
                tests[joined.alias] = _is_lost(joined, column, argument, others)
            lost += tests.values()
            if tests and not count_as:
                column.meta[NEEDS_ROW] = tests
        if lost and count_as and not isinstance(call, exp.Count | exp.ApproxDistinct):
            argument.replace(exp.case().when(exp.or_(*lost), exp.Literal.number(0)).else_(argument))
    return tree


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


def _is_lost(
    joined: JoinedTable, column: exp.Column, argument: exp.Expr, others: list[exp.Column]
) -> exp.Expr:
    """A NULL key points at nothing, so its row is lost only if it has a value of its own to lose."""
    has_key = exp.and_(*(ours.is_(exp.null()).not_() for ours, _ in joined.pairs))
    matters = exp.or_(has_key, *(other.is_(exp.null()).not_() for other in others))
    return exp.and_(joined.is_missing, exp.paren(argument).is_(exp.null()), matters, *_tests_around(column))


def _tests_around(node: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the conditions of CASE, IF and FILTER that a row has to meet for this node to be read."""
    is_in_row = True
    while parent := node.parent:
        is_in_row = is_in_row and not isinstance(node, exp.AggFunc | exp.WithinGroup)
        if isinstance(parent, exp.Filter) and node.arg_key == "this":
            yield parent.expression.this
        elif is_in_row and isinstance(parent, exp.If) and node.arg_key == "true":
            subject = parent.parent.this if isinstance(parent.parent, exp.Case) else None
            yield subject.eq(parent.this) if subject and parent.arg_key == "ifs" else parent.this
        node = parent
