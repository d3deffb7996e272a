"""Other tools' SQL fragments, spelled as a source's catalog needs them."""

import re
from collections.abc import Callable

from sqlglot import Dialect, ErrorLevel, UnsupportedError, exp

from interchange.reading import InexpressibleError, MissingColumnError
from sql_analysis import quote_name, spell_table
from sql_analysis.catalog import Catalog, Table
from sql_analysis.parsing import UnreadableError, parse_expression

_UNITS = frozenset({"second", "minute", "hour", "day", "week", "month", "quarter", "year"})
_NULL_WITH_EITHER = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_NULL_WITH_FIRST = (
    exp.Paren,
    exp.Neg,
    exp.Not,
    exp.Cast,
    exp.Round,
    exp.Abs,
    exp.Nullif,
    exp.Upper,
    exp.Lower,
)


def parse(text: str, dialect: str) -> exp.Expr:
    # Some dialects would read it as a struct, and any as text if it is in quotes.
    if re.search(r"\{\{-?\s*[A-Za-z_][\w.]*\s*(\(|\||-?\}\})|\{%-?\s*(if|for|set)\b", text):
        raise InexpressibleError(f"{text!r} holds Jinja, and Jinja is never run")
    try:
        tree = parse_expression(text, dialect)
    except UnreadableError as error:
        raise InexpressibleError(f"{text!r} cannot be read as {dialect or 'SQL'}: {error}") from error
    # Read with its arguments in another order, DATEDIFF('day', a, b) would compile to nonsense.
    if any(map(_has_misplaced_unit, tree.find_all(exp.DateDiff, exp.DateAdd))):
        raise InexpressibleError(f"{text} is written for another SQL dialect than {dialect}")
    return tree


def _has_misplaced_unit(call: exp.Expr) -> bool:
    unit = call.args.get("unit")
    is_bare_unit = isinstance(call.this, exp.Column) and call.this.name.lower() in _UNITS
    if is_bare_unit and unit and unit.name.lower() not in _UNITS:
        return True
    return bool(call.this.is_string and call.this.name.isalpha())


def column_named(text: str, dialect: str) -> str | None:
    """The column, if the text is one column's name and nothing more."""
    if text.isidentifier() and text.casefold() not in ("true", "false", "null"):
        return text
    try:
        tree = parse(text, dialect)
    except InexpressibleError:
        return None
    return tree.name if isinstance(tree, exp.Column) else None


def columns_in(text: str, dialect: str) -> list[str]:
    """As the warehouse would store their names."""
    try:
        columns = list(parse(text, dialect).find_all(exp.Column))
    except InexpressibleError:
        return [stored_name(text, dialect)] if text.isidentifier() else []
    return [
        c.name if c.this.args.get("quoted") else stored_name(c.name, dialect)
        for c in columns
        if not c.is_star
    ]


def stored_name(name: str, dialect: str) -> str:
    """How the warehouse stores a name that was written without quotes."""
    return Dialect.get_or_raise(dialect).normalize_identifier(exp.Identifier(this=name, quoted=False)).name


def column_sql(table: Table, name: str, catalog: Catalog, *, qualified: bool) -> str:
    column = table.column(name)
    if column is None:
        raise MissingColumnError(f"{table.full_name} has no column {name}")
    spelled = quote_name(column.name, catalog.dialect)
    return f"{spell_table(table, catalog)}.{spelled}" if qualified else spelled


def over_table(text: str, table: Table, catalog: Catalog, *, qualified: bool = False) -> str:
    """An expression whose columns are all one table's."""
    if name := column_named(text, catalog.dialect):
        return column_sql(table, name, catalog, qualified=qualified)

    def respell(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Column) and not node.find_ancestor(exp.Select) and table.column(node.name):
            return parse(column_sql(table, node.name, catalog, qualified=qualified), catalog.dialect)
        return node

    return parse(text, catalog.dialect).transform(respell).sql(catalog.dialect)


def write(tree: exp.Expr, dialect: str) -> str:
    """In another dialect, with each division left as it is written."""
    known, tree = Dialect.get_or_raise(dialect), tree.copy()
    for division in tree.find_all(exp.Div):
        division.set("typed", known.TYPED_DIVISION)
        division.set("safe", known.SAFE_DIVISION)
    try:
        return tree.sql(dialect, unsupported_level=ErrorLevel.RAISE)
    except UnsupportedError as error:
        raise InexpressibleError(f"it cannot be written in {dialect or 'standard SQL'}: {error}") from error


def operand(tree: exp.Expr) -> exp.Expr:
    """In brackets, where an operator beside it could bind more tightly."""
    whole = (exp.Column, exp.Literal, exp.Boolean, exp.Paren, exp.Func)
    return tree if isinstance(tree, whole) and not isinstance(tree, exp.Binary) else exp.Paren(this=tree)


def is_null_with(tree: exp.Expr, is_null: Callable[[exp.Column], bool]) -> bool:
    """Return whether the expression is sure to be NULL where the columns that `is_null` picks are."""
    if isinstance(tree, exp.Column):
        return is_null(tree)
    if isinstance(tree, _NULL_WITH_EITHER):
        return is_null_with(tree.this, is_null) or is_null_with(tree.expression, is_null)
    return isinstance(tree, _NULL_WITH_FIRST) and is_null_with(tree.this, is_null)


def join_sql(
    many: tuple[Table, tuple[str, ...]], one: tuple[Table, tuple[str, ...]], catalog: Catalog
) -> str:
    sides = (
        [column_sql(table, name, catalog, qualified=True) for name in names] for table, names in (many, one)
    )
    return " AND ".join(f"{left} = {right}" for left, right in zip(*sides, strict=True))
