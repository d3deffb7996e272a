"""Workspaces to fit on, all derived from the fitting questions. Tidy schemas alone would teach too little."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.ranking.applications import folded, with_details_and_archives
from benchmarks.ranking.data import Case, Workspace, read_cases, read_catalogs, usage_of
from benchmarks.ranking.rewording import Rewording
from matching.words import split_name
from sql_analysis.catalog import Catalog, Column, Table

_COMPARED = re.compile(r"""(\w+|`[^`]+`|"[^"]+") = '([^']+)'""")


def fitting_workspaces(data: Path) -> Iterator[tuple[str, Workspace]]:
    rng = random.Random(0)
    spider, bird = (
        Workspace(read_catalogs(data / f"catalogs/{name}.jsonl"), read_cases(data / f"fit/{name}.jsonl"))
        for name in ("spider", "bird")
    )
    yield "spider", replace(spider, cases=_split(spider.cases, 14, rng)[0])
    yield "bird", replace(bird, cases=_split(bird.cases, 90, rng)[0])
    yield "taught", _taught(bird, rng)
    yield "logged", _logged(bird, rng)
    yield "spanning", replace(bird, cases=_spanning(bird.cases, rng))
    yield "described", _described(bird, rng)
    yield "reports", replace(bird, cases=_reports(bird.cases, rng))
    labelled = {case.database for case in bird.cases}
    databases = [catalog for catalog in bird.catalogs if catalog.name in labelled]
    for group in _groups(databases, 7, rng):
        yield "warehouse", _warehouse(group, bird.cases, rng)
    for size in (1, 4, 12):
        for group in _groups(databases, size, rng):
            yield "small", _with_strangers(group, bird.cases, spider.cases, rng)
    rewording = Rewording(rng)
    for group in _groups(databases, 6, rng) + _groups(databases, 12, rng):
        yield "company", _company(group, bird.cases, rewording, rng)
    for group in _groups(databases, 6, rng):
        own = [case for case in bird.cases if case.database in {catalog.name for catalog in group}]
        yield "folded", folded(group, _split(own, 25, rng)[0], rng)
        application = with_details_and_archives(group, own, rng)
        asked, others = _split(application.cases, 30, rng)
        long = [_merged(case, others, rng) for case in asked[::3]]
        yield "application", replace(application, cases=[*long, *asked[1::3], *rewording.of(asked[2::3])])


def _split(cases: Sequence[Case], count: int, rng: random.Random) -> tuple[list[Case], list[Case]]:
    """Up to `count` cases of each database, and the rest."""
    by_database = defaultdict(list)
    for case in rng.sample(cases, len(cases)):
        by_database[case.database].append(case)
    return (
        [case for own in by_database.values() for case in own[:count]],
        [case for own in by_database.values() for case in own[count:]],
    )


def _groups(catalogs: Sequence[Catalog], size: int, rng: random.Random) -> list[list[Catalog]]:
    shuffled = rng.sample(catalogs, len(catalogs))
    return [shuffled[start : start + size] for start in range(0, len(shuffled), size)]


def _past(cases: Sequence[Case], rng: random.Random) -> tuple[list[Case], list[Case]]:
    """Cases to ask, and earlier ones: none for some databases, a few for some, many for most."""
    asked, rest = _split(cases, 30, rng)
    shares = {
        database: rng.choice((0, 0.1, 0.6, 1, 1)) for database in sorted({case.database for case in cases})
    }
    return asked, [case for case in rest if rng.random() < shares[case.database]]


def _taught(workspace: Workspace, rng: random.Random) -> Workspace:
    asked, earlier = _past(workspace.cases, rng)
    return replace(workspace, cases=asked, examples=earlier)


def _logged(workspace: Workspace, rng: random.Random) -> Workspace:
    asked, earlier = _past(workspace.cases, rng)
    usage = usage_of([(case.database, case.sql) for case in earlier], workspace.catalogs)
    return replace(workspace, cases=asked, usage=usage)


def _described(workspace: Workspace, rng: random.Random) -> Workspace:
    """Columns are described by their names, of which some turn cryptic, and get the values in past SQL."""
    asked, earlier = _split(workspace.cases, 35, rng)
    values = defaultdict(set)
    for case in earlier:
        for name, value in _COMPARED.findall(case.sql):
            values[case.database, name.strip('`"').lower()].add(value)
    renamed = {}

    def describe(source: str, table: Table, number: int, column: Column) -> Column:
        name = column.name
        if rng.random() < 0.2 and not column.name.lower().endswith("id") and name not in table.primary_key:
            name = "".join(word[0] for word in split_name(name)).upper() + f"X{number}"
        renamed[source, f"{table.name}.{column.name}".lower()] = f"{table.name}.{name}".lower()
        words = " ".join(split_name(column.name))
        description = rng.choice((words, f"the {words} of the {' '.join(split_name(table.name))}"))
        seen = sorted(values[source, column.name.lower()])
        return Column(name, column.type, description, tuple(seen) if len(seen) <= 12 else ())

    catalogs = [
        replace(
            catalog,
            tables=tuple(
                replace(
                    table,
                    columns=tuple(describe(catalog.name, table, *pair) for pair in enumerate(table.columns)),
                )
                for table in catalog.tables
            ),
        )
        for catalog in workspace.catalogs
        if any(case.database == catalog.name for case in asked)
    ]
    cases = [
        replace(
            case, columns=frozenset(renamed.get((case.database, name), name) for name in case.columns or ())
        )
        for case in asked
    ]
    return Workspace(catalogs, cases)


