"""A context and `read_entry` say what a metric can be grouped by, and keep long SQL from crowding."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.access import acting
from groundbook.mcp.reading import EntryRequest, read_entry
from tests.knowledge.test_dimensions import dimension, segment
from tests.querying.accounts import entry, metric
from tests.retrieval.shop import Shop, keys, tables

DDL = """
CREATE TABLE addresses (id int PRIMARY KEY, city text);
CREATE TABLE customers (id int PRIMARY KEY, plan text);
CREATE TABLE orders (
    id int PRIMARY KEY, customer_id int REFERENCES customers, total numeric,
    billing_id int REFERENCES addresses, shipping_id int REFERENCES addresses
);
CREATE TABLE lines (id int PRIMARY KEY, order_id int REFERENCES orders, quantity int);
CREATE TABLE tickets (id int PRIMARY KEY, customer_id int REFERENCES customers, minutes int);
"""
ENTRIES = [
    metric("revenue", "orders", "SUM(total)"),
    metric("support_time", "tickets", "SUM(minutes)"),
    entry("support_burden", "metric", formula="{support_time} / {revenue}"),
    dimension("size_band", "orders", "CASE WHEN total < 100 THEN 'small' ELSE 'large' END"),
    dimension("bulkiness", "lines", "quantity / 10"),
    segment("enterprise", "customers", "plan = 'enterprise'") | {"synonyms": ["key accounts"]},
]
OF_REVENUE = (
    "Dimensions: `size_band`. Segments: `enterprise`. "
    "Group by columns of `orders`, `customers`, `billing`, `shipping`."
)


@pytest.fixture
def shop(company):
    shop = Shop(company, DDL)
    shop.publish(*ENTRIES)
    return shop


def text_of(context, key):
    return next(each["text"] for each in context["entries"] if each["key"] == key)


def groupings(actor, key):
    with acting(actor):
        return read_entry(actor, EntryRequest(key=key)).groupings


def test_a_metric_says_what_it_can_be_grouped_by(shop, company):
    burden = shop.ask("What is the support burden?")

    assert text_of(shop.ask("What is our revenue?"), "revenue").endswith(OF_REVENUE)
    assert text_of(burden, "support_burden").endswith(
        "\nSegments: `enterprise`. Group by columns of `customers`."
    )
    assert [groupings(company.agent, key) for key in ("revenue", "enterprise")] == [OF_REVENUE, None]
    groups = ["size_band", "customers.plan", "billing.city", "shipping.city"]
    company.api(company.agent).call("POST", "metrics/query", {"metrics": ["revenue"], "group_by": groups})


def test_only_what_is_served_to_the_caller_is_named(shop, company):
    shop.define("payroll", "CREATE TABLE orders (id int PRIMARY KEY, total numeric);")
    shop.publish(segment("hushed", "orders", "total > 1") | {"source": "payroll"})
    shop.propose(segment("unapproved", "orders", "total > 1") | {"source": "shop"})
    assert OF_REVENUE in shop.ask("What is our revenue?")["text"]

    company.api(company.admin).call("POST", "entries/enterprise/retire", {})

    assert "Segments" not in shop.ask("What is our revenue?")["text"] + groupings(company.agent, "revenue")


def test_the_number_of_queries_does_not_grow_with_the_dimensions(shop, company):
    def queries(name, count):
        shop.publish(*(dimension(f"{name}{n}", "customers", f"id + {n}") for n in range(count)))
        groupings(company.agent, "revenue")  # fills this process's caches
        with CaptureQueriesContext(connection) as captured:
            groupings(company.agent, "revenue")
        return len(captured)

    assert queries("few", 1) == queries("many", 9)
    assert " and 3 more. Segments" in text_of(shop.ask("What is our revenue?"), "revenue")


def test_a_dimension_or_segment_is_found_and_brings_its_table(shop):
    for question, key, table in (
        ("Our key accounts?", "enterprise", "customers"),
        ("By bulkiness", "bulkiness", "lines"),
    ):
        context = shop.ask(question)
        assert (context["status"], keys(context)[0], tables(context)[0]) == ("ok", key, table)


def test_long_sql_gives_way_to_the_definition(company):
    shop = Shop(
        company, "".join(f"CREATE TABLE level{n} (code int, parent int, amount int);" for n in range(4))
    )
    joins = [f"level{n}.parent = level{n + 1}.code" for n in range(3)]
    shop.publish(metric("revenue", "level0", "SUM(amount)", joins=joins, filters=["level3.amount > 0"]))

    brief = text_of(shop.ask("What is our revenue?"), "revenue")

    assert "`SUM(amount)` of `level0`. Only where `level3.amount > 0`." in brief
    assert ("compile_metric" in brief, "SELECT" in brief) == (True, False)
    for options in ({"entries": ["revenue"]}, {"token_budget": 50_000}):
        assert "HAVING" in text_of(shop.ask("What is our revenue?", **options), "revenue")
