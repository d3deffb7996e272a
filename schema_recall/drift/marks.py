"""What the sensitive marks protect today, whatever migrations have run since they were approved."""

from collections.abc import Hashable, Sequence
from functools import cache, partial
from threading import Lock

from cachetools import LRUCache, cached

from governance.models import Publication, Source
from schema_recall.drift.renames import Renames
from schema_recall.drift.replacements import Replacements, fellow_shards, vanished_tables, without
from schema_recall.hooks import SensitiveMark
from sql_analysis import ColumnName, resolve
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.sensitivity import Covered, cover


def covered_by(marks: Sequence[SensitiveMark], source: Source, catalog: Catalog) -> Covered:
    """`catalog` is that of the source's `state`."""
    interrupted = frozenset(_interrupted(marks, source))
    return _covered(source, catalog, frozenset(marks), interrupted, vanished_tables(source))


def _key(source: Source, _: Catalog, *others: Hashable) -> Hashable:
    return source.state.snapshot_id, source.state.generation, others


@cached(LRUCache(maxsize=128), key=_key, lock=Lock())
def _covered(
    source: Source,
    catalog: Catalog,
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
            *_behind_view(mark.name, history, catalog),
        ]
        if mark in interrupted:
            found += history.left_behind(mark.name)
        named = str(mark.name).removesuffix(".")
        reason = f"may have replaced the sensitive {named}, whose owner has yet to decide"
        suspected |= dict.fromkeys(found, reason)
    return cover([mark.name for mark in marks], catalog, suspected, partial(fellow_shards, catalog))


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


def _behind_view(name: ColumnName, history: Replacements, catalog: Catalog) -> set[ColumnName]:
    """Return where the data is now, if the table made way for a view that keeps its old queries working."""
    view = catalog.by_name.get(name.table)
    if not (view and view.definition):
        return set()
    if (former := history.former(name.table)).kind == "view" or not former.columns:
        return set()
    found, waiting = {name}, [name]
    while waiting:
        fresh = _read_for(waiting.pop(), catalog) - found
        found |= fresh
        waiting += fresh
    return found


def _read_for(name: ColumnName, catalog: Catalog) -> set[ColumnName]:
    """Return what a view reads to give this column, or all its columns."""
    view = catalog.by_name.get(name.table)
    if not (view and view.definition):
        return set()
    query = resolve(view.definition, catalog)
    if not name.column:
        return {ColumnName(table, "") for table in query.tables}
    if not (column := view.column(name.column.partition(".")[0])):
        return set()
    origins = dict(
        zip((each.name for each in view.columns), (each.origin for each in query.outputs), strict=False)
    )
    return {origin} if (origin := origins.get(column.name)) else set(query.columns)
