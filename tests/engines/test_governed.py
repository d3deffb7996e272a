"""Governed SQL on the slow engines. The figures are worked out by hand from the shop's rows."""

from dataclasses import replace

import pytest

from knowledge.row_rules.reach import lookups_of, reach_of
from querying.governing import RowRule, Rulebook, Views, govern, read_query
from schema_recall.joins import build_graph
from schema_recall.joins.belonging import links_to
from sql_analysis import find_table, resolve, resolve_expression
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from warehouses.querying import run_query

VIEW = "CREATE VIEW paid AS SELECT id, amount FROM orders WHERE status = 'paid';"
QUERIES = [
    "SELECT count(*) FROM customers",
    "SELECT sum(amount) FROM orders",
    "SELECT sum(r.amount) FROM refunds r",
    "SELECT sum(amount) FROM paid",
    "SELECT count(*) FROM customers c JOIN orders o ON o.customer_id = c.id WHERE o.amount > 50",
]
CASES = {
    "rule": (
        {"table": "customers", "condition": "tier <> 'gold'", "applies_to": ["orders", "refunds"]},
        [2, 1063, 3, 1063, 2],
    ),
    "rule on a joined table": (
        {"table": "orders", "condition": "COALESCE(customers.credit, 0) < 400"},
        [5, 1129, 48, 1059, 2],
    ),
    "policy": ({"table": "regions", "condition": "name = 'North'", "is_policy": True}, [2, 255, 25, 255, 3]),
}


def rulebook(dialect, table, condition, applies_to=(), is_policy=False):
    catalog = parse_ddl(shop.ddl(dialect) + VIEW, dialect, "shop")
    graph, table = build_graph(catalog), find_table(table, catalog)
    found = resolve_expression(condition, table, catalog, other_tables=True)
    reach = reach_of(
        table, applies_to, catalog, lambda own: links_to(own, graph, catalog), is_policy=is_policy
    )
    rule = RowRule("rule", 1, "Rule", is_policy=is_policy, condition=found, reach=reach)
    lookups = lookups_of(found, table, catalog, lambda: graph)
    return Rulebook(Views(catalog), [replace(rule, lookups=lookups)], {"rule": [{}]})


@pytest.mark.parametrize(("rule", "expected"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("engine", ["clickhouse", "snowflake", "trino", "databricks"])
def test_a_query_gives_what_it_would_with_the_rows_deleted(engine, rule, expected, request):
    warehouse = request.getfixturevalue(engine)
    book = rulebook(warehouse.dialect, **rule)

    def figure(query):
        sql = govern(read_query(resolve(query, book.catalog), book), book).sql
        rows = (
            run_query(warehouse.address, sql, seconds=300).rows if warehouse.url else warehouse.execute(sql)
        )
        return rows[0][0]

    assert [figure(query) for query in QUERIES] == expected
