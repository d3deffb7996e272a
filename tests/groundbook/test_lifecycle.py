"""An installation through a crash, a backup and a restore, as real processes."""

import socket
from contextlib import suppress

import psutil
import pytest

from groundbook.embedded import Home
from groundbook.embedded.servers import PostgresServer
from suggestions.models import QueryLog, WaitingQueries
from tests.installation import Installation, eventually

TERM = {"kind": "dictionary", "key": "churn", "title": "Churn", "body": "Customers lost in a month."}


def alive(processes, fact="name"):
    """That fact of each process which still runs."""
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(getattr(process, fact)())
    return running


def family(installation):
    supervisor = psutil.Process(installation.process.pid)
    return [supervisor, *supervisor.children(recursive=True)]


def answer(client):
    reply = client.post("context", json={"question": "What is churn?"}).raise_for_status()
    return [entry["key"] for entry in reply.json()["entries"]]


@pytest.mark.system
def test_data_survives_a_crash_and_a_move_and_a_stop_leaves_nothing(tmp_path, postgres_warehouse):
    first = Installation(tmp_path / "a home with spaces" / ("long" * 30))
    with first.serving():
        _, admin = first.new_workspace()
        token = admin.headers["Authorization"].split()[1]
        admin.post("imports", json={"entries": [TERM], "approve": True}).raise_for_status()
        processes = family(first)
        sockets = [each for held in alive(processes, "net_connections") for each in held]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}

        postmaster = int((PostgresServer(Home(first.home)).folder / "postmaster.pid").read_text().split()[0])
        first.process.kill()
        psutil.Process(postmaster).kill()
        eventually(lambda: alive(processes) == ["redis-server"])

    with first.serving():
        assert answer(first.client(token)) == ["churn"]
        first.run("backup", str(tmp_path / "backup.tar"))
        processes += family(first)
    assert first.process.returncode == 0
    assert alive(processes) == []
    assert "not empty" in first.attempt("restore", str(tmp_path / "backup.tar")).stderr

    saved = (tmp_path / "backup.tar").read_bytes()  # a dump's list of contents is not compressed
    assert f"COPY public.{QueryLog._meta.db_table} ".encode() in saved
    assert f"COPY public.{WaitingQueries._meta.db_table} ".encode() not in saved

    superuser, url = postgres_warehouse
    refused = Installation(tmp_path / "external", DATABASE_URL=url).attempt("serve", "--port", "0")
    assert "bypasses row-level security" in refused.stderr

    superuser.execute(f"ALTER DATABASE {superuser.info.dbname} OWNER TO groundbook")
    moved = Installation(tmp_path / "external", DATABASE_URL=url.replace("postgres@", "groundbook@"))
    moved.run("restore", str(tmp_path / "backup.tar"))
    assert "Customers lost in a month." in moved.run("ask", "What is churn?")
    assert (moved.home / "secret-key").read_text() == (first.home / "secret-key").read_text()


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = Installation(tmp_path).attempt("serve", "--port", str(taken.getsockname()[1]))
    assert refused.returncode == 1
    assert "Try another --port" in refused.stderr


def test_a_body_is_taken_up_to_the_limit_however_it_is_sent(live):
    _, admin = live.new_workspace()

    def ask(padding, chunked):
        body = b'{"question": "What is churn?"}' + b" " * padding
        headers = {"Content-Type": "application/json", "X-Request-ID": "mine"}
        return admin.post("context", content=iter([body]) if chunked else body, headers=headers)

    for chunked in (False, True):
        assert ask(2**20, chunked).status_code == 200
        refused = ask(2**21, chunked)
        assert (refused.status_code, refused.headers["X-Request-ID"]) == (413, "mine")
        assert "2 MB" in refused.json()["detail"]
