"""Snowflake."""

import os
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import URL, Engine, NullPool, create_engine

from common.errors import InvalidError
from warehouses.connector import (
    CONNECT_SECONDS,
    DAILY,
    HISTORY_LIMIT,
    Connector,
    QueryHistory,
    WarehouseSession,
)
from warehouses.listing import Listing, Row, SchemaFilter

# At each sign-in the driver would contact the metadata addresses of three clouds. Since version 5 it ignores
# the connection argument that stopped that.
os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"

HISTORY_DELAY = timedelta(hours=1)  # a query takes up to 45 minutes to appear
FIRST_HISTORY = timedelta(days=7)
LONGEST_HISTORY = timedelta(days=30)

_SCHEMAS = "SELECT catalog_name, schema_name FROM {database}.information_schema.schemata"
_TABLES = """
    SELECT table_catalog, table_schema, table_name, table_type, comment, row_count
    FROM {database}.information_schema.tables
    WHERE table_schema <> 'INFORMATION_SCHEMA' AND table_schema {chosen}
"""
_COLUMNS = """
    SELECT table_catalog, table_schema, table_name, column_name,
           CASE WHEN data_type = 'NUMBER' THEN 'NUMBER(' || numeric_precision || ',' || numeric_scale || ')'
                ELSE data_type END,
           comment, is_nullable = 'NO'
    FROM {database}.information_schema.columns
    WHERE table_schema <> 'INFORMATION_SCHEMA' AND table_schema {chosen} ORDER BY ordinal_position
"""
# Loaders and dashboards repeat their queries all day, and would drown out what people ask.
_HISTORY = """
    SELECT ANY_VALUE(query_text), COUNT(*) FROM snowflake.account_usage.query_history
    WHERE end_time > '{since}'::TIMESTAMP_TZ AND end_time <= '{until}'::TIMESTAMP_TZ
      AND database_name IN ({databases})
      AND query_type = 'SELECT' AND execution_status = 'SUCCESS' AND COALESCE(user_type, 'PERSON') = 'PERSON'
    GROUP BY query_parameterized_hash ORDER BY 2 DESC LIMIT {limit}
"""
_SUFFIX = ".snowflakecomputing.com"
# The options that each needs. The others ask a person, or sign in as the machine that Groundbook runs on.
_AUTHENTICATORS = {
    "snowflake": (),
    "snowflake_jwt": (),
    "programmatic_access_token": ("token",),
    "oauth": ("token",),
    "oauth_client_credentials": ("oauth_client_id", "oauth_client_secret", "oauth_token_request_url"),
}


