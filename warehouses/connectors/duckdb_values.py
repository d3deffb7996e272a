"""Exact values from DuckDB.

Its driver turns a month into 30 days and `infinity` into 9999-12-31, and drops nanoseconds. So DuckDB is
asked for such values as text, however deeply they are nested: a `STRUCT(id INTEGER, terms INTERVAL[])` is
cast to `STRUCT(id INTEGER, terms VARCHAR[])`, and each term is then parsed.
"""

import json
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import Result
from sqlglot import TokenType, tokenize

from warehouses.connector import result_of
from warehouses.values import parse_date, parse_interval, parse_time, parse_timestamp

Reader = Callable[[Any], Any]

_PARSERS: dict[str, Reader] = {
    "interval": parse_interval,
    "date": parse_date,
    "float": float,  # as a double, 1.1 would be 1.100000023841858
    "time_ns": parse_time,
    "timestamp": parse_timestamp,
}


def exact_result(driver: Any, sql: str) -> Result[Any]:
    described = driver.sql(sql)  # which binds the query, and does not run it
    casts, readers = zip(*map(_exact, described.types), strict=True)
    if list(casts) != list(map(str, described.types)):
        selected = ", ".join(
            f"#{number}" if cast == str(of_type) else f"CAST(#{number} AS {cast})"
            for number, (cast, of_type) in enumerate(zip(casts, described.types, strict=True), 1)
        )
        tokens = [token for token in tokenize(sql, "duckdb") if token.token_type is not TokenType.SEMICOLON]
        sql = f"SELECT {selected} FROM ({sql[tokens[0].start : tokens[-1].end + 1]})"
    rows = iter(driver.execute(sql).fetchone, None)
    return result_of(
        described.columns, ([read(value) for read, value in zip(readers, row, strict=True)] for row in rows)
    )


def _exact(of_type: Any) -> tuple[str, Reader]:
    """Return the type to ask for in place of this one, and the function that reads a value of it."""
    cast, read = _exact_unless_null(of_type)
    return cast, lambda value: None if value is None else read(value)


def _exact_unless_null(of_type: Any) -> tuple[str, Reader]:
    if parse := _PARSERS.get("timestamp" if of_type.id.startswith("timestamp") else of_type.id):
        return "VARCHAR", parse
    match of_type.id:
        case "list" | "array":
            cast, read = _exact(of_type.children[0][1])
            return f"{cast}[]", lambda items: list(map(read, items))
        case "map":
            (key, read_key), (item, read_item) = (_exact(child) for _, child in of_type.children)
            return f"MAP({key}, {item})", partial(_read_map, read_key, read_item, of_type.children[0][1])
        case "struct" | "tuple":
            return _exact_struct(of_type)
        case "union":  # the driver does not say which member a value is, so it stays DuckDB's text
            return f"UNION({', '.join(_member(*child) for child in of_type.children[1:])})", _unchanged
        case "variant":
            return "JSON", partial(json.loads, parse_float=Decimal)
    return str(of_type), _unchanged


def _exact_struct(of_type: Any) -> tuple[str, Reader]:
    names = [name for name, _ in of_type.children]
    readers = [_exact(child)[1] for _, child in of_type.children]
    is_named = of_type.id == "struct" and all(names)

    def read(fields: dict[str, Any]) -> Any:
        values = [read_field(value) for read_field, value in zip(readers, fields.values(), strict=True)]
        return dict(zip(names, values, strict=True)) if is_named else values

    # A type without names cannot be written in every version, and is cast by position.
    members = (
        _member(name if is_named else f"f{place}", child)
        for place, (name, child) in enumerate(of_type.children)
    )
    return f"STRUCT({', '.join(members)})", read


def _member(name: str, of_type: Any) -> str:
    quoted = name.replace('"', '""')
    return f'"{quoted}" {_exact(of_type)[0]}'


def _read_map(read_key: Reader, read_item: Reader, key_type: Any, entries: dict[Any, Any]) -> Any:
    if key_type.id in ("list", "array", "struct", "tuple", "map"):  # no dict can have such keys
        return {"key": list(map(read_key, entries["key"])), "value": list(map(read_item, entries["value"]))}
    return {read_key(key): read_item(item) for key, item in entries.items()}


def _unchanged(value: Any) -> Any:
    return value
