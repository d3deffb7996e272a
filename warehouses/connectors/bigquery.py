"""BigQuery. A project is a database and a dataset a schema. Fields are listed as columns: `address.city`."""

import base64
import json
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import URL, Engine, NullPool, Result, create_engine

from common.errors import InvalidError
from warehouses.connector import DAILY, Connector, QueryLimitError, QueryLimits, WarehouseSession, result_of
from warehouses.listing import Listing, SchemaFilter

DEFAULT_BYTES_BILLED = 10 * 2**30
PAGE_ROWS = 1000

_TOO_COSTLY = "This query would bill more bytes than the limit. Select fewer columns, or fewer partitions."
_SCHEMAS = "SELECT DISTINCT table_catalog, table_schema FROM {views}.TABLES"
# An option's value is a string literal, quotes and all.
_TABLES = """
    SELECT t.table_catalog, t.table_schema, t.table_name, t.table_type,
           JSON_VALUE(o.option_value), NULL, v.view_definition
    FROM {views}.TABLES t
    LEFT JOIN {views}.TABLE_OPTIONS o
        ON o.table_schema = t.table_schema AND o.table_name = t.table_name AND o.option_name = 'description'
    LEFT JOIN {views}.VIEWS v ON v.table_schema = t.table_schema AND v.table_name = t.table_name
    WHERE t.table_schema {chosen}
"""
_COLUMNS = """
    SELECT c.table_catalog, c.table_schema, c.table_name, f.field_path, f.data_type, f.description,
           c.is_nullable = 'NO' AND f.field_path = c.column_name
    FROM {views}.COLUMNS c
    JOIN {views}.COLUMN_FIELD_PATHS f
        ON f.table_schema = c.table_schema AND f.table_name = c.table_name AND f.column_name = c.column_name
    WHERE c.table_schema {chosen} ORDER BY c.ordinal_position, f.field_path
"""


class BigQueryConnector(Connector):
    dialect = driver = extra = "bigquery"
    can_sample = False  # it bills a whole column, whatever the LIMIT
    sync_minutes = DAILY
    file_options = frozenset({"credentials_path"})
    secret_options = frozenset({"credentials_base64"})
    options = file_options | secret_options | {"location", "maximum_bytes_billed", "billing_project_id"}

    def probe(self, url: URL) -> str:
        return f"SELECT 1 FROM {self._views(url)}.TABLES LIMIT 1"

    def hosts(self, url: URL) -> list[str]:
        # Without a key, the driver would sign in as the machine that Groundbook runs on.
        if not url.host or not any(url.query.get(name) for name in self.file_options | self.secret_options):
            raise InvalidError(
                "Give a service account's key, as in bigquery://PROJECT?credentials_path=FILE."
            )
        hosts = ["bigquery.googleapis.com"]
        if encoded := url.query.get("credentials_base64"):
            try:
                key = json.loads(base64.b64decode(str(encoded)))
                hosts.append(urlsplit(key["token_uri"]).hostname or "")
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InvalidError("credentials_base64 is not a service account's key in base64.") from error
        return hosts

    def engine(self, url: URL, seconds: int) -> Engine:
        options = {"maximum_bytes_billed": str(DEFAULT_BYTES_BILLED), **url.query}
        payer = options.pop("billing_project_id", None)  # the driver takes it only as an argument
        return create_engine(
            url.set(drivername=self.driver, query=options), poolclass=NullPool, billing_project_id=payer
        )

    def plan(self, session: WarehouseSession, sql: str, max_cost: int | None) -> None:
        job = _send(session, sql, max_cost, dry_run=True)
        limit = max_cost or int(session.option("maximum_bytes_billed", str(DEFAULT_BYTES_BILLED)))
        if (job.total_bytes_processed or 0) > limit:
            raise QueryLimitError(_TOO_COSTLY)

    def start(self, session: WarehouseSession, sql: str, limits: QueryLimits) -> Result[Any]:
        job = session.driver.job = _send(session, sql, limits.max_cost, job_timeout_ms=limits.seconds * 1000)
        rows = job.result(page_size=PAGE_ROWS)
        return result_of((field.name for field in rows.schema), rows)

    def canceller(self, session: WarehouseSession) -> Callable[[], object]:
        driver = session.driver
        return lambda: driver.job.cancel()

    def limit_reached(self, error: Exception, limits: QueryLimits) -> QueryLimitError | None:
        reasons = [detail.get("reason") for detail in getattr(error, "errors", ())]
        return QueryLimitError(_TOO_COSTLY) if "bytesBilledLimitExceeded" in reasons else None

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        views = self._views(session.url)
        names = {"views": views, "chosen": session.chosen(schemas, _SCHEMAS.format(views=views))}
        yield Listing(*(session.rows(query.format(**names)) for query in (_TABLES, _COLUMNS)))

    def _views(self, url: URL) -> str:
        scope = url.database or f"region-{str(url.query.get('location', 'US')).lower()}"
        return f"{self.quote(str(url.host))}.{self.quote(scope)}.INFORMATION_SCHEMA"


def _send(session: WarehouseSession, sql: str, max_bytes: int | None, **settings: Any) -> Any:
    """Start a job. The client fills in from the URL what the settings leave out.

    This goes past SQLAlchemy, which drops the settings of a query that has no parameters, and past the
    driver's cursor, which turns %% into % and hides the job.
    """
    config = import_module("google.cloud.bigquery").QueryJobConfig(**settings)  # an optional dependency
    if max_bytes:
        config.maximum_bytes_billed = max_bytes
    # A retry would be a second job, which `canceller` does not know of.
    return session.driver._client.query(sql, job_config=config, job_retry=None)
