"""A workspace with one of everything, all of it carrying a marker."""

from django.db import connection

from governance.access import acting
from schema_recall.actions import annotate
from schema_recall.catalogs.annotations import Annotation
from tests.schema_recall.shop import load, table

MARKER = "zanzibar"
QUESTION = "What is gross revenue?"
RIGHT, WRONG = "SELECT SUM(amount) FROM orders WHERE status = 'paid'", "SELECT SUM(amount) FROM orders"
METRIC = {
    "kind": "metric",
    "key": "gross",
    "title": "Gross revenue",
    "body": f"Counted as in {MARKER}.",
    "synonyms": [MARKER],
    "source": "shop",
    "table": "orders",
    "expression": "SUM(amount)",
    "filters": [f"status <> '{MARKER}'"],
}


def populate(company):
    """Returns the values for the routes' path parameters."""
    source = load(company).source
    described = Annotation(table(company, "orders").full_name, description="What was bought.")
    with acting(company.admin) as person:
        annotate(person, source, "dbt", [described])
    admin, editor = company.api(company.admin), company.api(company.editor)
    playbook = {
        "kind": "playbook",
        "key": "sum",
        "title": f"Gross revenue in {MARKER}?",
        "source": "shop",
        "sql": RIGHT,
    }
    admin.call("POST", "imports", {"entries": [METRIC, playbook], "approve": True})
    batch = editor.call("POST", "imports", {"entries": [{**METRIC, "unit": MARKER}]})
    [proposal] = editor.call("GET", f"proposals?batch={batch['id']}")["items"]
    editor.call("POST", f"proposals/{proposal['id']}/comments", {"text": MARKER})
    admin.call("PUT", "teams/shop", {"members": []})
    logged = f"SELECT AVG(amount) AS usual_order FROM orders WHERE status <> '{MARKER}'"
    log = admin.call("POST", "sources/shop/query-log", {"queries": [logged] * 3, "suggest": True})
    company.run_jobs()
    return {
        "log_id": log["id"],
        "suggestion_id": admin.call("GET", "suggestions")["items"][0]["id"],
        "key": "gross",
        "name": "shop",
        "batch_id": batch["id"],
        "proposal_id": proposal["id"],
        "receipt_id": admin.call("POST", "context", {"question": QUESTION})["id"],
        "token_id": admin.call("GET", "tokens")["items"][0]["id"],
        "question_id": admin.call(
            "POST", "test-questions", {"question": QUESTION, "expected_entries": ["gross"]}
        )["id"],
        "memory_id": admin.call(
            "POST", "memories", {"type": "note", "scope": "user", "text": "Finance likes tables."}
        )["id"],
    }


def dump(company):
    """Every row that the workspace's system can see, as text, by table."""
    tables = {}
    with acting(company.system), connection.cursor() as cursor:
        for name in connection.introspection.table_names():
            cursor.execute(f"SELECT coalesce(string_agg(t::text, ' ' ORDER BY t::text), '') FROM {name} t")
            tables[name] = cursor.fetchone()[0]
    return tables
