"""A join as it stands in a compiled SELECT, and the marks on that SELECT that its guards are made from."""

from dataclasses import dataclass
from typing import Self

from sqlglot import exp

from schema_recall.joins import JoinStep
from sql_analysis.resolution import conjuncts

# Keys of a node's `meta`, which copies of the node keep.
STEP = "step"  # on a JOIN: its step, and the alias that it starts from
ONLY_REPEATS = "only_repeats"  # on a JOIN that repeats rows for each period, and drops none that WHERE keeps
IS_DEFINED = "is_defined"  # on a condition that the definition sets, and not the request
NEEDS_VALUE = "needs_value"  # on an aggregate's column: by alias, when a missing row loses its value
NEEDS_ROW = "needs_row"  # the same on a column of a time or a condition, which loses the whole row
HAS_ROW = "has_row"  # on the compiler's own test that a join found a row
IS_VOUCHED = "is_vouched"  # on a JOIN that the definition names in its own `joins`


@dataclass(frozen=True)
class JoinedTable:
    node: exp.Join
    step: JoinStep
    from_alias: str

    @classmethod
    def all_in(cls, select: exp.Select) -> list[Self]:
        return [cls(join, *join.meta[STEP]) for join in select.args.get("joins") or () if STEP in join.meta]

    @property
    def alias(self) -> str:
        return self.node.alias_or_name

    @property
    def pairs(self) -> list[tuple[exp.Expr, exp.Expr]]:
        """Return the values that ON sets equal, each with the joined table's last."""
        tests = list(conjuncts(self.node.args["on"]))[: len(self.step.end.columns)]
        pairs = [(test.this, test.expression) for test in tests]
        return pairs if self.step.is_forward else [(ours, theirs) for theirs, ours in pairs]

    @property
    def filters(self) -> list[exp.Expr]:
        return list(conjuncts(self.node.args["on"]))[len(self.step.end.columns) :]

    @property
    def other_values(self) -> list[exp.Expr]:
        """Return what the filters read of the table that the join starts from, such as an order's date."""
        columns = (column for test in self.filters for column in test.find_all(exp.Column, bfs=False))
        return [column for column in columns if column.parts[0].name == self.from_alias]

    @property
    def values(self) -> list[exp.Expr]:
        """Return all that decides which rows one row matches."""
        return list(dict.fromkeys([*(ours for ours, _ in self.pairs), *self.other_values]))

    @property
    def is_missing(self) -> exp.Expr:
        return self.pairs[0][1].is_(exp.null())

    @property
    def has_key(self) -> exp.Expr:
        return exp.and_(*(ours.is_(exp.null()).not_() for ours, _ in self.pairs))

    def labels(self, dialect: str) -> tuple[str, ...]:
        return tuple(
            value.name if isinstance(value, exp.Column) else value.sql(dialect) for value in self.values
        )

    def joins_before(self, select: exp.Select) -> list[exp.Join]:
        """Return the joins that lead from the SELECT's own table to where this one starts."""
        for other in self.all_in(select):
            if other.alias == self.from_alias:
                return [*other.joins_before(select), other.node]
        return []


def aliases_read(tree: exp.Expr) -> set[str]:
    return {column.parts[0].name for column in tree.find_all(exp.Column)}
