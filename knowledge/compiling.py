"""Gather what the compiler needs from a workspace: definitions, the catalog, joins and the calendar."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import cache, lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricQuery, MetricRequest, TargetWarehouse, build_query
from knowledge.compiler.measures import expand, required_groups
from knowledge.compiler.pins import PinnedRoutes, Route, RouteKey
from knowledge.content import DictionaryEntry, Metric
from knowledge.hooks import has_rules
from knowledge.notes import note_for
from knowledge.periods import Calendar
from knowledge.row_expressions import RowExpression
from knowledge.served_notes import schema_notes
from knowledge.stored_routes import RouteReader, Routes
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.joins import JoinGraph, build_graph
from schema_recall.queries import has_own_keys, load_source, source_versions
from schema_recall.queries.restrictions import visible_source_named
from schema_recall.references.fields import Inspector
from sql_analysis import ColumnName, find_table
from sql_analysis.catalog import Catalog
from sql_analysis.join import Join

ROW_COUNT = "row count"  # no entry has a space in its key

# An import inspects thousands of metrics against the same catalog and joins.
_graphs: WeakKeyDictionary[Lookup, dict[str, JoinGraph]] = WeakKeyDictionary()
_added_routes: WeakKeyDictionary[Lookup, dict[str, dict[RouteKey, Route]]] = WeakKeyDictionary()


class SeveralSourcesError(InvalidError):
    pass


def definitions_in(lookup: Lookup, keys: Iterable[str]) -> dict[str, Metric]:
    """These metrics and all that they are built on. Raises KeyError for one that does not exist."""
    found: dict[str, Metric] = {}
    wanted = list(keys)
    while wanted:
        if (key := wanted.pop()) in found:
            continue
        content = lookup.entry(key)
        if content is None:
            raise KeyError(key)
        if not isinstance(content, Metric):
            raise InvalidError(f"{key} is a {content.kind} entry, not a metric.")
        found[key] = content
        wanted += content.builds_on
    return found


def compile_in(
    lookup: Lookup, request: MetricRequest, definitions: Mapping[str, Metric], *, guard: bool = True
) -> tuple[Catalog, MetricQuery]:
    catalog = catalog_for(lookup, definitions)
    if request.source not in (None, catalog.name):
        raise InvalidError(f"These metrics are about {catalog.name}, not {request.source}.")
    if request.filters and catalog.name not in lookup.planned:  # doubts about a filter quote stored values
        catalog = visible_source_named(lookup.actor, catalog.name).catalog
    return catalog, build_query(request, definitions, warehouse_for(lookup, catalog), guard=guard)


def unapproved_metric(
    key: str, source: str | None, table: str, expression: str, **more: Any
) -> dict[str, Metric]:
    """Return an aggregate as the definitions of one metric. Give it a key that no entry can have."""
    return {
        key: Metric.model_construct(
            key=key, title=key, source=source, table=table, expression=expression, **more
        )
    }


def count_by(lookup: Lookup, entry: RowExpression, *, guard: bool = True) -> tuple[Catalog, MetricQuery]:
    """Compile the number of rows that have each of a dimension's or segment's values."""
    return compile_in(lookup, *counting(entry), guard=guard)


def counting(entry: RowExpression) -> tuple[MetricRequest, dict[str, Metric]]:
    """Return the request of `count_by`, and its one definition."""
    request = MetricRequest(group_by=[entry.key]).model_copy(update={"metrics": [ROW_COUNT]})
    return request, unapproved_metric(ROW_COUNT, entry.source, entry.table, "COUNT(*)")


def row_expression_in(lookup: Lookup, catalog: Catalog, name: str) -> RowExpression | None:
    """Return the source's dimension or segment with this key. SQL may have written it in upper case."""
    lookup.preload([name, name.lower()])
    entry = lookup.entry(name) or lookup.entry(name.lower())
    if not (isinstance(entry, RowExpression) and entry.source in (None, catalog.name)):
        return None
    return entry if entry.source or find_table(entry.table, catalog) else None


