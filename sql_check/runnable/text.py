"""The text that is sent: the caller's own, less what a warehouse could read differently from the check."""

from collections.abc import Iterator

from sqlglot import Dialect, exp
from sqlglot.tokens import Token, TokenType

from sql_analysis import Position, Resolution, quote_table
from sql_analysis.catalog import Table, TableName
from sql_analysis.dialects import rules_of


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
    kept = [character if character == "\n" else " " for character in sql]
    tokens = tokens_of(sql, dialect)
    words = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
    for token in tokens[tokens.index(words[0]) : tokens.index(words[-1]) + 1]:
        kept[token.start : token.end + 1] = sql[token.start : token.end + 1]
    return "".join(kept).rstrip()


def with_full_names(found: Resolution) -> str:
    """So that no search path can lead to another table than the one that was checked."""
    sql = found.sql
    for start, end, name in sorted(set(_short_names(found)), reverse=True):
        sql = f"{sql[:start]} {name} {sql[end:]}"
    return sql


def written_name(node: exp.Expr) -> list[exp.Expr]:
    return list(node.parts) if isinstance(node, exp.Table) else []


def full_name(table: Table, dialect: str) -> TableName:
    schema = rules_of(dialect).only_schema
    return TableName("", schema, table.name) if schema else table.full_name


def _short_names(found: Resolution) -> Iterator[tuple[int, int, str]]:
    for relation in found.relations:
        if relation.table and (at := found.position(*(parts := written_name(relation.node)))):
            name = full_name(relation.table, found.dialect)
            if [part.name for part in parts] != list(filter(None, name)):
                yield at.start, at.end, quote_table(name, found.dialect)
