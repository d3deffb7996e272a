"""Databricks."""

from collections.abc import Callable, Iterable
from typing import Any

import httpx2
from sqlalchemy import URL

from common.errors import InvalidError
from warehouses.connector import (
    CONNECT_SECONDS,
    DAILY,
    Connector,
    WarehouseError,
    WarehouseSession,
    cursor_canceller,
)
from warehouses.listing import Listing, SchemaFilter

RETRY_SECONDS = 10

_SCHEMAS = "SELECT catalog_name, schema_name FROM {views}.schemata"
_TABLES = """
    SELECT t.table_catalog, t.table_schema, t.table_name, t.table_type, t.comment, NULL, v.view_definition
    FROM {views}.tables t
    LEFT JOIN {views}.views v ON v.table_schema = t.table_schema AND v.table_name = t.table_name
    WHERE t.table_schema <> 'information_schema' AND t.table_schema {chosen}
"""
_COLUMNS = """
    SELECT table_catalog, table_schema, table_name, column_name, full_data_type, comment, is_nullable = 'NO'
    FROM {views}.columns WHERE table_schema <> 'information_schema' AND table_schema {chosen}
    ORDER BY ordinal_position
"""
_KEYS = """
    SELECT k.table_catalog, k.table_schema, k.table_name, k.constraint_name, c.constraint_type, k.column_name,
           u.table_catalog, u.table_schema, u.table_name, u.column_name
    FROM {views}.key_column_usage k
    JOIN {views}.table_constraints c
        ON c.constraint_schema = k.constraint_schema AND c.constraint_name = k.constraint_name
       AND c.table_name = k.table_name
    LEFT JOIN {views}.referential_constraints r
        ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name
    LEFT JOIN {views}.key_column_usage u
        ON u.constraint_catalog = r.unique_constraint_catalog
       AND u.constraint_schema = r.unique_constraint_schema AND u.constraint_name = r.unique_constraint_name
       AND u.ordinal_position = k.position_in_unique_constraint
    WHERE k.table_schema {chosen} ORDER BY k.ordinal_position
"""


class DatabricksConnector(Connector):
    dialect = driver = extra = "databricks"
    explain = "DESCRIBE QUERY"  # EXPLAIN gives an error as a row of text
    sync_minutes = DAILY
    sign_in_seconds = 600  # signing in starts a stopped warehouse, and waits for it
    advice_on_silence = "A stopped one takes a few minutes to start, so try again then."
    secret_options = frozenset({"client_secret"})
    options = secret_options | {"http_path", "catalog", "schema", "client_id"}

    def probe(self, url: URL) -> str:
        return f"SELECT 1 FROM {self._views(url)}.schemata LIMIT 1"

    def hosts(self, url: URL) -> list[str]:
        # Without credentials, the driver would open a browser.
        given = [bool(each) for each in (url.password, *map(url.query.get, ("client_id", "client_secret")))]
        signs_in = given in ([True, False, False], [False, True, True])
        if not (signs_in and url.query.get("http_path") and url.query.get("catalog")):
            raise InvalidError(
                "Write it as databricks://HOST?http_path=PATH&catalog=CATALOG&client_id=ID&client_secret=SECRET"
                " or as databricks://token:TOKEN@HOST?http_path=PATH&catalog=CATALOG."
            )
        return super().hosts(url)

    def connect_arguments(self, url: URL, seconds: int) -> dict[str, Any]:
        return {
            "access_token": url.password or _principal_token(url),
            "session_configuration": {"STATEMENT_TIMEOUT": str(seconds)},
            "enable_telemetry": False,
            "use_cloud_fetch": False,  # it would download results from other hosts
            "_port": url.port or 443,
            # By default, the driver asks a waking warehouse again only after a minute.
            "_retry_delay_max": RETRY_SECONDS,
            "_retry_stop_after_attempts_count": self.sign_in_seconds // RETRY_SECONDS,
            "_retry_stop_after_attempts_duration": seconds + RETRY_SECONDS,
        }

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        return cursor_canceller(session)

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        views = self._views(session.url)
        names = {"views": views, "chosen": session.chosen(schemas, _SCHEMAS.format(views=views))}
        yield Listing(*(session.rows(query.format(**names)) for query in (_TABLES, _COLUMNS, _KEYS)))

    def _views(self, url: URL) -> str:
        return f"{self.quote(str(url.query['catalog']))}.information_schema"


def _principal_token(url: URL) -> str:
    """It lasts an hour. Databricks' SDK could fetch it too, but also looks for the machine's credentials."""
    reply = httpx2.post(
        httpx2.URL(scheme="https", host=url.host, port=url.port, path="/oidc/v1/token"),
        auth=(str(url.query["client_id"]), str(url.query["client_secret"])),
        data={"grant_type": "client_credentials", "scope": "all-apis"},
        timeout=CONNECT_SECONDS,
    )
    if not reply.is_success:
        raise WarehouseError(
            f"Databricks gave the service principal no token (HTTP {reply.status_code}). "
            "Check client_id and client_secret, which may have expired."
        )
    return str(reply.json()["access_token"])
