"""A dialect is one module, and the rest of the product asks it."""

import sys

import pytest

from common.errors import InvalidError
from sql_analysis import dialects, quote_name
from sql_analysis.normalization import known_dialect
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.shop import compiled, on_orders
from tests.sql_check.running import refusals_of

ACME = """
import sqlglot

from sql_analysis.dialects.base import PERCENTILES, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql


class Acme(sqlglot.Dialect):
    pass


class AcmeRules(DialectRules):
    also_called = ("acmedb",)
    reserved_words = word_set("status")
    functions = STANDARD_FUNCTIONS | word_set("median start_of")
    dates = DateSql(
        add_days="DAYS_ON({x}, {n})",
        add_months="MONTHS_ON({x}, {n})",
        from_utc=None,
        from_zoned=None,
        truncate="START_OF('{grain}', {x})",
    )
    exact_percentiles = PERCENTILES
    groups_by_position = False
"""


@pytest.fixture
def acme(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(ACME)
    monkeypatch.setattr(dialects, "__path__", [*dialects.__path__, str(tmp_path)])
    dialects._classes.cache_clear()
    yield
    dialects._classes.cache_clear()
    sys.modules.pop("sql_analysis.dialects.acme", None)


def test_a_new_dialect_is_one_file(acme):
    assert known_dialect("AcmeDB") == "acme"
    assert [quote_name(name, "acme") for name in ("status", "amount")] == ['"status"', "amount"]

    tables = parse_ddl(shop.ddl("postgres"), "acme", "shop")
    extra = [on_orders("typical", "MEDIAN(amount)")]
    sql = compiled("acme", ["typical"], extra=extra, tables=tables, grain="month").sql
    assert "MEDIAN(orders.amount)" in sql
    assert "GROUP BY\n  START_OF('month', " in sql

    assert refusals_of(sql, tables) == []
    [finding] = refusals_of("SELECT end_of(amount) FROM orders", tables)
    assert finding.rule == "unknown-function"


def test_without_its_file_a_dialect_is_unknown():
    with pytest.raises(InvalidError, match="'acme' is not a SQL dialect"):
        known_dialect("acme")


def test_a_dialect_that_only_sqlglot_knows_folds_names_as_sqlglot_does():
    assert [quote_name(name, "exasol") for name in ("amount", "AMOUNT")] == ['"amount"', "AMOUNT"]


@pytest.mark.parametrize("name", dialects.dialect_names())
def test_a_dialect_states_only_facts_that_are_asked_for(name):
    stated = {fact for fact in vars(type(dialects.rules_of(name))) if not fact.startswith("_")}
    assert stated <= set(vars(dialects.DialectRules))
