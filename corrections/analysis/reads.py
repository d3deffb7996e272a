"""Each way that a query reads a table, and what decides which of its rows are kept."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from corrections.analysis.effort import spend
from corrections.analysis.shapes import computed, trail
from schema_recall.catalog import TableName
from schema_recall.sql import Resolution
from schema_recall.sql.resolution import Block, Relation, conjuncts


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


def is_tied(read: Read, other: Read, found: Resolution, also: Sequence[exp.Expr] = ()) -> bool:
    """Whether the rows of `other` have a say in which rows of `read` are kept."""
    subtractions = (block.select.find_ancestor(exp.Except, exp.Intersect) for block, _ in read.path)
    conditions = [*read.conditions(), *also, *filter(None, subtractions)]
    # A correlated subquery reads only for the rows that the query around it keeps.
    named, own = set(_named_in(conditions, found)), {block for block, _ in read.path}
    for block in (block for block in found.blocks if block not in own):
        conditions += [c for each in named.intersection(block.relations) for c in _restricting(block, each)]
    pending = [*_named_in(conditions, found), *_selected_in(conditions, found)]
    pending += [each for block, relation in read.path for each in _joined_without_on(block, relation)]
    reached = {relation for _, relation in read.path}
    while pending:
        if (relation := pending.pop()) not in reached:
            reached.add(relation)
            pending += _selected_in((block.select for block in relation.blocks), found)
    if other.relation in reached:
        return True
    around = set(_selected_in(other.conditions(), found))
    return any(relation in around for _, relation in read.path)


def _named_in(conditions: Sequence[exp.Expr], found: Resolution) -> Iterator[Relation]:
    for column in (column for condition in conditions for column in condition.find_all(exp.Column)):
        yield from (step.relation for step in trail(found.binding(column)))
        if (inner := computed(column, found)) is not column:
            yield from _selected_in([inner], found)
            yield from (s.relation for c in inner.find_all(exp.Column) for s in trail(found.binding(c)))


def _selected_in(nodes: Iterable[exp.Expr], found: Resolution) -> list[Relation]:
    """The relations of every SELECT inside the nodes."""
    parts = {id(part) for node in nodes for part in node.walk()}
    spend(len(parts) + len(found.blocks))
    return [relation for block in found.blocks if id(block.select) in parts for relation in block.relations]


def _joined_without_on(block: Block, relation: Relation) -> Iterator[Relation]:
    for other, join in _restricting_joins(block, relation):
        if other.lateral or join.args.get("using") or join.method == "NATURAL":
            yield other
            pairs = ((link.left.relation, link.right.relation) for link in block.links)
            yield from (side for pair in pairs if other in pair for side in pair)


def _restricting_joins(block: Block, relation: Relation) -> Iterator[tuple[Relation, exp.Join]]:
    """The joins that remove this relation's rows. An outer join keeps those of its kept side."""
    spend(len(block.relations))
    own = block.relations.index(relation)
    for index, other in enumerate(block.relations):
        if join := other.join:
            kept = {"LEFT": own < index, "RIGHT": own == index, "FULL": True}.get(join.side, False)
            if not kept or (other.only_filters and own < index):
                yield other, join


def _restricting(block: Block, relation: Relation) -> Iterator[exp.Expr]:
    for _, join in _restricting_joins(block, relation):
        yield from conjuncts(join.args.get("on"))
    for clause in ("prewhere", "where", "having", "qualify"):
        if node := block.select.args.get(clause):
            yield from conjuncts(node.this)
