"""A join that may repeat the rows of a total, and whether it is certain to."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.join import Cardinality
from sql_analysis.resolution import Block, Relation
from sql_check.analysis.expressions import aggregates_in, bare, computed, trail
from sql_check.analysis.grain import Grain
from sql_check.work_limit import spend

_LABEL = re.compile(r"name|title|label|code", re.IGNORECASE)


@dataclass(frozen=True)
class Repeat:
    one: Relation  # the first that is measured
    fixed: set[Relation]  # those with one row for a measured row
    many: list[Relation]  # those that are joined to these, and can have several
    grain: Grain  # of the SELECT that joins them

    def certainly_inflating(self, total: exp.AggFunc, outer: Grain) -> Relation | None:
        """Return a relation that is joined one-to-many, and of whose rows nothing could pick just one."""
        found = outer.found
        if isinstance(total, exp.Count) or _is_shared_out(total, found):
            return None
        tested = _read_by([with_filter(total), *_conditions(found)], found)
        named = set(_grouped_by_label(outer))
        for many in self.many:
            side = self.grain.fixed_by([many], per_group=False) - self.fixed
            # A film has each category once, so a total by the category's name repeats nothing.
            is_bridge = many in self.grain.fixed_by(self.fixed | (named & side - {many}), per_group=False)
            if not is_bridge and self._refers_to_fixed(many) and _are_whole(side, tested):
                return many
        return None

    def _refers_to_fixed(self, many: Relation) -> bool:
        """Tell whether it is joined by a known foreign key, to that key or to another that refers to it."""
        keys = self.grain.keys
        equal = {
            (own.output.origin, target)
            for link in self.grain.block.links
            for own, other in (link[:2], link[1::-1])
            if own.relation is many and other.relation in self.fixed and own.output.origin
            for target in (keys.identifies(other.output.origin) if other.output.origin else ())
        }
        return any(
            (join.cardinality, join.filter) == (Cardinality.MANY_TO_ONE, "")
            and all(
                (ColumnName(join.left.table, left), ColumnName(join.right.table, right)) in equal
                for left, right in zip(join.left.columns, join.right.columns, strict=True)
            )
            for own, target in equal
            for join in keys.joins.get(frozenset((own.table, target.table)), ())
        )


def with_filter(total: exp.AggFunc) -> exp.Expr:
    return total.parent if isinstance(total.parent, exp.Filter) else total


def thins_rows(block: Block) -> bool:
    return bool(picks_rows(block) or block.select.find(exp.Distinct, exp.Group) or aggregates_in(block))


def picks_rows(block: Block) -> bool:
    """ROW_NUMBER, DISTINCT ON and LIMIT are how a query keeps one row of many."""
    distinct = block.select.args.get("distinct")
    return bool(block.select.find(exp.Window, exp.Limit) or (distinct and distinct.args.get("on")))


def _is_shared_out(total: exp.AggFunc, found: Resolution) -> bool:
    """Tell whether each value is divided by a count, as an order's total is among its lines."""
    divisors = (node for division in total.find_all(exp.Div) for node in division.right.walk())
    return any(computed(node, found).find(exp.Count) for node in divisors)


def _conditions(found: Resolution) -> Iterator[exp.Expr]:
    for block in found.blocks:
        links = {id(link.node) for link in block.links}
        yield from (each for each in block.conditions() if id(each) not in links)


def _read_by(nodes: Iterable[exp.Expr], found: Resolution) -> set[Relation]:
    """Return the relations whose columns these read, directly or through a subquery's."""
    columns = (column for node in nodes for column in node.find_all(exp.Column))
    return {step.relation for column in columns for step in trail(found.binding(column))}


def _grouped_by_label(grain: Grain) -> Iterator[Relation]:
    """Yield those whose name is grouped by. It probably stands for one row, though no key says so."""
    for binding in (grain.found.binding(bare(node)) for node in grain.grouping):
        origin = binding.output.origin if binding else None
        if origin and (_LABEL.search(origin.column) or origin.column == origin.table.name):
            yield from (step.relation for step in trail(binding))


def _are_whole(relations: Iterable[Relation], tested: set[Relation]) -> bool:
    """Tell whether these, and all that they are selected from, keep every row."""
    reached = list(relations)
    for relation in reached:
        spend(len(reached))
        if relation in tested or any(map(thins_rows, relation.blocks)):
            return False
        reached += [each for block in relation.blocks for each in block.relations if each not in reached]
    return True
