"""The review workflow through the routes."""

import json

from click.testing import CliRunner

from groundbook.cli import main
from groundbook.mcp.tools import TOOLS

TERM = {"kind": "dictionary", "key": "churn", "title": "Churn", "body": "Lost customers."}


def test_an_entry_from_an_agents_proposal_to_its_erasure(company):
    agent, reviewer, admin = (
        company.api(actor) for actor in (company.agent, company.reviewer, company.admin)
    )
    made = agent.call("POST", "proposals", {**TERM, "reason": "Asked twice.", "evidence": "ticket 12"})
    at = f"proposals/{made['id']}"
    assert agent.send("GET", "entries/churn").status_code == 404
    assert agent.send("POST", f"{at}/approve", {"revision": 1}).status_code == 403
    assert reviewer.call("GET", "reviews")["count"] == 1

    reviewer.call("POST", f"{at}/request-changes", {"revision": 1, "comment": "Over what period?"})
    agent.call("POST", f"{at}/comments", {"text": "A month."})
    agent.call("POST", f"{at}/revise", {**TERM, "body": "Customers lost in a month."})
    assert reviewer.send("POST", f"{at}/approve", {"revision": 1}).status_code == 409
    reviewer.call("POST", f"{at}/approve", {"revision": 2})
    assert [comment["text"] for comment in agent.call("GET", at)["comments"]] == [
        "Over what period?",
        "A month.",
    ]

    live = agent.call("GET", "entries/churn")
    assert (live["version"], live["approved_by"], live["body"]) == (
        2,
        "shop-reviewer",
        "Customers lost in a month.",
    )
    assert (
        reviewer.call("POST", "entries/churn/transfer", {"owner": "shop-reviewer"})["owner"]
        == "shop-reviewer"
    )
    assert reviewer.call("POST", "renewals", {"keys": ["churn"]})[0]["review_by"] > live["review_by"]

    reviewer.call("POST", "entries/churn/retire", {"reason": "Unused."})
    assert agent.call("GET", "entries")["items"] == []
    assert reviewer.call("GET", "entries?state=retired")["count"] == 1
    assert agent.call("GET", f"entries/churn?as_of={live['served_from']}")["version"] == 2
    assert reviewer.call("GET", "audit?key=churn&limit=1")["items"][0]["detail"] == "Unused."

    assert reviewer.send("DELETE", "entries/churn").status_code == 403
    admin.call("DELETE", "entries/churn")
    assert admin.send("GET", "entries/churn/versions").status_code == 404


def test_a_proposal_shows_the_entry_that_it_collides_with(company):
    company.api(company.admin).call("POST", "imports", {"entries": [TERM], "approve": True})
    rival_meaning = {
        **TERM,
        "key": "attrition",
        "title": "Attrition",
        "synonyms": ["churn"],
        "body": "Staff who left.",
    }
    made = company.api(company.editor).call("POST", "proposals", rival_meaning)
    assert [each["key"] for each in made["similar"]] == ["churn"]


def test_lists_are_paged(company):
    api = company.api(company.admin)
    api.call("POST", "imports", {"entries": [{**TERM, "key": f"t{n}"} for n in range(5)], "approve": True})
    page = api.call("GET", "entries?limit=2&offset=3")
    assert (page["count"], [entry["key"] for entry in page["items"]]) == (5, ["t3", "t4"])


def test_a_failed_import_names_its_entry_and_leaves_nothing(company):
    api = company.api(company.admin)
    bad = {"kind": "metric", "key": "double", "title": "Double", "formula": "2 * {absent}"}
    reply = api.send("POST", "imports", {"entries": [TERM, bad], "approve": True})
    assert "double cannot be approved" in reply.json()["detail"]
    assert api.call("GET", "proposals")["count"] == 0


def test_an_admin_runs_the_workspace(company):
    api = company.api(company.admin)
    api.call("PUT", "members/controller", {"role": "editor"})
    assert api.call("PUT", "teams/finance", {"members": ["controller"]})["members"] == ["controller"]
    api.call("PUT", "policies/metric", {"reserved_for": "finance", "approvals": 2})
    assert api.call("GET", "policies")["metric"]["reserved_for"] == "finance"

    api.call("PATCH", "settings", {"time_zone": "Europe/Berlin"})
    assert api.call("PATCH", "settings", {"review_days": 30})["time_zone"] == "Europe/Berlin"

    issued = api.call("POST", "tokens", {"member": "controller", "agent": "bot", "shared": True})
    assert issued["token"] not in str(api.call("GET", "tokens"))
    api.call("DELETE", f"tokens/{issued['id']}")
    assert api.call("GET", "tokens")["count"] == 1


def test_a_plain_date_is_in_the_workspaces_time_zone_at_every_door(company):
    api, dated = company.api(company.admin), {**TERM, "expires_at": "2100-03-01"}
    api.call("PATCH", "settings", {"time_zone": "Asia/Tokyo"})
    company.workspace.refresh_from_db()

    by_rest = api.call("POST", "proposals", dated)["id"]
    by_mcp = TOOLS["propose_entry"].call(company.agent, dated).structured_content["proposal"]
    asked = CliRunner().invoke(main, ["ask", "churn", "--as-of", "2020-03-01", "--json"])

    for proposal in (by_rest, by_mcp):
        assert api.call("GET", f"proposals/{proposal}")["content"]["expires_at"] == "2100-02-28T15:00:00Z"
    question = {"question": "churn", "as_of": "2020-03-01"}
    receipts = (
        json.loads(asked.stdout)["id"],
        api.call("POST", "context", question)["id"],
        TOOLS["get_context"].call(company.agent, question).structured_content["receipt"],
    )
    assert {api.call("GET", f"receipts/{each}")["as_of"] for each in receipts} == {"2020-02-29T15:00:00Z"}


def test_a_members_name_is_known_in_any_case(company):
    api = company.api(company.admin)
    api.call("POST", "imports", {"entries": [{**TERM, "owner": "Shop-Editor"}], "approve": True})
    assert api.call("GET", "entries?owner=Shop-Editor")["count"] == 1
    assert api.call("PUT", "teams/finance", {"members": ["Shop-Editor"]})["members"] == ["shop-editor"]
    api.call("DELETE", "members/Shop-Editor")


def test_a_body_with_no_required_field_can_be_left_out(company):
    api = company.api(company.admin)
    api.call("POST", "imports", {"entries": [TERM], "approve": True})
    api.call("POST", "entries/churn/retire")
    assert "no test questions" in api.send("POST", "evaluations").json()["detail"]
