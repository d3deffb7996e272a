"""Compiled SQL, run on four databases, against SQL written by hand and figures worked out by hand."""

import pytest

from common.errors import InvalidError
from knowledge.periods import Calendar
from tests.catalogs import parse_ddl
from tests.knowledge.engine import comparable
from tests.knowledge.shop import metric, on_orders

NEW_YORK = Calendar("America/New_York")

BY_HAND = {
    "simple": (
        {"metrics": ["order_count", "largest", "buyers"]},
        "SELECT COUNT(*), MAX(amount), COUNT(DISTINCT customer_id) FROM orders",
    ),
    "filter with OR, and one on a joined table": (
        {"metrics": ["real_gross"]},
        """SELECT SUM(amount) FROM orders
           WHERE (status = 'paid' OR amount > 60)
           AND customer_id IN (SELECT id FROM customers WHERE NOT is_test)""",
    ),
    "two joins away, with a NULL group": (
        {"metrics": ["order_count"], "group_by": ["regions.name"]},
        """SELECT region, COUNT(*) FROM (
             SELECT (SELECT r.name FROM customers c, regions r
                     WHERE c.id = o.customer_id AND r.id = c.region_id) AS region
             FROM orders o) t GROUP BY region""",
    ),
    "fan-out: orders beside their items": (
        {"metrics": ["gross", "units"], "group_by": ["orders.id"]},
        """SELECT id, CASE WHEN status = 'paid' THEN amount ELSE 0 END,
                  (SELECT COALESCE(SUM(units), 0) FROM items WHERE order_id = o.id)
           FROM orders o WHERE status = 'paid'""",
    ),
    "chasm: items and refunds of the same orders": (
        {"metrics": ["units", "refunded"], "group_by": ["orders.id"]},
        """SELECT id, (SELECT COALESCE(SUM(units), 0) FROM items WHERE order_id = o.id),
                  (SELECT COALESCE(SUM(amount), 0) FROM refunds WHERE order_id = o.id)
           FROM orders o WHERE id IN (SELECT order_id FROM items UNION SELECT order_id FROM refunds)
           UNION ALL SELECT NULL, 0, SUM(amount) FROM refunds WHERE order_id IS NULL""",
    ),
    "derived from two tables": (
        {"metrics": ["net"]},
        "SELECT (SELECT SUM(amount) FROM orders WHERE status = 'paid') - (SELECT SUM(amount) FROM refunds)",
    ),
    "a formula's filter reaches each part": (
        {"metrics": ["gold_net"]},
        """SELECT SUM(CASE WHEN status = 'paid' THEN amount ELSE 0 END
                      - COALESCE((SELECT SUM(r.amount) FROM refunds r WHERE r.order_id = o.id), 0))
           FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.tier = 'gold'""",
    ),
    "a definition chooses its join": (
        {"metrics": ["shipped"], "group_by": ["addresses.city"]},
        "SELECT city, SUM(amount) FROM orders LEFT JOIN addresses a ON a.id = shipping_id GROUP BY city",
    ),
    "a request chooses its join": (
        {"metrics": ["units"], "group_by": ["addresses.city"], "joins": ["orders.billing_id = addresses.id"]},
        """SELECT city, SUM(units) FROM items JOIN orders o ON o.id = order_id
           LEFT JOIN addresses a ON a.id = billing_id GROUP BY city""",
    ),
    "a range includes its last day": (
        {"metrics": ["order_count"], "start": "2024-01-01", "end": "2024-01-31"},
        "SELECT COUNT(*) FROM orders WHERE placed_at BETWEEN '2024-01-01 00:00:00' AND '2024-01-31 23:59:59'",
    ),
}


@pytest.mark.parametrize(("asked", "by_hand"), BY_HAND.values(), ids=BY_HAND)
def test_equals_sql_written_by_hand(engine, asked, by_hand):
    assert engine.metrics(**asked) == engine.rows(by_hand) != []


