"""Recurring CASE expressions and filters, suggested as dimensions and segments."""

from corrections.content import Correction
from knowledge.row_expressions import Dimension, Segment
from suggestions.drafting.dimensions import draft_dimensions
from suggestions.drafting.segments import draft_segments
from tests.groundbook.console.shop import load
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.querying.accounts import entry
from tests.suggestions.shop import DDL, drafted

BANDS = "CASE WHEN amount < 100 THEN 'small' ELSE 'large' END"


def grouped(case, alias="size_band"):
    return f"SELECT {case} AS {alias}, COUNT(*) FROM orders GROUP BY 1"


def filtered(condition, table="orders"):
    return dict.fromkeys((f"SELECT {each} FROM {table} WHERE {condition}" for each in ("id", "1", "2")), 1)


def test_a_recurring_case_is_a_dimension_with_its_usual_name():
    log = {
        grouped(BANDS): 3,
        f"SELECT {BANDS.lower()} AS bucket FROM (SELECT * FROM orders) o": 1,
        grouped(BANDS.replace("100", "50")): 2,
        grouped("CASE WHEN status = 'paid' THEN 'done' ELSE 'open' END", "status"): 3,
    }

    bands, status = drafted(draft_dimensions, log)

    assert (bands.content.key, bands.content.expression, bands.content.synonyms) == (
        "size_band",
        BANDS,
        ("bucket",),
    )
    assert bands.evidence.cautions == ["“size band” is another CASE in 2 of the other queries."]
    assert status.content.key == "status_group"


def test_a_case_of_dates_people_totals_or_numbers_is_no_dimension():
    cases = [
        "CASE WHEN placed_at >= '2024-01-01' THEN 'new' ELSE 'old' END",
        "CASE fiscal_year WHEN 2024 THEN 'now' ELSE 'before' END",
        "CASE WHEN customer_id = 5 THEN 'Ann' END",
        "CASE WHEN SUM(amount) > 5 THEN 'many' END",
        "CASE WHEN tax IS NULL THEN 0 ELSE tax END",
    ]

    assert drafted(draft_dimensions, {f"SELECT {case} AS label FROM orders": 9 for case in cases}) == []
    totals = "SELECT CASE WHEN status IS NULL THEN 'all' END AS label FROM orders GROUP BY ROLLUP (status)"
    assert drafted(draft_dimensions, {totals: 9}) == []


def test_filters_that_different_queries_share_are_a_segment():
    log = filtered("amount >= 500") | filtered("(tax > 1 OR tax IS NULL) AND 'paid' = status")
    for other in (
        "channel = 'web'",
        "channel = 'app'",
        "channel = 'shop'",
        "placed_at > '2024-01-01'",
        "id > 0",
    ):
        log |= filtered(other)
    log["SELECT * FROM orders WHERE stage = 2"] = 900

    assert {each.content.key: each.content.expression for each in drafted(draft_segments, log)} == {
        "orders_amount_from_500": "amount >= 500",
        "orders_status_paid_and_tax_over_1_or_tax_is_null": "status = 'paid' AND (tax > 1 OR tax IS NULL)",
    }


def test_they_are_suggested_once_and_not_where_a_rule_or_policy_speaks(company):
    load(company, DDL.replace("orders_old", "quotes"))
    api = company.api(company.editor)
    log = [grouped(BANDS)] * 3
    for condition in ("amount >= 500", "status = 'paid'", "stage = 2"):
        log += filtered(condition)
    log += filtered("NOT is_test", "customers")

    def suggested(caller=api):
        company.run_jobs()
        return {each["entry"]["key"]: each for each in caller.call("GET", "suggestions")["items"]}

    api.call("POST", "sources/shop/query-log", {"queries": log, "suggest": True})
    ours = {"size_band", "orders_amount_from_500", "orders_status_paid", "orders_stage_2"}
    assert suggested().keys() == ours | {"rule.customers.is_test"}
    assert "Size band" in text_of(signed_in(company.editor).get(url("suggestions") + "?type=dimension"))

    about = {"source": "shop", "table": "orders", "title": "Ours"}
    company.publish(Segment(key="big", expression="500 <= orders.amount", **about))
    company.publish(
        Correction(key="paid", body="Paid.", check="required-filter", use="status IN ('paid')", **about)
    )
    company.publish(Dimension(key="other", expression="channel", **about))
    assert suggested().keys() == {"size_band", "orders_stage_2", "rule.customers.is_test"}

    policy = entry(
        "own", "dictionary", topic="row-policy", table="orders", required_filter="channel = {member.channel}"
    )
    company.api(company.admin).call("POST", "imports", {"entries": [policy], "approve": True})
    assert suggested(company.api(company.viewer)).keys() == {"rule.customers.is_test"}
