"""The figures that tests/knowledge worked out by hand, on the slow engines."""

import re

import pytest

from knowledge.faults import UnsoundJoinError, refuse_faults
from tests.knowledge import firm, shop
from tests.knowledge import test_arithmetic_and_time as of_arithmetic
from tests.knowledge import test_compiled_results as of_shop
from tests.knowledge import test_joins_and_events as of_firm
from tests.knowledge.engine import comparable
from tests.sql_check.running import refusals_of
from warehouses.querying import run_query


@pytest.fixture(scope="module", params=["clickhouse", "snowflake", "trino", "databricks"])
def warehouse(request):
    found = request.getfixturevalue(request.param)
    found.load(lambda dialect: re.sub(r"REFERENCES \w+ \(id\)", "", firm.ddl(dialect)), of_firm.ROWS)
    return found


def figures(warehouse, business, asked):
    sql = business.compiled(warehouse.dialect, **asked).sql
    assert refusals_of(sql, business.catalog(warehouse.dialect)) == [], sql
    if not warehouse.url:
        return comparable(warehouse.execute(sql))
    return comparable(run_query(warehouse.address, sql, seconds=300).rows)


@pytest.mark.parametrize(("asked", "expected"), of_shop.FIGURES.values(), ids=of_shop.FIGURES)
def test_periods_balances_and_formulas(warehouse, asked, expected):
    if warehouse.dialect == "databricks" and any(each.local_time for each in asked.get("extra", ())):
        pytest.skip("Databricks' TIMESTAMP has a zone, so local_time does not apply to it")
    assert figures(warehouse, shop, asked) == comparable(expected)


@pytest.mark.parametrize(("asked", "expected"), of_firm.FIGURES.values(), ids=of_firm.FIGURES)
def test_roles_dated_joins_and_events(warehouse, asked, expected):
    assert figures(warehouse, firm, asked) == comparable(expected)


@pytest.mark.parametrize(("asked", "expected"), of_arithmetic.FIGURES.values(), ids=of_arithmetic.FIGURES)
def test_arithmetic_local_days_and_daily_values(warehouse, asked, expected):
    assert figures(warehouse, shop, asked) == comparable(expected)


def test_a_guard_gives_no_figure_and_its_fault_is_counted(warehouse):
    def run(sql):
        return (
            run_query(warehouse.address, sql, seconds=300).rows if warehouse.url else warehouse.execute(sql)
        )

    joined = {"joins": ["orders.customer_id = balances.customer_id"], "filters": ["balances.arr > 0"]}
    query = shop.compiled(warehouse.dialect, ["m"], extra=[shop.on_orders("m", "SUM(amount)", **joined)])

    with pytest.raises(Exception, match=r"(?i)balances\.customer_id repeats"):
        run(query.sql)
    with pytest.raises(UnsoundJoinError, match="2 keys match 7 rows"):
        refuse_faults(query.faults, run)
