from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from unittest.mock import patch

import pytest
import time_machine
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string

from governance.access import acting
from governance.actions import erase, import_reviewed
from governance.audit.export import export_period
from governance.receipts.models import Receipt
from governance.receipts.queries import times_served
from retrieval import context as context_module
from retrieval.receipts.retention import apply_retention
from retrieval.receipts.storage import stored_trace
from tests.governance.knowledge import do
from tests.groundbook.populated import dump
from tests.installation import eventually
from tests.retrieval.shop import ACTIVE, GROSS, PAYROLL_DDL, keys, term


def test_a_receipt_says_what_shaped_the_answer_and_why(shop):
    shop.publish(ACTIVE, GROSS)
    context = shop.ask("Gross revenue from active customers", max_entries=1)
    sql = "SELECT SUM(amount) FROM orders"
    shop.agent.call("POST", "sql/check", {"source": "shop", "sql": sql, "receipt": context["id"]})

    receipt = shop.agent.call("GET", f"receipts/{context['id']}")

    [served], [passed_over] = receipt["entries"], receipt["entries_passed_over"]
    assert [served["key"]] == keys(context)
    assert served["score"] >= passed_over["score"]
    assert served["signals"]["name"] > 0
    assert (served["approved_by"], served["basis"]) == ("shop-reviewer", "reviewed")
    assert [table["name"] for table in receipt["tables"]] == [table["name"] for table in context["tables"]]
    assert receipt["tables"][0]["signals"]["vector"] > 0
    assert [(source["name"], source["snapshot_number"]) for source in receipt["sources"]] == [("shop", 1)]
    assert (receipt["member"], receipt["agent"]) == ("shop-editor", "assistant")
    assert [(each["sql"], each["ok"]) for each in receipt["checked_sql"]] == [(sql, True)]


def test_a_receipt_opens_for_its_asker_or_an_admin(shop, company, rival):
    shared = company.api(company.reviewer, agent="helpdesk", shared=True)
    own = shop.ask("How many orders?")["id"]
    for_viewer = shared.call("POST", "context", {"question": "orders", "on_behalf_of": "shop-viewer"})["id"]
    readers = [
        shop.editor,
        shop.admin,
        shop.reviewer,
        company.api(company.viewer),
        shared,
        rival.api(rival.admin),
    ]

    def statuses(receipt):
        return [reader.send("GET", f"receipts/{receipt}").status_code for reader in readers]

    assert statuses(own) == [200, 200, 404, 404, 404, 404]
    assert statuses(for_viewer) == [404, 200, 404, 200, 200, 404]
    assert shared.call("GET", f"receipts/{for_viewer}")["on_behalf_of"] == "shop-viewer"


def test_a_receipt_and_the_past_follow_todays_permissions(shop, company):
    shop.define("payroll", PAYROLL_DDL)
    shop.publish(term("gross_pay", "Monthly pay", "Before tax.", source="payroll"))
    context, then = shop.ask("What is the monthly pay of each employee?"), timezone.now()
    assert keys(context) == ["gross_pay"]

    shop.restrict("payroll", company.reviewer)

    receipt = shop.agent.call("GET", f"receipts/{context['id']}")
    past = shop.ask("What is the monthly pay of each employee?", as_of=then)
    for word in ("payroll", "salaries", "gross_pay"):
        assert word not in f"{receipt} {past}"


def test_a_version_leads_to_the_answers_that_used_it(shop, company):
    shop.publish(ACTIVE)
    first = shop.ask("active customers")
    shop.ask("product prices", max_tables=1)
    shop.publish(ACTIVE | {"body": "Ordered this year."})
    shop.ask("active customers")

    [used] = shop.reviewer.call("GET", "entries/active_customer/receipts?version=1")["items"]

    assert (used["id"], used["member"], used["agent"]) == (first["id"], "shop-editor", "assistant")
    assert "question" not in used
    assert company.api(company.viewer).send("GET", "entries/active_customer/receipts").status_code == 403
    with acting(company.system):
        assert list(times_served(company.system).values()) == [2]


