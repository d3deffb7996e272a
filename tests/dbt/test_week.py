"""A week's work on a project that real dbt builds. `make test-dbt` installs dbt.

After each step, every metric is refused or equals SQL that was written apart and is run on the seeds.
"""

import pytest

from tests.dbt.team import DBT, REFUSED, Team

pytestmark = [pytest.mark.system, pytest.mark.skipif(not DBT, reason="`make test-dbt` runs this")]

METRICS = "models/metrics.yml"
NOT_CANCELLED, PAID = "status <> 'cancelled'", "status = 'paid'"
REFUNDS = {
    "kind": "metric",
    "key": "refunds",
    "title": "Refunds",
    "source": "bakery",
    "table": "orders",
    "expression": "SUM(amount)",
    "filters": ["status = 'returned'"],
}


def expect(team, counted, rows="TRUE", refused=(), **more):
    """`counted` says which orders are revenue, and `rows` which of them the tables hold."""
    revenue = f"SUM(cents) FILTER ({counted}) / 100"
    aggregates = {
        "revenue": revenue,
        "order_count": "COUNT(*)",
        "revenue_per_order": f"{revenue} / COUNT(*)",
        "refunds": "COALESCE(SUM(cents) FILTER (status = 'returned'), 0) / 100",
    }
    queries = {key: f"SELECT {sql} FROM seeded WHERE {rows}" for key, sql in aggregates.items()}
    expected = team.figures(queries) | dict.fromkeys(refused, REFUSED)
    assert team.served(expected, **more) == pytest.approx(expected)


def expect_sensitive(team, table, column, **more):
    """A misspelt name is refused too, so the reason matters."""
    reply = team.run(f"SELECT {column} FROM {table}", **more)
    assert reply.is_client_error, reply.text
    assert "[sensitive-column]" in reply.text, reply.text


def test_a_week(live, tmp_path):
    team = Team(tmp_path, live)
    for step in (
        build_and_import,
        open_a_pull_request_with_a_typo,
        review_and_merge_a_new_definition,
        edit_in_groundbook_and_restore,
        merge_what_cannot_be_imported,
        build_a_dev_target,
        rename_a_model,
    ):
        step(team)


def build_and_import(team):
    commit = team.commit()
    team.dbt("build")
    connection = {"url": f"duckdb:///{team.folder}/bakery.duckdb", "agent_queries": True}
    team.call("PUT", "sources/bakery/connection", connection)
    team.settle()
    team.merge()
    team.call("POST", "imports", {"entries": [REFUNDS], "approve": True})

    expect(team, NOT_CANCELLED)
    [origin] = team.call("GET", "entries/revenue")["origins"]
    assert (origin["origin"], origin["file"], origin["commit"]) == ("dbt:bakery", METRICS, commit)
    assert team.rows("SELECT COUNT(country) FROM customers") == [[3]]
    for table, column in (("customers", "email"), ("orders", "contact"), ("raw_customers", "email")):
        expect_sensitive(team, table, column)


def open_a_pull_request_with_a_typo(team):
    team.change(METRICS, "expr: amount}", "expr: amuont}")
    team.dbt("parse")

    checked = team.check()
    assert checked.returncode == 1, checked.stdout + checked.stderr
    assert "amuont" in checked.stdout
    expect(team, NOT_CANCELLED)
    team.git("checkout", ".")


def review_and_merge_a_new_definition(team):
    team.change(METRICS, "<> 'cancelled'", "= 'paid'")
    team.call("PUT", "sources/bakery/environments/pr_1", {"schemas": {"analytics": "pr_1"}})
    team.dbt("build", "--target", "ci")

    checked = team.check("--environment", "pr_1")
    assert checked.returncode == 0, checked.stdout + checked.stderr
    sums = {each: f"SELECT SUM(cents) / 100 FROM seeded WHERE {each}" for each in (NOT_CANCELLED, PAID)}
    assert all(f"{number:.0f}" in checked.stdout for number in team.figures(sums).values()), checked.stdout
    expect(team, NOT_CANCELLED)

    commit = team.commit()
    team.call("DELETE", "sources/bakery/environments/pr_1")
    team.dbt("build")
    team.merge()
    expect(team, PAID)
    assert team.call("GET", "entries/revenue")["origins"][0]["commit"] == commit


