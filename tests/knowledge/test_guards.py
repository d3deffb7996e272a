"""No figure rests on a join that the data breaks, and a group means one thing for every metric."""

from dataclasses import replace

import pytest

from common.errors import InvalidError
from knowledge.faults import UnsoundJoinError, refuse_faults
from tests.catalogs import parse_ddl
from tests.knowledge import firm, shop
from tests.knowledge.conftest import DIALECTS
from tests.knowledge.shop import metric
from tests.sql_check.running import refusals_of

BY_NAME = {"metrics": ["gross"], "group_by": ["buyers.name"]}
KEYLESS = """
CREATE TABLE buyers (id INTEGER, name VARCHAR(10));
CREATE TABLE deals (id INTEGER, buyer_id INTEGER, amount INTEGER, status VARCHAR(10));
"""
DEALS = [(1, 1, 100, "paid"), (2, 2, 200, "paid"), (3, 3, 5, "void")]
PAID = metric("gross", table="deals", expression="SUM(amount)", filters=["status = 'paid'"])
SALES = [
    (1, None, None, None, None, "EUR", 100, "2024-01-31", None),
    (2, None, None, None, None, "GBP", 7, "2024-02-01", None),
]
EURO, POUND = ("EUR", "2024-01-01", None, 2), ("GBP", "2024-01-01", None, 3)


def refusal(engine, query):
    """Return why the query gives no figure."""
    with pytest.raises(Exception, match=r"repeats|finds no|out of range"):
        engine.rows(query.sql)
    with pytest.raises(UnsoundJoinError) as refused:
        refuse_faults(query.faults, lambda sql: engine.execute(sql).fetchall())
    return str(refused.value)


@pytest.fixture(scope="module")
def keyless(engine):
    for statement in KEYLESS.split(";")[:-1]:
        engine.execute(statement)
    return engine


def on_deals(dialect, **request):
    return shop.compiled(dialect, tables=parse_ddl(KEYLESS, dialect, "shop"), extra=[PAID], **request)


def test_a_repeated_key_gives_no_figure_and_is_named(keyless):
    keyless.fill({"buyers": [(1, "a"), (1, "b"), (2, "c")], "deals": DEALS})
    only_a = {"metrics": ["gross"], "filters": [{"column": "buyers.name", "value": "a"}]}

    for request in (BY_NAME, only_a):
        why = refusal(keyless, on_deals(keyless.dialect, **request))
        assert "buyers.id repeats: 1 key matches 2 rows of buyers" in why
        assert "The first is id = 1." in why


def test_a_repeated_key_that_no_counted_row_uses_stops_nothing(keyless):
    keyless.fill(
        {"buyers": [(1, "a"), (2, "c"), (3, "x"), (3, "y"), (None, "n"), (None, "n")], "deals": DEALS}
    )
    query = on_deals(keyless.dialect, **BY_NAME)

    assert keyless.rows(query.sql) == [("a", 100), ("c", 200)]
    refuse_faults(query.faults, keyless.rows)


def test_a_key_that_the_caller_may_not_read_is_counted_but_not_quoted(keyless):
    keyless.fill({"buyers": [(1, "a"), (1, "b")], "deals": DEALS})

    def run(sql):
        if "OVER" in sql:
            raise InvalidError("buyers.id is sensitive")
        return keyless.rows(sql)

    with pytest.raises(UnsoundJoinError, match=r"1 key matches 2 rows.*more than once\. Fix"):
        refuse_faults(on_deals(keyless.dialect, **BY_NAME).faults, run)


def test_date_ranges_that_overlap_give_no_figure(firm_engine):
    firm_engine.fill({"sales": SALES, "rates": [EURO, POUND, ("EUR", "2024-01-31", None, 5)]})
    why = refusal(firm_engine, firm.compiled(firm_engine.dialect, ["converted_takings"]))
    assert "The first is currency = EUR, sold_on = 2024-01-31." in why


def test_a_sale_with_no_rate_gives_no_figure_unless_the_definition_says_what_it_counts_as(firm_engine):
    firm_engine.fill({"sales": SALES, "rates": [EURO]})
    dialect = firm_engine.dialect
    extra = [
        firm.on_sales("as_zero", "AVG(amount * rates.rate)", when_unmatched="zero"),
        firm.on_sales("left_out", "AVG(amount * rates.rate)", when_unmatched="null"),
        firm.on_sales("at_par", "SUM(amount * COALESCE(rates.rate, 1))"),
    ]

    why = refusal(firm_engine, firm.compiled(dialect, ["converted_takings"]))

    assert "1 row of sales finds no row of rates" in why
    assert firm_engine.rows(firm.compiled(dialect, ["converted_takings"], end="2024-01-31").sql) == [(200,)]
    assert firm_engine.rows(firm.compiled(dialect, [m.key for m in extra], extra=extra).sql) == [
        (100, 200, 207)
    ]


@pytest.mark.parametrize(
    ("dialect", "is_guarded"),
    [("postgres", False), ("sqlite", False), ("snowflake", True), ("redshift", True)],
)
def test_only_a_key_that_the_warehouse_enforces_spares_the_guard(dialect, is_guarded):
    assert bool(shop.compiled(dialect, ["gross"], group_by=["customers.name"]).faults) is is_guarded


def test_a_key_that_only_dbt_claims_is_guarded():
    catalog, key = shop.catalog("postgres"), (("id",),)
    claimed = (replace(table, primary_key=(), unique_keys=key, claimed_keys=key) for table in catalog.tables)
    tables = replace(catalog, tables=tuple(claimed))
    assert shop.compiled("postgres", ["gross"], tables=tables, group_by=["customers.name"]).faults


@pytest.mark.parametrize(
    "dialect",
    [*DIALECTS, "snowflake", "bigquery", "redshift", "trino", "clickhouse", "databricks", "tsql", "oracle"],
)
def test_guards_and_their_counts_may_be_run(dialect):
    query = firm.compiled(dialect, ["converted_takings"], group_by=["home_phone.area"])
    counts = [fault.sql(with_example=shown) for fault in query.faults for shown in (True, False)]

    assert len(query.faults) >= 3
    for sql in (query.sql, *counts):
        assert refusals_of(sql, firm.catalog(dialect)) == [], sql


TWO_FACTS = """
CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE customers (id INTEGER PRIMARY KEY, region_id INTEGER REFERENCES regions (id));
CREATE TABLE stores (id INTEGER PRIMARY KEY, region_id INTEGER REFERENCES regions (id));
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), status TEXT, amount INTEGER,
    placed_at TIMESTAMP
);
CREATE TABLE refunds (
    order_id INTEGER REFERENCES orders (id), store_id INTEGER REFERENCES stores (id), status TEXT,
    amount INTEGER, refunded_on DATE
);
"""


def net(**request):
    return shop.compiled("sqlite", ["net"], tables=parse_ddl(TWO_FACTS, "sqlite", "shop"), **request).sql


def test_a_group_that_two_tables_reach_in_different_ways_is_refused_with_the_choice():
    with pytest.raises(InvalidError, match=r"regions.name would mean .* write customers.regions.name"):
        net(group_by=["regions.name"])
    assert "stores" not in net(group_by=["customers.regions.name"])


def test_a_bare_column_that_two_tables_have_is_refused_with_the_choices():
    with pytest.raises(InvalidError, match=r"write orders.status; or write \*.status"):
        net(filters=[{"column": "status", "value": "paid"}])
    assert "refunds.status" not in net(filters=[{"column": "orders.status", "value": "paid"}])
    assert "refunds.status" in net(filters=[{"column": "*.status", "value": "paid"}])
