import hashlib
import json
import shutil

import duckdb
import pytest

from common.errors import InvalidError, TooLargeError
from governance import actions
from governance.access import acting
from governance.queries import source_named
from interchange.actions import promote_description
from interchange.formats.dbt import properties
from knowledge.compiler import MetricRequest
from knowledge.queries import compile_metrics
from schema_recall.queries import annotations_of, catalog_of
from sql_analysis.catalog import ForeignKey, TableName
from tests.interchange.helpers import FILES, SHOP_DDL, bring, drafted, live, open_proposals, outcomes, read

JANUARY_AND_FEBRUARY = {"grain": "month", "start": "2027-01-01", "end": "2027-02-28"}
# Worked out by hand from the seeds.
FIGURES = {
    "revenue": ({}, [207]),
    "buyers": ({}, [4]),
    "median_order": ({}, [30]),
    "p90": ({}, [100]),
    "large_orders": ({}, [2]),
    "german_revenue": ({}, [170]),
    "not_gold": ({}, [50]),  # the order without a customer is neither gold nor not
    "late": ({}, [20]),
    "aov": ({}, [157 / 4]),
    "large_share": ({}, [150 / 207]),
    "growth": (JANUARY_AND_FEBRUARY, [None, 27 - 180]),
    "weekly": ({"grain": "day", "start": "2027-01-11", "end": "2027-01-12"}, [150, 50]),
    "mtd": ({"grain": "day", "start": "2027-02-03", "end": "2027-02-04"}, [20, 27]),
    "lifetime": (JANUARY_AND_FEBRUARY, [100, 180]),
    "last_amount": (JANUARY_AND_FEBRUARY, [50 + 30, 20 + 7]),
}


def catalog(company, name="shop"):
    with acting(company.admin):
        return catalog_of(source_named(company.admin, name))


def annotations(reading):
    return {annotation.table.name: annotation for annotation in reading.sources[0].annotations}


def reasons(reading):
    return "\n".join(f"{skip.where}: {skip.reason}" for skip in reading.skips)


def test_metrics_of_the_older_form_give_the_right_figures(shop, figures):
    report = bring(shop.admin, FILES / "shop", approve=True)

    assert {key: figures(key, **request) for key, (request, _) in FIGURES.items()} == {
        key: pytest.approx(values) for key, (_, values) in FIGURES.items()
    }
    assert outcomes(report)["repeat"] == "skipped"


def test_metrics_nested_under_models_give_the_same_figures(shop, figures):
    report = bring(shop.admin, FILES / "nested.yml", source="shop", approve=True)

    keys = FIGURES.keys() & outcomes(report).keys()
    assert len(keys) == 9
    assert {key: figures(key, **FIGURES[key][0]) for key in keys} == {
        k: pytest.approx(FIGURES[k][1]) for k in keys
    }


def test_yaml_gives_descriptions_keys_joins_values_lineage_and_owners():
    reading = read(FILES / "shop")

    orders = annotations(reading)["orders"]
    assert (orders.description, orders.columns) == (
        "One row for each order.",
        {"status": "Either `paid` or `returned`."},
    )
    assert (orders.unique_keys, orders.values) == ((("id",),), {"status": ("paid", "returned")})
    assert orders.foreign_keys == (ForeignKey(("customer_id",), "customers", ("id",)),)
    assert (orders.built_from, orders.owner) == ((TableName("", "", "raw_orders"),), "finance")
    assert "unique test holds only where amount > 90" in reasons(reading)


def test_without_a_source_the_project_supplies_the_catalog(company):
    report = bring(company.admin, FILES / "shop")

    assert [table.name for table in catalog(company).tables] == [
        "customers",
        "orders",
        "raw_customers",
        "raw_orders",
    ]
    assert report.sources[0].created
    assert not bring(company.editor, FILES / "shop").changes_anything


def test_on_a_source_with_a_catalog_the_project_is_only_an_overlay(shop):
    report = bring(shop.editor, FILES / "shop")

    assert [table.name for table in catalog(shop).tables] == ["customers", "orders"]
    assert catalog(shop).find("customers")[0].column("country").description == "Two letters."
    assert "shop has no single table raw_orders" in [item.reason for item in report.items]
    assert report.sources[0].descriptions.new == 3
    assert {proposal.entry.kind for proposal in open_proposals(shop)} == {"metric", "dimension"}


