"""A row that a rule hides is not taken for one that is missing."""

import pytest

from tests.querying.accounts import metric, rule, shop

REAL_REVENUE = metric("real_revenue", "orders", "SUM(total)", filters=["customers.is_test = FALSE"])
ASKED = {"metrics": ["real_revenue"], "run": True}


@pytest.mark.parametrize(("condition", "revenue"), [("is_test = FALSE", 125), ("region = 'north'", 105)])
def test_a_metrics_exclusion_works_beside_a_rule_on_that_table(
    company, request, tmp_path, condition, revenue
):
    api, _ = shop(company, request, tmp_path, rule("kept", "customers", condition), REAL_REVENUE)
    assert api.call("POST", "metrics/query", ASKED)["rows"] == [[revenue]]


def test_a_rule_on_another_table_spares_no_guard(company, request, tmp_path):
    orphan, priced = "INSERT INTO orders VALUES (6, 99, 'paid', 7);", rule("priced", "products", "price > 0")
    api, _ = shop(company, request, tmp_path, priced, REAL_REVENUE, more=orphan)
    assert "customer_id = 99" in api.send("POST", "metrics/query", ASKED).json()["detail"]
