"""A rename opens nothing, in whichever order dbt's build, the sync and the import come."""

import json
from itertools import permutations

import pytest
from click.testing import CliRunner

from groundbook.cli import main
from knowledge.content import DictionaryEntry
from schema_recall.catalogs.lineage import ModelGraph, ProjectTable
from sql_analysis.catalog import Catalog, Column, Table
from tests.interchange.helpers import approve_all, bring
from tests.interchange.test_following import BY_HAND, FCT, ORDERS, manifest, model, project  # noqa: F401
from tests.schema_recall.drift.test_marks import covered

ORDERS_OF_STEPS = [
    each for each in permutations(("build", "sync", "import")) if each.index("build") < each.index("sync")
]
MARK = BY_HAND[4]
POLICY = DictionaryEntry(
    key="own",
    title="Own",
    source="shop",
    table="orders",
    topic="row-policy",
    required_filter="country = 'DE'",
)
REACH = "SELECT id, email AS {}, amount FROM {{{{ ref('stg_orders') }}}}"


def assert_closed(shop):
    """Ask a viewer for every column of every table, so that no name has to be guessed."""
    viewer = shop.company.api(shop.company.viewer)
    for table in ("raw_orders", "stg_orders", "orders", "fct_orders"):
        for column in ("mail", "address", "email", "contact", "reach"):
            sql = f"SELECT {column} FROM {table}"
            reply = viewer.send("POST", "sql/run", {"source": "shop", "sql": sql})
            assert "@x.org" not in reply.content.decode(), sql


def take(shop, steps, script, *models):
    for step in steps:
        if step == "build":
            shop.run(script)
        elif step == "sync":
            shop.migrate("SELECT 1")
        else:
            assert shop.bring(*models).sources[0].lost_marks == ()
        assert_closed(shop)
        yield step


@pytest.mark.parametrize("steps", ORDERS_OF_STEPS, ids="-".join)
def test_a_renamed_model(company, project, steps):  # noqa: F811
    project.bring(ORDERS)
    company.publish(MARK)
    company.publish(POLICY)
    viewer = company.api(company.viewer)

    def countries(table):
        sql = f"SELECT DISTINCT country FROM {table}"
        return viewer.send("POST", "sql/run", {"source": "shop", "sql": sql}).json().get("rows")

    for _ in take(project, steps, "CREATE TABLE fct_orders AS FROM stg_orders", FCT):
        assert countries("fct_orders") is None
    approve_all(company)
    assert not project.bring(FCT).sources[0].lost_marks
    assert covered(company) == {"raw_orders.mail", "stg_orders.email", "fct_orders.email"}

    # Declaring the old table as a source serves it again, as restoring it does.
    old = {"resource_type": "source", "name": "orders", "source_name": "old", "schema": "main"}
    project.bring(FCT, old)
    assert countries("orders") == countries("fct_orders") == [["DE"]]
    assert_closed(project)


@pytest.mark.parametrize(
    ("steps", "marked"),
    [
        (ORDERS_OF_STEPS[0], "raw_orders.mail"),
        (ORDERS_OF_STEPS[-1], "raw_orders.mail"),
        (ORDERS_OF_STEPS[1], "orders.contact"),
    ],
)
def test_a_renamed_column(company, project, steps, marked):  # noqa: F811
    build = "CREATE OR REPLACE TABLE orders AS SELECT id, email AS {}, amount FROM stg_orders"
    project.migrate(build.format("contact"))
    project.bring(model("orders", REACH.format("contact")))
    company.publish(MARK.model_copy(update=dict(zip(("table", "column"), marked.split("."), strict=True))))

    list(take(project, steps, build.format("reach"), model("orders", REACH.format("reach"))))

    assert covered(company) >= {"raw_orders.mail", "stg_orders.email", "orders.reach"}
    assert project.rows("SELECT sum(amount) FROM orders") == [[70]]


def test_no_repair_brings_back_a_definition_that_the_project_has_replaced(company, project):  # noqa: F811
    def bring_revenue(table, agg):
        measure = {"name": "amount", "agg": agg}
        orders = {"name": "orders", "model": f"ref('{table['name']}')", "measures": [measure]}
        revenue = {"name": "revenue", "type": "simple", "type_params": {"measure": {"name": "amount"}}}
        files = manifest(table, semantic_models={"orders": orders}, metrics={"revenue": revenue})
        bring(company.admin, files, source="shop", approve=True)
        company.run_jobs()

    bring_revenue(ORDERS, "sum")
    assert project.served() == {"revenue"}
    bring_revenue(FCT, "max")
    project.migrate("CREATE TABLE fct_orders AS FROM stg_orders")
    approve_all(company)
    assert project.served() == set()
    bring_revenue(FCT, "max")
    assert project.rows("SELECT MEASURE(revenue) FROM fct_orders") == [[40]]


