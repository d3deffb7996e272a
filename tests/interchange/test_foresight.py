"""The columns that models will have, where their SQL does not show them all."""

from dataclasses import replace

from interchange.checking.foresight import foresee, production_names
from schema_recall.catalogs.lineage import ProjectTable
from sql_analysis.catalog import Catalog, Column, Table, TableName

RAW, ORDERS = TableName("", "raw", "orders"), TableName("", "main", "orders")
NAMES = ("id", "amount", "status", "day")
CATALOG = Catalog("shop", "duckdb", (Table("orders", tuple(map(Column, NAMES)), schema="main"),))
SOURCE = ProjectTable(RAW, "raw.orders", "read", columns=("id",))
MODEL = ProjectTable(ORDERS, "orders", parents=(RAW,), checksum="1", columns=NAMES)


def columns(**change):
    found = foresee(CATALOG, [SOURCE, replace(MODEL, **change)], [SOURCE, MODEL], {})
    return tuple(each.name for each in found.catalog.by_name[ORDERS].columns), found.doubtful


def test_a_partial_list_of_columns_takes_none_away():
    assert columns(columns=("id",)) == (NAMES, [])
    assert columns(checksum="2", columns=("id", "tax")) == ((*NAMES, "tax"), ["orders"])
    assert columns(checksum="2", sql="SELECT * FROM raw.orders", columns=()) == (NAMES, ["orders"])


def test_the_sql_or_a_whole_list_can_take_one_away():
    assert columns(checksum="2", sql="SELECT id, cents AS total FROM raw.orders") == (("id", "total"), [])
    assert columns(checksum="2", columns=NAMES[:3]) == (NAMES[:3], ["orders"])


def test_one_model_that_moves_is_not_taken_for_another_target():
    other = ProjectTable(ORDERS._replace(name="customers"), "customers")
    moved = [replace(each, name=each.name._replace(schema="ci")) for each in (MODEL, other)]

    assert production_names([moved[0], other], [MODEL, other]) == {}
    assert set(production_names(moved, [MODEL, other]).values()) == {ORDERS, other.name}
