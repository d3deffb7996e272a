"""Whether each read of a table has a filter that is required of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.resolution import conjuncts
from sql_check.analysis.aggregates import filter_of, rows_counted, tests_of
from sql_check.analysis.booleans import non_flags
from sql_check.analysis.expressions import aggregates_in, columns_in, grouping_of, trail
from sql_check.analysis.implication import Compound, ConditionReader, Formula, outcomes, tests_in
from sql_check.analysis.propagation import EITHER, KEPT, LEFT_OUT, Sides, sides_of
from sql_check.analysis.reads import Read, reads_of


class FilterVerdict(IntEnum):
    """Best first."""

    MET = 0
    ABOUT_EXCLUDED = 1  # it asks only for the rows that the filter leaves out, or no aggregate counts them
    UNCLEAR = 2  # it tests the same columns in a way that cannot be evaluated
    MISSING = 3


_SIDES = {FilterVerdict.MET: KEPT, FilterVerdict.ABOUT_EXCLUDED: LEFT_OUT}


@dataclass(frozen=True)
class RowFilter:
    """One condition that a table's rows must meet; `written` is the resolved text that it is part of."""

    table: TableName
    condition: exp.Expr
    written: Resolution
    catalog: Catalog

    @classmethod
    def split(cls, table: TableName, written: Resolution, catalog: Catalog) -> "list[RowFilter]":
        return [cls(table, condition, written, catalog) for condition in conjuncts(written.tree)]

    @property
    def columns(self) -> set[ColumnName]:
        return columns_in(self.condition, self.written)

    def verdict(self, read: Read, found: Resolution, also: Sequence[exp.Expr] = ()) -> FilterVerdict:
        """`also` are conditions that hold for the rows besides the query's own, as inside a CASE."""
        verdict = self._judge(read, found, also)
        if verdict <= FilterVerdict.ABOUT_EXCLUDED:
            return verdict
        if self.condition.find(exp.Select):
            return self._judge_as_join(read, found, also)
        # Another table's rows may be filtered in a subquery of their own, or subtracted with NOT IN.
        elsewhere = [r for table in self._other_tables for r in reads_of(table, found)]
        joined = {block for block, _ in read.path}
        apart = (r for r in elsewhere if r.path[0][0] not in joined)
        filtered = {r: sides for r in apart if (sides := _SIDES.get(self._judge(r, found, ())))}
        through = _verdict_through(filtered, read, found, also)
        # Where each of those subqueries is understood, the doubt that their tests raised is settled.
        return through if filtered and len(filtered) == len(elsewhere) else min(verdict, through)

    def _judge(self, read: Read, found: Resolution, also: Sequence[exp.Expr]) -> FilterVerdict:
        def concerns(column: exp.Expr) -> bool:
            origin = found.origin(column)
            if origin is None or origin.table != read.table:
                return True
            return any(step.relation is read.relation for step in trail(found.binding(column)))

        required = ConditionReader(self.written).formula(self.condition)
        columns = self.columns
        joins = {id(link.node) for block, _ in read.path for link in block.links}
        conditions = (c for c in (*read.conditions(), *also) if id(c) not in joins or len(columns) > 1)
        relevant = [condition for condition in conditions if columns & columns_in(condition, found)]
        reader = ConditionReader(found, concerns)
        given = reader.all_of(relevant)
        stored = self._stored_values()
        possible = outcomes(required, given, stored, non_flags(columns, self.catalog))
        if False not in possible and possible != {None}:
            return FilterVerdict.MET
        if True not in possible:
            return FilterVerdict.ABOUT_EXCLUDED
        aggregates = [aggregates_in(block) for block, _ in read.path]
        if any(self._counts_only_kept_rows(own, required, given, reader) for own in aggregates):
            return FilterVerdict.ABOUT_EXCLUDED
        if not {True, False} <= outcomes(required, given, stored):  # it is right if the column is a flag
            return FilterVerdict.UNCLEAR
        subjects = {test.subject for test in tests_in(required)}
        inside = (test for own in aggregates for test in self._tests_inside(own, reader))
        tests = tests_in(Compound("and", (given, *inside)))
        unclear = (t for t in tests if t.subject not in subjects and t.columns & columns)
        return FilterVerdict.UNCLEAR if any(unclear) else FilterVerdict.MISSING

    def _counts_only_kept_rows(
        self, aggregates: Sequence[exp.Expr], required: Formula, given: Formula, reader: ConditionReader
    ) -> bool:
        if not self._tests_inside(aggregates, reader):
            return False
        stored = self._stored_values()
        ours = (node for node in aggregates if not self._counts_another_table(node, reader.found))
        counted = (Compound("and", (given, rows_counted(node, reader))) for node in ours)
        return all(False not in outcomes(required, rows, stored) for rows in counted)

    def _counts_another_table(self, aggregate: exp.Expr, found: Resolution) -> bool:
        tables = {column.table for column in columns_in(aggregate, found)}
        return bool(tables) and tables.isdisjoint({self.table, *self._other_tables})

    def _tests_inside(self, aggregates: Sequence[exp.Expr], reader: ConditionReader) -> list[Formula]:
        columns = self.columns
        return [
            test
            for node in aggregates
            if any(columns <= columns_in(condition, reader.found) for condition in choosing_conditions(node))
            for test in tests_of(node, reader)
        ]

    def _judge_as_join(self, read: Read, found: Resolution, also: Sequence[exp.Expr]) -> FilterVerdict:
        """A filter written with a subquery is also met by a join that tests what the subquery tests."""
        links = {id(link.node) for block in self.written.blocks for link in block.links}
        verdicts = []
        for where in self.condition.find_all(exp.Where):
            tests = [c for c in conjuncts(where.this) if id(c) not in links and not c.find(exp.Select)]
            if parts := [replace(self, condition=test)._judge_joined(read, found, also) for test in tests]:
                verdicts.append(
                    min(max(parts), replace(self, condition=where.this)._judge_joined(read, found, also))
                )
        if verdicts:
            return max(verdicts)
        if not self.columns <= _tested_columns(found):
            return FilterVerdict.MISSING
        others = {r: EITHER for table in self._other_tables for r in reads_of(table, found)}
        return _verdict_through(others, read, found, also) if others else FilterVerdict.MET

    def _judge_joined(self, read: Read, found: Resolution, also: Sequence[exp.Expr]) -> FilterVerdict:
        """Either outcome of the subquery's test will do: one is the filter, the other its excluded rows."""
        others = {r: EITHER for table in self._other_tables or {self.table} for r in reads_of(table, found)}
        filtered = {r: EITHER for r in others if self._judge(r, found, also) <= FilterVerdict.ABOUT_EXCLUDED}
        verdict = _verdict_through(filtered, read, found, also)
        if verdict == FilterVerdict.MISSING and self.columns <= _tested_columns(found):
            return max(FilterVerdict.UNCLEAR, _verdict_through(others, read, found, also))
        return verdict

    @property
    def _other_tables(self) -> set[TableName]:
        return {column.table for column in self.columns} - {self.table}

    def _stored_values(self) -> dict[ColumnName, Sequence[str]]:
        columns = ((name, self.catalog.by_name[name.table].column(name.column)) for name in self.columns)
        return {name: column.values for name, column in columns if column and column.values_complete}