def warehouse_for(lookup: Lookup, catalog: Catalog) -> TargetWarehouse:
    workspace = lookup.workspace
    calendar = Calendar(workspace.time_zone, workspace.week_start - 1, workspace.fiscal_year_start)

    def is_documented(name: ColumnName) -> bool:
        notes = schema_notes(lookup.actor, lookup.at).on(catalog.name, name.table)
        return any(note.column == name.column for note in notes)

    def definitions_of(key: str) -> dict[str, Metric]:
        try:
            definitions = definitions_in(lookup, [key])
        except KeyError as missing:
            raise InvalidError(f"There is no metric {missing.args[0]}.") from None
        if (other := catalog_for(lookup, definitions).name) != catalog.name:
            raise InvalidError(f"{key} is a metric of {other}, not of {catalog.name}.")
        return definitions

    source = lookup.source(catalog.name)
    unpinned = TargetWarehouse(
        catalog,
        lambda: _graph(lookup, catalog),
        calendar,
        lookup.at,
        is_documented,
        has_own_keys=bool(source and not lookup.in_environment and has_own_keys(source)),
        has_rules=partial(has_rules, lookup, catalog),
        row_expression=partial(row_expression_in, lookup, catalog),
        definitions_of=definitions_of,
    )

    @cache
    def routes_of(key: str) -> PinnedRoutes:
        def load() -> Routes:
            revision_id = lookup.revision_of(key)  # a draft has none, and so takes today's routes
            return RouteReader(source, unpinned).of_revision(revision_id) if source and revision_id else {}

        return PinnedRoutes(load, added_routes(lookup).setdefault(key, {}))

    return replace(unpinned, routes_of=routes_of)


def added_routes(lookup: Lookup) -> dict[str, dict[RouteKey, Route]]:
    """Return, by metric, the routes that this action's compilations were the first to take."""
    return _added_routes.setdefault(lookup, {})


def plainest_request(lookup: Lookup, key: str, definitions: Mapping[str, Metric]) -> MetricRequest:
    """The metric's total, by only the groups that it requires."""

    def has_column(table: str, name: str) -> bool:
        found = find_table(table, catalog_for(lookup, definitions))
        return bool(found and found.column(name))

    groups = required_groups(expand(key, definitions), has_column)
    return MetricRequest(metrics=[key]).model_copy(update={"group_by": groups})


def local_today(lookup: Lookup) -> date:
    return lookup.at.astimezone(ZoneInfo(lookup.workspace.time_zone)).date()


def catalog_for(lookup: Lookup, definitions: Mapping[str, Metric]) -> Catalog:
    catalogs = {}
    for metric in definitions.values():
        if metric.table:
            inspector = Inspector(metric.source, lookup)
            inspector.table("table", metric.table)
            if inspector.catalog is None:
                raise InvalidError(f"It is not clear which source {metric.key} is about. It must name one.")
            catalogs[inspector.catalog.name] = inspector.catalog
    if len(catalogs) > 1:
        names = " and ".join(sorted(catalogs))
        raise SeveralSourcesError(f"One query cannot read both {names}. Ask for each source's metrics apart.")
    if not catalogs:
        raise InvalidError("These formulas are built only on each other, in a cycle.")
    return catalogs.popitem()[1]


def _graph(lookup: Lookup, catalog: Catalog) -> JoinGraph:
    graphs = _graphs.setdefault(lookup, {})
    if catalog.name not in graphs and (planned := lookup.planned.get(catalog.name)):
        graphs[catalog.name] = build_graph(catalog, (*_approved_joins(lookup, catalog), *planned.joins()))
    elif catalog.name not in graphs:
        [version] = (version for version in source_versions(lookup.actor) if version.name == catalog.name)
        graphs[catalog.name] = _built_graph(version, _approved_joins(lookup, catalog))
    return graphs[catalog.name]


def _approved_joins(lookup: Lookup, catalog: Catalog) -> tuple[Join, ...]:
    """Those that are served, and those that would be approved together with the metric."""
    served = schema_notes(lookup.actor, lookup.at).in_source(catalog.name).values()
    entries = (each for each in lookup.batch.values() if isinstance(each, DictionaryEntry) and each.to_table)
    notes = [
        *(note for notes in served for note in notes if note.entry.key not in lookup.batch),
        *(note_for(entry, 0, {catalog.name: catalog}) for entry in entries),
    ]
    return tuple(note.join for note in notes if note and note.join)


@lru_cache(maxsize=16)
def _built_graph(version: SourceVersion, approved: tuple[Join, ...]) -> JoinGraph:
    source = load_source(version)
    return build_graph(source.catalog, (*approved, *source.joins))
