"""Reading a condition for which rows it is after, and not for what it guarantees.

So `lower(status) = 'cancelled'` and `status LIKE 'cancel%'` both read as `status = 'cancelled'`, and
`year(day) = 2019` as a range of days.
"""

import glob
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from sqlglot import exp

from sql_analysis import ColumnName
from sql_check.analysis.expressions import bare, computed
from sql_check.analysis.implication import Compound, ConditionReader, Formula, ValueTest, tests_in

UNKNOWN = ValueTest(None, (Decimal(1),))
MIN_TELLING = 4  # letters that a pattern must have to be taken for the value that it matches

_SAME_VALUE = (
    exp.Lower,
    exp.Upper,
    exp.Initcap,
    exp.Trim,
    exp.Collate,
    exp.Date,
    exp.TsOrDsToDate,
    exp.TsOrDsToTimestamp,
)
_TRUNCATING = (exp.DateTrunc, exp.TimestampTrunc)
_NULL_SAFE = (
    exp.Coalesce,
    exp.Case,
    exp.If,
    exp.Is,
    exp.NullSafeEQ,
    exp.NullSafeNEQ,
    exp.Anonymous,
    exp.Query,
)
_PLAIN_REGEX = re.compile(rf"(\^?)([^\W_]{{{MIN_TELLING},}})(\$?)")
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)


class LikePattern(NamedTuple):
    column: ColumnName
    text: str

    @property
    def letters(self) -> str:
        return re.sub(r"[%_]", "", self.text)

    def matches(self, value: object) -> bool:
        pattern = glob.escape(self.text).replace("%", "*").replace("_", "?")
        return isinstance(value, str) and fnmatchcase(value, pattern)


@dataclass(frozen=True)
class LenientReader(ConditionReader):
    """`columns` are the stored columns of interest."""

    columns: frozenset[ColumnName] = frozenset()

    def formula(self, node: exp.Expr) -> Formula:
        node = computed(node, self.found)
        if isinstance(node, exp.Connector | exp.Not) and not isinstance(node, exp.Xor):
            return _with_null_folded_in(super().formula(node))
        own = list(node.walk(prune=lambda part: isinstance(part, exp.Query)))
        if any(isinstance(computed(part, self.found), exp.AggFunc | exp.Window) for part in own):
            return UNKNOWN
        formula = super().formula(node)
        if all(isinstance(test.subject, ColumnName) for test in tests_in(formula)):
            return formula
        if not any(isinstance(part, _NULL_SAFE) for part in own):
            for column in {self.column_of(part) for part in own if isinstance(part, exp.Column)} - {None}:
                is_null = ValueTest(
                    column, (), columns=frozenset(filter(None, [column]))
                )  # NULL, or else false
                formula = Compound("or", (Compound("and", (negated(is_null), formula)), is_null))
        return formula

    def column_of(self, node: exp.Expr) -> ColumnName | None:
        """Return the column of interest whose value the node has, but for its case, spaces or time of day."""
        node = computed(node, self.found)
        while isinstance(node, _SAME_VALUE + _TRUNCATING) and node.this:
            node = computed(node.this, self.found)
        binding = self.found.binding(node)
        named = binding.output.origins & self.columns if binding and self.concerns(node) else ()
        return next(iter(named)) if len(named) == 1 else None

    def _comparison(self, node: exp.Expr) -> Formula | None:
        if (text := _like_pattern(node)) is not None:
            column = self.column_of(node.this)
            return column and ValueTest(LikePattern(column, text.casefold()), UNKNOWN.values, is_boolean=True)
        if values := _listed(node):
            return self._test(node.this, values)
        if isinstance(node, exp.Case | exp.If):
            return self._test(node, [exp.true()])
        return super()._comparison(node)

    def _test(
        self,
        subject: exp.Expr,
        literals: Sequence[exp.Expr],
        ordering: Callable[[Any, Any], bool] | None = None,
        *,
        null_safe: bool = False,
    ) -> Formula | None:
        literals = [computed(each, self.found) for each in literals]
        test = super()._test(subject, literals, ordering, null_safe=null_safe)
        if not isinstance(test, ValueTest):
            return test
        test = replace(test, values=tuple(v.casefold() if isinstance(v, str) else v for v in test.values))
        subject = computed(subject, self.found)
        if isinstance(subject, exp.Coalesce) and test.when_null is not None:
            subject = computed(subject.this, self.found)
        if column := self.column_of(subject):
            return replace(test, subject=column, columns=frozenset([column]))
        if (day := _under_year(subject)) and (column := self.column_of(day)):
            return _as_days(test, column)
        if isinstance(subject, _CONDITIONS):
            return self._by_outcome(test, [(self.formula(subject), exp.true())], exp.false())
        if isinstance(subject, exp.Case | exp.If):
            ways = [(self.branch(each), each.args["true"]) for each in subject.args.get("ifs") or [subject]]
            return self._by_outcome(test, ways, subject.args.get("default") or subject.args.get("false"))
        return test

    def _by_outcome(
        self, test: ValueTest, ways: list[tuple[Formula, exp.Expr]], otherwise: exp.Expr | None
    ) -> Formula:
        """Return the conditions under which a CASE gives a value that passes the test."""

        def passes(result: exp.Expr | None) -> Formula:
            known = ConditionReader._test(self, exp.Null(), [result or exp.Null()])
            if not isinstance(known, ValueTest):
                return UNKNOWN
            value = known.values[0].casefold() if isinstance(known.values[0], str) else known.values[0]
            return Compound("and" if True in test.truths({test.subject: value}) else "or", ())

        formula = passes(otherwise)
        for taken, result in reversed(ways):
            chosen, passed = (
                Compound("and", (taken, passes(result))),
                Compound("and", (negated(taken), formula)),
            )
            formula = Compound("or", (chosen, passed))
        return formula


