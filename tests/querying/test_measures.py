"""MEASURE, dimensions and segments in SQL."""

from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import yaml

from tests.knowledge import shop
from tests.knowledge.test_dimensions import ENTRIES, dimension, opened
from tests.querying import accounts
from tests.querying.accounts import entry, keys, metric, refusal, rule, value
from tests.querying.warehouse import ENGINES, run

CASES = yaml.safe_load(Path(__file__).with_name("measures.yaml").read_text())
EXPECTED, REFUSED = ({each["sql"]: each["gives"] for each in CASES[name]} for name in ("rows", "refused"))


@pytest.mark.parametrize("engine", ENGINES)
def test_each_query_gives_its_figures(engine, company, request, tmp_path):
    api = opened(company, request, tmp_path, engine)

    replies = {sql: run(api, sql).json() for sql in EXPECTED}

    assert {sql: r.get("rows", r) for sql, r in replies.items() if r.get("rows") != EXPECTED[sql]} == {}
    assert {each["rule"] for reply in replies.values() for each in reply["findings"]} <= {"metric-warning"}


def test_what_cannot_be_done_soundly_is_refused(company, request, tmp_path):
    api = opened(company, request, tmp_path)

    assert {sql: text for sql in REFUSED if REFUSED[sql] not in (text := refusal(api, sql))} == {}


def test_rules_marks_and_guards_hold_as_in_a_request(company, request, tmp_path):
    secret = entry("secret", table="customers", column="country", sensitive=True)
    lost = metric("tiny", "orders", "COUNT(*)", filters=["total < 10"])
    more = "CREATE TABLE plans (plan TEXT, price INT); INSERT INTO plans VALUES ('basic', 1), ('basic', 2);"
    plans = entry("plans", table="customers", join_columns=["plan"], to_table="plans", to_columns=["plan"])
    priced = entry("priced", "dimension", table="customers", expression="plans.price")
    api = opened(
        company,
        request,
        tmp_path,
        entries=[*ENTRIES, secret, lost, plans, priced, rule("big", "orders", "total >= 10")],
        more=more,
    )

    answer = run(api, "SELECT MEASURE(revenue) FROM orders").json()

    assert (answer["rows"], keys(answer["applied"]), keys(answer["definitions"])) == (
        [[1220]],
        ["big"],
        ["revenue", "big"],
    )
    assert keys(run(api, "SELECT MEASURE(tiny) FROM orders").json()["waived"]) == ["big"]
    assert "[unclear-rule]" in refusal(api, "SELECT MEASURE(tiny), MEASURE(revenue) FROM orders")
    assert "[sensitive-column]" in refusal(api, "SELECT market, MEASURE(revenue) FROM orders GROUP BY 1")
    assert "[sensitive-column]" in refusal(api, "SELECT market FROM orders")
    for sql in (
        "SELECT priced, MEASURE(revenue) FROM orders GROUP BY 1",
        "SELECT count(priced) FROM customers",
    ):
        assert "plans.plan repeats" in refusal(api, sql)


def test_all_less_the_kept_rows_is_not_zero(company, request, tmp_path):
    kept = metric("kept", "orders", "COUNT(*)", filters=["status <> 'cancelled'"])
    api, _ = accounts.shop(
        company,
        request,
        tmp_path,
        accounts.STANDING,
        accounts.REVENUE,
        metric("placed", "orders", "COUNT(*)"),
        kept,
    )

    assert value(api, "SELECT MEASURE(placed) - MEASURE(kept) FROM orders") == 1
    assert value(api, "SELECT count(*) - MEASURE(kept) FROM orders") == 1
    assert value(api, "SELECT MEASURE(revenue) / MEASURE(kept) FROM orders") == 3121 / 4


