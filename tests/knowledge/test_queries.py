"""Approved definitions, compiled through the API and the command."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from click.testing import CliRunner
from django.utils import timezone

from governance import actions
from governance.access import acting
from groundbook.cli import main
from knowledge.content import DictionaryEntry
from tests.knowledge.shop import on_orders


def query(company, **request):
    return company.api(company.agent).send("POST", "metrics/query", request)


def warnings(company, **request):
    return query(company, **request).json()["warnings"]


def test_the_reply_has_sql_that_runs_and_cites_each_version(shop_company, shop_file):
    reply = query(
        shop_company, metrics=["net"], group_by=["customers.tier"], grain="year", end="2023-12-31"
    ).json()

    assert shop_file.rows(reply["sql"]) == [("2023-01-01", "gold", 100)]
    assert (reply["source"], reply["dialect"], reply["columns"]) == (
        "shop",
        "sqlite",
        ["period", "tier", "net"],
    )
    cited = [(each["key"], each["version"], each["approved_by"]) for each in reply["definitions"]]
    assert cited == [(key, 1, "shop-admin") for key in ("net", "gross", "refunded")]
    assert reply["warnings"] == []


def test_the_workspaces_calendar_is_used(shop_company, shop_file):
    shop_company.workspace.week_start, shop_company.workspace.time_zone = 7, "Asia/Tokyo"
    shop_company.workspace.save()

    reply = query(shop_company, metrics=["gross"], grain="week", start="2024-01-01", end="2024-01-14").json()

    assert shop_file.rows(reply["sql"]) == [("2023-12-31", 200), ("2024-01-07", 55)]


def test_a_pending_edit_is_not_compiled(shop_company):
    shop_company.propose(on_orders("gross", "SUM(amount * 2)"))
    assert "* 2" not in query(shop_company, metrics=["net"]).json()["sql"]


def test_a_scheduled_definition_is_used_from_its_date_and_a_range_across_it_is_warned_of(shop_company):
    begins = datetime(timezone.now().year + 2, 1, 1, tzinfo=UTC)
    day, eve = begins.date(), begins.date() - timedelta(1)
    shop_company.publish(on_orders("gross", "SUM(amount * 2)", valid_from=begins))

    assert "* 2" not in query(shop_company, metrics=["net"]).json()["sql"]
    assert "* 2" in query(shop_company, metrics=["net"], as_of=begins).json()["sql"]
    [warning] = warnings(shop_company, metrics=["net"], start=eve, end=day)
    assert f"gross changes: version 2 is in force from {day}. This query uses version 1" in warning
    assert warnings(shop_company, metrics=["net"], end=eve) == []
    assert f"version 1 is in force until {day}" in warnings(shop_company, metrics=["net"], as_of=begins)[0]
    later = warnings(shop_company, metrics=["net"], start=day, as_of=begins)
    assert not [warning for warning in later if "changes" in warning]


def test_a_new_wording_is_no_change_of_definition(shop_company):
    shop_company.publish(on_orders("gross", "SUM(amount)", filters=["status = 'paid'"], body="Reworded."))
    assert warnings(shop_company, metrics=["net"]) == []


def test_an_overdue_definition_and_a_sensitive_group_are_warned_of(shop_company):
    shop_company.publish(
        DictionaryEntry(key="pii", title="Names", table="customers", column="NAME", sensitive=True)
    )
    with time_machine.travel(timezone.now() + timedelta(days=400)):
        overdue, sensitive = warnings(
            shop_company, metrics=["gross"], group_by=["customers.name", "customers.tier"]
        )
    assert overdue.startswith("gross was due for review")
    assert sensitive == "customers.name is marked sensitive in pii."


def test_a_formula_is_withheld_with_its_part(shop_company):
    with acting(shop_company.admin) as admin:
        actions.retire(admin, "refunded")

    response = query(shop_company, metrics=["net"])

    assert response.status_code == 404
    assert "net is withheld" in response.json()["detail"]


@pytest.mark.parametrize(
    ("asked", "status", "cause"),
    [
        ({"metrics": ["gros"]}, 404, "Did you mean gross?"),
        ({"metrics": ["gross"], "group_by": ["items.sku"]}, 400, "fan out"),
        ({"metrics": ["gross"], "group_by": [""]}, 400, "no column"),
        ({"metrics": ["gross"], "grain": "fortnight"}, 400, "grain"),
        ({"metrics": []}, 400, "metrics"),
    ],
)
def test_refusals_reach_the_caller(shop_company, asked, status, cause):
    response = query(shop_company, **asked)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_a_hidden_metric_is_just_unknown(shop_company, rival):
    with acting(shop_company.admin) as admin:
        actions.save_team(admin, "finance", [shop_company.reviewer.member.name])
        actions.restrict_source(admin, "shop", ["finance"])

    for outsider in (shop_company, rival):
        assert (
            query(outsider, metrics=["gross"]).json()["detail"] == "No metric with the key 'gross' is served."
        )


def test_the_command_prints_only_sql_on_standard_output(shop_company, shop_file):
    where = ["--where", "customers.tier", "in", "gold, silver", "--where", "orders.amount", "is not", "null"]
    result = CliRunner().invoke(main, ["metric", "net", "--by", "regions.name", *where])

    assert shop_file.rows(result.stdout) == [("North", 175), ("South", 31)]
    assert "refunded v1 (imported), approved by shop-admin" in result.stderr
    assert json.loads(CliRunner().invoke(main, ["metric", "net", "--json"]).stdout)["columns"] == ["net"]
