"""Cuts a log that is plain SQL into statements, whether or not it has semicolons."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokens import TokenType

from schema_recall.usage.log_entries import LogEntry
from sql_analysis.splitting import split_script

_MOST_SEMICOLONS = 20  # inside the quotes and comments of one query
_VERB = r"""(?:
    select\b | with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\)\s*)?as\b | insert\s+into\b | delete\s+from\b
    | update\s+\S+\s+set\b | merge\s+into\b | (?:create|drop|alter|show|explain|declare|prepare|use)\s+\S
    | (?:begin|commit|rollback|vacuum|analyze)\s*$ | (?:vacuum|analyze|truncate|grant|call|copy)[ ]+\w
    | set\s+(?:session\s+|local\s+)?[\w.@]+\s*(?:=|to\b)
)"""
_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
STATEMENT = re.compile(rf"(?:[\s(]|--.*|/\*(?s:.*?)\*/)*+{_VERB}", _FLAGS)
_NAME_OR_HINT = r"[ \t]*(?:show|use|call|copy|grant)\s+(?:,|(?:as|from|index)\b)"
_LINE_WITH_VERB = re.compile(rf"^(?=[ \t]*{_VERB}) (?!{_NAME_OR_HINT})", _FLAGS)
_QUOTED_OR_COMMENT = re.compile(r"'[^'\n]*'|--.*|/\*(?s:.*?)\*/|(?P<unclosed>/\*)")
_INTRODUCTION = re.compile(r"\s*(?:insert|update|explain)\b", re.IGNORECASE)

# A line after one of these goes on with the same statement.
_CONTINUING = frozenset({"(", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ALL", "DISTINCT", "AS", "FOR"})


def logged_statements(script: str, dialect: str) -> Iterator[LogEntry]:
    for piece in split_script(script, dialect, reach=_MOST_SEMICOLONS):
        line = piece.line
        for statement in _without_semicolons(piece.text, dialect):
            yield LogEntry(statement.strip(), place=f"line {line}")
            line += statement.count("\n")


def _without_semicolons(text: str, dialect: str) -> Iterator[str]:
    """Cut before each line that starts with a verb, unless the statement so far needs that line."""
    first, *others = _stretches(text)
    statement, unfinished = [first], _Unfinished(dialect)
    for stretch in others:
        if unfinished.goes_on_after(statement[-1]):
            statement.append(stretch)
        else:
            yield "".join(statement)
            statement, unfinished = [stretch], _Unfinished(dialect)
    yield "".join(statement)


def _stretches(text: str) -> list[str]:
    stretches: list[str] = []
    for stretch in filter(None, _LINE_WITH_VERB.split(text)):
        if stretches and _ends_in_comment(stretches[-1]) and "*/" in text:
            stretches[-1] += stretch
        else:
            stretches.append(stretch)
    return stretches or [text]


def _ends_in_comment(stretch: str) -> bool:
    return stretch.rfind("/*") > stretch.rfind("*/") and any(_QUOTED_OR_COMMENT.findall(stretch))


class _Unfinished:
    """Follows one statement, to know whether a WITH, INSERT, UPDATE or EXPLAIN still waits for its body."""

    def __init__(self, dialect: str) -> None:
        self._dialect = Dialect.get_or_raise(dialect)
        self._depth = 0
        self._waiting: set[int] = set()  # depths of brackets

    def goes_on_after(self, stretch: str) -> bool:
        try:
            tokens = self._dialect.tokenize(f"({stretch}")  # or all that follows a command would be one token
        except TokenError:  # it was cut short inside a quote
            return False
        if _INTRODUCTION.match(stretch):
            self._waiting.add(self._depth)
        for before, token in pairwise(tokens):
            self._depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
            if token.token_type == TokenType.WITH and before.token_type == TokenType.L_PAREN:
                self._waiting.add(self._depth)
            elif token.token_type in (TokenType.SELECT, TokenType.VALUES, TokenType.SET):
                self._waiting.discard(self._depth)
        last = tokens[-1]
        return self._depth in self._waiting or (
            last.token_type != TokenType.STRING and last.text.upper() in _CONTINUING
        )