def test_each_column_says_how_governed_it_is(company, request, tmp_path):
    api = opened(company, request, tmp_path)
    receipt = api.call("POST", "context", {"question": "revenue"})["id"]
    sql = """
        WITH m AS (
            SELECT tier, MEASURE(revenue) AS r, MEASURE(buyers) AS b, count(*) AS n FROM orders GROUP BY 1
        )
        SELECT tier, r, r / b AS each_buyer, RANK() OVER (ORDER BY r) AS place, n, r / n AS mixed, 1 AS one
        FROM m
    """

    answer = run(api, sql, receipt=receipt).json()
    asked = api.call("POST", "metrics/query", {"metrics": ["net"], "grain": "year", "compare": "1 year"})

    assert [(each["column"], each["origin"], each["metrics"]) for each in answer["provenance"]] == [
        ("tier", "group", []),
        ("r", "approved", ["revenue"]),
        ("each_buyer", "derived", ["buyers", "revenue"]),
        ("place", "derived", ["revenue"]),
        ("n", "hand-written", []),
        ("mixed", "hand-written", ["revenue"]),
        ("one", "hand-written", []),
    ]
    assert api.call("GET", f"receipts/{receipt}")["checked_sql"][0]["provenance"] == answer["provenance"]
    assert [each["origin"] for each in asked["provenance"]] == ["group", "approved", "derived"]


def test_other_values_in_a_column_make_it_hand_written(company, request, tmp_path):
    api = opened(company, request, tmp_path, "duckdb")
    expected = {
        "SELECT SUM(CASE WHEN r > 0 THEN total END) FROM m, orders": "hand-written",
        "SELECT COALESCE(total, r) FROM m, orders": "hand-written",
        "SELECT r FROM m FULL JOIN (SELECT 7 AS r) x USING (r)": "hand-written",
        "SELECT * FROM m RIGHT JOIN (SELECT 7 AS r) x USING (r)": "hand-written",
        "SELECT r FROM m UNION ALL VALUES (7)": "hand-written",
        "SELECT r FROM (SELECT r FROM m UNION ALL VALUES (7)) x": "hand-written",
        "SELECT CASE WHEN country = 'DE' THEN r END FROM m, customers": "derived",
        "SELECT SUM(r) OVER (PARTITION BY country ORDER BY id) FROM m, customers": "derived",
        "SELECT r FROM m LEFT JOIN (SELECT 7 AS r) x USING (r)": "approved",
        "(SELECT r FROM m) UNION (SELECT r FROM m) ORDER BY 1": "approved",
    }

    def origin(sql):
        [column] = run(api, f"WITH m AS (SELECT MEASURE(revenue) AS r FROM orders) {sql}").json()[
            "provenance"
        ]
        return column["origin"]

    assert {sql: origin(sql) for sql in expected} == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_every_period_and_time_is_the_calendars(engine, company, request, tmp_path):
    company.api(company.admin).call("PATCH", "settings", {"time_zone": "Asia/Tokyo", "fiscal_year_start": 2})
    api = opened(company, request, tmp_path, engine)
    year, month = (f"DATE_TRUNC('{grain}', placed_at)" for grain in ("year", "month"))

    def revenue(condition):
        return value(api, f"SELECT MEASURE(revenue) FROM orders WHERE {condition}")

    within = "placed_at >= '2023-01-01' AND placed_at < '2024-03-01'"
    by_both = f"SELECT {year}, {month}, MEASURE(revenue) FROM orders WHERE {within} GROUP BY 1, 2"

    assert run(api, by_both).json()["rows"] == [
        ["2022-02-01", "2023-01-01", 900],
        ["2023-02-01", "2024-01-01", 320],
        ["2024-02-01", "2024-02-01", 5],
    ]
    assert revenue(f"{year} IN ('2023-02-01')") == 320
    assert revenue("placed_at BETWEEN '2024-01-01' AND '2024-02-01 23:59:59'") == 320
    assert revenue("placed_at > '2024-01-10 18:47:00'") == 25
    days = (datetime.now(ZoneInfo("Asia/Tokyo")).date() - date(2024, 2, 2)).days
    second = (
        f"date(CURRENT_DATE, '-{days} days')"
        if engine == "sqlite"
        else f"CURRENT_DATE - INTERVAL '{days}' DAY"
    )
    assert revenue(f"placed_at >= {second}") == revenue("placed_at >= '2024-02-02'")
    worked_out = (
        "date('2024-01-02', '+1 month')" if engine == "sqlite" else "DATE '2024-01-02' + INTERVAL '1' MONTH"
    )
    assert "Write the day" in refusal(
        api, f"SELECT MEASURE(revenue) FROM orders WHERE placed_at >= {worked_out}"
    )


