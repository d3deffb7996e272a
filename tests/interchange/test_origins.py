import subprocess

import pytest

from common.errors import ConflictError, ForbiddenError, NotFoundError
from governance import actions, queries
from governance.access import acting
from governance.models import Alert
from interchange import following
from interchange.commits import commit_of
from interchange.origins import origin_warnings, origins_of
from interchange.queries import export
from knowledge.compiler import MetricRequest
from knowledge.queries import compile_metrics
from tests.interchange.helpers import approve_all, bring, edit, live, open_proposals, outcomes

PAID = ("status = 'paid'",)


def sheet(expression="SUM(amount)", window=""):
    rows = f"Revenue,orders,{expression},,{window}\nDouble,,,{{revenue}} * 2,\nOrders,orders,COUNT(*),,\n"
    return {"kpis.csv": "Metric,Table,Expression,Formula,Filter 2\n" + rows}


def served(company):
    """What each served entry's citation adds."""
    with acting(company.viewer):
        return {each.entry.key: each.divergence for each in queries.servable(company.viewer)}


def alerts(company, reason):
    with acting(company.admin):
        return set(Alert.objects.filter(reason=reason).values_list("entry__key", flat=True))


AGREED = {"revenue": "", "double": "", "orders": ""}


@pytest.fixture
def kpis(shop):
    bring(shop.admin, sheet(), approve=True, commit="a1b2c3")
    return shop


@pytest.mark.parametrize("failing", [sheet("SUM(gone)"), sheet(window="only the last 7 days")])
def test_a_version_is_withheld_while_its_file_cannot_be_imported(kpis, failing):
    preview = bring(kpis.admin, failing, preview=True)
    assert preview.changes_anything
    assert "revenue" in [item.key for item in preview.items if item.withheld]
    assert served(kpis) == AGREED

    bring(kpis.admin, failing)
    assert served(kpis) == {"orders": ""}
    assert alerts(kpis, "broken") == {"revenue", "double"}
    with acting(kpis.viewer), pytest.raises(NotFoundError, match=r"in kpis\.csv .* cannot be imported: \w+"):
        queries.live_version(kpis.viewer, "revenue")
    again = bring(kpis.admin, failing)
    assert not again.changes_anything
    assert [i.was_skipped for report in (preview, again) for i in report.items if i.key == "revenue"] == [
        False,
        True,
    ]

    bring(kpis.admin, sheet())
    assert served(kpis) == AGREED
    assert alerts(kpis, "broken") == set()


def test_it_stays_withheld_until_the_new_definition_is_approved(kpis):
    bring(kpis.admin, sheet("SUM(gone)"))
    with acting(kpis.admin):
        actions.renew(kpis.admin, ["revenue"])
    edit(kpis, "revenue", synonyms=("sales",))
    for _ in range(2):
        bring(kpis.admin, sheet("SUM(amount) / 100"))
        assert set(served(kpis)) == {"orders"}
    approve_all(kpis)
    assert served(kpis) == AGREED


@pytest.mark.parametrize("served_before", [False, True])
def test_an_outdated_proposal_is_withheld_when_it_is_approved(shop, served_before):
    if served_before:
        bring(shop.admin, sheet(), approve=True)
    bring(shop.admin, sheet("SUM(amount) / 100"))
    bring(shop.admin, sheet("SUM(gone)"))
    approve_all(shop)
    assert set(served(shop)) == {"orders"}


def test_removing_it_from_the_file_does_not_release_it(kpis):
    bring(kpis.admin, sheet("SUM(gone)"))
    bring(kpis.editor, {"kpis.csv": "Metric,Table,Expression\nOrders,orders,COUNT(*)\n"})
    assert set(served(kpis)) == {"orders"}


def test_a_definition_written_in_its_place_is_served_and_flagged(kpis):
    bring(kpis.admin, sheet(window="only paid orders"))
    edit(kpis, "revenue", filters=PAID)
    report = bring(kpis.admin, sheet(window="only paid orders"))
    assert served(kpis)["revenue"].endswith("has a version that cannot be imported")
    assert not any(item.withheld for item in report.items if item.key == "revenue")


@pytest.fixture
def owned(kpis):
    """The editor has no say in these entries."""
    with acting(kpis.admin):
        for key in ("revenue", "double"):
            actions.transfer(kpis.admin, key, kpis.reviewer.member.name)
    return kpis


