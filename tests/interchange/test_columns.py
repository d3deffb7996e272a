import pytest

from common.errors import InvalidError
from interchange.formats.sheets.columns import UnknownColumnsError
from tests.interchange.helpers import bring, drafted, live, read

CHINESE = {"terms.csv": "词汇表\n术语;定义;备注\n客户;付过款的人, 不含测试;\n订单;一次结账;待定\n"}
CHOSEN = {"术语": "term", "定义": "Definition"}


def test_unknown_headers_are_offered_with_a_way_on():
    with pytest.raises(UnknownColumnsError, match='--column "术语=term"') as refusal:
        read(CHINESE)

    assert [(each.header, each.example) for each in refusal.value.columns] == [
        ("术语", "客户"),
        ("定义", "付过款的人, 不含测试"),
        ("备注", "待定"),
    ]


def test_a_choice_is_remembered_for_its_origin_alone(company):
    bring(company.admin, CHINESE, columns=CHOSEN, approve=True)

    assert live(company)["客户"].body == "付过款的人, 不含测试"
    assert not bring(company.admin, CHINESE, approve=True).changes_anything
    with pytest.raises(UnknownColumnsError):
        bring(company.admin, CHINESE, name="other")


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [
        ("tbl,srcFieldName,Notes\nt,a,Its", {"TBL": "table", "srcfieldname": "column"}, {"key": "t.a"}),
        ("Name,Name (EN),Definition\nAbo,Plan,Paid", {"Name (EN)": "term"}, {"title": "Plan"}),
        ("Table,Column,Key,Description\nt,a,PK,Its", {"Key": "key"}, {"key": "PK"}),
        ("Term,Definition,Owner\nPlan,Paid,IT", {"Owner": ""}, {"owner": None}),
        (
            "KPI,Table,SQL,Filter,Also\nN,t,COUNT(*),a,b",
            {"Filter": "filters", "Also": "filters"},
            {"filters": ["a", "b"]},
        ),
        ("KPI,Table,SQL,Filter,Filter 2\nN,t,COUNT(*),a,b", {"Filter 2": "filters"}, {"filters": ["a", "b"]}),
        ("KPI,Table,SQL,Review window\nN,t,COUNT(*),June", {"Review window": "ignore"}, {"kind": "metric"}),
    ],
)
def test_a_choice_outranks_what_the_headers_say(rows, columns, expected):
    (entry,) = drafted(read({"sheet.csv": rows}, columns=columns)).values()

    assert {name: entry.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"术语": "trem"}, "cannot be read as 'trem'"),
        (CHOSEN | {"备注": "term"}, "术语 and 备注 cannot both be title"),
    ],
)
def test_an_impossible_choice_is_refused(columns, cause):
    with pytest.raises(InvalidError, match=cause):
        read(CHINESE, columns=columns)


def test_a_misspelt_header_is_reported_and_not_remembered():
    reading = read(CHINESE, columns=CHOSEN | {"Onwer": "owner"})

    assert "none of that name: Onwer" in reading.notes[-1]
    assert reading.columns == {"术语": "title", "定义": "body"}
