"""Turning an entry into the rule that governs queries. What it cannot filter, it blocks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple
from uuid import UUID

from common.errors import InvalidError
from corrections.content import Correction
from governance.content import Content
from governance.models import Revision, Source
from knowledge.content import DictionaryEntry
from knowledge.notes import note_for
from knowledge.row_rules.placeholders import quoted
from knowledge.row_rules.reach import Reach, lookups_of, own_tables, reach_of, require_row_condition
from querying.governing import RowRule
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.catalogs.twins import with_twins
from schema_recall.drift.replacements import Replacements, vanished_tables, without
from schema_recall.joins import JoinGraph, build_graph
from schema_recall.joins.belonging import Links, links_to
from schema_recall.joins.families import with_members
from schema_recall.models import Snapshot
from schema_recall.queries import load_source
from schema_recall.queries.catalogs import graph_of
from sql_analysis import ColumnName, Resolution, find_table, resolve_expression
from sql_analysis.catalog import Catalog, Table, TableName, queried_name
from sql_check.runnable.text import without_comments


class WrittenRule(NamedTuple):
    """What a dictionary entry and a correction have in common when they filter rows."""

    rule: RowRule  # that reaches nothing yet
    table: str
    condition: str
    applies_to: Sequence[str]

    @property
    def needs_joins(self) -> bool:
        return self.rule.is_policy or bool(self.applies_to) or "." in self.condition


def written_rule(content: Content, version: int) -> WrittenRule | None:
    """Return the entry's required filter or row policy, if it has one."""
    if not isinstance(content, Correction | DictionaryEntry):
        return None
    rule = RowRule(content.key, version, content.title, content.severity)
    if isinstance(content, Correction):
        condition = content.use if content.check == "required-filter" else None
    else:
        teams = frozenset(name.lower() for name in content.except_teams)
        rule, condition = (
            replace(rule, is_policy=content.is_policy, except_teams=teams),
            content.required_filter,
        )
    return (
        WrittenRule(rule, content.table, condition, content.applies_to)
        if condition and content.table
        else None
    )


