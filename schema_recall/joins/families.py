"""Partitions and shards: many tables that are one table to whoever asks."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sql_analysis.catalog import Catalog, Table, TableName

# A year, perhaps with its month, day, quarter or week: 2024, 20240131, 2024_01, y2024m01, 2024q1.
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[_-]?[mdqw]?\d{1,2}){0,3}(?!\d)", re.IGNORECASE)
_SERIAL = re.compile(r"(?<=_)(?:p|part|shard)?_?\d+$", re.IGNORECASE)
_MIN_DATED, _MIN_NUMBERED = 2, 4  # orders_1 and orders_2 are more often versions than shards
_MIN_SHARED_COLUMNS = 0.7


@dataclass(frozen=True, slots=True)
class Family:
    pattern: str  # events_*, or the name of a partitioned table
    members: tuple[TableName, ...]  # oldest first; a partitioned table is not its own member


def find_families(catalog: Catalog) -> dict[TableName, Family]:
    """Each family under the table that stands for it: the partitioned table, or the newest shard."""
    partitions: defaultdict[TableName, list[TableName]] = defaultdict(list)
    shards: defaultdict[tuple[TableName, int], list[Table]] = defaultdict(list)
    for table in catalog.tables:
        if (root := _root(table, catalog)) is not table:
            partitions[root.full_name].append(table.full_name)
        elif _DATE.search(table.name):
            shards[table.full_name._replace(name=_DATE.sub("*", table.name)), _MIN_DATED].append(table)
        elif _SERIAL.search(table.name):
            shards[table.full_name._replace(name=_SERIAL.sub("*", table.name)), _MIN_NUMBERED].append(table)

    families = {root: Family(root.name, tuple(sorted(names))) for root, names in partitions.items()}
    for (pattern, minimum), tables in shards.items():
        tables.sort(key=lambda table: [int(digits[:20]) for digits in re.findall(r"\d+", table.name)])
        members = tuple(
            table.full_name
            for table in tables
            if table.full_name not in partitions and column_overlap(table, tables[-1]) >= _MIN_SHARED_COLUMNS
        )
        if len(members) >= minimum:
            families[members[-1]] = Family(pattern.name, members)
    return families


def heads_of_members(families: dict[TableName, Family]) -> dict[TableName, TableName]:
    """For each table that another stands for, that other."""
    return {name: head for head, family in families.items() for name in family.members if name != head}


def with_members(names: Iterable[TableName], catalog: Catalog) -> dict[TableName, TableName]:
    """Map these tables, and their other shards, partitions and heirs, to the table that each follows."""
    found = {name: name for name in names}
    if any(_DATE.search(name.name) or _SERIAL.search(name.name) for name in found):
        for head, family in find_families(catalog).items():
            if head in family.members and (named := [name for name in family.members if name in found]):
                found = dict.fromkeys(family.members, named[-1]) | found
    for child in catalog.direct_parents:
        for parent in catalog.parents_of(catalog.by_name[child]):
            if parent.full_name in found:
                found.setdefault(child, found[parent.full_name])
    return found


def years_in(names: Iterable[TableName]) -> list[int]:
    return sorted({int(date[:4]) for name in names for date in _DATE.findall(name.name)})


def undated(name: str) -> str:
    return _DATE.sub("", name)


def column_overlap(one: Table, other: Table) -> float:
    names = [{column.name.casefold() for column in table.columns} for table in (one, other)]
    return len(names[0] & names[1]) / max(1, *map(len, names))


def _root(table: Table, catalog: Catalog) -> Table:
    """The top of a partition's chain of parents; the table itself if that chain is a loop."""
    root, seen = table, {table.name}
    while root.partition_of and (
        parent := catalog.by_name.get(root.full_name._replace(name=root.partition_of))
    ):
        if parent.name in seen:
            return table
        root = parent
        seen.add(parent.name)
    return root
