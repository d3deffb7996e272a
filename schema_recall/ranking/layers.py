"""Raw and staging tables, and the marts that are built from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum

from matching.spelling import name_words
from matching.words import stem, terms
from schema_recall.usage.mining import footprint
from sql_analysis.catalog import Catalog, Table, TableName

IMPROVED = frozenset(terms("clean cleaned corrected deduped enhanced enriched final fixed"))
_STAGES = frozenset(terms("base int intermediate raw staging stg"))
_MARTS = frozenset(terms("dim fact fct mart"))
_CHANGES_ROWS = re.compile(
    r"\b(?:where|group|having|qualify|distinct|join|limit|top|fetch|except|intersect)\b", re.IGNORECASE
)
_MIN_SHARED_COLUMNS = 0.6
_MAX_PARENTS = 20


class DbtLayer(IntEnum):
    RAW = 0
    STAGING = 1
    MART = 2


def guess_lineage(tables: Sequence[Table]) -> dict[TableName, list[TableName]]:
    """What each mart may be built from, by dbt's habits of naming.

    `shop.order` and `stg_shop__order` feed `fct_orders` and `marts.shop__orders_enhanced`.
    """
    layers = {table.full_name: layer_of(table) for table in tables}
    subjects = {table.full_name: tuple(map(stem, subject_of(table.name))) for table in tables}
    by_last_word = defaultdict(list)
    for name, subject in subjects.items():
        if subject:
            by_last_word[subject[-1]].append(name)
    return {
        child: [
            parent
            for word in dict.fromkeys(subject)
            for parent in by_last_word[word][:_MAX_PARENTS]
            if layers[parent] < layers[child] and set(subjects[parent]) <= set(subject)
        ]
        for child, subject in subjects.items()
        if layers[child] is DbtLayer.MART
    }


def view_lineage(tables: Sequence[Table], catalog: Catalog) -> dict[TableName, list[TableName]]:
    """Map each view that shows all the rows of a namesake to it, unless that has keys, which a view lacks."""
    subjects = Counter(_stems_of_subject(table.name) for table in tables)
    lineage = {}
    for view in tables:
        is_plain = view.definition and not _CHANGES_ROWS.search(view.definition)
        if (
            is_plain
            and subjects[_stems_of_subject(view.name)] > 1
            and (read := footprint(view.definition, catalog))
        ):
            parent = catalog.by_name.get(read.tables[0]) if len(read.tables) == 1 else None
            if (
                parent
                and is_same_subject(parent.name, view.name)
                and not (parent.primary_key or parent.foreign_keys)
            ):
                lineage[view.full_name] = [parent.full_name]
    return lineage


def is_same_subject(name: str, other: str) -> bool:
    """`stg_orders` and `orders_enriched` are about the same, but `late_orders` is about only some of it."""
    return _stems_of_subject(name) == _stems_of_subject(other)


def _stems_of_subject(name: str) -> frozenset[str]:
    return frozenset(map(stem, subject_of(name))) - IMPROVED


def layer_of(table: Table) -> DbtLayer:
    words = {stem(word) for word in (*name_words(table.schema), *name_words(table.name)[:1])}
    if words & (_STAGES - {"raw"}):
        return DbtLayer.STAGING
    return DbtLayer.MART if words & _MARTS else DbtLayer.RAW


def subject_of(name: str) -> tuple[str, ...]:
    """Its name without its layer and its system: `stg_shop__order` and `sf_order` are about orders."""
    first, *rest = name_words(name.rpartition("__")[2]) or ("",)
    is_prefix = len(first) <= 2 or stem(first) in _STAGES | _MARTS
    return tuple(rest) if is_prefix else (first, *rest)


def find_upstream(
    tables: Sequence[Table], built_from: Mapping[TableName, Sequence[TableName]]
) -> dict[TableName, TableName]:
    """Map each raw or staging table to a table that is built from it, and repeats its columns."""
    by_name = {table.full_name: table for table in tables}
    upstream = {}
    for child, parents in built_from.items():
        for parent in parents:
            if child not in by_name or parent not in by_name:
                continue
            own = added_words(parent, child)
            # A mart stays a mart though a report is built from it.
            is_early = not built_from.get(parent) or not _STAGES.isdisjoint(own)
            if is_early and _repeats(by_name[child], by_name[parent]):
                upstream[parent] = child
    return upstream


def _repeats(child: Table, parent: Table) -> bool:
    """A column may gain a word in front, as `id` becomes `order_id`."""
    names = [name_words(column.name) for column in child.columns]
    endings = {*names, *(name[1:] for name in names)}
    kept = sum(name_words(column.name) in endings for column in parent.columns)
    return kept >= _MIN_SHARED_COLUMNS * len(parent.columns)


def added_words(name: TableName, other: TableName) -> set[str]:
    """Return the stems that one table's full name has, and the other's lacks."""
    return set(terms(str(name))) - set(terms(str(other)))
