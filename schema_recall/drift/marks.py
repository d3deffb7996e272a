"""What the sensitive marks protect today, whatever migrations have run since they were approved."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from threading import Lock

from cachetools import LRUCache, cached

from governance.models import Publication, Source
from schema_recall.catalogs.lineage import ModelGraph, ProjectTable
from schema_recall.catalogs.twins import counterparts
from schema_recall.drift.renames import Renames
from schema_recall.drift.replacements import Replacements, fellow_shards, vanished_tables, without
from schema_recall.hooks import SensitiveMark
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.sensitivity import Covered, cover

Projects = Callable[[], Mapping[str, Sequence[ProjectTable]]]


def covered_by(
    marks: Sequence[SensitiveMark], source: Source, catalog: Catalog, projects: Projects
) -> Covered:
    """`catalog` and `projects` are those of the source's `state`."""
    interrupted = frozenset(_interrupted(marks, source))
    return _covered(source, catalog, projects, frozenset(marks), interrupted, vanished_tables(source))


def _key(source: Source, _catalog: Catalog, _projects: Projects, *others: Hashable) -> Hashable:
    return source.state.snapshot_id, source.state.generation, others


@cached(LRUCache(maxsize=128), key=_key, lock=Lock())
def _covered(
    source: Source,
    catalog: Catalog,
    projects: Projects,
    marks: frozenset[SensitiveMark],
    interrupted: frozenset[SensitiveMark],
    vanished: frozenset[TableName],
) -> Covered:
    renames, since = Renames(source), cache(partial(Replacements, source, without(catalog, vanished)))
    suspected: dict[ColumnName, str] = {}
    for mark in sorted(marks):
        history = since(mark.approved_at)
        found = [
            *history.of(mark.name),
            *renames.successors(mark.name, mark.approved_at),
            *history.behind_view(mark.name),
        ]
        if mark in interrupted:
            found += history.left_behind(mark.name)
        named = str(mark.name).removesuffix(".")
        reason = f"may have replaced the sensitive {named}, whose owner has yet to decide"
        suspected |= dict.fromkeys(found, reason)
    names = [mark.name for mark in marks]
    suspected = _in_twins([*names, *suspected], catalog) | suspected
    graph = ModelGraph(chain.from_iterable(projects().values()), catalog)
    for name, origin in graph.follow([*names, *suspected]).covered.items():
        if name == origin:  # the project marks it, and that holds before anyone has reviewed it
            names.append(name)
        else:
            suspected.setdefault(name, _shared_with(origin))
    covered = [*names, *suspected]
    suspected = _in_copies(covered, graph, catalog) | _in_twins(covered, catalog) | suspected
    return cover(names, catalog, suspected, partial(fellow_shards, catalog))


def _in_twins(names: Sequence[ColumnName], catalog: Catalog) -> dict[ColumnName, str]:
    return {
        each: _shared_with(name)
        for name in names
        for twin in catalog.twins.get(name.table, ())
        for each in counterparts(name, twin, catalog)
    }


def _in_copies(names: Sequence[ColumnName], graph: ModelGraph, catalog: Catalog) -> dict[ColumnName, str]:
    """A renamed model's new table can be built and synced before its project is imported."""
    copies = cache(graph.likely_copies)
    return {
        each: f"may be a copy of the sensitive {str(name).removesuffix('.')}, "
        "and no imported project builds or reads its table"
        for name in names
        for table in copies(name.table)
        for each in counterparts(name, table.full_name, catalog)
    }


def _shared_with(mark: ColumnName) -> str:
    return f"shares its data with the sensitive {str(mark).removesuffix('.')}"


def _interrupted(marks: Sequence[SensitiveMark], source: Source) -> list[SensitiveMark]:
    """Return those whose name went and came back, and that no one has reviewed since."""
    returns = source.changes.filter(healed__overlap=[mark.entry_id for mark in marks])
    unreviewed = {
        entry_id
        for healed, at in returns.values_list("healed", "snapshot__created_at")
        for entry_id in {mark.entry_id for mark in marks}.intersection(healed)
        if not Publication.objects.filter(entry=entry_id, reviewed_at__gt=at).exists()
    }
    return [mark for mark in marks if mark.entry_id in unreviewed]
