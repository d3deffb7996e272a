"""Tables that a dbt project stops building, and sensitive marks that follow its models."""

import json
import re

import pytest
from django.urls import reverse

from common.errors import ForbiddenError, InvalidError
from governance import queries
from governance.access import acting
from governance.models import Alert
from interchange.formats.dbt.personal_data import marked_columns
from interchange.formats.dbt.schemas import DbtColumn, Resource
from knowledge.content import DictionaryEntry, Metric
from knowledge.row_expressions import Dimension
from schema_recall.catalogs.lineage import ProjectLineage, ProjectTable
from schema_recall.drift.successors import succession
from sql_analysis.catalog import Catalog, Column, Table, TableName
from tests.groundbook.console.visiting import signed_in
from tests.interchange.helpers import approve_all, bring, live, open_proposals, read
from tests.schema_recall.drift.test_marks import Shop, covered
from tests.warehouses.test_lineage import warehouse

RAW = """CREATE TABLE raw_orders AS FROM (VALUES
(1, 'a@x.org', 10, 'paid', 'DE'), (2, 'b@x.org', 20, 'paid', 'FR'),
(3, 'c@x.org', 40, 'test', 'DE')) t(id, mail, amount, status, country)"""
STAGING = """WITH source AS (SELECT * FROM {{ source('raw', 'raw_orders') }}),
renamed AS (SELECT id, lower(mail) AS email, amount, status, country FROM source) SELECT * FROM renamed"""
MART = "SELECT * FROM {{ ref('stg_orders') }}"
PII = {"email": {"name": "email", "config": {"meta": {"contains_pii": True}}}}


def model(name, code, **more):
    parents = [f"model.shop.{each}" for each in re.findall(r"ref\('(\w+)", code)]
    parents += ["source.shop.raw.raw_orders"] * ("source(" in code)
    fields = {"resource_type": "model", "name": name, "schema": "main", "raw_code": code}
    return fields | {"depends_on": {"nodes": parents}, **more}


def manifest(*models, **more):
    raw = {"resource_type": "source", "name": "raw_orders", "source_name": "raw", "schema": "main"}
    document = {
        "metadata": {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "project_name": "shop",
            "adapter_type": "duckdb",
        },
        "nodes": {f"model.shop.{each['name']}": each for each in (model("stg_orders", STAGING), *models)},
        "sources": {"source.shop.raw.raw_orders": raw},
    }
    return {"manifest.json": json.dumps(document | more)}


class DbtShop(Shop):
    def bring(self, *models, **options):
        report = bring(self.company.admin, manifest(*models), **{"source": "shop", "approve": True} | options)
        self.company.run_jobs()
        return report

    def rows(self, sql):
        reply = self.query(sql)
        return reply["rows"] if "rows" in reply else json.dumps(reply)

    def served(self):
        with acting(self.company.admin):
            return {each.entry.key for each in queries.servable(self.company.admin)}


@pytest.fixture
def project(company, request, tmp_path):
    shop = DbtShop(company, *warehouse("duckdb", request, tmp_path))
    staging = re.sub(r"{{.*?}}", "raw_orders", STAGING)
    shop.run(f"{RAW}; CREATE VIEW stg_orders AS {staging}; CREATE TABLE orders AS FROM stg_orders")
    shop.admin.call("PUT", "sources/shop/connection", {"url": shop.url, "agent_queries": True})
    company.run_jobs()
    return shop


ORDERS, FCT = model("orders", MART), model("fct_orders", MART)
BY_HAND = (
    Dimension(key="size", title="Size", source="shop", table="orders", expression="amount > 15"),
    Metric(key="big", title="Big", source="shop", table="orders", expression="SUM(amount)", filters=["size"]),
    Metric(key="sales", title="Sales", source="shop", table="orders", expression="SUM(orders.amount)"),
    DictionaryEntry(
        key="real",
        title="Real",
        source="shop",
        table="orders",
        topic="rule",
        required_filter="status <> 'test'",
    ),
    DictionaryEntry(key="mark", title="Mark", source="shop", table="orders", column="email", sensitive=True),
    DictionaryEntry(
        key="link",
        title="Link",
        source="shop",
        topic="join",
        table="orders",
        join_columns=["id"],
        to_table="raw_orders",
        to_columns=["id"],
        cardinality="many-to-one",
    ),
    Metric(
        key="german",
        title="German",
        source="shop",
        table="orders",
        expression="SUM(orders.amount)",
        filters=["raw_orders.country = 'DE'"],
    ),
)


