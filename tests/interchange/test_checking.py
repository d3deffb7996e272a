"""The check for pull requests fails on what a change makes worse, and on nothing else."""

import re

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from groundbook.cli import main
from interchange.checking.foresight import production_names
from interchange.checking.markdown import as_markdown
from interchange.checking.result import ChangeCheck, Regression
from schema_recall.catalogs.lineage import ProjectTable
from sql_analysis.catalog import TableName
from tests.interchange.helpers import bring, live, open_proposals
from tests.interchange.pull_requests import STAGING, WITH_TAX, build, manifest
from tests.querying.warehouse import connect

ON_ORDERS = {"table": "main.orders", "source": "shop", "owner": "shop-editor"}
BY_HAND = [
    {"kind": "metric", "key": "paid", "title": "Paid", "expression": "COUNT(*)", **ON_ORDERS}
    | {"filters": ["status = 'paid'"]},
    {"kind": "metric", "key": "average", "title": "Average", "formula": "{revenue} / {paid}"},
]


@pytest.fixture
def admin(company, tmp_path):
    api = connect(company, build(tmp_path / "shop.db"))
    # The project has a wrong metric already.
    bring(company.admin, {"manifest.json": manifest(old="absent")}, source="shop", approve=True)
    api.call("POST", "imports", {"entries": BY_HAND, "approve": True})
    return api


@pytest.fixture
def check(company, admin):
    api = company.api(company.viewer, read_only=True)

    def send(query="", **change):
        file = SimpleUploadedFile("manifest.json", manifest(old="absent", **change).encode())
        reply = api.client.post(f"/api/v1/files/check?source=shop&{query}", {"files": file})
        assert reply.status_code == 200, reply.content
        return reply.json()

    return send


def harms(found):
    assert found["ok"] == (not found["regressions"])
    return {(each["harm"], each["name"]) for each in found["regressions"]}


def test_it_judges_the_columns_that_the_manifest_will_build(company, admin, check):
    served = live(company)
    question = {"question": "Which statuses?", "sql": "SELECT status FROM main.orders"}
    admin.call("POST", "test-questions", question)

    for schema in ("main", "ci"):
        assert harms(check(schema=schema)) == set()
        assert harms(check(schema=schema, staging=WITH_TAX, revenue="amount - tax", taxes="tax")) == set()
        assert harms(check(schema=schema, taxes="tax")) == {("definition", "taxes")}
    assert harms(check(revenue="amont")) == {("definition", "revenue"), ("entry", "average")}
    assert harms(check(revenue=None)) == {("entry", "average")}
    assert harms(check(staging=STAGING.replace("amount", "amount AS total"), revenue="total")) == set()

    renamed = check(staging=STAGING.replace("status", "status AS state"))
    assert harms(renamed) == {("entry", "paid"), ("entry", "average"), ("test-question", "Which statuses?")}
    assert "- `paid` (owner: `shop-editor`): " in renamed["markdown"]
    assert harms(check(schema="ci", mart="fct_orders")) == harms(renamed)
    assert (live(company), open_proposals(company)) == (served, [])


def test_a_new_conflict_and_a_lost_mark_fail_it(company, check):
    company.publish(live(company)["revenue"].model_copy(update={"expression": "SUM(amount * 2)"}))

    assert harms(check()) == set()
    assert harms(check(revenue="amount * 3")) == {("conflict", "revenue")}
    assert harms(check(marked=None)) >= {("mark", "main.stg_orders.email"), ("mark", "main.orders.email")}


def test_numbers_are_governed_by_what_is_approved(admin, check, tmp_path):
    rule = {"kind": "dictionary", "key": "real", "title": "Real", "topic": "rule", **ON_ORDERS}
    admin.call("POST", "imports", {"entries": [rule | {"required_filter": "id < 3"}], "approve": True})
    admin.call("PUT", "sources/shop/environments/ci", {"schemas": {"main": "ci"}})
    build(tmp_path / "shop.db", "ci", WITH_TAX + " WHERE id > 1")

    change = {"revenue": "amount - tax", "spy": "length(email)", "marked": None}
    with CaptureQueriesContext(connection) as sent:
        found = check("environment=ci", schema="ci", staging=WITH_TAX, **change)

    written = re.findall(r'(?:INSERT INTO|UPDATE|DELETE FROM) "(\w+)"', str(sent.captured_queries))
    assert set(written) - {"governance_token"} == {"governance_auditevent", "governance_auditdetail"}
    assert "| `revenue` | `shop-reviewer` | 30 | 20 | 18 |" in found["markdown"]
    assert "| 15 | 20 | 18 |" in found["markdown"]  # the average, which is built on it
    [spy] = (each["after"] for each in found["figures"] if each["key"] == "spy")
    assert (spy["total"], "sensitive" in spy["error"]) == (None, True)

    build(tmp_path / "shop.db", "ci", mart="fct_orders")
    [renamed] = check("environment=ci", schema="ci", mart="fct_orders")["figures"]
    assert (renamed["after"]["total"], "the rule real" in renamed["after"]["error"]) == (None, True)


