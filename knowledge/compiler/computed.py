"""Dimensions, segments and a caller's own expressions, as columns that are worked out for each row."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.fragments import own_columns, own_nodes, parse_row_value
from knowledge.compiler.joined import HAS_ROW
from knowledge.compiler.local_days import with_local_days
from knowledge.compiler.routed import Computation, RoutedColumn
from knowledge.compiler.timeline import IS_LOCAL
from knowledge.compiler.value_types import with_types
from knowledge.compiler.warehouse import TargetWarehouse
from knowledge.formulas import MEASURE, as_calls
from knowledge.row_expressions import Dimension, RowExpression, Segment
from sql_analysis.catalog import Column

METRIC_TIME = "metric_time"  # in a caller's SQL: each metric's own time column
_CONDITION = "condition"  # in the `meta` of a segment's value

_Locate = Callable[[exp.Column], tuple[RoutedColumn, exp.Expr]]


def measure_key(node: exp.Expr) -> str | None:
    """Return the metric's key if the node is `MEASURE(key)`."""
    if not (isinstance(node, exp.Anonymous) and node.name.upper() == MEASURE):
        return None
    match node.expressions:
        case [exp.Column() as name]:
            return ".".join(part.name for part in name.parts)
        case [exp.Literal() as name]:
            return name.name
    raise InvalidError(
        f"{MEASURE} takes one metric's key, as in {MEASURE}(revenue). Put an odd key in quotes."
    )


def parse_entry(entry: RowExpression, dialect: str) -> exp.Expr:
    return parse_row_value(as_calls(entry.expression), dialect)


def computation_of(tree: exp.Expr, locate: _Locate, entry: RowExpression | None = None) -> Computation:
    """Take the columns out of an expression. `locate` gives each one's meaning, and its whole node."""
    holder, inputs = exp.Paren(this=tree.copy()), list[RoutedColumn]()
    for written in own_columns(holder):
        located, node = locate(written)
        if located.arrays:
            raise InvalidError(
                f"{located.column.name} is in an array, so a row has several. Unnest it in a view."
            )
        node.replace(exp.Placeholder(this=str(len(inputs))))
        inputs.append(located)
    return Computation(holder.this, tuple(inputs), entry, is_condition=isinstance(entry, Segment))


def column_for(name: str, computation: Computation) -> Column:
    """Return it as a column. Another name for a stored column keeps that one's type and values."""
    if computation.is_condition:
        return Column(name, "BOOLEAN")
    if isinstance(computation.tree.unnest(), exp.Placeholder):
        same = computation.inputs[0].column
        return Column(name, same.type, values=same.values, values_complete=same.values_complete)
    values = _results_of(computation.tree)
    return Column(name, values=values, values_complete=bool(values))


def worked_out(
    computation: Computation,
    inputs: Sequence[exp.Expr],
    per_row: Callable[[str], exp.Expr],
    warehouse: TargetWarehouse,
    *,
    is_local: bool,
) -> exp.Expr:
    """Return the expression over these inputs. `per_row` gives a metric's value for the row."""
    holder = exp.Paren(this=computation.tree.copy())
    for node in list(own_nodes(holder)):
        if isinstance(node, exp.Placeholder):
            node.replace(inputs[int(node.name)].copy())
        elif key := measure_key(node):
            node.replace(per_row(key))
    if computation.entry:
        is_local = computation.entry.local_time
        for column in own_columns(holder) if is_local else ():
            column.meta[IS_LOCAL] = True
    tree = with_types(with_local_days(holder.this, warehouse, is_local=is_local), warehouse.dialect)
    return tree if isinstance(tree, exp.Column | exp.Case | exp.Cast | exp.Paren) else exp.Paren(this=tree)


def only_where(value: exp.Expr, has_row: exp.Expr | None, computation: Computation) -> exp.Expr:
    """Return the value for rows that have a row in its table. The others get NULL, and are in no segment."""
    if computation.is_condition:
        condition = exp.and_(has_row, value) if has_row else value
        flag: exp.Expr = exp.Coalesce(this=condition, expressions=[exp.false()])  # so that NOT gives the rest
        flag.meta[_CONDITION], flag.type = True, exp.DType.BOOLEAN.into_expr()
        return flag
    if has_row is None or isinstance(value, exp.Column):
        return value
    has_row.meta[HAS_ROW] = True
    guarded = exp.case().when(has_row, value)
    guarded.type = value.unnest().type
    return guarded


def as_condition(value: exp.Expr) -> exp.Expr:
    """Return a segment as WHERE needs it, where an index can serve it. Anything else stays as it is."""
    return value.this if _CONDITION in value.meta else value


def is_condition(value: exp.Expr) -> bool:
    return _CONDITION in value.meta


def order_of(entry: RowExpression | None, dialect: str) -> tuple[str, ...]:
    """Return a dimension's values in their order, if they have one."""
    if not isinstance(entry, Dimension):
        return ()
    return entry.order or _results_of(parse_entry(entry, dialect))


def rank_in(order: Sequence[str], value: exp.Expr) -> exp.Expr:
    """Return the value's place in the order. One that is not listed has none."""
    rank = exp.Case(this=value.copy())
    for place, text in enumerate(order):
        rank.append("ifs", exp.If(this=exp.Literal.string(text), true=exp.Literal.number(place)))
    return rank


def _results_of(tree: exp.Expr) -> tuple[str, ...]:
    """Return the texts that a CASE can give, if it gives nothing else."""
    if not isinstance(case := tree.unnest(), exp.Case):
        return ()
    results = [*(each.args["true"] for each in case.args["ifs"]), case.args.get("default")]
    given = [each for each in results if each and not isinstance(each, exp.Null)]
    return tuple(dict.fromkeys(each.name for each in given)) if all(each.is_string for each in given) else ()
