import json

import pytest
import yaml

from common.errors import ConflictError
from corrections.content import Correction
from governance import actions
from governance.access import acting
from interchange.formats.markdown.folder import write_folder
from interchange.queries import export
from knowledge.content import DictionaryEntry, Metric
from playbooks.content import Playbook
from tests.interchange.helpers import SHOP_DDL, approve_all, bring, drafted, edit, live, outcomes, read

ORDERS = {"source": "shop", "table": "orders"}
ENTRIES = [
    Metric(
        key="sales",
        title="Sales",
        body="Paid orders.",
        synonyms=("turnover",),
        owner="finance",
        pinned=True,
        expression="SUM(amount)",
        filters=("status = 'paid'",),
        time_column="ordered_at",
        **ORDERS,
    ),
    Metric(key="orders", title="Orders", expression="COUNT(*)", **ORDERS),
    Metric(key="basket", title="Basket", source="shop", formula="{sales} / {orders}"),
    Metric(key="weekly", title="Weekly", source="shop", formula="{sales}", window="7 days"),
    DictionaryEntry(key="the.orders", title="Orders table", topic="table", body="One each.", **ORDERS),
    DictionaryEntry(
        key="status", title="Status", topic="column", column="status", synonyms=("state",), **ORDERS
    ),
    DictionaryEntry(
        key="buyer",
        title="Buyer",
        topic="join",
        body="Who paid.",
        join_columns=("customer_id",),
        to_table="customers",
        to_columns=("id",),
        **ORDERS,
    ),
    DictionaryEntry(
        key="no",
        title="no",
        body="---\n# 退款: [x]\n\n    indented\u2028end",
        expires_at="2999-01-02T03:04:05Z",
    ),
    DictionaryEntry(
        key="No:2", title="[1](x) null", topic="case", period_start="2026-01-02", explains=("sales",)
    ),
    Playbook(
        key="con",
        title="Who bought?",
        source="shop",
        steps=("Look.", "Look\nagain."),
        sql="SELECT id \nFROM orders",
    ),
    Correction(
        key="returns",
        title="Leave out returns",
        source="shop",
        body="Count paid orders only.",
        question="What did we sell?",
        wrong_sql="SELECT SUM(amount) FROM orders",
        sql="SELECT SUM(amount) FROM orders WHERE status = 'paid'",
        corrects=("sales",),
    ),
]


def add_finance(company):
    with acting(company.admin):
        actions.save_team(company.admin, "finance", [company.reviewer.member.name])


@pytest.fixture
def stocked(shop):
    add_finance(shop)
    with acting(shop.admin):
        actions.import_reviewed(shop.admin, ENTRIES, title="Stock")
    return shop


def exported(actor, file_format):
    with acting(actor):
        return export(actor, file_format)


def as_upload(actor, file_format):
    return dict([exported(actor, file_format).as_one_file("knowledge")])


@pytest.fixture
def folder(stocked, tmp_path):
    write_folder(exported(stocked.admin, "markdown"), tmp_path, force=False)
    return tmp_path


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("file_format", ["markdown", "ossie"])
def test_an_export_comes_back_into_an_empty_workspace_with_the_same_content(stocked, rival, file_format):
    add_finance(rival)

    bring(rival.admin, as_upload(stocked.admin, file_format), approve=True)

    assert live(rival) == live(stocked) == {content.key: content for content in ENTRIES}
    first, second = (exported(company.admin, "markdown").files for company in (stocked, rival))
    assert first["sources/shop.json"] == second["sources/shop.json"]


def test_an_untouched_export_proposes_nothing_even_after_edits_here(stocked):
    uploads = [as_upload(stocked.admin, name) for name in ("markdown", "ossie", "csv", "xlsx")]
    edit(stocked, "orders", body="Edited after the export.")
    with acting(stocked.admin):
        actions.retire(stocked.admin, "con")
        actions.transfer(stocked.admin, "sales", "shop-editor")

    for upload in uploads:
        report = bring(stocked.editor, upload)
        assert (len(report.items), report.batch) == (len(ENTRIES), None)
        others = {(item.key, item.outcome) for item in report.items if item.outcome != "unchanged"}
        assert others <= {("orders", "differing")}  # where the file states its body


