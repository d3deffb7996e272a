"""What a definition's aggregate must be to give an exact figure: in its dialect, and over repeated rows."""

from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from common.errors import InvalidError
from knowledge.compiler.fragments import own_nodes, type_of
from knowledge.compiler.value_types import with_types
from sql_analysis.catalog import Table
from sql_analysis.dialects import rules_of
from sql_analysis.dialects.base import PERCENTILES

_IGNORE_REPEATS = (exp.Min, exp.Max, exp.ApproxDistinct, exp.LogicalOr, exp.LogicalAnd)


def exact(tree: exp.Expr, dialect: str) -> exp.Expr:
    """Refuse what the dialect would only estimate, unless the owner wrote an approximate function."""
    rules = rules_of(dialect)
    rules.check_aggregate(tree)
    for node in list(own_nodes(tree)):
        if type(node) in PERCENTILES and type(node) not in rules.exact_percentiles:
            fix = "Work it out in a view"
            if rules.approximate_median:
                fix += f" or, if an estimate will do, write {rules.approximate_median}"
            raise InvalidError(f"{dialect} has no aggregate for an exact median or percentile. {fix}.")
        if isinstance(node, exp.Avg) and rules.cuts_averages:
            value = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else node.this
            if type_of(with_types(value.copy(), dialect)).is_type(*exp.DataType.INTEGER_TYPES):
                value.replace(exp.cast(value, exp.DType.DOUBLE))
    try:
        tree.sql(dialect, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise InvalidError(f"Its expression cannot be written in {dialect}: {error}") from error
    return tree


def ignores_repeats(tree: exp.Expr, table: Table) -> bool:
    """Whether the figure is the same however often a row is repeated, or the table's key makes it so."""
    calls = (call for call in own_nodes(tree) if isinstance(call, exp.AggFunc))
    return all(is_repeat_proof(call) or _counts_rows(call, table) for call in calls)


def is_repeat_proof(call: exp.AggFunc) -> bool:
    return isinstance(call, _IGNORE_REPEATS) or isinstance(call.this, exp.Distinct)


def counting_keys(tree: exp.Expr, table: Table) -> exp.Expr:
    """Count the table's distinct keys in place of its rows."""
    for call in [node for node in own_nodes(tree) if _counts_rows(node, table)]:
        key: exp.Expr = exp.column(table.primary_key[0], quoted=True)
        if isinstance(call.this, exp.Column) and call.this.name != key.name:
            key = exp.case().when(call.this.is_(exp.null()).not_(), key)
        call.set("this", exp.Distinct(expressions=[key]))
    return tree


def _counts_rows(call: exp.Expr, table: Table) -> bool:
    if not (isinstance(call, exp.Count) and len(table.primary_key) == 1):
        return False
    value = call.this
    if isinstance(value, exp.Column):
        return not value.is_star and value.table.casefold() in ("", table.name.casefold())
    return value is None or isinstance(value, exp.Star | exp.Literal)