@pytest.mark.parametrize("is_built_first", [True, False])
def test_a_renamed_model_takes_its_entries_along(company, project, is_built_first):
    project.bring(ORDERS)
    for entry in BY_HAND:
        company.publish(entry)
    project.migrate("CREATE VIEW mine AS SELECT amount FROM orders")
    assert project.rows("SELECT MEASURE(sales) FROM orders") == [[30]]
    built = "INSERT INTO raw_orders VALUES (4, 'd', 100, 'paid', 'DE');"
    built += "CREATE TABLE fct_orders AS FROM stg_orders"
    if is_built_first:
        project.migrate(built)

    [foreseen] = project.bring(FCT, preview=True).sources
    assert set(foreseen.broken) == project.served() == {entry.key for entry in BY_HAND}
    project.bring(FCT)
    if not is_built_first:
        project.migrate(built)

    assert project.served() == set()
    assert "dbt:shop no longer builds it. Use main.fct_orders" in project.rows("SELECT count(*) FROM orders")
    assert "is left behind with" in project.rows("SELECT * FROM mine")
    assert "cannot be applied" in project.rows("SELECT sum(amount) FROM fct_orders")
    assert covered(company) >= {"fct_orders.email", "raw_orders.mail"}
    context = project.admin.send("POST", "context", {"question": "sales of orders"}).json()
    assert {table["name"] for table in context["tables"]} & {"orders", "fct_orders"} == {"fct_orders"}
    assert "Use main.fct_orders" in context["text"]

    repairs = open_proposals(company)
    assert {each.entry.key for each in repairs} == {entry.key for entry in BY_HAND}
    assert len({each.batch_id for each in repairs}) == 1
    approve_all(company)
    assert project.rows("SELECT MEASURE(sales), MEASURE(big), MEASURE(german) FROM fct_orders") == [
        [130, 120, 110]
    ]
    assert "sensitive" in project.rows("SELECT email FROM fct_orders")

    restored = project.admin.send("POST", "sources/shop/restore-table", {"table": "orders"})
    assert restored.json() == {"covered_by": ["mark", "real"]}
    project.bring(FCT)
    assert project.rows("SELECT count(*) FROM orders") == [[2]]
    assert project.rows("SELECT count(*) FROM mine") == [[2]]
    assert "sensitive" in project.rows("SELECT email FROM orders")


def test_the_mark_lifts_when_the_table_is_built_again(company, project):
    project.bring(ORDERS)
    company.publish(BY_HAND[2])
    project.bring()
    assert project.served() == set()
    page = signed_in(company.admin).get(reverse("console:source-changes", args=["shop"]))
    assert "orders again" in page.content.decode()
    refused = company.api(company.reviewer).send("POST", "sources/shop/restore-table", {"table": "orders"})
    assert refused.status_code == 403

    assert any("no longer left behind" in note for note in project.bring(ORDERS).notes)
    assert project.rows("SELECT MEASURE(sales) FROM orders") == [[70]]


def test_a_namesake_in_another_schema_does_not_stand_for_the_old_table(project):
    project.bring(ORDERS)
    project.migrate("CREATE SCHEMA marts; CREATE TABLE marts.orders AS FROM stg_orders LIMIT 1")
    moved = ORDERS | {"schema": "marts"}
    with pytest.raises(InvalidError, match="another target"):
        project.bring(moved, model("stg_orders", STAGING, schema="marts"))
    project.bring(moved)
    assert "Use marts.orders" in project.rows("SELECT count(*) FROM orders")
    assert project.rows("SELECT count(*) FROM marts.orders") == [[1]]


