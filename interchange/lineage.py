"""What an import would do to the tables that a project builds, and to the marks that follow them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from governance.access import Actor, seeing_all
from governance.models import Source
from interchange.models import ImportedEntry
from interchange.reading import Reading, Skip, key_from
from schema_recall.catalogs.left_behind import LeftBehindTable, set_apart
from schema_recall.catalogs.lineage import ModelGraph, ProjectLineage, ProjectTable
from schema_recall.drift.successors import Succession, succession
from schema_recall.drift.trails import with_trails
from schema_recall.drift.unfollowed import describe_unfollowed
from schema_recall.hooks import marked_columns
from schema_recall.queries.catalogs import (
    annotations_of,
    built_tables,
    left_behind,
    lineage_of,
    standing_catalog,
)
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, TableName
from sql_analysis.lookup import match_table

_MOST_NAMED = 20


@dataclass(frozen=True)
class PlannedLineage:
    origin: str
    tables: tuple[ProjectTable, ...]
    left: tuple[LeftBehindTable, ...]  # all of the source's
    catalog: Catalog  # without them
    changed: bool
    is_of_another_target: bool
    left_behind: tuple[str, ...]  # a sentence for each that is new
    lost_marks: tuple[str, ...]  # protected now, and open after
    opens_approved: bool  # some of those are protected by a mark that stays approved
    unfollowed: tuple[str, ...]


def mark_key(source: str, name: ColumnName) -> str:
    """Return the key of the entry that a project's mark becomes."""
    return key_from("sensitive", source, *filter(None, (name.table.schema, name.table.name, name.column)))


def plan_lineage(
    actor: Actor, source: Source, reading: Reading, lineage: ProjectLineage, catalog: Catalog, *, move: bool
) -> PlannedLineage:
    """Write nothing, and add to the reading its notes and the marks that must not be retired.

    `catalog` is all that would stand in the warehouse. The source may be one that is not stored yet.
    """
    origin, projects, standing, were_left = (
        reading.origin,
        lineage_of(source),
        standing_catalog(source),
        left_behind(source),
    )
    found = succession(
        projects.get(origin) or _annotated_tables(source, origin), lineage, standing, move=move
    )
    planned = {**projects, origin: found.tables}
    left = _left_behind(source, origin, found, planned, standing, were_left)
    remaining, apart = set_apart(catalog, left, built_tables(planned))
    known = {each.name for each in were_left}
    fresh = tuple(str(each) for each in apart if each.name not in known)

    with seeing_all(actor) as system:
        marks = {mark.entry_id: mark.name for mark in marked_columns(system, source)}
        imported = ImportedEntry.objects.filter(origin=origin, entry__in=marks).values_list(
            "entry", "entry__key"
        )
        own = {key: marks[entry_id] for entry_id, key in imported}
    before = ModelGraph(chain(*projects.values()), standing)
    stated = ModelGraph(found.tables, remaining)
    held = dict(_held(source, own, stated, found, {draft.content.key for draft in reading.drafts}))
    theirs = [name for name in marks.values() if name not in own.values()]
    staying = {*theirs, *held.values()}
    others = [each for name, tables in projects.items() if name != origin for each in tables]
    tables = with_trails(found.tables, others, before, remaining, staying)
    after = ModelGraph((*tables, *others), remaining)
    followed = after.follow(staying | {_in_successor(name, found, remaining) for name in staying})
    was, now = before.follow(marks.values()).covered, {*staying, *followed.covered}
    lost = [name for name in sorted({*marks.values(), *was}) if _is_opened(name, now, remaining)]
    still = {*marks.values(), *after.follow(marks.values()).covered} if lost else now

    reading.skips += [
        Skip(
            str(name).removesuffix("."),
            "its sensitive mark stays until its owner moves or retires it",
            holds=(key,),
        )
        for key, name in held.items()
    ]
    planned_lineage = PlannedLineage(
        origin,
        tables,
        left,
        remaining,
        changed=tables != projects.get(origin, ()) or left != were_left,
        is_of_another_target=found.is_of_another_target,
        left_behind=fresh,
        lost_marks=tuple(str(name).removesuffix(".") for name in lost),
        opens_approved=any(was.get(n) in marks.values() and _is_opened(n, still, remaining) for n in lost),
        unfollowed=tuple(describe_unfollowed(*each) for each in followed.unfollowed.items()),
    )
    back = known - {each.name for each in apart}
    reading.notes += _notes(planned_lineage, found, sorted(back))
    return planned_lineage


