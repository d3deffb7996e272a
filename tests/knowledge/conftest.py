import sqlite3
from contextlib import closing, contextmanager
from uuid import uuid4

import duckdb
import pytest

from tests.knowledge import shop
from tests.knowledge.engine import Engine

DIALECTS = ["postgres", "duckdb", "sqlite", "mysql"]
ODD_SESSION_ZONE = "SET TimeZone = 'Pacific/Niue'"  # shows up any SQL that depends on the session's zone


@contextmanager
def _connection(dialect, request):
    if dialect == "postgres":
        server, name = request.getfixturevalue("warehouse_server"), f"metrics_{uuid4().hex}"
        with server.superuser() as admin:
            admin.execute(f"CREATE DATABASE {name}")
        with server.superuser(name) as connection:
            connection.execute(ODD_SESSION_ZONE)
            yield connection
    elif dialect == "mysql":
        with (
            request.getfixturevalue("mysql_server").new_database() as database,
            database.connect() as connection,
        ):
            connection.cursor().execute("SET sql_mode = CONCAT(@@sql_mode, ',ONLY_FULL_GROUP_BY')")
            yield connection
    elif dialect == "duckdb":
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(ODD_SESSION_ZONE)
            yield connection
    else:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
            yield connection


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    """The shop's tables and rows."""
    with _connection(request.param, request) as connection:
        engine = Engine(request.param, connection)
        for statement in shop.ddl(request.param).split(";")[:-1]:
            engine.execute(statement)
        engine.fill(shop.ROWS)
        yield engine
