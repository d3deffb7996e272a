"""What a connector must provide.

Each reads the warehouse's own catalog views in a few queries. SQLAlchemy's reflection would take a query
per table in most dialects, respell names and types, and leave out estimates and partitions.
"""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, Result, create_engine, event
from sqlalchemy.engine.result import IteratorResult, SimpleResultMetaData
from sqlglot import exp

from common.errors import InvalidError
from sql_analysis.catalog import Table, TableName
from warehouses.listing import Listing, Row, SchemaFilter

CONNECT_SECONDS = 10
DAILY = 24 * 60  # minutes between syncs, where each one is billed
FETCH_ROWS = 100  # asked of a warehouse at a time
HISTORY_LIMIT = 5000  # distinct queries read in one sync
SAMPLE_ALIAS = "groundbook_sample"  # tells Groundbook's own reads from real use, in a query history


class WarehouseError(InvalidError):
    """The warehouse refused, failed or did not answer. The message holds no secret."""


class NotConnectedError(WarehouseError):
    """It failed before any query was sent. The message may name hosts and accounts."""


class QueryLimitError(WarehouseError):
    """A query passed a limit. The message is Groundbook's own, and never quotes data."""


@dataclass(frozen=True)
class QueryLimits:
    seconds: int
    max_cost: int | None  # in the warehouse's own unit; None for the connector's default
    memory_mb: int
    disk_mb: int

    def out_of_time(self) -> QueryLimitError:
        allowed = "1 second" if self.seconds == 1 else f"{self.seconds} seconds"
        return QueryLimitError(
            f"The query did not end within {allowed}, and was stopped. Filter it, or check its joins."
        )

    def out_of_memory(self) -> QueryLimitError:
        return QueryLimitError(
            f"The query needed more than {self.memory_mb:,} MB of memory, and was stopped. "
            "Filter it, or select smaller values."
        )

    def out_of_disk(self) -> QueryLimitError:
        return QueryLimitError(
            f"The query needed more than {self.disk_mb:,} MB of temporary files, and was stopped. "
            "Sort, group or join fewer rows."
        )


@dataclass(frozen=True)
class QueryHistory:
    queries: Sequence[tuple[str, int]]  # the text of each, and how often it ran
    until: datetime | None = None  # where the next read goes on from; None if the counts are running totals


@dataclass(frozen=True)
class WarehouseSession:
    """An open, read-only connection."""

    connector: "Connector"
    url: URL
    connection: Connection

    @property
    def driver(self) -> Any:
        """Return the driver's own connection."""
        return self.connection.connection.driver_connection

    def rows(self, sql: str) -> list[Row]:
        result = self.connection.exec_driver_sql(sql)
        return list(result) if result.returns_rows else []

    def option(self, name: str, default: str = "") -> str:
        return str(self.url.query.get(name, default))

    def quote(self, name: str) -> str:
        return self.connector.quote(name)

    def literal(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.connector.dialect)

    def chosen(self, schemas: SchemaFilter, all_schemas: str) -> str:
        """A condition to follow a schema's name. `all_schemas` selects the database and name of each.

        Patterns are matched here, since only a list of names spares a warehouse from reading the others.
        """
        if schemas == SchemaFilter():
            return "IS NOT NULL"
        found = (TableName(database or "", schema, "") for database, schema in self.rows(all_schemas))
        names = sorted(self.literal(each.schema) for each in found if schemas.admits(each))
        return f"IN ({', '.join(names) or 'NULL'})"


