import io

import openpyxl
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from common.errors import ForbiddenError, InvalidError, NotFoundError
from governance import actions
from governance.access import acting
from governance.models import AuditEvent, Batch, Proposal, Source
from interchange.models import ImportedEntry
from interchange.queries import export
from tests.interchange.helpers import (
    FILES,
    SHOP_DDL,
    approve_all,
    bring,
    edit,
    live,
    open_proposals,
    outcomes,
    read,
)


def glossary(*rows):
    return {"glossary.csv": "\n".join(["Term,Definition,Synonyms", *rows])}


FIRST = glossary("Churn,Customers lost,attrition", "Refund,Money returned,")


@pytest.fixture
def imported(company):
    bring(company.admin, FIRST, approve=True)
    return company


def rows_written(company):
    with acting(company.admin):
        return [model.objects.count() for model in (Source, Batch, Proposal, AuditEvent, ImportedEntry)]


def test_a_file_becomes_one_batch_that_awaits_review(company):
    report = bring(company.editor, FIRST)

    assert outcomes(report) == {"churn": "new", "refund": "new"}
    assert [proposal.batch_id for proposal in open_proposals(company)] == [report.batch] * 2
    assert live(company) == {}


def test_a_preview_says_what_the_import_then_does_and_writes_nothing(company):
    files = {
        "shop.sql": SHOP_DDL,
        "kpis.csv": "Metric,Table,SQL\nSales,orders,SUM(amount)\nTax,orders,SUM(tax)",
    }
    before = rows_written(company)

    preview = bring(company.admin, files, preview=True)

    assert rows_written(company) == before
    assert outcomes(preview) == {"sales": "new", "tax": "skipped"}
    done = bring(company.admin, files)
    assert (done.items, done.sources) == (preview.items, preview.sources)


@pytest.mark.parametrize("has_source", [False, True])
@pytest.mark.parametrize(
    "files", [FILES / "shop", FILES / "retail.yaml", {"shop.sql": "CREATE TABLE t (a INT)"}]
)
def test_a_preview_only_reads_and_agrees_with_the_import(company, files, has_source):
    if has_source:
        sales = "Metric,Table,SQL\nTakings,orders,SUM(amount)"
        bring(company.admin, {"shop.sql": SHOP_DDL, "kpis.csv": sales}, source="shop", approve=True)

    with CaptureQueriesContext(connection) as statements:
        preview = bring(company.admin, files, preview=True, source="shop", approve=True)

    assert {each["sql"].split()[0] for each in statements} <= {
        "SELECT",
        "SAVEPOINT",
        "RELEASE",
        "BEGIN",
        "COMMIT",
    }
    done = bring(company.admin, files, source="shop", approve=True)
    assert (done.items, done.sources) == (preview.items, preview.sources)
    assert done.changes_anything


@pytest.mark.parametrize("approve", [False, True])
def test_importing_again_changes_nothing(company, approve):
    files = FIRST | {"shop.sql": SHOP_DDL}
    bring(company.admin, files, approve=approve)
    before = rows_written(company)

    again = bring(company.admin, files, approve=approve)

    assert set(outcomes(again).values()) == {"unchanged"}
    assert (again.batch, again.changes_anything, rows_written(company)) == (None, False, before)


def test_a_changed_file_proposes_its_changes_and_keeps_edits_made_here(imported):
    edit(imported, "churn", synonyms=("attrition", "turnover"), pinned=True)
    edit(imported, "refund", body="Money that we returned")

    report = bring(
        imported.editor, glossary("Churn,Customers lost in a month,attrition", "Refund,Money returned,")
    )
    approve_all(imported)

    assert [(item.outcome, item.changes) for item in report.items] == [
        ("changed", ("body",)),
        ("differing", ()),
    ]
    churn = live(imported)["churn"]
    assert (churn.body, churn.synonyms, churn.pinned) == (
        "Customers lost in a month",
        ("attrition", "turnover"),
        True,
    )
    assert live(imported)["refund"].body == "Money that we returned"


