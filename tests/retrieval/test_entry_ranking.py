from uuid import uuid4

import pytest

from governance.content import Content
from matching.embedders import load_embedder
from retrieval.entries.cards import Card, Query
from retrieval.entries.matching import match_entries
from retrieval.entries.ranking import Standing, relevant_among, weigh
from retrieval.entries.shelf import Shelf


def card(key, title, body, *synonyms):
    content = Content(kind="dictionary", key=key, title=title, body=body, synonyms=synonyms)
    return Card(uuid4(), uuid4(), content, "\n".join((title, *synonyms, body)))


CARDS = [
    card("gross", "Gross revenue", "What customers paid, before refunds."),
    card("net", "Net revenue", "Gross revenue less refunds.", "revenue"),
    card("ytd", "Year-to-date revenue", "Net revenue since the first of January."),
    card("recurring", "Annual recurring revenue", "Twelve times the fees of all subscriptions.", "ARR"),
    card(
        "active",
        "Active users",
        "Customers with a session in the last 30 rolling days, without bots, staff or test accounts. "
        "It is not a count for a calendar month, and two periods can never be added together.",
    ),
    card("churn", "Churned customer", "Someone who cancelled their subscription."),
    card("复购", "复购率", "下单两次以上的客户占比"),
]


@pytest.fixture(scope="module")
def shelf():
    vectors = load_embedder().embed([each.gist for each in CARDS])
    return Shelf(CARDS, {each.revision_id: vector for each, vector in zip(CARDS, vectors, strict=True)})


def served(question, shelf):
    query = Query(question, load_embedder().embed([question])[0])
    return relevant_among(match_entries(query, shelf), len(shelf.cards))


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("What was our revenue by country last month?", "net"),
        ("gross revenues in May", "gross"),
        ("ARR by plan", "recurring"),
        ("How many people stopped subscribing?", "churn"),
        ("上个月的复购率是多少", "复购"),
    ],
)
def test_the_best_entry(shelf, question, best):
    assert served(question, shelf)[0].card.key == best


def test_a_name_inside_a_longer_name_is_not_named(shelf):
    assert [match.card.key for match in served("Gross revenue in May", shelf) if match.named] == ["gross"]


def test_the_best_of_a_bad_lot_is_not_served(shelf):
    assert served("Which volcano erupted last?", shelf) == []


def test_each_part_of_an_entrys_standing_counts(shelf):
    match = served("ARR by plan", shelf)[0]
    standings = [
        Standing(successes=9),
        Standing(),
        Standing(days_since_approval=400),
        Standing(days_since_approval=400, imported=True),
        Standing(days_since_approval=400, imported=True, overdue=True),
        Standing(days_since_approval=400, imported=True, overdue=True, failures=9),
    ]

    scores = [weigh(match, standing, {}).score for standing in standings]

    assert scores == sorted(set(scores), reverse=True)
