"""A query that takes too much is stopped, and nothing of it is left."""

import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import psutil
import pytest

from common.errors import UnavailableError
from tests.installation import eventually
from tests.warehouses.test_connectors import address
from warehouses import QueryLimitError, WarehouseError, pool
from warehouses.querying import run_query

ENDLESS = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT {} FROM t"
ACTIVE = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'groundbook' AND state = 'active'"


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [each for each in children if "warehouses.worker" in " ".join(each.cmdline())]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Return the folder in which workers keep their files. A test starts and ends with no worker."""
    pool._pool.close()
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    pool._pool.close()


@pytest.fixture
def duck(tmp_path):
    duckdb.connect(tmp_path / "duck.db").close()
    return address(f"duckdb:///{tmp_path}/duck.db")


@pytest.fixture
def lite(tmp_path):
    sqlite3.connect(tmp_path / "lite.db").close()
    return address(f"sqlite:///{tmp_path}/lite.db")


@pytest.mark.parametrize(
    ("warehouse", "sql", "limits", "message"),
    [
        ("duck", "SELECT range(60000000)", {"memory_mb": 300}, "300 MB of memory"),
        ("duck", ENDLESS.format("count(*)"), {"seconds": 1}, "within 1 second,"),
        ("lite", ENDLESS.format("count(*)"), {"seconds": 1}, "within 1 second,"),
        (
            "duck",
            "SELECT md5(CAST(n AS TEXT)) FROM range(1000000000) t(n) ORDER BY 1",
            {"memory_mb": 400, "disk_mb": 20},
            "20 MB of temporary files",
        ),
        ("lite", ENDLESS.format("randomblob(1000)") + " ORDER BY 1", {"disk_mb": 20}, "20 MB of temporary"),
        ("lite", "SELECT hex(zeroblob(3000000))", {}, "first row is larger than 5 MB"),
    ],
    ids=["duckdb-memory", "duckdb-time", "sqlite-time", "duckdb-disk", "sqlite-disk", "size"],
)
def test_a_query_on_a_file_has_ended_when_it_is_refused(warehouse, sql, limits, message, request, scratch):
    file = request.getfixturevalue(warehouse)

    with pytest.raises(QueryLimitError, match=message):
        run_query(file, sql, **{"seconds": 120} | limits)

    assert not [each.path for worker in workers() for each in worker.open_files() if ".db" in each.path]
    assert not [path for path in scratch.rglob("*") if path.is_file()]
    assert not list(scratch.parent.glob("*.tmp"))
    assert run_query(file, "SELECT 1").rows == ((1,),)


def test_a_huge_postgres_value_stops_only_its_worker(postgres_warehouse):
    _, url = postgres_warehouse

    with pytest.raises(QueryLimitError, match="200 MB of memory"):
        run_query(
            address(url),
            "SELECT repeat(repeat('x', 1000), n * 150000) FROM generate_series(1, 1) n",
            memory_mb=200,
        )

    assert workers() == []


def test_a_late_query_has_ended_in_the_warehouse_when_it_is_refused(postgres_warehouse, mysql):
    connection, url = postgres_warehouse
    # Each fetch has the whole of PostgreSQL's own time limit, which so would end it a second too late.
    slow_rows = "SELECT pg_sleep(CASE WHEN n = 1 THEN 1 ELSE 60 END) FROM generate_series(1, 3) n"

    with pytest.raises(QueryLimitError, match="within 2 seconds"):
        run_query(address(url), slow_rows, seconds=2)
    assert connection.execute(ACTIVE).fetchall() == []

    with pytest.raises(QueryLimitError, match="within 1 second"):
        run_query(address(mysql.url), "SELECT SLEEP(60)", seconds=1)
    assert not mysql.run("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'SELECT SLEEP%'")


def test_a_query_ends_when_the_server_is_killed(postgres_warehouse):
    connection, url = postgres_warehouse
    program = f"""
from warehouses import Address, AddressPolicy
from warehouses.querying import run_query
run_query(Address.parse({url!r}, AddressPolicy(("/",), ("*",))), "SELECT pg_sleep(600)", seconds=600)
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parents[2]) as server:
        try:
            eventually(lambda: connection.execute(f"{ACTIVE} AND wait_event = 'PgSleep'").fetchall())
            [worker] = workers(server.pid)
        finally:
            server.kill()

    eventually(lambda: not connection.execute(ACTIVE).fetchall(), 20)
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 20)


def test_a_worker_that_dies_is_replaced(lite):
    run_query(lite, "SELECT 1")
    [idle] = workers()
    idle.kill()
    eventually(lambda: idle.status() == psutil.STATUS_ZOMBIE and idle.num_threads() == 1)
    assert run_query(lite, "SELECT 1").rows == ((1,),)

    [worker] = workers()
    before = worker.cpu_times().user
    with ThreadPoolExecutor() as threads:
        running = threads.submit(run_query, lite, ENDLESS.format("count(*)"), seconds=120)
        eventually(lambda: worker.cpu_times().user > before + 0.2)
        worker.send_signal(signal.SIGSEGV)
        with pytest.raises(QueryLimitError, match="crashed"):
            running.result()


def test_a_worker_that_cannot_start_is_the_servers_fault(lite, scratch):
    scratch.rmdir()

    with pytest.raises(UnavailableError, match="could not be started"):
        run_query(lite, "SELECT 1")


def test_an_idle_worker_is_used_again_and_leaves_the_file_free_to_write(duck):
    assert run_query(duck, "SELECT * FROM range(1000000000)", max_rows=1).truncated
    first = workers()
    duckdb.connect(duck.url.database).close()
    with pytest.raises(WarehouseError, match="Conversion Error"):
        run_query(duck, "SELECT CAST('x' || n AS INT) FROM range(1) t(n)")
    duckdb.connect(duck.url.database).close()

    assert workers() == first != []


def test_a_worker_imports_nothing_from_the_working_folder_and_gets_no_secret(lite, tmp_path, monkeypatch):
    (tmp_path / "sqlalchemy.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([".", ""]))
    monkeypatch.setenv("GROUNDBOOK_SECRET_KEY", "hunter2")

    assert run_query(lite, "SELECT 1").rows == ((1,),)
    assert "hunter2" not in workers()[0].environ().values()


def test_duckdb_reads_no_other_file(duck, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")

    with pytest.raises(WarehouseError, match="Permission Error"):
        run_query(duck, f"SELECT * FROM read_csv('{tmp_path}/other.csv')")