Q1 = {"start": "2024-01-01", "end": "2024-03-31"}
FIGURES = {
    "ratios keep their fractions": ({"metrics": ["mean_amount", "kept"]}, [(173, 100 * 1266 / 1314)]),
    "periods that one side lacks, and no division by zero": (
        {"metrics": ["net", "per_refund"], "grain": "month"},
        [
            ("2023-12-01", 100, None),
            ("2024-01-01", 130, 3 / 25),
            ("2024-02-01", 48, 2 / 3),
            ("2024-03-01", 1008, None),
            ("2024-04-01", -20, 0),
            (None, 0, None),
        ],
    ),
    "NULL groups of several tables meet, whatever the metrics' types": (
        {"metrics": ["credit", "refunded", "last_status", "units"], "group_by": ["customers.tier"]},
        [("gold", 1300, 25, "void", 6), ("basic", 500, 0, "paid", 5), (None, 50, 23, "paid", 1)],
    ),
    "no rows": (
        {"metrics": ["gross", "largest", "kept"], "start": "2030-01-01"},
        [(0, None, None)],
    ),
    "weeks from Monday": (
        {"metrics": ["gross"], "grain": "week", "end": "2024-01-14"},
        [("2023-12-25", 100), ("2024-01-01", 155)],
    ),
    "weeks from Sunday": (
        {"metrics": ["gross"], "grain": "week", "end": "2024-01-14", "calendar": Calendar(week_start=6)},
        [("2023-12-31", 200), ("2024-01-07", 55)],
    ),
    "fiscal quarters": (
        {"metrics": ["gross"], "grain": "quarter", "calendar": Calendar(fiscal_year_start=2)},
        [("2023-11-01", 255), ("2024-02-01", 1059)],
    ),
    "fiscal years": (
        {"metrics": ["gross"], "grain": "year", "calendar": Calendar(fiscal_year_start=3)},
        [("2023-03-01", 306), ("2024-03-01", 1008)],
    ),
    "local months": (
        {"metrics": ["gross"], "grain": "month", "calendar": NEW_YORK, **Q1},
        [("2024-01-01", 86), ("2024-02-01", 20), ("2024-03-01", 1008)],
    ),
    "local days on both sides of a change to summer time": (
        {
            "metrics": ["gross"],
            "grain": "day",
            "calendar": NEW_YORK,
            "start": "2024-03-01",
            "end": "2024-03-15",
        },
        [("2024-03-09", 999), ("2024-03-11", 9)],
    ),
    "a date is not moved by the time zone": (
        {"metrics": ["refunded"], "grain": "day", "calendar": NEW_YORK, "start": "2024-02-10"},
        [("2024-02-10", 3), ("2024-04-02", 20)],
    ),
    "nor is a time that is local already": (
        {
            "metrics": ["local"],
            "extra": [on_orders("local", "COUNT(*)", local_time=True)],
            "calendar": NEW_YORK,
        }
        | {"grain": "month", "end": "2024-01-31"},
        [("2023-12-01", 1), ("2024-01-01", 3)],
    ),
    "a rolling window up to today": ({"metrics": ["active"]}, [(2,)]),
    "a rolling window reaches before the range, and into days with no rows": (
        {"metrics": ["active"], "grain": "day", "start": "2024-01-29", "end": "2024-02-02"},
        [("2024-01-29", 2), ("2024-01-30", 2), ("2024-01-31", 2), ("2024-02-01", 2), ("2024-02-02", 2)],
    ),
    "to date, running total and offset": (
        {"metrics": ["gross", "gross_ytd", "gross_ever", "gross_before"], "grain": "month", **Q1},
        [
            ("2024-01-01", 155, 155, 255, 100),
            ("2024-02-01", 51, 206, 306, 155),
            ("2024-03-01", 1008, 1214, 1314, 51),
        ],
    ),
    "an offset month keeps its last days": (
        {"metrics": ["before"], "extra": [on_orders("before", "COUNT(*)", offset="1 month")]}
        | {"start": "2024-02-01", "end": "2024-02-29"},
        [(3,)],
    ),
    "a balance is not summed over time": (
        {"metrics": ["arr", "opening_arr", "latest_arr"], "grain": "month"},
        [("2024-01-01", 150, 140, 150), ("2024-02-01", 130, 165, 175)],
    ),
    "a balance at a range's end": ({"metrics": ["arr"], "end": "2024-02-20"}, [(165,)]),
    "a customer who left is not in the last balance": (
        {"metrics": ["arr"], "group_by": ["customers.name"]},
        [("Acme", 130)],
    ),
    "nor when it alone is asked for": (
        {"metrics": ["arr"], "filters": [{"column": "customers.name", "value": "Cobalt"}]},
        [(None,)],
    ),
    "a filter on time moves the balance's day": (
        {"metrics": ["arr"], "filters": [{"column": "taken_on", "operator": "<", "value": "2024-02-01"}]},
        [(150,)],
    ),
    "with no range, an offset compares the last whole period with the one before": (
        {"metrics": ["gross", "gross_before", "growth"]},
        [(51, 155, 51 / 155 - 1)],
    ),
    "with an end alone, it compares that period so far": (
        {"metrics": ["gross", "gross_before"], "end": "2024-02-10"},
        [(31, 155)],
    ),
    "a date in filters does not cut the rows that an offset or to_date needs": (
        {
            "metrics": ["gross", "gross_before", "gross_ytd"],
            "filters": [
                {"column": "orders.placed_at", "operator": ">=", "value": "2024-02-01"},
                {"column": "placed_at", "operator": "<", "value": "2024-03-01T00:00"},
            ],
        },
        [(51, 155, 206)],
    ),
    "a balance that is carried forward stands in a period with no row": (
        {"metrics": ["standing_arr", "latest_arr"], "grain": "month", **Q1},
        [("2024-01-01", 150, 150), ("2024-02-01", 175, 175), ("2024-03-01", 175, None)],
    ),
    "and on a day that a filter names": (
        {"metrics": ["standing_arr"], "filters": [{"column": "taken_on", "value": "2024-02-20"}]},
        [(165,)],
    ),
    "a distinct count across a bridge, and a count of rows that have a key": (
        {"metrics": ["buyers", "order_count"], "group_by": ["items.sku"]},
        [("a", 2, 2), ("b", 2, 2), ("c", 1, 1), (None, 4, 6)],
    ),
    "a filter across a bridge counts a row once": (
        {"metrics": ["order_count"], "filters": [{"column": "items.units", "operator": "<", "value": 9}]},
        [(3,)],
    ),
    "a share is of all groups, also those that limit leaves out": (
        {"metrics": ["net"], "group_by": ["regions.name"], "share_of_total": ["net"]}
        | {"order_by": ["-net_share"], "limit": 2},
        [("West", 999, 999 / 1266), ("North", 230, 230 / 1266)],
    ),
    "a group with no figure does not head the order": (
        {"metrics": ["per_refund"], "group_by": ["regions.name"], "order_by": ["-per_refund"], "limit": 1},
        [("North", 4 / 25)],
    ),
    "having compares with a number or another metric": (
        {
            "metrics": ["gross", "credit"],
            "group_by": ["customers.name"],
            "having": [
                {"metric": "gross", "operator": "<", "value": "credit"},
                {"metric": "gross", "operator": ">", "value": "31"},
            ],
        },
        [("Acme", 200, 1000), ("O'Neil \\ Sons", 55, 500)],
    ),
    "an average of whole numbers keeps its decimals": (
        {"metrics": ["x"], "extra": [on_orders("x", "AVG(amount)", filters=["id IN (1, 3, 7)"])]},
        [(164 / 3,)],
    ),
    "a subquery in a filter": (
        {
            "metrics": ["x"],
            "extra": [on_orders("x", "COUNT(*)", filters=["id IN (SELECT order_id FROM items)"])],
        },
        [(3,)],
    ),
    "a formula's parts keep their precedence": (
        {"metrics": ["x-1"], "extra": [metric("x-1", formula="{gross} - {net} * 2 - -{ net }")]},
        [(48,)],
    ),
}


