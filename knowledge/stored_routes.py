"""Read and write the routes that approved metrics keep."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from uuid import UUID

from pydantic import TypeAdapter

from governance.models import Source, Workspace
from knowledge.compiler import TargetWarehouse
from knowledge.compiler.pins import Route, RouteKey
from knowledge.compiler.router import fits_catalog, known_steps
from knowledge.models import RoutePins
from schema_recall.catalogs.changes import same_table
from schema_recall.drift.renames import Renames
from schema_recall.joins import JoinStep
from schema_recall.joins.building import fit_side
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.join import Join, JoinSide

Routes = Mapping[RouteKey, Route]

# Each step is a join, and whether it is walked from left to right.
_JSON = TypeAdapter(list[tuple[RouteKey, list[tuple[Join, bool]]]])


class RouteReader:
    """Reads the pinned routes of one source's metrics."""

    def __init__(self, source: Source, warehouse: TargetWarehouse) -> None:
        self._source = source
        self._warehouse = warehouse

    def of_revision(self, revision_id: UUID) -> Routes:
        """Return the routes under today's names."""
        routes: dict[RouteKey, Route] = {}
        for row in RoutePins.objects.filter(revision=revision_id).order_by("created_at"):
            for key, route in _decoded(row.routes).items():
                start = self._table(key.start, row.created_at)
                goal = key.goal if isinstance(key.goal, str) else self._table(key.goal, row.created_at)
                steps = tuple(self._step(step, row.created_at) for step in route)
                routes.setdefault(RouteKey(start, goal, key.chosen), steps)
        return routes

    @cached_property
    def _renames(self) -> Renames:
        return Renames(self._source)

    def _table(self, name: TableName, since: datetime) -> TableName:
        catalog = self._warehouse.catalog
        if name in catalog.by_name:
            return name
        renamed = self._renames.follow(ColumnName(name, ""), since).table
        table = same_table(renamed, catalog, Catalog(catalog.name, catalog.dialect, ()))
        return table.full_name if table else name

    def _side(self, side: JoinSide, since: datetime) -> JoinSide | None:
        names = (self._renames.follow(ColumnName(side.table, name), since).column for name in side.columns)
        return fit_side(
            JoinSide(side.source, self._table(side.table, since), tuple(names)), self._warehouse.catalog
        )

    def _step(self, step: JoinStep, since: datetime) -> JoinStep:
        """Follow a rename only to a join that is known under the new names, since a rename is a guess."""
        if fits_catalog(step, self._warehouse):
            return step
        start, end = self._side(step.start, since), self._side(step.end, since)
        if not (start and end):
            return step
        alike = [
            other
            for other in known_steps(start.table, self._warehouse)
            if (other.end.table, other.pairs) == (end.table, JoinStep(step.join, start, end).pairs)
            and (other.join.role, bool(other.join.filter)) == (step.join.role, bool(step.join.filter))
        ]
        return alike[0] if len(alike) == 1 else step


def save_routes(workspace: Workspace, by_revision: Iterable[tuple[UUID, Routes]]) -> None:
    rows = (
        RoutePins(workspace=workspace, revision_id=revision_id, routes=_encoded(routes))
        for revision_id, routes in by_revision
    )
    RoutePins.objects.bulk_create(rows, batch_size=500)


def erase_filters(workspace: Workspace, filters: Iterable[str]) -> None:
    """Remove an erased join's text. A route that took that join is refused from then on."""
    erased = set(filters)

    def without_text(step: JoinStep) -> JoinStep:
        return replace(step, join=replace(step.join, filter="FALSE")) if step.join.filter in erased else step

    for row in RoutePins.objects.filter(workspace=workspace, routes__contains='"filter"').iterator():
        routes = _decoded(row.routes)
        kept = {
            key: tuple(map(without_text, route))
            for key, route in routes.items()
            if not any(text in step_id for text in erased for step_id in key.chosen)
        }
        if kept != routes:
            RoutePins.objects.filter(id=row.id).update(routes=_encoded(kept))


def _encoded(routes: Routes) -> str:
    items = [(key, [(step.join, step.is_forward) for step in route]) for key, route in routes.items()]
    return _JSON.dump_json(items, exclude_defaults=True).decode()


def _decoded(text: str) -> dict[RouteKey, Route]:
    def step(join: Join, is_forward: bool) -> JoinStep:
        forward = JoinStep(join, join.left, join.right)
        return forward if is_forward else forward.reversed()

    return {key: tuple(step(*each) for each in steps) for key, steps in _JSON.validate_json(text)}
