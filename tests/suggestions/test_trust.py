"""Drafts that would mislead: from lost values, against each other, or against what is approved."""

import pytest

from knowledge.content import Metric
from suggestions.drafting.metrics import draft_metrics
from suggestions.drafting.rules import draft_rules, without_contradicted_rules
from tests.groundbook.console.shop import load, open_proposals
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.suggestions.shop import CATALOG, DDL, drafted

GROSS = "SELECT SUM(amount) AS revenue FROM orders"
PAID = f"{GROSS} WHERE status = 'paid'"
USUALLY_PAID = {f"SELECT {each} FROM orders WHERE status = 'paid'": 30 for each in ("id", "tax", "stage")}


@pytest.mark.parametrize(
    ("logged", "history"),
    [("status = 'paid'", "status = $1"), ("valid_to = '9999-12-31'", "valid_to = $1")],
)
@pytest.mark.parametrize("alias", ["revenue", "n"])
def test_a_history_without_values_does_not_disagree_with_a_log(logged, history, alias):
    log = {f"{GROSS} WHERE {logged}": 4, f"{GROSS.replace('revenue', alias)} WHERE {history}": 5000}
    [draft] = drafted(draft_metrics, log)
    assert (draft.type, draft.content.filters, draft.evidence.queries) == ("metric", (logged,), 4)


def test_a_history_still_counts_where_it_has_lost_nothing_that_matters():
    log = {
        "SELECT COUNT(1) AS people FROM customers WHERE NOT is_test": 3,
        "SELECT COALESCE(COUNT($1), $2) AS people FROM customers WHERE NOT is_test AND email = $3": 50,
    }
    [draft] = drafted(draft_metrics, log)
    assert (draft.content.filters, draft.evidence.queries) == (("is_test = FALSE",), 53)


def test_a_way_that_has_lost_a_filter_comes_last():
    log = {f"{GROSS} WHERE status = $1": 5000, PAID.replace("(amount)", "(amount - tax)"): 3}
    [draft] = drafted(draft_metrics, log)
    assert [each.queries for each in draft.evidence.alternatives] == [3, 5000]


def test_a_history_does_not_hide_a_rule():
    [draft] = drafted(draft_rules, USUALLY_PAID | {"SELECT id FROM orders WHERE status = $1": 5000})
    assert draft.evidence.summary == "90 of the 90 queries of orders have this filter."


@pytest.mark.parametrize(
    ("other", "cautions"),
    [
        ("SELECT COUNT(*) AS cancellations FROM orders WHERE status = 'cancelled'", None),
        ("SELECT AVG(CASE status WHEN 'open' THEN 1 ELSE 0 END) AS open_share FROM orders", None),
        ("SELECT COUNT(*) FILTER (WHERE status <> 'paid') AS unpaid FROM orders", None),
        (GROSS, None),
        (PAID, []),
    ],
)
def test_no_rule_contradicts_a_metric_of_its_batch(other, cautions):
    log = USUALLY_PAID | {other: 3}
    [rule], [metric] = drafted(draft_rules, log), drafted(draft_metrics, log)
    kept = list(without_contradicted_rules([metric, rule], [], CATALOG))
    assert [each.evidence.cautions for each in kept[1:]] == ([] if cautions is None else [cautions])


def test_a_rule_names_the_approved_metrics_that_it_would_change():
    approved = Metric(key="revenue", title="Revenue", table="orders", expression="SUM(amount)")
    [rule] = without_contradicted_rules(drafted(draft_rules, USUALLY_PAID), [approved], CATALOG)
    assert rule.evidence.cautions == ["It would also apply to Revenue, computed without it so far."]


def test_a_condition_that_is_always_true_is_no_lost_filter():
    [draft] = drafted(draft_metrics, {f"{GROSS} WHERE $1 = $2": 50})
    assert (draft.evidence.lacks_filter, draft.evidence.cautions) == (False, [])