def test_a_field_edited_on_both_sides_is_kept_and_reported_until_it_is_overwritten(imported):
    edit(imported, "churn", body="Edited here", pinned=True)
    changed = glossary("Churn,Edited there,attrition", "Refund,Money returned,")

    for _ in range(2):
        report = bring(imported.admin, changed, approve=True)
        assert (report.items[0].conflicts, live(imported)["churn"].body) == (("body",), "Edited here")
    bring(imported.admin, changed, approve=True, overwrite=True)

    assert (live(imported)["churn"].body, live(imported)["churn"].pinned) == ("Edited there", True)


def test_an_emptied_cell_clears_its_field(imported):
    bring(imported.admin, glossary("Churn,Customers lost,", "Refund,Money returned,"), approve=True)

    assert live(imported)["churn"].synonyms == ()


def test_a_first_import_leaves_alone_the_fields_that_it_does_not_state(imported):
    bring(imported.admin, {"other.csv": "Term,Definition\nChurn,Lost for good"}, approve=True)

    assert (live(imported)["churn"].body, live(imported)["churn"].synonyms) == (
        "Lost for good",
        ("attrition",),
    )


def test_what_a_file_dropped_is_proposed_for_retirement_once(imported):
    shorter = glossary("Churn,Customers lost,attrition")

    assert outcomes(bring(imported.editor, shorter))["refund"] == "retired"
    assert not bring(imported.editor, shorter).changes_anything
    assert [proposal.retires for proposal in open_proposals(imported)] == [True]
    approve_all(imported)
    assert list(live(imported)) == ["churn"]
    assert outcomes(bring(imported.editor, FIRST))["refund"] == "new"


def test_a_row_that_comes_back_withdraws_its_retirement(imported):
    bring(imported.editor, glossary("Churn,Customers lost,attrition"))

    report = bring(imported.editor, FIRST)

    assert report.changes_anything
    assert open_proposals(imported) == []


def test_nothing_is_retired_that_was_skipped_or_that_another_file_holds(imported):
    bring(imported.admin, {"finance.csv": "Term,Definition\nRefund,Money returned"}, approve=True)

    report = bring(imported.admin, glossary("Churn,,"), approve=True)

    assert outcomes(report) == {"churn": "skipped"}
    assert set(live(imported)) == {"churn", "refund"}


def test_a_later_import_replaces_its_own_open_proposals(company):
    bring(company.editor, FIRST)

    bring(company.editor, glossary("Churn,Second try,attrition"))

    assert [proposal.head.body for proposal in open_proposals(company)] == ["Second try"]


def test_replacing_an_open_proposal_keeps_what_was_approved_meanwhile(imported):
    bring(imported.editor, glossary("Churn,Second,attrition", "Refund,Money returned,"))
    edit(imported, "churn", pinned=True)

    bring(imported.editor, glossary("Churn,Third,attrition", "Refund,Money returned,"))
    approve_all(imported)

    assert (live(imported)["churn"].body, live(imported)["churn"].pinned) == ("Third", True)


def test_approving_outright_takes_over_from_an_import_that_awaits_review(company):
    bring(company.editor, FIRST)

    bring(company.admin, FIRST, approve=True)

    assert (set(live(company)), open_proposals(company)) == ({"churn", "refund"}, [])


def test_what_was_rejected_is_proposed_again_only_when_the_file_changes(imported):
    second = glossary("Churn,Wrong,attrition", "Refund,Money returned,", "Tax,Wrong,")
    bring(imported.editor, second)
    for proposal in open_proposals(imported):
        with acting(imported.reviewer):
            actions.reject(imported.reviewer, proposal.id, proposal.head.number)

    assert not bring(imported.editor, second).changes_anything
    mended = bring(imported.editor, glossary("Churn,Right,attrition", "Refund,Money returned,", "Tax,Right,"))

    assert outcomes(mended) == {"churn": "changed", "refund": "unchanged", "tax": "new"}


