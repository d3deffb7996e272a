"""Running, on each warehouse that the tests can start."""

import pytest

from tests.installation import eventually
from tests.querying import warehouse
from tests.querying.warehouse import connect, run
from tests.sql_analysis.shop import DDL
from tests.sql_check.test_runnable import VIEWS, queries
from tests.warehouses.test_connectors import address
from warehouses import WarehouseError
from warehouses.querying import run_query

SHOP = f"""{DDL}
INSERT INTO customers VALUES (1, 'Ana', 'ana@example.com', 'USA', FALSE, NULL);
INSERT INTO orders VALUES (1, 1, 'paid', 10, 8, '2024-01-05 10:00:00', '2024-01-06 10:00:00'),
    (2, 1, 'paid', 20, 16, '2024-02-05 10:00:00', NULL), (3, NULL, 'open', 5, 4, '2024-02-07 10:00:00', NULL);
{"".join(f"CREATE VIEW {name} AS {sql};" for name, (_, sql) in VIEWS.items())}
"""
EMAIL = {"kind": "dictionary", "key": "email", "title": "E-mail", "topic": "column", "sensitive": True}
EMAIL |= {"table": "customers", "column": "email"}
REVENUE = {"kind": "metric", "key": "revenue", "title": "Revenue", "table": "orders"}
REVENUE |= {"expression": "SUM(total)", "filters": ["status = 'paid'"], "time_column": "created_at"}
PAID = {"kind": "correction", "key": "paid", "title": "Paid only", "check": "required-filter"}
PAID |= {"table": "orders", "use": "status = 'paid'", "severity": "error"}


def create(engine, request, folder):
    return warehouse.create(engine, request, folder, SHOP)


@pytest.fixture
def sqlite_url(request, tmp_path):
    return create("sqlite", request, tmp_path)


@pytest.mark.parametrize("engine", ["postgres", "duckdb", "sqlite", "mysql"])
def test_from_a_query_to_its_rows_on_each_warehouse(engine, company, request, tmp_path):
    connect(company, create(engine, request, tmp_path), EMAIL, REVENUE)
    agent = company.api(company.agent, read_only=True)

    answer = run(agent, "SELECT id, total AS amount, '5%' AS t FROM orders ORDER BY id;", max_rows=2).json()
    assert answer["columns"] == ["id", "amount", "t"]
    assert (answer["rows"], answer["truncated"]) == ([[1, 10, "5%"], [2, 20, "5%"]], True)

    asked = {"metrics": ["revenue"], "grain": "month", "group_by": ["customers.name"], "run": True}
    metric = agent.call("POST", "metrics/query", asked)
    assert metric["rows"] == [["2024-01-01", "Ana", 10], ["2024-02-01", "Ana", 20]]
    assert (metric["truncated"], metric["definitions"][0]["approved_by"]) == (False, "shop-admin")
    assert agent.send("POST", "metrics/query", asked | {"group_by": ["customers.email"]}).status_code == 400

    replies = {sql: run(agent, sql) for sql in queries("runs", engine)}
    assert {sql: reply.json() for sql, reply in replies.items() if reply.status_code != 200} == {}
    for sql in ("SELECT shouted FROM loud_contacts", "SELECT id FROM staff", "SELECT * FROM everyone"):
        assert "[sensitive-column]" in run(agent, sql).json()["detail"]

    def dry_run(sql):
        found = agent.call("POST", "sql/check", {"source": "shop", "sql": sql, "dry_run": True})
        return [finding["rule"] for finding in found["findings"] if finding["severity"] == "error"]

    assert dry_run("SELECT sum(total) FROM orders") == []
    assert dry_run("SELECT id FROM orders WHERE sum(total) > 1") == ["warehouse-error"]
    assert dry_run("SELECT email FROM customers") == ["sensitive-column"]


def test_nothing_runs_until_an_admin_allows_it(company, sqlite_url):
    admin = connect(company, sqlite_url, REVENUE, agent_queries=False)

    assert run(admin, "SELECT 1").status_code == 403
    assert admin.send("POST", "metrics/query", {"metrics": ["revenue"], "run": True}).status_code == 403
    assert (
        admin.send("POST", "sql/check", {"source": "shop", "sql": "SELECT 1", "dry_run": True}).status_code
        == 403
    )
    assert admin.call("POST", "metrics/query", {"metrics": ["revenue"]})["rows"] is None


