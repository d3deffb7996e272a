import re
import shlex
from calendar import day_name
from collections import Counter
from datetime import date
from itertools import takewhile

import httpx2
import pytest
from django.contrib.auth.models import User

from common.errors import ConflictError
from governance import actions, queries
from governance.access import acting
from governance.models import Proposal, Role
from groundbook.demo.loading import ANALYST, MANAGER, OWNER, load_demo
from groundbook.demo.rows import Timeline, generate
from groundbook.demo.tour import tour
from querying.check import check_sql
from querying.metrics import MetricRunRequest, query_metrics
from querying.schemas import CheckRequest
from retrieval.context import build_context
from retrieval.evaluation.actions import evaluate
from retrieval.schemas import ContextRequest, Limits
from schema_recall.queries import address_of
from suggestions.queries import inbox
from tests.fixtures import Api
from tests.governance.knowledge import do
from tests.installation import Installation
from warehouses.querying import run_query

NET_REVENUE = """
    SELECT SUM(CASE WHEN status = 'paid' THEN amount ELSE 0 END
               - (SELECT COALESCE(SUM(r.amount), 0) FROM refunds r WHERE r.order_id = o.id))
    FROM orders_v2 o WHERE customer_id NOT IN (SELECT id FROM customers WHERE is_test)
"""
PAID_ORDERS = """
    SELECT customer_id, amount, placed_at FROM orders_v2
    WHERE status = 'paid' AND customer_id NOT IN (SELECT id FROM customers WHERE is_test)
"""


def rows(actor, source, sql):
    return run_query(address_of(queries.source_named(actor, source)), sql, max_rows=10_000).rows


def sign_ins(text):
    return dict(re.findall(r"(demo-\w+) +password (\w+)", text))


@pytest.mark.system
def test_what_the_command_prints_works(tmp_path):
    with Installation(tmp_path).serving("demo") as running:
        text = "".join(takewhile(lambda line: "Ctrl-C" not in line, running.process.stdout))
        _, _, address, _, bearer, _, content_type, _, body = shlex.split(re.search(r"curl .*", text)[0])
        headers = dict(header.split(": ") for header in (bearer, content_type))
        context = httpx2.post(address, content=body, headers=headers, timeout=60, trust_env=False).json()

    assert "{gross_revenue} - {refunded_amount}" in text
    assert re.search(
        r"passes it, and puts rule.test_accounts .*\n +2\. .*check stops it\.\n +error: .*is_bot",
        text,
        re.DOTALL,
    )
    assert set(sign_ins(text)) == {ANALYST, MANAGER, OWNER}
    assert "net_revenue" in [entry["key"] for entry in context["entries"]]
    assert "orders" not in [table["name"] for table in context["tables"]]


def test_its_metrics_hold_up_and_a_second_run_keeps_changes(db, tmp_path):
    demo = load_demo(tmp_path)
    with acting(demo.owner) as owner:
        assert_metrics_run_and_pass_the_check(owner)
        assert_figures_match_the_story(owner)
        assert_a_period_does_not_distract(owner)
        assert_managers_are_answered(owner)
        assert {each.row.type for each in inbox(owner)} >= {"metric", "disagreement", "join", "codes"}
        [pending] = queries.proposals(owner).filter(state__in=Proposal.OPEN)
        actions.approve(owner, pending.id, pending.head.number)
        made = queries.proposals(owner).count()
    actions.set_password(demo.analyst.member.user, "chosen-by-the-analyst")
    assert_the_manager_sees_one_region(demo)
    assert_dimensions_and_segments_match_the_rows(demo)
    do(demo.owner, actions.remove_member, MANAGER)

    text = tour(load_demo(tmp_path), "http://testserver")

    [(name, password)] = sign_ins(text).items() - {(ANALYST, "changed")}
    assert (name, User.objects.get(username=name).check_password(password)) == (OWNER, True)
    assert "The check stops it." in text
    with acting(owner):
        assert queries.proposals(owner).count() == made
        assert queries.live_version(owner, "gross_revenue").revision.number == 2


