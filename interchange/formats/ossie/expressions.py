"""A metric, dimension or segment as the single standard SQL expression that Ossie takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlglot import exp

from governance.content import Content
from interchange.expressions import operand, parse, write
from interchange.formats.ossie.schemas import OssieRelationship
from interchange.formats.semantic.rows import MAX_HOPS
from interchange.reading import InexpressibleError, stated_fields
from knowledge.compiler.fragments import is_additive
from knowledge.compiler.locator import qualifier_of
from knowledge.content import Metric
from knowledge.formulas import PLACEHOLDER
from knowledge.row_expressions import RowExpression, Segment
from sql_analysis import find_table, quote_name
from sql_analysis.catalog import Catalog, Table, TableName

MAX_PARTS = 200
CONDITIONAL = "conditional"  # the name of a join that has a filter, and so is no relationship
# A metric with any other field is left out, so that a new field is never dropped unnoticed.
_EXPRESSIBLE = frozenset(
    {*Content.model_fields, "table", "expression", "filters", "formula", "joins", "when_empty", "unit"}
    | {"time_column", "local_time", "when_unmatched"}
)

_STANDARD = (
    "postgres"  # sqlglot's nearest to standard SQL; its own dialect has functions that no warehouse has
)


def standard_name(name: str) -> str:
    return quote_name(name, _STANDARD)


@dataclass(frozen=True)
class ExportedModel:
    """What one source's expressions are written against."""

    catalog: Catalog
    datasets: Mapping[TableName, str]
    row_expressions: Mapping[str, RowExpression]
    relationships: Sequence[OssieRelationship] = ()

    def table(self, name: str) -> Table:
        table = find_table(name, self.catalog)
        if table is None or not table.columns:
            raise InexpressibleError(f"its table {name} is gone")
        return table

    def column(self, table: Table, name: str) -> exp.Expr:
        return parse(f"{standard_name(self.datasets[table.full_name])}.{standard_name(name)}", _STANDARD)


class _Qualifier:
    """Names each column with its dataset, and spells dimensions and segments out."""

    def __init__(self, model: ExportedModel, base: Table) -> None:
        self._model, self._base = model, base
        self._spelled_out = 0
        self.joins: list[exp.Expr] = []  # those that the dimensions and segments choose

    def read(self, text: str, table: Table) -> exp.Expr:
        return parse(text, self._model.catalog.dialect).transform(self._qualified, table)

    def value_of(self, entry: RowExpression) -> exp.Expr:
        self._spelled_out += 1
        if entry.metrics or self._spelled_out > MAX_PARTS:
            raise InexpressibleError(f"{entry.key} is built on a metric, or on too many dimensions")
        table = self._model.table(entry.table)
        self.joins += [self.read(text, table) for text in entry.joins]
        value = self.read(entry.expression, table)
        if table.full_name != self._base.full_name:  # a row with no match has no value
            dataset = self._model.datasets[table.full_name]
            keys = (each.to_columns[0] for each in self._model.relationships if each.one == dataset)
            if not (key := next(keys, None)):
                raise InexpressibleError(f"{entry.key} is about another table, {dataset}")
            value = exp.case().when(self._model.column(table, key).is_(exp.null()).not_(), value)
        return exp.Coalesce(this=value, expressions=[exp.false()]) if isinstance(entry, Segment) else value

    def _qualified(self, node: exp.Expr, table: Table) -> exp.Expr:
        if isinstance(node, exp.Select):
            raise InexpressibleError("it holds a subquery")
        if not isinstance(node, exp.Column):
            return node
        is_own = node.table.casefold() in ("", table.name.casefold())
        holder = table if is_own else find_table(qualifier_of(node), self._model.catalog)
        if holder is None:
            raise InexpressibleError(f"{node.table} is a join's role, or a table that is gone")
        if column := holder.column(node.name):
            return self._model.column(holder, column.name)
        entries = self._model.row_expressions
        if entry := entries.get(node.name) or entries.get(node.name.lower()):
            return exp.Paren(this=self.value_of(entry))
        raise InexpressibleError(f"its column {node.name} is gone")


def field_sql(entry: RowExpression, model: ExportedModel) -> str:
    """Return the SQL of a dimension or segment as a field, which can read only its own dataset."""
    table = model.table(entry.table)
    tree = _Qualifier(model, table).value_of(entry)
    for column in tree.find_all(exp.Column):
        if column.table != model.datasets[table.full_name]:
            raise InexpressibleError(f"it reads {column.table}, and a field can read only its own dataset")
        column.set("table", None)
    return write(tree, _STANDARD)