def test_only_the_edits_to_a_folder_are_proposed(stocked, folder):
    edit(stocked, "sales", synonyms=("takings",))
    change(folder / "metrics/sales.md", "Paid orders.", "Orders that were paid.")
    change(folder / "dictionary/status.md", "synonyms:\n- state\n", "")
    (folder / "metrics/weekly.md").unlink()
    (folder / "dictionary/Tax Year.md").write_text(
        "---\ntags: [x]\nreview_by: 1 May 2999\n---\n# Tax year\nFrom April."
    )

    report = bring(stocked.editor, folder)
    approve_all(stocked)

    changes = {key: outcome for key, outcome in outcomes(report).items() if outcome != "unchanged"}
    assert changes == {"sales": "changed", "status": "changed", "weekly": "retired", "tax_year": "new"}
    entries = live(stocked)
    assert (entries["sales"].body, entries["sales"].synonyms) == ("Orders that were paid.", ("takings",))
    assert (entries["status"].synonyms, entries["tax_year"].title, entries["tax_year"].body) == (
        (),
        "Tax year",
        "From April.",
    )


def test_a_fresh_export_is_the_base_of_the_next_import(stocked, folder):
    bring(stocked.editor, folder)
    edit(stocked, "sales", body="Second.")
    write_folder(exported(stocked.admin, "markdown"), folder, force=False)
    change(folder / "metrics/sales.md", "Second.", "Third.")

    bring(stocked.admin, folder, approve=True)

    assert live(stocked)["sales"].body == "Third."


def test_exporting_again_removes_what_was_retired_and_spares_other_files_and_edits(stocked, folder):
    (folder / "metrics/mine.md").write_text("A draft.")
    change(folder / "metrics/sales.md", "Paid orders.", "My edit.")
    with acting(stocked.admin):
        actions.retire(stocked.admin, "weekly")

    with pytest.raises(ConflictError, match=r"metrics/sales\.md"):
        write_folder(exported(stocked.admin, "markdown"), folder, force=False)
    edit(stocked, "sales", body="My edit.")
    write_folder(exported(stocked.admin, "markdown"), folder, force=False)

    assert sorted(path.stem for path in (folder / "metrics").iterdir()) == [
        "basket",
        "mine",
        "orders",
        "sales",
    ]


def test_a_plain_date_that_was_imported_does_not_block_the_next_export(stocked, folder):
    stocked.admin.workspace.time_zone = "Asia/Tokyo"
    change(folder / "metrics/orders.md", "based_on:", "expires_at: 2999-03-01\nbased_on:")
    bring(stocked.admin, folder, approve=True)

    write_folder(exported(stocked.admin, "markdown"), folder, force=False)

    assert "2999-02-28T15:00:00Z" in (folder / "metrics/orders.md").read_text()


def test_memory_holds_what_is_pinned_and_an_index_and_lessons_hold_corrections(stocked, folder):
    memory, lessons = (folder / "MEMORY.md").read_text(), (folder / "LESSONS.md").read_text()

    assert "### Sales" in memory
    assert "> Paid orders." in memory
    assert "- `orders` [Orders](metrics/orders.md)" in memory
    assert memory.count("\n- `") == len(ENTRIES)
    assert (
        lessons.index("What did we sell?")
        < lessons.index("**The rule**")
        < lessons.index("Count paid orders only.")
    )
    assert all(
        (folder / path).read_bytes() == data
        for path, data in exported(stocked.admin, "markdown").files.items()
    )


def test_an_export_holds_only_what_its_reader_may_see(stocked):
    with acting(stocked.admin):
        actions.restrict_source(stocked.admin, "shop", ["finance"])

    assert list(exported(stocked.viewer, "markdown").files) == ["LESSONS.md", "MEMORY.md", "dictionary/no.md"]


def test_other_tools_find_standard_sql_and_review_data_in_an_ossie_export(stocked, warehouse):
    made = exported(stocked.admin, "ossie")

    (model,) = yaml.safe_load(made.files["shop.ossie.yaml"])["semantic_model"]
    metrics = {metric["name"]: metric for metric in model["metrics"]}
    sql = ", ".join(
        metrics[key]["expression"]["dialects"][0]["expression"] for key in ("sales", "orders", "basket")
    )
    assert warehouse.execute(f"SELECT {sql} FROM orders").fetchone() == pytest.approx((157, 5, 157 / 5))
    (extension,) = metrics["sales"]["custom_extensions"]
    ours = json.loads(extension["data"])["groundbook"]
    assert (extension["vendor_name"], ours["entry"]["owner"], ours["review"]["approved_by"]) == (
        "COMMON",
        "finance",
        "shop-admin",
    )
    assert [(each["from"], each["to"]) for each in model["relationships"]] == [("orders", "customers")]
    assert made.notes[0].startswith("weekly is only in the custom extension")


def ossie_metrics(company):
    made = exported(company.admin, "ossie")
    (model,) = yaml.safe_load(made.files["shop.ossie.yaml"])["semantic_model"]
    return {
        each["name"]: each["expression"]["dialects"][0]["expression"] for each in model["metrics"]
    }, made.notes


