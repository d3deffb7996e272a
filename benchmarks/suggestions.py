"""What is suggested from real files, and how mining grows with a log. Each runs a throwaway installation."""

import json
import os
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
import django

from benchmarks.import_scaling import new_admin

if TYPE_CHECKING:
    from governance.access import Actor

FILE = click.Path(exists=True, path_type=Path)
BATCH = 10_000


@contextmanager
def throwaway() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(GROUNDBOOK_HOME=home, DJANGO_SETTINGS_MODULE="groundbook.settings")
        django.setup()
        from groundbook.cli.base import installation

        with installation():
            yield


def drafted(admin: "Actor") -> list[str]:
    from governance.access import acting
    from governance.models import Source
    from suggestions import actions, queries

    with acting(admin):
        for source in Source.objects.all():
            actions.draft_suggestions(admin, source.id)
        return [
            f"{each.row.type}: {each.content.title}. {each.computation or each.content.body} "
            f"{each.row.evidence.summary} " + " ".join(each.row.evidence.cautions)
            for each in queries.inbox(admin)
        ]


def send(admin: "Actor", source: str, log: list[str]) -> None:
    from governance.access import acting
    from schema_recall.usage.log_entries import LogEntry
    from suggestions.actions.logs import add_query_log, read_waiting_queries

    with acting(admin):
        added = add_query_log(admin, source, [LogEntry(sql) for sql in log], suggest=True)
    read_waiting_queries(admin, added.id)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--log", "logs", type=(FILE, FILE), multiple=True, help="Catalogs and a log, as JSON Lines.")
@click.option("--files", "folders", type=FILE, multiple=True, help="A dbt project, or DDL with views.")
def first(logs: list[tuple[Path, Path]], folders: list[Path]) -> None:
    """Print the first twenty suggestions from each input, for someone to judge."""
    with throwaway():
        from governance.access import acting
        from interchange.actions import import_files
        from interchange.files import read_path
        from interchange.reading import Options
        from schema_recall.actions import put_catalog_json

        admins = {}
        for number, (catalogs, log) in enumerate(logs):
            admin = admins[log] = new_admin(f"log{number}")
            rows = [json.loads(line) for line in log.read_text().splitlines()]
            for line in catalogs.read_text().splitlines():
                name = json.loads(line)["name"]
                with acting(admin):
                    put_catalog_json(admin, name, line.encode())
                send(admin, name, [row["sql"] for row in rows if row["source"] == name])
        for number, folder in enumerate(folders):
            admins[folder] = new_admin(f"files{number}")
            with acting(admins[folder]) as admin:
                import_files(admin, read_path(folder), Options())
        for path, admin in admins.items():
            lines = drafted(admin)
            print(f"{path.name}: {len(lines)} suggestions", *lines[:20], sep="\n  ")


def made_up_log(size: int, chance: random.Random) -> list[str]:
    """One query in four is a one-off, and the others are 500 dashboards with changing dates."""

    def query() -> str:
        table = f"t{chance.randrange(100)}"
        if chance.random() < 0.25:
            return f"SELECT SUM(amount) FROM {table} WHERE amount > {chance.randrange(10**6)}"
        measure = f"SUM(amount * {chance.randint(1, 5)}) AS sales_{table}"
        return f"SELECT day, {measure} FROM {table} WHERE day >= '2024-0{chance.randint(1, 4)}-01' GROUP BY 1"

    return [query() for _ in range(size)]


@main.command()
def scaling() -> None:
    """Mine 10,000 and 100,000 queries, and draft from them."""
    with throwaway():
        seconds = []
        for size in (BATCH, 10 * BATCH):
            admin, chance = new_admin(f"w{size}"), random.Random(size)
            started, on_the_clock = time.process_time(), time.perf_counter()
            for _ in range(size // BATCH):
                send(admin, "shop", made_up_log(BATCH, chance))
            count = len(drafted(admin))
            seconds.append(time.process_time() - started)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(
                f"{size:,} queries: {seconds[-1]:.1f} processor seconds, "
                f"{time.perf_counter() - on_the_clock:.0f} s in all, peak {peak} MB, {count} suggestions"
            )
        print(f"Ratio {seconds[1] / seconds[0]:.1f}")


if __name__ == "__main__":
    main()
