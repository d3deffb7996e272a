"""Cuts a script, as a dump tool or a person writes it, into the statements that shape tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, TokenType

from common.errors import InvalidError
from sql_analysis.dialects import rules_of

# What the client programs read, not the server: rows after COPY, psql's commands, batch separators.
_COPIED_ROWS = re.compile(r"^COPY .* FROM stdin;.*(?:\n(?!\\\.).*)*+(?:\n\\\.)?", re.MULTILINE)
_CLIENT_LINE = re.compile(r"^(?:\\\w.*|GO[ \t\r]*)$", re.MULTILINE | re.IGNORECASE)

_ROUTINES = {"FUNCTION", "PROCEDURE", "TRIGGER", "TASK", "MACRO"}
_SUBJECTS = {"TABLE", "VIEW", "INDEX", "COLUMN", "SCHEMA", "DATABASE", "TYPE"} | _ROUTINES
# Other things, whose statements can mention a table further on.
_SUBJECTS |= {"SEQUENCE", "PUBLICATION", "STREAM", "POLICY", "RULE", "PIPE", "TAG", "EXTENSION", "PRIVILEGES"}
_VERBS = {"CREATE", "ALTER", "DROP"}


@dataclass(frozen=True, slots=True)
class Statement:
    line: int
    text: str
    verb: str  # its first word, in capitals
    subject: str  # TABLE, VIEW, INDEX and so on; empty if it is about none of them
    head: str  # the text before its first AS outside brackets: of a view, all but the query
    listing: str  # the text to the end of its first brackets: of a table, all but its options

    @property
    def summary(self) -> str:
        return " ".join(self.text[:200].split())[:80]


def statements(script: str, dialect: str) -> Iterator[Statement]:
    script = _without_client_text(script.removeprefix("\ufeff"), dialect)
    for tokens in _split(_tokens(script, dialect)):
        words = [_word(token) for token in tokens[:24]]
        start, end = tokens[0].start, tokens[-1].end + 1
        outer = list(_outside_brackets(tokens))
        head_end = next((t.start for t in outer if t.token_type == TokenType.ALIAS), end)
        listing_end = next((t.end + 1 for t in outer if t.token_type == TokenType.R_PAREN), end)
        subject = next((word for word in words[1:] if word in _SUBJECTS), "")
        texts = (script[start:head_end], script[start:listing_end])
        yield Statement(tokens[0].line, script[start:end], words[0], subject, *texts)


def _without_client_text(script: str, dialect: str) -> str:
    def blank(match: re.Match[str]) -> str:
        return ";" + "\n" * match[0].count("\n")  # keeps the line numbers

    rules = rules_of(dialect)
    if rules.ddl_routines:
        script = re.sub(rules.ddl_routines, blank, script, flags=re.MULTILINE | re.IGNORECASE)
    script = _CLIENT_LINE.sub(blank, _COPIED_ROWS.sub(blank, script))
    if rules.ddl_wrapper:
        script = re.sub(rules.ddl_wrapper, r"\1", script, flags=re.DOTALL)
    return script


def _tokens(script: str, dialect: str) -> list[Token]:
    tokenizer = Dialect.get_or_raise(dialect).tokenizer()
    try:
        return tokenizer.tokenize(script)
    except TokenError as error:
        line = tokenizer.tokens[-1].line if tokenizer.tokens else 1
        raise InvalidError(
            f"The DDL cannot be read after line {line}: a quote or comment is never closed. "
            f"Is {dialect} its dialect?"
        ) from error


def _word(token: Token) -> str:
    if token.token_type == TokenType.INDEX:  # T-SQL's CLUSTERED INDEX is one token
        return "INDEX"
    is_quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)
    return "" if is_quoted else token.text.upper().partition(" ")[0]


def _outside_brackets(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth == 0:
            yield token


def _split(tokens: list[Token]) -> Iterator[list[Token]]:
    """At semicolons and, since some scripts have none, wherever a new definition plainly starts."""
    current: list[Token] = []
    for position, token in enumerate(tokens):
        ends = token.token_type == TokenType.SEMICOLON
        if current and (ends or _starts_definition(tokens, position, current)):
            yield current
            current = []
        if not ends:
            current.append(token)
    if current:
        yield current


def _starts_definition(tokens: list[Token], position: int, current: list[Token]) -> bool:
    if _word(tokens[position]) not in _VERBS or _word(current[0]) in ("GRANT", "REVOKE"):
        return False
    following = [_word(token) for token in tokens[position + 1 : position + 3]]
    defines = following[:1] in (["TABLE"], ["VIEW"], ["UNIQUE"]) or following == ["OR", "REPLACE"]
    opening = {_word(token) for token in current[:6]}
    return defines and not opening & _ROUTINES and "PRIVILEGES" not in opening
