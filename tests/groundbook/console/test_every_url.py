"""Every console address, found from the URL patterns, so that a new page cannot be forgotten."""

from html.parser import HTMLParser
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from governance import actions
from governance.access import acting
from governance.models import Role
from groundbook.console.navigation import page_modules
from knowledge.content import Metric
from memory.actions import remember
from memory.schemas import NewMemory
from tests.groundbook.console.shop import DDL, REVENUE, batch_of, changed, load, term
from tests.groundbook.console.visiting import signed_in

MARK = "zanzibar"  # long enough never to turn up in a random CSRF token
HOSTILE = f"<{MARK}>\"'{MARK}="
PUBLIC = {"sign-in", "sign-out", "setup", "join"}
ADMINS = """
    forget-all-logs
    erase sources new-source try-connection source-settings source-access disconnect-source remove-source
    source-environment
    source-restore-table
    source-confirm-loss members change-member teams team change-team workspace remove-webhook review-rules
    transfer-stranded audit-log audit-export set-cadence sql-rules team-account attributes remove-attribute
"""
EDITORS = """
    query-logs forget-log
    new-entry edit-entry revise check-draft suggest renew revert transfer retire sync judge-join
    import-progress restore detach
    import new-test-question run-evaluation remove-test-question draft-number proposal-number
    promote-memory decide-suggestions draft-suggestions edit-suggestion propose-suggestion dismiss-suggestion
    suggested-numbers impact-number join-trial draft-counts proposal-counts
"""
LEAST_ROLE = dict.fromkeys(ADMINS.split(), Role.ADMIN) | dict.fromkeys(EDITORS.split(), Role.EDITOR)
QUERIES = {
    "table": "?name=orders",
    "audit-export": "?first=2020-01-01&last=2090-01-01",
    "suggest": "?wanted=column&table=orders",
}
FIELDS = {
    "team-account": {"remove": "finance"},
    "try-query": {"source": "shop", "sql": "SELECT 1"},
    "source-confirm-loss": {"tables": 1},
    "source-restore-table": {"table": "orders"},
}
PATTERNS = [each for module in page_modules() for each in module.urlpatterns if each.name not in PUBLIC]


@pytest.fixture
def world(company):
    """One of everything, with hostile text wherever a person or a warehouse can put it."""
    quoted, literal = HOSTILE.replace('"', '""'), HOSTILE.replace("'", "''")
    load(
        company,
        f"""{DDL} ALTER TABLE orders ADD COLUMN "{quoted}" text; COMMENT ON TABLE orders IS '{literal}';
        CREATE TABLE "{quoted}" ("{quoted}" int REFERENCES orders);""",
    )
    metric = changed(
        REVENUE, title=HOSTILE, body=HOSTILE, synonyms=(HOSTILE,), filters=(f"status = '{literal}'",)
    )
    company.publish(metric)
    batch = batch_of(company, [changed(metric, unit=HOSTILE), changed(metric, key="other")])
    proposal = company.propose(changed(metric, body=f"{HOSTILE} too"), reason=HOSTILE, evidence=HOSTILE)
    with acting(company.admin) as admin:
        actions.comment(admin, proposal.id, HOSTILE)
        actions.save_team(admin, "finance", ["shop-editor", "shop-reviewer"])
        actions.set_attributes(admin, "shop-viewer", {"region": HOSTILE})
        memory = remember(admin, NewMemory(type="note", scope="workspace", text=HOSTILE, source="shop"))
        token, _ = actions.issue_token(admin, "shop-admin")
    api = company.api(company.admin)
    question = {"question": f"Revenue of orders {HOSTILE}"}
    logged = f"SELECT SUM(amount) AS refunded FROM refunds WHERE amount::text <> '{literal}'"
    log = api.call(
        "POST", "sources/shop/query-log", {"queries": [logged] * 3, "name": HOSTILE, "suggest": True}
    )
    company.run_jobs()
    arguments = {
        "log_id": log["id"],
        "suggestion_id": api.call("GET", "suggestions")["items"][0]["id"],
        "key": "revenue",
        "version": 1,
        "kind": "metric",
        "source": "shop",
        "team": "finance",
        "username": "shop-viewer",
        "proposal_id": proposal.id,
        "batch_id": batch.id,
        "token_id": token.id,
        "memory_id": memory.id,
        "receipt_id": api.call("POST", "context", question)["id"],
    }
    return SimpleNamespace(company=company, arguments=arguments)


