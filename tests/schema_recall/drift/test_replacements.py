from datetime import timedelta

import pytest
from django.utils import timezone

from governance.access import acting
from governance.queries import source_named
from knowledge.content import DictionaryEntry
from schema_recall.actions import forget_old_snapshots
from schema_recall.drift.replacements import Replacements
from schema_recall.queries import catalog_of
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName
from tests.schema_recall.shop import load

ORDERS = "CREATE TABLE orders (id int, total numeric);"
BEFORE = "customers (id int, ssn text, name text, city text)"


def migrate(company, *steps):
    for tables in steps:
        load(company, ORDERS + "".join(f"CREATE TABLE {table};" for table in tables.split(";") if table))


def replacements(company, column, since):
    with acting(company.system) as system:
        source, name = source_named(system, "shop"), ColumnName(TableName("", "", "customers"), column)
        found = Replacements(source, catalog_of(source), since).of(name)
    return {f"{table}.{column}".rstrip(".") for table, column in found}


@pytest.mark.parametrize(
    ("steps", "tables", "columns"),
    [
        ([BEFORE + "; notes (id int, body text)"], "", ""),
        (["customers (id int, name text, city text)"], "", ""),
        (["customers (id int, tax_number bigint, name text, city text)"], "", "customers.tax_number"),
        (
            [BEFORE.replace(")", ", tin int)"), "customers (id int, name text, city text, tin int)"],
            "",
            "customers.tin",
        ),
        (["", "customers (id int, name text, tin int)"], "", "customers.tin"),
        (["customers (id int, name text, city text); vault (id int, ssn text)"], "", "vault.ssn"),
        ([BEFORE.replace("customers", "people") + "; notes (id int, body text)"], "people", "people.ssn"),
        (["", "people (id int, name text, city text, tin int)"], "people", "people.tin"),
        (["people (k bigint, tin int)", "folk (a text)"], "folk", "folk.a"),
        (
            [BEFORE.replace("customers", "a") + ";" + BEFORE.replace("customers", "b")],
            "a b",
            "a.ssn b.ssn",
        ),
        (["", "notes (id int, body text)"], "", ""),
    ],
)
def test_what_may_have_replaced_a_table_or_column(company, steps, tables, columns):
    migrate(company, BEFORE)
    since = timezone.now()

    migrate(company, *steps)

    assert replacements(company, "", since) == set(tables.split())
    assert replacements(company, "ssn", since) == set(columns.split())


def test_the_history_is_kept_for_as_long_as_an_entry_is_broken(company, monkeypatch):
    migrate(company, "customers (id int)", BEFORE)
    company.publish(DictionaryEntry(key="ssn", title="SSN", table="customers", column="ssn", sensitive=True))
    since = timezone.now()
    migrate(company, "people (id int, name text, city text, tin int)")
    migrate(company, "people (id int, name text, city text, tin int); notes (id int)")
    later = since + timedelta(days=company.system.workspace.receipt_days + 1)
    monkeypatch.setattr(timezone, "now", lambda: later)

    with acting(company.system) as system:
        forget_old_snapshots(system)
        kept = sorted(source_named(system, "shop").snapshots.values_list("number", flat=True))

    assert kept == [2, 3, 4]
    assert replacements(company, "ssn", since) == {"people.tin"}
