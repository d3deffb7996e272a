"""Finding a table in a catalog, and the nearest real names when there is none."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from sqlglot import exp

from sql_analysis.catalog import Catalog, Table, TableName, WildcardTable, queried_name
from sql_analysis.dialects import DialectRules, rules_of
from sql_analysis.quoting import quote_table
from sql_analysis.resolution import ColumnName

MAX_NEAREST = 3
_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^.]+)')
_SYSTEM_SCHEMAS = {"information_schema", "pg_catalog", "performance_schema", "sys", "system"}


def find_table(text: str, catalog: Catalog) -> Table | None:
    """The one table that a person means by `orders` or `sales.orders`: in any case, quoted or not."""
    tables = tables_called(text, catalog)
    return tables[0] if len(tables) == 1 else None


def tables_called(text: str, catalog: Catalog) -> list[Table]:
    text = text.strip()
    parts = [next(filter(None, groups)).replace('""', '"') for groups in _PART.findall(text)]
    pieces = text.strip("`").split(".")
    # A table's own name may hold dots, so each dot is tried as the end of the qualifiers.
    readings = [[text], parts, *([*pieces[:cut], ".".join(pieces[cut:])] for cut in (1, 2))]
    for *qualifiers, name in (reading for reading in readings if 0 < len(reading) <= 3):
        tables = catalog.find(name, *reversed(qualifiers))
        if not tables and len(qualifiers) == 1:
            tables = catalog.find(name, database=qualifiers[0])
        if tables:
            return _prefer_default_schema(tables, rules_of(catalog.dialect))
    return []


def match_table(name: TableName, catalog: Catalog) -> Table | None:
    """Return the table that another tool means, in any case. A qualifier counts where both have it."""
    for schema, database in ((name.schema, name.database), (name.schema, ""), ("", "")):
        found = [table for table in catalog.find(name.name, schema, database) if _agrees(table, name)]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _agrees(table: Table, name: TableName) -> bool:
    pairs = zip(table.full_name, name, strict=True)
    return all(not ours or not theirs or ours.casefold() == theirs.casefold() for ours, theirs in pairs)


def tables_written(parts: Sequence[exp.Identifier], catalog: Catalog) -> list[Table]:
    """The tables that a query's `database.schema.table` can mean. None if it may mean one left behind."""
    return [] if why_left_behind(parts, catalog) else _tables_written(parts, catalog)


def why_left_behind(parts: Sequence[exp.Identifier], catalog: Catalog) -> str:
    """Say so if the warehouse may take the name for a table that was left behind."""
    wanted = parts[-1].name.casefold()
    names = [n for n in catalog.left_behind if n.name.casefold() == wanted and n not in catalog.by_name]
    if not names:
        return ""
    standing = (*catalog.alike(wanted), *(Table(n.name, (), n.database, n.schema) for n in names))
    meant = _tables_written(parts, Catalog(catalog.name, catalog.dialect, standing))
    return next((catalog.left_behind[table.full_name] for table in meant if table.full_name in names), "")


def _tables_written(parts: Sequence[exp.Identifier], catalog: Catalog) -> list[Table]:
    rules = rules_of(catalog.dialect)
    *qualifiers, name = parts
    tables = [
        table
        for table in catalog.alike(name.name) or catalog.wildcards(name.name)
        if rules.names_table(name, queried_name(table).name) and is_qualified_by(table, qualifiers, rules)
    ]
    tables = [table for table in tables if table.name == name.name] or tables
    return _prefer_default_schema(tables, rules)


def is_qualified_by(table: Table, qualifiers: Sequence[exp.Identifier], rules: DialectRules) -> bool:
    """A part that the catalog does not record cannot be contradicted."""
    if len(qualifiers) == 1 and table.database and table.schema in ("", rules.default_schema):
        return any(rules.names_table(qualifiers[0], part) for part in (table.database, table.schema))
    recorded = zip(reversed(qualifiers), (table.schema, table.database), strict=False)
    return all(not part or rules.names_table(written, part) for written, part in recorded)


def is_system_table(parts: Sequence[exp.Identifier], dialect: str) -> bool:
    *qualifiers, name = (part.name.lower() for part in parts)
    return bool(_SYSTEM_SCHEMAS.intersection(qualifiers)) or name.startswith(
        rules_of(dialect).system_prefixes
    )


def spell_table(table: Table, catalog: Catalog) -> str:
    """The shortest spelling that no other table shares and that needs no search path."""
    rules = rules_of(catalog.dialect)
    if isinstance(table, WildcardTable):
        return quote_table(table.pattern, catalog.dialect)
    if len(catalog.alike(table.name)) == 1 and table.schema in ("", rules.default_schema):
        return quote_table(TableName("", "", table.name), catalog.dialect)
    return quote_table(table.full_name, catalog.dialect)


def with_shards(names: Iterable[ColumnName], catalog: Catalog) -> set[ColumnName]:
    """The names, with each column of a wildcard table as that of all its shards."""

    def shards(name: TableName) -> Sequence[TableName]:
        table = catalog.table(name)
        return table.shards if isinstance(table, WildcardTable) else [name]

    return {ColumnName(shard, column) for table, column in names for shard in shards(table)}


def nearest_names(name: str, candidates: Iterable[str]) -> tuple[str, ...]:
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    wanted = name.casefold()[:200]
    close = get_close_matches(wanted, by_folded, MAX_NEAREST, cutoff=0.7)
    containing = sorted((folded for folded in by_folded if len(wanted) > 2 and wanted in folded), key=len)
    return tuple(by_folded[folded] for folded in dict.fromkeys(close + containing))[:MAX_NEAREST]


def nearest_tables(name: str, catalog: Catalog) -> tuple[str, ...]:
    names = nearest_names(name, (table.name for table in catalog.tables))
    return tuple(spell_table(table, catalog) for near in names for table in catalog.alike(near))[:MAX_NEAREST]


def did_you_mean(nearest: Sequence[str]) -> str:
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""


def _prefer_default_schema(tables: list[Table], rules: DialectRules) -> list[Table]:
    return [table for table in tables if table.schema in ("", rules.default_schema)] or tables
