"""Which of a query's values are dropped: those that look personal, and the dates of its period."""

import re
from collections.abc import Collection, Iterator

from sqlglot import exp

from matching.words import split_name
from schema_recall.catalogs.encoding import is_protected
from schema_recall.catalogs.privacy import identifies_people, is_private_value, looks_private
from schema_recall.joins.inference import type_family
from sql_analysis import ColumnName, Resolution
from sql_analysis.catalog import Catalog
from sql_check.analysis.expressions import columns_in

_LONGEST = 200
_LITERALS = (exp.Literal, exp.National, exp.RawString, exp.ByteString, exp.UnicodeString, exp.Heredoc)
_UNKNOWN = (exp.Placeholder, exp.Parameter)
_NOW = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime)
_DATE = re.compile(r"(?:19|20)\d\d[-/]\d\d?(?:[-/]\d\d?(?:[ T][\d:.+Z-]+)?)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NO_END = re.compile(r"(?:2[1-9]|[3-9]\d)\d\d-")  # 9999-12-31 marks the current row, and is no period
_ROUND_NUMBER = re.compile(r"[0.]*\d{0,3}[0.]*")
_PERIOD_NAME = re.compile(
    r"(?:year|quarter|month|week|date|(?:^|_)(?:day|dt|ds|period|fy|yr))(?:_?(?:key|id|sk|number))?$"
)
_ENDING_WORD = re.compile(r"end|ends|expir\w*|until|to|due")


def drop_personal_values(
    found: Resolution, catalog: Catalog, protected: Collection[ColumnName]
) -> set[ColumnName]:
    """Replaces them in the tree. Gives the columns whose values remain in it."""

    def is_private(name: ColumnName, literal: exp.Expr) -> bool:
        table = catalog.by_name[name.table]
        column = table.column(name.column)
        if column is None or is_protected(protected, *name):
            return True
        if literal.name in ("", "0", "1"):
            return False
        return looks_private(table, column) or (identifies_people(table, column) and not _excludes(literal))

    compared: set[ColumnName] = set()
    for literal in list(_literals(found)):
        subject = _subject(literal)
        columns = columns_in(subject, found) if subject else set()
        is_of_unknown = subject is not None and not columns and not literal.is_number
        if is_of_unknown or _looks_personal(literal) or any(is_private(each, literal) for each in columns):
            _drop(literal)
        else:
            compared |= columns
    return compared


def is_period(condition: exp.Expr, columns: Collection[ColumnName], catalog: Catalog) -> bool:
    """Whether it limits a time to some stretch. `ends_at > CURRENT_DATE` says instead what is still valid."""
    if any(_NO_END.match(each.name) for each in condition.find_all(exp.Literal)):
        return False
    words = [word for name in columns for word in split_name(name.column)]
    if isinstance(condition, exp.GT | exp.GTE) and isinstance(condition.expression, _NOW):
        return not any(map(_ENDING_WORD.fullmatch, words))
    if condition.find(*_NOW) or any(_DATE.fullmatch(each.name) for each in condition.find_all(exp.Literal)):
        return True
    if len(columns) != 1 or not condition.find(*_LITERALS, *_UNKNOWN, exp.Query):
        return False
    [name] = columns
    has_number = any(each.name[-1:].isdigit() for each in condition.find_all(exp.Literal))
    is_counted = _PERIOD_NAME.search("_".join(words)) is not None
    return is_time(name, catalog) or (is_counted and (has_number or has_unknown(condition)))


def is_fixed_period(condition: exp.Expr, columns: Collection[ColumnName], catalog: Catalog) -> bool:
    """Return whether it names a date or a year, as a season or the last 30 days do not."""
    is_dated = any(_YEAR.match(each.name) for each in condition.find_all(exp.Literal))
    return is_dated and is_period(condition, columns, catalog)


def is_time(name: ColumnName, catalog: Catalog) -> bool:
    column = catalog.by_name[name.table].column(name.column)
    return column is not None and type_family(column.type) == "time"


def drop_dates(condition: exp.Expr) -> None:
    """Unless the period is counted from today, and so stays true."""
    if not condition.find(*_NOW):
        for literal in list(condition.find_all(exp.Literal)):
            if any(map(str.isdigit, literal.name)) and not isinstance(literal.parent, exp.Interval):
                _drop(literal)


def has_unknown(node: exp.Expr) -> bool:
    """Whether it holds a parameter, or a value that was dropped."""
    # The parser makes text of the placeholder in `INTERVAL ? DAY`.
    return node.find(*_UNKNOWN) is not None or any("?" in each.name for each in node.find_all(exp.Interval))


def _literals(found: Resolution) -> Iterator[exp.Expr]:
    for node in found.tree.walk() if found.tree else ():
        # SQLite and MySQL read a quoted name that they cannot find as text.
        is_text = isinstance(node, exp.Column) and node.this.args.get("quoted") and not found.binding(node)
        if isinstance(node, _LITERALS) or is_text:
            yield node


def _subject(literal: exp.Expr) -> exp.Expr | None:
    """What the value is compared with."""
    node = literal
    while (parent := node.parent) and not isinstance(parent, exp.Query | exp.Values):
        if isinstance(parent, exp.Predicate | exp.Nullif | exp.DecodeCase):
            return parent
        is_simple_case = isinstance(parent.parent, exp.Case) and parent.parent.this
        if isinstance(parent, exp.If) and node.arg_key == "this" and is_simple_case:
            return parent.parent.args["this"] if parent.parent else None
        if literal.is_string and node is literal and _takes_column(parent):
            return parent
        node = parent
    # Nothing says what a list of values, or a SELECT from no table, holds.
    is_bare = isinstance(literal.parent, exp.Alias | exp.Select) and parent and not parent.args.get("from_")
    return parent if is_bare or isinstance(parent, exp.Values) else None


def _takes_column(node: exp.Expr) -> bool:
    """As in STARTS_WITH(name, 'Ann')."""
    takes_text = isinstance(node, exp.Func) and not isinstance(node, exp.If | exp.Case | exp.Concat)
    return takes_text and node.find(exp.Column) is not None


def _looks_personal(literal: exp.Expr) -> bool:
    text = literal.name
    if len(text) > _LONGEST or not text.isprintable():  # free text can hold anything
        return True
    return is_private_value(text) and not (_DATE.fullmatch(text) or _ROUND_NUMBER.fullmatch(text))


def _excludes(literal: exp.Expr) -> bool:
    """`customer_id <> 1` leaves out a test account, where `customer_id = 1` looks someone up."""
    parent = literal.parent
    return isinstance(parent, exp.NEQ) or (isinstance(parent, exp.In) and isinstance(parent.parent, exp.Not))


def _drop(literal: exp.Expr) -> None:
    literal.replace(exp.Placeholder(jdbc=True))
