import socket
import sqlite3
import subprocess
import threading
from contextlib import closing
from unittest.mock import Mock

import duckdb
import pytest

from common.errors import InvalidError
from groundbook.embedded.programs import program
from schema_recall.catalogs.changes import compare
from schema_recall.catalogs.sampling import sample_values
from sql_analysis.catalog import ForeignKey
from sql_analysis.normalization import normalize_catalog
from tests.catalogs import parse_ddl
from tests.installation import eventually
from warehouses import Address, AddressPolicy, SchemaFilter, WarehouseError, scan
from warehouses.querying import run_query
from warehouses.session import on_warehouse

# Names that need quoting, a key of two columns in another order than the table's, and a view.
AWKWARD = """
CREATE TABLE "2024 Sales.Q1" ("order" integer, "客户" integer, "It's 100%" varchar(9), UNIQUE ("It's 100%"),
    PRIMARY KEY ("客户", "order"));
CREATE TABLE items (a integer NOT NULL, b integer,
    FOREIGN KEY (b, a) REFERENCES "2024 Sales.Q1" ("客户", "order"));
CREATE VIEW totals AS SELECT a, count(*) AS n FROM items GROUP BY a;
INSERT INTO "2024 Sales.Q1" VALUES (1, 1, 'Köln'), (2, 2, 'Bonn'), (3, 3, NULL);
"""


def address(url):
    return Address.parse(url, AddressPolicy(folders=("/",), hosts=("127.0.0.1",)))


def scanned(url, **filters):
    return normalize_catalog(scan(address(url), "w", SchemaFilter(**filters), 30).catalog)


@pytest.fixture(params=["postgres", "sqlite", "duckdb", "mysql"])
def url(request, tmp_path):
    path = tmp_path / "a file?.db"
    match request.param:
        case "postgres":
            connection, url = request.getfixturevalue("postgres_warehouse")
            connection.execute(AWKWARD)
            return url
        case "mysql":
            server = request.getfixturevalue("mysql")
            server.run(AWKWARD.replace('"', "`"))
            return server.url
        case "sqlite":
            with closing(sqlite3.connect(path)) as connection:
                connection.executescript(AWKWARD)
        case "duckdb":
            path = tmp_path / "a file.db"
            with duckdb.connect(path) as connection:
                connection.execute(AWKWARD)
    return f"{request.param}:///{path}".replace("?", "%3F")


def test_every_warehouse_gives_its_tables_keys_views_and_values(url):
    catalog = scanned(url)

    sales, items, totals = catalog.tables
    assert [column.name for column in sales.columns] == ["order", "客户", "It's 100%"]
    assert (sales.name, sales.primary_key, sales.unique_keys) == (
        "2024 Sales.Q1",
        ("客户", "order"),
        (("It's 100%",),),
    )
    assert sales.columns[0].type.lower().startswith("int")
    assert [column.not_null for column in items.columns] == [True, False]
    assert items.foreign_keys == (ForeignKey(("b", "a"), sales.name, ("客户", "order"), "", sales.schema),)
    assert (totals.kind, [column.name for column in totals.columns]) == ("view", ["a", "n"])
    assert totals.definition.upper().startswith("SELECT")
    sample = sample_values(address(url), catalog, (), 30).tables[sales.full_name]
    assert (sample.values, sample.complete) == ({"It's 100%": ("Bonn", "Köln")}, True)


def test_a_query_is_cut_at_its_row_limit_and_nothing_can_write(url):
    found = run_query(address(url), "SELECT '5%' AS x UNION ALL SELECT ':b' UNION ALL SELECT 'c'", max_rows=2)

    assert (found.columns, found.rows, found.truncated) == (("x",), (("5%",), (":b",)), True)
    with pytest.raises(InvalidError, match="not a query"):
        run_query(address(url), "DELETE FROM items")
    with pytest.raises(WarehouseError, match=r"(?i)read.?only"):
        on_warehouse(address(url), 30, lambda session: session.rows("INSERT INTO items VALUES (1, 1)"))