def test_an_exported_formula_has_its_value_where_a_part_has_no_rows(stocked, warehouse, figures):
    stocked.publish(Metric(key="lost", title="L", expression="SUM(amount)", filters=("id < 0",), **ORDERS))
    stocked.publish(Metric(key="net", title="Net", source="shop", formula="{sales} - {lost}"))

    sql = ossie_metrics(stocked)[0]["net"]

    assert [warehouse.execute(f"SELECT {sql} FROM orders").fetchone()[0]] == figures("net") == [157]


def test_a_metric_is_left_out_of_ossie_where_another_tool_could_take_another_join(stocked):
    german = {"title": "G", "expression": "SUM(amount)", "filters": ("customers.country = 'DE'",), **ORDERS}
    stocked.publish(Metric(key="usual", joins=("orders.customer_id = customers.id",), **german))
    stocked.publish(Metric(key="unusual", joins=("orders.id = customers.id",), **german))

    metrics, notes = ossie_metrics(stocked)
    assert "usual" in metrics
    assert any(note.startswith("unusual is only") and "is not the model's" in note for note in notes)

    second = {"join_columns": ("id",), "to_table": "customers", "to_columns": ("id",)}
    stocked.publish(DictionaryEntry(key="payer", title="Payer", **second, **ORDERS))
    metrics, notes = ossie_metrics(stocked)
    assert "usual" not in metrics
    assert any(note.startswith("usual is only") and "several ways" in note for note in notes)


@pytest.mark.parametrize("file_format", ["markdown", "ossie", "csv", "xlsx"])
def test_conversions_calendars_and_conditional_joins_survive_an_export(stocked, rival, file_format):
    events = {"expression": "COUNT(*)", "time_column": "ordered_at", **ORDERS}
    conversion = {
        "source": "shop",
        "base_metric": "paid",
        "conversion_metric": "back",
        "entity": ("customer_id",),
    }
    join = {"join_columns": ("customer_id",), "to_table": "customers", "to_columns": ("id",), **ORDERS}
    added = [
        Metric(key="paid", title="P", filters=("status = 'paid'",), **events),
        Metric(key="back", title="B", filters=("status = 'returned'",), **events),
        Metric(key="regret", title="R", conversion_window="7 days", calculation="count", **conversion),
        Metric(key="kept", title="K", retention="3 months", **conversion),
        Metric(key="own", title="O", time_zone="Asia/Tokyo", week_start=7, fiscal_year_start=4, **events),
        Metric(key="split", title="S", required_group_by=("status",), share_of_total=True, **events),
        Metric(key="held", title="H", balance="last", balance_per=("id",), carry_forward=True, **events),
        DictionaryEntry(key="gold", title="G", join_filter="tier = 'gold'", role="gold_buyer", **join),
        Metric(key="golden", title="G", filters=("gold_buyer.country = 'DE'",), **events),
    ]
    with acting(stocked.admin):
        actions.import_reviewed(stocked.admin, added, title="More")
    add_finance(rival)
    bring(rival.admin, {"shop.sql": SHOP_DDL}, dialect="duckdb")

    bring(rival.admin, as_upload(stocked.admin, file_format), approve=True)

    assert [live(rival).get(each.key) for each in added] == added
    metrics, notes = ossie_metrics(stocked)
    left_out = {"regret", "kept", "own", "split", "held", "gold", "golden"}
    assert left_out <= {note.split()[0] for note in notes} - metrics.keys()


def test_a_refused_join_is_no_relationship_in_an_ossie_export(stocked, rival):
    columns = {"join_columns": ("id",), "to_table": "customers", "to_columns": ("id",)}
    refused = DictionaryEntry(key="ids", title="Not the same ids", refused=True, **columns, **ORDERS)
    stocked.publish(refused)
    add_finance(rival)

    (model,) = yaml.safe_load(exported(stocked.admin, "ossie").files["shop.ossie.yaml"])["semantic_model"]
    bring(rival.admin, as_upload(stocked.admin, "ossie"), approve=True)

    assert [each["name"] for each in model["relationships"]] == ["buyer"]
    assert live(rival)["ids"] == refused


def test_edits_that_another_tool_made_to_an_ossie_export_are_read(stocked):
    document = yaml.safe_load(exported(stocked.admin, "ossie").files["shop.ossie.yaml"])
    sales = next(metric for metric in document["semantic_model"][0]["metrics"] if metric["name"] == "sales")
    sales["description"], sales["expression"]["dialects"][0]["expression"] = (
        "The largest.",
        "MAX(orders.amount)",
    )

    edited = drafted(read({"shop.yaml": yaml.safe_dump(document)}))["sales"]

    assert (edited["body"], edited["expression"], edited["owner"]) == (
        "The largest.",
        "MAX(amount)",
        "finance",
    )
    assert "filters" not in edited
