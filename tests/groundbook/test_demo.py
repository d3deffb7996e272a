import json
import re
import shlex
from datetime import date

import pytest
from django.contrib.auth.models import User
from django.test import Client

from corrections.check import CheckRequest, check_sql
from governance import actions, queries
from governance.access import acting
from governance.errors import ConflictError
from governance.models import Proposal, Role
from groundbook.demo.loading import ANALYST, OWNER, load_demo
from groundbook.demo.rows import Story, generate
from groundbook.demo.tour import tour
from knowledge.compiler import MetricRequest
from knowledge.queries import compile_metrics
from schema_recall.connectors import run_query
from schema_recall.queries import address_of

NET_REVENUE = """
    SELECT SUM(CASE WHEN status = 'paid' THEN amount ELSE 0 END
               - (SELECT COALESCE(SUM(r.amount), 0) FROM refunds r WHERE r.order_id = o.id))
    FROM orders_v2 o WHERE customer_id NOT IN (SELECT id FROM customers WHERE is_test)
"""


def rows(actor, source, sql):
    return run_query(address_of(queries.source_named(actor, source)), sql).rows


def test_the_tour_works_as_printed_and_a_second_run_keeps_changes(db, tmp_path):
    demo = load_demo(tmp_path)
    text = tour(demo, "http://testserver")

    assert "{gross_revenue} - {refunded_amount}" in text
    assert re.search(
        r"The check passes it\.\n +2\. .*The check stops it\.\n +error: .*is_bot", text, re.DOTALL
    )
    sign_ins = dict(re.findall(r"(demo-\w+) +password (\w+)", text))
    assert [User.objects.get(username=name).check_password(sign_ins[name]) for name in (ANALYST, OWNER)] == [
        True
    ] * 2
    _, _, address, _, bearer, _, _, _, body = shlex.split(re.search(r"curl .*", text)[0])
    client = Client(headers=dict([bearer.split(": ")]))
    context = client.post(address, json.loads(body), "application/json").json()
    assert "net_revenue" in [entry["key"] for entry in context["entries"]]
    assert "orders" not in [table["name"] for table in context["tables"]]

    with acting(demo.owner) as owner:
        [pending] = queries.proposals(owner).filter(state__in=Proposal.OPEN)
        actions.approve(owner, pending.id, pending.head.number)
        made = queries.proposals(owner).count()
    again = tour(load_demo(tmp_path), "http://testserver")

    assert dict(re.findall(r"(demo-\w+) +password (\w+)", again)) == sign_ins
    assert "The check stops it." in again
    with acting(owner):
        assert queries.proposals(owner).count() == made
        assert queries.live_version(owner, "gross_revenue").revision.number == 2


def test_every_metric_runs_and_passes_the_check_against_its_own_definition(db, tmp_path):
    with acting(load_demo(tmp_path).owner) as owner:
        for key in queries.servable(owner).filter(entry__kind="metric").values_list("entry__key", flat=True):
            for grain in (None, "month"):
                compiled = compile_metrics(owner, MetricRequest(metrics=[key], grain=grain))
                request = CheckRequest(source=compiled.source, sql=compiled.sql, metrics=[key])
                assert check_sql(owner, request).findings == [], key
            assert rows(owner, compiled.source, compiled.sql)[-2][-1] > 0, key

        net = compile_metrics(owner, MetricRequest(metrics=["net_revenue"]))
        assert rows(owner, "shop", net.sql) == rows(owner, "shop", NET_REVENUE)
        rates = rows(
            owner, "shop", compile_metrics(owner, MetricRequest(metrics=["refund_rate"], grain="month")).sql
        )
        case = queries.live_version(owner, "case.faulty_grinders").content
        assert max(rates[-12:], key=lambda row: row[1])[0] == case.period_start


def test_the_rows_come_from_the_seed_alone():
    story = Story(date(2025, 3, 1))
    assert generate(story) == generate(story)


def test_someone_elses_workspace_named_demo_is_left_alone(db, tmp_path):
    actions.add_workspace("demo")
    with pytest.raises(ConflictError, match="left alone"):
        load_demo(tmp_path)


def test_someone_elses_account_keeps_its_password(company, tmp_path):
    company.hire(OWNER, Role.VIEWER)
    with pytest.raises(ConflictError, match="has an account already"):
        load_demo(tmp_path)
