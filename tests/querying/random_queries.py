"""Random queries of the chain of shops: joins of every kind, CTEs, windows, set operations and subqueries."""

from itertools import count
from typing import NamedTuple

from tests.querying.chain import COLUMNS, KEYS, VIEWS

NOT_NUMBERS = {"name", "buyer", "status", "is_test"}


class Source(NamedTuple):
    sql: str
    name: str  # what qualifies its columns
    columns: tuple
    table: str = ""


class Queries:
    """Each query gives the two integer columns `id` and `n`, so that any can be part of another."""

    def __init__(self, random, dialect, schema):
        self.random, self.dialect, self.schema, self.numbers = random, dialect, schema, count()

    def query(self, depth=2):
        shapes = [self.plain, self.grouped, self.windowed, self.correlated, self.limited, self.by_key]
        return self.random.choice(shapes + [self.combined, self.with_cte] * bool(depth))(depth)

    def plain(self, depth):
        sql, sources = self.rows(depth)
        distinct = self.random.choice(["", "DISTINCT "])
        return f"SELECT {distinct}{self.number(sources)} AS id, {self.number(sources)} AS n {sql}"

    def grouped(self, depth):
        sql, sources = self.rows(depth)
        key, value = self.number(sources), self.number(sources)
        aggregate = self.random.choice(
            ["count(*)", f"sum({value})", f"max({value})", f"count(DISTINCT {value})"]
        )
        having = self.random.choice(["", " HAVING count(*) > 1"])
        return f"SELECT {key} AS id, {aggregate} AS n {sql} GROUP BY {key}{having}"

    def by_key(self, _):
        """Where a primary key can stand for its table's other columns, only the key is grouped."""
        keys = "c.id" if self.dialect in ("postgres", "sqlite") else "c.id, c.tier"
        rows = "customers c LEFT JOIN orders o ON o.customer_id = c.id"
        return f"SELECT c.tier AS id, count(o.id) AS n FROM {rows} GROUP BY {keys}"

    def windowed(self, depth):
        sql, sources = self.rows(depth)
        call = self.random.choice(["rank()", "count(*)", f"sum({self.number(sources)})"])
        over = f"PARTITION BY {self.number(sources)} ORDER BY {self.number(sources)}"
        return f"SELECT {self.number(sources)} AS id, {call} OVER ({over}) AS n {sql}"

    def correlated(self, depth):
        sql, sources = self.rows(depth)
        inner = self.table(must_alias=True)
        counted = f"SELECT count(*) FROM {inner.sql} WHERE {self.number([inner])} <= {self.number(sources)}"
        return f"SELECT {self.number(sources)} AS id, ({counted}) AS n {sql}"

    def limited(self, depth):
        return f"SELECT * FROM ({self.plain(depth)} ORDER BY 1, 2 LIMIT 7) {self.alias()}"

    def combined(self, depth):
        word = self.random.choice(["UNION", "UNION ALL", "INTERSECT", "EXCEPT"])
        return f"SELECT * FROM ({self.plain(depth - 1)} {word} {self.grouped(depth - 1)}) {self.alias()}"

    def with_cte(self, depth):
        """One is named like a table, and so hides it from the caller but not from the rules."""
        name, other = self.random.choice(["customers", "items", self.alias()]), self.alias()
        body = "SELECT id, total AS n FROM orders" if name in COLUMNS else self.query(depth - 1)
        rows = f"{name} JOIN big_orders {other} ON {other}.id = {name}.id"
        main = f"SELECT {name}.id, {other}.total AS n FROM {rows}"
        return f"SELECT * FROM (WITH {name} AS ({body}) {main}) {self.alias()}"

    def rows(self, depth):
        sources = [self.source(depth, [])]
        sql = f"FROM {sources[0].sql}"
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            new = self.source(depth, sources)
            kind = self.random.choice(
                ["JOIN", "LEFT JOIN", "RIGHT JOIN", "CROSS JOIN", *["FULL JOIN"] * (self.dialect != "mysql")]
            )
            if kind == "CROSS JOIN" and len(sources) > 1:
                continue
            sql += f" {kind} {new.sql}" + ("" if kind == "CROSS JOIN" else f" ON {self.link(new, sources)}")
            sources.append(new)
        where = self.random.choice([None, self.test, self.test, self.subquery_test])
        return sql + (f" /* only some */ WHERE {where(sources)}" if where else ""), sources

    def source(self, depth, beside):
        if depth and self.random.random() < 0.25:
            name = self.alias()
            return Source(f"({self.query(depth - 1)}) AS {name}", name, ("id", "n"))
        return self.table(must_alias=bool(beside))

    def table(self, *, must_alias):
        table = self.random.choice([*COLUMNS, "orders", "customers", *VIEWS])
        written = self.random.choice(
            [table, f"{self.schema}.{table}", table if self.dialect == "mysql" else table.upper()]
        )
        columns = (COLUMNS | VIEWS)[table]
        if must_alias or self.random.random() < 0.5:
            name = self.alias()
            return Source(f"{written}{self.random.choice([' ', ' AS '])}{name}", name, columns, table)
        return Source(written, self.random.choice([table, written]), columns, table)

    def link(self, new, sources):
        pairs = [(a, b) for other in sources for a, b in ((new, other), (other, new))]
        keys = [
            f"{a.name}.{c} = {b.name}.id"
            for a, b in pairs
            for c, to in KEYS.get(a.table, {}).items()
            if to == b.table
        ]
        return self.random.choice(keys or [f"{self.number([new])} = {self.number(sources)}"])

    def test(self, sources):
        number = self.number(sources)
        tests = [
            f"{number} >= 1",
            f"{number} <> 2",
            f"({number} < 30 OR {self.number(sources)} > 3)",
            f"{number} IS NOT NULL",
        ]
        tests += [f"{each.name}.status IN ('paid', 'open')" for each in sources if "status" in each.columns]
        return self.random.choice(tests)

    def subquery_test(self, sources):
        inner, word = self.table(must_alias=True), self.random.choice(["", "NOT "])
        if self.random.random() < 0.5:
            return f"{word}EXISTS (SELECT * FROM {inner.sql} WHERE {self.link(inner, sources)})"
        return f"{self.number(sources)} {word}IN (SELECT {inner.name}.id FROM {inner.sql})"

    def number(self, sources):
        source = self.random.choice(sources)
        return f"{source.name}.{self.random.choice([c for c in source.columns if c not in NOT_NUMBERS])}"

    def alias(self):
        return f"t{next(self.numbers)}"
