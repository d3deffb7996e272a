"""A measure meets the version of a row that was valid at its own time."""

import copy
import json

import duckdb

from tests.interchange.helpers import bring
from tests.interchange.test_dbt_figures import DDL, MANIFEST, day, simple
from tests.knowledge.test_pinned_meaning import ask

PAID_DDL = DDL.replace("channel TEXT", "channel TEXT, paid_on DATE")
ROWS = """
INSERT INTO sales VALUES (1, 1, 1, '2024-01-10', 100, 'web', '2024-02-10');
INSERT INTO plans VALUES (1, 'basic', '2023-01-01', '2024-01-31'), (1, 'gold', '2024-01-31', NULL);
"""
CASH = {"name": "cash", "agg": "sum", "expr": "amount", "agg_time_dimension": "paid_on"}


def import_cash(company, *other_measures):
    manifest = copy.deepcopy(MANIFEST)
    sales = manifest["semantic_models"][0]
    sales["dimensions"].append(day("paid_on"))
    sales["measures"] = [CASH, *other_measures]
    manifest["metrics"] = [simple("cash") | {"type_params": {"measure": {"name": "cash"}}}]
    bring(company.admin, {"shop.sql": PAID_DDL}, dialect="duckdb")
    bring(company.admin, {"semantic_manifest.json": json.dumps(manifest)}, source="shop", approve=True)


def cash_by(company, group):
    with duckdb.connect() as connection:
        connection.execute(PAID_DDL + ROWS)
        return connection.execute(ask(company, metrics=["cash"], group_by=[group])["sql"]).fetchall()


def test_the_measures_time_chooses_the_version_and_not_the_models_default(company):
    import_cash(company)
    assert cash_by(company, "plans.tier") == [("gold", 100)]


def test_measures_with_different_times_get_a_join_each(company):
    import_cash(company, {"name": "amount", "agg": "sum"})

    assert cash_by(company, "plan_at_paid_on.tier") == [("gold", 100)]
    assert cash_by(company, "plan_at_sold_on.tier") == [("basic", 100)]
    assert "more than one way" in ask(company, metrics=["cash"], group_by=["plans.tier"])["detail"]