def test_an_editors_merge_job_withholds_and_releases_what_an_admin_first_imported(owned):
    bring(owned.editor, sheet("SUM(gone)"))
    assert set(served(owned)) == {"orders"}
    bring(owned.editor, sheet())
    assert served(owned) == AGREED

    bring(owned.editor, sheet("SUM(gone)"))
    bring(owned.editor, sheet("SUM(amount) / 100"))
    assert set(served(owned)) == {"orders"}
    approve_all(owned)
    assert served(owned) == AGREED


def test_an_agent_only_flags_and_another_editors_old_copy_releases_nothing(owned):
    report = bring(owned.agent, sheet("SUM(gone)"))
    assert "still served: revenue" in report.notes[-1]
    assert "revenue" in alerts(owned, "diverged")
    assert "cannot be imported" in served(owned)["revenue"]

    bring(owned.admin, sheet("SUM(gone)"))
    bring(owned.editor, sheet("SUM(gone)"))
    assert "stay withheld" in bring(owned.editor, sheet()).notes[-1]
    assert "revenue" not in served(owned)


def test_a_removal_is_flagged_until_a_reviewer_decides(kpis):
    without_orders = {"kpis.csv": sheet()["kpis.csv"].partition("Orders,")[0]}
    bring(kpis.editor, without_orders)
    with acting(kpis.editor):
        actions.withdraw(kpis.editor, open_proposals(kpis)[0].id)
    assert (served(kpis)["orders"], alerts(kpis, "diverged")) == ("removed from sheet:kpis", {"orders"})

    bring(kpis.editor, without_orders)
    [proposal] = open_proposals(kpis)
    with acting(kpis.admin):
        actions.reject(kpis.admin, proposal.id, proposal.head.number)
    assert served(kpis) == AGREED
    assert not bring(kpis.editor, without_orders).changes_anything


@pytest.mark.parametrize("commit", [None, "a1b2c3"])
def test_an_export_is_a_source_of_truth_only_when_it_is_kept_in_git(kpis, commit):
    with acting(kpis.admin):
        files = export(kpis.admin, "csv").files
    bring(kpis.admin, files, approve=True, commit=commit)
    edit(kpis, "revenue", expression="SUM(amount) / 2")
    bring(
        kpis.admin, {"kpis.csv": sheet("SUM(amount) / 2")["kpis.csv"].partition("Orders,")[0]}, approve=True
    )

    bring(kpis.admin, files, approve=True)  # a later upload by hand does not change which it is
    notes = served(kpis)
    assert (bool(notes["revenue"]), "orders" in notes) == (bool(commit), bool(commit))
    assert not bring(kpis.admin, files, approve=True, commit=commit).changes_anything


def test_the_editor_who_imported_it_withholds_it(shop):
    bring(shop.editor, sheet())
    approve_all(shop)
    bring(shop.editor, sheet("SUM(gone)"))
    assert set(served(shop)) == {"orders"}


@pytest.mark.parametrize("change", [{"expression": "SUM(amount) / 2"}, {"filters": PAID}])
def test_an_edit_is_flagged_until_the_files_version_is_restored(kpis, change):
    [name] = change
    with acting(kpis.editor):
        draft = live(kpis)["revenue"].model_copy(update=change)
        assert [each.field for each in origin_warnings(kpis.editor, [draft])["revenue"]] == [name]
    edit(kpis, "revenue", synonyms=("sales",), **change)
    with acting(kpis.viewer):
        cited = compile_metrics(kpis.viewer, MetricRequest(metrics=["double"])).definitions
    assert [each.divergence for each in cited] == [
        "depends on revenue, which is not what its file says",
        f"differs from sheet:kpis in {name}",
    ]
    assert alerts(kpis, "diverged") == {"revenue"}
    for _ in range(2):
        report = bring(kpis.admin, sheet(), approve=True)
        assert [(i.key, i.differs) for i in report.items if i.outcome == "differing"] == [
            ("revenue", (name,))
        ]

    with acting(kpis.editor):
        proposal = following.restore(kpis.editor, "revenue")
        assert following.restore(kpis.editor, "revenue") == proposal
    with acting(kpis.reviewer):
        actions.approve(kpis.reviewer, proposal.id, proposal.head.number)
    assert served(kpis) == AGREED
    assert alerts(kpis, "diverged") == set()
    assert live(kpis)["revenue"].synonyms == ("sales",)


