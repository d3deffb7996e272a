"""Every route, found in the OpenAPI document, called by the admin of another workspace."""

from contextlib import suppress

from django.db import transaction
from django.test import Client

from governance.access import acting
from governance.queries import source_named
from governance.security.encryption import encrypt
from schema_recall.actions.snapshots import store_left_behind
from schema_recall.catalogs.left_behind import LeftBehindTable
from schema_recall.models import Connection
from sql_analysis.ddl import read_ddl
from tests.groundbook.populated import MARKER, METRIC, QUESTION, RIGHT, WRONG, dump, populate
from tests.interchange.helpers import bring

QUERIES = {
    "find_values": "query=paid",
    "describe_table": "table=orders",
    "find_join_path": "start=orders&end=customers",
    "export_audit": "start=2020-01-01T00:00:00Z&end=2999-01-01T00:00:00Z",
}
OTHER_PLAYBOOK = {"kind": "playbook", "key": "other", "title": "Other", "steps": ["Ask."]}
CONSTANTS = {"kind": "metric", "file_format": "csv", "team": "shop", "environment": "dev"}
# They would create the rival's own object of that name, or name nothing of the workspace.
NAMING_NOTHING = {"put_catalog", "put_ddl", "connect_source", "save_member", "save_team", "save_policy"}
NAMING_NOTHING |= {"export_entries", "read_template", "set_cadence"}


def bodies(ids):
    """For each route that needs one, a body that the workspace's own admin could send."""
    verdict = {"revision": 2, "comment": "No."}
    unmarked = {key: value for key, value in METRIC.items() if MARKER not in str(value)}
    return {
        **dict.fromkeys(["approve", "reject", "request_changes"], verdict),
        **{name: {"revisions": {ids["proposal_id"]: 2}} for name in ("approve_batch", "reject_batch")},
        **dict.fromkeys(["propose", "revise", "find_similar_entries"], unmarked),
        "comment": {"text": "Hello."},
        "revert": {"version": 1},
        "transfer": {"owner": "shop-admin"},
        "renew": {"keys": ["gross"]},
        "get_context": {"question": QUESTION},
        "check_sql": {"source": "shop", "sql": WRONG, "metrics": ["gross"], "receipt": ids["receipt_id"]},
        "report_correction": {
            "receipt": ids["receipt_id"],
            "wrong_sql": WRONG,
            "sql": RIGHT,
            "rule": "Paid.",
        },
        "query_metrics": {"metrics": ["gross"]},
        "issue_token": {"member": "shop-admin"},
        "restrict_source": {"teams": []},
        "add_query_log": {"queries": [RIGHT]},
        "foresee_impact": {"ddl": "DROP TABLE orders"},
        "run_sql": {"source": "shop", "sql": RIGHT},
        "set_team_credentials": {"url": "sqlite:///nowhere.db"},
        "set_error_rules": {"errors": []},
        "restore_table": {"table": "carts"},
        "confirm_loss": {"tables": 1},
        "promote_description": {"table": "orders"},
        "merge_playbooks": {"into": "other"},
        "report_outcome": {"key": "sum", "succeeded": True},
    }


def requests(ids, correction_id):
    particular = {
        **{name: {"name": "shop-viewer"} for name in ("remove_member", "read_attributes", "set_attributes")},
        "merge_playbooks": {"key": "sum"},
        **{name: {"key": "basket"} for name in ("restore_entry", "detach_entry")},
        **{name: {"proposal_id": correction_id} for name in ("try_proposed_rule", "show_impact")},
    }
    for template, operations in Client().get("/api/v1/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            name = operation["operationId"]
            values = {**ids, **CONSTANTS, **particular.get(name, {})}
            path = f"{template.format(**values).removeprefix('/api/v1/')}?{QUERIES.get(name, '')}"
            body = bodies(ids).get(name, {}) if "requestBody" in operation else None
            yield name, "{" in template and name not in NAMING_NOTHING, (method.upper(), path, body)


def add_environment(company, folder):
    url = f"sqlite:///{folder / MARKER}.db"
    address = {"workspace": company.system.workspace, "sealed_url": encrypt(url), "shown_url": url}
    with acting(company.system) as system:
        connection = Connection.objects.create(source=source_named(system, "shop"), sync_minutes=0, **address)
        connection.environments.create(name="dev", **address)


def leave_a_table_behind(company):
    [table] = read_ddl("CREATE TABLE carts (id int)", "postgres", "shop").catalog.tables
    with acting(company.system) as system:
        left = LeftBehindTable(table.full_name, "dbt").holding(table)
        store_left_behind(source_named(system, "shop"), (left,))


class UndoError(Exception):
    pass


def test_every_route_hides_another_workspaces_objects(company, rival, tmp_path):
    ids = populate(company)
    bring(company.admin, {"terms.csv": f"Term,Definition\nBasket,As in {MARKER}.\n"}, approve=True)
    add_environment(company, tmp_path)
    leave_a_table_behind(company)
    owner, stranger = company.api(company.admin), rival.api(rival.admin)
    owner.call("POST", "imports", {"entries": [OTHER_PLAYBOOK], "approve": True})
    correction = owner.call("POST", "corrections", bodies(ids)["report_correction"])
    before = dump(company)
    exposed, untested = [], []

    for name, names_an_object, request in requests(ids, correction["proposal"]):
        reply = stranger.send(*request)
        text = reply.getvalue().decode(errors="replace")
        if MARKER in text or "shop-editor" in text or reply.status_code >= 500:
            exposed.append(name)
        if names_an_object:
            if reply.status_code != 404:
                exposed.append((name, reply.status_code, text))
            with suppress(UndoError), transaction.atomic():
                if owner.send(*request).status_code == 404:  # then the stranger's 404 proved nothing
                    untested.append(name)
                raise UndoError

    assert not exposed, exposed
    assert not untested, untested
    assert {name for name, rows in dump(company).items() if rows != before[name]} <= {
        "governance_token",
        "governance_workspace",
    }
