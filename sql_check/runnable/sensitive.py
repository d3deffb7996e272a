"""Every way in which a query could read a sensitive column.

It goes by names as well as by what they resolve to, so that it holds where a warehouse scopes them otherwise.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokens import TokenType

from sql_analysis import ColumnName, Position, Resolution, resolve
from sql_analysis.catalog import Catalog, Table, TableName, WildcardTable
from sql_analysis.column_lineage import trace_columns
from sql_analysis.resolution import Relation
from sql_analysis.sensitivity import cover
from sql_check.findings import Finding
from sql_check.runnable.text import located, position_of, tokens_of
from sql_check.runnable.views import reads_unknown_tables

WHOLE_TABLE = ""
MAX_VIEW_DEPTH = 30

_MAY_SHOW_ANYTHING = "reads a table that the catalog lacks, which may show a sensitive column"
_ROW_IDS = {"rowid", "oid", "_rowid_", "_rowid"}  # other names for an integer primary key
_PLAIN_CLAUSES = {"expressions", "from_", "joins", "where", "with_"}


class SensitiveRead(NamedTuple):
    table: Table
    column: str
    node: exp.Expr | None
    position: Position | None
    advice: str


class SensitiveColumns:
    """What the marks cover, with the columns of the views that show any of it."""

    def __init__(self, catalog: Catalog, marked: Collection[ColumnName]) -> None:
        self._catalog = catalog
        covered = cover(marked, catalog)
        self._reasons = dict(covered.reasons)
        self._marked: dict[TableName, set[str]] = defaultdict(set)
        for table, column in covered:
            self._marked[table].add(column.casefold())
        self._known: dict[TableName, set[str]] = {}
        self._depth = 0

    def refusals(self, found: Resolution) -> Iterator[Finding]:
        for read in self._reads(found) if self._marked else ():
            name = ".".join(filter(None, (read.table.name, read.column)))
            what = "is sensitive" if read.table.full_name in self._marked else "comes from a sensitive column"
            what = self._reasons.get(ColumnName(read.table.full_name, read.column), what)
            message = f"{name} {what}, so no query may read it. {read.advice}".strip()
            yield Finding("sensitive-column", message, read.position)

    def of(self, table: Table) -> set[str]:
        """Case-folded. A nested field such as `address.city` stands for its whole column."""
        if isinstance(table, WildcardTable):
            return {name for shard in table.shards for name in self.of(self._catalog.by_name[shard])}
        if table.full_name not in self._known:
            self._known[table.full_name] = {WHOLE_TABLE}  # for a view that leads back to itself
            names = self._marked.get(table.full_name, set()) | self._shown_by(table)
            names |= {name.partition(".")[0] for name in names}
            if names & {name.casefold() for name in table.primary_key}:
                names |= _ROW_IDS
            self._known[table.full_name] = names
        return self._known[table.full_name]

    def _reads(self, found: Resolution) -> Iterator[SensitiveRead]:
        for relation in found.relations:
            if relation.table and (names := self.of(relation.table)):
                for column, node, advice in _reads_of(relation, names, found):
                    yield SensitiveRead(relation.table, column, node, found.position(node), advice)
                for column, position in _lost_arguments(names, found):
                    yield SensitiveRead(relation.table, column, None, position, "")

    def _shown_by(self, view: Table) -> set[str]:
        if not view.definition:
            return set()
        if self._depth >= MAX_VIEW_DEPTH:
            return {WHOLE_TABLE}
        self._depth += 1
        try:
            found = resolve(view.definition, self._catalog)
            if reads_unknown_tables(found, self._catalog):
                self._reasons[ColumnName(view.full_name, WHOLE_TABLE)] = _MAY_SHOW_ANYTHING
                return {WHOLE_TABLE}
            if _has_unresolved_tables(found):
                return {WHOLE_TABLE} if self._mentions_one(view) else set()
            reads = list(self._reads(found))
            return self._columns_from(reads, view, found) if reads else set()
        finally:
            self._depth -= 1

    def _mentions_one(self, view: Table) -> bool:
        """For a view whose SQL cannot be followed."""
        text = view.definition.casefold()

        def is_named(name: str) -> bool:
            return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None

        others = (
            table for table in self._catalog.tables if table is not view and is_named(table.name.casefold())
        )
        return any(is_named(table.name.casefold()) for table in self._marked) or any(map(self.of, others))

    def _columns_from(self, reads: list[SensitiveRead], view: Table, found: Resolution) -> set[str]:
        """A view that only selects a sensitive column can still give its other columns."""
        select = found.tree
        if len(found.outputs) != len(view.columns):
            return {WHOLE_TABLE}
        if not isinstance(select, exp.Select) or select.args.get("with_"):
            return self._traced_columns(view, found)
        item_of = {id(node): item for item in select.expressions for node in item.walk()}
        if not _only_selects(select) or any(id(read.node) not in item_of for read in reads):
            return {WHOLE_TABLE}
        items = [item_of[id(read.node)] for read in reads]
        aliases = {item.alias.casefold() for item in items if item.alias}
        inside = {id(node) for item in items for node in item.walk()}
        others = (c for c in select.find_all(exp.Column) if id(c) not in inside and not c.table)
        if any(column.name.casefold() in aliases for column in others):
            return {WHOLE_TABLE}  # the alias is used again, in a filter or another column
        has_star = any(item.is_star for item in items)
        return {
            column.name.casefold()
            for column, output in zip(view.columns, found.outputs, strict=True)
            if any(item_of.get(id(output.expression)) is item for item in items)
            or (has_star and output.origin and self._holds(output.origin))
        }

    def _traced_columns(self, view: Table, found: Resolution) -> set[str]:
        """The same through CTEs and UNION ALL, which is how dbt's models are written."""
        tables = tuple(dict.fromkeys(relation.table for relation in found.relations if relation.table))
        lineage = trace_columns(view.definition, Catalog("", found.dialect, tables))
        names = [column.name.casefold() for column in view.columns]
        if not lineage or list(lineage.outputs) != names or any(WHOLE_TABLE in self.of(t) for t in tables):
            return {WHOLE_TABLE}
        if any(isinstance(table, WildcardTable) for table in tables) or any(
            map(self._holds, lineage.deciding)
        ):
            return {WHOLE_TABLE}
        return {name for name, inputs in lineage.outputs.items() if any(map(self._holds, inputs))}

    def _holds(self, name: ColumnName) -> bool:
        return name.column.casefold().partition(".")[0] in self.of(self._catalog.by_name[name.table])


