"""Columns that are neither grouped nor aggregated, where the warehouse refuses that."""

from collections.abc import Iterator

from sqlglot import exp

from sql_analysis import Resolution
from sql_analysis.dialects import rules_of
from sql_analysis.resolution import Binding, Block, Severity
from sql_check.analysis.expressions import excerpt, grouping_of
from sql_check.findings import Finding

_GROUPINGS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)
# The parser does not know every aggregate as one, so only what is certainly no aggregate is looked into.
_PLAIN = (
    exp.Alias,
    exp.Paren,
    exp.Binary,
    exp.Unary,
    exp.Predicate,
    exp.Case,
    exp.If,
    exp.Cast,
    exp.Coalesce,
)
_PLAIN_CALLS = (exp.Round, exp.Lower, exp.Upper, exp.Concat, exp.Extract, exp.DateTrunc, exp.TimestampTrunc)
_CLAUSES = (exp.Having, exp.Order, exp.Ordered)


def ungrouped_columns(found: Resolution) -> Iterator[Finding]:
    for block in found.blocks if rules_of(found.dialect).refuses_ungrouped_columns else ():
        group = block.select.args.get("group")
        if (group and group.args.get("all")) or not (group or _has_aggregate(block, found)):
            continue
        grouping = [inner for node in grouping_of(block) for inner in _members(node, block)]
        whole = {found.binding(node) for node in grouping}
        inside = {found.binding(column) for node in grouping for column in node.find_all(exp.Column)}
        if None in inside or any(node.is_int for node in grouping) or block.select.is_star:
            continue  # what is grouped by cannot be told
        merged = {side for link in block.links if not isinstance(link.node, exp.EQ) for side in link[:2]}
        for column in _loose_columns(block):
            binding = found.binding(column)
            if not binding or binding.relation not in block.relations or binding in merged:
                continue
            is_alone = isinstance(column.parent, exp.Select | exp.Alias)
            is_grouped = any(_covers(each, binding) for each in (whole if is_alone else inside) if each)
            if not is_grouped and (severity := _severity(binding, whole, found)):
                message = (
                    f"{excerpt(column, found)} is neither grouped nor aggregated. "
                    "Add it to GROUP BY, or put it in an aggregate."
                )
                yield Finding("ungrouped-column", message, found.position(column), severity=severity)
                break


def _covers(grouped: Binding, used: Binding) -> bool:
    """The same column, or a record that holds the field."""
    outer, inner = (f"{each.output.name}.".casefold() for each in (grouped, used))
    return grouped.relation is used.relation and inner.startswith(outer)


def _members(node: exp.Expr, block: Block) -> Iterator[exp.Expr]:
    yield node
    if isinstance(node, exp.Column) and not node.table:  # inside ROLLUP or CUBE, it may be an alias
        named = (item for item in block.select.expressions if item.alias.lower() == node.name.lower())
        yield from (item.unalias() for item in named)
    if isinstance(node, _GROUPINGS):
        for inner in node.iter_expressions():
            yield from _members(inner, block)


def _plain_parts(node: exp.Expr) -> Iterator[exp.Expr]:
    plain = (*_PLAIN, *_PLAIN_CALLS, *_CLAUSES)  # CORR is both an aggregate and a Binary
    return node.walk(prune=lambda part: isinstance(part, exp.AggFunc) or not isinstance(part, plain))


def _has_aggregate(block: Block, found: Resolution) -> bool:
    parts = (part for item in block.select.expressions for part in _plain_parts(item))
    for aggregate in (part for part in parts if isinstance(part, exp.AggFunc | exp.Filter)):
        bindings = [found.binding(column) for column in aggregate.find_all(exp.Column)]
        if not bindings or any(each and each.relation in block.relations for each in bindings):
            return True  # one over an outer query's columns alone belongs to that query
    return False


def _loose_columns(block: Block) -> Iterator[exp.Column]:
    select = block.select
    aliases = {item.alias.lower() for item in select.expressions}
    for clause in filter(None, (*select.expressions, select.args.get("having"), select.args.get("order"))):
        for part in _plain_parts(clause):
            if isinstance(part, exp.Column) and (part.table or part.name.lower() not in aliases):
                yield part


def _severity(binding: Binding, grouped: set[Binding | None], found: Resolution) -> Severity | None:
    """PostgreSQL takes a table's other columns once its primary key is grouped."""
    table = binding.relation.table
    own = {each.output.name for each in grouped if each and each.relation is binding.relation}
    if not (rules_of(found.dialect).key_groups_its_table and table and own):
        return "error"
    if not table.primary_key:
        return "warning"  # the catalog may lack the key
    return None if own.issuperset(table.primary_key) else "error"