def edit_in_groundbook_and_restore(team):
    served = team.call("GET", "entries/revenue")
    edited = {name: served[name] for name in ("kind", "key", "title", "source", "table", "expression")}
    edited |= {"time_column": served["time_column"], "filters": [PAID, "amount > 20"]}
    team.call("POST", "imports", {"entries": [edited], "approve": True})

    assert "differing revenue" in team.merge()
    expect(team, f"{PAID} AND cents > 2000")
    [cited] = team.run("SELECT MEASURE(revenue) FROM orders").json()["definitions"]
    assert cited["divergence"].startswith("differs from dbt:bakery in filters")
    assert cited["divergence"] in team.call("POST", "context", {"question": "What was revenue?"})["text"]

    team.call("POST", "entries/revenue/restore", {"approve": True})
    expect(team, PAID)
    assert team.call("GET", "entries/revenue")["divergence"] == ""


def merge_what_cannot_be_imported(team):
    team.change(METRICS, "{name: order_total}", "{name: order_total, fill_nulls_with: 1}")
    team.dbt("parse")
    checked = team.check()
    assert checked.returncode == 1, checked.stdout + checked.stderr
    assert "fills empty periods" in checked.stdout

    team.merge()
    expect(team, PAID, refused=["revenue", "revenue_per_order"])
    assert "fills empty periods with 1" in team.api.get("entries/revenue").json()["detail"]

    team.git("checkout", ".")
    team.dbt("parse")
    team.merge()
    expect(team, PAID)


def build_a_dev_target(team):
    team.dbt("build", "--target", "dev")
    for source in ("bakery_dev", "bakery"):
        imported = team.send(team.admin_token, "--source", source, "--approve", "--yes")
        assert imported.returncode == 1, imported.stdout
        assert "move" in (imported.stdout + imported.stderr).split(), imported.stdout + imported.stderr
        expect(team, PAID)

    dev = {"url": f"duckdb:///{team.folder}/dev/bakery.duckdb", "schemas": {"analytics": "dev"}}
    team.call("PUT", "sources/bakery/environments/dev", dev)
    expect(team, PAID, rows="id <= 2", environment="dev")
    expect_sensitive(team, "orders", "contact", environment="dev")
    expect(team, PAID)


def rename_a_model(team):
    team.git("mv", "models/orders.sql", "models/fct_orders.sql")
    team.change("models/models.yml", "name: orders", "name: fct_orders")
    team.change(METRICS, "ref('orders')", "ref('fct_orders')")
    team.dbt("parse")
    checked = team.check()
    assert checked.returncode == 1, checked.stdout + checked.stderr
    assert "refunds" in checked.stdout
    expect(team, PAID)

    with (team.project / "seeds/raw_orders.csv").open("a") as seed:  # so that the old table is out of date
        seed.write("9,2,2026-03-20,paid,9900\n10,3,2026-03-21,returned,700\n")
    team.commit()
    team.dbt("build")
    team.merge()
    expect(team, PAID, refused=["refunds"])
    assert team.rows("SELECT COUNT(*) FROM analytics.orders") is REFUSED
    expect_sensitive(team, "fct_orders", "contact")
    tables = team.call("POST", "context", {"question": "How many orders are there?"})["tables"]
    assert {"orders", "fct_orders"} & {table["name"] for table in tables} == {"fct_orders"}

    repairs = team.call("GET", "proposals?state=pending")["items"]
    [batch] = {each["batch"] for each in repairs}
    team.call("POST", f"batches/{batch}/approve", {"revisions": {p["id"]: p["revision"] for p in repairs}})
    expect(team, PAID)
    expect_sensitive(team, "fct_orders", "contact")
