import re
import sqlite3
from contextlib import closing, contextmanager
from uuid import uuid4

import duckdb
import pytest

from governance.access import acting
from governance.actions import import_reviewed
from schema_recall.actions import SyncOptions, connect_source, put_ddl
from tests.knowledge import firm, shop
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
        yield _stocked(Engine(request.param, connection))


@pytest.fixture(scope="module")
def firm_engine(engine):
    """The firm's tables too, empty. Their foreign keys are left out, so that rows can go in any order."""
    for statement in re.sub(r"REFERENCES \w+ \(id\)", "", firm.ddl(engine.dialect)).split(";")[:-1]:
        engine.execute(statement)
    return engine


@pytest.fixture
def shop_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite", isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield _stocked(Engine("sqlite", connection))


@pytest.fixture
def shop_company(company):
    """A company with the shop's catalog, and `net`, `gross` and `refunded` approved."""
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "sqlite", shop.ddl("sqlite"))
        metrics = [metric for metric in shop.METRICS if metric.key in ("gross", "refunded", "net")]
        import_reviewed(admin, metrics, title="Revenue")
    return company


@pytest.fixture
def connected(shop_company, shop_file, tmp_path):
    with acting(shop_company.admin) as admin:
        connect_source(
            admin, "shop", f"sqlite:///{tmp_path / 'shop.sqlite'}", SyncOptions(agent_queries=True)
        )
    return shop_company


def _stocked(engine):
    for statement in shop.ddl(engine.dialect).split(";")[:-1]:
        engine.execute(statement)
    engine.fill(shop.ROWS)
    return engine
