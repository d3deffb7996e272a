"""Rules that a query can be checked against."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self, cast

from sqlglot import exp

from sql_analysis import ColumnName, Resolution, spell_table
from sql_analysis.catalog import Catalog, Table
from sql_analysis.resolution import ColumnEquality, Severity, conjuncts
from sql_check.analysis.booleans import non_flags
from sql_check.analysis.expressions import columns_in
from sql_check.analysis.filters import FilterVerdict, RowFilter
from sql_check.analysis.implication import ConditionReader, outcomes
from sql_check.analysis.intent import overall, stances_toward
from sql_check.analysis.liveness import live_nodes
from sql_check.analysis.reads import reads_of
from sql_check.analysis.stance import Stance
from sql_check.findings import Finding
from sql_check.work_limit import TooComplexError, bounded

ColumnUse = Literal["aggregates", "conditions", "results"]
Pairs = frozenset[frozenset[ColumnName | None]]

_OPERATIONS = (exp.Predicate, exp.Sub, exp.Div, exp.SafeDivide, exp.DateDiff, exp.TimestampDiff, exp.Coalesce)


@dataclass(frozen=True)
class Rule(ABC):
    key: str
    severity: Severity
    catalog: Catalog = field(repr=False)
    table: Table

    is_applied: ClassVar[bool] = False  # it is put into each query, and not only looked for

    @abstractmethod
    def breaches(self, found: Resolution) -> Iterator[Finding]: ...

    @abstractmethod
    def demands_the_same(self, other: Self) -> bool: ...

    def flags(self, found: Resolution) -> bool | None:
        """None for a query that does not resolve, or is too complex to judge."""
        with suppress(TooComplexError), bounded():
            return None if found.errors else any(self.breaches(found))
        return None

    def first_breach(self, found: Resolution) -> Finding | None:
        with suppress(TooComplexError), bounded():
            return next(self.breaches(found), None)
        return None

    def is_like(self, other: "Rule") -> bool:
        alike = isinstance(other, type(self)) and other.table.full_name == self.table.full_name
        with suppress(TooComplexError), bounded():
            return alike and self.demands_the_same(cast(Self, other))
        return False


@dataclass(frozen=True)
class RequiredFilter(Rule):
    condition: Resolution

    is_applied = True

    def breaches(self, found: Resolution) -> Iterator[Finding]:
        filters = RowFilter.split(self.table.full_name, self.condition, self.catalog)
        for read in reads_of(self.table.full_name, found):
            verdict = max(one.verdict(read, found) for one in filters)
            if verdict >= FilterVerdict.UNCLEAR and self._is_asked_about(found):
                return
            position = found.position(read.relation.node)
            needs = f"Queries of {self.table.name} need the filter {self.condition.sql}"
            if verdict == FilterVerdict.MISSING:
                others = sorted(table.name for table in self.condition.tables - found.tables)
                joining = f", joining {' and '.join(others)}" if others and not self._has_subquery else ""
                message = f"{needs}. Add it{joining}."
                yield Finding("required-filter", message, position, (), self.severity, self.key)
            elif verdict == FilterVerdict.UNCLEAR:
                message = (
                    f"{needs}. This one tests the same column another way: make sure that it is the same."
                )
                yield Finding("required-filter", message, position, (), "warning", self.key)

    def demands_the_same(self, other: Self) -> bool:
        ours, theirs = (
            ConditionReader(r.condition).all_of(list(conjuncts(r.condition.tree))) for r in (self, other)
        )
        numbers = non_flags(self.condition.columns, self.catalog)
        return False not in outcomes(ours, theirs, {}, numbers) | outcomes(theirs, ours, {}, numbers)

    def _is_asked_about(self, found: Resolution) -> bool:
        stances = stances_toward([self.condition], [self.table.full_name], found, self.catalog)
        return overall(stances) in (Stance.ASKS, Stance.GROUPS)

    @property
    def _has_subquery(self) -> bool:
        return len(self.condition.blocks) > 1


@dataclass(frozen=True)
class UseTable(Rule):
    use: Table

    def breaches(self, found: Resolution) -> Iterator[Finding]:
        use = spell_table(self.use, self.catalog)
        for relation in found.relations:
            if relation.table and relation.table.full_name == self.table.full_name:
                message = f"Use {use} instead of {self.table.name}."
                yield Finding(
                    "use-table", message, found.position(relation.node), (use,), self.severity, self.key
                )

    def demands_the_same(self, other: Self) -> bool:
        return self.use.full_name == other.use.full_name


@dataclass(frozen=True)
class UseColumn(Rule):
    avoid: ColumnName
    use: Resolution
    only_in: ColumnUse | None = None

    def breaches(self, found: Resolution) -> Iterator[Finding]:
        if not (found.tree and any(map(self.avoid.holds, found.columns))):
            return
        live = list(live_nodes(found.tree, found))
        for column in (node for node in live if isinstance(node, exp.Column)):
            if self._is_misused(column, found) and not self._is_compared(column, live, found):
                message = f"Use {self.use.sql} instead of {self.table.name}.{self.avoid.column}."
                yield Finding(
                    "use-column", message, found.position(column), (self.use.sql,), self.severity, self.key
                )
                return

    def demands_the_same(self, other: Self) -> bool:
        return (self.avoid, self.use.columns, self.only_in) == (other.avoid, other.use.columns, other.only_in)

    def _is_compared(self, column: exp.Column, live: list[exp.Expr], found: Resolution) -> bool:
        """Tell whether it is set against the right column, as `total - net_total` does."""
        operations = [node for node in live if isinstance(node, _OPERATIONS)]
        return any(
            self.use.columns <= columns_in(node, found)
            and any(part is column for part in live_nodes(node, found))
            for node in operations
        )

    def _is_misused(self, column: exp.Column, found: Resolution) -> bool:
        if not self.only_in:
            return (origin := found.origin(column)) is not None and self.avoid.holds(origin)
        return use_of(column, found) == self.only_in and any(map(self.avoid.holds, columns_in(column, found)))


@dataclass(frozen=True)
class UseJoin(Rule):
    avoid: Resolution
    use: Resolution

    def breaches(self, found: Resolution) -> Iterator[Finding]:
        avoid, use = equated_pairs(self.avoid), equated_pairs(self.use)
        for block in found.blocks:
            links = {pair_of(link): link for link in block.links}
            # Where the right join only adds a column to the wrong one, having both is right.
            if avoid <= links.keys() and not use <= links.keys():
                position = found.position(*(links[pair].node for pair in avoid))
                message = f"Join on {self.use.sql} instead of {self.avoid.sql}."
                yield Finding("use-join", message, position, (self.use.sql,), self.severity, self.key)

    def demands_the_same(self, other: Self) -> bool:
        ours, theirs = ((equated_pairs(rule.avoid), equated_pairs(rule.use)) for rule in (self, other))
        return ours == theirs


def use_of(column: exp.Column, found: Resolution) -> ColumnUse | None:
    """None where a subquery only passes it on."""
    around = column.find_ancestor(exp.AggFunc, exp.Where, exp.Having, exp.Qualify, exp.Join, exp.Select)
    if not isinstance(around, exp.Select):
        return "aggregates" if isinstance(around, exp.AggFunc) else "conditions"
    is_inner = any(block.select is around for relation in found.relations for block in relation.blocks)
    return None if is_inner and not column.find_ancestor(exp.Group, exp.Order) else "results"


def pair_of(link: ColumnEquality) -> frozenset[ColumnName | None]:
    return frozenset((link.left.output.origin, link.right.output.origin))


def equated_pairs(join: Resolution) -> Pairs:
    """The columns that `a.x = b.y AND ...` sets equal. Empty when the text is anything else."""
    conditions = list(conjuncts(join.tree))
    if not all(isinstance(c, exp.EQ) and join.origin(c.left) and join.origin(c.right) for c in conditions):
        return frozenset()
    return frozenset(frozenset(map(join.origin, (c.this, c.expression))) for c in conditions)
