"""A dimension's or segment's review shows how many rows fall into each value."""

import re

import pytest

from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.knowledge.test_dimensions import dimension, segment
from tests.querying.accounts import REAL, REGIONAL, REVENUE, entry, keys, metric, rule, shop
from tests.querying.warehouse import ENGINES

SIZE = dimension("size", "orders", "CASE WHEN total < 10 THEN 'small' ELSE 'large' END")
RESIZED = SIZE | {
    "expression": "CASE WHEN total < 5 THEN 'tiny' WHEN total < 50 THEN 'medium' ELSE 'large' END"
}


def preview(api, draft):
    return api.call("POST", "dimensions/preview", {"entry": draft})


def counts(side):
    assert not side["error"]
    return [(each["value"], each["rows"]) for each in side["counts"]]


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_are_counted_under_the_rules(engine, company, request, tmp_path):
    admin, _ = shop(company, request, tmp_path, REAL, REVENUE, SIZE, engine=engine)

    sized = preview(admin, RESIZED)
    valuable = preview(admin, segment("valuable", "customers", "{revenue} > 50"))

    assert counts(sized["live"]) == [("small", 2), ("large", 2)]
    assert counts(sized["proposed"]) == [("tiny", 1), ("medium", 2), ("large", 1)]
    assert (valuable["live"], keys(valuable["proposed"]["applied"])) == (None, ["real"])
    assert repr(sorted(counts(valuable["proposed"]))) == "[(False, 1), (True, 1)]"


def test_a_draft_shows_only_what_its_author_may_read(company, request, tmp_path):
    secret = entry("secret", table="customers", column="name", sensitive=True)
    admin, _ = shop(company, request, tmp_path, secret, REGIONAL)
    admin.call("PUT", "members/shop-admin/attributes", {"region": "south"})

    assert counts(preview(admin, dimension("area", "customers", "region"))["proposed"]) == [("south", 1)]
    for draft in (dimension("x", "customers", "name"), segment("x", "customers", "name LIKE 'z%'")):
        assert "is sensitive" in preview(admin, draft)["proposed"]["error"]
    for actor in (company.viewer, company.agent):
        assert company.api(actor).send("POST", "dimensions/preview", {"entry": SIZE}).status_code == 403


def test_the_review_page_and_the_editor_show_before_and_after(company, request, tmp_path):
    admin, _ = shop(company, request, tmp_path, SIZE)
    client, proposal = signed_in(company.reviewer), admin.call("POST", "proposals", RESIZED)["id"]

    def cells(response):
        return " ".join(re.findall(r"<td[^>]*>([^<]+)", text_of(response)))

    assert cells(client.post(url("proposal-counts", proposal))) == (
        "tiny 0 1 +1 medium 0 2 +2 large 3 2 -1 small 2 0 -2"
    )
    draft = {"key": "huge", "title": "Huge", "table": "orders", "expression": "total > 9000"}
    assert cells(client.post(url("draft-counts", "segment"), draft)) == "In the segment 0 Not in it 5"


def test_a_rule_reaches_a_metric_through_its_segment(company, request, tmp_path):
    northern = segment("northern", "customers", "region = 'north'")
    big = segment("big", "customers", "{revenue} > 50")
    admin, _ = shop(
        company,
        request,
        tmp_path,
        *(REVENUE, northern, big),
        metric("big_customers", "customers", "COUNT(*)", filters=["big"]),
        metric("northern_customers", "customers", "COUNT(*)", filters=["northern"]),
    )
    proposal = admin.call("POST", "proposals", rule("small", "orders", "total < 1000"))["id"]

    impact = admin.call("GET", f"proposals/{proposal}/impact")
    both = admin.call("POST", f"proposals/{proposal}/impact/big_customers")

    assert keys(impact["metrics"]) == ["big_customers", "revenue"]
    assert [each["total"] for each in both.values()] == [2, 1]
