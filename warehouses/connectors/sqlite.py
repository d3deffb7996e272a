"""SQLite."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Engine, NullPool, create_engine
from sqlalchemy.exc import OperationalError

from sql_analysis.generated import generating_expressions
from warehouses.connector import CONNECT_SECONDS, FileConnector, WarehouseSession
from warehouses.listing import Listing, SchemaFilter

MAX_VALUE_BYTES = 64 * 2**20

_TABLES = """
    SELECT name, type, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""
_ESTIMATES = "SELECT tbl, max(CAST(stat AS INTEGER)) FROM sqlite_stat1 GROUP BY tbl"
_COLUMNS = """
    SELECT '', '', {table}, name, type, '', "notnull" FROM pragma_table_xinfo({table})
    WHERE hidden <> 1 ORDER BY cid
"""
_KEYS = """
    SELECT '', '', {table}, key, kind, name, '', '', target, reference FROM (
        SELECT '' AS key, 'PRIMARY KEY' AS kind, name, NULL AS target, NULL AS reference, pk AS place
        FROM pragma_table_info({table}) WHERE pk
        UNION ALL
        SELECT i.name, 'UNIQUE', c.name, NULL, NULL, c.seqno
        FROM pragma_index_list({table}) i, pragma_index_info(i.name) c WHERE i."unique" AND NOT i.partial
        UNION ALL
        SELECT id, 'FOREIGN KEY', "from", "table", "to", seq FROM pragma_foreign_key_list({table})
    ) ORDER BY place
"""


class SqliteConnector(FileConnector):
    dialect = "sqlite"
    driver = "sqlite+pysqlite"

    def probe(self, url: URL) -> str:
        return "SELECT 1 FROM sqlite_master"  # SQLite opens any file, and looks into it only when it must

    def engine(self, url: URL, seconds: int) -> Engine:
        def connect() -> sqlite3.Connection:
            address = f"{Path(str(url.database)).as_uri()}?mode=ro"
            connection = sqlite3.connect(address, uri=True, timeout=min(seconds, CONNECT_SECONDS))
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
            connection.text_factory = lambda stored: stored.decode(errors="replace")
            return connection

        return create_engine(f"{self.driver}://", creator=connect, poolclass=NullPool)

    def listings(self, session: WarehouseSession, schemas: SchemaFilter) -> Iterable[Listing]:
        session.rows("BEGIN")  # one view of the schema throughout
        estimates = {}
        if session.rows("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_stat1'"):
            estimates = {row[0]: row[1] for row in session.rows(_ESTIMATES)}
        listing = Listing()
        for name, kind, sql in session.rows(_TABLES):
            definition = sql if kind == "view" else None
            if kind == "table":
                listing.expressions += (
                    ("", "", name, *each) for each in generating_expressions(sql, self.dialect)
                )
            listing.tables.append(("", "", name, kind, "", estimates.get(name), definition))
            # A view on a dropped table, or a virtual table without its module, has no readable columns.
            with suppress(OperationalError):
                listing.keys += session.rows(_KEYS.format(table=session.literal(name)))
                listing.columns += session.rows(_COLUMNS.format(table=session.literal(name)))
        yield listing
