"""A profiled connection, as agents and reviewers meet it."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knowledge.content import DictionaryEntry, Metric
from schema_recall.profiles import reading
from tests.schema_recall.profiles.test_reading import SHOP, in_sqlite

MORE = """
UPDATE companies SET name = 'Contoso Retail Ltd' WHERE id = 7;
CREATE TABLE orders_v2 AS SELECT id, amount, status, company_id, date('now') AS placed_on FROM orders;
CREATE TABLE faxes AS SELECT id, placed_on AS sent_on FROM orders;
"""


@pytest.fixture
def api(company, tmp_path, settings):
    settings.SOURCE_FILES = [str(tmp_path)]
    api = company.api(company.admin)
    api.call("PUT", "sources/shop/connection", {"url": in_sqlite(tmp_path, SHOP + MORE), "profile": True})
    company.run_jobs()
    return api


def values(api, query):
    return [tuple(each.values()) for each in api.call("GET", f"sources/shop/values?query={query}")["items"]]


def test_the_context_gives_the_stored_spelling_and_what_changes_a_query(api):
    context = api.call("POST", "context", {"question": "order amount for contoso", "terms": ["contoso"]})
    assert (context["status"], context["unmatched_terms"]) == ("ok", [])
    assert "'Contoso Retail Ltd'" in context["text"]
    assert "companies.id (many-to-one, confirmed-by-data)" in context["text"]
    text = api.call("POST", "context", {"question": "orders by coupon id", "tables": ["orders"]})["text"]
    assert "no rows after 2023-06-30" in text
    assert "coupon_id (40% NULL)" in text
    assert "coupons.id" not in text

    assert "'Contoso Retail Ltd'" in api.call("POST", "context", {"question": "contoso"})["text"]
    with CaptureQueriesContext(connection) as captured:
        assert "'Contoso Retail Ltd'" in api.call("POST", "context", {"question": "sales to contoso"})["text"]
    assert not [each for each in captured if "sourcedetails" in str(each["sql"])]


def test_a_certain_fan_out_runs_only_when_the_caller_means_it(api, tmp_path):
    url = f"sqlite:///{next(tmp_path.glob('*.*'))}"
    api.call("PUT", "sources/shop/connection", {"url": url, "profile": True, "agent_queries": True})
    query = {"source": "shop", "sql": "SELECT SUM(amount) FROM orders o JOIN order_lines ON order_id = o.id"}

    refusal = api.send("POST", "sql/run", query)
    result = api.call("POST", "sql/run", query | {"waive": ["fan-out"]})

    assert (refusal.status_code, 'pass waive: ["fan-out"]' in refusal.json()["detail"]) == (400, True)
    assert [(each["rule"], each["severity"]) for each in result["findings"]] == [("fan-out", "warning")]
    assert api.call("POST", "sql/check", query)["ok"]
    assert "'waived': ['fan-out']" in str(api.call("GET", "audit")["items"])


def test_the_check_the_compiler_and_the_inbox_use_it(company, api):
    sql = "SELECT SUM(o.amount) FROM orders o JOIN order_lines l ON l.order_id = o.id WHERE status = 2"
    findings = api.call("POST", "sql/check", {"source": "shop", "sql": sql})["findings"]
    assert {(each["rule"], each["severity"]) for each in findings} == {
        ("fan-out", "warning"),
        ("unknown-value", "warning"),
    }

    company.publish(
        Metric(key="sales", title="Sales", table="orders", expression="SUM(amount)", time_column="placed_on")
    )
    request = {"metrics": ["sales"], "start": "2024-01-01", "group_by": ["companies.name"]}
    warnings = " ".join(api.call("POST", "metrics/query", request)["warnings"])
    assert "orders.placed_on has no date after 2023-06-30." in warnings
    assert "was many-to-one in the data" in warnings

    titles = {each["entry"]["title"] for each in api.call("GET", "suggestions")["items"]}
    assert titles >= {
        "Join orders to companies by company_id",
        "orders is replaced by orders_v2",
        "faxes is no longer filled",
    }


def test_a_table_that_cannot_be_read_keeps_its_profile(company, api, monkeypatch):
    before = api.call("GET", "sources/shop/profile")
    monkeypatch.setattr(reading, "MAX_ROWS", -9.5)  # a limit that SQLite refuses
    api.call("POST", "sources/shop/sync")
    company.run_jobs()
    assert "could not be profiled" in api.call("GET", "sources/shop")["connection"]["warnings"][0]
    assert api.call("GET", "sources/shop/profile") == before
    assert values(api, "contoso")
    assert "confirmed-by-data" in str(api.call("GET", "sources/shop/table?table=orders")["joins"])


def test_values_go_when_they_are_marked_sensitive_and_the_rest_when_profiling_is_off(company, api):
    assert values(api, "cöntso")[0] == ("companies", "name", "Contoso Retail Ltd")
    assert api.send("GET", "sources/shop/values?query=").status_code == 400
    company.publish(DictionaryEntry(key="s", title="S", table="companies", column="name", sensitive=True))
    assert values(api, "contoso") == []
    assert "Contoso" not in api.call("POST", "context", {"question": "sales to contoso"})["text"]
    assert api.call("GET", "sources/shop/profile")["count"] == 7
    api.call("PUT", "sources/shop/connection", {})
    assert api.call("GET", "sources/shop/profile")["count"] == 0
