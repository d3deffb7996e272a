import io
import json
from pathlib import PurePosixPath

import openpyxl
import pytest

from common.errors import InvalidError
from interchange.bundle import File
from interchange.query_logs import read_log

FIRST, SECOND = "SELECT ';', a\nFROM a", "SELECT 2"


def read(name, text):
    return read_log(File(PurePosixPath(name), text if isinstance(text, bytes) else text.encode()), "postgres")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.sql", f"{FIRST};\n\n{SECOND};"),
        ("log.jsonl", f'{json.dumps({"source": "x", "sql": FIRST})}\n\n"{SECOND}"\n'),
        ("log.json", json.dumps({"queries": [FIRST, {"query": SECOND}]})),
        ("athena.json", json.dumps({"QueryExecutions": [{"Query": each} for each in (FIRST, SECOND)]})),
        ("jobs.json", "\n".join(json.dumps({"job": {"query": {"query": each}}}) for each in (FIRST, SECOND))),
        ("log.CSV", f'USER_NAME;QUERY_TEXT\nx;"{FIRST}"\ny;{SECOND}\n'),
        ("titled.csv", f'Exported SQL\n\nquery,calls\n"{FIRST}",1\n{SECOND},1\n'),
        ("one-column.csv", f'sql\n"{FIRST}"\n{SECOND}\n'),
        ("redshift.csv", f'query,querytxt\n17,"{FIRST}"\n18,{SECOND}\n'),
        ("looker.csv", f',History ID,SQL Text SQL Text\n1,5,"{FIRST}"\n2,6,{SECOND}\n'),
        ("pasted", f'QUERY_ID\tQUERY_TEXT\n1\t"{FIRST}"\n2\t{SECOND}\n'),
        ("pasted", json.dumps([FIRST, SECOND])),
        ("cards.json", json.dumps([{"dataset_query": {"stages": [{"native": q}]}} for q in (FIRST, SECOND)])),
        (
            "cards.json",
            json.dumps([{"dataset_query": json.dumps({"native": {"query": q}})} for q in (FIRST, SECOND)]),
        ),
        ("utf-16.tsv", f'Query\tUser\n"{FIRST}"\tx\n{SECOND}\ty\n'.encode("utf-16")),
    ],
)
def test_the_queries_are_found(name, text):
    assert [(each.sql, each.calls) for each in read(name, text)] == [(FIRST, 1), (SECOND, 1)]


@pytest.mark.parametrize(
    "text",
    [
        " query | ncalls\n-------+-------\n SELECT a || b +| 40,315\n FROM t |\n SELECT 2 | 1\n(2 rows)",
        " ncalls | query\r\n------+---\r\n 40,315 | SELECT a || b  +\r\n   | FROM t\r\n 1 | SELECT 2\r\n",
        'query,failed_calls,calls,error\n"SELECT a || b\nFROM t",2,40315,NaN\nSELECT 2,0,0.0,-',
    ],
)
def test_a_query_comes_whole_with_its_own_count(text):
    assert [(each.sql, each.calls, each.has_failed) for each in read("pasted", text)] == [
        ("SELECT a || b\nFROM t", 40_315, False),
        ("SELECT 2", 1, False),
    ]


def test_what_mysql_prints_is_read():
    rule = "+-------+-----+\n"
    text = f"{rule}| DIGEST_TEXT | COUNT_STAR |\n{rule}| SELECT ? | 4 |\n{rule}1 row in set (0.00 sec)"
    assert [each[:2] for each in read("pasted", text)] == [("SELECT ?", 4)]


def test_a_server_log_is_read():
    lines = [
        "statement: SELECT 1",
        "checkpoint starting",
        "duration: 1.2 ms  execute S_1: SELECT a\n\tFROM t",
    ]
    text = "\n".join(f"2024-01-01 10:00:00 UTC [7] LOG:  {line}" for line in lines)
    assert [each.sql for each in read("postgresql.log", text)] == ["SELECT 1", "SELECT a\n\tFROM t"]


def test_a_workbook_is_read():
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in (["March"], ["Query text", "Executions"], [FIRST, 40]):
        book.active.append(row)
    book.save(data)
    assert [each[:3] for each in read("log.xlsx", data.getvalue())] == [(FIRST, 40, "row 3 of Sheet")]


@pytest.mark.parametrize("gap", ["\n", "\n\n", ";\n"])
def test_statements_need_no_semicolons(gap):
    statements = [
        "SHOW timezone",
        "SELECT a,\n  query\n\nFROM t\nWHERE b = 'x;y'",
        "WITH a AS (\nWITH b AS (SELECT 1)\nSELECT * FROM b\n)\nSELECT * FROM a\nUNION ALL\nSELECT 2",
        "SELECT 1 /* not\nSELECT 2 */ FROM t",
        "INSERT INTO t\nSELECT 1",
        "INSERT INTO t VALUES (1)",
        "UPDATE t\nSET a = 1",
        "SELECT a FROM t",
        "SET search_path TO x",
        "SELECT a FROM t",
        "VACUUM",
        "SELECT a,\nshow AS b,\ncall FROM t\nUSE INDEX (i) WHERE a LIKE '%/*%'",
        "SELECT 4 /* four */ FROM t",
        "SELECT * FROM (SELECT a, b",
        "select 3",
    ]
    assert [each.sql for each in read("log.txt", gap.join(statements))] == statements


@pytest.mark.parametrize("gap", ["; ", "\n"])
def test_an_unclosed_quote_spoils_only_its_own_query(gap):
    found = read("log.sql", gap.join(["SELECT 'a", "SELECT 'b'", "SELECT 3"]))
    assert [each.sql for each in found[1:]] == ["SELECT 'b'", "SELECT 3"]


def test_counts_and_failures_are_read():
    text = (
        "query,calls,execution_status,error_code\n"
        'SELECT 1,"5,000",SUCCESS,NULL\nSELECT 2,,FAIL,\nSELECT 3,2.0,,904'
    )
    assert [each[1:4] for each in read("log.csv", text)] == [
        (5000, "row 2", False),
        (1, "row 3", True),
        (2, "row 4", True),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("log.csv", "a,b\n1,2\n", "query_text"),
        ("log.csv", "query,calls\nSELECT 1,often\n", "row 2: calls must say how often"),
        ("log.csv", "query\nSELECT 1 FROM a, b\n", "row 2: it has more cells"),
        ("log.json", '["SELECT 1"', "not valid JSON"),
        ("log.sql", "-- nothing\n", "no SQL"),
    ],
)
def test_a_refusal_names_its_cause(name, text, message):
    with pytest.raises(InvalidError, match=message):
        read(name, text)