def _only_selects(select: exp.Select) -> bool:
    """Its columns do not decide which rows there are, as they do with DISTINCT or GROUP BY 1."""
    return _PLAIN_CLAUSES.issuperset(clause for clause, value in select.args.items() if value)


def _has_unresolved_tables(found: Resolution) -> bool:
    resolved = {id(relation.node) for relation in found.relations}
    tables = found.tree.find_all(exp.Table) if found.tree else ()
    return bool(found.errors) or any(id(table) not in resolved for table in tables)


def _reads_of(relation: Relation, names: set[str], found: Resolution) -> Iterator[tuple[str, exp.Expr, str]]:
    assert relation.table is not None
    stored = [c.name for c in relation.table.columns if c.name.casefold() in names] or [min(names)]
    if WHOLE_TABLE in names:
        yield WHOLE_TABLE, relation.node, ""
        return
    if relation.has_renamed_columns:
        yield stored[0], relation.node, "Leave out the list of columns after the table's alias."
    for node in _in_reach(relation, found):
        if isinstance(node, exp.Identifier) and _is_a_use(node):
            if node.name.casefold() in names and _may_be_of(relation, node):
                advice = "" if found.origin(node.parent or node) else "Name any other table's with its alias."
                yield (
                    next((name for name in stored if name.casefold() == node.name.casefold()), node.name),
                    node,
                    advice,
                )
            elif _is_whole_row(relation, node, found):
                yield stored[0], node, f"{node.name} stands for the whole row: list the columns instead."
        elif isinstance(node, exp.Star) and _expands(node, relation):
            if kept := [name for name in stored if not _is_excluded(name, node, relation)]:
                yield kept[0], node, "List the columns in place of *."
        elif _takes_unnamed_columns(node):
            yield stored[0], node, "Name each column that the query uses."


