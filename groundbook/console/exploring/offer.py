"""The entries and columns that a member can explore."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from common.errors import InvalidError
from governance.access import Actor
from governance.queries import servable, source_named
from groundbook.console.editing.pickers import table_named
from knowledge.compiler.computed import order_of
from knowledge.row_expressions import Dimension
from schema_recall.queries import sensitive_columns
from sql_analysis import ColumnName, spell_table

FIELD_OF_KIND = {"metric": "metrics", "dimension": "dimensions", "segment": "segments"}  # in the form
_MOST_COLUMNS = 1_000


@dataclass(frozen=True)
class ExplorerOffer:
    titles: dict[str, dict[str, str]]  # by the form's field, then by key
    columns: list[str]


def offer_for(actor: Actor) -> ExplorerOffer:
    titles: dict[str, dict[str, str]] = {name: {} for name in FIELD_OF_KIND.values()}
    served = servable(actor).filter(entry__kind__in=FIELD_OF_KIND).order_by("revision__title")
    for kind, key, title in served.values_list("entry__kind", "entry__key", "revision__title"):
        titles[FIELD_OF_KIND[kind]][key] = title
    return ExplorerOffer(titles, list(islice(_columns(actor), _MOST_COLUMNS)))


def has_own_order(actor: Actor, group: str) -> bool:
    """Return whether the group is a dimension whose values have an order, as bands do."""
    served = servable(actor).filter(entry__key=group).first()
    if served and isinstance(entry := served.revision.content, Dimension):
        found = table_named(actor, entry.source or "", entry.table)
        with suppress(InvalidError):
            return bool(found and order_of(entry, found[1].dialect))
    return False


def _columns(actor: Actor) -> Iterator[str]:
    """Yield the columns of the metrics' tables, and of the tables that those refer to."""
    served = servable(actor).filter(entry__kind="metric", revision__payload__table__gt="")
    homes = served.order_by().values_list("revision__source__name", "revision__payload__table").distinct()
    found = filter(None, (table_named(actor, source or "", name) for source, name in homes))
    sensitive: dict[str, frozenset[ColumnName]] = {}
    seen = set()
    for home, catalog in found:
        if catalog.name not in sensitive:
            sensitive[catalog.name] = sensitive_columns(actor, source_named(actor, catalog.name))
        for table in (home, *(catalog.by_name[key.target] for key in home.foreign_keys)):
            if (catalog.name, table.full_name) not in seen:
                seen.add((catalog.name, table.full_name))
                marked = {name.column for name in sensitive[catalog.name] if name.table == table.full_name}
                names = (each.name for each in table.columns if not marked & {"", each.name})
                yield from (f"{spell_table(table, catalog)}.{name}" for name in names)
