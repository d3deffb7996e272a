"""Which tables belong to a table, as an order belongs to its customer and a line to its order."""

from collections.abc import Callable, Collection, Iterable

from common.errors import InvalidError
from schema_recall.joins.graph import JoinGraph
from schema_recall.joins.paths import JoinStep
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.join import Cardinality

# For each table, its many-to-one joins that lead toward the owner. They form no cycle.
Links = dict[TableName, list[JoinStep]]


def links_to(owners: Collection[TableName], graph: JoinGraph, catalog: Catalog) -> Links:
    """Return the links of every table that belongs to one of the owners, nearest first."""
    links: Links = {}
    parents = list(owners)
    for parent in parents:  # it grows as it is read
        above = {*owners, *routes_from([parent], links)}
        for child in sorted(set(graph.neighbours(parent)) - above):
            steps = [s for s in graph.steps_from(child) if s.end.table == parent and _refers(s, catalog)]
            parents += [child] if steps and child not in links else []
            links |= {child: [*links.get(child, ()), *steps]} if steps else {}
    return links


def routes_from(
    starts: Iterable[TableName],
    links: Links,
    choose: Callable[[list[JoinStep]], list[JoinStep]] = list,
) -> Links:
    """Return the links that lead on from these tables. `choose` picks among those of one table."""
    routes: Links = {}
    pending = list(starts)
    while pending:
        if (table := pending.pop()) in links and table not in routes:
            routes[table] = choose(links[table])
            pending += [step.end.table for step in routes[table]]
    return routes


def shortest(steps: list[JoinStep], links: Links) -> list[JoinStep]:
    """Return the steps on the key that is nearest to the owner, or refuse if two keys are equally near."""
    nearest = min(_distance(step.end.table, links) for step in steps)
    chosen = [step for step in steps if _distance(step.end.table, links) == nearest]
    keys = sorted({f"{step.start.table.name}.{step.start.columns[0]}" for step in chosen})
    if len({step.start.columns for step in chosen}) > 1:
        raise InvalidError(
            f"There is more than one way from {steps[0].start.table.name}: {' and '.join(keys)}."
        )
    return chosen


def _distance(table: TableName, links: Links) -> int:
    distance, level = 0, {table}
    while level <= links.keys():
        distance, level = distance + 1, {step.end.table for name in level for step in links[name]}
    return distance


def _refers(step: JoinStep, catalog: Catalog) -> bool:
    """Tell whether the step follows a reference. Two tables with one primary key refer to each other."""
    if step.is_forward or step.join.cardinality is not Cardinality.ONE_TO_ONE:
        return step.is_to_one
    return all(set(s.columns) == set(catalog.by_name[s.table].primary_key) for s in (step.start, step.end))
