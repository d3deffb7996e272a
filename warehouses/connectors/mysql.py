"""MySQL and MariaDB. What they call a database is a schema here."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from sqlalchemy import URL, Result
from sqlalchemy.exc import DBAPIError

from sql_analysis.catalog import Table
from warehouses.connector import CONNECT_SECONDS, Connector, QueryLimitError, QueryLimits, WarehouseSession
from warehouses.listing import Listing, SchemaFilter

DEFAULT_MAX_COST = 10**10  # rows examined
_TOO_BIG_SELECT = 1104  # the server's error code
_TIME_TYPE = 11  # in the protocol

# The other modes can change how a query is read, as ANSI_QUOTES does, or concern only writes.
_KEPT_MODES = {"ONLY_FULL_GROUP_BY", "NO_UNSIGNED_SUBTRACTION", "PAD_CHAR_TO_FULL_LENGTH", "PIPES_AS_CONCAT"}
_SCHEMAS = "SELECT '', schema_name FROM information_schema.schemata"
_TABLES = """
    SELECT '', table_schema, table_name, table_type, table_comment, table_rows
    FROM information_schema.tables WHERE {scope} AND table_type NOT IN ('VIEW', 'SEQUENCE')
"""
_VIEWS = """
    SELECT '', table_schema, table_name, 'VIEW', '', NULL, view_definition
    FROM information_schema.views WHERE {scope}
"""
_COLUMNS = """
    SELECT '', table_schema, table_name, column_name, column_type, column_comment, is_nullable = 'NO'
    FROM information_schema.columns WHERE {scope} ORDER BY ordinal_position
"""
# A default can be computed from other columns. MySQL flags those, and leaves a constant one unquoted.
_EXPRESSIONS = """
    SELECT '', table_schema, table_name, column_name,
           COALESCE(NULLIF(generation_expression, ''), column_default)
    FROM information_schema.columns
    WHERE {scope} AND (
        extra LIKE '%GENERATED%' OR (column_default IS NOT NULL AND version() LIKE '%MariaDB%')
    )
"""
_KEYS = """
    SELECT '', table_schema, table_name, constraint_name,
           CASE WHEN referenced_table_name IS NOT NULL THEN 'FOREIGN KEY'
                WHEN constraint_name = 'PRIMARY' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
           column_name, '', referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE {scope} ORDER BY ordinal_position
"""
_ALL_SCHEMAS = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"


class MySqlConnector(Connector):
    dialect = "mysql"
    driver = "mysql+pymysql"
    file_options = frozenset({"unix_socket", "ssl_ca", "ssl_cert", "ssl_key"})
    options = file_options | {"charset", "ssl_check_hostname"}

    def hosts(self, url: URL) -> list[str]:
        return [] if url.query.get("unix_socket") else super().hosts(url)

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        return {
            "connect_timeout": min(seconds, CONNECT_SECONDS),
            "read_timeout": seconds,
            "write_timeout": seconds,
        }

    def prepare(self, session: WarehouseSession, seconds: int) -> None:
        [[version, modes]] = session.rows("SELECT version(), @@sql_mode")
        is_mariadb = "mariadb" in version.lower()
        kept = ",".join(mode for mode in modes.split(",") if mode in _KEPT_MODES)
        session.rows(f"SET SESSION sql_mode = '{kept}'")
        limit = f"max_statement_time = {seconds}" if is_mariadb else f"max_execution_time = {seconds * 1000}"
        session.rows(f"SET SESSION {limit}, lock_wait_timeout = {CONNECT_SECONDS}, time_zone = '+00:00'")
        session.rows("SET SESSION TRANSACTION READ ONLY")

    def limit_cost(self, session: WarehouseSession, sql: str, max_cost: int | None) -> None:
        session.rows(f"SET SESSION max_join_size = {max_cost or DEFAULT_MAX_COST}")

    def limit_reached(self, error: Exception, limits: QueryLimits) -> QueryLimitError | None:
        if error.args[:1] != (_TOO_BIG_SELECT,):
            return None
        return QueryLimitError(
            f"The warehouse expects this query to examine more than {limits.max_cost or DEFAULT_MAX_COST:,} "
            "rows, which is the limit. Filter it, or check its joins."
        )

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        engine, thread = session.connection.engine, session.driver.thread_id()

        def kill() -> None:
            with engine.connect() as other:
                other.exec_driver_sql(f"KILL QUERY {thread}")

        return kill

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        # A TIME may be a time of day or a span of up to 838 hours. Its text serves for both.
        session.driver.decoders[_TIME_TYPE] = str
        return super().start(session, sql, limits)

    def abandon(self, session: WarehouseSession, result: Result[Any]) -> None:
        """Kill the query, since closing the result would read all of its rows first."""
        self.canceller(session)()
        with suppress(DBAPIError):
            while result.fetchmany(1000):
                pass

    def other_rows(self, session: WarehouseSession, table: Table, limit: int) -> str:
        return self.last_rows(session, table, limit)

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        scope = "table_schema = database()" if session.url.database and not schemas.include else _ALL_SCHEMAS
        scope += f" AND table_schema {session.chosen(schemas, _SCHEMAS)}"
        tables, views, columns, keys = (
            session.rows(query.format(scope=scope)) for query in (_TABLES, _VIEWS, _COLUMNS, _KEYS)
        )
        yield Listing(
            tables + views, columns, keys, expressions=session.rows(_EXPRESSIONS.format(scope=scope))
        )
