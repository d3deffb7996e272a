"""The text that is sent: the caller's own, less what a warehouse could read differently from the check."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

from sqlglot import Dialect, exp
from sqlglot.tokens import Token, TokenType

from sql_analysis import Position, Resolution, quote_table, resolve
from sql_analysis.catalog import Catalog, Table, TableName, queried_name
from sql_analysis.dialects import rules_of
from sql_analysis.resolution import Relation

_WORD_END = re.compile(r"""[\w"'`\[\]&$@]""")


class Edit(NamedTuple):
    """`text` takes the place of `sql[start:end]`."""

    start: int
    end: int
    text: str


def tokens_of(sql: str, dialect: str) -> list[Token]:
    return Dialect.get_or_raise(dialect).tokenize(sql)


def position_of(token: Token, sql: str) -> Position:
    return Position.between(sql, token.start, token.end + 1)


def located(found: Resolution) -> set[int]:
    """The offsets of the characters that the parser read as a name, a call or a literal."""
    offsets: set[int] = set()
    for node in found.tree.walk() if found.tree else ():
        if (start := node.meta.get("start")) is not None:
            offsets.update(range(start, node.meta["end"] + 1))
            # Of BigQuery's my-project, only the first word is located.
            if isinstance(node, exp.Identifier) and found.sql.startswith(node.name, start):
                offsets.update(range(start, start + len(node.name)))
    return offsets


def without_comments(sql: str, dialect: str) -> str:
    """Warehouses disagree on where a comment ends. Spaces take its place, so that positions stay."""
    kept = [character if character in "\n\t" else " " for character in sql]
    tokens = tokens_of(sql, dialect)
    words = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
    for token in tokens[tokens.index(words[0]) : tokens.index(words[-1]) + 1]:
        kept[token.start : token.end + 1] = sql[token.start : token.end + 1]
    return "".join(kept).rstrip()


def resolve_plain(sql: str, catalog: Catalog) -> Resolution:
    """Resolve the query as it is sent, which is without its comments."""
    found = resolve(sql, catalog)
    if found.errors:
        return found
    plain = without_comments(sql, catalog.dialect)
    is_same = sql.startswith(plain) and not sql[len(plain) :].strip("; \t\r\n")
    return replace(found, sql=plain) if is_same else resolve(plain, catalog)


def edited(sql: str, edits: Iterable[Edit]) -> str:
    """Return the text with each span replaced, and a space wherever two words would otherwise touch."""
    pieces, end = [], 0
    for edit in sorted(set(edits)):
        pieces += [sql[end : edit.start], edit.text]
        end = edit.end
    pieces = list(filter(None, (*pieces, sql[end:])))
    gaps = (" " * bool(_WORD_END.match(a[-1]) and _WORD_END.match(b[0])) for a, b in pairwise(pieces))
    return "".join(piece + gap for piece, gap in zip_longest(pieces, gaps, fillvalue=""))


def written_name(node: exp.Expr) -> list[exp.Expr]:
    return list(node.parts) if isinstance(node, exp.Table) else []


def full_name(table: Table, dialect: str) -> TableName:
    schema = rules_of(dialect).only_schema
    return TableName("", schema, table.name) if schema else queried_name(table)


def full_name_edits(relation: Relation, found: Resolution) -> Iterator[Edit]:
    """Name the table in full, so that no search path can lead to another than the one that was checked."""
    if relation.table and (at := found.position(*(parts := written_name(relation.node)))):
        name = full_name(relation.table, found.dialect)
        if [part.name for part in parts] != list(filter(None, name)):
            yield Edit(at.start, at.end, quote_table(name, found.dialect))
