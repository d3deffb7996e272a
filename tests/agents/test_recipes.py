"""The recipes in examples/ against a running server. `make test-agents` installs their frameworks."""

import json
import os
import subprocess

import pytest

from tests.installation import eventually
from tests.knowledge.test_dimensions import ENTRIES, SCRIPT

PYTHON = os.environ.get("AGENTS_PYTHON")

pytestmark = [pytest.mark.system, pytest.mark.skipif(not PYTHON, reason="`make test-agents` runs these")]


@pytest.mark.parametrize("framework", ["pydantic-ai", "langchain"])
def test_an_agent_gets_a_context_and_runs_an_approved_metric(framework, live, postgres_warehouse):
    warehouse, url = postgres_warehouse
    warehouse.execute(SCRIPT)
    name, admin = live.new_workspace()
    admin.put("sources/shop/connection", json={"url": url, "agent_queries": True}).raise_for_status()
    eventually(lambda: not admin.get("status").json()["pending_jobs"])
    admin.post("imports", json={"entries": ENTRIES, "approve": True}).raise_for_status()
    eventually(lambda: not admin.get("status").json()["pending_jobs"])
    token = admin.post("tokens", json={"member": f"{name}-admin", "agent": framework}).json()["token"]

    done = subprocess.run(
        [PYTHON, "-m", "tests.agents.scripted", framework],
        env={"GROUNDBOOK_URL": live.url, "GROUNDBOOK_TOKEN": token},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    instructions, context, refusal, result = json.loads(done.stdout)
    assert "MEASURE(key)" in instructions
    assert "size_band" in json.loads(context)["text"]
    assert "Did you mean revenue" in refusal
    assert json.loads(result)["rows"] == [["small", 25], ["medium", 300], ["large", 900]]
    assert [each["origin"] for each in json.loads(result)["provenance"]] == ["group", "approved"]
