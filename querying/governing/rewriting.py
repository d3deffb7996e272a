"""Replacing reads of tables and views with subqueries, by editing the query's text."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

from common.errors import InvalidError
from common.limits import MAX_SQL
from querying.governing.columns import UsedColumns
from querying.governing.grouping import grouping_edits
from querying.governing.names import aliased, free_name, span_of, table_as, words_in
from sql_analysis import Resolution, quote_name, quote_table
from sql_analysis.catalog import Table, WildcardTable
from sql_analysis.resolution import Block, Relation
from sql_check.runnable.text import Edit, edited, full_name, full_name_edits, tokens_of, written_name

MAX_REWRITTEN = 10 * MAX_SQL  # characters
MAX_MODIFIER_TOKENS = 60

_AROUND_A_TABLE = ("joins", "laterals", "pivots")
_OF_A_PLAIN_TABLE = {"this", "db", "catalog", "alias", *_AROUND_A_TABLE}


class Replacement(NamedTuple):
    """What takes a table's place: the table or its view's `query`, called `alias`, and then `clauses`."""

    alias: str
    query: str = ""
    clauses: str = ""


def rewritten(
    found: Resolution, replace: Callable[[Relation], Replacement | None], text: str | None = None
) -> str:
    """Return the query with these replacements, and every other table named in full.

    `text` is edited in place of the query's own. It must have the same words at the same offsets.
    """
    edits: list[Edit] = []
    rewriter = None
    for block in found.blocks:
        for relation in block.relations:
            if relation.table and (replacement := replace(relation)):
                rewriter = rewriter or _QueryEditor(found, UsedColumns(found))
                edits += rewriter.replacing(block, relation, relation.table, replacement)
            else:
                edits += full_name_edits(relation, found)
    if sum(len(edit.text) for edit in edits) > MAX_REWRITTEN:
        raise InvalidError("With its views and rules written out, the query is too long. Split it.")
    renamed = rewriter.renaming_ctes(words_in(" ".join(edit.text for edit in edits))) if rewriter else ()
    return edited(found.sql if text is None else text, [*edits, *renamed])


def view_query(view: Table, found: Resolution, sql: str) -> str:
    """Return a view's SQL so that its columns have the view's names."""
    names = [column.name for column in view.columns]
    if not names or names == [output.name for output in found.outputs]:
        return sql
    name = quote_name(free_name(view.name, words_in(sql)), found.dialect)
    columns = ", ".join(quote_name(each, found.dialect) for each in names)
    return f"WITH {name} ({columns}) AS ({sql}) SELECT * FROM {name}"


@dataclass(frozen=True)
class _QueryEditor:
    found: Resolution
    used: UsedColumns

    def replacing(self, block: Block, relation: Relation, table: Table, new: Replacement) -> Iterator[Edit]:
        node, dialect = relation.node, self.found.dialect
        name = span_of(self.found, *written_name(node))
        start, end, source = name.start, name.end, table_as(table, new.alias, dialect)
        given = node.args.get("alias")
        alias = (
            given.this.sql(dialect)
            if given
            else quote_name(self._outer_name(block, relation, table), dialect)
        )
        written_alias = "" if given else alias
        if new.query:
            source = aliased(f"({new.query})", quote_name(new.alias, dialect), dialect)
        if isinstance(node.parent, exp.Final) or not _OF_A_PLAIN_TABLE.issuperset(
            k for k, v in node.args.items() if v
        ):
            start, end, source = self._with_modifiers(node, table, new)
            written_alias = given.sql(dialect) if given else alias
        query = new.query
        if new.clauses:
            query = f"SELECT {self.used.select_list(relation, table, new.alias)} FROM {source} {new.clauses}"
        yield Edit(
            start, end, aliased(f"({query})", written_alias, dialect) if written_alias else f"({query})"
        )
        if (before := self.found.sql[:start].rstrip())[-len("TABLE") :].upper() == "TABLE":
            yield Edit(len(before) - len("TABLE"), len(before), "SELECT * FROM")
        for column in self.used.long_qualifiers[relation]:  # `sales.orders.id` names no subquery
            qualifier = next(part for part in column.parts if id(part) in self.found.qualifiers)
            yield Edit(span_of(self.found, column).start, span_of(self.found, qualifier).end, alias)
        yield from grouping_edits(self.found, block, relation, alias)

    def renaming_ctes(self, words: set[str]) -> Iterator[Edit]:
        """Yield new names for CTEs that would hide a table that has no schema to tell it apart by."""
        found, dialect = self.found, self.found.dialect
        tables = (relation.table for relation in found.relations if relation.table)
        if not found.tree or all(any(full_name(table, dialect)[:2]) for table in tables):
            return
        ctes = [
            cte.args["alias"].this for cte in found.tree.find_all(exp.CTE) if words_in(cte.alias) <= words
        ]
        taken = words | words_in(found.sql)
        names = {
            each.name.casefold(): quote_name(free_name(each.name, taken | {each.name.casefold()}), dialect)
            for each in ctes
        }
        for identifier in ctes:
            at = span_of(found, identifier)
            yield Edit(at.start, at.end, names[identifier.name.casefold()])
        for relation in found.relations:
            parts = written_name(relation.node)
            if len(parts) == 1 and not relation.table and (name := names.get(parts[0].name.casefold())):
                at = span_of(found, *parts)
                text = name if relation.node.alias else aliased(name, parts[0].sql(dialect), dialect)
                yield Edit(at.start, at.end, text)

    def _outer_name(self, block: Block, relation: Relation, table: Table) -> str:
        """Return the table's bare name, unless its schema was what told it from another."""
        if isinstance(table, WildcardTable):
            return table.name
        name = relation.name.casefold()
        rivals = self.found.relations if self.used.long_qualifiers[relation] else block.relations
        if not any(other is not relation and other.name.casefold() == name for other in rivals):
            return relation.name
        is_named_alone = (
            any(each is relation for each in self.found.qualifiers.values())
            and not self.used.long_qualifiers[relation]
        )
        return (
            relation.name
            if is_named_alone
            else free_name(
                f"{relation.name}_{self.found.relations.index(relation)}", words_in(self.found.sql)
            )
        )

    def _with_modifiers(self, node: exp.Expr, table: Table, new: Replacement) -> tuple[int, int, str]:
        """Return the span of a table with ONLY, TABLESAMPLE or the like, and its text with the new alias."""
        dialect = self.found.dialect
        own = node.copy()
        for key in _AROUND_A_TABLE:
            own.set(key, None)
        whole = exp.Final(this=own) if isinstance(node.parent, exp.Final) else own
        tokens = tokens_of(self.found.sql, dialect)
        first = next(
            i for i, t in enumerate(tokens) if t.end >= span_of(self.found, *written_name(node)).start
        )
        first -= bool(node.args.get("only"))
        for last in range(first, min(first + MAX_MODIFIER_TOKENS, len(tokens))) if not new.query else ():
            with suppress(SqlglotError):
                parser = Dialect.get_or_raise(dialect).parser()
                clause = [Token(TokenType.FROM, "FROM"), *tokens[first : last + 1]]
                if parser.parse_into(exp.From, clause, self.found.sql) == [exp.From(this=whole.copy())]:
                    own.set("this", exp.Var(this=quote_table(full_name(table, dialect), dialect)))
                    own.set("db", None)
                    own.set("catalog", None)
                    own.set("alias", exp.TableAlias(this=exp.Var(this=quote_name(new.alias, dialect))))
                    return tokens[first].start, tokens[last].end + 1, whole.sql(dialect, comments=False)
        raise InvalidError(
            f"Read {table.name} by its plain name, with no hint, sample or other option after it."
        )
