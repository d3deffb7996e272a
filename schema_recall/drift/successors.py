"""Compares two imports of a project: which tables it stopped building, and what took their places."""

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
        (_with_known_sql(each, former) for each in merged_tables(lineage.tables).values()), catalog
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


def _with_known_sql(table: ProjectTable, former: Sequence[ProjectTable]) -> ProjectTable:
    """`dbt parse` compiles nothing, so a model that has not changed keeps the SQL that it compiled to."""
    same = (
        e.sql
        for e in former
        if (e.name, e.checksum, e.parents) == (table.name, table.checksum, table.parents)
    )
    return table if table.sql or not table.checksum else replace(table, sql=next(same, ""))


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
    built = [each for each in now.tables.values() if each.role == "built"]
    scored = sorted(
        (
            (score, old.name, new.name)
            for old in gone
            for new in built
            if (score := _score(old, new, before, now))
        ),
        reverse=True,
    )
    pairs: dict[TableName, TableName] = {}
    settled = set()
    for score, old, new in scored:
        if old not in settled and new not in pairs.values():
            settled.add(old)
            if sum(other[:2] == (score, old) for other in scored) == 1:
                pairs[old] = new
    return pairs


def _score(old: ProjectTable, new: ProjectTable, before: ModelGraph, now: ModelGraph) -> float:
    """Return how likely `new` is to replace `old`, or 0 if nothing says that it does."""
    (model, _, _), (other, _, version) = old.model.partition("@"), new.model.partition("@")
    if model == other:  # the same model under another name, or else its latest version
        return 20 if old.model == new.model else 10 - 1 / (2 + float(version) if version.isdecimal() else 2)
    is_copy = bool(old.checksum) and (old.checksum, old.parents) == (new.checksum, new.parents)
    is_adopted = any(
        old.name in each.parents
        and new.name not in each.parents
        and each.name in now.tables
        and new.name in now.tables[each.name].parents
        for each in before.tables.values()
    )
    is_new = new.name not in before.tables and all(each.model != new.model for each in before.tables.values())
    if new.name in old.parents or not (is_new or is_adopted or is_copy):
        return 0
    ours, theirs = {c.name.casefold() for c in before.stored[old.name].columns}, set(now.columns(new.name))
    is_named_alike = model.casefold() in other.casefold()
    if not (2 * len(ours & theirs) > len(ours) or is_copy or is_adopted or (is_named_alike and not theirs)):
        return 0
    likeness = len(ours & theirs) / max(1, len(ours | theirs))
    return 2 * likeness + name_similarity(model, other) + is_adopted + 2 * is_copy
