"""The tables that a rule or a row policy filters, and the joins by which it gets to them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from common.errors import InvalidError
from schema_recall.catalogs.twins import with_twins
from schema_recall.joins import JoinGraph, JoinStep
from schema_recall.joins.belonging import Links, links_to, routes_from, shortest
from schema_recall.joins.families import with_members
from sql_analysis import ColumnName, Resolution, find_table
from sql_analysis.catalog import Catalog, Table, TableName, WildcardTable
from sql_analysis.lookup import did_you_mean, nearest_tables


@dataclass(frozen=True)
class Reach:
    """The tables in `own` are filtered by the condition itself, and the others through `links`.

    `tables` maps each of them to the one that it follows: itself, unless it is a partition or a shard.
    """

    own: frozenset[TableName] = frozenset()
    tables: dict[TableName, TableName] = field(default_factory=dict)
    links: Links = field(default_factory=dict)


def own_tables(table: Table, catalog: Catalog) -> frozenset[TableName]:
    """Return the table with its partitions, shards and twins."""
    names = table.shards if isinstance(table, WildcardTable) else [table.full_name]
    return frozenset(with_members(with_twins({name: name for name in names}, catalog), catalog))


def reach_of(
    table: Table,
    applies_to: Sequence[str],
    catalog: Catalog,
    links: Callable[[Collection[TableName]], Links],
    *,
    is_policy: bool,
    approved_on: Collection[ColumnName] = (),
) -> Reach:
    """Return what is filtered. A rule keeps to the joins it was `approved_on`, and a policy takes all."""
    own = own_tables(table, catalog)
    if not (applies_to or is_policy):
        return Reach(own, {name: name for name in own})
    known, listed = links(own), [_listed(text, catalog) for text in applies_to]
    for name, column in listed:
        if name not in own and not any(column in ("", *step.start.columns) for step in known.get(name, ())):
            raise InvalidError(
                f"No many-to-one join leads from {name.name}{column and f'.{column}'} to {table.name}. "
                "Approve one first."
            )

    def choose(steps: list[JoinStep]) -> list[JoinStep]:
        named = [s for s in steps if any((s.start.table, column) in listed for column in s.start.columns)]
        try:
            return named or (steps if is_policy else _approved(steps, approved_on) or shortest(steps, known))
        except InvalidError as choices:
            raise InvalidError(f"{choices} List the one to follow, or both.") from choices

    starts = [name for name, _ in listed if name not in own] if applies_to else list(known)
    tables = with_twins(with_members(starts, catalog), catalog) | {name: name for name in own}
    return Reach(own, tables, routes_from(starts, known, choose))


def lookups_of(
    condition: Resolution,
    table: Table,
    catalog: Catalog,
    graph: Callable[[], JoinGraph],
    approved_on: Collection[ColumnName] = (),
) -> list[JoinStep]:
    """Return the joins, in order, to the other tables that the condition names outside a subquery."""
    steps: dict[TableName, JoinStep] = {}
    for other in (each.table for each in condition.blocks[0].relations[1:] if each.table):
        known, at = links_to([other.full_name], graph(), catalog), table.full_name
        advice = f"Write the test of {other.name} as a subquery."
        if at not in known:
            raise InvalidError(f"No many-to-one join leads from {table.name} to {other.name}. {advice}")
        while at in known:
            try:
                step, *_ = shortest(_approved(known[at], approved_on) or known[at], known)
            except InvalidError as choices:
                raise InvalidError(f"{choices} {advice}") from choices
            at = steps.setdefault(step.end.table, step).end.table
    return list(steps.values())


def require_row_condition(condition: Resolution) -> None:
    """Refuse what cannot stand in a WHERE clause."""
    assert condition.tree
    for node in condition.tree.find_all(exp.AggFunc, exp.Window, exp.Placeholder, exp.Parameter):
        if isinstance(node, exp.Placeholder | exp.Parameter):
            raise InvalidError("The condition cannot hold a parameter.")
        if not node.find_ancestor(exp.Select):
            raise InvalidError("The condition tests one row, so an aggregate or a window needs a subquery.")


def columns_of(step: JoinStep) -> set[ColumnName]:
    return {ColumnName(side.table, name) for side in (step.start, step.end) for name in side.columns}


def _approved(steps: list[JoinStep], approved_on: Collection[ColumnName]) -> list[JoinStep]:
    return [step for step in steps if columns_of(step).issubset(approved_on)]


def _listed(text: str, catalog: Catalog) -> ColumnName:
    """Read `orders`, or `orders.billing_id` to say which key leads on."""
    if table := find_table(text, catalog):
        return ColumnName(table.full_name, "")
    name, _, column_name = text.rpartition(".")
    if (table := find_table(name, catalog)) and (column := table.column(column_name.strip('"`[]'))):
        return ColumnName(table.full_name, column.name)
    nearest = nearest_tables(column_name, catalog)
    raise InvalidError(f"{catalog.name} has no table or column {text}.{did_you_mean(nearest)}")
