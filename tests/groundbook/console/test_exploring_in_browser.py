"""Explore metrics, and the numbers of a review, on a real warehouse."""

import csv

import pytest
from playwright.sync_api import expect

from tests.groundbook.console.test_browser import PASSWORD, chromium, new_page, press, sign_in  # noqa: F401
from tests.knowledge.test_dimensions import dimension, segment
from tests.querying.accounts import entry, metric, rule
from tests.querying.warehouse import create

# Customer n has one order, of n. The largest are therefore the last by name.
SCRIPT = """
CREATE TABLE customers (id INT PRIMARY KEY, name TEXT, is_test BOOLEAN);
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT REFERENCES customers (id), total INT);
INSERT INTO customers SELECT n, printf('Customer %03d', n), n = 300 FROM generate_series(1, 300) AS t (n);
INSERT INTO orders SELECT id, id, id FROM customers;
"""
SIZE = dimension("size", "orders", "CASE WHEN total <= 100 THEN 'small' ELSE 'large' END")
ENTRIES = [
    metric("revenue", "orders", "SUM(total)"),
    metric("order_count", "orders", "COUNT(*)"),
    entry("order_value", "metric", formula="{revenue} / {order_count}"),
    segment("modest", "customers", "{revenue} <= 260"),
    SIZE,
]


@pytest.fixture(scope="module")
def shop(chromium, live, tmp_path_factory):  # noqa: F811
    """The name of a workspace's admin, and their API client."""
    workspace, api = live.new_workspace()
    live.run("member", "password", workspace, f"{workspace}-admin", "--password", PASSWORD)
    url = create("duckdb", None, tmp_path_factory.mktemp("shop"), SCRIPT)
    live.run("source", "connect", "shop", url, "--agent-queries", "--workspace", workspace)
    api.post("imports", json={"entries": ENTRIES, "approve": True}).raise_for_status()
    return f"{workspace}-admin", api


def cells(place):
    return place.locator("tbody:not([hidden]) td")


def test_a_view_is_paged_sorted_exported_and_shared(new_page, shop):  # noqa: F811
    page = sign_in(new_page(), shop[0])
    rows = page.get_by_role("region", name="Rows")
    press(page, "Explore metrics", "link")
    page.get_by_label("Revenue").check()
    page.get_by_label("Modest").check()
    page.get_by_label("Group by a column").first.fill("customers.name")
    press(page, "Show")
    expect(cells(rows).first).to_have_text("Customer 260")

    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    for _ in range(5):
        page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("251 to 260 of 260 rows")).to_be_visible()
    expect(cells(rows).first).to_have_text("Customer 010")
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    assert sent == []

    page.get_by_label("Top").fill("2")
    press(page, "Show")
    expect(cells(rows)).to_have_text(["Customer 260", "260", "Customer 259", "259"])
    press(page, "Revenue")
    expect(cells(rows)).to_have_text(["Customer 001", "1", "Customer 002", "2"])

    page.get_by_label("Top").fill("9")  # and not shown
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines())) == [
        ["customers.name", "Revenue"],
        ["Customer 001", "1"],
        ["Customer 002", "2"],
    ]

    colleague = sign_in(new_page(), shop[0])
    colleague.goto(page.url)
    expect(colleague.get_by_text("Nothing has run yet")).to_be_visible()
    press(colleague, "Show")
    expect(cells(colleague)).to_have_text(["Customer 001", "1", "Customer 002", "2"])


def test_a_review_shows_its_numbers(new_page, shop):  # noqa: F811
    (name, api), resized = shop, SIZE | {"expression": SIZE["expression"].replace("100", "120")}
    page = sign_in(new_page(), name)

    def review(draft):
        page.goto(f"/console/reviews/{api.post('proposals', json=draft).raise_for_status().json()['id']}/")

    review(resized)
    page.get_by_role("button", name="Count the rows").click()
    expect(cells(page.locator("#counts"))).to_have_text(
        ["small", "100", "120", "+20", "large", "200", "180", "-20"]
    )

    review(rule("real", "customers", "is_test = FALSE", applies_to=["orders"]))
    page.get_by_role("button", name="Show the numbers").click()
    expect(cells(page.locator("section", has_text="What it reaches").last)).to_have_text(
        [
            *("Order count", "", "300", "299", "-1 (-0.3%)"),
            *("Order value", "", "150.50", "150", "-0.5 (-0.3%)"),
            *("Revenue", "", "45,150", "44,850", "-300 (-0.7%)"),
        ]
    )