def test_a_slow_query_is_stopped(url):
    slow = {
        "postgres": "SELECT pg_sleep(60)",
        "mysql": "SELECT count(*) FROM seq_1_to_100000 a, seq_1_to_100000 b WHERE a.seq + b.seq = 0",
    }
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    run_query(address(url), "SELECT 1")  # loading the driver must not use up the second

    with pytest.raises(WarehouseError, match=r"within 1 second|time"):
        run_query(address(url), slow.get(address(url).connector.dialect, endless), seconds=1)

    eventually(lambda: all(thread.name != "warehouse" for thread in threading.enumerate()), 20)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_never_answers_is_given_up(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://reader:hunter2@127.0.0.1:{silent.getsockname()[1]}/shop"
        with pytest.raises(WarehouseError, match=r"within 1 second|timed out"):
            scan(address(url), "w", SchemaFilter(), 1)


def test_databricks_gets_longer_to_sign_in_and_says_why_it_may_be_silent(monkeypatch):
    waking, waits = address("databricks://token:t@127.0.0.1?http_path=p&catalog=c"), []
    monkeypatch.setattr("warehouses.session.Thread", Mock())  # so nothing connects, and nothing answers
    monkeypatch.setattr("warehouses.session.wait", lambda _, seconds: waits.append(seconds) or Mock(done=()))

    with pytest.raises(WarehouseError, match=r"within 600 seconds.*a few minutes to start"):
        scan(waking, "w", SchemaFilter(), 900)

    assert waits == [600]


def test_work_is_not_started_on_a_connection_that_opens_too_late(tmp_path, monkeypatch):
    sqlite3.connect(tmp_path / "shop.db").close()
    slow, started, given_up = address(f"sqlite:///{tmp_path}/shop.db"), [], threading.Event()
    monkeypatch.setattr(type(slow.connector), "prepare", lambda *_: given_up.wait(60))

    with pytest.raises(WarehouseError, match="within 1 second"):
        on_warehouse(slow, 1, started.append)
    given_up.set()

    eventually(lambda: all(thread.name != "warehouse" for thread in threading.enumerate()), 20)
    assert started == []


POSTGRES = """
CREATE SCHEMA archive; CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN cents AS integer;
CREATE TABLE events (id int GENERATED ALWAYS AS IDENTITY, day date, feeling mood, price cents, tags text[],
    seen timestamp with time zone, ratio double precision, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE archive.events (id serial, day date, code varchar(8), FOREIGN KEY (id, day) REFERENCES events);
CREATE UNIQUE INDEX ON archive.events (code) INCLUDE (day);
CREATE UNIQUE INDEX ON archive.events (id, lower(code));
CREATE MATERIALIZED VIEW days AS SELECT day FROM events WITH NO DATA;
COMMENT ON TABLE events IS 'What happened'; COMMENT ON COLUMN events.day IS E'Local\\ndate';
INSERT INTO archive.events (code) SELECT g FROM generate_series(1, 1234) g; ANALYZE archive.events;
"""


def test_postgres_partitions_enums_comments_estimates_and_schema_filters(postgres_warehouse):
    connection, url = postgres_warehouse
    connection.execute(POSTGRES)

    archived, days, events, partition = scanned(url).tables

    assert (archived.row_estimate, events.row_estimate, days.kind) == (1200, None, "view")
    assert archived.unique_keys == (("code",),)
    assert archived.foreign_keys == (ForeignKey(("id", "day"), "events", ("id", "day"), "", "public"),)
    assert (events.description, events.column("day").description) == ("What happened", "Local\ndate")
    assert events.column("feeling").values == ("sad", "ok")
    assert partition.partition_of == "events"
    assert scanned(url, include=("ARCH*",)).tables == scanned(url, exclude=("public",)).tables
    assert [str(table.full_name) for table in scanned(url, include=("ARCH*",)).tables] == ["archive.events"]


def test_a_real_dump_reads_like_the_live_database(postgres_warehouse):
    connection, url = postgres_warehouse
    connection.execute(POSTGRES + AWKWARD)
    dump = subprocess.run([program("pg_dump"), url], check=True, capture_output=True, text=True).stdout

    live, dumped = scanned(url), parse_ddl(dump, "postgres", "w")

    def notes(catalog):
        return [
            (
                t.description,
                t.partition_of,
                t.foreign_keys,
                [(c.description, c.values, c.not_null) for c in t.columns],
            )
            for t in catalog.tables
            if t.kind == "table"
        ]

    assert compare(live, dumped) == []
    assert notes(live) == notes(dumped)


def test_mysql_comments_enums_and_other_databases(mysql, mysql_server):
    mysql.run("CREATE TABLE t (size enum('s', 'it''s') COMMENT 'How big') COMMENT 'Things'")
    with mysql_server.new_database() as other:
        other.run("CREATE TABLE t (id int)")

        [own] = scanned(mysql.url).tables
        both = scanned(mysql.url, include=(mysql.database, other.database)).tables

    assert (own.description, own.columns[0].description, own.columns[0].values) == (
        "Things",
        "How big",
        ("s", "it's"),
    )
    assert {table.schema for table in both} == {mysql.database, other.database}


def test_duckdb_cannot_read_other_files(tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    duckdb.connect(tmp_path / "w.db").close()

    with pytest.raises(WarehouseError, match="disabled"):
        run_query(address(f"duckdb:///{tmp_path}/w.db"), f"SELECT * FROM read_csv('{tmp_path}/other.csv')")
