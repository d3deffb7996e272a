"""PostgreSQL."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.json import set_json_loads
from sqlalchemy import URL, Result

from common.errors import ForbiddenError, InvalidError
from sql_analysis.catalog import Table
from warehouses.connector import (
    CONNECT_SECONDS,
    HISTORY_LIMIT,
    Connector,
    QueryHistory,
    QueryLimitError,
    QueryLimits,
    WarehouseError,
    WarehouseSession,
    close_socket,
)
from warehouses.listing import Listing, SchemaFilter
from warehouses.values import parse_date, parse_interval, parse_time, parse_timestamp

DEFAULT_MAX_COST = 10**9  # in the planner's units; hours of work
CANCEL_SECONDS = 2

_SCHEMAS = "SELECT '', nspname FROM pg_namespace"
_RELATIONS = """
    WITH relation AS (
        SELECT c.oid, n.nspname, c.relname, c.relkind, c.reltuples, c.relispartition
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND has_schema_privilege(n.oid, 'USAGE')
          AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND n.nspname {chosen}
          AND NOT EXISTS (
              SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
          )
    )
"""
_TABLES = """
    SELECT '', r.nspname, r.relname, CASE WHEN r.relkind IN ('v', 'm') THEN 'VIEW' ELSE 'TABLE' END,
           d.description, r.reltuples, CASE WHEN r.relkind IN ('v', 'm') THEN pg_get_viewdef(r.oid) END,
           parent.relname
    FROM relation r
    LEFT JOIN pg_description d ON d.objoid = r.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
    LEFT JOIN pg_inherits i ON i.inhrelid = r.oid AND r.relispartition
    LEFT JOIN pg_class parent ON parent.oid = i.inhparent
"""
_COLUMNS = """
    SELECT '', r.nspname, r.relname, a.attname, format_type(a.atttypid, a.atttypmod), d.description,
           a.attnotnull, e.labels
    FROM relation r
    JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN pg_description d
        ON d.objoid = r.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
    LEFT JOIN (
        SELECT enumtypid, array_agg(enumlabel::text ORDER BY enumsortorder) AS labels FROM pg_enum GROUP BY 1
    ) e ON e.enumtypid = a.atttypid
    ORDER BY a.attnum
"""
_EXPRESSIONS = """
    SELECT '', r.nspname, r.relname, a.attname, pg_get_expr(d.adbin, d.adrelid)
    FROM relation r
    JOIN pg_attrdef d ON d.adrelid = r.oid
    JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum = d.adnum
    WHERE to_jsonb(a) ->> 'attgenerated' <> ''  -- since version 12
"""
_PARENTS = """
    SELECT '', r.nspname, r.relname, '', n.nspname, parent.relname
    FROM relation r
    JOIN pg_inherits i ON i.inhrelid = r.oid
    JOIN pg_class parent ON parent.oid = i.inhparent JOIN pg_namespace n ON n.oid = parent.relnamespace
    WHERE NOT r.relispartition OR n.nspname <> r.nspname ORDER BY i.inhseqno
"""
_MEMBERS = """
    SELECT format_type(c.reltype, NULL), a.attname, format_type(a.atttypid, a.atttypmod),
           col_description(c.oid, a.attnum)
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind = 'c' ORDER BY a.attnum
"""
_UNIQUE_KEYS = """
    SELECT '', r.nspname, r.relname, i.indexrelid::text,
           CASE WHEN i.indisprimary THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, a.attname
    FROM relation r
    JOIN pg_index i ON i.indrelid = r.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL
    JOIN unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place) ON k.place <= i.indnkeyatts
    LEFT JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum = k.number
    ORDER BY k.place
"""
# A key to a partitioned table is repeated for each partition; only the one to the parent is wanted.
_FOREIGN_KEYS = """
    SELECT '', r.nspname, r.relname, c.oid::text, 'FOREIGN KEY', a.attname,
           '', t.nspname, t.relname, b.attname
    FROM relation r
    JOIN pg_constraint c ON c.conrelid = r.oid AND c.contype = 'f'
    JOIN relation t ON t.oid = c.confrelid AND (c.conparentid = 0 OR NOT t.relispartition)
    CROSS JOIN unnest(c.conkey, c.confkey) WITH ORDINALITY k(own, other, place)
    JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum = k.own
    JOIN pg_attribute b ON b.attrelid = t.oid AND b.attnum = k.other
    ORDER BY k.place
"""
_IS_GROUNDBOOK = """
    SELECT count(DISTINCT relname) = 2 FROM pg_class
    WHERE relname IN ('governance_workspace', 'governance_revision')
"""


def _load_json(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Decimal)


def _loader(parse: Callable[[str], object]) -> type[Loader]:
    class ParsingLoader(Loader):
        def load(self, data: Buffer) -> object:
            return parse(bytes(data).decode())

    return ParsingLoader


# psycopg's own loaders fail on infinity, count a year as 365 days, and make objects of ranges.
_RANGES = ("int4", "int8", "num", "date", "ts", "tstz")
_LOADERS = {
    "date": _loader(parse_date),
    "interval": _loader(parse_interval),
    **dict.fromkeys(("time", "timetz"), _loader(parse_time)),
    **dict.fromkeys(("timestamp", "timestamptz"), _loader(parse_timestamp)),
    **dict.fromkeys((f"{of}{kind}" for of in _RANGES for kind in ("range", "multirange")), _loader(str)),
}
# They last for the transaction. They decide only how a value is written, as the loaders expect it.
_FORMATS = """
    SELECT set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
           set_config('extra_float_digits', '3', true)
