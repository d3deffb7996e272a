"""What a metric can be grouped and filtered by."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from common.errors import InvalidError
from governance.content import Content
from governance.entries.lookup import Lookup
from governance.queries import servable
from knowledge.compiler import TargetWarehouse
from knowledge.compiler.measures import RowSet, expand, measures_in
from knowledge.compiler.router import nearest_routes
from knowledge.compiler.routes import chosen_steps, roles_of
from knowledge.compiling import catalog_for, definitions_in, warehouse_for
from knowledge.content import Metric
from sql_analysis import find_table, spell_table
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.markdown import code_span

_Reach = dict[TableName | str, None]  # tables, nearest first, and the roles of those that have several routes


@dataclass(frozen=True)
class Groupings:
    dimensions: Sequence[str] = ()
    segments: Sequence[str] = ()
    tables: Sequence[str] = ()  # or roles, as a request writes them before a column

    def in_words(self, most: int) -> str:
        """Return Markdown for an agent that names at most this many of each."""

        def listed(names: Sequence[str]) -> str:
            more = f" and {len(names) - most} more" if names[most:] else ""
            return ", ".join(map(code_span, names[:most])) + more

        lists = {
            "Dimensions:": self.dimensions,
            "Segments:": self.segments,
            "Group by columns of": self.tables,
        }
        return " ".join(f"{lead} {listed(names)}." for lead, names in lists.items() if names)


class GroupingFinder:
    """Reads the served dimensions and segments once, and each source's joins once."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._warehouses: dict[str, TargetWarehouse] = {}

    def of(self, content: Content) -> Groupings:
        """Return what all of a metric's parts reach many-to-one. Any other entry has nothing."""
        if not isinstance(content, Metric):
            return Groupings()
        try:
            definitions = definitions_in(self._lookup, content.builds_on) | {content.key: content}
            catalog = catalog_for(self._lookup, definitions)
            parts = {
                (each.rows.table, each.rows.joins): each.rows
                for each in measures_in(expand(content.key, definitions))
            }
            first, *others = (self._reach(rows, catalog) for rows in parts.values())
        except (InvalidError, KeyError):  # compiling it says why
            return Groupings()
        shared = [name for name in first if all(name in other for other in others)]
        keys = self.keys_on([name for name in shared if not isinstance(name, str)], catalog)
        tables = [
            name if isinstance(name, str) else spell_table(catalog.by_name[name], catalog) for name in shared
        ]
        return Groupings(keys["dimension"], keys["segment"], tables)

    def keys_on(self, tables: Sequence[TableName], catalog: Catalog) -> dict[str, list[str]]:
        """Return, by kind, the keys of these tables' dimensions and segments, in the order of the tables."""
        found, keys = defaultdict(list), defaultdict(list)
        for kind, key, source, name in self._served:
            if source in (None, catalog.name) and (table := find_table(name, catalog)):
                found[table.full_name].append((kind, key))
        for kind, key in (each for name in tables for each in found[name]):
            keys[kind].append(key)
        return keys

    @cached_property
    def _served(self) -> list[tuple[str, str, str | None, str]]:
        served = servable(self._lookup.actor, self._lookup.at).filter(
            entry__kind__in=("dimension", "segment")
        )
        columns = ("entry__kind", "entry__key", "revision__source__name", "revision__payload__table")
        return list(served.order_by("entry__key").values_list(*columns))

    def _reach(self, rows: RowSet, catalog: Catalog) -> _Reach:
        if catalog.name not in self._warehouses:
            self._warehouses[catalog.name] = warehouse_for(self._lookup, catalog)
        return dict.fromkeys(_reached(rows, self._warehouses[catalog.name]))


def _reached(rows: RowSet, warehouse: TargetWarehouse) -> Iterator[TableName | str]:
    start = warehouse.table(rows.table).full_name
    routes = nearest_routes(start, chosen_steps(rows.joins, warehouse, reviewed=True), warehouse)
    tables = [key.goal for key in routes if not isinstance(key.goal, str)]
    yield from (start, *tables)
    for key, route in routes.items():
        if isinstance(key.goal, str) and route[-1].end.table not in tables:
            yield roles_of(route[-1])[0]
