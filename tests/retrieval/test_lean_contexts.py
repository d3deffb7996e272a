"""A context holds what is likely to be used, and a notice only where the agent must act."""

from matching.tokens import count_tokens
from tests.retrieval.shop import DDL, GROSS, codes, keys, tables, term


def test_a_clash_is_raised_only_where_it_is_real_and_the_question_uses_the_name(shop):
    food = GROSS | {"key": "food", "title": "Food revenue"}
    shop.publish(
        food,
        food | {"key": "food_pct", "title": "Food Revenue %"},
        GROSS | {"key": "order_count", "title": "Orders", "synonyms": ["sales"], "expression": "COUNT(*)"},
        term("order", "Order", "A basket that was paid for."),
        GROSS | {"synonyms": ["sales"]},
        GROSS | {"key": "net_sales", "title": "Net sales"},
    )

    for question in ("Food revenue by month", "How many orders?", "Gross revenue", "What were net sales?"):
        assert "conflict" not in codes(shop.ask(question)), question
    assert codes(shop.ask("What were sales?")).count("conflict") == 1

    shop.publish(term("company_food", "Food revenue", "Includes drinks.", source=None))
    assert codes(shop.ask("Food revenue by month")).count("conflict") == 1


def test_a_helper_metric_is_served_only_when_it_is_asked_for(shop):
    part = GROSS | {"key": "margin.part1", "title": "Margin, part 1", "importance": 1}
    margin = {"kind": "metric", "key": "margin", "title": "Margin", "source": "shop"}
    shop.publish(part, margin | {"formula": "{margin.part1} / 2"})

    context = shop.ask("What is our margin?")

    assert (keys(context), [group["kind"] for group in context["map"]].count("metric")) == (["margin"], 0)
    assert keys(shop.ask("What is our margin?", entries=["margin.part1"])) == ["margin.part1", "margin"]


def test_a_rule_comes_only_with_a_likely_table_and_another_says_that_it_has_one(shop):
    rule = {"topic": "rule", "table": "refunds", "required_filter": "amount > 0"}
    shop.publish(term("real_refunds", "Leave out reversals", "They are bookkeeping.", **rule))

    context = shop.ask("How many orders does each customer have?")
    requested = shop.ask("How many orders does each customer have?", tables=["refunds"])

    assert ("refunds" in tables(context), keys(context)) == (True, [])
    assert "- refunds (to use it, first ask for it and its rules)" in context["text"]
    assert keys(requested) == ["real_refunds"]
    assert "first ask for it and its rules" in shop.ask("List the refunds", max_entries=0)["text"]

    shop.define("shop", DDL.replace("amount numeric, refunded_at", "refunded_at"))  # the rule is now withheld
    assert "- refunds (to use it, first" in shop.ask("How many orders does each customer have?")["text"]


def test_the_map_never_outweighs_the_context_and_is_brief_once_the_terms_are_found(shop):
    shop.define(
        "shop",
        DDL + "".join(f"CREATE TABLE sensor_{a}{b}q (v int);" for a in "abcdefgh" for b in "klmnopqrst"),
    )

    def sizes(**options):
        context = shop.ask("Order amount by customer country", **options)
        return [count_tokens(part) for part in context["text"].split("## Map")]

    rest, whole = sizes()
    assert 100 < whole <= max(rest, 200)
    assert sizes(terms=["order amount", "country"])[1] <= 200
