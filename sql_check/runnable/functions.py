"""Calls of functions that neither the dialect's list nor the connection allows.

Calls are found in the text, since the parser gives several names to one function and drops some calls.
"""

from collections.abc import Collection, Iterator, Sequence

from sqlglot import Dialect, exp
from sqlglot.tokens import Token, TokenType

from sql_analysis import Resolution
from sql_analysis.dialects import rules_of, word_set
from sql_check.findings import Finding
from sql_check.runnable.text import position_of

# What a parenthesis can follow without being a call.
_SYNTAX = word_set(
    """all and any array as between by case cube distinct else escape except exclude exists filter from group
    having ilike in intersect interval is join lateral like limit materialized not offset on or over qualify
    rename rollup row select sets some table then to union using values when where zone bernoulli system
    bigint binary bit char character datetime dec decimal double float int integer nchar number numeric
    nvarchar precision string struct time timestamp timestamptz varbinary varchar varying"""
)


def unknown_functions(found: Resolution, tokens: Sequence[Token], more: Collection[str]) -> Iterator[Finding]:
    allowed = _SYNTAX | rules_of(found.dialect).functions | {name.lower() for name in more}
    for name, token in _calls(found, tokens):
        if name not in allowed:
            message = (
                f"{name[:100]}() is not one of the functions that a query may call. "
                "Do without it, or ask an admin to allow it on this connection."
            )
            yield Finding("unknown-function", message, position_of(token, found.sql))


def _calls(found: Resolution, tokens: Sequence[Token]) -> Iterator[tuple[str, Token]]:
    """Each name as it is written, with its schema and any quotes, so that neither passes for a built-in."""
    aliases = found.tree.find_all(exp.TableAlias) if found.tree else ()
    column_lists = {alias.this.meta.get("start") for alias in aliases if alias.this and alias.columns}
    bare = Dialect.get_or_raise(found.dialect).parser_class.NO_PAREN_FUNCTIONS
    kinds = [*(token.token_type for token in tokens), None]
    for index, token in enumerate(tokens):
        is_call = kinds[index + 1] == TokenType.L_PAREN and token.start not in column_lists
        is_name = token.token_type == TokenType.IDENTIFIER or any(map(str.isalpha, token.text))
        if (is_call and is_name) or (token.token_type in bare and kinds[index - 1] != TokenType.DOT):
            first = index
            while first >= 2 and kinds[first - 1] == TokenType.DOT:
                first -= 2
            written = found.sql[tokens[first].start : token.end + 1].lower()
            is_phrase = first == index and token.token_type != TokenType.IDENTIFIER  # such as GROUP BY
            yield written.split()[-1] if is_phrase else written, token
