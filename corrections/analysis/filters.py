"""Whether each read of a table has a filter that is required of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from sqlglot import exp

from corrections.analysis.effort import spend
from corrections.analysis.logic import Reader, outcomes, tests_in
from corrections.analysis.shapes import aggregates_in, bare, columns_in, grouping_of, trail
from schema_recall.catalog import Catalog, TableName
from schema_recall.sql import ColumnName, Resolution
from schema_recall.sql.resolution import Block, Relation, conjuncts


class Verdict(IntEnum):
    """Best first."""

    MET = 0
    ABOUT_EXCLUDED = 1  # it asks for the rows that the filter leaves out, or sets them apart
    UNCLEAR = 2  # it tests the same columns in a way that cannot be evaluated
    MISSING = 3


@dataclass(frozen=True)
class Read:
    """One way that a table's rows reach the result: its relation, then each subquery around it."""

    table: TableName
    path: tuple[tuple[Block, Relation], ...]

    @property
    def relation(self) -> Relation:
        return self.path[0][1]

    def conditions(self) -> list[exp.Expr]:
        return [condition for block, relation in self.path for condition in _restricting(block, relation)]


def reads_of(table: TableName, found: Resolution) -> list[Read]:
    users: dict[Block, list[tuple[Block, Relation]]] = {}
    pending = []
    spend(2 * len(found.blocks))
    for block in found.blocks:
        for relation in block.relations:
            for inner in relation.blocks:
                users.setdefault(inner, []).append((block, relation))
            if relation.table and relation.table.full_name == table:
                pending.append(Read(table, ((block, relation),)))
    reads: list[Read] = []
    while pending:
        read = pending.pop()
        spend(len(read.path))
        if outer := users.get(read.path[-1][0]):
            pending += [Read(table, (*read.path, step)) for step in outer]
        else:
            reads.append(read)
    return reads[::-1]