def test_two_projects_can_describe_one_source(shop):
    bring(shop.editor, FILES / "shop")
    bring(shop.editor, {"crm.yml": "models: [{name: CUSTOMERS, description: People.}]"}, source="shop")

    assert [table.description for table in catalog(shop).tables] == ["People.", "One row for each order."]


def test_a_changed_project_retires_the_metric_and_description_that_it_dropped(shop, tmp_path):
    project = shutil.copytree(FILES / "shop", tmp_path / "renamed")
    bring(shop.admin, project, approve=True)
    semantics, schema = project / "models/semantics.yml", project / "models/schema.yml"
    semantics.write_text(semantics.read_text().replace("name: buyers", "name: people"))
    schema.write_text(schema.read_text().replace("Two letters.", ""))

    report = bring(shop.editor, project)

    changes = {
        key: outcome for key, outcome in outcomes(report).items() if outcome in ("new", "changed", "retired")
    }
    assert (changes, report.sources[0].descriptions.removed) == ({"people": "new", "buyers": "retired"}, 1)


def test_a_group_owns_through_its_team_or_else_its_owner(shop):
    bring(shop.admin, FILES / "shop", approve=True)
    assert live(shop)["revenue"].owner == "shop-reviewer"

    with acting(shop.admin):
        actions.save_team(shop.admin, "Finance", ["shop-editor"])
    bring(shop.admin, FILES / "shop", approve=True)
    assert live(shop)["revenue"].owner == "Finance"


def test_a_description_can_be_promoted_to_an_entry(shop):
    bring(shop.editor, FILES / "shop")

    with acting(shop.editor):
        content = promote_description(shop.editor, "shop", "customers", "Country").head.content
        assert {each.origin for each in annotations_of(source_named(shop.editor, "shop"))} == {"dbt:shop"}

    assert (content.body, content.column, content.owner) == ("Two letters.", "country", "shop-editor")


@pytest.mark.parametrize(
    "template", ["{{ 7 * 7 }}", "{{ env_var('HOME') }}", "{% if 1 %}x{% endif %}", "{{ doc('absent') }}"]
)
def test_jinja_is_reported_and_never_run(template):
    reading = read({"schema.yml": json.dumps({"models": [{"name": "orders", "description": template}]})})

    assert annotations(reading) == {}
    assert "schema.yml, orders: its description is left out" in reasons(reading)


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        ("agg: sum, expr: amount, filter: \"{{ Metric('x', group_by=['y']) }} > 1\"", "uses the metric x"),
        ("agg: sum, expr: amount, filter: \"{{ Dimension('customer__age') }} > 1\"", "customer__age"),
        ("agg: sum, expr: amount, fill_nulls_with: 7", "fills empty periods with 7"),
        ("agg: average, expr: \"DATEDIFF('day', a, b)\"", "another SQL dialect"),
        ("type: cumulative, input_metric: revenue, window: 3 hours", "3 hours"),
        ("type: derived, expr: revenue, input_metrics: [{name: revenue, offset_to_grain: hour}]", "offsets"),
        ("type: derived, expr: odd, filter: 'true', input_metrics: [odd]", "built on itself"),
        ("calculation_method: sum", "dbt_metrics"),
    ],
)
def test_what_cannot_be_expressed_is_skipped_with_the_reason(metric, reason):
    text = (
        (FILES / "nested.yml")
        .read_text()
        .replace("    metrics:\n", f"    metrics:\n      - {{name: odd, {metric}}}\n")
    )

    reading = read({"nested.yml": text}, dialect="postgres")

    assert "odd" not in drafted(reading)
    assert reason in next(skip.reason for skip in reading.skips if skip.key == "odd")


def node(kind, name, **fields):
    return {"resource_type": kind, "name": name, "database": "dw", "schema": "marts", **fields}


def generic_test(name, parents, **arguments):
    return node(
        "test", name, depends_on={"nodes": parents}, test_metadata={"name": name, "kwargs": arguments}
    )


