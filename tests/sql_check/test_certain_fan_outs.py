"""A fan-out is certain, and so not run, however it is written. One that may be right is only a warning."""

import pytest

from tests.sql_check.test_rules import findings

LINES = "orders o JOIN items i ON i.order_id = o.id"
PRODUCTS = f"{LINES} JOIN products p ON p.id = i.product_id"


def certainties(sql):
    return [each.certain for each in findings(sql) if each.rule == "fan-out"]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT sum(o.total) FROM {LINES} WHERE o.status = 'paid'",
        f"SELECT p.price, sum(o.total) FROM {PRODUCTS} GROUP BY 1",
        f"SELECT sum(o.total / 100) FROM {LINES}",
        f"SELECT sum(r.amount) FROM {LINES} JOIN refunds r ON r.order_id = o.id",
        "SELECT sum(r.amount) FROM refunds r JOIN items i USING (order_id)",
        "WITH o AS (SELECT * FROM orders WHERE status = 'paid'), i AS (SELECT order_id FROM items) "
        "SELECT sum(o.total) FROM o JOIN i ON i.order_id = o.id",
        "SELECT sum(paid) FROM (SELECT order_id, sum(amount) AS paid FROM refunds GROUP BY 1) r "
        "JOIN items i ON i.order_id = r.order_id",
        f"SELECT sum(o.total) FROM {LINES} JOIN refunds r ON r.order_id = o.id WHERE i.quantity > 5",
        f"SELECT sum(CASE WHEN i.product_id = 1 THEN o.total END), sum(o.total) FROM {LINES}",
        f"SELECT c.name, sum(o.total) FROM {LINES} JOIN customers c ON c.id = o.customer_id GROUP BY 1",
    ],
)
def test_an_inflated_total_is_certain(sql):
    assert certainties(sql) == [True]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT sum(CASE WHEN i.product_id = 1 THEN o.total END) FROM {LINES}",
        f"SELECT sum(o.total) FILTER (WHERE i.product_id = 1) FROM {LINES}",
        f"SELECT p.name, avg(o.total) FROM {PRODUCTS} GROUP BY 1",
        f"SELECT sum(o.total) FROM {LINES} "
        "JOIN (SELECT id FROM products WHERE name = 'Tea') p ON p.id = product_id",
        f"SELECT sum(o.total / nullif(n, 0)) FROM {LINES} "
        "JOIN (SELECT order_id, count(*) AS n FROM items GROUP BY 1) c ON c.order_id = o.id",
        "WITH i AS (SELECT * FROM items WHERE quantity > 99) "
        "SELECT sum(o.total) FROM orders o JOIN i ON i.order_id = o.id",
    ],
)
def test_a_total_that_may_be_right_is_not(sql):
    assert certainties(sql) == [False]
