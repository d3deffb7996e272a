"""Sending, reading and forgetting a log, through the API, the command and the console."""

from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.access import acting
from groundbook.cli import main
from interchange import query_logs
from suggestions.actions import logs
from suggestions.models import WaitingQueries
from tests.groundbook.console.shop import load
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.groundbook.populated import dump
from tests.schema_recall.shop import data
from tests.suggestions.shop import DDL

PATH = "sources/shop/query-log"
PAID = "SELECT SUM(amount) AS revenue FROM orders WHERE status = 'zanzibar'"
REFUNDED = "SELECT SUM(amount) AS refunded FROM refunds"


@pytest.fixture
def api(company):
    load(company, DDL.replace("orders_old", "quotes"))
    return company.api(company.editor)


def counts(log):
    return log["used"], log["skipped"], log["pending"]


def suggested(company, api):
    company.run_jobs()
    return {
        each["entry"]["key"]: each["evidence"]["queries"] for each in api.call("GET", "suggestions")["items"]
    }


def test_a_job_reads_a_large_log(company, api, monkeypatch):
    monkeypatch.setattr(logs, "QUERIES_AT_ONCE", 2)
    monkeypatch.setattr(logs, "PART", 2)
    company.run_jobs()

    log = api.call("POST", PATH, {"queries": [{"sql": PAID, "calls": 40}, "VACUUM", REFUNDED, "VACUUM"]})

    assert counts(log) == (0, 0, 4)
    assert api.call("GET", "status")["pending_jobs"]
    assert "zanzibar" not in str(dump(company))
    company.run_jobs()
    log = api.call("GET", f"{PATH}/{log['id']}")
    assert (counts(log), data(company).usage.queries) == ((2, 2, 0), 41)
    assert [(each["code"], each["queries"], each["places"]) for each in log["reasons"]] == [
        ("not-a-query", 2, ["query 2"])
    ]
    with acting(company.system):
        assert not WaitingQueries.objects.exists()


def test_hundreds_of_queries_are_counted_in_the_reply(api):
    queries = [f"SELECT id AS a{n} FROM orders" for n in range(300)] + [f"SELECT {n}" for n in range(2_000)]

    assert counts(api.call("POST", PATH, {"queries": queries})) == (300, 2_000, 0)


def test_a_job_cuts_a_large_script(company, api, monkeypatch):
    for module in (logs, query_logs):
        monkeypatch.setattr(module, "CHARACTERS_AT_ONCE", 100)
    client, script = signed_in(company.admin), f"{PAID};\n" * 3 + "VACUUM"

    client.post(url("query-logs"), {"source": "shop", "pasted": script, "suggest": "on"})

    assert "Used" not in text_of(client.get(url("query-logs")))
    assert suggested(company, api) == {"revenue": 3}
    [log] = api.call("GET", PATH)["items"]
    assert (counts(log), log["reasons"][0]["places"]) == ((3, 1, 0), ["line 4"])


def test_a_join_goes_with_the_last_log_that_has_it(company, api):
    joined = "SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id"
    for log in [api.call("POST", PATH, {"queries": [joined]}) for _ in range(2)]:
        assert [join.left.columns for join in data(company).joins] == [("customer_id",)]
        api.call("DELETE", f"{PATH}/{log['id']}")

    assert not data(company).joins


def test_text_that_no_worker_reads_is_deleted(company, api, monkeypatch):
    monkeypatch.setattr(logs, "CHARACTERS_AT_ONCE", 10)
    monkeypatch.setattr(logs, "LONGEST_WAIT", timedelta(0))
    api.call("POST", PATH, {"queries": [PAID]})

    with acting(company.system) as system:
        logs.abandon_old_logs(system)
        assert not WaitingQueries.objects.exists()

    assert api.call("GET", PATH)["items"][0]["reasons"][0]["code"] == "not-read"


def test_forgetting_one_log_leaves_the_others(company, api):
    first = api.call("POST", PATH, {"queries": [PAID] * 5 + [REFUNDED] * 4, "suggest": True})
    other = company.api(company.reviewer).call("POST", PATH, {"queries": [REFUNDED] * 3, "suggest": True})
    assert suggested(company, api) == {"revenue": 5, "refunded": 7}
    assert api.send("DELETE", f"{PATH}/{other['id']}").status_code == 403

    api.call("DELETE", f"{PATH}/{first['id']}")

    assert "zanzibar" not in str(dump(company))
    assert (suggested(company, api), data(company).usage.queries) == ({"refunded": 3}, 3)


def test_a_log_that_is_forgotten_while_it_is_read_leaves_nothing(company, api, monkeypatch):
    log, read = api.call("POST", PATH, {"queries": [PAID] * 5, "suggest": True}), logs.read_outlines

    def read_and_forget(*arguments):
        api.call("DELETE", f"{PATH}/{log['id']}")
        return read(*arguments)

    monkeypatch.setattr(logs, "read_outlines", read_and_forget)

    assert suggested(company, api) == {}
    assert "zanzibar" not in str(dump(company))


def test_the_command_reads_lists_and_forgets(company, api, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, ["source", *map(str, arguments), "--workspace", "shop"])
        assert result.exit_code == 0, result.output
        return result.output

    (tmp_path / "march.csv").write_text(f"query,calls\n{PAID},5000\nSELECT 1,3\n")

    told = run("log", "shop", tmp_path / "march.csv", "--suggest")

    assert "Used 1 queries and skipped 1." in told
    assert "Skipped 1: It reads no table of this source's catalog. See row 3." in told
    assert suggested(company, api) == {"revenue": 5000}
    run("forget-log", "shop", run("logs", "shop").split()[0])
    assert (run("logs", "shop"), data(company).usage.queries) == ("", 0)


def test_the_console_takes_a_file_or_pasted_text(company, api):
    client, page = signed_in(company.admin), url("query-logs")
    refused = client.post(page, {"source": "shop", "file": SimpleUploadedFile("a.csv", b"a,b\n1,2")})
    assert "no column holds the queries" in text_of(refused)
    assert "Choose a file or paste" in text_of(client.post(page, {"source": "shop"}))

    client.post(page, {"source": "shop", "file": SimpleUploadedFile("a.sql", PAID.encode())})
    client.post(page, {"source": "shop", "pasted": f"{REFUNDED}\r\n" * 3 + "DROP TABLE a", "suggest": "on"})

    assert "Used 3 of 4 queries" in text_of(client.get(page))
    assert suggested(company, api) == {"refunded": 3}
    client.post(url("forget-log", "shop", api.call("GET", PATH)["items"][0]["id"]))
    assert data(company).usage.queries == 1
    client.post(url("forget-all-logs", "shop"))
    assert (data(company).usage.queries, api.call("GET", PATH)["items"]) == (0, [])
