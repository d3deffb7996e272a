"""Dimensions and segments in imports and exports."""

import copy
import json

import duckdb
import pytest
import yaml

from governance import actions
from governance.access import acting
from knowledge.compiler import MetricRequest
from knowledge.content import DictionaryEntry, Metric
from knowledge.queries import compile_metrics
from knowledge.row_expressions import Dimension, Segment
from tests.interchange.helpers import FILES, bring, drafted, live, outcomes, read
from tests.interchange.test_dbt_figures import day, model
from tests.interchange.test_exports import as_upload, exported

DDL = """
CREATE TABLE sales (id INT, shopper INT, sold_on DATE, amount INT, channel TEXT);
CREATE TABLE shoppers (id INT, joined_on DATE, country TEXT, age INT);
"""
ROWS = """
INSERT INTO sales VALUES
    (1, 1, '2024-01-10', 100, 'web'), (2, 1, '2024-02-12', 20, 'app'), (3, 2, '2024-01-31', 3, 'web'),
    (4, 2, '2024-02-01', 40, NULL), (5, 3, '2024-02-15', NULL, 'app'), (6, NULL, '2024-03-01', 7, 'app');
INSERT INTO shoppers VALUES (1, '2023-01-01', 'DE', 20), (2, '2023-01-01', NULL, 70),
    (3, '2023-01-01', 'FR', NULL), (4, '2023-01-01', 'FR', 30);
"""


def computed(name, expr):
    return {"name": name, "type": "categorical", "expr": expr}


def simple(name, condition=None, of="amount", **measure):
    where = condition and {"where_filters": [{"where_sql_template": condition}]}
    return {
        "name": name,
        "type": "simple",
        "type_params": {"measure": {"name": of, **measure}},
        "filter": where,
    }


def per_shopper(metric):
    return f"{{{{ Metric('{metric}', group_by=['shopper']) }}}}"


MANIFEST = {
    "project_configuration": {},
    "semantic_models": [
        model(
            "sales",
            [("sale", "primary", "id"), ("shopper", "foreign", "shopper")],
            [
                day("sold_on"),
                computed("band", "CASE WHEN amount >= 40 THEN 'large' ELSE 'small' END"),
                computed("channel", "upper(channel)"),
                computed("is_web", "channel = 'web'"),
            ],
            defaults={"agg_time_dimension": "sold_on"},
            measures=[{"name": "amount", "agg": "sum"}, {"name": "sales", "agg": "count", "expr": "id"}],
        ),
        model(
            "shoppers",
            [("shopper", "primary", "id")],
            [
                day("joined_on"),
                computed("band", "CASE WHEN age < 65 THEN 'young' ELSE 'old' END"),
                computed("market", "coalesce(country, 'none')"),
                computed("revenue", "age * 2"),
                computed("nation", "country"),
            ],
            defaults={"agg_time_dimension": "joined_on"},
            measures=[{"name": "heads", "agg": "count", "expr": "id"}],
        ),
    ],
    "metrics": [
        simple("revenue"),
        simple("filled", fill_nulls_with=0),
        simple("sale_count", of="sales"),
        {
            "name": "basket",
            "type": "ratio",
            "type_params": {"numerator": {"name": "revenue"}, "denominator": {"name": "sale_count"}},
        },
        simple("large", "{{ Dimension('sale__band') }} = 'large'"),
        simple("old", "{{ Dimension('shopper__band') }} = 'old'"),
        simple("shouted", "{{ Dimension('sale__channel') }} = 'WEB'"),
        simple("not_web", "NOT {{ Dimension('sale__is_web') }}"),
        simple("nowhere", "{{ Dimension('shopper__market') }} = 'none'"),
        simple("of_best", f"{per_shopper('revenue')} > 100"),
        simple("best", f"{per_shopper('revenue')} > 100", of="heads"),
        simple("modest", f"{per_shopper('filled')} < 50", of="heads"),
        simple("idle", f"{per_shopper('sale_count')} IS NULL", of="heads"),
        simple("of_nobody", f"COALESCE({per_shopper('sale_count')}, 0) = 0"),
        simple("mixed", f"{per_shopper('basket')} < 30 OR {{{{ Dimension('sale__is_web') }}}}"),
    ],
}
# MetricFlow 0.214's figures on the same rows.
FIGURES = {
    "large": 140,
    "old": 43,
    "shouted": 103,
    "not_web": 27,
    "nowhere": 43,
    "of_best": 120,
    "best": 1,
    "modest": 2,
    "idle": 1,
    "of_nobody": 7,
    "mixed": 143,
}


