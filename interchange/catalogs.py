"""Reads a catalog's JSON, and matches another tool's table names to a catalog."""

from typing import Any

from common.errors import InvalidError
from schema_recall.catalogs.json_format import parse_catalog
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.lookup import match_table as match_table
from sql_analysis.normalization import normalize_catalog


def to_catalog(document: dict[str, Any], where: str, name: str) -> Catalog:
    try:
        return normalize_catalog(parse_catalog(document, name))
    except InvalidError as error:
        raise InvalidError(f"{where}: {error}") from error


def why_unmatched(name: TableName, catalog: Catalog) -> str:
    alike = ", ".join(str(table.full_name) for table in catalog.find(name.name)[:3])
    return f"{catalog.name} has no single table {name}" + (f", only {alike}" if alike else "")


def spelled_columns(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """As the catalog spells them; empty unless the table has them all."""
    columns = tuple(column.name for name in names if (column := table.column(name)))
    return columns if len(columns) == len(names) else ()
