"""The differences between two catalogs of one source."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from functools import lru_cache
from itertools import starmap
from typing import TypeVar

from sqlglot import Dialect, exp, parse_one
from sqlglot.dialects.dialect import NormalizationStrategy
from sqlglot.errors import SqlglotError

from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.dialects import rules_of
from sql_analysis.nested import column_or_key, is_array, lists_its_fields

T = TypeVar("T")

SIMILAR = 0.6  # of two names, by difflib's ratio
LARGE_SHARE = 0.25
LARGE_COUNT = 3
_MOST_COMPARED = 50  # columns lost from one table, past which only their places are compared


class ChangeKind(StrEnum):
    TABLE_ADDED = "table-added"
    TABLE_DROPPED = "table-dropped"
    TABLE_RENAMED = "table-renamed"
    COLUMN_ADDED = "column-added"
    COLUMN_DROPPED = "column-dropped"
    COLUMN_RENAMED = "column-renamed"
    TYPE_CHANGED = "type-changed"
    KEYS_CHANGED = "keys-changed"
    VIEW_CHANGED = "view-changed"


@dataclass(frozen=True, slots=True)
class CatalogChange:
    kind: ChangeKind
    table: TableName  # `table` and `column` are the names from before
    new_table: TableName
    summary: str
    column: str = ""
    new_column: str = ""


def compare(old: Catalog, new: Catalog) -> list[CatalogChange]:
    kept = {
        table.full_name: found for table in old.tables if (found := same_table(table.full_name, new, old))
    }
    taken = {table.full_name for table in kept.values()}
    dropped = [table for table in old.tables if table.full_name not in kept]
    added = [table for table in new.tables if table.full_name not in taken]
    renamed = _renamed_tables(dropped, added)
    taken.update(table.full_name for table in renamed.values())

    changes = []
    for table in old.tables:
        name = table.full_name
        successor = kept.get(name) or renamed.get(name)
        if successor is None:
            changes.append(CatalogChange(ChangeKind.TABLE_DROPPED, name, name, f"{name} was dropped"))
            continue
        if name in renamed:
            summary = f"{name} was renamed to {successor.full_name}"
            changes.append(CatalogChange(ChangeKind.TABLE_RENAMED, name, successor.full_name, summary))
        changes += within_table(table, successor, new.dialect)
    fresh = (table.full_name for table in added if table.full_name not in taken)
    return changes + [
        CatalogChange(ChangeKind.TABLE_ADDED, name, name, f"{name} was added") for name in fresh
    ]


def same_table(name: TableName, catalog: Catalog, former: Catalog) -> Table | None:
    """The table that the name still means, though its origin may now give more or fewer qualifiers."""
    if (exact := catalog.table(name)) or name.name.endswith("*"):
        return exact
    fitting = [
        table
        for table in catalog.find(name.name)
        if table.full_name not in former.by_name
        and all(
            not a or not b or _same(a, b, catalog.dialect) for a, b in zip(name, table.full_name, strict=True)
        )
    ]
    return fitting[0] if len(fitting) == 1 else None


def same_column(name: str, table: Table, dialect: str) -> Column | None:
    column = column_or_key(table, name)
    in_any_case = rules_of(dialect).column_case_never_matters
    return column if column and (in_any_case or _same(name, column.name, dialect)) else None


def suspect_losses(old: Catalog, new: Catalog) -> list[TableName]:
    """The dropped tables, if they are what a lost grant looks like: a whole schema, or a large share."""
    lost = [change.table for change in compare(old, new) if change.kind == ChangeKind.TABLE_DROPPED]
    remaining = {name[:2] for name in old.by_name.keys() - set(lost)}
    partitions = {table.full_name for table in old.tables if table.partition_of}  # they come and go
    whole = set(lost) - partitions
    is_large = len(whole) >= max(LARGE_COUNT, LARGE_SHARE * (len(old.tables) - len(partitions)))
    return lost if is_large else [name for name in lost if name[:2] not in remaining]


def _same(one: str, other: str, dialect: str) -> bool:
    return one == other or (_ignores_case(dialect) and one.casefold() == other.casefold())


@lru_cache
def _ignores_case(dialect: str) -> bool:
    strategy = Dialect.get_or_raise(dialect).normalization_strategy
    return strategy == NormalizationStrategy.CASE_INSENSITIVE and rules_of(dialect).table_case != "exact"


def _sole_pairs(lost: Iterable[T], new: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Pairs whose key no third item shares."""
    groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((lost, new)):
        for item in items:
            groups[key(item)][side].append(item)
    return ((ones[0], others[0]) for ones, others in groups.values() if len(ones) == len(others) == 1)