def as_files(manifest):
    return {"semantic_manifest.json": json.dumps(manifest)}


def with_metrics(*metrics):
    return MANIFEST | {"metrics": [*MANIFEST["metrics"], *metrics]}


def changes(report):
    return {item.key: item.outcome for item in report.items if item.outcome in ("new", "changed", "retired")}


def rows_of(company, connection, key, **request):
    with acting(company.viewer):
        sql = compile_metrics(company.viewer, MetricRequest(metrics=[key], **request)).sql
    return connection.execute(sql).fetchall()


@pytest.fixture
def sales(company):
    bring(company.admin, {"shop.sql": DDL}, dialect="duckdb")
    with duckdb.connect() as connection:
        yield connection.execute(DDL + ROWS)


def test_dbts_dimensions_and_metric_filters_give_its_figures(company, sales):
    report = bring(company.admin, as_files(MANIFEST), source="shop", approve=True)

    entries = live(company)
    assert [item.reason for item in report.items if item.outcome == "skipped" and item.key] == []
    assert {key: rows_of(company, sales, key)[0][0] for key in FIGURES} == FIGURES
    assert rows_of(company, sales, "of_best", start="2024-02-01", end="2024-02-29") == [(20,)]
    assert rows_of(company, sales, "revenue", group_by=["shoppers__band"]) == [
        *(("young", 120), ("old", 43), (None, 7))
    ]
    assert {key for key, each in entries.items() if each.kind == "dimension"} == {
        *(
            "sales__band",
            "shoppers__band",
            "sales__channel",
            "shoppers__revenue",
            "is_web",
            "market",
            "nation",
        ),
        *("sale_count_per_shopper", "basket_per_shopper"),
    }
    assert [entries[key].filters for key in ("not_web", "old", "of_best", "best")] == [
        ("NOT is_web",),
        ("shoppers.shoppers__band = 'old'",),
        ("shoppers.shopper_revenue_over_100",),
        ("shopper_revenue_over_100",),
    ]
    assert entries["shopper_revenue_over_100"].expression == "{revenue} > 100"
    assert not bring(company.admin, as_files(MANIFEST), source="shop").changes_anything


def test_a_metric_filter_that_would_mean_something_else_is_skipped():
    def derived(name, expr, **given):
        inputs = [{"name": "filled", **given}]
        return {"name": name, "type": "derived", "type_params": {"expr": expr, "metrics": inputs}}

    faults = {
        "which has a value where dbt's has none": f"{per_shopper('plus_one')} > 0",
        "its own rule for time": f"{per_shopper('earlier')} > 0",
        "no entity of shoppers": "{{ Metric('best', group_by=['sale']) }} > 0",
        "by one entity": "{{ Metric('revenue', group_by=['sale', 'shopper']) }} > 0",
        "built on itself": f"{per_shopper('loop')} > 0",
    }
    loop = {"name": "loop", "type": "derived", "type_params": {"expr": "loop", "metrics": ["loop"]}}
    others = [derived("plus_one", "filled + 1"), derived("earlier", "filled", offset_window="1 day"), loop]
    odd = [simple(f"odd{number}", condition) for number, condition in enumerate(faults.values())]

    reading = read(as_files(with_metrics(*others, *odd)))

    reasons = {skip.key: skip.reason for skip in reading.skips}
    for number, expected in enumerate(faults):
        assert expected in reasons[f"odd{number}"]
    assert FIGURES.keys() < drafted(reading).keys()


