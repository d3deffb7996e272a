"""Putting other names for its tables into a query's text."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from querying.governing.columns import UsedColumns
from querying.governing.names import span_of
from sql_analysis import Resolution, quote_table
from sql_analysis.catalog import TableName, WildcardTable
from sql_analysis.dialects import rules_of
from sql_check.runnable.text import Edit, edited, written_name


def with_tables_renamed(found: Resolution, names: Mapping[TableName, TableName]) -> str:
    """Return the query with each of these tables named in full, also where it qualifies a column."""
    edits, used = [], UsedColumns(found)
    for relation in found.relations:
        if relation.table and (name := names.get(relation.table.full_name)):
            if isinstance(relation.table, WildcardTable):
                name = name._replace(name=relation.table.pattern.name)
            schema = name.schema or rules_of(found.dialect).only_schema
            text = quote_table(name._replace(schema=schema), found.dialect)
            at = span_of(found, *written_name(relation.node))
            edits.append(Edit(at.start, at.end, text))
            for column in used.long_qualifiers[relation]:
                qualifier = next(part for part in column.parts if id(part) in found.qualifiers)
                edits.append(Edit(span_of(found, column).start, span_of(found, qualifier).end, text))
    return edited(found.sql, edits)


def stored_tables(found: Resolution) -> Iterator[exp.Table]:
    """Yield each name in a FROM clause that is no function and no CTE, whether or not it was resolved."""
    known = {id(relation.node): relation for relation in found.relations}
    for tree in filter(None, (*found.preamble, found.tree)):
        for node in tree.find_all(exp.Table):
            relation = known.get(id(node))
            is_stored = relation is None or relation.table or node.db or not _is_cte(node, tree)
            if isinstance(node.this, exp.Identifier) and is_stored and not (relation and relation.lateral):
                yield node


def _is_cte(node: exp.Table, tree: exp.Expr) -> bool:
    return any(cte.alias.casefold() == node.name.casefold() for cte in tree.find_all(exp.CTE))
