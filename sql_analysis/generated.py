"""Which columns a generated column is computed from.

It goes by words, so that it holds for an expression that the parser does not know.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, TokenType

from common.errors import InvalidError
from sql_analysis.catalog import Column, Table

_VALUES = {TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.NUMBER}
_BEFORE_A_TYPE = {TokenType.DCOLON, TokenType.ALIAS}


def with_expressions(table: Table, expressions: Mapping[str, str], dialect: str) -> Table:
    """Record on each of these columns the other columns that its expression names."""

    def computed(column: Column) -> Column:
        if not (expression := expressions.get(column.name)):
            return column
        others = [each.name for each in table.columns if each is not column]
        return replace(column, computed_from=_named_in(expression, others, dialect))

    return replace(table, columns=tuple(map(computed, table.columns))) if expressions else table


def generating_expressions(create_table: str, dialect: str) -> Iterator[tuple[str, str]]:
    """Yield each column that a CREATE TABLE statement defines with `AS (…)`, and that expression."""
    if not re.search(r"\bAS\b", create_table, re.IGNORECASE):
        return
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(create_table)
    except TokenError:
        raise InvalidError(
            f"The generated columns of this table cannot be read: {create_table[:80]}"
        ) from None
    depth, name, start = 0, "", None
    for before, token in pairwise(tokens):
        if depth == 1 and before.token_type in (TokenType.L_PAREN, TokenType.COMMA):
            name = token.text
        if token.token_type == TokenType.L_PAREN:
            depth += 1
            if depth == 2 and before.token_type == TokenType.ALIAS:
                start = token.start
        elif token.token_type == TokenType.R_PAREN:
            depth -= 1
            if depth == 1 and start is not None:
                yield name, create_table[start : token.end + 1]
                start = None


def _named_in(expression: str, columns: list[str], dialect: str) -> tuple[str, ...]:
    try:
        words = set(_words(Dialect.get_or_raise(dialect).tokenize(expression)))
    except TokenError:  # MySQL lists an expression with a backslash before each quote
        return tuple(name for name in columns if name.casefold() in expression.casefold())
    # A field can be listed as a column of its own, under its whole path.
    return tuple(name for name in columns if words & {name.casefold(), name.casefold().partition(".")[0]})


def _words(tokens: list[Token]) -> Iterator[str]:
    """Yield those that could name a column: not a value, a function or the type of a cast."""
    types = [None, *(token.token_type for token in tokens), None]
    for before, token, after in zip(types, tokens, types[2:], strict=False):
        is_call = after == TokenType.L_PAREN
        if token.token_type not in _VALUES and before not in _BEFORE_A_TYPE and not is_call:
            yield token.text.casefold()
