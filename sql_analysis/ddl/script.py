"""Finds the statements that shape tables in a script, as a dump tool or a person writes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from sqlglot.tokens import Token, TokenType

from common.errors import InvalidError
from sql_analysis.dialects import rules_of, word_set
from sql_analysis.splitting import Piece, split_script

_COPIED_ROWS = re.compile(r"^COPY .* FROM stdin;.*(?:\n(?!\\\.).*)*+(?:\n\\\.)?", re.MULTILINE)

_ROUTINES = {"FUNCTION", "PROCEDURE", "PROC", "PACKAGE", "TRIGGER", "EVENT", "TASK", "MACRO"}
_SUBJECTS = {"TABLE", "VIEW", "INDEX", "COLUMN", "SCHEMA", "DATABASE", "TYPE", "SEMANTIC"} | _ROUTINES
# Other things, whose statements can mention a table further on.
_SUBJECTS |= {"SEQUENCE", "PUBLICATION", "STREAM", "POLICY", "RULE", "PIPE", "TAG", "EXTENSION", "PRIVILEGES"}
_MODIFIERS = word_set(
    """or replace alter global local temp temporary unlogged transient external foreign virtual dynamic secure
    materialized force editionable noneditionable unique clustered nonclustered"""
)
_AFTER_A_TABLE = ("INSERT", "EXEC", "EXECUTE", "PRINT", "GRANT", "DECLARE")
_GRANTS = ("GRANT", "REVOKE", "DENY", "AUDIT")
_STRINGS = (TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.RAW_STRING, TokenType.HEREDOC_STRING)
_RUNS_A_STRING = re.compile(
    r"\b(?:EXECUTE\s+IMMEDIATE|sp_executesql]?(?:\s+@\w+\s*=)?|EXEC(?:UTE)?\s*\()\s*$", re.IGNORECASE
)
_SHAPING = re.compile(r"\s*(?:CREATE|ALTER|DROP|COMMENT)\s", re.IGNORECASE)
_CREATES = re.compile(
    r"\bCREATE\s+(?:(?!TEMP)\w+\s+){0,4}?(?:TABLE|VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?(?!\[?#)[^\s(]+",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Statement:
    line: int
    text: str
    verb: str  # its first word, in capitals; EXEC for a block of code
    subject: str = ""  # TABLE, VIEW, INDEX and so on; empty if it is about none of them
    head: str = ""  # the text before its first AS outside brackets: of a view, all but the query
    listing: str = ""  # the text to the end of its first brackets: of a table, all but its options
    is_dynamic: bool = False  # code runs it from a string, perhaps under a condition
    buried: str = ""  # the start of a CREATE TABLE or VIEW that its quotes or its body hold

    @property
    def summary(self) -> str:
        return " ".join(self.text[:200].split())[:80]


def statements(script: str, dialect: str) -> Iterator[Statement]:
    script = _COPIED_ROWS.sub(lambda rows: ";" + "\n" * rows[0].count("\n"), script)  # keeps the line numbers
    if wrapper := rules_of(dialect).ddl_wrapper:
        script = re.sub(wrapper, r"\1", script, flags=re.DOTALL)
    return _statements(script, dialect, 0)


def _statements(script: str, dialect: str, lines_above: int) -> Iterator[Statement]:
    blocks = rules_of(dialect).code_blocks
    for piece in split_script(script, dialect):
        line = lines_above + piece.line
        if not piece.is_whole:
            raise InvalidError(
                f"The DDL cannot be read after line {line}: a quote or comment is never closed. "
                f"Is {dialect} its dialect?"
            )
        if not piece.tokens:
            yield Statement(line, piece.text, "EXEC")
            continue
        is_block = bool(blocks and re.match(blocks, piece.text, re.IGNORECASE))
        for tokens in [piece.tokens] if is_block else _split(piece.tokens):
            statement = _statement(piece, tokens, line)
            if is_block and statement.verb not in ("CREATE", "ALTER"):
                statement = replace(statement, verb="EXEC", subject="")
            run = [] if _is_routine(tokens) else _strings_run(piece, tokens)
            statement = replace(statement, buried=_buried(tokens, run))
            if statement.buried or not run:
                yield statement
            for string in run:
                above = line - 1 + piece.text.count("\n", 0, string.start)
                yield from (
                    replace(each, is_dynamic=True) for each in _statements(string.text, dialect, above)
                )


def _statement(piece: Piece, tokens: list[Token], line: int) -> Statement:
    if len(tokens) > 1 and _word(tokens[-1]) == "END" and _word(tokens[1]) == "TABLE":  # of T-SQL's IF
        opened = sum((_word(token) == "CASE") - (_word(token) == "END") for token in tokens)
        tokens = tokens[:-1] if opened < 0 else tokens
    start, end = tokens[0].start, tokens[-1].end + 1
    outer = list(outside_brackets(tokens))
    head_end = next((t.start for t in outer if t.token_type == TokenType.ALIAS), end)
    listing_end = next((t.end + 1 for t in outer if t.token_type == TokenType.R_PAREN), end)
    text, head, listing = (piece.text[start:each] for each in (end, head_end, listing_end))
    return Statement(line + tokens[0].line - 1, text, _word(tokens[0]), _subject(tokens), head, listing)


def _subject(tokens: list[Token]) -> str:
    words = [_word(token) for token in tokens[1:24]]
    if words[:4] == ["MATERIALIZED", "VIEW", "LOG", "ON"]:
        return ""
    if _word(tokens[0]) == "CREATE" and {("COLUMN", "TABLE"), ("EVENT", "TABLE")} & {*pairwise(words[:4])}:
        return "TABLE"
    return next((word for word in words if word in _SUBJECTS), "")


def _is_routine(tokens: list[Token]) -> bool:
    return _word(tokens[0]) in ("CREATE", "ALTER") and _subject(tokens) in _ROUTINES


def _strings_run(piece: Piece, tokens: list[Token]) -> list[Token]:
    """Return the strings that the code runs as DDL, except those that it puts together from parts."""
    return [
        token
        for token, following in zip(tokens, [*tokens[1:], None], strict=True)
        if token.token_type in _STRINGS
        and _SHAPING.match(token.text)
        and _RUNS_A_STRING.search(piece.text, max(0, token.start - 200), token.start)
        and not (following and following.token_type in (TokenType.DPIPE, TokenType.PLUS))
    ]


def _buried(tokens: list[Token], run: list[Token]) -> str:
    """Find a table that a stray quote, a routine without its end, or dynamic SQL would hide."""
    quoted = (*_STRINGS, TokenType.IDENTIFIER)
    if _is_routine(tokens):  # its quotes hold what it runs later
        texts = [" ".join(t.text for t in tokens[1:] if t.token_type not in _STRINGS)]
    else:
        texts = [token.text for token in tokens if token.token_type in quoted and token not in run]
    if _word(tokens[0]) in ("CREATE", "COMMENT") and not _is_routine(tokens):
        # A description may speak of one.
        texts = [line for text in texts for line in text.split("\n")[1:] if _CREATES.match(line.lstrip())]
    return next((" ".join(found[0].split())[:80] for text in texts if (found := _CREATES.search(text))), "")


def _word(token: Token) -> str:
    if token.token_type == TokenType.INDEX:  # T-SQL's CLUSTERED INDEX is one token
        return "INDEX"
    is_quoted = token.token_type in (*_STRINGS, TokenType.IDENTIFIER)
    return "" if is_quoted else token.text.upper().partition(" ")[0]


def outside_brackets(tokens: list[Token]) -> Iterator[Token]:
    """Yield the tokens that no bracket holds, and each bracket that closes an outermost pair."""
    depth = 0
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth == 0:
            yield token


def _split(tokens: list[Token]) -> Iterator[list[Token]]:
    """Split at semicolons and, since some scripts have none, wherever a new definition plainly starts."""
    current: list[Token] = []
    for position, token in enumerate(tokens):
        ends = token.token_type == TokenType.SEMICOLON
        if current and (ends or _starts_definition(tokens, position, current)) and not _is_routine(current):
            yield current
            current = []
        if current or not ends:
            current.append(token)
    if current:
        yield current


def _starts_definition(tokens: list[Token], position: int, current: list[Token]) -> bool:
    verb = _word(tokens[position])
    if verb in _AFTER_A_TABLE and tokens[position].line > current[-1].line and _subject(current) == "TABLE":
        return any(token is current[-1] for token in outside_brackets(current))
    if verb not in ("CREATE", "ALTER", "DROP") or _word(current[-1]) in ("(", "OR", "SHOW"):
        return False
    if _word(current[0]) in _GRANTS or _subject(current) == "PRIVILEGES":
        return any(_word(token) in ("TO", "FROM") for token in current)
    following = (_word(token) for token in tokens[position + 1 : position + 8])
    subject = next((word for word in following if word not in _MODIFIERS), "")
    return subject in ("TABLE", "VIEW") or (
        verb == "CREATE" and subject in {"INDEX", "SCHEMA", "DATABASE", *_ROUTINES}
    )
