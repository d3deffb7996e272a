"""A metric for each row of a table, as `{revenue}` is in a segment of customers."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp, parse_one

from common.errors import InvalidError
from knowledge.compiler.measures import evaluate, expand, is_zero_when_empty
from knowledge.compiler.request import MetricRequest
from knowledge.compiler.warehouse import TargetWarehouse, column_of
from sql_analysis import spell_table
from sql_analysis.catalog import Table


@dataclass(frozen=True)
class PerRowMetric:
    """The metric's own query, grouped by the table's key, to be joined to that table."""

    query: exp.Expr
    key: Sequence[str]  # the table's columns
    columns: Sequence[str]  # the query's: the key's, and then the metric's
    when_empty: exp.Expr  # its value for a row that the query does not have

    @classmethod
    def of(cls, metric: str, table: Table, warehouse: TargetWarehouse) -> "PerRowMetric":
        key, definitions = _key_of(table, warehouse), warehouse.definitions_of(metric)
        groups = [f"{spell_table(table, warehouse.catalog)}.{name}" for name in key]
        request = MetricRequest(metrics=[metric]).model_copy(update={"group_by": groups})
        sql, columns = warehouse.compile(request, definitions)
        query = parse_one(sql, read=warehouse.dialect)
        query.set("order", None)
        empty = evaluate(
            expand(metric, definitions),
            lambda each: exp.Literal.number(0) if is_zero_when_empty(each, warehouse.dialect) else exp.Null(),
            warehouse.dialect,
        )
        return cls(query, key, columns, empty)

    def value(self, alias: str, warehouse: TargetWarehouse) -> exp.Expr:
        value = warehouse.column(alias, self.columns[-1])
        if self.when_empty.find(exp.Null):
            return value
        is_absent = warehouse.column(alias, self.columns[0]).is_(exp.null())
        return exp.case().when(is_absent, self.when_empty).else_(value)

    def join(self, select: exp.Select, table_alias: str, alias: str, warehouse: TargetWarehouse) -> None:
        pairs = zip(self.key, self.columns, strict=False)
        on = (
            warehouse.column(table_alias, ours).eq(warehouse.column(alias, theirs)) for ours, theirs in pairs
        )
        rows = exp.Subquery(this=self.query.copy(), alias=exp.TableAlias(this=warehouse.identifier(alias)))
        select.join(rows, on=exp.and_(*on), join_type="left", copy=False)


def _key_of(table: Table, warehouse: TargetWarehouse) -> Sequence[str]:
    """Return the table's primary key, or else the columns by which other tables refer to it."""
    if table.primary_key:
        return table.primary_key
    steps = (step for step in warehouse.graph.steps_from(table.full_name) if not step.join.filter)
    if len(keys := {step.start.columns for step in steps if step.is_from_one}) == 1:
        return keys.pop()
    for key in table.unique_keys:  # not one such as an email, whose NULL would leave a row without a value
        if key in keys or key in table.claimed_keys or all(column_of(table, name).not_null for name in key):
            return key
    raise InvalidError(
        f"No key tells the rows of {table.name} apart, so none has a metric's value. Approve a join to it."
    )