def test_a_policy_still_guards_the_successor_of_a_table_that_it_reached(company, project):
    project.migrate("CREATE TABLE lands (code TEXT PRIMARY KEY); CREATE TABLE fct_orders AS FROM orders")
    test = {
        "resource_type": "test",
        "name": "joins",
        "attached_node": "model.shop.orders",
        "depends_on": {"nodes": ["model.shop.lands", "model.shop.orders"]},
        "test_metadata": {
            "name": "relationships",
            "kwargs": {"column_name": "country", "to": "ref('lands')", "field": "code"},
        },
    }
    lands = model("lands", "SELECT 'DE' AS code")
    project.bring(ORDERS, lands, test)
    fields = {"table": "lands", "topic": "row-policy", "required_filter": "code = 'DE'"}
    company.publish(DictionaryEntry(key="own", title="Own", source="shop", **fields))
    project.admin = company.api(company.viewer)
    assert project.rows("SELECT count(*) FROM orders") == [[0]]
    project.bring(FCT, lands)
    assert "this policy reached the table" in project.rows("SELECT count(*) FROM fct_orders")


def test_a_mark_follows_its_column_up_and_down(company, project):
    project.migrate(
        "CREATE TABLE contacts AS SELECT id, email AS reach FROM stg_orders;"
        "CREATE TABLE export AS SELECT email, 1 AS other FROM orders"
    )
    others = (
        model(
            "picked",
            "SELECT id, email AS e FROM {{ ref('stg_orders') }}",
            config={"materialized": "ephemeral"},
        ),
        model("contacts", "SELECT 0 AS id, '' AS reach UNION ALL SELECT * FROM {{ ref('picked') }}"),
        model("export", "SELECT {{ my_macro() }} FROM {{ ref('orders') }}"),
    )
    report = project.bring(ORDERS | {"columns": PII}, *others, approve=False)
    closed = {"raw_orders.mail", "stg_orders.email", "orders.email", "contacts.reach", "export.email"}
    assert covered(company) == closed
    assert "down into export, whose SQL cannot be followed" in report.sources[0].unfollowed[0]
    assert "shares its data with the sensitive" in project.rows("SELECT reach FROM contacts")
    assert project.rows("SELECT sum(amount) FROM stg_orders") == [[70]]
    approve_all(company)
    with acting(company.admin):
        assert "down into export" in Alert.objects.get(entry__key="sensitive.shop.main.orders.email").message
    assert not project.bring(ORDERS | {"columns": PII}, *others).changes_anything

    # Neither part of the project nor an editor's rewritten model takes protection away.
    part = {"dbt_project.yml": "name: shop", "models/a.yml": "models: [{name: orders}, {name: stg_orders}]"}
    bring(company.admin, part, source="shop", approve=True)
    assert covered(company) == closed
    assert project.served() == {"sensitive.shop.main.orders.email"}
    cut_off = model("contacts", "SELECT 0 AS id, '' AS reach")
    with pytest.raises(ForbiddenError, match=r"contacts\.reach"):
        bring(company.reviewer, manifest(ORDERS | {"columns": PII}, cut_off), source="shop")

    lost = project.bring(ORDERS, *others).sources[0].lost_marks
    assert {name.removeprefix("main.") for name in lost} == closed
    assert covered(company) == set()


@pytest.mark.parametrize("keeps_tag", [True, False])
def test_an_imported_mark_outlives_its_model(company, project, keeps_tag):
    project.bring(ORDERS | {"columns": PII})
    project.migrate("CREATE TABLE fct_orders AS FROM orders")
    renamed = FCT | {"columns": PII if keeps_tag else {}}
    for _ in range(2):
        assert project.bring(renamed).sources[0].lost_marks == ()
        assert "sensitive" in project.rows("SELECT email FROM fct_orders")
        assert len(open_proposals(company)) <= (not keeps_tag)
        approve_all(company)
    assert [entry.table for entry in live(company).values()] == ["fct_orders"]


def built(name, schema="main", **more):
    fields = {"model": name, "columns": ("id", "amount")} | more
    return ProjectTable(TableName("", schema, name), **fields)


OLD, STAYS = built("orders"), built("people")