def test_what_sql_means_but_its_writer_may_not_is_a_warning(company, request, tmp_path):
    api = opened(company, request, tmp_path)

    def warnings(sql):
        return " ".join(each["message"] for each in run(api, sql).json()["findings"])

    assert "2024-02-01 means that day's first moment" in warnings(
        "SELECT MEASURE(revenue) FROM orders WHERE placed_at BETWEEN '2024-01-01' AND '2024-02-01'"
    )
    assert "HAVING cannot find them" in warnings(
        "SELECT id FROM customers GROUP BY 1 HAVING MEASURE(buyers) = 0"
    )


def test_groups_divide_as_in_plain_sql(company, request, tmp_path):
    api = opened(company, request, tmp_path)
    sql = "SELECT id FROM orders GROUP BY id HAVING id / 2 = 1 AND MEASURE(revenue) > 0"

    assert run(api, sql).json()["rows"] == [[2], [3]]


@pytest.mark.parametrize(
    "dialect", ["snowflake", "bigquery", "redshift", "databricks", "trino", "clickhouse"]
)
def test_it_is_expanded_in_each_cloud_dialect(dialect, company):
    api = company.api(company.admin)
    api.call("PUT", "sources/shop/ddl", {"dialect": dialect, "ddl": shop.ddl(dialect)})
    entries = [
        metric("gross", "orders", "SUM(amount)", time_column="placed_at"),
        dimension("band", "orders", "CASE WHEN amount < 30 THEN 'small' ELSE 'large' END"),
    ]
    api.call("POST", "imports", {"entries": entries, "approve": True})
    sql = """
        WITH m AS (SELECT DATE_TRUNC('month', metric_time), band, MEASURE(gross) FROM orders GROUP BY 1, 2)
        SELECT period, band, gross FROM m
    """

    checked = api.call("POST", "sql/check", {"source": "shop", "sql": sql})

    assert checked["ok"], checked
    assert [each["origin"] for each in checked["provenance"]] == ["group", "group", "approved"]


def test_an_aggregate_under_a_metrics_name_is_compared_with_it(company, request, tmp_path):
    api = opened(company, request, tmp_path)

    def advice(sql):
        findings = api.call("POST", "sql/check", {"source": "shop", "sql": sql})["findings"]
        return [each["nearest"] for each in findings if each["rule"] == "metric-mismatch"]

    assert advice("SELECT SUM(total) AS revenue FROM orders") == []
    assert advice('SELECT AVG(total) AS "Sales" FROM orders') == [["MEASURE(revenue)"]]
    assert advice("SELECT SUM(total) AS net FROM orders") == [["MEASURE(net)"]]
    assert advice("SELECT SUM(total) AS big_revenue FROM orders") == [["MEASURE(big_revenue)"]]
    assert advice("SELECT MEASURE(buyers), MAX(total) AS revenue FROM orders") == [["MEASURE(revenue)"]]
    by_band = "WITH m AS (SELECT MEASURE(buyers) AS b FROM orders GROUP BY size_band)"
    assert advice(f"{by_band} SELECT SUM(b) AS buyers FROM m") == [["MEASURE(buyers)"]]
    assert advice(f"{by_band} SELECT COALESCE(b, 0) AS buyers FROM m") == []
    assert advice("SELECT MAX(total) AS largest FROM orders") == []
