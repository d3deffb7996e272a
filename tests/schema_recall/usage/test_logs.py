from governance.access import acting
from schema_recall.models import QueryShape
from sql_analysis.catalog import TableName
from sql_analysis.join import Cardinality, Evidence
from tests.schema_recall.shop import SHOP, data, load

ORDERS, REFUNDS = TableName("", "", "orders"), TableName("", "", "refunds")
JOINED = "SELECT sum(refunded) FROM orders o JOIN refunds r ON r.order_id = o.id WHERE status = '{}'"


def send(company, *queries):
    return company.api(company.editor).call("POST", "sources/shop/query-log", {"queries": queries})


def test_a_log_teaches_use_and_joins_and_keeps_no_literal(company):
    load(company)

    reply = send(
        company, JOINED.format("hunter2"), "SELEKT (", "SELECT 1 FROM elsewhere", "SELECT * FROM orders"
    )
    send(company, JOINED.format("paid"))

    usage = data(company).usage
    assert (reply["used"], reply["skipped"]) == (2, 2)
    assert (usage.queries, usage.tables, usage.together[ORDERS, REFUNDS]) == (
        3,
        {ORDERS: 3, REFUNDS: 2},
        2,
    )
    [join] = data(company).joins
    assert (join.left.columns, join.right.columns) == (("order_id",), ("id",))
    assert (join.cardinality, join.evidence) == (Cardinality.MANY_TO_ONE, Evidence.QUERY_LOG)
    with acting(company.system):
        stored = list(QueryShape.objects.values())
    assert len(stored) == 2
    assert "hunter2" not in str(stored)


def test_a_join_on_a_dropped_column_is_no_longer_offered(company):
    load(company)
    send(company, JOINED)

    load(company, SHOP.replace("order_id integer, ", ""))

    assert (data(company).joins, data(company).usage.tables[REFUNDS]) == ((), 1)


def test_a_log_can_be_cleared_and_has_limits(company):
    load(company)
    send(company, JOINED)
    admin = company.api(company.admin)

    admin.call("DELETE", "sources/shop/query-log")

    assert data(company).usage.queries == 0
    assert admin.send("POST", "sources/shop/query-log", {"queries": [""] * 10_001}).status_code == 413
    assert (
        company.api(company.agent).send("POST", "sources/shop/query-log", {"queries": []}).status_code == 403
    )
