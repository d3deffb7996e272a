"""What the names in a piece of SQL turned out to mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sqlglot import exp

from sql_analysis.catalog import Table, TableName, WildcardTable

Severity = Literal["error", "warning"]


class ColumnName(NamedTuple):
    table: TableName
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"

    def holds(self, other: "ColumnName") -> bool:
        """Whether the other is this column or field, or is nested in it."""
        return self.table == other.table and f"{other.column}.".casefold().startswith(
            f"{self.column}.".casefold()
        )


@dataclass(frozen=True, slots=True)
class Position:
    """`sql[start:end]` is the text; lines and columns count from 1."""

    start: int
    end: int
    line: int
    column: int

    @classmethod
    def between(cls, sql: str, start: int, end: int) -> "Position":
        return cls(start, end, sql.count("\n", 0, start) + 1, start - sql.rfind("\n", 0, start))

    @classmethod
    def of(cls, sql: str, *nodes: exp.Expr) -> "Position | None":
        """From the first to the last name or literal in the nodes: the parser locates nothing else."""
        located = [part.meta for node in nodes for part in node.walk() if "start" in part.meta]
        if not located:
            return None
        return cls.between(sql, min(at["start"] for at in located), max(at["end"] for at in located) + 1)


@dataclass(frozen=True, slots=True)
class SqlProblem:
    rule: str
    message: str
    position: Position | None = None
    nearest: tuple[str, ...] = ()
    severity: Severity = "error"


@dataclass(frozen=True, slots=True, order=True)
class EquiJoin:
    """Two tables, and the columns that a query sets equal, pair by pair."""

    left: TableName
    left_columns: tuple[str, ...]
    right: TableName
    right_columns: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Output:
    """A column that a table or a query offers."""

    name: str
    origin: ColumnName | None = None  # the stored column, when the values are its own, unchanged
    expression: exp.Expr | None = None  # what a query computes it from
    via: "Binding | None" = None  # the column of an inner relation that it passes on
    named_after: ColumnName | None = None  # the stored column whose name it carries, with no alias between
    mixes: frozenset[ColumnName] = frozenset()  # the stored columns that a UNION puts together in it
    is_element: bool = False  # it is one element of `origin`, which is an array

    @property
    def origins(self) -> frozenset[ColumnName]:
        return frozenset([self.origin]) if self.origin else self.mixes


@dataclass(eq=False)
class Relation:
    """One item of a FROM clause: a table, a subquery, a CTE or a function."""

    name: str
    node: exp.Expr
    outputs: tuple[Output, ...] = ()
    open: bool = False  # it may have columns that are not known here
    table: Table | None = None
    blocks: "tuple[Block, ...]" = ()  # the SELECTs behind a subquery or CTE: several for a UNION
    join: exp.Join | None = None
    lateral: bool = False
    element: Output | None = None  # for the UNNEST of a stored array of records
    merged: set[str] = field(default_factory=set)  # keys of columns that USING gave to an earlier relation

    @property
    def only_filters(self) -> bool:
        """A semi-join or anti-join: its columns exist only in its own ON."""
        return self.join is not None and self.join.kind in ("SEMI", "ANTI")

    @property
    def join_aliases(self) -> list[exp.TableAlias]:
        """Return the aliases of the parenthesised joins that it is in, as `j` in `(a JOIN b) AS j`."""
        aliases, node = [], self.node
        while (parent := node.parent) and not isinstance(parent, exp.Select):
            if isinstance(parent, exp.Subquery) and node.arg_key == "this" and parent.args.get("alias"):
                aliases.append(parent.args["alias"])
            node = parent
        return aliases

    @property
    def has_renamed_columns(self) -> bool:
        """Tell whether an alias lists new names for its columns, which it then takes by their places."""
        return any(alias and alias.columns for alias in (self.node.args.get("alias"), *self.join_aliases))

    @property
    def label(self) -> str:
        return self.table.name if self.table else self.name or "the subquery"


class Binding(NamedTuple):
    relation: Relation
    output: Output


class ColumnEquality(NamedTuple):
    """Two relations' columns that ON, USING or WHERE sets equal."""

    left: Binding
    right: Binding
    node: exp.Expr


