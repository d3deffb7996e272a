"""Figures that plain SQL gets wrong: missing terms, cents, NULLs, balances and local days."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from pydantic import ValidationError

from common.errors import InvalidError
from governance.access import acting
from governance.entries.inspection import inspect_content
from knowledge.compiler import MetricFilter
from knowledge.compiler.request import typed_list
from knowledge.periods import Calendar
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.engine import comparable
from tests.knowledge.shop import metric, on_balances, on_orders
from tests.sql_check.running import refusals_of

NEW_YORK = Calendar("America/New_York")
WINTER = {"grain": "month", "start": "2023-12-01", "end": "2024-02-29"}
Q1 = {"grain": "month", "start": "2024-01-01", "end": "2024-03-31"}
PAID, VOID = (f"SUM(CASE WHEN status = '{status}' THEN amount END)" for status in ("paid", "void"))


def asked(definition, **request):
    return {"metrics": [definition.key], "extra": [definition], **request}


def rolling(period_value, skip="always"):
    return on_orders("m", "SUM(amount)", window="7 days", period_value=period_value, skip_empty_days=skip)


# Worked out by hand from the shop's rows.
FIGURES = {
    "a term with no rows is 0": (
        asked(on_orders("m", f"{PAID} - {VOID}"), **WINTER),
        [("2023-12-01", 100), ("2024-01-01", 85), ("2024-02-01", 51)],
    ),
    "but no rows at all can still be NULL": (
        asked(on_orders("m", f"{PAID} - {VOID}", when_empty="null"), start="2020-01-01", end="2020-01-31"),
        [(None,)],
    ),
    "a share with no rows above the line is 0": (
        asked(on_orders("m", f"{VOID} / SUM(amount)"), start="2024-02-01", end="2024-02-29"),
        [(0,)],
    ),
    "the author's own default stands": (
        asked(on_orders("m", f"{PAID} - COALESCE({VOID}, 1)"), start="2024-02-01", end="2024-02-29"),
        [(50,)],
    ),
    "cents are kept": (asked(on_orders("m", "SUM(amount / 100)")), [(13.84,)]),
    "an exclusion keeps NULLs": (
        {
            "metrics": ["order_count"],
            "filters": [{"column": "customers.tier", "operator": "!=", "value": "gold"}],
        },
        [(5,)],
    ),
    "a balance's last day is that of its own rows": (
        asked(on_balances("m", balance="last", filters=["arr < 100"]), grain="month"),
        [("2024-01-01", 40), ("2024-02-01", 45)],
    ),
    "and so is each account's": (
        asked(
            on_balances(
                "m", balance="last", balance_per=["customer_id"], carry_forward=True, filters=["arr <> 130"]
            ),
            end="2024-03-10",
        ),
        [(165,)],
    ),
    "a cast to a date gives the local day": (
        asked(
            metric("m", table="orders", expression="SUM(amount)", time_column="CAST(placed_at AS DATE)"),
            calendar=NEW_YORK,
            **WINTER,
        ),
        [("2023-12-01", 200), ("2024-01-01", 156), ("2024-02-01", 20)],
    ),
    "in a filter too, on both sides of a change of the clocks": (
        asked(
            on_orders("m", "SUM(amount)", filters=["CAST(placed_at AS DATE) = CAST('2024-03-11' AS DATE)"]),
            calendar=NEW_YORK,
        ),
        [(9,)],
    ),
    "a period takes its first day with a value": (
        asked(rolling("first"), **Q1),
        [("2024-01-01", 200), ("2024-02-01", 101), ("2024-03-01", 20)],
    ),
    "or its last": (
        asked(rolling("last"), **Q1),
        [("2024-01-01", 70), ("2024-02-01", 20), ("2024-03-01", 9)],
    ),
    "or the average of its days": (
        asked(rolling("average", None), grain="week", start="2024-01-01", end="2024-01-14"),
        [("2024-01-01", 1355 / 7), ("2024-01-08", 330 / 7)],
    ),
    "an offset to the start of the year": (
        asked(on_orders("m", "SUM(amount)", offset_to="year"), **Q1),
        [("2024-01-01", 225), ("2024-02-01", 225), ("2024-03-01", 225)],
    ),
}


@pytest.mark.parametrize(("request_", "expected"), FIGURES.values(), ids=FIGURES)
def test_figures_worked_out_by_hand(engine, request_, expected):
    sql = shop.compiled(engine.dialect, **request_).sql
    assert engine.rows(sql) == comparable(expected)
    assert refusals_of(sql, shop.catalog(engine.dialect)) == []


def on_own_table(engine, column_type, values, definition, **request):
    ddl = f"CREATE TABLE odd (x {column_type}, n INTEGER)"
    engine.execute("DROP TABLE IF EXISTS odd")
    engine.execute(ddl)
    engine.execute(f"INSERT INTO odd VALUES {', '.join(f'({value!r}, 1)' for value in values)}")
    return engine.metrics(**asked(definition, tables=parse_ddl(ddl, engine.dialect, "shop"), **request))


def test_a_date_stored_as_text_stays_on_its_day_and_a_time_does_not(engine):
    dated = metric("m", table="odd", expression="SUM(n)", time_column="x")
    values = ["2024-02-01", "2024-02-01 03:00:00", "2024-02-01 05:00:00"]
    assert on_own_table(engine, "VARCHAR(20)", values, dated, calendar=NEW_YORK, **Q1) == [
        ("2024-01-01", 1),
        ("2024-02-01", 2),
    ]


@pytest.mark.parametrize("engine", ["postgres", "duckdb"], indirect=True)
def test_the_day_of_a_time_with_a_zone_is_not_the_sessions(engine):
    days = metric("m", table="odd", expression="COUNT(DISTINCT CAST(x AS DATE))")
    assert on_own_table(engine, "TIMESTAMPTZ", ["2024-02-01 01:00Z", "2024-02-01 23:00Z"], days) == [(1,)]


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_money_is_added_up_and_filtered(engine):
    total = metric("m", table="odd", expression="SUM(x) FILTER (WHERE n = 1) - SUM(x) FILTER (WHERE n = 2)")
    over = [{"column": "x", "operator": ">", "value": 1}]
    assert on_own_table(engine, "MONEY", ["0.25", "1.50", "2.25"], total, filters=over) == [(3.75,)]


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_intervals_are_added_up(engine):
    total = metric("m", table="odd", expression="SUM(x / 2)")
    assert on_own_table(engine, "INTERVAL", ["1 hour", "3 hours"], total) == [(timedelta(hours=2),)]


def test_a_division_that_makes_a_key_stays_whole():
    keys = on_orders("m", "COUNT(DISTINCT amount / 100) + MAX(amount / 100 % 10)")
    assert "1.0" not in shop.compiled("postgres", **asked(keys)).sql


@pytest.mark.parametrize(
    ("operator", "value"), [("not in", '["a", "b"]'), ("in", "a,b"), ("not in", "('a')"), ("!=", '["a"]')]
)
def test_a_list_sent_as_text_is_refused(operator, value):
    with pytest.raises(ValidationError, match="a list written as one text"):
        MetricFilter(column="status", operator=operator, value=value)
    assert MetricFilter(column="status", operator="in", value=[value]).values == [value]


def test_a_person_may_type_a_list_either_way():
    assert typed_list('["a", "b, c"]') == typed_list('a, "b, c"') == ["a", "b, c"]


def test_an_end_alone_does_not_carry_a_balance_that_says_not_to():
    with pytest.raises(InvalidError, match="an end needs a start or a grain"):
        shop.compiled("sqlite", ["latest_arr"], end="2024-03-31")


def test_a_new_balance_must_say_whether_it_carries_forward(shop_company):
    def errors(**said):
        with acting(shop_company.editor) as editor:
            draft = on_balances("m", balance="last", balance_per=["customer_id"], **said)
            return [each.field for each in inspect_content(editor, draft).errors]

    assert (errors(), errors(carry_forward=False), errors(carry_forward=True)) == (["carry_forward"], [], [])
    assert on_orders("m", "COUNT(*)", carry_forward=False) == on_orders("m", "COUNT(*)")


@pytest.mark.parametrize(
    ("request_", "partial"),
    [
        ({"start": "2024-01-01", "end": "2024-02-29"}, []),
        (
            {"start": "2024-01-10", "end": "2024-02-20"},
            ["2024-01-10 to 2024-01-31", "2024-02-01 to 2024-02-20"],
        ),
        ({}, ["2024-03-01 to 2024-03-15"]),
        ({"metrics": ["gross_ever"], "start": "2024-01-10", "end": "2024-02-29"}, []),
    ],
)
def test_periods_that_are_cut_short(request_, partial):
    query = shop.compiled("sqlite", **{"metrics": ["gross"], "grain": "month"} | request_)
    assert [each.days for each in query.periods.partial(shop.NOW)] == partial


def test_the_reply_marks_the_period_that_today_cuts_short(shop_company):
    year = datetime.now(UTC).year + 1
    with time_machine.travel(datetime(year, 1, 20, tzinfo=UTC)):
        request = {"metrics": ["gross"], "grain": "month"}
        reply = shop_company.api(shop_company.agent).send("POST", "metrics/query", request).json()
    first = f"{year}-01-01"
    assert reply["partial_periods"] == [{"period": first, "start": first, "end": f"{year}-01-20"}]


@pytest.mark.parametrize(
    "expression",
    [
        "PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY amount)",
        "MEDIAN(amount) - MEDIAN(id)",
        "MEDIAN(amount) / COUNT(DISTINCT customer_id)",
    ],
)
def test_what_redshift_rejects_in_one_aggregate_is_refused(expression):
    with pytest.raises(InvalidError, match="Redshift"):
        shop.compiled("redshift", **asked(on_orders("m", expression)))


def test_on_redshift_metrics_that_cannot_share_a_select_get_one_each():
    p90 = "PERCENTILE_CONT(0.9) WITHIN GROUP (ORDER BY amount)"
    extra = [on_orders("a", "MEDIAN(amount)"), on_orders("b", "MEDIAN(id)"), on_orders("c", p90)]

    def reads(dialect, *metrics):
        return shop.compiled(dialect, list(metrics), extra=extra).sql.count("FROM orders")

    assert [reads("redshift", "a", other) for other in ("b", "buyers", "c", "largest")] == [2, 2, 1, 1]
    assert reads("postgres", "a", "b", "buyers") == 1
