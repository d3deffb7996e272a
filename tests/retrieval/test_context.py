from datetime import timedelta
from threading import Event, Lock

import pytest
import time_machine
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from groundbook.cli import main
from matching.embedders import OnnxEmbedder
from matching.tokens import count_tokens
from retrieval import context as context_module
from retrieval.index import loading
from tests.retrieval.shop import ACTIVE, DDL, GROSS, NET, PAYROLL_DDL, REFUNDED, codes, keys, tables, term

TEST_ACCOUNTS = term(
    "no_test_accounts", "Staff accounts", "Never count them.", topic="rule", table="customers"
) | {"required_filter": "NOT is_test"}


def test_tables_come_with_their_bridge_and_joins(shop):
    context = shop.ask("Which product categories do customers in each country buy?", max_tables=4)

    assert set(tables(context)) == {"customers", "orders", "order_lines", "products"}
    assert {(join["condition"], join["cardinality"], join["evidence"]) for join in context["joins"]} == {
        ("orders.customer_id = customers.id", "many-to-one", "declared"),
        ("order_lines.order_id = orders.id", "many-to-one", "declared"),
        ("order_lines.product_id = products.id", "many-to-one", "declared"),
    }
    assert context["tables"][0]["schema"] == ""
    assert (context["status"], context["notices"]) == ("ok", [])
    assert context["tokens"] == count_tokens(context["text"])


def test_a_metric_brings_its_foundations_and_their_tables_and_nothing_else(shop):
    shop.publish(GROSS, REFUNDED, NET, term("sku", "Stock keeping unit", "The warehouse's code for an item."))

    context = shop.ask("What were our takings?")

    assert keys(context) == ["net_revenue", "gross_revenue", "refunded"]
    assert set(tables(context)[:2]) == {"orders", "refunds"}


def test_a_rule_comes_with_its_table_and_only_then(shop):
    shop.publish(TEST_ACCOUNTS)

    assert keys(shop.ask("How many customers live in Germany?")) == ["no_test_accounts"]
    assert keys(shop.ask("What is the average product price by category?", max_tables=1)) == []


def test_pinned_entries_come_first_for_their_own_source(shop):
    shop.define("payroll", PAYROLL_DDL)
    euros = term("euros", "Currency", "Everything is in euros.", topic="convention", pinned=True)
    shop.publish(ACTIVE, euros, euros | {"key": "monthly", "title": "Pay periods", "source": "payroll"})

    assert keys(shop.ask("How many active customers placed orders?")) == ["euros", "active_customer"]
    assert "pinned-overflow" in codes(shop.ask("How many active customers?", token_budget=30))


def test_two_meanings_of_one_name_are_a_conflict_only_within_a_source(shop):
    shop.define("payroll", PAYROLL_DDL)
    shop.publish(ACTIVE, ACTIVE | {"key": "elsewhere", "source": "payroll"})
    assert codes(shop.ask("How many active customers?")) == []

    shop.publish(term("signed_in", "Regular", "Signed in this week.", synonyms=["active customers"]))

    [notice] = shop.ask("How many active customers?")["notices"]
    assert notice["code"] == "conflict"
    assert '"Active customer" has 2 live meanings: active_customer, signed_in' in notice["message"]


def test_an_overdue_entry_is_marked_and_ranked_lower(shop):
    due = timezone.now() + timedelta(days=1)
    shop.publish(ACTIVE | {"key": "a", "review_by": due, "importance": 4}, ACTIVE | {"key": "b"})
    assert keys(shop.ask("active customers")) == ["a", "b"]

    with time_machine.travel(due + timedelta(hours=1)):
        context = shop.ask("active customers")

    assert [(entry["key"], entry["overdue"]) for entry in context["entries"]] == [("b", False), ("a", True)]
    assert "overdue for review" in context["text"]


def test_a_scheduled_version_takes_over_on_its_date_without_a_job(shop):
    start = timezone.now() + timedelta(days=7)
    shop.publish(ACTIVE, ACTIVE | {"body": "Ordered in the last 90 days.", "valid_from": start})
    assert "30 days" in shop.ask("active customers")["text"]

    with time_machine.travel(start + timedelta(seconds=1)):
        assert "90 days" in shop.ask("active customers")["text"]


def test_a_broken_entry_is_withheld_and_the_past_keeps_its_schema(shop):
    shop.publish(GROSS)
    then = timezone.now()
    shop.define("shop", DDL.replace("placed_at date, amount numeric", "placed_at date"))

    today, past = shop.ask("gross revenue of orders"), shop.ask("gross revenue of orders", as_of=then)

    assert keys(today) == []
    assert (today["notices"][0]["code"], today["notices"][0]["key"]) == ("broken", "gross_revenue")
    assert "orders.amount" in today["notices"][0]["message"]
    assert keys(past) == ["gross_revenue"]
    assert "amount" in [column["name"] for column in past["tables"][0]["columns"]]


