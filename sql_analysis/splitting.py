"""Cuts a script into statements, as the client program that it was written for would."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, Tokenizer, TokenType

from sql_analysis.dialects import rules_of

_FLAGS = re.IGNORECASE | re.MULTILINE
_BATCH_END = r"^(?:\\\w.*|GO[ \t\r]*)$"
# Comments are passed over here, since a client's line may follow them. The tokenizer reads nested ones.
_BLANK = r"[\s\ufeff]+|--.*|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/|(?:REM(?:ARK)?|PROMPT)\b.*"
_CLIENT_CALL = r"\\(?:ir?|include\w*)\b.*"
_DELIMITER = re.compile(r"DELIMITER[ \t]+(\S+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Piece:
    """One statement. It has no tokens if it tells the client to run other code, or is not whole."""

    line: int
    text: str
    tokens: list[Token]  # their offsets and lines count from the start of `text`
    is_whole: bool = True  # false if it has a quote or comment that is never closed


def split_script(script: str, dialect: str, *, reach: int = 100_000) -> Iterator[Piece]:
    """Yield the statements. A quote counts as never closed once it has run over `reach` semicolons."""
    rules, tokenizer = rules_of(dialect), _tokenizer_class(dialect)(dialect)
    blank = _any_of(_BLANK, rules.client_lines)
    call, block = _any_of(_CLIENT_CALL, rules.client_calls), _any_of(rules.code_blocks)
    batch_end = _any_of(_BATCH_END, rules.batch_end)
    last_batch_end = max((found.start() for found in batch_end.finditer(script)), default=-1)
    statement_end = _any_of(";", batch_end.pattern)
    start, line = 0, 1
    while start < len(script):
        if found := blank.match(script, start):
            end = found.end()
        elif found := _DELIMITER.match(script, start):
            statement_end, end = _any_of(re.escape(found[1]), batch_end.pattern), found.end()
        elif found := call.match(script, start):
            end = found.end()
            yield Piece(line, found[0], [])
        else:
            is_block = start < last_batch_end and block.match(script, start)
            text, tokens, end = _next(
                script, start, batch_end if is_block else statement_end, tokenizer, reach
            )
            if tokens is None or tokens:
                yield Piece(line, text.rstrip(), tokens or [], is_whole=tokens is not None)
        line += script.count("\n", start, end)
        start = end


def _next(
    script: str, start: int, ending: re.Pattern[str], tokenizer: Tokenizer, reach: int
) -> tuple[str, list[Token] | None, int]:
    """Return the text and tokens before the first ending outside quotes, and where the rest starts."""
    count = 1
    while True:
        endings = {found.start() - start: found for found in islice(ending.finditer(script, start), count)}
        is_last = len(endings) < count
        window = script[start : len(script) if is_last else endings[max(endings)].end()]
        marked = ending.sub(lambda found: ";".ljust(len(found[0])), window)
        tokens, is_whole = _tokens(marked, tokenizer)
        for index, token in enumerate(tokens):
            if token.token_type == TokenType.SEMICOLON and token.start in endings:
                text = window[: token.start]
                own = tokens[:index] if marked.startswith(text) else _tokens(text, tokenizer)[0]
                return text, own, endings[token.start].end()
        if is_last and is_whole:
            return window, _tokens(window, tokenizer)[0], len(script)
        if is_last or count >= reach:
            first = min(endings, default=len(window))
            return window[:first], None, endings[first].end() if endings else len(script)
        count = min(4 * count, reach)


def _tokens(text: str, tokenizer: Tokenizer) -> tuple[list[Token], bool]:
    try:
        return tokenizer.tokenize(text), True
    except TokenError:
        return tokenizer.tokens, False


@cache
def _tokenizer_class(dialect: str) -> type[Tokenizer]:
    """Return the dialect's tokenizer, but without commands, whose words it would join into one string."""
    return type("ScriptTokenizer", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(filter(None, patterns)) or "(?!)", _FLAGS)
