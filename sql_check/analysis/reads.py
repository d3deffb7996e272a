"""Each way that a query reads a table, and what decides which of its rows are kept."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from sql_analysis import Resolution
from sql_analysis.catalog import TableName
from sql_analysis.resolution import Block, Relation, conjuncts
from sql_check.work_limit import spend


@dataclass(frozen=True)
class Read:
    """One way that a table's rows reach the result: its relation, then each subquery around it."""

    table: TableName
    path: tuple[tuple[Block, Relation], ...]

    @property
    def relation(self) -> Relation:
        return self.path[0][1]

    def conditions(self, *, everywhere: bool = False) -> list[exp.Expr]:
        """Return what its rows must meet. Above a LIMIT or a window, that comes too late to count."""
        conditions: list[exp.Expr] = []
        for block, relation in self.path:
            conditions += restricting(block, relation)
            if not everywhere and _compares_rows(block):
                break
        return conditions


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


def is_optional(block: Block, relation: Relation) -> bool:
    """Tell whether an outer join can give NULLs in place of the relation's row."""
    own = block.relations.index(relation)
    sides = [each.join.side if each.join else "" for each in block.relations]
    return sides[own] in ("LEFT", "FULL") or not {"RIGHT", "FULL"}.isdisjoint(sides[own + 1 :])


def restricting_joins(block: Block, relation: Relation) -> Iterator[tuple[Relation, exp.Join]]:
    """The joins that remove this relation's rows. An outer join keeps those of its kept side."""
    spend(len(block.relations))
    own = block.relations.index(relation)
    for index, other in enumerate(block.relations):
        if join := other.join:
            kept = {"LEFT": own < index, "RIGHT": own == index, "FULL": True}.get(join.side, False)
            if not kept or (other.only_filters and own < index):
                yield other, join


def restricting(block: Block, relation: Relation) -> Iterator[exp.Expr]:
    """The block's conditions that remove this relation's rows."""
    for _, join in restricting_joins(block, relation):
        yield from conjuncts(join.args.get("on"))
    for clause in ("prewhere", "where", "having", "qualify"):
        if node := block.select.args.get(clause):
            yield from conjuncts(node.this)


def _compares_rows(block: Block) -> bool:
    select, distinct = block.select, block.select.args.get("distinct")
    if any(map(select.args.get, ("limit", "offset", "qualify"))) or (distinct and distinct.args.get("on")):
        return True
    spend(len(select.expressions))
    return any(
        window.parent_select is select for item in select.expressions for window in item.find_all(exp.Window)
    )
