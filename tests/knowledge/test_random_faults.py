"""Random rows with repeated and unmatched keys, NULL terms and two facts: a figure is right, or refused.

The counting below shares no code with the compiler.
"""

import os
import random
import sqlite3
from collections import Counter, defaultdict
from functools import cache

import duckdb
import psycopg
import pymysql
import pytest

from common.errors import InvalidError
from knowledge.compiler import MetricRequest, TargetWarehouse, build_query
from knowledge.compiler.pins import PinnedRoutes
from knowledge.faults import UnsoundJoinError, refuse_faults
from knowledge.periods import Calendar
from schema_recall.joins import build_graph
from sql_analysis.join import Cardinality, Evidence, Join, JoinSide
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.engine import comparable
from tests.knowledge.shop import metric

SEEDS = range(int(os.environ.get("METRIC_SEEDS", "2")))
ROUNDS = 12
DDL = """
CREATE TABLE zones (id INTEGER, name VARCHAR(9));
CREATE TABLE payers (id INTEGER, zone_id INTEGER, tier VARCHAR(9));
CREATE TABLE tills (id INTEGER, area INTEGER, factor INTEGER);
CREATE TABLE entries (id INTEGER, payer_id INTEGER, till INTEGER, kind VARCHAR(9), cents INTEGER);
CREATE TABLE credits (payer_id INTEGER, spot INTEGER, kind VARCHAR(9), cents INTEGER);
CREATE TABLE ledger (account INTEGER, taken_on DATE, kind VARCHAR(9), cents INTEGER);
"""
SALES, REFUNDS = (f"SUM(CASE WHEN kind = '{kind}' THEN cents END)" for kind in ("sale", "refund"))
BALANCE = {"table": "ledger", "expression": "SUM(cents)", "time_column": "taken_on", "balance": "last"}
METRICS = [
    metric("net", table="entries", expression=f"{SALES} - {REFUNDS}"),
    metric("dollars", table="entries", expression="SUM(cents / 100)"),
    metric(
        "weighted", table="entries", expression="SUM(cents * tills.factor)", joins=["entries.till = tills.id"]
    ),
    metric("credited", table="credits", expression="SUM(cents)"),
    metric("owed", formula="{net} - {credited}"),
    metric("actual", **BALANCE, filters=["kind = 'sale'"]),
    metric("standing", **BALANCE, filters=["kind = 'sale'"], balance_per=["account"], carry_forward=True),
]
# Joins that someone may approve later. Each is another way to a table that is reached already.
LATER = [
    ("entries", "till", "zones"),
    ("entries", "till", "payers"),
    ("entries", "id", "payers"),
    ("entries", "till", "tills"),
    ("tills", "area", "zones"),
    ("credits", "spot", "zones"),
    ("credits", "spot", "payers"),
]


@pytest.fixture(scope="module")
def books(engine):
    for statement in DDL.split(";")[:-1]:
        engine.execute(statement)
    return engine


@cache
def catalog(dialect):
    return parse_ddl(DDL, dialect, "shop")


def compiled(dialect, approved=(), routes_of=lambda _: PinnedRoutes(), **request):
    def side(table, column):
        return JoinSide("shop", catalog(dialect).find(table)[0].full_name, (column,))

    joins = [
        Join(side(table, column), side(to, "id"), Cardinality.MANY_TO_ONE, Evidence.APPROVED)
        for table, column, to in approved
    ]
    graph = build_graph(catalog(dialect), joins)
    warehouse = TargetWarehouse(catalog(dialect), lambda: graph, Calendar(), shop.NOW, routes_of=routes_of)
    return build_query(MetricRequest(**request), {each.key: each for each in METRICS}, warehouse)


def random_rows(rng, *, faults):
    def maybe(value):
        return None if rng.random() < 0.15 else value

    def ids(count):
        """Sometimes one is repeated, and sometimes one is missing."""
        listed = [n for n in range(1, count + 1) if rng.random() >= faults / 2]
        return listed + [rng.randint(1, count + 1)] * (rng.random() < faults)

    def kind():
        return maybe(rng.choice(["sale", "sale", "refund", "void"]))

    def key(count):
        return maybe(rng.randint(1, count))

    return {
        "zones": [(n, maybe(rng.choice("NS"))) for n in ids(3)],
        "payers": [(n, key(3), maybe(rng.choice(["gold", "basic"]))) for n in ids(5)],
        "tills": [(n, key(3), rng.randint(1, 3)) for n in ids(3)],
        "entries": [(n, key(5), rng.randint(1, 3), kind(), maybe(rng.randint(1, 999))) for n in range(1, 13)],
        "credits": [(key(5), key(3), kind(), rng.randint(1, 99)) for _ in range(6)],
        "ledger": [
            (account, f"2024-0{month}-{day}", kind(), rng.randint(1, 99))
            for account in range(3)
            for month in (1, 2, 3)
            for day in (10, 20)
            if rng.random() < 0.6
        ],
    }


