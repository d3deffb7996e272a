"""Generated columns and parent tables, as each warehouse lists them and as its DDL gives them."""

import sqlite3
import subprocess
from contextlib import closing

import duckdb
import pytest

from common.errors import InvalidError
from groundbook.embedded.programs import program
from interchange.formats.markdown.writer import _catalog
from schema_recall.catalogs import encoding
from schema_recall.catalogs.json_format import parse_catalog
from sql_analysis.ddl import migrate
from sql_analysis.generated import with_expressions
from sql_analysis.normalization import normalize_catalog
from tests.catalogs import parse_ddl
from tests.warehouses.test_connectors import scanned

ENGINES = ["postgres", "duckdb", "sqlite", "mysql"]
PEOPLE = """
CREATE TABLE people (
    id integer, ssn varchar(20), "full name" varchar(50), "upper" varchar(9) DEFAULT 'ssn',
    last4 varchar(4) GENERATED ALWAYS AS (substr(ssn, 8, 4)) VIRTUAL,
    "a, b" varchar(80) GENERATED ALWAYS AS (upper(coalesce("full name", CAST(id AS char(9)), 'ssn'))) VIRTUAL
);
"""
FAMILY = """
CREATE SCHEMA old;
CREATE TABLE people (id integer, ssn text);
CREATE TABLE paid (salary integer);
CREATE TABLE staff (desk text, last4 text GENERATED ALWAYS AS (right(ssn, 4)) STORED) INHERITS (people, paid);
CREATE TABLE old.chiefs () INHERITS (staff);
CREATE TABLE visits (day integer, ip text) PARTITION BY RANGE (day);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM (1) TO (10);
CREATE TABLE old.visits (other integer);
CREATE TABLE old.visits_0 PARTITION OF public.visits FOR VALUES FROM (0) TO (1);
"""


def warehouse(engine, request, folder):
    """Return a new warehouse's URL, and a function that runs a script on it."""
    path = folder / "warehouse.db"
    if engine == "postgres":
        connection, url = request.getfixturevalue("postgres_warehouse")
        return url, connection.execute
    if engine == "mysql":
        server = request.getfixturevalue("mysql")
        return server.url, lambda script: server.run(script.replace('"', "`"))

    def run(script):
        with closing((sqlite3 if engine == "sqlite" else duckdb).connect(path)) as connection:
            (connection.executescript if engine == "sqlite" else connection.execute)(script)

    return f"{engine}:///{path}", run


def inputs(catalog):
    return {c.name: c.computed_from for table in catalog.tables for c in table.columns if c.computed_from}


def parents(catalog):
    found = {t.name: sorted(str(p.full_name) for p in catalog.parents_of(t)) for t in catalog.tables}
    return {name: names for name, names in found.items() if names}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_generated_column_is_listed_with_what_it_is_computed_from(engine, request, tmp_path):
    url, run = warehouse(engine, request, tmp_path)
    run(PEOPLE)
    ddl = PEOPLE.replace('"', "`") if engine == "mysql" else PEOPLE

    assert inputs(scanned(url)) == {"last4": ("ssn",), "a, b": ("id", "full name")}
    assert inputs(parse_ddl(ddl, engine, "w")) == inputs(scanned(url))


@pytest.mark.parametrize(
    ("dialect", "column"),
    [
        ("clickhouse", "b String MATERIALIZED upper(a)"),
        ("clickhouse", "b String ALIAS upper(a)"),
        ("clickhouse", "b String DEFAULT upper(a)"),
        ("databricks", "b STRING GENERATED ALWAYS AS (upper(a))"),
        ("mysql", "b text DEFAULT (upper(a))"),
        ("oracle", "b VARCHAR2(9) GENERATED ALWAYS AS (upper(a)) VIRTUAL"),
        ("postgres", "b text GENERATED ALWAYS AS (upper(a))"),
        ("snowflake", "b VARCHAR AS (upper(a))"),
        ("tsql", "b AS upper(a) PERSISTED"),
    ],
)
def test_each_dialect_has_its_way_to_compute_a_column(dialect, column):
    [table] = parse_ddl(f"CREATE TABLE t ({column}, a varchar(9))", dialect, "w").tables

    assert table.column("b").computed_from == (table.column("a").name,)


def test_parents_are_the_same_live_in_a_dump_and_after_a_migration(postgres_warehouse):
    connection, url = postgres_warehouse
    connection.execute(FAMILY)
    before = scanned(url)
    dump = subprocess.run(
        [program("pg_dump"), "--schema-only", url], capture_output=True, text=True, check=True
    )

    assert parents(before) == {
        "staff": ["public.paid", "public.people"],
        "chiefs": ["public.paid", "public.people", "public.staff"],
        "visits_1": ["public.visits"],
        "visits_0": ["public.visits"],
    }
    assert parents(parse_ddl(dump.stdout, "postgres", "w")) == parents(before)

    migration = """
        ALTER TABLE people RENAME COLUMN ssn TO tin; ALTER TABLE people RENAME TO folk;
        ALTER TABLE staff NO INHERIT paid; ALTER TABLE visits_1 SET SCHEMA old;
        CREATE TABLE temps (id integer, tin text); ALTER TABLE temps INHERIT folk;
        ALTER TABLE public.visits DETACH PARTITION old.visits_0;
        ALTER TABLE folk ADD COLUMN twice integer GENERATED ALWAYS AS (id * 2) STORED;
        ALTER TABLE staff ALTER COLUMN last4 SET EXPRESSION AS (right(tin || desk, 4));
    """
    connection.execute(migration)
    live, followed = scanned(url), migrate(before, migration).catalog

    assert inputs(live) == {"last4": ("tin", "desk"), "twice": ("id",)}
    assert (parents(followed), inputs(followed)) == (parents(live), inputs(live))


def test_both_are_stored_exported_and_uploaded():
    catalog = parse_ddl(FAMILY.replace("TABLE visits ", "TABLE public.visits "), "postgres", "w")

    stored = encoding.decode(encoding.encode_structure(catalog), "[]", "postgres")
    uploaded = normalize_catalog(parse_catalog(_catalog(catalog)))

    assert stored == uploaded.tables == catalog.tables
    assert inputs(uploaded) == {"last4": ("ssn",)}
    assert parents(uploaded)["chiefs"] == ["paid", "people", "staff"]


def test_an_uploaded_column_cannot_come_from_an_unknown_one():
    tables = [{"name": "t", "columns": [{"name": "b", "computed_from": ["a"]}]}]

    with pytest.raises(InvalidError, match="b is computed from a"):
        normalize_catalog(parse_catalog({"dialect": "postgres", "tables": tables}))


def test_an_expression_that_cannot_be_split_into_words_is_searched():
    [table] = parse_ddl("CREATE TABLE t (ssn text, city text, masked text)", "mysql", "w").tables

    found = with_expressions(table, {"masked": r"concat(_utf8mb4\'*\',right(`ssn`,4))"}, "mysql")

    assert found.column("masked").computed_from == ("ssn",)