def _verdict_through(
    filtered: Mapping[Read, Sides], read: Read, found: Resolution, also: Sequence[exp.Expr]
) -> FilterVerdict:
    """Filtering another table helps only where its rows choose those of the read."""
    if sides := sides_of(read, filtered, found, also):
        return FilterVerdict.MET if True in sides else FilterVerdict.ABOUT_EXCLUDED
    blocks = [block for block, _ in read.path] if filtered else []
    splits = [node for block in blocks for node in grouping_of(block)]
    splits += [c for block in blocks for node in aggregates_in(block) for c in choosing_conditions(node)]
    return FilterVerdict.UNCLEAR if sides_of(read, filtered, found, splits) else FilterVerdict.MISSING


def _tested_columns(found: Resolution) -> set[ColumnName]:
    tested = {column for block in found.blocks for c in block.conditions() for column in columns_in(c, found)}
    sides = (side for block in found.blocks for link in block.links for side in (link.left, link.right))
    return tested | {side.output.origin for side in sides if side.output.origin}


def choosing_conditions(aggregate: exp.Expr) -> list[exp.Expr]:
    """What picks an aggregate's rows: its FILTER, its CASE or IF, or the condition that it counts."""
    conditions = [branch.this for branch in aggregate.find_all(exp.If) if not _is_simple_case(branch)]
    conditions += [case.this for case in aggregate.find_all(exp.Case) if case.this]
    if condition := filter_of(aggregate):
        conditions.append(condition)
    if not conditions and (isinstance(aggregate, exp.CountIf) or aggregate.find(exp.Predicate)):
        conditions.append(aggregate.this)
    return conditions


def _is_simple_case(branch: exp.If) -> bool:
    return isinstance(branch.parent, exp.Case) and branch.parent.this is not None
