"""What a caller gets for each awkward value, on the engines that are slow to start."""

import pytest

from querying.results import as_json
from tests.warehouses.test_values import EVERYWHERE
from warehouses.querying import run_query

PARTICULAR = {
    "trino": {
        "INTERVAL '1' YEAR": "P1Y",
        "INTERVAL '-3' DAY": "P-3D",
        "-infinity()": "-infinity",
        "CAST(ROW(9007199254740993, INTERVAL '2' MONTH) AS ROW(id BIGINT, term INTERVAL YEAR TO MONTH))": [
            "9007199254740993",
            "P2M",
        ],
        "TIMESTAMP '2024-02-01 08:30:00 Asia/Tokyo'": "2024-02-01T08:30:00+09:00",
        "current_timezone()": "UTC",
    },
    "clickhouse": {
        "INTERVAL 1 YEAR": "P1Y",
        "[INTERVAL -3 DAY]": ["P-3D"],
        "(1, INTERVAL 90 MINUTE)": [1, "PT1H30M"],
        "-inf": "-infinity",
        "toUInt64(18446744073709551615)": "18446744073709551615",
    },
    "snowflake": {"CAST('12345678901234567.89' AS NUMBER(38, 2))": "12345678901234567.89"},
}


@pytest.mark.parametrize("name", PARTICULAR)
def test_values_keep_their_meaning(request, name):
    expected = EVERYWHERE | PARTICULAR[name]
    selected = ", ".join(f"{expression} AS c{number}" for number, expression in enumerate(expected))

    [row] = run_query(request.getfixturevalue(name).address, f"SELECT {selected}", seconds=300).rows

    assert dict(zip(expected, as_json(row), strict=True)) == expected
