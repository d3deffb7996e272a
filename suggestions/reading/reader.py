"""Reads one query into its outline."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

from matching.words import split_name, stem
from sql_analysis import ColumnName, Resolution, resolve
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.resolution import Block
from sql_check.analysis.expressions import columns_in, grouping_of
from sql_check.work_limit import TooComplexError, bounded
from suggestions.reading import literals
from suggestions.reading.names import in_words, listed, metric_name, without_period
from suggestions.reading.outlines import AggregateUse, CaseUse, CodeLabels, Outline, Predicate, TableFilters
from suggestions.reading.rows import SelectedRows, in_stored_columns, rows_of, stored_columns, written_about
from suggestions.reading.spelling import plain_aggregate, plain_condition, unformatted

MAX_LENGTH = 20_000  # of a query that is read
MAX_KEPT = 3_000  # characters of its text
MAX_AGGREGATES = 40
MAX_CASES = 20

_MEASURES = (exp.Sum, exp.Count, exp.CountIf, exp.Avg, exp.Median, exp.ApproxDistinct)


def outline_of(sql: str, catalog: Catalog, protected: Collection[ColumnName] = ()) -> Outline | None:
    """None unless it is a valid query of this catalog's tables."""
    found = resolve(sql, catalog) if len(sql) <= MAX_LENGTH else None
    if found is None or found.tree is None or found.errors or not found.tables:
        return None
    try:
        with bounded():
            return _QueryReader(found, found.tree, catalog).outline(protected)
    except (TooComplexError, SqlglotError, ValueError):  # not all that sqlglot parses can it write
        return None


@dataclass(frozen=True)
class _Restriction:
    stored: exp.Expr | None  # None where an entry could not hold it
    columns: tuple[ColumnName, ...]
    is_period: bool


