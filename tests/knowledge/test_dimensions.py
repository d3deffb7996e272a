"""Dimensions, segments, comparisons and hours in a request, on each engine."""

import pytest

from tests.querying.accounts import entry, keys, metric
from tests.querying.warehouse import ENGINES, connect, create

SCRIPT = """
CREATE TABLE customers (id INT PRIMARY KEY, plan VARCHAR(20), country VARCHAR(20));
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, total INT, placed_at TIMESTAMP NULL);
CREATE TABLE refunds (id INT PRIMARY KEY, order_id INT, amount INT, refunded_at TIMESTAMP NULL);
INSERT INTO customers VALUES (1, 'enterprise', 'DE'), (2, 'basic', 'FR'), (3, NULL, 'DE');
INSERT INTO orders VALUES (1, 1, 900, '2023-01-10 09:15:00'), (2, 1, 300, '2024-01-10 09:45:00'),
    (3, 2, 20, '2024-01-10 09:50:00'), (4, NULL, 5, '2024-02-01 23:30:00');
INSERT INTO refunds VALUES (1, 2, 30, '2024-02-03 10:00:00');
"""
BANDS = "CASE WHEN total < 100 THEN 'small' WHEN total < 500 THEN 'medium' ELSE 'large' END"


def dimension(key, table, expression, **more):
    return entry(key, "dimension", table=table, expression=expression, **more)


def segment(key, table, expression):
    return entry(key, "segment", table=table, expression=expression)


ENTRIES = [
    metric("revenue", "orders", "SUM(total)", time_column="placed_at", synonyms=["sales"]),
    metric("refunded", "refunds", "SUM(amount)", time_column="refunded_at"),
    metric("buyers", "orders", "COUNT(DISTINCT customer_id)", time_column="placed_at"),
    metric("big_revenue", "orders", "SUM(total)", filters=["enterprise", "size_band <> 'large'"]),
    entry("net", "metric", formula="{revenue} - {refunded}"),
    entry("revenue_so_far", "metric", formula="{revenue}", to_date="all"),
    dimension("size_band", "orders", BANDS),
    dimension("tier", "customers", "CASE WHEN enterprise THEN 'top' ELSE 'rest' END"),
    dimension("market", "orders", "customers.country"),
    segment("enterprise", "customers", "plan = 'enterprise'"),
    segment("valuable", "customers", "{revenue} > 1000"),
    segment("dormant", "customers", "{buyers} = 0"),
]


def opened(company, request, folder, engine="sqlite", entries=ENTRIES, more=""):
    return connect(company, create(engine, request, folder, SCRIPT + more), *entries)


def ask(api, *metrics, **more):
    return api.send("POST", "metrics/query", {"metrics": metrics, "run": True, **more}).json()


def rows(api, *metrics, **more):
    answer = ask(api, *metrics, **more)
    assert "rows" in answer, answer
    return answer["rows"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_request_groups_and_filters_by_them(engine, company, request, tmp_path):
    api = opened(company, request, tmp_path, engine)
    not_enterprise = [{"column": "enterprise", "value": False}]

    assert rows(api, "revenue", group_by=["size_band"]) == [["small", 25], ["medium", 300], ["large", 900]]
    assert rows(api, "net", group_by=["tier"]) == [["top", 1170], ["rest", 20], [None, 5]]
    assert dict(rows(api, "net", group_by=["orders.market"])) == {"DE": 1170, "FR": 20, None: 5}
    assert [rows(api, "revenue", segments=["enterprise"]), rows(api, "revenue", filters=not_enterprise)] == [
        [[1200]],
        [[25]],
    ]
    assert rows(api, "big_revenue") == [[300]]
    assert rows(api, "buyers", "refunded", segments=["valuable"]) == [[1, 30]]
    assert rows(api, group_by=["customers.id"], segments=["dormant"]) == [[3]]
    assert rows(api, source="shop", group_by=["size_band"]) == [["small"], ["medium"], ["large"]]
    assert keys(ask(api, "revenue", group_by=["tier"], segments=["valuable"])["definitions"]) == [
        *("revenue", "tier", "enterprise", "valuable")
    ]


@pytest.mark.parametrize("engine", ENGINES)
def test_comparisons_hours_and_long_running_totals(engine, company, request, tmp_path):
    api = opened(company, request, tmp_path, engine)
    january = {"start": "2024-01-01", "end": "2024-01-31"}

    compared = ask(api, "revenue", "buyers", compare="1 year", **january)
    by_month = rows(
        api, "revenue", compare="previous period", grain="month", start="2024-01-01", end="2024-02-29"
    )
    running = rows(api, "revenue_so_far", grain="day", start="2023-01-01", end="2026-01-01", max_rows=2000)

    assert compared["columns"] == ["revenue", "buyers", "revenue_previous", "buyers_previous"]
    assert compared["rows"] == [[320, 2, 900, 1]]
    assert by_month == [["2024-01-01", 320, 0], ["2024-02-01", 5, 320]]
    assert rows(api, "revenue", compare="previous period", start="2024-02-01", end="2024-02-29") == [[5, 320]]
    assert rows(api, "revenue", grain="hour", **january) == [["2024-01-10T09:00:00", 320]]
    assert (len(running), running[0], running[-1]) == (1088, ["2023-01-10", 900], ["2026-01-01", 1225])
    assert dict(running)["2024-01-31"] == 1220
    assert "has no hours" in ask(api, "revenue_so_far", grain="hour")["detail"]


def test_what_is_wrong_with_one_is_said(company, request, tmp_path):
    api = opened(company, request, tmp_path)
    faults = {
        "is the name of a column": [dimension("total", "orders", "total + 1")],
        "cannot aggregate": [dimension("x", "orders", "SUM(total)")],
        "would fan out": [segment("x", "customers", "orders.total > 1")],
        "A segment is a condition": [segment("x", "customers", "country")],
        "There is no column totl": [dimension("x", "orders", "totl")],
        "cycle": [dimension("x", "orders", "y"), dimension("y", "orders", "x")],
        "nothing": [segment("x", "customers", "{nothing} > 1")],
    }

    for expected, entries in faults.items():
        assert expected in api.send("POST", "imports", {"entries": entries, "approve": True}).json()["detail"]
    assert "is not a segment" in ask(api, "revenue", segments=["size_band"])["detail"]
    assert "of orders, not of customers" in ask(api, "revenue", group_by=["customers.size_band"])["detail"]


def test_what_builds_on_one_is_withheld_with_it(company, request, tmp_path):
    api = opened(company, request, tmp_path)

    api.call("POST", "entries/enterprise/retire", {})

    assert "withheld" in ask(api, "big_revenue")["detail"]
    assert "enterprise" in ask(api, "revenue", group_by=["tier"])["detail"]
