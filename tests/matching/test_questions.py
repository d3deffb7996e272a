"""Questions as people type them."""

import pytest

from matching.periods import depends_on_calendar
from matching.rewriting import QuestionRewriter
from matching.subjects import subject, turns_continued
from matching.thesaurus import general_thesaurus, look_up
from matching.words import stem


@pytest.mark.parametrize(
    ("typed", "rewritten"),
    [
        ("revnue per custmer", "revenue per customer"),
        ("tickets by prio", "tickets by priority"),
        ("AOV ytd", "aov average order value year to date"),
        ("How did the top line look?", "How did the revenue look?"),
        ("CAR by region", "car cash at risk by region"),
        ("the fastest car", "the fastest car"),
        ("orders of 'custmer' and Custmer Ltd", "orders of 'custmer' and Custmer Ltd"),
        ("rainfall in 東京", "rainfall in 東京"),
        ("qty shipped", "qty shipped"),  # the workspace's own spelling
    ],
)
def test_a_question_is_rewritten_in_the_workspaces_words(typed, rewritten):
    rewriter = QuestionRewriter(
        general_thesaurus(), ["Average order value", "Cash at risk"], ["priority", "qty"]
    )

    assert rewriter.rewrite(typed) == rewritten


def test_a_workspaces_definitions_override_and_extend_the_general_words():
    general = general_thesaurus()
    own = general.with_definitions([["Attrition", "turnover"], ["Pipe"], ["Box", "crate"]])

    assert stem("revenue") in look_up("turnover", general.synonyms)["turnov"]
    assert look_up("turnover of crates", own.synonyms) == {"turnov": (stem("attrition"),), "crate": ("box",)}
    assert look_up("turnover", own.stored_as) == {}
    assert (general.replace("pipe"), own.replace("pipe")) == ("pipeline", "pipe")


@pytest.mark.parametrize(
    ("typed", "about"),
    [
        ("hey can you pull refunds last 30 days pls", "refunds"),
        ("signups 3 May 2024 vs Q1", "signups vs"),
        ("who may approve", "who may approve"),
        ("last month", "last month"),
    ],
)
def test_dates_and_filler_are_not_the_subject(typed, about):
    assert subject(typed) == about


@pytest.mark.parametrize(
    ("question", "continues"),
    [
        ("and by region?", True),
        ("what about 2023", True),
        ("Which of those are late?", True),
        ("who signed each?", True),
        ("last year?", True),
        ("How many tickets are open?", False),
        ("And how many tickets are open?", False),
        ("For May, what was churn?", False),
        ("In which country do we have the most customers?", False),
        ("From which supplier did we buy most?", False),
        ("In 2023 how many tickets were opened?", False),
        ("For each customer, list the orders", False),
        ("Which customers live in the same city?", False),
        ("Who are our suppliers, and where are they?", False),
        ("In Germany, top customers by revenue", False),
        ("For each region show total sales", False),
        ("In 2023 who sold the most bikes?", False),
        ("For customers in France what's the average basket?", False),
        ("How many customers bought shoes but returned them?", False),
        ("How long does it take to close a ticket?", False),
        ("Which customers pay by card instead of cash?", False),
        ("Revenue as well as cost by month", False),
        ("Do customers with coupons spend more than those who have none?", False),
        ("Which customers changed their address?", False),
        ("What are their names?", True),
        ("Who manages it?", True),
        ("Exclude refunds", True),
        ("Sort by revenue", True),
        ("margin instead of revenue", True),
        ("for Germany, France and Spain", True),
        ("in which country?", True),
        ("In which country do most of them live?", True),
        ("only customers who have paid", True),
        ("same for Germany", True),
    ],
)
def test_only_a_follow_up_keeps_the_earlier_subject(question, continues):
    history = ["Headcount by team", "What was revenue?", "by month"]

    assert turns_continued(question, history) == (history[1:] if continues else [])


def test_only_a_question_about_a_time_needs_the_calendar():
    questions = ["Sales last quarter", "Monthly sales", "Overdue invoices", "Sales by country"]

    assert list(map(depends_on_calendar, questions)) == [True, True, True, False]
