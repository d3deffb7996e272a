"""The example workflows' own commands, on a machine that has no installation, against a running server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from groundbook.cli import main
from tests.installation import eventually
from tests.interchange.pull_requests import WITH_TAX, build, manifest

EXAMPLES = Path(__file__).parents[2] / "examples" / "ci"


def groundbook_step(workflow, job):
    """Return the job's Groundbook command, and the variables that the workflow gives it."""
    if "jobs" not in workflow:
        [command] = (line for line in workflow[job]["script"] if "groundbook import" in line)
        return command, workflow["variables"]
    [step] = (each for each in workflow["jobs"][job]["steps"] if "groundbook import" in each.get("run", ""))
    return step["run"], workflow["env"] | step["env"]


@pytest.mark.parametrize("name", ["github-actions.yml", "gitlab-ci.yml"])
def test_a_pull_request_is_checked_and_then_merged(name, live, tmp_path):
    workspace, admin = live.new_workspace()
    warehouse, workflow = tmp_path / "shop.db", yaml.safe_load((EXAMPLES / name).read_text())
    admin.put("sources/shop/connection", json={"url": build(warehouse), "agent_queries": True})
    eventually(lambda: admin.get("sources/shop").json()["tables"])
    given = {
        "GROUNDBOOK_SERVER": live.url,
        "GROUNDBOOK_READ_TOKEN": live.run("token", "add", workspace, f"{workspace}-admin", "--read-only"),
        "GROUNDBOOK_IMPORT_TOKEN": admin.headers["Authorization"].removeprefix("Bearer "),
        **dict.fromkeys(("GITHUB_SHA", "CI_COMMIT_SHA"), "1a2b3c"),
        "HOME": str(tmp_path / "home"),
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    }
    (tmp_path / "target").mkdir()

    def environment(*words):
        remote = ["--server", live.url, "--token", given["GROUNDBOOK_IMPORT_TOKEN"]]
        result = CliRunner().invoke(main, ["environment", *words, *remote])
        assert result.exit_code == 0, result.output
        return [each["name"] for each in admin.get("sources/shop/environments").json()["items"]]

    def run(job, **change):
        (tmp_path / "target" / "manifest.json").write_text(manifest(**change))
        command, variables = groundbook_step(workflow, job)
        filled = {
            k: given[v.strip("${} ").split(".")[1]] if "${{" in v else v
            for k, v in variables.items()
            if "PACKAGE" not in k
        }
        words = ["bash", "-eo", "pipefail", "-c", command]
        done = subprocess.run(words, cwd=tmp_path, env=given | filled, capture_output=True, text=True)
        assert not done.stderr
        return done.returncode

    def revenue():
        return admin.post("metrics/query", json={"metrics": ["revenue"], "run": True}).json()["rows"]

    assert (run("import"), revenue()) == (0, [[70]])

    assert environment("add", "shop", "ci", "--schema", "main=ci") == ["ci"]
    build(warehouse, "ci", WITH_TAX)
    change = {"staging": WITH_TAX, "revenue": "amount - tax"}
    assert run("check", schema="ci", wrong="absent", **change) == 1
    assert run("check", schema="ci", **change) == 0
    assert "| 70 | 70 | 63 |" in (tmp_path / "groundbook.md").read_text()
    assert revenue() == [[70]]

    build(warehouse, staging=WITH_TAX)
    assert (run("import", **change), revenue()) == (0, [[63]])
    assert environment("remove", "shop", "ci") == []
    assert not (tmp_path / "home").exists()
