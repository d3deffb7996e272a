"""What every connector must do, asked through the API."""

from datetime import date

import pytest

from governance.access import acting
from governance.actions import import_reviewed
from knowledge.content import DictionaryEntry
from schema_recall.actions import check_connection
from tests.engines.warehouse import KEYLESS
from tests.installation import eventually
from tests.knowledge import shop
from tests.knowledge.engine import in_order
from tests.schema_recall.shop import data
from warehouses import QueryLimitError, SchemaFilter, scan
from warehouses.querying import run_query

WITH_SCHEMAS = ["postgres", "mariadb", "duckdb", "trino", "clickhouse", "snowflake"]


@pytest.fixture(params=["sqlite", *WITH_SCHEMAS])
def warehouse(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(company, warehouse):
    admin = company.api(company.admin)
    options = {"sample_values": True, "profile": True, "agent_queries": True, "query_seconds": 300}
    schemas = [] if warehouse.dialect == "sqlite" else ["shop", "main"]
    admin.call("PUT", "sources/shop/connection", {"url": warehouse.url, "schemas": schemas, **options})
    company.run_jobs()
    synced = admin.call("GET", "sources/shop")["connection"]
    assert (synced["error"], synced["warnings"]) == ("", [])
    return admin


def test_sync_sample_and_profile(company, warehouse, api):
    tables = {table.name.lower(): table for table in data(company).catalog.tables}

    check_connection(company.admin, "shop", None)
    assert tables.keys() >= shop.ROWS.keys()
    assert [column.name.lower() for column in tables["items"].columns] == ["id", "order_id", "sku", "units"]
    if warehouse.dialect != "snowflake":  # fakesnow does not list views among the tables
        assert (tables["paid"].kind, tables["paid"].definition[:6].upper()) == ("view", "SELECT")
    assert tables["orders"].column("status").values == ("paid", "void")
    assert tables["customers"].column("name").values == ()
    profile = data(company).profile.by_name[tables["orders"].full_name]
    columns = {name.lower(): facts for name, facts in profile.columns.items()}
    assert (profile.rows_read, [name.lower() for name in profile.grain]) == (9, ["id"])
    assert (columns["amount"].highest, columns["placed_at"].latest) == (999, date(2024, 3, 11))
    assert [each["value"] for each in api.call("GET", "sources/shop/values?query=sout")["items"]] == ["South"]
    if warehouse.dialect not in KEYLESS:
        assert [name.lower() for name in tables["items"].primary_key] == ["id"]


def test_check_and_run(warehouse, api):
    def send(route, sql, **options):
        return api.call("POST", f"sql/{route}", {"source": "shop", "sql": sql, **options})

    def rules(sql):
        can_plan = warehouse.dialect != "snowflake"  # fakesnow has no EXPLAIN
        return [each["rule"] for each in send("check", sql, dry_run=can_plan)["findings"]]

    cut = send("run", "SELECT id, '100%% :a' AS note FROM orders ORDER BY id", max_rows=2)
    empty = send("run", "SELECT id, amount FROM orders WHERE id < 0")

    assert (cut["rows"], cut["truncated"]) == ([[1, "100%% :a"], [2, "100%% :a"]], True)
    assert (empty["rows"], [name.lower() for name in empty["columns"]]) == ([], ["id", "amount"])
    assert rules("SELECT SUM(amount) AS total FROM orders") == []
    assert rules("SELECT amont FROM orders") == ["unknown-column"]
    assert api.send("POST", "sql/run", {"source": "shop", "sql": "DELETE FROM items"}).status_code == 400


def test_compile_and_run(company, api):
    join = {"table": "orders", "join_columns": ["customer_id"], "to_table": "customers", "to_columns": ["id"]}
    entries = [each for each in shop.METRICS if each.key in ("gross", "refunded", "net", "credit")]
    entries.append(
        DictionaryEntry(key="buyer", title="Buyer", topic="join", cardinality="many-to-one", **join)
    )
    with acting(company.admin) as admin:
        import_reviewed(admin, entries, title="Revenue")

    def rows(**request):
        return in_order(api.call("POST", "metrics/query", {**request, "run": True})["rows"])

    assert rows(metrics=["net"], grain="month", start="2024-01-01", end="2024-02-29") == [
        ("2024-01-01", 130),
        ("2024-02-01", 48),
    ]
    assert rows(metrics=["gross", "credit"], group_by=["customers.tier"], order_by=["-gross"]) == [
        ("basic", 1054, 500),
        ("gold", 231, 1300),
        (None, 29, 50),
    ]


def test_cancel(warehouse):
    if not warehouse.slow_query:
        pytest.skip("fakesnow has no time limit on a statement")

    with pytest.raises(QueryLimitError, match="within 3 seconds"):
        run_query(warehouse.address, warehouse.slow_query, seconds=3)

    if warehouse.running:
        eventually(lambda: not warehouse.execute(warehouse.running))


@pytest.mark.parametrize("warehouse", WITH_SCHEMAS, indirect=True)
def test_only_the_chosen_schemas_are_read(warehouse, monkeypatch):
    ending = "ENGINE = Memory" if warehouse.dialect == "clickhouse" else ""
    for schema in ("mart_a", "mart_b"):
        warehouse.execute(f"CREATE SCHEMA {schema}".replace("SCHEMA", "DATABASE" if ending else "SCHEMA"))
        warehouse.execute(f"CREATE TABLE {schema}.facts (id INTEGER) {ending}")
    listings = []
    monkeypatch.setattr("warehouses.assemble", lambda listing, *_: listings.append(listing) or [])

    scan(warehouse.address, "w", SchemaFilter(("MART_*",), ("*_b",)), 300)
    scan(warehouse.address, "w", SchemaFilter(("absent",)), 300)

    read = [[row[1].lower() for row in (*each.tables, *each.columns, *each.keys)] for each in listings]
    assert read == [["mart_a", "mart_a"], []]
