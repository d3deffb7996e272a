import re

import pytest

from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.interchange.helpers import SHOP_DDL, bring, edit, live

KPIS = {"<b>kpis.csv": "Metric,Table,Expression\nRevenue,orders,SUM(amount)\n"}
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def edited(company):
    bring(company.admin, {"shop.sql": SHOP_DDL}, dialect="duckdb")
    bring(company.admin, KPIS, approve=True, commit=COMMIT)
    edit(company, "revenue", expression="SUM(amount) / 2")
    return company


def test_the_console_shows_an_edit_against_its_file_and_restores_it(edited):
    client, warning = signed_in(edited.admin), "has another value for expression"
    draft = live(edited)["revenue"].model_copy(update={"expression": "SUM(amount) / 3"})
    typed = {"key": "revenue", "title": "Revenue", "table": "orders", "expression": draft.expression}
    assert warning in text_of(client.post(url("check-draft", "metric"), typed | {"importance": 3}))
    assert warning in text_of(client.get(url("proposal", edited.propose(draft).id)))

    page = text_of(client.get(url("entry", "revenue")))
    assert "<code>&lt;b&gt;kpis.csv</code>" in page
    assert "<b>kpis" not in page
    assert ">0123456789<" in page
    seen = re.search(r'name="seen" value="(.*?)"', page)[1]
    restored = client.post(url("restore", "revenue"), {"seen": seen, "approve": "yes"}, follow=True)
    assert "Its file says otherwise" not in text_of(restored)
    assert live(edited)["revenue"].expression == "SUM(amount)"


def test_the_api_cites_an_edit_and_restores_or_detaches_it(edited):
    admin, note = edited.api(edited.admin), "differs from sheet:<b>kpis in expression"
    [origin] = admin.call("GET", "entries/revenue")["origins"]
    assert (origin["file"], origin["commit"], origin["differs"]) == ("<b>kpis.csv", COMMIT, ["expression"])
    context = admin.call("POST", "context", {"question": "What is our revenue?"})
    assert context["entries"][0]["divergence"] == note
    assert "kpis in expression" in context["text"]
    checked = admin.call(
        "POST", "sql/check", {"source": "shop", "sql": "SELECT MEASURE(revenue) FROM orders"}
    )
    assert checked["definitions"][0]["divergence"] == note

    assert admin.call("POST", "entries/revenue/restore")["state"] == "pending"
    admin.call("POST", "entries/revenue/detach")
    assert admin.call("GET", "entries/revenue")["origins"] == []
    assert (
        admin.call("POST", "context", {"question": "What is our revenue?"})["entries"][0]["divergence"] == ""
    )
