"""Read-only access to warehouses, always under a deadline."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.nested import with_nested_fields
from warehouses import querying
from warehouses.address import Address, AddressPolicy
from warehouses.connector import (
    SAMPLE_ALIAS,
    NotConnectedError,
    QueryHistory,
    QueryLimitError,
    WarehouseError,
    WarehouseSession,
)
from warehouses.listing import SchemaFilter, assemble
from warehouses.querying import QueryResult
from warehouses.session import on_warehouse

__all__ = [
    "Address",
    "AddressPolicy",
    "NotConnectedError",
    "QueryHistory",
    "QueryLimitError",
    "QueryResult",
    "Scan",
    "SchemaFilter",
    "WarehouseError",
    "probe",
    "read_history",
    "scan",
]

_CREATE = re.compile(r"(?>\s|--[^\n]*|/\*.*?\*/)*+CREATE\b", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Scan:
    catalog: Catalog
    unread: frozenset[TableName]  # they exist, but their columns could not be read


def scan(address: Address, name: str, schemas: SchemaFilter, seconds: int) -> Scan:
    def read(session: WarehouseSession) -> list[Table]:
        return [
            table
            for listing in session.connector.listings(session, schemas)
            for table in assemble(listing, schemas, session.connector.dialect)
        ]

    dialect = address.connector.dialect
    tables = on_warehouse(address, seconds, read)
    return Scan(
        Catalog(name, dialect, tuple(_completed(table, dialect) for table in tables if table.columns)),
        frozenset(table.full_name for table in tables if not table.columns),
    )


def probe(address: Address, seconds: int) -> None:
    """Sign in and run the connector's own trivial query, or raise what went wrong."""
    querying.run_query(address, address.connector.probe(address.url), seconds=seconds)


def read_history(address: Address, since: datetime | None, seconds: int) -> QueryHistory:
    found = on_warehouse(address, seconds, lambda session: address.connector.history(session, since))
    queries = [(sql, calls) for sql, calls in found.queries if sql and SAMPLE_ALIAS not in sql]
    return replace(found, queries=queries)


def _completed(table: Table, dialect: str) -> Table:
    columns = tuple(_with_enum_values(column, dialect) for column in table.columns)
    table = replace(table, columns=columns, definition=_query_of(table.definition, dialect))
    return with_nested_fields(table, dialect)


def _with_enum_values(column: Column, dialect: str) -> Column:
    if not re.fullmatch(r"ENUM(8|16)?\(.*\)", column.type, re.IGNORECASE | re.DOTALL):
        return column
    labels = exp.DataType.build(column.type, dialect).expressions
    values = tuple((label.left if isinstance(label, exp.EQ) else label).name for label in labels)
    return replace(column, values=values, values_complete=True)


def _query_of(definition: str, dialect: str) -> str:
    """Some warehouses give a view's whole CREATE statement."""
    if not _CREATE.match(definition):
        return definition
    try:
        statement = parse_one(definition, dialect=dialect)
    except (SqlglotError, RecursionError):
        return ""
    return (
        statement.expression.sql(dialect)
        if isinstance(statement, exp.Create) and statement.expression
        else ""
    )
