"""Sources as one caller may be shown them.

Values, profiles and row counts are read from whole tables, and shared by all callers. A caller whom a row
policy shows only part of a table gets none of them. Whatever answers a caller loads its source here.
"""

from functools import lru_cache

from common.errors import NotFoundError
from governance.access import Actor
from schema_recall.catalogs.source_data import SourceData, SourceVersion
from schema_recall.hooks import restricted_tables
from schema_recall.queries.catalogs import load_source, source_version
from sql_analysis.catalog import TableName


def visible_source(actor: Actor, version: SourceVersion) -> SourceData:
    """Return the source, less what describes rows that a row policy may hide from the actor."""
    tables = restricted_tables(actor, [version]).get(version.id)
    return _restricted(version, tables) if tables else load_source(version)


def visible_source_named(actor: Actor, name: str) -> SourceData:
    if (version := source_version(actor, name)) is None:
        raise NotFoundError(f"There is no source named {name!r}.")
    return visible_source(actor, version)


@lru_cache(maxsize=16)
def _restricted(version: SourceVersion, tables: frozenset[TableName]) -> SourceData:
    return load_source(version).restrict(tables)
