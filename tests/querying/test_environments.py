"""The same definitions, rules, policies and marks, on another database or in another schema."""

import duckdb
import pytest
from django.urls import reverse
from sqlalchemy import make_url

from querying.environments.catalogs import EnvironmentTables
from querying.environments.renaming import with_tables_renamed
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, Column, Table
from tests.groundbook.console.visiting import signed_in
from tests.groundbook.mcp.test_tools import call
from tests.querying import warehouse
from tests.querying.warehouse import connect, run

TABLES = """
CREATE TABLE {0}customers (id int PRIMARY KEY, email varchar(50), region varchar(5));
CREATE TABLE {0}orders (id int PRIMARY KEY, customer_id int, total int, is_test boolean, day date);
CREATE VIEW {0}big AS SELECT id, total FROM {0}orders WHERE total > {1};
INSERT INTO {0}customers VALUES (1, 'a@example.com', 'EU'), (2, 'b@example.com', 'US');
INSERT INTO {0}orders VALUES (1, 1, {1}, FALSE, '2024-01-05'), (2, 2, 2 * {1}, FALSE, '2024-01-06'),
    (3, 1, 50 * {1}, TRUE, '2024-01-07');
"""
PRODUCTION = TABLES.format("", 100)
PULL_REQUEST = "CREATE SCHEMA pr;" + TABLES.format("pr.", 1)
ENTRIES = [
    {"kind": "metric", "key": "revenue", "title": "Revenue", "table": "orders", "expression": "SUM(total)"}
    | {"time_column": "day"},
    {"kind": "dictionary", "key": "real", "title": "No tests", "topic": "rule", "table": "orders"}
    | {"required_filter": "NOT is_test"},
    {"kind": "dictionary", "key": "email", "title": "E-mail", "topic": "column", "sensitive": True}
    | {"table": "customers", "column": "email"},
]
POLICY = {"kind": "dictionary", "key": "own", "title": "Own region", "topic": "row-policy"}
POLICY |= {"table": "customers", "required_filter": "region = {member.region}"}
PR = "sources/shop/environments/pr"


def rows(api, sql, **more):
    reply = run(api, sql, **more)
    assert reply.status_code == 200, reply.content
    assert reply.json()["environment"] == more.get("environment")
    return reply.json()["rows"]


def refusal(api, sql, **more):
    reply = run(api, sql, **more)
    assert reply.status_code == 400, reply.content
    return reply.json()["detail"]


def build(folder, script):
    with duckdb.connect(folder / "shop.db") as connection:
        connection.execute(script)


@pytest.fixture
def admin(company, request, tmp_path):
    """A pull request's schema in the production database."""
    api = connect(company, warehouse.create("duckdb", request, tmp_path, PRODUCTION), *ENTRIES)
    api.call("PUT", PR, {"schemas": {"main": "pr"}})
    build(tmp_path, PULL_REQUEST)
    return api


@pytest.mark.parametrize("engine", ["postgres", "duckdb", "sqlite"])
def test_every_way_of_asking_reads_the_environment_under_the_same_rules(engine, company, request, tmp_path):
    own = {"postgres": "public", "duckdb": "main", "sqlite": "main"}[engine]
    if engine == "sqlite":
        (tmp_path / "pr").mkdir()
        url = warehouse.create(engine, request, tmp_path, PRODUCTION)
        given = {"url": warehouse.create(engine, request, tmp_path / "pr", TABLES.format("", 1))}
    else:
        url = warehouse.create(engine, request, tmp_path, PRODUCTION + PULL_REQUEST)
        given = {"url": url, "schemas": {own: "pr"}}
    admin = connect(company, url)  # this sync comes too early to leave the schema out
    admin.call("PUT", PR, given)
    admin.call("POST", "imports", {"entries": ENTRIES, "approve": True})
    agent = company.api(company.agent, read_only=True)

    for sql, in_pr in {
        "SELECT sum(total) FROM orders": 3,
        f"SELECT sum({own}.orders.total) FROM {own}.orders": 3,
        "SELECT sum(total) FROM big": 2,
        "SELECT MEASURE(revenue) FROM orders": 3,
        "WITH orders AS (SELECT total FROM big) SELECT sum(total) FROM orders": 2,
        "SELECT (SELECT max(total) FROM orders WHERE customer_id = c.id) FROM customers c WHERE id = 1": 1,
    }.items():
        assert (rows(agent, sql, environment="pr"), rows(agent, sql)) == ([[in_pr]], [[100 * in_pr]]), sql
    waived = f"SELECT sum({own}.orders.total) FROM {own}.orders"
    assert rows(agent, waived, environment="pr", waive=["real"]) == [[53]]
    assert "[sensitive-column]" in refusal(agent, "SELECT email FROM customers", environment="pr")

    asked = {"metrics": ["revenue"], "environment": "pr"}
    ran, compiled = (agent.call("POST", "metrics/query", asked | {"run": it}) for it in (True, False))
    assert (ran["rows"], ran["environment"], compiled["environment"]) == ([[3]], "pr", "pr")
    assert compiled["sql"] == ran["sql"]
    if engine != "sqlite":
        for more in ({}, {"environment": "pr"}):
            assert "[unknown-table]" in refusal(agent, "SELECT email FROM pr.customers", **more)


