"""Does one condition guarantee another? Decided by trying the values that either could tell apart.

So `status = 'paid'` meets `status <> 'cancelled'`, and `NOT is_test` meets `is_test = 0`, with no
table of equivalent spellings. What cannot be evaluated is compared by its shape.
"""

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import pairwise, product
from typing import Any, Literal

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_check.analysis.expressions import bare, columns_in, computed, shape
from sql_check.work_limit import spend

Value = Decimal | str | None
Truth = bool | None
Row = Mapping[Hashable, Value]

_YES, _NO = Decimal(1), Decimal(0)
_TRUTH_WORDS = {"true": _YES, "t": _YES, "false": _NO, "f": _NO}
_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_MIRRORED = {
    operator.lt: operator.gt,
    operator.le: operator.ge,
    operator.gt: operator.lt,
    operator.ge: operator.le,
}


@dataclass(frozen=True, slots=True)
class ValueTest:
    """`subject` is a stored column, the shape of any other expression, or None for other rows' affairs."""

    subject: Hashable
    values: tuple[Value, ...]
    ordering: Callable[[Any, Any], bool] | None = None  # without one, the subject is among the values
    null_safe: bool = False
    when_null: Value = None
    columns: frozenset[ColumnName] = frozenset()
    is_boolean: bool = False  # as written: against TRUE or FALSE, not 1 or 0

    def truths(self, row: Row) -> set[Truth]:
        spend(1 + len(self.values) // 50)
        if self.subject not in row:
            return {True, False, None}
        value = self.when_null if row[self.subject] is None else row[self.subject]
        if value is None and not self.null_safe:
            return {None}
        if not self.ordering:
            return {value in self.values}
        return (
            {self.ordering(value, self.values[0])} if type(value) is type(self.values[0]) else {True, False}
        )


@dataclass(frozen=True, slots=True)
class Compound:
    word: Literal["and", "or", "not"]
    parts: tuple["ValueTest | Compound", ...]

    def truths(self, row: Row) -> set[Truth]:
        """The outcomes that SQL's three-valued logic allows, given the subjects that the row has."""
        parts = [part.truths(row) for part in self.parts]
        if self.word == "not":
            return {None if truth is None else not truth for truth in parts[0]}
        decisive = self.word == "or"
        truths: set[Truth] = {decisive} if any(decisive in part for part in parts) else set()
        if all((not decisive) in part for part in parts):
            truths.add(not decisive)
        if any(None in part for part in parts) and all(part != {decisive} for part in parts):
            truths.add(None)
        return truths


Formula = ValueTest | Compound


def tests_in(formula: Formula) -> Iterator[ValueTest]:
    if isinstance(formula, ValueTest):
        yield formula
    else:
        for part in formula.parts:
            yield from tests_in(part)


def outcomes(
    required: Formula,
    given: Formula,
    stored: Mapping[ColumnName, Sequence[str]],
    non_flags: Set[ColumnName] = frozenset(),
) -> set[Truth]:
    """What `required` can come to on the rows that `given` lets through.

    A column that is compared only with 0 and 1 is taken to hold nothing else, unless it is in `non_flags`.
    """
    subjects = list(dict.fromkeys(test.subject for test in tests_in(required)))
    tests = [*tests_in(required), *tests_in(given)]
    known: Mapping[Any, Sequence[str]] = stored
    domains = [_domain([t for t in tests if t.subject == s], known.get(s, ()), non_flags) for s in subjects]
    rows = (dict(zip(subjects, values, strict=True)) for values in product(*domains))
    truths: set[Truth] = set()
    for row in rows:
        if True in given.truths(row):
            truths |= required.truths(row)
        if {True, False} <= truths:
            break
    return truths


def _domain(tests: list[ValueTest], stored: Sequence[str], non_flags: Set[ColumnName]) -> list[Value]:
    """One value from each range that the tests can tell apart."""
    named = dict.fromkeys(value for test in tests for value in test.values if value is not None)
    numbers = sorted(value for value in named if isinstance(value, Decimal))
    texts = [value for value in named if isinstance(value, str)]
    is_flag = any(test.is_boolean or not test.columns & non_flags for test in tests)
    if is_flag and numbers and set(named) <= {_YES, _NO} and not any(test.ordering for test in tests):
        return [None, _YES, _NO]
    if stored and not numbers:
        return [None, *map(_text, stored), *texts]
    between = [(low + high) / 2 for low, high in pairwise(numbers)]
    beyond: list[Value] = [numbers[0] - 1, numbers[-1] + 1] if numbers else [""]
    return [None, *beyond, *named, *between, *(f"{text}\0" for text in texts)]


@dataclass(frozen=True)
class ConditionReader:
    """Turns conditions into formulas. `concerns` says whether a column is of the rows in question."""

    found: Resolution
    concerns: Callable[[exp.Expr], bool] = lambda column: True

    def all_of(self, conditions: Sequence[exp.Expr]) -> Formula:
        return Compound("and", tuple(map(self.formula, conditions)))

    def formula(self, node: exp.Expr) -> Formula:
        spend(5)
        node = computed(node, self.found)
        if isinstance(node, exp.And | exp.Or):
            word: Literal["and", "or"] = "and" if isinstance(node, exp.And) else "or"
            return Compound(word, tuple(map(self.formula, node.flatten())))
        if isinstance(node, exp.Not):
            return Compound("not", (self.formula(node.this),))
        positive = self._comparison(node) or self._opaque(node)
        is_negated = isinstance(node, exp.NEQ | exp.NullSafeNEQ) or node.args.get("negate")
        return Compound("not", (positive,)) if is_negated else positive

    def branch(self, branch: exp.If) -> Formula:
        """When an IF, or a WHEN in either form of CASE, is taken."""
        subject = branch.parent.this if branch.arg_key == "ifs" and branch.parent else None
        if subject is None:
            return self.formula(branch.this)
        return self._test(subject, [branch.this]) or self._opaque(branch)

    def _comparison(self, node: exp.Expr) -> Formula | None:
        if isinstance(node, exp.Column | exp.Coalesce) or self.found.binding(node):
            return self._test(node, [exp.true()])
        if isinstance(node, exp.In):
            return self._test(node.this, node.expressions)
        if isinstance(node, exp.Between):
            low = self._test(node.this, [node.args["low"]], operator.ge)
            high = self._test(node.this, [node.args["high"]], operator.le)
            return Compound("and", (low, high)) if low and high else None
        if isinstance(node, exp.EQ | exp.NEQ | exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ):
            null_safe = not isinstance(node, exp.EQ | exp.NEQ)
            forward = self._test(node.left, [node.right], null_safe=null_safe)
            return forward or self._test(node.right, [node.left], null_safe=null_safe)
        if ordering := _ORDERINGS.get(node.key):
            forward = self._test(node.this, [node.expression], ordering)
            return forward or self._test(node.expression, [node.this], _MIRRORED[ordering])
        return None

    def _test(
        self,
        subject: exp.Expr,
        literals: Sequence[exp.Expr],
        ordering: Callable[[Any, Any], bool] | None = None,
        *,
        null_safe: bool = False,
    ) -> Formula | None:
        if not literals or not all(map(_is_literal, literals)):
            return None
        subject, when_null = computed(subject, self.found), None
        if isinstance(subject, exp.Coalesce) and [*map(_is_literal, subject.expressions)] == [True]:
            subject, when_null = bare(subject.this), _value(subject.expressions[0])
        values = tuple(map(_value, literals))
        if ordering and values[0] is None:
            return None
        identity = shape(subject, self.found) if self._is_ours(subject) else None
        columns = frozenset(columns_in(subject, self.found) if identity else ())
        is_boolean = any(
            isinstance(n, exp.Boolean) or n.name.lower() in _TRUTH_WORDS for n in map(bare, literals)
        )
        return ValueTest(identity, values, ordering, null_safe, when_null, columns, is_boolean)

    def _opaque(self, node: exp.Expr) -> ValueTest:
        # The same shape for `a = b` and `a <> b`, as for LIKE and NOT LIKE: the caller negates.
        key = node.key.replace("neq", "eq")
        parts = [shape(part, self.found) for part in node.iter_expressions()]
        identity = (key, *(sorted(parts, key=hash) if key.endswith("eq") else parts))
        if not self._is_ours(node):
            return ValueTest(None, (_YES,))
        return ValueTest(identity, (_YES,), columns=frozenset(columns_in(node, self.found)), is_boolean=True)

    def _is_ours(self, node: exp.Expr) -> bool:
        return any(map(self.concerns, node.find_all(exp.Column)))


def _is_literal(node: exp.Expr) -> bool:
    node = bare(node)
    return isinstance(node, exp.Literal | exp.Boolean | exp.Null) or node.is_number


def _value(node: exp.Expr) -> Value:
    node = bare(node)
    if isinstance(node, exp.Boolean):
        return _YES if node.this else _NO
    if isinstance(node, exp.Null):
        return None
    return _text(node.name if node.is_string else node.sql())


def _text(text: str) -> Value:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return _TRUTH_WORDS.get(text.lower(), text)
    return number if number.is_finite() and abs(number.adjusted()) < 25 else text
