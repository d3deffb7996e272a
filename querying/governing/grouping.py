"""Keeping `GROUP BY id` valid beside a table's other columns. A subquery in its place has no primary key."""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokens import TokenType

from common.errors import InvalidError
from querying.governing.names import span_of
from sql_analysis import Resolution, quote_name
from sql_analysis.dialects import rules_of
from sql_analysis.resolution import Block, Relation
from sql_check.analysis.expressions import grouping_of
from sql_check.runnable.text import Edit, tokens_of
from sql_check.work_limit import bounded

_WHOLE_ROW = ""


def grouping_edits(found: Resolution, block: Block, relation: Relation, alias: str) -> Iterator[Edit]:
    """Group by the columns that the primary key stood for, and aggregate those that cannot be grouped."""
    rules, table, group = rules_of(found.dialect), relation.table, block.select.args.get("group")
    if not (rules.key_groups_its_table and group and table and table.primary_key):
        return
    with bounded():
        lists = (each.expressions if isinstance(each, exp.Tuple) else [each] for each in grouping_of(block))
        keys = [key.unnest() for each in lists for key in each]
    grouped = {to.output.name for to in map(found.binding, keys) if to and to.relation is relation}
    if not grouped.issuperset(table.primary_key):
        return
    ungroupable = {column.name for column in table.columns if column.type.lower() in rules.ungroupable_types}
    more = set()
    for node in _read_after_grouping(block.select, keys):
        names = _columns_named(node, relation, found) - grouped
        if not (awkward := ungroupable if _WHOLE_ROW in names else ungroupable & names):
            more |= names
        elif node.is_star or _WHOLE_ROW in names:
            raise InvalidError(f"{table.name}.{min(awkward)} cannot be grouped. List the table's columns.")
        else:
            at, (before, _, after) = span_of(found, node), rules.any_value.partition("{x}")
            label = f" AS {quote_name(node.name, found.dialect)}" if node.parent is block.select else ""
            yield from (Edit(at.start, at.start, before), Edit(at.end, at.end, after + label))
    if more:
        tokens = tokens_of(found.sql[: span_of(found, group).start], found.dialect)
        end = [token for token in tokens if token.token_type == TokenType.GROUP_BY][-1].end + 1
        columns = (f"{alias}.{quote_name(name, found.dialect)}" if name else alias for name in sorted(more))
        yield Edit(end, end, f" {', '.join(columns)},")


def _read_after_grouping(select: exp.Select, keys: list[exp.Expr]) -> Iterator[exp.Expr]:
    def is_settled(node: exp.Expr) -> bool:
        return any(node is key for key in keys) or (_is_aggregate(node) and node.parent_select is select)

    later = filter(None, map(select.args.get, ("having", "order", "distinct")))
    for clause in (*select.expressions, *select.args.get("windows", ()), *later):
        yield from (node for node in clause.walk(prune=is_settled) if not is_settled(node))


def _is_aggregate(node: exp.Expr) -> bool:
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    if isinstance(call.parent, exp.Window) and call.arg_key == "this":
        return False
    is_named_so = isinstance(node, exp.Anonymous) and node.name.lower().endswith("_agg")
    return is_named_so or isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def _columns_named(node: exp.Expr, relation: Relation, found: Resolution) -> set[str]:
    if (to := found.holders.get(id(node)) or found.bindings.get(id(node))) and to.relation is relation:
        return {to.output.origin.column} if to.output.origin else set()
    is_named = isinstance(node, exp.Column) and (
        found.qualifiers.get(id(node.args.get("table") or node.this)) is relation
    )
    if (
        node.is_star
        and node.parent is relation.node.parent_select
        and (is_named or isinstance(node, exp.Star))
    ):
        return {output.name for output in relation.outputs}
    return {_WHOLE_ROW} if is_named else set()
