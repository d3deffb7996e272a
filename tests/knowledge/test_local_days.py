"""Wherever a definition takes a day from a time, it is the local day. Fractions are kept too."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from knowledge.kinds.metric_retyping import FormerTypes
from knowledge.periods import Calendar
from sql_analysis import ColumnName
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.conftest import DIALECTS
from tests.knowledge.shop import metric

DDL = """
CREATE TABLE tolls (car INTEGER, amount INTEGER, paid_at {time});
CREATE TABLE tariffs (car INTEGER, valid_on DATE, rate INTEGER);
"""
# Both are on the evening of Wednesday 31 January in New York.
TOLLS = [(1, 150, "2024-02-01 03:00:00.100001"), (1, 275, "2024-02-01 03:00:00.100200")]
ON_THAT_EVENING = {
    "postgres": [
        "paid_at::time > '20:00'",
        "(paid_at + INTERVAL '30 days')::date = '2024-03-01'",
        "EXTRACT(day FROM paid_at - paid_at) = 0",
        "EXTRACT(epoch FROM paid_at) < 1706756401",
    ],
    "duckdb": [
        "date_part('month', paid_at) = 1",
        "monthname(paid_at) = 'January'",
        "dayname(paid_at) = 'Wednesday'",
        "date_diff('day', DATE '2024-01-31', paid_at) = 0",
        "date_part('epoch', paid_at) > 1706756400",
    ],
    "mysql": [
        "WEEKDAY(paid_at) = 2",
        "DAYNAME(paid_at) = 'Wednesday'",
        "DATEDIFF(paid_at, '2024-01-31') = 0",
        "DATE(DATE_ADD(paid_at, INTERVAL 1 DAY)) = '2024-02-01'",
        "DATE(DATE_ADD(paid_at, INTERVAL -1 HOUR)) = '2024-02-01'",
        "DATEDIFF(NOW(), paid_at) = DATEDIFF(CURDATE(), '2024-01-31')",
    ],
    "sqlite": [
        "date(paid_at, 'start of month') = '2024-01-01'",
        "strftime('%d', paid_at, '+1 day') = '01'",
        "date(datetime(paid_at)) = '2024-01-31'",
        "date(paid_at, '-1 hours') = '2024-02-01'",
        "strftime('%s', paid_at) = '1706756400'",
    ],
}


def ddl(dialect):
    return DDL.format(time="DATETIME(6)" if dialect == "mysql" else "TIMESTAMP")


@pytest.fixture(scope="module")
def figure(engine):
    for statement in ddl(engine.dialect).split(";")[:-1]:
        engine.execute(statement)
    engine.fill({"tolls": TOLLS, "tariffs": [(1, "2024-01-31", 2), (1, "2024-02-01", 3)]})
    tables = parse_ddl(ddl(engine.dialect), engine.dialect, "shop")

    def run(expression="SUM(amount)", zone="America/New_York", **fields):
        paid = metric("paid", table="tolls", expression=expression, **fields)
        [[value]] = engine.metrics(["paid"], extra=[paid], tables=tables, calendar=Calendar(zone))
        return value

    return run


def test_each_dialects_functions_read_the_local_clock(engine, figure):
    for condition in ON_THAT_EVENING[engine.dialect]:
        assert figure(filters=[condition]) == 425, condition


def test_a_join_compares_local_days(figure):
    join = "tolls.car = tariffs.car AND CAST(tolls.paid_at AS DATE) = tariffs.valid_on"
    assert figure("SUM(amount * tariffs.rate)", joins=[join]) == 850


@pytest.mark.parametrize("latest", ["MAX(CAST(t.paid_at AS DATE))", "CAST(MAX(paid_at) AS DATE)"])
def test_a_subquery_takes_local_days(figure, latest):
    assert figure(filters=[f"CAST(paid_at AS DATE) = (SELECT {latest} FROM tolls AS t)"]) == 425


def test_today_is_the_local_day(figure):
    # These zones are 25 hours apart, so their dates always differ.
    ahead, behind = (figure("MAX(CURRENT_DATE)", zone) for zone in ("Pacific/Kiritimati", "Pacific/Niue"))
    assert ahead > behind


def test_a_time_is_compared_with_today_on_the_local_clock(engine, figure):
    days = (datetime.now(ZoneInfo("America/New_York")).date() - date(2024, 2, 1)).days
    earlier = f"date({{}}, '-{days} days')" if engine.dialect == "sqlite" else f"{{}} - INTERVAL '{days}' DAY"

    for today in ("CURRENT_DATE", "DATE(CURRENT_TIMESTAMP)"):
        first_of_february = earlier.format(today)
        assert figure(filters=[f"paid_at < {first_of_february}"]) == 425
        assert figure(filters=[f"paid_at BETWEEN {first_of_february} AND CURRENT_TIMESTAMP"]) == 0


def test_a_balance_tells_times_within_one_second_apart(figure):
    assert figure(time_column="paid_at", balance="last") == 275


def test_a_quotient_keeps_its_cents(engine, figure):
    assert figure("SUM(DISTINCT amount / 100)") == 4.25
    if engine.dialect == "postgres":
        for amount in ("TRUNC(amount / 100, 2)", "(amount / 100)::money"):
            assert figure(f"SUM({amount})") == 4.25
        assert figure("SUM(CASE WHEN amount > 200 THEN amount::money ELSE 0::money END)") == 275


@pytest.mark.parametrize(
    "dialect", ["snowflake", "bigquery", "redshift", "trino", "clickhouse", "databricks"]
)
def test_today_can_be_written_in_each_dialect(dialect):
    late = metric("late", table="refunds", expression="COUNT(*)", filters=["refunded_on < CURRENT_DATE"])
    assert "Asia/Tokyo" in shop.compiled(dialect, ["late"], extra=[late], calendar=Calendar("Asia/Tokyo")).sql


@pytest.mark.parametrize(
    "dialect", [*DIALECTS, "snowflake", "bigquery", "redshift", "trino", "clickhouse", "spark"]
)
def test_a_time_that_is_cast_back_to_its_date_is_not_made_local(dialect):
    catalog = shop.catalog(dialect)
    [orders] = catalog.find("orders")
    name = ColumnName(orders.full_name, orders.column("placed_at").name)
    condition = FormerTypes(catalog, {name: "DATE"}).cast_back("placed_at >= '2024-02-01'", orders)
    late = metric("late", table="orders", expression="COUNT(*)", filters=[condition])

    in_utc, in_lima = (
        shop.compiled(dialect, ["late"], extra=[late], calendar=Calendar(zone)).sql
        for zone in ("UTC", "America/Lima")
    )

    assert "DATE" in condition
    assert in_utc == in_lima
