"""A join is tested on the data at review, after approval, and at each profile."""

import sqlite3
from contextlib import closing

import pytest

from governance.access import acting
from governance.models import Alert
from knowledge.content import DictionaryEntry, Metric
from schema_recall.models import Connection
from tests.groundbook.console.visiting import signed_in, text_of, url

SCRIPT = """
CREATE TABLE orders (id INTEGER, currency TEXT, placed_on DATE, amount INTEGER);
CREATE TABLE rates (currency TEXT, valid_from DATE, valid_to DATE, rate INTEGER);
INSERT INTO orders VALUES (1, 'EUR', '2024-02-01', 100), (2, 'EUR', '2024-02-02', 5);
INSERT INTO rates VALUES ('EUR', '2024-01-01', '2024-02-01', 2), ('EUR', '2024-02-01', '2024-03-01', 3);
"""


def rate_join(until):
    ends = {"table": "orders", "join_columns": ["currency"], "to_table": "rates", "to_columns": ["currency"]}
    within = f"orders.placed_on >= valid_from AND orders.placed_on {until} valid_to"
    return DictionaryEntry(key="rate", title="Rate", topic="join", source="shop", join_filter=within, **ends)


TOUCHING, SOUND = rate_join("<="), rate_join("<")


@pytest.fixture
def warehouse(company, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as connection:
        connection.executescript(SCRIPT)
        settings = {"url": f"sqlite:///{tmp_path / 'shop.db'}", "agent_queries": True, "profile": True}
        company.api(company.admin).call("PUT", "sources/shop/connection", settings)
        company.run_jobs()
        yield connection


def alerts(company):
    company.run_jobs()
    with acting(company.admin):
        return [each.message for each in Alert.objects.filter(entry__key="rate")]


def alerts_after_a_profile(company):
    with acting(company.admin):
        Connection.objects.update(sampled_at=None)
    company.api(company.admin).call("POST", "sources/shop/sync")
    return alerts(company)


def test_the_owner_of_ranges_that_touch_is_alerted_after_approval_and_no_value_is_kept(company, warehouse):
    company.publish(TOUCHING)

    [message] = alerts(company)
    assert "1 key matches 2 rows of rates" in message
    assert "EUR" not in message


def test_each_profile_tests_the_join_again(company, warehouse):
    company.publish(SOUND)
    assert alerts(company) == []

    warehouse.execute("INSERT INTO rates VALUES ('EUR', '2024-01-15', '2024-03-01', 9)")
    assert "2 keys match 4 rows of rates" in alerts_after_a_profile(company)[0]

    warehouse.execute("DELETE FROM rates WHERE rate = 9")
    assert alerts_after_a_profile(company) == []


def reviewed(company, entry):
    client, proposal = signed_in(company.reviewer), company.propose(entry)
    address = url("join-trial", proposal.id)
    assert address in client.get(url("proposal", proposal.id)).content.decode()
    return text_of(client.post(address))


def test_the_reviewer_is_shown_the_first_key_at_fault(company, warehouse):
    assert "The first is currency = EUR, placed_on = 2024-02-01." in reviewed(company, TOUCHING)
    assert "Each row matches at most one" in reviewed(company, SOUND)
    assert "2 rows of orders" in reviewed(company, SOUND.model_copy(update={"cardinality": "one-to-one"}))


def test_a_join_that_could_not_be_run_is_not_called_sound(company, warehouse):
    company.api(company.admin).call("PUT", "sources/shop/connection", {"agent_queries": False})
    assert "It was not tested. Groundbook does not run queries" in reviewed(company, SOUND)


def test_a_metric_that_is_run_over_the_join_is_refused_with_the_key_and_the_count(company, warehouse):
    company.publish(TOUCHING)
    company.publish(Metric(key="usd", title="USD", table="orders", expression="SUM(amount * rates.rate)"))
    agent, asked = company.api(company.agent), {"metrics": ["usd"], "run": True}

    refusal = agent.send("POST", "metrics/query", asked)
    warehouse.execute("UPDATE rates SET valid_to = '2024-01-31' WHERE rate = 2")

    assert refusal.status_code == 400
    assert "rates.currency repeats: 1 key matches 2 rows of rates" in refusal.json()["detail"]
    assert agent.call("POST", "metrics/query", asked)["rows"] == [[315]]
