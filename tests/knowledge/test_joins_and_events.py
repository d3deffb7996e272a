"""Roles, dated joins, required groups, conversions and cohorts, against figures worked out by hand."""

import pytest

from common.errors import InvalidError
from knowledge.compiler.measures import expand, measures_in
from knowledge.periods import Calendar
from schema_recall.joins import build_graph
from sql_analysis import resolve
from sql_check.analysis.keys import Keys
from tests.catalogs import parse_ddl
from tests.knowledge import firm
from tests.knowledge.engine import comparable
from tests.knowledge.firm import after_sessions, on_sales
from tests.knowledge.shop import metric
from tests.knowledge.test_refusals import DIALECTS
from tests.sql_check.checking import findings_on
from tests.sql_check.running import refusals_of
from warehouses.connectors import CONNECTORS

ROWS = {
    "places": [(1, "Oslo"), (2, "Lima")],
    "staff": [(1, None, "Ada"), (2, 1, "Bo"), (3, 2, "Cy")],
    "clients": [(1, "Acme"), (2, "Birch")],
    "phones": [(1, "home", "22"), (1, "work", "33"), (2, "work", "22")],
    "rates": [
        ("EUR", "2024-01-01", "2024-02-01", 2),
        ("EUR", "2024-02-01", None, 3),
        ("USD", "2024-01-01", None, 1),
    ],
    "sales": [
        (1, 1, 3, 1, 2, "EUR", 10, "2024-01-02", "2024-01-02 10:00:00"),
        (2, 1, 2, 1, 1, "EUR", 20, "2024-02-01", "2024-02-01 10:00:00"),
        (3, 2, 1, 2, 2, "USD", 40, "2024-01-12", "2024-01-12 10:00:00"),
        (4, 2, 3, 2, 1, "EUR", 30, "2024-02-29", "2024-02-29 10:00:00"),
    ],
    "goods": [(1, "tea"), (2, "tea"), (3, "jam")],
    "sale_lines": [(1, 1, 1), (1, 2, 1), (1, 3, 1), (2, 1, 1)],
    "sessions": [
        (1, 1, "ad", "2024-01-01 10:00:00"),
        (2, 1, "mail", "2024-01-02 10:00:00"),  # at the moment of sale 1
        (3, 1, "ad", "2024-01-31 10:00:00"),  # in the month before sale 2
        (4, 2, "ad", "2024-01-05 10:00:00"),  # exactly seven days before sale 3
        (5, 3, "mail", "2024-02-10 10:00:00"),
    ],
}
WORK_PHONE = "clients.id = phones.client_id AND phones.kind = 'work'"
FIGURES = {
    "one table in two roles": (
        {"metrics": ["takings"], "group_by": ["billing.city", "sales.shipping_id.city"]},
        [("Oslo", "Lima", 10), ("Oslo", "Oslo", 20), ("Lima", "Lima", 40), ("Lima", "Oslo", 30)],
    ),
    "roles in a definition": ({"metrics": ["home_town"]}, [(60,)]),
    "a key to its own table": (
        {"metrics": ["takings"], "group_by": ["staff.name", "manager.name"]},
        [("Ada", None, 40), ("Bo", "Ada", 20), ("Cy", "Bo", 40)],
    ),
    "a join with a constant, by its role": (
        {"metrics": ["takings"], "group_by": ["home_phone.area", "work_phone.area"]},
        [("22", "33", 30), (None, "22", 70)],
    ),
    "and as a refusal spells it": (
        {"metrics": ["takings"], "group_by": ["phones.area"], "joins": [WORK_PHONE]},
        [("33", 30), ("22", 70)],
    ),
    "a join with a date range": ({"metrics": ["converted_takings"]}, [(20 + 60 + 40 + 90,)]),
    "a count across a bridge, and its share of the distinct total": (
        {"metrics": ["sale_count"], "group_by": ["goods.category"], "share_of_total": ["sale_count"]},
        [("tea", 2, 0.5), ("jam", 1, 0.25), (None, 2, 0.5)],
    ),
    "a metric that is a share": (
        {"metrics": ["takings_part"], "group_by": ["currency"], "grain": "month"},
        [("2024-01-01", "EUR", 0.2), ("2024-01-01", "USD", 0.8), ("2024-02-01", "EUR", 1)],
    ),
    "a share stays inside a required group": (
        {
            "metrics": ["local_takings"],
            "group_by": ["clients.name", "currency"],
            "share_of_total": ["local_takings"],
        },
        [("Acme", "EUR", 30, 0.5), ("Birch", "EUR", 30, 0.5), ("Birch", "USD", 40, 1)],
    ),
    "and only for the formula that requires it": (
        {
            "metrics": ["takings_part", "x"],
            "extra": [metric("x", formula="{takings_part}", required_group_by=["currency"])],
            "group_by": ["clients.name", "currency"],
        },
        [("Acme", "EUR", 0.3, 0.5), ("Birch", "EUR", 0.3, 0.5), ("Birch", "USD", 0.4, 1)],
    ),
    "a filter to one value stands for a required group": (
        {"metrics": ["local_takings"], "filters": [{"column": "sales.currency", "value": "USD"}]},
        [(40,)],
    ),
    "so does a definition's": (
        {"metrics": ["x"], "extra": [metric("x", formula="{local_takings}", filters=["currency = 'EUR'"])]},
        [(60,)],
    ),
    "a conversion belongs to the latest base event in its window": (
        {"metrics": ["conversion"], "group_by": ["channel"], "grain": "month"},
        [("2024-01-01", "ad", 1 / 3), ("2024-01-01", "mail", 1), ("2024-02-01", "mail", 0)],
    ),
    "a filter does not move it to another": (
        {"metrics": ["conversion"], "filters": [{"column": "channel", "value": "ad"}], "end": "2024-01-31"},
        [(1 / 3,)],
    ),
    "a conversion can have to share more than the entity": (
        {
            "metrics": ["x"],
            "extra": [
                after_sessions(
                    "x",
                    "takings",
                    entity=["visitor", "id"],
                    conversion_entity=["client_id", "id"],
                    calculation="count",
                )
            ],
        },
        [(60,)],
    ),
    "cohorts, in periods that have ended": (
        {"metrics": ["retention"], "group_by": ["periods_since"], "grain": "month"},
        [("2024-01-01", 0, 1), ("2024-01-01", 1, 1), ("2024-02-01", 0, 0)],
    ),
    "one period of all cohorts": (
        {"metrics": ["retention"], "filters": [{"column": "periods_since", "value": "0"}]},
        [(2 / 3,)],
    ),
}


