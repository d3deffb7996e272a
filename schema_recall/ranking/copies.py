"""Archives, backups and other copies, known by their original's columns and name, whatever is added to it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, islice

from matching.spelling import is_known, name_words
from matching.words import split_name, stem, terms
from schema_recall.joins.families import column_overlap
from schema_recall.joins.inference import type_family
from schema_recall.ranking.layers import IMPROVED, DbtLayer, layer_of
from schema_recall.ranking.texts import DEFAULT_SCHEMAS
from sql_analysis.catalog import Table, TableName
from sql_analysis.join import Join

# These settle what columns cannot: which of two schemas has the copy, and whether a narrow table is one.
_MARKS = frozenset(
    terms("archive backup bak bkp copy deprecated dev history legacy old raw sandbox scratch snapshot")
    + terms("staging stg temp test tmp")
)
# These say that a table may have taken over from its namesake.
_CURRENT = IMPROVED | frozenset(
    terms("analytics curated current gold latest live new next prod production reporting")
)
_LATER_VERSION = re.compile(r"\bv(?:er|ersion)?0*(?:[2-9]|[1-9]\d)")
_STAMPS = frozenset({"at", "by", "on", "date", "time", "timestamp", "ts"})  # as in `moved_at`
_OWN_COLUMNS = 2  # with as many that its namesake lacks, a table holds facts of its own
_MORE_ROWS = 1.02  # row counts are estimates
_MIN_OVERLAP = 0.6
_MIN_KEPT = 0.8  # of the original's columns
_TELLING_COLUMNS = 3  # with fewer, tables are alike by chance: `product` and `product_type` have id and name
_HABIT = 3  # copies with the same addition, which then marks a narrow table too
_MAX_ORIGINALS = 5
_LONGEST_NAME = 100


def find_copies(
    tables: Mapping[TableName, Table], use: Mapping[TableName, int]
) -> dict[TableName, TableName]:
    """Map each copy to its original. `tables` have plain names, and `use` counts logged queries.

    To hide the live table is worse than to serve a dead one, so any sign of life makes a table no copy.
    """
    referred = {
        key.table.casefold()
        for name, table in tables.items()
        for key in table.foreign_keys
        if key.table.casefold() != name.name.casefold()
    }

    def may_copy(name: TableName, original: TableName, added: str) -> bool:
        if tables[original].row_estimate == 0 and tables[name].row_estimate:
            return False
        if _may_be_current(added if name[:2] == original[:2] else f"{added} {name.schema}"):
            return False
        if not added:
            return _standing(*name[:2]) < _standing(*original[:2])
        is_model = layer_of(tables[name]) is DbtLayer.MART or "__" in name.name.removeprefix(original.name)
        return not is_model and name.name.casefold() not in referred

    found: dict[TableName, tuple[TableName, str]] = {}
    for name, original, added in _namesakes(tables):
        is_idle = 2 * use.get(name, 0) <= use.get(original, 0)
        if is_idle and may_copy(name, original, added) and _repeats(tables[name], tables[original]):
            found.setdefault(name, (original, added))

    holders = Counter(column.name for table in tables.values() for column in table.columns)
    habits = Counter(added for _, added in found.values())

    def is_beyond_doubt(name: TableName, original: TableName, added: str) -> bool:
        if _is_marked(added or f"{name.database} {name.schema}") or (added and habits[added] >= _HABIT):
            return True
        columns = tables[original].columns
        rare = (each for each in columns if holders[each.name] <= max(2 * _HABIT, len(tables) / 3))
        telling = sum(name_words(each.name)[-1:] not in (("id",), ("name",)) for each in rare)
        return (not added or telling >= _TELLING_COLUMNS) and not _holds_more(tables[name], tables[original])

    return {
        name: original for name, (original, added) in found.items() if is_beyond_doubt(name, original, added)
    }


def joins_to_originals(joins: Iterable[Join], copies: Mapping[TableName, TableName]) -> Iterator[Join]:
    """Yield each join into a copy as one into its original, which is served in its place."""
    for join in joins:
        original = copies.get(join.right.table)
        if original and original != join.left.table and join.left.table not in copies:
            yield replace(join, right=replace(join.right, table=original))


def _namesakes(tables: Mapping[TableName, Table]) -> Iterator[tuple[TableName, TableName, str]]:
    """Yield each table with those whose name it holds, its own schema's first, and what it adds."""
    by_letters: defaultdict[str, dict[tuple[str, str], TableName]] = defaultdict(dict)
    for name in sorted(tables, key=lambda name: -_standing(*name[:2])):
        by_letters["".join(split_name(tables[name].name))][name[:2]] = name
    for name, table in tables.items():
        for letters, added in _shorter_names(table.name):
            if places := by_letters.get(letters):
                others = (places.get(name[:2]), *islice(places.values(), _MAX_ORIGINALS))
                yield from ((name, other, added) for other in others if other and other != name)


@lru_cache(maxsize=5_000)
def _shorter_names(name: str) -> list[tuple[str, str]]:
    """Return each name that it holds, the longest first, with what is added before and after."""
    words = split_name(name[:_LONGEST_NAME])
    letters, ends = "".join(words), [0]
    for word in words:
        first = len(word) if is_known(word) or word.isdigit() else 1  # where it may be cut
        ends += range(ends[-1] + first, ends[-1] + len(word) + 1)
    spans = sorted(combinations(ends, 2), key=lambda span: span[0] - span[1])
    parts = ((letters[start:end], f"{letters[:start]} {letters[end:]}".strip()) for start, end in spans)
    # `orders_all` is more than its original.
    return [(inner, added) for inner, added in parts if len(inner) > 2 and added != "all"]


@lru_cache(maxsize=5_000)
def _standing(database: str, schema: str) -> int:
    return 0 if _is_marked(f"{database} {schema}") else 1 + (schema.lower() in DEFAULT_SCHEMAS)


def _is_marked(text: str) -> bool:
    return not _MARKS.isdisjoint(map(stem, name_words(text)))


def _may_be_current(added: str) -> bool:
    is_later = _LATER_VERSION.search(added) or not _CURRENT.isdisjoint(map(stem, name_words(added)))
    return bool(is_later) and not _is_marked(added)


def _holds_more(table: Table, other: Table) -> bool:
    """Tell whether it has more rows, or columns of its own that are not about being copied."""
    if other.row_estimate is not None and (table.row_estimate or 0) > _MORE_ROWS * other.row_estimate:
        return True
    shared = {column.name.casefold() for column in other.columns}
    own = (
        each
        for each in table.columns
        if each.name.casefold() not in shared and type_family(each.type) != "time"
    )
    facts = (
        each for each in own if _STAMPS.isdisjoint(split_name(each.name)[-1:]) and not _is_marked(each.name)
    )
    return len(list(facts)) >= _OWN_COLUMNS


def _repeats(copy: Table, original: Table) -> bool:
    names = {column.name.casefold() for column in copy.columns}
    kept = sum(column.name.casefold() in names for column in original.columns)
    return kept >= _MIN_KEPT * len(original.columns) and column_overlap(copy, original) >= _MIN_OVERLAP
