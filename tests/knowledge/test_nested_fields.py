"""Nested fields from a real warehouse's catalog to its rows, and shards in BigQuery's SQL."""

import json
from dataclasses import replace
from functools import cache

import duckdb
import psycopg
import pytest

from common.errors import InvalidError
from governance.access import acting
from governance.actions import import_reviewed
from knowledge.compiler.measures import expand, measures_in
from knowledge.notes import note_for
from schema_recall.actions import put_ddl
from schema_recall.catalogs.encoding import with_samples
from schema_recall.catalogs.sampling import sample_values
from schema_recall.joins import build_graph
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, Column, Table
from sql_analysis.nested import FieldNote, with_fields
from sql_check.analysis.keys import Keys
from tests.catalogs import parse_ddl
from tests.knowledge import shop
from tests.knowledge.engine import Engine, comparable
from tests.knowledge.shop import metric
from tests.knowledge.test_kinds import entry, inspected, rewritten
from tests.sql_check.checking import findings_on
from tests.sql_check.running import refusals_of
from warehouses import Address, AddressPolicy, SchemaFilter, scan

BODIES = [
    {"plan": "pro", "seats": 2, "trial": True, "email": "x", "utm": {"ad group": "a"}, "tags": [{"n": 1}]},
    {"plan": "pro", "seats": 1.5, "trial": False, "email": "x", "utm": {"ad group": "a"}, "tags": []},
    {"plan": None, "seats": 4, "trial": False, "tags": [{"n": 2}, {"n": 2}], "ann@example.com": 1},
]
SCRIPT = """
    CREATE TYPE stamp AS {struct}(day DATE, state TEXT);
    CREATE TYPE place AS {struct}(city TEXT, land_id INT, seen stamp);
    CREATE TYPE cart_line AS {struct}(kind TEXT, price INT);
    CREATE TABLE lands (id INT PRIMARY KEY, info stamp);
    CREATE TABLE carts (id INT PRIMARY KEY, fee INT, dest place, lines cart_line[], body {json});
    INSERT INTO lands VALUES (1, ROW(NULL, 'north'));
    INSERT INTO carts VALUES
        (1, 10, ROW('Oslo', 1, ROW('2024-01-10', 'open')),
         ARRAY[ROW('tea', 1)::cart_line, ROW('tea', 2)::cart_line, ROW('jam', 4)::cart_line], '{0}'),
        (2, 20, ROW('Oslo', 1, ROW('2024-02-10', 'shut')), ARRAY[ROW('tea', 8)::cart_line], '{1}'),
        (3, 40, ROW('Lima', 2, ROW('2024-02-05', 'open')), NULL, '{2}')
"""
LAND = entry(table="carts", join_columns=["dest.land_id"], to_table="lands", to_columns=["id"])


def on_carts(key, expression, **fields):
    return metric(key, table="carts", expression=expression, time_column="dest.seen.day", **fields)


