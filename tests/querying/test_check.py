import json
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
import time_machine
from click.testing import CliRunner
from django.utils import timezone

from corrections.content import Correction
from governance import actions
from governance.access import acting
from governance.receipts.actions import write_receipt
from groundbook.cli import main
from knowledge.content import DictionaryEntry, Metric
from schema_recall.actions import put_catalog
from tests.sql_analysis.shop import shop

NO_TESTS = Correction(
    key="no-tests",
    title="Leave out test accounts",
    source="shop",
    check="required-filter",
    table="customers",
    use="NOT is_test",
    severity="error",
)
COUNT = "SELECT count(*) FROM customers"


def check(api, sql, **fields):
    return api.call("POST", "sql/check", {"source": "shop", "sql": sql, **fields})


def rules(api, sql, **fields):
    return [finding["rule"] for finding in check(api, sql, **fields)["findings"]]


def test_a_finding_says_where_and_how_to_mend(agent):
    answer = check(agent, "\nSELECT totl FROM orders")

    assert answer["ok"] is False
    assert answer["findings"] == [
        {
            "rule": "unknown-column",
            "severity": "error",
            "message": "There is no column totl in orders. Did you mean total?",
            "position": {"start": 8, "end": 12, "line": 2, "column": 8},
            "nearest": ["total"],
            "entry": None,
        }
    ]


def test_a_warning_leaves_the_query_ok(agent):
    answer = check(agent, "SELECT sum(total) FROM orders JOIN items ON order_id = id")

    assert answer["ok"] is True
    assert [finding["rule"] for finding in answer["findings"]] == ["fan-out"]


def test_a_rule_is_enforced_from_approval_until_retirement(company, agent):
    proposal = company.propose(NO_TESTS)
    assert rules(agent, COUNT) == []

    company.approve(proposal)
    [finding] = check(agent, COUNT)["findings"]
    assert finding["entry"] == {"key": "no-tests", "version": 1, "title": "Leave out test accounts"}

    with acting(company.admin) as admin:
        actions.retire(admin, "no-tests")
    assert rules(agent, COUNT) == []


def test_hits_are_counted_even_for_a_read_only_token(company, agent):
    company.publish(NO_TESTS)

    check(agent, COUNT)
    check(company.api(company.agent, read_only=True), f"{COUNT} UNION {COUNT}")
    check(agent, f"{COUNT} WHERE is_test")

    assert agent.call("GET", "entries/no-tests/hits")["count"] == 2


def test_an_expired_rule_is_said_to_be_withheld(company, agent):
    tomorrow = timezone.now() + timedelta(days=1)
    company.publish(NO_TESTS.model_copy(update={"expires_at": tomorrow}))

    with time_machine.travel(tomorrow):
        [finding] = check(agent, COUNT)["findings"]
        assert rules(agent, "SELECT 1 FROM orders") == []

    assert (finding["rule"], finding["entry"]["key"]) == ("withheld-rule", "no-tests")


def test_a_rule_whose_column_is_gone_is_said_to_be_withheld(company, agent):
    fields = {"topic": "rule", "table": "customers", "required_filter": "NOT is_test"}
    company.publish(DictionaryEntry(key="real", title="Real customers", source="shop", **fields))
    assert rules(agent, COUNT) == ["required-filter"]

    tables = (replace(t, columns=tuple(c for c in t.columns if c.name != "is_test")) for t in shop().tables)
    with acting(company.admin) as admin:
        put_catalog(admin, replace(shop(), tables=tuple(tables)))

    [finding] = check(agent, COUNT)["findings"]
    assert finding["rule"] == "withheld-rule"
    assert "is_test" in finding["message"]


def test_an_approved_join_is_a_known_key(company, agent):
    sql = "SELECT count(c.id) FROM customers c JOIN visits v ON v.customer_id = c.id"
    assert rules(agent, sql) == []

    join = {"table": "visits", "join_columns": ["customer_id"], "to_table": "customers", "to_columns": ["id"]}
    company.publish(DictionaryEntry(key="visitor", title="Visitor", source="shop", topic="join", **join))

    assert rules(agent, sql) == ["fan-out"]


@pytest.fixture
def metrics(company, agent):
    sums = {"source": "shop", "time_column": "orders.paid_at", "filters": ["orders.status = 'paid'"]}
    company.publish(Metric(key="gross", title="Gross", table="orders", expression="SUM(total)", **sums))
    company.publish(Metric(key="back", title="Refunds", table="refunds", expression="SUM(amount)", **sums))
    company.publish(Metric(key="net", title="Net", source="shop", formula="{gross} - {back}"))
    visits = {"source": "shop", "table": "visits", "time_column": "seen_at"}
    buyers = "COUNT(DISTINCT customer_id)"
    company.publish(Metric(key="active", title="Active", expression=buyers, window="30 days", **visits))
    company.publish(Metric(key="stock", title="Stock", expression="COUNT(*)", balance="last", **visits))


