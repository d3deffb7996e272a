"""Answer where a table's name or a role leads: as it did before for this metric, or else by today's joins.

Revenue is approved while `orders -> accounts -> customers` is the only way to customers. A join from orders
straight to customers is approved later. `customers.name` still goes through accounts, since the shorter way
would give the same request another figure. Only a join named in `joins` changes that.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.fragments import parse_fragment
from knowledge.compiler.pins import PinnedRoutes, Route, RouteKey, route_id, step_id
from knowledge.compiler.routes import (
    describe,
    describe_route,
    leads_to,
    roles_of,
    route,
    steps_in_role,
    why_it_repeats,
)
from knowledge.compiler.warehouse import TargetWarehouse
from schema_recall.joins import JoinPath, JoinStep
from schema_recall.joins.building import fit_side
from schema_recall.joins.graph import identity
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.join import Evidence
from sql_analysis.lookup import MAX_NEAREST, tables_called

APPROVE_AGAIN = "Approve the metric again"
MAX_NEAREST_TABLES = 30  # whose routes approval pins. Any other is pinned when a request first takes it


class Router:
    def __init__(self, warehouse: TargetWarehouse) -> None:
        self.warehouse = warehouse
        self.warnings: list[str] = []

    def to_table(
        self, start: TableName, end: TableName, chosen: Sequence[JoinStep], *, may_repeat: bool
    ) -> Route:
        key = RouteKey(start, end, frozenset(map(step_id, chosen)))
        try:
            today = route(self.warehouse, start, end, chosen, may_repeat=may_repeat)
        except InvalidError:
            if not any(self._pinned(key, (), chosen)):
                raise
            today = ()
        steps = self._keep(key, today, chosen)
        if not (may_repeat or all(step.is_to_one for step in steps)):
            raise InvalidError(why_it_repeats(JoinPath(steps), self.warehouse, may_repeat=False))
        return steps

    def in_role(self, start: TableName, name: str, chosen: Sequence[JoinStep]) -> JoinStep | None:
        key = RouteKey(start, name.casefold(), frozenset(map(step_id, chosen)))
        steps = steps_in_role(name, self.warehouse, start, chosen)
        today = tuple(steps) if len(steps) == 1 else ()
        if today or any(self._pinned(key, (), chosen)):
            kept = self._keep(key, today, chosen)
            self.keep_qualifier(start, name, kept)
            return kept[0]
        if steps:
            choices = " or ".join(f"`{describe(step, self.warehouse)}`" for step in steps[:MAX_NEAREST])
            raise InvalidError(
                f"{name} could be {choices}. Write the table before it, or name the roles in the dictionary."
            )
        return None

    def keep_qualifier(self, start: TableName, word: str, steps: Route) -> None:
        self._pin(RouteKey.of_qualifier(start, word), steps)

    def meant_by(self, start: TableName, word: str) -> Route | None:
        """Return where the word led when it was first written before a dot, if it ever was."""
        return self._stored(RouteKey.of_qualifier(start, word))

    def was_role(self, start: TableName, word: str) -> bool:
        keys = (key for pins in self.warehouse.pinned for key in pins.stored)
        return any((key.start, key.goal) == (start, word.casefold()) for key in keys)

    def has_no_way_by(self, steps: Route, via: TableName) -> bool:
        """Return whether the route's start could not reach `via`, when that was first asked."""
        start = steps[0].start.table
        key = RouteKey(start, f"not by {via}", frozenset(route_id(steps)))
        if self._stored(key) is None and leads_to(start, via, self.warehouse):
            return False
        self._pin(key, steps)
        return True

    def _stored(self, key: RouteKey) -> Route | None:
        return next((pins.stored[key] for pins in self.warehouse.pinned if key in pins.stored), None)

    def _pin(self, key: RouteKey, steps: Route) -> None:
        for pins in self.warehouse.pinned:
            if key not in pins.stored:
                pins.added.setdefault(key, steps)

    def _keep(self, key: RouteKey, today: Route, chosen: Sequence[JoinStep]) -> Route:
        """Return the pinned route, or else today's, and pin it for each metric that lacks it."""
        pinned = next(self._pinned(key, today, chosen), today)
        if route_id(pinned) == route_id(today) and all(step.is_to_one for step in today):
            steps = today
        else:
            steps = tuple(self._as_known_today(step, today, chosen) for step in pinned)
        if today and route_id(steps) != route_id(today):
            self.warnings.append(
                f"{steps[-1].end.table.name} is reached through {describe_route(steps, self.warehouse)}, as "
                f"it was before {describe_route(today, self.warehouse)} was known. Name that in `joins` to "
                "take it."
            )
        self._pin(key, steps)
        return steps

    def _pinned(self, key: RouteKey, today: Route, chosen: Sequence[JoinStep]) -> Iterator[Route]:
        """Yield the route for just this question, then those that its further choices have no bearing on."""
        stored = [item for pins in self.warehouse.pinned for item in pins.stored.items()]
        yield from (steps for other, steps in stored if other == key)
        for other, steps in stored:
            if other[:2] == key[:2] and other.chosen < key.chosen:
                further = key.chosen - other.chosen - set(route_id(steps))
                entered = {step.end.table for step in steps}
                rivals = (step for step in chosen if step.is_to_one and step.end.table in entered)
                if not further.intersection(map(step_id, (*today, *rivals))):
                    yield steps

    def _as_known_today(self, step: JoinStep, today: Route, chosen: Sequence[JoinStep]) -> JoinStep:
        """Return the step with today's evidence, or refuse one that can no longer be taken."""
        warehouse, wanted = self.warehouse, (step_id(step), step.is_to_one)
        for known in (*chosen, *known_steps(step.start.table, warehouse)):
            if (step_id(known), known.is_to_one) == wanted:
                return known
        if not fits_catalog(step, warehouse):
            join, why = f"the join from {step.start.table.name} to {step.end.table.name}", "uses what is gone"
        elif identity(step.join) in warehouse.graph.refused:
            join, why = f"`{describe(step, warehouse)}`", "the dictionary or the data now contradicts"
        elif step.join.evidence is Evidence.APPROVED:
            join, why = f"`{describe(step, warehouse)}`", "the dictionary no longer serves"
        else:
            return step
        other = f", or name {describe_route(today, warehouse)} in `joins`" if today else ""
        raise InvalidError(f"It was approved with {join}, which {why}. {APPROVE_AGAIN}{other}.")