def test_replies_receipts_and_the_audit_log_name_it(admin):
    receipt = admin.call("POST", "context", {"question": "revenue of orders"})["id"]
    asked = {"source": "shop", "sql": "SELECT count(*) FROM customers", "environment": "pr"}

    for more in ({}, {"dry_run": True}):
        checked = admin.call("POST", "sql/check", asked | more)
        assert (checked["environment"], checked["sql"]) == ("pr", "SELECT count(*) FROM pr.customers")
    admin.call("POST", "sql/run", asked | {"receipt": receipt})

    assert [each["environment"] for each in admin.call("GET", f"receipts/{receipt}")["checked_sql"]] == ["pr"]
    events = [each for each in admin.call("GET", "audit")["items"] if each["verb"].startswith("sql.")]
    assert [each["facts"]["environment"] for each in events] == ["pr", "pr"]
    assert "no environment named 'prr'" in run(admin, "SELECT 1", environment="prr").json()["detail"]


def test_its_schema_stays_out_of_the_catalog_even_once_it_is_removed(admin, company, tmp_path):
    def synced():
        admin.call("POST", "sources/shop/sync")
        company.run_jobs()
        return {each["schema"] for each in admin.call("GET", "sources/shop/tables")["items"]}

    assert synced() == {"main"}
    admin.call("DELETE", PR)
    assert synced() == {"main"}
    assert admin.call("GET", "sources/shop/changes")["items"] == []
    assert run(admin, "SELECT 1", environment="pr").status_code == 404

    build(tmp_path, "DROP SCHEMA pr CASCADE")
    synced()
    build(tmp_path, "CREATE SCHEMA pr; CREATE TABLE pr.releases (id int)")
    assert synced() == {"main", "pr"}


def test_it_never_falls_back_on_production(admin, company, tmp_path):
    build(
        tmp_path,
        """CREATE SCHEMA raw; CREATE TABLE raw.rates AS SELECT 7 AS rate; DROP TABLE pr.customers;
        CREATE OR REPLACE VIEW pr.big AS SELECT id, total FROM main.orders;
        CREATE VIEW pr.bigger AS SELECT * FROM pr.big; CREATE VIEW pr.bare AS SELECT total FROM orders;
        CREATE VIEW pr.rated AS SELECT rate FROM raw.rates""",
    )
    admin.call("POST", "sources/shop/sync")
    company.run_jobs()

    for table, why in {
        "customers": "pr has no table main.customers",
        "raw.rates": "would be production's",
        "big": "reads main.orders",
        "bigger": "reads main.orders",
        "bare": "reads orders",
        "rated": "reads raw.rates",
    }.items():
        assert why in refusal(admin, f"SELECT count(*) FROM {table}", environment="pr"), table
    admin.call("PUT", PR, {"schemas": {"main": "pr", "raw": "raw"}})
    assert rows(admin, "SELECT rate FROM rated", environment="pr") == [[7]]

    for given in ({}, {"url": f"duckdb:///{tmp_path}/./shop.db"}, {"schemas": {"main": "MAIN"}}):
        assert "would read production" in admin.send("PUT", PR, given).json()["detail"]
    assert "own schemas" in admin.send("PUT", PR, {"schemas": {"main": "raw"}}).json()["detail"]


