"""Aggregates over the elements of arrays. Unnesting one repeats its row, as a one-to-many join does."""

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.aggregates import is_repeat_proof
from knowledge.compiler.fragments import own_columns, own_nodes, parse_aggregate, shortened, value_columns
from knowledge.compiler.locator import ColumnLocator
from knowledge.compiler.measures import Measure, blaming
from knowledge.compiler.routed import Array
from knowledge.compiler.routes import chosen_steps
from knowledge.compiler.warehouse import TargetWarehouse
from sql_analysis.accesses import steps_into


def arrays_read(measure: Measure, warehouse: TargetWarehouse) -> frozenset[Array]:
    """Those that its expression has to unnest. Measures share a SELECT only if these are the same."""
    rows = measure.rows.later.rows if measure.rows.later else measure.rows
    with blaming(measure):
        columns = own_columns(parse_aggregate(measure.expression, warehouse.dialect))
        dotted = [each for each in columns if not each.is_star and (each.table or any(steps_into(each)))]
        if not dotted:
            return frozenset()
        known = warehouse.for_metrics([rows.metric])
        joins = chosen_steps(rows.joins, known, reviewed=True)
        return _arrays_of(dotted, ColumnLocator(known, warehouse.table(rows.table), joins))


def require_no_repeats(tree: exp.Expr, locator: ColumnLocator, unnested: frozenset[Array]) -> None:
    """An aggregate must read each array that is unnested, unless repeats cannot change it."""
    for call in own_nodes(tree) if unnested else ():
        if isinstance(call, exp.AggFunc) and not is_repeat_proof(call):
            whole = call.parent if isinstance(call.parent, exp.WithinGroup) else call
            columns = value_columns(whole) or own_columns(whole)
            if others := unnested - _arrays_of(columns, locator):
                array = min(".".join(step.name for step in path) for _, path in others)
                raise InvalidError(
                    f"Unnesting {array} would repeat what {shortened(call.sql(locator.warehouse.dialect))} "
                    f"counts, once for each element. Use a metric over a field of {array}, "
                    "or a distinct count, a minimum or a maximum."
                )


def _arrays_of(columns: list[exp.Column], locator: ColumnLocator) -> frozenset[Array]:
    return frozenset().union(*(locator.locate_written(each).arrays for each in columns if not each.is_star))
