"""What a sensitive mark protects, and how it and the rules outlast a migration."""

import pytest

from corrections.content import Correction
from governance import actions as governance
from governance.access import acting
from governance.queries import source_named
from knowledge.content import DictionaryEntry, Metric
from schema_recall.models import SourceDetails
from schema_recall.queries import sensitive_columns
from tests.schema_recall.drift.test_drift import drafts, troubled
from tests.schema_recall.shop import load
from tests.warehouses.test_lineage import ENGINES, FAMILY, warehouse

SECRET = "Zebulon"
ROWS = ", ".join(f"({n}, '{SECRET}', 'Bonn')" for n in range(6))
PEOPLE = f"""
CREATE TABLE towns (town varchar(20));
CREATE TABLE people (id integer, creed varchar(20), city varchar(20){{}});
INSERT INTO people (id, creed, city) VALUES {ROWS};
"""
COPIED = "ALTER TABLE people ADD belief text; UPDATE people SET belief = creed"
REBUILT = "CREATE TABLE folk (id integer, belief text, city varchar(20), age integer);"
REBUILT += "INSERT INTO folk SELECT id, creed, city, 1 FROM people;"
# Each migration's steps, with a sync after each, and where the marked values are at the end.
MIGRATIONS = {
    "rename": (["ALTER TABLE people RENAME TO folk"], "folk.creed"),
    "rename and retype": (
        [f"{COPIED}; ALTER TABLE people DROP creed"],
        "people.belief",
    ),
    "in steps": (
        [
            COPIED,
            "ALTER TABLE people DROP creed",
            "ALTER TABLE people RENAME TO folk",
        ],
        "folk.belief",
    ),
    "rebuild": ([REBUILT + "DROP TABLE people"], "folk.belief"),
    "drop and create": (
        [
            "DROP TABLE people",
            f"CREATE TABLE people (id integer, belief text, city text); INSERT INTO people VALUES {ROWS}",
        ],
        "people.belief",
    ),
    "split": (
        ["CREATE TABLE vault AS SELECT id, creed, city FROM people; ALTER TABLE people DROP creed"],
        "vault.creed",
    ),
}


def mark(table="people", column="creed"):
    return DictionaryEntry(
        key="mark", title="Mark", source="shop", table=table, column=column, sensitive=True
    )


def covered(company):
    with acting(company.system) as system:
        names = sensitive_columns(system, source_named(system, "shop"))
    return {f"{table.name}.{column}".rstrip(".") for table, column in names}


class Shop:
    def __init__(self, company, url, run):
        self.company, self.url, self.run = company, url, run
        self.admin = company.api(company.admin)

    def start(self, script, entry):
        self.run(script)
        options = {"agent_queries": True, "sample_values": True, "profile": True}
        self.admin.call("PUT", "sources/shop/connection", {"url": self.url, **options})
        self.company.run_jobs()
        assert SECRET in self.stored()
        self.company.publish(entry)

    def migrate(self, script):
        self.run(script)
        self.admin.call("POST", "sources/shop/sync")
        self.company.run_jobs()

    def query(self, sql):
        return self.admin.send("POST", "sql/run", {"source": "shop", "sql": sql}).json()

    def stored(self):
        """Return all that is kept of the warehouse's values."""
        with acting(self.company.system):
            texts = SourceDetails.objects.values_list("described", "sampled", "profile").get()
        return f"{texts} {self.admin.call('GET', f'sources/shop/values?query={SECRET.lower()}')}"


@pytest.fixture
def shop(engine, company, request, tmp_path):
    return Shop(company, *warehouse(engine, request, tmp_path))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_generated_column_is_as_sensitive_as_its_inputs(shop):
    generated = ", echo varchar(30) GENERATED ALWAYS AS (trim(creed)) VIRTUAL"
    generated += ", place varchar(30) GENERATED ALWAYS AS (upper(city)) VIRTUAL"
    shop.start(PEOPLE.format(generated) + "CREATE VIEW echoes AS SELECT id, echo FROM people", mark())

    assert (
        "echo is computed from the sensitive column creed" in shop.query("SELECT echo FROM people")["detail"]
    )
    assert "[sensitive-column]" in shop.query("SELECT echo FROM echoes")["detail"]
    assert shop.query("SELECT DISTINCT place FROM people")["rows"] == [["BONN"]]
    assert SECRET not in shop.stored()

    shop.migrate("ALTER TABLE people ADD age integer")

    assert SECRET not in shop.stored()
    assert "Bonn" in shop.stored()


