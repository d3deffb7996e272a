"""An approved metric keeps its routes and its columns' types, whatever is learned after it."""

import sqlite3
from contextlib import closing

import duckdb
import pytest
from django.core.management import call_command

from governance import actions
from governance.access import acting
from governance.entries.inspection import inspect_content
from governance.models import Alert, Proposal
from knowledge.content import DictionaryEntry
from knowledge.models import RoutePins
from schema_recall.actions import put_ddl
from schema_recall.drift.impact import impact_of_ddl
from schema_recall.drift.types import alters_meaning
from tests.groundbook.console.visiting import signed_in, text_of, url
from tests.knowledge.engine import Engine
from tests.knowledge.shop import metric

DDL = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE accounts (id INTEGER PRIMARY KEY, holder INTEGER REFERENCES customers (id));
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, account INTEGER REFERENCES accounts (id), payer INTEGER,
    amount NUMERIC, placed_on DATE
);
"""
ROWS = {
    "customers": [(1, "Acme"), (2, "Bolt")],
    "accounts": [(1, 1), (2, 2)],
    "orders": [(1, 1, 1, 100, "2024-01-01"), (2, 1, 2, 200, "2024-02-01"), (3, 2, 2, 9.5, "2024-02-02")],
}
REVENUE = metric("revenue", table="orders", expression="SUM(amount)", time_column="placed_on")
ACME = metric("acme", table="orders", expression="SUM(amount)", filters=["customers.name = 'Acme'"])
OF_ACME = {"metrics": ["revenue"], "filters": [{"column": "customers.name", "value": "Acme"}]}


def join(key, column, to_table, **fields):
    ends = {"table": "orders", "join_columns": [column], "to_table": to_table, "to_columns": ["id"]}
    return DictionaryEntry(key=key, title=key, topic="join", **ends | fields)


PAYER = join("payer", "payer", "customers")


@pytest.fixture
def data():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.executescript(DDL)
        engine = Engine("sqlite", connection)
        engine.fill(ROWS)
        yield engine


def reshape(company, ddl):
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "sqlite", ddl)


@pytest.fixture
def books(company):
    reshape(company, DDL)
    return company


def ask(company, **request):
    return company.api(company.agent).send("POST", "metrics/query", request).json()


def figure(company, data, **request):
    [[value]] = data.rows(ask(company, **request)["sql"])
    return value


def drafted(company):
    company.run_jobs()
    with acting(company.admin):
        found = Proposal.objects.filter(state__in=Proposal.OPEN)
        return list(found.select_related("head__entry", "head__source"))


def test_a_later_join_reroutes_neither_the_definition_nor_a_request(books, data):
    books.publish(REVENUE)
    books.publish(ACME)
    books.publish(PAYER)

    assert figure(books, data, metrics=["acme"]) == figure(books, data, **OF_ACME) == 300
    assert "as it was before `orders.payer = customers.id` was known" in ask(books, **OF_ACME)["warnings"][0]
    assert figure(books, data, **OF_ACME, joins=["orders.payer = customers.id"]) == 100


def test_a_new_version_takes_todays_routes_and_its_reviewer_is_told(books, data):
    books.publish(REVENUE)
    books.publish(PAYER)
    with acting(books.editor) as editor:
        [problem] = inspect_content(editor, REVENUE).problems

    books.publish(REVENUE)

    assert "This one would go through `orders.payer = customers.id`" in problem.message
    assert figure(books, data, **OF_ACME) == 100


def test_a_context_serves_the_sql_that_was_approved(books, data):
    books.publish(ACME)
    books.publish(PAYER)
    books.run_jobs()

    text = books.api(books.agent).call("POST", "context", {"question": "acme", "entries": ["acme"]})["text"]

    assert data.rows(text.split("```sql")[1].split("```")[0]) == [(300,)]


def test_the_editor_takes_an_unchanged_metric_only_if_its_routes_would_change(books):
    books.publish(REVENUE)
    client, address = signed_in(books.editor), url("edit-entry", "revenue")

    def send():
        form = client.get(address).context["form"]
        return client.post(address, {field.name: field.value() or "" for field in form})

    assert "Nothing differs" in text_of(send())
    books.publish(PAYER)
    assert send().status_code == 302


def test_a_join_by_a_date_range_does_not_replace_a_guessed_one_for_a_new_metric(books):
    plain = "CREATE TABLE customers (id INTEGER, name TEXT);"
    plain += "CREATE TABLE tiers (customer_id INTEGER, since DATE);"
    reshape(books, plain + "CREATE TABLE orders (customer_id INTEGER, amount INTEGER, placed_on DATE);")
    dated = {"to_columns": ["customer_id"], "join_filter": "orders.placed_on >= since"}
    books.publish(join("tier", "customer_id", "tiers", **dated))
    books.publish(ACME)

    assert "tiers" not in ask(books, metrics=["acme"])["sql"]


def test_a_renewal_keeps_the_routes(books, data):
    books.publish(REVENUE)
    books.publish(PAYER)
    with acting(books.admin) as admin:
        actions.renew(admin, ["revenue"])
    assert figure(books, data, **OF_ACME) == 300


def test_metrics_with_different_routes_are_not_grouped_as_one(books, data):
    books.publish(REVENUE)
    books.publish(PAYER)
    books.publish(metric("order_count", table="orders", expression="COUNT(*)"))

    reply = ask(books, metrics=["revenue", "order_count"], group_by=["customers.name"])

    assert "customers.name would mean" in reply["detail"]


def test_a_route_that_approval_lacked_is_kept_from_its_first_use(books, data):
    reshape(books, DDL.replace(" REFERENCES accounts (id)", "").replace("account INT", "ledger INT"))
    data.execute("ALTER TABLE orders RENAME account TO ledger")
    books.publish(REVENUE)
    books.publish(join("ledger", "ledger", "accounts"))
    before = figure(books, data, **OF_ACME)

    books.publish(PAYER)

    assert figure(books, data, **OF_ACME) == before == 300


def test_the_upgrade_pins_earlier_approvals_to_the_routes_they_have(books, data):
    books.publish(REVENUE)
    with acting(books.system):
        RoutePins.objects.all().delete()

    call_command("migrate", verbosity=0)
    books.publish(PAYER)

    assert figure(books, data, **OF_ACME) == 300


def test_a_metric_is_refused_and_its_owner_told_once_its_join_is_retired(books, data):
    books.publish(PAYER)
    books.publish(ACME)
    with acting(books.admin) as admin:
        actions.retire(admin, "payer")

    books.run_jobs()

    assert "which the dictionary no longer serves" in ask(books, metrics=["acme"])["detail"]
    with acting(books.admin):
        assert "Approve the metric again" in Alert.objects.get(entry__key="acme").message
    books.publish(ACME)
    assert figure(books, data, metrics=["acme"]) == 300


def test_erasing_a_join_removes_its_text_from_the_routes(books):
    books.publish(join("payer", "payer", "customers", join_filter="name <> 'Secret'"))
    books.publish(ACME)
    with acting(books.admin) as admin:
        assert RoutePins.objects.filter(routes__contains="Secret").exists()
        actions.erase(admin, "payer")
        assert not RoutePins.objects.filter(routes__contains="Secret").exists()

    assert "no longer serves" in ask(books, metrics=["acme"])["detail"]


def test_a_route_follows_a_renamed_key(books, data):
    books.publish(REVENUE)
    books.publish(PAYER)
    reshape(books, DDL.replace("holder", "holder_id"))
    data.execute("ALTER TABLE accounts RENAME holder TO holder_id")

    assert figure(books, data, **OF_ACME) == 300


def test_a_number_that_becomes_text_withholds_the_metric_until_its_repair_is_approved(books, data):
    books.publish(metric("largest", table="orders", expression="MAX(amount)"))
    books.publish(metric("doubled", formula="2 * {largest}"))
    as_text = DDL.replace("amount NUMERIC", "amount TEXT")
    with acting(books.admin) as admin:
        foreseen = impact_of_ddl(admin, "shop", as_text, whole=True)
    reshape(books, as_text)
    data.connection.executescript(f"DROP TABLE orders; {as_text[as_text.index('CREATE TABLE orders') :]}")
    data.fill(ROWS)

    assert [each.key for each in foreseen.broken] == ["doubled", "largest"]
    assert "which is now TEXT" in ask(books, metrics=["largest"])["detail"]
    assert "withheld" in ask(books, metrics=["doubled"])["detail"]
    [repair] = drafted(books)
    books.approve(repair)
    assert figure(books, data, metrics=["doubled"]) == 400


def test_a_date_that_becomes_a_timestamp_keeps_its_days_after_the_repair(books, data):
    books.workspace.time_zone = "America/New_York"
    books.workspace.save()
    books.publish(REVENUE)
    reshape(books, DDL.replace("placed_on DATE", "placed_on TIMESTAMP"))
    data.execute("UPDATE orders SET placed_on = placed_on || ' 00:00:00'")

    assert "withheld" in ask(books, metrics=["revenue"])["detail"]
    [repair] = drafted(books)
    books.approve(repair)
    assert figure(books, data, metrics=["revenue"], start="2024-01-01", end="2024-01-31") == 100


def test_a_type_that_comes_back_restores_the_metric_and_withdraws_the_repair(books, data):
    books.publish(REVENUE)
    reshape(books, DDL.replace("amount NUMERIC", "amount TEXT"))
    assert drafted(books)

    reshape(books, DDL.replace("amount NUMERIC", "amount REAL"))

    assert figure(books, data, metrics=["revenue"]) == 309.5
    assert not drafted(books)


@pytest.mark.parametrize(
    ("old", "new", "alters"),
    [
        ("integer", "numeric(12,2)", False),
        ("varchar(10)", "text", False),
        ("", "text", False),
        ("numeric", "text", True),
        ("boolean", "integer", True),
        ("date", "timestamp", True),
        ("timestamp", "timestamp with time zone", True),
    ],
)
def test_which_changes_of_type_alter_a_meaning(old, new, alters):
    assert alters_meaning(old, new, "postgres") is alters


def test_a_table_of_the_same_name_in_a_nearer_schema_takes_over_no_name(company):
    ddl = """CREATE SCHEMA crm; CREATE SCHEMA sales;
    CREATE TABLE crm.customers (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE sales.orders (payer INT, amount INT);"""

    def publish_ddl(text):
        with acting(company.admin) as admin:
            put_ddl(admin, "shop", "duckdb", text)

    publish_ddl(ddl)
    company.publish(join("old", "payer", "crm.customers"))
    company.publish(ACME)
    company.publish(metric("revenue", table="orders", expression="SUM(amount)"))
    publish_ddl(ddl + "CREATE TABLE sales.customers (id INT PRIMARY KEY, name TEXT);")
    company.publish(join("new", "payer", "sales.customers"))
    company.run_jobs()

    for request in ({"metrics": ["acme"]}, OF_ACME):
        assert "JOIN crm.customers" in ask(company, **request)["sql"]
    assert (
        "JOIN sales.customers" in ask(company, metrics=["revenue"], group_by=["sales.customers.name"])["sql"]
    )


def test_a_new_table_does_not_take_over_a_role(books, data):
    books.publish(PAYER)
    books.publish(metric("paid", table="orders", expression="SUM(amount)", filters=["payer.name = 'Bolt'"]))
    table = "CREATE TABLE payer (id INTEGER PRIMARY KEY, name TEXT);"
    reshape(books, DDL.replace("REFERENCES accounts", "REFERENCES payer") + table)
    books.run_jobs()

    assert figure(books, data, metrics=["paid"]) == 209.5


def test_a_dated_join_that_is_approved_later_leaves_a_metrics_own_plain_join(books, data):
    own = ACME.model_copy(update={"joins": ("orders.payer = customers.id",)})
    books.publish(own)
    books.publish(join("dated", "payer", "customers", join_filter="orders.placed_on >= '2024-02-01'"))

    assert figure(books, data, metrics=["acme"]) == 100
    with acting(books.editor) as editor:
        [problem] = inspect_content(editor, own).problems
    assert "is approved only as" in problem.message


def test_a_later_join_does_not_part_two_metrics_that_agreed(books):
    fees = "CREATE TABLE fees (client INTEGER REFERENCES customers (id), ledger INTEGER, amount INTEGER);"
    reshape(books, DDL + fees)
    books.publish(REVENUE)
    books.publish(metric("fees", table="fees", expression="SUM(amount)"))
    request = {"metrics": ["revenue", "fees"], "group_by": ["customers.name"]}
    before = ask(books, **request)["sql"]

    books.publish(join("ledger", "ledger", "accounts", table="fees"))

    assert ask(books, **request)["sql"] == before


INVOICES = (
    "CREATE TABLE invoices (amount INT, currency TEXT, issued_on DATE, due_on DATE, paid_at TIMESTAMP);"
)
RATES = "CREATE TABLE rates (currency TEXT, since DATE, until DATE, rate INT);"


def on_invoices(key, expression="SUM(amount)", **fields):
    return metric(key, table="invoices", expression=expression, **fields)


def in_new_york(company, ddl):
    company.workspace.time_zone = "America/New_York"
    company.workspace.save()
    with acting(company.admin) as admin:
        put_ddl(admin, "shop", "duckdb", ddl)


def on_duckdb(company, script, **request):
    with duckdb.connect() as connection:
        connection.execute(f"SET TimeZone = 'Pacific/Niue'; {script}")
        return Engine("duckdb", connection).rows(ask(company, **request)["sql"])


def test_repairs_keep_local_days_and_none_is_drafted_that_could_change_a_figure(company):
    in_new_york(company, INVOICES)
    company.publish(on_invoices("due", filters=["due_on >= '2024-02-01'"], time_column="issued_on"))
    company.publish(on_invoices("paid", time_column="paid_at"))
    company.publish(on_invoices("paid_late", filters=["paid_at > '2024-02-01 06:00:00'"]))
    ddl = INVOICES.replace("TIMESTAMP", "TIMESTAMPTZ").replace("due_on DATE", "due_on TIMESTAMP")
    in_new_york(company, ddl)
    ddl += "INSERT INTO invoices VALUES (100, 'EUR', '2024-01-05', '2024-02-01', '2024-02-01 07:00:00+00');"

    repairs = drafted(company)
    for repair in repairs:
        company.approve(repair)

    assert sorted(each.head.entry.key for each in repairs) == ["due", "paid"]
    assert on_duckdb(company, ddl, metrics=["due"]) == [(100,)]
    assert on_duckdb(company, ddl, metrics=["paid"], grain="month") == [("2024-02-01", 100)]


def test_a_retyped_column_in_a_joins_filter_stops_every_figure_through_that_join(company):
    in_new_york(company, INVOICES + RATES)
    dated = "invoices.issued_on > rates.since AND invoices.issued_on <= rates.until"
    ends = {"table": "invoices", "to_columns": ["currency"]}
    company.publish(join("rate", "currency", "rates", join_filter=dated, **ends))
    company.publish(on_invoices("billed"))
    company.publish(on_invoices("converted", "SUM(amount * rates.rate)"))
    company.publish(
        on_invoices(
            "own", "SUM(amount * rates.rate)", joins=[f"invoices.currency = rates.currency AND {dated}"]
        )
    )
    ddl = INVOICES.replace("issued_on DATE", "issued_on TIMESTAMP") + RATES
    in_new_york(company, ddl)
    ddl += """INSERT INTO invoices VALUES (100, 'EUR', '2024-01-31 10:00:00', NULL, NULL);
    INSERT INTO rates VALUES ('EUR', '2024-01-01', '2024-01-31', 2),
        ('EUR', '2024-01-31', '2024-02-28', 3);"""
    by_rate = {"metrics": ["billed"], "group_by": ["rates.rate"]}

    [repair] = drafted(company)

    assert "Approve the metric again" in ask(company, **by_rate)["detail"]
    company.approve(repair)
    company.publish(on_invoices("billed"))
    assert on_duckdb(company, ddl, **by_rate) == [(2, 100)]
