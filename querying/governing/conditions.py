"""A rule's condition as SQL, for its own table and for each table that belongs to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from common.errors import InvalidError
from common.limits import MAX_SQL
from knowledge.row_rules.reach import Reach
from querying.governing.names import free_name, span_of, table_as
from schema_recall.joins import JoinStep
from sql_analysis import Resolution, quote_name, resolve_expression
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.resolution import Relation
from sql_check.analysis.implication import ConditionReader
from sql_check.runnable.text import Edit, edited, full_name_edits
from sql_check.work_limit import bounded

# What each table is called. None for one that has no matching row, and so only NULLs.
Aliases = Mapping[TableName, str | None]


def names_taken_by(condition: Resolution) -> set[str]:
    return {relation.name.casefold() for block in condition.blocks[1:] for relation in block.relations}


@dataclass(frozen=True)
class ConditionWriter:
    """Every column is qualified, so that none can be taken for a column of the query around it."""

    condition: Resolution
    reach: Reach
    lookups: Sequence[JoinStep]
    catalog: Catalog
    is_policy: bool

    def kept(self, table: TableName, alias: str, outer: tuple[str, ...] = ()) -> str:
        """Return the condition that the table's rows must meet. `outer` are the aliases around it."""
        if table in self.reach.own:
            return self._with_lookups({self._table.full_name: alias}, self.lookups, (*outer, alias))
        if self.is_policy:
            return self._visible(table, alias, outer)
        return " AND ".join(f"NOT {each}" for each in self._left_out_with(table, alias, outer))

    def resolved_on(self, table: Table) -> Resolution:
        """Return the condition as if it were written for a partition or shard of its table."""
        if table.full_name == self._table.full_name:
            return self.condition
        text = self._qualified({self._table.full_name: table.name})
        return resolve_expression(text, table, self.catalog, other_tables=True)

    def _visible(self, table: TableName, alias: str, outer: tuple[str, ...]) -> str:
        """A row is visible if one of its keys is set, and each that is set leads to a visible row."""
        ways: defaultdict[str, list[str]] = defaultdict(list)
        for step in self.reach.links[table]:
            name = self._free(step.end.table, (*outer, alias))
            columns = step.start.columns_sql(self._quoted(alias), self._dialect)
            inner = self.kept(step.end.table, name, (*outer, alias))
            ways[" OR ".join(f"{each} IS NULL" for each in columns)].append(
                self._exists(step, alias, name, f"({inner})")
            )
        if len(ways) == 1:
            return " OR ".join(*ways.values())
        each_key = (f"({' OR '.join((is_unset, *found))})" for is_unset, found in ways.items())
        return " AND ".join((*each_key, f"NOT ({' AND '.join(f'({is_unset})' for is_unset in ways)})"))

    def _left_out_with(self, table: TableName, alias: str, outer: tuple[str, ...]) -> Iterator[str]:
        """Yield a test for each row that it can belong to. A row that belongs to none stays."""
        around = (*outer, alias)
        for step in self.reach.links[table]:
            parent, name = step.end.table, self._free(step.end.table, around)
            if parent in self.reach.own:
                left_out = f"CASE WHEN {self.kept(parent, name, around)} THEN 0 ELSE 1 END = 1"
            else:
                left_out = f"({' OR '.join(self._left_out_with(parent, name, around))})"
            yield self._exists(step, alias, name, left_out)

    def _with_lookups(self, aliases: Aliases, steps: Sequence[JoinStep], outer: tuple[str, ...]) -> str:
        """Read other tables' columns as a LEFT JOIN would, but without ever repeating a row."""
        if not steps:
            return self._qualified(aliases)
        step, *later = steps
        missing = {**aliases, step.end.table: None}
        if (alias := aliases[step.start.table]) is None:
            return self._with_lookups(missing, later, outer)
        name = self._free(step.end.table, outer)
        inner = self._with_lookups({**aliases, step.end.table: name}, later, (*outer, name))
        matched = self._exists(step, alias, name, f"({inner})")
        if not self._can_hold_without(step.end.table, later):
            return matched
        without = self._with_lookups(missing, later, outer)
        return f"{matched} OR (NOT {self._exists(step, alias, name)} AND ({without}))"

    def _can_hold_without(self, table: TableName, later: Sequence[JoinStep]) -> bool:
        missing = {table}
        for step in later:
            missing |= {step.end.table} if step.start.table in missing else set()
        assert self.condition.tree
        with bounded():
            formula = ConditionReader(self.condition).formula(self.condition.tree)
            return True in formula.truths(
                {name: None for name in self.condition.columns if name.table in missing}
            )

    def _exists(self, step: JoinStep, alias: str, name: str, condition: str = "") -> str:
        sides = (self._quoted(alias), self._quoted(name))
        on = step.join.on_sql({self.catalog.name: self._dialect}, sides if step.is_forward else sides[::-1])
        source = table_as(self.catalog.by_name[step.end.table], name, self._dialect)
        if len(condition) > MAX_SQL:
            raise InvalidError("Too many joins lead to its table. Its owner can choose some in applies_to.")
        return f"EXISTS (SELECT 1 FROM {source} WHERE {on}{condition and f' AND {condition}'})"

    def _qualified(self, aliases: Aliases) -> str:
        found = self.condition
        edits = [edit for relation in found.relations for edit in full_name_edits(relation, found)]
        for column, relation in self._columns:
            if relation.table and relation.table.full_name in aliases:
                edits.append(self._requalified(column, aliases[relation.table.full_name]))
        return edited(found.sql, edits).strip()

    def _requalified(self, column: exp.Column, alias: str | None) -> Edit:
        whole = span_of(self.condition, column)
        if alias is None:
            return Edit(whole.start, whole.end, "NULL")
        if qualifier := next((part for part in column.parts if id(part) in self.condition.qualifiers), None):
            return Edit(whole.start, span_of(self.condition, qualifier).end, self._quoted(alias))
        return Edit(whole.start, whole.start, f"{self._quoted(alias)}.")

    def _free(self, table: TableName, outer: Sequence[str]) -> str:
        return free_name(table.name, names_taken_by(self.condition) | {name.casefold() for name in outer})

    def _quoted(self, alias: str) -> str:
        return quote_name(alias, self._dialect)

    @cached_property
    def _columns(self) -> list[tuple[exp.Column, Relation]]:
        """Return the columns that are not those of a subquery's own tables."""
        found = self.condition
        columns = found.tree.find_all(exp.Column) if found.tree else ()
        bound = ((each, found.holders.get(id(each)) or found.bindings.get(id(each))) for each in columns)
        return [(each, to.relation) for each, to in bound if to and to.relation in found.blocks[0].relations]

    @property
    def _table(self) -> Table:
        table = self.condition.blocks[0].relations[0].table
        assert table
        return table

    @property
    def _dialect(self) -> str:
        return self.catalog.dialect
