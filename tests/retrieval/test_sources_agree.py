"""Tables, entries and the status agree on the source."""

import pytest

from tests.retrieval.shop import keys, term

CLINIC = """
CREATE TABLE patients (id int PRIMARY KEY, born date, sex text);
CREATE TABLE lab_results (patient_id int REFERENCES patients, taken date, glucose numeric, albumin numeric);
"""
SCHOOL = """
CREATE TABLE students (id int PRIMARY KEY, name text, grade int);
CREATE TABLE enrolments (student_id int REFERENCES students, course text, last_seen date);
"""


@pytest.fixture
def sources(shop):
    shop.define("clinic", CLINIC)
    shop.define("school", SCHOOL)
    return shop


def test_an_entry_brings_its_source_and_the_tables_choose_between_entries(sources):
    sources.publish(
        term("zqx", "ZQX", "A score that we work out once a quarter.", source="clinic"),
        term("lapsed_here", "Lapsed", "Not seen for a year.", source="shop"),
        term("lapsed_there", "Lapsed", "Not seen for a year.", source="school"),
    )

    by_name = sources.ask("What is ZQX?")
    by_tables = sources.ask("How many students in each grade have lapsed?")

    assert (by_name["status"], keys(by_name)) == ("ok", ["zqx"])
    assert {table["source"] for table in by_name["tables"]} == {"clinic"}
    assert keys(by_tables) == ["lapsed_there"]
    assert {table["source"] for table in by_tables["tables"]} == {"school"}