def test_a_withdrawn_import_can_be_made_again(imported):
    second = glossary("Churn,Better,attrition", "Refund,Money returned,", "Tax,A levy,")
    first_time = outcomes(bring(imported.editor, second))
    for proposal in open_proposals(imported):
        with acting(imported.editor):
            actions.withdraw(imported.editor, proposal.id)

    assert outcomes(bring(imported.editor, second)) == first_time


def test_one_bad_row_leaves_nothing_imported(company):
    before = rows_written(company)
    files = {"shop.sql": SHOP_DDL, "terms.csv": "Term,Definition,Expires\nA,Fine,\nB,Bad,soon\nC,Bad,later"}

    with pytest.raises(InvalidError, match=r"terms.csv, row 3, column Expires: 'soon'.*\nterms.csv, row 4"):
        bring(company.admin, files)

    assert rows_written(company) == before


def test_two_rows_cannot_define_one_key_differently(company):
    with pytest.raises(InvalidError, match=r"row 3: churn is defined differently in glossary.csv, row 2"):
        bring(company.editor, glossary("Churn,One,", "CHURN,Another,"))


def test_what_could_never_be_approved_is_skipped_with_all_that_is_built_on_it(shop):
    rows = "Metric,Table,Formula\nC,,{b} * 2\nB,,{a} + {sales}\nA,orders,SUM(amout)\nSales,orders,SUM(amount)"

    report = bring(shop.admin, {"kpis.csv": rows}, approve=True)

    assert outcomes(report) == {"a": "skipped", "b": "skipped", "c": "skipped", "sales": "new"}
    assert "amout" in report.items[2].reason
    assert live(shop)["sales"].source == "shop"


def test_a_key_of_another_kind_or_source_is_not_taken_over(shop):
    bring(shop.admin, {"crm.sql": SHOP_DDL})
    metric = "Metric,Table,SQL\nSales,orders,SUM(amount)"
    bring(shop.admin, {"kpis.csv": metric}, source="shop", approve=True)

    as_term = bring(shop.editor, {"terms.csv": "Key,Term,Definition\nsales,Sales,What we sell"})
    elsewhere = bring(shop.editor, {"crm_kpis.csv": metric}, source="crm")

    assert "belongs to a metric" in as_term.items[0].reason
    assert "an entry about shop" in elsewhere.items[0].reason


def test_metrics_follow_a_part_whose_name_another_kind_holds(shop):
    bring(shop.admin, {"terms.csv": "Term,Definition\nVisits,Calls at a store"}, approve=True)
    rows = (
        "Metric,Table,Expression,Time column,Filters,Formula,Base metric,Conversion metric,Entity\n"
        "Visits,orders,COUNT(*),ordered_at\n"
        "Buys,orders,COUNT(*),ordered_at,status = 'paid'\n"
        "Twice,,,,,{visits} * 2\n"
        "Rate,,,,,,visits,buys,customer_id"
    )

    bring(shop.admin, {"kpis.csv": rows}, source="shop", approve=True)

    assert live(shop)["twice"].builds_on == ("visits.metric",)
    assert live(shop)["rate"].builds_on == ("visits.metric", "buys")


def test_owners_carry_over_once_they_are_members(company):
    files = {"terms.csv": "Term,Definition,Owner\nA,One,SHOP-EDITOR@example.com\nB,Two,analyst"}

    assert "analyst (1)" in bring(company.admin, files, approve=True).notes[0]
    company.hire("analyst", "editor")
    bring(company.admin, files, approve=True)

    assert [live(company)[key].owner for key in "ab"] == ["shop-editor", "analyst"]


def test_erasing_an_entry_erases_what_its_file_said(imported):
    with acting(imported.admin):
        actions.erase(imported.admin, "churn")

        assert [record.said["title"] for record in ImportedEntry.objects.all()] == ["Refund"]


def test_a_catalog_says_which_entries_it_would_break(shop):
    bring(shop.admin, {"kpis.csv": "Metric,Table,SQL\nSales,orders,SUM(amount)"}, approve=True)

    report = bring(shop.admin, {"shop.sql": SHOP_DDL.replace("amount INT,", "")}, preview=True)

    assert (report.sources[0].tables.changed, report.sources[0].broken) == (1, ("sales",))


