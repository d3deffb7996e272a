"""From a log to approved entries, through the API, the command and the console."""

import json
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath

import pytest
from click.testing import CliRunner

from governance import actions
from governance.access import acting
from groundbook.cli import main
from interchange.actions import import_files
from interchange.bundle import Bundle, File
from interchange.reading import Options
from knowledge.content import DictionaryEntry, Metric
from suggestions.actions import outlines
from suggestions.models import LoggedQuery
from tests.groundbook.console.shop import fields_in, load, open_proposals
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.groundbook.populated import dump
from tests.suggestions.shop import DDL

PAID = "SELECT SUM(amount) AS revenue FROM orders WHERE status = 'zanzibar'"
REFUNDED = "SELECT SUM(amount) AS refunded FROM refunds"
GROSS = "SELECT SUM(amount) AS revenue FROM orders"


@pytest.fixture
def api(company):
    load(company, DDL)
    return company.api(company.editor)


@pytest.fixture
def send(company, api):
    def send(queries, suggest=True):
        api.call("POST", "sources/shop/query-log", {"queries": queries, "suggest": suggest})
        company.run_jobs()
        return api.call("GET", "suggestions")["items"]

    return send


def keys(items):
    return [each["entry"]["key"] for each in items]


def test_a_log_is_kept_only_where_the_caller_asks(company, send):
    assert send([PAID] * 9, suggest=False) == []
    assert "zanzibar" not in str(dump(company))
    assert send([PAID] * 2) == []
    assert "revenue" in keys(send([PAID]))


def test_a_suggestion_is_served_only_once_it_is_proposed_and_approved(company, api, send):
    first, second = send([REFUNDED] * 4 + [PAID] * 3)
    assert (first["entry"]["key"], first["evidence"]["queries"], first["governs"]) == ("refunded", 4, 4)
    assert api.call("POST", "context", {"question": "Revenue"})["entries"] == []
    assert company.api(company.agent).send("GET", "suggestions").status_code == 403
    assert company.api(company.viewer).send("POST", f"suggestions/{first['id']}/dismiss").status_code == 403

    proposal = api.call("POST", f"suggestions/{second['id']}/propose")
    assert api.send("POST", f"suggestions/{second['id']}/propose").status_code == 404
    assert open_proposals(company)[0].head.reason.endswith("Computed this way in 3 logged queries.")
    company.api(company.reviewer).call("POST", f"proposals/{proposal['id']}/approve", {"revision": 1})
    assert "'zanzibar'" in api.call("POST", "metrics/query", {"metrics": ["revenue"]})["sql"]
    assert [each["id"] for each in send([REFUNDED])] == [first["id"]]


def test_nothing_dismissed_pending_or_approved_comes_back(company, api, send):
    log = [PAID, REFUNDED] * 3
    by_key = {each["entry"]["key"]: each for each in send(log)}
    api.call("POST", f"suggestions/{by_key['revenue']['id']}/dismiss")
    own = company.propose(Metric(key="back", title="Back", table="refunds", expression="sum(refunds.amount)"))
    assert api.call("GET", "suggestions")["items"] == []
    company.approve(own)
    assert keys(send([PAID.replace("revenue", "takings")] * 4 + log)) == ["table.orders_old"]


def test_a_withdrawn_proposal_frees_its_suggestion(api, send):
    [suggestion] = send([PAID] * 3)
    proposal = api.call("POST", f"suggestions/{suggestion['id']}/propose")
    api.call("POST", f"proposals/{proposal['id']}/withdraw")
    assert [each["entry"]["title"] for each in send([PAID])] == ["Revenue"]


def test_a_batch_never_edits_an_entry_that_has_the_same_key(company, api, send):
    ids = [each["id"] for each in send([PAID, REFUNDED] * 3)]
    company.publish(DictionaryEntry(key="revenue", title="About money"))
    assert api.call("POST", "suggestions/propose", {"ids": ids})["proposals"] == {"pending": 2}
    assert {each.entry.key: each.base for each in open_proposals(company)} == {
        "revenue_2": None,
        "refunded": None,
    }


def test_a_metric_that_would_not_join_as_its_queries_do_is_not_suggested(send):
    unjoinable = "SELECT SUM(r.amount) AS odd FROM refunds r, customers c WHERE c.country = 'DE'"
    assert keys(send([unjoinable, PAID] * 3)) == ["revenue"]


