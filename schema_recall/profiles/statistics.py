"""From the rows that were read of a table to its profile."""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schema_recall.profiles.columns import family_of, is_integer, is_key
from schema_recall.profiles.facts import ColumnProfile, TableProfile
from sql_analysis.catalog import Column, Table

MAX_CODES = 12
MAX_KEYS = 12  # columns of one table whose values are held until the joins are tested
MIN_ROWS = 2  # to call anything unique
EXAMPLES = 100
LONG_PAST = timedelta(days=90)

_CODE_WORDS = (
    "status",
    "state",
    "stage",
    "type",
    "kind",
    "code",
    "flag",
    "level",
    "tier",
    "category",
    "class",
    "method",
    "mode",
    "reason",
    "priority",
    "active",
)
_LAST_YEAR = 2200  # later dates stand for "no end"

Rows = Sequence[Sequence[Any]]
Hashes = NDArray[np.int64]


@dataclass(frozen=True)
class TableRows:
    """A table that has more rows than `first` is read a second time, elsewhere, where that is cheap."""

    table: Table
    columns: Sequence[Column]
    first: Rows
    is_sample: bool = False
    later: Rows = ()


@dataclass(frozen=True)
class KeyValues:
    """What joins are tested on. It is never stored."""

    hashes: dict[str, Hashes]  # of each key column, row by row; 0 for NULL
    examples: list[dict[str, Any]]  # some rows' keys, with some of each column's values among them
    is_sample: bool
    second_read: int  # the row at which it starts; it may repeat rows of the first

    def of(self, columns: Iterable[str], rows: slice = slice(None)) -> Hashes:
        """A hash for each row in which none of the columns is NULL."""
        parts = np.stack([self.hashes[name][rows] for name in columns])
        combined = np.zeros(parts.shape[1], np.int64)
        for part in parts:
            combined = combined * 1_000_003 + part
        filled: Hashes = combined[(parts != 0).all(axis=0)]
        return filled

    def repeats(self, columns: Collection[str]) -> bool:
        reads = (self.of(columns, slice(self.second_read)), self.of(columns, slice(self.second_read, None)))
        return any(len(np.unique(each)) < len(each) for each in reads)


def comparable(value: Any) -> str:
    """The same for 7, 7.0 and '7 '."""
    is_whole = isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value)
    return str(int(value) if is_whole else value).rstrip(" ")


def profile_table(read: TableRows, joined: Collection[str], today: date) -> tuple[TableProfile, KeyValues]:
    """`joined` are the columns that joins name, whatever they are called."""
    table, rows = read.table, [*read.first, *read.later]
    values = {column.name: [row[place] for row in rows] for place, column in enumerate(read.columns)}
    keys = [column.name for column in read.columns if is_key(table, column) or column.name in joined][
        :MAX_KEYS
    ]
    times = [column.name for column in read.columns if family_of(column) == "time"]
    held = _key_values({name: values[name] for name in (*keys, *times[:2])}, read)
    columns = {
        column.name: _profile_column(column, values[column.name], read, is_key=column.name in keys)
        for column in read.columns
    }
    declared = [
        key for key in (table.primary_key, *table.unique_keys) if key and held.hashes.keys() >= set(key)
    ]
    repeating = tuple(key for key in declared if held.repeats(key))
    latest = max(filter(None, (each.latest for each in columns.values())), default=today)
    profile = TableProfile(
        table.full_name,
        len(rows),
        read.is_sample,
        {name: facts for name, facts in columns.items() if facts != ColumnProfile()},
        _grain(table, [name for name in held.hashes if None not in values[name]], keys, held, repeating),
        repeating,
        ended=latest < today - LONG_PAST,
    )
    return profile, held


def _key_values(values: dict[str, list[Any]], read: TableRows) -> KeyValues:
    hashes = {
        name: np.array([0 if each is None else hash(comparable(each)) or 1 for each in stored], np.int64)
        for name, stored in values.items()
    }
    places: set[int] = set()
    for hashed in hashes.values():
        firsts = np.unique(hashed, return_index=True)[1]  # in the order of their hashes, so at random
        places.update(firsts[:EXAMPLES].tolist())
    examples = [{name: stored[place] for name, stored in values.items()} for place in sorted(places)]
    return KeyValues(hashes, examples, read.is_sample, len(read.first))


def _grain(
    table: Table, filled: list[str], keys: list[str], held: KeyValues, repeating: Collection[tuple[str, ...]]
) -> tuple[str, ...]:
    """The declared key, or else the first one or two key columns that never repeat, or one with a date."""
    if table.primary_key and table.primary_key not in repeating:
        return table.primary_key
    if not filled or len(held.hashes[filled[0]]) < MIN_ROWS:
        return ()
    order = [column.name for column in table.columns]
    leading = sorted(filled, key=lambda name: (name not in keys, order.index(name)))[:8]
    tried = (*combinations(leading, 1), *combinations(leading, 2))
    return next((key for key in tried if key[0] in keys and not held.repeats(key)), ())


def _profile_column(column: Column, values: list[Any], read: TableRows, *, is_key: bool) -> ColumnProfile:
    present = [value for value in values if value is not None]
    missing = 1 - len(present) / len(values) if values else 0
    # Rounding must not turn a few NULLs into none, or most into all.
    null_share = min(max(round(missing, 2), 0.001), 0.99) if 0 < missing < 1 else missing
    if family_of(column) == "time":
        days = sorted(day for day in map(_day, present) if day and day.year < _LAST_YEAR)
        reaches_end = bool(read.later) or not read.is_sample
        return ColumnProfile(
            null_share, earliest=days[0] if days else None, latest=days[-1] if days and reaches_end else None
        )
    numbers = [
        value for value in present if isinstance(value, int | float | Decimal) and math.isfinite(value)
    ]
    if family_of(column) != "number" or not numbers or len(numbers) < len(present):
        return ColumnProfile(null_share)
    distinct = set(numbers)
    is_coded = is_integer(column) and any(word in column.name.casefold() for word in _CODE_WORDS)
    if is_coded and len(distinct) <= MAX_CODES and len(numbers) >= 3 * len(distinct):
        return ColumnProfile(null_share, codes=tuple(sorted(map(int, distinct))))
    return (
        ColumnProfile(null_share)
        if is_key
        else ColumnProfile(null_share, float(min(numbers)), float(max(numbers)))
    )


def _day(value: Any) -> date | None:
    """SQLite gives its dates as text."""
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10]) if str(value)[4:5] == "-" else None
    return None