SEMANTIC_MODEL = {
    "name": "orders",
    "node_relation": {"alias": "fct_orders", "schema_name": "marts", "database": "dw"},
    "entities": [{"name": "order", "type": "primary", "expr": "id"}],
    "dimensions": [{"name": "status", "type": "categorical", "expr": None, "type_params": None}],
    "measures": [{"name": "total", "agg": "sum", "expr": "amount", "agg_params": None}],
}
METRIC = {
    "name": "paid",
    "type": "simple",
    "type_params": {"measure": {"name": "total", "filter": None, "fill_nulls_with": 0}, "metrics": []},
    "filter": {"where_filters": [{"where_sql_template": "{{ Dimension('order__status') }} = 'paid'"}]},
}
MANIFEST = {
    "metadata": {
        "dbt_schema_version": "dbt/manifest/v12.json",
        "project_name": "shop",
        "adapter_type": "snowflake",
    },
    "nodes": {
        "model.orders": node(
            "model",
            "orders",
            alias="fct_orders",
            columns={
                "amount": {"name": "amount", "description": "Gross."},
                "gone": {"name": "gone", "description": "Old."},
            },
            depends_on={"nodes": ["source.users"]},
        ),
        "test.1": generic_test(
            "relationships",
            ["source.users", "model.orders"],
            model="{{ get_where_subquery(ref('orders')) }}",
            column_name="user_id",
            to="source('app', 'users')",
            field="id",
        ),
    },
    "sources": {"source.users": node("source", "users", source_name="app", identifier="raw_users")},
    "semantic_models": {"semantic_model.orders": SEMANTIC_MODEL},
    "metrics": {"metric.paid": METRIC},
}


def built(name, *columns):
    return {
        "metadata": {
            "name": name,
            "database": "DW",
            "schema": "MARTS",
            "type": "BASE TABLE",
            "comment": None,
        },
        "columns": {
            column: {"name": column, "type": "NUMBER", "index": -at} for at, column in enumerate(columns)
        },
    }


CATALOG = {
    "metadata": {"dbt_schema_version": "dbt/catalog/v1.json"},
    "nodes": {"model.orders": built("FCT_ORDERS", "STATUS", "AMOUNT", "USER_ID", "ID")},
    "sources": {"source.users": built("RAW_USERS", "ID")},
}


def test_a_manifest_is_read_with_the_catalog_beside_it(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps(MANIFEST))
    (tmp_path / "catalog.json").write_text(json.dumps(CATALOG))

    reading = read(tmp_path / "manifest.json")

    supplied, orders = reading.sources[0].catalog, annotations(reading)["FCT_ORDERS"]
    assert (supplied.name, supplied.dialect) == ("shop", "snowflake")
    assert [column.name for column in supplied.tables[0].columns] == ["ID", "USER_ID", "AMOUNT", "STATUS"]
    assert (orders.columns, orders.built_from) == (
        {"AMOUNT": "Gross."},
        (TableName("DW", "MARTS", "RAW_USERS"),),
    )
    assert orders.foreign_keys == (ForeignKey(("USER_ID",), "RAW_USERS", ("ID",), "DW", "MARTS"),)
    assert "lacks 1 of its columns: gone" in reasons(reading)


@pytest.mark.parametrize(
    "document",
    [MANIFEST, {"semantic_models": [SEMANTIC_MODEL], "metrics": [METRIC], "project_configuration": {}}],
)
def test_either_manifest_holds_metrics(document):
    paid = drafted(read({"artifact.json": json.dumps(document)}, dialect="postgres"))["paid"]

    assert (paid["table"], paid["expression"]) == ("dw.marts.fct_orders", "SUM(amount)")
    assert (paid["filters"], paid["when_empty"]) == (["status = 'paid'"], "zero")


def test_other_tools_files_in_a_project_are_not_parsed():
    files = {
        "dbt_project.yml": "name: shop\nmodel-paths: [sql]",
        "mkdocs.yml": "a: !odd [",
        "sql/a.yml": "models: [{name: a}]",
    }

    assert [table.name for table in read(files).sources[0].catalog.tables] == ["a"]


def test_doc_blocks_cannot_multiply_without_bound(monkeypatch):
    monkeypatch.setattr(properties, "MAX_BYTES", 1000)
    model = {"name": "a", "description": "{{ doc('long') }}" * 11}

    with pytest.raises(TooLargeError, match="doc blocks"):
        read(
            {
                "a.yml": json.dumps({"models": [model]}),
                "a.md": "{% docs long %}" + "x" * 100 + "{% enddocs %}",
            }
        )


def test_a_malformed_property_is_named():
    reading = read({"schema.yml": "models: [{name: orders, columns: [{description: Nameless}]}]"})
    assert reasons(reading) == "schema.yml, model orders: columns.0.name: Field required"


