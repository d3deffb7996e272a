from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from common.errors import TooLargeError
from governance.content import Name
from groundbook.api.adapter import Page
from groundbook.api.knowledge_schemas import Input
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from schema_recall.actions import clear_query_log
from schema_recall.usage.log_entries import MAX_CALLS, LogEntry, SkippedQueries
from suggestions import actions, queries
from suggestions.models import QueryLog

MAX_QUERIES = 10_000  # in one request


class CountedQuery(Input):
    sql: str
    calls: int = Field(1, ge=1, le=MAX_CALLS, description="How often it ran.")


class LogIn(Input):
    queries: list[str | CountedQuery]
    suggest: bool = Field(False, description="Draft entries from them. This keeps their text and values.")
    name: Name = Field("", description="What to call it in the list of logs.")


class LogResult(BaseModel):
    id: UUID
    name: str
    author: str | None
    created_at: datetime
    suggest: bool
    used: int
    skipped: int
    pending: int = Field(description="Queries that a job has yet to count as used or skipped.")
    reasons: list[SkippedQueries] = Field(description="Why queries were skipped.")

    @classmethod
    def of(cls, log: QueryLog) -> Self:
        copied = {name: getattr(log, name) for name in cls.model_fields}
        return cls(**copied | {"author": log.author and log.author.name})


class QueryLogViewSet(WorkspaceViewSet):
    tag = "Sources"

    def add_query_log(self, request: ApiRequest, name: str, body: LogIn) -> LogResult:
        """Add a query log. Without `suggest`, only the names of its tables and columns are kept."""
        if len(body.queries) > MAX_QUERIES:
            raise TooLargeError(f"Send at most {MAX_QUERIES:,} queries at a time.")
        counted = ((each, 1) if isinstance(each, str) else (each.sql, each.calls) for each in body.queries)
        entries = [LogEntry(sql, calls, f"query {n}") for n, (sql, calls) in enumerate(counted, 1)]
        return LogResult.of(
            actions.add_query_log(request.actor, name, entries, name=body.name, suggest=body.suggest)
        )

    def list_query_logs(self, request: ApiRequest, name: str) -> Page[LogResult]:
        """The logs that were sent, newest first."""
        return [LogResult.of(each) for each in self.page(queries.query_logs(request.actor, name))]

    def read_query_log(self, request: ApiRequest, name: str, log_id: UUID) -> LogResult:
        return LogResult.of(queries.query_log(request.actor, name, log_id))

    def forget_query_log(self, request: ApiRequest, name: str, log_id: UUID) -> None:
        """Take back all that one log taught. For an admin, or the member who sent it."""
        actions.forget_query_log(request.actor, name, log_id)

    def clear_query_log(self, request: ApiRequest, name: str) -> None:
        """Forget every log of the source, and what its own history taught."""
        clear_query_log(request.actor, name)
