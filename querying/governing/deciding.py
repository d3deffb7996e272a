"""Which rules a query gets, which are waived, and which refuse it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from common.errors import InvalidError
from querying.governing.recognising import ReadQuery
from querying.governing.rewriting import Replacement, rewritten, view_query
from querying.governing.rules import RowRule, Rulebook
from querying.governing.views import ViewRead, Views
from sql_analysis import Position, Resolution, nearest_names, resolve
from sql_analysis.catalog import Table
from sql_analysis.dialects import rules_of
from sql_analysis.lookup import did_you_mean
from sql_analysis.resolution import Relation
from sql_check.analysis.intent import overall, stances_toward
from sql_check.analysis.stance import Stance
from sql_check.findings import Finding
from sql_check.runnable.text import written_name

MAX_VIEW_DEPTH = 20

_WAIVING = (Stance.ASKS, Stance.GROUPS)


@dataclass(frozen=True)
class Governed:
    """`sql` is empty if there are refusals."""

    sql: str = ""
    applied: Sequence[RowRule] = ()
    waived: Sequence[RowRule] = ()
    refusals: Sequence[Finding] = ()
    lacking: Sequence[RowRule] = ()  # the applied rules that the query as it was written does not keep
    without_rows: Callable[[], str] | None = None  # under a policy: the same query over empty tables


def govern(
    query: ReadQuery,
    rulebook: Rulebook,
    waive: Collection[str] = (),
    *,
    text: str | None = None,
    figures: Callable[[], Sequence[str]] | None = None,
) -> Governed:
    """Return the query with its rules and policies in it.

    `text` is the query with its comments, to keep those. For compiled SQL, `figures` gives a query for
    each figure in it, since one metric that is about the excluded rows must not lift a rule from another.
    """
    _require_waivable(waive, rulebook)
    decision = _Decision(query, rulebook, figures)
    try:
        for rule in rulebook.binding:
            decision.decide(rule, is_waived=rule.key in waive)
        if decision.refusals:
            return Governed(refusals=decision.refusals)
        sql = decision.rewrite(query.found, text)
    except InvalidError as refusal:
        return Governed(refusals=[Finding("not-governed", str(refusal))])
    is_restricted = any(rule.is_policy for rule in decision.applied)
    without_rows = (lambda: decision.rewrite(query.found, text, is_empty=True)) if is_restricted else None
    return Governed(sql, decision.applied, decision.waived, (), decision.lacking, without_rows)


def with_views_inlined(
    found: Resolution, views: Views, wanted: Callable[[Table], bool]
) -> Iterator[Resolution]:
    """Yield the query again and again, each time with one more level of the wanted views written out."""

    def replacement(relation: Relation) -> Replacement | None:
        view = relation.table
        if view and view.kind == "view" and wanted(view) and (inner := views.followed(view)):
            return Replacement(view.name, view_query(view, inner, rewritten(inner, lambda _: None)))
        return None

    for _ in range(MAX_VIEW_DEPTH):
        if not any(map(replacement, found.relations)):
            return
        yield (found := resolve(rewritten(found, replacement), views.catalog))
    raise InvalidError(f"Its views are nested more than {MAX_VIEW_DEPTH} deep. Read their tables instead.")


@dataclass
class _Decision:
    query: ReadQuery
    rulebook: Rulebook
    figures: Callable[[], Sequence[str]] | None
    applied: list[RowRule] = field(default_factory=list)
    waived: list[RowRule] = field(default_factory=list)
    lacking: list[RowRule] = field(default_factory=list)
    refusals: list[Finding] = field(default_factory=list)

    def decide(self, rule: RowRule, *, is_waived: bool) -> None:
        reads = [(node, read) for node, read in self._reads if _may_touch(rule, read)]
        if not reads:
            return
        if is_waived:
            self.waived.append(rule)
            return
        for node, read in reads:
            if reason := self._obstacle(rule, node, read):
                self._refuse("withheld-rule" if rule.is_withheld else "not-governed", reason, rule, node)
                return
        stance = Stance.SILENT if rule.is_policy else self._stance(rule)
        if stance is Stance.UNCLEAR:
            self._refuse("unclear-rule", self._why_unclear(rule), rule, reads[0][0])
        else:
            (self.waived if stance in _WAIVING else self.applied).append(rule)
            self.lacking += [rule] if stance is Stance.SILENT and not rule.is_policy else []

    def rewrite(
        self, found: Resolution, text: str | None = None, *, is_empty: bool = False, depth: int = 0
    ) -> str:
        def replacement(relation: Relation) -> Replacement | None:
            table = relation.table
            if not (table and self.applied) or (not depth and self.query.is_part_of_a_rule(relation)):
                return None
            rules = [rule for rule in self.rulebook.filtering(table) if rule in self.applied]
            if not depth and self.query.governed and (at := found.position(*written_name(relation.node))):
                rules = [rule for rule in rules if rule.is_policy or not self.query.has(rule, at.start)]
            sql = ""
            if self._leads_to(self.applied, table) and (inner := self.rulebook.views.followed(table)):
                if depth >= MAX_VIEW_DEPTH:
                    raise InvalidError(
                        f"Its views are nested more than {MAX_VIEW_DEPTH} deep. Read their tables instead."
                    )
                sql = view_query(table, inner, self.rewrite(inner, is_empty=is_empty, depth=depth + 1))
                rules = [rule for rule in rules if not rule.is_kept_inside(table, inner)]
            clauses = self._clauses(table, rules, is_empty=is_empty)
            return Replacement(self.rulebook.alias_of(table), sql, clauses) if sql or clauses else None

        return rewritten(found, replacement, text)

    def _clauses(self, table: Table, rules: list[RowRule], *, is_empty: bool) -> str:
        if not rules:
            return ""
        conditions = ["1 = 0"] if is_empty else [self.rulebook.condition_on(table, rule) for rule in rules]
        barrier = rules_of(self.rulebook.catalog.dialect).barrier if any(r.is_policy for r in rules) else ""
        return f"WHERE ({') AND ('.join(conditions)}) {barrier}".strip()

    def _obstacle(self, rule: RowRule, node: exp.Expr, read: ViewRead) -> str:
        """Return why the rule cannot be applied to this read, if it cannot."""
        table, view = read
        name = table and rule.name_for(table)
        if name in rule.blocked and name:
            return rule.blocked[name]
        if view and not rule.name_for(view):
            why = "cannot be followed to the catalog's tables" if view.definition else "is not known"
            return f"The view {view.name} may show excluded rows, and its SQL {why}. Read its tables instead."
        if id(node) not in self._resolved:
            return f"It is not clear what {node.name} stands for here. Read it in a plain FROM or JOIN."
        try:
            if table and name:
                self.rulebook.condition_on(table, rule)
        except InvalidError as refusal:
            return str(refusal)
        return ""

    def _stance(self, rule: RowRule) -> Stance:
        stances = self._stances(rule, self._stages)
        if not self.figures or stances <= {Stance.SILENT, Stance.EXCLUDES}:
            return overall(stances)
        each = [self._stances(rule, stages) for stages in self._figures]
        return overall([overall(one) for one in each if one] or stances)

    def _stances(self, rule: RowRule, stages: Sequence[Resolution]) -> set[Stance]:
        writer, stances = self.rulebook.writer(rule), set()
        for found in stages:
            ruled = {
                r.table.full_name: r.table for r in found.relations if r.table and rule.name_for(r.table)
            }
            if found is not stages[-1]:  # a table is judged once all the views beside it are written out
                ruled = {name: table for name, table in ruled.items() if table.kind == "view"}
            own = [
                writer.resolved_on(table)
                for table in ruled.values()
                if rule.name_for(table) in rule.reach.own
            ]
            written = own if any(each is writer.condition for each in own) else [writer.condition, *own]

            def is_filtered(relation: Relation, found: Resolution = found) -> bool:
                at = (
                    self.query.governed
                    and found is self.query.own
                    and found.position(*written_name(relation.node))
                )
                return bool(at and self.query.has(rule, at.start))

            stances |= {Stance.UNCLEAR} if found.errors else set()
            stances |= stances_toward(written, ruled, found, self.rulebook.catalog, is_filtered)
        return stances

    def _why_unclear(self, rule: RowRule) -> str:
        assert rule.condition
        advice = (
            "Ask for each metric apart, and for each term of a sum"
            if len(self._figures) > 1
            else "Add that condition where it is meant to hold"
        )
        return (
            f"Rows count only if {' '.join(rule.condition.sql.split())}. Part of this query seems to be "
            f"about the others, so it is not clear where they should be left out. {advice}."
        )

    def _refuse(self, name: str, reason: str, rule: RowRule, node: exp.Expr) -> None:
        way_out = "" if rule.is_policy else f' To go without the rule, pass waive: ["{rule.key}"].'
        position = Position.of(self.query.found.sql, *written_name(node))
        self.refusals.append(Finding(name, reason + way_out, position, key=rule.key))

    def _leads_to(self, rules: Sequence[RowRule], view: Table) -> bool:
        behind = self.rulebook.views.behind(view) if view.kind == "view" else ()
        return any(read.table and rule.name_for(read.table) for read in behind for rule in rules)

    def _stages_of(self, found: Resolution) -> list[Resolution]:
        book = self.rulebook
        return [
            found,
            *with_views_inlined(found, book.views, lambda view: self._leads_to(book.binding, view)),
        ]

    @cached_property
    def _stages(self) -> list[Resolution]:
        return self._stages_of(self.query.own)

    @cached_property
    def _figures(self) -> list[list[Resolution]]:
        queries = self.figures() if self.figures else ()
        return [self._stages_of(resolve(sql, self.rulebook.catalog)) for sql in queries]

    @cached_property
    def _resolved(self) -> set[int]:
        return {id(relation.node) for relation in self.query.own.relations}

    @cached_property
    def _reads(self) -> list[tuple[exp.Expr, ViewRead]]:
        """Return each table that the query reads, itself or through a view, with the place that names it."""
        found, book = self.query.own, self.rulebook
        named = [(relation.node, relation.table) for relation in found.relations if relation.table]
        nodes = (
            node for tree in filter(None, (*found.preamble, found.tree)) for node in tree.find_all(exp.Table)
        )
        named += [
            (n, table) for n in nodes if id(n) not in self._resolved for table in book.catalog.alike(n.name)
        ]
        return [
            (node, read) for node, table in named for read in (ViewRead(table), *book.views.behind(table))
        ]


def _may_touch(rule: RowRule, read: ViewRead) -> bool:
    return read.table is None or rule.name_for(read.table) is not None


def _require_waivable(keys: Collection[str], rulebook: Rulebook) -> None:
    rules = {rule.key: rule for rule in rulebook.rules}
    for key in keys:
        if key not in rules:
            nearest = nearest_names(key, (rule.key for rule in rulebook.rules if not rule.is_policy))
            raise InvalidError(
                f"waive: {key} is not a required filter on {rulebook.catalog.name}.{did_you_mean(nearest)}"
            )
        if rules[key].is_policy:
            raise InvalidError(f"waive: {key} is a row policy, and a policy cannot be waived.")
