"""A migration withholds, flags and repairs dimensions and segments as it does metrics."""

import pytest

from governance import actions
from governance.access import acting
from knowledge.compiler import MetricRequest
from knowledge.content import Metric
from knowledge.queries import compile_metrics
from knowledge.row_expressions import Dimension, Segment
from tests.interchange.helpers import approve_all
from tests.schema_recall.drift.test_drift import alerts, drafts, troubled
from tests.schema_recall.shop import load

DDL = """
CREATE TABLE customers (id int PRIMARY KEY, plan text, country text, seats int);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, amount int, items int);
"""


def about(table, key, expression, **more):
    return {"key": key, "title": key, "source": "shop", "table": table, "expression": expression, **more}


ENTRIES = [
    Metric(**about("orders", "revenue", "SUM(amount)")),
    Segment(**about("customers", "enterprise", "plan = 'enterprise'")),
    Segment(**about("customers", "valuable", "{revenue} > 1000 AND enterprise AND seats > 5")),
    Dimension(**about("orders", "market", "CASE WHEN customers.enterprise THEN customers.country END")),
    Dimension(**about("orders", "dozens", "items / 12")),
    Metric(**about("orders", "large", "COUNT(*)", filters=("valuable", "dozens > 1 AND items < 99"))),
]


@pytest.fixture
def shop(company):
    load(company, DDL)
    with acting(company.admin):
        actions.import_reviewed(company.admin, ENTRIES, title="Stock")
    return company


def compiled(company):
    with acting(company.viewer):
        return compile_metrics(company.viewer, MetricRequest(metrics=["large"], group_by=["market"])).sql


def approve(company, proposals):
    if any(each.batch_id for each in proposals.values()):  # as after a table's rename
        approve_all(company)
        return
    for each in proposals.values():
        company.api(company.admin).call(
            "POST", f"proposals/{each.id}/approve", {"revision": each.head.number}
        )


def test_a_dropped_column_withholds_them_and_what_builds_on_them(shop):
    withheld = {
        "plan text, ": {"enterprise", "valuable", "market", "large"},
        "country text, ": {"market"},
        "amount int, ": {"revenue", "valuable", "large"},
    }
    for column, keys in withheld.items():
        load(shop, DDL.replace(column, ""))
        assert troubled(shop) == dict.fromkeys(keys, "broken")
        load(shop, DDL)
        assert troubled(shop) == {}


@pytest.mark.parametrize(
    ("old", "new", "repaired"),
    [
        ("plan", "tier", {"enterprise"}),
        ("seats", "licences", {"valuable"}),
        ("country", "nation", {"market"}),
        ("items", "pieces", {"dozens", "large"}),
        ("customers", "clients", {"enterprise", "valuable", "market", "large"}),
        ("customer_id", "buyer_id", {"valuable", "market", "large"}),
        ("amount", "gross", {"revenue"}),
    ],
)
def test_a_rename_is_repaired(shop, old, new, repaired):
    before = compiled(shop)

    load(shop, DDL.replace(old, new))

    assert repaired <= troubled(shop).keys()
    proposed = set()
    while proposals := drafts(shop):  # each once what it builds on is repaired
        assert proposed.isdisjoint(proposals)
        proposed |= proposals.keys()
        approve(shop, proposals)
    assert proposed == repaired
    assert troubled(shop) == {}
    assert compiled(shop).split() == before.replace(old, new).split()


def test_a_changed_type_is_treated_as_for_a_metric(shop):
    shop.publish(Metric(**about("orders", "twin", "SUM(items / 12)")))

    load(shop, DDL.replace("items int", "items text"))

    assert troubled(shop)["dozens"] == troubled(shop)["twin"]
    assert "orders.items" in alerts(shop)["dozens"]
    repairs = {key: each.head.content.expression for key, each in drafts(shop).items()}
    assert (repairs["dozens"], repairs["twin"]) == ("CAST(items AS INT) / 12", "SUM(CAST(items AS INT) / 12)")


def test_a_column_that_a_segment_has_given_up_breaks_nothing(shop):
    shop.publish(Segment(**about("customers", "enterprise", "seats > 100")))

    load(shop, DDL.replace("plan text, ", ""))

    assert troubled(shop) == {}
