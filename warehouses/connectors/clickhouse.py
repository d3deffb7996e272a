"""ClickHouse, over HTTP. What it calls a database is a schema here. Its primary keys are not unique."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import uuid4

from sqlalchemy import URL, Result

from warehouses.connector import CONNECT_SECONDS, Connector, QueryLimits, WarehouseSession, result_of
from warehouses.listing import Listing, Row, SchemaFilter
from warehouses.values import format_interval

_SCHEMAS = "SELECT '', name FROM system.databases"
_OWN_SCHEMA = "database = currentDatabase()"
_ALL_SCHEMAS = "lower(database) NOT IN ('system', 'information_schema')"
# A materialized view keeps its rows in a table named .inner.
_TABLES = """
    SELECT '', database, name, engine, comment, total_rows, if(engine LIKE '%View', as_select, '')
    FROM system.tables WHERE {scope} AND NOT is_temporary AND NOT startsWith(name, '.inner')
"""
_COLUMNS = """
    SELECT '', database, table, name, type, comment FROM system.columns
    WHERE {scope} AND default_kind <> 'EPHEMERAL' ORDER BY position
"""
_EXPRESSIONS = """
    SELECT '', database, table, name, default_expression FROM system.columns
    WHERE {scope} AND default_expression <> ''
"""
_WRAPPED = re.compile(r"(LowCardinality|Nullable)\((.*)\)", re.DOTALL)
# The driver gives an interval as a bare count of its unit. These are each unit's months, days and seconds.
_INTERVALS: dict[str, tuple[int, int, Decimal | int]] = {
    "IntervalYear": (12, 0, 0),
    "IntervalQuarter": (3, 0, 0),
    "IntervalMonth": (1, 0, 0),
    "IntervalWeek": (0, 7, 0),
    "IntervalDay": (0, 1, 0),
    "IntervalHour": (0, 0, 3600),
    "IntervalMinute": (0, 0, 60),
    "IntervalSecond": (0, 0, 1),
    "IntervalMillisecond": (0, 0, Decimal("1e-3")),
    "IntervalMicrosecond": (0, 0, Decimal("1e-6")),
    "IntervalNanosecond": (0, 0, Decimal("1e-9")),
}


class ClickHouseConnector(Connector):
    dialect = extra = "clickhouse"
    driver = "clickhousedb"
    file_options = frozenset({"ca_cert", "client_cert", "client_cert_key"})
    options = file_options | {"secure"}

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        arguments = {
            "connect_timeout": min(seconds, CONNECT_SECONDS),
            "send_receive_timeout": seconds + CONNECT_SECONDS,
            "client_name": "groundbook",
            "autogenerate_session_id": False,  # a session runs one query at a time, so none could be killed
        }
        return arguments | {"secure": True} if url.query.keys() & self.file_options else arguments

    def prepare(self, session: WarehouseSession, seconds: int) -> None:
        client = session.driver.client
        # An account that is read-only already may not be allowed to change a setting.
        if not client.server_settings["max_execution_time"].readonly:
            client.set_client_setting("max_execution_time", seconds)
        if client.server_settings["readonly"].value == "0":
            client.set_client_setting("readonly", 2)  # 1 would also refuse the SETTINGS of a compiled metric

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        """The driver's cursor would read every row first."""
        driver = session.driver
        driver.query_id = str(uuid4())
        stream = driver.client.query_rows_stream(sql, settings={"query_id": driver.query_id})
        names = stream.source.column_names
        if not names:  # an empty result can come without them
            names = [row[0] for row in driver.raw_query(f"DESCRIBE ({sql})").result_set]

        def rows() -> Iterator[Row]:
            with stream:
                for row in stream:
                    yield list(map(_with_iso_intervals, row, stream.source.column_types))

        return result_of(names, rows())

    def abandon(self, session: WarehouseSession, result: Result[Any]) -> None:
        # The query may have ended already. If not, the rows on their way end in the server's error.
        with suppress(Exception):
            self.interrupt(session.driver)
        with suppress(Exception):
            for _ in result:
                pass

    def interrupt(self, connection: Any) -> None:
        if query_id := getattr(connection, "query_id", None):
            connection.command(f"KILL QUERY WHERE query_id = '{query_id}' ASYNC")

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        scope = _OWN_SCHEMA if session.url.database and not schemas.include else _ALL_SCHEMAS
        scope += f" AND database {session.chosen(schemas, _SCHEMAS)}"
        tables, columns = (session.rows(query.format(scope=scope)) for query in (_TABLES, _COLUMNS))
        expressions = session.rows(_EXPRESSIONS.format(scope=scope))
        yield Listing(tables, [_unwrapped(column) for column in columns], expressions=expressions)


def _with_iso_intervals(value: Any, of_type: Any) -> Any:
    if value is None or "Interval" not in of_type.name:
        return value
    if unit := _INTERVALS.get(of_type.base_type):
        months, days, seconds = unit
        return format_interval(months * value, days * value, seconds * value)
    match of_type.base_type:
        case "Array":
            return [_with_iso_intervals(item, of_type.element_type) for item in value]
        case "Map":
            return {key: _with_iso_intervals(item, of_type.value_type) for key, item in value.items()}
        case "Tuple" if isinstance(value, dict):
            return dict(zip(value, _with_iso_intervals(list(value.values()), of_type), strict=True))
        case "Tuple":
            return list(map(_with_iso_intervals, value, of_type.element_types))
    return value


def _unwrapped(column: Row) -> Row:
    """The type without what says how it is stored, and whether the column is NOT NULL."""
    *name, of_type, comment = column
    not_null = not of_type.startswith(("Variant", "Dynamic"))
    while wrapped := _WRAPPED.fullmatch(of_type):
        not_null, of_type = not_null and wrapped[1] != "Nullable", wrapped[2]
    return *name, of_type, comment, not_null
