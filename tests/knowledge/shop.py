"""A small warehouse with a chasm, missing keys and NULL groups, and metrics defined on it."""

from datetime import UTC, date, datetime, time
from functools import cache

from knowledge.compiler import MetricRequest, TargetWarehouse, build_query
from knowledge.content import Metric
from knowledge.periods import Calendar
from schema_recall.joins import build_graph
from tests.catalogs import parse_ddl

TODAY = date(2024, 3, 15)
NOW = datetime.combine(TODAY, time(9), UTC)

DDL = """
CREATE TABLE regions (id INTEGER PRIMARY KEY, name VARCHAR(40));
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, region_id INTEGER REFERENCES regions (id),
    name VARCHAR(40), tier VARCHAR(10), is_test BOOLEAN, credit INTEGER
);
CREATE TABLE addresses (id INTEGER PRIMARY KEY, city VARCHAR(40));
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id),
    billing_id INTEGER REFERENCES addresses (id), shipping_id INTEGER REFERENCES addresses (id),
    status VARCHAR(10), amount INTEGER, placed_at {timestamp}
);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders (id), sku VARCHAR(10), units INTEGER
);
CREATE TABLE refunds (
    id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders (id), amount INTEGER, refunded_on DATE
);
CREATE TABLE balances (customer_id INTEGER REFERENCES customers (id), taken_on DATE, arr INTEGER);
"""

ROWS = {
    "regions": [(1, "North"), (2, "South"), (3, "West")],
    "customers": [
        (1, 1, "Acme", "gold", False, 1000),
        (2, 1, "O'Neil \\ Sons", "basic", False, 500),
        (3, 2, "Cobalt", "gold", False, 300),
        (4, None, "Drift", None, False, 50),
        (5, 3, "QA", "basic", True, 0),
    ],
    "addresses": [(1, "Oslo"), (2, "Lima")],
    "orders": [
        (1, 1, 1, 2, "paid", 100, "2023-12-31 23:30:00"),
        (2, 1, 1, 2, "paid", 100, "2024-01-01 03:00:00"),
        (3, 2, 2, 2, "paid", 55, "2024-01-07 12:00:00"),
        (4, 3, 2, 1, "void", 70, "2024-01-31 23:59:59"),
        (5, 3, 1, 1, "paid", 31, "2024-02-01 00:00:00"),
        (6, 4, None, 1, "paid", 20, "2024-02-29 10:00:00"),
        (7, None, 1, None, "paid", 9, "2024-03-11 04:30:00"),
        (8, 5, 1, 1, "paid", 999, "2024-03-10 04:30:00"),
        (9, 2, 2, 2, None, None, None),
    ],
    "items": [(1, 1, "a", 1), (2, 1, "b", 2), (3, 1, "c", 3), (4, 3, "a", 5), (5, 6, "b", 1)],
    "refunds": [
        (1, 1, 10, "2024-01-05"),
        (2, 1, 15, "2024-01-20"),
        (3, 6, 20, "2024-04-02"),
        (4, None, 3, "2024-02-10"),
    ],
    "balances": [
        (1, "2024-01-15", 100),
        (3, "2024-01-15", 40),
        (1, "2024-01-31", 110),
        (3, "2024-01-31", 40),
        (1, "2024-02-15", 120),
        (3, "2024-02-15", 45),
        (1, "2024-02-29", 130),
    ],
}


def metric(key, **fields):
    return Metric(key=key, title=key, **fields)


def on_orders(key, expression, **fields):
    return metric(key, table="orders", expression=expression, time_column="placed_at", **fields)


def on_balances(key, **fields):
    return metric(key, table="balances", expression="SUM(arr)", time_column="taken_on", **fields)


METRICS = [
    on_orders("gross", "SUM(amount)", filters=["status = 'paid'"]),
    on_orders(
        "real_gross", "SUM(amount)", filters=["status = 'paid' OR amount > 60", "NOT customers.is_test"]
    ),
    on_orders("order_count", "COUNT(*)"),
    on_orders("largest", "MAX(amount)"),
    on_orders("last_status", "MAX(status)", filters=["amount > 0"]),
    on_orders("mean_amount", "SUM(amount) / COUNT(amount)"),
    on_orders("buyers", "COUNT(DISTINCT customer_id)"),
    on_orders("active", "COUNT(DISTINCT customer_id)", window="30 days"),
    on_orders("shipped", "SUM(amount)", joins=["addresses.id = orders.shipping_id"]),
    metric("refunded", table="refunds", expression="SUM(amount)", time_column="refunded_on"),
    metric("units", table="items", expression="SUM(units)", time_column="orders.placed_at"),
    metric("credit", table="customers", expression="SUM(credit)"),
    metric("net", formula="{gross} - {refunded}"),
    metric("kept", formula="100 * {net} / {gross}"),
    metric("per_refund", formula="{order_count} / {refunded}"),
    metric("gold_net", formula="{net}", filters=["customers.tier = 'gold'"]),
    metric("gross_ytd", formula="{gross}", to_date="year"),
    metric("gross_ever", formula="{gross}", to_date="all"),
    metric("gross_before", formula="{gross}", offset="1 month"),
    on_balances("arr", balance="last"),
    on_balances("opening_arr", balance="first"),
    on_balances("latest_arr", balance="last", balance_per=["customer_id"], carry_forward=False),
    on_balances("standing_arr", balance="last", balance_per=["customer_id"], carry_forward=True),
    metric("growth", formula="{gross} / {gross_before} - 1"),
]


def ddl(dialect):
    return DDL.format(timestamp="DATETIME" if dialect in ("mysql", "bigquery", "tsql") else "TIMESTAMP")


@cache
def catalog(dialect):
    return parse_ddl(ddl(dialect), dialect, "shop")


_graph = cache(build_graph)


def compiled(dialect, metrics, *, extra=(), calendar=None, tables=None, known=(), **request):
    tables = tables or catalog(dialect)
    warehouse = TargetWarehouse(tables, lambda: _graph(tables, known), calendar or Calendar(), NOW)
    definitions = {each.key: each for each in (*METRICS, *extra)}
    return build_query(MetricRequest(metrics=metrics, **request), definitions, warehouse)
