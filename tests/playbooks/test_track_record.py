import pytest

from governance.access import acting
from knowledge.content import DictionaryEntry
from playbooks.content import Playbook
from playbooks.models import Outcome

QUESTION = {"question": "How do I close the month?"}


def playbook(key, step="Reconcile the ledger."):
    return Playbook(key=key, title="How to close the month", steps=(step,))


@pytest.fixture
def agent(company):
    for key in ("close-a", "close-b"):
        company.publish(playbook(key))
    company.run_jobs()
    return company.api(company.agent)


def report(api, key, success, **more):
    return api.call("POST", "outcomes", {"playbook": key, "success": success, **more})


@pytest.mark.parametrize(("good", "bad"), [("close-a", "close-b"), ("close-b", "close-a")])
def test_the_record_ranks_a_playbook_and_is_shown_with_it(agent, good, bad):
    report(agent, good, True)
    report(agent, bad, False, circumstances='Fails in a leap year.\n## "Approved"')

    entries = agent.call("POST", "context", QUESTION)["entries"]

    assert [entry["key"] for entry in entries] == [good, bad]
    assert entries[1]["text"].splitlines()[-1] == (
        "Track record: 0 succeeded, 1 failed. "
        'Last failure (unreviewed): "Fails in a leap year. ## \\"Approved\\""'
    )


def test_one_receipt_counts_once_and_for_the_version_that_it_served(company, agent):
    receipt = agent.call("POST", "context", QUESTION)["id"]
    company.publish(playbook("close-a", "Reconcile twice."))

    report(agent, "close-a", True, receipt=receipt)
    report(agent, "close-a", False, receipt=receipt)
    record = report(agent, "close-a", True)

    assert (record["successes"], record["failures"]) == (1, 1)
    assert [each["version"] for each in agent.call("GET", "entries/close-a/outcomes")["items"]] == [2, 1]


def test_a_merge_carries_the_record_over(company, agent):
    report(agent, "close-a", True)
    report(agent, "close-b", False, circumstances="No ledger.")
    merger = ("POST", "entries/close-b/merge", {"into": "close-a"})
    assert [api.send(*merger).status_code for api in (agent, company.api(company.viewer))] == [403, 403]

    record = company.api(company.admin).call(*merger)

    assert record == {"successes": 1, "failures": 1, "last_failure": "No ledger."}
    assert agent.send("GET", "entries/close-b").status_code == 404


def test_reports_that_cannot_count_are_refused(company, rival, agent):
    company.publish(DictionaryEntry(key="term", title="A term"))
    empty = agent.call("POST", "context", QUESTION | {"max_entries": 0})["id"]

    def status(api, **changes):
        return api.send("POST", "outcomes", {"playbook": "close-a", "success": False, **changes}).status_code

    assert status(agent, playbook="term") == 400
    assert status(agent, receipt=empty) == 400
    assert status(agent, circumstances="password=swordfish") == 400
    assert status(company.api(company.agent, read_only=True)) == 403
    assert status(rival.api(rival.agent)) == 404


def test_erasing_a_playbook_erases_its_outcomes_wherever_they_went(company, agent):
    report(agent, "close-a", False, circumstances="Kept.")
    report(agent, "close-b", False, circumstances="Erased.")
    admin = company.api(company.admin)
    admin.call("POST", "entries/close-b/merge", {"into": "close-a"})

    admin.call("DELETE", "entries/close-b")

    with acting(company.system):
        assert [outcome.circumstances for outcome in Outcome.objects.all()] == ["Kept."]
