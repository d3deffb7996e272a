"""A value that a SELECT can read for each of its rows: a stored column, or one that is worked out."""

from dataclasses import dataclass, field, replace
from typing import Self

from sqlglot import exp

from knowledge.compiler.pins import Route
from knowledge.row_expressions import RowExpression
from sql_analysis.catalog import Column, PathStep, Table

Array = tuple[Route, tuple[PathStep, ...]]


@dataclass(frozen=True, eq=False)
class Computation:
    """How a dimension, a segment or a caller's expression is worked out from one table's row.

    Each `?` in `tree` is numbered, and stands for that one of `inputs`.
    """

    tree: exp.Expr
    inputs: tuple["RoutedColumn", ...]
    entry: RowExpression | None = None
    is_condition: bool = False
    is_time: bool = False  # it is the time of whichever metric reads it


@dataclass(frozen=True)
class RoutedColumn:
    """A column, and the joins that lead to it. One table's column is another value by each route."""

    route: Route
    column: Column
    table: Table = field(compare=False)
    role: str = field(default="", compare=False)  # if it was named by one
    computation: Computation | None = field(default=None, compare=False)

    @property
    def stored(self) -> list["RoutedColumn"]:
        """Return the stored columns that it reads, which is itself unless it is worked out."""
        if not self.computation:
            return [self]
        return [part.after(self.route) for each in self.computation.inputs for part in each.stored]

    @property
    def steps(self) -> Route:
        """Return every join that reading it takes."""
        inputs = self.computation.inputs if self.computation else ()
        return (*self.route, *(step for each in inputs for step in each.steps))

    @property
    def is_to_one(self) -> bool:
        return all(step.is_to_one for step in self.steps)

    @property
    def arrays(self) -> frozenset[Array]:
        """Return those on the way to a nested field, each of which repeats its row."""
        path = self.column.path
        return frozenset((self.route, path[:n]) for n in range(1, len(path)) if path[n - 1].is_array)

    def after(self, route: Route) -> Self:
        return replace(self, route=(*route, *self.route))