def _renamed_tables(dropped: list[Table], added: list[Table]) -> dict[TableName, Table]:
    """Evident where one table alone has the same columns, or the same name in another schema."""

    def columns(table: Table) -> frozenset[str]:
        return frozenset(column.name for column in table.columns)

    def is_next_shard(old: Table, new: Table) -> bool:
        return old.name != new.name and re.sub(r"\d{4}[\d_]*", "", old.name) == re.sub(
            r"\d{4}[\d_]*", "", new.name
        )

    pairs = [
        (old, new)
        for old, new in _sole_pairs(dropped, added, lambda table: table.name.casefold())
        if 2 * len(columns(old) & columns(new)) >= len(old.columns)
    ]
    moved = {id(table) for pair in pairs for table in pair}
    rest = ([table for table in side if id(table) not in moved] for side in (dropped, added))
    pairs += [
        (old, new)
        for old, new in _sole_pairs(next(rest), next(rest), columns)
        if len(old.columns) > 1 and not old.partition_of and not is_next_shard(old, new)
    ]
    return {old.full_name: new for old, new in pairs}


def within_table(old: Table, new: Table, dialect: str) -> Iterator[CatalogChange]:
    def change(kind: ChangeKind, what: str, column: str = "", new_column: str = "") -> CatalogChange:
        subject = f"{old.full_name}.{column}" if column else str(old.full_name)
        return CatalogChange(
            kind, old.full_name, new.full_name, f"{subject} {what}", column, new_column or column
        )

    exact = {column.name: column for column in new.columns}
    successors = {
        column.name: found
        for column in old.columns
        if (found := exact.get(column.name) or same_column(column.name, new, dialect))
    }
    renamed = _renamed_columns(old, new, successors, dialect) if len(successors) < len(old.columns) else {}
    for column in old.columns:
        successor = successors.get(column.name) or renamed.get(column.name)
        if column != successor:
            for before, after in _with_their_fields(column, successor, new):
                yield from starmap(change, _differences(before, after, column.name in renamed, dialect))
    taken = {column.name for column in (*successors.values(), *renamed.values())}
    yield from (change(ChangeKind.COLUMN_ADDED, "was added", name) for name in exact if name not in taken)
    if not renamed and _keys(old) != _keys(new):
        yield change(ChangeKind.KEYS_CHANGED, "has different keys")
    if old.definition and new.definition and not _same_query(old.definition, new.definition, dialect):
        yield change(ChangeKind.VIEW_CHANGED, "has a different query")


def _differences(
    old: Column | None, new: Column | None, is_renamed: bool, dialect: str
) -> Iterator[tuple[ChangeKind, str, str, str]]:
    if old and new:
        if is_renamed:
            yield ChangeKind.COLUMN_RENAMED, f"was renamed to {new.name}", old.name, new.name
        if not _same_type(old, new, dialect):
            yield ChangeKind.TYPE_CHANGED, f"changed from {old.type} to {new.type}", old.name, new.name
    elif old:
        yield ChangeKind.COLUMN_DROPPED, "was dropped", old.name, old.name
    elif new:
        yield ChangeKind.COLUMN_ADDED, "was added", new.name, new.name


