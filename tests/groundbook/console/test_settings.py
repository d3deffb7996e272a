import sqlite3
from contextlib import closing
from io import BytesIO

from django.test import Client
from django.utils import timezone
from openpyxl import load_workbook

from governance import actions, audit, queries
from governance.access import acting
from governance.models import Role, Webhook
from governance.review.roster import Roster
from tests.fixtures import Api
from tests.groundbook.console.shop import DDL, fields_in
from tests.groundbook.console.visiting import signed_in, text_of, url

NEW_PASSWORD = dict.fromkeys(["new_password1", "new_password2"], "nine quiet ledgers")


def invite(company, name):
    return signed_in(company.admin).post(url("members"), {"username": name, "role": "editor"})


def test_connecting_a_source(company, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as warehouse:
        warehouse.executescript(DDL)
    client, address = signed_in(company.admin), f"sqlite:///{tmp_path}/shop.db"
    assert "The connection works." in text_of(client.post(url("try-connection"), {"url": address}))
    assert client.post(url("try-connection"), {"url": f"{address}.missing"}).status_code == 400
    form = fields_in(client.get(url("new-source"))) | {"name": "shop", "url": address}
    assert "Waiting to sync" in text_of(client.post(url("new-source"), form, follow=True))
    company.run_jobs()
    assert "refunds" in text_of(client.get(url("source", "shop")))
    assert "named shop already" in text_of(client.post(url("new-source"), form))

    (tmp_path / "shop.db").unlink()
    client.post(url("sync", "shop"))
    company.run_jobs()
    assert "An admin can see why" in text_of(signed_in(company.viewer).get(url("source", "shop")))


def test_a_stored_password_is_never_shown(company, postgres_warehouse):
    client, address = (
        signed_in(company.admin),
        postgres_warehouse[1].replace("postgres@", "postgres:hunter2@"),
    )
    assert "hunter2" in address
    client.post(url("new-source"), {"name": "shop", "url": address, "sync_minutes": 60})
    client.post(url("source-settings", "shop"), {"sync_minutes": 5, "schemas": "public, sales"})
    response = client.get(url("source-settings", "shop"))
    assert "hunter2" not in text_of(response)
    assert fields_in(response)["schemas"] == ["public, sales", ""]  # the second is a new environment's
    assert "The connection works." in text_of(client.post(url("try-connection"), {"stored": "shop"}))


def test_restricting_a_source_to_a_team(shop):
    admin = signed_in(shop.admin)
    admin.post(url("teams"), {"name": "finance"})
    admin.post(url("change-team", "finance"), {"members": ["shop-editor"]})
    admin.post(url("source-access", "shop"), {"teams": ["finance"]})
    statuses = [
        signed_in(actor).get(url("entry", "revenue")).status_code for actor in (shop.editor, shop.viewer)
    ]
    assert statuses == [200, 404]
    assert "has access to a source" in text_of(
        admin.post(url("change-team", "finance"), {"delete": ""}, follow=True)
    )


def test_an_invitation_works_once(company, client):
    link = invite(company, "newcomer").context["secret"]
    joined = client.post(client.get(link).url, NEW_PASSWORD, follow=True)
    assert "Hello, newcomer" in text_of(joined)
    assert "already used" in text_of(Client().get(link))


def test_no_admin_gets_a_link_to_an_account_that_is_not_theirs_alone(company, rival):
    assert invite(company, "rival-editor").status_code == 302
    signed_in(company.viewer)
    for name in ("rival-editor", "shop-viewer"):
        asked = signed_in(company.admin).post(url("change-member", name), {"invite": ""}, follow=True)
        assert "has an account already" in text_of(asked)
    link = invite(company, "newcomer").context["secret"]
    with acting(rival.system):
        actions.add_member(rival.system, "newcomer", Role.ADMIN)
    assert "already used" in text_of(Client().get(link))


def test_changing_and_removing_members(company):
    admin = signed_in(company.admin)
    assert "only admin" in text_of(
        admin.post(url("change-member", "shop-admin"), {"role": "viewer"}, follow=True)
    )
    admin.post(url("change-member", "shop-viewer"), {"role": "reviewer"})
    admin.post(url("change-member", "shop-editor"), {"role": "editor", "remove": ""})
    roles = {member.name: member.role for member in queries.members(company.system)}
    assert roles == {"shop-admin": "admin", "shop-reviewer": "reviewer", "shop-viewer": "reviewer"}


def test_a_token_is_shown_once_and_can_be_revoked(company):
    client = signed_in(company.viewer)
    token = client.post(url("tokens"), {"agent": "helper", "shared": "on"}).context["secret"]
    assert Api(token).send("GET", "status").status_code == 200
    listing = client.get(url("tokens"))
    [row] = listing.context["rows"]
    assert token not in text_of(listing)
    assert not row.shared
    assert signed_in(company.editor).post(url("revoke-token", row.id)).status_code == 404
    client.post(url("revoke-token", row.id))
    assert Api(token).send("GET", "status").status_code == 401


def test_calendar_cadences_and_review_rules(company):
    client = signed_in(company.admin)
    client.post(url("teams"), {"name": "finance"})
    general = fields_in(client.get(url("workspace")))
    del general["url"]
    assert "less than or equal to 3650" in text_of(
        client.post(url("workspace"), general | {"review_days": 9999})
    )
    client.post(url("workspace"), general | {"review_days": 30, "week_start": 7})
    rules = {"metric-reserved_for": "finance", "metric-approvals": 2, "playbook-review_days": 7}
    client.post(url("review-rules"), fields_in(client.get(url("review-rules"))) | rules)
    company.workspace.refresh_from_db()
    assert (company.workspace.review_days, company.workspace.week_start) == (30, 7)
    with acting(company.system):
        roster = Roster(company.workspace)
        assert (roster.policy("metric").reserved_for.name, roster.policy("metric").approvals) == (
            "finance",
            2,
        )
        assert roster.policy("playbook").review_days == 7


def test_the_webhook_is_set_and_removed(company):
    client = signed_in(company.admin)
    assert client.post(url("workspace"), {"url": "not an address"}).context["webhook_form"].errors
    assert client.post(url("workspace"), {"url": "http://127.0.0.1:8189/private-path"}).context["secret"]
    assert "private-path" not in text_of(client.get(url("workspace")))
    client.post(url("remove-webhook"))
    with acting(company.system):
        assert not Webhook.objects.exists()


def test_the_audit_log_and_its_export(shop):
    client, today = signed_in(shop.admin), timezone.now().date()
    events = client.get(url("audit-log"), {"subject": "proposal", "search": "reviewer"}).context["events"]
    assert [(event.actor_name, wording) for event, wording, *_ in events] == [("shop-reviewer", "approved")]
    book = load_workbook(BytesIO(client.get(url("audit-export"), {"first": today, "last": today}).content))
    assert book["Changes"]["B2"].value == "revenue"


def test_the_audit_log_words_events_whose_verbs_make_no_sentence(company):
    with acting(company.admin) as admin:
        for verb in ("source.tables-vanished", "workflow.cadence-set", "files.imported", "index.rebuilt"):
            audit.record(admin, verb)

    events = signed_in(company.admin).get(url("audit-log")).context["events"]

    assert {wording for _, wording, *_ in events} == {
        "saw tables vanish",
        "set a workflow's cadence",
        "imported files",
        "rebuilt the search index",
    }
