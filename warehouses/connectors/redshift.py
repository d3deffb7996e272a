"""Amazon Redshift."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import URL, Result
from sqlglot import exp, parse_one

from common.errors import InvalidError
from warehouses.connector import DAILY, FETCH_ROWS, Connector, QueryLimits, WarehouseSession, result_of
from warehouses.listing import Listing, Row, SchemaFilter
from warehouses.values import format_interval, parse_date, parse_timestamp

# The SVV views also list late-binding views and external tables, which information_schema leaves out.
_SCHEMAS = "SELECT DISTINCT '', table_schema FROM svv_tables"
_SCOPE = "table_schema !~ '^pg_' AND table_schema <> 'information_schema' AND table_schema {chosen}"
_TABLES = f"SELECT '', table_schema, table_name, table_type, remarks FROM svv_tables WHERE {_SCOPE}"
_VIEWS = """
    SELECT schemaname, viewname, definition FROM pg_views WHERE schemaname !~ '^pg_' AND schemaname {chosen}
"""
_COLUMNS = f"""
    SELECT '', table_schema, table_name, column_name, data_type, remarks, is_nullable = 'NO'
    FROM svv_columns WHERE {_SCOPE} ORDER BY ordinal_position
"""
# The information schema hides keys from a role that can only read.
_KEYS = """
    SELECT n.nspname, t.relname, c.conname, c.contype, pg_get_constraintdef(c.oid), m.nspname, u.relname
    FROM pg_constraint c
    JOIN pg_class t ON t.oid = c.conrelid JOIN pg_namespace n ON n.oid = t.relnamespace
    LEFT JOIN pg_class u ON u.oid = c.confrelid LEFT JOIN pg_namespace m ON m.oid = u.relnamespace
    WHERE c.contype IN ('p', 'u', 'f') AND n.nspname !~ '^pg_' AND n.nspname {chosen}
"""
_KINDS = {"p": "PRIMARY KEY", "u": "UNIQUE", "f": "FOREIGN KEY"}
_ENDPOINT = re.compile(
    r"(?P<name>[\w-]+)\.[\w-]+\.(?P<region>[\w-]+)\.(?P<service>redshift(-serverless)?)\.amazonaws\.com(\.cn)?"
)
_IAM_OPTIONS = {"access_key_id", "region", "cluster_identifier", "serverless_work_group"}
# By type id. The driver would give the first or last day that Python has for a day that it has not.
_PARSERS = {1082: parse_date, 1114: parse_timestamp, 1184: parse_timestamp}
_AS_TEXT = 0  # the protocol's format code


class RedshiftConnector(Connector):
    dialect = extra = "redshift"
    driver = "redshift+redshift_connector"
    sync_minutes = DAILY
    secret_options = frozenset({"secret_access_key", "session_token"})
    options = secret_options | _IAM_OPTIONS | {"sslmode"}

    def hosts(self, url: URL) -> list[str]:
        hosts = super().hosts(url)
        if iam := self._iam_arguments(url):
            service = "redshift-serverless" if iam["is_serverless"] else "redshift"
            domain = "amazonaws.com.cn" if iam["region"].startswith("cn-") else "amazonaws.com"
            hosts.append(f"{service}.{iam['region']}.{domain}")
        return hosts

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        return {"timeout": seconds, **self._iam_arguments(url)}

    def _iam_arguments(self, url: URL) -> dict[str, Any]:
        """With these, the driver trades an AWS key for a temporary database password."""
        if not url.query.keys() & (self.secret_options | _IAM_OPTIONS):
            return {}
        # Without a key, the driver would sign in as the machine that Groundbook runs on.
        if not (url.query.get("access_key_id") and url.query.get("secret_access_key")):
            raise InvalidError("To sign in with IAM, give access_key_id and secret_access_key.")
        given: dict[str, Any] = dict(url.query)
        if endpoint := _ENDPOINT.fullmatch(str(url.host).lower()):
            option = "cluster_identifier" if endpoint["service"] == "redshift" else "serverless_work_group"
            given = {"region": endpoint["region"], option: endpoint["name"], **given}
        is_serverless = "serverless_work_group" in given
        if not re.fullmatch(r"[a-z0-9-]+", given.get("region", "")) or is_serverless == (
            "cluster_identifier" in given
        ):
            raise InvalidError("Give the region, and either cluster_identifier or serverless_work_group.")
        # Without a user, the database user is the one that stands for the IAM identity.
        user: dict[str, object] = (
            {"db_user": url.username} if url.username else {"group_federation": not is_serverless}
        )
        return {**given, **user, "iam": True, "is_serverless": is_serverless, "port": url.port or 5439}

    def prepare(self, session: WarehouseSession, seconds: int) -> None:
        session.driver.autocommit = True  # or it would begin a transaction of its own, which may write
        session.rows("BEGIN READ ONLY")
        session.rows(f"SET statement_timeout TO {seconds * 1000}")
        session.rows("SET datestyle TO 'ISO'")

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        engine, [[process]] = session.connection.engine, session.rows("SELECT pg_backend_pid()")

        def cancel() -> None:
            with engine.connect() as other:
                other.exec_driver_sql(f"SELECT pg_cancel_backend({process})")

        return cancel

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        """Declare a cursor, since the driver reads all of a statement's rows before it gives the first."""
        for type_id, parse in _PARSERS.items():
            session.driver.redshift_types[type_id] = (_AS_TEXT, partial(_read_text, parse))
        session.rows(f"DECLARE groundbook_rows CURSOR FOR {sql}")
        fetch = f"FETCH FORWARD {FETCH_ROWS} FROM groundbook_rows"
        first = session.connection.exec_driver_sql(fetch)

        def rows() -> Iterator[Row]:
            batch: list[Row] = list(first)
            while batch:
                yield from ([_with_iso_interval(value) for value in row] for row in batch)
                batch = session.rows(fetch) if len(batch) == FETCH_ROWS else []

        return result_of(first.keys(), rows())

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        chosen = session.chosen(schemas, _SCHEMAS)
        tables, views, columns, keys = (
            session.rows(query.format(chosen=chosen)) for query in (_TABLES, _VIEWS, _COLUMNS, _KEYS)
        )
        definitions = {(schema, name): text for schema, name, text in views}
        yield Listing(
            [(*row, None, definitions.get((row[1], row[2]))) for row in tables],
            columns,
            [column for key in keys for column in _key_columns(key)],
        )


def _read_text(parse: Callable[[str], object], data: bytes, offset: int, length: int) -> object:
    return parse(data[offset : offset + length].decode())


def _with_iso_interval(value: Any) -> Any:
    """Rewrite the driver's own classes of interval, each of which has only some of these parts."""
    if not type(value).__name__.startswith("Interval"):
        return value
    months, days, microseconds = (getattr(value, part, 0) for part in ("months", "days", "microseconds"))
    return format_interval(months, days, Decimal(microseconds).scaleb(-6))


def _key_columns(key: Row) -> Iterable[Row]:
    """Redshift cannot unnest a key's column numbers, so the names are read from its definition."""
    schema, table, name, kind, definition, other_schema, other_table = key
    parsed = parse_one(f"CREATE TABLE t ({definition})", dialect="redshift").this.expressions[0]
    own = parsed.this.expressions if kind == "u" else parsed.expressions
    target = parsed.find(exp.Reference)
    for place, column in enumerate(own):
        other = ("", other_schema, other_table, target.this.expressions[place].name) if target else ()
        yield "", schema, table, name, _KINDS[kind], column.name, *other
