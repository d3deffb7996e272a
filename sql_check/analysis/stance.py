"""How one read of a table stands toward the rows that one condition of a rule leaves out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog
from sql_analysis.resolution import Block, Output, Relation, conjuncts
from sql_check.analysis.aggregates import filter_of, rows_counted
from sql_check.analysis.booleans import is_flag, non_flags
from sql_check.analysis.expressions import bare, columns_in, grouping_of, trail
from sql_check.analysis.hints import Hints
from sql_check.analysis.implication import Compound, Formula, Truth, ValueTest, outcomes, tests_in
from sql_check.analysis.lenient import LenientReader, atoms_of, in_terms_of, negated
from sql_check.analysis.liveness import result_keys, sources_of
from sql_check.analysis.reads import Read, is_optional, restricting
from sql_check.work_limit import spend

MAX_CODE_COLUMNS = 3  # a table with no more than these is taken for a list of codes
MAX_RANKED = 20  # a higher LIMIT is taken to be there only for safety

_STATUS = re.compile("status|state|stage", re.IGNORECASE)


class Stance(IntEnum):
    """The later, the more it says about the rows that are left out."""

    SILENT = 0
    GROUPS = 1  # it shows them as groups of their own, beside the others
    EXCLUDES = 2  # it leaves them out by itself
    UNCLEAR = 3
    ASKS = 4


@dataclass(frozen=True)
class Condition:
    """What a rule demands of some stored columns."""

    formula: Formula
    columns: frozenset[ColumnName]
    catalog: Catalog

    def outcomes(self, given: Formula) -> set[Truth]:
        """Return what it can come to on the rows that `given` lets through."""
        given = in_terms_of(given, self.formula, self._stored)
        return outcomes(self.formula, given, self._stored, non_flags(self.columns, self.catalog))

    def excludes(self, given: Formula) -> bool:
        """Tell whether `given` lets rows through, and only ones that the condition leaves out."""
        return bool(possible := self.outcomes(given)) and True not in possible

    @cached_property
    def is_flag(self) -> bool:
        """Tell whether the rows that it keeps all have the same value."""
        named = {value for test in self._equalities for value in test.values}
        return any(is_flag(name, self.catalog) for name in self.columns if self._equalities) or any(
            self.excludes(negated(ValueTest(name, (value,), null_safe=True, columns=self.columns)))
            for name in self.columns
            for value in named
        )

    @cached_property
    def is_categorical(self) -> bool:
        """Tell whether it names some of a column's few values, as of a status."""
        if not self.named:
            return False
        [name] = self.columns
        table = self.catalog.by_name[name.table]
        column, keys = table.column(name.column), (table.primary_key, *table.unique_keys)
        return (name.column,) not in keys and not (column and column.values and not column.values_complete)

    @cached_property
    def named(self) -> dict[str, bool]:
        """Map each text that it compares its column with to whether such rows are kept."""
        texts = ((test.subject, v) for test in self._equalities for v in test.values if isinstance(v, str))
        return {text: True in self.formula.truths({subject: text}) for subject, text in texts}

    @cached_property
    def value_count(self) -> int | None:
        """Return how many values its column has, if all are known."""
        return next(map(len, self._stored.values()), None)

    @cached_property
    def keeps_only_null(self) -> bool:
        tests = (ValueTest(name, (None,), null_safe=True, columns=self.columns) for name in self.columns)
        return any(self.excludes(negated(test)) for test in tests)

    @cached_property
    def _equalities(self) -> list[ValueTest]:
        tests = list(tests_in(self.formula))
        is_plain = all(isinstance(test.subject, ColumnName) and not test.ordering for test in tests)
        return tests if is_plain and len(self.columns) == 1 else []

    @cached_property
    def _stored(self) -> dict[ColumnName, Sequence[str]]:
        columns = ((name, self.catalog.by_name[name.table].column(name.column)) for name in self.columns)
        return {name: [v.casefold() for v in c.values] for name, c in columns if c and c.values_complete}


