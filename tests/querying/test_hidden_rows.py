"""What Groundbook read from a whole table never reaches someone whom a row policy shows only part of it."""

import io
import json
import re
import sqlite3
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.utils import timezone

from knowledge.content import DictionaryEntry, Metric
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.groundbook.mcp.test_tools import call
from tests.schema_recall.profiles.test_reading import NUMBERS, in_sqlite

SHOP = f"""
CREATE TABLE companies (id integer PRIMARY KEY, name varchar(200), region varchar(20), tier integer);
CREATE TABLE orders (
    id integer PRIMARY KEY, company_id integer REFERENCES companies (id), channel varchar(20),
    amount integer, placed_on date
);
CREATE TABLE products (id integer PRIMARY KEY, name varchar(200), colour varchar(20));
INSERT INTO companies {NUMBERS.format(300)}
SELECT i, 'Firm ' || i, CASE WHEN i % 2 THEN 'north' ELSE 'zanzibar' END, 1 + 76 * (1 - i % 2) FROM n;
UPDATE companies SET name = 'Contoso Retail Ltd' WHERE id = 8;
INSERT INTO orders {NUMBERS.format(300)}
SELECT i, i, CASE WHEN i % 2 THEN 'web' ELSE 'dhow' END, CASE WHEN i = 2 THEN -4321 ELSE i END,
       CASE WHEN i = 2 THEN date('2023-06-30') ELSE date('2021-01-01') END FROM n;
INSERT INTO products {NUMBERS.format(300)} SELECT i, 'Item ' || i, 'teal' FROM n;
UPDATE products SET name = 'Contoso Kettle' WHERE id = 1;
"""
LOG = [
    "SELECT SUM(amount) AS coastal_sales FROM orders WHERE channel = 'dhow'",
    "SELECT COUNT(id) AS teal_items FROM products WHERE colour = 'teal'",
]
# Each is true only of rows outside the north.
HIDDEN = ["zanzibar", "Contoso Retail", "dhow", "4321", "2023-06-30", "1 77", "1, 77"]
IDS = re.compile(r"[0-9a-f-]{36}|[A-Za-z0-9]{64}|\d\.\d{4,}")


@pytest.fixture
def shop(company, tmp_path, settings):
    """The editor manages the north, and the reviewer is at the head office. Orders belong to companies."""
    settings.SOURCE_FILES = [str(tmp_path)]
    admin, address = company.api(company.admin), in_sqlite(tmp_path, SHOP)
    admin.call("PUT", "sources/shop/connection", {"url": address, "profile": True, "sample_values": True})
    company.run_jobs()
    admin.call("POST", "sources/shop/query-log", {"queries": LOG * 3, "suggest": True})
    admin.call("PUT", "teams/head-office", {"members": ["shop-reviewer"]})
    admin.call("PUT", "members/shop-editor/attributes", {"region": "north"})
    company.publish(
        Metric(key="sales", title="Sales", table="orders", expression="SUM(amount)", time_column="placed_on")
    )
    company.run_jobs()
    before = timezone.now()

    policy = {"topic": "row-policy", "table": "companies", "required_filter": "region IN ({member.region})"}
    company.publish(
        DictionaryEntry(key="own_region", title="Own region", except_teams=["head-office"], **policy)
    )
    return SimpleNamespace(before=before, address=address)


def replies(company, actor, shop):
    """Return, as text, every reply that tells of the data without running a query."""
    api, browser = company.api(actor), signed_in(actor)
    question = {
        "question": "order amount by channel, and company region and tier",
        "tables": ["orders", "companies"],
    }
    check = {"source": "shop", "sql": "SELECT 1 FROM companies WHERE region = 'south'"}
    sales = {"metrics": ["sales"]}
    online = {"column": "orders.channel", "operator": "=", "value": "online"}
    found = {
        "context": api.call("POST", "context", question),
        "past context": api.call("POST", "context", question | {"as_of": shop.before}),
        "named value": api.call("POST", "context", {"question": "sales to contoso"}),
        "tables": api.call("GET", "sources/shop/tables"),
        "table": api.call("GET", "sources/shop/table?table=orders"),
        "profile": api.call("GET", "sources/shop/profile"),
        "sampled values": api.call("GET", "sources/shop/values?query=zanzbar"),
        "profiled values": api.call("GET", "sources/shop/values?query=contoso"),
        "check of a value": api.call("POST", "sql/check", check),
        "check of a code": api.call(
            "POST", "sql/check", check | {"sql": "SELECT 1 FROM companies WHERE tier = 2"}
        ),
        "metric's filter": api.call("POST", "metrics/query", sales | {"filters": [online]}),
        "metric's period": api.call("POST", "metrics/query", sales | {"start": "2024-01-01"}),
        "suggestions": api.call("GET", "suggestions"),
        "describe_table": call(actor, "describe_table", source="shop", table="companies"),
        "find_values": call(actor, "find_values", source="shop", query="contoso"),
        "table's page": text_of(browser.get(url("table", "shop"), {"name": "companies"})),
        "inbox page": text_of(browser.get(url("suggestions"))),
    }
    return {name: json.dumps(reply) for name, reply in found.items()}


