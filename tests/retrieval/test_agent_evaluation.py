import shlex
import sys

import pytest
from click.testing import CliRunner

from groundbook.cli import main
from retrieval.evaluation.agents import AgentFailedError, CommandAgent
from retrieval.evaluation.rows import difference
from tests.querying.test_running import REVENUE, connect, create

# It follows a definition if it is given one.
AGENT = """
import json, sys
task = json.load(sys.stdin)
assert task["dialect"] == "sqlite" and "orders (id INTEGER" in task["schema"]
if "customers" in task["question"]:
    print("SELECT count(*) AS n FROM customers")
elif "refunds" in task["question"]:
    sys.exit("No idea.")
else:
    paid = "WHERE status = 'paid'" if "status = 'paid'" in (task["context"] or "") else ""
    print(f"Here it is:\\n```sql\\nSELECT sum(total) FROM orders {paid}\\n```")
"""
QUESTIONS = {
    "What is our revenue?": "SELECT sum(total) FROM orders WHERE status = 'paid'",
    "How many customers are there?": "SELECT count(id) FROM customers",
    "How many refunds are there?": "SELECT count(*) FROM refunds",
}


def test_an_agent_is_judged_by_its_rows_with_and_without_context(company, request, tmp_path):
    admin = connect(company, create("sqlite", request, tmp_path), REVENUE)
    (tmp_path / "my agent.py").write_text(AGENT)
    words = [
        "evaluate",
        "--workspace",
        "shop",
        "--agent",
        shlex.join([sys.executable, f"{tmp_path}/my agent.py"]),
    ]
    assert "No test question has its right SQL" in CliRunner().invoke(main, words).output
    added = [
        admin.call("POST", "test-questions", {"question": q, "sql": sql}) for q, sql in QUESTIONS.items()
    ]
    assert added[0]["expected"] == ["shop.orders"]
    assert (
        admin.send("POST", "test-questions", {"question": "Q?", "sql": "SELECT x FROM orders"}).status_code
        == 400
    )

    result = CliRunner().invoke(main, words)

    assert result.output.splitlines() == [
        "MISSED without context 'What is our revenue?': it gives [35] in place of [30]",
        "    SELECT sum(total) FROM orders",
        "MISSED with context 'How many refunds are there?': The agent ended with status 1. No idea.",
        "MISSED without context 'How many refunds are there?': The agent ended with status 1. No idea.",
        "With context     2 of 3 (67%)",
        "Without context  1 of 3 (33%)",
    ]
    assert (result.exit_code, CliRunner().invoke(main, [*words, "--min-passed", "60"]).exit_code) == (1, 0)
    assert "names no program" in CliRunner().invoke(main, [*words[:-1], f"{tmp_path}/absent"]).output


def test_an_agent_that_hangs_is_ended():
    with pytest.raises(AgentFailedError, match="within 1 seconds"):
        CommandAgent(["sh", "-c", "sleep 600; true"], 1)({})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([[0.30000000000000004, "b"], [2.0, "a"]], ""),
        ([["a", 0.3], ["b", 2]], "it gives ['a', 0.3] in place of ['a', 2]"),
        ([["a", "2"], ["b", 0.3]], "it gives ['a', '2'] in place of ['a', 2]"),
        ([["a", 2], ["b", 0.3], ["b", 0.3]], "it gives 3 rows, not 2"),
        ([["a"], ["b"]], "it gives 1 column, not 2"),
    ],
)
def test_rows_are_compared_in_any_order(given, expected):
    assert difference(given, [["a", 2], ["b", 0.3]]) == expected
