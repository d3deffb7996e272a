"""Approved metrics, joins and rules, as they are met in the API, MCP, the command and the editor."""

import re
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from corrections.content import Correction
from governance.access import acting
from governance.actions import import_reviewed
from groundbook.cli import main
from groundbook.mcp.tools import TOOLS
from knowledge.queries import metric_sql
from schema_recall.actions import SyncOptions, connect_source, put_ddl
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.knowledge import firm
from tests.knowledge.engine import Engine
from tests.knowledge.firm import after_sessions, on_sales
from tests.knowledge.shop import metric
from tests.knowledge.test_joins_and_events import ROWS
from tests.knowledge.test_kinds import entry, inspected, rendered, rewritten

KEYLESS = """
CREATE TABLE region (region_id INTEGER, name TEXT);
CREATE TABLE customer (customer_id INTEGER, region_id INTEGER);
CREATE TABLE sale (sale_id INTEGER, customer_id INTEGER, region_id INTEGER, amount INTEGER);
"""


def stock(company, path, script, rows, entries):
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "sqlite", script)
        import_reviewed(admin, entries, title="Metrics")
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(f"PRAGMA synchronous = OFF; {script}")
    engine = Engine("sqlite", connection)
    engine.fill(rows)
    return engine


@pytest.fixture
def warehouse(company, tmp_path):
    keys = {"takings", "local_takings", "converted_takings", "sessions", "payments", "conversion"}
    metrics = [each for each in firm.METRICS if each.key in keys]
    engine = stock(company, tmp_path / "firm.sqlite", firm.ddl("sqlite"), ROWS, metrics + firm.entries())
    with closing(engine.connection):
        yield engine


def test_a_query_log_does_not_change_a_total(company, tmp_path):
    rows = {
        "region": [(1, "East"), (2, "West")],
        "customer": [(1, 1)],
        "sale": [(1, 1, 1, 10), (2, 1, 2, 90)],
    }
    total = metric("total", table="sale", expression="SUM(amount)")
    engine, api = stock(company, tmp_path / "x.sqlite", KEYLESS, rows, [total]), company.api(company.editor)
    asked = {"metrics": ["total"], "group_by": ["region.name"]}

    before = api.call("POST", "metrics/query", asked)
    log = ["SELECT name, amount FROM sale JOIN region ON region.region_id = sale.region_id"]
    api.call("POST", "sources/shop/query-log", {"queries": log})
    after = api.call("POST", "metrics/query", asked)

    with closing(engine.connection):
        assert engine.rows(before["sql"]) == engine.rows(after["sql"]) == [("East", 10), ("West", 90)]
    assert "is taken to be many-to-one, though no key says so" in after["warnings"][0]


def test_the_api_mcp_and_the_command_give_the_same_top_groups(company, warehouse):
    asked = {
        "metrics": ["converted_takings"],
        "group_by": ["manager.name"],
        "share_of_total": ["converted_takings"],
        "having": [{"metric": "converted_takings", "operator": ">", "value": 40}],
        "order_by": ["-converted_takings"],
        "limit": 1,
    }
    words = "metric converted_takings --by manager.name --share converted_takings"
    words += " --having converted_takings > 40 --order-by -converted_takings --limit 1"

    reply = company.api(company.agent).call("POST", "metrics/query", asked)
    tool = TOOLS["compile_metric"].call(company.agent, asked).structured_content
    command = CliRunner().invoke(main, words.split())

    assert reply["columns"] == ["manager_name", "converted_takings", "converted_takings_share"]
    for sql in (reply["sql"], tool["sql"], command.stdout):
        assert warehouse.rows(sql) == [("Bo", 110, round(110 / 210, 9))]


def test_a_join_path_says_what_it_does_to_the_rows(company, warehouse):
    def way(start, end):
        found = company.api(company.agent).call("GET", f"sources/shop/join-path?start={start}&end={end}")
        return found["outcome"], [effect["rows"] for effect in found["effects"]], found["paths"]

    *to_rates, [[join]] = way("sales", "rates")
    tool = TOOLS["find_join_path"].call(company.agent, {"source": "shop", "start": "phones", "end": "staff"})

    assert to_rates == ["found", ["many-to-one"]]
    assert join["condition"].endswith("AND (sales.sold_on < rates.valid_to OR rates.valid_to IS NULL)")
    assert way("sales", "goods")[:2] == ("found", ["bridge"])
    assert way("sales", "places")[:2] == ("ambiguous", ["many-to-one"] * 2)
    assert way("sales", "sessions")[:2] == ("unreachable", [])
    assert tool.structured_content["outcome"] == "unsound"
    assert "Aggregate each apart" in tool.structured_content["effects"][0]


