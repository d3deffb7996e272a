"""DuckDB."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, Result, create_engine, event

from warehouses.connector import FileConnector, QueryLimitError, QueryLimits, WarehouseSession
from warehouses.connectors.duckdb_values import exact_result
from warehouses.listing import Listing, SchemaFilter

MEMORY_LIMIT = "1GB"  # for a sync, which runs inside the process that asks for it
MEMORY_SHARE = 0.6  # of a query's memory. Python needs some, and DuckDB does not count all of its own

_SCHEMAS = "SELECT '', schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
_TABLES = """
    SELECT '', schema_name, table_name, 'TABLE', comment, estimated_size, NULL FROM duckdb_tables()
    WHERE {scope}
    UNION ALL
    SELECT '', schema_name, view_name, 'VIEW', comment, NULL, sql FROM duckdb_views()
    WHERE {scope} AND NOT internal
"""
_COLUMNS = """
    SELECT '', schema_name, table_name, column_name, data_type, comment, NOT is_nullable FROM duckdb_columns()
    WHERE {scope} ORDER BY column_index
"""
_EXPRESSIONS = """
    SELECT '', schema_name, table_name, column_name, column_default FROM duckdb_columns()
    WHERE {scope} AND column_default IS NOT NULL
"""
_KEYS = """
    SELECT '', schema_name, table_name, constraint_index, constraint_type, unnest(constraint_column_names),
           '', schema_name, referenced_table, unnest(referenced_column_names)
    FROM duckdb_constraints()
    WHERE {scope} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')
"""


class DuckDbConnector(FileConnector):
    dialect = "duckdb"
    driver = "duckdb"

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        # Without external access, neither a query nor a stored view can read another file or a URL.
        config = {"enable_external_access": False, "autoinstall_known_extensions": False}
        return {"read_only": True, "config": {**config, "memory_limit": MEMORY_LIMIT}}

    def query_engine(self, url: URL, limits: QueryLimits, folder: Path) -> Engine:
        arguments = self.connect_arguments(url, limits.seconds)
        arguments["config"] |= {
            "memory_limit": f"{limits.memory_mb * MEMORY_SHARE:.0f}MiB",
            "temp_directory": str(folder / "duckdb"),
            "max_temp_directory_size": f"{limits.disk_mb}MiB",
        }
        # DuckDB takes no temp_directory once external access is off, so that is turned off after connecting.
        del arguments["config"]["enable_external_access"]
        engine = create_engine(url.set(drivername=self.driver), poolclass=NullPool, connect_args=arguments)
        event.listen(
            engine, "connect", lambda driver, _: driver.execute("SET enable_external_access = false")
        )
        return engine

    def prepare(self, session: WarehouseSession, seconds: int) -> None:
        session.rows("SET TimeZone = 'UTC'")  # or it would be that of the machine that Groundbook runs on

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        return exact_result(session.driver, sql)

    def limit_reached(self, error: Exception, limits: QueryLimits) -> QueryLimitError | None:
        if type(error).__name__ != "OutOfMemoryException":
            return None
        return limits.out_of_disk() if "max_temp_directory_size" in str(error) else limits.out_of_memory()

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        scope = f"database_name = current_database() AND schema_name {session.chosen(schemas, _SCHEMAS)}"
        tables, columns, keys, expressions = (
            session.rows(query.format(scope=scope)) for query in (_TABLES, _COLUMNS, _KEYS, _EXPRESSIONS)
        )
        yield Listing(tables, columns, keys, expressions=expressions)
