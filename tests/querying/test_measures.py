"""MEASURE, dimensions and segments in SQL."""

from pathlib import Path

import pytest
import yaml

from tests.knowledge.test_dimensions import ENTRIES, opened
from tests.querying.accounts import entry, keys, metric, refusal, rule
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
    assert advice("SELECT MAX(total) AS largest FROM orders") == []