def test_keys_avoid_the_workspaces_and_stay_when_the_project_changes(company, sales):
    company.publish(DictionaryEntry(key="market", title="Market", body="Where we sell."))
    kept = ("revenue", "nowhere", "not_web", "of_best")
    manifest = copy.deepcopy(MANIFEST) | {"metrics": [m for m in MANIFEST["metrics"] if m["name"] in kept]}
    ours, theirs = manifest["semantic_models"]

    def again():
        return bring(company.admin, as_files(manifest), source="shop", approve=True)

    again()
    assert live(company)["nowhere"].filters == ("shoppers.shoppers__market = 'none'",)

    theirs["dimensions"] += [
        computed("is_web", "age < 30"),
        computed("odd", "age +"),
        computed("lost", "no + 1"),
    ]
    report = again()
    assert changes(report) == {"shoppers__is_web": "new"}
    assert outcomes(report)["lost"] == "skipped"

    ours["entities"] = 7  # what an unreadable model held is not retired, nor what its metrics use
    assert changes(again()) == {}
    assert {"is_web", "shopper_revenue_over_100"} < live(company).keys()


def test_what_an_earlier_release_spelled_out_now_uses_the_dimension(shop, figures):
    """0.2.0 wrote a computed field into each metric, and described it in a term."""
    document = yaml.safe_load((FILES / "retail.yaml").read_text())
    earlier = copy.deepcopy(document)
    sale, metric = (earlier["semantic_model"][0][name] for name in ("datasets", "metrics"))
    sale[0]["fields"][1]["expression"]["dialects"][0]["expression"] = "amount"  # so that it is a term
    metric[1]["expression"]["dialects"][0]["expression"] = "SUM((sale.amount + sale.amount) * 3)"
    bring(shop.admin, {"retail.yaml": yaml.safe_dump(earlier)}, source="shop", approve=True)

    report = bring(shop.admin, {"retail.yaml": yaml.safe_dump(document)}, source="shop", approve=True)

    assert changes(report) == {"doubled": "new", "sextupled": "changed", "sale.doubled": "retired"}
    assert (live(shop)["sextupled"].expression, figures("sextupled")) == ("SUM(doubled * 3)", [207 * 6])


def test_a_joined_ossie_field_is_named_by_key_only_where_that_keeps_the_figure(shop, figures, warehouse):
    def sql(name, text):
        return {"name": name, "expression": {"dialects": [{"dialect": "ANSI_SQL", "expression": text}]}}

    document = yaml.safe_load((FILES / "retail.yaml").read_text())
    [retail] = document["semantic_model"]
    retail["datasets"][1]["fields"] = [
        sql("is_german", "country = 'DE'"),
        sql("level", "COALESCE(tier, 'none')"),
        sql("place", "RANK() OVER (ORDER BY id)"),
    ]
    tests = {"german": "buyer.is_german", "levelless": "buyer.level = 'none'"}
    retail["metrics"] = [
        sql(key, f"SUM(CASE WHEN {test} THEN sale.value END)") for key, test in tests.items()
    ]

    bring(shop.admin, {"retail.yaml": yaml.safe_dump(document)}, source="shop", approve=True)

    entries = live(shop)
    apart = warehouse.execute(
        "SELECT SUM(amount) FILTER (country = 'DE'), SUM(amount) FILTER (tier IS NULL) "
        "FROM orders LEFT JOIN customers ON customers.id = customer_id"
    ).fetchone()
    assert (*figures("german"), *figures("levelless")) == apart
    assert "customers.is_german" in entries["german"].expression
    assert [entries[key].kind for key in ("level", "buyer.place")] == ["dimension", "dictionary"]


SHEET = """Kind,Name,Table,Expression,Filters
dimension,Tier band,customers,upper(tier),
dimension,Status,customers,lower(country),
segment,Valuable,customers,{revenue} > 100,
metric,Revenue,orders,SUM(amount),
metric,Golden,orders,SUM(amount),tier_band = 'GOLD' AND status = 'paid' AND customers.status = 'de'
"""


def test_what_uses_a_renamed_key_follows_it(shop, figures, warehouse):
    bring(shop.admin, FILES / "retail.yaml", source="shop", approve=True)  # for its join
    terms = "Term,Definition\nTier band,One.\nStatus,Two.\nRevenue,Three.\n"
    bring(shop.admin, {"terms.csv": terms}, approve=True)

    bring(shop.admin, {"sheet.csv": SHEET}, approve=True)

    entries = live(shop)
    assert entries["valuable"].expression == "{revenue.metric} > 100"
    assert entries["golden"].filters == (
        "tier_band_dimension = 'GOLD' AND status = 'paid' AND customers.status_dimension = 'de'",
    )
    [apart] = warehouse.execute(
        "SELECT SUM(amount) FROM orders JOIN customers ON customers.id = customer_id WHERE tier = 'gold' "
        "AND status = 'paid' AND country = 'DE'"
    ).fetchone()
    assert apart
    assert figures("golden") == [apart]