@pytest.mark.parametrize(
    ("engine", "migration"),
    [
        *(("postgres", name) for name in MIGRATIONS),
        ("duckdb", "in steps"),
        ("sqlite", "rebuild"),
        ("mysql", "split"),
    ],
)
def test_what_replaced_a_marked_column_is_closed_until_its_repair_is_approved(company, shop, migration):
    steps, place = MIGRATIONS[migration]
    table, column = place.split(".")
    shop.start(PEOPLE.format(""), mark())

    for step in steps:
        shop.migrate(step)

    assert "may have replaced the sensitive" in shop.query(f"SELECT {column} FROM {table}")["detail"]
    assert shop.query(f"SELECT DISTINCT city FROM {table}")["rows"] == [["Bonn"]]
    assert SECRET not in shop.stored()

    draft = drafts(company)["mark"]
    assert (draft.head.content.table, draft.head.content.column) == (table, column)
    company.approve(draft)

    assert (covered(company), troubled(company)) == ({place}, {})
    assert f"{place} is sensitive" in shop.query(f"SELECT {column} FROM {table}")["detail"]


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_whole_table_is_followed_to_another_schema_and_name(company, shop):
    shop.start(PEOPLE.format(""), mark(column=None))

    shop.migrate(
        "CREATE SCHEMA hr; ALTER TABLE people SET SCHEMA hr; ALTER TABLE hr.people RENAME creed TO a"
    )
    shop.migrate("ALTER TABLE hr.people RENAME TO staff; ALTER TABLE hr.staff ADD age integer")

    assert "[sensitive-column]" in shop.query("SELECT count(*) FROM hr.staff")["detail"]
    assert shop.query("SELECT count(*) FROM towns")["rows"] == [[0]]
    assert SECRET not in shop.stored()
    # The schema's only table went, which looks like a lost grant until an admin says otherwise.
    shop.admin.call("POST", "sources/shop/confirm-loss", {"tables": 1})
    assert drafts(company)["mark"].head.content.table == "hr.staff"


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_loss_that_awaits_its_confirmation_closes_what_came_instead(company, shop):
    shop.start("CREATE SCHEMA hr; SET search_path = hr;" + PEOPLE.format("") + "DROP TABLE towns", mark())

    shop.migrate("CREATE TABLE hr.crew AS SELECT creed AS belief FROM hr.people; DROP TABLE hr.people")

    assert troubled(company) == {}
    assert "may have replaced" in shop.query("SELECT belief FROM hr.crew")["detail"]
    assert SECRET not in shop.stored()


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_view_left_in_the_tables_place_does_not_open_the_table(shop):
    shop.start(PEOPLE.format(""), mark())

    shop.migrate(
        "ALTER TABLE people RENAME TO folk; ALTER TABLE folk RENAME creed TO belief;"
        "CREATE VIEW people AS SELECT id, belief AS creed, city FROM folk"
    )

    assert "[sensitive-column]" in shop.query("SELECT belief FROM folk")["detail"]
    assert shop.query("SELECT DISTINCT city FROM folk")["rows"] == [["Bonn"]]
    assert SECRET not in shop.stored()


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_parent_does_not_show_its_childs_marked_column(shop):
    rows = f"INSERT INTO staff (id, ssn, desk) VALUES {ROWS};"
    shop.start((FAMILY + rows).replace("ssn", "creed"), mark("staff"))

    for sql in ("SELECT creed FROM people", "SELECT creed FROM old.chiefs", "SELECT last4 FROM old.chiefs"):
        assert "[sensitive-column]" in shop.query(sql)["detail"]
    assert shop.query("SELECT count(id) FROM people")["rows"] == [[6]]
    assert SECRET not in shop.stored()


RELATED = """
CREATE TABLE people (id int, ssn text); CREATE TABLE paid (salary int);
CREATE TABLE staff (desk text) INHERITS (people, paid); CREATE TABLE guests (desk text) INHERITS (people);
CREATE TABLE visits (day int, ip text) PARTITION BY LIST (day);
CREATE TABLE visits_a PARTITION OF visits FOR VALUES IN (1);
CREATE TABLE visits_b PARTITION OF visits DEFAULT;
CREATE TABLE log_2024 (id int, ip text); CREATE TABLE log_2025 (id int, ip text);
CREATE TABLE chain (a text, b text GENERATED ALWAYS AS (a) STORED, c text GENERATED ALWAYS AS (b) STORED);
"""


