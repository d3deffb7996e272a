import pytest
from django.db import connection

from governance.access import acting
from governance.queries import audit_log
from knowledge.content import DictionaryEntry
from querying import preview, sending
from schema_recall.actions import disconnect_source
from schema_recall.models import Connection
from tests.knowledge.shop import metric, on_orders

EDIT = on_orders("gross", "SUM(amount)", filters=["status = 'paid'", "NOT customers.is_test"])


def show(company, draft, by=None, **options):
    body = {"metric": draft.model_dump(), **options}
    return company.api(by or company.editor).send("POST", "metrics/preview", body)


def test_both_definitions_are_run_and_only_the_running_is_recorded(connected):
    live, proposed = show(connected, EDIT, grain="year").json().values()

    assert (live["version"], live["total"], live["series"]) == (
        1,
        1314,
        {"2023-01-01": 100, "2024-01-01": 1214},
    )
    assert (proposed["total"], proposed["series"]) == (306, {"2023-01-01": 100, "2024-01-01": 206})
    with acting(connected.admin) as admin:
        event = audit_log(admin).get(verb="metric.previewed", entry__key="gross")
    assert (event.member, event.entry.key, event.facts) == (
        connected.editor.member,
        "gross",
        {"source": "shop"},
    )


def test_a_new_metric_without_time_has_a_total_alone(connected):
    live, proposed = (
        show(connected, metric("credit", table="customers", expression="SUM(credit)")).json().values()
    )
    assert (live, proposed["total"], proposed["series"]) == (None, 1850, {})
    assert "no time_column" in proposed["notes"][0]


def test_one_definitions_failure_leaves_the_other(connected):
    live, proposed = show(connected, on_orders("gross", "SUM(no_such_function(amount))")).json().values()
    assert live["total"] == 1314
    assert "[unknown-function]" in proposed["error"]


def test_no_transaction_waits_for_the_warehouse(connected, monkeypatch):
    depths, run_query = set(), sending.run_query

    def watched(*arguments, **limits):
        depths.add(len(connection.atomic_blocks))
        return run_query(*arguments, **limits)

    monkeypatch.setattr(sending, "run_query", watched)
    show(connected, EDIT)
    assert depths == {len(connection.atomic_blocks)}  # only the test's own


def test_rows_are_limited(connected, monkeypatch):
    monkeypatch.setattr(preview, "MAX_ROWS", 2)
    proposed = show(connected, EDIT).json()["proposed"]
    assert (len(proposed["series"]), proposed["notes"]) == (2, ["The chart has only the first 2 periods."])


def test_a_slow_query_is_stopped(connected):
    with acting(connected.admin):
        Connection.objects.update(query_seconds=1)
    endless = "id IN (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n)"
    proposed = show(connected, on_orders("slow", "COUNT(*)", filters=[endless])).json()["proposed"]
    assert "1 second" in proposed["error"]


def test_agents_and_viewers_run_nothing(connected):
    assert [show(connected, EDIT, by).status_code for by in (connected.agent, connected.viewer)] == [403, 403]


@pytest.mark.parametrize(
    "expression",
    ["COUNT(*); DELETE FROM orders", "MAX(load_extension('x'))", "MAX((SELECT a FROM unlisted))"],
)
def test_a_draft_that_fails_inspection_is_not_run(connected, expression):
    assert show(connected, on_orders("x", expression)).status_code == 400


def test_a_source_without_a_connection_says_so(connected):
    with acting(connected.admin) as admin:
        disconnect_source(admin, "shop")
    assert "does not run queries" in show(connected, EDIT).json()["proposed"]["error"]


def test_it_is_held_to_all_that_a_query_is(connected):
    rule = {"topic": "rule", "table": "orders", "required_filter": "amount < 200"}
    connected.publish(DictionaryEntry(key="small", title="Small", **rule))
    connected.publish(
        DictionaryEntry(key="credit", title="Credit", table="customers", column="credit", sensitive=True)
    )

    live = show(connected, EDIT).json()["live"]
    secret = show(connected, metric("x", table="customers", expression="MAX(credit)")).json()["proposed"]
    with acting(connected.admin) as admin:
        sent = [event.detail.text for event in audit_log(admin).filter(verb="sql.run")]
        Connection.objects.update(agent_queries=False)

    assert ([each["key"] for each in live["applied"]], 0 < live["total"] < 1314) == (["small"], True)
    assert (secret["total"], "[sensitive-column]" in secret["error"]) == (None, True)
    assert len(sent) == 4
    assert all("SUM(" in sql for sql in sent)
    assert "agent_queries" in show(connected, EDIT).json()["live"]["error"]
