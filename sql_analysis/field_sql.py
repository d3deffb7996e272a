"""How a query reads a nested field, in each dialect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

from common.errors import InvalidError
from sql_analysis.catalog import Column, PathStep, Table
from sql_analysis.dialects import rules_of
from sql_analysis.dialects.templates import FieldSql
from sql_analysis.nested import is_array, is_json, is_text
from sql_analysis.quoting import quote_name


@dataclass(frozen=True)
class FieldAccess:
    value: str  # the expression
    unnests: tuple[str, ...] = ()  # what FROM needs after the table: a clause for each array on the way


def field_access(
    table: Table,
    column: Column,
    dialect: str,
    qualifier: str = "",
    alias_for: Callable[[tuple[PathStep, ...]], str] = lambda path: f"{path[-1].name}_item",
) -> FieldAccess:
    """How to read one of the table's columns or fields. A key is cast to its type, if it has one.

    `qualifier` is the table's name or alias, as SQL. `alias_for` names the rows of the array at a path.
    Raises InvalidError where no way is known in the dialect.
    """
    syntax = rules_of(dialect).fields
    head, *steps = column.path or (PathStep(column.name),)
    value = ".".join(filter(None, (qualifier, quote_name(head.name, dialect))))
    stored, unnests = _type_at(table, column.path[:1]), []
    keys: list[str] = []
    for depth, step in enumerate(steps, 1):
        is_key = step.is_key or not syntax.has_members
        if column.path[depth - 1].is_array:
            is_typed = syntax.has_members and not keys and is_array(stored) and not is_json(stored)
            if not (form := syntax.unnest if is_typed else syntax.unnest_json):
                raise _unreadable(column, dialect)
            alias = quote_name(alias_for(column.path[:depth]), dialect)
            array = value if is_typed else _as_json(value, stored, syntax)
            clause, value = (text.format(x=array, alias=alias, **_paths(keys, dialect)) for text in form)
            unnests.append(clause)
            keys, stored = [], "JSON"
        if is_key:
            keys.append(step.name)
        else:
            if not column.path[depth - 1].is_array:
                value = syntax.record.format(x=value)
            value += f".{quote_name(step.name, dialect)}"
            stored = _type_at(table, column.path[: depth + 1])
    if keys:
        if not syntax.key or not (syntax.has_odd_keys or all(map(_is_plain, keys))):
            raise _unreadable(column, dialect)
        text = syntax.key.format(x=_as_json(value, stored, syntax), **_paths(keys, dialect))
        value = _typed(text, column.type, dialect)
    return FieldAccess(value, tuple(unnests))


def _is_plain(key: str) -> bool:
    return key.isascii() and key.isidentifier()


def _type_at(table: Table, path: Sequence[PathStep]) -> str:
    column = table.column(".".join(step.name for step in path))
    return column.type if column else ""


def _as_json(value: str, stored: str, syntax: FieldSql) -> str:
    template = syntax.parsed if is_text(stored) else syntax.serialized
    return template.format(x=value)


def _paths(keys: Sequence[str], dialect: str) -> dict[str, str]:
    """Each way to write a JSON path, as a string literal."""
    dotted = "".join(f".{key}" if _is_plain(key) else f'."{key}"' for key in keys)
    bracketed = "".join(f".{key}" if _is_plain(key) else f'["{key}"]' for key in keys)
    listed = ",".join(key if key.isidentifier() and key.lower() != "null" else f'"{key}"' for key in keys)
    texts = {
        "path": f"${dotted}",
        "elements": f"${dotted}[*]",
        "relative": dotted[1:],
        "bracketed": f"${bracketed}",
        "listed": f"{{{listed}}}",
    }

    def literal(text: str) -> str:
        return exp.Literal.string(text).sql(dialect)

    return {name: literal(text) for name, text in texts.items()} | {"keys": ", ".join(map(literal, keys))}


def _typed(text: str, type_name: str, dialect: str) -> str:
    try:
        kind = exp.DataType.build(type_name, dialect)
    except (SqlglotError, ValueError, RecursionError):
        return text
    is_cast = kind.is_type(*exp.DataType.NUMERIC_TYPES, *exp.DataType.TEMPORAL_TYPES, exp.DType.BOOLEAN)
    rules = rules_of(dialect)
    if not (is_cast and rules.fields.casts_keys):
        return text
    if rules.fields.boolean and kind.is_type(exp.DType.BOOLEAN):
        return rules.fields.boolean.format(x=text)
    if kind.is_type(exp.DType.DECIMAL) and not rules.bare_decimal_keeps_digits:
        kind = kind if "(" in type_name else exp.DataType.build("DECIMAL(38, 9)")
    return exp.Cast(this=exp.Var(this=text), to=kind).sql(dialect)


def _unreadable(column: Column, dialect: str) -> InvalidError:
    return InvalidError(f"Groundbook knows no way to read {column.name} in {dialect}. Flatten it in a view.")
