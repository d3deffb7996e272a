"""Whether a large warehouse stalls anything, as ratios to the usual time of a question.

    python -m benchmarks.large DATA [--tables 100000 | --entries 10000]

DATA holds catalogs/bigquery.jsonl.xz, catalogs/bird.jsonl, entries/bird-terms.jsonl and the questions.
With --tables, that many copies of BIRD's tables are added, each set in a schema of its own. The copies
share their vectors, so that says nothing about the time to load so many.
With --entries, that many copies of BIRD's definitions are imported, each set under titles of its own.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.speed import Row, Server, new_server, questions_of, read_rows
from tests.installation import Installation

ROUNDS = 3
SMALL_SOURCES = 5
PLACES = "north south east west alpine coastal desert forest harbour island".split()  # noqa: SIM905


def report(name: str, milliseconds: float, usual: float) -> None:
    print(f"{name}: {milliseconds:.0f} ms, {milliseconds / usual:.1f} times {usual:.0f} ms", flush=True)


def load_beside_another(large: Server, small: Server, warehouse: Row, questions: list[str]) -> None:
    quiet = [small.timed_ask(question) for question in questions[:200]][30:]
    meanwhile, findable, started = [], None, time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(large.timed_load, [warehouse], [])
        for number, question in enumerate(cycle(questions)):
            if loading.done():
                break
            meanwhile.append(small.timed_ask(question))
            if findable is None and number % 20 == 0 and large.ask(warehouse["tables"][0]["name"])["tables"]:
                findable = time.perf_counter() - started
            time.sleep(0.2)  # or its own requests would be most of the processor time
    seconds = time.perf_counter() - started
    print(f"first load: {loading.result():.0f} processor seconds, with {len(meanwhile)} questions of another")
    print(f"first load: {seconds:.0f} s, and findable by words after {findable or seconds:.0f} s")
    report("another workspace's p95 meanwhile", np.percentile(meanwhile, 95), np.percentile(quiet, 95))


def describe(server: Server, warehouse: Row, table: Row) -> None:
    name = ".".join(f"`{table[part]}`" for part in ("database", "schema", "name") if part in table)
    entry = {
        "kind": "dictionary",
        "topic": "table",
        "key": f"about_{time.time_ns()}",
        "title": f"About {table['name']}",
        "body": "Loaded every night from the vendor's export.",
        "source": warehouse["name"],
        "table": name,
    }
    server.approve([entry])


def stalls(data: Path) -> None:
    [warehouse], birds = (
        read_rows(data / f"catalogs/{name}") for name in ("bigquery.jsonl.xz", "bird.jsonl")
    )
    questions = cycle(questions_of(data, "bigquery"))
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(Path(home))
        with installation.serving():
            large, small = Server(installation), Server(installation)
            small.timed_load(birds[:SMALL_SOURCES], [])
            load_beside_another(large, small, warehouse, questions_of(data, "bird"))
            large.timed_load(birds[:ROUNDS], [])
            usual = usual_time(large, questions)

            approved, other = [], []
            for table, source in zip(warehouse["tables"], birds[:ROUNDS], strict=False):
                describe(large, warehouse, table)
                approved.append(large.timed_ask(next(questions)))
                large.timed_load([], [])
                large.timed_ask(next(questions))
                other.append(large.timed_ask(next(questions), sources=[warehouse["name"], source["name"]]))
            report("first question after an approval", np.median(approved), usual)
            report("first question over other sources", np.median(other), usual)
        started = time.perf_counter()
        with installation.serving():
            print(f"a restart takes {time.perf_counter() - started:.0f} s")
            report("first question after a restart", large.timed_ask(next(questions)), usual)
            print(f"the web process: {large.megabytes():.0f} MB")


def usual_time(server: Server, questions: Iterator[str]) -> float:
    return float(np.median([server.timed_ask(next(questions)) for _ in range(130)][30:]))


def many_tables(data: Path, count: int) -> None:
    birds, questions = read_rows(data / "catalogs/bird.jsonl"), cycle(questions_of(data, "bird")[::5])
    copies = round(count / sum(len(catalog["tables"]) for catalog in birds))
    catalogs = [
        each
        | {"tables": [t | {"schema": f"{each['name']}_{n}"} for n in range(copies) for t in each["tables"]]}
        for each in birds
    ]
    with new_server() as server:
        server.ask("How many?")  # or the first question would also be the process's first
        seconds = server.timed_load(catalogs, [])
        first = server.timed_ask(next(questions))
        tables = sum(len(catalog["tables"]) for catalog in catalogs)
        print(f"{tables} tables take {seconds:.0f} processor seconds")
        report("first question after they are added", first, usual_time(server, questions))
        print(f"the web process: {server.megabytes():.0f} MB")


def copies_of(terms: list[Row]) -> Iterator[Row]:
    for number, place in enumerate(cycle(PLACES)):
        for term in terms:
            yield term | {"key": f"{term['key']}_{number}", "title": f"{place} {term['title']}"}


def many_entries(data: Path, count: int) -> None:
    birds, questions = read_rows(data / "catalogs/bird.jsonl"), cycle(questions_of(data, "bird")[::5])
    entries = copies_of(read_rows(data / "entries/bird-terms.jsonl"))
    with new_server() as server:
        server.timed_load(birds, [])
        server.ask("How many?")
        server.approve(list(islice(entries, count)))
        started = time.perf_counter()
        notices = [notice["code"] for notice in server.ask(next(questions))["notices"]]
        at_once = 1000 * (time.perf_counter() - started)
        server.timed_load([], [])
        embedded, usual = server.timed_ask(next(questions)), usual_time(server, questions)
        report(f"first question after the import, with the notices {notices}", at_once, usual)
        report("first question after the import's jobs", embedded, usual)

        approvals = {
            "a term": lambda _: server.approve([next(entries)]),
            "a table's description": lambda source: describe(server, source, source["tables"][0]),
        }
        for name, approve in approvals.items():
            rounds = []
            for source in birds[:5]:
                started = time.perf_counter()
                approve(source)
                took = 1000 * (time.perf_counter() - started)
                rounds.append([took, server.timed_ask(next(questions)), server.timed_ask(next(questions))])
                server.timed_load([], [])
            took, first, second = np.median(rounds, axis=0)
            report(f"first question after approving {name}, which takes {took:.0f} ms", first, usual)
            report("the question after that", second, usual)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", type=int)
    parser.add_argument("--entries", type=int)
    options = parser.parse_args()
    if options.tables:
        many_tables(options.data, options.tables)
    elif options.entries:
        many_entries(options.data, options.entries)
    else:
        stalls(options.data)


if __name__ == "__main__":
    main()
