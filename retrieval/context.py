"""The read path: interpret, gather, rank, judge, expand, pack, record. It never calls a warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from time import perf_counter

from django.conf import settings
from django.db import OperationalError, connection
from django.utils import timezone
from psycopg.errors import QueryCanceled

from common.errors import TimedOutError
from governance.access import Actor, acting
from governance.receipts.actions import write_receipt
from memory.actions import mark_used
from memory.queries import has_memories, memories_for_context
from retrieval.index.loading import held, index_for
from retrieval.index.search_index import SearchIndex
from retrieval.receipts.storage import columns_of
from retrieval.receipts.trace import trace_of
from retrieval.schemas import Context, ContextMemory, ContextRequest
from retrieval.search.interpreting import embed_ahead
from retrieval.search.pipeline import Answer, Findings, answer, find, timed_out
from retrieval.search.restating import Restated, restate


def build_context(actor: Actor, request: ContextRequest) -> Context:
    """Return the context, and write its receipt.

    It opens its own transaction. Call it outside any other, since it may first wait for a language model.
    """
    started, serving = perf_counter(), actor.for_member(request.on_behalf_of)
    restated = restate(request)
    # The embedder works while PostgreSQL is asked whether this snapshot still holds.
    snapshot = held(serving)
    ahead = embed_ahead(serving.workspace, restated.request, snapshot.whole.rewriter) if snapshot else None
    with suppress(TimedOutError), _time_limit(serving):
        now = timezone.now()
        at = request.as_of or now
        index = index_for(serving, at, only=request.sources, is_past=request.as_of is not None)
        # Memory has no history, so it has no place in a view of another time.
        remembers = not request.as_of and has_memories(serving)
        findings = find(serving, restated.request, index, at, typed=request.question, started=ahead)
        memories = _recall(serving, request, findings, now) if remembers else []
        result = answer(findings, request, memories, restated.notices)
        return _record(serving, request, restated, result, index, started)
    with acting(serving):
        result = answer(timed_out(), request, (), restated.notices)
        return _record(serving, request, restated, result, None, started)


def _record(
    actor: Actor,
    request: ContextRequest,
    restated: Restated,
    result: Answer,
    index: SearchIndex | None,
    started: float,
) -> Context:
    selection = result.packed.selection
    if selection.memories:
        mark_used(actor, [memory.id for memory in selection.memories], timezone.now())
    trace = trace_of(request, restated, result, index, milliseconds=round(1000 * (perf_counter() - started)))
    receipt = write_receipt(
        actor,
        question=request.question,
        as_of=request.as_of,
        status=result.status,
        **columns_of(trace),
    )
    return Context(
        id=receipt.id,
        status=result.status,
        tables=selection.tables,
        joins=selection.joins,
        entries=selection.entries,
        memories=selection.memories,
        notices=selection.notices,
        unmatched_terms=list(result.findings.unmatched_terms),
        calendar=selection.calendar,
        map=list(result.packed.map),
        text=result.packed.text,
        tokens=result.packed.tokens,
    )


@contextmanager
def _time_limit(actor: Actor) -> Iterator[None]:
    """Act in a transaction in which a query that waits too long raises a TimedOutError."""
    try:
        with acting(actor), connection.cursor() as cursor:
            milliseconds = str(round(1000 * settings.CONTEXT_TIMEOUT))
            cursor.execute("SELECT set_config('statement_timeout', %s, true)", [milliseconds])
            yield
    except OperationalError as error:
        if isinstance(error.__cause__, QueryCanceled):
            raise TimedOutError from error
        raise


def _recall(actor: Actor, request: ContextRequest, findings: Findings, now: datetime) -> list[ContextMemory]:
    tables = [candidate.table.ref for candidate in findings.candidates.tables]
    found = memories_for_context(actor, request.question, findings.vector, tables, request.session or "", now)
    return [ContextMemory(id=each.id, type=each.type, scope=each.scope, text=each.text) for each in found]
