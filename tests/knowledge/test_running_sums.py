"""A running total over a long range has the figures that a short range gives."""

import pytest

from tests.knowledge import shop
from tests.knowledge.shop import on_orders

EXPRESSIONS = ["SUM(amount)", "COUNT(*)", "SUM(amount) / COUNT(amount)"]
SUMS = [on_orders(f"so_far_{n}", text, to_date="all") for n, text in enumerate(EXPRESSIONS)]
BUYERS = on_orders("buyers_so_far", "COUNT(DISTINCT customer_id)", to_date="all")


@pytest.mark.parametrize(("metrics", "has_subtotals"), [(SUMS, True), ([SUMS[0], BUYERS], False)])
def test_only_sums_and_counts_are_added_up_from_subtotals(engine, metrics, has_subtotals):
    keys = [each.key for each in metrics]
    request = {"extra": metrics, "grain": "day", "group_by": ["customers.tier"], "end": "2024-03-31"}
    short = engine.metrics(keys, start="2024-01-15", **request)

    sql = shop.compiled(engine.dialect, keys, start="2022-01-01", **request).sql

    assert ("subtotals" in sql) is has_subtotals
    assert short
    assert [row for row in engine.rows(sql) if row[0] >= "2024-01-15"] == short


def test_an_aggregate_can_be_divided_by_a_subquery(engine):
    share = on_orders("whole", "COUNT(*) / (SELECT COUNT(*) FROM orders)")
    assert engine.metrics(["whole"], extra=[share]) == [(1,)]