def test_a_verified_query_must_agree_with_the_metric_that_it_names(company, send):
    def verified(items):
        return [each["entry"]["title"] for each in items if each["type"] == "verified-query"]

    grouped = [f"{sql} GROUP BY channel".replace("SELECT", "SELECT channel,") for sql in (PAID, GROSS)]
    assert verified(send(grouped * 5)) == []
    paid = {"table": "orders", "expression": "SUM(amount)", "filters": ("status = 'zanzibar'",)}
    company.publish(Metric(key="takings", title="Takings", synonyms=("revenue",), **paid))
    company.run_jobs()
    items = company.api(company.editor).call("GET", "suggestions")["items"]
    assert verified(items) == ["What is revenue by channel, where status = 'zanzibar'?"]


def test_a_dropped_column_takes_its_suggestions(company, api, send):
    send([PAID, REFUNDED] * 3)
    load(company, DDL.replace("status text", "state boolean"))
    company.run_jobs()
    assert keys(api.call("GET", "suggestions")["items"]) == ["refunded"]


def test_values_go_when_their_column_is_marked_sensitive_or_the_log_is_cleared(company, send):
    send([PAID, REFUNDED] * 3)
    company.publish(DictionaryEntry(key="s", title="S", table="orders", column="status", sensitive=True))
    assert "zanzibar" not in str(dump(company))
    assert keys(send([])) == ["refunded"]
    company.api(company.admin).call("DELETE", "sources/shop/query-log")
    assert "refunded" not in str(dump(company))


def test_a_suggestion_is_visible_only_with_its_source(company, api, send):
    [suggestion] = send([PAID] * 3)
    with acting(company.admin) as admin:
        actions.save_team(admin, "finance", [])
        actions.restrict_source(admin, "shop", ["finance"])
    assert api.call("GET", "suggestions")["items"] == []
    assert api.send("POST", f"suggestions/{suggestion['id']}/dismiss").status_code == 404


def test_only_the_most_used_outlines_are_kept(company, send, monkeypatch):
    monkeypatch.setattr(outlines, "MAX_OUTLINES", 3)
    assert keys(send([PAID] * 3 + [f"SELECT {n} FROM refunds" for n in range(9)])) == ["revenue"]
    with acting(company.system):
        assert LoggedQuery.objects.count() == 3


def test_views_dbt_models_and_checked_queries_are_read(company, api):
    load(company, f"{DDL} CREATE VIEW daily AS {PAID}; CREATE TABLE summary (refunded numeric);")
    files = {
        "dbt_project.yml": "name: shop",
        "models/schema.yml": "models: [{name: summary}]",
        "models/summary.sql": "{{ config(meta={'a': 1}) }} "
        "select sum(amount) refunded from {{ ref('refunds') }}"
        "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
    }
    bundle = Bundle("shop", tuple(File(PurePosixPath(name), text.encode()) for name, text in files.items()))
    with acting(company.editor) as editor:
        import_files(editor, bundle, Options(source="shop"))
    receipt = api.call("POST", "context", {"question": "Tax"})["id"]
    for _ in range(3):
        sql = "SELECT SUM(tax) AS taxes FROM orders"
        api.call("POST", "sql/check", {"source": "shop", "sql": sql, "receipt": receipt})
    api.call("POST", "suggestions/draft")
    company.run_jobs()
    found = {
        each["entry"]["key"]: each["evidence"]["origins"] for each in api.call("GET", "suggestions")["items"]
    }
    assert found == {"taxes": {"checked-query": 3}, "revenue": {"view": 1}, "refunded": {"dbt": 1}}


def test_a_disagreement_shows_each_ways_number(company, tmp_path, settings):
    settings.SOURCE_FILES = [str(tmp_path)]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE orders (amount real, status text);"
            "INSERT INTO orders VALUES (1500, 'zanzibar'), (7.5, 'open');"
        )
    api = company.api(company.admin)
    api.call(
        "PUT", "sources/shop/connection", {"url": f"sqlite:///{tmp_path}/shop.db", "agent_queries": True}
    )
    company.run_jobs()
    api.call("POST", "sources/shop/query-log", {"queries": [PAID] * 4 + [GROSS] * 3, "suggest": True})
    company.run_jobs()
    [found] = api.call("GET", "suggestions?type=disagreement")["items"]
    assert [each["total"] for each in api.call("POST", f"suggestions/{found['id']}/numbers")] == [
        1500,
        1507.5,
    ]
    assert "1,507.50" in text_of(signed_in(company.admin).post(url("suggested-numbers", found["id"])))
    assert api.send("POST", f"suggestions/{found['id']}/propose", {"alternative": 2}).status_code == 400
    api.call("POST", f"suggestions/{found['id']}/propose", {"alternative": 1})
    assert open_proposals(company)[0].head.content.filters == ()