def _with_their_fields(
    old: Column, new: Column | None, table: Table
) -> Iterator[tuple[Column | None, Column | None]]:
    """The two columns, and then their fields, paired by path."""
    yield old, new
    fields = {each.name.casefold(): each for each in new.fields} if new else {}
    for field in old.fields:
        name = new.name + field.name.removeprefix(old.name) if new else ""
        yield field, fields.pop(name.casefold(), None) or (column_or_key(table, name) if new else None)
    yield from ((None, field) for field in fields.values())


def _same_query(one: str, other: str, dialect: str) -> bool:
    try:
        return one == other or parse_one(one, dialect=dialect) == parse_one(other, dialect=dialect)
    except (SqlglotError, RecursionError):
        return False


def _keys(table: Table) -> Hashable:
    return table.primary_key, table.unique_keys, tuple(key.columns for key in table.foreign_keys)


def _renamed_columns(old: Table, new: Table, kept: dict[str, Column], dialect: str) -> dict[str, Column]:
    """Evident where a column of the same type took its place, or is the only one with a similar name."""
    dropped = _by_place(old.columns, {name: column.name for name, column in kept.items()})
    added = _by_place(new.columns, {column.name: column.name for column in kept.values()})
    lost, fresh = ([column for run in side.values() for column in run] for side in (dropped, added))
    renamed = {}
    if len(lost) <= _MOST_COMPARED:
        alike = [(a, b) for a in lost for b in fresh if _same_type(a, b, dialect) and _similar(a, b)]
        for a, b in alike:
            if sum(a is x or b is y for x, y in alike) == 1:
                renamed[a.name] = b
    for place, run in dropped.items():
        if len(run) == len(added.get(place, ())):
            for a, b in zip(run, added[place], strict=True):
                free = a.name not in renamed and b not in renamed.values()
                if free and (_same_type(a, b, dialect) or _similar(a, b)):
                    renamed[a.name] = b
        elif len(run) < len(added.get(place, ())):
            free_ones = [b for b in added[place] if b not in renamed.values()]
            is_last = added[place][-1] == new.columns[-1]
            lost_ones = [a for a in run if a.name not in renamed]
            renamed |= _beside_additions(lost_ones, free_ones, dialect, are_last=is_last)
    return renamed


def _beside_additions(
    lost: list[Column], fresh: list[Column], dialect: str, *, are_last: bool
) -> dict[str, Column]:
    """Renames in a place where columns were added too: by type, or by order at the end of the table."""
    if len(lost) != 1:
        return {}
    [old] = lost
    typed = [column for column in fresh if _same_type(old, column, dialect)]
    # A rename keeps its position, and a warehouse appends what is added. Two similar names are a split.
    kept_position = are_last and typed[:1] == fresh[:1] and not any(_similar(old, each) for each in typed)
    return {old.name: typed[0]} if typed and (len(typed) == 1 or kept_position) else {}


def _by_place(columns: Sequence[Column], kept: dict[str, str]) -> dict[str, list[Column]]:
    """The other columns, grouped by the kept column that they follow."""
    runs, place = defaultdict(list), ""
    for column in columns:
        if column.name in kept:
            place = kept[column.name]
        else:
            runs[place].append(column)
    return runs


def name_similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, one.casefold(), other.casefold()).ratio()


def _similar(one: Column, other: Column) -> bool:
    return name_similarity(one.name, other.name) >= SIMILAR


def _same_type(one: Column, other: Column, dialect: str) -> bool:
    if one.type == other.type or not one.type or not other.type:
        return True
    if lists_its_fields(one.type) and lists_its_fields(other.type):  # their fields are compared one by one
        return is_array(one.type) == is_array(other.type)
    return _canonical(one.type, dialect) == _canonical(other.type, dialect)


@lru_cache(maxsize=4096)
def _canonical(type_name: str, dialect: str) -> str:
    """DDL says INT where the warehouse itself says integer."""
    try:
        return exp.DataType.build(type_name, dialect, udt=True).sql(dialect).casefold()
    except (SqlglotError, ValueError, RecursionError):
        return type_name.casefold()
