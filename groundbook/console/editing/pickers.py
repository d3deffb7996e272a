"""Names to suggest as someone types."""

from collections.abc import Iterator
from itertools import islice

from governance.access import Actor
from governance.entries.lookup import Lookup
from governance.queries import entries, teams
from knowledge.compiling import warehouse_for
from knowledge.row_rules.reach import own_tables
from schema_recall.joins.belonging import links_to
from schema_recall.queries import load_source, source_versions
from sql_analysis import find_table, spell_table
from sql_analysis.catalog import Catalog, Table

MOST = 50


def suggestions(actor: Actor, wanted: str, typed: str, source: str, table: str) -> list[tuple[str, str]]:
    """Each as the text to insert and a word about it."""
    if wanted == "entry":
        return list(entries(actor, search=typed).values_list("entry__key", "revision__title")[:MOST])
    if wanted == "team":
        return [(team.name, "") for team in teams(actor).filter(name__icontains=typed)[:MOST]]
    if wanted == "belonging":
        return [each for each in _belonging(actor, source, table) if typed.casefold() in each[0].casefold()][
            :MOST
        ]
    if wanted == "column":
        found = table_named(actor, source, table)
        columns = found[0].columns_and_fields if found else []
        return [(each.name, each.type) for each in columns if typed.casefold() in each.name.casefold()][:MOST]
    tables = (
        suggestion
        for catalog in _catalogs(actor, source)
        for suggestion in _tables(catalog, typed, f"{catalog.name}." if wanted == "source.table" else "")
    )
    return list(islice(tables, MOST))


def table_named(actor: Actor, source: str, name: str) -> tuple[Table, Catalog] | None:
    """In the source, or without one in the first that has it."""
    catalogs = _catalogs(actor, source) if name else ()
    return next(((table, catalog) for catalog in catalogs if (table := find_table(name, catalog))), None)


def _belonging(actor: Actor, source: str, name: str) -> Iterator[tuple[str, str]]:
    """Yield the tables that belong to the named one, once for each key that leads there."""
    if not (found := table_named(actor, source, name)):
        return
    table, catalog = found
    graph = warehouse_for(Lookup(actor), catalog).graph
    for child, steps in links_to(sorted(own_tables(table, catalog)), graph, catalog).items():
        spelled = spell_table(catalog.by_name[child], catalog)
        for step in steps:
            key = step.start.columns[0]
            yield (
                f"{spelled}.{key}" if len(steps) > 1 else spelled,
                f"belongs to {step.end.table.name} by {key}",
            )


def _tables(catalog: Catalog, typed: str, prefix: str) -> Iterator[tuple[str, str]]:
    part = typed.casefold().removeprefix(prefix.casefold())
    for each in catalog.tables:
        if part in f"{prefix}{each.full_name}".casefold():
            yield prefix + spell_table(each, catalog), each.description[:80] or catalog.name


def _catalogs(actor: Actor, source: str) -> Iterator[Catalog]:
    return (
        load_source(version).catalog for version in source_versions(actor) if source in ("", version.name)
    )
