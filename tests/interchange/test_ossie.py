import json

import pytest
import yaml

from common.errors import InvalidError
from tests.interchange.helpers import FILES, bring, drafted, live, read

RETAIL = FILES / "retail.yaml"


def test_metrics_give_the_right_figures(shop, figures):
    report = bring(shop.admin, RETAIL, source="shop", approve=True)

    keys = ("sales", "sextupled", "german_sales", "sales_per_buyer")
    assert [figures(key) for key in keys] == [[207], [207 * 6], [170], [207 / 3]]
    assert figures("sales", grain="month") == [180, 27]
    assert {item.key: item.reason for item in report.items if item.outcome == "skipped"} == {
        "recent": "its source is a query, not a table. Make it a view in the warehouse",
        "cube_sales": "it is written only in MDX, which is not SQL",
        "sales_rank": "it holds a window function or a subquery",
    }
    assert "custom extensions were not read: DBT" in " ".join(report.notes)


def test_guidance_and_relationships_become_entries(company):
    report = bring(company.admin, RETAIL, approve=True)

    entries = live(company)
    assert entries["retail.guide"].body == "Amounts are in euros."
    assert (entries["sale"].table, entries["sale"].synonyms) == ("orders", ("purchase",))
    assert (entries["sale.value"].column, entries["sales"].synonyms) == ("amount", ("turnover",))
    assert (entries["doubled"].kind, entries["doubled"].expression) == ("dimension", "amount + amount")
    join = entries["join.sale_to_buyer"]
    assert (join.join_columns, join.to_table, join.to_columns) == (("customer_id",), "customers", ("id",))
    assert (report.sources[0].tables.new, report.sources[0].descriptions.new) == (2, 2)


def test_the_draft_is_read_as_a_list_or_as_one_model_at_the_root():
    (model,) = yaml.safe_load(RETAIL.read_text())["semantic_model"]
    expected = drafted(read(RETAIL))

    for document in ({"semantic_model": [model]}, model):
        assert (
            drafted(read({"draft.yaml": yaml.safe_dump({"version": "0.2.0.dev0", **document})})) == expected
        )


def test_an_expression_in_the_sources_own_dialect_is_preferred():
    both = "expression: SUM(sale.value)}, {dialect: SNOWFLAKE, expression: MAX(sale.value)}]"
    files = {"retail.yaml": RETAIL.read_text().replace("expression: SUM(sale.value)}]", both)}

    assert drafted(read(files, dialect="snowflake"))["sales"]["expression"] == "MAX(AMOUNT)"
    assert drafted(read(files, dialect="postgres"))["sales"]["expression"] == "SUM(amount)"


def test_a_computed_field_with_backticks_stays_one_piece_of_code():
    text = RETAIL.read_text().replace("expression: amount + amount", 'expression: SUM("net fee") OVER ()')

    body = drafted(read({"retail.yaml": text}, dialect="mysql"))["sale.doubled"]["body"]

    assert body == "Computed as `` SUM(`net fee`) OVER () ``."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"0.1.1"', '"1.0"', "Ossie 1.0 is not supported"),
        ("source: customers", "", "datasets.1.source: Field required"),
    ],
)
def test_a_document_that_is_not_understood_is_refused(old, new, cause):
    with pytest.raises(InvalidError, match=cause):
        read({"retail.yaml": RETAIL.read_text().replace(old, new)})


def retail(change):
    document = yaml.safe_load(RETAIL.read_text())
    change(document["semantic_model"][0])
    return document


def skipped(reading):
    return {skip.key: skip.reason for skip in reading.skips}


@pytest.mark.parametrize(
    ("file", "model"), [("osi_document.json", "retail"), ("copy.json", "semantic_model")]
)
def test_dbts_document_gives_its_joins_but_no_metric(file, model):
    """There, a cumulative metric and a plain sum are the same text."""
    document = retail(lambda each: each.update(name=model)) | {"dialects": ["ANSI_SQL"]}

    reading = read({file: json.dumps(document)})

    assert {fields["kind"] for fields in drafted(reading).values()} == {"dictionary", "dimension"}
    assert "join.sale_to_buyer" in drafted(reading)
    assert "Import manifest.json" in skipped(reading)["sales"]


def test_a_relationship_to_no_key_is_left_out_with_the_metrics_that_take_it():
    document = retail(lambda model: model["relationships"][0].update(to_columns=["country"]))

    reading = read({"retail.json": json.dumps(document)})

    assert "country is no key of buyer" in skipped(reading)["join.sale_to_buyer"]
    assert "german_sales" in skipped(reading)
    assert "sales" in drafted(reading)


@pytest.mark.parametrize(
    ("part", "more", "lost"),
    [
        ("metrics", {"window": "7 days"}, "sales"),
        ("metrics", {"custom_extensions": [{"vendor_name": "DBT", "data": '{"x": 1}'}]}, "sales"),
        ("datasets", {"custom_extensions": [{"vendor_name": "X", "data": '{"filter": "paid"}'}]}, "sales"),
        ("relationships", {"condition": "buyer.is_current"}, "german_sales"),
    ],
)
def test_what_is_not_read_and_may_change_a_number_leaves_the_metric_out(part, more, lost):
    reading = read({"retail.json": json.dumps(retail(lambda model: model[part][0].update(more)))})

    assert lost in skipped(reading)
    assert lost not in drafted(reading)


def with_metrics(change=lambda model: None, **expressions):
    """The retail model as a star, with only these metrics."""

    def rewrite(model):
        del model["datasets"][2]
        model["metrics"] = [
            {"name": name, "expression": {"dialects": [{"dialect": "DUCKDB", "expression": sql}]}}
            for name, sql in expressions.items()
        ]
        change(model)

    return {"retail.json": json.dumps(retail(rewrite))}


def test_metrics_may_count_the_fact_use_bare_columns_and_name_each_other(company, figures):
    files = with_metrics(
        lambda model: model["metrics"][0].update(
            custom_extensions=[{"vendor_name": "X", "data": '{"_v": 1, "format": {"type": "number"}}'}]
        ),
        sold="COUNT(*)",
        paid="SUM(CASE WHEN status = 'paid' THEN amount END)",
        same="Paid",
        paid_per_sale="same / sold",
        paid_per_buyer="paid / COUNT(buyer.id)",
        ranked="RANK() OVER (ORDER BY sold)",
        on_ranked="ranked + 1",
        hen="egg + 1",
        egg="hen + 1",
        unclear="paid / COUNT(*)",
    )

    report = bring(company.admin, files, approve=True)

    keys = ("sold", "paid", "paid_per_sale", "paid_per_buyer")
    assert [figures(key) for key in keys] == [[5], [157], [157 / 5], [157 / 3]]
    lost = {item.key for item in report.items if item.outcome == "skipped"}
    assert lost == {"ranked", "on_ranked", "hen", "egg", "unclear"}


def test_without_one_fact_a_count_of_rows_is_left_out():
    reading = read(with_metrics(lambda model: model.pop("relationships"), sold="COUNT(*)"))

    assert "which dataset's rows" in skipped(reading)["sold"]


def test_a_filter_on_the_whole_model_leaves_its_metrics_out():
    extension = {"vendor_name": "X", "data": '{"filter": "status = 1"}'}

    reading = read(with_metrics(lambda model: model.update(custom_extensions=[extension]), sold="COUNT(*)"))

    assert "may change its numbers" in skipped(reading)["sold"]