def assert_the_manager_sees_one_region(demo):
    manager, analyst = (
        Api(do(demo.owner, actions.issue_token, name, agent="assistant")[1]) for name in (MANAGER, ANALYST)
    )
    by_country = {"metrics": ["net_revenue"], "group_by": ["customers.country"], "run": True}
    everywhere = dict(analyst.call("POST", "metrics/query", by_country)["rows"])
    region = {country: everywhere[country] for country in ("Germany", "UK")}
    assert len(everywhere) == 5
    assert dict(manager.call("POST", "metrics/query", by_country)["rows"]) == region
    [[total]] = manager.call("POST", "metrics/query", {"metrics": ["net_revenue"], "run": True})["rows"]
    assert float(total) == pytest.approx(sum(map(float, region.values())))
    question = {"question": "Which countries are our customers in?"}
    assert "Japan" in analyst.call("POST", "context", question)["text"]
    assert "Japan" not in manager.call("POST", "context", question)["text"]


def assert_dimensions_and_segments_match_the_rows(demo):
    api = Api(do(demo.owner, actions.issue_token, ANALYST, agent="assistant")[1])

    def asked(**request):
        return api.call("POST", "metrics/query", {"metrics": ["paid_orders"], "run": True, **request})["rows"]

    with acting(demo.owner) as owner:
        paid = rows(owner, "shop", PAID_ORDERS)
    weekdays, buyers = Counter(at.weekday() for _, _, at in paid), Counter(each[0] for each in paid)
    sizes = Counter((amount >= 50) + (amount >= 150) for _, amount, _ in paid)
    assert asked(group_by=["order_weekday"]) == [[day_name[day], weekdays[day]] for day in range(7)]
    assert asked(group_by=["order_size"]) == [["Small", sizes[0]], ["Medium", sizes[1]], ["Large", sizes[2]]]
    assert asked(segments=["repeat_customer"]) == [[sum(count for count in buyers.values() if count > 1)]]
    assert 0 < asked(segments=["high_value_customer"])[0][0] < len(paid) / 2
    by_hand = {"source": "shop", "sql": "SELECT COUNT(*) FROM orders_v2 WHERE status = 'paid'"}
    assert api.call("POST", "sql/run", by_hand)["rows"] == [[len(paid)]]
    context = api.call(
        "POST", "context", {"question": "What is net revenue from our VIP customers by weekday?"}
    )
    assert {"net_revenue", "high_value_customer", "order_weekday"} <= {
        each["key"] for each in context["entries"]
    }


def assert_a_period_does_not_distract(owner):
    revenue = build_context(owner, ContextRequest(question="What was our revenue by country last month?"))
    spend = build_context(owner, ContextRequest(question="How much did German customers spend last year?"))
    served = [entry.key for entry in revenue.entries if not entry.pinned]
    assert (served[0], "active_users" in served, spend.status) == ("net_revenue", False, "ok")


def assert_managers_are_answered(owner):
    context = build_context(owner, ContextRequest(question="How much did we make last month?"))
    assert (context.status, context.tables[0].source) == ("ok", "shop")
    assert "net_revenue" in [entry.key for entry in context.entries]
    assert evaluate(owner, Limits()).failures == []


def assert_metrics_run_and_pass_the_check(owner):
    for key in queries.servable(owner).filter(entry__kind="metric").values_list("entry__key", flat=True):
        compiled = query_metrics(owner, MetricRunRequest(metrics=[key], grain="month"))
        request = CheckRequest(source=compiled.source, sql=compiled.sql, metrics=[key])
        assert check_sql(owner, request).findings == [], key
        assert rows(owner, compiled.source, compiled.sql)[-2][-1] > 0, key


def assert_figures_match_the_story(owner):
    net = query_metrics(owner, MetricRunRequest(metrics=["net_revenue"]))
    assert rows(owner, "shop", net.sql) == rows(owner, "shop", NET_REVENUE)
    rates = query_metrics(owner, MetricRunRequest(metrics=["refund_rate"], grain="month"))
    worst_month, _ = max(rows(owner, "shop", rates.sql)[-12:-1], key=lambda row: row[1])
    assert worst_month == queries.live_version(owner, "case.faulty_grinders").content.period_start


def test_the_rows_come_from_the_seed_alone():
    timeline = Timeline(date(2025, 3, 1))
    assert generate(timeline) == generate(timeline)


def test_someone_elses_workspace_named_demo_is_left_alone(db, tmp_path):
    actions.add_workspace("demo")
    with pytest.raises(ConflictError, match="left alone"):
        load_demo(tmp_path)


def test_someone_elses_account_keeps_its_password(company, tmp_path):
    company.hire(OWNER, Role.VIEWER)
    with pytest.raises(ConflictError, match="has an account already"):
        load_demo(tmp_path)