@pytest.fixture
def send(company):
    load(company, DDL.replace("orders_old", "quotes"))
    api = company.api(company.editor)

    def send(*queries):
        api.call("POST", "sources/shop/query-log", {"queries": queries * 3, "suggest": True})
        company.run_jobs()
        return api.call("GET", "suggestions")["items"]

    return send


def test_a_draft_that_lacks_a_filter_comes_last(send):
    found = send(*[f"{GROSS} WHERE status = $1"] * 9, "SELECT SUM(tax) AS taxes FROM orders")
    assert [(each["entry"]["key"], each["governs"]) for each in found] == [("taxes", 3), ("revenue", 27)]


def test_a_batchs_entries_have_an_owner_and_no_sql_in_their_description(company, send):
    found = send(PAID, "SELECT AVG(amount) AS aov FROM refunds")
    assert "`AVG(amount)` over `refunds`." in [each["computation"] for each in found]
    company.api(company.editor).call("POST", "suggestions/propose", {"ids": [each["id"] for each in found]})
    contents = [each.head.content for each in open_proposals(company)]
    assert {(each.title, each.body, each.owner) for each in contents} == {
        ("Revenue", "", "shop-editor"),
        ("AOV", "", "shop-editor"),
    }


def test_a_log_that_computes_an_approved_name_differently_is_flagged(company, send):
    api, about = company.api(company.editor), {"table": "orders", "time_column": "placed_at", "unit": "EUR"}
    paid = {"expression": "SUM(amount)", "filters": ("status = 'paid'",), "synonyms": ("revenue",)}
    company.publish(Metric(key="takings", title="Takings", body="Paid for.", **paid, **about))
    same = "SELECT SUM(CASE WHEN status = 'paid' THEN amount END) AS revenue FROM orders"
    assert send(PAID, same, f"{GROSS.replace('revenue', 'takings')} WHERE status = $1") == []

    [conflict] = send(GROSS)

    assert (conflict["type"], conflict["evidence"]["approved"]) == ("conflict", "takings")
    assert [each["entry"]["filters"] for each in conflict["evidence"]["alternatives"]] == [[]]
    assert "Propose changing to this" in text_of(signed_in(company.editor).get(url("suggestions")))
    assert api.send("POST", "suggestions/propose", {"ids": [conflict["id"]]}).status_code == 400
    api.call("POST", f"suggestions/{conflict['id']}/propose")
    [proposal] = open_proposals(company)
    changed = proposal.head.content
    assert (proposal.base.title, changed.body, changed.unit, changed.filters) == (
        "Takings",
        "Paid for.",
        "EUR",
        (),
    )
    assert send(GROSS) == []

    [conflict] = send(PAID.replace("(amount)", "(amount - tax)"))
    assert conflict["entry"]["expression"] == "SUM(amount - tax)"


def test_a_further_filter_is_a_conflict_only_where_it_is_the_usual_one(company, send):
    company.publish(Metric(key="revenue", title="Revenue", table="orders", expression="SUM(amount)"))
    assert [each["type"] for each in send(PAID)] == ["conflict"]
    assert send(GROSS, GROSS) == []


def test_a_tools_parentheses_are_no_disagreement():
    by_hand = "SELECT SUM(CASE WHEN channel = 'web' THEN (amount - tax) * 2 END) AS net FROM orders"
    by_hand += " WHERE status = 'paid'"
    by_tool = (
        """SELECT COALESCE(SUM((CASE WHEN (( o."channel" ) = 'web')"""
        """ THEN ((( o.amount ) - ( o.tax )) * 2) END)), 0)"""
        """ AS "orders.net" FROM orders AS o WHERE (( o."status" ) = 'paid')"""
    )

    [draft] = drafted(draft_metrics, {by_hand: 5, by_tool: 5})

    assert (draft.type, draft.content.filters) == ("metric", ("status = 'paid'",))
    assert draft.content.expression == "SUM(CASE WHEN channel = 'web' THEN (amount - tax) * 2 END)"
