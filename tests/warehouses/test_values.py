"""What a caller gets for each awkward value, on each warehouse that the tests can start."""

import sqlite3
from datetime import timedelta
from decimal import Decimal

import duckdb
import numpy
import pytest
from dateutil.relativedelta import relativedelta

from querying.results import as_json
from tests.warehouses.test_connectors import address
from warehouses.querying import run_query
from warehouses.values import to_builtin

EVERYWHERE = {
    "9007199254740992": 9007199254740992,
    "9007199254740993": "9007199254740993",
    "-9007199254740993": "-9007199254740993",
    "'100%% :a'": "100%% :a",
    "NULL": None,
}
POSTGRES_AND_DUCKDB = {
    "INTERVAL '1 year'": "P1Y",
    "INTERVAL '-14 months 3 days -00:00:01.5'": "P-1Y-2M3DT-1.5S",
    "INTERVAL '100 hours 10 minutes'": "PT100H10M",
    "INTERVAL '0 days'": "PT0S",
    "CAST(NULL AS INTERVAL)": None,
    "ARRAY[INTERVAL '1 month', NULL]": ["P1M", None],
    "ARRAY[ARRAY[9007199254740993]]": [["9007199254740993"]],
    "DATE 'infinity'": "infinity",
    "DATE '9999-12-31'": "9999-12-31",
    "DATE '12345-01-02'": "+12345-01-02",
    "DATE '0001-01-01' - 1": "0000-12-31",
    "TIMESTAMP '0001-01-01 10:00:00' - INTERVAL '44 years'": "-0043-01-01T10:00:00",
    "ARRAY[TIMESTAMP '-infinity', TIMESTAMP '2024-01-31 10:00:00.5']": [
        "-infinity",
        "2024-01-31T10:00:00.500000",
    ],
    "TIMESTAMPTZ 'infinity'": "infinity",
    "TIME '24:00:00'": "24:00:00",
    "TIMETZ '10:00:00+02'": "10:00:00+02:00",
    "CAST('-infinity' AS FLOAT8)": "-infinity",
    "CAST('nan' AS FLOAT8)": "nan",
    "CAST(1.1 AS FLOAT4)": 1.1,
    "CAST(0.1 AS FLOAT8) + CAST(0.2 AS FLOAT8)": 0.30000000000000004,
    "CAST(9007199254740993 AS DECIMAL(38, 2))": "9007199254740993",
    "CAST('00000000-0000-0000-0000-00000000000a' AS UUID)": "00000000-0000-0000-0000-00000000000a",
}
POSTGRES = {
    "TIMESTAMPTZ '2024-01-31 23:30:00+00'": "2024-02-01T08:30:00+09:00",  # in the database's own zone
    "int4range(1, NULL)": "[1,)",
    "ARRAY[daterange('2024-01-01', 'infinity')]": ["[2024-01-01,infinity)"],
    "int8multirange(int8range(NULL, 5))": "{(,5)}",
    "INTERVAL 'infinity'": "infinity",
    "CAST('Infinity' AS NUMERIC)": "infinity",
    """CAST('{"id": 9007199254740993, "sum": [12345678901234567.89, 1.5]}' AS JSONB)""": {
        "id": "9007199254740993",
        "sum": ["12345678901234567.89", 1.5],
    },
}
DUCKDB = {
    "TIMESTAMPTZ '2024-02-01 08:30:00+09'": "2024-01-31T23:30:00+00:00",
    """{'a "b': [{'term': INTERVAL 1 YEAR}], 'id': 9007199254740993, 'none': NULL}""": {
        'a "b': [{"term": "P1Y"}],
        "id": "9007199254740993",
        "none": None,
    },
    "MAP {DATE 'infinity': INTERVAL 1 MONTH, DATE '9999-12-31': NULL}": {
        "infinity": "P1M",
        "9999-12-31": None,
    },
    "MAP {[1]: INTERVAL 1 MONTH}": {"key": [[1]], "value": ["P1M"]},
    "(1, INTERVAL 1 YEAR)": [1, "P1Y"],
    "CAST([DATE 'infinity'] AS DATE[1])": ["infinity"],
    "[CAST('it''s' AS ENUM('it''s', 'b'))]": ["it's"],
    "[]": [],
    "[NULL]": [None],
    "union_value(term := INTERVAL 1 YEAR)": "1 year",
    "CAST({'day': DATE 'infinity', 'n': 2} AS VARIANT)": {"day": "infinity", "n": 2},
    "CAST('2024-01-31 23:59:59.999999999' AS TIMESTAMP_NS)": "2024-01-31T23:59:59.999999999",
    "CAST(2 AS HUGEINT) << 100": str(2 << 100),
}
MYSQL = {
    "CAST(18446744073709551615 AS UNSIGNED)": "18446744073709551615",
    "TIME '09:30:00'": "09:30:00",
    "TIMEDIFF('2024-01-01 00:00:00', '2024-01-03 01:00:00')": "-49:00:00",
}


