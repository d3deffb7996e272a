"""Tests of a rule's column that cannot be worked out, but whose words hint at the rows that it leaves out.

Examples are `left(status, 6) = 'cancel'`, `lead(status) = 'cancelled'`, and a join to a list of VALUES.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.resolution import Binding
from sql_check.analysis.implication import tests_in
from sql_check.analysis.lenient import MIN_TELLING, LenientReader, LikePattern
from sql_check.analysis.liveness import expressions_behind, sources_of
from sql_check.work_limit import spend

_SEARCHES = (
    exp.ArrayContains,
    exp.Contains,
    exp.DecodeCase,
    exp.EndsWith,
    exp.RegexpFullMatch,
    exp.RegexpILike,
    exp.RegexpLike,
    exp.StartsWith,
    exp.StrPosition,
)
_OF_OTHER_ROWS = (exp.AggFunc, exp.Window, exp.Query)

Operand = exp.Expr | Binding


@dataclass(frozen=True)
class Hints:
    """`named` maps each text that the rule compares its column with to whether such rows are kept."""

    found: Resolution
    columns: frozenset[ColumnName]
    named: Mapping[str, bool]

    def are_in(self, nodes: Sequence[exp.Expr]) -> bool:
        """Tell whether a test among the nodes, or a join with USING, may pick the rows that are left out."""
        links = (link for block in self.found.blocks for link in block.links)
        tests: list[tuple[exp.Expr, Sequence[Operand]]] = [
            *((node, _operands(node)) for node in nodes if _is_test(node) or _is_counted_out(node)),
            *((link.node, link[:2]) for link in links if not _is_test(link.node)),
        ]
        return any(self._may_pick_them(test, list(self._values(operands))) for test, operands in tests)

    def _may_pick_them(self, test: exp.Expr, values: list[Operand]) -> bool:
        if not self._has_column(values) or not (words := _words(values)) or self._is_understood(test):
            return False
        hinted = {value for value in self.named for word in words if _hints_at(word, value)}
        of_other_rows = self._values([each for each in values if isinstance(each, _OF_OTHER_ROWS)])
        keeps_matches = None if self._has_column(list(of_other_rows)) else _keeps_matches(test)
        if all(self.named.values()):  # the rule names the values that it keeps
            return keeps_matches is not bool(hinted)
        return keeps_matches is not False and not all(map(self.named.get, hinted))

    def _is_understood(self, test: exp.Expr) -> bool:
        if not _is_test(test):
            return False
        reader = LenientReader(self.found, columns=self.columns)
        formula = reader.branch(test) if isinstance(test, exp.If) else reader.formula(test)
        return all(isinstance(each.subject, ColumnName | LikePattern) for each in tests_in(formula))

    def _has_column(self, values: list[Operand]) -> bool:
        return any(isinstance(each, Binding) and each.output.origins & self.columns for each in values)

    def _values(self, operands: Sequence[Operand]) -> Iterator[Operand]:
        """Yield all that the operands' values are made of, but not what only chooses rows or branches."""
        pending, seen = list(operands), set()
        while pending:
            spend()
            if id(node := pending.pop()) not in seen and not _is_test(node):
                seen.add(id(node))
                yield node
                pending += self._parts(node)

    def _parts(self, node: Operand) -> Sequence[Operand]:
        match node:
            case Binding():
                return [] if node.output.origin else expressions_behind(node) or self._lists()
            case exp.Column():
                binding = self.found.binding(node)
                return [binding] if binding else sources_of(node, self.found) or self._lists()
            case exp.Select():
                outputs = (o for block in self.found.blocks if block.select is node for o in block.outputs)
                return [each for o in outputs for each in (o.expression, o.via) if each] or self._lists()
            case exp.Case():
                results = (*(each.args["true"] for each in node.args["ifs"]), node.args.get("default"))
                return [*filter(None, results)]
            case exp.Window() | exp.Filter() | exp.Order() | exp.Subquery():
                return [*filter(None, [node.this])]
        return list(node.iter_expressions())

    def _lists(self) -> list[exp.Expr]:
        """Return each VALUES and UNNEST, since a column that cannot be followed may be one of theirs."""
        return list(self.found.tree.find_all(exp.Values, exp.Unnest)) if self.found.tree else []


def _is_test(node: Operand) -> bool:
    if isinstance(node, exp.If):  # a branch of `CASE status WHEN …`
        return node.arg_key == "ifs" and bool(node.parent and node.parent.this)
    is_quantifier = isinstance(node, exp.Any | exp.All)
    return isinstance(node, (exp.Predicate, *_SEARCHES)) and not is_quantifier


def _is_counted_out(node: exp.Expr) -> bool:
    """`count(NULLIF(status, 'cancelled'))` counts the other rows."""
    return isinstance(node, exp.Nullif) and isinstance(node.parent, exp.Count)


def _operands(test: exp.Expr) -> list[exp.Expr]:
    if isinstance(test, exp.If) and test.parent:
        return [test.parent.this, test.this]
    return [] if isinstance(test, exp.Exists) else list(test.iter_expressions())


def _keeps_matches(test: exp.Expr) -> bool | None:
    """Tell whether the test keeps the rows that match it or drops them. None if it is no filter."""
    keeps = not (isinstance(test, exp.NEQ | exp.NullSafeNEQ) or test.args.get("negate"))
    while isinstance(test.parent, exp.Not | exp.Connector | exp.Paren):
        test = test.parent
        keeps ^= isinstance(test, exp.Not)
    is_filter = isinstance(test.parent, exp.Where | exp.Join) and not isinstance(
        test.parent.parent, exp.Filter
    )
    return keeps if is_filter else None


def _words(values: list[Operand]) -> set[str]:
    texts = (each.name.casefold() for each in values if isinstance(each, exp.Literal) and each.is_string)
    return set(re.findall(r"[^\W\d_]+", " ".join(texts)))


def _hints_at(word: str, value: str) -> bool:
    return value.startswith(word) or (len(word) >= MIN_TELLING and word in value) or value in word