@pytest.mark.parametrize(("asked", "expected"), FIGURES.values(), ids=FIGURES)
def test_gives_figures_worked_out_by_hand(engine, asked, expected):
    assert engine.metrics(**asked) == comparable(expected)


@pytest.mark.parametrize(
    ("column", "operator", "value", "count"),
    [
        ("customers.name", "=", "O'Neil \\ Sons", 2),
        ("customers.name", "=", "x\\' OR 1=1 -- ", 0),
        ("customers.name", "=", 0, 0),
        ("customers.name", "like", "C%", 2),
        ("customers.name", "not like", "C%", 7),
        ("customers.is_test", "=", "true", 1),
        ("customers.is_test", "!=", True, 8),
        ("orders.amount", ">=", "70", 4),
        ("orders.amount", "<", 20.5, 2),
        ("orders.amount", ">", -1, 8),
        ("orders.status", "in", ["void", "lost"], 1),
        ("orders.status", "NOT IN", ["void"], 8),
        ("orders.status", "<>", "void", 8),
        ("orders.status", "is null", None, 1),
        ("regions.name", "is not null", None, 7),
        ("ORDERS.Placed_At", ">=", "2024-02-01T00:00", 4),
    ],
)
def test_a_filters_value_stays_a_value(engine, column, operator, value, count):
    filters = [{"column": column, "operator": operator, "value": value}]
    assert engine.metrics(["order_count"], filters=filters) == [(count,)]


