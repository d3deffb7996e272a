"""A real MariaDB server for the tests, on a private socket."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pymysql
import pytest
from pymysql.constants import CLIENT

START_SECONDS = 60
# Debian keeps the server in /usr/sbin, which is not on an ordinary user's PATH.
SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])


@dataclass(frozen=True)
class MySql:
    socket: Path
    database: str = ""

    @property
    def url(self):
        return f"mysql+pymysql://root@localhost/{self.database}?unix_socket={self.socket}"

    def connect(self):
        return pymysql.connect(
            unix_socket=str(self.socket),
            user="root",
            database=self.database or None,
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
        )

    def run(self, script):
        """Run one statement or several, and give the rows of the last."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(script)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    @contextmanager
    def new_database(self):
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.run(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        try:
            yield replace(self, database=name)
        finally:
            self.run(f"DROP DATABASE {name}")


def _program(name):
    if found := shutil.which(name, path=SEARCH_PATH):
        return found
    reason = f"{name} is not installed (on Debian: apt-get install mariadb-server-core)"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def _wait_until_ready(server, process, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if log.exists() and "ready for connections" in log.read_text():
            return server
        time.sleep(0.05)
    pytest.fail(f"MariaDB did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def mysql_server():
    install, daemon = _program("mariadb-install-db"), _program("mariadbd")
    # pytest's own temporary folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="mysql-") as name:
        folder = Path(name)
        socket, log = folder / "socket", folder / "server.log"
        options = [
            "--no-defaults",
            f"--datadir={folder / 'data'}",
            f"--user={getpass.getuser()}",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        subprocess.run(
            [install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        command = [daemon, *options, "--skip-networking", f"--socket={socket}", f"--log-error={log}"]
        with subprocess.Popen(command) as process:
            try:
                yield _wait_until_ready(MySql(socket), process, log)
            finally:
                process.terminate()


@pytest.fixture
def mysql(mysql_server):
    """An empty database."""
    with mysql_server.new_database() as database:
        yield database
