"""Compares two imports of a project: which tables it stopped building, and what took their places."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from schema_recall.catalogs.changes import name_similarity
from schema_recall.catalogs.lineage import ModelGraph, ProjectLineage, ProjectTable, merged_tables
from sql_analysis.catalog import Catalog, TableName

_MOVED_PER_STAYED = 3  # past which it is another target's manifest; a snapshot can stay in its schema


@dataclass(frozen=True)
class Succession:
    tables: tuple[ProjectTable, ...]  # to remember, with those that this import cannot speak for
    successors: Mapping[TableName, TableName | None]  # by the catalog's name of each table left behind
    doubts: Mapping[str, list[TableName]]  # by reason: tables that it may have stopped building
    is_of_another_target: bool  # nearly all of its models are in other schemas than before


def succession(
    former: Sequence[ProjectTable], lineage: ProjectLineage, catalog: Catalog, *, move: bool = False
) -> Succession:
    """`catalog` has all that stands in the warehouse, before the import. With `move`, any move is meant."""
    before = ModelGraph(former, catalog)
    now = ModelGraph(
        (
            _with_known_sql(each, before.tables.get(each.name))
            for each in merged_tables(lineage.tables).values()
        ),
        catalog,
    )
    named = {table.full_name for table in now.stored.values()}
    absent = [
        before.tables[name]
        for name, table in before.stored.items()
        if table.full_name not in named and (name not in now.tables or now.tables[name].role == "ephemeral")
    ]
    kept, gone = [], []
    doubts: dict[str, list[TableName]] = {}
    is_of_another_target = not move and _is_of_another_target(before, now)
    general = "it is of another target" if is_of_another_target else ""
    if not (lineage.is_whole and any(each.role == "built" for each in now.tables.values())):
        general = "only a whole manifest tells what a project no longer builds"
    for each in absent:
        if doubt := general or _doubt(each, before, now, lineage):
            kept.append(each)
            if each.role == "built":
                doubts.setdefault(doubt, []).append(each.name)
        elif each.role == "built":
            gone.append(each)
        elif each.sensitive:  # a source that is no longer read still holds its data
            kept.append(each)
    if general:  # an ephemeral model is no table, but marks are followed through it
        kept += [
            t for name, t in before.tables.items() if name not in before.stored and name not in now.tables
        ]
    tables = merged_tables((*_with_what_is_known(now, before, lineage), *kept))
    pairs = _pairs(gone, before, now)
    successors = {before.stored[each.name].full_name: pairs.get(each.name) for each in gone}
    return Succession(tuple(tables.values()), successors, doubts, is_of_another_target)


def _with_known_sql(table: ProjectTable, old: ProjectTable | None) -> ProjectTable:
    """`dbt parse` compiles nothing, so a model that has not changed keeps the SQL that it compiled to."""
    if old and table.checksum and (old.checksum, old.parents) == (table.checksum, table.parents):
        return replace(table, sql=table.sql or old.sql)
    return table


def _with_what_is_known(
    now: ModelGraph, before: ModelGraph, lineage: ProjectLineage
) -> Iterator[ProjectTable]:
    """Yield the tables. Files that may be part of a project take away nothing that they do not mention."""
    earlier = {table.full_name: before.tables[name] for name, table in before.stored.items()}
    renamed = {
        name: earlier[table.full_name].name
        for name, table in now.stored.items()
        if table.full_name in earlier and not lineage.is_whole
    }
    for each in now.tables.values():
        table = replace(each, parents=tuple(renamed.get(parent, parent) for parent in each.parents))
        if each.name in renamed:
            old = before.tables[renamed[each.name]]
            unmentioned = (
                column for column in old.sensitive if old.is_complete and column not in each.columns
            )
            table = replace(
                table, name=old.name, sensitive=(*each.sensitive, *unmentioned), is_complete=old.is_complete
            )
            if not each.checksum or each.checksum == old.checksum:
                table = replace(table, sql=old.sql, parents=old.parents, checksum=old.checksum)
        yield table


def _is_of_another_target(before: ModelGraph, now: ModelGraph) -> bool:
    former, built = ([t for t in graph.tables.values() if t.role == "built"] for graph in (before, now))
    places = defaultdict(list)
    for each in former:
        places[each.model].append(each.name)
    stayed = [_shares_a_schema(each.name, places[each.model]) for each in built if each.model in places]
    if stayed:
        return stayed.count(False) > _MOVED_PER_STAYED * stayed.count(True)
    names = [each.name for each in former]
    return bool(former and built) and not any(_shares_a_schema(each.name, names) for each in built)


def _doubt(table: ProjectTable, before: ModelGraph, now: ModelGraph, lineage: ProjectLineage) -> str:
    if table.model in lineage.undecided:
        return "these files do not settle whether it is built"
    twins = [each for each in before.tables.values() if each.model == table.model and each.role == "built"]
    built = [each.name for each in now.tables.values() if each.role == "built"]
    return "it is of another target" if twins[1:] and not _shares_a_schema(table.name, built) else ""


def _shares_a_schema(name: TableName, others: Iterable[TableName]) -> bool:
    """A database or schema counts only where both sides name one."""
    return any(
        all(
            not ours or not theirs or ours.casefold() == theirs.casefold()
            for ours, theirs in zip(name[:2], other[:2], strict=True)
        )
        for other in others
    )


def _pairs(gone: Sequence[ProjectTable], before: ModelGraph, now: ModelGraph) -> dict[TableName, TableName]:
    """Pair the likeliest first. A table with two equal candidates has no successor."""
    scored = sorted((each for old in gone for each in _candidates(old, before, now)), reverse=True)
    pairs: dict[TableName, TableName] = {}
    settled = set()
    for score, old, new in scored:
        if old not in settled and new not in pairs.values():
            settled.add(old)
            if sum(other[:2] == (score, old) for other in scored) == 1:
                pairs[old] = new
    return pairs


def _candidates(
    old: ProjectTable, before: ModelGraph, now: ModelGraph
) -> Iterator[tuple[float, TableName, TableName]]:
    """Yield each table that may replace `old`, as a score, the old name and the new one."""
    children = (
        each for each in before.tables.values() if old.name in each.parents and each.name in now.tables
    )
    adopted = {
        name for each in children for name in now.tables[each.name].parents if name not in each.parents
    }
    models = {each.model for each in before.tables.values()}
    model, ours = old.model.partition("@")[0], {c.name.casefold() for c in before.stored[old.name].columns}
    for new in (each for each in now.tables.values() if each.role == "built"):
        other, _, version = new.model.partition("@")
        is_copy = bool(old.checksum) and (old.checksum, old.parents) == (new.checksum, new.parents)
        is_adopted, is_new = new.name in adopted, new.name not in before.tables and new.model not in models
        if model == other:  # the same model under another name, or else its latest version
            latest = 10 + (int(version) if version.isdecimal() else 0)
            yield math.inf if old.model == new.model else latest, old.name, new.name
        elif new.name not in old.parents and (is_new or is_adopted or is_copy):
            theirs = set(now.columns(new.name))
            is_alike = 2 * len(ours & theirs) > len(ours) if theirs else model.casefold() in other.casefold()
            if is_alike or is_copy or is_adopted:
                likeness = len(ours & theirs) / max(1, len(ours | theirs))
                yield (
                    2 * likeness + name_similarity(model, other) + is_adopted + 2 * is_copy,
                    old.name,
                    new.name,
                )
