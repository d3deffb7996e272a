"""Rules and joins shape a metric's number, so they too are what the file says, or visibly not."""

import pytest

from governance import actions
from governance.access import acting
from tests.interchange.helpers import approve_all, bring, edit, live, open_proposals
from tests.interchange.test_origins import served

VIEWS = """
view: orders {
  sql_table_name: orders ;;
  dimension: id { primary_key: yes sql: ${TABLE}.id ;; }
  dimension: status { sql: ${TABLE}.status ;; }
  dimension: customer_id { sql: ${TABLE}.customer_id ;; }
  measure: revenue { type: sum sql: ${TABLE}.amount ;; }
}
view: customers {
  sql_table_name: customers ;;
  dimension: id { primary_key: yes sql: ${TABLE}.id ;; }
}
"""
PAID = "sql_always_where: ${orders.status} = 'paid' ;;"
SAME = "${orders.customer_id} = ${customers.id}"


def project(always=PAID, on=SAME):
    join = f"join: customers {{ relationship: many_to_one sql_on: {on} ;; }}"
    return {"shop.lkml": f"{VIEWS} explore: orders {{ {always} {join} }}"}


def key_of(company, topic):
    [key] = [key for key, content in live(company).items() if getattr(content, "topic", "") == topic]
    return key


def ask(company, **more):
    return company.api(company.viewer).call("POST", "metrics/query", {"metrics": ["revenue"], **more})


def test_a_metric_is_served_only_with_its_rule(shop):
    bring(shop.editor, project(), source="shop")
    waiting = open_proposals(shop)
    others = {each.id: each.head.number for each in waiting if not each.entry.key.startswith("rule")}
    with acting(shop.reviewer):
        actions.approve_batch(shop.reviewer, waiting[0].batch_id, others)
    assert "revenue" not in served(shop)
    bring(shop.editor, project(PAID.replace("paid", "sent")), source="shop")
    assert "revenue" not in served(shop)

    approve_all(shop)
    assert served(shop)["revenue"] == ""
    with acting(shop.admin):
        actions.retire(shop.admin, key_of(shop, "rule"))
    assert "revenue" not in served(shop)

    bring(shop.admin, project(""), source="shop", approve=True)
    assert served(shop)["revenue"] == ""


def test_a_rule_that_is_added_flags_its_metrics_and_withholds_them_if_it_is_rejected(shop):
    bring(shop.admin, project(""), source="shop", approve=True)
    bring(shop.editor, project(), source="shop")
    assert served(shop)["revenue"].startswith("lacks the rule")
    [rule] = [each for each in open_proposals(shop) if each.entry.key.startswith("rule")]
    with acting(shop.reviewer):
        actions.reject(shop.reviewer, rule.id, rule.head.number)
    assert "revenue" not in served(shop)

    bring(shop.admin, project(), source="shop", approve=True, overwrite=True)
    assert served(shop)["revenue"] == ""


def test_an_edited_rule_is_cited_with_the_number(shop):
    bring(shop.admin, project(), source="shop", approve=True)
    assert "divergence" not in ask(shop)["applied"][0]
    edit(shop, rule := key_of(shop, "rule"), required_filter="status <> 'void'")
    reply = ask(shop)
    assert reply["applied"][0]["divergence"] == "differs from lookml:shop in required_filter"
    assert reply["definitions"][0]["divergence"].startswith(f"depends on {rule}")


def test_a_join_that_can_no_longer_be_imported_is_withheld(shop):
    bring(shop.admin, project(""), source="shop", approve=True)
    join = key_of(shop, "join")
    bring(shop.admin, project("", on=SAME.replace("=", ">")), source="shop", approve=True)
    assert join not in served(shop)


@pytest.mark.parametrize(("row", "is_served"), [("Churn,,", False), ("Churn,Lost,Draft", True)])
def test_a_term_that_loses_its_definition_is_withheld_but_a_draft_replaces_nothing(company, row, is_served):
    for line in ("Churn,Left,", row):
        bring(company.admin, {"terms.csv": f"Term,Definition,Status\nLead,Asked,\n{line}\n"}, approve=True)
    assert ("churn" in served(company)) == is_served


def test_an_edited_join_is_cited_with_the_numbers_that_take_it(shop):
    bring(shop.admin, project(""), source="shop", approve=True)
    edit(shop, join := key_of(shop, "join"), join_filter="tier = 'gold'")
    edit(shop, "revenue", synonyms=("sales",))  # until it is approved again, it refuses the changed join
    sql = "SELECT customers.country, MEASURE(revenue) FROM orders GROUP BY 1"
    checked = shop.api(shop.viewer).call("POST", "sql/check", {"source": "shop", "sql": sql})
    for reply in (checked, ask(shop, group_by=["customers.country"])):
        notes = {each["key"]: each["divergence"] for each in reply["definitions"]}
        assert notes == {"revenue": "", join: "differs from lookml:shop in join_filter"}
    assert [each["key"] for each in ask(shop)["definitions"]] == ["revenue"]
