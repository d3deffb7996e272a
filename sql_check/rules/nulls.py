"""The ways in which NULL silently takes rows out of a result."""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog
from sql_analysis.resolution import Binding, Block, Relation
from sql_check.analysis.expressions import aggregates_in, bare, excerpt, is_null_test, relations_in, trail
from sql_check.analysis.grain import Grain
from sql_check.analysis.keys import Keys
from sql_check.findings import Finding

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)

HasNulls = Callable[[ColumnName], bool | None]  # None where the data has not been read


def null_comparisons(found: Resolution) -> Iterator[Finding]:
    for node in found.tree.find_all(*_COMPARISONS, exp.In, exp.Case) if found.tree else ():
        if isinstance(node, exp.Case):
            values = [branch.this for branch in node.args["ifs"] if node.this]
        else:
            values = node.expressions if isinstance(node, exp.In) else list(node.iter_expressions())
        if any(isinstance(bare(value), exp.Null) for value in values):
            message = (
                f"{excerpt(node, found)} compares with NULL, and such a comparison is never true. "
                "Write IS NULL or IS NOT NULL."
            )
            yield Finding("null-comparison", message, found.position(node), severity="warning")


def nullable_exclusions(found: Resolution, catalog: Catalog, has_nulls: HasNulls) -> Iterator[Finding]:
    for block in found.blocks:
        if len(block.outputs) == 1 and _is_excluded(block.select):
            column = block.outputs[0].via
            origin = column.output.origin if column else None
            if (
                column
                and origin
                and has_nulls(origin) is not False
                and _can_be_null(column, block, found, catalog)
            ):
                message = (
                    f"NOT IN matches no row at all if a single {_short(column)} is NULL. "
                    f"Use NOT EXISTS, or add {column.output.name} IS NOT NULL to the subquery."
                )
                position = found.position(*block.select.expressions)
                yield Finding("not-in-nullable", message, position, severity="warning")


def nullable_joins(found: Resolution, keys: Keys, catalog: Catalog, has_nulls: HasNulls) -> Iterator[Finding]:
    for block in found.blocks:
        totals = [each for each in aggregates_in(block) if isinstance(each, exp.Sum | exp.Count)]
        totals = [each for each in totals if not each.find_ancestor(exp.Having, exp.Order)]
        if not totals or block.select.args.get("limit"):  # the top few are not meant to add up
            continue
        grain = Grain(block, found, keys)
        for link in block.links:
            for key, target in (link[:2], link[1::-1]):
                own, other = key.output.origin, target.output.origin
                if (
                    own
                    and has_nulls(own)
                    and other in keys.references.get(own, ())
                    and _can_be_null(key, block, found, catalog, joins_count=False)
                    and _only_adds_columns(target.relation, key.relation, totals, grain)
                ):
                    message = (
                        f"This join leaves the rows whose {_short(key)} is NULL out of "
                        f"{excerpt(totals[0], found)}. To keep them, use LEFT JOIN."
                    )
                    yield Finding("nullable-join", message, found.position(link.node), severity="warning")


def _is_excluded(select: exp.Expr) -> bool:
    node = select
    while isinstance(node.parent, exp.Subquery | exp.Union):
        node = node.parent
    if isinstance(node.parent, exp.All):
        return isinstance(node.parent.parent, exp.NEQ)
    if node.arg_key != "query" or not isinstance(test := node.parent, exp.In):
        return False
    outer = test.parent
    while isinstance(outer, exp.Paren):
        outer = outer.parent
    return isinstance(outer, exp.Not) or bool(test.args.get("negate"))


def _can_be_null(
    column: Binding, block: Block, found: Resolution, catalog: Catalog, *, joins_count: bool = True
) -> bool:
    """A stored column can, unless it is declared otherwise or a condition on its way here tests it."""
    if not (origin := column.output.origin):
        return False
    table = catalog.by_name[origin.table]
    stored = table.column(origin.column)
    if origin.column in table.primary_key or (stored and stored.not_null):
        return False
    blocks = [block, *(inner for step in trail(column) for inner in step.relation.blocks)]
    for each in blocks:
        links = set() if joins_count else {id(link.node) for link in each.links}
        for condition in each.conditions():
            keeps_nulls = is_null_test(condition) and not condition.args.get("negate")
            is_test = id(condition) not in links and not keeps_nulls
            if is_test and not isinstance(condition, exp.Or) and _names(condition, origin, found):
                return False
    return True


def _names(condition: exp.Expr, column: object, found: Resolution) -> bool:
    nodes = condition.walk(prune=lambda node: isinstance(node, exp.Query | exp.Coalesce))
    return any(found.origin(node) == column for node in nodes)


def _only_adds_columns(target: Relation, home: Relation, totals: Sequence[exp.Expr], grain: Grain) -> bool:
    """The join is an inner one that is not there to choose rows, or to give what is added up."""
    block, found = grain.block, grain.found
    beyond = {target}
    for _ in block.relations:
        ends = ({link.left.relation, link.right.relation} for link in block.links)
        beyond |= {end for pair in ends if pair & beyond and home not in pair for end in pair}
    if any(relation.join and (relation.join.side or relation.only_filters) for relation in (home, target)):
        return False
    if not target.table or not beyond <= grain.fixed_by([home], per_group=False):
        return False
    links = {id(link.node) for link in block.links}
    choosing = [each for each in block.conditions() if id(each) not in links]
    choosing += filter(None, [block.select.args.get("having")])
    return not any(relations_in(node, block, found) & beyond for node in (*choosing, *totals))


def _short(column: Binding) -> str:
    origin = column.output.origin
    return f"{origin.table.name}.{origin.column}" if origin else column.output.name