def _spanning(cases: Sequence[Case], rng: random.Random) -> list[Case]:
    """Questions about two sources at once, so that preferring one source does not become a law."""
    simple = _split([case for case in cases if len(case.needs) == 1], 10, rng)[0]
    return [
        replace(one, question=f"{one.question} {other.question}", needs=one.needs | other.needs, columns=None)
        for one, other in zip(simple[::2], rng.sample(simple, len(simple)), strict=False)
        if one.database != other.database
    ]


def _with_strangers(
    catalogs: Sequence[Catalog], cases: Sequence[Case], strangers: Sequence[Case], rng: random.Random
) -> Workspace:
    """A small workspace, which is also asked about databases that it does not have."""
    names = {catalog.name for catalog in catalogs}
    own = _split([case for case in cases if case.database in names], 10, rng)[0]
    others = [case for case in cases if case.database not in names]
    foreign = rng.sample(others, len(own) // 3) + rng.sample(strangers, len(own) // 2)
    return Workspace(catalogs, own + [Case(case.question, database=case.database) for case in foreign])


def _company(
    catalogs: Sequence[Catalog], cases: Sequence[Case], rewording: Rewording, rng: random.Random
) -> Workspace:
    """Several databases as the schemas of one source: most without keys, some logged, and asked casually."""
    tables, names, kept = [], set(), set()
    for catalog in catalogs:
        is_keyless = rng.random() < 0.6
        # Queries cross schemas, as they do between staging tables and marts.
        schemas = {
            table.name.lower(): rng.choice((catalog.name, "core", "shared")) for table in catalog.tables
        }
        for table in catalog.tables:
            if table.name.lower() not in names:
                names.add(table.name.lower())
                kept.add((catalog.name, table.name.lower()))
                keys = tuple(
                    replace(key, schema=schemas[key.table.lower()])
                    for key in table.foreign_keys
                    if key.table.lower() in schemas
                )
                tables.append(
                    replace(
                        table, schema=schemas[table.name.lower()], foreign_keys=() if is_keyless else keys
                    )
                )
    company = Catalog("company", "sqlite", tuple(tables))
    asked, earlier = _split([case for case in cases if case.needs <= kept], 45, rng)
    logged = [("company", case.sql) for case in earlier if case.database == catalogs[0].name]
    own = [replace(case, needs=frozenset(("company", table) for _, table in case.needs)) for case in asked]
    return Workspace([company], rewording.of(own), usage_of(logged, [company]))


def _warehouse(catalogs: Sequence[Catalog], cases: Sequence[Case], rng: random.Random) -> Workspace:
    """Several databases in one schema: no keys, shortened names, look-alike tables and long questions."""
    tables: dict[str, Table] = {}
    asked = []
    for catalog in catalogs:
        spelling = _Spelling(rng)
        prefix = catalog.name[:3].upper() + "_"
        names = defaultdict(list)
        for table in catalog.tables:
            for area in (prefix, f"{prefix[0]}DW_")[: 1 + (rng.random() < 0.3)]:
                name = area + spelling.of(table.name)
                if name not in tables:
                    tables[name] = Table(
                        name, tuple(replace(c, name=spelling.of(c.name)) for c in table.columns)
                    )
                names[table.name.lower()].append(name.lower())
        own = _split([case for case in cases if case.database == catalog.name], 60, rng)[0]
        for case in own[:20] + [_merged(case, own, rng) for case in own[20:40]]:
            area = rng.choice((0, -1))  # a query keeps to one area where it can
            needs = frozenset(("warehouse", names[table][area]) for _, table in case.needs)
            asked.append(Case(case.question, needs, database=case.database))
    return Workspace([Catalog("warehouse", "sqlite", tuple(tables.values()))], asked)


def _reports(cases: Sequence[Case], rng: random.Random) -> list[Case]:
    firsts, others = _split(cases, 20, rng)
    return [replace(_merged(case, others, rng), columns=None) for case in firsts]


def _merged(case: Case, others: Sequence[Case], rng: random.Random) -> Case:
    """One report that answers up to three questions about tables that join."""
    for _ in range(2):
        related = [
            other for other in others if other.needs & case.needs and other.question not in case.question
        ]
        if related and len((other := rng.choice(related)).needs | case.needs) <= 6:
            case = replace(case, question=f"{case.question} {other.question}", needs=case.needs | other.needs)
    return case


class _Spelling:
    """One team's habits: some long words are cut off, and some lose their vowels."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._words: dict[str, str] = {}

    def of(self, name: str) -> str:
        for word in split_name(name):
            if word not in self._words:
                consonants = word[0] + "".join(letter for letter in word[1:] if letter not in "aeiou")
                choices = [word] * 6 + [word[:4], consonants[:5]] if len(word) > 6 else [word]
                self._words[word] = self._rng.choice(choices)
        return "_".join(self._words[word] for word in split_name(name)).upper()
