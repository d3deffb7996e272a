"""Subqueries in and around a SELECT with MEASURE. Only the compiled query reads its rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from operator import is_not

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.computed import measure_key
from sql_analysis import Resolution
from sql_analysis.catalog import Catalog
from sql_analysis.lookup import tables_called
from sql_analysis.resolution import conjuncts

_PLAIN_SELECT = {"expressions", "from_", "joins", "where"}


def uncorrelated(
    found: Resolution, tree: exp.Expr, selects: Sequence[exp.Select], catalog: Catalog
) -> exp.Expr:
    """Return a copy of the tree in which no name crosses into or out of these SELECTs, or else refuse."""
    copy, measuring = tree.copy(), set(map(id, selects))
    _require_unhidden_tables(found, measuring, catalog)
    twins = dict(zip(map(id, tree.walk()), copy.walk(), strict=True))
    for column, crossed, owner in list(_correlated(found, tree)):
        if id(crossed[0]) in measuring and not column.table:
            continue  # a bare name there is its own, such as a dimension
        if measuring.intersection(map(id, crossed)):
            raise InvalidError(
                f"A SELECT with MEASURE cannot read {column.sql(catalog.dialect)} from the query around it. "
                "Group by that column in a CTE, and join the CTE."
            )
        if id(owner) in measuring and not (len(crossed) == 1 and _exists_as_in(twins[id(column)])):
            raise InvalidError(
                f"A subquery in a SELECT with MEASURE cannot read {column.sql(catalog.dialect)} from it. "
                "Write `… IN (SELECT …)`, or put the SELECT in a CTE, and the subquery after it."
            )
    return copy


def selects_around(node: exp.Expr) -> Iterator[exp.Select]:
    """Yield the SELECTs that hold the node, the nearest first."""
    while select := node.parent_select:
        yield (node := select)


def _correlated(
    found: Resolution, tree: exp.Expr
) -> Iterator[tuple[exp.Column, list[exp.Select], exp.Select]]:
    """Yield each column that reads an outer SELECT's row, the SELECTs in between, and that outer one."""
    owners = {relation: block.select for block in found.blocks for relation in block.relations}
    for column in tree.find_all(exp.Column):
        binding = found.binding(column)
        named = (found.qualifiers.get(id(part)) for part in column.parts)
        relation = binding.relation if binding else next(filter(None, named), None)
        if relation in owners and not (column.parent and measure_key(column.parent)):
            owner = owners[relation]
            if crossed := list(takewhile(partial(is_not, owner), selects_around(column))):
                yield column, crossed, owner


def _exists_as_in(column: exp.Expr) -> bool:
    """Rewrite `EXISTS (… WHERE x = column)` as `column IN (SELECT x …)`. Tell whether it had that form."""
    test, select = column.parent, column.parent_select
    if not (isinstance(test, exp.EQ) and select and isinstance(exists := select.parent, exp.Exists)):
        return False
    where = select.args.get("where")
    is_plain = _PLAIN_SELECT.issuperset(clause for clause, value in select.args.items() if value)
    if not (is_plain and any(each is test for each in conjuncts(where and where.this))) or any(
        item.find(exp.Func) for item in select.expressions
    ):
        return False
    select.set("expressions", [test.right if column is test.left else test.left])
    test.replace(exp.true())
    is_in = exp.In(this=column.copy(), query=exp.Subquery(this=select))
    exists.replace(exp.Coalesce(this=is_in, expressions=[exp.false()]))  # EXISTS is never NULL
    return True


def _require_unhidden_tables(found: Resolution, measuring: set[int], catalog: Catalog) -> None:
    """Refuse a subquery's read of a CTE with a table's name, which in compiled SQL would mean the table."""
    for relation in found.relations:
        node = relation.node
        if isinstance(node, exp.Table) and not relation.table and tables_called(node.name, catalog):
            own_cte = node.find_ancestor(exp.CTE)
            outside = {id(each) for each in selects_around(own_cte)} if own_cte else set()
            if (measuring - outside).intersection(map(id, list(selects_around(node))[1:])):
                raise InvalidError(f"The CTE {node.name} has the name of a table. Rename it.")
