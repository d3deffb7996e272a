"""The columns that a subquery must give in a table's place."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokens import TokenType

from common.errors import InvalidError
from querying.governing.names import free_name, span_of
from sql_analysis import Resolution, quote_name
from sql_analysis.catalog import Table
from sql_analysis.dialects import rules_of
from sql_analysis.resolution import Block, Relation
from sql_check.analysis.expressions import grouping_of
from sql_check.runnable.text import Edit, tokens_of
from sql_check.work_limit import bounded


class UsedColumns:
    """Goes by names and not by what they resolve to, so that it errs toward giving a column.

    `*` would need the right to read every column, and would read the sensitive ones.
    """

    def __init__(self, found: Resolution) -> None:
        self._found = found
        self._rules = rules_of(found.dialect)
        self._owners: defaultdict[str, set[Relation | None]] = defaultdict(set)  # None where it could be any
        self._whole: set[Relation] = set()
        self._starred: set[int] = set()  # the SELECTs that take every column of their tables
        self.long_qualifiers: defaultdict[Relation, list[exp.Column]] = defaultdict(list)
        for tree in filter(None, (*found.preamble, found.tree)):
            for node in tree.walk():
                self._note(node)

    def select_list(self, relation: Relation, table: Table, alias: str) -> str:
        dialect = self._found.dialect
        used = {name for name, owners in self._owners.items() if relation in owners or None in owners}
        stored = [
            c.name
            for c in table.columns
            if c.name.casefold().partition(".")[0] in used or c.name.casefold() in used
        ]
        hidden = sorted(
            n for n in used & self._rules.hidden_columns if n == "_table_suffix" or not table.column(n)
        )
        if not self._takes_all(relation):
            names = [quote_name(name, dialect) for name in stored if name.casefold() not in hidden]
            names += [f"{quote_name(alias, dialect)}.{name} AS {name}" for name in hidden]
            return ", ".join(names) or f"1 AS {free_name('one', self._owners)}"
        if hidden:
            raise InvalidError(
                f"{hidden[0]} cannot be read beside all columns of {table.name}. List them in place of *."
            )
        return "*"

    def grouping_edits(self, block: Block, relation: Relation, alias: str) -> Iterator[Edit]:
        """Group by the columns that the table's primary key stood for, since a subquery has no key."""
        found, table, group = self._found, relation.table, block.select.args.get("group")
        if not (self._rules.key_groups_its_table and group and table and table.primary_key):
            return
        with bounded():
            keys = [
                key.unnest()
                for each in grouping_of(block)
                for key in (each.expressions if isinstance(each, exp.Tuple) else [each])
            ]
        grouped = {to.output.name for to in map(found.binding, keys) if to and to.relation is relation}
        if grouped.issuperset(table.primary_key) and (
            more := sorted(self._ungrouped(block, relation) - grouped)
        ):
            start = span_of(found, group).start
            keyword = [
                t for t in tokens_of(found.sql[:start], found.dialect) if t.token_type == TokenType.GROUP_BY
            ][-1]
            columns = (f"{alias}.{quote_name(name, found.dialect)}" if name else alias for name in more)
            yield Edit(keyword.end + 1, keyword.end + 1, f" {', '.join(columns)},")

    def _ungrouped(self, block: Block, relation: Relation) -> set[str]:
        """Return the columns that are read after grouping. An empty name stands for the whole row."""
        select, names = block.select, set()
        clauses = [
            *select.expressions,
            *select.args.get("windows", ()),
            *filter(None, map(select.args.get, ("having", "order", "distinct"))),
        ]

        def is_aggregate(node: exp.Expr) -> bool:
            return (
                isinstance(node, exp.AggFunc)
                and node.parent_select is select
                and not node.find_ancestor(exp.Window)
            )

        for node in (node for clause in clauses for node in clause.walk(prune=is_aggregate)):
            named = (
                self._found.qualifiers.get(id(node.args.get("table") or node.this))
                if isinstance(node, exp.Column)
                else None
            )
            if (
                to := self._found.holders.get(id(node)) or self._found.bindings.get(id(node))
            ) and to.relation is relation:
                names |= {to.output.origin.column} if to.output.origin else set()
            elif node.is_star and (
                node.parent is select and (named is relation or isinstance(node, exp.Star))
            ):
                names |= {output.name for output in relation.outputs}
            elif named is relation:
                names.add("")
        return names

    def _takes_all(self, relation: Relation) -> bool:
        node, alias = relation.node, relation.node.args.get("alias")
        is_renamed = bool(alias and alias.columns) or relation.open
        return (
            is_renamed
            or relation in self._whole
            or id(node.parent_select) in self._starred
            or not node.parent_select
        )

    def _note(self, node: exp.Expr) -> None:
        qualifiers = self._found.qualifiers
        if isinstance(node, exp.Column):
            parts = node.parts
            place = next((index for index, part in enumerate(parts) if id(part) in qualifiers), None)
            owner = None if place is None else qualifiers[id(parts[place])]
            for part in parts[0 if place is None else place + 1 :]:
                self._owners[part.name.casefold()].add(owner)
            if owner and (node.is_star or place == len(parts) - 1):
                self._whole.add(owner)
            if owner and place:
                self.long_qualifiers[owner].append(node)
        elif isinstance(node, exp.Identifier | exp.Var):
            if (
                not isinstance(node.parent, exp.Column | exp.Table | exp.TableAlias)
                and node.arg_key != "alias"
            ):
                self._owners[node.name.casefold()].add(None)
        elif _takes_unnamed_columns(node):
            self._starred.add(id(node.parent_select))


def _takes_unnamed_columns(node: exp.Expr) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count | exp.Column)
    is_natural = isinstance(node, exp.Join) and node.method == "NATURAL"
    return is_natural or isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot)
