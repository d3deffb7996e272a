import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest

from common.errors import InvalidError, TooLargeError
from interchange.formats.sheets import grids
from interchange.formats.sheets.headers import header_score
from interchange.formats.sheets.writer import (
    TEMPLATE_ROWS,
    TEMPLATE_SHEETS,
    entry_rows,
    write_csv,
    write_workbook,
)
from knowledge.content import DictionaryEntry, Metric
from tests.interchange.helpers import drafted, read

PLAIN = 'Term,Definition,Review by\nCafé,"Shops, in €",2027-03-15\nChurn,Lost,2027-04-01\n'
EXPECTED = {
    "café": {"title": "Café", "body": "Shops, in €", "review_by": "2027-03-15T00:00:00Z"},
    "churn": {"title": "Churn", "body": "Lost", "review_by": "2027-04-01T00:00:00Z"},
}
EXPECTED = {key: {"kind": "dictionary", "key": key, **fields} for key, fields in EXPECTED.items()}


def dated(first, second):
    return PLAIN.replace("2027-03-15", first).replace("2027-04-01", second)


def workbook(rows, prepare=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    prepare(book.active)
    data = io.BytesIO()
    book.save(data)
    return {"terms.xlsx": data.getvalue()}


AS_PEOPLE_SAVE_IT = {
    "plain": PLAIN,
    "bom": PLAIN.encode("utf-8-sig"),
    "windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": PLAIN.replace(",", "\t").replace('"Shops\t in €"', "Shops, in €").encode("utf-16"),
    "semicolons": "sep=;\nBegriff;Beschreibung;Next review\nCafé;Shops, in €;15.03.2027\nChurn;Lost;1.4.2027",
    "title and empty rows": "Our glossary\nSource,Finance\n\n" + PLAIN.replace("\nChurn", "\n,,\n \nChurn"),
    "other headers": PLAIN.replace(
        "Term,Definition,Review by", " BUSINESS_TERM ,Meaning (short),review-date"
    ),
    "loose accents": PLAIN.replace("é", "e\u0301"),
    "totals": PLAIN + "Total,,",
    "day first": dated("15/03/2027", "01/04/2027"),
    "month first": dated("3/15/27", "4/1/27"),
    "month names": dated("15 Mar 2027", '"April 1, 2027"'),
    "year first": dated("2027/03/15", "2027年4月1日"),
    "serial numbers": dated("46461", "46478"),
}


def faults(files):
    with pytest.raises(InvalidError) as raised:
        read(files)
    return str(raised.value).splitlines()


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_a_glossary_reads_the_same_however_it_was_saved(form):
    assert drafted(read({"terms.CSV": AS_PEOPLE_SAVE_IT[form]})) == EXPECTED


def test_another_encoding_is_refused_unless_it_is_given():
    files = {"terms.csv": "Term,Definition\nОтток,Ушедшие клиенты".encode("cp1251")}

    with pytest.raises(InvalidError, match="Save it as UTF-8, or give its encoding"):
        read(files)
    assert drafted(read(files, encoding="cp1251"))["отток"]["body"] == "Ушедшие клиенты"


@pytest.mark.parametrize(("body", "encoding"), [("→ É", "utf-8"), ("≥ ×", "utf-8"), ("± 5 € ©", "cp1252")])
def test_text_that_is_mostly_symbols_is_not_misread(body, encoding):
    assert drafted(read({"terms.csv": f"Term;Definition\nA;{body}".encode(encoding)}))["a"]["body"] == body


def test_an_ambiguous_date_needs_its_order_given():
    files = {"terms.csv": dated("01/02/2027", "03/03/2027")}

    assert faults(files) == [
        "terms.csv, row 2, column Review by: '01/02/2027' is ambiguous. "
        "Write it as year-month-day, or give the date order (day-first or month-first)."
    ]
    assert drafted(read(files, date_order="day-first"))["café"]["review_by"].startswith("2027-02-01")
    assert drafted(read(files, date_order="month-first"))["café"]["review_by"].startswith("2027-01-02")


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [
        ("Expires", "March 2027", "needs a day, a month and a year"),
        ("Expires", "2027", "needs a day, a month and a year"),
        ("Expires", "31/02/2027", "is not a date"),
        ("Importance", "2.5", "whole number"),
        ("Importance", "9", "less than or equal to 5"),
        ("Pinned", "perhaps", "yes or no"),
        ("Owner", "#REF!", "spreadsheet error"),
        ("Owner", "one,too many", "more cells than"),
    ],
)
def test_a_bad_cell_is_named_with_its_row_and_cause(header, cell, cause):
    (error,) = faults({"terms.csv": f"Term,Definition,{header}\nChurn,Lost,{cell}"})

    assert error.startswith("terms.csv, row 2")
    assert cause in error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Term,Definition\nChurn,Lost\x00", "line 2.*NUL"),
        ("Term,Definition\n", "no rows"),
        ("id,amount\n1,2", "two known columns"),
        ('Term,Definition\nChurn,"Lost\nRefund,Returned', "row 2.*quotation mark"),
    ],
)
def test_a_file_that_is_no_glossary_is_refused(text, cause):
    with pytest.raises(InvalidError, match=cause):
        read({"terms.csv": text})


