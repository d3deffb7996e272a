"""Whether a query computes a metric as it is defined. Two spellings can be equal unseen, so it only warns."""

import re
from collections.abc import Hashable, Iterator
from fractions import Fraction
from typing import NamedTuple

from sqlglot import exp

from corrections.analysis.filters import Filter, Verdict, choosing_conditions
from corrections.analysis.findings import Finding
from corrections.analysis.reads import Read, reads_of
from corrections.analysis.shapes import (
    TIME_TYPE,
    aggregates_in,
    bare,
    brief,
    columns_in,
    computed,
    grouping_of,
    shape,
)
from knowledge.compiler.measures import Measure
from knowledge.periods import Span
from schema_recall.catalog import Catalog, Table
from schema_recall.sql import ColumnName, Resolution, find_table, resolve_expression

_DAYS = re.compile(r"(\d{1,4})'? *days?\b|CURRENT_DATE - (\d{1,4})\b", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]{1,30}(\.[0-9]{1,30})?")
_PRODUCTS = (exp.Mul, exp.Div, exp.SafeDivide)


def metric_mismatches(found: Resolution, measure: Measure, catalog: Catalog) -> Iterator[Finding]:
    table = find_table(measure.rows.table, catalog)
    reads = reads_of(table.full_name, found) if table else []
    if table and reads:
        comparison = _Comparison(found, measure, table, catalog, reads)
        differences = [*comparison.in_aggregates(), *comparison.in_scale(), *comparison.in_time()]
    else:
        differences = [(f"is computed from {measure.rows.table}, which this query does not read.", None)]
    for difference, node in differences:
        position = found.position(node) if node else None
        yield Finding("metric-mismatch", f"{measure.key} {difference}", position, (), "warning", measure.key)


Difference = tuple[str, exp.Expr | None]


