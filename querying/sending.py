"""Sending a governed query to its warehouse. Nothing else sends a caller's query, and this audits each one.

No transaction is open while the warehouse is being waited for.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import connection as database
from django.db.models import Q

from common.errors import ForbiddenError, UnavailableError
from governance import audit
from governance.access import Actor, acting
from governance.models import Source
from governance.receipts.actions import note_run
from governance.receipts.models import CheckedSql
from querying.check import auditable_sql
from querying.environments import OpenEnvironment
from querying.examining import Permission
from querying.governing import Governed
from querying.queue import query_slot
from querying.schemas import CheckRequest
from schema_recall.models import Connection
from schema_recall.queries.connections import query_account
from sql_check.severities import FAN_OUT
from warehouses import Address, NotConnectedError, QueryLimitError, QueryResult, WarehouseError
from warehouses.querying import plan_query, run_query

_HIDDEN = (
    "The warehouse failed on a value, such as in a cast or a division by zero. Its message is not shown, "
    "since it could quote a row that a row policy hides."
)


@dataclass(frozen=True)
class WarehouseAccount:
    """Where one caller's queries run."""

    source: Source
    connection: Connection
    address: Address
    team: str  # whose own account it is, if any

    @classmethod
    def of(
        cls, actor: Actor, source: Source, allowed_by: Permission, environment: OpenEnvironment | None
    ) -> "WarehouseAccount":
        connection = Connection.objects.filter(Q((allowed_by, True)), source=source).first()
        if connection is None:
            raise ForbiddenError(
                f"Groundbook does not run queries on {source.name}. "
                f"An admin can set {allowed_by} on its connection."
            )
        address, team = query_account(actor, source)
        if environment and not (team and address.place == environment.address.place):
            if team and actor.limited_by:  # the environment's account would get round the team's grants
                raise ForbiddenError(
                    f"Your queries run under {team}'s own account, which is not for {environment.name}."
                )
            address, team = environment.address, ""
        return cls(source, connection, address, team)


@dataclass(frozen=True)
class OutgoingQuery:
    actor: Actor
    account: WarehouseAccount
    request: CheckRequest
    governed: Governed

    def run(self, max_rows: int, kept: CheckedSql | None) -> QueryResult:
        """Run it. Whatever happens is audited before any row is given out."""
        with self._slot():
            try:
                with self._safe_errors():
                    result = run_query(
                        self.account.address, self.governed.sql, max_rows=max_rows, **self._limits
                    )
            except Exception:  # its message can quote a value, so it is not kept
                self.record("sql.failed", kept)
                raise
        self.record("sql.run", kept, rows=len(result.rows), truncated=result.truncated)
        return result

    def plan(self) -> None:
        """Have the warehouse plan it, without running it."""
        with self._slot():
            is_planned = False
            try:
                with self._safe_errors():
                    plan_query(self.account.address, self.governed.sql, **self._limits)
                is_planned = True
            finally:
                self.record("sql.planned", ok=is_planned)

    def record(self, verb: str, kept: CheckedSql | None = None, **facts: Any) -> None:
        request, governed = self.request, self.governed
        known = {
            "receipt": request.receipt and str(request.receipt),
            "environment": request.environment,
            "team": self.account.team,
            "applied": [f"{rule.key} v{rule.version}" for rule in governed.applied],
            "waived": [f"{rule.key} v{rule.version}" for rule in governed.waived]
            + [FAN_OUT] * (FAN_OUT in request.waive),
        }
        facts |= {name: value for name, value in known.items() if value}
        with acting(self.actor) as actor:
            event = audit.event(actor, verb, source=self.account.source, **facts)
            audit.record_all([event], auditable_sql(actor, request))
            if kept:
                note_run(kept, event.actor_name, facts.get("rows"))

    @contextmanager
    def _slot(self) -> Iterator[None]:
        if not database.in_atomic_block:
            database.close()  # back to the pool, for other requests
        with query_slot(self.actor, self.account.source, self.account.connection.query_seconds):
            yield

    @contextmanager
    def _safe_errors(self) -> Iterator[None]:
        try:
            yield
        except NotConnectedError as error:
            why = str(error) if self.actor.is_admin else "An admin can test the connection to see why."
            raise UnavailableError(f"The warehouse could not be reached. {why}") from error
        except WarehouseError as error:
            if isinstance(error, QueryLimitError) or not self.governed.without_rows:
                raise
            # A mistake in the query itself shows over empty tables too, where there is no row to quote.
            with suppress(NotConnectedError, QueryLimitError):
                plan_query(self.account.address, self.governed.without_rows(), **self._limits)
            raise WarehouseError(_HIDDEN) from None

    @property
    def _limits(self) -> dict[str, Any]:
        connection = self.account.connection
        return {
            "seconds": connection.query_seconds,
            "max_cost": connection.max_query_cost,
            "memory_mb": settings.QUERY_MEMORY_MB,
            "disk_mb": settings.QUERY_DISK_MB,
        }