@pytest.fixture(scope="module")
def stocked(firm_engine):
    firm_engine.fill(ROWS)
    return firm_engine


@pytest.mark.parametrize(("asked", "expected"), FIGURES.values(), ids=FIGURES)
def test_gives_figures_worked_out_by_hand(stocked, asked, expected):
    assert stocked.rows(firm.compiled(stocked.dialect, **asked).sql) == comparable(expected)


@pytest.mark.parametrize("engine", ["postgres", "duckdb"], indirect=True)
def test_events_with_and_without_a_zone_are_compared_as_moments(engine):
    script = (
        """CREATE TABLE seen (who INT, moment TIMESTAMPTZ); CREATE TABLE bought (who INT, moment TIMESTAMP)"""
    )
    for statement in script.split(";"):
        engine.execute(statement)
    moments = {"seen": ["2024-01-01 12:00+09"] * 2, "bought": ["2024-01-01 03:30", "2024-01-01 02:30"]}
    engine.fill({table: list(enumerate(each)) for table, each in moments.items()})
    extra = [metric(key, table=key, expression="COUNT(*)", time_column="moment") for key in moments]
    extra += [
        metric("x", base_metric="seen", conversion_metric="bought", entity=["who"], conversion_window="1 day")
    ]
    tables = parse_ddl(script, engine.dialect, "shop")

    for zone in ("UTC", "America/New_York"):
        assert engine.metrics(["x"], extra=extra, tables=tables, calendar=Calendar(zone)) == [(0.5,)]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (
            {"group_by": ["phones.area"]},
            f"then `{WORK_PHONE}`. Or write home_phone.column or work_phone.column.",
        ),
        ({"group_by": ["goods.category"]}, "Only a distinct count, a minimum or a maximum"),
        ({"metrics": ["local_takings"]}, "cannot be added up across currency. Add that to group_by"),
        (
            {
                "metrics": ["local_takings"],
                "filters": [{"column": "currency", "operator": "in", "value": ["A", "B"]}],
            },
            "cannot be added up across currency",
        ),
        ({"metrics": ["retention"]}, "cannot be added up across periods_since"),
        (
            {"metrics": ["retention"], "group_by": ["periods_since"], "start": "2024-03-01"},
            "No month has ended",
        ),
        ({"metrics": ["x"], "extra": [after_sessions("x", "local_takings")]}, "requires a grouping"),
        (
            {
                "metrics": ["x"],
                "extra": [on_sales("x", "SUM(rates.rate)", joins=["sales.currency = rates.currency"])],
            },
            "is approved only as `sales.currency = rates.currency AND sales.sold_on >= rates.valid_from",
        ),
        ({"group_by": ["manager." * 61 + "name"]}, "more than 60 joins"),
    ],
)
def test_a_request_with_no_sound_answer_is_told_the_fix(asked, cause):
    with pytest.raises(InvalidError) as caught:
        firm.compiled("postgres", **{"metrics": ["takings"], **asked})
    assert cause in str(caught.value)