def _in_reach(relation: Relation, found: Resolution) -> Iterator[exp.Expr]:
    """The part of the query in which a name could mean this relation's column."""
    select = scope = relation.node.parent_select or found.tree
    while scope and isinstance(scope.parent, exp.Subquery):  # (SELECT ...) ORDER BY reads the same tables
        scope = scope.parent
    if scope:
        yield from scope.walk(prune=lambda node: isinstance(node, exp.With) and node.parent is select)


def _is_a_use(name: exp.Identifier) -> bool:
    """Not a table's name, an alias being given, or a column that a star leaves out."""
    parent = name.parent
    if isinstance(parent, exp.Table | exp.TableAlias) or name.arg_key == "alias":
        return False
    return not (parent and parent.arg_key == "except_" and isinstance(parent.parent, exp.Star))


def _may_be_of(relation: Relation, name: exp.Identifier) -> bool:
    column = name.parent
    if not isinstance(column, exp.Column):
        return True
    place = next(index for index, part in enumerate(column.parts) if part is name)
    if place:
        return _is_called(relation, column.parts[place - 1].name)
    select = relation.node.parent_select
    is_sort_key = isinstance(column.parent, exp.Ordered) and column.parent.parent is (
        select and select.args.get("order")
    )
    # ORDER BY takes a bare name for the result's column, which is judged where it is selected.
    return not (select and is_sort_key and len(column.parts) == 1 and _is_selected(name, select))


def _is_selected(name: exp.Identifier, select: exp.Select) -> bool:
    return any(item.args.get("alias") == name for item in select.expressions)


def _is_called(relation: Relation, name: str) -> bool:
    return name.casefold() in (*_row_names(relation), relation.label.casefold())


def _row_names(relation: Relation) -> set[str]:
    return {name.casefold() for name in (relation.name, *(alias.name for alias in relation.join_aliases))}


def _is_whole_row(relation: Relation, name: exp.Identifier, found: Resolution) -> bool:
    if name.name.casefold() not in _row_names(relation):
        return False
    column = name.parent
    if not isinstance(column, exp.Column) or len(column.parts) == 1:
        return True
    return not (column.is_star or found.binding(column))


def _expands(star: exp.Star, relation: Relation) -> bool:
    parent, select = star.parent, star.parent_select
    if isinstance(parent, exp.Count):
        return False
    if isinstance(parent, exp.Column):
        return _is_called(relation, parent.table)
    if select and parent is select and isinstance(select.parent, exp.Exists) and _only_selects(select):
        return False
    return select is relation.node.parent_select or not (select and select.args.get("from_"))


def _is_excluded(name: str, star: exp.Star, relation: Relation) -> bool:
    return any(
        column.name.casefold() == name.casefold()
        and column.text("table").casefold() in ("", *_row_names(relation))
        for column in star.args.get("except_") or ()
    )


def _takes_unnamed_columns(node: exp.Expr) -> bool:
    is_natural = isinstance(node, exp.Join) and node.method == "NATURAL"
    return is_natural or isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot)


def _lost_arguments(names: set[str], found: Resolution) -> Iterator[tuple[str, Position]]:
    """The parser reads some arguments as keywords, such as the unit of DATE_TRUNC. A warehouse may not."""
    tokens, read = tokens_of(found.sql, found.dialect), located(found)
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_alone = before.token_type in (TokenType.L_PAREN, TokenType.COMMA) and after.text in (",", ")")
        is_word = token.token_type != TokenType.STRING and token.start not in read
        if is_alone and is_word and token.text.casefold() in names:
            yield token.text, position_of(token, found.sql)