@pytest.mark.parametrize(
    ("marked", "others"),
    [
        ("people.ssn", "staff.ssn guests.ssn"),
        ("staff.ssn", "people.ssn guests.ssn"),
        ("staff.desk", ""),
        ("staff", "people paid"),
        ("paid", "staff people"),
        ("visits_a.ip", "visits.ip visits_b.ip"),
        ("visits_a", "visits visits_b"),
        ("log_2024.ip", "log_2025.ip"),
        ("log_2025", "log_2024"),
        ("chain.a", "chain.b chain.c"),
        ("chain.c", ""),
    ],
)
def test_a_mark_reaches_related_tables_and_no_further(company, marked, others):
    load(company, RELATED)
    table, _, column = marked.partition(".")

    company.publish(mark(table, column or None))

    assert covered(company) == {marked, *others.split()}


@pytest.mark.parametrize(
    ("table", "drop", "heir"),
    [
        ("log_2024", "CREATE TABLE log_2024 (id int, ip text);", "log_2025"),
        ("visits_a", "CREATE TABLE visits_a PARTITION OF visits FOR VALUES IN (1);", "visits"),
    ],
)
def test_a_mark_outlives_the_shard_or_partition_that_it_names(company, table, drop, heir):
    load(company, RELATED)
    company.publish(mark(table, "ip"))

    load(company, RELATED.replace(drop, ""))

    assert f"{heir}.ip" in covered(company)
    assert drafts(company)["mark"].head.content.table == heir


def people(company, columns):
    load(company, f"CREATE TABLE people (id int, {columns})")


def test_the_draft_names_the_other_candidates_and_only_a_decision_opens_them(company):
    people(company, "creed text")
    company.publish(mark())

    people(company, "age int, creed_code int")

    draft = drafts(company)["mark"]
    assert "people.creed to people.creed_code (was TEXT, is INT)" in draft.head.reason
    assert "It could also be people.age." in draft.head.reason
    with acting(company.reviewer):
        governance.reject(company.reviewer, draft.id, draft.head.number)
    with acting(company.admin):
        governance.renew(company.admin, ["mark"])
    assert covered(company) == {"people.creed", "people.creed_code", "people.age"}

    with acting(company.admin):
        governance.retire(company.admin, "mark")
    assert covered(company) == set()


def test_using_the_old_name_again_opens_nothing_until_the_mark_is_renewed(company):
    people(company, "creed text")
    company.publish(mark())
    people(company, "belief int")

    people(company, "belief int, creed text, age int")

    assert (covered(company), troubled(company)) == ({"people.creed", "people.belief"}, {})
    with acting(company.admin):
        governance.renew(company.admin, ["mark"])
    assert covered(company) == {"people.creed"}


def test_a_rename_from_before_the_mark_closes_nothing(company):
    for columns in ("creed text", "hobby text", "hobby text, creed text"):
        people(company, columns)

    company.publish(mark())

    assert covered(company) == {"people.creed"}


def test_rules_get_a_draft_for_the_likeliest_replacement_and_metrics_do_not(company):
    people(company, "is_test boolean, city text")
    about = {"title": "Real people", "source": "shop", "table": "people"}
    company.publish(DictionaryEntry(key="rule", topic="rule", required_filter="NOT is_test", **about))
    company.publish(Correction(key="fix", check="required-filter", use="people.is_test = FALSE", **about))
    company.publish(Metric(key="tests", expression="COUNT(is_test)", **about))

    load(company, "CREATE TABLE folk (id int, city text, age int, test_flag boolean)")

    found = {key: draft.head.content for key, draft in drafts(company).items()}
    assert found.keys() == {"rule", "fix"}
    assert (found["rule"].table, found["rule"].required_filter) == ("folk", "NOT test_flag")
    assert (found["fix"].table, found["fix"].use) == ("folk", "folk.test_flag = FALSE")


def test_a_row_policys_draft_keeps_its_attributes_and_follows_the_tables_that_it_reaches(company):
    schema = "CREATE TABLE {0} (id int PRIMARY KEY, {1});"
    schema += "CREATE TABLE {2} (id int, person_id int REFERENCES {0}{3})"
    load(company, schema.format("people", "region text", "visits", ""))
    about = {"title": "Own region", "source": "shop", "table": "people", "applies_to": ("visits",)}
    company.publish(
        DictionaryEntry(
            key="own", topic="row-policy", required_filter="region IN ({member.regions})", **about
        )
    )

    load(company, schema.format("persons", "sales_area varchar(9)", "stays", ", nights int"))

    draft = drafts(company)["own"]
    content = draft.head.content
    assert (content.table, content.applies_to) == ("persons", ("stays",))
    assert content.required_filter == "sales_area IN ({member.regions})"
    company.approve(draft)
    assert troubled(company) == {}
