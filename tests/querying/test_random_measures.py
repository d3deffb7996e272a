"""Random questions over random rows: MEASURE, the JSON request and counting row by row give one answer.

Both ways go through the API to a real warehouse. The counting shares no code with them.
"""

import os
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from itertools import groupby

import pytest
from sqlglot import exp

from knowledge.periods import Calendar
from tests.knowledge import shop
from tests.knowledge.engine import comparable
from tests.knowledge.test_dimensions import ask, dimension, segment
from tests.knowledge.test_random_requests import (
    COUNTING,
    FIRST_DAY,
    REACHING_BACK,
    ZONES,
    facts,
    period_of,
    random_rows,
    rows_behind,
    total,
)
from tests.querying.accounts import keys, rule
from tests.querying.warehouse import ENGINES, connect, create, run

SEEDS = range(max(2, int(os.environ.get("METRIC_SEEDS", "0")) // 10))  # the odd ones have a rule
QUESTIONS_PER_SEED = 8
TEST_ACCOUNT = 3
RULE = rule("real", "customers", "is_test = FALSE", applies_to=["orders", "items", "refunds", "balances"])

ANY = frozenset(COUNTING)
WITH_ORDER = ANY - {"arr", "latest_arr", "standing_arr"}
PLAIN = WITH_ORDER - REACHING_BACK
BY_ORDER_DATE = PLAIN - {"refunded", "net", "kept", "per_refund"}


@dataclass(frozen=True)
class Term:
    """A group or a condition: in SQL, in a request if one can say it, and of one row."""

    sql: str
    asked: str | dict | None
    of: Callable
    suits: frozenset = ANY


def part(unit, column, engine):
    if engine == "sqlite":
        return f"CAST(strftime('%{unit[0].lower()}', {column}) AS INTEGER)"
    return f"EXTRACT({unit} FROM {column})"


def entries(engine):
    bands = "CASE WHEN amount < 30 THEN 'small' WHEN amount < 60 THEN 'medium' ELSE 'large' END"
    return [
        *(
            each.model_dump(mode="json", exclude_unset=True) | {"kind": "metric"}
            for each in shop.METRICS
            if each.key in ANY
        ),
        dimension("band", "orders", bands),
        dimension("area", "customers", "COALESCE(regions.name, 'none')"),
        dimension(
            "standing", "customers", "CASE WHEN valuable THEN 'key' WHEN gold THEN area ELSE 'rest' END"
        ),
        dimension("order_month", "orders", part("MONTH", "placed_at", engine)),
        segment("gold", "customers", "tier = 'gold'"),
        segment("valuable", "customers", "{gross} > 200"),
        segment("notable", "orders", "band = 'large' OR gold"),
    ]


def band(row):
    if not row["order"]:
        return None
    amount = row["order"]["value"]
    return "large" if amount is None or amount >= 60 else "medium" if amount >= 30 else "small"


def area(row):
    return row["customer"] and (row["regions.name"] or "none")


def is_gold(row):
    return row.get("customers.tier") == "gold"


def is_notable(row):
    return band(row) == "large" or is_gold(row)


def standing(row):
    return row["customer"] and ("key" if row["valuable"] else area(row) if is_gold(row) else "rest")


def order_month(row):
    return row["order"] and row["order"]["day"] and row["order"]["day"].month


def groups(engine):
    month = part("MONTH", "orders.placed_at", engine)
    return [
        Term("customers.tier", "customers.tier", lambda row: row.get("customers.tier")),
        Term("area", "area", area),
        Term("standing", "standing", standing),
        Term("valuable", "valuable", lambda row: row["valuable"]),
        Term("band", "band", band, WITH_ORDER),
        Term(month, "order_month", order_month, BY_ORDER_DATE),
        Term(month, "order_month", order_month, frozenset({"refunded"})),  # not the metric's own time
        Term(part("DAY", "metric_time", engine), None, lambda row: row["day"].day, PLAIN),
        Term("DATE_TRUNC('quarter', metric_time)", None, lambda row: row["quarter"], PLAIN),
    ]


def conditions(engine):
    def outside(key):
        return {"column": key, "value": False}

    return [
        Term("gold", "gold", is_gold),
        Term("NOT gold", outside("gold"), lambda row: not is_gold(row)),
        Term("valuable", "valuable", lambda row: row["valuable"]),
        Term("NOT valuable", outside("valuable"), lambda row: not row["valuable"]),
        Term("area = 'N'", {"column": "area", "value": "N"}, lambda row: area(row) == "N"),
        Term("(band = 'large' OR customers.tier = 'gold')", "notable", is_notable, WITH_ORDER),
        Term("NOT notable", outside("notable"), lambda row: not is_notable(row), WITH_ORDER),
        Term(
            f"{part('MONTH', 'orders.placed_at', engine)} IN (1, 2, 11)",
            {"column": "order_month", "operator": "in", "value": [1, 2, 11]},
            lambda row: order_month(row) in (1, 2, 11),
            frozenset({"refunded"}),
        ),
        Term(
            "(metric_time < '2023-12-01' OR metric_time >= '2024-01-15')",
            None,
            lambda row: not date(2023, 12, 1) <= row["day"] < date(2024, 1, 15),
            PLAIN,
        ),
        Term(
            "orders.placed_at <= '2024-01-20 23:59:59'",
            None,
            lambda row: row["day"] <= date(2024, 1, 20),
            BY_ORDER_DATE,
        ),
    ]


@dataclass(frozen=True)
class Question:
    metrics: list[str]
    groups: list[Term]
    conditions: list[Term]
    grain: str | None
    start: date
    end: date

    @classmethod
    def random(cls, rng, engine):
        pool = sorted(rng.choice([ANY, ANY, ANY, WITH_ORDER, PLAIN, BY_ORDER_DATE, {"refunded"}]))
        metrics = rng.sample(pool, min(len(pool), rng.randint(1, 3)))
        metrics = ["gross", "gross_before"] if rng.random() < 0.12 else metrics
        grain = rng.choice([None, None, "day", "week", "month", "quarter", "year"])
        start = FIRST_DAY + timedelta(rng.choice([0, 31, 92, rng.randrange(150)]))
        days = rng.randrange(20) if grain == "day" else rng.choice([59, 60, rng.randrange(180)])

        def some(terms):
            return rng.sample([term for term in terms if term.suits.issuperset(metrics)], rng.randint(0, 2))

        return cls(
            metrics, some(groups(engine)), some(conditions(engine)), grain, start, start + timedelta(days)
        )

    def sql(self, rng):
        start, end = self.start, self.end
        within = [
            f"metric_time >= '{start}' AND metric_time < '{end + timedelta(1)}'",
            f"DATE(metric_time) BETWEEN '{start}' AND '{end}'",
        ]
        period = [f"DATE_TRUNC('{self.grain}', metric_time)"] if self.grain else []
        by = [*period, *(term.sql for term in self.groups)]
        items = [*by, *(f"MEASURE({key})" for key in self.metrics)]
        sql = (
            f"SELECT {', '.join(f'{item} AS c{n}' for n, item in enumerate(items))} FROM customers "
            f"WHERE {' AND '.join([rng.choice(within), *(term.sql for term in self.conditions)])}"
        )
        if by:
            sql += " GROUP BY " + ", ".join(
                rng.choice([item, f"c{n}", str(n + 1)]) for n, item in enumerate(by)
            )
        return rng.choice([sql, f"WITH measures AS ({sql}) SELECT * FROM measures"])

    def request(self):
        tests = [term.asked for term in self.conditions]
        if None in (*tests, *(term.asked for term in self.groups)):
            return None
        is_comparison = self.metrics == ["gross", "gross_before"]
        return {
            "metrics": ["gross"] if is_comparison else self.metrics,
            "compare": "1 month" if is_comparison else None,
            "group_by": [term.asked for term in self.groups],
            "segments": [test for test in tests if isinstance(test, str)],
            "filters": [test for test in tests if isinstance(test, dict)],
            "grain": self.grain,
            "start": self.start,
            "end": self.end,
        }

    def counted(self, data, calendar):
        grain, counting = self.grain, [COUNTING[key] for key in self.metrics]
        cells = defaultdict(lambda: defaultdict(list))
        if not (grain or self.groups):
            cells[()].clear()
        days = (self.start + timedelta(n) for n in range((self.end - self.start).days + 1))
        for period, run_of_days in groupby(
            days, lambda day: (period_of(day, grain, calendar),) if grain else ()
        ):
            span = list(run_of_days)
            for measure in {measure for measures, _ in counting for measure in measures}:
                for row in rows_behind(measure, data, span[0], span[-1], grain, calendar):
                    if all(term.of(row) for term in self.conditions):
                        cells[(*period, *(term.of(row) for term in self.groups))][measure].append(row)
        return [
            (*key, *(count(*(cell[name] for name in measures)) for measures, count in counting))
            for key, cell in cells.items()
        ]


def described(rows, calendar, left_out):
    """Return the facts, with what the terms need of each, less those of the customers who are left out."""
    data = facts(rows, calendar.time_zone)
    orders = {stored[0]: dict(fact) for stored, fact in zip(rows["orders"], data["orders"], strict=True)}
    spent = {n: total([row for row in data["paid"] if row["customer"] == n]) for n, *_ in rows["customers"]}
    for table, place in {"orders": 0, "items": 1, "refunds": 1, "balances": None}.items():
        for stored, fact in zip(rows[table], data[table], strict=True):
            fact["order"] = None if place is None else orders.get(stored[place])
            fact["quarter"] = fact["day"] and period_of(fact["day"], "quarter", calendar)
            fact["valuable"] = spent.get(fact["customer"], 0) > 200
    return {table: [row for row in each if row["customer"] not in left_out] for table, each in data.items()}


def script(rows, engine):
    inserts = (exp.insert(exp.values(each), table).sql(engine) + ";" for table, each in rows.items() if each)
    return shop.ddl(engine) + "\n".join(inserts)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ENGINES)
def test_measure_and_the_request_equal_counting_by_row(engine, seed, company, request, tmp_path):
    rng, rules = random.Random(f"{engine} {seed}"), [RULE] * (seed % 2)
    rows = random_rows(rng)
    rows["customers"] = [(*row[:4], row[0] == TEST_ACCOUNT, 0) for row in rows["customers"]]
    # For SQLite each change of the clocks is written out, and several date parts are then too large to check.
    zones = ["UTC", "Asia/Kathmandu"] if engine == "sqlite" else ZONES
    calendar = Calendar(rng.choice(zones), rng.randrange(7), rng.randint(1, 12))
    company.api(company.admin).call(
        "PATCH", "settings", asdict(calendar) | {"week_start": calendar.week_start + 1}
    )
    api = connect(company, create(engine, request, tmp_path, script(rows, engine)), *entries(engine), *rules)
    data = described(rows, calendar, [TEST_ACCOUNT] if rules else [])

    for _ in range(QUESTIONS_PER_SEED):
        question = Question.random(rng, engine)
        sql, asked = question.sql(rng), question.request()
        expected = comparable(question.counted(data, calendar))
        replies = [
            run(api, sql, max_rows=2000).json(),
            *([ask(api, max_rows=2000, **asked)] if asked else []),
        ]

        for reply in replies:
            assert "rows" in reply, (sql, reply)
            assert comparable(reply["rows"]) == expected, (sql, calendar, reply["sql"])
            assert keys(reply["applied"]) == keys(rules), sql
        approved = [each["metrics"] for each in replies[0]["provenance"] if each["origin"] == "approved"]
        assert approved == [[key] for key in question.metrics], sql
