"""A caller's filter as a condition. Values become literals of the column's type, never SQL."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, TypeAdapter, ValidationError
from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.computed import as_condition, is_condition
from knowledge.compiler.fragments import type_of
from knowledge.compiler.request import MetricFilter, Value
from knowledge.compiler.warehouse import TargetWarehouse
from sql_analysis.catalog import Column
from sql_analysis.values import explain_missing, is_missing

COMPARISONS: dict[str, type[exp.Expr]] = {
    "=": exp.EQ,
    "!=": exp.NEQ,
    "<": exp.LT,
    "<=": exp.LTE,
    ">": exp.GT,
    ">=": exp.GTE,
    "like": exp.Like,
}
_EQUALITIES = ("=", "!=", "in", "not in")
_MOST_DOUBTS = 3  # for one filter
_NUMBER: TypeAdapter[Decimal] = TypeAdapter(Annotated[Decimal, Field(max_digits=76)])
_DATED_TYPES = exp.DataType.TEMPORAL_TYPES - {exp.DType.TIME, exp.DType.TIMETZ}
_BOOLEAN = TypeAdapter(bool)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def condition_for(wanted: MetricFilter, column: exp.Expr, warehouse: TargetWarehouse) -> exp.Expr:
    if is_condition(column) and wanted.operator == "=" and wanted.value is True:
        return as_condition(column)
    stored = type_of(column)
    operator = wanted.operator.replace("not ", "")
    if operator == "like":
        values: list[exp.Expr] = [exp.Literal.string(wanted.value)]
    else:
        values = [_literal(value, stored, wanted.column, warehouse) for value in wanted.values]
    rules, is_null = warehouse.rules, exp.Is(this=column.copy(), expression=exp.Null())
    column = rules.as_number(column, stored)
    if rules.stores_times_as_text and any(isinstance(value, exp.Cast) for value in values):
        column, values = rules.comparable_time(column), [rules.comparable_time(cast.this) for cast in values]

    condition: exp.Expr
    if operator == "is null":
        condition = is_null
    elif operator == "in":
        condition = exp.In(this=column, expressions=values)
    else:
        condition = COMPARISONS[operator](this=column, expression=values[0])
    if operator != wanted.operator:
        condition = exp.Not(this=condition)
    # SQL would drop a NULL from both sides, and a filter and its opposite would not add up to the total.
    return exp.paren(exp.or_(condition, is_null)) if wanted.is_exclusion else condition


def doubts_about(wanted: MetricFilter, column: Column, warehouse: TargetWarehouse) -> Iterator[str]:
    """Where a filter is valid, but probably chooses other rows than were meant."""
    stored = warehouse.type_of(column)
    texts = [value for value in wanted.values if isinstance(value, str)]
    if stored.is_type(*_DATED_TYPES) and not stored.is_type(exp.DType.DATE, exp.DType.DATE32):
        if wanted.operator in (*_EQUALITIES, "<=", ">") and (
            day := next(filter(_DAY.fullmatch, texts), None)
        ):
            yield (
                f"{wanted.column} has times, so {day} means that day's first moment. "
                "For whole days, use start and end, or >= and <."
            )
    elif wanted.operator in _EQUALITIES:
        missing = (text for text in texts if is_missing(text, column, warehouse.dialect))
        yield from (explain_missing(text, column)[0] for text in islice(missing, _MOST_DOUBTS))


def _literal(value: Value, stored: exp.DataType, column: str, warehouse: TargetWarehouse) -> exp.Expr:
    try:
        if stored.is_type(exp.DType.BOOLEAN):
            return exp.Boolean(this=_BOOLEAN.validate_python(value))
        if stored.is_type(*exp.DataType.NUMERIC_TYPES, exp.DType.MONEY):
            # MySQL and SQLite keep true and false as 1 and 0.
            number = _NUMBER.validate_python({"true": 1, "false": 0}.get(str(value).lower(), value))
            return exp.Literal.number(f"{number:f}")
        if stored.is_type(*_DATED_TYPES):
            return _time_literal(str(value), stored, warehouse)
    except (ValidationError, ValueError) as error:
        raise InvalidError(f"{column} is of type {stored.sql()}, which {value!r} is not.") from error
    if stored.is_type(*exp.DataType.TEXT_TYPES):
        # Compared with a number, MySQL would turn every text into one.
        return exp.Literal.string(str(value).lower() if isinstance(value, bool) else value)
    return exp.convert(value)


def _time_literal(text: str, stored: exp.DataType, warehouse: TargetWarehouse) -> exp.Expr:
    if stored.is_type(exp.DType.DATE):
        return exp.cast(exp.Literal.string(date.fromisoformat(text).isoformat()), stored)
    moment = datetime.fromisoformat(text)
    if warehouse.is_zoned(stored):
        moment = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(warehouse.calendar.time_zone))
    elif moment.tzinfo:
        raise ValueError("the database would drop the offset")
    return warehouse.rules.moment(moment, stored)
