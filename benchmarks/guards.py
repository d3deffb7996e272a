"""Time a metric's query with its guards and without them, on a warehouse that has no keys."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import click
import duckdb
import psycopg

from knowledge.compiler import MetricRequest, TargetWarehouse, build_query
from knowledge.content import Metric
from knowledge.periods import Calendar
from schema_recall.joins import build_graph
from sql_analysis.ddl import read_ddl

DDL = """
CREATE TABLE regions (id INTEGER, name VARCHAR(20));
CREATE TABLE customers (id INTEGER, region_id INTEGER, tier VARCHAR(20));
CREATE TABLE rates (currency INTEGER, valid_from INTEGER, valid_to INTEGER, rate INTEGER);
CREATE TABLE orders (id INTEGER, customer_id INTEGER, currency INTEGER, placed INTEGER, amount INTEGER);
"""
# Each table's rows, from the numbers `n` below a count.
ROWS = {
    "regions": "n, 'region ' || n",
    "customers": "n, n % 20, 'tier ' || (n % 5)",
    "rates": "n % 10, (n - n % 10) * 3, (n - n % 10) * 3 + 30, 1 + n % 7",
    "orders": "n, (n * 31) % {customers}, n % 10, (n * 7) % 719, n % 500",
}
RATE_JOIN = "orders.currency = rates.currency AND orders.placed >= valid_from AND orders.placed < valid_to"
REQUESTS: dict[str, dict[str, Any]] = {
    "one join": {"metrics": ["revenue"], "group_by": ["customers.tier"]},
    "two joins": {"metrics": ["revenue"], "group_by": ["regions.name"]},
    "a rate, by a range": {"metrics": ["converted"]},
}


def queries(dialect: str) -> Iterator[tuple[str, str, str]]:
    """Yield each request's name, with its plain and its guarded SQL."""
    catalog = read_ddl(DDL, dialect, "shop").catalog
    warehouse = TargetWarehouse(catalog, lambda: build_graph(catalog), Calendar(), datetime.now(UTC))
    metrics = [
        Metric(key="revenue", title="Revenue", table="orders", expression="SUM(amount)"),
        Metric(
            key="converted",
            title="Converted revenue",
            table="orders",
            expression="SUM(amount * rates.rate)",
            joins=(RATE_JOIN,),
        ),
    ]
    for name, asked in REQUESTS.items():
        request, definitions = MetricRequest(**asked), {each.key: each for each in metrics}
        plain, guarded = (build_query(request, definitions, warehouse, guard=g).sql for g in (False, True))
        yield name, plain, guarded


def fill(connection: Any, orders: int) -> None:
    counts = {"regions": 20, "customers": orders // 20, "rates": 240, "orders": orders}
    for statement in DDL.split(";")[:-1]:
        connection.execute(statement.replace("CREATE", "CREATE TEMPORARY"))
    digits = "digits (d) AS (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
    for table, count in counts.items():
        places = range(len(str(count - 1)))
        number = " + ".join(f"d{place}.d * {10**place}" for place in places)
        numbers = f"SELECT {number} AS n FROM {', '.join(f'digits d{place}' for place in places)}"
        values = ROWS[table].format(**counts)
        connection.execute(
            f"INSERT INTO {table} WITH {digits} SELECT {values} FROM ({numbers}) numbers WHERE n < {count}"
        )
    connection.execute("ANALYZE")


def seconds(connection: Any, sql: str) -> float:
    began = time.perf_counter()
    connection.execute(sql).fetchall()
    return time.perf_counter() - began


@click.command()
@click.option("--orders", default=1_000_000, show_default=True)
@click.option("--runs", default=5, show_default=True)
@click.option("--postgres", metavar="URL", help="Also time PostgreSQL, in temporary tables.")
def main(orders: int, runs: int, postgres: str | None) -> None:
    connections: dict[str, Any] = {"duckdb": duckdb.connect(), "sqlite": sqlite3.connect(":memory:")}
    if postgres:
        connections["postgres"] = psycopg.connect(postgres)
    for dialect, connection in connections.items():
        with closing(connection):
            fill(connection, orders)
            for name, plain, guarded in queries(dialect):
                times = [(seconds(connection, plain), seconds(connection, guarded)) for _ in range(runs)]
                before, after = map(min, zip(*times, strict=True))  # other work only ever slows a run
                click.echo(
                    f"{dialect}, {name}: {before:.3f} s, and {after / before:.2f} times that with guards"
                )


if __name__ == "__main__":
    main()
