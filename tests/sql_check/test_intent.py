import pytest

from sql_analysis import find_table, resolve, resolve_expression
from sql_check.analysis.intent import overall, stances_toward
from sql_check.analysis.stance import Stance
from tests.sql_analysis.shop import shop
from tests.sql_check.test_rules import cases

OUTCOMES = {
    "applied": (Stance.SILENT, Stance.EXCLUDES),
    "waived": (Stance.ASKS, Stance.GROUPS),
    "unclear": (Stance.UNCLEAR,),
}


@pytest.mark.parametrize("case", cases("intent"), ids=lambda case: case["filter"])
def test_whether_a_query_is_about_the_rows_that_a_rule_leaves_out(case):
    tables = [find_table(name, shop()) for name in (case["table"], *case.get("applies_to", ()))]
    rule = resolve_expression(case["filter"], tables[0], shop(), other_tables=True)

    def outcome(sql):
        found = resolve(sql, shop())
        assert found.errors == [], sql
        stance = overall(stances_toward([rule], [table.full_name for table in tables], found, shop()))
        return next(name for name, stances in OUTCOMES.items() if stance in stances)

    expected = {sql: name for name in OUTCOMES for sql in case.get(name, ())}
    assert {sql: got for sql in expected if (got := outcome(sql)) != expected[sql]} == {}
