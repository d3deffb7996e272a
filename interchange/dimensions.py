"""Keys for other tools' dimensions. There a name is unique in its model, and here a key in the workspace."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from interchange.expressions import stored_name
from interchange.reading import InexpressibleError, KeyHolder, key_from
from knowledge.compiler.computed import METRIC_TIME
from sql_analysis import find_table, quote_name, spell_table
from sql_analysis.catalog import Catalog, Table


class DimensionKeys:
    """Gives a dimension, segment or metric its own name as its key, unless that could mean something else."""

    def __init__(
        self,
        catalog: Catalog,
        holders: Callable[[], Mapping[str, KeyHolder]],
        tables: Iterable[Table],
        dimensions: Sequence[tuple[str, Table]],
        other_keys: Iterable[str],
    ) -> None:
        """`tables`, `dimensions` and `other_keys` are all that the files have."""
        self._catalog = catalog
        self._holders = holders
        self._columns = {column.name.casefold() for table in tables for column in table.columns}
        self._named = Counter(key_from(name) for name, _ in dimensions)
        self._named_in = Counter((key_from(name), table.full_name) for name, table in dimensions)
        self._taken = {METRIC_TIME, *map(str.casefold, other_keys)}

    def take(
        self, model: str, name: str, table: Table, kind: str = "dimension", *, is_generic: bool = False
    ) -> str:
        """Return its key. One from an earlier import stays, even if another model has since got the name."""
        plain, *qualified = possible_keys(model, name)
        choices = [*qualified, f"{key_from(self._catalog.name)}__{qualified[0]}"]
        if self._named_in[plain, table.full_name] < 2 and not is_generic:
            choices.append(plain)
        choices = [key for key in choices if key not in self._taken and not table.column(key)]
        earlier = [key for key in choices if self._is_held_for(key, table, kind)]
        is_clear = self._named[plain] < 2 and plain not in self._columns
        unheld = [key for key in choices if key not in self._holders() and (is_clear or key != plain)]
        if not (found := earlier or sorted(unheld, key=lambda key: key != plain)):
            raise InexpressibleError(f"other entries have the keys {plain} and {qualified[0]}. Rename it")
        self._taken.add(found[0])
        return found[0]

    def last_key(self, model: str, name: str, table: Table) -> str:
        """Return the key to report a dimension by that cannot be imported."""
        plain, qualified = possible_keys(model, name)
        return plain if self._is_held_for(plain, table, "dimension") else qualified

    def _is_held_for(self, key: str, table: Table, kind: str) -> bool:
        holder = self._holders().get(key)
        if not (holder and holder.kind == kind and holder.source == self._catalog.name):
            return False
        theirs = find_table(holder.table or "", self._catalog)
        return theirs is None or theirs.full_name == table.full_name  # its table may have been renamed


def possible_keys(model: str, name: str) -> tuple[str, str]:
    return key_from(name), f"{key_from(model)}__{key_from(name)}"


def key_sql(key: str, table: Table, catalog: Catalog, *, qualified: bool) -> str:
    """Return the key as a column of its table."""
    stored = stored_name(key, catalog.dialect)
    name = key if quote_name(stored, catalog.dialect) == stored else quote_name(key, catalog.dialect)
    return f"{spell_table(table, catalog)}.{name}" if qualified else name
