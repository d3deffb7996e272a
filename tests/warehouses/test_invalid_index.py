import psycopg
import pytest

from tests.knowledge.shop import metric
from tests.knowledge.test_pinned_meaning import ask
from tests.querying.warehouse import connect


def test_a_unique_index_that_failed_to_build_proves_nothing(company, postgres_warehouse):
    connection, url = postgres_warehouse
    connection.execute("""
        CREATE TABLE customers AS SELECT 1 AS id, 'Acme' AS name FROM generate_series(1, 2);
        CREATE TABLE orders AS SELECT 1 AS customer_id, 100 AS amount
    """)
    with pytest.raises(psycopg.errors.UniqueViolation):
        connection.execute("CREATE UNIQUE INDEX CONCURRENTLY ON customers (id)")
    connect(company, url)
    company.publish(metric("revenue", table="orders", expression="SUM(amount)"))

    reply = ask(company, metrics=["revenue"], group_by=["customers.name"], run=True)

    assert "customers.id repeats" in reply["detail"]
