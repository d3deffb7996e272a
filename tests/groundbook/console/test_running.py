import pytest

from groundbook.console.results import as_csv, charts_of
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.querying.test_running import PAID, REVENUE, connect, create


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


def test_exported_text_cannot_become_a_formula():
    exported = as_csv(["=name", "n"], [["=1+1", -2.5], ["\t@x", None], ['a,"b"', True]]).decode("utf-8-sig")

    assert exported.split("\r\n") == ['"\'=name","n"', '"\'=1+1",-2.5', '"\'\t@x",""', '"a,""b""","true"', ""]


def test_a_chart_keeps_the_largest_groups_in_order_and_says_how_many_it_left_out():
    [chart] = charts_of(["Revenue"], [[f"g{n}", n] for n in range(32)], groups=1, has_period=False)

    assert (chart.bars, chart.labels[0], chart.series["Revenue"][-1], chart.left_out) == (True, "g2", 31, 2)
