import pytest

from groundbook.console.results import as_csv, charts_of
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.querying.test_running import PAID, REVENUE, connect, create

BY_NAME = {"metrics": "revenue", "group0": "customers.name"}


@pytest.fixture
def admin(company, request, tmp_path):
    return connect(company, create("sqlite", request, tmp_path), REVENUE, PAID | {"severity": "warning"})


def test_the_playground_runs_a_query_and_shows_no_green_over_a_warning(company, admin):
    client = signed_in(company.editor)
    receipt = client.post(url("playground"), {"question": "What is our revenue?"}).context["answer"].id

    def sent(sql):
        return text_of(client.post(url("try-query", receipt), {"source": "shop", "sql": sql, "run": 1}))

    assert "It was not run." in sent("SELECT x FROM orders")
    assert "found nothing wrong" in sent("SELECT 1")
    ruled = sent("SELECT '<b>', sum(total) FROM orders")
    assert ("Applied: " in ruled, ">30<" in ruled, "Approved by shop-admin" in ruled) == (True,) * 3
    warned = sent("SELECT total FROM orders, customers")
    assert ("no-join-condition" in warned, "good" in warned) == (True, False)
    kept = client.get(url("receipt", receipt)).content.decode().partition("SQL checked against it")[2]
    assert [kept.count(f'badge {tone}"') for tone in ("bad", "good", "warn")] == [1, 2, 1]
    assert client.get(url("report-wrong", receipt)).context["form"].initial["wrong_sql"].endswith("customers")


def test_the_explorer_shows_rows_a_chart_the_sql_and_the_approver(company, admin):
    client = signed_in(company.viewer)
    narrowed = {"grain": "month", "column0": "orders.total", "operator0": "in", "value0": "10, 5"}

    shown = client.post(url("explorer"), BY_NAME | narrowed)

    assert [[cell.text for cell in row] for row in shown.context["table"].rows] == [
        ["2024-01-01", "Ana", "10"]
    ]
    assert shown.context["charts"][0].series == {"Ana": [10]}
    assert "customers.name" in shown.context["columns"]
    assert "Approved by shop-admin" in text_of(shown)
    assert (
        client.post(url("explorer"), BY_NAME | {"csv": 1}).content.decode("utf-8-sig").split()[1]
        == '"Ana",30'
    )
    assert "nme" in str(
        client.post(url("explorer"), BY_NAME | {"group0": "customers.nme"}).context["form"].errors
    )

    admin.call("PUT", "sources/shop/connection", {})
    only_sql = client.post(url("explorer"), BY_NAME)
    assert ("SUM(" in only_sql.context["answer"].sql, "agent_queries" in text_of(only_sql)) == (True, True)


def test_exported_text_cannot_become_a_formula():
    exported = as_csv(["=name", "n"], [["=1+1", -2.5], ["\t@x", None], ['a,"b"', True]]).decode("utf-8-sig")

    assert exported.split("\r\n") == ['"\'=name","n"', '"\'=1+1",-2.5', '"\'\t@x",""', '"a,""b""","true"', ""]


def test_a_chart_keeps_the_largest_groups_and_says_how_many_it_left_out():
    [chart] = charts_of(["Revenue"], [[f"g{n}", n] for n in range(32)], groups=1, has_period=False)

    assert (chart.bars, chart.labels[0], chart.series["Revenue"][-1], chart.left_out) == (True, "g31", 2, 2)


def test_the_explorer_and_its_file_mark_a_partial_period(company, admin):
    client, cut_short = (
        signed_in(company.viewer),
        {"metrics": "revenue", "grain": "year", "end": "2024-06-30"},
    )

    shown = client.post(url("explorer"), cut_short)
    heading, row = client.post(url("explorer"), cut_short | {"csv": 1}).content.decode().splitlines()

    assert shown.context["table"].rows[0][0].text == "2024-01-01 (partial)"
    assert shown.context["charts"][0].labels == ["2024-01-01 (partial)"]
    assert heading.endswith('"partial_period"')
    assert row.endswith('"2024-01-01 to 2024-06-30"')