def test_receipts_end_with_their_retention_period(shop, company):
    shop.publish(ACTIVE)
    old = shop.ask("active customers")["id"]
    with time_machine.travel(timezone.now() + timedelta(days=company.workspace.receipt_days + 1)):
        new = shop.ask("active customers")["id"]
        apply_retention(company.system)

    assert [receipt["id"] for receipt in shop.admin.call("GET", "receipts")["items"]] == [new]
    assert shop.admin.send("GET", f"receipts/{old}").status_code == 404


def test_erasing_reaches_receipts_vectors_and_test_questions(shop, company):
    def survey():
        with acting(company.system), connection.cursor() as cursor:
            holding = set()
            for table in connection.introspection.table_names():
                cursor.execute(f"SELECT count(*) FROM {table} t WHERE t::text ILIKE '%quatloo%'")
                holding |= {table} if cursor.fetchone()[0] else set()
            cursor.execute(
                "SELECT (SELECT count(*) FROM retrieval_searchrow), count(*) FROM retrieval_textvector"
            )
            return holding, cursor.fetchone()

    clean = survey()
    shop.publish(
        term("spend", "Quatloo spend", "In quatloos.", topic="column", table="orders", column="amount")
    )
    context = shop.ask("What is the quatloo spend?")
    sql = "SELECT SUM(amount) AS quatloo FROM orders"
    shop.agent.call("POST", "sql/check", {"source": "shop", "sql": sql, "receipt": context["id"]})
    shop.editor.call("POST", "test-questions", {"question": "Quatloos?", "expected_entries": ["spend"]})
    shop.editor.call("POST", "evaluations", {})
    holding, vectors = survey()
    assert {"receipts_receipt", "receipts_checkedsql", "retrieval_testquestion"} <= holding
    assert all(now > before for now, before in zip(vectors, clean[1], strict=True))

    shop.admin.call("DELETE", "entries/spend")
    company.run_jobs()

    assert survey() == clean
    [tombstone] = shop.agent.call("GET", f"receipts/{context['id']}")["entries"]
    assert (tombstone["key"], tombstone["title"], tombstone["erased"]) == ("spend", "", True)


def test_a_receipt_and_an_audit_name_everyone_whose_approval_stood(shop, company):
    first, second = (company.api(company.hire(name, "reviewer")) for name in ("first", "second"))
    shop.admin.call("PUT", "policies/dictionary", {"approvals": 2})
    start, at = timezone.now(), f"proposals/{shop.propose(ACTIVE)['id']}"
    shop.reviewer.call("POST", f"{at}/approve", {"revision": 1})
    first.call("POST", f"{at}/request-changes", {"revision": 1, "comment": "Is it 30?"})
    for reviewer in (first, second):
        reviewer.call("POST", f"{at}/approve", {"revision": 1})
    context = shop.ask("active customers")
    do(company.admin, import_reviewed, [], title="Tidying", retire=["active_customer"])

    [served] = shop.agent.call("GET", f"receipts/{context['id']}")["entries"]
    [audited] = do(company.admin, export_period, start, timezone.now()).definitions

    assert (served["approved_by"], served["approvers"]) == ("second", ["first", "second"])
    assert audited.approvers == ["first", "second"]


SPEND = term("spend", "Quatloo spend", "In quatloos.")
ASKED = {"question": "What is the quatloo spend?", "terms": ["quatloos"]}


def copies(company):
    return {table for table, text in dump(company).items() if "quatloo" in text.lower()}


