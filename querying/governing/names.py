"""Naming what governing adds to a query, so that it hides nothing and nothing hides it."""

import re
from collections.abc import Collection
from functools import cache
from itertools import count

from sqlglot import exp

from common.errors import InvalidError
from sql_analysis import Position, Resolution, quote_name, quote_table
from sql_analysis.catalog import Table, WildcardTable
from sql_check.runnable.text import full_name


def free_name(wanted: str, taken: Collection[str]) -> str:
    """Return the name, numbered if it is among the case-folded ones that are taken."""
    names = (f"{wanted[:50]}_{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def table_as(table: Table, alias: str, dialect: str) -> str:
    """Return the table as a FROM clause names it."""
    name = quote_table(full_name(table, dialect), dialect)
    is_own = alias == table.name and not isinstance(table, WildcardTable)
    return name if is_own else aliased(name, quote_name(alias, dialect), dialect)


def aliased(source: str, alias: str, dialect: str) -> str:
    return f"{source}{_before_alias(dialect)}{alias}"


def span_of(found: Resolution, *nodes: exp.Expr) -> Position:
    if position := found.position(*nodes):
        return position
    raise InvalidError(
        f"The place of {nodes[0].sql(found.dialect)[:80]} is not clear. Write it as a plain name."
    )


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


@cache
def _before_alias(dialect: str) -> str:
    return " AS " if " AS " in exp.table_("a", alias="b").sql(dialect) else " "
