"""The optional language model, played by a local server."""

import json

import pytest

from tests.retrieval.shop import DDL, GROSS, codes, tables

REPLY = '```json\n{"question": "What was refunded?", "terms": ["refund", "downtime", "amount"]}\n```'


@pytest.fixture(autouse=True)
def patient(settings):
    settings.RESTATE_TIMEOUT = 60


def test_the_restatement_is_searched_for_and_kept_on_the_receipt(shop, model):
    model.reply = REPLY

    context = shop.ask("Wie viel haben wir erstattet?", history=["Hallo"])

    assert (context["status"], tables(context)[0], context["unmatched_terms"]) == (
        "ok",
        "refunds",
        ["downtime"],
    )
    receipt = shop.agent.call("GET", f"receipts/{context['id']}")
    assert receipt["question"] == "Wie viel haben wir erstattet?"
    assert receipt["wording"]["restatement"] == "What was refunded?"
    [(_, _, sent)] = model.asked
    assert json.loads(sent["messages"][1]["content"]) == {
        "earlier": ["Hallo"],
        "question": receipt["question"],
    }


def test_it_cannot_word_away_a_withheld_definition(shop, model):
    shop.publish(GROSS)
    shop.define("shop", DDL.replace("placed_at date, amount numeric", "placed_at date"))
    model.reply = REPLY

    assert "broken" in codes(shop.ask("Gross revenue?"))


def test_it_cannot_word_away_a_clash(shop, model):
    shop.publish(GROSS | {"synonyms": ["sales"]}, GROSS | {"key": "sold", "title": "Sales"})
    model.reply = '{"question": "What was gross revenue?", "terms": ["amount"]}'

    assert "conflict" in codes(shop.ask("What were sales?"))


@pytest.mark.parametrize(
    ("reply", "trickles", "cause"),
    [("", False, "status 500"), ("Sure!", False, "not the JSON"), (REPLY, True, "took over 0.2 s")],
)
def test_a_failure_falls_back_with_a_notice(shop, model, settings, reply, trickles, cause):
    model.reply, model.trickles = reply, trickles
    settings.RESTATE_TIMEOUT = 0.2 if trickles else 60

    context = shop.ask("Product prices")

    assert (context["status"], tables(context)[0], codes(context)) == ("ok", "products", ["not-restated"])
    assert cause in context["text"]


def test_it_is_not_asked_by_a_caller_with_terms_or_when_switched_off(shop, model, settings):
    shop.ask("Product prices", terms=["price"])
    settings.RESTATE_TIMEOUT = 0
    shop.ask("Product prices")

    assert model.asked == []