def standard_sql(metric: Metric, metrics: Mapping[str, Metric], model: ExportedModel) -> str:
    catalog = model.catalog
    parts = 0

    def build(metric: Metric, outer: tuple[str, ...], outer_joins: tuple[str, ...]) -> exp.Expr:
        nonlocal parts
        parts += 1
        if parts > MAX_PARTS:
            raise InexpressibleError("it is built on too many metrics")
        if lost := stated_fields(metric).keys() - _EXPRESSIBLE:
            raise _unsayable(min(lost), metric)
        filters, joins = (*metric.filters, *outer), (*metric.joins, *outer_joins)
        if not metric.formula:
            value = _aggregate(metric, filters, joins, model)
            is_zero = metric.when_empty == "zero" or (not metric.when_empty and is_additive(value))
            return _or_zero(value) if is_zero else value
        names = {key: f"part_{number}" for number, key in enumerate(metric.builds_on)}
        if absent := names.keys() - metrics.keys():
            raise InexpressibleError(f"it is built on {min(absent)}, which is not a metric of this source")
        built = {name: build(metrics[key], filters, joins) for key, name in names.items()}
        formula = parse(PLACEHOLDER.sub(lambda match: names[match[1]], metric.formula), catalog.dialect)
        for division in list(formula.find_all(exp.Div)):  # a formula neither truncates nor divides by zero
            division.set("this", exp.Mul(this=exp.Literal.number("1.0"), expression=division.this))
            division.set("expression", exp.Nullif(this=division.expression, expression=exp.Literal.number(0)))
        value = formula.transform(lambda n: operand(built[n.name].copy()) if isinstance(n, exp.Column) else n)
        return _or_zero(value) if metric.when_empty == "zero" else value

    return write(build(metric, (), ()), _STANDARD)


def _unsayable(field: str, metric: Metric) -> InexpressibleError:
    return InexpressibleError(f"Ossie has no way to say the {field} of {metric.key}")


def _or_zero(value: exp.Expr) -> exp.Expr:
    return (
        value
        if isinstance(value, exp.Count)
        else exp.Coalesce(this=value, expressions=[exp.Literal.number(0)])
    )


def _aggregate(
    metric: Metric, filters: tuple[str, ...], joins: tuple[str, ...], model: ExportedModel
) -> exp.Expr:
    table, datasets = model.table(metric.table or ""), model.datasets
    names = _Qualifier(model, table)
    tree = names.read(metric.expression or "", table)
    if metric.when_unmatched and {each.table for each in tree.find_all(exp.Column)} - {
        datasets[table.full_name]
    }:
        raise _unsayable("when_unmatched", metric)
    conditions = [names.read(text, table) for text in filters]
    stated = [names.read(text, table) for text in joins] + names.joins
    _check_joins(datasets[table.full_name], [tree, *conditions], stated, model.relationships)
    # COUNT(*) names no dataset. Counting a column that is never NULL would need one that is known to be so.
    anchor = model.column(table, table.columns[0].name)
    every_row = exp.Paren(this=exp.or_(anchor.is_(exp.null()), anchor.is_(exp.null()).not_()))
    for call in list(tree.find_all(exp.AggFunc)):
        own = {column.table for column in call.find_all(exp.Column)}
        names_table = datasets[table.full_name] in own
        _restrict(call, conditions if names_table else [*conditions, every_row])
    return tree


def _check_joins(
    base: str, parts: list[exp.Expr], stated: list[exp.Expr], relationships: Sequence[OssieRelationship]
) -> None:
    """An Ossie metric cannot name its joins, so the model must leave no choice but the metric's own."""
    taken: set[frozenset[tuple[str, str]]] = set()
    for other in sorted({column.table for part in parts for column in part.find_all(exp.Column)} - {base}):
        paths = list(islice(_paths(base, other, relationships, MAX_HOPS), 2))
        if len(paths) != 1:
            raise InexpressibleError(
                f"the model joins {base} to {other} in {'several ways' if paths else 'no way'}"
            )
        for step in paths[0]:
            if step.name == CONDITIONAL:
                raise InexpressibleError(f"the join from {step.many} to {step.one} has a condition")
            pairs = zip(step.from_columns, step.to_columns, strict=True)
            taken |= {frozenset({(step.many, a.casefold()), (step.one, b.casefold())}) for a, b in pairs}
    for join in stated:
        for condition in join.flatten() if isinstance(join, exp.And) else [join]:
            ends = frozenset((c.table, c.name.casefold()) for c in condition.find_all(exp.Column))
            if taken and not (isinstance(condition, exp.EQ) and ends in taken):
                raise InexpressibleError(f"its join on {condition.sql(_STANDARD)} is not the model's")


def _paths(
    start: str, end: str, relationships: Sequence[OssieRelationship], hops: int
) -> Iterator[list[OssieRelationship]]:
    if start == end:
        yield []
    elif hops:
        for step in relationships:
            if step.many == start != step.one:
                yield from ([step, *rest] for rest in _paths(step.one, end, relationships, hops - 1))


def _restrict(call: exp.AggFunc, conditions: list[exp.Expr]) -> None:
    """Aggregates skip NULL, so a filter becomes a CASE around the argument."""
    if not conditions:
        return
    holder: exp.Expr = call
    if isinstance(call.parent, exp.WithinGroup):
        holder = call.parent.expression.expressions[0]
    elif not isinstance(call, exp.Sum | exp.Count | exp.Avg | exp.Min | exp.Max | exp.Median):
        raise InexpressibleError(f"its filters cannot be written into {call.sql_name()}")
    argument = holder.this
    if isinstance(argument, exp.Distinct):
        if len(argument.expressions) != 1:
            raise InexpressibleError("its filters cannot be written into a count of several columns")
        argument = argument.expressions[0]
    value = exp.Literal.number(1) if isinstance(argument, exp.Star) else argument.copy()
    argument.replace(exp.case().when(exp.and_(*conditions), value))
