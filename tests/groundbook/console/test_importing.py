import re

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.interchange.helpers import open_proposals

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
