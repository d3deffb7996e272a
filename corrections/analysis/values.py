"""Text literals that match no stored value."""

import re
from collections.abc import Container, Iterator

from sqlglot import exp

from corrections.analysis.findings import Finding
from schema_recall.catalog import Catalog, Column
from schema_recall.sql import ColumnName, Resolution, nearest_names
from schema_recall.sql.lookup import did_you_mean

MAX_LISTED = 8
MAX_REPORTED = 10

_IGNORES_CASE = {"mysql", "tsql"}  # by their default collations
_NOT_TEXT = re.compile(r"int|dec|num|real|float|double|bool|date|time|json|uuid|\[\]|array", re.IGNORECASE)


def unknown_values(found: Resolution, catalog: Catalog, secret: Container[ColumnName]) -> Iterator[Finding]:
    reported = 0
    for node, literal in _compared(found):
        origin = found.origin(node)
        column = catalog.by_name[origin.table].column(origin.column) if origin else None
        if column and origin not in secret and _is_missing(literal.name, column, found.dialect):
            nearest = tuple(_quoted(value) for value in _nearest(literal.name, column))
            message = f"No stored value of {column.name} is {_quoted(literal.name[:100])}."
            if not column.values_complete:
                message = f"{column.name} stores {_quoted(literal.name)} in another spelling."
            advice = did_you_mean(nearest) or _listing(column)
            yield Finding("unknown-value", message + advice, found.position(literal), nearest, "warning")
            if (reported := reported + 1) == MAX_REPORTED:
                return


def _compared(found: Resolution) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    for node in found.tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.Case) if found.tree else ():
        if isinstance(node, exp.In):
            pairs = [(node.this, value) for value in node.expressions]
        elif isinstance(node, exp.Case):
            pairs = [(node.this, branch.this) for branch in node.args["ifs"] if node.this]
        else:
            pairs = [(node.this, node.expression), (node.expression, node.this)]
        yield from ((column, value) for column, value in pairs if value.is_string)


def _is_missing(text: str, column: Column, dialect: str) -> bool:
    is_text = column.type.lower().startswith("enum") or not _NOT_TEXT.search(column.type)
    if not (text and column.values and is_text) or text in (value.rstrip(" ") for value in column.values):
        return False
    in_another_case = text.casefold() in (value.casefold() for value in column.values)
    if in_another_case:
        return (
            text not in column.values and dialect not in _IGNORES_CASE and "citext" not in column.type.lower()
        )
    return column.values_complete


def _nearest(text: str, column: Column) -> tuple[str, ...]:
    same = tuple(value for value in column.values if value.casefold() == text.casefold())
    return same or nearest_names(text, column.values)


def _listing(column: Column) -> str:
    more = len(column.values) - MAX_LISTED
    listed = ", ".join(map(_quoted, column.values[:MAX_LISTED]))
    return f" It holds {listed}{f' and {more} more' if more > 0 else ''}."


def _quoted(text: str) -> str:
    return exp.Literal.string(text).sql()
