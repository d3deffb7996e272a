"""Running one read-only query, under limits on its rows, bytes, time, cost, memory and disk."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from common.errors import InvalidError
from common.limits import QUERY_DISK_MB, QUERY_MEMORY_MB
from sql_analysis.parsing import UnreadableError, parse_query
from warehouses.address import Address
from warehouses.connector import QueryLimitError, QueryLimits, WarehouseSession
from warehouses.pool import in_worker
from warehouses.values import to_builtin

MAX_BYTES = 5 * 2**20


@dataclass(frozen=True)
class QueryResult:
    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]  # as `warehouses.values` describes
    truncated: bool


def run_query(
    address: Address,
    sql: str,
    *,
    seconds: int = 30,
    max_rows: int = 1000,
    max_cost: int | None = None,
    memory_mb: int = QUERY_MEMORY_MB,
    disk_mb: int = QUERY_DISK_MB,
) -> QueryResult:
    """Return a query's first rows. `max_cost` is in the warehouse's own unit, and has a default for each."""
    _require_query(address, sql)
    limits = QueryLimits(seconds, max_cost, memory_mb, disk_mb)
    return in_worker(address, limits, partial(read_result, sql, limits, max_rows))


def plan_query(
    address: Address,
    sql: str,
    *,
    seconds: int = 30,
    max_cost: int | None = None,
    memory_mb: int = QUERY_MEMORY_MB,
    disk_mb: int = QUERY_DISK_MB,
) -> None:
    """Raise what the warehouse would say against the query, without running it."""
    _require_query(address, sql)
    limits = QueryLimits(seconds, max_cost, memory_mb, disk_mb)
    in_worker(address, limits, partial(address.connector.plan, sql=sql, max_cost=max_cost))


def read_result(sql: str, limits: QueryLimits, max_rows: int, session: WarehouseSession) -> QueryResult:
    connector = session.connector
    connector.limit_cost(session, sql, limits.max_cost)
    result = connector.start(session, sql, limits)
    columns, rows, size = tuple(map(str, result.keys())), list[tuple[Any, ...]](), 0
    for row in result:
        size += sum(len(str(value).encode(errors="replace")) + 3 for value in row)
        if len(rows) == max_rows or size > MAX_BYTES:
            connector.abandon(session, result)
            if size > MAX_BYTES and not rows:
                raise QueryLimitError(
                    f"The query's first row is larger than {MAX_BYTES // 2**20} MB. Select smaller values."
                )
            return QueryResult(columns, tuple(rows), truncated=True)
        rows.append(tuple(map(to_builtin, row)))
    return QueryResult(columns, tuple(rows), truncated=False)


def _require_query(address: Address, sql: str) -> None:
    try:
        parse_query(sql, address.connector.dialect)  # not every warehouse has read-only sessions
    except UnreadableError as error:
        raise InvalidError(str(error)) from error
