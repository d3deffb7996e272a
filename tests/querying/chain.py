"""A chain of shops with random rows and rules, and what is left of it once those rules' rows are deleted.

Each rule is written twice: as SQL for the product, and as Python for the copy.
"""

from collections.abc import Callable
from dataclasses import dataclass

COLUMNS = {
    "regions": ("id", "name"),
    "stores": ("id", "region_id", "size"),
    "customers": ("id", "region_id", "name", "is_test", "tier"),
    "orders": ("id", "customer_id", "store_id", "status", "total"),
    "items": ("id", "order_id", "qty"),
}
DDL = """
CREATE TABLE regions (id INT PRIMARY KEY, name VARCHAR(20));
CREATE TABLE stores (id INT PRIMARY KEY, region_id INT, size INT);
CREATE TABLE customers (id INT PRIMARY KEY, region_id INT, name VARCHAR(20), is_test BOOLEAN, tier INT);
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, store_id INT, status VARCHAR(20), total INT);
CREATE TABLE items (id INT PRIMARY KEY, order_id INT, qty INT);
CREATE VIEW big_orders AS SELECT * FROM orders WHERE total > 20;
CREATE VIEW spending (id, buyer, spent) AS
    SELECT c.id, c.name, sum(b.total) FROM customers c LEFT JOIN big_orders b ON b.customer_id = c.id
    GROUP BY c.id, c.name
"""
VIEWS = {"big_orders": COLUMNS["orders"], "spending": ("id", "buyer", "spent")}
KEYS = {
    "stores": {"region_id": "regions"},
    "customers": {"region_id": "regions"},
    "orders": {"customer_id": "customers", "store_id": "stores"},
    "items": {"order_id": "orders"},
}
REGIONS = ["north", "south", "o'hare", "back\\slash"]


def rows_from(random):
    def key(count):  # now and then NULL, or a row that does not exist
        return random.choice([*range(1, count + 1), *range(1, count + 1), None, 99])

    def table(name, count, *makers):
        return [
            dict(zip(COLUMNS[name], (n, *(make(n) for make in makers)), strict=True))
            for n in range(1, count + 1)
        ]

    def one_of(*values):
        return lambda _: random.choice(values)

    return {
        "regions": table("regions", 4, lambda n: REGIONS[n - 1]),
        "stores": table("stores", 5, lambda _: key(4), one_of(1, 2, 3, None)),
        "customers": table(
            "customers",
            10,
            lambda _: key(4),
            lambda n: f"c{n % 7}",
            one_of(False, False, True, None),
            one_of(1, 2, 3),
        ),
        "orders": table(
            "orders",
            24,
            lambda _: key(10),
            lambda _: key(5),
            one_of("paid", "paid", "open", "void", None),
            one_of(0, 10, 25, 40, 70, None),
        ),
        "items": table("items", 30, lambda _: key(24), one_of(1, 2, 5)),
    }


def inserts(rows, dialect):
    def literal(value):
        if isinstance(value, str):
            return "'" + value.replace("'", "''").replace("\\", "\\\\" if dialect == "mysql" else "\\") + "'"
        return "NULL" if value is None else str(value).upper()

    for name, table in rows.items():
        if table:
            yield f"INSERT INTO {name} VALUES " + ", ".join(
                f"({', '.join(map(literal, row.values()))})" for row in table
            )


def parent(rows, table, row, column):
    return next((each for each in rows[KEYS[table][column]] if each["id"] == row[column]), None)


def customer_of(rows, order):
    return parent(rows, "orders", order, "customer_id") or dict.fromkeys(COLUMNS["customers"])


@dataclass(frozen=True)
class Filter:
    table: str
    sql: str
    keeps: Callable
    applies_to: tuple = ()
    is_policy: bool = False

    def entry(self, key):
        topic = "row-policy" if self.is_policy else "rule"
        fields = {"table": self.table, "required_filter": self.sql, "applies_to": self.applies_to}
        return {"kind": "dictionary", "key": key, "title": key, "topic": topic, "severity": "error", **fields}

    def leaves(self, rows, table, row):
        """Tell whether the row is still there."""
        is_reached = table in self.applies_to or (self.is_policy and not self.applies_to)
        return not (table == self.table or is_reached) or self._stays(rows, table, row)

    def _stays(self, rows, table, row):
        if table == self.table:
            return bool(self.keeps(row, rows))
        keys = [column for column, to in KEYS.get(table, {}).items() if self._leads_here(to)]
        above = [(KEYS[table][c], parent(rows, table, row, c)) for c in keys if row[c] is not None]
        if self.is_policy and keys:
            return bool(above) and all(each and self._stays(rows, to, each) for to, each in above)
        return all(self._stays(rows, to, each) for to, each in above if each)

    def _leads_here(self, table):
        return table == self.table or any(map(self._leads_here, KEYS.get(table, {}).values()))


ATTRIBUTES = {"region": REGIONS[1:], "tier": "2", "store": [1, 2, 4]}
FILTERS = [
    Filter("customers", "is_test = FALSE", lambda c, _: c["is_test"] is False),
    Filter(
        "customers", "is_test IS NOT TRUE -- or unknown", lambda c, _: not c["is_test"], ("orders", "items")
    ),
    Filter(
        "customers",
        "customers.tier < 3 OR name = 'c1'",
        lambda c, _: c["tier"] < 3 or c["name"] == "c1",
        ("items",),
    ),
    Filter("orders", "status <> 'void'", lambda o, _: o["status"] not in (None, "void"), ("items",)),
    Filter("orders", "total > 0 AND id % 5 <> 0", lambda o, _: (o["total"] or 0) > 0 and o["id"] % 5),
    Filter("orders", "NOT customers.is_test", lambda o, rows: customer_of(rows, o)["is_test"] is False),
    Filter(
        "orders",
        "customers.is_test IS NOT TRUE OR total > 50",
        lambda o, rows: not customer_of(rows, o)["is_test"] or (o["total"] or 0) > 50,
    ),
    Filter(
        "orders",
        "EXISTS (SELECT 1 FROM items orders_2 WHERE order_id = orders.id AND qty > 1)",
        lambda o, rows: any(i["order_id"] == o["id"] and i["qty"] > 1 for i in rows["items"]),
    ),
    Filter(
        "items",
        "order_id IN (SELECT id FROM orders WHERE total < 50)",
        lambda i, rows: any(
            o["id"] == i["order_id"] and o["total"] is not None and o["total"] < 50 for o in rows["orders"]
        ),
    ),
    Filter("regions", "name IN ({member.region})", lambda r, _: r["name"] in REGIONS[1:], is_policy=True),
    Filter("customers", "tier >= {member.tier}", lambda c, _: c["tier"] >= 2, ("orders",), is_policy=True),
    Filter("stores", "id = {member.store}", lambda s, _: s["id"] in (1, 2, 4), is_policy=True),
]


def without_their_rows(rows, filters):
    return {
        table: [row for row in each if all(one.leaves(rows, table, row) for one in filters)]
        for table, each in rows.items()
    }
