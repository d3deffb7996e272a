from governance.access import acting
from memory import actions
from memory.models import Memory

TRIVIAL, IMPORTANT = "The dashboard was slow today.", "The orders table stores amounts in cents."


def test_an_unused_trivial_note_goes_in_days_and_a_used_important_one_lasts_months(mind):
    mind.remember(TRIVIAL, importance=1)
    mind.remember(IMPORTANT, importance=5)
    mind.remember(type="fact", key="region", value="EMEA", importance=1)
    for _ in range(3):
        mind.wait(days=1)
        assert mind.texts(query="order amounts") == [IMPORTANT]
    assert mind.texts(archived=True) == []

    mind.wait(days=3)
    assert mind.texts(archived=True) == [TRIVIAL]
    assert mind.served("Was the dashboard slow today?") == []

    mind.wait(days=170)
    assert mind.texts() == [IMPORTANT, "region: EMEA"]
    mind.wait(days=30)
    assert mind.texts() == ["region: EMEA"]


def test_use_alone_slows_fading(mind):
    mind.remember(IMPORTANT)
    for _ in range(3):
        mind.wait(hours=2)
        mind.recall(query="order amounts")
    mind.remember(TRIVIAL)

    mind.wait(days=30)

    assert mind.texts() == [IMPORTANT]


def test_the_workflows_cadence_sets_the_rate(mind, company):
    daily, yearly = mind.agent("monitoring"), mind.agent("audit")
    mind.remember(IMPORTANT, by=yearly, scope="workflow")
    with acting(company.admin) as admin:
        actions.set_cadence(admin, "monitoring", "daily")
        actions.set_cadence(admin, "audit", "yearly")
    mind.remember(IMPORTANT, by=daily, scope="workflow")

    mind.wait(days=4)
    assert mind.texts(daily) == []
    mind.wait(days=800)
    assert mind.texts(yearly) == [IMPORTANT]


def test_noting_an_archived_memory_again_revives_it(mind):
    first = mind.remember(TRIVIAL, importance=1)
    mind.wait(days=10)

    assert mind.remember(TRIVIAL).id == first.id
    assert mind.texts() == [TRIVIAL]


def test_the_expired_and_the_long_archived_are_deleted(mind, company):
    mind.remember(TRIVIAL, importance=1)
    mind.prefer("currency", "EUR", ttl_seconds=60)
    counts = []
    for days in (10, 366):
        mind.wait(days=days)
        with acting(company.system):
            counts.append(Memory.objects.count())

    assert counts == [1, 0]