@pytest.mark.parametrize(
    ("former", "lineage", "successors"),
    [
        ([OLD], ProjectLineage((STAYS, built("fct_orders")), True), {"orders": "fct_orders"}),
        ([OLD], ProjectLineage((STAYS,), True), {"orders": None}),
        ([OLD], ProjectLineage((STAYS, built("orders_a"), built("orders_b")), True), {"orders": None}),
        ([OLD], ProjectLineage((STAYS, built("other", columns=("x",))), True), {"orders": None}),
        (
            [OLD],
            ProjectLineage((STAYS, built("sales", model="orders", columns=())), True),
            {"orders": "sales"},
        ),
        ([OLD], ProjectLineage((STAYS, built("orders", role="ephemeral")), True), {"orders": None}),
        ([OLD], ProjectLineage((STAYS,)), {}),
        ([OLD], ProjectLineage((), True), {}),
        ([OLD], ProjectLineage((STAYS,), True, frozenset({"orders"})), {}),
        ([OLD], ProjectLineage((STAYS, built("orders", role="read")), True), {}),
        ([OLD], ProjectLineage((built("people", "dev"), built("orders", "dev")), True), {}),
        ([built("orders", role="ephemeral")], ProjectLineage((STAYS,), True), {}),
        ([built("orders", role="read")], ProjectLineage((STAYS,), True), {}),
        (
            [OLD],
            ProjectLineage((STAYS, built("orders", model="orders@1"), built("o_v2", model="orders@2")), True),
            {},
        ),
        (
            [built("orders", model="orders@1"), built("o_v2", model="orders@2")],
            ProjectLineage((STAYS, built("o_v2", model="orders@2"), built("o_v10", model="orders@10")), True),
            {"orders": "o_v10"},
        ),
    ],
)
def test_which_tables_are_left_behind(former, lineage, successors):
    tables = (Table(name, (Column("id"), Column("amount")), "", "main") for name in ("orders", "people"))
    found = succession([STAYS, *former], lineage, Catalog("shop", "duckdb", tuple(tables)))
    assert {old.name: new and new.name for old, new in found.successors.items()} == successors


@pytest.mark.parametrize(
    ("disabled", "is_undecided"),
    [
        ({"unrendered_config": {"enabled": False}}, False),
        ({"raw_code": "{{ config(enabled = false) }}"}, False),
        ({"unrendered_config": {"enabled": "{{ var('eu') }}"}}, True),
        (
            {
                "raw_code": "{{ config(enabled=target.name == 'prod') }}",
                "unrendered_config": {"enabled": False},
            },
            True,
        ),
    ],
)
def test_a_model_that_jinja_disables_may_still_be_built(disabled, is_undecided):
    [source] = read(manifest(disabled={"model.shop.orders": [{"name": "orders", **disabled}]})).sources
    assert (source.lineage.is_whole, bool(source.lineage.undecided)) == (True, is_undecided)


@pytest.mark.parametrize(
    ("said", "is_marked"),
    [
        ({"meta": {"sensitive": True}}, True),
        ({"meta": {"contains_pii": "yes"}}, True),
        ({"config": {"meta": {"PII": "email"}}}, True),
        ({"meta": {"governance": {"is-pii": True}}}, True),
        ({"meta": {"data_classification": "Confidential"}}, True),
        ({"tags": "pii"}, True),
        ({"config": {"tags": ["daily", "PII.Sensitive"]}}, True),
        ({"tags": ["personal-data"]}, True),
        ({"meta": {"contains_pii": "false", "sensitive": False, "classification": "internal"}}, False),
        ({"tags": ["no_pii", "non-pii", "pii:false", "case_sensitive"]}, False),
    ],
)
def test_the_spellings_of_a_mark(said, is_marked):
    assert marked_columns([], [DbtColumn(name="email", **said)]) == ("email",) * is_marked
    assert marked_columns([Resource(name="people", **said)], []) == ("",) * is_marked


def test_a_model_that_contains_personal_data_is_closed_only_where_its_columns_say():
    email = [DbtColumn(name="email", tags=["pii"])]
    assert marked_columns([Resource(name="a", meta={"contains_pii": True})], email) == ("email",)
    assert marked_columns([Resource(name="a", meta={"sensitive": True})], email) == ("", "email")


def test_marks_that_only_a_manifest_gives_are_pointed_out():
    settings = "name: shop\nmodels: {shop: {+tags: [pii]}}"
    reading = read({"dbt_project.yml": settings, "models/a.yml": "models: [{name: a, columns: [{name: b}]}]"})
    assert any("config of dbt_project.yml" in note for note in reading.notes)