def test_a_folder_with_strangers_and_two_catalogs_for_one_source_settles(company):
    catalog = '{"dialect": "mysql", "tables": [{"name": "leads", "columns": []}]}'
    files = {
        "a.sql": SHOP_DDL,
        "b.json": catalog,
        "c.json": '{"title": "A schema", "description": "Of JSON"}',
    }

    report = bring(company.admin, files, source="shop")

    assert (outcomes(report), [source.tables.new for source in report.sources]) == (
        {"c.json": "skipped"},
        [2],
    )
    assert not bring(company.admin, files, source="shop").changes_anything


def test_who_may_import_what(company):
    for actor, files, options in [
        (company.viewer, FIRST, {"preview": True}),
        (company.reviewer, FIRST, {"approve": True}),
        (company.agent, FIRST, {"approve": True}),
        (company.editor, {"shop.sql": SHOP_DDL}, {}),
    ]:
        with pytest.raises(ForbiddenError):
            bring(actor, files, **options)
    assert bring(company.agent, FIRST).counts["new"] == 2


def test_an_unknown_source_is_refused(company):
    with pytest.raises(NotFoundError, match="nowhere"):
        bring(company.editor, FIRST, source="nowhere")


def test_another_workspace_has_imports_of_its_own(imported, rival):
    assert outcomes(bring(rival.editor, glossary("Churn,Customers lost,attrition"))) == {"churn": "new"}


def test_the_number_of_queries_does_not_grow_with_the_rows(company, django_assert_max_num_queries):
    many = glossary(*(f"Term {number},Meaning {number}," for number in range(300)))

    with django_assert_max_num_queries(115):
        bring(company.admin, many, approve=True)
    with django_assert_max_num_queries(30):
        bring(company.admin, many, approve=True)


@pytest.mark.parametrize(
    "files",
    [
        {"terms.csv": "Term,Definition,Expires\nPromo,A discount,2999-03-01"},
        {"promo.md": "---\nexpires_at: 2999-03-01\n---\nA discount"},
    ],
)
def test_a_plain_date_starts_in_the_workspaces_time_zone(company, files):
    company.admin.workspace.time_zone = "Asia/Tokyo"
    bring(company.admin, files, approve=True)

    assert live(company)["promo"].expires_at.isoformat() == "2999-02-28T15:00:00+00:00"
    with acting(company.admin):
        exported = export(company.admin, "csv").files
    assert b'"2999-03-01"' in b"".join(exported.values())
    assert outcomes(bring(company.admin, exported, preview=True)) == {"promo": "unchanged"}


@pytest.mark.parametrize(("cell", "outcome"), [("Wiki", "new"), ("shop", "new"), ("shopp", "skipped")])
def test_a_source_column_is_provenance_unless_it_is_like_a_sources_name(shop, cell, outcome):
    report = bring(shop.admin, {"terms.csv": f"Term,Definition,Source\nChurn,Lost,{cell}"}, approve=True)

    assert outcomes(report) == {"churn": outcome}
    assert bool(report.notes) == (cell == "Wiki")


def two_sheets(terms, headers=("Table", "Column", "Description"), state="visible"):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [("Term", "Definition"), *((term, "Explained") for term in terms)]:
        book.active.append(row)
    second = book.create_sheet("Columns")
    second.sheet_state = state
    second.append(headers)
    second.append(("orders", "amount", "In cents"))
    book.save(data)
    return {"book.xlsx": data.getvalue()}


@pytest.mark.parametrize("change", [{"state": "hidden"}, {"headers": ("Where", "What", "Why")}])
def test_what_a_skipped_sheet_still_holds_is_not_retired(shop, change):
    bring(shop.admin, two_sheets(["Churn", "Refund"]), approve=True)

    report = bring(shop.admin, two_sheets(["Churn"], **change), approve=True)

    assert set(live(shop)) == {"churn", "orders.amount"}
    assert outcomes(report)["orders.amount"] == "skipped"