def test_an_agent_gets_the_mart_before_its_staging_table_with_the_description_labelled(company):
    columns = [{"name": "id"}, {"name": "amount", "description": "Before tax."}]
    models = [{"name": name, "columns": columns} for name in ("invoices_a", "invoices_b")]

    for mart, staging in (("invoices_a", "invoices_b"), ("invoices_b", "invoices_a")):
        files = {
            "p/schema.yml": json.dumps({"models": models}),
            f"p/{mart}.sql": f"{{{{ ref('{staging}') }}}}",
        }
        bring(company.admin, files)
        context = company.api(company.agent).call(
            "POST", "context", {"question": "What is the amount of invoices?"}
        )

        assert context["tables"][0]["name"] == mart
        assert "Before tax" in context["text"]
        assert "dbt" in context["text"]


def semantic_manifest(name, grain="day", **measure):
    model = {
        "name": "orders",
        "node_relation": {"alias": "orders"},
        "defaults": {"agg_time_dimension": "ordered_at"},
        "dimensions": [{"name": "ordered_at", "type": "time", "type_params": {"time_granularity": grain}}],
        "measures": [{"name": name, "agg": "sum", "expr": "amount", "create_metric": True, **measure}],
    }
    return {"semantic_manifest.json": json.dumps({"semantic_models": [model], "project_configuration": {}})}


@pytest.mark.parametrize(("grain", "expected"), [("hour", 4), ("day", 6), ("month", 7)])
def test_a_balance_takes_all_rows_of_its_dimensions_last_grain(company, grain, expected):
    ddl = "CREATE TABLE orders (amount INT, ordered_at TIMESTAMP);"
    bring(company.admin, {"shop.sql": ddl}, dialect="duckdb")
    last = {"name": "ordered_at", "window_choice": "max"}
    files = semantic_manifest("stock", grain, non_additive_dimension=last)

    bring(company.admin, files, source="shop", approve=True)

    with acting(company.viewer):
        sql = compile_metrics(company.viewer, MetricRequest(metrics=["stock"])).sql
    rows = "(1, '2027-01-30 09:00'), (2, '2027-01-31 09:00'), (4, '2027-01-31 17:00')"
    with duckdb.connect() as connection:
        assert connection.execute(f"{ddl} INSERT INTO orders VALUES {rows}; {sql}").fetchall() == [
            (expected,)
        ]


def test_files_of_one_name_about_two_sources_do_not_retire_each_other(shop):
    bring(shop.admin, {"crm.sql": SHOP_DDL})
    bring(shop.admin, semantic_manifest("sales"), source="shop", approve=True)

    bring(shop.admin, semantic_manifest("deals"), source="crm", approve=True)
    assert set(live(shop)) == {"sales", "deals"}

    bring(shop.admin, semantic_manifest("takings"), source="shop", approve=True)
    assert set(live(shop)) == {"takings", "deals"}


def test_lineage_runs_through_models_without_yaml_to_seeds_in_any_folder():
    files = {
        "dbt_project.yml": "name: shop\nseed-paths: [data]",
        "data/raw.csv": "id\n1",
        "models/a_staging.sql": "{{ ref('raw') }}",
        "models/mart.sql": "{{ ref('a_staging') }}",
        "models/schema.yml": "models: [{name: mart}]",
    }

    reading = read(files)

    assert annotations(reading)["a_staging"].built_from == (TableName("", "", "raw"),)
    assert (reading.sources[0].catalog.find("raw")[0].columns[0].name, reading.skips) == ("id", [])


def test_an_old_manifest_is_known_by_its_projects_name():
    digest = hashlib.md5(b"shop", usedforsecurity=False).hexdigest()
    manifest = {
        "metadata": {"dbt_schema_version": "dbt/manifest/v7.json", "project_id": digest},
        "nodes": {name: node("model", name, package_name=name) for name in ("utils", "shop")},
    }

    assert read({"manifest.json": json.dumps(manifest)}).origin == "dbt:shop"


def test_files_that_name_no_project_say_what_they_replace():
    assert "Give a name to keep two projects apart" in read(semantic_manifest("sales")).notes[0]
    assert "name" not in read(semantic_manifest("sales"), name="shop", dialect="duckdb").notes[0]


