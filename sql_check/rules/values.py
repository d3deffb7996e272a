"""Text literals that match no stored value, or only some of its spellings."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator

from sqlglot import exp

from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog, Column
from sql_analysis.dialects import rules_of
from sql_analysis.values import explain_missing, is_missing
from sql_check.findings import Finding

MAX_REPORTED = 10
MAX_COMPARED = 50  # texts for one column

_PADDED = re.compile(r"(bp)?char(acter)?\s*(\(\d+\))?", re.IGNORECASE)


def unknown_values(found: Resolution, catalog: Catalog, secret: Container[ColumnName]) -> Iterator[Finding]:
    reported = 0
    for node, literal in _compared(found):
        origin = found.origin(node)
        column = catalog.by_name[origin.table].column(origin.column) if origin else None
        if column and origin not in secret and is_missing(literal.name, column, found.dialect):
            message, nearest = explain_missing(literal.name, column)
            yield Finding("unknown-value", message, found.position(literal), nearest, "warning")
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


def value_variants(found: Resolution, catalog: Catalog, secret: Container[ColumnName]) -> Iterator[Finding]:
    """A text that is stored in other spellings too, which the query names nowhere."""
    written: defaultdict[ColumnName, dict[str, exp.Expr]] = defaultdict(dict)
    for node, literal in _compared(found):
        if (origin := found.origin(node)) and origin not in secret:
            written[origin].setdefault(literal.name, literal)
    for origin, literals in written.items():
        column = catalog.by_name[origin.table].column(origin.column)
        for text, literal in list(literals.items())[:MAX_COMPARED]:
            if not column or is_missing(text, column, found.dialect):
                continue
            if others := [value for value in _variants(text, column, found.dialect) if value not in literals]:
                nearest = tuple(exp.Literal.string(value).sql() for value in others[:5])
                message = (
                    f"{column.name} {'also ' * (text in column.values)}stores {' and '.join(nearest)}, which "
                    f"{literal.sql()} does not match. Name each spelling, or use LOWER and TRIM."
                )
                yield Finding("value-variant", message, found.position(literal), nearest, "warning")
                break


def _variants(text: str, column: Column, dialect: str) -> list[str]:
    """By the default collations, which in MySQL and SQL Server overlook case and trailing spaces."""
    rules = rules_of(dialect)
    is_lenient = rules.compares_text_loosely
    is_padded = is_lenient or (rules.pads_char and _PADDED.fullmatch(column.type))

    def compared(value: str) -> str:
        value = value.rstrip(" ") if is_padded else value
        return value.casefold() if is_lenient or "citext" in column.type.lower() else value

    alike = (value for value in column.values if value.strip().casefold() == text.strip().casefold())
    return [value for value in alike if compared(value) != compared(text)]