def test_a_context_gives_a_joins_whole_condition(company, warehouse):
    context = company.api(company.agent).call(
        "POST", "context", {"question": "sales at the rates valid then"}
    )
    assert "sales.currency = rates.currency AND sales.sold_on >= rates.valid_from AND (" in context["text"]


def test_served_sql_has_the_grouping_and_the_range_that_the_metric_needs(company, warehouse):
    local, conversion = (each for each in firm.METRICS if each.key in ("local_takings", "conversion"))
    before = rendered(company, on_sales("x", "SUM(amount)", offset="1 month"))

    prose, sql = rendered(company, local).removesuffix("```").split("```sql")

    assert "Never add it up across `currency`." in prose
    assert warehouse.rows(sql) == [("EUR", 60), ("USD", 40)]
    assert re.search(r"\nFor (\d{4}-\d\d)-01 to \1-\d\d:", before)
    assert "`payments` that follow `sessions` of the same `visitor` within 7 days" in rendered(
        company, conversion
    )


def test_the_editor_shows_a_number_for_each_required_group(company, warehouse, tmp_path):
    with acting(company.admin) as admin:
        connect_source(
            admin, "shop", f"sqlite:///{tmp_path / 'firm.sqlite'}", SyncOptions(agent_queries=True)
        )
    draft = {"key": "local_takings", "title": "Local", "table": "sales", "importance": 3}
    draft |= {"expression": "MAX(amount)", "required_group_by": ["currency"]}

    page = text_of(signed_in(company.editor).post(url("draft-number"), draft))

    assert "<tr><td>EUR</td><td>60</td><td>30</td></tr>" in page


def test_a_metric_refers_to_the_columns_behind_its_roles_and_entities(company, warehouse):
    roles = inspected(company, on_sales("x", "COUNT(*)", filters=["billing.city = manager.name"]))
    events = inspected(company, after_sessions("x", "payments"))

    assert (roles.problems, events.problems) == ((), ())
    assert {"places.city", "staff.name", "staff.manager_id"} < set(map(str, roles.schema_targets))
    assert {"sessions.visitor", "sales.client_id"} < set(map(str, events.schema_targets))
    assert {each.key for each in events.entry_targets} == {"sessions", "payments"}


def test_faulty_roles_entities_and_join_filters_cannot_be_approved(company, warehouse):
    join = {"table": "clients", "join_columns": ["id"], "to_table": "phones", "to_columns": ["client_id"]}
    faults = {
        "no column town": on_sales("x", "COUNT(*)", filters=["billing.town = 'Oslo'"]),
        "no column visitor in sales": after_sessions("x", "payments", conversion_entity=[]),
        "no column kinds": entry(**join, join_filter="kinds = 'home'"),
        "only clients and phones": entry(**join, join_filter="kind = sales.currency"),
        "cannot hold a subquery": entry(**join, join_filter="kind = (SELECT MAX(kind) FROM phones)"),
        "A table is called staff": entry(**join, role="staff"),
    }
    for cause, content in faults.items():
        assert cause in " ".join(problem.message for problem in inspected(company, content).errors)


def test_join_filters_and_entities_follow_renames(company, warehouse):
    renames = {"rates.valid_from": "rates.since", "sales.sold_on": "sales.day", "sales.id": "sales.number"}

    join = rewritten(company, firm.entries()[-1], renames)
    events = rewritten(company, after_sessions("x", "payments", entity=["id"], conversion_entity=[]), renames)

    assert join.join_filter == "sales.day >= since AND (sales.day < valid_to OR valid_to IS NULL)"
    assert (events.entity, events.conversion_entity) == (("id",), ("number",))


def test_a_metrics_check_warns_of_a_deprecated_table_and_of_broken_rules(company, warehouse):
    company.publish(entry("old", table="places", deprecated=True))
    company.publish(entry("priced", table="sales", required_filter="amount > 0"))
    rule = {"check": "use-column", "table": "sales", "avoid": "paid_at", "use": "sold_on"}
    company.publish(Correction(key="dating", title="Date by sold_on", body="Always.", **rule))

    def warnings(expression, **fields):
        found = inspected(company, on_sales("x", expression, **fields))
        assert not found.errors
        return [problem.message for problem in found.problems]

    assert set(warnings("SUM(amount)", filters=["billing.city = 'Oslo'"], time_column="paid_at")) == {
        "places is deprecated. Do not rely on it. See old.",
        "Use sold_on instead of sales.paid_at. See dating.",
    }
    assert warnings("SUM(amount)") == []  # a required filter is put into the SQL


def test_a_formula_requires_a_group_that_only_one_of_its_tables_has(company, warehouse):
    company.publish(metric("units", table="sale_lines", expression="SUM(units)"))
    company.publish(metric("price", formula="{local_takings} / {units}"))

    with acting(company.viewer) as viewer:
        sql = metric_sql(viewer, "price")

    assert warehouse.rows(sql) == [("EUR", 15), ("USD", None)]
