"""A rule's review shows the metrics that it changes, and their owners are told."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils.html import strip_tags

from governance.access import acting
from governance.models import Alert
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.querying.accounts import REAL, REGIONAL, REVENUE, entry, keys, metric, rule, shop

METRICS = [
    REVENUE,
    metric("buyers", "all_customers", "COUNT(*)"),
    entry("per_buyer", "metric", formula="{revenue} / {buyers}"),
    metric("stock", "products", "COUNT(*)"),
]


@pytest.fixture
def admin(company, request, tmp_path):
    return shop(company, request, tmp_path, *METRICS)[0]


def told(company):
    with acting(company.admin):
        return dict(Alert.objects.filter(reason="rule-changed").values_list("entry__key", "message"))


def test_the_review_shows_each_metric_before_and_after(admin, company):
    proposal = company.api(company.editor).call("POST", "proposals", REAL)["id"]

    impact = admin.call("GET", f"proposals/{proposal}/impact")
    figures = {
        key: admin.call("POST", f"proposals/{proposal}/impact/{key}") for key in keys(impact["metrics"])
    }

    assert impact["tables"] == ["customers", "orders"]
    assert {key: [each["total"] for each in both.values()] for key, both in figures.items()} == {
        "buyers": [3, 2],
        "per_buyer": [1042, 63],
        "revenue": [3126, 126],
    }
    browser = signed_in(company.reviewer)
    assert "Per buyer" in text_of(browser.get(url("proposal-impact", proposal)))
    cells = strip_tags(text_of(browser.post(url("impact-number", proposal, "revenue"))))
    assert cells.split() == ["3,126", "126", "-3,000", "(-96.0%)"]


def test_a_draft_cannot_read_what_its_author_may_not(admin):
    secret = entry("secret", table="customers", column="name", sensitive=True)
    admin.call("POST", "imports", {"entries": [secret], "approve": True})

    def refusal(draft):
        proposal = admin.call("POST", "proposals", draft)["id"]
        return admin.send("POST", f"proposals/{proposal}/impact/revenue").json()["detail"]

    assert "is sensitive" in refusal(rule("a", "orders", "customers.name LIKE 'z%'"))
    admin.call("POST", "imports", {"entries": [REGIONAL], "approve": True})
    assert "A row policy limits" in refusal(rule("b", "products", "price < (SELECT sum(total) FROM orders)"))


def test_owners_are_told_when_the_rows_that_count_change(admin, company):
    def publish(draft):
        with acting(company.admin):
            Alert.objects.all().delete()
        admin.call("POST", "imports", {"entries": [draft], "approve": True})
        return told(company)

    assert publish(REAL).keys() == {"revenue", "buyers", "per_buyer"}
    assert publish(REAL | {"body": "In other words."}) == {}
    assert "The rule real has changed" in publish(REAL | {"applies_to": []})["revenue"]
    admin.call("POST", "entries/real/retire", {})
    assert "no longer applies" in told(company)["buyers"]


def test_owners_are_told_at_the_upgrade(admin, company):
    admin.call("POST", "imports", {"entries": [rule("big", "orders", "total > 1")], "approve": True})
    with acting(company.admin):
        Alert.objects.all().delete()

    with connection.cursor() as cursor:
        import_module("querying.migrations.0001_tell_rule_owners").tell_owners(
            apps, SimpleNamespace(execute=cursor.execute)
        )

    assert told(company).keys() == {"big", "revenue", "per_buyer"}
