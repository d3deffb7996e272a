"""The columns that a subquery must give in a table's place."""

from collections import defaultdict

from sqlglot import exp

from common.errors import InvalidError
from querying.governing.names import free_name
from sql_analysis import Resolution, quote_name
from sql_analysis.catalog import Table
from sql_analysis.dialects import rules_of
from sql_analysis.resolution import Relation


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

    def _takes_all(self, relation: Relation) -> bool:
        select = relation.node.parent_select
        has_other_names = relation.has_renamed_columns or bool(relation.join_aliases) or relation.open
        return has_other_names or relation in self._whole or not select or id(select) in self._starred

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
