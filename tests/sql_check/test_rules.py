from pathlib import Path

import pytest
import yaml

from corrections.content import Correction
from corrections.drafting import with_drafted_rule
from corrections.rules import rule_of
from knowledge.compiler.measures import expand, measures_in
from knowledge.content import DictionaryEntry, Metric
from knowledge.notes import note_for
from schema_recall.joins import build_graph
from sql_analysis import resolve
from sql_check.analysis.keys import Keys
from sql_check.pipeline import Knowledge, analyse
from tests.catalogs import parse_ddl
from tests.sql_analysis.shop import DDL, shop
from tests.sql_check.checking import findings_on

KEYS = Keys.of(shop(), build_graph(shop(), [], infer=False).joins)


def cases(name):
    return yaml.safe_load((Path(__file__).parent / "cases" / f"{name}.yaml").read_text())


def findings(sql, dialect="postgres", **known):
    return findings_on(sql, shop(dialect), KEYS, **known)


def rule(check, table, use, avoid=None, **more):
    fields = {"check": check, "table": table, "use": use, "avoid": avoid, "severity": "error"}
    return rule_of(Correction(key="rule", title="Rule", **fields, **more), shop())


def note(**fields):
    return note_for(DictionaryEntry(key="note", title="Note", source="shop", **fields), 1, {"shop": shop()})


@pytest.mark.parametrize(
    ("expected", "sql"), [(k, sql) for k, queries in cases("joins").items() for sql in queries]
)
def test_joins_and_values(expected, sql):
    found = findings(sql, has_nulls=lambda column: True)

    assert {finding.rule for finding in found} == {expected} - {"clean"}
    assert all(finding.severity == "warning" and finding.position for finding in found)


@pytest.mark.parametrize(("has_nulls", "warned"), [(True, 2), (None, 1), (False, 0)])
def test_a_warning_about_nulls_follows_the_evidence(has_nulls, warned):
    sql = (
        "SELECT count(*) FROM orders o JOIN customers c ON c.id = o.customer_id "
        "WHERE o.id NOT IN (SELECT customer_id FROM visits)"
    )

    found = findings(sql, has_nulls=lambda column: has_nulls)

    assert [each.rule for each in found] == ["not-in-nullable", "nullable-join"][:warned]


def test_a_bad_join_is_told_the_known_one():
    [finding] = findings("SELECT 1 FROM orders o, customers c", "sqlite")

    assert "Join on o.customer_id = c.id." in finding.message


def test_a_value_is_told_its_stored_spelling_where_case_matters():
    sql = "SELECT 1 FROM customers WHERE country = 'usa'"

    assert [finding.nearest for finding in findings(sql)] == [("'USA'",)]
    assert findings(sql, "mysql") == []


@pytest.mark.parametrize(
    ("table", "condition", "sql", "severities"),
    [
        (case["table"], case["filter"], sql, severities)
        for case in cases("filters")
        for outcome, severities in {"passes": [], "errors": ["error"], "warns": ["warning"]}.items()
        for sql in case.get(outcome, ())
    ],
)
def test_required_filters(table, condition, sql, severities):
    found = findings(sql, rules=[rule("required-filter", table, condition)])

    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize("case", cases("drafts"), ids=lambda case: case["right"])
def test_drafts_a_rule_where_there_is_one(case):
    report = Correction(
        key="c", title="C", body=case.get("says", ""), wrong_sql=case["wrong"], sql=case["right"]
    )

    drafted = with_drafted_rule(report, shop())

    assert [drafted.check, drafted.table, drafted.avoid, drafted.use] == case.get("rule", [None] * 4)
    assert drafted.only_in == case.get("only_in")


def test_a_query_that_names_both_columns_knows_the_difference():
    rules = [rule("use-column", "orders", "net_total", avoid="total")]

    assert findings("SELECT sum(total) - sum(net_total) FROM orders", rules=rules) == []
    assert findings("SELECT total FROM old_orders", rules=rules) == []
    assert findings("SELECT x.total FROM (SELECT * FROM orders) x", rules=rules)[0].rule == "use-column"


@pytest.mark.parametrize(
    ("sql", "is_flagged"),
    [
        ("SELECT avg(total) FROM orders", True),
        ("SELECT sum(x) FROM (SELECT total * 2 AS x FROM orders) o", True),
        ("SELECT total FROM orders", False),
        ("SELECT count(*) FROM orders WHERE total > 100", False),
    ],
)
def test_a_column_can_be_wrong_in_one_place_only(sql, is_flagged):
    narrow = rule("use-column", "orders", "net_total", avoid="total", only_in="aggregates")

    assert narrow.flags(resolve(sql, shop())) == is_flagged


def test_rules_are_alike_by_meaning():
    first = rule("required-filter", "customers", "NOT is_test")

    assert first.is_like(rule("required-filter", "customers", "customers.is_test = 0"))
    assert not first.is_like(rule("required-filter", "customers", "NOT is_test AND deleted_at IS NULL"))
    assert not first.is_like(rule("use-table", "customers", "visits"))
    single = rule("required-filter", "items", "quantity = 1")
    assert not single.is_like(rule("required-filter", "items", "quantity <> 0"))


@pytest.mark.parametrize(
    ("metric", "sql", "words"),
    [
        (case["metric"], sql, words)
        for case in cases("metrics")
        for sql, words in (dict.fromkeys(case["same"]) | case["different"]).items()
    ],
)
def test_metrics(metric, sql, words):
    measures = measures_in(expand("m", {"m": Metric(key="m", title="M", **metric)}))

    messages = [finding.message for finding in findings(sql, measures=measures)]

    assert [words in message for message in messages] == ([True] if words else []), messages