def test_the_two_also_agree_when_the_file_follows_or_wins(kpis):
    edit(kpis, "revenue", expression="SUM(amount) / 2")
    edit(kpis, "orders", filters=PAID)
    bring(kpis.admin, sheet("SUM(amount) / 2"), approve=True)
    assert [key for key, note in served(kpis).items() if note] == ["orders"]
    bring(kpis.admin, sheet("SUM(amount) / 2"), approve=True, overwrite=True)
    assert served(kpis) == AGREED


def test_a_conflict_is_new_once_and_restores_the_files_latest(kpis):
    edit(kpis, "revenue", expression="SUM(amount) / 2")
    reports = [bring(kpis.admin, sheet("SUM(amount) / 3"), approve=True) for _ in range(2)]
    assert [report.items[0].new_conflicts for report in reports] == [("expression",), ()]
    with acting(kpis.editor), pytest.raises(ForbiddenError):
        following.restore(kpis.editor, "revenue", approve=True)
    with acting(kpis.admin):
        with pytest.raises(ConflictError, match="changed meanwhile"):
            following.restore(kpis.admin, "revenue", approve=True, seen="v0-0")
        following.restore(kpis.admin, "revenue", approve=True)
    assert live(kpis)["revenue"].expression == "SUM(amount) / 3"
    assert set(outcomes(bring(kpis.admin, sheet("SUM(amount) / 3"))).values()) == {"unchanged"}


def test_a_change_that_waits_or_is_left_out_shows_in_the_citation(kpis):
    without_orders = {"kpis.csv": sheet("SUM(amount) / 3")["kpis.csv"].partition("Orders,")[0]}
    bring(kpis.admin, without_orders, exclude=["revenue"])
    assert [each.entry.key for each in open_proposals(kpis)] == ["orders"]
    notes = served(kpis)
    assert (notes["revenue"].split()[-1], notes["orders"].split()[0]) == ("expression", "removed")

    bring(kpis.admin, sheet("SUM(amount) / 3"), include=["revenue"])
    assert {key for key, note in served(kpis).items() if note} == {"revenue", "double"}
    approve_all(kpis)
    assert served(kpis) == AGREED


def test_a_detached_entry_is_left_alone(kpis):
    edit(kpis, "orders", filters=PAID)
    with acting(kpis.viewer), pytest.raises(ForbiddenError):
        following.detach(kpis.viewer, "orders")
    with acting(kpis.admin):
        following.detach(kpis.admin, "orders")
    bring(kpis.admin, sheet(), approve=True, overwrite=True)
    bring(kpis.admin, {"kpis.csv": sheet()["kpis.csv"].partition("Orders,")[0]}, approve=True)
    assert served(kpis) == AGREED
    assert live(kpis)["orders"].filters == PAID


def test_what_is_built_on_a_detached_entry_still_follows_the_file(kpis):
    with acting(kpis.admin):
        following.detach(kpis.admin, "revenue")
    bring(kpis.admin, {"kpis.csv": sheet()["kpis.csv"].replace("* 2", "* 3")}, approve=True)
    assert served(kpis) == AGREED
    assert live(kpis)["double"].formula == "{revenue} * 3"


def test_an_entry_is_retired_when_its_last_origin_drops_it(company):
    both, one = "Term,Definition\nChurn,Left\nLead,Asked\n", "Term,Definition\nLead,Asked\n"
    for name, text in (("a.csv", both), ("b.csv", both), ("a.csv", one)):
        bring(company.admin, {name: text}, approve=True)
    assert served(company) == {"churn": "", "lead": ""}
    bring(company.admin, {"b.csv": one}, approve=True)
    assert served(company) == {"lead": ""}


def test_an_entry_names_its_file_and_latest_commit(kpis):
    bring(kpis.admin, sheet(), commit="d4e5f6")
    with acting(kpis.viewer):
        [origin] = origins_of(kpis.viewer, live(kpis)["revenue"])
    assert (origin.origin.partition(":")[2], origin.file, origin.commit) == ("kpis", "kpis.csv", "d4e5f6")


def test_the_commit_is_the_checkouts(tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout.strip()

    (tmp_path / "target").mkdir()
    for name in ("dbt_project.yml", "target/manifest.json", "loose.csv"):
        (tmp_path / name).write_text("{}")
    git("init")
    git("add", "dbt_project.yml")
    git("commit", "--message", "Start")
    head = git("rev-parse", "HEAD")
    paths = [tmp_path / name for name in ("", "target", "target/manifest.json", "loose.csv")]
    assert [commit_of(path) for path in paths] == [head, head, head, ""]
    (tmp_path / "dbt_project.yml").write_text("name: shop")
    assert commit_of(paths[2]) == f"{head}-dirty"
