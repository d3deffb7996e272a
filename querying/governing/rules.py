"""The rules and row policies of one source, as they bind one caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from common.errors import InvalidError
from governance.attributes import Attributes
from knowledge.row_rules.placeholders import filled, placeholders_in
from knowledge.row_rules.reach import Reach
from querying.governing.conditions import ConditionWriter, names_taken_by
from querying.governing.names import free_name
from querying.governing.views import Views
from schema_recall.joins import JoinStep
from sql_analysis import ColumnName, Resolution, resolve_expression
from sql_analysis.catalog import Catalog, Table, TableName, WildcardTable, queried_name
from sql_analysis.resolution import Severity


@dataclass(frozen=True, eq=False)
class RowRule:
    """A required filter or a row policy. One that cannot be applied at all has no `condition`."""

    key: str
    version: int
    title: str
    severity: Severity = "warning"
    is_policy: bool = False
    except_teams: frozenset[str] = frozenset()  # in lower case
    is_withheld: bool = False
    divergence: str = ""  # how it departs from the file that it was imported from
    condition: Resolution | None = None
    reach: Reach = field(default_factory=Reach)
    lookups: Sequence[JoinStep] = ()  # to the other tables whose columns the condition names
    blocked: Mapping[TableName, str] = field(default_factory=dict)  # tables that it cannot filter, and why

    @cached_property
    def tables(self) -> frozenset[TableName]:
        return frozenset((*self.reach.tables, *self.blocked))

    def name_for(self, table: Table) -> TableName | None:
        """Return the name under which it knows the table, if it is a rule on it."""
        names = table.shards[::-1] if isinstance(table, WildcardTable) else (table.full_name,)
        known = [name for name in names if name in self.tables]
        return next((name for name in known if name in self.blocked), known[0] if known else None)

    def is_kept_inside(self, view: Table, query: Resolution) -> bool:
        """Tell whether each key that leads it to the view is one by which it filters the view's tables."""
        origins = {column.name: o.origin for column, o in zip(view.columns, query.outputs, strict=False)}

        def is_passed_on(step: JoinStep) -> bool:
            inner = (each for steps in self.reach.links.values() for each in steps if each.end == step.end)
            keys = (step.end, *(each.start for each in inner))
            passed = [origins.get(name) for name in step.start.columns]
            return any(
                key.table in self.reach.tables and passed == [ColumnName(key.table, c) for c in key.columns]
                for key in keys
            )

        steps = self.reach.links.get(view.full_name, [])
        return bool(steps) and all(map(is_passed_on, steps))


@dataclass(frozen=True, eq=False)
class Rulebook:
    """`members` has, for each policy that binds the caller, the attributes of each member whom it binds."""

    views: Views
    rules: Sequence[RowRule] = ()
    members: Mapping[str, Sequence[Attributes]] = field(default_factory=dict)

    @property
    def catalog(self) -> Catalog:
        return self.views.catalog

    @cached_property
    def binding(self) -> list[RowRule]:
        return [rule for rule in self.rules if not rule.is_policy or self.members.get(rule.key)]

    def filtering(self, table: Table) -> list[RowRule]:
        if (key := queried_name(table)) not in self._filtering:
            named = ((rule, rule.name_for(table)) for rule in self.binding)
            self._filtering[key] = [rule for rule, name in named if name and name not in rule.blocked]
        return self._filtering[key]

    def alias_of(self, table: Table) -> str:
        """Return what the conditions call the table: a name that none of their subqueries hides."""
        taken = {
            name
            for rule in self.filtering(table)
            if rule.condition
            for name in names_taken_by(rule.condition)
        }
        return free_name(table.name, taken)

    def condition_on(self, table: Table, rule: RowRule) -> str:
        """Return the rule's condition on the table, or raise InvalidError if an attribute will not do."""
        name = rule.name_for(table)
        assert name
        return self.writer(rule).kept(rule.reach.tables[name], self.alias_of(table))

    def writer(self, rule: RowRule) -> ConditionWriter:
        if rule not in self._writers:
            self._writers[rule] = ConditionWriter(
                self._condition(rule), rule.reach, rule.lookups, self.catalog, rule.is_policy
            )
        return self._writers[rule]

    def _condition(self, rule: RowRule) -> Resolution:
        assert rule.condition
        table = rule.condition.blocks[0].relations[0].table
        if not (table and placeholders_in(rule.condition)):
            return rule.condition
        texts = dict.fromkeys(filled(rule.condition, each, self.catalog) for each in self.members[rule.key])
        text = " AND ".join(f"({each})" if len(texts) > 1 else each for each in texts)
        found = resolve_expression(text, table, self.catalog, other_tables=True)
        if found.errors:
            raise InvalidError(f"With your attributes in it, it cannot be read. {found.errors[0].message}")
        return found

    @cached_property
    def _filtering(self) -> dict[TableName, list[RowRule]]:
        return {}

    @cached_property
    def _writers(self) -> dict[RowRule, ConditionWriter]:
        return {}