def test_what_only_talks_of_dimensions_is_still_a_dictionary():
    sheet = "Table,Column,Kind,Description\norders,status,Dimension,Its state.\norders,amount,Metric,Euros.\n"
    page = {"dimensions/region.md": "---\ntitle: Region\n---\nWhere we sell.", "a.md": "---\n---\nMore."}

    for files in ({"columns.csv": sheet}, page):
        assert {each["kind"] for each in drafted(read(files)).values()} == {"dictionary"}


def about(table, key, **fields):
    return {"key": key, "title": key, "source": "shop", "table": table, **fields}


SIZE = "CASE WHEN amount < 50 THEN 'small' ELSE 'large' END"
ENTRIES = [
    Dimension(
        **about("orders", "size", expression=SIZE, order=("large", "small, or none"), body="By value.")
    ),
    Dimension(**about("orders", "market", expression="customers.country", local_time=True)),
    Segment(**about("orders", "big", expression="size = 'large'", synonyms=("heavy",))),
    Segment(**about("customers", "plain", expression="COALESCE(tier, '') <> 'gold'")),
    Segment(**about("customers", "valuable", expression="{sales} > 100")),
    Metric(**about("orders", "sales", expression="SUM(amount)")),
    Metric(
        **about(
            "orders",
            "rest",
            expression="SUM(amount)",
            filters=("NOT plain", "NOT big"),
            when_unmatched="null",
        )
    ),
    Metric(**about("orders", "best", expression="SUM(amount)", filters=("valuable",))),
    DictionaryEntry(
        **about("orders", "buyer", topic="join"),
        join_columns=("customer_id",),
        to_table="customers",
        to_columns=("id",),
    ),
]


def test_every_export_brings_them_back_and_ossie_spells_them_out(shop, rival, figures, warehouse):
    with acting(shop.admin):
        actions.import_reviewed(shop.admin, ENTRIES, title="Stock")
    uploads = [as_upload(shop.admin, name) for name in ("ossie", "markdown", "csv", "xlsx")]

    for upload in uploads:
        assert {draft.content.key: draft.content for draft in read(upload).drafts} == live(shop)
    bring(rival.admin, uploads[0], approve=True)
    assert live(rival) == live(shop)

    export = exported(shop.admin, "ossie")
    [(name, data)] = export.files.items()
    [ossie] = yaml.safe_load(data)["semantic_model"]
    items = [*ossie["metrics"], *(field for each in ossie["datasets"] for field in each["fields"])]
    sql = {each["name"]: each["expression"]["dialects"][0]["expression"] for each in items}
    joined = "FROM orders LEFT JOIN customers ON customers.id = orders.customer_id"
    assert [note.split()[0] for note in export.notes] == ["market", "valuable", "best"]
    assert list(warehouse.execute(f"SELECT {sql['rest']} {joined}").fetchone()) == figures("rest") != [0]
    assert warehouse.execute(f"SELECT SUM(amount) FROM orders WHERE {sql['big']}").fetchone() == (150,)

    document = yaml.safe_load(data)
    fields = document["semantic_model"][0]["datasets"][1]["fields"]
    [size] = (each for each in fields if each["name"] == "size")
    size["expression"]["dialects"][0]["expression"] = "id % 2"
    assert changes(bring(shop.admin, {name: yaml.safe_dump(document)}, preview=True)) == {"size": "changed"}


def test_a_measure_or_dimension_with_jinja_is_skipped():
    manifest = copy.deepcopy(MANIFEST) | {"metrics": [simple("revenue")]}
    sales = manifest["semantic_models"][0]
    for expression in ("{{ cents('amount') }}", "CASE WHEN channel = '{{ var(1) }}' THEN amount END"):
        sales["measures"][0]["expr"] = sales["dimensions"][1]["expr"] = expression
        skips = read(as_files(manifest), dialect="duckdb").skips
        assert [skip.where.split()[-1] for skip in skips if "Jinja" in skip.reason] == ["band", "revenue"]
