"""What must hold before an agent's answers can be trusted, shown through the public API.

Every test runs twice: on the index as the jobs built it, and after `groundbook reindex` has rebuilt it.
"""

from datetime import timedelta

import psycopg
import pytest
import time_machine
from click.testing import CliRunner
from django.db import connection
from django.utils import timezone

from groundbook.cli import main
from tests.fixtures import Company
from tests.retrieval.shop import ACTIVE, GROSS, Shop, codes, keys, tables, term


@pytest.fixture(params=["as indexed", "after a rebuild"])
def settle(request):
    def settle(shop):
        shop.company.run_jobs()
        if request.param == "after a rebuild":
            rebuild = CliRunner().invoke(main, ["reindex", "--workspace", shop.company.workspace.name])
            assert rebuild.exit_code == 0, rebuild.output

    return settle


def test_known_knowledge_is_recalled_with_its_citation(shop, settle):
    shop.publish(ACTIVE, GROSS | {"owner": "shop-reviewer"})
    settle(shop)

    context = shop.ask("How much did we charge our buyers in total?")

    assert (context["status"], keys(context)[0], tables(context)[0]) == ("ok", "gross_revenue", "orders")
    assert (
        "metric gross_revenue v1 on shop, owned by shop-reviewer, approved by shop-reviewer"
        in context["text"]
    )
    assert "SUM(" in context["entries"][0]["text"]
    cited = shop.agent.call("GET", f"receipts/{context['id']}")["entries"][0]
    assert (cited["key"], cited["version"], cited["approved_by"]) == ("gross_revenue", 1, "shop-reviewer")


def test_a_new_version_wins_and_the_old_stays_auditable(shop, settle):
    shop.publish(ACTIVE)
    then, earlier = timezone.now(), shop.ask("How many active customers are there?")
    shop.publish(ACTIVE | {"body": "Placed an order in the last 90 days."})
    settle(shop)

    today = shop.ask("How many active customers are there?")

    assert [entry["version"] for entry in today["entries"]] == [2]
    assert "90 days" in today["text"]
    assert "30 days" not in today["text"]
    assert "30 days" in shop.ask("How many active customers are there?", as_of=then)["text"]
    assert shop.agent.call("GET", f"receipts/{earlier['id']}")["entries"][0]["version"] == 1
    assert shop.reviewer.call("GET", "entries/active_customer/versions")["count"] == 2


def test_another_workspace_neither_enters_the_ranking_nor_changes_it(shop, rival, settle):
    def ranking():
        context = shop.ask("Gross revenue from active customers")
        receipt = shop.agent.call("GET", f"receipts/{context['id']}")
        return context["text"], [item["score"] for item in receipt["entries"] + receipt["tables"]]

    shop.publish(ACTIVE, GROSS)
    alone = ranking()
    other = Shop(rival, "CREATE TABLE active_customers (id int, gross_revenue numeric)")
    other.publish(*(term(f"rival_{n}", "Active customer revenue", f"Meaning number {n}.") for n in range(3)))
    assert "rival_0" in keys(other.ask("Gross revenue from active customers"))
    settle(shop)

    text, scores = ranking()

    assert text == alone[0]
    assert scores == pytest.approx(alone[1], abs=1e-3)


def test_an_approved_correction_shapes_the_very_next_request(shop, settle):
    shop.publish(GROSS)
    settle(shop)
    correction = shop.propose(
        {
            "kind": "correction",
            "key": "no_cancelled",
            "title": "Cancelled ones do not count",
            "body": "Leave out rows whose status is 'cancelled'.",
            "source": "shop",
            "corrects": ["gross_revenue"],
        }
    )
    assert keys(shop.ask("What was gross revenue in May?")) == ["gross_revenue"]

    shop.approve(correction)  # and no job runs

    assert keys(shop.ask("What was gross revenue in May?")) == ["gross_revenue", "no_cancelled"]


def test_erased_and_expired_entries_leave_no_retrievable_trace(shop, settle):
    tomorrow = timezone.now() + timedelta(days=1)
    shop.publish(
        term("vip", "VIP customer", "Spends over a thousand quatloos."),
        term("promo", "Spring promotion", "Ten zorkmids off each order.", expires_at=tomorrow),
    )
    question = "Which VIP customers used the spring promotion?"
    assert set(keys(shop.ask(question))) == {"vip", "promo"}

    shop.admin.call("DELETE", "entries/vip")
    with time_machine.travel(tomorrow + timedelta(seconds=1)):
        settle(shop)
        contexts = [shop.ask(each) for each in (question, "quatloos", "zorkmids")]

    for context in contexts:
        assert context["entries"] == []
        assert not any(word in str(context) for word in ("quatloos", "zorkmids", "vip"))
    assert contexts[0]["text"].startswith("## Notices\n- promo is withheld. It has expired. Do not improvise")


@pytest.mark.django_db(transaction=True)
def test_a_time_out_gives_an_explicit_lack_of_context(settle, settings):
    shop = Shop(Company("shop"))
    shop.publish(ACTIVE)
    settle(shop)
    settings.CONTEXT_TIMEOUT = 0.1

    with psycopg.connect(**connection.get_connection_params()) as migration:
        migration.execute("LOCK TABLE governance_publication")
        context = shop.ask("How many active customers are there?")

    assert (context["status"], codes(context)) == ("no_context", ["timed-out"])
    assert (context["entries"], context["tables"]) == ([], [])
    assert "do not guess" in context["text"]
    settings.CONTEXT_TIMEOUT = 60
    assert keys(shop.ask("How many active customers are there?")) == ["active_customer"]