@dataclass(frozen=True)
class RuleBuilder:
    """`references` are the tables and columns of this source that the rule named when it was approved."""

    written: WrittenRule
    source: SourceVersion
    references: frozenset[ColumnName]
    approved_joins: tuple[UUID, ...]  # their revisions
    approved_at: datetime

    def build(self, why_withheld: str = "") -> RowRule | None:
        """Return None if the rule is about another source."""
        if not (name := self._referenced(self.written.table)):
            return None
        table = self._catalog.table(name)
        try:
            if why_withheld or not table:
                raise InvalidError(why_withheld or f"The table {name} is gone.")
            if moved := self._history.new_behind_view(name):
                raise InvalidError(f"{table.name} is now a view, and its rows are in {min(moved).name}.")
            return self._applicable(table)
        except InvalidError as problem:
            reason = f"This {self._noun} cannot be applied. {problem} Ask its owner to put it right."
            blocked = dict.fromkeys(self._all_it_may_cover(name), reason)
            return replace(self.written.rule, is_withheld=bool(why_withheld), blocked=blocked)

    def _applicable(self, table: Table) -> RowRule:
        catalog, written = self._catalog, self.written
        condition = self._condition(table)
        lookups = lookups_of(condition, table, catalog, lambda: self._graph, self.references)
        is_policy = written.rule.is_policy
        reach = reach_of(
            table, written.applies_to, catalog, self._links, is_policy=is_policy, approved_on=self.references
        )
        own = {name.column for name in condition.columns if name.table == table.full_name}
        own |= {
            name for step in lookups if step.start.table == table.full_name for name in step.start.columns
        }
        blocked = (
            self._lost(table, reach)
            | self._copies(reach.tables)
            | self._suspects(reach)
            | _unlike(reach, own, catalog)
            | _holding(reach, catalog)
        )
        return replace(written.rule, condition=condition, reach=reach, lookups=lookups, blocked=blocked)

    def _condition(self, table: Table) -> Resolution:
        text = quoted(self.written.condition)
        found = resolve_expression(text, table, self._catalog, other_tables=True)
        if found.errors:
            raise InvalidError(found.errors[0].message)
        require_row_condition(found)
        return resolve_expression(
            without_comments(text, found.dialect), table, self._catalog, other_tables=True
        )

    def _lost(self, table: Table, reach: Reach) -> dict[TableName, str]:
        """Return the tables that a policy reached when it was approved, by a key that is no longer known."""
        former = self._former_links(queried_name(table))
        lost = {name for name in former if _keys(reach.links, name) < _keys(former, name)}
        replacements = self._with_replacements(lost) - lost - reach.tables.keys()
        reason = (
            f"The join by which this policy reached the table from {table.name} is gone. "
            "Ask its owner to approve the join, or to list the policy's tables in applies_to."
        )
        return dict.fromkeys(with_members(lost | replacements, self._catalog), reason)

    def _suspects(self, reach: Reach) -> dict[TableName, str]:
        """Return what may have replaced a table whose name the catalog still has."""
        blocked: dict[TableName, str] = {}
        for name in reach.tables:
            if suspects := self._with_replacements([name]) - reach.tables.keys():
                fate = (
                    "has vanished. An admin can confirm that under Sources."
                    if name in self._vanished
                    else "is now a view. Its owner can name the new table in its place."
                )
                reason = f"It may have replaced {name.name}, which this {self._noun} filters and which {fate}"
                blocked |= dict.fromkeys(with_members(suspects, self._catalog), reason)
        return blocked

    def _copies(self, names: Collection[TableName]) -> dict[TableName, str]:
        """Return the new tables that may be a policy's models under other names, until an import tells."""
        if not self.written.rule.is_policy:
            return {}
        return {
            copy.full_name: f"It may be a copy of {name.name}, which this row policy filters. "
            "Import the project that builds it, or that declares it as a source."
            for name in names
            for copy in graph_of(self.source).likely_copies(name)
            if copy.full_name not in names and self._history.is_new(copy.full_name)
        }

    def _all_it_may_cover(self, name: TableName) -> set[TableName]:
        catalog = self._catalog
        tables = filter(None, map(catalog.table, self._with_replacements({name})))
        own = {each for table in tables for each in own_tables(table, catalog)}
        listed = (
            self._referenced(text) or self._referenced(text.rpartition(".")[0])
            for text in self.written.applies_to
        )
        others = {*filter(None, listed), *self._former_links(name)}
        if self._reaches_all:
            others |= self._links(own).keys()
        covered = own | with_members(self._with_replacements(others), catalog).keys()
        covered = {*with_twins({each: each for each in covered}, catalog), *self._copies(covered)}
        return covered | _holding(Reach(tables={each: each for each in covered}), catalog).keys()

    def _former_links(self, name: TableName) -> Links:
        if not self._reaches_all:
            return {}
        then = Snapshot.objects.filter(source=self.source.id, created_at__lte=self.approved_at).order_by(
            "-number"
        )
        snapshot_id = then.values_list("id", flat=True).first()
        if snapshot_id in (None, self.source.snapshot_id):
            return {}
        former = replace(self.source, snapshot_id=snapshot_id)
        catalog = load_source(former).catalog
        table = catalog.table(name)
        return (
            links_to(own_tables(table, catalog), _graph(former, self.approved_joins), catalog)
            if table
            else {}
        )

    def _with_replacements(self, names: Collection[TableName]) -> set[TableName]:
        found = set(names)
        for name in names:
            found |= {each.table for each in self._history.of(ColumnName(name, ""))}
            found |= self._history.new_behind_view(name)
        return found

    def _referenced(self, text: str) -> TableName | None:
        """Return the table that the text meant, so that one added since cannot take its place."""
        names = sorted({name.table for name in self.references})
        tables = tuple(Table(name.name, (), name.database, name.schema) for name in names)
        table = find_table(text, Catalog(self.source.name, self.source.dialect, tables))
        return table.full_name if table else None

    def _links(self, own: Collection[TableName]) -> Links:
        return links_to(sorted(own), self._graph, self._catalog)

    @property
    def _reaches_all(self) -> bool:
        return self.written.rule.is_policy and not self.written.applies_to

    @property
    def _noun(self) -> str:
        return "row policy" if self.written.rule.is_policy else "rule"

    @property
    def _graph(self) -> JoinGraph:
        return _graph(self.source, self.approved_joins)

    @cached_property
    def _history(self) -> Replacements:
        return Replacements(self._stored, without(self._catalog, self._vanished), self.approved_at)

    @cached_property
    def _vanished(self) -> frozenset[TableName]:
        return vanished_tables(self._stored)

    @cached_property
    def _stored(self) -> Source:
        return Source.objects.get(id=self.source.id)

    @cached_property
    def _catalog(self) -> Catalog:
        return load_source(self.source).catalog


@lru_cache(maxsize=8)
def _graph(version: SourceVersion, approved: tuple[UUID, ...]) -> JoinGraph:
    source = load_source(version)
    revisions = (
        Revision.objects.filter(id__in=approved).select_related("entry", "source").order_by("entry__key")
    )
    notes = (note_for(each.content, each.number, {version.name: source.catalog}) for each in revisions)
    return build_graph(source.catalog, (*(note.join for note in notes if note and note.join), *source.joins))


def _keys(links: Links, table: TableName) -> int:
    return len({step.start.columns for step in links.get(table, ())})


def _unlike(reach: Reach, own_columns: set[str], catalog: Catalog) -> dict[TableName, str]:
    """Return the shards that lack a column which the filter needs."""
    blocked = {}
    for name, model in reach.tables.items():
        needed = (
            own_columns if name in reach.own else {c for s in reach.links[model] for c in s.start.columns}
        )
        table = catalog.by_name[name]
        if lacking := sorted(c for c in needed - {"_TABLE_SUFFIX"} if not table.column(c.partition(".")[0])):
            blocked[name] = f"{name.name} has no column {lacking[0]}, so its rows cannot be filtered."
    return blocked


def _holding(reach: Reach, catalog: Catalog) -> dict[TableName, str]:
    """Return the tables that hold a filtered partition's rows among others."""
    return {
        parent.full_name: f"{parent.name} includes the rows of {name.name}, which alone are filtered. "
        "Read its partitions one by one."
        for name in reach.tables
        if name in catalog.direct_parents
        for parent in catalog.parents_of(catalog.by_name[name])
        if parent.full_name not in reach.tables
    }
