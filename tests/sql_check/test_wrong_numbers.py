"""The rules on grouping, spellings and approved joins."""

import sqlite3
from contextlib import closing

import duckdb
import psycopg
import pytest

from schema_recall.joins import build_graph
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, Column, Table
from sql_check.analysis.keys import Keys
from sql_check.pipeline import Knowledge, analyse
from tests.sql_analysis.shop import DDL, shop
from tests.sql_check.test_rules import findings, note

GROUPING = [
    "SELECT status, sum(total) FROM orders",
    "SELECT status, total, count(*) FROM orders GROUP BY 1",
    "SELECT created_at, count(*) FROM orders GROUP BY date_trunc('month', created_at)",
    "SELECT count(*) FROM orders GROUP BY status HAVING total > 1",
    "SELECT count(*) FROM orders GROUP BY status ORDER BY total",
    "SELECT round(total / count(*), 2) FROM orders GROUP BY status",
    "SELECT id, status, count(*) FROM orders GROUP BY id",
    "SELECT order_id, quantity FROM items GROUP BY order_id",
    "SELECT x.status FROM (SELECT * FROM orders) x GROUP BY x.id",
    "SELECT upper(status) AS s, count(*) AS total FROM orders GROUP BY s ORDER BY total",
    "SELECT status, count(*) FROM orders GROUP BY status ORDER BY status",
    "SELECT o.status AS state, count(*) FROM orders o GROUP BY 1 ORDER BY state, status",
    "SELECT o.status, corr(total, net_total), regr_slope(total, id) FROM orders o GROUP BY status",
    "SELECT status, id FROM orders GROUP BY ROLLUP (1, 2)",
    "SELECT status, id FROM orders GROUP BY (status, id)",
    "SELECT status AS s, id FROM orders GROUP BY CUBE (s, id)",
    "SELECT (status), status || 'x', sum(sum(total)) OVER (ORDER BY status) FROM orders GROUP BY status",
    "SELECT total + 1 FROM orders GROUP BY total + 1 ORDER BY total + 1",
    "SELECT id, sum(total) AS total FROM orders GROUP BY id HAVING sum(total) > 1 ORDER BY total",
    "SELECT json_agg(status), array_agg(id), mode() WITHIN GROUP (ORDER BY total) FROM orders",
    "SELECT lower(status), count(*) FROM orders GROUP BY lower(status)",
    "SELECT status, id, sum(total) FROM orders GROUP BY ROLLUP (status, id)",
    "SELECT status, id FROM orders GROUP BY GROUPING SETS ((status, id), (status), ())",
    "SELECT status, sum(total) OVER (), count(*) FILTER (WHERE id > 1) OVER () FROM orders",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), count(*) FILTER (WHERE id > 1) FROM orders",
    "SELECT status, (SELECT count(*) + o.total FROM items WHERE order_id = o.id) FROM orders o",
    "SELECT orders.id, count(*) FROM orders JOIN refunds USING (id) GROUP BY id",
    "SELECT string_agg(status, ',' ORDER BY id), bool_or(id > 1) FROM orders",
]


def is_refused(connection, sql):
    try:
        connection.execute(sql)
    except (duckdb.Error, psycopg.Error, sqlite3.Error) as error:
        return "GROUP BY clause" in str(error)
    return False


def disagreements(connection, dialect, queries):
    def is_caught(sql):
        return any(each.rule == "ungrouped-column" for each in findings(sql, dialect))

    return [sql for sql in queries if is_caught(sql) != is_refused(connection, sql)]


def test_an_ungrouped_column_is_reported_where_the_warehouse_refuses_it(postgres_warehouse):
    postgres, _ = postgres_warehouse
    with duckdb.connect() as duck, closing(sqlite3.connect(":memory:")) as lite:
        postgres.execute(DDL)
        duck.execute(DDL)
        lite.executescript(DDL)

        assert disagreements(postgres, "postgres", GROUPING) == []
        assert disagreements(duck, "duckdb", GROUPING) == []
        assert disagreements(lite, "sqlite", GROUPING[:2]) == []


@pytest.mark.parametrize(
    ("dialect", "type_name", "condition", "nearest"),
    [
        ("postgres", "text", "city = 'Porto'", ("'porto'",)),
        ("postgres", "text", "city <> 'H'", ("'H '",)),
        ("sqlite", "char(2)", "city = 'H'", ("'H '",)),
        ("mysql", "text", "city = 'Faro'", ("' Faro'",)),
        ("postgres", "character(2)", "city = 'H'", None),
        ("postgres", "citext", "city = 'Porto'", None),
        ("mysql", "text", "city IN ('Porto', 'H')", None),
        ("postgres", "text", "city = 'Porto' OR city = 'porto'", None),
        ("postgres", "text", "lower(city) = 'porto'", None),
    ],
)
def test_a_text_that_is_stored_in_other_spellings_too(dialect, type_name, condition, nearest):
    city = Column("city", type_name, values=("Porto", "porto", "H ", "Faro", " Faro"), values_complete=True)
    catalog = Catalog("w", dialect, (Table("stores", (city,)),))

    found = analyse(
        resolve(f"SELECT 1 FROM stores WHERE {condition}", catalog), Knowledge(catalog, Keys.of(catalog, ()))
    )

    assert [(each.rule, each.nearest) for each in found] == ([("value-variant", nearest)] if nearest else [])


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT 1 FROM visits v JOIN customers c ON c.deleted_at = v.seen_at", [("unapproved-join", False)]),
        ("SELECT 1 FROM visits v JOIN customers c ON c.id = v.customer_id AND deleted_at = seen_at", []),
        (
            "SELECT 1 FROM customers c JOIN orders o ON o.customer_id = c.id "
            "JOIN visits v ON v.customer_id = o.customer_id AND v.seen_at = c.deleted_at",
            [],
        ),
        ("SELECT sum(c.id) FROM customers c JOIN visits v ON v.customer_id = c.id", [("fan-out", True)]),
        ("SELECT count(c.id) FROM customers c JOIN visits v ON v.customer_id = c.id", [("fan-out", False)]),
        ("SELECT sum(c.id) FROM customers c JOIN orders o ON o.customer_id = c.id", [("fan-out", True)]),
        (
            "SELECT o.status, sum(c.id) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY 1",
            [("fan-out", True)],
        ),
        (
            "SELECT sum(id) FROM (SELECT c.id, o.status FROM customers c "
            "JOIN orders o ON o.customer_id = c.id) j WHERE status = 'paid'",
            [("fan-out", False)],
        ),
        (
            "SELECT sum(c.id) FROM customers c JOIN visits v ON v.customer_id = c.id WHERE seen_at = now()",
            [("fan-out", False)],
        ),
    ],
)
def test_an_approved_join_is_expected_and_a_known_one_makes_a_fan_out_certain(sql, expected):
    ends = {"table": "visits", "join_columns": ["customer_id"], "to_table": "customers", "to_columns": ["id"]}
    approved = note(topic="join", cardinality="many-to-one", **ends).join
    keys = Keys.of(shop(), build_graph(shop(), [approved], infer=False).joins)

    found = analyse(resolve(sql, shop()), Knowledge(shop(), keys))

    assert [(each.rule, each.certain) for each in found] == expected


def test_rows_from_a_file_are_pointed_out():
    assert [each.rule for each in findings("SELECT * FROM read_csv('a.csv')", "duckdb")] == [
        "unknown-function"
    ]
    assert findings("SELECT * FROM generate_series(1, 3)", "duckdb") == []
