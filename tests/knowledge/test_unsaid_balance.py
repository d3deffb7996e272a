from tests.knowledge.test_dimensions import ask, opened
from tests.querying.accounts import metric

LATEST = metric(
    "latest", "orders", "SUM(total)", time_column="placed_at", balance="last", balance_per=["customer_id"]
)


def test_a_balance_that_was_reviewed_elsewhere_has_no_periods_until_it_says_whether_it_carries_forward(
    company, request, tmp_path
):
    api = opened(company, request, tmp_path, entries=[LATEST])
    proposal = company.api(company.editor).call("POST", "proposals", LATEST | {"key": "new"})
    approval = api.send("POST", f"proposals/{proposal['id']}/approve", {"revision": proposal["revision"]})

    assert ask(api, "latest")["rows"] == [[325]]
    assert "carry_forward: true" in ask(api, "latest", grain="month")["detail"]
    assert "carry_forward: true" in approval.json()["detail"]
