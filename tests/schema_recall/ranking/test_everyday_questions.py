"""Short questions in a business's words, which seldom are the schema's."""

from dataclasses import replace

import pytest

from schema_recall.usage.counts import Footprint, tally
from tests.schema_recall.joins.catalogs import catalog, table_name
from tests.schema_recall.ranking.company import HELPDESK
from tests.schema_recall.ranking.questions import read_question

STUDIO = catalog("""
    customer: id* name country account_manager_id>employee
    employee: id* name hired:date
    invoice: id* customer_id>customer issued:date total
    budget: id* department planned
    lesson: id* title level""")


@pytest.mark.parametrize("question", ["Revenue by country", "How much did each client spend?"])
def test_a_word_of_the_trade_finds_the_table_that_keeps_it(ranker, question):
    assert set(ranker.names(question, ranker.index(STUDIO), limit=2)) == {"customer", "invoice"}


def test_a_table_is_found_by_what_a_key_calls_it(ranker):
    names = ranker.names("Which account manager has the most customers?", ranker.index(STUDIO), limit=2)

    assert set(names) == {"customer", "employee"}


def test_a_summary_view_does_not_crowd_out_the_rows_behind_it(ranker):
    (view,) = catalog("invoice_total_by_country: country invoice_total").tables
    view = replace(view, kind="view", definition="SELECT country, sum(total) FROM invoice GROUP BY country")
    studio = ranker.index(replace(STUDIO, tables=(*STUDIO.tables, view)))

    probabilities = {r.table.name: r.score for r in ranker.rank("Invoice total by country", studio).tables}

    assert (probabilities[view.name], probabilities["invoice"]) == pytest.approx((0.5, 0.5), abs=0.15)
    assert "customer" in probabilities


@pytest.mark.parametrize("question", ["Monthly signups", "Signups per week", "The signups trend"])
def test_a_grain_asks_for_a_date_and_is_no_subject(question):
    words = read_question(question, None).words

    assert "date" in [word.text for word in words]
    assert [word.text for word in words if word.is_plain] == ["signups"]


def test_a_paraphrase_is_answered_with_confidence_and_another_subject_is_not(semantic_ranker):
    sources = semantic_ranker.index(STUDIO), semantic_ranker.index(HELPDESK)

    assert semantic_ranker.rank("Monthly revenue", *sources).confidence > 0.5
    assert semantic_ranker.rank("Monthly rainfall", *sources).confidence < 0.5


def test_a_popular_table_only_wins_ties(ranker):
    usage = tally([(Footprint((table_name("invoice"), table_name("customer"))), 500)])

    ranking = ranker.rank("Lessons by level", ranker.index(STUDIO, usage=usage), limit=8)

    assert [ranked.table.name for ranked in ranking.tables if ranked.score > 0.1] == ["lesson"]


def test_raw_and_staging_tables_yield_to_the_mart_without_any_lineage(ranker):
    layers = catalog("""
        app.lesson: id title level
        staging.stg_app__lesson: lesson_id title level
        marts.app__lessons_enhanced: lesson_id title level teacher room pupils
        app.room: id floor""")

    assert ranker.names("Lessons by level", ranker.index(layers))[0] == "marts.app__lessons_enhanced"
    assert ranker.names("Staging lessons", ranker.index(layers))[0] == "staging.stg_app__lesson"