def test_columns_that_are_not_read_are_reported():
    reading = read(
        {"terms.csv": "Term,Notes,Definition,Description,AKA\nMargin %,Ask Finance,Share,Of sales,GM; markup"}
    )

    assert reading.notes == ["terms.csv: these columns were not read: Notes."]
    entry = drafted(reading)["margin_pct"]
    assert (entry["body"], entry["synonyms"]) == ("Share\n\nOf sales", ["GM", "markup"])


def test_names_that_differ_only_in_signs_get_keys_of_their_own():
    names = ["C", "C++", "C#", "काल", "कील", "€", "£"]

    assert len(drafted(read({"terms.csv": "Term,Comment\n" + "".join(f"{n},x\n" for n in names)}))) == len(
        names
    )


def test_a_metric_is_not_named_after_its_table():
    assert faults({"kpis.csv": "Metric,Table,SQL\n,orders,SUM(x)"}) == ["kpis.csv, row 2: it has no name."]


def test_a_data_dictionary_describes_tables_and_columns():
    rows = "Schema,Table name,Field,Description,PII\nsales,users,,People,\n,,email,Their address,Y\n,,id,,N"

    reading = read({"columns.csv": rows})

    table, column = drafted(reading).values()
    assert (table["topic"], table["table"]) == ("table", "sales.users")
    assert (column["key"], column["topic"], column["sensitive"]) == ("sales.users.email", "column", True)
    assert [(skip.where, skip.reason) for skip in reading.skips] == [
        ("columns.csv, row 4", "it has no definition")
    ]


def test_a_metric_list_holds_aggregates_formulas_and_prose():
    rows = (
        "KPI,Table,Calculation,Filter\n"
        "Gross,orders,SUM(amount),\"status IN ('a', 'b')\nNOT is_test\"\n"
        "Net,,{gross} * 0.8,\n"
        "Delight,,Smiles per visit,"
    )

    reading = read({"kpis.csv": rows})

    gross, net, delight = drafted(reading).values()
    assert (gross["expression"], gross["filters"]) == ("SUM(amount)", ["status IN ('a', 'b')", "NOT is_test"])
    assert (net["kind"], net["formula"]) == ("metric", "{gross} * 0.8")
    assert (delight["kind"], delight["body"]) == ("dictionary", "Calculation: Smiles per visit")
    assert "cannot be compiled" in reading.notes[0]


VANNA = [
    {
        "id": "1-sql",
        "question": "How many orders?",
        "content": "SELECT COUNT(*) FROM orders",
        "training_data_type": "sql",
    },
    {
        "id": "2-sql",
        "question": "How many orders?",
        "content": "SELECT COUNT(id) FROM orders",
        "training_data_type": "sql",
    },
    {"id": "3-ddl", "question": None, "content": "CREATE TABLE orders (id INT)", "training_data_type": "ddl"},
    {
        "id": "4-doc",
        "question": None,
        "content": "Years end in March.",
        "training_data_type": "documentation",
    },
]
AS_PANDAS_SAVES_IT = {
    "training.json": json.dumps(VANNA),
    "by_column.json": json.dumps({name: {i: row[name] for i, row in enumerate(VANNA)} for name in VANNA[0]}),
    "training.jsonl": "\n".join(map(json.dumps, VANNA)),
    "training.csv": "\n".join(
        [
            f",{','.join(VANNA[0])}",
            *(f"{i},{','.join(v or '' for v in row.values())}" for i, row in enumerate(VANNA)),
        ]
    ),
}


