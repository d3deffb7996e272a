"""Glossaries in the layouts that data catalogs export."""

import pytest

from interchange.html_text import without_html
from tests.interchange.helpers import bring, drafted, live, outcomes, read

OPENMETADATA = """\
parent,name*,displayName,description,synonyms,relatedTerms,references,tags,reviewers,owner,glossaryStatus,extension
,churn,Customer churn,<p>Lost <strong>revenue</strong></p>,attrition;loss,,,,,user:ana;team:finance,Approved,
Terms.Sales,lead,,<p>A possible buyer</p>,,,,,,team;sales,Approved,
Terms.Supply,lead,Lead time,<p>Days to deliver</p>,,,,,,,Approved,
,old_churn,Churn (old),<p>Lost logos</p>,,,,,,,Deprecated,
,nps,NPS,<p>A score</p>,,,,,,,In Review,
,blank,Blank,<p></p>,,,,,,,Approved,
"""
PURVIEW = """\
Name,Nick Name,Status,Definition,Acronym,Synonyms,Stewards,Experts,Parent Term Name,IsDefinitionRichText
Finance_Margin,Margin,Approved,<div>Sales less cost</div>,GM,Markup;,ana@example.com:Lead;,,Finance,true
Finance_Yield,Yield,Expired,Old,,,,,Finance,false
Finance_Float,Float,Alert,Disputed,,,,,Finance,false
"""
DATAHUB_RESULTS = """\
urn,name,type,description,user owners,user owner emails,group owners,entity url
"urn:li:glossaryTerm:1f","Churn","GLOSSARY_TERM","Lost revenue","","ana@example.com,bo@example.com","",""
"urn:li:dashboard:(looker,1)","Sales","DASHBOARD","Weekly figures","","","",""
"""
DATAHUB_GLOSSARY = """
version: 1
source: Shop
owners: {users: [ana]}
nodes:
  - name: Money
    description: A group of terms.
    terms: [{name: Margin, description: Sales less cost}]
    nodes:
      - name: Losses
        owners: {groups: [finance]}
        terms: [{name: Churn, description: Lost revenue}]
"""


def shown(reading):
    return {key: (each["title"], each["body"], each.get("owner")) for key, each in drafted(reading).items()}


def glossary(status, header="Status"):
    rows = [f"Name,Display Name,Description,{header}", f"old_churn,Churn (old),<p>Lost logos</p>,{status}"]
    return {"terms.csv": "\n".join(rows)}


def test_openmetadata():
    reading = read({"terms.csv": OPENMETADATA})

    assert shown(reading) == {
        "churn": ("Customer churn", "Lost revenue", "ana"),
        "lead": ("lead", "A possible buyer", "sales"),
        "terms_supply.lead": ("Lead time", "Days to deliver", None),
    }
    assert reading.drafts[0].other_owners == ("finance",)
    assert [skip.key for skip in reading.skips] == ["", "nps", "blank"]


def test_purview():
    reading = read({"terms.csv": PURVIEW})

    assert shown(reading) == {"finance_margin": ("Margin", "Sales less cost", "ana@example.com")}
    assert drafted(reading)["finance_margin"]["synonyms"] == ["GM", "Markup"]


def test_datahub():
    assert shown(read({"results.csv": DATAHUB_RESULTS})) == {
        "churn": ("Churn", "Lost revenue", "ana@example.com")
    }
    assert shown(read({"glossary.yml": DATAHUB_GLOSSARY})) == {
        "margin": ("Margin", "Sales less cost", "ana"),
        "churn": ("Churn", "Lost revenue", "finance"),
    }


@pytest.mark.parametrize(
    ("header", "status", "for_review", "as_approved"),
    [
        ("Status", "", True, True),
        ("Status", "APPROVED", True, True),
        ("Status", "Gold", True, False),
        ("Status", "Deprecated", False, False),
        ("Status", "expired", False, False),
        ("Term status", "Rejected", False, False),
        ("Status", "Draft", False, False),
        ("Status", "IN_REVIEW", False, False),
        ("Status", "Not approved", False, False),
        ("Status,Lifecycle", "Approved,Retired", False, False),
        ("Deprecated", "yes", False, False),
        ("Deprecated", "no", True, True),
    ],
)
def test_a_status_decides_how_a_row_may_come_in(header, status, for_review, as_approved):
    for approve, expected in ((False, for_review), (True, as_approved)):
        reading = read(glossary(status, header), approve=approve)
        assert (len(drafted(reading)), len(reading.skips)) == (expected, not expected)


def test_a_deprecated_table_is_noted_and_a_deprecated_metric_is_left_out():
    rows = "Metric,Table,Expression,Description,Deprecated\n,orders,,Old,yes\nSales,orders,SUM(amount),,yes"

    assert {key: each["deprecated"] for key, each in drafted(read({"a.csv": rows})).items()} == {
        "orders": True
    }


def test_an_imported_term_stays_while_it_is_a_draft_and_is_retired_once_deprecated(company):
    bring(company.admin, glossary("Approved"), approve=True)
    bring(company.admin, glossary("Draft"), approve=True)
    assert (live(company)["old_churn"].title, live(company)["old_churn"].body) == (
        "Churn (old)",
        "Lost logos",
    )

    assert "old_churn" in outcomes(bring(company.admin, glossary("Deprecated"), approve=True))
    assert not live(company)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>One&nbsp;&amp; two</p><P>Three<br/>four</P>", "One & two\n\nThree\nfour"),
        ("<ul><li><p>Paid</p></li><li><p>Sent</p></li></ul>", "- Paid\n- Sent"),
        (
            "<table><tr><td>A</td><td>1</td></tr><tr><td>B</td><td>2</td></tr></table>",
            "| A | 1 |\n| --- | --- |\n| B | 2 |",
        ),
        ('<p>See <a href="https://wiki.example/a">this</a></p>', "See this (https://wiki.example/a)"),
        ("<p>Over <s>30</s> 60 days, in m<sup>2</sup></p>", "Over ~~30~~ 60 days, in m^2"),
        (
            "<p>If a<b and c>d, use <customer_id> or x &lt; 5</p>",
            "If a<b and c>d, use <customer_id> or x < 5",
        ),
        ("<style>p {color: red}</style><p>Plain</p>", "Plain"),
        ("</a>Stray", "Stray"),
        ("ARRAY<STRING> where a <b & c", "ARRAY<STRING> where a <b & c"),
        ("Lines end in `<br>`", "Lines end in `<br>`"),
    ],
)
def test_markup_becomes_text(markup, text):
    assert without_html(markup) == text