def test_what_a_build_changes_gets_round_no_mark_rule_or_policy(admin, company, tmp_path):
    admin.call("POST", "imports", {"entries": [POLICY], "approve": True})
    admin.call("PUT", "members/shop-viewer/attributes", {"region": "EU"})
    viewer = company.api(company.viewer)
    build(
        tmp_path,
        """ALTER TABLE pr.customers RENAME email TO contact; ALTER TABLE pr.orders ADD tax int DEFAULT 4;
        CREATE TABLE pr.people AS SELECT id FROM pr.customers;
        DROP VIEW pr.big; CREATE TABLE pr.big AS SELECT id, total FROM pr.orders""",
    )

    assert rows(viewer, "SELECT id FROM customers", environment="pr") == [[1]]
    assert rows(viewer, "SELECT sum(tax) FROM orders", environment="pr") == [
        [4]
    ]  # one order is neither a test nor from the US
    for sql, why in {
        "SELECT contact FROM customers": "could be a sensitive column",
        "SELECT * FROM customers": "could be a sensitive column",
        "SELECT id FROM people": "row policies",
        "SELECT total FROM big": "cannot filter what it is made of",
    }.items():
        assert why in refusal(viewer, sql, environment="pr"), sql

    build(tmp_path, "ALTER TABLE pr.orders ALTER total TYPE varchar")
    assert "approved for INTEGER" in refusal(viewer, "SELECT MEASURE(revenue) FROM orders", environment="pr")
    build(tmp_path, "ALTER TABLE pr.orders DROP is_test")
    assert "orders.is_test is not in pr" in refusal(viewer, "SELECT id FROM orders", environment="pr")


def test_only_an_admin_manages_them(admin, company, tmp_path):
    editor, browser = company.api(company.editor), signed_in(company.admin)
    assert editor.send("PUT", PR, {"schemas": {"main": "x"}}).status_code == 403
    assert editor.send("DELETE", PR).status_code == 403
    assert editor.call("GET", PR) == {"name": "pr", "url": None, "schemas": {"main": "pr"}}
    assert admin.send("PUT", PR, {"url": f"duckdb:///{tmp_path}/absent.db"}).status_code == 400

    address = reverse("console:source-environment", args=["shop"])
    page = browser.post(address, {"name": "dev", "schemas": "main=dbt_ana"}, follow=True)
    assert "main → dbt_ana" in page.content.decode()
    browser.post(address, {"remove": "pr"})
    assert [each["name"] for each in admin.call("GET", "sources/shop/environments")["items"]] == ["dev"]


@pytest.mark.parametrize(
    ("scanned", "schemas", "expected"),
    [
        (["DEV.MARTS"], {}, "DEV.MARTS.ORDERS"),
        (["PROD.MARTS", "DEV.MARTS"], {}, "DEV.MARTS.ORDERS"),
        (["PROD.MARTS", "PROD.PR"], {"marts": "pr"}, "PROD.PR.ORDERS"),
        (["CI.PR", "DEV.PR"], {"marts": "dev.pr", "prod.marts": "ci.pr"}, "CI.PR.ORDERS"),
        (["PROD.MARTS"], {}, None),
        (["PROD.MARTS"], {"marts": "pr"}, None),
        (["CI.PR", "DEV.PR"], {"marts": "pr"}, None),
    ],
)
def test_where_a_name_holds_its_database_that_is_the_environments_too(scanned, schemas, expected):
    def catalog(places):
        tables = (Table("ORDERS", (Column("ID"),), *place.split(".")) for place in places)
        return Catalog("shop", "snowflake", tuple(tables))

    tables = EnvironmentTables("dev", catalog(["PROD.MARTS"]), catalog(scanned), schemas, shares_names=True)
    found = resolve("SELECT prod.marts.orders.id FROM orders", tables.catalog)

    assert bool(tables.why_unreadable(found.relations[0].table)) == (expected is None)
    if expected:
        assert with_tables_renamed(found, tables.actual).upper() == f"SELECT {expected}.ID FROM {expected}"


