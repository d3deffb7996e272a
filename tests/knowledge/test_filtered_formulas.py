"""A formula's filter means what the same filter means in a request."""

import pytest

from common.errors import InvalidError
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.shop import metric
from tests.knowledge.test_guards import TWO_FACTS


def narrowed_net(condition, **fields):
    extra = [
        metric("narrow", formula="{net}", filters=[condition], **fields),
        metric("doubled", formula="2 * {narrow}"),
    ]
    return shop.compiled(
        "sqlite", ["doubled"], tables=parse_ddl(TWO_FACTS, "sqlite", "shop"), extra=extra
    ).sql


@pytest.mark.parametrize(
    ("condition", "fix"),
    [("regions.name = 'North'", "write customers.regions.name"), ("status = 'paid'", "write orders.status")],
)
def test_a_column_with_two_meanings_is_refused_with_the_choice(condition, fix):
    with pytest.raises(InvalidError, match=f"narrow: In its filters, .* would mean .* {fix}"):
        narrowed_net(condition)


def test_the_choices_work():
    ways = ["customers.region_id = regions.id", "stores.region_id = regions.id"]
    assert "stores" not in narrowed_net("customers.regions.name = 'North'")
    assert "refunds.status" not in narrowed_net("orders.status = 'paid'")
    assert "regions" in narrowed_net("regions.name = 'North'", joins=ways)


def test_a_filter_does_not_bring_back_a_balance_that_a_newer_one_replaced(engine):
    ddl = "CREATE TABLE plans (account INTEGER, tier VARCHAR(10), arr INTEGER, since DATE)"
    engine.execute(ddl)
    engine.fill({"plans": [(1, "pro", 100, "2024-01-10"), (1, "basic", 30, "2024-02-10")]})
    carried = {"balance": "last", "balance_per": ["account"], "carry_forward": True, "time_column": "since"}
    extra = [
        metric("standing", table="plans", expression="SUM(arr)", **carried),
        metric("pro", formula="{standing}", filters=["tier = 'pro'"]),
        metric("last_pro", table="plans", expression="SUM(arr)", filters=["tier = 'pro'"], **carried),
        metric("january", formula="{standing}", filters=["since < '2024-02-01'"]),
    ]
    tables = parse_ddl(ddl, engine.dialect, "shop")

    found = engine.metrics([each.key for each in extra], extra=extra, tables=tables, end="2024-02-29")

    assert found == [(30, None, 100, 100)]
