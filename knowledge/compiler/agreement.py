"""Refuse a group or filter that would mean one thing for one metric, and another for the next.

Orders reach regions through customers, and refunds reach them through stores. Net revenue by `regions.name`
would subtract a store's refunds from a customer's orders. So the routes must end alike: they may differ only
in the key by which each metric's own table gets on the way.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from common.errors import InvalidError
from knowledge.compiler.aggregation import Aggregation
from knowledge.compiler.fragments import own_columns, parse_row_value
from knowledge.compiler.locator import EACH_TABLE
from knowledge.compiler.measures import Formula, Part, measures_in, parts_in
from knowledge.compiler.pins import Route, route_id
from knowledge.compiler.routed import RoutedColumn
from knowledge.compiler.routes import chosen_steps, describe_route, roles_of
from schema_recall.joins import JoinStep

_Reading = tuple[Aggregation, RoutedColumn]


def require_one_meaning(parts: Sequence[Part], aggregations: Sequence[Aggregation]) -> None:
    for formula in (each for part in parts for each in parts_in(part) if isinstance(each, Formula)):
        _require_agreed_filters(formula, aggregations)
    request = aggregations[0].request
    for place, text in enumerate([*request.group_by, *(wanted.column for wanted in request.filters)]):
        readings = [(own, (*own.groups, *own.filtered)[place]) for own in aggregations]
        if not text.startswith(EACH_TABLE):
            _require_agreement(text, readings)


def _require_agreed_filters(formula: Formula, aggregations: Sequence[Aggregation]) -> None:
    measures = set(measures_in(formula)) if formula.filters else set()
    below = [each for each in aggregations if measures.intersection(each.measures)]
    if len(below) < 2:
        return
    warehouse = below[0].warehouse
    named = chosen_steps(formula.joins, warehouse, reviewed=True)
    trees = (parse_row_value(text, warehouse.dialect) for text in formula.filters if text)
    for column in (column for tree in trees for column in own_columns(tree)):
        readings = [(own, own.locate_written(column)) for own in below]
        if not _all_agree(readings, named):
            each_own = "give each of its metrics a filter of its own"
            choose = _ask_to_choose(column.sql(warehouse.dialect), readings, named, each_own)
            raise InvalidError(f"{formula.key}: In its filters, {choose}.")


def _require_agreement(text: str, readings: Sequence[_Reading]) -> None:
    computation, named = readings[0][1].computation, readings[0][0].requested_joins
    if computation and not computation.entry:  # a caller's expression means what its columns do
        for place, first in enumerate(() if computation.is_time else computation.inputs):
            inputs = [(own, at.computation.inputs[place]) for own, at in readings if at.computation]
            _require_agreement(f"{first.table.name}.{first.column.name}", inputs)
    elif not _all_agree(readings, named):
        each_own = f"write {EACH_TABLE}{text} if you mean each table's own"
        raise InvalidError(
            f"{_ask_to_choose(text, readings, named, each_own)}; or ask for the metrics apart."
        )


def _all_agree(readings: Sequence[_Reading], named: Sequence[JoinStep]) -> bool:
    """`named` are the `joins` of the request or the formula that holds the column."""
    return all(_agree(one, other, named) for one, other in combinations(readings, 2))


def _agree(one: _Reading, other: _Reading, named: Sequence[JoinStep]) -> bool:
    (first, ours), (second, theirs) = sorted((one, other), key=lambda reading: len(reading[1].route))
    if not theirs.route and ours.table is not theirs.table:
        return _is_shared_column(one, other)
    if ours.table is not theirs.table or ours.column != theirs.column:
        return False
    if ours.route and first.table is second.table:
        return route_id(ours.route) == route_id(theirs.route) or _are_named(ours.route, theirs.route, named)
    return _end_alike(first, ours.route, theirs.route) or _are_named(ours.route, theirs.route, named)


def _end_alike(shorter: Aggregation, ours: Route, theirs: Route) -> bool:
    ending = theirs[len(theirs) - len(ours) :]
    if route_id(ours) == route_id(ending):
        return True
    if route_id(ours[1:]) != route_id(ending[1:]):
        return False
    if len(ours) == len(theirs):
        return True
    # Its own key leads straight there. Could it also go the other's way, the two ways would be two meanings.
    via = ending[0].start.table
    return via != shorter.table.full_name and shorter.scope.locator.router.has_no_way_by(ours, via)


def _are_named(ours: Route, theirs: Route, named: Sequence[JoinStep]) -> bool:
    """Return whether these joins name both ways, at the place where they meet."""
    pairs = zip(reversed(route_id(ours)), reversed(route_id(theirs)), strict=False)
    meeting = next((pair for pair in pairs if pair[0] != pair[1]), ())
    return set(route_id(tuple(named))).issuperset(meeting)


def _is_shared_column(*readings: _Reading) -> bool:
    """Return whether columns of one name in two tables are known to hold the same thing."""
    if any(located in aggregation.required for aggregation, located in readings):
        return True
    if all(
        own.rows.time_column and own.scope.locator.columns_in(own.rows.time_column) == [at]
        for own, at in readings
    ):
        return True
    ours, theirs = (set(_keys_referred_to(*reading)) for reading in readings)
    return bool(ours & theirs)


def _keys_referred_to(aggregation: Aggregation, located: RoutedColumn) -> Iterator[object]:
    """Yield the column itself, and each that a join sets equal to it."""
    table, name = located.table.full_name, located.column.name
    yield table, name
    for step in aggregation.warehouse.graph.steps_from(table):
        yield from (
            (step.end.table, theirs) for ours, theirs in step.pairs if step.is_to_one and ours == name
        )


def _ask_to_choose(text: str, readings: Sequence[_Reading], named: Sequence[JoinStep], each_own: str) -> str:
    def meaning(aggregation: Aggregation, located: RoutedColumn) -> str:
        way = f" through {describe_route(located.route, aggregation.warehouse)}" if located.route else ""
        return f"{located.table.full_name}.{located.column.name}{way} for {aggregation.key}"

    meanings = {
        (located.table.full_name, route_id(located.route)): (own, located) for own, located in readings
    }
    spellings = dict.fromkeys(name for reading in meanings.values() for name in _spellings(reading[1]))
    choices = _with_one_meaning(spellings, [aggregation for aggregation, _ in readings], named)
    fixes = [f"write {' or '.join(choices)}"] if choices else []
    if not any(located.route for _, located in readings):
        fixes.append(each_own)
    else:
        fixes.append("name each way in `joins` if you mean that")
    return (
        f"{text} would mean {', but '.join(meaning(*reading) for reading in meanings.values())}. "
        f"To say which, {'; or '.join(fixes)}"
    )


def _spellings(located: RoutedColumn) -> Iterator[str]:
    """Yield ways to write the column that say how it is reached."""
    steps: Sequence[JoinStep] = located.route
    name = located.column.name
    yield ".".join([*(step.end.table.name for step in steps), name] if steps else [located.table.name, name])
    if steps and (roles := roles_of(steps[-1])):
        yield f"{steps[-1].start.table.name}.{roles[0]}.{name}"


def _with_one_meaning(
    texts: Iterable[str], aggregations: Sequence[Aggregation], named: Sequence[JoinStep]
) -> list[str]:
    choices: dict[object, str] = {}
    for text in texts:
        try:
            readings = [(aggregation, aggregation.locate(text)) for aggregation in aggregations]
        except InvalidError:
            continue
        if _all_agree(readings, named):
            choices.setdefault(tuple((at.table.full_name, at.route) for _, at in readings), text)
    return list(choices.values())
