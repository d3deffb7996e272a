"""The pieces of SQL that a definition is written in: parsing them, and what they may hold."""

from collections.abc import Iterator

from sqlglot import Dialect, exp

from common.errors import InvalidError
from sql_analysis.dialects import rules_of
from sql_analysis.parsing import UnreadableError, parse_expression

MAX_DEPTH = 100

_AGGREGATES = (exp.AggFunc, exp.Filter, exp.WithinGroup)


def parse_fragment(sql: str, dialect: str) -> exp.Expr:
    """One expression that only reads, and can be placed in a query without changing the rest of it."""
    try:
        tree = parse_expression(sql, dialect)
    except UnreadableError as error:
        raise InvalidError(f"{shortened(sql)}: {error}") from error
    if tree.find(exp.Placeholder, exp.Parameter):
        raise InvalidError(f"{shortened(sql)} has a parameter, which nothing would fill.")
    *_, deepest = tree.bfs()
    if _depth(deepest) > MAX_DEPTH:
        raise InvalidError(f"{shortened(sql)} is nested more than {MAX_DEPTH} deep.")
    return tree


def parse_aggregate(sql: str, dialect: str) -> exp.Expr:
    tree = parse_fragment(sql, dialect)
    if any(isinstance(node, exp.Window) for node in own_nodes(tree)):
        raise InvalidError(f"{shortened(sql)} has a window function. Use window, to_date or balance.")
    outside = list(_outside_aggregates(tree))
    if not any(map(_is_aggregate, outside)):
        raise InvalidError(f"{shortened(sql)} must be an aggregate, such as SUM(...) or COUNT(*).")
    if loose := next((node for node in outside if isinstance(node, exp.Column)), None):
        raise InvalidError(f"{loose.sql(dialect)} must be inside an aggregate in {shortened(sql)}.")
    calls = [node for node in own_nodes(tree) if isinstance(node, exp.AggFunc) and _is_aggregate(node)]
    if any(inner is not call and _is_aggregate(inner) for call in calls for inner in own_nodes(call)):
        raise InvalidError(f"{shortened(sql)} has one aggregate inside another.")
    return tree


def parse_row_value(sql: str, dialect: str) -> exp.Expr:
    """A condition or a value that each row has by itself."""
    tree = parse_fragment(sql, dialect)
    if any(_is_aggregate(node) or isinstance(node, exp.Window) for node in own_nodes(tree)):
        raise InvalidError(f"{shortened(sql)} is worked out for each row, so it cannot aggregate.")
    return tree


def own_nodes(tree: exp.Expr) -> Iterator[exp.Expr]:
    """Everything but the insides of subqueries, which have their own tables."""
    return tree.walk(prune=lambda node: isinstance(node, exp.Query))


def own_columns(tree: exp.Expr) -> list[exp.Column]:
    return [node for node in own_nodes(tree) if isinstance(node, exp.Column)]


def with_safe_division(tree: exp.Expr, dialect: str) -> exp.Expr:
    """Make the divisions between aggregates keep their fractions, and give NULL in place of an error."""
    known, rules = Dialect.get_or_raise(dialect), rules_of(dialect)
    for division in [node for node in _outside_aggregates(tree) if isinstance(node, exp.Div)]:
        # Flags that match the dialect stop sqlglot from adding casts of its own.
        division.set("typed", known.TYPED_DIVISION)
        division.set("safe", known.SAFE_DIVISION)
        if known.TYPED_DIVISION or rules.rounds_quotients:
            division.set("this", exp.Cast(this=_bare(division.left), to=exp.DType.DOUBLE.into_expr()))
        divisor = division.right
        if not (isinstance(divisor, exp.Nullif) or (divisor.is_number and divisor.to_py())):
            division.set("expression", exp.Nullif(this=_bare(divisor), expression=exp.Literal.number(0)))
    if rules.rounds_only_decimals:
        for operand in [node for node in _outside_aggregates(tree) if _needs_decimal(node)]:
            operand.replace(cast := exp.Cast(to=exp.DType.DECIMAL.into_expr()))
            cast.set("this", _bare(operand))
    return tree


def is_additive(node: exp.Expr) -> bool:
    """Is it made of sums and counts, so that no rows mean zero?"""
    match node:
        case exp.Paren() | exp.Neg() | exp.Cast() | exp.Round() | exp.Filter() | exp.Coalesce():
            return is_additive(node.this)
        case exp.Add() | exp.Sub():
            return is_additive(node.left) and is_additive(node.right)
        case exp.Mul() if node.left.is_number:
            return is_additive(node.right)
        case exp.Mul() | exp.Div():
            return node.right.is_number and is_additive(node.left)
    return is_total(node)


def is_total(node: exp.Expr) -> bool:
    """Return whether it is one sum or count."""
    if isinstance(node, exp.CombinedAggFunc):
        return node.name.casefold() in ("sumif", "countif")
    return isinstance(node, exp.Sum | exp.Count | exp.CountIf | exp.ApproxDistinct)


def repeatable_inputs(tree: exp.Expr) -> Iterator[list[exp.Column]]:
    """For each sum and average, the columns that it adds up."""
    for total in own_nodes(tree):
        is_total = isinstance(total, exp.Sum | exp.Avg) and not isinstance(total.this, exp.Distinct)
        if is_total and (columns := value_columns(total)):
            yield columns


def value_columns(call: exp.Expr) -> list[exp.Column]:
    """The columns whose values an aggregate takes, without those that only choose rows."""
    return [node for node in value_nodes(call) if isinstance(node, exp.Column)]


def value_nodes(call: exp.Expr) -> list[exp.Expr]:
    inputs = call.walk(prune=lambda node: isinstance(node, exp.Predicate | exp.Query) or _is_test(node))
    return [node for node in inputs if not _is_test(node)]


def type_of(value: exp.Expr) -> exp.DataType:
    return value.unnest().type or exp.DType.UNKNOWN.into_expr()


def shortened(sql: str) -> str:
    return f"`{sql}`" if len(sql) <= 80 else f"`{sql[:77]}...`"


def _bare(node: exp.Expr) -> exp.Expr:
    """Return it without its brackets, unless it is a subquery, which needs them."""
    return node if isinstance(node, exp.Subquery) else node.unnest()


def _is_aggregate(node: exp.Expr) -> bool:
    is_scalar = isinstance(node, exp.Min | exp.Max) and node.expressions  # SQLite's MAX(a, b)
    return isinstance(node, _AGGREGATES) and not is_scalar


def _needs_decimal(node: exp.Expr) -> bool:
    """PostgreSQL has these for no floats. A quotient is one, and a formula's column may stand for one."""
    call = node.parent
    if isinstance(call, exp.Round | exp.Trunc):
        takes_no_float = node.arg_key == "this" and call.args.get("decimals")
    else:
        takes_no_float = isinstance(call, exp.Mod | exp.Log) and call.expression
    return bool(takes_no_float) and any(
        isinstance(part, exp.Div | exp.Column) for part in _outside_aggregates(node)
    )


def _is_test(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"


def _outside_aggregates(tree: exp.Expr) -> Iterator[exp.Expr]:
    return tree.walk(prune=lambda node: _is_aggregate(node) or isinstance(node, exp.Query))


def _depth(node: exp.Expr) -> int:
    """sqlglot's own `depth` recurses, and so fails on just the trees that are too deep."""
    depth = 0
    while node.parent:
        node, depth = node.parent, depth + 1
    return depth
