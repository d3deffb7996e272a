"""What the sensitive marks protect today, whatever migrations have run since they were approved."""

from collections.abc import Hashable, Sequence
from functools import cache, partial
from threading import Lock

from cachetools import LRUCache, cached

from governance.models import Publication, Source
from schema_recall.drift.renames import Renames
from schema_recall.drift.replacements import Replacements, fellow_shards, vanished_tables, without
from schema_recall.hooks import SensitiveMark
from sql_analysis import ColumnName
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
            *history.behind_view(mark.name),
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
