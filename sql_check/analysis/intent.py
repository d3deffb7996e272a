"""Whether a query is about the rows that a rule leaves out, so that applying the rule would hide its answer.

With the rule `status <> 'cancelled'`:

    SELECT sum(total) FROM orders                              -- SILENT: apply the rule
    SELECT sum(total) FROM orders WHERE status = 'paid'        -- EXCLUDES: applying it changes nothing
    SELECT avg((status = 'cancelled')::int) FROM orders        -- ASKS: applying it would give 0
    SELECT sum(total) FROM orders
    WHERE customer_id IN (SELECT customer_id FROM orders WHERE status = 'cancelled')  -- UNCLEAR
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.resolution import Relation, conjuncts
from sql_check.analysis.expressions import columns_in
from sql_check.analysis.lenient import LenientReader, negated
from sql_check.analysis.liveness import live_nodes
from sql_check.analysis.propagation import KEPT, LEFT_OUT, sides_of
from sql_check.analysis.reads import Read, is_optional, reads_of
from sql_check.analysis.remainders import Remainder
from sql_check.analysis.stance import Condition, Questioning, Stance
from sql_check.work_limit import TooComplexError, bounded


def stances_toward(
    written: Sequence[Resolution],
    tables: Collection[TableName],
    found: Resolution,
    catalog: Catalog,
    is_filtered: Callable[[Relation], bool] = lambda _: False,
) -> set[Stance]:
    """Return the stance of each read of these tables.

    `written` is the rule, for each of its own tables. `is_filtered` tells which reads are known to keep it.
    """
    reads = [r for r in found.relations if r.table and r.table.full_name in tables]
    tested = frozenset(name for each in written for name in each.columns)
    if any(relation.join_aliases for relation in reads) and _has_unbound(tested, found):
        return {Stance.UNCLEAR}
    named = found.columns | {name for block in found.blocks for o in block.outputs for name in o.origins}
    if not tested & named:
        return {Stance.EXCLUDES if is_filtered(relation) else Stance.SILENT for relation in reads}
    try:
        with bounded():
            return _Intent(written, tables, found, catalog).stances(is_filtered)
    except TooComplexError:
        return {Stance.UNCLEAR}


def overall(stances: Collection[Stance]) -> Stance:
    """Return what several reads, or the parts of one rule, come to. A rule is waived whole or not at all."""
    if Stance.UNCLEAR in stances or {Stance.ASKS, Stance.SILENT} <= set(stances):
        return Stance.UNCLEAR
    ranked = (Stance.ASKS, Stance.SILENT, Stance.GROUPS)
    return next((stance for stance in ranked if stance in stances), Stance.EXCLUDES)


@dataclass(frozen=True)
class _Intent:
    written: Sequence[Resolution]
    tables: Collection[TableName]
    found: Resolution
    catalog: Catalog

    def stances(self, is_filtered: Callable[[Relation], bool]) -> set[Stance]:
        reads = [read for table in self.found.tables if table in self.tables for read in self._reads(table)]
        stances = {
            read: Stance.EXCLUDES if is_filtered(read.relation) else self._of_read(read) for read in reads
        }
        asking = [read for read in reads if stances[read] is Stance.ASKS]
        silent = {read for read in reads if stances[read] is Stance.SILENT}
        in_rates = {read for read in silent if asking and self._is_in_a_rate(read, asking)}
        return {stance for read, stance in stances.items() if read not in in_rates}

    def _of_read(self, read: Read) -> Stance:
        own = [each for each in self.written if _table_of(each) == read.table]
        return max(
            overall([max(self._toward(way, read) for way in ways) for ways in self._parts(each)])
            for each in own or self.written
        )

    def _toward(self, condition: Condition, read: Read) -> Stance:
        stance = self._alone(condition, read)
        return Stance.ASKS if stance is Stance.SILENT and self._gives_a_remainder(condition, read) else stance

    def _alone(self, condition: Condition, read: Read) -> Stance:
        asked = self._questioning(read, condition)
        stance = asked.stance()
        if stance is Stance.EXCLUDES and self._needs_excluded_rows(asked):
            return Stance.ASKS
        others = self._tested_elsewhere(condition, read)
        return stance or max((self._through(other, condition, read) for other in others), default=stance)

    def _gives_a_remainder(self, condition: Condition, whole: Read) -> bool:
        """Tell whether another read has just the rule's filter, and is taken away from this one."""

        def has_just_the_filter(read: Read) -> bool:
            asked = (
                self._questioning(each, condition)
                for each in (read, *self._tested_elsewhere(condition, read))
            )
            return self._alone(condition, read) is Stance.EXCLUDES and all(
                each.keeps_all_others() for each in asked if each.stance() is Stance.EXCLUDES
            )

        filtered = (
            read
            for read in self._reads(whole.table)
            if read != whole and any(condition.columns & columns_in(c, self.found) for c in read.conditions())
        )
        columns = frozenset(name for each in self.written for name in each.columns)
        return any(
            Remainder(whole, other, columns, self.found).is_taken(self._live) and has_just_the_filter(other)
            for other in filtered
        )

    def _through(self, other: Read, condition: Condition, read: Read) -> Stance:
        """Return the stance that a read takes over from a read of the table whose column the rule tests."""
        asked = self._questioning(other, condition)
        if (stance := asked.stance()) is Stance.SILENT:
            return stance
        sides = sides_of(read, {other: KEPT if stance is Stance.EXCLUDES else LEFT_OUT}, self.found)
        if sides == KEPT:
            return Stance.EXCLUDES
        if stance is Stance.EXCLUDES:
            return Stance.ASKS if sides == LEFT_OUT and asked.keeps_all_others() else Stance.SILENT
        is_joined = any(block is own for block, _ in other.path for own, _ in read.path)
        return stance if sides or is_joined else Stance.SILENT

    def _needs_excluded_rows(self, asked: Questioning) -> bool:
        """Tell whether the query uses excluded rows to keep others out.

        In `orders LEFT JOIN customers WHERE is_test IS NOT TRUE`, a test account keeps its orders out.
        """
        return any(
            is_optional(block, relation)
            and asked.keeps_missing_rows(relation)
            and not all(
                r.table and r.table.full_name in self.tables for r in block.relations if r is not relation
            )
            for block, relation in asked.read.path
        )

    def _is_in_a_rate(self, read: Read, asking: list[Read]) -> bool:
        """Tell whether the read gives the whole, of which another read's excluded rows are a share."""

        def counts(side: exp.Expr, reads: list[Read]) -> bool:
            aggregates = (node for node in live_nodes(side, self.found) if isinstance(node, exp.AggFunc))
            selects = {id(node.parent_select) for node in aggregates}
            return any(id(block.select) in selects for each in reads for block, _ in each.path)

        divisions = (node for node in self._live if isinstance(node, exp.Div | exp.SafeDivide))
        return any(counts(each.this, asking) and counts(each.expression, [read]) for each in divisions)

    def _parts(self, written: Resolution) -> list[list[Condition]]:
        """Return what the rule demands of each column, with every way in which a query could test it."""
        by_columns: defaultdict[frozenset[ColumnName], list[exp.Expr]] = defaultdict(list)
        for each in conjuncts(written.tree):
            by_columns[frozenset(columns_in(each, written))].append(each)
        return [
            [self._condition(nodes, written), *(way for node in nodes for way in self._inner(node, written))]
            for columns, nodes in by_columns.items()
            if columns
        ]

    def _inner(self, node: exp.Expr, written: Resolution) -> Iterator[Condition]:
        """Yield what a subquery in the rule tests, since a query can test that in a join."""
        links = {id(link.node) for block in written.blocks for link in block.links}
        for where in node.find_all(exp.Where):
            tests = [c for c in conjuncts(where.this) if id(c) not in links and not c.find(exp.Select)]
            if any(columns_in(test, written) for test in tests):
                inner = self._condition(tests, written)
                formula = negated(inner.formula) if _is_negated(where) else inner.formula
                yield Condition(formula, inner.columns, self.catalog)

    def _condition(self, nodes: list[exp.Expr], written: Resolution) -> Condition:
        columns = frozenset(name for node in nodes for name in columns_in(node, written))
        return Condition(LenientReader(written, columns=columns).all_of(nodes), columns, self.catalog)

    def _questioning(self, read: Read, condition: Condition) -> Questioning:
        return Questioning(read, condition, self.found, self._live)

    def _tested_elsewhere(self, condition: Condition, read: Read) -> list[Read]:
        """Return the reads of the other tables whose columns the condition tests."""
        return [r for name in {c.table for c in condition.columns} - {read.table} for r in self._reads(name)]

    def _reads(self, table: TableName) -> list[Read]:
        return [read for read in reads_of(table, self.found) if not _is_unused(read)]

    @cached_property
    def _live(self) -> list[exp.Expr]:
        roots = filter(None, (*self.found.preamble, self.found.tree))
        return [node for root in roots for node in live_nodes(root, self.found)]


def _has_unbound(columns: Collection[ColumnName], found: Resolution) -> bool:
    """Tell whether it names one of the columns in a way that is not followed, as `(a JOIN b) AS j` is not."""
    names = {name.column.casefold() for name in columns}
    nodes = found.tree.find_all(exp.Column) if found.tree else ()
    return any(node.name.casefold() in names and not found.binding(node) for node in nodes)


def _table_of(written: Resolution) -> TableName | None:
    table = written.blocks[0].relations[0].table
    return table.full_name if table else None


def _is_negated(node: exp.Expr) -> bool:
    is_negated = False
    while node.parent:
        node = node.parent
        is_negated ^= isinstance(node, exp.Not | exp.NEQ) or bool(node.args.get("negate"))
    return is_negated


def _is_unused(read: Read) -> bool:
    """Tell whether it ends in a CTE that nothing reads."""
    node: exp.Expr = read.path[-1][0].select
    while isinstance(node.parent, exp.Subquery | exp.SetOperation):
        node = node.parent
    return isinstance(node.parent, exp.CTE)