def test_a_named_metric_is_held_to_the_definitions_it_is_built_on(agent, metrics):
    [finding] = check(agent, "SELECT sum(total) FROM orders WHERE status = 'paid'", metrics=["net"])[
        "findings"
    ]

    assert (finding["rule"], finding["entry"]["key"]) == ("metric-mismatch", "back")
    assert rules(agent, "SELECT 1", metrics=["nett"]) == ["unknown-metric"]


def test_compiled_metrics_pass_the_check(agent, metrics):
    monthly = {"grain": "month", "start": "2025-01-01", "end": "2025-06-30"}
    requests = [
        {"metrics": [key], **options} for key in ("net", "active", "stock") for options in ({}, monthly)
    ]
    requests.append({"metrics": ["net", "gross"], "group_by": ["customers.country"], **monthly})

    for request in requests:
        sql = agent.call("POST", "metrics/query", request)["sql"]
        assert check(agent, sql, metrics=request["metrics"])["findings"] == [], sql


def test_checked_sql_is_kept_with_its_receipt(company, agent):
    with acting(company.agent) as asker:
        receipt = write_receipt(
            asker, question="How many?", as_of=None, status="ok", trace={}, revision_ids=[]
        )

    check(agent, "SELECT totl FROM orders", receipt=receipt.id)

    with acting(company.agent):
        kept = list(receipt.checked_sql.values_list("sql", "ok", "rules"))
    assert kept == [("SELECT totl FROM orders", False, ["unknown-column"])]
    body = {"source": "shop", "sql": COUNT, "receipt": receipt.id}
    assert company.api(company.viewer).send("POST", "sql/check", body).status_code == 404


def test_a_hidden_source_looks_absent(company, rival, agent):
    with acting(company.admin) as admin:
        actions.save_team(admin, "finance", [company.reviewer.member.name])
        actions.restrict_source(admin, "shop", ["finance"])

    replies = [
        api.send("POST", "sql/check", {"source": "shop", "sql": COUNT})
        for api in (agent, rival.api(rival.agent))
    ]

    assert [reply.status_code for reply in replies] == [404, 404]
    assert replies[0].json() == replies[1].json()
    assert check(company.api(company.reviewer), COUNT)["ok"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"sql": "SELECT '\0'"}, 400),
        ({"sql": "\ud800"}, 400),
        ({"sql": " " * 100_001}, 400),
        ({"receipt": uuid4()}, 404),
    ],
    ids=["nul", "surrogate", "long", "receipt"],
)
def test_bad_input_is_refused(agent, fields, status):
    assert agent.send("POST", "sql/check", {"source": "shop", "sql": COUNT, **fields}).status_code == status


def test_the_command_points_at_the_fault_and_fails(agent):
    result = CliRunner().invoke(
        main, ["check", "--source", "shop", "--file", "-"], "SELECT\n  totl FROM orders"
    )

    assert result.exit_code == 1
    assert result.output.splitlines()[1:3] == ["  2:3 |   totl FROM orders", "          ^^^^"]


def test_the_command_gives_the_apis_answer(agent):
    result = CliRunner().invoke(
        main, ["check", "--source", "shop", "--json", "SELECT 1 FROM orders, customers"]
    )

    assert result.exit_code == 0
    assert json.loads(result.output) == check(agent, "SELECT 1 FROM orders, customers")


def test_an_admin_raises_a_warning_to_an_error(company, agent):
    admin, asked = (
        company.api(company.admin),
        {"source": "shop", "sql": "SELECT 1 FROM orders WHERE id = NULL"},
    )
    assert agent.call("POST", "sql/check", asked)["ok"]

    assert agent.send("PUT", "sql/rules", {"errors": ["null-comparison"]}).status_code == 403
    assert "null-comparison?" in admin.send("PUT", "sql/rules", {"errors": ["null-compare"]}).json()["detail"]
    admin.call("PUT", "sql/rules", {"errors": ["null-comparison"]})

    assert not agent.call("POST", "sql/check", asked)["ok"]
    listed = agent.call("GET", "sql/rules")["items"]
    assert [each["rule"] for each in listed if each["severity"] == "error"] == ["null-comparison"]
