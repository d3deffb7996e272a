"""How long a question takes over HTTP, as a ratio to a peer's look-up, and how many are answered a second.

    python -m benchmarks.speed DATA [--peer-python PYTHON]

DATA holds catalogs/bird.jsonl, entries/bird-terms.jsonl and questions/bird.jsonl. The server and the peer
take turns on each question, so that whatever else the machine is doing slows them alike. No question is
timed twice, so none finds its own words in a cache.
"""

import argparse
import http.client
import json
import lzma
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psutil

from tests.installation import Installation

Row = dict[str, Any]

LIMITS = {"max_tables": 5, "token_budget": 8000}
CLIENTS = 8
WARM_UP = 30
LOAD_SECONDS = 20  # before several clients are timed, so that the second process has started

# Runs under the peer's own Python. For each question it reads, it prints the milliseconds of one look-up.
PEER = """
import json, runpy, sys, time
search = runpy.run_path(sys.argv[1])["build"]([json.loads(line) for line in open(sys.argv[2])])
for line in sys.stdin:
    started = time.perf_counter()
    search(json.loads(line), 5)
    print(1000 * (time.perf_counter() - started), flush=True)
"""


def read_rows(path: Path) -> list[Row]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def questions_of(data: Path, suite: str) -> list[str]:
    return [row["question"] for row in read_rows(data / f"questions/{suite}.jsonl")]


class Server:
    """A workspace in a running installation."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        name, self.admin = installation.new_workspace()
        self.admin.timeout = 3600
        self.token = installation.run("token", "add", name, f"{name}-admin", "--agent", "benchmark")

    def timed_load(self, catalogs: list[Row], entries: list[Row]) -> float:
        """Seconds of processor time in all the installation's processes, until every job is done."""
        started = self.processor_seconds()
        for catalog in catalogs:
            self.admin.put(f"sources/{catalog['name']}/catalog", json=catalog).raise_for_status()
        self.approve(entries)
        while self.admin.get("status").json()["pending_jobs"]:
            time.sleep(0.25)
        return self.processor_seconds() - started

    def approve(self, entries: list[Row]) -> None:
        for start in range(0, len(entries), 5_000):
            batch = {"entries": entries[start : start + 5_000], "approve": True}
            self.admin.post("imports", json=batch).raise_for_status()

    def ask(self, question: str, **options: Any) -> Row:
        connection = http.client.HTTPConnection(urlsplit(self.installation.url).netloc, timeout=600)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        body = json.dumps({"question": question, **LIMITS, **options})
        with closing(connection):
            connection.request("POST", "/api/v1/context", body, headers)
            return json.load(connection.getresponse())

    def timed_ask(self, question: str, **options: Any) -> float:
        """Milliseconds, on a new connection, with authentication and the receipt."""
        started = time.perf_counter()
        reply = self.ask(question, **options)
        if any(notice["code"] in ("timed-out", "words-only", "not-indexed") for notice in reply["notices"]):
            raise SystemExit(f"A degraded answer would flatter the figures: {reply['notices']}")
        return 1000 * (time.perf_counter() - started)

    def requests_a_second(self, questions: list[str], clients: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(self.timed_ask, questions))
        return len(questions) / (time.perf_counter() - started)

    def megabytes(self, module: str = "groundbook.web.server") -> float:
        """Return the memory of that process, or 0 while it is not running."""
        return sum(each.memory_info().rss for each in self._processes() if module in each.cmdline()) / 2**20

    def processor_seconds(self) -> float:
        times = (each.cpu_times() for each in self._processes())
        return sum(sum(each[:4]) for each in times)

    def _processes(self) -> list[psutil.Process]:
        return psutil.Process(self.installation.process.pid).children(recursive=True)


@contextmanager
def new_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as home, Installation(Path(home)).serving() as installation:
        yield Server(installation)


class Peer:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def timed_ask(self, question: str) -> float:
        print(json.dumps(question), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def processor_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:4])


@contextmanager
def peer(python: str, data: Path) -> Iterator[Peer]:
    words = [python, "-c", PEER, data / "peers/vanna_peer.py", data / "catalogs/bird.jsonl"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Peer(process)


def compare(contenders: dict[str, Peer | Server], questions: list[str]) -> None:
    """Processor time is given too: on a busy machine, each round trip to PostgreSQL waits for its turn."""

    def take_turns(asked: list[str]) -> list[list[float]]:
        return [[each.timed_ask(question) for each in contenders.values()] for question in asked]

    take_turns(questions[:WARM_UP])
    started = [each.processor_seconds() for each in contenders.values()]
    times = np.array(take_turns(questions[WARM_UP:]))
    used = np.array([each.processor_seconds() for each in contenders.values()]) - started
    figures = np.column_stack([*np.percentile(times, [50, 95], axis=0), 1000 * used / len(times)])
    print(f"{'ms':8}{'median':>10}{'p95':>10}{'processor':>10}   times the first line")
    for place, (name, row) in enumerate(zip(contenders, figures, strict=True)):
        ratios = (row / figures[0]).round(2) if place else ""
        print(f"{name:8}" + "".join(f"{figure:10.1f}" for figure in row), " ", ratios, flush=True)


def throughput(server: Server, alone: list[str], warming: list[str], together: list[str]) -> None:
    print(f"1 client: {server.requests_a_second(alone, 1):.0f} requests a second", flush=True)
    started = time.perf_counter()
    while time.perf_counter() - started < LOAD_SECONDS:
        server.requests_a_second(warming, CLIENTS)
    used, rate = server.processor_seconds(), server.requests_a_second(together, CLIENTS)
    cores = (server.processor_seconds() - used) * rate / len(together)
    print(f"{CLIENTS} clients: {rate:.0f} requests a second, on {cores:.1f} cores")
    second = server.megabytes("groundbook.web.second_server")
    print(f"the web process: {server.megabytes():.0f} MB; the second process: {second:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", help="a Python that has what DATA/peers/vanna_peer.py needs")
    options = parser.parse_args()
    questions = questions_of(options.data, "bird")
    catalogs = read_rows(options.data / "catalogs/bird.jsonl")
    entries = read_rows(options.data / "entries/bird-terms.jsonl")

    with ExitStack() as running:
        contenders: dict[str, Peer | Server] = {}
        if options.peer_python:
            contenders["Vanna"] = running.enter_context(peer(options.peer_python, options.data))
        contenders["ours"] = server = running.enter_context(new_server())
        first, again = server.timed_load(catalogs, []), server.timed_load(catalogs, [])
        tables = sum(len(catalog["tables"]) for catalog in catalogs)
        print(f"{tables} tables take {first:.1f} processor seconds; unchanged, {again / first:.1%} of that")
        compare(contenders, questions[0::5])
        print(f"{len(entries)} entries take {server.timed_load([], entries):.1f} processor seconds")
        compare(contenders, questions[1::5])
        throughput(server, questions[2::5], questions[3::5][:50], questions[4::5])


if __name__ == "__main__":
    main()
