"""Loading sources. PostgreSQL says which version is current; each process keeps the ones it has read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache, lru_cache
from itertools import chain
from threading import Lock
from typing import Generic, TypeVar
from uuid import UUID

from cachetools import LRUCache
from django.db.models import F, OuterRef, QuerySet, Subquery

from governance.access import Actor
from governance.entries.lookup import PlannedSource
from governance.hooks import left_behind_tables
from governance.models import Source
from schema_recall.catalogs import encoding
from schema_recall.catalogs.annotations import Annotation, overlay
from schema_recall.catalogs.left_behind import LEFT_BEHIND, LeftBehindTable, with_left_behind
from schema_recall.catalogs.lineage import PROJECT_TABLES, ModelGraph, ProjectTable
from schema_recall.catalogs.source_data import SourceData, SourceVersion
from schema_recall.catalogs.twins import find_twins
from schema_recall.models import AnnotationSet, QueryShape, Snapshot, SourceDetails, SourceState
from schema_recall.profiles.facts import PROFILE
from schema_recall.usage.counts import Footprint, Usage, tally
from schema_recall.usage.mining import seen_joins, still_in, view_footprints
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.join import Join

CACHED_COLUMNS = 2_000_000
MAX_SHAPES = 20_000  # of a source's query log, the most used

T = TypeVar("T")


class _GenerationCache(Generic[T]):
    """Holds one generation of each snapshot, so that a busy source cannot crowd out the others."""

    def __init__(self, catalog_in: Callable[[T], Catalog]) -> None:
        def size(item: tuple[SourceVersion, T]) -> int:
            return min(CACHED_COLUMNS, 100 + sum(len(table.columns) for table in catalog_in(item[1]).tables))

        self._held: LRUCache[tuple[UUID, UUID | None], tuple[SourceVersion, T]] = LRUCache(
            CACHED_COLUMNS, size
        )
        self._lock = Lock()

    def get(self, version: SourceVersion, load: Callable[[SourceVersion], T]) -> T:
        key = (version.id, version.snapshot_id)
        with self._lock:
            held = self._held.get(key)
        if held is None or held[0] != version:
            held = (version, load(version))
            with self._lock:
                self._held[key] = held
        return held[1]


_catalogs: _GenerationCache[Catalog] = _GenerationCache(lambda catalog: catalog)
_sources: _GenerationCache[SourceData] = _GenerationCache(lambda data: data.catalog)


def source_versions(actor: Actor, at: datetime | None = None) -> list[SourceVersion]:
    """The visible sources by name, in one query."""
    return _versions(Source.objects.filter(workspace=actor.workspace), at)


def source_version(actor: Actor, name: str) -> SourceVersion | None:
    return next(iter(_versions(Source.objects.filter(workspace=actor.workspace, name=name), None)), None)


def catalog_of(source: Source) -> Catalog:
    """Empty if there is none. As with any relation, one `Source` object reads its state only once."""
    return _catalogs.get(_version_of(source), _load_catalog)


def load_source(version: SourceVersion) -> SourceData:
    return _sources.get(version, _load_source)


def views_of(source: Source) -> list[tuple[TableName, Footprint]]:
    """What each view reads and joins."""
    return _views(state_of(source).snapshot_id)


def state_of(source: Source) -> SourceState:
    return getattr(source, "state", None) or SourceState()


def catalog_origin(source: Source) -> str:
    """`connection`, `ddl`, `catalog` or an importer's name; empty while the source has no catalog."""
    return "connection" if hasattr(source, "connection") else state_of(source).origin


def has_own_keys(source: Source) -> bool:
    """Return whether the catalog's keys came from the warehouse, and not from a semantic model of it."""
    return state_of(source).origin in ("connection", "ddl", "catalog")


def annotations_of(source: Source, origin: str | None = None) -> tuple[Annotation, ...]:
    return _annotations(source.id, origin)


def own_catalog(source: Source) -> Catalog:
    """As the warehouse gave it: without samples or annotations, and read afresh."""
    found = SourceState.objects.filter(source=source).values_list("snapshot__structure", flat=True).first()
    details = SourceDetails.objects.filter(source=source).values_list("described", flat=True).first()
    return Catalog(
        source.name, source.dialect, encoding.decode(found or "[]", details or "[]", source.dialect)
    )


def left_behind(source: Source) -> tuple[LeftBehindTable, ...]:
    return tuple(each for each in _left_behind(source.id) if not each.is_restored)


def restored_tables(source: Source) -> tuple[LeftBehindTable, ...]:
    return tuple(each for each in _left_behind(source.id) if each.is_restored)


@left_behind_tables.implement
def left_behind_reasons(source_id: UUID | None) -> dict[TableName, str]:
    return {each.name: str(each) for each in _left_behind(source_id) if not each.is_restored}


def _left_behind(source_id: UUID | None) -> tuple[LeftBehindTable, ...]:
    stored = SourceDetails.objects.filter(source=source_id).values_list("left_behind", flat=True).first()
    return LEFT_BEHIND.validate_json(stored or "[]")


def standing_catalog(source: Source) -> Catalog:
    """Return the source's own catalog, with the tables that were left behind and still stand."""
    return with_left_behind(own_catalog(source), left_behind(source))


