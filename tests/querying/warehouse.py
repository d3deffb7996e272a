"""Real warehouses for the tests of running."""

import sqlite3
from contextlib import closing, contextmanager

import duckdb

from tests.knowledge.conftest import _connection
from tests.knowledge.engine import Engine

ENGINES = ["postgres", "duckdb", "sqlite", "mysql"]


def create(engine, request, folder, script):
    path = folder / "shop.db"
    match engine:
        case "postgres":
            connection, url = request.getfixturevalue("postgres_warehouse")
            connection.execute(script)
            return url
        case "mysql":
            server = request.getfixturevalue("mysql")
            server.run(script)
            return server.url
        case "sqlite":
            with closing(sqlite3.connect(path)) as connection:
                connection.executescript(script)
        case "duckdb":
            with duckdb.connect(path) as connection:
                connection.execute(script)
    return f"{engine}:///{path}"


def connect(company, url, *entries, **options):
    admin = company.api(company.admin)
    admin.call("PUT", "sources/shop/connection", {"url": url, "agent_queries": True, **options})
    company.run_jobs()
    if entries:
        admin.call("POST", "imports", {"entries": entries, "approve": True})
    return admin


def run(api, sql, **more):
    return api.send("POST", "sql/run", {"source": "shop", "sql": sql, **more})


@contextmanager
def engine_for(dialect, request):
    """Give an empty database of the same kind, that the product knows nothing of."""
    with _connection(dialect, request) as connection:
        yield Engine(dialect, connection)
