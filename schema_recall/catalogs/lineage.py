"""The tables that a project such as dbt's builds and reads, and the columns that flow between them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from pydantic import TypeAdapter

from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.column_lineage import Flow, Inputs, trace_columns
from sql_analysis.lookup import match_table

_MAX_DEPTH = 40  # of models whose columns are worked out from their parents'
_COPIED_SHARE, _COPIED_COUNT = 0.8, 4  # of a model's columns, in a copy whose name says nothing


@dataclass(frozen=True)
class ProjectTable:
    """A table as its project names it. The warehouse may not have it yet."""

    name: TableName
    model: str  # with its version, as `orders@2`
    role: Literal["built", "read", "ephemeral"] = "built"
    parents: tuple[TableName, ...] = ()
    sql: str = ""  # empty if it is not known
    checksum: str = ""  # of its code
    columns: tuple[str, ...] = ()  # those that the project declares
    sensitive: tuple[str, ...] = ()  # an empty name marks the whole table
    not_sensitive: tuple[str, ...] = ()  # said outright, so no mark is followed into them
    is_complete: bool = False  # it is from a manifest, which has the marks that other files may not show
    seen: tuple[str, ...] = ()  # of a table without SQL: its columns in the warehouse at the import
    trails: tuple[
        tuple[str, ColumnName], ...
    ] = ()  # columns, each with a mark that can no longer be traced to it


@dataclass(frozen=True)
class ProjectLineage:
    """What one import says. Only a whole project tells which tables it no longer builds."""

    tables: tuple[ProjectTable, ...]
    is_whole: bool = False
    undecided: frozenset[str] = frozenset()  # models that it has, and may or may not build


PROJECT_TABLES = TypeAdapter(tuple[ProjectTable, ...])


@dataclass(frozen=True)
class FollowedMarks:
    covered: Mapping[ColumnName, ColumnName]  # each with the marked name that leads to it
    unfollowed: Mapping[ColumnName, list[str]]  # by marked name: where its trail was lost, and why


class ModelGraph:
    """Inside it a table has the project's name, and a column its folded one."""

    def __init__(self, tables: Iterable[ProjectTable], catalog: Catalog) -> None:
        self._catalog = catalog
        self.tables = merged_tables(tables)
        real = (each for each in self.tables.values() if each.role != "ephemeral")
        self.stored = {each.name: table for each in real if (table := match_table(each.name, catalog))}
        self._names: dict[TableName, list[TableName]] = defaultdict(list)  # projects may spell one apart
        for name, table in self.stored.items():
            self._names[table.full_name].append(name)
        self._children: dict[TableName, list[TableName]] = defaultdict(list)
        for each in self.tables.values():
            for parent in each.parents:
                self._children[parent].append(each.name)
        self._outputs: dict[TableName, Mapping[str, Inputs] | None] = {}

    def columns(self, name: TableName, depth: int = 0) -> list[str]:
        """Return the columns that its SQL gives, or else all that are known."""
        return list(self._traced(name, depth) or self._known_columns(name))

    @cached_property
    def declared(self) -> dict[ColumnName, ColumnName]:
        """Map the project's own marks to their names in the catalog, where it has them."""
        names = (ColumnName(each.name, column) for each in self.tables.values() for column in each.sensitive)
        return {name: self._in_catalog(name) or name for name in names}

    def follow(self, marked: Collection[ColumnName]) -> FollowedMarks:
        """Follow these marks, and the project's own, up to what they copy, and down from all of that."""
        seeds = [(name, mark) for mark in sorted(marked) for name in self._in_project(mark)]
        found = self._follow([*seeds, *self.declared.items()], {*marked, *self.declared.values()})
        own = {at: at for name in self.declared if (at := self._in_catalog(name))}
        return replace(found, covered={**found.covered, **own})

    def reach(self, mark: ColumnName) -> set[ColumnName]:
        """Return the columns that this mark alone leads to."""
        return set(self._follow([(name, mark) for name in self._in_project(mark)], {mark}).covered)

    def gives(self, name: ColumnName) -> bool:
        """Tell whether the project still has this table or column of the catalog."""
        column = name.column.casefold().partition(".")[0]
        return any(not column or column in self.columns(each) for each in self._names[name.table])

    def is_opaque(self, table: TableName) -> bool:
        """Tell whether this table of the catalog is built from others by SQL that cannot be followed."""
        return any(self.tables[each].parents and self._traced(each) is None for each in self._names[table])

    def likely_copies(self, name: TableName) -> list[Table]:
        """Return the tables that no project knows and that look like this model's, as after its rename."""
        if not any(self.tables[each].role == "built" for each in self._names.get(name, ())):
            return []
        ours, called = {c.name.casefold() for c in self._catalog.by_name[name].columns}, name.name.casefold()

        def is_alike(table: Table, theirs: set[str]) -> bool:
            other, shared = table.name.casefold(), len(ours & theirs)
            if table.full_name[:2] != name[:2] and other != called:
                return False
            if called in other or other in called:
                return 2 * shared > len(ours)
            return shared >= max(_COPIED_SHARE * len(ours), _COPIED_COUNT, len(theirs) / 2)

        return [table for table, columns in self._strangers if is_alike(table, columns)]

    @cached_property
    def _strangers(self) -> list[tuple[Table, set[str]]]:
        known = {table.full_name for table in self.stored.values()} | self._catalog.twins.keys()
        tables = (each for each in self._catalog.tables if not (each.full_name in known or each.definition))
        return [(each, {column.name.casefold() for column in each.columns}) for each in tables]

    def _follow(
        self, seeds: Iterable[tuple[ColumnName, ColumnName]], marks: set[ColumnName]
    ) -> FollowedMarks:
        reached: dict[ColumnName, ColumnName] = {}
        for (table, column), mark in seeds:
            for each in [column.casefold().partition(".")[0]] if column else self._all_columns(table):
                reached.setdefault(ColumnName(table, each), mark)
        own = set(reached)
        for name, mark in self._trails:
            if mark in marks and not self._is_cleared(name):
                reached.setdefault(name, mark)
        unfollowed: dict[ColumnName, list[str]] = defaultdict(list)
        for step in (self._above, self._below):
            waiting = list(reached)
            for name in waiting:  # it grows as it is read
                for found in step(name):
                    if isinstance(found, str):
                        unfollowed[reached[name]] += {found} - set(unfollowed[reached[name]])
                    elif found not in reached and not self._is_cleared(found):
                        reached[found] = reached[name]
                        waiting.append(found)
        covered = {at: mark for n, mark in reached.items() if n not in own and (at := self._in_catalog(n))}
        return FollowedMarks(covered, dict(unfollowed))

    @cached_property
    def _trails(self) -> list[tuple[ColumnName, ColumnName]]:
        return [(ColumnName(t.name, column), mark) for t in self.tables.values() for column, mark in t.trails]

    def _in_project(self, mark: ColumnName) -> list[ColumnName]:
        """A model whose table was dropped still tells where its column came from."""
        names = self._names[mark.table]
        if not names and mark.table not in self._catalog.by_name:
            gone = Catalog("", self._catalog.dialect, (Table(mark.table.name, (), *mark.table[:2]),))
            names = [name for name in self.tables if name not in self.stored and match_table(name, gone)]
        return [ColumnName(name, mark.column) for name in names]

    def _above(self, name: ColumnName) -> Iterator[ColumnName | str]:
        parents, outputs = self.tables[name.table].parents, self._traced(name.table)
        if outputs is None or name.column not in outputs:
            yield from self._namesakes(name, parents)
            if parents and outputs is None:
                yield f"up from {name.table.name}, whose SQL cannot be followed"
            return
        for column, flow in outputs[name.column].items():
            if flow == Flow.COPIED:
                yield column
        inputs = outputs[name.column]
        if max(inputs.values(), default=None) == Flow.COMPUTED:
            listed = ", ".join(f"{c.table.name}.{c.column}" for c, flow in inputs.items() if flow)
            yield f"up from {name.table.name}.{name.column}, which is only computed from {listed}"

    def _below(self, name: ColumnName) -> Iterator[ColumnName | str]:
        if table := self.stored.get(name.table):
            yield from self._namesakes(name, self._names[table.full_name])
            # The warehouse is ahead of the import, or behind it, and may have the column under another name.
            known, imported = (
                self._known_columns(name.table),
                self._traced(name.table) or self.tables[name.table].seen,
            )
            if name.column in imported and name.column not in known:
                yield from (ColumnName(name.table, each) for each in known if each not in imported)
        for child in self._children[name.table]:
            outputs = self._traced(child)
            if outputs is None:
                yield f"down into {child.name}, whose SQL cannot be followed"
            if name.column not in (outputs or {}):  # the table may be older than its SQL
                yield from self._namesakes(name, [child])
            for column, inputs in (outputs or {}).items():
                if inputs.get(name, Flow.COUNTED) > Flow.COUNTED:
                    yield ColumnName(child, column)

    def _namesakes(self, name: ColumnName, tables: Iterable[TableName]) -> Iterator[ColumnName]:
        for table in (each for each in tables if each in self.tables):
            is_unknown = table not in self.stored and self._traced(table) is None
            if is_unknown or name.column in self._all_columns(table):
                yield ColumnName(table, name.column)

    def _traced(self, name: TableName, depth: int = 0) -> Mapping[str, Inputs] | None:
        if name not in self._outputs and depth < _MAX_DEPTH:
            self._outputs[name] = None  # for a model that leads back to itself
            if (model := self.tables[name]).sql:
                parents = [each for each in model.parents if each in self.tables]
                # The warehouse's columns cost no parsing. They are wrong only until the models are built.
                self._outputs[name] = self._trace(
                    model,
                    {
                        p: self._known_columns(p) if p in self.stored else self.columns(p, depth + 1)
                        for p in parents
                    },
                ) or self._trace(
                    model,
                    {
                        p: list(dict.fromkeys((*self.columns(p, depth + 1), *self.tables[p].seen)))
                        for p in parents
                    },
                )
        return self._outputs.get(name)

    def _trace(self, model: ProjectTable, parents: dict[TableName, list[str]]) -> Mapping[str, Inputs] | None:
        read = {model.name: self._known_columns(model.name), **parents}  # an incremental model reads itself
        tables = (
            Table(n.name, tuple(map(Column, columns)), n.database, n.schema) for n, columns in read.items()
        )
        found = trace_columns(model.sql, Catalog("", self._catalog.dialect, tuple(tables)))
        return found.outputs if found else None

    def _known_columns(self, name: TableName) -> list[str]:
        table = self.stored.get(name)
        names = [column.name for column in table.columns] if table else self.tables[name].columns
        return [each.casefold() for each in names]

    def _all_columns(self, name: TableName) -> list[str]:
        return list(dict.fromkeys((*self._known_columns(name), *self.columns(name))))

    def _is_cleared(self, name: ColumnName) -> bool:
        return name.column in map(str.casefold, self.tables[name.table].not_sensitive)

    def _in_catalog(self, name: ColumnName) -> ColumnName | None:
        if not (table := self.stored.get(name.table)):
            return None
        if not name.column:
            return ColumnName(table.full_name, "")
        column = table.column(name.column) or table.column(name.column.partition(".")[0])
        return ColumnName(table.full_name, column.name) if column else None


def merged_tables(tables: Iterable[ProjectTable]) -> dict[TableName, ProjectTable]:
    """Return them by name. A table that is both built and read, as a seed can be, has the marks of both."""
    merged: dict[TableName, ProjectTable] = {}
    for each in sorted(tables, key=lambda each: (each.name, each.role != "built")):
        first = merged.setdefault(each.name, each)
        sensitive, trails = {*first.sensitive, *each.sensitive}, {*first.trails, *each.trails}
        merged[each.name] = replace(first, sensitive=tuple(sorted(sensitive)), trails=tuple(sorted(trails)))
    return merged