@pytest.mark.parametrize(
    "expression", ["MEDIAN(amount)", "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY amount)"]
)
def test_a_median_is_exact_or_refused(engine, expression):
    extra = [on_orders("x", expression)]
    if engine.dialect in ("postgres", "duckdb"):
        assert engine.metrics(["x"], extra=extra) == [(62.5,)]
    else:
        with pytest.raises(InvalidError, match="no aggregate for an exact median"):
            engine.metrics(["x"], extra=extra)


def test_awkward_names(engine):
    script = """
        CREATE TABLE "客户" ("Key" INTEGER PRIMARY KEY, "1st.name" VARCHAR(9));
        CREATE TABLE "Order Lines" ("select" INT, "Key" INT REFERENCES "客户" ("Key"), "Sold On" DATE);
        INSERT INTO "客户" VALUES (1, 'Li');
        INSERT INTO "Order Lines" VALUES (5, 1, '2024-01-09'), (6, 1, '2024-01-10')
    """.replace('"', "`" if engine.dialect == "mysql" else '"')
    for statement in script.split(";"):
        engine.execute(statement)
    expression = "SUM(`select`)" if engine.dialect == "mysql" else 'SUM("select")'
    sold = metric("order", table="Order Lines", expression=expression, time_column="Sold On")

    rows = engine.metrics(
        ["order"],
        extra=[sold],
        tables=parse_ddl(script, engine.dialect, "shop"),
        grain="year",
        group_by=["客户.1st.name"],
    )

    assert rows == [("2024-01-01", "Li", 11)]


@pytest.mark.parametrize("engine", ["postgres", "duckdb"], indirect=True)
@pytest.mark.parametrize(
    ("calendar", "expected"),
    [(Calendar(), [("2024-01-01", 2)]), (NEW_YORK, [("2024-01-01", 1)])],
    ids=["UTC", "New York"],
)
def test_timestamps_with_a_zone_ignore_the_sessions(engine, calendar, expected):
    script = "CREATE TABLE IF NOT EXISTS visits (seen_at TIMESTAMPTZ)"
    engine.execute(script)
    engine.fill({"visits": [("2024-01-01 02:00:00+00",), ("2024-01-01 06:00:00+00",)]})
    visits = metric("visits", table="visits", expression="COUNT(*)", time_column="seen_at")
    tables = parse_ddl(script, engine.dialect, "shop")

    rows = engine.metrics(["visits"], extra=[visits], tables=tables, calendar=calendar, grain="day", **Q1)

    assert rows == expected
    since = [{"column": "seen_at", "operator": ">=", "value": "2024-01-01"}]
    assert engine.metrics(["visits"], extra=[visits], tables=tables, calendar=calendar, filters=since) == [
        expected[0][1:]
    ]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("ROUND({refunded} / {gross}, 4)", 0.0365),
        ("ROUND({kept}, 1)", 96.3),
        ("ROUND({mean_amount}, 1) + {refunded}", 221),
        ("({gross} / {refunded} * 8) % 5", 4),
    ],
)
def test_a_ratio_can_be_rounded(engine, formula, expected):
    assert engine.metrics(["rounded"], extra=[metric("rounded", formula=formula)]) == [(expected,)]


@pytest.mark.parametrize("engine", ["postgres", "duckdb"], indirect=True)
@pytest.mark.parametrize(
    "moment",
    [
        "to_timestamp(created)",
        "to_timestamp(created) + INTERVAL '1 minute'",
        "date_trunc('minute', to_timestamp(created))",
        "COALESCE(to_timestamp(created), to_timestamp(0))",
        "logged_at AT TIME ZONE 'UTC'",
        "to_timestamp(created) AT TIME ZONE 'UTC'",
        "to_timestamp(written, 'YYYY-MM-DD HH24:MI')",
    ],
)
def test_a_computed_time_is_known_to_have_a_zone_or_not(engine, moment):
    if "written" in moment and engine.dialect == "duckdb":
        moment = "epoch_ms(created * 1000)"
    script = "CREATE TABLE IF NOT EXISTS charges (created BIGINT, logged_at TIMESTAMP, written TEXT)"
    engine.execute(script)
    times = {1704160800: "2024-01-02 02:00", 1704175200: "2024-01-02 06:00"}
    engine.fill({"charges": [(epoch, text, text) for epoch, text in times.items()]})
    charges = metric("charges", table="charges", expression="COUNT(*)", time_column=moment)
    known = {"extra": [charges], "tables": parse_ddl(script, engine.dialect, "shop"), "calendar": NEW_YORK}

    assert engine.metrics(["charges"], grain="day", **known) == [("2024-01-01", 1), ("2024-01-02", 1)]
    assert engine.metrics(["charges"], start="2024-01-02", **known) == [(1,)]