def telling(found):
    # An id is random, and may hold any digits.
    return {name for name, text in found.items() if any(each in IDS.sub("", text) for each in HIDDEN)}


def test_no_reply_tells_of_hidden_rows_whoever_filled_the_caches(company, shop):
    for _ in range(2):
        whole = replies(company, company.reviewer, shop)
        assert telling(whole) == whole.keys()
        assert telling(replies(company, company.editor, shop)) == set()


def test_other_tables_keep_their_values_and_a_restricted_one_says_why_it_has_none(company, shop):
    api = company.api(company.editor)
    assert [each["value"] for each in api.call("GET", "sources/shop/values?query=contoso")["items"]] == [
        "Contoso Kettle"
    ]
    assert "'teal'" in api.call("POST", "context", {"question": "teal products"})["text"]
    assert [each["table"][2] for each in api.call("GET", "sources/shop/profile")["items"]] == ["products"]
    assert "teal_items" in str(api.call("GET", "suggestions"))
    assert "only some rows" in api.call("POST", "context", {"question": "companies by region"})["text"]


def test_guessing_a_hidden_value_gets_the_answer_that_a_wrong_guess_gets(company, shop):
    def outcome(actor, guess):
        context = company.api(actor).call("POST", "context", {"question": guess, "terms": [guess]})
        return context["unmatched_terms"] == [guess]

    assert outcome(company.reviewer, "mombasa")
    assert not outcome(company.reviewer, "zanzibar")
    assert outcome(company.editor, "mombasa")
    assert outcome(company.editor, "zanzibar")


def test_a_policy_binds_an_admin_and_whoever_a_shared_agent_serves(company, shop):
    assert "zanzibar" not in str(company.api(company.admin).call("GET", "sources/shop/tables"))
    agent = company.api(company.reviewer, agent="assistant", shared=True)
    question = {"question": "companies by region"}
    assert "zanzibar" in agent.call("POST", "context", question)["text"]
    assert "zanzibar" not in agent.call("POST", "context", question | {"on_behalf_of": "shop-editor"})["text"]


def test_a_hidden_suggestion_cannot_be_reached_by_its_id(company, shop):
    drafts = company.api(company.reviewer).call("GET", "suggestions")["items"]
    hidden = next(each["id"] for each in drafts if "dhow" in str(each))
    assert signed_in(company.editor).get(url("edit-suggestion", hidden)).status_code == 404
    assert signed_in(company.reviewer).get(url("edit-suggestion", hidden)).status_code == 200


def test_exports_hold_no_values(company, shop):
    for file_format in ("ossie", "markdown", "csv"):
        reply = company.api(company.editor).send("GET", f"exports/{file_format}")
        assert reply.status_code == 200
        files = {file_format: (body := reply.getvalue())}
        if zipfile.is_zipfile(stream := io.BytesIO(body)):
            archive = zipfile.ZipFile(stream)
            files = {name: archive.read(name) for name in archive.namelist()}
        assert telling({name: data.decode() for name, data in files.items()}) == set()


def test_each_manager_is_served_the_sql_of_their_own_region(company, shop):
    company.api(company.admin).call("PUT", "members/shop-viewer/attributes", {"region": "zanzibar"})
    question = {"question": "sales", "entries": ["sales"]}
    for actor, regions in [
        (company.viewer, {"zanzibar"}),
        (company.editor, {"north"}),
        (company.admin, set()),  # who has no region
        (company.viewer, {"zanzibar"}),
    ]:
        text = company.api(actor).call("POST", "context", question)["text"]
        assert {each for each in ("north", "zanzibar") if f"'{each}'" in text} == regions


def test_a_migration_that_breaks_the_policy_uncovers_nothing(company, shop):
    with closing(sqlite3.connect(shop.address.removeprefix("sqlite:///"))) as warehouse:
        warehouse.executescript("ALTER TABLE companies RENAME TO firms; ALTER TABLE orders RENAME TO sales")
    company.api(company.admin).call("POST", "sources/shop/sync")
    company.run_jobs()

    def asked(actor):
        api, question = company.api(actor), {"question": "firms by region, and sales by channel"}
        paths = ("sources/shop/tables", "sources/shop/profile", "sources/shop/values?query=contoso")
        found = {path: api.call("GET", path) for path in paths} | {
            "now": api.call("POST", "context", question)
        }
        return {name: json.dumps(reply) for name, reply in found.items()}

    assert telling(whole := asked(company.reviewer)) == whole.keys()
    assert telling(asked(company.editor)) == set()
