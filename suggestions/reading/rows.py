"""The rows that a SELECT works on, seen through its subqueries and CTEs down to stored tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from sql_analysis import ColumnName, Resolution, quote_name, spell_table
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.resolution import Block, ColumnEquality, Relation, conjuncts
from sql_check.analysis.expressions import aggregates_in, trail

MAX_NODES = 400  # of one expression, with the subqueries' columns spelled out
MAX_RELATIONS = 30

_RESHAPING = ("group", "distinct", "limit", "qualify", "having", "laterals", "sample")


@dataclass
class SelectedRows:
    """`is_plain` is false where a subquery groups, limits or unites them, or a table is read twice."""

    tables: list[TableName] = field(default_factory=list)
    links: list[ColumnEquality] = field(default_factory=list)
    # Each with the tables whose aggregates it limits, or None for all.
    conditions: list[tuple[exp.Expr, set[TableName] | None]] = field(default_factory=list)
    is_plain: bool = True


def rows_of(block: Block, depth: int = 0) -> SelectedRows:
    rows = SelectedRows(links=list(block.links))
    equalities = {id(link.node) for link in block.links}
    for relation in block.relations:
        if len(rows.tables) > MAX_RELATIONS or depth > MAX_RELATIONS:
            return SelectedRows(is_plain=False)
        inner = _rows_in(relation, depth)
        # What an outer join demands removes no row of the other tables.
        limited = set(inner.tables) if relation.join and relation.join.side else None
        on = conjuncts(relation.join.args.get("on")) if relation.join else ()
        rows.conditions += [(each, tables or limited) for each, tables in inner.conditions]
        rows.conditions += [(each, limited) for each in on if id(each) not in equalities]
        rows.tables += inner.tables
        rows.links += inner.links
        rows.is_plain &= inner.is_plain and not relation.only_filters
    if where := block.select.args.get("where"):
        rows.conditions += [(each, None) for each in conjuncts(where.this) if id(each) not in equalities]
    rows.is_plain &= len(set(rows.tables)) == len(rows.tables)
    return rows


def _rows_in(relation: Relation, depth: int) -> SelectedRows:
    if relation.table:
        return SelectedRows([relation.table.full_name], is_plain=not relation.open)
    if len(relation.blocks) != 1:
        return SelectedRows(is_plain=False)
    [block] = relation.blocks
    if any(map(block.select.args.get, _RESHAPING)) or aggregates_in(block):
        return SelectedRows(is_plain=False)
    return rows_of(block, depth + 1)


def in_stored_columns(node: exp.Expr, found: Resolution) -> exp.Expr | None:
    """A copy whose columns are all stored ones. None if it holds a subquery, a window or an unknown name."""
    holder = exp.Tuple(expressions=[node.copy()])  # so that the root can be replaced too
    pending, size = [(node, holder.expressions[0])], 0
    while pending:
        for original, copy in list(zip(*(each.walk() for each in pending.pop()), strict=True)):
            if (size := size + 1) > MAX_NODES or isinstance(original, exp.Query | exp.Window):
                return None
            if not isinstance(original, exp.Column):
                continue
            binding = found.binding(original)
            if binding is None or binding.output.name.casefold() != original.name.casefold():
                return None
            *_, innermost = trail(binding)
            if binding.output.origin:
                copy.meta["origin"] = binding.output.origin
            elif computed := innermost.output.expression:
                inlined = computed.copy()
                copy.replace(exp.Paren(this=inlined) if _needs_parentheses(computed, copy) else inlined)
                pending.append((computed, inlined))
            else:
                return None
    for parentheses in list(holder.find_all(exp.Paren)):
        if _are_needless(parentheses):
            parentheses.replace(parentheses.this)
    stored: exp.Expr = holder.expressions[0].pop()
    return stored


def _are_needless(parentheses: exp.Paren) -> bool:
    """Looker and Tableau put them around every field, and `(status) = 'paid'` is no other filter."""
    inner, parent = parentheses.this, parentheses.parent
    if isinstance(parent, exp.Dot | exp.Bracket | exp.Interval) or isinstance(inner, exp.Tuple):
        return False
    is_single = isinstance(inner, exp.Column | exp.Literal | exp.Paren | exp.AggFunc | exp.Case | exp.Cast)
    return is_single or isinstance(parent, exp.Sum | exp.Avg | exp.Count | exp.If | exp.Case | exp.Paren)


def _needs_parentheses(inner: exp.Expr, place: exp.Expr) -> bool:
    return isinstance(inner, exp.Binary | exp.Predicate) and not isinstance(
        place.parent, exp.AggFunc | exp.Tuple
    )


def stored_columns(stored: exp.Expr) -> Iterator[ColumnName]:
    return (column.meta["origin"] for column in stored.find_all(exp.Column))


def written_about(table: TableName, stored: exp.Expr, catalog: Catalog) -> str:
    """As an entry about that table writes it."""
    holder = exp.Tuple(expressions=[stored.copy()])
    for column in list(holder.find_all(exp.Column)):
        column.replace(exp.Column(this=exp.Var(this=column_about(table, column.meta["origin"], catalog))))
    return str(holder.expressions[0].sql(catalog.dialect, comments=False))


def column_about(table: TableName, name: ColumnName, catalog: Catalog) -> str:
    own = quote_name(name.column, catalog.dialect)
    return own if name.table == table else f"{spell_table(catalog.by_name[name.table], catalog)}.{own}"