METRICS = [
    on_carts("fees", "SUM(fee)"),
    on_carts("cart_count", "COUNT(*)"),
    on_carts("goods", "SUM(lines.price)"),
    on_carts("tea", "SUM(lines.price)", filters=["lines.kind = 'tea'"]),
    on_carts("seats", "SUM(body.seats)", filters=["NOT body.trial"]),
    on_carts("native", "SUM(fee)", filters=["(dest).city = 'Oslo'", "body ->> 'plan' = 'pro'"]),
    on_carts("tagged", "SUM(body.tags.n)"),
    on_carts("still_open", "SUM(fee)", balance="last", filters=["dest.seen.state = 'open'"]),
    metric("before", formula="{fees}", offset="1 month"),
]
FIGURES = {
    "a field": ({"metrics": ["fees"], "group_by": ["dest.city"]}, [("Oslo", 30), ("Lima", 40)]),
    "a field as the time": (
        {"metrics": ["fees"], "grain": "month"},
        [("2024-01-01", 10), ("2024-02-01", 60)],
    ),
    "and as the range": (
        {"metrics": ["before"], "filters": [{"column": "dest.seen.day", "value": "2024-02-10"}]},
        [(10,)],
    ),
    "keys": (
        {"metrics": ["fees"], "group_by": ["carts.body.plan", "body.utm.ad group"]},
        [("pro", "a", 30), (None, None, 40)],
    ),
    "keys have types": ({"metrics": ["seats"]}, [(5.5,)]),
    "in filters too": (
        {"metrics": ["fees"], "filters": [{"column": "body.seats", "operator": "<", "value": "10"}]},
        [(70,)],
    ),
    "the dialect's own syntax": ({"metrics": ["native"]}, [(30,)]),
    "an array repeats no other sum": (
        {"metrics": ["fees", "goods", "tea", "tagged"], "group_by": ["dest.city"]},
        [("Oslo", 30, 15, 11, 1), ("Lima", 40, 0, 0, 4)],
    ),
    "by a field in an array": (
        {"metrics": ["goods", "cart_count"], "group_by": ["lines.kind"], "share_of_total": ["goods"]},
        [("tea", 11, 2, 11 / 15), ("jam", 4, 1, 4 / 15), (None, 0, 1, 0)],
    ),
    "a join on a field": (
        {"metrics": ["fees"], "group_by": ["lands.info.state"]},
        [("north", 30), (None, 40)],
    ),
    "a balance is found among the rows that its filter keeps": ({"metrics": ["still_open"]}, [(40,)]),
}


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def carts(request, tmp_path_factory):
    """An engine, and its catalog as a scan and a sample give it."""
    folder, bodies = tmp_path_factory.mktemp("nested"), list(map(json.dumps, BODIES))
    if request.param == "duckdb":
        url = f"duckdb:///{folder}/w.duckdb"
        with duckdb.connect(folder / "w.duckdb") as connection:
            connection.execute(SCRIPT.format(*bodies, struct="STRUCT", json="JSON"))
    else:
        server = request.getfixturevalue("warehouse_server")
        url = server.url("nested", "postgres")
        with server.superuser() as admin:
            admin.execute("CREATE DATABASE nested")
        with server.superuser("nested") as connection:
            connection.execute(SCRIPT.format(*bodies, struct="", json="JSONB"))
    address = Address.parse(url, AddressPolicy(folders=("/",)))
    catalog = scan(address, "shop", SchemaFilter(), 30).catalog
    samples = sample_values(address, catalog, (), 30).tables
    tables = tuple(with_samples(table, samples.get(table.full_name)) for table in catalog.tables)
    opened = duckdb.connect(folder / "w.duckdb") if request.param == "duckdb" else server.superuser("nested")
    with opened as connection:
        yield Engine(request.param, connection), replace(catalog, tables=tables)


def compiled(catalog, metrics, extra=(), **request):
    note = note_for(LAND, 1, {"shop": catalog})
    known = (note.join,) if note and note.join else ()
    return shop.compiled(
        catalog.dialect, metrics, tables=catalog, known=known, extra=[*METRICS, *extra], **request
    )


def findings(sql, catalog, **known):
    keys = Keys.of(catalog, build_graph(catalog, infer=False).joins)
    return findings_on(sql, catalog, keys, **known)


def test_a_scan_finds_fields_and_a_sample_finds_keys(carts):
    [table] = carts[1].find("carts")

    keys = {each.name: (each.type, each.values) for each in table.column("body").fields}

    assert [each.name for each in table.column("dest").fields][2:] == [
        "dest.seen",
        "dest.seen.day",
        "dest.seen.state",
    ]
    assert [table.column(name).is_in_array for name in ("dest.city", "lines.price")] == [False, True]
    assert keys == {
        "body.email": ("TEXT", ()),
        "body.plan": ("TEXT", ("pro",)),
        "body.seats": ("NUMERIC", ()),
        "body.tags": ("JSON", ()),
        "body.tags.n": ("NUMERIC", ()),
        "body.trial": ("BOOLEAN", ()),
        "body.utm": ("JSON", ()),
        "body.utm.ad group": ("TEXT", ("a",)),
    }


