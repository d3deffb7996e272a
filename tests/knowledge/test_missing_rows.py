"""A key that finds no row never passes for a figure of 0."""

import pytest

from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.shop import metric
from tests.knowledge.test_guards import refusal

DDL = """
CREATE TABLE quotes (currency VARCHAR(3), kind VARCHAR(10), rate INTEGER);
CREATE TABLE clients (id INTEGER PRIMARY KEY, kind VARCHAR(10), discount INTEGER, joined_on DATE);
CREATE TABLE bills (currency VARCHAR(3), client INTEGER, amount INTEGER);
"""
JOINS = ["bills.currency = quotes.currency", "bills.client = clients.id"]
SPOT = ("EUR", "spot", 2)
ROWS = {
    "quotes": [SPOT],
    "clients": [(1, "real", 1, "2024-01-05"), (2, "test", 1, "2024-01-05")],
    "bills": [("EUR", 1, 100), ("GBP", 9, 50)],
}


@pytest.fixture(scope="module")
def bills(engine):
    for statement in DDL.split(";")[:-1]:
        engine.execute(statement)
    return engine


def query(engine, expression, request=(), **fields):
    billed = metric("billed", table="bills", expression=expression, **{"joins": JOINS} | fields)
    tables = parse_ddl(DDL, engine.dialect, "shop")
    return shop.compiled(engine.dialect, ["billed"], extra=[billed], tables=tables, **dict(request))


def figure(engine, expression, request=(), **fields):
    [[value]] = engine.rows(query(engine, expression, request, **fields).sql)
    return value


@pytest.mark.parametrize(
    "expression",
    [
        "AVG(CASE quotes.kind WHEN 'spot' THEN amount * quotes.rate ELSE 0 END)",
        "AVG(amount * quotes.rate) FILTER (WHERE quotes.kind = 'spot')",
        "AVG(GREATEST(amount * quotes.rate, 0))",
    ],
)
def test_only_the_definition_can_say_what_a_missing_rate_counts_as(bills, expression):
    if "FILTER" in expression and bills.dialect == "mysql":
        pytest.skip("It has no FILTER.")
    bills.fill(ROWS)
    assert "1 row of bills finds no row of quotes" in refusal(bills, query(bills, expression))
    assert figure(bills, expression, when_unmatched="null") == 200


@pytest.mark.parametrize(
    "expression",
    [
        "SUM(CASE WHEN currency = 'GBP' THEN amount ELSE amount * quotes.rate END)",
        "SUM(CASE WHEN quotes.rate IS NULL THEN amount ELSE amount * quotes.rate END)",
        "SUM(CASE currency WHEN 'GBP' THEN amount WHEN currency THEN amount * quotes.rate END)",
    ],
)
def test_a_row_that_an_earlier_branch_takes_needs_no_rate(bills, expression):
    bills.fill(ROWS | {"bills": [*ROWS["bills"], ("GBP", 1, None)]})
    assert figure(bills, expression) == 250


def test_a_rate_that_the_filter_rules_out_is_missing(bills):
    bills.fill(ROWS | {"quotes": [SPOT, ("GBP", "budget", 3)]})
    at_par = "SUM(amount * COALESCE(quotes.rate, 1))"

    for expression in ("SUM(amount * quotes.rate)", at_par):
        why = refusal(bills, query(bills, expression, filters=["quotes.kind = 'spot'"]))
        assert "no row of quotes that meets the metric's filters" in why
    assert figure(bills, at_par, joins=[f"{JOINS[0]} AND quotes.kind = 'spot'"]) == 250


def test_a_filter_on_a_table_with_a_key_chooses_the_rows_to_count(bills):
    bills.fill(ROWS | {"bills": [("EUR", 1, 100), ("EUR", 2, 7)]})
    assert figure(bills, "SUM(amount * clients.discount)", filters=["clients.kind = 'real'"]) == 100


@pytest.mark.parametrize(
    ("fields", "dates"),
    [
        ({"filters": ["clients.kind <> 'test'"]}, {}),
        ({"time_column": "clients.joined_on"}, {"start": "2024-01-01"}),
    ],
)
def test_an_exclusion_or_a_time_drops_no_row_for_lack_of_a_match(bills, fields, dates):
    bills.fill(ROWS)
    assert "The first is client = 9." in refusal(bills, query(bills, "SUM(amount)", dates, **fields))
    assert figure(bills, "SUM(amount)", dates, when_unmatched="null", **fields) == 100


def test_a_filter_that_asks_for_a_value_keeps_only_the_rows_known_to_have_it(bills):
    bills.fill(ROWS)
    assert figure(bills, "SUM(amount)", filters=["clients.kind = 'real'"]) == 100


def test_a_column_that_ignores_case_gets_past_no_key(engine):
    if engine.dialect not in ("sqlite", "duckdb"):
        pytest.skip("It has no NOCASE.")
    ddl = "CREATE TABLE codes (code TEXT PRIMARY KEY); CREATE TABLE uses (code TEXT COLLATE NOCASE);"
    for statement in ddl.split(";")[:-1]:
        engine.execute(statement)
    engine.fill({"codes": [("a",), ("A",)], "uses": [("a",)]})
    used = metric("used", table="uses", expression="COUNT(*)", joins=["uses.code = codes.code"])
    tables = parse_ddl(ddl, engine.dialect, "shop")

    by_code = shop.compiled(engine.dialect, ["used"], extra=[used], tables=tables, group_by=["codes.code"])

    assert "1 key matches 2 rows of codes" in refusal(engine, by_code)
