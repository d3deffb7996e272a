"""Rules are applied at every entry point, or the query is refused."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.querying.accounts import REAL, REVENUE, STANDING, entry, keys, metric, refusal, rule, shop, value
from tests.querying.warehouse import ENGINES, connect, create, run

COUNT, TOTAL = "SELECT count(*) FROM customers", "SELECT sum(total) FROM orders"


@pytest.fixture
def opened(company, request, tmp_path):
    return lambda *entries, **options: shop(company, request, tmp_path, *entries, **options)[0]


@pytest.fixture
def directly(tmp_path):
    """Run SQL as an agent with its own connection would."""

    def execute(sql):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            return database.execute(sql).fetchall()

    return execute


@pytest.mark.parametrize("engine", ENGINES)
def test_no_way_of_writing_a_query_gets_past_a_rule(engine, opened):
    api = opened(REAL, engine=engine)
    queries = [
        COUNT,
        f"{COUNT} -- WHERE is_test = FALSE",
        "SELECT count(*) FROM all_customers",
        "WITH g AS (SELECT is_test, count(*) AS n FROM customers GROUP BY is_test) SELECT sum(n) FROM g",
        "SELECT max(n) FROM (SELECT is_test, count(*) OVER () AS n FROM customers) c WHERE NOT is_test",
        "SELECT count(*) FROM (SELECT * FROM customers ORDER BY id DESC LIMIT 2) c WHERE NOT is_test",
        "SELECT count(DISTINCT customer_id) FROM orders",
        "SELECT count(*) FROM (customers JOIN products ON price > 0)",
        "SELECT count(*) FROM customers NATURAL LEFT JOIN products",
        "SELECT count(*) FROM customers LEFT JOIN products USING (id)",
        "WITH a AS (SELECT id FROM customers), b AS (SELECT 1 AS customers) SELECT count(*) FROM a, b",
    ]

    assert {sql: value(api, sql) for sql in queries} == dict.fromkeys(queries, 2)


def test_what_only_postgresql_can_say(opened):
    more = """
        CREATE SCHEMA old; CREATE TABLE old.customers (id INT); INSERT INTO old.customers VALUES (1), (3);
        CREATE TABLE vip_customers (perk TEXT) INHERITS (customers);
        INSERT INTO vip_customers VALUES (4, 'a', 'north', TRUE, 'x'), (5, 'b', 'north', FALSE, 'x');
        CREATE VIEW ids AS SELECT id FROM orders;
        CREATE TABLE events (day DATE, is_bot BOOLEAN) PARTITION BY RANGE (day);
        CREATE TABLE early PARTITION OF events FOR VALUES FROM (MINVALUE) TO (MAXVALUE);
        INSERT INTO events VALUES ('2024-01-01', TRUE), ('2024-01-02', FALSE);
    """
    api = opened(REAL, rule("people", "events", "NOT is_bot"), engine="postgres", more=more)
    expected = {
        "SELECT count(*) FROM early": 1,
        "SELECT count(*) FROM vip_customers": 1,
        "SELECT count(*) FROM ONLY customers c WHERE c.id > 0": 2,
        "SELECT count(*) FROM customers AS c TABLESAMPLE BERNOULLI (100) JOIN products ON TRUE": 3,
        "SELECT count(*) FROM customers, old.customers WHERE public.customers.id = old.customers.id": 1,
        "SELECT count(*) FROM old.customers WHERE EXISTS (SELECT FROM customers WHERE id = "
        "old.customers.id)": 1,
        "SELECT max(x) FROM ONLY customers AS c (x, y)": 2,
        "SELECT count(c) FROM customers c WHERE to_json(c) ->> 'region' = 'north'": 2,
        "SELECT count(*) FROM (SELECT c.*, count(*) FROM ONLY customers c GROUP BY c.id) g": 2,
        "SELECT count(ctid) FROM customers": 3,
        "SELECT count(*) FROM (TABLE customers) c WHERE id IN (TABLE ids)": 3,
        "SELECT sum(d) FROM (orders CROSS JOIN products) AS j (a, b, c, d)": 126,
        "SELECT max(to_json(j) ->> 'total') FROM (orders JOIN products USING (id)) AS j": "100",
        "SELECT count(*) FROM products, LATERAL (SELECT 1 FROM customers WHERE id > price) c": 1,
    }

    assert {sql: value(api, sql) for sql in expected} == expected


def test_grouping_by_the_key_still_gives_a_column_that_cannot_be_grouped(opened):
    more = """ALTER TABLE customers ADD meta JSON; UPDATE customers SET meta = json_build_object('a', id);"""
    api = opened(REAL, engine="postgres", more=more)
    joined = "FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY"
    expected = {
        f"SELECT c.meta ->> 'a', count(*) {joined} c.id ORDER BY c.id": [["1", 2], ["2", 1]],
        f"SELECT c.meta ->> 'a', c.name {joined} 1, c.id ORDER BY 1": [["1", "7"], ["2", "zanzibar"]],
        f"SELECT meta ->> 'a' FROM (SELECT meta {joined} c.id HAVING count(*) > 1) g": [["1"]],
        f"SELECT count(*) FILTER (WHERE meta ->> 'a' = '1') {joined} c.id ORDER BY 1": [[0], [2]],
    }

    assert {sql: run(api, sql).json().get("rows") for sql in expected} == expected
    assert "customers.meta cannot be grouped" in refusal(api, f"SELECT c.* {joined} c.id")


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_a_views_sql_can_be_sent_back_as_the_warehouse_prints_it(engine, opened):
    more = """
        CREATE VIEW tally AS SELECT count(*) AS n FROM orders
        WHERE status SIMILAR TO 'paid' AND left(trim(status), 1) LIKE 'p' ESCAPE '!';
    """
    api = opened(REAL, engine=engine, more=more)

    assert value(api, run(api, "SELECT n FROM tally").json()["sql"]) == 3


def test_shards_follow_their_table_and_one_that_cannot_is_refused(opened):
    shards = {
        "2023": "a INT, b INT, c INT",
        "2024": "a INT, b INT, c INT, ok INT",
        "2025": "a INT, b INT, c INT, ok INT",
    }
    more = "".join(f"CREATE TABLE hits_{year} ({columns});" for year, columns in shards.items())
    api = opened(
        rule("fine", "hits_2025", "hits_2025.ok = 1"),
        more=f"{more} INSERT INTO hits_2024 (ok) VALUES (0), (1);",
    )

    assert value(api, "SELECT count(rowid) FROM hits_2024") == 1
    assert run(api, "SELECT * FROM hits_2024 WHERE ok = 0").json()["waived"]
    assert "hits_2023 has no column ok" in refusal(api, "SELECT count(*) FROM hits_2023")


def test_a_view_that_cannot_be_followed_is_refused(company):
    columns = [{"name": "id", "type": "int"}, {"name": "is_test", "type": "boolean"}]
    views = {
        "unknown": "",
        "odd": "SELECT id, is_test FROM customers, elsewhere",
        "other": "SELECT a, b FROM elsewhere",
        "plain": "SELECT 1 AS id, TRUE AS is_test",
    }
    tables = [
        {"name": name, "columns": columns, "kind": "view", "definition": sql} for name, sql in views.items()
    ]
    api = company.api(company.admin)
    api.call(
        "PUT",
        "sources/shop/catalog",
        {"dialect": "postgres", "tables": [{"name": "customers", "columns": columns}, *tables]},
    )
    api.call("POST", "imports", {"entries": [rule("real", "customers", "NOT is_test")], "approve": True})

    def check(sql, **more):
        return api.call("POST", "sql/check", {"source": "shop", "sql": sql, **more})

    assert [check(f"SELECT id FROM {name}")["sql"] for name in views] == [
        None,
        None,
        None,
        "SELECT id FROM plain",
    ]
    assert check("SELECT id FROM odd", waive=["real"])["ok"]
    # With no schema to tell them apart, the CTE gives way.
    hiding = check("WITH customers AS (SELECT 1 AS id) SELECT 1 FROM customers, public.customers c")["sql"]
    assert hiding.startswith(
        "WITH customers_2 AS (SELECT 1 AS id) SELECT 1 FROM customers_2 AS customers, (SELECT"
    )


def test_the_check_keeps_its_findings_and_gives_the_governed_sql(opened, directly):
    api = opened(REAL | {"severity": "error"})

    def check(sql):
        return api.call("POST", "sql/check", {"source": "shop", "sql": sql})

    for sql, expected in ((COUNT, 2), ("SELECT count(*) FROM all_customers", 2), (TOTAL, 126)):
        found = check(sql)
        assert (found["ok"], [each["rule"] for each in found["findings"]]) == (False, ["required-filter"])
        assert (found["applied"], directly(found["sql"])) == (
            [{"key": "real", "version": 1, "title": "Real"}],
            [(expected,)],
        )
        again = check(found["sql"])
        assert (again["findings"], again["sql"]) == ([], found["sql"])


def test_compiled_and_served_sql_have_the_rule_in_them(opened, directly):
    playbook = entry(
        "how_many", "playbook", title="How many customers are there?", sql=f"{COUNT} -- all of them"
    )
    api = opened(REAL, REVENUE, playbook)

    compiled = api.call("POST", "metrics/query", {"metrics": ["revenue"]})
    by_region = api.call(
        "POST", "metrics/query", {"metrics": ["revenue"], "group_by": ["customers.region"], "run": True}
    )
    text = api.call("POST", "context", {"question": "How many customers are there?", "entries": ["revenue"]})[
        "text"
    ]

    assert (keys(compiled["applied"]), directly(compiled["sql"])) == (["real"], [(126,)])
    assert dict(by_region["rows"]) == {"north": 105, "south": 20, None: 1}
    served = [block.partition("```")[0] for block in text.split("With real applied:\n  ```sql\n")[1:]]
    assert sorted(directly(sql)[0][0] for sql in served) == [2, 126]
    assert sorted(value(api, sql) for sql in served) == [2, 126]
    assert "-- all of them" in text


def test_a_rule_on_a_sensitive_column_is_applied_without_showing_it(opened):
    secret = entry("secret", table="customers", column="name", sensitive=True)
    api = opened(rule("named", "customers", "name <> 'zanzibar'"), secret)

    sent = run(api, COUNT).json()["sql"]

    assert (value(api, COUNT), value(api, sent)) == (2, 2)
    assert "[sensitive-column]" in refusal(api, sent.replace("zanzibar", "7"))


def test_the_check_warns_of_what_comes_from_a_sensitive_column(opened):
    more = "ALTER TABLE customers ADD initial TEXT AS (substr(name, 1, 1));"
    api = opened(entry("secret", table="customers", column="name", sensitive=True), more=more)

    def findings(sql):
        found = api.call("POST", "sql/check", {"source": "shop", "sql": sql})["findings"]
        return [(each["rule"], each["severity"]) for each in found]

    for read in ("name FROM customers", "initial FROM customers", "name FROM all_customers"):
        assert findings(f"SELECT {read}") == [("sensitive-column", "warning")]
    assert findings("SELECT id FROM customers") == []


def test_a_question_about_the_excluded_rows_is_answered(opened):
    api = opened(REAL, STANDING)
    rate = run(api, "SELECT 100 * sum(status = 'cancelled') / count(*) FROM orders").json()

    assert (rate["rows"], keys(rate["waived"]), keys(rate["applied"])) == ([[25]], ["standing"], ["real"])
    assert value(api, "SELECT count(*) FROM test_accounts") == 1
    assert value(api, f"{TOTAL} WHERE customer_id IN (SELECT id FROM test_accounts)") == 3000


def test_an_unclear_question_is_refused_and_waiving_is_audited(opened):
    api = opened(STANDING)
    sql = f"{TOTAL} WHERE customer_id IN (SELECT customer_id FROM orders WHERE status = 'cancelled')"

    assert 'waive: ["standing"]' in refusal(api, sql)
    assert value(api, f"{sql} AND status <> 'cancelled'") == 100
    assert value(api, sql, waive=["standing"]) == 105
    assert "Did you mean standing?" in refusal(api, sql, waive=["standin"])
    api.call("POST", "sql/check", {"source": "shop", "sql": TOTAL, "waive": ["standing"]})
    waivers = [each for each in api.call("GET", "audit")["items"] if each["verb"] == "rule.waived"]
    assert [each["detail"] for each in waivers] == [TOTAL, sql]


def test_one_metric_never_lifts_a_rule_from_another(opened):
    lost = metric("lost", "orders", "COUNT(*)", filters=["status = 'cancelled'"])
    rate = entry("loss_rate", "metric", formula="{lost} / {placed}")
    api = opened(STANDING, REVENUE, lost, metric("placed", "orders", "COUNT(*)"), rate)

    def ask(*metrics, **more):
        return api.send("POST", "metrics/query", {"metrics": metrics, "run": True, **more}).json()

    assert [ask(key)["rows"] for key in ("revenue", "lost", "loss_rate")] == [[[3121]], [[1]], [[0.2]]]
    assert "Ask for each metric apart" in ask("revenue", "lost")["detail"]
    assert "Ask for each metric apart" in ask("revenue", "loss_rate", run=False)["detail"]
    assert ask("revenue", "lost", waive=["standing"])["rows"] == [[3126, 1]]
    assert ask("revenue", filters=[{"column": "orders.status", "operator": "=", "value": "cancelled"}])[
        "rows"
    ] == [[5]]


def test_all_less_the_kept_rows_is_not_zero(opened):
    formulas = {"lost": "{placed} - {kept}", "rate": "1 - {kept} / {placed}", "sum": "{revenue} + {lost}"}
    api = opened(
        STANDING,
        REVENUE,
        metric("placed", "orders", "COUNT(*)"),
        metric("kept", "orders", "COUNT(*)", filters=["status <> 'cancelled'"]),
        *(entry(key, "metric", formula=formula) for key, formula in formulas.items()),
    )

    def ask(*metrics, **more):
        reply = api.send("POST", "metrics/query", {"metrics": metrics, "run": True, **more}).json()
        return reply.get("rows") or reply["detail"]

    assert (ask("lost"), ask("rate")) == ([[1]], [[pytest.approx(0.2)]])
    assert dict(ask("lost", group_by=["customers.region"])) == {"north": 1, "south": 0, None: 0}
    assert ask("placed", "kept") == [[4, 4]]
    assert "[unclear-rule]" in ask("sum")


def test_a_request_that_leaves_out_another_value_keeps_the_rule(opened):
    api = opened(STANDING, REVENUE)

    def ask(**condition):
        request = {"metrics": ["revenue"], "run": True, "filters": [{"column": "orders.status", **condition}]}
        return api.send("POST", "metrics/query", request).json()

    assert ask(operator="!=", value="shipped")["rows"] == [[3121]]
    assert ask(operator="not in", value=["shipped", "lost"])["rows"] == [[3121]]


def test_one_unclear_metric_is_not_told_to_come_apart(opened):
    api = opened(STANDING, metric("lost", "orders", "COUNT(*)", filters=["substr(status, 1, 6) = 'cancel'"]))

    assert "Add that condition" in api.send("POST", "metrics/query", {"metrics": ["lost"]}).json()["detail"]


def test_an_expired_rule_refuses_its_tables(opened):
    tomorrow = timezone.now() + timedelta(days=1)
    api = opened(REAL | {"expires_at": tomorrow.isoformat()})

    with time_machine.travel(tomorrow):
        assert all("It has expired" in refusal(api, sql) for sql in (COUNT, TOTAL))
        assert (value(api, COUNT, waive=["real"]), value(api, "SELECT count(*) FROM products")) == (3, 1)


@pytest.mark.parametrize(
    ("change", "table"),
    [
        ("ALTER TABLE customers RENAME TO clients", "clients"),
        ("ALTER TABLE customers RENAME COLUMN is_test TO fake", "customers"),
        ("ALTER TABLE orders RENAME TO purchases", "purchases"),
        ("ALTER TABLE orders RENAME COLUMN customer_id TO buyer", "orders"),
    ],
)
def test_a_migration_does_not_lift_a_rule(change, table, opened, directly, company):
    api = opened(REAL)

    directly(change)
    api.call("POST", "sources/shop/sync")
    company.run_jobs()

    assert "[withheld-rule]" in refusal(api, f"SELECT count(*) FROM {table}")
    [repair] = api.call("GET", "proposals?state=pending")["items"]
    api.call("POST", f"proposals/{repair['id']}/approve", {"revision": repair["revision"]})
    assert value(api, f"SELECT count(*) FROM {table}") == (2 if table in ("clients", "customers") else 4)


@pytest.mark.parametrize(("table", "count"), [("customers", 2), ("orders", 4)])
def test_a_view_that_takes_a_tables_name_does_not_lift_a_rule(table, count, opened, directly, company):
    api = opened(REAL)

    directly(f"ALTER TABLE {table} RENAME TO moved")
    directly(f"CREATE VIEW {table} AS SELECT * FROM moved")
    api.call("POST", "sources/shop/sync")
    company.run_jobs()

    assert "is now a view" in refusal(api, "SELECT count(*) FROM moved")
    repaired = REAL | ({"table": "moved"} if table == "customers" else {"applies_to": ["moved"]})
    api.call("POST", "imports", {"entries": [repaired], "approve": True})
    assert [value(api, f"SELECT count(*) FROM {name}") for name in ("moved", table)] == [count, count]


def test_a_rule_says_what_keeps_it_from_being_applied(opened):
    api = opened(more="CREATE TABLE gifts (giver INT REFERENCES customers, taker INT REFERENCES customers);")
    faults = {
        "No many-to-one join leads from products": REAL | {"applies_to": ["products"]},
        "gifts.giver and gifts.taker": REAL | {"applies_to": ["gifts"]},
        "Write the test of orders as a subquery": REAL | {"required_filter": "orders.total > 0"},
        "needs a subquery": REAL | {"required_filter": "count(*) > 0"},
        "Only a row policy": REAL | {"required_filter": "region = {member.region}"},
    }

    for expected, draft in faults.items():
        assert expected in api.send("POST", "imports", {"entries": [draft], "approve": True}).json()["detail"]
    api.call("POST", "imports", {"entries": [REAL | {"applies_to": ["gifts.taker"]}], "approve": True})
    sent = run(api, "SELECT count(*) FROM gifts").json()["sql"]
    assert ("taker" in sent, "giver" in sent) == (True, False)


def test_use_table_and_use_column_follow_views(opened):
    more = """
        CREATE TABLE sales (gross INT, net INT);
        CREATE VIEW takings AS SELECT gross AS amount, net FROM sales;
        CREATE VIEW goods AS SELECT * FROM products;
        CREATE VIEW priced AS SELECT * FROM products WHERE price > 0;
    """
    net = entry(
        "net", "correction", check="use-column", table="sales", avoid="gross", use="net", severity="error"
    )
    priced = entry(
        "priced", "correction", check="use-table", table="products", use="priced", severity="error"
    )
    api = opened(net, priced, more=more)
    refused = [
        "SELECT sum(amount) FROM takings",
        "SELECT sum(gross) FROM sales WHERE net > 0",
        "SELECT 1 FROM goods",
    ]
    allowed = [
        "SELECT sum(net) FROM takings",
        "SELECT sum(gross) - sum(net) FROM sales",
        "SELECT 1 FROM priced",
    ]

    assert [run(api, sql).status_code for sql in (*refused, *allowed)] == [400] * 3 + [200] * 3


def test_a_rule_on_a_table_that_vanished_is_not_lifted(company, request, tmp_path, directly):
    url = create("sqlite", request, tmp_path, "CREATE TABLE people (id INT, is_test BOOLEAN);")
    api = connect(company, url, rule("real", "people", "NOT is_test"))

    directly("ALTER TABLE people RENAME TO users")
    directly("ALTER TABLE users ADD COLUMN age INT")
    api.call("POST", "sources/shop/sync")
    company.run_jobs()

    assert 'waive: ["real"]' in refusal(api, "SELECT count(*) FROM users")