def test_two_past_moments_each_get_their_own_snapshot(shop):
    earlier = timezone.now()
    shop.define("shop", DDL.replace("price numeric", "price numeric, colour text"))

    texts = [shop.ask("product colour", as_of=moment)["text"] for moment in (earlier, timezone.now())]

    assert ["colour" in text for text in texts] == [False, True]


def test_a_restricted_source_changes_nothing_for_outsiders(shop, company):
    question = "What salary did active customers get paid?"
    shop.publish(ACTIVE)
    before = shop.ask(question)["text"]
    shop.define("payroll", PAYROLL_DDL)
    shop.publish(term("salary", "Salary", "Gross monthly pay.", source="payroll"))
    assert "salaries" in tables(shop.ask(question))

    shop.restrict("payroll", company.reviewer)

    assert shop.ask(question)["text"] == before
    assert (
        shop.agent.send("POST", "context", {"question": question, "sources": ["payroll"]}).status_code == 404
    )
    insider = shop.reviewer.call("POST", "context", {"question": question, "sources": ["payroll"]})
    assert (keys(insider), tables(insider)) == (["salary"], ["salaries"])
    shared = company.api(company.reviewer, agent="helpdesk", shared=True)
    for_editor = shared.call("POST", "context", {"question": question, "on_behalf_of": "shop-editor"})
    assert for_editor["text"] == before


def test_the_dictionary_shapes_the_tables(shop):
    shop.define("payroll", PAYROLL_DDL)
    by_phone = {
        "join_columns": ["phone"],
        "to_source": "payroll",
        "to_table": "salaries",
        "to_columns": ["phone"],
    }
    shop.publish(
        term("by_phone", "Matching people", "Digits only.", topic="join", table="customers", **by_phone),
        term(
            "pay", "Pay", "Confidential.", source="payroll", table="salaries", column="salary", sensitive=True
        ),
    )

    context = shop.ask("List the salary of employees who are also customers, with their country")

    assert "(many-to-one, approved; shop and payroll need separate queries)" in context["text"]
    assert "salary (sensitive)" in context["text"]
    assert "by_phone" in [join["entry"]["key"] for join in context["joins"] if join["entry"]]


def test_joins_are_learned_from_approved_queries(shop):
    sql = "SELECT c.country FROM customers c JOIN products p ON p.title = c.name"
    shop.publish(
        {"kind": "playbook", "key": "q", "title": "Who has a namesake?", "source": "shop", "sql": sql}
    )

    context = shop.ask("Who has a namesake?")

    assert set(tables(context)[:2]) == {"customers", "products"}
    assert "approved-sql" in [join["evidence"] for join in context["joins"]]


def test_questions_about_something_else_are_not_ok(shop, rival):
    shop.publish(ACTIVE, GROSS)

    weak = shop.ask("Who won the Nobel prize for chemistry?")
    empty = rival.api(rival.agent).call("POST", "context", {"question": "How many orders?"})

    assert weak["status"] in ("weak", "no_context")
    assert (keys(weak), "do not guess" in weak["text"]) == ([], True)
    assert (empty["status"], codes(empty)) == ("no_context", ["no-context"])


@pytest.mark.parametrize("fault", ["fails", "hangs"])
def test_words_answer_when_the_embedder_does_not(shop, monkeypatch, settings, caplog, fault):
    shop.publish(ACTIVE, GROSS)
    released = Event()

    def embed(*_):
        if fault == "hangs":
            released.wait()
        raise RuntimeError("out of memory")

    monkeypatch.setattr(OnnxEmbedder, "embed", embed)
    settings.EMBEDDING_TIMEOUT = 0.05
    context = shop.ask("How many active customers are in each country?")
    released.set()

    assert (keys(context)[0], tables(context)[0]) == ("active_customer", "customers")
    assert (context["status"], codes(context)) == ("ok", ["words-only"])
    if fault == "hangs":
        assert [record.exc_info for record in caplog.records if "embedder" in record.getMessage()] == [None]


def test_memories_are_kept_apart_and_labelled(shop):
    shop.agent.call(
        "POST", "memories", {"type": "preference", "scope": "user", "key": "currency", "value": "EUR"}
    )

    context = shop.ask("Total order amount")

    assert [memory["reviewed"] for memory in context["memories"]] == [False]
    assert "EUR" in context["text"].split("## Unreviewed notes from agents")[1]


