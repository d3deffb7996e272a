"""Whether a text can match what a column stores, and what to write if it cannot."""

import re

from sqlglot import exp

from sql_analysis.catalog import Column
from sql_analysis.dialects import rules_of
from sql_analysis.lookup import did_you_mean, nearest_names

MAX_LISTED = 8

_NOT_TEXT = re.compile(r"int|dec|num|real|float|double|bool|date|time|json|uuid|\[\]|array", re.IGNORECASE)


def is_missing(text: str, column: Column, dialect: str) -> bool:
    is_text = column.type.lower().startswith("enum") or not _NOT_TEXT.search(column.type)
    if not (text and column.values and is_text) or text in (value.rstrip(" ") for value in column.values):
        return False
    in_another_case = text.casefold() in (value.casefold() for value in column.values)
    if in_another_case:
        ignores_case = rules_of(dialect).compares_text_loosely or "citext" in column.type.lower()
        return text not in column.values and not ignores_case
    return column.values_complete


def explain_missing(text: str, column: Column) -> tuple[str, tuple[str, ...]]:
    """A message, and the literals that could be written instead."""
    nearest = tuple(map(_quoted, _nearest(text, column)))
    message = f"No stored value of {column.name} is {_quoted(text[:100])}."
    if not column.values_complete:
        message = f"{column.name} stores {_quoted(text)} in another spelling."
    return message + (did_you_mean(nearest) or _listing(column)), nearest


def _nearest(text: str, column: Column) -> tuple[str, ...]:
    same = tuple(value for value in column.values if value.casefold() == text.casefold())
    return same or nearest_names(text, column.values)


def _listing(column: Column) -> str:
    more = len(column.values) - MAX_LISTED
    listed = ", ".join(map(_quoted, column.values[:MAX_LISTED]))
    return f" It holds {listed}{f' and {more} more' if more > 0 else ''}."


def _quoted(text: str) -> str:
    return exp.Literal.string(text).sql()