@pytest.mark.parametrize(("key", "text"), [("lost_users", ""), ("lost_users", "Edited"), ("churn", "Lost\n")])
def test_a_page_that_lost_its_front_matter_is_not_retired(company, key, text):
    kept = {"notes/a.md": "---\ntitle: A\n---\nFirst", "notes/README.md": "About these notes"}
    pages = {"notes/Lost users.md": f"---\nkey: {key}\ntitle: C\n---\nLost", "notes/b.md": "---\n---\nSecond"}
    bring(company.admin, kept | pages, approve=True)

    bring(company.admin, kept | {"notes/Lost users.md": text}, approve=True)

    assert set(live(company)) == {"a", key}


SALES = {"kpis.csv": "Metric,Table,SQL\nSales,orders,SUM(amount)\nHalf,,{sales} / 2"}
SALES_TERM = {"terms.csv": "Term,Definition\nSales,What we sell"}


@pytest.mark.parametrize(
    ("imports", "term", "metric"),
    [
        ([SALES_TERM | SALES], "sales.dictionary", "sales"),
        ([SALES, SALES_TERM], "sales.dictionary", "sales"),
        ([SALES_TERM, SALES], "sales", "sales.metric"),
    ],
)
def test_a_term_and_a_metric_can_share_a_name(shop, imports, term, metric):
    for files in imports:
        bring(shop.admin, files, approve=True)

    entries = live(shop)
    assert (entries[term].body, entries[metric].expression) == ("What we sell", "SUM(amount)")
    assert entries["half"].formula == f"{{{metric}}} / 2"
    assert not any(bring(shop.admin, files, approve=True).changes_anything for files in imports)


@pytest.mark.parametrize(
    "files",
    [
        {"new.csv": "Metric,Table,SQL\nSales,orders,SUM(net)\nDouble,,{sales} * 2"},
        {
            "dbt.yml": "metrics: [{name: sales, type: conversion},"
            " {name: double, type: derived, expr: sales * 2, input_metrics: [sales]}]"
        },
    ],
)
def test_nothing_is_built_on_another_entry_with_a_skipped_metrics_key(shop, files):
    bring(shop.admin, SALES, approve=True)

    report = bring(shop.admin, files, source="shop")

    assert outcomes(report) == {"sales": "skipped", "double": "skipped"}


def test_sql_goes_to_the_source_that_came_with_it(shop):
    rows = (
        "question,content,training_data_type\n,CREATE TABLE leads (id INT),ddl\nWho?,SELECT id FROM leads,sql"
    )

    bring(shop.admin, {"crm.csv": rows}, approve=True)

    assert live(shop)["who"].source == "crm"


def test_a_folders_other_files_are_reported_and_stop_nothing(company, tmp_path):
    for name, text in (FIRST | {"LICENSE.txt": '"License" means', "old.xls": "x"}).items():
        (tmp_path / name).write_text(text)

    report = bring(company.editor, tmp_path, preview=True)

    assert outcomes(report) == {
        "churn": "new",
        "refund": "new",
        "LICENSE.txt": "skipped",
        "old.xls": "skipped",
    }


@pytest.mark.parametrize(
    ("dialect", "ddl"),
    [
        ("mysql", "CREATE TABLE t (Id INT) ENGINE=InnoDB"),
        ("snowflake", "create or replace TABLE T (ID NUMBER(38,0))"),
        ("bigquery", "CREATE TABLE `p.d.t` (id INT64)"),
        ("redshift", "CREATE TABLE t (id INT) DISTSTYLE AUTO"),
        ("databricks", "CREATE TABLE c.s.t (id INT) USING delta"),
        ("postgres", "CREATE TABLE t (id INT)"),
    ],
)
def test_ddl_is_read_in_the_dialect_that_it_shows(dialect, ddl):
    assert read({"shop.sql": ddl}).sources[0].catalog.dialect == dialect


def test_migrations_are_read_in_the_order_of_their_numbers():
    files = {"V10.sql": "ALTER TABLE t RENAME a TO b", "V2.sql": "CREATE TABLE t (a int)"}

    assert read(files).sources[0].catalog.tables[0].columns[0].name == "b"
