"""Learns from queries and views which tables are used, and how they are joined."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from schema_recall.catalogs.annotations import Annotation
from schema_recall.usage.counts import Footprint, Usage
from schema_recall.usage.log_entries import LogEntry, SkipReason
from schema_recall.usage.unwrapping import unwrap
from sql_analysis import ColumnName, EquiJoin, resolve
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.join import Cardinality, Evidence, Join, JoinSide

MAX_TABLES = 60  # a query over more says nothing about which belong together

_REASONS = {"not-read-only": SkipReason.NOT_A_QUERY, "too-complex": SkipReason.TOO_LARGE}


@dataclass
class MinedQueries:
    footprints: Counter[Footprint] = field(default_factory=Counter)  # by calls
    used: int = 0
    skipped: list[tuple[SkipReason, LogEntry]] = field(default_factory=list)

    def add(self, entry: LogEntry, catalog: Catalog) -> None:
        if isinstance(found := _read_logged(entry, catalog), SkipReason):
            self.skipped.append((found, entry))
        else:
            self.footprints[found] += entry.calls
            self.used += entry.queries


def footprint(sql: str, catalog: Catalog) -> Footprint | None:
    """Return what the query touches, or None unless it reads this catalog's tables."""
    found = _read_query(sql, catalog)
    return found if isinstance(found, Footprint) else None


def mine(counted: Iterable[tuple[str, int]], catalog: Catalog) -> MinedQueries:
    mined = MinedQueries()
    for sql, calls in counted:
        mined.add(LogEntry(sql, calls), catalog)
    return mined


def _read_logged(entry: LogEntry, catalog: Catalog) -> Footprint | SkipReason:
    if entry.has_failed:
        return SkipReason.FAILED
    if not entry.sql.strip():
        return SkipReason.EMPTY
    return _read_query(unwrap(entry.sql, catalog.dialect), catalog)


def _read_query(sql: str, catalog: Catalog) -> Footprint | SkipReason:
    found = resolve(sql, catalog)
    if found.tree is None:
        return _REASONS.get(found.problems[0].rule, SkipReason.SYNTAX)
    if not 0 < len(found.tables) <= MAX_TABLES:
        return SkipReason.TOO_LARGE if found.tables else SkipReason.NO_TABLE
    return Footprint(
        tuple(sorted(found.tables)), tuple(sorted(found.columns | found.holding_columns)), found.joins
    )


def view_footprints(catalog: Catalog) -> list[tuple[TableName, Footprint]]:
    views = (table for table in catalog.tables if table.definition)
    return [(view.full_name, found) for view in views if (found := footprint(view.definition, catalog))]


def still_in(catalog: Catalog, old: Footprint) -> Footprint:
    """The part of a footprint that later migrations have left."""
    return Footprint(
        tuple(name for name in old.tables if name in catalog.by_name),
        tuple(name for name in old.columns if _has_column_or_field(catalog, name)),
        tuple(join for join in old.joins if _holds(catalog, join)),
    )


def seen_joins(
    catalog: Catalog, annotations: Iterable[Annotation], views: Iterable[Footprint], usage: Usage
) -> tuple[Join, ...]:
    """Strongest evidence first, and within the log the most used."""
    logged = sorted(usage.joins, key=lambda join: (-usage.joins[join], join))
    joins = [
        *_annotated(catalog, annotations),
        *(oriented(catalog, join, Evidence.VIEW) for view in views for join in view.joins),
        *(oriented(catalog, join, Evidence.QUERY_LOG) for join in logged),
    ]
    return tuple(dict.fromkeys(join for join in joins if join.left != join.right))


def _annotated(catalog: Catalog, annotations: Iterable[Annotation]) -> Iterator[Join]:
    for annotation in annotations:
        for key in annotation.foreign_keys:
            target = catalog.by_name.get(key.target)
            references = key.references or (target.primary_key if target else ())
            if _holds(catalog, EquiJoin(annotation.table, key.columns, key.target, references)):
                is_single = _is_unique(catalog.by_name[annotation.table], key.columns)
                yield Join(
                    JoinSide(catalog.name, annotation.table, key.columns),
                    JoinSide(catalog.name, key.target, references),
                    Cardinality.ONE_TO_ONE if is_single else Cardinality.MANY_TO_ONE,
                    Evidence.DBT,
                )


def oriented(catalog: Catalog, join: EquiJoin, evidence: Evidence) -> Join:
    left = JoinSide(catalog.name, join.left, join.left_columns)
    right = JoinSide(catalog.name, join.right, join.right_columns)
    match [_is_unique(catalog.by_name[side.table], side.columns) for side in (left, right)]:
        case [True, True]:
            return Join(left, right, Cardinality.ONE_TO_ONE, evidence)
        case [True, False]:
            return Join(right, left, Cardinality.MANY_TO_ONE, evidence)
        case [False, True]:
            return Join(left, right, Cardinality.MANY_TO_ONE, evidence)
    return Join(left, right, Cardinality.UNKNOWN, evidence)


def _is_unique(table: Table, columns: tuple[str, ...]) -> bool:
    return any(key and set(key) <= set(columns) for key in (table.primary_key, *table.unique_keys))


def _holds(catalog: Catalog, join: EquiJoin) -> bool:
    return (
        len(join.left_columns) == len(join.right_columns) > 0
        and _has(catalog, join.left, join.left_columns)
        and _has(catalog, join.right, join.right_columns)
    )


def _has_column_or_field(catalog: Catalog, name: ColumnName) -> bool:
    column = table.column(name.column) if (table := catalog.by_name.get(name.table)) else None
    return column is not None and column.name == name.column


def _has(catalog: Catalog, name: TableName, columns: tuple[str, ...]) -> bool:
    table = catalog.by_name.get(name)
    return table is not None and {column.name for column in table.columns}.issuperset(columns)
