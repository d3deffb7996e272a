from uuid import uuid4

import pytest

from governance.content import Content
from matching.embedders import load_embedder
from retrieval.entries.documents import Document, Query
from retrieval.entries.index import EntryIndex
from retrieval.entries.matching import match_entries
from retrieval.entries.ranking import EntryHistory, entry_weights, relevant_among, weigh


def document(key, title, body, *synonyms):
    content = Content(kind="dictionary", key=key, title=title, body=body, synonyms=synonyms)
    return Document(uuid4(), uuid4(), content, "\n".join((title, *synonyms, body)))


CARDS = [
    document("gross", "Gross revenue", "What customers paid, before refunds."),
    document("net", "Net revenue", "Gross revenue less refunds.", "revenue"),
    document("ytd", "Year-to-date revenue", "Net revenue since the first of January."),
    document("recurring", "Annual recurring revenue", "Twelve times the fees of all subscriptions.", "ARR"),
    document(
        "active",
        "Active users",
        "Customers with a session in the last 30 rolling days, without bots, staff or test accounts. "
        "It is not a count for a calendar month, and two periods can never be added together.",
    ),
    document("churn", "Churned customer", "Someone who cancelled their subscription."),
    document("mql", "MQL", "A lead that marketing has qualified."),
    document("复购", "复购率", "下单两次以上的客户占比"),
]


@pytest.fixture(scope="module")
def entries():
    vectors = load_embedder().embed([each.gist for each in CARDS])
    return EntryIndex(CARDS, {each.revision_id: vector for each, vector in zip(CARDS, vectors, strict=True)})


def served(question, entries):
    query = Query(question, load_embedder().embed([question])[0])
    return relevant_among(match_entries(query, entries), entry_weights().alone)


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("What was our revenue by country last month?", "net"),
        ("gross revenues in May", "gross"),
        ("ARR by plan", "recurring"),
        ("MQLs by week", "mql"),
        ("How many people stopped subscribing?", "churn"),
        ("上个月的复购率是多少", "复购"),
    ],
)
def test_the_best_entry(entries, question, best):
    assert served(question, entries)[0].document.key == best


def test_a_name_inside_a_longer_name_is_not_named(entries):
    assert [match.document.key for match in served("Gross revenue in May", entries) if match.named] == [
        "gross"
    ]


def test_the_best_of_a_bad_lot_is_not_served(entries):
    assert served("Which volcano erupted last?", entries) == []


def test_each_part_of_an_entrys_history_counts(entries):
    match = served("ARR by plan", entries)[0]
    histories = [
        EntryHistory(successes=9),
        EntryHistory(),
        EntryHistory(days_since_approval=400),
        EntryHistory(days_since_approval=400, imported=True),
        EntryHistory(days_since_approval=400, imported=True, overdue=True),
        EntryHistory(days_since_approval=400, imported=True, overdue=True, failures=9),
    ]

    scores = [weigh(match, history).score for history in histories]

    assert scores == sorted(set(scores), reverse=True)
