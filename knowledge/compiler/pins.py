"""The routes that a metric keeps, whatever joins are learned after them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from schema_recall.joins import JoinStep
from sql_analysis.catalog import TableName

Route = tuple[JoinStep, ...]


class RouteKey(NamedTuple):
    """What a route answers: where a name leads from a table, given the joins that someone chose."""

    start: TableName
    goal: TableName | str  # a table, or a role
    chosen: frozenset[str] = frozenset()  # each by `step_id`

    @classmethod
    def of_qualifier(cls, start: TableName, word: str) -> Self:
        """Return the key of what a word before a dot means. A column of `start` has an empty route."""
        return cls(start, f"{word.casefold()}.*")


@dataclass
class PinnedRoutes:
    """One metric's routes. Those that a compilation is the first to need are collected in `added`."""

    load: Callable[[], Mapping[RouteKey, Route]] = dict  # called only if a query joins
    added: dict[RouteKey, Route] = field(default_factory=dict)

    @cached_property
    def stored(self) -> Mapping[RouteKey, Route]:
        return self.load()

    def agrees_with(self, other: "PinnedRoutes") -> bool:
        """Return whether the two metrics can share their joins."""
        ours = {(key.start, key.goal): route_id(route) for key, route in reversed(list(self.stored.items()))}
        return all(
            ours.get((key.start, key.goal), route_id(route)) == route_id(route)
            if key not in self.stored
            else route_id(self.stored[key]) == route_id(route)
            for key, route in other.stored.items()
        )


def step_id(step: JoinStep) -> str:
    """Return what tells one step from another, whatever the evidence for it."""
    return f"{step.start.table} {step.end.table} {sorted(step.pairs)} {step.join.filter}"


def route_id(route: Route) -> tuple[str, ...]:
    return tuple(map(step_id, route))