@pytest.mark.parametrize("name", AS_PANDAS_SAVES_IT)
def test_vanna_training_data_gives_queries_notes_and_a_catalog(name):
    reading = read({name: AS_PANDAS_SAVES_IT[name]})

    assert [(entry["kind"], entry["title"], entry.get("sql")) for entry in drafted(reading).values()] == [
        ("playbook", "How many orders?", "SELECT COUNT(*) FROM orders"),
        ("playbook", "How many orders?", "SELECT COUNT(id) FROM orders"),
        ("dictionary", "Years end in March.", None),
    ]
    assert [table.name for table in reading.sources[0].catalog.tables] == ["orders"]


def test_question_and_sql_pairs_become_verified_queries():
    entries = drafted(read({"pairs.yaml": "examples:\n- question: Who buys?\n  query: SELECT 1"}))

    assert entries == {
        "who_buys": {"kind": "playbook", "key": "who_buys", "title": "Who buys?", "sql": "SELECT 1"}
    }


def test_a_workbook_has_real_dates_merged_cells_and_hidden_sheets():
    def prepare(sheet):
        sheet.merge_cells("C3:C4")
        hidden = sheet.parent.create_sheet("Old")
        hidden.sheet_state = "hidden"
        hidden.append(["Term", "Definition"])

    rows = [
        ["Glossary"],
        ["Term", "Definition", "Owner", "Expires"],
        [401, "A", "finance", datetime.fromisoformat("2027-02-01")],
        ["B", "C"],
    ]

    reading = read(workbook(rows, prepare))

    entries = drafted(reading)
    assert (entries["401"]["expires_at"], entries["b"]["owner"]) == ("2027-02-01T00:00:00Z", "finance")
    assert [skip.reason for skip in reading.skips] == ["the sheet is hidden"]


def test_a_formula_without_a_result_is_not_read_as_empty():
    (error,) = faults(workbook([["Term", "Definition"], ["Churn", "=A2"]]))

    assert "row 2, column Definition: this is a formula with no saved result" in error


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(grids, "MAX_UNPACKED", 100_000)
    data = io.BytesIO(workbook([["Term", "Definition"]])["terms.xlsx"])
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 100_000)

    with pytest.raises(TooLargeError, match="unpacked"):
        read({"terms.xlsx": data.getvalue()})


def test_a_file_that_only_looks_like_a_workbook_is_refused():
    with pytest.raises(InvalidError, match="not a readable XLSX"):
        read({"terms.xlsx": PLAIN})


AWKWARD = [
    DictionaryEntry(
        key="a", title="=1+1", body="'=quoted\x07 _x0041_", synonyms=("one, two", "@three"), pinned=True
    ),
    DictionaryEntry(key="b", title="-", body="+1;=2", synonyms=("none",), expires_at="2027-01-02T03:04:05Z"),
    Metric(
        key="c",
        title="C",
        table="t",
        expression="SUM(x)",
        filters=("a = 1\nOR b", "c"),
        valid_from="2027-01-02",
    ),
]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_exported_cells_stay_text_and_come_back_unchanged(suffix):
    rows = entry_rows(AWKWARD)
    data = write_csv(rows) if suffix == "csv" else write_workbook({"Entries": rows})

    assert [draft.content for draft in read({f"out.{suffix}": data}).drafts] == AWKWARD
    if suffix == "csv":
        assert b'"\'=1+1"' in data
    else:
        cell = openpyxl.load_workbook(io.BytesIO(data)).active["C2"]
        assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize("headers", [TEMPLATE_ROWS[0], *(rows[0] for rows in TEMPLATE_SHEETS.values())])
def test_every_column_of_the_templates_is_read(headers):
    assert header_score(headers, {}) == len(headers)


def test_a_key_is_the_same_when_json_escapes_a_decomposed_accent():
    assert list(drafted(read({"terms.json": r'[{"term": "Cafe\u0301", "definition": "A shop"}]'}))) == [
        "café"
    ]


@pytest.mark.parametrize("marks", [("PK", "FK"), ("PRI", "MUL"), ("", "FK -> users.id"), ("Yes", "No")])
def test_a_data_dictionarys_key_column_holds_no_entry_keys(marks):
    rows = "Table,Column,Type,Key,Description\norders,id,int,{},Its number\norders,user_id,int,{},Who"

    reading = read({"columns.csv": rows.format(*marks)})

    assert list(drafted(reading)) == ["orders.id", "orders.user_id"]
    assert reading.notes == ["columns.csv: these columns were not read: Type, Key."]
    assert list(drafted(read({"columns.csv": rows.format("number", "buyer")}))) == ["number", "buyer"]


