"""Knowing governed SQL when it comes back, as when an agent runs what a context served.

Governing it again would take the rules' own subqueries for the caller's, and filter or refuse them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from common.errors import InvalidError
from querying.governing.rules import RowRule, Rulebook
from sql_analysis import Resolution, resolve
from sql_analysis.resolution import Relation
from sql_check.runnable.text import tokens_of, written_name

_ENDS = (TokenType.R_PAREN, TokenType.LIMIT, TokenType.OFFSET)


class GovernedRead(NamedTuple):
    """A read whose WHERE clause, from `start` to `end`, is just what governing writes for these rules."""

    table_at: int
    start: int
    end: int
    rules: list[RowRule]


@dataclass(frozen=True)
class ReadQuery:
    """`own` is the caller's part of `found`: it has spaces in place of the rules' conditions."""

    found: Resolution
    own: Resolution
    governed: Sequence[GovernedRead] = ()

    def is_part_of_a_rule(self, relation: Relation) -> bool:
        at = self.governed and self.found.position(*written_name(relation.node))
        return bool(at) and any(read.start <= at.start < read.end for read in self.governed if at)

    def has(self, rule: RowRule, table_at: int) -> bool:
        """Tell whether the read of the table that is named at this offset is filtered by the rule already."""
        return any(read.table_at == table_at and rule in read.rules for read in self.governed)


def read_query(found: Resolution, rulebook: Rulebook) -> ReadQuery:
    blocks = (block for block in found.blocks if len(block.relations) == 1 and _has_the_form(block.select))
    relations = [r for block in blocks for r in block.relations if r.table and rulebook.filtering(r.table)]
    tokens = tokens_of(found.sql, found.dialect) if relations else []
    reads = [read for relation in relations for read in _recognised(relation, tokens, found, rulebook)]
    text = found.sql
    for read in reads:
        blank = "".join(each if each == "\n" else " " for each in text[read.start : read.end])
        text = text[: read.start] + blank + text[read.end :]
    return ReadQuery(found, resolve(text, rulebook.catalog) if reads else found, reads)


def _has_the_form(select: exp.Select) -> bool:
    condition = where.this if (where := select.args.get("where")) else None
    return isinstance(condition.right if isinstance(condition, exp.And) else condition, exp.Paren)


def _recognised(
    relation: Relation, tokens: list[Token], found: Resolution, rulebook: Rulebook
) -> Iterator[GovernedRead]:
    table, name = relation.table, found.position(*written_name(relation.node))
    if not (table and name and relation.name.casefold() == rulebook.alias_of(table).casefold()):
        return
    rest = [token for token in tokens if token.start >= name.end]
    rest = rest[2:] if rest[0].token_type == TokenType.ALIAS else rest
    index, rules = 0, list[RowRule]()
    for rule in rulebook.filtering(table):
        with suppress(InvalidError):
            expected = tokens_of(
                f"{'AND' if rules else 'WHERE'} ({rulebook.condition_on(table, rule)})", found.dialect
            )
            if list(map(_essence, expected)) == list(map(_essence, rest[index : index + len(expected)])):
                index, rules = index + len(expected), [*rules, rule]
    if rules and index < len(rest) and rest[index].token_type in _ENDS:
        read = GovernedRead(name.start, rest[0].start, rest[index - 1].end + 1, rules)
        if not _reads_a_cte(read, found):
            yield read


def _essence(token: Token) -> tuple[TokenType, str]:
    return token.token_type, token.text


def _reads_a_cte(read: GovernedRead, found: Resolution) -> bool:
    """The same words mean something else where a CTE has taken a table's name."""
    places = (found.position(*written_name(r.node)) for r in found.relations if not r.table)
    return any(place and read.start <= place.start < read.end for place in places)