def test_in_mysql_the_address_names_the_schema(company, request, tmp_path, mysql):
    url = warehouse.create("mysql", request, tmp_path, PRODUCTION)
    admin = connect(company, url, *ENTRIES)
    own = make_url(url)
    other = f"{own.database}_pr"
    request.addfinalizer(lambda: mysql.run(f"DROP DATABASE {other}"))
    mysql.run(f"CREATE DATABASE {other}; {TABLES.format(f'{other}.', 1)}")

    admin.call("PUT", PR, {"url": own.set(database=other).render_as_string(hide_password=False)})

    for sql, in_pr in (("SELECT sum(total) FROM orders", 3), ("SELECT sum(total) FROM big", 2)):
        assert (rows(admin, sql, environment="pr"), rows(admin, sql)) == ([[in_pr]], [[100 * in_pr]])


def test_a_key_that_only_production_enforces_proves_nothing_there(admin, tmp_path):
    build(tmp_path, "CREATE OR REPLACE TABLE pr.customers AS FROM pr.customers UNION ALL FROM pr.customers")
    asked = {"metrics": ["revenue"], "group_by": ["customers.region"], "run": True}
    measured = "SELECT customers.region, MEASURE(revenue) FROM orders GROUP BY 1"

    assert admin.call("POST", "metrics/query", asked)["rows"] == [["EU", 100], ["US", 200]]
    reply = admin.send("POST", "metrics/query", asked | {"environment": "pr"})
    assert "customers.id repeats" in reply.json()["detail"]
    assert "customers.id repeats" in refusal(admin, measured, environment="pr")


def test_the_tools_take_it_too(admin, company):
    asked = {"source": "shop", "sql": "SELECT MEASURE(revenue) FROM orders", "environment": "pr"}

    replies = [call(company.agent, tool, **asked) for tool in ("run_sql", "check_sql")]
    replies.append(call(company.agent, "compile_metric", metrics=["revenue"], run=True, environment="pr"))

    assert [(each["environment"], each.get("rows")) for each in replies] == [
        ("pr", [[3]]),
        ("pr", None),
        ("pr", [[3]]),
    ]


def test_without_an_address_it_follows_the_sources_connection(admin, company, request, tmp_path):
    (moved := tmp_path / "moved").mkdir()
    script = PRODUCTION + "CREATE SCHEMA pr;" + TABLES.format("pr.", 2)
    connect(company, url := warehouse.create("duckdb", request, moved, script))

    assert rows(admin, "SELECT sum(total) FROM orders", environment="pr") == [[6]]
    assert admin.call("GET", PR)["url"] == url


def test_a_team_keeps_its_own_account_there(company, postgres_warehouse, warehouse_server):
    connection, url = postgres_warehouse
    connection.execute(PRODUCTION + PULL_REQUEST)
    connection.execute(
        "CREATE ROLE buyers LOGIN; GRANT USAGE ON SCHEMA pr TO buyers; GRANT SELECT ON pr.orders TO buyers"
    )
    admin, viewer = connect(company, url), company.api(company.viewer)
    admin.call("PUT", "teams/buyers", {"members": ["shop-viewer"]})
    admin.call(
        "PUT",
        "sources/shop/credentials/buyers",
        {"url": warehouse_server.url(connection.info.dbname, "buyers")},
    )
    admin.call("PUT", PR, {"schemas": {"public": "pr"}})
    admin.call(
        "PUT",
        "sources/shop/environments/apart",
        {"url": warehouse_server.url("postgres", make_url(url).username)},
    )

    assert rows(viewer, "SELECT sum(total) FROM orders", environment="pr") == [[53]]
    assert "permission denied" in run(viewer, "SELECT id FROM customers", environment="pr").json()["detail"]
    assert run(viewer, "SELECT 1", environment="apart").status_code == 403
    assert run(company.api(company.editor), "SELECT 1", environment="pr").status_code == 403
