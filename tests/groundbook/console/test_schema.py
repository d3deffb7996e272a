import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from governance.access import acting
from schema_recall.usage.log_entries import LogEntry
from suggestions.actions import add_query_log
from tests.groundbook.console.shop import load, open_proposals, term
from tests.groundbook.console.visiting import signed_in, text_of, url

ORDERS = {"name": "orders"}


def joins_of_orders(company):
    shown = signed_in(company.viewer).get(url("table", "shop"), ORDERS).context["joins"]
    return {each.join.left.table.name: each.join.evidence for each in shown}


def test_the_most_used_undocumented_tables_come_first(shop):
    shop.publish(term("orders", topic="table", table="orders"))
    with acting(shop.admin):
        add_query_log(
            shop.admin,
            "shop",
            [LogEntry("SELECT * FROM refunds", 3), LogEntry("SELECT * FROM orders, customers")],
        )
    undocumented = signed_in(shop.editor).get(url("source", "shop")).context["undocumented"]
    assert [(each.subject.name, each.uses) for each, _ in undocumented] == [("refunds", 3), ("customers", 1)]
    form = signed_in(shop.editor).get(undocumented[0][1]).context["form"]
    assert (form["topic"].value(), form["table"].value()) == ("table", "refunds")


def test_a_table_shows_its_documentation_and_draws_its_joins(shop):
    shop.publish(term("gross", topic="column", table="orders", column="amount", sensitive=True))
    html = text_of(signed_in(shop.viewer).get(url("table", "shop"), ORDERS))
    assert "What gross means." in html
    assert "Sensitive" in html
    assert sorted(re.findall(r'class="edge ([a-z]+)"', html)) == ["declared", "inferred"]


@pytest.mark.parametrize(("verdict", "after"), [("confirm", {"refunds": "approved"}), ("refuse", {})])
def test_a_guessed_join_is_settled_by_a_proposal(shop, verdict, after):
    client = signed_in(shop.editor)
    [guess] = client.get(url("guessed-joins", "shop")).context["joins"]
    for _ in range(2):
        client.post(url("judge-join", "shop"), {verdict: guess.key})
    [proposal] = open_proposals(shop)
    assert "In review" in text_of(client.get(url("source", "shop")))
    assert joins_of_orders(shop) == {"orders": "declared", "refunds": "inferred"}
    shop.approve(proposal)
    assert joins_of_orders(shop) == {"orders": "declared", **after}


def test_a_table_with_an_awkward_name_can_be_opened(company):
    load(company, 'CREATE TABLE "my schema"."a/b.c?d=订单" ("x & y" int);')
    client = signed_in(company.viewer)
    link = re.search(
        r'href="([^"]*/table/[^"]*)"', text_of(client.get(url("source", "shop"), {"search": "订单"}))
    )
    assert "x &amp; y" in text_of(client.get(unescape(link[1])))


def test_a_term_is_no_tables_description_but_a_search_finds_both(shop):
    shop.publish(term("churn", table="customers"))
    shop.publish(term("returns", topic="table", table="refunds", body="Money sent back."))
    client = signed_in(shop.viewer)

    def found(words):
        rows = client.get(url("source", "shop"), {"search": words}).context["rows"]
        return [(each.subject.name, each.is_documented) for each in rows]

    assert (found("churn"), found("money back")) == ([("customers", False)], [("refunds", True)])


def test_tables_of_one_name_show_their_schemas(company):
    load(company, "CREATE TABLE eu.t (id int PRIMARY KEY); CREATE TABLE us.t (id int REFERENCES eu.t);")
    client = signed_in(company.viewer)

    page = client.get(url("table", "shop"), {"schema": "us", "name": "t"})

    assert page.context["title"] == "us.t"
    assert "us.t.id = eu.t.id" in " ".join(strip_tags(text_of(page)).split())