@dataclass(frozen=True)
class Questioning:
    """One read, asked about one condition. `live` has the nodes that the query's result depends on."""

    read: Read
    condition: Condition
    found: Resolution
    live: Sequence[exp.Expr]

    def stance(self) -> Stance:
        return self._by_filter() or max(self._by_aggregates(), self._by_groups(), self._by_other_tests())

    def keeps_all_others(self) -> bool:
        """Tell whether its filter on these columns drops only rows that the condition leaves out."""
        return self.condition.excludes(negated(self._given))

    def keeps_missing_rows(self, relation: Relation) -> bool:
        """Tell whether an outer join and a later filter would let a row in once its partner is gone."""
        steps = [step for _, step in self.read.path]
        later = [
            c for block, step in self.read.path[steps.index(relation) :] for c in restricting(block, step)
        ]
        tests = [each for each in self._relevant(later) if not isinstance(_clause_of(each), exp.Join)]
        earlier = [each for each in self._conditions if not any(each is test for test in tests)]
        if not tests or self.condition.outcomes(self._reader.all_of(earlier)) == {True}:
            return False  # the rows are gone before the join, with or without the rule
        return True in self._reader.all_of(tests).truths(dict.fromkeys(self.condition.columns))

    def _by_filter(self) -> Stance:
        given, condition = self._given, self.condition
        possible = condition.outcomes(given)
        if False not in possible and possible != {None}:
            return Stance.EXCLUDES if self._is_filtered_first() else Stance.SILENT
        named = [
            a for a in atoms_of(given) if self._picks(a) and False in condition.outcomes(_both(a, given))
        ]
        if True not in possible:
            return Stance.SILENT if self._only_null(given) and self._is_optional else Stance.ASKS
        if not named:
            return Stance.SILENT
        others = _both(given, negated(Compound("or", tuple(named))))
        return Stance.UNCLEAR if False in condition.outcomes(others) else Stance.ASKS

    def _by_aggregates(self) -> Stance:
        """One aggregate singles the rows out, and one counts them, as in a cancellation rate."""
        selects = {id(block.select) for block, _ in self.read.path}
        own = [n for n in self.live if isinstance(n, exp.AggFunc) and id(n.parent_select) in selects]
        parts = [part for node in own for part in (node, filter_of(node)) if part]
        apart = [part for part in parts if self._sets_apart(part)]
        # A count of NULLs beside other figures does not lift the rule from those.
        is_in_each_figure = {id(_item_of(part)) for part in apart} == {id(_item_of(part)) for part in parts}
        if not apart or not (is_in_each_figure or any(self._sets_apart(p, or_nulls=False) for p in apart)):
            return Stance.SILENT
        counted = (_both(self._given, rows_counted(node, self._reader)) for node in own)
        return (
            Stance.ASKS if any(self.condition.outcomes(rows) - {True} for rows in counted) else Stance.SILENT
        )

    def _by_groups(self) -> Stance:
        blocks = [block for block, _ in self.read.path]
        keys = [(block, output) for block, output in result_keys(self.found) if block in blocks]
        table = self.condition.catalog.by_name[min(self.condition.columns).table]
        named = {self._origin(output) for _, output in keys}
        if table.primary_key and all(
            ColumnName(table.full_name, name) in named for name in table.primary_key
        ):
            return Stance.SILENT  # it lists rows, and the column comes along
        for block, output in keys:
            node = output.expression
            is_column = (
                self._reader.column_of(_unfilled(node)) if node else output.origins & self.condition.columns
            )
            if (is_column and self.condition.is_flag) or (node and self._sets_apart(node)):
                return Stance.ASKS
            if (
                is_column
                and self.condition.is_categorical
                and _shows_each(block, output)
                and not any(_ranks(each, self.condition.value_count) for each in blocks)
            ):
                return Stance.GROUPS
        return Stance.SILENT

    def _by_other_tests(self) -> Stance:
        """What may pick the rows in a way that cannot be worked out."""
        condition, applied = self.condition, set(map(id, self._conditions))
        spared = (c for block, _ in self.read.path for c in block.conditions() if id(c) not in applied)
        if any(map(self._picks, atoms_of(self._reader.all_of(self._relevant(list(spared)))))):
            return Stance.UNCLEAR  # as in the ON of an outer join
        is_obscure = condition.is_categorical and Hints(
            self.found, condition.columns, condition.named
        ).are_in(self.live)
        return (
            Stance.UNCLEAR
            if is_obscure or self._looks_up_the_flag() or self._picks_a_code()
            else Stance.SILENT
        )

    def _looks_up_the_flag(self) -> bool:
        """Tell whether a subquery gives the flag of the rows that are left out, as a condition."""
        outer = [block for block, _ in self.read.path if _is_a_condition(block.select)]
        flags = (o.expression for block in outer for o in block.outputs if o.expression)
        return any(self._picks(self._reader.formula(flag)) for flag in flags)

    def _picks_a_code(self) -> bool:
        """Tell whether it joins a status to its list of codes, and picks one by its label."""
        if not any(_STATUS.search(name.column) for name in self.condition.columns):
            return False
        if not all(
            isinstance(t.subject, ColumnName) and not t.ordering for t in tests_in(self.condition.formula)
        ):
            return False
        links = [
            pair for block, _ in self.read.path for link in block.links for pair in (link[:2], link[1::-1])
        ]
        lists = {
            far.relation
            for near, far in links
            if near.output.origin in self.condition.columns and _is_code_list(far.relation, far.output)
        }
        tests = (
            c
            for c in self.read.conditions(everywhere=True)
            if lists and isinstance(c, exp.EQ | exp.In | exp.Like)
        )
        return any(
            (binding := self.found.binding(bare(test.this))) and binding.relation in lists
            for test in tests
            if any(each.is_string for each in test.iter_expressions())
        )

    def _sets_apart(self, node: exp.Expr, *, or_nulls: bool = True) -> bool:
        """Tell whether the expression tests for the rows that are left out, or is their flag.

        Without `or_nulls`, a test for those on which the condition is only NULL does not count.
        """
        pending, seen, condition = [node], set(), self.condition
        while pending:
            spend()
            if id(part := pending.pop()) in seen or isinstance(part, exp.Query):
                continue
            seen.add(id(part))
            if isinstance(part, exp.If | exp.Predicate | exp.Connector | exp.Not):
                test = self._reader.branch(part) if isinstance(part, exp.If) else self._reader.formula(part)
                sides = (*atoms_of(negated(test)), negated(test))
                picking = (each for each in (test, *atoms_of(test)) if self._picks(each))
                if any(or_nulls or False in condition.outcomes(each) for each in picking) or any(
                    condition.outcomes(s) == {False} for s in sides
                ):
                    return True
                pending += filter(None, map(part.args.get, ("true", "false")))
            elif isinstance(part, exp.Column):
                is_flag_value = condition.keeps_only_null or (
                    condition.is_flag and not condition.is_categorical
                )
                if is_flag_value and self._reader.column_of(part):
                    return True
                pending += (e for e in sources_of(part, self.found) if not e.find(exp.AggFunc, exp.Window))
            else:
                pending += (child for child in part.iter_expressions() if child.arg_key != "order")
        return False

    def _picks(self, test: Formula) -> bool:
        return self.condition.excludes(test) and not (self._is_optional and self._only_null(test))

    def _only_null(self, given: Formula) -> bool:
        tests = (ValueTest(name, (None,), null_safe=True) for name in self.condition.columns)
        return not self.condition.outcomes(_both(given, negated(Compound("and", tuple(tests)))))

    def _is_filtered_first(self) -> bool:
        """A filter above a LIMIT or a window comes too late."""
        early = self._relevant(self.read.conditions())
        return len(early) == len(self._conditions) or False not in self.condition.outcomes(
            self._reader.all_of(early)
        )

    def _origin(self, output: Output) -> ColumnName | None:
        return output.origin or (self.found.origin(output.expression) if output.expression else None)

    def _relevant(self, conditions: Sequence[exp.Expr]) -> list[exp.Expr]:
        return [each for each in conditions if self.condition.columns & columns_in(each, self.found)]

    @cached_property
    def _is_optional(self) -> bool:
        return any(is_optional(block, relation) for block, relation in self.read.path)

    @cached_property
    def _conditions(self) -> list[exp.Expr]:
        conditions = self.read.conditions(everywhere=True)
        wheres = (c.this.args.get("where") for c in conditions if isinstance(c, exp.Exists))
        inside = [each for where in wheres if where for each in conjuncts(where.this)]
        is_own = self.read.table in {name.table for name in self.condition.columns}
        return self._relevant([*conditions, *(inside if is_own else ())])

    @cached_property
    def _given(self) -> Formula:
        return self._reader.all_of(self._conditions)

    @cached_property
    def _reader(self) -> LenientReader:
        def concerns(column: exp.Expr) -> bool:
            binding = self.found.binding(column)
            origin = binding and binding.output.origin
            if origin is None or origin.table != self.read.table:
                return True
            return any(step.relation is self.read.relation for step in trail(binding))

        return LenientReader(self.found, concerns, self.condition.columns)


