"""The parts of a query that its result depends on. A subquery's column that nothing reads is not one."""

from collections.abc import Iterator

from sqlglot import exp

from sql_analysis import Resolution
from sql_analysis.resolution import Binding, Block, Output
from sql_check.analysis.expressions import grouping_of
from sql_check.work_limit import spend

_CLAUSES = ("group", "having", "qualify", "order", "distinct")


def live_nodes(root: exp.Expr, found: Resolution) -> Iterator[exp.Expr]:
    """Yield each node that the root's value depends on, through subqueries, CTEs and unions."""
    blocks = {id(block.select): block for block in found.blocks}
    pending: list[exp.Expr | Block] = [root]
    seen = set()
    while pending:
        if id(node := pending.pop()) in seen:
            continue
        seen.add(id(node))
        spend()
        if isinstance(node, Block):  # its rows count, whichever of its columns do
            pending += [*node.conditions(), *filter(None, map(node.select.args.get, _CLAUSES))]
            pending += [inner for relation in node.relations for inner in relation.blocks]
            continue
        yield node
        if block := blocks.get(id(node)):
            pending += [block, *(each for output in block.outputs for each in _expressions_of(output))]
        elif isinstance(node, exp.Column):
            pending += sources_of(node, found)
        else:
            pending += [child for child in node.iter_expressions() if child.arg_key != "with_"]


def sources_of(column: exp.Column, found: Resolution) -> list[exp.Expr]:
    """Return what a subquery computes the column from, or what an alias stands for."""
    if binding := found.binding(column):
        return expressions_behind(binding)
    items = select.expressions if (select := column.parent_select) and not column.table else ()
    return [item.this for item in items if item.alias and item.alias.lower() == column.name.lower()]


def expressions_behind(binding: Binding) -> list[exp.Expr]:
    return [each for _, output in outputs_behind(binding) for each in _expressions_of(output)]


def result_keys(found: Resolution) -> Iterator[tuple[Block, Output]]:
    """Yield the keys of the GROUP BY or DISTINCT that gives the result its rows."""
    pending = [(block, output) for block in _final_blocks(found) for output in block.outputs]
    pending += [
        (block, Output("", expression=key)) for block in _final_blocks(found) for key in grouping_of(block)
    ]
    while pending:
        block, output = pending.pop()
        spend(3)
        node = output.expression
        if node and node.find(exp.AggFunc, exp.Window, exp.Query):
            continue
        distinct = block.select.args.get("distinct")
        if block.select.args.get("group") or (distinct and not distinct.args.get("on")):
            yield block, output
        else:
            bindings = map(found.binding, node.find_all(exp.Column)) if node else [output.via]
            pending += [each for binding in bindings if binding for each in outputs_behind(binding)]


def _final_blocks(found: Resolution) -> list[Block]:
    def is_final(node: exp.Expr) -> bool:
        while isinstance(node.parent, exp.Subquery | exp.SetOperation):
            node = node.parent
        return node is found.tree

    return [block for block in found.blocks if is_final(block.select)]


def _expressions_of(output: Output) -> Iterator[exp.Expr]:
    spend()
    if output.expression:
        yield output.expression
    elif output.via:  # it came through a star
        yield from (each for _, inner in outputs_behind(output.via) for each in _expressions_of(inner))


def outputs_behind(binding: Binding) -> list[tuple[Block, Output]]:
    relation, output = binding
    places = (
        [index for index, each in enumerate(relation.outputs) if each is output] if relation.blocks else []
    )
    return [(block, block.outputs[i]) for block in relation.blocks for i in places if i < len(block.outputs)]