"""


class PostgresConnector(Connector):
    dialect = "postgres"
    driver = "postgresql+psycopg"
    file_options = frozenset({"sslrootcert", "sslcert", "sslkey"})
    secret_options = frozenset({"sslpassword"})
    options = file_options | secret_options | {"host", "port", "sslmode", "channel_binding"}

    def hosts(self, url: URL) -> list[str]:
        return [host for host in self._places(url) if not host.startswith("/")]

    def files(self, url: URL) -> list[str]:
        files = [path for path in super().files(url) if path != "system"]  # the system's root certificates
        return files + [folder for folder in self._places(url) if folder.startswith("/")]

    def _places(self, url: URL) -> list[str]:
        place = str(url.query.get("host") or url.host or "")
        if not place or "," in place or not url.database:
            raise InvalidError("The URL must name one host, or ?host=SOCKET_FOLDER, and a database.")
        return [place]

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        return {
            "connect_timeout": min(seconds, CONNECT_SECONDS),
            "application_name": "groundbook",
            "passfile": f"{os.devnull}/none",  # the server's own saved passwords are not a source's to use
        }

    def prepare(self, session: WarehouseSession, seconds: int) -> None:
        # For this transaction only, which also holds behind a connection pooler.
        session.rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        session.rows(f"SET LOCAL statement_timeout = {seconds * 1000}")
        session.rows(f"SET LOCAL lock_timeout = {CONNECT_SECONDS * 1000}")
        session.rows("SET LOCAL standard_conforming_strings = on")  # as the SQL check reads them
        session.rows(_FORMATS)
        if session.rows(_IS_GROUNDBOOK)[0][0]:
            raise ForbiddenError("That is a Groundbook database, which cannot be a source.")

    def interrupt(self, connection: Any) -> None:
        if not connection.closed:
            descriptor = os.dup(connection.fileno())  # the cancelled thread closes its own
            with suppress(psycopg.Error):  # each fetch from a cursor has a time limit of its own
                connection.cancel_safe(timeout=CANCEL_SECONDS)
            close_socket(descriptor)
            os.close(descriptor)

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        return partial(session.driver.cancel_safe, timeout=CANCEL_SECONDS)

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        for name, loader in _LOADERS.items():
            session.driver.adapters.register_loader(name, loader)
        set_json_loads(_load_json, session.driver)
        return super().start(session, sql, limits)

    def limit_cost(self, session: WarehouseSession, sql: str, max_cost: int | None) -> None:
        [[[planned]]] = session.rows(f"EXPLAIN (FORMAT JSON) {sql}")
        cost, limit = planned["Plan"]["Total Cost"], max_cost or DEFAULT_MAX_COST
        if cost > limit:
            raise QueryLimitError(
                f"The warehouse estimates this query's cost at {cost:,.0f}, and the limit is {limit:,}. "
                "Filter it, or check its joins."
            )

    def plan(self, session: WarehouseSession, sql: str, max_cost: int | None) -> None:
        self.limit_cost(session, sql, max_cost)

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        session.rows("SET LOCAL search_path = pg_catalog")  # views and types then name their schemas
        session.rows("SET LOCAL jit = off")
        relations = _RELATIONS.format(chosen=session.chosen(schemas, _SCHEMAS))
        tables, columns, unique, foreign = (
            session.rows(relations + query) for query in (_TABLES, _COLUMNS, _UNIQUE_KEYS, _FOREIGN_KEYS)
        )
        expressions, parents = (session.rows(relations + query) for query in (_EXPRESSIONS, _PARENTS))
        yield Listing(tables, columns, unique + foreign, session.rows(_MEMBERS), expressions, parents)

    def other_rows(self, session: WarehouseSession, table: Table, limit: int) -> str:
        if (table.row_estimate or 0) <= 2 * limit:
            return self.last_rows(session, table, limit)
        # The limit would cut off the last pages, so it leaves room for a low estimate.
        percent = 100 * limit / (table.row_estimate or limit)
        return f"TABLESAMPLE SYSTEM ({percent:.8f}) REPEATABLE (0) LIMIT {2 * limit}"

    def history(self, session: WarehouseSession, since: datetime | None) -> QueryHistory:
        home = session.rows(
            "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_stat_statements'"
        )
        if not home:
            raise WarehouseError("The extension pg_stat_statements is not installed in this database.")
        rows = session.rows(f"""
            SELECT query, sum(calls)::bigint FROM {home[0][0]}.pg_stat_statements
            WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
              AND queryid IS NOT NULL
            GROUP BY 1 ORDER BY 2 DESC LIMIT {HISTORY_LIMIT}
        """)
        return QueryHistory([(sql, calls) for sql, calls in rows])