@pytest.mark.parametrize(
    ("formula", "sql", "messages"),
    [
        ("{gross} / {count}", "SELECT avg(total) FROM orders", []),
        (
            "{gross} - {refunded}",
            "SELECT sum(x) FROM (SELECT total AS x FROM orders UNION ALL SELECT -amount FROM refunds) u",
            [],
        ),
        (
            "{gross} / {visitors}",
            "SELECT sum(total) / max(n) FROM orders JOIN (SELECT customer_id, count(*) n FROM visits "
            "GROUP BY 1) v USING (customer_id) WHERE paid_at > '2024-01-01'",
            ["visitors is dated by seen_at, but this query uses paid_at."],
        ),
    ],
)
def test_formulas(formula, sql, messages):
    parts = {
        "m": {"formula": formula},
        "gross": {"table": "orders", "expression": "SUM(total)", "time_column": "paid_at"},
        "count": {"table": "orders", "expression": "COUNT(*)"},
        "refunded": {"table": "refunds", "expression": "SUM(amount)"},
        "visitors": {"table": "visits", "expression": "COUNT(*)", "time_column": "seen_at"},
    }
    metrics = {key: Metric(key=key, title=key, **fields) for key, fields in parts.items()}

    found = findings(sql, measures=measures_in(expand("m", metrics)))

    assert [finding.message for finding in found] == messages


@pytest.mark.parametrize(
    ("sql", "flagged"),
    [
        ("SELECT lower(email) FROM customers", True),
        ("SELECT * FROM (SELECT * FROM customers) c", True),
        ("SELECT * FROM customers UNION SELECT * FROM customers", True),
        ("SELECT to_json(c) FROM customers c", True),
        ("SELECT name FROM (SELECT * FROM customers) c", False),
        ("SELECT count(*) FROM customers", False),
        ("SELECT * EXCLUDE (email) FROM customers", False),
    ],
)
def test_sensitive_columns(sql, flagged):
    found = findings(sql, notes=[note(table="customers", column="email", sensitive=True)])

    assert [finding.rule for finding in found] == ["sensitive-column"] * flagged


def test_the_values_of_a_sensitive_column_are_never_listed():
    notes = [note(table="customers", column="country", sensitive=True)]

    [finding] = findings("SELECT 1 FROM customers WHERE country = 'usa'", notes=notes)

    assert finding.rule == "sensitive-column"


def test_a_deprecated_table_is_told_its_replacement():
    notes = [note(table="old_orders", deprecated=True, replaced_by="orders")]

    [finding] = findings("SELECT 1 FROM old_orders", notes=notes)

    assert (finding.rule, finding.nearest, finding.key) == ("deprecated-table", ("orders",), "note")


def test_a_query_too_complex_to_judge_does_not_get_past_an_error_rule():
    doubling = ", ".join(f"t{n + 1} AS (SELECT a + a AS a FROM t{n})" for n in range(40))
    sql = f"WITH t0 AS (SELECT total AS a FROM orders), {doubling} SELECT a FROM t40 WHERE a > 1"
    positive = rule("required-filter", "orders", "total > 0")

    [finding] = findings(sql, rules=[positive, rule("use-table", "old_orders", "orders")])

    assert (finding.rule, finding.severity) == ("too-complex", "error")
    assert positive.flags(resolve(sql, shop())) is None


def test_a_wide_report_is_checked_in_full():
    sums = ", ".join(f"sum(o.total * {n}), count(*)" for n in range(100))
    joins = " ".join(f"LEFT JOIN customers c{n} ON c{n}.id = o.customer_id" for n in range(30))
    sql = f"SELECT o.status, {sums} FROM orders o {joins} JOIN items i ON i.order_id = o.id GROUP BY 1"

    found = findings(sql, rules=[rule("required-filter", "orders", "total > 0")])

    assert [finding.rule for finding in found] == ["required-filter", "fan-out"]


def test_one_value_of_a_joined_table_repeats_rows_unless_a_key_says_otherwise():
    tags = "CREATE TABLE tags (id INT PRIMARY KEY, order_id INT REFERENCES orders (id), tag TEXT{})"

    def is_warned(aggregate, condition, key=""):
        catalog = parse_ddl(DDL + tags.format(key), "sqlite", "shop")
        known = Knowledge(catalog, Keys.of(catalog, build_graph(catalog, [], infer=False).joins))
        sql = f"SELECT {aggregate} FROM orders o JOIN tags t ON t.order_id = o.id WHERE {condition}"
        return bool(analyse(resolve(sql, catalog), known))

    assert not is_warned("count(o.id)", "tag = 'gift'", ", UNIQUE (order_id, tag)")
    assert is_warned("count(o.id)", "tag = 'gift'")
    assert is_warned("count(o.id)", "tag IN ('gift', 'rush')")
    assert is_warned("sum(o.total)", "tag = 'gift'")


@pytest.mark.parametrize(("condition", "use"), [("fiscal_year = 2024", None), ("is_this_year = 1",) * 2])
def test_a_period_that_is_stored_as_a_number_is_not_drafted(condition, use):
    catalog = parse_ddl("CREATE TABLE sales (fiscal_year INT, is_this_year INT)", "sqlite", "shop")
    wrong = "SELECT count(*) FROM sales"
    report = Correction(key="c", title="C", wrong_sql=wrong, sql=f"{wrong} WHERE {condition}")

    assert with_drafted_rule(report, catalog).use == use