def negated(formula: Formula) -> Formula:
    return Compound("not", (formula,))


def atoms_of(formula: Formula, *, is_positive: bool = True) -> Iterator[Formula]:
    """Yield each test with the sign that it has in the formula, and a list's values one by one."""
    if isinstance(formula, Compound):
        for part in formula.parts:
            if formula.word != "and" or Compound("or", ()) not in formula.parts:
                yield from atoms_of(part, is_positive=is_positive != (formula.word == "not"))
    elif formula.values and not is_positive:
        yield negated(formula)
    elif formula.values:
        yield from (replace(formula, values=(value,)) for value in formula.values)


def in_terms_of(formula: Formula, rule: Formula, stored: Mapping[ColumnName, Sequence[str]]) -> Formula:
    """Return the formula with what its patterns say of the rule's values, and its values of patterns."""
    if isinstance(formula, Compound):
        return replace(formula, parts=tuple(in_terms_of(part, rule, stored) for part in formula.parts))
    subject, tests = formula.subject, list(tests_in(rule))
    column = subject.column if isinstance(subject, LikePattern) else subject
    patterns = {
        t.subject: t for t in tests if isinstance(t.subject, LikePattern) and t.subject.column == column
    }
    if not isinstance(subject, LikePattern):
        known = (_implied(formula, pattern, test) for pattern, test in patterns.items())
        return Compound("and", (formula, *known)) if patterns and not formula.ordering else formula
    is_telling = len(subject.letters) >= MIN_TELLING
    if alike := [t for p, t in patterns.items() if p != subject and is_telling and _overlap(p, subject)]:
        return Compound("and", (alike[0], UNKNOWN))
    named = tuple(
        value for test in tests if test.subject == column and not test.ordering for value in test.values
    )
    matching = tuple(filter(subject.matches, (*named, *stored.get(subject.column, ()))))
    values = ValueTest(column, matching or named, columns=frozenset([subject.column]))
    if matching and (is_telling or column in stored):
        return values
    return Compound("and", (negated(values), UNKNOWN)) if named and not matching else formula


def _with_null_folded_in(formula: Formula) -> Formula:
    """Read `a <> 1 OR a IS NULL` as `a IS DISTINCT FROM 1`, which does not ask for NULLs."""
    if isinstance(formula, Compound) and formula.word == "or" and len(formula.parts) == 2:
        for pair in (formula.parts, formula.parts[::-1]):
            match pair:
                case Compound("not", (ValueTest(ordering=None) as test,)), ValueTest(
                    subject, (None,), null_safe=True
                ):
                    if subject == test.subject and isinstance(subject, ColumnName):
                        return negated(replace(test, null_safe=True))
    return formula


def _like_pattern(node: exp.Expr) -> str | None:
    """Return the pattern of a LIKE, or one that means the same as a plain search for a word."""
    if not (isinstance(node.expression, exp.Expr) and (text := bare(node.expression)).is_string):
        return None
    if isinstance(node, exp.RegexpLike | exp.RegexpILike) and (plain := _PLAIN_REGEX.fullmatch(text.name)):
        return f"{'' if plain[1] else '%'}{plain[2]}{'' if plain[3] else '%'}"
    return text.name if isinstance(node, exp.Like | exp.ILike) else None


def _listed(node: exp.Expr) -> list[exp.Expr]:
    """Return the values that `= ANY (…)`, `<> ALL (…)` or `IN (SELECT 'a')` lists, if it is one of these."""
    match node:
        case exp.EQ(right=exp.Any(this=values)) | exp.NEQ(right=exp.All(this=values)):
            values = bare(values)
        case exp.NEQ(right=exp.Anonymous(expressions=[values]) as call) if call.name.upper() == "ALL":
            values = bare(values)
        case exp.In() if node.args.get("query"):
            values = node.args["query"].unnest()
        case _:
            return []
    if values.is_string and re.fullmatch(r"\{[\w ,-]+\}", values.name):  # PostgreSQL's '{a,b}'
        return [exp.Literal.string(each.strip()) for each in values.name[1:-1].split(",")]
    is_constant = isinstance(values, exp.Select) and not values.args.get("from_")
    return values.expressions if is_constant or isinstance(values, exp.Array) else []


def _implied(test: ValueTest, pattern: LikePattern, of_pattern: ValueTest) -> Formula:
    matches = {pattern.matches(value) for value in test.values if value is not None}
    return (
        of_pattern
        if matches == {True}
        else negated(of_pattern)
        if matches == {False}
        else Compound("and", ())
    )


def _overlap(one: LikePattern, other: LikePattern) -> bool:
    return len(one.letters) >= MIN_TELLING and (one.letters in other.letters or other.letters in one.letters)


def _under_year(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Extract):
        return node.expression if node.name.lower() == "year" else None
    is_year = isinstance(node, exp.TimeToStr) and node.args["format"].name == "%Y"
    return node.this if is_year or isinstance(node, exp.Year) else None


def _as_days(test: ValueTest, column: ColumnName) -> Formula:
    def bound(ordering: Callable[[Any, Any], bool], year: object) -> ValueTest:
        day = (
            "01-01" if ordering in (operator.lt, operator.ge) else "12-31~"
        )  # `~` sorts after any time of day
        return ValueTest(column, (f"{year}-{day}",), ordering, columns=frozenset([column]))

    if test.ordering:
        return bound(test.ordering, test.values[0])
    years = (Compound("and", (bound(operator.ge, year), bound(operator.le, year))) for year in test.values)
    return Compound("or", tuple(years))