class NoInjection(HTMLParser):
    def handle_starttag(self, tag, attributes):
        names = [tag, *(name for name, _ in attributes)]
        assert not any(MARK in name or name.startswith("on") for name in names), self.get_starttag_text()
        assert tag != "script" or "src" in names, "the content security policy forbids inline scripts"


def address_of(pattern, world):
    arguments = {name: world.arguments.get(name) or uuid4() for name in pattern.pattern.converters}
    return reverse(f"console:{pattern.name}", kwargs=arguments) + QUERIES.get(pattern.name, "")


def walk(client, world):
    """Each address by GET and by an empty POST, each undone afterwards."""
    for pattern in PATTERNS:
        for send in (client.get, client.post):
            with transaction.atomic():
                response = send(address_of(pattern, world), FIELDS.get(pattern.name))
                transaction.set_rollback(True)
            if response.status_code != 405:
                yield pattern, response


def test_a_stranger_is_sent_to_sign_in(world):
    assert {response.url.partition("?")[0] for _, response in walk(Client(), world)} == {
        reverse("console:sign-in")
    }


@pytest.mark.parametrize("role", Role.values)
def test_each_role_gets_what_it_may_and_hostile_text_stays_text(world, role):
    actor, escaped = getattr(world.company, role), set()
    for pattern, response in walk(signed_in(actor), world):
        name, status, html = pattern.name, response.status_code, response.content.decode(errors="replace")
        assert status < 500, name
        if not actor.member.has_role(LEAST_ROLE.get(name, Role.VIEWER)):
            assert status == 403, name
        elif response.wsgi_request.method == "GET" and (
            role == "admin" or "receipt_id" not in pattern.pattern.converters
        ):
            is_for_owners = name == "entry-answers" and not actor.member.has_role(Role.REVIEWER)
            assert status == (403 if is_for_owners else 200), name
        if response.get("Content-Type", "").startswith("text/html"):
            NoInjection().feed(html)
            escaped |= {name} if f"&lt;{MARK}&gt;" in html else set()
    assert escaped >= {
        "entries",
        "entry",
        "proposal",
        "proposal-preview",
        "batch",
        "source",
        "table",
        "suggestions",
        *(["members", "attributes"] if role == "admin" else []),
    }


def test_another_workspace_sees_nothing(world, rival):
    for pattern, response in walk(signed_in(rival.admin), world):
        assert MARK.encode() not in response.content, pattern.name
        assert response.status_code < 500, pattern.name
        if pattern.pattern.converters.keys() - {"kind"}:
            assert response.status_code == 404, pattern.name


def test_a_restricted_source_is_hidden_everywhere(world):
    with acting(world.company.admin) as admin:
        actions.restrict_source(admin, "shop", ["finance"])
    for pattern, response in walk(signed_in(world.company.hire("outsider", "reviewer")), world):
        assert MARK.encode() not in response.content, pattern.name
        if pattern.pattern.converters.keys() - {"kind"}:
            assert response.status_code in (403, 404), pattern.name


def test_pages_run_a_fixed_number_of_queries(world):
    company = world.company
    client = signed_in(company.admin)

    def grow(round_, size):
        names = [f"{round_}{n}" for n in range(size)]
        for name in names:
            company.hire(name, "editor")
            company.api(company.admin).call("POST", "context", {"question": "Revenue"})
            load(company, "CREATE TABLE t (id int);", name)
            company.propose(term(f"single_{name}"))
        built = [Metric(key=n, title=n, source="shop", formula="2 * {revenue}", owner=n) for n in names]
        due = [term(f"due_{name}", owner="shop-admin", review_by="2020-01-01T00:00Z") for name in names]
        with acting(company.admin) as admin:
            actions.import_reviewed(admin, built + due, title=round_)
            for name in names:
                actions.save_team(admin, f"team {name}", [name])
                actions.comment(admin, world.arguments["proposal_id"], name)
        world.arguments["batch_id"] = batch_of(company, [changed(each, unit="EUR") for each in built]).id

    def counts():
        found = {}
        for pattern in PATTERNS:
            first = client.get(address_of(pattern, world))  # fills this process's caches
            if "Content-Disposition" in first:  # a download is not a page
                continue
            with CaptureQueriesContext(connection) as captured:
                client.get(address_of(pattern, world))
            found[pattern.name] = len(captured)
        return found

    grow("few", 2)
    before = counts()
    grow("many", 5)
    assert counts() == before