class _QueryReader:
    def __init__(self, found: Resolution, tree: exp.Expr, catalog: Catalog) -> None:
        self._found, self._tree, self._catalog = found, tree, catalog
        self._restrictions: dict[int, _Restriction] = {}

    def outline(self, protected: Collection[ColumnName]) -> Outline:
        found = self._found
        compared = literals.drop_personal_values(found, self._catalog, protected)
        selected = [(block, rows_of(block)) for block in found.blocks]
        conditions = {id(node): node for _, rows in selected for node, _ in rows.conditions}
        self._restrictions = {key: self._restriction(node) for key, node in conditions.items()}
        uses = [use for block, rows in selected if rows.is_plain for use in self._aggregates(block, rows)]
        cases = [use for block, rows in selected if rows.is_plain for use in self._cases(block, rows)]
        sql = self._tree.sql(found.dialect, comments=False)
        is_whole = len(sql) <= MAX_KEPT and not literals.has_unknown(self._tree)
        return Outline(
            sql if len(sql) <= MAX_KEPT else f"{sql[:MAX_KEPT]} …",
            tuple(self._filters_on(table) for table in sorted(found.tables)),
            tuple(dict.fromkeys(uses))[:MAX_AGGREGATES],
            found.joins,
            tuple(dict.fromkeys(self._codes())),
            tuple(sorted(compared)),
            self._question(*selected[-1]) if is_whole else "",
            tuple(dict.fromkeys(cases))[:MAX_CASES],
            tuple(
                sorted(
                    {name for each in self._restrictions.values() if not each.stored for name in each.columns}
                )
            ),
        )

    def _restriction(self, node: exp.Expr) -> _Restriction:
        if isinstance(node, exp.EQ) and all(
            isinstance(each, exp.Parameter) for each in node.iter_expressions()
        ):
            return _Restriction(exp.true(), (), is_period=False)  # 1 = 1, as pg_stat_statements writes it
        stored = in_stored_columns(node, self._found)
        tested = node.this if isinstance(node, exp.Predicate) and node.find(exp.Query) else node
        columns = tuple(sorted(columns_in(tested, self._found)))
        stored = stored and plain_condition(stored)
        if is_period := literals.is_period(stored or node, columns, self._catalog):
            literals.drop_dates(node)
        return _Restriction(None if literals.has_unknown(stored or node) else stored, columns, is_period)

    def _predicate(self, restriction: _Restriction, table: TableName) -> Predicate:
        if (stored := restriction.stored) is None:
            return Predicate("", restriction.columns)
        is_equality = isinstance(stored, exp.EQ) and not stored.expression.find(exp.Column)
        return Predicate(written_about(table, stored, self._catalog), restriction.columns, is_equality)

    def _filters_on(self, table: TableName) -> TableFilters:
        own = (
            each
            for each in self._restrictions.values()
            if each.stored and not each.is_period and {name.table for name in each.columns} == {table}
        )
        return TableFilters(table, tuple(sorted({self._predicate(each, table) for each in own})))

    def _aggregates(self, block: Block, rows: SelectedRows) -> Iterator[AggregateUse]:
        grouped = sorted({name for node in grouping_of(block) for name in columns_in(node, self._found)})
        names: set[str] = set()
        for item in block.select.expressions:
            stored = self._measure(item)
            if not (stored and (table := self._counted_table(stored, rows))):
                continue
            restrictions = [
                self._restrictions[id(node)] for node, only in rows.conditions if not only or table in only
            ]
            kept = (each for each in restrictions if not each.is_period and (each.columns or not each.stored))
            filters = tuple(sorted({self._predicate(each, table) for each in kept}))
            periods = [each for each in restrictions if each.is_period]
            dated = dict.fromkeys([*(name for each in periods for name in each.columns), *grouped])
            times = tuple(name for name in dated if literals.is_time(name, self._catalog))
            expression, name = written_about(table, stored, self._catalog), metric_name(item.alias)
            if periods or times:
                period = " ".join(each.stored.sql() for each in periods if each.stored)
                name = without_period(name, period, " ".join([expression, *(each.sql for each in filters)]))
            if name in names:  # two columns of one query are two things
                name = metric_name(item.alias)
            names.add(name)
            yield AggregateUse(table, expression, name, filters, times, tuple(grouped))

    def _measure(self, item: exp.Expr) -> exp.Expr | None:
        """The item, if it is made of aggregates alone, and holds no period and no dropped value."""
        stored = in_stored_columns(unformatted(item), self._found) if item.find(*_MEASURES) else None
        if stored is None or literals.has_unknown(plain_aggregate(stored)):
            return None
        if any(not column.find_ancestor(exp.AggFunc, exp.Filter) for column in stored.find_all(exp.Column)):
            return None
        tests = stored.find_all(exp.Predicate)
        if any(literals.is_period(each, set(stored_columns(each)), self._catalog) for each in tests):
            return None
        return stored

    def _cases(self, block: Block, rows: SelectedRows) -> Iterator[CaseUse]:
        """Yield the selected CASE expressions that give a row a label, and hold no date or dropped value."""
        group = block.select.args.get("group")
        if group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets):  # there a CASE labels the totals
            return
        for item in block.select.expressions:
            case = item.unalias().unnest()
            if not (
                isinstance(case, exp.Case) and all(each.args["true"].is_string for each in case.args["ifs"])
            ):
                continue
            stored = in_stored_columns(case, self._found)
            if stored is None or literals.has_unknown(stored) or stored.find(exp.AggFunc):
                continue
            columns = tuple(sorted(set(stored_columns(stored))))
            tests = [stored] if case.this else stored.find_all(exp.Predicate)
            if any(
                literals.is_fixed_period(each, set(stored_columns(each)), self._catalog) for each in tests
            ):
                continue
            if columns and (table := self._counted_table(stored, rows)):
                name = in_words(item.alias) if metric_name(item.alias) else ""
                yield CaseUse(table, written_about(table, stored, self._catalog), name, columns)

    def _counted_table(self, stored: exp.Expr, rows: SelectedRows) -> TableName | None:
        """The table of its columns, or else the one that all others are looked up from."""
        tables = {name.table for name in stored_columns(stored)}
        if len(tables) == 1:
            return tables.pop()
        ends = (side.output.origin for link in rows.links for side in (link.left, link.right))
        looked_up = {name.table for name in ends if name and self._is_key(name)}
        finest = [table for table in rows.tables if table not in looked_up or len(rows.tables) == 1]
        return finest[0] if len(finest) == 1 else None

    def _is_key(self, name: ColumnName) -> bool:
        table = self._catalog.by_name[name.table]
        if keys := [key for key in (table.primary_key, *table.unique_keys) if key]:
            return (name.column,) in keys
        own = "".join(map(stem, split_name(table.name)))
        return "".join(map(stem, split_name(name.column))) in ("id", f"{own}id", f"{own}key")

    def _codes(self) -> Iterator[CodeLabels]:
        for case in self._tree.find_all(exp.Case):
            branches = [self._coded(case, branch) for branch in case.args["ifs"]]
            columns = {column for column, _ in branches}
            labels = tuple(pair for _, pairs in branches for pair in pairs)
            if len(columns) == 1 and (column := columns.pop()) and len(branches) > 1:
                yield CodeLabels(column, labels)

    def _coded(self, case: exp.Case, branch: exp.If) -> tuple[ColumnName | None, list[tuple[str, str]]]:
        test, label = branch.this.unnest(), branch.args["true"]
        if case.this:
            column, values = case.this, [test]
        elif isinstance(test, exp.EQ | exp.In):
            column, values = test.this, test.expressions or [test.expression]
        else:
            return None, []
        if not (label.is_string and all(isinstance(value, exp.Literal) for value in values)):
            return None, []
        return self._found.origin(column), [(value.sql(self._found.dialect), label.name) for value in values]

    def _question(self, block: Block, rows: SelectedRows) -> str:
        """Only of a grouped query whose measures all have names. It says all that limits the rows."""
        select = block.select
        items = [(item, item.find(exp.AggFunc) is not None) for item in select.expressions]
        measures = [metric_name(item.alias) and in_words(item.alias) for item, is_sum in items if is_sum]
        groups = [self._group_name(item) for item, is_sum in items if not is_sum]
        limits = [self._restrictions[id(node)] for node, _ in rows.conditions]
        is_plain = select is self._tree and rows.is_plain and not select.args.get("having")
        if not (
            is_plain
            and measures
            and groups
            and all(measures + groups)
            and all(each.stored for each in limits)
        ):
            return ""
        conditions = sorted(
            written_about(each.columns[0].table, each.stored, self._catalog)
            for each in limits
            if each.stored and each.columns
        )
        where = f", where {' and '.join(conditions)}" if conditions else ""
        first = (
            f", in the first {limit.expression.name} rows"
            if (limit := select.args.get("limit")) and limit.expression
            else ""
        )
        verb = "are" if len(measures) > 1 or re.search(r"[^su]s\b", measures[0]) else "is"
        return f"What {verb} {listed(measures)} by {listed(groups)}{where}{first}?"

    def _group_name(self, item: exp.Expr) -> str:
        if len(item.alias) > 2:
            return in_words(item.alias)
        value = item.unalias()
        if isinstance(value, exp.DateTrunc | exp.TimestampTrunc):
            return value.text("unit").lower()
        if (origin := self._found.origin(value)) is None:
            return ""
        is_vague = in_words(origin.column) in ("name", "title", "id", "type")
        return in_words(f"{origin.table.name} {origin.column}" if is_vague else origin.column)