FUNNEL = """
semantic_models:
- name: visits
  model: ref('visits')
  defaults: {agg_time_dimension: day}
  entities: [{name: user, type: foreign, expr: visitor}]
  dimensions:
  - {name: day, type: time, expr: seen_at, type_params: {time_granularity: day}}
  - {name: device, type: categorical}
  measures: [{name: visits, agg: sum, expr: 1, create_metric: true}]
- name: buys
  model: ref('buys')
  defaults: {agg_time_dimension: day}
  entities: [{name: user, type: foreign, expr: buyer}]
  dimensions:
  - {name: day, type: time, expr: paid_at, type_params: {time_granularity: day}}
  - {name: paid_on, type: categorical}
  measures: [{name: buys, agg: sum, expr: 1, create_metric: true}]
metrics:
"""
FUNNEL_DDL = """
CREATE TABLE visits (visitor INT, seen_at TIMESTAMP, device TEXT);
CREATE TABLE buys (buyer INT, paid_at TIMESTAMP, paid_on TEXT);
"""
FUNNEL_ROWS = """
INSERT INTO visits VALUES (1, '2027-01-01 18:00', 'phone'), (2, '2027-01-01', 'desk'),
    (3, '2027-01-01', 'desk'), (4, '2027-01-01', 'phone');
INSERT INTO buys VALUES (1, '2027-01-01 09:00', 'phone'), (2, '2027-01-07', 'phone'),
    (3, '2027-01-08', 'desk');
"""


def test_conversion_metrics_give_the_right_figures(company):
    measures = {"entity": "user", "base_measure": "visits", "conversion_measure": "buys"}
    same_device = [{"base_property": "device", "conversion_property": "paid_on"}]
    older = {
        "ever": measures,
        "in_a_week": measures | {"window": "7 days", "calculation": "conversions"},
        "same_device": measures | {"constant_properties": same_device},
        "on_phones": measures | {"conversion_measure": {"name": "buys", "filter": "1 = 1"}},
    }
    metrics = [
        {"name": name, "type_params": {"conversion_type_params": each}} for name, each in older.items()
    ]
    newer = {"name": "desks", "entity": "user", "base_metric": "visits", "conversion_metric": "buys"}
    metrics.append(newer | {"filter": "{{ Dimension('device') }} = 'desk'"})
    text = FUNNEL + "".join(f"- {json.dumps(each | {'type': 'conversion'})}\n" for each in metrics)
    bring(company.admin, {"shop.sql": FUNNEL_DDL}, dialect="duckdb")

    report = bring(company.admin, {"funnel.yml": text}, source="shop", approve=True)

    # The first purchase comes before its visit, but on the same day, which is all that dbt compares.
    expected = {"ever": 3 / 4, "in_a_week": 2, "same_device": 2 / 4, "desks": 2 / 2}
    with acting(company.viewer), duckdb.connect() as warehouse:
        warehouse.execute(FUNNEL_DDL + FUNNEL_ROWS)
        queries = {key: compile_metrics(company.viewer, MetricRequest(metrics=[key])).sql for key in expected}
        assert {key: warehouse.execute(sql).fetchone()[0] for key, sql in queries.items()} == expected
    assert outcomes(report)["on_phones"] == "skipped"


def test_a_year_to_date_keeps_dbts_calendar():
    text = (FILES / "shop/models/semantics.yml").read_text().replace("to_date: month", "to_date: year")

    assert drafted(read({"semantics.yml": text}))["mtd"]["fiscal_year_start"] == 1


def manifest_of(project, **descriptions):
    columns = {"id": {"name": "id"}}
    nodes = {
        name: node("model", name, description=text, columns=columns) for name, text in descriptions.items()
    }
    metadata = {"dbt_schema_version": "dbt/manifest/v12.json", "project_name": project}
    return {"manifest.json": json.dumps({"metadata": metadata, "nodes": nodes})}


def descriptions(company, source):
    return {table.name: table.description for table in catalog(company, source).tables}


@pytest.mark.parametrize(("first", "second"), [("zebra", None), (None, "aardvark")])
def test_a_project_under_another_name_or_case_updates_its_earlier_import(company, first, second):
    bring(company.admin, manifest_of("Jaffle", orders="Old."), name=first)

    bring(company.admin, manifest_of("jaffle", orders="New.", refunds="Added."), name=second)

    assert descriptions(company, "Jaffle") == {"orders": "New.", "refunds": "Added."}


def test_a_project_cannot_take_anothers_name(company):
    bring(company.admin, {"shop.sql": "CREATE TABLE orders (id int); CREATE TABLE staff (id int);"})
    bring(company.admin, manifest_of("sales", orders="Sold."), source="shop", name="manifest")

    with pytest.raises(InvalidError, match="belongs to the dbt project sales"):
        bring(company.admin, manifest_of("people", staff="Hired."), source="shop", name="manifest")
    bring(company.admin, manifest_of("people", staff="Hired."), source="Shop")

    assert descriptions(company, "shop") == {"orders": "Sold.", "staff": "Hired."}