def _both(one: Formula, other: Formula) -> Formula:
    return Compound("and", (one, other))


def _clause_of(condition: exp.Expr) -> exp.Expr | None:
    return condition.find_ancestor(exp.Join, exp.Select)


def _unfilled(node: exp.Expr) -> exp.Expr:
    return bare(node).this if isinstance(bare(node), exp.Coalesce) else node


def _is_a_condition(select: exp.Select) -> bool:
    node = select.parent
    return isinstance(node, exp.Subquery) and isinstance(node.parent, exp.Where | exp.Connector | exp.If)


def _item_of(node: exp.Expr) -> exp.Expr:
    """Return the column or clause of a SELECT that the node is in."""
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node


def _shows_each(block: Block, key: Output) -> bool:
    """Tell whether it gives a figure for each of the key's values, or lists them all and nothing else."""
    if block.select.args.get("group") and len(block.outputs) > len(grouping_of(block)):
        return key in block.outputs
    return block.outputs == [key] and not any(block.conditions())


def _ranks(block: Block, value_count: int | None) -> bool:
    """Tell whether it keeps the top few, so that an extra group would push another out."""
    if not (block.select.args.get("order") and (limit := block.select.args.get("limit"))):
        return False
    count = limit.args.get("count") or limit.expression
    kept = count.to_py() if count and count.is_int else 1
    return bool(kept <= MAX_RANKED and not (value_count and kept >= value_count))


def _is_code_list(relation: Relation, key: Output) -> bool:
    is_narrow = len(relation.outputs) <= MAX_CODE_COLUMNS and not relation.blocks
    return is_narrow and not (relation.table and relation.table.primary_key not in ((), (key.name,)))