@pytest.mark.parametrize(("asked", "expected"), FIGURES.values(), ids=FIGURES)
def test_gives_figures_worked_out_by_hand_and_passes_the_check(carts, asked, expected):
    engine, catalog = carts
    definitions = {each.key: each for each in METRICS}
    measures = [measure for key in asked["metrics"] for measure in measures_in(expand(key, definitions))]

    sql = compiled(catalog, **asked).sql

    assert engine.rows(sql) == comparable(expected)
    assert findings(sql, catalog, measures=measures) == []
    assert refusals_of(sql, catalog) == []


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"metrics": ["fees"], "group_by": ["lines.kind"]}, "Unnesting lines would repeat what `SUM(fee)`"),
        ({"metrics": ["goods"], "group_by": ["body.tags.n"]}, "Unnesting body.tags would repeat"),
        ({"extra": [on_carts("x", "SUM(fee) + SUM(lines.price)")]}, "Unnesting lines would repeat"),
        ({"extra": [on_carts("x", "SUM(CASE WHEN lines.kind = 'tea' THEN fee END)")]}, "would repeat"),
        (
            {"extra": [on_carts("x", "SUM(fee)", balance="last", balance_per=["lines.kind"])]},
            "is in an array",
        ),
        ({"metrics": ["fees"], "group_by": ["dest.cty"]}, "has no column dest.cty. Did you mean dest.city"),
        ({"metrics": ["fees"], "group_by": ["body.plna"]}, "describe it in the dictionary"),
    ],
)
def test_what_has_no_sound_answer_is_refused(carts, asked, cause):
    with pytest.raises(InvalidError) as caught:
        compiled(carts[1], **{"metrics": ["x"], **asked})
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT (dest).city, (c.dest).seen.day, (lines[1]).price FROM carts c",
        "SELECT city FROM (SELECT (dest).city AS city FROM carts) AS inside",
        "WITH x AS (SELECT dest AS d FROM carts) SELECT (d).cty FROM x",
        "SELECT (dest).seen.dy FROM carts",
        "SELECT (lines[1]).prize FROM carts",
        "SELECT (lines).price FROM carts",
        "SELECT dest.city FROM carts",
        "SELECT item.price FROM carts, UNNEST(lines) AS item",
        "SELECT item.prize FROM carts, UNNEST(lines) AS item",
        "SELECT body -> 'anything' ->> 'else' FROM carts",
    ],
)
def test_the_check_agrees_with_the_engine(carts, sql):
    engine, catalog = carts
    if engine.dialect == "duckdb":
        sql = sql.replace("AS item", "AS rows(item)")
    try:
        engine.execute(sql)
    except (duckdb.Error, psycopg.Error):
        assert resolve(sql, catalog).errors
    else:
        assert resolve(sql, catalog).problems == ()


@pytest.mark.parametrize("engine", ["sqlite", "mysql", "postgres", "duckdb"], indirect=True)
def test_documented_keys_of_json_that_is_stored_as_text(engine):
    engine.execute("CREATE TABLE carts (fee INT, body TEXT)")
    engine.fill({"carts": [(fee, json.dumps(body)) for fee, body in zip((10, 20, 40), BODIES, strict=True)]})
    types = {"plan": "", "utm.ad group": "TEXT", "seats": "NUMERIC", "trial": "BOOLEAN"}
    body = with_fields(Column("body", "TEXT"), [FieldNote(*each) for each in types.items()])
    catalog = Catalog("shop", engine.dialect, (Table("carts", (Column("fee", "INT"), body)),))

    sql = compiled(catalog, ["seats"], group_by=["body.plan", "body.utm.ad group"]).sql

    assert engine.rows(sql) == [("pro", "a", 1.5), (None, None, 4)]


@cache
def typed_catalog(dialect):
    dest = with_fields(Column("dest", "STRUCT<city STRING, seen STRUCT<day DATE>>"))
    lines = with_fields(Column("lines", "ARRAY<STRUCT<kind STRING, price INT>>"))
    body = with_fields(Column("body", "STRING"), [FieldNote("utm.source")])
    return Catalog("shop", dialect, (Table("carts", (dest, lines, body)),))


@pytest.mark.parametrize(
    ("dialect", "pieces"),
    [
        (
            "bigquery",
            ["LEFT JOIN UNNEST(carts.lines) AS lines_item", "JSON_VALUE(carts.body, '$.utm.source')"],
        ),
        ("trino", ["UNNEST(carts.lines) AS lines_item", "JSON_EXTRACT_SCALAR(carts.body, '$.utm.source')"]),
        ("spark", ["LATERAL VIEW OUTER", "SUM(lines_item.element.price)", "GET_JSON_OBJECT(carts.body"]),
    ],
)
def test_other_dialects_read_back_with_all_names_known(dialect, pieces):
    catalog = typed_catalog(dialect)

    sql = compiled(catalog, ["goods"], group_by=["dest.city", "body.utm.source"], grain="month").sql

    found = resolve(sql, catalog)
    assert [piece for piece in [*pieces, "carts.dest.city"] if piece not in sql] == []
    assert (found.problems, {name.column for name in found.columns}) == (
        (),
        {"dest.city", "dest.seen.day", "lines", "lines.price", "body.utm.source"},
    )


def test_a_key_that_the_dialects_path_would_miss_is_refused():
    body = with_fields(Column("body", "STRING"), [FieldNote("ad group")])
    catalog = Catalog("shop", "spark", (Table("carts", (body,)),))

    with pytest.raises(InvalidError, match=r"no way to read body\.ad group in spark"):
        compiled(catalog, ["cart_count"], group_by=["body.ad group"])


