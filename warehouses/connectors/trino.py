"""Trino."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine

from common.errors import InvalidError
from warehouses.connector import Connector, WarehouseSession, cursor_canceller
from warehouses.listing import Listing, SchemaFilter

_SCHEMAS = "SELECT catalog_name, schema_name FROM information_schema.schemata"
_TABLES = """
    SELECT t.table_catalog, t.table_schema, t.table_name, t.table_type, c.comment, NULL, v.view_definition
    FROM information_schema.tables t
    LEFT JOIN information_schema.views v ON v.table_schema = t.table_schema AND v.table_name = t.table_name
    LEFT JOIN system.metadata.table_comments c
        ON c.catalog_name = {catalog} AND c.schema_name = t.table_schema AND c.table_name = t.table_name
    WHERE t.table_schema <> 'information_schema' AND t.table_schema {chosen}
"""
_COLUMNS = """
    SELECT table_cat, table_schem, table_name, column_name, type_name, remarks, is_nullable = 'NO'
    FROM system.jdbc.columns
    WHERE table_cat = {catalog} AND table_schem <> 'information_schema' AND table_schem {chosen}
    ORDER BY ordinal_position
"""


class TrinoConnector(Connector):
    dialect = driver = extra = "trino"
    explain = "EXPLAIN (TYPE VALIDATE)"
    file_options = frozenset({"cert", "key"})
    secret_options = frozenset({"access_token"})
    options = file_options | secret_options | {"roles", "verify"}

    def probe(self, url: URL) -> str:
        return "SELECT 1 FROM information_schema.schemata LIMIT 1"  # signing in checks no catalog

    def hosts(self, url: URL) -> list[str]:
        if not url.database:
            raise InvalidError("Name a catalog, as in trino://USER@HOST:443/CATALOG.")
        _roles(url)
        return super().hosts(url)

    def files(self, url: URL) -> list[str]:
        authority = _verify(url)
        return [*super().files(url), *([authority] if isinstance(authority, str) else [])]

    def engine(self, url: URL, seconds: int) -> Engine:
        # Trino keeps names in lower case. The driver would read these two options as JSON.
        plain = url.set(drivername=self.driver, database=str(url.database).lower())
        return create_engine(
            plain.difference_update_query(["roles", "verify"]),
            poolclass=NullPool,
            connect_args=self.connect_arguments(url, seconds),
        )

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        arguments = {
            "request_timeout": seconds,
            "session_properties": {"query_max_run_time": f"{seconds}s"},
            "timezone": "UTC",  # or it would be that of the machine that Groundbook runs on
            "roles": _roles(url),
            "http_session": _http_session(_verify(url)),
            "encoding": None,  # or results could be downloaded from other hosts
        }
        needs_tls = url.password or url.query.keys() & {"access_token", "cert", "verify"}
        return arguments | {"http_scheme": "https"} if needs_tls else arguments

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        return cursor_canceller(session)

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        catalog = session.literal(str(session.url.database).partition("/")[0].lower())
        names = {"catalog": catalog, "chosen": session.chosen(schemas, _SCHEMAS)}
        yield Listing(*(session.rows(query.format(**names)) for query in (_TABLES, _COLUMNS)))


def _verify(url: URL) -> bool | str:
    """Whether to check the server's certificate, or the file of the authority to check it against."""
    value = str(url.query.get("verify", "true"))
    return {"true": True, "false": False}.get(value.lower(), value)


def _http_session(verify: bool | str) -> Any:
    """The driver's own `verify` would give way to the machine's REQUESTS_CA_BUNDLE."""
    session = import_module("requests").Session()  # it comes with the driver
    session.request = partial(session.request, verify=verify)
    return session


def _roles(url: URL) -> dict[str, str]:
    """By catalog. A role without one is a system role."""
    text = str(url.query.get("roles", ""))
    try:
        roles = json.loads(text) if text.startswith(("{", '"')) else text
        pairs = roles.items() if isinstance(roles, dict) else [("system", roles)]
        named = ((catalog.lower(), role) for catalog, role in pairs if role)
        return {catalog: role if role in ("ALL", "NONE") else role.lower() for catalog, role in named}
    except (ValueError, AttributeError, RecursionError):
        raise InvalidError('Write roles as one name, or by catalog as {"hive": "analyst"}.') from None