def test_a_trace_comes_back_as_it_was_stored_and_an_uncompressed_one_too(shop, company, monkeypatch):
    shop.publish(SPEND, ACTIVE, GROSS)
    traces, columns_of = [], context_module.columns_of
    monkeypatch.setattr(context_module, "columns_of", lambda trace: traces.append(trace) or columns_of(trace))
    at = f"receipts/{shop.ask('Gross revenue from active customers, and quatloo spend', max_entries=1)['id']}"
    opened, [trace] = shop.agent.call("GET", at), traces
    passed_over = opened["entries_passed_over"][0]["key"]

    with acting(company.system):
        assert (
            stored_trace(Receipt.objects.get(), {each.revision: each.key for each in trace.entries}) == trace
        )
        whole = trace.model_dump(mode="json", exclude_defaults=True)
        Receipt.objects.update(trace=whole, compressed_trace=b"", passed_over_ids=[])
    assert shop.agent.call("GET", at) == opened

    shop.admin.call("DELETE", f"entries/{passed_over}")
    assert shop.agent.call("GET", at)["question"] == ""


def test_a_trace_that_was_compressed_earlier_still_opens():
    stored = bytes.fromhex("78bb63f373b2c39fcb0c8dd0f399b1492d00bf1110ee")
    trace = stored_trace(Receipt(trace={}, compressed_trace=stored), {})
    assert (trace.token_budget, trace.tokens, trace.milliseconds) == (4000, 12, 34)


def test_sql_that_is_checked_after_an_erasure_is_not_kept(shop, company):
    shop.publish(SPEND)
    receipt, other = shop.agent.call("POST", "context", ASKED)["id"], shop.ask("product prices")["id"]
    shop.admin.call("DELETE", "entries/spend")

    for each, sql in ((receipt, "SELECT 1 AS quatloo"), (other, "SELECT 2")):
        shop.agent.call("POST", "sql/check", {"source": "shop", "sql": sql, "receipt": each})

    assert copies(company) == set()
    assert shop.agent.call("GET", f"receipts/{other}")["checked_sql"][0]["sql"] == "SELECT 2"
    assert shop.agent.call("GET", f"receipts/{shop.ask('orders')['id']}")["question"] == "orders"


class Race:
    """Two pieces of work, each on a connection of its own."""

    def __init__(self):
        self.barrier = Barrier(2, timeout=30)

    def run(self, first, second):
        """The first calls `pause`, which lasts until the second is done or waits for it."""
        with ThreadPoolExecutor(2) as threads:
            running = [threads.submit(self._then_close, first)]
            self.barrier.wait()
            running.append(threads.submit(self._then_close, second))
            eventually(lambda: running[1].done() or self._someone_waits())
            self.barrier.wait()
        for each in running:
            each.result()

    def pause(self):
        self.barrier.wait()
        self.barrier.wait()

    def pausing(self, target, *, before):
        """A patch that pauses before or after the call of a function."""
        real = import_string(target)

        def paused(*arguments, **options):
            if before:
                self.pause()
            result = real(*arguments, **options)
            if not before:
                self.pause()
            return result

        return patch(target, paused)

    def _then_close(self, work):
        try:
            work()
        finally:
            connection.close()

    def _someone_waits(self):
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]


@pytest.mark.django_db(transaction=True)
def test_no_request_in_flight_outlives_an_erasure(shop, company):
    def ask():
        context = shop.agent.call("POST", "context", ASKED)
        assert keys(context) == ["spend"]
        return context["id"]

    def check():
        sql = {"source": "shop", "sql": "SELECT 1 AS quatloo", "receipt": receipt}
        shop.agent.call("POST", "sql/check", sql)

    def erase_spend(then=lambda: None):
        with acting(company.admin) as admin:
            erase(admin, "spend")
            then()

    race = Race()
    for write, request in (("retrieval.context.write_receipt", ask), ("querying.check.attach_sql", check)):
        for paused in ("before writing", "before committing", "the erasure"):
            shop.publish(SPEND)
            receipt = ask()
            assert "receipts_receipt" in copies(company)
            if paused == "the erasure":
                race.run(lambda: erase_spend(then=race.pause), request)
            else:
                with race.pausing(write, before=paused == "before writing"):
                    race.run(request, erase_spend)
            assert copies(company) == set(), (write, paused)