def lineage_of(source: Source) -> dict[str, tuple[ProjectTable, ...]]:
    """Return the tables of each project that was imported into the source, by origin."""
    return _lineage(source.id)


@lru_cache(maxsize=8)
def graph_of(version: SourceVersion) -> ModelGraph:
    return ModelGraph(chain(*_lineage(version.id).values()), _catalogs.get(version, _load_catalog))


def _lineage(source_id: UUID) -> dict[str, tuple[ProjectTable, ...]]:
    sets = AnnotationSet.objects.filter(source=source_id).exclude(lineage="[]").order_by("origin")
    return {
        origin: PROJECT_TABLES.validate_json(text) for origin, text in sets.values_list("origin", "lineage")
    }


def built_tables(lineage: Mapping[str, Iterable[ProjectTable]]) -> list[TableName]:
    return [each.name for tables in lineage.values() for each in tables if each.role == "built"]


def planned_source(source: Source, own: Catalog, annotations: Iterable[Annotation]) -> PlannedSource:
    """What entries would be checked against, were this catalog and these annotations stored."""
    annotations = tuple(each for each in annotations if each.table in own.by_name)
    catalog = overlay(own, annotations)

    @cache
    def joins() -> tuple[Join, ...]:
        views = [footprint for _, footprint in view_footprints(own)]
        return seen_joins(catalog, annotations, views, _usage(source.id, catalog))

    return PlannedSource(source, catalog, joins)


def _version_of(source: Source) -> SourceVersion:
    state = state_of(source)
    return SourceVersion(source.id, source.name, source.dialect, state.snapshot_id, state.generation)


def _versions(sources: QuerySet[Source], at: datetime | None) -> list[SourceVersion]:
    snapshot: F | Subquery = F("state__snapshot")
    if at is not None:
        then = Snapshot.objects.filter(source=OuterRef("id"), created_at__lte=at).order_by("-number")
        snapshot = Subquery(then.values("id")[:1])
    rows = sources.order_by("name").values_list("id", "name", "dialect", snapshot, "state__generation")
    return [
        SourceVersion(id_, name, dialect, then_id, generation or 0)
        for id_, name, dialect, then_id, generation in rows
    ]


def _load_catalog(version: SourceVersion) -> Catalog:
    if version.snapshot_id is None:
        return Catalog(version.name, version.dialect, ())
    structure = Snapshot.objects.values_list("structure", flat=True).get(id=version.snapshot_id)
    details = SourceDetails.objects.values_list("described", "sampled", "left_behind")
    described, sampled, left = details.get(source=version.id)
    samples = dict(encoding.SAMPLES.validate_json(sampled))
    tables = (
        encoding.with_samples(t, samples.get(t.full_name))
        for t in encoding.decode(structure, described, version.dialect)
    )
    records = LEFT_BEHIND.validate_json(left)
    reasons = {each.name: str(each) for each in records if not each.is_restored}
    catalog = Catalog(version.name, version.dialect, tuple(tables), reasons)
    return overlay(replace(catalog, twins=find_twins(records, catalog)), _annotations(version.id))


def _load_source(version: SourceVersion) -> SourceData:
    catalog = _catalogs.get(version, _load_catalog)
    if version.snapshot_id is None:
        return SourceData(version, catalog, Usage(), (), ())
    stored, left = SourceDetails.objects.values_list("profile", "left_behind").get(source=version.id)
    # A table that was left behind keeps its joins, in an earlier snapshot and once it is restored.
    former = [
        Annotation(each.name, foreign_keys=each.foreign_keys) for each in LEFT_BEHIND.validate_json(left)
    ]
    annotations = tuple(
        each for each in (*_annotations(version.id), *former) if each.table in catalog.by_name
    )
    views = [footprint for _, footprint in _views(version.snapshot_id)]
    usage = _usage(version.id, catalog)
    profile = PROFILE.validate_json(stored)
    joins = (*seen_joins(catalog, annotations, views, usage), *profile.joins)
    return SourceData(version, catalog, usage, annotations, joins, profile)


def _usage(source_id: UUID, catalog: Catalog) -> Usage:
    shapes = QueryShape.objects.filter(source=source_id).annotate(times=F("logged") + F("in_history"))
    most_used = shapes.order_by("-times", "digest").values_list("footprint", "times")[:MAX_SHAPES]
    counted = ((still_in(catalog, encoding.FOOTPRINT.validate_json(text)), n) for text, n in most_used)
    return tally((footprint, times) for footprint, times in counted if footprint.tables)


def _views(snapshot_id: UUID | None) -> list[tuple[TableName, Footprint]]:
    if snapshot_id is None:
        return []
    return encoding.VIEWS.validate_json(Snapshot.objects.values_list("views", flat=True).get(id=snapshot_id))


def _annotations(source_id: UUID, origin: str | None = None) -> tuple[Annotation, ...]:
    sets = AnnotationSet.objects.filter(source=source_id).order_by("origin")
    if origin is not None:
        sets = sets.filter(origin=origin)
    stored = sets.values_list("annotations", flat=True)
    return tuple(annotation for text in stored for annotation in encoding.ANNOTATIONS.validate_json(text))
