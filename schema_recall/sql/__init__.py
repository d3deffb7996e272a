"""Reading SQL against a catalog, by each dialect's own rules. Nothing here runs a query."""

from schema_recall.sql.lookup import find_table, nearest_names, spell_table
from schema_recall.sql.quoting import quote_name, quote_table
from schema_recall.sql.resolution import ColumnName, EquiJoin, Position, Resolution, SqlProblem
from schema_recall.sql.resolver import resolve, resolve_expression

__all__ = [
    "ColumnName",
    "EquiJoin",
    "Position",
    "Resolution",
    "SqlProblem",
    "find_table",
    "nearest_names",
    "quote_name",
    "quote_table",
    "resolve",
    "resolve_expression",
    "spell_table",
]