def test_a_language_models_wording_is_marked_and_changes_no_sql(company, api, send, model):
    model.reply = '```json\n{"title": "Paid revenue", "body": "What was paid.", "expression": "1"}\n```'
    [found] = send([PAID] * 3)
    assert found["worded_by_model"]
    assert (found["entry"]["title"], found["entry"]["expression"]) == ("Paid revenue", "SUM(amount)")
    assert send([PAID])[0]["worded_by_model"]
    assert len(model.asked) == 1
    api.call("POST", f"suggestions/{found['id']}/propose")
    assert "A language model drafted" in open_proposals(company)[0].head.reason


def test_the_command_lists_proposes_and_dismisses(company, api, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments), "--workspace", "shop"])
        assert result.exit_code == 0, result.output
        return result.stdout

    (tmp_path / "log.sql").write_text(";".join([PAID] * 4 + [REFUNDED] * 3))
    run("source", "log", "shop", tmp_path / "log.sql", "--suggest")
    assert "metric in shop: Revenue" in run("suggestions", "list")
    first, second = (json.loads(line)["id"] for line in run("suggestions", "list", "--json").splitlines())
    assert "Proposed revenue" in run("suggestions", "propose", first[:8], "--user", "shop-editor")
    run("suggestions", "dismiss", second, "--user", "shop-editor")
    assert run("suggestions", "list") == ""


def test_the_console_edits_and_proposes(company, send):
    first, second, third = send([PAID] * 5 + [REFUNDED] * 4 + ["SELECT SUM(tax) AS taxes FROM orders"] * 3)[
        :3
    ]
    client, editor = signed_in(company.editor), url("edit-suggestion", first["id"])
    assert "Computed this way in 5 logged queries." in text_of(client.get(url("suggestions")))
    assert "nothing" in text_of(
        client.post(editor, fields_in(client.get(editor)) | {"expression": "SUM(nothing)"})
    )
    client.post(editor, fields_in(client.get(editor)) | {"title": "Paid revenue", "key": "paid"})
    reply = client.post(url("decide-suggestions"), {"ids": [second["id"], third["id"]], "verdict": "propose"})
    assert "Suggested entries" in text_of(client.get(reply.url))
    assert {each.head.title for each in open_proposals(company)} == {"Paid revenue", "Refunded", "Taxes"}


def test_gaps_are_grouped_by_meaning_and_close_when_answered(company, api):
    company.run_jobs()
    for question in (
        "What is our NPS?",
        "Tell me our NPS",
        "What is our NPS?",
        "Who founded Rome?",
    ):
        api.call("POST", "context", {"question": question})
    api.call("POST", "context", {"question": "Amount of orders by status", "terms": ["orders", "churn"]})

    def gaps(actor):
        return [
            (gap["type"], gap["entry"]["title"], gap["times"])
            for gap in company.api(actor).call("GET", "gaps")["items"]
        ]

    assert gaps(company.admin)[0] == ("question", "What is our NPS?", 3)
    assert {("term", "churn", 1), ("question", "Who founded Rome?", 1)} <= set(gaps(company.editor))
    assert gaps(company.reviewer) == []
    assert "?title=churn" in text_of(signed_in(company.editor).get(url("gaps")))
    company.publish(DictionaryEntry(key="churn", title="Customers lost", synonyms=("Churn",)))
    assert ("term", "churn", 1) not in gaps(company.admin)


def test_a_person_promotes_a_memory_that_they_can_see(company, api):
    note = {"type": "note", "scope": "user", "text": "Tax is in cents.", "source": "shop", "table": "orders"}
    path = f"memories/{api.call('POST', 'memories', note)['id']}/promote"
    assert company.api(company.reviewer).send("POST", path).status_code == 404
    assert company.api(company.agent).send("POST", path).status_code == 403
    assert api.call("POST", path)["state"] == "pending"
    assert api.send("POST", path).status_code == 409
    [proposal] = open_proposals(company)
    assert (proposal.head.body, proposal.head.content.table) == ("Tax is in cents.", "orders")
