"""Fix the routes that a metric is approved with, so that later knowledge never changes its figures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from uuid import UUID

from django.utils import timezone

from common.errors import InvalidError
from governance.access import Actor, acting, lock_knowledge
from governance.content import Content
from governance.entries.lookup import Lookup
from governance.models import Publication, Workspace
from governance.queries import unended
from knowledge.compiler import MetricRequest, TargetWarehouse
from knowledge.compiler.pins import route_id
from knowledge.compiler.router import APPROVE_AGAIN, nearest_routes
from knowledge.compiler.routes import chosen_steps, describe_route
from knowledge.compiling import (
    added_routes,
    catalog_for,
    compile_in,
    count_by,
    definitions_in,
    local_today,
    plainest_request,
    warehouse_for,
)
from knowledge.content import Metric
from knowledge.row_expressions import RowExpression
from knowledge.stored_routes import RouteReader, Routes, save_routes

_MOST_WARNINGS = 3


def pin_routes(actor: Actor, publications: Sequence[Publication]) -> None:
    """Pin each metric's own routes, and those to the tables that a request is likely to name."""
    metrics = {
        each.revision_id: content
        for each in publications
        if isinstance(content := each.revision.content, Metric)
    }
    others = {
        e.revision_id: content
        for e in publications
        if isinstance(content := e.revision.content, RowExpression)
    }
    if not (metrics or others):
        return
    drafts: dict[UUID, Content] = {**metrics, **others}
    lookup = Lookup(actor, batch=drafts.values())
    for entry in others.values():
        added_routes(lookup).setdefault(entry.key, {})
        with suppress(InvalidError):
            count_by(lookup, entry, guard=False)
    nearest: dict[tuple[object, ...], Routes] = {}  # many metrics share a table
    for metric in metrics.values():
        added = added_routes(lookup).setdefault(metric.key, {})
        with suppress(InvalidError, KeyError):  # what cannot be compiled has no routes to keep
            definitions = definitions_in(lookup, [metric.key])
            if metric.table:
                if (home := (metric.source, metric.table, metric.joins)) not in nearest:
                    nearest[home] = _nearest(metric, warehouse_for(lookup, catalog_for(lookup, definitions)))
                added |= nearest[home]
            for request in _defining_requests(lookup, metric, definitions):
                compile_in(lookup, request, definitions, guard=False)
    keep_added_routes(lookup, {each.key: revision_id for revision_id, each in drafts.items()})


def keep_added_routes(lookup: Lookup, drafts: Mapping[str, UUID] | None = None) -> None:
    """Store the routes that were taken for the first time. `drafts` has the revisions of the batch."""
    added = added_routes(lookup)
    served = (lookup.publication(key) for key, routes in added.items() if routes and key not in lookup.batch)
    revisions = {each.entry.key: each.revision_id for each in served if each} | dict(drafts or {})
    if revisions:
        save_routes(lookup.actor.workspace, ((id_, added[key]) for key, id_ in revisions.items()))


def pin_earlier_approvals() -> None:
    """Pin the metrics that a release without pins approved, to the routes that they have now."""
    for workspace in Workspace.objects.all():
        with acting(Actor.system(workspace)) as system:
            lock_knowledge(system)
            unpinned = unended(system, timezone.now()).filter(entry__kind="metric", revision__route_pins=None)
            for versions in _one_for_each_entry(unpinned.order_by("starts_at")):
                pin_routes(system, versions)


def changed_routes(metric: Metric, lookup: Lookup) -> Iterator[str]:
    """Yield a warning for each table that this draft would reach in another way than the live version."""
    if not (metric.table and metric.key in lookup.batch and (live := lookup.publication(metric.key))):
        return
    catalog = catalog_for(lookup, {metric.key: metric})
    if not (source := lookup.source(catalog.name)):
        return
    warehouse = warehouse_for(lookup, catalog)
    kept = RouteReader(source, warehouse).of_revision(live.revision_id)
    today = {**_nearest(metric, warehouse), **added_routes(lookup).get(metric.key, {})} if kept else {}
    changed = {
        route: kept[key]
        for key, route in today.items()
        if route and kept.get(key) and route_id(route) != route_id(kept[key])
    }
    for route, former in list(changed.items())[:_MOST_WARNINGS]:
        with suppress(KeyError):  # a table of the former route is gone, which is why it changes
            yield (
                f"Version {live.revision.number} reaches {route[-1].end.table.name} through "
                f"{describe_route(former, warehouse)}. This one would go through "
                f"{describe_route(route, warehouse)}, which can change its figures."
            )


def lost_route(key: str, lookup: Lookup) -> str | None:
    """Return why the served metric's own joins can no longer be taken, if they cannot."""
    try:
        definitions = definitions_in(lookup, [key])
        for request in _defining_requests(lookup, definitions[key], definitions):
            compile_in(lookup, request, definitions, guard=False)
    except (InvalidError, KeyError) as refusal:
        return str(refusal).removeprefix(f"{key}: ") if APPROVE_AGAIN in str(refusal) else None
    return None


def _nearest(metric: Metric, warehouse: TargetWarehouse) -> Routes:
    start = warehouse.table(metric.table or "").full_name
    return nearest_routes(start, chosen_steps(metric.joins, warehouse, reviewed=True), warehouse)


def _defining_requests(
    lookup: Lookup, metric: Metric, definitions: Mapping[str, Metric]
) -> Iterator[MetricRequest]:
    """Yield requests that take every join of the definition. Only a dotted name needs one."""
    texts = (metric.expression, metric.time_column, *metric.filters, *metric.balance_per)
    others = (*metric.required_group_by, *metric.entity, *metric.conversion_entity)
    if any("." in text for text in (*texts, *others) if text):
        total, today = plainest_request(lookup, metric.key, definitions), local_today(lookup)
        yield total
        yield total.model_copy(update={"start": today, "end": today})


def _one_for_each_entry(publications: Iterable[Publication]) -> list[list[Publication]]:
    """Split them up, since an entry can have a current version and scheduled ones."""
    rounds: list[dict[UUID, Publication]] = []
    for publication in publications:
        if all(publication.entry_id in each for each in rounds):
            rounds.append({})
        next(each for each in rounds if publication.entry_id not in each)[publication.entry_id] = publication
    return [list(each.values()) for each in rounds]