def test_a_trail_outlasts_what_led_to_it_and_goes_with_its_mark(company, project):  # noqa: F811
    project.migrate(
        "CREATE OR REPLACE TABLE stg_table AS FROM stg_orders; DROP VIEW stg_orders;"
        "ALTER TABLE stg_table RENAME TO stg_orders"
    )
    project.bring(ORDERS)
    company.publish(MARK)
    for script in ("ALTER TABLE raw_orders RENAME mail TO address", "DROP TABLE orders"):
        project.migrate(script)
        assert_closed(project)
    for _ in range(2):
        report = project.bring()
        assert_closed(project)
    assert not report.changes_anything
    assert project.rows("SELECT sum(amount) FROM raw_orders") == [[70]]

    project.admin.call("DELETE", "entries/mark")
    assert covered(company) == set()


def test_a_column_that_an_incremental_model_drops_stays_closed(company, project):  # noqa: F811
    project.migrate("CREATE OR REPLACE TABLE orders AS SELECT id, email AS contact, amount FROM stg_orders")
    project.bring(model("orders", REACH.format("contact")))
    company.publish(MARK.model_copy(update={"table": "stg_orders"}))
    for _ in range(2):
        project.bring(model("orders", "SELECT id, amount FROM {{ ref('stg_orders') }}"))
        assert_closed(project)


def test_a_table_is_restored_only_if_its_safeguards_will_cover_it(company, project):  # noqa: F811
    def restore(table="orders"):
        words = ["source", "restore", "shop", table, "--user", company.admin.person.user.username]
        return CliRunner().invoke(main, words).output

    project.bring(ORDERS)
    company.publish(POLICY)
    project.bring()
    assert list(project.admin.call("GET", "sources/shop/lineage")["left_behind"]) == ["main.orders"]
    company.publish(POLICY.model_copy(update={"table": "raw_orders"}))
    assert "own protected main.orders, and has moved" in restore()
    assert "left behind" in project.rows("SELECT count(*) FROM orders")
    assert "No table of shop" in restore("nothing")

    project.admin.call("DELETE", "entries/own")
    assert restore() == "orders is served again.\n"
    assert project.rows("SELECT count(*) FROM orders") == [[3]]


def test_a_followed_column_is_labelled_and_shows_no_values(company, project):  # noqa: F811
    project.run("INSERT INTO raw_orders SELECT r.* FROM raw_orders r, range(5)")
    options = {"url": project.url, "agent_queries": True, "sample_values": True, "profile": True}
    project.admin.call("PUT", "sources/shop/connection", options)
    company.run_jobs()
    accepted = {
        "resource_type": "test",
        "name": "accepted",
        "attached_node": "model.shop.orders",
        "depends_on": {"nodes": ["model.shop.orders"]},
        "test_metadata": {"name": "accepted_values", "kwargs": {"column_name": "status", "values": ["paid"]}},
    }
    project.bring(ORDERS, accepted)

    def served():
        context = project.admin.call("POST", "context", {"question": "status of raw orders and orders"})
        labelled = {
            f"{table['name']}.{column['name']}"
            for table in context["tables"]
            for column in table["columns"]
            if "sensitive" in column.get("remarks", ())
        }
        others = [
            project.admin.call("GET", f"sources/shop/{p}")
            for p in ("values?query=paid", "table?table=orders")
        ]
        others.append(
            project.admin.call(
                "POST", "sql/check", {"source": "shop", "sql": "FROM orders SELECT id WHERE status = 'pad'"}
            )
        )
        return labelled, json.dumps([context, *others])

    assert "paid" in served()[1]
    company.publish(MARK.model_copy(update={"table": "stg_orders", "column": "status"}))
    labelled, text = served()
    assert "raw_orders.status" in labelled
    assert "paid" not in text + project.stored()
    assert project.admin.call("GET", "sources/shop/lineage")["followed"] == {
        "main.orders.status": "main.stg_orders.status",
        "main.raw_orders.status": "main.stg_orders.status",
    }
    project.admin.call("DELETE", "entries/mark")
    assert served()[0] == set()


@pytest.mark.parametrize(
    ("schema", "name", "columns", "is_copy"),
    [
        ("main", "dim_people", "id name city", True),
        ("main", "clients", "id name city born tier", True),
        ("dbt_ann", "people", "id name city born", True),
        ("main", "shops", "id name city opened", False),
        ("main", "people_visits", "id day", False),
        ("other", "clients", "id name city born", False),
    ],
)
def test_which_tables_look_like_a_models_copy(schema, name, columns, is_copy):
    people = Table("people", tuple(map(Column, ("id", "name", "city", "born"))), "", "main")
    other = Table(name, tuple(map(Column, columns.split())), "", schema)
    graph = ModelGraph([ProjectTable(people.full_name, "people")], Catalog("shop", "duckdb", (people, other)))
    assert graph.likely_copies(people.full_name) == [other] * is_copy