def _annotated_tables(source: Source, origin: str) -> list[ProjectTable]:
    """Return the models of an import by a release that kept only annotations."""
    built = (each for each in annotations_of(source, origin) if each.built_from or each.sql)
    return [
        ProjectTable(each.table, each.table.name, parents=each.built_from, sql=each.sql) for each in built
    ]


def _left_behind(
    source: Source,
    origin: str,
    found: Succession,
    planned: Mapping[str, Iterable[ProjectTable]],
    standing: Catalog,
    were_left: Iterable[LeftBehindTable],
) -> tuple[LeftBehindTable, ...]:
    """A table is in use if any project builds it, or if its own reads it as a source."""
    read = [each.name for each in found.tables if each.role == "read"]
    dropped = tuple(each.table(standing.dialect) for each in were_left if not each.stands)
    known = replace(standing, tables=(*standing.tables, *dropped))
    built, read_here = (
        {table.full_name for name in names if (table := match_table(name, known))}
        for names in (built_tables(planned), read)
    )

    def latest(name: TableName | None) -> TableName | None:
        table = name and match_table(name, standing)
        return found.successors.get(table.full_name, name) if table else name

    keys = (
        {each.table: each.foreign_keys for each in annotations_of(source, origin)} if found.successors else {}
    )
    new = (
        LeftBehindTable(name, origin, successor, keys.get(name, ())).holding(standing.by_name[name])
        for name, successor in found.successors.items()
    )
    left = (
        each
        for each in (*(replace(each, successor=latest(each.successor)) for each in were_left), *new)
        if each.name not in built and not (each.origin == origin and each.name in read_here)
    )
    return tuple(sorted(left, key=lambda each: each.name))


def _held(
    source: Source, own: Mapping[str, ColumnName], stated: ModelGraph, found: Succession, drafted: set[str]
) -> Iterator[tuple[str, ColumnName]]:
    """Yield the origin's marks that must outlive their place in the files.

    One goes only if the files mark its successor, or still have its column and no longer mark it.
    """
    models = {table.full_name: stated.tables[name] for name, table in stated.stored.items()}
    for key, name in sorted(own.items()):
        successor = found.successors.get(name.table)
        model = stated.tables.get(successor) if successor else models.get(name.table)
        marked = {column.casefold() for column in model.sensitive} if model else set()
        is_its_own = key == mark_key(source.name, name)  # not one that a repair moved here
        if model is None:
            yield key, name
        elif name.column.casefold() in marked:
            table = stated.stored.get(model.name)
            if not (table and mark_key(source.name, name._replace(table=table.full_name)) in drafted):
                yield key, name
        elif successor or not is_its_own or (name.column and _root(name) not in stated.columns(model.name)):
            yield key, name


def _root(name: ColumnName) -> str:
    return name.column.casefold().partition(".")[0]


def _in_successor(name: ColumnName, found: Succession, catalog: Catalog) -> ColumnName:
    successor = found.successors.get(name.table)
    table = successor and match_table(successor, catalog)
    column = table.column(name.column) if table else None
    return ColumnName(table.full_name, column.name if column else name.column) if table else name


def _is_opened(name: ColumnName, covered: set[ColumnName], catalog: Catalog) -> bool:
    table = catalog.table(name.table)
    if not table or not covered.isdisjoint({name, ColumnName(name.table, "")}):
        return False
    return not name.column or bool(table.column(name.column))


def _notes(planned: PlannedLineage, found: Succession, back: Iterable[TableName]) -> Iterator[str]:
    yield from planned.left_behind
    yield from (f"{name} is no longer left behind." for name in back)
    for reason, names in found.doubts.items():
        listed = _listed(list(map(str, names)))
        yield f"Not in these files, and not marked as left behind, since {reason}: {listed}."
    if planned.lost_marks:
        yield f"These are no longer protected as sensitive: {_listed(list(planned.lost_marks))}."
    yield from planned.unfollowed


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (
        f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    )
