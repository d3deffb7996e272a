"""A row policy shows each member only their rows."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.querying.accounts import REAL, REGIONAL, REVENUE, SCRIPT, entry, keys, refusal, shop, value
from tests.querying.warehouse import ENGINES, connect, create, run

COUNT, TOTAL = "SELECT count(*) FROM customers", "SELECT sum(total) FROM orders"


@pytest.fixture
def opened(company, request, tmp_path):
    """Give the admin's client, and that of an agent whose member manages the north."""

    def open_with(*entries, **options):
        admin, _ = shop(company, request, tmp_path, *entries, **options)
        admin.call("PUT", "members/shop-editor/attributes", {"region": "north"})
        return admin, company.api(company.agent)

    return open_with


def migrate(company, admin, folder, script):
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript(script)
    admin.call("POST", "sources/shop/sync")
    company.run_jobs()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_manager_sees_only_their_region(engine, opened):
    admin, manager = opened(REGIONAL, REVENUE, engine=engine)
    asked = manager.call("POST", "metrics/query", {"metrics": ["revenue"], "run": True})

    assert [value(manager, sql) for sql in (COUNT, TOTAL, "SELECT count(*) FROM all_customers")] == [
        2,
        3105,
        2,
    ]
    assert (asked["rows"], keys(asked["applied"])) == ([[3105]], ["regional"])
    assert value(manager, f"{COUNT} WHERE region = 'south'") == 0
    assert "cannot be waived" in refusal(manager, COUNT, waive=["regional"])
    # The condition would fail on the hidden row, and so tell of it.
    number = "CAST(name AS SIGNED)" if engine == "mysql" else "CAST(name AS INT)"
    assert value(manager, f"{COUNT} WHERE {number} > 0") == 2
    for region, count in ((["north", "south"], 3), ("' OR 1 = 1 --", 0), ("\\' OR 1 = 1 -- ", 0), (0, 0)):
        admin.call("PUT", "members/shop-editor/attributes", {"region": region})
        assert value(manager, COUNT) == count


def test_it_binds_everyone_outside_its_teams_and_a_missing_attribute_refuses(opened, company):
    admin, manager = opened(REGIONAL | {"except_teams": ["Finance"]}, REVENUE)

    assert "needs the attribute region" in refusal(admin, TOTAL)
    assert admin.send("POST", "metrics/query", {"metrics": ["revenue"]}).status_code == 400
    assert value(admin, "SELECT count(*) FROM products") == 1
    admin.call("PUT", "teams/finance", {"members": ["shop-admin"]})
    assert (value(admin, TOTAL), value(manager, TOTAL)) == (3126, 3105)


def test_each_member_is_served_their_own_sql(opened):
    admin, manager = opened(REGIONAL, REVENUE)
    admin.call("PUT", "members/shop-admin/attributes", {"region": "south"})

    texts = [
        api.call("POST", "context", {"question": "revenue"})["text"] for api in (manager, admin, manager)
    ]

    assert [("'north'" in text, "'south'" in text) for text in texts] == [
        (True, False),
        (False, True),
        (True, False),
    ]


def test_the_warehouses_error_is_shown_only_if_it_quotes_no_row(opened):
    admin, manager = opened(REGIONAL, engine="postgres")
    admin.call("PUT", "members/shop-editor/attributes", {"region": "south"})

    assert "zanzibar" not in refusal(manager, "SELECT name::int FROM customers")
    assert "operator does not exist" in refusal(manager, "SELECT name + 1 FROM customers")


def test_it_reaches_later_tables_and_outlives_its_expiry(opened, company, tmp_path):
    tomorrow = timezone.now() + timedelta(days=1)
    admin, manager = opened(REGIONAL | {"expires_at": tomorrow.isoformat()})

    migrate(
        company,
        admin,
        tmp_path,
        "CREATE TABLE refunds (order_id INT); INSERT INTO refunds VALUES (1), (2), (NULL)",
    )

    with time_machine.travel(tomorrow):
        assert value(manager, "SELECT count(*) FROM refunds") == 1


@pytest.mark.parametrize(
    ("script", "tables"),
    [
        ("ALTER TABLE customers RENAME TO clients", ["clients", "orders", "all_customers"]),
        (
            "ALTER TABLE customers RENAME TO clients; CREATE VIEW customers AS SELECT * FROM clients",
            ["clients", "orders", "all_customers"],
        ),
        ("ALTER TABLE customers RENAME COLUMN region TO area", ["customers", "orders"]),
        (
            "CREATE TABLE t AS SELECT id, customer_id AS who, status, total FROM orders;"
            "DROP TABLE orders; ALTER TABLE t RENAME TO orders",
            ["orders"],
        ),
    ],
)
def test_a_migration_does_not_lift_it(script, tables, opened, company, tmp_path):
    admin, manager = opened(REGIONAL)

    migrate(company, admin, tmp_path, script)

    assert [run(manager, f"SELECT count(*) FROM {name}").status_code for name in tables] == [400] * len(
        tables
    )
    assert value(manager, "SELECT count(*) FROM products") == 1


@pytest.mark.parametrize(
    "protection",
    [REGIONAL, REAL, entry("secret", table="customers", column="name", sensitive=True)],
    ids=["policy", "rule", "mark"],
)
def test_a_view_over_an_excluded_schema_is_refused(protection, company, request, tmp_path):
    more = """
        CREATE SCHEMA staging; CREATE VIEW staging.people AS SELECT * FROM customers;
        CREATE VIEW names AS SELECT name FROM staging.people; CREATE VIEW labels AS SELECT * FROM names;
    """
    url = create("postgres", request, tmp_path, SCRIPT + more)
    admin = connect(company, url, protection, exclude_schemas=["staging"])
    admin.call("PUT", "members/shop-editor/attributes", {"region": "north"})
    manager = company.api(company.agent)

    assert "catalog" in refusal(manager, "SELECT max(name) FROM names")
    assert run(manager, "SELECT max(name) FROM labels").status_code == 400
    assert value(manager, "SELECT count(*) FROM products") == 1


def test_a_view_whose_tables_are_filtered_is_not_filtered_again(opened):
    more = """
        CREATE VIEW offers AS SELECT p.price, o.customer_id FROM products p LEFT JOIN orders o ON o.id = 2;
        CREATE VIEW gifts AS SELECT p.id + 1 AS customer_id FROM products p LEFT JOIN orders o ON o.id = 1;
    """
    _, manager = opened(REGIONAL, more=more)

    assert run(manager, "SELECT * FROM offers").json()["rows"] == [[4, None]]
    assert value(manager, "SELECT count(*) FROM gifts") == 0  # only the view's own key leads to a customer


def test_governed_sql_cannot_be_forged(opened):
    _, manager = opened(REGIONAL)
    sent = run(manager, TOTAL).json()["sql"]
    forged = [
        sent,
        sent.replace("'north'", "'south'"),
        sent.replace(" LIMIT -1", " OR 1 = 1 LIMIT -1"),
        "WITH customers AS (SELECT 2 AS id, 'north' AS region) "
        + sent.replace("main.customers", "customers"),
    ]

    assert [value(manager, sql) for sql in forged] == [3105, None, 3105, None]
