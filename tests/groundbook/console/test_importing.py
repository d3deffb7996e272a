import re
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from common.errors import InvalidError
from groundbook.console.progress import reporting_progress
from tests.governance.knowledge import restrict
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.interchange.helpers import open_proposals, read

GLOSSARY = b"Term,Definition\n<b>Churn</b>,Customers lost"


def send(client, data=GLOSSARY, **fields):
    given = {"files": SimpleUploadedFile("glossary.csv", data), **fields}
    return client.post(url("import"), given, headers={"HX-Request": "true"})


def previewed(client):
    return re.search(r'name="previewed" value="(\w+)"', text_of(send(client)))[1]


def test_an_upload_is_previewed_and_then_imported(company):
    client = signed_in(company.editor)

    token = previewed(client)
    assert open_proposals(company) == []
    done = text_of(send(client, previewed=token))

    assert url("batch", open_proposals(company)[0].batch_id) in done
    assert "&lt;b&gt;Churn" in done


def test_a_file_that_changed_after_its_preview_is_previewed_again(company):
    client = signed_in(company.editor)

    again = text_of(send(client, GLOSSARY + b"\nRefund,Money returned", previewed=previewed(client)))

    assert "Preview: spreadsheet" in again
    assert open_proposals(company) == []


def test_a_refusal_names_its_cause(company):
    client = signed_in(company.editor)

    refusal = send(client, b"Term,Definition,Expires\nChurn,Lost,01/02/2027")

    assert refusal.status_code == 400
    assert "glossary.csv, row 2, column Expires" in refusal.text
    assert send(client, approve="on").status_code == 403


def test_the_template_and_exports_can_be_downloaded(company):
    client = signed_in(company.viewer)

    assert b"Definition" in client.get(url("export"), {"format": "csv", "template": ""}).content
    assert 'filename="shop.zip"' in client.get(url("export"))["Content-Disposition"]
    assert client.get(url("export"), {"format": "ossie", "template": ""}).status_code == 404


@pytest.mark.parametrize(("answer", "status"), [("restrict", 404), ("share", 200)])
def test_an_import_beside_a_restricted_source_asks_who_sees_its_terms(shop, answer, status):
    restrict(shop, "shop", shop.editor)
    client, options = signed_in(shop.admin), {"approve": "on"}
    sheet = b"Kind,Title,Table,Expression\ndictionary,Project Kestrel,,\nmetric,Orders,orders,COUNT(*)"
    preview = send(client, sheet, **options)
    assert "shop is restricted, but every member would see" in text_of(preview)
    options["previewed"] = preview.context["previewed"]
    assert send(client, sheet, **options).status_code == 400

    send(client, sheet, **options, sourceless=answer)

    assert signed_in(shop.viewer).get(url("entry", "project_kestrel")).status_code == status
    assert not send(client, sheet).context["report"].changes_anything


@pytest.mark.parametrize(
    ("members", "beside", "advice"),
    [
        (["terms.xls"], {}, "terms.xls: a .xls spreadsheet cannot be read. Save it as .xlsx or .csv"),
        (["terms.pdf"], {}, "it holds terms.pdf"),
        (["xl/workbook.xml"], {}, "this is an Excel workbook"),
        (["terms.csv"], {"notes.pdf": "x"}, "read only when it is sent alone"),
    ],
)
def test_an_archive_that_cannot_be_imported_says_what_to_do(members, beside, advice):
    data = BytesIO()
    with ZipFile(data, "w") as archive:
        for name in members:
            archive.writestr(name, GLOSSARY)
    with pytest.raises(InvalidError, match=advice):
        read({"sheets.zip": data.getvalue(), **beside})


def test_another_request_sees_how_far_an_import_has_come(company):
    client = signed_in(company.editor)

    def shown():
        return client.get(url("import-progress")).json()["progress"]

    with reporting_progress(company.editor) as report:
        report("Checking", 1200, 5000)
        assert shown() == "Checking 1,200 of 5,000"
    assert shown() == ""


def test_a_mistaken_choice_of_columns_can_be_corrected(company):
    chosen = ["A=title", "B=title"]

    refusal = send(signed_in(company.editor), b"A,B,Definition\na,b,c", about="glossary", columns=chosen)

    assert "cannot both be title" in refusal.text
    assert [row["selected"] for row in refusal.context["columns"]] == chosen


def test_answers_about_other_files_are_dropped(company):
    report = send(
        signed_in(company.editor), about="other", columns=["Term=ignore"], listed=["b_churn_b"]
    ).context["report"]

    assert report.counts["new"] == 1


def test_an_admin_is_asked_before_an_access_filter_is_lost(shop):
    client = signed_in(shop.admin)
    sheet = b"Kind,Title,Topic,Table,Required filter\ndictionary,Own,row-policy,orders,gone = {member.region}"

    asked = send(client, sheet)
    accepted = send(client, sheet, about="glossary", accept_lost_filters="on")

    assert 'name="accept_lost_filters"' in asked.text
    assert 'name="previewed"' not in asked.text
    assert 'name="previewed"' in accepted.text


def test_a_column_that_is_guessed_wrongly_can_be_ignored(company):
    client, sheet = signed_in(company.editor), b"Term,Definition,Start date\nTrial,A free month,At sign-up"

    refusal = send(client, sheet)
    preview = send(client, sheet, about="glossary", columns=["Start date=ignore"])

    assert 'value="Start date=ignore"' in refusal.text
    assert preview.context["report"].counts["new"] == 1