def nearest_routes(
    start: TableName, chosen: Sequence[JoinStep], warehouse: TargetWarehouse
) -> dict[RouteKey, Route]:
    """Return today's routes to the nearest tables and roles that have exactly one."""
    pins = PinnedRoutes()
    router = Router(replace(warehouse, pinned=(pins,)))

    def steps_from(table: TableName) -> list[JoinStep]:
        steps = (*warehouse.graph.steps_from(table), *chosen)
        return [step for step in steps if step.start.table == table and step.is_to_one]

    tables = [start]
    for table in tables:  # it grows, nearest first
        further = dict.fromkeys(step.end.table for step in steps_from(table) if step.end.table not in tables)
        tables += list(further)[: MAX_NEAREST_TABLES + 1 - len(tables)]
    for table in tables[1:]:
        with suppress(InvalidError):
            steps = router.to_table(start, table, chosen, may_repeat=False)
            if [each.full_name for each in tables_meant(table.name, start, warehouse.catalog)] == [table]:
                router.keep_qualifier(start, table.name, steps)
    for step in steps_from(start)[:MAX_NEAREST_TABLES]:
        for role in roles_of(step):
            if not tables_called(role, warehouse.catalog):
                with suppress(InvalidError):
                    router.in_role(start, role, chosen)
    return pins.added


def tables_meant(text: str, home: TableName, catalog: Catalog) -> Sequence[Table]:
    """Return the tables of that name. Where two schemas have one, that of `home` is meant."""
    nearby = [table for table in catalog.find(text) if table.full_name[:2] == home[:2]]
    return nearby if len(nearby) == 1 else tables_called(text, catalog)


def known_steps(start: TableName, warehouse: TargetWarehouse) -> Iterator[JoinStep]:
    """Yield every way out of the table, even those that only narrow another."""
    for join in warehouse.graph.joins_of(start):
        forward = JoinStep(join, join.left, join.right)
        yield from (step for step in (forward, forward.reversed()) if step.start.table == start)


def fits_catalog(step: JoinStep, warehouse: TargetWarehouse) -> bool:
    """Return whether the catalog still has every table and column that the step reads."""
    join, catalog = step.join, warehouse.catalog
    if not all(fit_side(side, catalog) == side for side in (join.left, join.right)):
        return False
    for column in parse_fragment(join.filter, catalog.dialect).find_all(exp.Column) if join.filter else ():
        side = join.left if join.is_on_left(column) else join.right
        table = catalog.table(side.table)
        if not (table and table.column((side.parts_after_table(column) or column.parts)[0].name)):
            return False
    return True