class Connector(ABC):
    dialect: str  # sqlglot's name
    driver: str  # SQLAlchemy's name
    extra = ""  # the package extra that installs the driver
    can_sample = True
    runs_in_process = False  # the driver is the engine, so a query ends with the process that sent it
    sync_minutes = 60  # by default
    sign_in_seconds = 60  # some drivers limit only the time to open the socket
    advice_on_silence = ""  # added to the error when signing in takes too long
    explain = "EXPLAIN"  # in front of a query, has it planned and not run
    # A URL may carry these and no others, since drivers have options that read files or reach other hosts.
    options: frozenset[str] = frozenset()
    file_options: frozenset[str] = frozenset()
    secret_options: frozenset[str] = frozenset()

    def quote(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def probe(self, url: URL) -> str:
        """A query that fails unless what the URL names can be read."""
        return "SELECT 1"

    def hosts(self, url: URL) -> list[str]:
        """Every host that connecting would reach."""
        if not url.host:
            raise InvalidError("The URL names no host.")
        return [url.host]

    def files(self, url: URL) -> list[str]:
        """Every local file or socket that connecting would open."""
        return [str(value) for name, value in url.query.items() if name in self.file_options]

    def engine(self, url: URL, seconds: int) -> Engine:
        arguments = self.connect_arguments(url, seconds)
        return create_engine(url.set(drivername=self.driver), poolclass=NullPool, connect_args=arguments)

    def query_engine(self, url: URL, limits: QueryLimits, folder: Path) -> Engine:
        """Return the engine for a caller's query, which may keep temporary files in the folder."""
        return self.engine(url, limits.seconds)

    def load_driver(self) -> None:
        URL.create(self.driver).get_dialect().import_dbapi()

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        return {}

    def prepare(self, session: WarehouseSession, seconds: int) -> None:  # noqa: B027 - optional
        """Make the session read-only and limit its statements, where connecting did not."""

    def interrupt(self, connection: Any) -> None:  # noqa: B027 - optional
        """Wake the thread that waits on this driver connection, where the driver has no time-out for it."""

    def canceller(self, session: WarehouseSession) -> Callable[[], object] | None:
        """Return a function with which another thread has the warehouse end this session's query."""
        return partial(self.interrupt, session.driver)

    def limit_reached(self, error: Exception, limits: QueryLimits) -> QueryLimitError | None:
        """Return the limit that a driver's error stands for, if any."""
        return None

    def limit_cost(self, session: WarehouseSession, sql: str, max_cost: int | None) -> None:  # noqa: B027
        """Have a query refused if its estimate is over the limit, where the warehouse can tell."""

    def plan(self, session: WarehouseSession, sql: str, max_cost: int | None) -> None:
        session.rows(f"{self.explain} {sql}")

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        """Send a query whose rows are fetched as they are asked for."""
        options = {"stream_results": True, "max_row_buffer": FETCH_ROWS}
        return session.connection.exec_driver_sql(sql, execution_options=options)

    def abandon(self, session: WarehouseSession, result: Result[Any]) -> None:
        """Stop a query whose remaining rows are not wanted."""
        result.close()

    @abstractmethod
    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]: ...

    def history(self, session: WarehouseSession, since: datetime | None) -> QueryHistory:
        """Recent queries. `since` is the last read's `until`."""
        raise WarehouseError(f"The query history of {self.dialect} is not read. Send its log instead.")

    def first_rows(
        self, session: WarehouseSession, table: TableName, columns: Iterable[str], limit: int
    ) -> list[Row]:
        name = ".".join(session.quote(part) for part in table if part)
        return session.rows(
            f"SELECT {', '.join(map(session.quote, columns))} FROM {name} AS {SAMPLE_ALIAS} LIMIT {limit}"
        )

    def other_rows(self, session: WarehouseSession, table: Table, limit: int) -> str:
        """What follows `FROM table` to read other rows than its first. Empty if no way is cheap."""
        return ""

    def last_rows(self, session: WarehouseSession, table: Table, limit: int) -> str:
        """For a warehouse that keeps an index on each primary key."""
        order = ", ".join(f"{session.quote(name)} DESC" for name in table.primary_key)
        return order and f"ORDER BY {order} LIMIT {limit}"


class FileConnector(Connector):
    """For a warehouse that is one local file."""

    runs_in_process = True

    def hosts(self, url: URL) -> list[str]:
        return []

    def files(self, url: URL) -> list[str]:
        if url.host or not url.database or not Path(url.database).is_absolute():
            raise InvalidError(f"Give the file's full path, as in {self.dialect}:////data/shop.db.")
        return [url.database]

    def interrupt(self, connection: Any) -> None:
        connection.interrupt()

    def canceller(self, session: WarehouseSession) -> None:
        """Leave it to the end of the process, since an engine can ignore an interrupt for minutes."""

    def other_rows(self, session: WarehouseSession, table: Table, limit: int) -> str:
        return f"ORDER BY rowid DESC LIMIT {limit}"


def result_of(columns: Iterable[str], rows: Iterable[Row]) -> Result[Any]:
    """Wrap the rows that a connector fetches by itself."""
    return IteratorResult(SimpleResultMetaData(list(columns)), map(tuple, rows))


def cursor_canceller(session: WarehouseSession) -> Callable[[], object]:
    """Return a function that cancels the latest statement, for a driver whose cursors have `cancel`."""
    cursors: list[Any] = []
    event.listen(session.connection, "before_cursor_execute", lambda _, cursor, *__: cursors.append(cursor))
    return lambda: cursors[-1].cancel()


def close_socket(descriptor: int) -> None:
    with suppress(OSError), socket.socket(fileno=socket.dup(descriptor)) as line:
        line.shutdown(socket.SHUT_RDWR)
