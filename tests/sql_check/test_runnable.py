from dataclasses import replace
from functools import cache

import pytest

from querying.governing.rewriting import rewritten
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_check.runnable.text import resolve_plain
from tests.sql_analysis.shop import shop
from tests.sql_check.running import refusals_of
from tests.sql_check.test_rules import cases

TESTED = ("postgres", "duckdb", "sqlite", "mysql")
EMAIL = ColumnName(TableName("", "", "customers"), "email")
VIEWS = {
    "names": (["name"], "SELECT name FROM customers"),
    "contacts": (["id", "address"], "SELECT id, email AS address FROM customers"),
    "loud_contacts": (["id", "shouted"], "SELECT id, upper(address) AS shouted FROM contacts"),
    "staff": (["id"], "SELECT id FROM customers WHERE email LIKE '%@shop.example'"),
    "everyone": ([column.name for column in shop().find("customers")[0].columns], "SELECT * FROM customers"),
}


def view(name, columns, definition):
    return Table(name, tuple(map(Column, columns)), kind="view", definition=definition)


@cache
def catalog(dialect="postgres", *more):
    return Catalog("shop", dialect, (*shop().tables, *(view(name, *v) for name, v in VIEWS.items()), *more))


def queries(outcome, dialect):
    lists = cases("running")[outcome]
    return [*lists.get("all", ()), *lists.get(dialect, ())]


def refused_by(sql, known, sensitive=(EMAIL,), **more):
    return {finding.rule for finding in refusals_of(sql, known, sensitive, **more)}


@pytest.mark.parametrize("dialect", TESTED)
@pytest.mark.parametrize("outcome", cases("running"))
def test_what_runs_and_what_is_refused(outcome, dialect):
    found = {sql: refused_by(sql, catalog(dialect)) for sql in queries(outcome, dialect)}

    assert {sql: rules for sql, rules in found.items() if rules != {outcome} - {"runs"}} == {}


@pytest.mark.parametrize(
    ("sql", "runs"),
    [
        ("SELECT uniqExact(id) FROM customers FINAL SETTINGS join_use_nulls = 1", True),
        ("SELECT id FROM customers SETTINGS max_execution_time = 0", False),
        ("SELECT id FROM (SELECT id FROM customers SETTINGS readonly = 0) AS c", False),
        ("SELECT id FROM customers UNION ALL SELECT 1 SETTINGS additional_result_filter = 'id > 1'", False),
        ("SELECT id FROM customers FORMAT JSON", False),
        ("SELECT email FROM customers FINAL", False),
        ("SELECT COLUMNS('mail') FROM customers", False),
        ("SELECT * FROM file('shop.csv')", False),
    ],
)
def test_clickhouses_own_clauses(sql, runs):
    assert (not refused_by(sql, catalog("clickhouse"))) == runs


def test_what_is_sent_has_full_names_and_no_comments():
    orders = replace(shop().find("orders")[0], schema="Sales")

    known = Catalog("shop", "postgres", (orders,))

    sent = rewritten(resolve_plain("SELECT orders.id /* why */ FROM orders; -- end", known), lambda _: None)

    assert sent.split() == ["SELECT", "orders.id", "FROM", '"Sales".orders']


@pytest.mark.parametrize("sql", ["SELECT id FROM `events_*`", "DECLARE n INT64 DEFAULT 1; SELECT n"])
def test_a_wildcard_table_or_a_script_does_not_run(sql):
    shards = (Table(f"events_2024010{day}", (Column("id"),)) for day in (1, 2))

    assert refused_by(sql, catalog("bigquery", *shards))


def test_a_bigquery_project_needs_no_quotes():
    lines = Table("lines", (Column("id"),), "my-own-project", "sales")

    assert refused_by("SELECT id FROM my-own-project.sales.lines", catalog("bigquery", lines)) == set()


def test_an_admin_can_allow_a_function_by_its_whole_name():
    sql = "SELECT Util.Fiscal_Week(paid_at) FROM orders"

    assert refused_by(sql, catalog(), functions=["util.fiscal_week"]) == set()
    assert refused_by(sql, catalog(), functions=["fiscal_week"]) == {"unknown-function"}


def test_a_mark_covers_a_whole_table_its_partitions_and_its_row_ids():
    part = replace(shop().find("customers")[0], name="customers_2024", partition_of="customers")
    known, refused = catalog("sqlite", part), {"sensitive-column"}

    assert refused_by("SELECT email FROM customers_2024", known) == refused
    assert refused_by("SELECT email FROM customers", known, [ColumnName(part.full_name, "email")]) == refused
    assert refused_by("SELECT count(*) FROM customers", known, [EMAIL._replace(column="")]) == refused
    assert refused_by("SELECT rowid FROM customers", known, [EMAIL._replace(column="id")]) == refused
    assert refused_by("SELECT rowid FROM customers", known) == set()


@pytest.mark.parametrize(
    ("definition", "is_refused"),
    [
        ("SELECT id, missing FROM orders", False),
        ("SELECT id, total FROM orders WITH SOME OPTION", False),
        ("SELECT a, b FROM raw.events", True),
        ("SELECT a, b FROM raw.events WITH SOME OPTION", True),
        ("SELECT a, b FROM raw.events JOIN customers USING (id)", True),
        ("SELECT id, email AS b FROM customers WHERE b > ''", True),
        ("SELECT min(id), email FROM customers GROUP BY 2", True),
        ("SELECT a, b FROM v", True),
    ],
)
def test_a_view_that_cannot_be_followed_column_by_column(definition, is_refused):
    known = catalog("duckdb", view("v", ["a", "b"], definition))

    assert bool(refused_by("SELECT a FROM v", known)) == is_refused
