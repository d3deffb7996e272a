"""The map: the names of what a context does not hold, so that an agent can ask for them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.index.names import Directory, DirectoryGroup
from retrieval.packing import markdown
from retrieval.packing.candidates import Selection
from retrieval.schemas import MapGroup
from schema_recall.ranking.arrays import Floats, Integers, best

_MORE_TOKENS = 5  # ", +1234 more"
_FEWEST_TOKENS = 3  # that the names of a long list take on average, with their commas
_USUAL_TOKENS = 7  # of a name, with its comma and its share of a heading


@dataclass(frozen=True)
class NameMap:
    directory: Directory
    nearness: Floats  # of each of the directory's rows
    is_brief: bool = False

    @property
    def size(self) -> int:
        """About how many tokens all of it takes."""
        return _USUAL_TOKENS * int(self.directory.group_sizes.sum()) + markdown.MAP_HEADING_TOKENS

    def nearest(self, count: int, among: NDArray[np.bool_]) -> Integers:
        """Up to `count` tables and as many entries. They take turns, since their scores do not compare."""
        rows = np.flatnonzero(among)
        halves = np.split(rows, [np.searchsorted(rows, self.directory.tables)])
        ordered = [half[best(self.nearness[half], count)] for half in halves]
        turns = np.concatenate([np.arange(len(half)) for half in ordered])
        return np.concatenate(ordered)[np.argsort(turns, kind="stable")]

    def fit(self, served: Selection, room: int) -> tuple[list[MapGroup], str]:
        """As many names as `room` tokens hold, and their text."""
        directory, room = self.directory, max(0, room - markdown.MAP_HEADING_TOKENS)
        taken = directory.rows([each.ref for each in served.tables], [each.key for each in served.entries])
        totals = directory.group_sizes - np.bincount(
            directory.group_of[taken], minlength=len(directory.group_sizes)
        )
        rows = self.nearest(room // _FEWEST_TOKENS + len(taken), directory.mapped)
        rows = rows[~np.isin(rows, taken)][: room // _FEWEST_TOKENS]
        (names, sizes), numbers = directory.names(rows), directory.group_of[rows]
        present, firsts = np.unique(numbers, return_index=True)
        groups = dict(zip(present.tolist(), map(directory.group, rows[firsts].tolist()), strict=True))
        sizes[firsts] += np.array([group.size + _MORE_TOKENS for group in groups.values()], np.intp)
        count = int(np.searchsorted(np.cumsum(sizes + 1), room, side="right"))

        by_group = defaultdict(list)
        for number, name in zip(numbers[:count].tolist(), names, strict=False):
            by_group[number].append(name)
        listed = [_listed(groups[number], each, totals.item(number)) for number, each in by_group.items()]
        listed.sort(key=lambda group: group.kind != "table")
        tables = int(directory.listed[: directory.tables].sum() - (taken < directory.tables).sum())
        return listed, markdown.map_section(listed, tables, int(totals.sum()) - tables)


def _listed(group: DirectoryGroup, names: list[str], total: int) -> MapGroup:
    return MapGroup(
        kind=group.kind, source=group.source, schema_=group.schema, names=names, more=total - len(names)
    )