class SnowflakeConnector(Connector):
    dialect = driver = extra = "snowflake"
    sync_minutes = DAILY
    file_options = frozenset({"private_key_file"})
    secret_options = frozenset({"private_key", "private_key_password", "token", "oauth_client_secret"})
    options = (
        file_options
        | secret_options
        | {"warehouse", "role", "databases", "account", "protocol", "authenticator"}
        | {"oauth_client_id", "oauth_token_request_url", "oauth_scope"}
    )

    def probe(self, url: URL) -> str:
        # Signing in checks neither the databases nor the warehouse.
        views = (f"{self.quote(database)}.information_schema" for database in _databases(url))
        return " UNION ALL ".join(f"SELECT COUNT(*) FROM {each}.schemata" for each in views)

    def hosts(self, url: URL) -> list[str]:
        if not _databases(url):
            raise InvalidError("Name a database, as in snowflake://USER@ACCOUNT/DATABASE, or ?databases=A,B.")
        _authenticator(url)
        # As the driver does, take a bare name for an account.
        hosts = [host if _SUFFIX in host or url.port else host + _SUFFIX for host in super().hosts(url)]
        if issuer := str(url.query.get("oauth_token_request_url", "")):
            if not re.fullmatch(r"https?://[\w.-]+(:\d+)?/.*", issuer, re.ASCII):
                raise InvalidError("Write oauth_token_request_url as https://HOST/PATH.")
            hosts.append(urlsplit(issuer).hostname or "")
        return hosts

    def engine(self, url: URL, seconds: int) -> Engine:
        # The driver takes a key file and a protocol only as arguments, and `databases` is not its option.
        arguments: dict[str, Any] = {name: value for name, value in url.query.items() if name != "databases"}
        arguments |= self.connect_arguments(url, seconds)
        return create_engine(
            url.set(drivername=self.driver, query={}), poolclass=NullPool, connect_args=arguments
        )

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        return {
            "login_timeout": CONNECT_SECONDS,
            "session_parameters": {"STATEMENT_TIMEOUT_IN_SECONDS": seconds, "QUERY_TAG": "groundbook"},
            "authenticator": _authenticator(url).upper(),
            "client_store_temporary_credential": False,  # or another source could sign in with its token
        }

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        driver = session.driver
        return lambda: driver.cursor().execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({driver.session_id})")

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        for database in map(session.quote, _databases(session.url)):
            chosen = session.chosen(schemas, _SCHEMAS.format(database=database))
            tables, columns = (
                session.rows(query.format(database=database, chosen=chosen)) for query in (_TABLES, _COLUMNS)
            )
            listing = Listing(columns=columns)
            for schema, rows in groupby(sorted(tables, key=itemgetter(1)), itemgetter(1)):
                place = f"{database}.{session.quote(schema)}"
                listing.tables += _with_definitions(session, place, list(rows))
                listing.keys += _keys(session, place)
            yield listing

    def history(self, session: WarehouseSession, since: datetime | None) -> QueryHistory:
        until = datetime.now(UTC).replace(microsecond=0) - HISTORY_DELAY
        since = max(since or until - FIRST_HISTORY, until - LONGEST_HISTORY)
        databases = ", ".join(map(session.literal, _databases(session.url)))
        period = {"since": since.isoformat(), "until": until.isoformat()}
        rows = session.rows(_HISTORY.format(databases=databases, limit=HISTORY_LIMIT, **period))
        return QueryHistory([(sql, int(calls)) for sql, calls in rows], max(since, until))


def _authenticator(url: URL) -> str:
    default = "programmatic_access_token" if "token" in url.query else "snowflake"
    if url.query.keys() & {"private_key", "private_key_file"}:
        default = "snowflake_jwt"
    name = str(url.query.get("authenticator", default)).lower()
    if name not in _AUTHENTICATORS:
        raise InvalidError(f"The authenticator must be one of: {', '.join(_AUTHENTICATORS)}.")
    if missing := [option for option in _AUTHENTICATORS[name] if not url.query.get(option)]:
        raise InvalidError(f"The authenticator {name} needs {' and '.join(missing)}.")
    return name


def _databases(url: URL) -> list[str]:
    names = [(url.database or "").partition("/")[0], *str(url.query.get("databases", "")).split(",")]
    stored = (
        name.upper() if re.fullmatch(r"[\w$]+", name) else name.strip('"') for name in map(str.strip, names)
    )
    return list(dict.fromkeys(name for name in stored if name))


def _with_definitions(session: WarehouseSession, schema: str, tables: list[Row]) -> list[Row]:
    """The information schema hides a view's SQL from all but its owner. SHOW hides only a secure view's."""
    if not any("VIEW" in row[3] for row in tables):
        return tables
    shown = session.connection.exec_driver_sql(f"SHOW VIEWS IN SCHEMA {schema} LIMIT 10000")
    definitions = {view.name: view.text for view in shown}
    return [(*row, definitions.get(row[2])) for row in tables]


def _keys(session: WarehouseSession, schema: str) -> Iterable[Row]:
    """Snowflake's information schema does not list the columns of keys."""

    def show(what: str) -> list[Any]:
        result = session.connection.exec_driver_sql(f"SHOW {what} KEYS IN SCHEMA {schema}")
        return sorted(result, key=lambda row: int(row.key_sequence))

    for what, kind in (("PRIMARY", "PRIMARY KEY"), ("UNIQUE", "UNIQUE")):
        for row in show(what):
            yield (
                row.database_name,
                row.schema_name,
                row.table_name,
                row.constraint_name,
                kind,
                row.column_name,
            )
    for row in show("IMPORTED"):
        own = (row.fk_database_name, row.fk_schema_name, row.fk_table_name)
        other = (row.pk_database_name, row.pk_schema_name, row.pk_table_name, row.pk_column_name)
        yield *own, row.fk_name, "FOREIGN KEY", row.fk_column_name, *other
