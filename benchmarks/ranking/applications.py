"""Fitting databases as applications lay them out: with names run together, or with details and archives."""

import random
import string
from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks.ranking.data import Case, Workspace
from matching.words import split_name
from sql_analysis.catalog import Catalog, Column, ForeignKey, Table

_BOOKKEEPING = tuple(Column(name, "timestamp") for name in ("created_at", "updated_at", "deleted_at"))
_DETAILS = ("extra", "info", "details", "properties", "profile", "data", "attributes", "facts")
_UNASKED = ("tags", "notes", "events", "locks", "permissions", "settings", "attachments")
_ARCHIVES = ("frozen_{}", "{}_prior", "zz_{}", "{}_mirror", "{}_v1", "{}_keep_jm", "{}_0412", "purged{}")


def folded(catalogs: Sequence[Catalog], cases: Sequence[Case], rng: random.Random) -> Workspace:
    """Fold names like `xyCustomer.xyCustCountry` to lower case, as PostgreSQL does, and drop most keys."""
    names, renamed = {}, []
    for catalog in catalogs:
        prefix = rng.choice(("", "tbl", *("".join(rng.sample(string.ascii_lowercase, 2)) for _ in range(3))))
        own = {table.name.lower(): prefix + _run(table.name) for table in catalog.tables}
        names |= {(catalog.name, old): (catalog.name, new) for old, new in own.items()}
        column_name, has_keys = _column_habit(catalog, prefix.replace("tbl", ""), rng), rng.random() < 0.3
        tables = (_renamed(table, own, column_name, has_keys=has_keys) for table in catalog.tables)
        renamed.append(replace(catalog, tables=tuple(tables)))
    asked = [
        replace(case, needs=frozenset(map(names.__getitem__, case.needs)), columns=None) for case in cases
    ]
    return Workspace(renamed, asked)


def _run(name: str) -> str:
    return "".join(split_name(name))


def _column_habit(catalog: Catalog, prefix: str, rng: random.Random) -> Callable[[str, str], str]:
    """Columns start with nothing, or with three or four letters of their table. Keys name theirs so too."""
    length = rng.choice((0, 3, 4))
    words = {table.name.lower(): split_name(table.name) for table in catalog.tables}
    shorts = {
        name: (own[0][:length] if len(own) == 1 else "".join(word[0] for word in own)) if length else ""
        for name, own in words.items()
    }
    by_subject = {_run(name).removesuffix("s"): short for name, short in shorts.items() if short}

    def column_name(table: str, column: str) -> str:
        name, short = _run(column), shorts.get(table.lower(), "")
        if name.endswith("id") and name[:-2] in by_subject:
            name = by_subject[name[:-2]] + "id"
        return prefix + (name if name == short + "id" else short + name)

    return column_name


def _renamed(
    table: Table, names: dict[str, str], column_name: Callable[[str, str], str], *, has_keys: bool
) -> Table:
    def spelled(owner: str, columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(column_name(owner, column) for column in columns)

    keys = (
        ForeignKey(
            spelled(table.name, key.columns), names[key.table.lower()], spelled(key.table, key.references)
        )
        for key in table.foreign_keys
        if has_keys and key.table.lower() in names
    )
    return Table(
        names[table.name.lower()],
        tuple(replace(column, name=column_name(table.name, column.name)) for column in table.columns),
        primary_key=spelled(table.name, table.primary_key),
        foreign_keys=tuple(keys),
    )


def with_details_and_archives(
    catalogs: Sequence[Catalog], cases: Sequence[Case], rng: random.Random
) -> Workspace:
    """Move some columns into detail tables, add details that nobody asks about, and archive most tables."""
    holders: dict[tuple[str, str], str] = {}  # of each moved column
    grown = []
    for catalog in catalogs:
        tables = []
        for table in catalog.tables:
            own, *details = _with_details(table, rng)
            tables += [own, *details]
            for detail in details:
                moved = (f"{table.name}.{column.name}".lower() for column in detail.columns[1:])
                holders |= {(catalog.name, name): detail.name.lower() for name in moved}
        tables = [replace(table, columns=table.columns + _BOOKKEEPING) for table in tables]
        marks = rng.sample(_ARCHIVES, 2)
        tables += [
            replace(table, name=mark.format(table.name), foreign_keys=())
            for table in tables
            for mark, share in zip(marks, (0.7, 0.15), strict=True)
            if rng.random() < share
        ]
        if rng.random() < 0.5:
            tables = [replace(table, foreign_keys=()) for table in tables]
        grown.append(replace(catalog, tables=tuple(tables)))

    def with_holders(case: Case) -> Case:
        moved = (holders.get((case.database, column)) for column in case.columns or ())
        return replace(
            case, needs=case.needs | {(case.database, name) for name in moved if name}, columns=None
        )

    return Workspace(grown, list(map(with_holders, cases)))


def _with_details(table: Table, rng: random.Random) -> list[Table]:
    if len(table.primary_key) != 1:
        return [table]
    subject = table.name.removesuffix("s")
    key = Column(f"{subject}_id" if table.primary_key[0].lower() == "id" else table.primary_key[0])

    def detail(word: str, columns: Sequence[Column]) -> Table:
        reference = ForeignKey((key.name,), table.name, table.primary_key)
        return Table(f"{subject}_{word}", (key, *columns), foreign_keys=(reference,))

    keys = {*table.primary_key, *(name for each in table.foreign_keys for name in each.columns)}
    plain = [column for column in table.columns if column.name not in keys]
    moved = rng.sample(plain, len(plain) // 3) if len(plain) > 3 and rng.random() < 0.6 else []
    return [
        replace(table, columns=tuple(column for column in table.columns if column not in moved)),
        *([detail(rng.choice(_DETAILS), moved)] if moved else []),
        *(
            detail(word, [Column(word[:-1]), Column("author")])
            for word in rng.sample(_UNASKED, rng.choice((0, 0, 1)))
        ),
    ]
