"""A small shop with a test account and two regions, for the tests of rules and row policies."""

from tests.querying import warehouse

SCRIPT = """
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(20), region VARCHAR(20), is_test BOOLEAN);
CREATE TABLE orders (
    id INT PRIMARY KEY, customer_id INT REFERENCES customers (id), status VARCHAR(20), total INT
);
CREATE TABLE products (id INT PRIMARY KEY, price INT);
CREATE VIEW all_customers AS SELECT * FROM customers;
CREATE VIEW test_accounts AS SELECT id FROM customers WHERE is_test;
INSERT INTO customers VALUES
    (1, '7', 'north', FALSE), (2, 'zanzibar', 'south', FALSE), (3, '9', 'north', TRUE);
INSERT INTO orders VALUES
    (1, 1, 'paid', 100), (2, 2, 'paid', 20), (3, 3, 'paid', 3000), (4, 1, 'cancelled', 5),
    (5, NULL, 'paid', 1);
INSERT INTO products VALUES (1, 4);
"""


def entry(key, kind="dictionary", **fields):
    return {"kind": kind, "key": key, "title": key.replace("_", " ").capitalize(), **fields}


def rule(key, table, condition, **more):
    return entry(key, topic="rule", table=table, required_filter=condition, **more)


def metric(key, table, expression, **more):
    return entry(key, "metric", table=table, expression=expression, **more)


REAL = rule("real", "customers", "is_test = FALSE", applies_to=["orders"])
STANDING = rule("standing", "orders", "status <> 'cancelled'")
REGIONAL = rule("regional", "customers", "region = {member.region}") | {"topic": "row-policy"}
REVENUE = metric("revenue", "orders", "SUM(total)")


def shop(company, request, folder, *entries, engine="sqlite", more=""):
    """Connect the shop and approve the entries. Return the admin's client, and the warehouse's address."""
    url = warehouse.create(engine, request, folder, SCRIPT + more)
    return warehouse.connect(company, url, *entries), url


def keys(entries):
    return [each["key"] for each in entries]


def value(api, sql, **more):
    reply = warehouse.run(api, sql, **more)
    assert reply.status_code == 200, reply.json()
    [[found]] = reply.json()["rows"]
    return found


def refusal(api, sql, **more):
    reply = warehouse.run(api, sql, **more)
    assert reply.status_code == 400, reply.json()
    return reply.json()["detail"]