def values(url, expressions):
    [row] = run_query(address(url), f"SELECT {', '.join(expressions)}").rows
    return dict(zip(expressions, as_json(row), strict=True))


def test_postgres_whatever_the_databases_own_formats(postgres_warehouse):
    connection, url = postgres_warehouse
    settings = ("TimeZone = 'Asia/Tokyo'", "DateStyle = German", "IntervalStyle = sql_standard")
    for setting in (*settings, "extra_float_digits = -3"):
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET {setting}")
    expected = EVERYWHERE | POSTGRES_AND_DUCKDB | POSTGRES

    assert values(url, expected) == expected


def test_duckdb(tmp_path):
    duckdb.connect(tmp_path / "w.db").close()
    url, expected = f"duckdb:///{tmp_path}/w.db", EVERYWHERE | POSTGRES_AND_DUCKDB | DUCKDB

    assert values(url, expected) == expected
    ordered = "SELECT to_months(CAST(n AS INT)) AS a, n AS a FROM range(300000) t(n) ORDER BY n DESC"
    result = run_query(address(url), ordered, max_rows=2)
    assert (result.columns, result.rows) == (("a", "a"), (("P24999Y11M", 299999), ("P24999Y10M", 299998)))
    pivot = "FROM (PIVOT (SELECT DATE 'infinity' AS day, 'a' AS kind) ON kind USING count(*)); -- by kind"
    assert run_query(address(url), pivot).rows == (("infinity", 1),)


def test_sqlite(tmp_path):
    sqlite3.connect(tmp_path / "w.db").close()
    expected = EVERYWHERE | {"9e999": "infinity", "x'ff'": "ff"}

    assert values(f"sqlite:///{tmp_path}/w.db", expected) == expected


def test_mysql_whatever_the_servers_time_zone(mysql):
    mysql.run("""
        SET time_zone = '+00:00'; CREATE TABLE orders (at TIMESTAMP);
        INSERT INTO orders VALUES ('2024-01-31 23:30:00'); SET GLOBAL time_zone = '+09:00'
    """)
    expected = EVERYWHERE | MYSQL | {"(SELECT at FROM orders)": "2024-01-31T23:30:00"}
    try:
        assert values(mysql.url, expected) == expected
    finally:
        mysql.run("SET GLOBAL time_zone = SYSTEM")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("10.50"), 10.5),
        (Decimal("3.00"), 3),
        (Decimal("12345678901234567.89"), "12345678901234567.89"),
        (Decimal("0.33333333333333333333"), 1 / 3),
        (Decimal("1E+20"), "100000000000000000000"),
        (timedelta(hours=-1), "PT-1H"),
        (timedelta(days=400, microseconds=10), "P400DT0.00001S"),
        (relativedelta(years=1, days=-2, minutes=90), "P1Y-2DT1H30M"),
        (numpy.array([2**60, 1]), [str(2**60), 1]),
        ({b"\xff": bytearray(b"\x01")}, {"ff": "01"}),
    ],
)
def test_the_types_of_other_drivers(value, expected):
    assert as_json(to_builtin(value)) == expected