@pytest.mark.parametrize(
    ("header", "cell"),
    [("Source", "Finance handbook"), ("Topic", "Finance"), ("Importance", "High"), ("Kind", "Acronym")],
)
def test_a_column_that_only_shares_a_fields_name_is_not_read(header, cell):
    reading = read({"terms.csv": f"Term,Definition,{header}\nChurn,Lost,{cell}"})

    assert drafted(reading) == {
        "churn": {"kind": "dictionary", "key": "churn", "title": "Churn", "body": "Lost"}
    }
    assert reading.notes == [f"terms.csv: these columns were not read: {header}."]


@pytest.mark.parametrize(
    "rows",
    [
        "Term,Definition,Topic\nChurn,Lost,convension",
        "Term,Definition,Importance\nChurn,Lost,High\nRefund,Returned,2",
        "kind,key,title,body,topic\ndictionary,churn,Churn,Lost,Finance",
    ],
)
def test_a_mistake_in_a_field_is_still_an_error(rows):
    assert len(faults({"terms.csv": rows})) == 1


@pytest.mark.parametrize(
    ("aggregation", "expression"),
    [("SUM", "SUM(amount)"), ("Distinct count", "COUNT(DISTINCT amount)"), ("MAX(amount)", "MAX(amount)")],
)
def test_a_metric_can_be_given_as_a_column_and_its_aggregation(aggregation, expression):
    rows = f"Metric,Table,Column,Aggregation,Description\nRevenue,orders,amount,{aggregation},Money in"

    entry = drafted(read({"kpis.csv": rows}))["revenue"]

    assert (entry["kind"], entry["table"], entry["expression"]) == ("metric", "orders", expression)


def bodies(files):
    return {key: entry.get("body") for key, entry in drafted(read(files)).items()}


def test_a_tables_description_is_not_taken_for_its_columns():
    rows = (
        "TABLE_NAME,TABLE_DESCRIPTION,COLUMN_NAME,COLUMN_DESCRIPTION\n"
        "orders,Checkouts,id,Its number\norders,Checkouts,amount,\nusers,People,,"
    )

    assert bodies({"columns.csv": rows}) == {
        "orders": "Checkouts",
        "orders.id": "Its number",
        "users": "People",
    }


def test_a_sheet_of_columns_is_about_the_table_of_its_name():
    files = workbook(
        [["Field", "Description"], ["id", "Its number"]], lambda s: setattr(s, "title", "orders")
    )

    assert bodies(files) == {"orders.id": "Its number"}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Acronym,Meaning\nARR,Yearly", {"title": "ARR", "body": "Yearly"}),
        ("Acronym,Term,Meaning\nARR,Revenue,Yearly", {"title": "Revenue", "synonyms": ["ARR"]}),
        ("Question,Answer\nWho?,SELECT 1", {"sql": "SELECT 1"}),
        ("Word,Meaning,Synonyme\nChurn,Lost,Exit", {"title": "Churn", "synonyms": ["Exit"]}),
        ("Question,Answer,SQL\nWho?,42,SELECT 1", {"sql": "SELECT 1"}),
        ("Term,Definition,Table,Column\nChurn,Lost,-,N/A", {"key": "churn", "table": None, "column": None}),
        ("KPI,Table,SQL,Filter\nPaid,t,COUNT(*),WHERE is_paid", {"filters": ["is_paid"]}),
        ("KPI,Table,SQL\nNet,t,{Gross sales} - {Tax} + {a.b}", {"formula": "{gross_sales} - {tax} + {a.b}"}),
        ("KPI,Table,SQL\nVIPs,t,COUNT_IF(tags = '{VIP}')", {"expression": "COUNT_IF(tags = '{VIP}')"}),
    ],
)
def test_a_row_is_read_as_its_writer_meant_it(rows, expected):
    (entry,) = drafted(read({"sheet.csv": rows})).values()

    assert {name: entry.get(name) for name in expected} == expected


def test_a_plain_list_of_metrics_is_not_taken_for_dbts():
    files = {"kpis.yml": "metrics: [{name: Sales, table: orders, expression: SUM(amount)}]"}

    assert drafted(read(files))["sales"]["expression"] == "SUM(amount)"


def test_common_headers_are_not_taken_for_the_fields_of_a_conversion_or_a_join():
    rows = "Metric,Table,Calculation,Entity,Retention,Role\nSales,orders,SUM(amount),Acme Ltd,7 years,Finance"

    reading = read({"kpis.csv": rows})

    assert drafted(reading)["sales"]["expression"] == "SUM(amount)"
    assert reading.notes == ["kpis.csv: these columns were not read: Entity, Retention, Role."]