@dataclass(frozen=True)
class Filter:
    """One condition that a table's rows must meet; `written` is the resolved text that it is part of."""

    table: TableName
    condition: exp.Expr
    written: Resolution
    catalog: Catalog

    @classmethod
    def split(cls, table: TableName, written: Resolution, catalog: Catalog) -> "list[Filter]":
        return [cls(table, condition, written, catalog) for condition in conjuncts(written.tree)]

    @property
    def columns(self) -> set[ColumnName]:
        return columns_in(self.condition, self.written)

    def verdict(self, read: Read, found: Resolution, also: Sequence[exp.Expr] = ()) -> Verdict:
        """`also` are conditions that hold for the rows besides the query's own, as inside a CASE."""
        verdict = self._judge(read, found, also)
        if verdict <= Verdict.ABOUT_EXCLUDED:
            return verdict
        if self.condition.find(exp.Select):
            return Verdict.MET if self._is_joined_instead(found) else Verdict.MISSING
        # Another table's rows may be filtered in a subquery of their own, or subtracted with NOT IN.
        elsewhere = [r for table in self._other_tables for r in reads_of(table, found)]
        joined = {block for block, _ in read.path}
        apart = (self._judge(r, found, ()) for r in elsewhere if r.path[0][0] not in joined)
        return Verdict.MET if any(other <= Verdict.ABOUT_EXCLUDED for other in apart) else verdict

    def _judge(self, read: Read, found: Resolution, also: Sequence[exp.Expr]) -> Verdict:
        def concerns(column: exp.Expr) -> bool:
            origin = found.origin(column)
            if origin is None or origin.table != read.table:
                return True
            return any(step.relation is read.relation for step in trail(found.binding(column)))

        required = Reader(self.written).formula(self.condition)
        columns = self.columns
        joins = {id(link.node) for block, _ in read.path for link in block.links}
        conditions = (c for c in (*read.conditions(), *also) if id(c) not in joins or len(columns) > 1)
        relevant = [condition for condition in conditions if columns & columns_in(condition, found)]
        given = Reader(found, concerns).all_of(relevant)
        possible = outcomes(required, given, self._stored_values())
        if False not in possible and possible != {None}:
            return Verdict.MET
        if True not in possible or self._is_set_apart(read, found):
            return Verdict.ABOUT_EXCLUDED
        subjects = {test.subject for test in tests_in(required)}
        unclear = (t for t in tests_in(given) if t.subject not in subjects and t.columns & columns)
        return Verdict.UNCLEAR if any(unclear) else Verdict.MISSING

    def _is_set_apart(self, read: Read, found: Resolution) -> bool:
        """Grouping by the column, or testing it in every aggregate or as a share of the whole."""
        columns = self.columns
        for block, _ in read.path:
            grouped = (columns_in(node, found) for node in grouping_of(block) if self._is_split(node, found))
            if any(columns == named for named in grouped) or self._lists_values(block, found):
                return True
            tested = (condition for node in aggregates_in(block) for condition in choosing_conditions(node))
            if any(columns <= columns_in(condition, found) for condition in tested):
                return True
            counted = (found.origin(bare(node.this)) for node in aggregates_in(block) if node.this)
            if any({column} == columns and self._is_flag(column) for column in counted if column):
                return True
        return False

    def _is_flag(self, name: ColumnName) -> bool:
        column = self.catalog.by_name[name.table].column(name.column)
        return bool(
            column and ("bool" in column.type.lower() or column.name.lower().startswith(("is_", "has_")))
        )

    def _is_split(self, node: exp.Expr, found: Resolution) -> bool:
        """Grouping sets the excluded rows apart unless it coarsens the column, as a date to its month."""
        return bool(found.origin(node) or node.find(exp.Predicate, exp.Rollup, exp.Cube))

    def _lists_values(self, block: Block, found: Resolution) -> bool:
        return bool(block.select.args.get("distinct")) and {o.origin for o in block.outputs} == self.columns

    def _is_joined_instead(self, found: Resolution) -> bool:
        """A filter written with a subquery is also met by a join that tests what the subquery tests."""
        wanted = {c for where in self.condition.find_all(exp.Where) for c in columns_in(where, self.written)}
        conditions = (condition for block in found.blocks for condition in block.conditions())
        tested = {column for condition in conditions for column in columns_in(condition, found)}
        tested |= {
            side.output.origin for b in found.blocks for k in b.links for side in k[:2] if side.output.origin
        }
        return (wanted or self.columns) <= tested

    @property
    def _other_tables(self) -> set[TableName]:
        return {column.table for column in self.columns} - {self.table}

    def _stored_values(self) -> dict[ColumnName, Sequence[str]]:
        columns = ((name, self.catalog.by_name[name.table].column(name.column)) for name in self.columns)
        return {name: column.values for name, column in columns if column and column.values_complete}


def choosing_conditions(aggregate: exp.Expr) -> list[exp.Expr]:
    """What picks an aggregate's rows: its FILTER, its CASE or IF, or the condition that it counts."""
    conditions = [branch.this for branch in aggregate.find_all(exp.If) if not _is_simple_case(branch)]
    conditions += [case.this for case in aggregate.find_all(exp.Case) if case.this]
    if isinstance(aggregate.parent, exp.Filter):
        conditions.append(aggregate.parent.expression.this)
    if not conditions and (isinstance(aggregate, exp.CountIf) or aggregate.find(exp.Predicate)):
        conditions.append(aggregate.this)
    return conditions


def _is_simple_case(branch: exp.If) -> bool:
    return isinstance(branch.parent, exp.Case) and branch.parent.this is not None


def _restricting(block: Block, relation: Relation) -> Iterator[exp.Expr]:
    """The conditions that remove this relation's rows. An outer join's ON keeps those of its kept side."""
    spend(len(block.relations))
    own = block.relations.index(relation)
    for index, other in enumerate(block.relations):
        if join := other.join:
            kept = {"LEFT": own < index, "RIGHT": own == index, "FULL": True}.get(join.side, False)
            if not kept:
                yield from conjuncts(join.args.get("on"))
    for clause in ("prewhere", "where", "having", "qualify"):
        if node := block.select.args.get(clause):
            yield from conjuncts(node.this)
