"""A team's checkout, warehouse and Groundbook workspace, and the things that the team does with them."""

import os
import shutil
import subprocess
from pathlib import Path

import duckdb

from tests.installation import eventually

DBT = os.environ.get("DBT", "")
REFUSED = None


class Team:
    def __init__(self, folder, installation):
        self.folder, self.project, self.installation = folder, folder / "project", installation
        self.workspace, self.api = installation.new_workspace()
        self.admin_token = self.api.headers["Authorization"].split()[-1]
        reader = {"member": f"{self.workspace}-admin", "agent": "ci", "read_only": True}
        self.reader_token = self.call("POST", "tokens", reader)["token"]
        shutil.copytree(Path(__file__).with_name("project"), self.project)
        (folder / "dev").mkdir()
        (self.project / ".gitignore").write_text("target\nlogs\n.user.yml\n")
        self.git("init")

    def git(self, *words):
        return self._run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "Change the project")
        return self.git("rev-parse", "HEAD")

    def dbt(self, *words):
        self._run(DBT, *words)

    def change(self, name, old, new):
        path = self.project / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def check(self, *options):
        """Run the pull request's job."""
        return self.send(self.reader_token, "--source", "bakery", "--check", *options)

    def merge(self):
        """Run the merge job, and return what it printed."""
        done = self.send(self.admin_token, "--source", "bakery", "--sync", "--approve", "--yes")
        assert done.returncode == 0, done.stdout + done.stderr
        self.settle()
        return done.stdout

    def send(self, token, *options):
        """Import the manifest from a machine that has nothing of the server's but its address."""
        words = ["import", str(self.project / "target/manifest.json"), "--server", self.installation.url]
        home = self.folder / "no-home"
        variables = {"GROUNDBOOK_TOKEN": token, "GROUNDBOOK_HOME": str(home), "no_proxy": "127.0.0.1"}
        done = subprocess.run(
            [*self.installation.command, *words, *options],
            env=self.installation.environment | variables,
            capture_output=True,
            text=True,
        )
        assert not home.exists()
        return done

    def call(self, method, route, body=None):
        reply = self.api.request(method, route, json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def settle(self):
        eventually(lambda: not self.call("GET", "status")["pending_jobs"])

    def run(self, sql, **more):
        return self.api.post("sql/run", json={"source": "bakery", "sql": sql, **more})

    def rows(self, sql, **more):
        """Return a query's rows, or REFUSED."""
        reply = self.run(sql, **more)
        assert reply.status_code < 500, reply.text
        return reply.json()["rows"] if reply.is_success else REFUSED

    def served(self, keys, **more):
        """Return each metric's number, or REFUSED."""
        numbers = {}
        for key in keys:
            reply = self.api.post("metrics/query", json={"metrics": [key], "run": True, **more})
            assert reply.status_code < 500, reply.text
            numbers[key] = float(reply.json()["rows"][0][0]) if reply.is_success else REFUSED
        return numbers

    def figures(self, queries):
        """Return what these queries give when they are run on the seeds, without dbt or Groundbook."""
        with duckdb.connect() as seeds:
            seeds.read_csv(self.project / "seeds/raw_orders.csv").create("seeded")
            return {key: float(seeds.sql(sql).fetchall()[0][0]) for key, sql in queries.items()}

    def _run(self, *words):
        done = subprocess.run(words, cwd=self.project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()
