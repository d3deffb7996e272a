import pytest

from common.errors import ForbiddenError, InvalidError
from interchange import registry
from interchange.reading import Options, Reading, Skip
from tests.interchange.helpers import SHOP_DDL, bring, live, outcomes

TERMS = {"terms.csv": "Term,Definition\nChurn,Customers who left\nSee also,The wiki\n"}
METRICS = {"kpis.csv": "Metric,Table,Expression\nRevenue,orders,SUM(amount)\n"}
REVENUE = {
    "kind": "metric",
    "key": "revenue",
    "title": "Revenue",
    "table": "orders",
    "expression": "SUM(amount)",
}
DOUBLE = {"kind": "metric", "key": "double", "title": "Double", "formula": "{revenue} * 2"}
FILTER = {"kind": "dictionary", "key": "own", "title": "Own rows", "table": "orders"}


@pytest.fixture
def reads(monkeypatch):
    """Import what a function puts into a reading."""

    def run(actor, fill, **options):
        def read(bundle, target):
            reading = Reading("model", "model:shop")
            fill(reading, target)
            yield reading

        monkeypatch.setattr(registry, "read", read)
        return bring(actor, {"shop.model": "x"}, **options)

    return run


def test_an_unticked_entry_stays_out_until_it_is_ticked_again(company):
    bring(company.admin, TERMS, approve=True, exclude=["see_also"])
    again = bring(company.admin, TERMS, approve=True)
    assert [item.key for item in again.items if item.excluded] == ["see_also"]
    assert not again.changes_anything
    assert set(live(company)) == {"churn"}

    bring(company.admin, TERMS, approve=True, include=["see_also"])
    assert set(outcomes(bring(company.admin, TERMS)).values()) == {"unchanged"}


def test_columns_are_handed_back_to_the_reader(company, reads):
    seen = []

    def fill(reading, target):
        reading.columns = target.columns(reading.origin)
        seen.append(reading.columns)

    reads(company.admin, fill, columns=["a=b=title"])
    reads(company.admin, fill, columns={"c": "body"}, preview=True)
    reads(company.admin, fill)
    assert seen == [{"a=b": "title"}, {"a=b": "title", "c": "body"}, {"a=b": "title"}]
    with pytest.raises(ValueError, match="as HEADER=FIELD"):
        Options(columns=["title"])


def test_entries_move_to_another_source_only_when_asked(shop):
    bring(shop.admin, {"dev.sql": SHOP_DDL}, dialect="duckdb")
    bring(shop.admin, METRICS, source="shop", approve=True)
    for options in ({}, {"overwrite": True}):
        with pytest.raises(InvalidError, match="would move entries from shop to another source: revenue"):
            bring(shop.admin, METRICS, source="dev", approve=True, **options)
    assert live(shop)["revenue"].source == "shop"

    bring(shop.admin, METRICS, source="dev", approve=True, move=True)
    assert live(shop)["revenue"].source == "dev"


@pytest.mark.parametrize("lost_by", ["reader", "plan"])
def test_a_lost_access_filter_stops_the_import_until_an_admin_accepts_it(shop, reads, lost_by):
    def fill(reading, target, where="explore orders"):
        reading.add(REVENUE, "measure revenue")
        if lost_by == "reader":
            reading.skips.append(Skip(where, "it uses Liquid", lost_filter="access"))
        else:
            reading.add(FILTER | {"topic": "row-policy", "required_filter": "gone = {member.region}"}, where)

    with pytest.raises(InvalidError, match="explore orders: this access filter is not applied"):
        reads(shop.admin, fill, approve=True)
    with pytest.raises(ForbiddenError):
        reads(shop.editor, fill, accept_lost_filters=True)
    assert live(shop) == {}

    reads(shop.admin, fill, approve=True, accept_lost_filters=True)
    assert [each.accepted for each in reads(shop.admin, fill).lost_filters] == [True]
    assert reads(shop.admin, lambda *given: fill(*given, "explore refunds"), preview=True).refusals


@pytest.mark.parametrize("lost_by", ["reader", "plan"])
def test_metrics_are_skipped_with_their_always_on_filter(shop, reads, lost_by):
    def fill(reading, target):
        reading.add(REVENUE, "measure revenue")
        reading.add(DOUBLE, "measure double")
        if lost_by == "reader":
            reading.skips.append(Skip("explore", "Liquid", lost_filter="always-on", guards=("revenue",)))
        else:
            reading.add(
                FILTER | {"topic": "rule", "required_filter": "gone = 1"}, "explore", guards=["revenue"]
            )

    report = reads(shop.admin, fill, approve=True)
    assert [each.kind for each in report.lost_filters] == ["always-on"]
    assert live(shop) == {}
