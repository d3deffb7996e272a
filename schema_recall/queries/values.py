"""Finding stored values. Each process keeps the indexes that it has loaded."""

from collections.abc import Callable, Collection, Iterable
from threading import Lock

from cachetools import LRUCache
from pydantic import BaseModel, ConfigDict, Field

from governance.access import Actor, seeing_all
from governance.content import Name
from governance.queries import source_named
from schema_recall.catalogs.encoding import is_protected
from schema_recall.catalogs.source_data import SourceData
from schema_recall.models import SourceDetails
from schema_recall.profiles.values import FoundValue, ValueIndex
from schema_recall.queries.connections import sensitive_columns
from schema_recall.queries.restrictions import visible_source_named
from sql_analysis import ColumnName, spell_table

CACHED_VALUES = 1_000_000
MAX_FOUND = 20

_indexes: LRUCache[object, ValueIndex] = LRUCache(
    CACHED_VALUES, lambda index: min(100 + len(index.values), CACHED_VALUES)
)
_lock = Lock()


class ValueSearch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: Name = Field(min_length=1, description="A name or part of one, in any case.")


class StoredValue(BaseModel):
    table: str
    column: str
    value: str = Field(description="As it is stored.")


def find_values(actor: Actor, source: str, query: str) -> list[StoredValue]:
    """Among the profiled names, and the values that the catalog lists. It never calls a warehouse."""
    data = visible_source_named(actor, source)
    indexes = (*_profiled([data]).values(), _listed(data))
    with seeing_all(actor) as system:  # a project's own lists of values are kept, whatever is marked
        protected = sensitive_columns(system, source_named(system, source))
    matches = (each for i in indexes for each in i.search(query) if not is_protected(protected, *each.column))
    found = sorted(_still_there(data, matches), key=lambda each: -each.score)
    return [
        StoredValue(
            table=spell_table(data.catalog.by_name[name.table], data.catalog), column=name.column, value=value
        )
        for name, value in list(dict.fromkeys(each[:2] for each in found))[:MAX_FOUND]
    ]


def values_mentioned(sources: Collection[SourceData], text: str) -> dict[str, list[FoundValue]]:
    """By source. It takes no query, unless an index has to be loaded, and then one."""
    by_name = {data.version.name: data for data in sources}
    return {
        name: _still_there(by_name[name], index.mentioned_in(text))
        for name, index in _profiled(sources).items()
    }


def _profiled(sources: Collection[SourceData]) -> dict[str, ValueIndex]:
    stored = _stored(sources)
    return {
        data.version.name: _unrestricted(index, data)
        for data in sources
        if (index := stored.get(data.version.name))
    }


def _unrestricted(index: ValueIndex, data: SourceData) -> ValueIndex:
    if not data.restricted:
        return index
    key = ("profiled", data.version, data.restricted)
    return _kept(key, lambda: index.only(data.catalog.by_name.keys() - data.restricted))


def _stored(sources: Collection[SourceData]) -> dict[str, ValueIndex]:
    keys = {
        data.version: (data.version.id, data.profile.values_digest)
        for data in sources
        if data.profile.values_digest
    }
    with _lock:
        found = {version.name: _indexes[key] for version, key in keys.items() if key in _indexes}
    if missing := {version.id: version for version in keys if version.name not in found}:
        for id_, profile, stored in SourceDetails.objects.filter(source__in=missing).values_list(
            "source", "profile", "value_index"
        ):
            key = keys[missing[id_]]
            if key[1] in profile:  # or a sync has replaced it meanwhile
                index = found[missing[id_].name] = ValueIndex.from_bytes(bytes(stored))
                with _lock:
                    _indexes[key] = index
    return found


def _listed(data: SourceData) -> ValueIndex:
    def build() -> ValueIndex:
        columns = ((table, column) for table in data.catalog.tables for column in table.columns_and_fields)
        return ValueIndex.of({ColumnName(t.full_name, c.name): c.values for t, c in columns if c.values})

    return _kept(("listed", data.version, data.restricted), build)


def _kept(key: object, build: Callable[[], ValueIndex]) -> ValueIndex:
    with _lock:
        index = _indexes.get(key)
    if index is None:
        index = build()
        with _lock:
            _indexes[key] = index
    return index


def _still_there(data: SourceData, found: Iterable[FoundValue]) -> list[FoundValue]:
    tables = data.catalog.by_name
    return [
        each
        for each in found
        if each.column.table in tables and tables[each.column.table].column(each.column.column)
    ]