def test_a_conversion_whose_window_is_still_open_gets_a_warning():
    def warnings(end):
        return firm.compiled("postgres", ["conversion"], end=end).warnings

    assert warnings("2024-03-07") == ()
    assert warnings("2024-03-08") == (
        "Events of the last 7 days can still convert, so conversion may yet rise.",
    )


def findings(sql, dialect="postgres", **known):
    catalog = firm.catalog(dialect)
    keys = Keys.of(catalog, build_graph(catalog, firm.joins(dialect), infer=False).joins)
    return findings_on(sql, catalog, keys, **known)


def measures_of(keys, extra=()):
    definitions = {each.key: each for each in (*firm.METRICS, *extra)}
    return [measure for key in keys for measure in measures_in(expand(key, definitions))]


@pytest.mark.parametrize("asked", [asked for asked, _ in FIGURES.values()], ids=FIGURES)
def test_compiled_sql_passes_the_sql_check(asked):
    measures = measures_of(asked["metrics"], asked.get("extra", ()))
    sql = firm.compiled("postgres", **asked).sql
    assert findings(sql, measures=measures) == []
    assert refusals_of(sql, firm.catalog("postgres")) == []


@pytest.mark.parametrize("dialect", [each for each in DIALECTS.split() if each != "tsql"])
def test_every_dialects_sql_reads_back_with_all_names_known(dialect):
    requests = [
        {"metrics": ["earned", "conversion"], "grain": "week", "order_by": ["-earned"], "limit": 3},
        {"metrics": ["retention"], "group_by": ["channel", "periods_since"]},
        {"metrics": ["converted_takings", "takings_part"], "group_by": ["work_phone.area", "manager.name"]},
    ]
    for asked in requests:
        query = firm.compiled(dialect, **asked)
        found = resolve(query.sql, firm.catalog(dialect))
        assert (found.problems, tuple(output.name for output in found.outputs)) == ((), query.columns)
        if dialect in {connector.dialect for connector in CONNECTORS.values()}:
            assert refusals_of(query.sql, firm.catalog(dialect)) == []


RATES = "SELECT SUM(amount * rate) FROM sales s JOIN rates r ON r.currency = s.currency"
PHONES = """SELECT SUM(amount) FROM sales JOIN clients c ON c.id = sales.client_id
            JOIN phones p ON p.client_id = c.id"""


@pytest.mark.parametrize(
    ("sql", "rule", "words"),
    [
        (RATES, "incomplete-join", "Join on s.currency = r.currency AND s.sold_on >= r.valid_from AND ("),
        (f"{RATES} AND valid_from <= sold_on", "incomplete-join", "does not test valid_to"),
        (f"{RATES} WHERE sold_on BETWEEN valid_from AND valid_to", None, None),
        (PHONES, "fan-out", "once for each matching row of phones"),
        (f"{PHONES} AND kind = 'home'", None, None),
        ("SELECT 1 FROM clients c, phones p", "no-join-condition", "c.id = p.client_id AND p.kind = 'home'"),
    ],
)
def test_the_sql_check_knows_joins_with_a_constant_or_a_date_range(sql, rule, words):
    found = [(finding.rule, words and words in finding.message) for finding in findings(sql)]
    assert found == ([(rule, True)] if rule else [])


def test_the_sql_check_knows_a_required_grouping():
    measures = measures_of(["local_takings"])

    [finding] = findings("SELECT SUM(amount) FROM sales", measures=measures)

    assert "cannot be added up across currency" in finding.message
    assert findings("SELECT currency, SUM(amount) FROM sales GROUP BY 1", measures=measures) == []