def test_a_rule_is_applied_and_cited_and_each_attempt_is_on_record(company, sqlite_url):
    admin, agent = connect(company, sqlite_url, PAID), company.api(company.agent)
    receipt = agent.call("POST", "context", {"question": "How many orders are there?"})["id"]
    wrong, right = "SELECT ids FROM orders", "SELECT name FROM orders, customers"
    unclear = "SELECT id FROM orders WHERE substr(status, 1, 1) = 'o'"
    failing = "SELECT json_extract('zanzibar', '$')"

    replies = [run(agent, sql, receipt=receipt) for sql in (wrong, unclear, failing, right)]

    assert [reply.status_code for reply in replies] == [400, 400, 400, 200]
    assert "[unclear-rule]" in replies[1].json()["detail"]
    assert [(each["key"], each["approved_by"]) for each in replies[3].json()["definitions"]] == [
        ("paid", "shop-admin")
    ]
    kept = agent.call("GET", f"receipts/{receipt}")["checked_sql"]
    who = "assistant for shop-editor"
    assert [(each["run_by"], each["row_count"]) for each in kept] == [(None, None)] * 2 + [
        (who, None),
        (who, 2),
    ]
    events = admin.call("GET", "audit")["items"][:4]
    assert [each["verb"] for each in events] == ["sql.run", "sql.failed", "sql.refused", "sql.refused"]
    assert (events[0]["detail"], events[0]["facts"]["rows"]) == (right, 2)
    assert events[0]["facts"]["applied"] == ["paid v1"]
    assert "Ana" not in str(events) + str(kept)


def test_a_team_runs_under_its_own_account(company, postgres_warehouse, warehouse_server):
    connection, url = postgres_warehouse
    connection.execute(SHOP)
    connection.execute("CREATE ROLE support LOGIN; GRANT SELECT ON orders TO support")
    admin, theirs = connect(company, url), warehouse_server.url(connection.info.dbname, "support")
    admin.call("PUT", "teams/support", {"members": ["shop-viewer"]})
    elsewhere = {"url": warehouse_server.url("postgres", "support")}
    assert admin.send("PUT", "sources/shop/credentials/support", elsewhere).status_code == 400
    admin.call("PUT", "sources/shop/credentials/support", {"url": theirs})
    shared = company.api(company.agent, shared=True)

    assert run(shared, "SELECT count(*) FROM orders", on_behalf_of="shop-viewer").json()["rows"] == [[3]]
    assert (
        "permission denied"
        in run(shared, "SELECT 1 FROM refunds", on_behalf_of="shop-viewer").json()["detail"]
    )
    assert run(shared, "SELECT 1 FROM refunds").status_code == 403
    assert run(admin, "SELECT 1 FROM refunds").status_code == 200
    assert admin.send("DELETE", "teams/support").status_code == 409
    assert [each["team"] for each in admin.call("GET", "sources/shop/credentials")["items"]] == ["support"]

    connection.execute("ALTER ROLE support NOLOGIN")
    unreachable = run(shared, "SELECT 1", on_behalf_of="shop-viewer")
    assert (unreachable.status_code, "support" in unreachable.json()["detail"]) == (503, False)
    admin.call("DELETE", "sources/shop/credentials/support")
    assert run(shared, "SELECT 1 FROM refunds").status_code == 200


def test_the_table_that_runs_is_the_one_in_the_catalog(company, postgres_warehouse):
    connection, url = postgres_warehouse
    connection.execute(f"{SHOP} CREATE SCHEMA mart; CREATE TABLE mart.orders AS SELECT 7 AS id")

    assert run(connect(company, url, schemas=["mart"]), "SELECT id FROM orders").json()["rows"] == [[7]]


def test_postgres_refuses_a_costly_query_and_cancels_a_slow_one(postgres_warehouse):
    connection, url = postgres_warehouse
    slow_rows = "SELECT pg_sleep(CASE WHEN n = 1 THEN 0.7 ELSE 60 END) FROM generate_series(1, 3) n"
    active = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'groundbook'"

    with pytest.raises(WarehouseError, match="the limit is 100"):
        run_query(address(url), "SELECT count(*) FROM generate_series(1, 100000)", max_cost=100)
    with pytest.raises(WarehouseError, match=r"within 1 second|timeout"):
        run_query(address(url), slow_rows, seconds=1)

    eventually(lambda: not connection.execute(active).fetchall(), 20)


def test_mysql_limits_cost_stops_at_the_last_wanted_row_and_reads_quotes_as_the_check_does(mysql):
    endless = "SELECT a.seq FROM seq_1_to_50000 a, seq_1_to_50000 b"
    [[modes]] = mysql.run("SELECT @@global.sql_mode")

    with pytest.raises(WarehouseError, match="more than 1,000 rows"):
        run_query(address(mysql.url), endless, max_cost=1000)
    assert run_query(address(mysql.url), endless, max_rows=2, seconds=20).truncated
    mysql.run("SET GLOBAL sql_mode = 'ANSI'")
    try:
        assert run_query(address(mysql.url), 'SELECT "seq" FROM seq_1_to_1').rows == (("seq",),)
    finally:
        mysql.run(f"SET GLOBAL sql_mode = '{modes}'")


def test_rows_stop_at_the_limit_on_bytes(sqlite_url):
    found = run_query(address(sqlite_url), "SELECT hex(zeroblob(1000000)) FROM orders")

    assert (len(found.rows), found.truncated) == (2, True)
