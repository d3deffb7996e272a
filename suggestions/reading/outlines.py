"""What is kept of one query. Queries that differ only in their dates or personal values have one outline."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from sql_analysis import ColumnName, EquiJoin
from sql_analysis.catalog import TableName


@dataclass(frozen=True, slots=True, order=True)
class Predicate:
    """One condition on rows, in one spelling."""

    sql: str  # empty where a value was dropped, or where an entry could not hold it
    columns: tuple[ColumnName, ...]
    is_equality: bool = False  # `column = value`


@dataclass(frozen=True, slots=True)
class AggregateUse:
    """An aggregate that a query selects, as a metric of `table` would write it."""

    table: TableName
    expression: str
    alias: str
    filters: tuple[Predicate, ...]
    time_columns: tuple[ColumnName, ...]  # those that it is limited or grouped by
    grouped_by: tuple[ColumnName, ...]


@dataclass(frozen=True, slots=True)
class TableFilters:
    """The conditions on one table alone, wherever the query reads it."""

    table: TableName
    filters: tuple[Predicate, ...]


@dataclass(frozen=True, slots=True)
class CodeLabels:
    """What a CASE calls the values of one column."""

    column: ColumnName
    labels: tuple[tuple[str, str], ...]  # a value as SQL, and its label


@dataclass(frozen=True, slots=True)
class CaseUse:
    """A CASE that puts a query's rows into named groups, as a dimension of `table` would write it."""

    table: TableName
    expression: str
    alias: str
    columns: tuple[ColumnName, ...]


@dataclass(frozen=True, slots=True)
class Outline:
    sql: str  # without comments, and with ? for each value that was dropped
    reads: tuple[TableFilters, ...]
    aggregates: tuple[AggregateUse, ...] = ()
    joins: tuple[EquiJoin, ...] = ()
    codes: tuple[CodeLabels, ...] = ()
    compared: tuple[ColumnName, ...] = ()  # the columns whose values it quotes
    question: str = ""  # what it answers, if `sql` is a whole report that can be run again
    cases: tuple[CaseUse, ...] = ()
    unknown: tuple[ColumnName, ...] = ()  # the columns that it tests against a value that is not known


OUTLINE = TypeAdapter(Outline)