def test_the_number_of_queries_is_fixed(shop):
    def queries(question):
        shop.ask(question)
        with CaptureQueriesContext(connection) as captured:
            context = shop.ask(question)
        return len(keys(context)), sum("SAVEPOINT" not in str(query["sql"]) for query in captured)

    shop.publish(ACTIVE)
    few = queries("active customers")
    shop.define("payroll", PAYROLL_DDL)
    shop.publish(GROSS, REFUNDED, NET, TEST_ACCOUNTS)
    many = queries("net revenue from active customers, and their salary")

    shop.agent.call("POST", "memories", {"type": "note", "scope": "user", "text": "Refunds arrive late."})

    assert (few, many, queries("active customers")) == ((1, 8), (5, 12), (2, 9))  # SQL needs the rules


def test_bad_requests_name_their_fault(shop):
    for body, field in [
        ({"question": "  "}, "question"),
        ({"question": "x" * 4001}, "question"),
        ({"question": "orders", "token_budget": 0}, "token_budget"),
        ({"question": "orders", "max_tables": 10**30}, "max_tables"),
        ({"question": "orders", "as_of": "0001-01-01T00:00:00+05:00"}, "as_of"),
    ]:
        response = shop.agent.send("POST", "context", body)
        assert (response.status_code, field in response.json()["detail"]) == (400, True)
    for question in ("?", "the", "🙂", "订单", "order " * 660):
        assert shop.ask(question, token_budget=1)["text"] == ""


def test_the_command_prints_the_brief(shop):
    shop.publish(ACTIVE)

    result = CliRunner().invoke(main, ["ask", "How many active customers?", "--token-budget", "200"])

    assert result.stdout.strip() == shop.ask("How many active customers?", token_budget=200)["text"]


def test_an_approval_during_a_request_leaves_no_gap(shop, monkeypatch):
    shop.publish(ACTIVE)
    find = context_module.find

    def find_after_an_approval(*arguments, **options):
        with time_machine.travel(arguments[-1] - timedelta(microseconds=1), tick=False):  # it began earlier
            shop.publish(ACTIVE | {"body": "Redefined."})
        return find(*arguments, **options)

    monkeypatch.setattr(context_module, "find", find_after_an_approval)
    assert keys(shop.ask("How many active customers are there?")) == ["active_customer"]


def test_an_entry_whose_correction_is_withheld_comes_with_a_warning(shop):
    fix = {"kind": "correction", "key": "fix", "title": "Zebra", "body": "Xylophone.", "source": "shop"}
    shop.publish(ACTIVE, fix | {"corrects": ["active_customer"], "sql": "SELECT phone FROM customers"})
    shop.define("shop", DDL.replace("phone text, ", ""))

    context = shop.ask("How many active customers are there?")

    assert [(each["code"], each["key"]) for each in context["notices"]] == [("broken", "fix")]


def test_an_override_is_cited_as_one(shop, company):
    shop.publish(ACTIVE | {"owner": "shop-reviewer"})
    edit = shop.editor.call("POST", "proposals", ACTIVE | {"body": "Redefined."})
    shop.admin.call("POST", f"proposals/{edit['id']}/approve", {"revision": edit["revision"]})

    assert "approved as admin by shop-admin]" in shop.ask("Active customers?")["text"]


def test_a_metrics_time_column_comes_with_its_type(shop):
    shop.publish(GROSS)
    assert "placed_at DATE" in shop.ask("Gross revenue by country")["text"]


def test_rules_follow_their_table_when_it_gains_a_schema(shop):
    shop.publish(TEST_ACCOUNTS)
    for ddl in (DDL, f"SET search_path = public; {DDL}"):
        shop.define("shop", ddl)
        assert shop.agent.call("GET", "sources/shop/table?table=customers")["entries"] == ["no_test_accounts"]
        assert keys(shop.ask("Customers by country")) == ["no_test_accounts"]


def test_a_long_wait_for_the_index_is_refused_plainly(shop, settings, monkeypatch):
    settings.CONTEXT_TIMEOUT = 0.2
    with (lock := Lock()):
        monkeypatch.setitem(loading._loaders, shop.company.workspace.id, lock)
        described, context = shop.agent.send("GET", "sources/shop/table?table=orders"), shop.ask("Orders?")

    assert (described.status_code, "still being loaded" in described.json()["detail"]) == (503, True)
    assert codes(context) == ["timed-out"]


def test_a_table_is_described_a_page_at_a_time_and_paths_are_found(shop):
    shop.publish(GROSS)

    page = shop.agent.call("GET", "sources/shop/table?table=orders&limit=2&offset=2")
    way = shop.agent.call("GET", "sources/shop/join-path?start=customers&end=products")
    typo = shop.agent.send("GET", "sources/shop/table?table=ordrs")

    assert [column["name"] for column in page["table"]["columns"]] == ["placed_at", "amount"]
    assert (page["next_offset"], page["entries"], len(page["joins"])) == (4, ["gross_revenue"], 3)
    assert (way["outcome"], len(way["paths"][0])) == ("found", 3)
    assert (typo.status_code, "Did you mean orders" in typo.json()["detail"]) == (404, True)