class NoFigureError(Exception):
    pass


def row_with(rows, key):
    found = [row for row in rows if key is not None and row[0] == key]
    if len(found) > 1:
        raise NoFigureError
    return found[0] if found else (None, None, None)


def counted(rows, key, group, wanted):
    def column(name, payer):
        _, zone, tier = row_with(rows["payers"], payer)
        return tier if name == "payers.tier" else row_with(rows["zones"], zone)[1]

    def amount(till, kind, cents):
        if key == "weighted":
            if (factor := row_with(rows["tills"], till)[2]) is None:
                raise NoFigureError
            return (cents or 0) * factor
        return (cents or 0) * (0.01 if key == "dollars" else {"sale": 1, "refund": -1}.get(kind, 0))

    facts = [(payer, lambda row=row: amount(*row)) for _, payer, *row in rows["entries"]]
    if key == "owed":
        facts += [(payer, lambda cents=cents: -cents) for payer, _, _, cents in rows["credits"]]
    totals = Counter({(): 0} if not group else {})
    for payer, value in facts:
        if not wanted or (column("payers.tier", payer) == "gold") == (wanted == "="):
            place = (column(group, payer),) if group else ()
            totals[place] += value()
    return [(*place, total) for place, total in totals.items()]


def random_request(rng, metrics):
    key, group = rng.choice(metrics), rng.choice([None, "payers.tier", "zones.name"])
    wanted = rng.choice([None, "=", "!="])
    filters = [{"column": "payers.tier", "operator": wanted, "value": "gold"}] if wanted else []
    return (key, group, wanted), {"metrics": [key], "group_by": [group] if group else [], "filters": filters}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_figure_is_right_or_is_refused_for_a_fault_that_is_in_the_data(books, seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        rows = random_rows(rng, faults=0.3)
        books.fill(rows)
        asked, request = random_request(rng, ["net", "dollars", "owed", "weighted"])
        query = compiled(books.dialect, **request)
        try:
            expected = comparable(counted(rows, *asked))
        except NoFigureError:
            expected = None
        try:
            figures = books.rows(query.sql)
        except (psycopg.Error, duckdb.Error, sqlite3.Error, pymysql.Error):
            with pytest.raises(UnsoundJoinError):
                refuse_faults(query.faults, books.rows)
            # A guard may also stop at a repeated key of a row that the request's filter then drops.
            repeats = any(len({row[0] for row in rows[t]}) < len(rows[t]) for t in ("zones", "tills"))
            assert expected is None or (asked[2] and repeats), request
        else:
            if expected is None and not figures:  # SQLite skips a guard that has no row to hold back
                with pytest.raises(UnsoundJoinError):
                    refuse_faults(query.faults, books.rows)
            else:
                assert figures == expected, request


@pytest.mark.parametrize("seed", SEEDS)
def test_approving_other_joins_between_two_runs_changes_no_figure(books, seed):
    rng = random.Random(seed)
    books.fill(random_rows(rng, faults=0))
    for _ in range(ROUNDS):
        _, request = random_request(rng, ["net", "dollars", "owed", "credited"])
        pins = defaultdict(PinnedRoutes)
        before = books.rows(compiled(books.dialect, routes_of=pins.__getitem__, **request).sql)

        kept = defaultdict(PinnedRoutes, {key: PinnedRoutes(each.added.copy) for key, each in pins.items()})
        after = compiled(books.dialect, rng.sample(LATER, rng.randint(1, 3)), kept.__getitem__, **request)

        assert books.rows(after.sql) == before, request


@pytest.mark.parametrize("shortcut", [("entries", "till", "zones"), ("credits", "spot", "zones")])
def test_two_facts_do_not_share_a_group_that_only_one_reaches_by_a_shortcut(shortcut):
    with pytest.raises(InvalidError, match="would mean"):
        compiled("duckdb", [shortcut], metrics=["owed"], group_by=["zones.name"])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_balance_is_found_among_the_rows_that_its_filter_keeps(books, seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        rows = random_rows(rng, faults=0)
        books.fill({"ledger": rows["ledger"]})
        end = f"2024-0{rng.randint(1, 3)}-{rng.choice([15, 28])}"
        sales = sorted(
            (day, account, n) for account, day, kind, n in rows["ledger"] if kind == "sale" and day <= end
        )
        actual = sum(n for day, _, n in sales if day == sales[-1][0])
        standing = sum({account: n for _, account, n in sales}.values())

        for start in (None, "2024-01-01"):
            query = compiled(books.dialect, metrics=["actual", "standing"], start=start, end=end)
            assert books.rows(query.sql) == [(actual or None, standing or None)]