def test_the_environment_shows_the_type_of_a_computed_column(admin, check, tmp_path):
    admin.call("PUT", "sources/shop/environments/ci", {"schemas": {"main": "ci"}})
    build(tmp_path / "shop.db", "ci", staging := STAGING.replace("amount", "amount || ' EUR' AS amount"))

    assert ("entry", "revenue") in harms(check("environment=ci", schema="ci", staging=staging))


def test_a_marked_column_can_be_renamed_if_its_mark_goes_with_it(check):
    renamed, dropped = STAGING.replace("AS email", "AS contact"), STAGING.replace("mail AS email,", "")

    assert harms(check(staging=renamed, marked="contact")) == set()
    for staging in (renamed, dropped):  # the mark also protects the raw column
        assert ("entry", "sensitive.shop.main.stg_orders.email") in harms(check(staging=staging, marked=None))


def test_a_dimension_on_a_missing_column_fails_it_once(company, check):
    wrong = [("state", "stats"), ("country", None), ("big", "amont > 10")]

    assert harms(check(dimensions=[("state", "status"), ("amount", None)])) == set()
    assert harms(check(dimensions=wrong)) == {
        ("definition", key) for key in ("orders__state", "orders__country", "big")
    }

    files = {"manifest.json": manifest(old="absent", dimensions=[("state", "status"), *wrong[1:]])}
    bring(company.admin, files, source="shop", approve=True)
    assert harms(check(dimensions=wrong)) == {("definition", "state")}


def test_a_failure_that_an_editor_could_only_flag_is_not_the_next_changes(company, check):
    bring(company.editor, {"manifest.json": manifest(old="absent", revenue="amont")}, source="shop")

    assert "revenue" in live(company)
    assert harms(check(revenue="amont")) == set()


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("ci ci ci ci", "stg stg stg marts"),
        ("ci_stg ci_stg ci_stg ci_marts", "stg stg stg marts"),
        ("ci ci stg ci", "stg stg stg marts"),
        ("stg stg stg finance", "stg stg stg finance"),
        ("ci_stg ci_stg ci_marts ci_marts", "stg stg marts marts"),
        ("ci_stg ci_stg ci_new ci_marts", "stg stg ci_new marts"),
    ],
)
def test_a_model_that_moves_is_told_from_another_target(now, expected):
    def models(schemas):
        return [
            ProjectTable(TableName("db", at, name), name)
            for name, at in zip("abcd", schemas.split(), strict=True)
        ]

    names = production_names(models(now), models("stg stg stg marts"))

    assert [names.get(each.name, each.name).schema for each in models(now)] == expected.split()


def test_an_empty_server_is_refused_and_no_installation_is_opened(tmp_path):
    result = CliRunner().invoke(main, ["import", str(tmp_path), "--check", "--server", ""])

    assert (result.exit_code, "It is empty" in result.output) == (2, True)


def test_a_preview_of_a_metric_on_a_missing_column_fails(admin, tmp_path):
    def preview(**change):
        (path := tmp_path / "manifest.json").write_text(manifest(**change))
        words = ["import", str(path), "--source", "shop", "--workspace", "shop", "--user", "shop-editor"]
        return CliRunner().invoke(main, [*words, "--preview"]).exit_code

    assert (preview(), preview(taxes="tax"), preview(revenue="amont")) == (0, 1, 1)


def test_text_from_the_files_stays_text_and_the_report_fits_a_comment():
    hostile = "` @everyone\n/merge <img src=x> [a](b)"
    regressions = [Regression(harm="entry", name=hostile, owner=hostile, reason=hostile)] * 2000

    report = as_markdown(ChangeCheck(regressions=regressions))

    span = "`` ` @everyone /merge <img src=x> [a](b) ``"
    assert f"\n- {span} (owner: {span}): {span}\n" in report
    assert (len(report) < 65_536, report.endswith(" more.")) == (True, True)