EVENTS = """
    CREATE TABLE p.web.events_{day} (
        user_id INT64, body JSON, device STRUCT<os STRING, ip STRING>,
        items ARRAY<STRUCT<price INT64, buyer STRING>>
    );"""


@pytest.fixture
def web(company):
    """The company's API, with shards of events and entries about them."""
    entries = [
        metric("sales", table="events_*", expression="SUM(items.price)", filters=["_TABLE_SUFFIX > '2'"]),
        entry("ip", table="events_*", column="device.ip", sensitive=True),
        entry("buyer", table="events_20240101", column="items.buyer", sensitive=True),
        entry("plan", table="events_*", column="body.plan", topic="column"),
        entry("android", table="events_*", required_filter="device.os = 'android'"),
        entry("user", table="events_*", join_columns=["user_id"], to_table="users", to_columns=["id"]),
    ]
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "bigquery", shards("20240101", "20240102"))
        import_reviewed(admin, entries, title="Events")
    return company.api(company.agent)


def shards(*days, script=EVENTS):
    return (
        "".join(script.format(day=day) for day in days) + "CREATE TABLE p.web.users (id INT64, tier STRING)"
    )


def test_entries_about_shards_outlive_them_but_not_a_field(company, web):
    asked = {"metrics": ["sales"], "group_by": ["device.os", "body.plan", "users.tier"]}
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "bigquery", shards("20240101", "20240301"))

    sql = web.call("POST", "metrics/query", asked)["sql"]
    context = web.call("POST", "context", {"question": "sales by device os in events"})
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "bigquery", shards("20240101", script=EVENTS.replace("price", "cost")))

    assert "FROM `p.web.events_*` AS shards" in sql
    assert "ON shards.user_id = users.id" in sql
    assert {"sales", "android"} <= {each["key"] for each in context["entries"]}
    assert "items.price" in web.send("POST", "metrics/query", asked).json()["detail"]


def test_the_check_holds_fields_and_shards_to_the_dictionary(company, web):
    def rules(columns, rest="WHERE device.os = 'android'", table="events_*"):
        sql = f"SELECT {columns} FROM `p.web.{table}` {rest}"
        return [
            each["rule"] for each in web.call("POST", "sql/check", {"source": "shop", "sql": sql})["findings"]
        ]

    unnested = ", UNNEST(items) AS item WHERE device.os = 'android'"

    assert rules("device.os") == rules("SUM(item.price)", unnested) == []
    assert rules("device.ip", table="events_20240101") == rules("device") == ["sensitive-column"]
    assert rules("buyer", unnested) == rules("item", unnested) == rules("items") == ["sensitive-column"]
    assert rules("1", "WHERE device.ip = 'android'") == ["required-filter", "sensitive-column"]
    assert rules("SUM(user_id)", unnested) == ["fan-out"]


def test_entries_name_real_fields_and_follow_their_columns_rename(company):
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "duckdb", "CREATE TABLE t (a STRUCT(b INT), c STRUCT(d INT)[], j JSON)")

    def problems(content):
        return [(each.severity, each.message) for each in inspected(company, content).problems]

    total = metric("x", table="t", expression="SUM(t.a.b)", filters=["j.plan = 'pro'"])

    assert problems(entry(table="t", column="a.b")) == []
    assert problems(total) == [
        ("warning", "No type is known for the JSON key j.plan, so it is read as text. Check its spelling.")
    ]
    assert problems(entry(table="t", column="a.bb")) == [("error", "t has no column a.bb. Did you mean a.b?")]
    assert problems(entry(table="t", column="j.plan"))[0][0] == "warning"
    assert (
        "in an array"
        in problems(entry(table="t", join_columns=["c.d"], to_table="t", to_columns=["a.b"]))[0][1]
    )
    assert rewritten(company, total, {"t.a": "t.z", "t.a.b": "t.z.b"}).expression == "SUM(t.z.b)"


def test_a_mark_on_a_wildcard_keeps_each_shard_from_being_run():
    catalog = parse_ddl(shards("20240101", "20240102"), "bigquery", "shop")
    marked = [(catalog.tables[0].full_name._replace(name="events_*"), "device.ip")]

    def refusals(column):
        sql = f"SELECT {column} FROM web.events_20240101"
        return [each.rule for each in refusals_of(sql, catalog, marked)]

    assert (refusals("user_id"), refusals("device.ip")) == ([], ["sensitive-column"])
