"""Make a definition's sums and quotients come out as an analyst would work them out by hand."""

from collections.abc import Iterator

from sqlglot import Dialect, exp

from knowledge.compiler.fragments import is_total, own_nodes, type_of, value_nodes
from knowledge.compiler.value_types import with_types
from sql_analysis.dialects import rules_of

# What hands an amount on as an amount. A key such as `date_key / 100 % 100` goes through something else.
_CARRY_AMOUNTS = (
    *(exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Abs, exp.Round, exp.Ceil),
    *(exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Case, exp.If, exp.Order, exp.Ordered),
    *(exp.Trunc, exp.Pow, exp.Sqrt, exp.Distinct),
)
_DURATIONS = (exp.DType.INTERVAL, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.TIMESTAMPTZ)


def with_zero_terms(tree: exp.Expr, *, is_null_when_empty: bool) -> exp.Expr:
    """Count a sum that has no rows as 0 where it is a term, so that it does not make the whole NULL."""
    terms = [node for node in own_nodes(tree) if is_total(node) and _is_term(node)]
    for total in terms:
        term = total.parent if isinstance(total.parent, exp.Filter) else total
        term.replace(zeroed := exp.Coalesce(expressions=[exp.Literal.number(0)]))
        zeroed.set("this", term)
    is_ratio = isinstance(tree, exp.Div) and is_total(tree.right)  # NULL by itself where there are no rows
    if terms and is_null_when_empty and not is_ratio:
        return exp.case().when(exp.Count(this=exp.Star()) > 0, tree, copy=False)
    return tree


def with_exact_amounts(tree: exp.Expr, dialect: str) -> exp.Expr:
    """Keep the fraction of each quotient that is added up, and read money as a number."""
    calls = [node for node in own_nodes(tree) if isinstance(node, exp.AggFunc | exp.WithinGroup)]
    for call in calls:
        for value in reversed(
            [node for node in value_nodes(call) if isinstance(node, exp.Column | exp.Cast)]
        ):
            stored = value.to if isinstance(value, exp.Cast) else type_of(value)
            if (number := rules_of(dialect).as_number(value.copy(), stored)) != value:
                value.replace(number)
    if Dialect.get_or_raise(dialect).TYPED_DIVISION:
        for call in (call for call in calls if not isinstance(call, exp.Count | exp.ApproxDistinct)):
            for division in list(_quotients(call)):
                division.set("this", _fractional(division.left, dialect))
    return tree


def adds_up_durations(tree: exp.Expr, dialect: str) -> bool:
    """Return whether it sums intervals, for which the number 0 cannot stand."""
    values = (with_types(node.this.copy(), dialect) for node in own_nodes(tree) if isinstance(node, exp.Sum))
    # sqlglot gives the difference of two timestamps their own type.
    return any(type_of(value).is_type(*_DURATIONS) for value in values)


def _is_term(total: exp.Expr) -> bool:
    if isinstance(total, exp.Count):
        return False
    node = total
    while (parent := node.parent) and _only_scales(parent, node):
        node = parent
    is_divisor = isinstance(parent, exp.Div) and node.arg_key == "expression"
    # With these, the author has said what a missing sum is.
    return bool(parent) and not (is_divisor or isinstance(parent, exp.Coalesce | exp.Nullif | exp.Is))


def _only_scales(parent: exp.Expr, node: exp.Expr) -> bool:
    if isinstance(parent, exp.Mul | exp.Div):
        return (parent.right if node is parent.left else parent.left).is_number
    return isinstance(parent, exp.Paren | exp.Neg | exp.Cast | exp.Round | exp.Filter)


def _quotients(node: exp.Expr) -> Iterator[exp.Div]:
    for child in node.iter_expressions():
        is_test = isinstance(node, exp.If | exp.Case) and child.arg_key == "this"
        is_amount = isinstance(child, _CARRY_AMOUNTS) or (
            isinstance(child, exp.Cast) and child.to.is_type(*exp.DataType.REAL_TYPES)
        )
        if is_amount and not is_test:
            yield from _quotients(child)
            if isinstance(child, exp.Div):
                yield child


def _fractional(value: exp.Expr, dialect: str) -> exp.Expr:
    known = type_of(with_types(value.copy(), dialect))
    return value if known.is_type(*exp.DataType.FLOAT_TYPES) else rules_of(dialect).fractional(value, known)
