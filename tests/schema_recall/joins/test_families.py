from dataclasses import replace

import pytest

from schema_recall.joins.families import find_families
from tests.schema_recall.joins.catalogs import catalog


def families(found):
    return {head.name: (family.pattern, len(family.members)) for head, family in find_families(found).items()}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("events_20231231 events_20240101", {"events_20240101": ("events_*", 2)}),
        ("log_2024_9_eu log_2024_10_eu", {"log_2024_10_eu": ("log_*_eu", 2)}),
        ("sales2023q4 sales2024q1", {"sales2024q1": ("sales*", 2)}),
        ("users_0 users_1 users_2 users_10", {"users_10": ("users_*", 4)}),
        ("orders_1 orders_2 orders_v3", {}),
        ("eu.sales_2023 us.sales_2024", {}),
    ],
)
def test_shards(names, expected):
    assert families(catalog("\n".join(f"{name}: id total" for name in names.split()))) == expected


def test_tables_with_other_columns_are_no_shards():
    assert families(catalog("survey_2023: id age \n survey_2024: id income pets")) == {}


@pytest.mark.parametrize(
    ("parents", "expected"),
    [(("", "pay", "old"), {"pay": ("pay", 2)}), (("old", "pay", ""), {})],
    ids=["nested", "loop"],
)
def test_partitions_belong_to_their_topmost_parent(parents, expected):
    plain = catalog("pay: id \n old: id \n older: id")
    tables = tuple(
        replace(table, partition_of=parent) for table, parent in zip(plain.tables, parents, strict=True)
    )

    assert families(replace(plain, tables=tables)) == expected