@dataclass(eq=False)
class Block:
    """One SELECT."""

    select: exp.Select
    relations: list[Relation] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    links: list[ColumnEquality] = field(default_factory=list)

    def conditions(self) -> Iterator[exp.Expr]:
        """What ON and WHERE demand, split at each AND."""
        for relation in self.relations:
            if relation.join:
                yield from conjuncts(relation.join.args.get("on"))
        for clause in ("prewhere", "where"):
            if found := self.select.args.get(clause):
                yield from conjuncts(found.this)


@dataclass(frozen=True)
class Resolution:
    """`tree` is None when the text is not one read-only query. Copy it before changing it."""

    sql: str
    dialect: str
    tree: exp.Expr | None = None
    problems: tuple[SqlProblem, ...] = ()
    blocks: tuple[Block, ...] = ()
    outputs: tuple[Output, ...] = ()
    bindings: Mapping[int, Binding] = field(default_factory=dict)  # by id() of the node that names a column
    qualifiers: Mapping[int, Relation] = field(default_factory=dict)  # by id() of `o` in `o.total`
    # A column that is followed into a field is bound to that field. These have the column, by the same id().
    holders: Mapping[int, Binding] = field(default_factory=dict)
    accesses: Mapping[int, Binding] = field(default_factory=dict)  # by id() of `(a).b` or `a ->> 'b'`
    preamble: tuple[exp.Expr, ...] = ()  # what a script works out before its query

    @property
    def errors(self) -> list[SqlProblem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def relations(self) -> list[Relation]:
        return [relation for block in self.blocks for relation in block.relations]

    @cached_property
    def tables(self) -> frozenset[TableName]:
        return frozenset(relation.table.full_name for relation in self.relations if relation.table)

    @cached_property
    def columns(self) -> frozenset[ColumnName]:
        """The stored columns and fields that are named. A `*` names none, and `a.b` does not name `a`."""
        linked = (side for block in self.blocks for link in block.links for side in (link.left, link.right))
        return frozenset(output.origin for _, output in (*self.bindings.values(), *linked) if output.origin)

    @cached_property
    def holding_columns(self) -> frozenset[ColumnName]:
        """The stored columns whose fields are named."""
        return frozenset(output.origin for _, output in self.holders.values() if output.origin)

    @cached_property
    def shards(self) -> frozenset[TableName]:
        """All that its wildcard tables read. `tables` has only the last of each."""
        tables = (relation.table for relation in self.relations)
        return frozenset(
            name for table in tables if isinstance(table, WildcardTable) for name in table.shards
        )

    @cached_property
    def joins(self) -> tuple[EquiJoin, ...]:
        pairs: dict[tuple[Relation, TableName, Relation, TableName], set[tuple[str, str]]] = {}
        for link in (link for block in self.blocks for link in block.links):
            one, other = link.left.output.origin, link.right.output.origin
            if one and other:
                ends = sorted([(one, link.left.relation), (other, link.right.relation)], key=_side_order)
                (left, left_relation), (right, right_relation) = ends
                between = (left_relation, left.table, right_relation, right.table)
                pairs.setdefault(between, set()).add((left.column, right.column))
        joins = {
            EquiJoin(left, tuple(a for a, _ in sorted(equal)), right, tuple(b for _, b in sorted(equal)))
            for (_, left, _, right), equal in pairs.items()
        }
        return tuple(sorted(joins))

    def binding(self, node: exp.Expr) -> Binding | None:
        return self.bindings.get(id(node)) or self.accesses.get(id(node))

    def origin(self, node: exp.Expr) -> ColumnName | None:
        """The stored column that a node names, through any subqueries and CTEs."""
        found = self.binding(node)
        return found.output.origin if found else None

    def position(self, *nodes: exp.Expr) -> Position | None:
        return Position.of(self.sql, *nodes)


def _side_order(side: tuple[ColumnName, Relation]) -> tuple[TableName, str]:
    return side[0].table, side[1].name


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    pending = [condition] if condition else []
    while pending:
        node = pending.pop()
        if isinstance(node, exp.And):
            pending += [node.right, node.left]
        elif isinstance(node, exp.Paren):
            pending.append(node.this)
        else:
            yield node