class _Comparison:
    def __init__(
        self, found: Resolution, measure: Measure, table: Table, catalog: Catalog, reads: list[Read]
    ) -> None:
        self.found = found
        self.measure = measure
        self.table = table
        self.catalog = catalog
        self.reads = reads

    def in_aggregates(self) -> Iterator[Difference]:
        defined = self._resolve(self.measure.expression)
        present = [
            (read, node) for read in self.reads for block, _ in read.path for node in aggregates_in(block)
        ]
        for wanted in defined.tree.find_all(exp.AggFunc) if defined.tree else ():
            same = self._essence(wanted, defined)
            alike = [(read, node) for read, node in present if self._essence(node, self.found) == same]
            if not alike:
                nearest = next((node for _, node in present if node.key == wanted.key), None)
                instead = f"has {brief(nearest, self.found)}" if nearest else "has no such aggregate"
                yield f"is {self.measure.expression}, but this query {instead}.", nearest
                continue
            texts = (*self.measure.rows.filters, *(c.sql(defined.dialect) for c in _inner_filters(wanted)))
            filters = [
                f
                for text in texts
                for f in Filter.split(self.table.full_name, self._resolve(text), self.catalog)
            ]
            lacking, node = min(
                ((self._lacking(filters, *use), use[1]) for use in alike), key=lambda x: len(x[0])
            )
            if lacking:
                yield f"counts only rows where {' AND '.join(lacking)}. Add that filter.", node

    def in_scale(self) -> Iterator[Difference]:
        """As when cents are divided by 100, or a monthly fee is multiplied by 12."""
        present = {scale for factor in _factors(self.found) for scale in factor.readings}
        for factor in sorted(_factors(self._resolve(self.measure.expression))):
            if factor.readings[-1] not in present:
                fault = (
                    "has the factor {:g} the wrong way round"
                    if 1 / factor.readings[-1] in present
                    else "lacks the factor {:g}"
                )
                yield (
                    f"is {self.measure.expression}, but this query {fault.format(float(factor.number))}.",
                    None,
                )
                return

    def in_time(self) -> Iterator[Difference]:
        rows = self.measure.rows
        wanted = self._resolve(rows.time_column).columns if rows.time_column else frozenset()
        if not wanted:
            return
        slicing = self._slicing()
        if not wanted & self.found.columns and (other := next(filter(self._is_own_time, slicing), None)):
            yield f"is dated by {rows.time_column}, but this query uses {other.column}.", slicing[other]
        elif rows.balance and not self._picks_a_moment(wanted):
            yield f"is a balance: take the {rows.balance} {rows.time_column} of a period, never all.", None
        elif rows.timing.window and not wanted & self.found.columns:
            yield (
                f"counts the last {rows.timing.window}, but this query has no limit on {rows.time_column}.",
                None,
            )
        elif rows.timing.window and (days := self._other_window(rows.timing.window)):
            yield f"counts the last {rows.timing.window}, but this query looks back {days} days.", None

    def _lacking(self, filters: list[Filter], read: Read, aggregate: exp.Expr) -> list[str]:
        inside = _inner_filters(aggregate)
        unmet = (f for f in filters if f.verdict(read, self.found, inside) != Verdict.MET)
        return [f.condition.sql(self.found.dialect) for f in unmet]

    def _essence(self, aggregate: exp.Expr, found: Resolution) -> Hashable:
        """An aggregate without the conditions that choose its rows, and with one spelling for counting."""
        argument = aggregate.this
        distinct = isinstance(argument, exp.Distinct)
        if distinct and len(argument.expressions) == 1:
            argument = argument.expressions[0]
        value = _chosen_value(computed(argument, found)) if argument else exp.Star()
        origin = found.origin(value)
        is_key = origin and (origin.table, (origin.column,)) == (self.table.full_name, self.table.primary_key)
        is_every_row = not distinct and isinstance(value, exp.Star | exp.Literal)
        if isinstance(aggregate, exp.CountIf) or (
            isinstance(aggregate, exp.Count) and (is_key or is_every_row)
        ):
            return "rows"
        if isinstance(aggregate, exp.Sum) and isinstance(value, exp.Literal) and value.name == "1":
            return "rows"
        return aggregate.key, distinct, shape(value, found)

    def _slicing(self) -> dict[ColumnName, exp.Expr]:
        """The columns that the query filters or groups by."""
        nodes = [node for read in self.reads for node in read.conditions()]
        nodes += [node for read in self.reads for block, _ in read.path for node in grouping_of(block)]
        defined = {c for text in self.measure.rows.filters for c in self._resolve(text).columns}
        return {column: node for node in nodes for column in sorted(columns_in(node, self.found) - defined)}

    def _picks_a_moment(self, time: frozenset[ColumnName]) -> bool:
        """By its latest or first value, by equality, or by giving each moment its own row."""
        choosers = (exp.Max, exp.Min, exp.ArgMax, exp.ArgMin, exp.Window, exp.EQ, exp.In)
        nodes: list[exp.Expr] = list(self.found.tree.find_all(*choosers)) if self.found.tree else []
        nodes += [
            node for block in self.found.blocks for node in grouping_of(block) if self.found.origin(node)
        ]
        return any(time & columns_in(node, self.found) for node in nodes)

    def _is_own_time(self, name: ColumnName) -> bool:
        column = self.table.column(name.column) if name.table == self.table.full_name else None
        return bool(column and TIME_TYPE.search(column.type))

    def _other_window(self, window: Span) -> int | None:
        """A window that includes its last day reaches back one day less."""
        written = " ".join(node.sql(self.found.dialect) for read in self.reads for node in read.conditions())
        days = {int("".join(number)) for number in _DAYS.findall(written)} - {0, 1}
        return min(days) if window.days and days and not days & {window.days, window.days - 1} else None

    def _resolve(self, text: str) -> Resolution:
        return resolve_expression(text, self.table, self.catalog, reach=True)


class _Factor(NamedTuple):
    number: Fraction
    readings: tuple[Fraction, ...]  # what it multiplies by: in its own product, then in each one around that


def _factors(found: Resolution) -> Iterator[_Factor]:
    for literal in found.tree.find_all(exp.Literal) if found.tree else ():
        if not _NUMBER.fullmatch(literal.name) or (number := Fraction(literal.name)) in (0, 1):
            continue
        readings: list[Fraction] = []
        node: exp.Expr = literal
        while isinstance(parent := node.parent, (*_PRODUCTS, exp.Paren, exp.Cast, exp.Nullif)):
            if isinstance(parent, _PRODUCTS):
                scale = readings[-1] if readings else number
                divides = node.arg_key == "expression" and not isinstance(parent, exp.Mul)
                readings.append(1 / scale if divides else scale)
            node = parent
        if readings:
            yield _Factor(number, tuple(readings))


def _chosen_value(node: exp.Expr) -> exp.Expr:
    """`x`, from `CASE WHEN ... THEN x END` and its like."""
    branch = node.args["ifs"][0] if isinstance(node, exp.Case) and len(node.args["ifs"]) == 1 else node
    otherwise = node.args.get("default") or node.args.get("false")
    is_nothing = not otherwise or isinstance(otherwise, exp.Null) or bare(otherwise).name == "0"
    return bare(branch.args["true"]) if isinstance(branch, exp.If) and is_nothing else node


def _inner_filters(aggregate: exp.Expr) -> list[exp.Expr]:
    return choosing_conditions(aggregate) if len(list(aggregate.find_all(exp.If))) < 2 else []
