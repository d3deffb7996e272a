"""Getting at the rows that a rule leaves out without naming them: as all rows, less those that it keeps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.resolution import Block
from sql_check.analysis.expressions import columns_in, grouping_of, shape
from sql_check.analysis.liveness import live_nodes
from sql_check.analysis.propagation import KEPT, LEFT_OUT, sides_of
from sql_check.analysis.reads import Read

_ARITHMETIC = (exp.Sub, exp.Div, exp.SafeDivide, exp.SafeSubtract)


@dataclass(frozen=True)
class Remainder:
    """Two reads of one table: `kept` has the rule's filter, on these `columns`, and `whole` has not."""

    whole: Read
    kept: Read
    columns: frozenset[ColumnName]
    found: Resolution

    def is_taken(self, nodes: Sequence[exp.Expr]) -> bool:
        """Tell whether the query sets one against the other, and only the rule's filter tells them apart."""
        of_whole, of_kept = self._other_filters(self.whole), self._other_filters(self.kept)
        if not of_kept <= of_whole or any(block.select.args.get("limit") for block in self._own_blocks):
            return False
        return self._takes_rows_away() or (of_kept == of_whole and any(map(self._compares_figures, nodes)))

    def _compares_figures(self, node: exp.Expr) -> bool:
        if not isinstance(node, _ARITHMETIC):
            return False
        blocks = [block for block, _ in self.whole.path]
        sides = ((node.this, node.expression), (node.expression, node.this))
        return any(
            self._figures(one, blocks) & self._figures(other, self._own_blocks) for one, other in sides
        )

    def _figures(self, side: exp.Expr, blocks: list[Block]) -> set[Hashable]:
        """Return each aggregate of these blocks that the side depends on, with what it is taken by."""
        aggregates = [node for node in live_nodes(side, self.found) if isinstance(node, exp.AggFunc)]
        return {
            (shape(node, self.found), self._keys(block))
            for block in blocks
            for node in aggregates
            if node.parent_select is block.select
        }

    def _keys(self, block: Block) -> frozenset[Hashable]:
        correlated = (
            link for link in block.links if {link.left.relation, link.right.relation} - {*block.relations}
        )
        keys = (*grouping_of(block), *(link.node.this for link in correlated if self._is_tie(link.node)))
        return frozenset(shape(key, self.found) for key in keys)

    def _takes_rows_away(self) -> bool:
        """Tell whether EXCEPT, NOT IN or the like matches the reads by the same columns."""
        if sides_of(self.whole, {self.kept: KEPT}, self.found) != LEFT_OUT:
            return False
        for block in self._own_blocks:
            around = block.select.parent
            while isinstance(around, exp.Subquery):
                around = around.parent
            if isinstance(around, exp.In):
                keys = around.this.expressions if isinstance(around.this, exp.Tuple) else [around.this]
                return self._outputs(block) == [shape(key, self.found) for key in keys]
            if isinstance(around, exp.Except):
                return any(self._outputs(block) == self._outputs(other) for other, _ in self.whole.path)
        return True

    def _outputs(self, block: Block) -> list[Hashable]:
        return [shape(o.expression, self.found) if o.expression else o.origin for o in block.outputs]

    def _other_filters(self, read: Read) -> set[Hashable]:
        conditions = (c for c in read.conditions(everywhere=True) if not self._is_tie(c))
        return {shape(c, self.found) for c in conditions if not self.columns & columns_in(c, self.found)}

    def _is_tie(self, condition: exp.Expr) -> bool:
        """Tell whether it only pairs the two reads by one column, or joins the table that the rule tests."""
        if not (equality := condition.find(exp.EQ, exp.NullSafeEQ)) or condition.find(exp.Query):
            return False
        sides = [shape(side, self.found) for side in (equality.this, equality.expression)]
        tables = {side.table for side in sides if isinstance(side, ColumnName)}
        tested = {name.table for name in self.columns} - {self.kept.table}
        return sides[0] == sides[1] or (len(tables) == 2 and bool(tables & tested))

    @property
    def _own_blocks(self) -> list[Block]:
        """Return the blocks that only the kept rows pass through."""
        shared = {block for block, _ in self.whole.path}
        return [block for block, _ in self.kept.path if block not in shared]
