import pytest

from sql_analysis.column_lineage import Flow, trace_columns
from sql_analysis.ddl import read_ddl

DDL = """CREATE TABLE people (id INT, email TEXT, pay INT);
CREATE TABLE leads (id INT, address TEXT, score INT);"""
COPIED, COMPUTED, COUNTED = Flow.COPIED, Flow.COMPUTED, Flow.COUNTED


def traced(sql, dialect="duckdb"):
    return trace_columns(sql, read_ddl(DDL, dialect, "shop").catalog)


@pytest.mark.parametrize(
    ("sql", "reached"),
    [
        ("SELECT id, email AS contact FROM people", {"contact": COPIED}),
        ('SELECT * FROM "db"."main"."People"', {"email": COPIED}),
        ("SELECT * EXCLUDE (email) FROM people", {}),
        ("SELECT * REPLACE (email AS pay) FROM people", {"email": COPIED, "pay": COPIED}),
        ("SELECT * RENAME (email AS e) FROM people", {"e": COPIED}),
        (
            "WITH people AS (SELECT lower(email) AS a FROM people), b(c) AS (FROM people) FROM b",
            {"c": COPIED},
        ),
        ("SELECT address AS x, id FROM leads UNION ALL SELECT email, id FROM people", {"x": COPIED}),
        (
            "(SELECT address FROM leads) UNION (SELECT 'a') UNION (SELECT email FROM people)",
            {"address": COPIED},
        ),
        ("SELECT id, address FROM leads UNION ALL BY NAME SELECT email, id FROM people", {"email": COPIED}),
        ("SELECT (SELECT max(email) FROM people p WHERE p.id = l.id) AS x FROM leads l", {"x": COPIED}),
        ("SELECT email AS a, upper(a) AS b FROM people", {"a": COPIED, "b": COPIED}),
        ("SELECT t.a FROM (SELECT id, email FROM people) t(i, a) JOIN leads ON i = id", {"a": COPIED}),
        ("SELECT CASE WHEN email LIKE '%.edu' THEN 1 END AS x FROM people", {"x": COMPUTED}),
        (
            "SELECT count(DISTINCT email) AS n, sum(length(email)) AS s FROM people",
            {"n": COUNTED, "s": COMPUTED},
        ),
        (
            "SELECT lag(email) OVER () AS a, rank() OVER (ORDER BY email) AS r FROM people",
            {"a": COPIED, "r": COUNTED},
        ),
        ("SELECT u.part FROM people, unnest(string_split(email, '@')) AS u(part)", {"part": COPIED}),
        ("SELECT date_trunc('month', now()) AS month, utils.mask(email) AS m FROM people", {"m": COPIED}),
    ],
)
def test_where_a_column_goes(sql, reached):
    outputs = traced(sql).outputs
    assert {
        n: f for n, inputs in outputs.items() for c, f in inputs.items() if c.column == "email"
    } == reached


@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "bigquery", "mysql", "tsql", "clickhouse"])
def test_each_dialect_folds_names_alike(dialect):
    found = traced("WITH a AS (SELECT * FROM people) SELECT A.Email AS Contact FROM a", dialect)
    assert [column.column for column in found.outputs["contact"]] == ["email"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM elsewhere",
        "SELECT nothing FROM people",
        "SELECT to_json(p) AS x FROM people p",
        "SELECT COLUMNS('e.*') FROM people",
        "SELECT * FROM read_csv('a.csv')",
        "WITH RECURSIVE r AS (SELECT '' a, email b FROM people UNION ALL SELECT b, a FROM r) FROM r",
        "def model(dbt, session): pass",
        "SELECT b FROM people p(a, b, c)",
        "SELECT pay FROM people p(id, pay, email)",
        "SELECT email.lower() AS x FROM people",
        "SELECT t.e.lower() AS x FROM (SELECT email AS e FROM people) t",
        "SELECT date_trunc(email, now()) AS x FROM people",
        'SELECT "X" FROM (SELECT pay AS x, email AS "X" FROM people) t',
    ],
)
def test_what_is_not_understood_gives_nothing(sql):
    assert traced(sql) is None


def test_a_cte_is_not_taken_for_a_table_that_differs_in_case():
    sql = 'WITH "People" AS (SELECT 1 AS email) SELECT email FROM people'
    assert traced(sql, "postgres") is None
    assert traced(sql, "duckdb").outputs == {"email": {}}


@pytest.mark.parametrize(
    ("sql", "decides"),
    [
        ("WITH a AS (SELECT * FROM people) SELECT id, email FROM a WHERE pay > 0", False),
        ("SELECT * FROM (SELECT * FROM people) p JOIN leads USING (id)", False),
        ("SELECT email FROM people UNION ALL SELECT address FROM leads", False),
        ("WITH a AS (SELECT email AS e, id FROM people) SELECT id FROM a WHERE e = 'x'", True),
        ("SELECT email AS e FROM people ORDER BY e", True),
        ("SELECT email, count(*) AS n FROM people GROUP BY 1", True),
        ("SELECT email, count(*) AS n FROM people GROUP BY ALL", True),
        ("SELECT email, id FROM people ORDER BY ALL", True),
        ("SELECT DISTINCT email, id FROM people", True),
        ("SELECT email FROM people UNION SELECT address FROM leads", True),
        ("SELECT id FROM leads WHERE address IN (SELECT email FROM people)", True),
        ("SELECT l.id FROM leads l JOIN people ON address = email", True),
        ("SELECT l.id FROM leads l, people, unnest(string_split(email, '@')) AS u(part)", True),
        ("SELECT id, unnest(string_split(email, '@')) AS part FROM people", True),
        ("SELECT id FROM people QUALIFY row_number() OVER (PARTITION BY email) = 1", True),
    ],
)
def test_what_decides_the_rows(sql, decides):
    assert any(column.column == "email" for column in traced(sql).deciding) == decides
