"""What only one engine needs."""

from dataclasses import replace

import pytest

from knowledge.periods import Calendar
from tests.installation import eventually
from tests.knowledge import shop
from tests.knowledge.engine import comparable
from warehouses import SchemaFilter, WarehouseError, scan
from warehouses.querying import run_query
from warehouses.session import on_warehouse


def at(warehouse, old, new):
    return replace(warehouse, url=warehouse.url.replace(old, new)).address


def probe(address):
    return run_query(address, address.connector.probe(address.url), seconds=300)


def test_trinos_catalog_must_exist_in_any_case(trino):
    tpch = at(trino, "memory/shop", "TPCH?roles=ALL")

    tables = scan(tpch, "w", SchemaFilter(("tiny",)), 300).catalog.tables

    assert [str(table.full_name) for table in tables[:2]] == ["tpch.tiny.customer", "tpch.tiny.lineitem"]
    assert (len(tables), tables[0].column("name").type) == (8, "varchar(25)")
    assert probe(tpch).rows
    with pytest.raises(WarehouseError, match="absent"):
        probe(at(trino, "memory/shop", "absent"))


def test_snowflakes_databases_must_exist(snowflake):
    with pytest.raises(WarehouseError, match="ABSENT"):
        probe(at(snowflake, "?", "?databases=absent&"))


@pytest.mark.parametrize(
    ("name", "sql"),
    [("trino", "SELECT * FROM tpch.sf1000.lineitem"), ("clickhouse", "SELECT * FROM system.numbers")],
)
def test_a_query_with_too_many_rows_is_stopped(request, name, sql):
    warehouse = request.getfixturevalue(name)

    found = run_query(warehouse.address, sql, seconds=600, max_rows=3)

    assert (len(found.rows), found.truncated) == (3, True)
    eventually(lambda: not warehouse.execute(warehouse.running))


def test_clickhouse_cannot_be_written_to_and_takes_a_read_only_account(clickhouse):
    with pytest.raises(WarehouseError, match="READONLY"):
        on_warehouse(clickhouse.address, 300, lambda session: session.rows("DROP TABLE items"))

    assert scan(at(clickhouse, "admin:", "reader:"), "w", SchemaFilter(), 300).catalog.find("items")


def test_clickhouses_types_and_time_zones(clickhouse):
    clickhouse.execute("CREATE DATABASE web")
    clickhouse.execute("""
        CREATE TABLE web.visits (
            page LowCardinality(Nullable(String)) COMMENT 'Its path', kind Enum8('new' = 1, 'it''s' = 2),
            in_tokyo DateTime64(3, 'Asia/Tokyo'), on_server DateTime
        ) ENGINE = MergeTree ORDER BY kind COMMENT 'Each page seen'
    """)
    for moment in ("2024-01-02 02:00:00", "2024-01-02 06:00:00", "2024-01-02 23:00:00"):
        clickhouse.execute(f"INSERT INTO web.visits SELECT 'a', 1, toDateTime('{moment}', 'UTC') AS t, t")

    catalog = scan(clickhouse.address, "w", SchemaFilter(("web",)), 300).catalog

    [visits] = catalog.tables
    page, kind, *times = visits.columns
    assert (visits.description, visits.row_estimate, visits.primary_key) == ("Each page seen", 3, ())
    assert (page.type, page.description, page.not_null) == ("String", "Its path", False)
    assert (kind.values, kind.not_null) == (("new", "it's"), True)
    for column in times:
        counted = shop.metric("seen", table="visits", expression="COUNT(*)", time_column=column.name)
        for zone, expected in (("UTC", [3]), ("America/New_York", [1, 2])):
            known = {"extra": [counted], "tables": catalog, "calendar": Calendar(zone)}
            sql = shop.compiled("clickhouse", ["seen"], grain="day", end="2024-01-02", **known).sql
            rows = run_query(at(clickhouse, "/shop", "/web"), sql, seconds=300).rows
            assert [count for _, count in comparable(rows)] == expected
