"""The read path: interpret, gather, rank, expand, pack, record. It never calls a warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from time import perf_counter

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.utils import timezone
from psycopg.errors import QueryCanceled

from governance.access import Actor, acting
from governance.errors import TimedOutError
from governance.receipts.actions import write_receipt
from memory.actions import mark_used
from memory.queries import has_memories, memories_for_context
from retrieval.answering import Findings, answer, find, timed_out
from retrieval.interpreting import start_interpreting
from retrieval.library import library_for
from retrieval.schemas import Context, ContextMemory, ContextRequest
from retrieval.trace import served_revision_ids, trace_of
from schema_recall.ranking import Question


def build_context(actor: Actor, request: ContextRequest) -> Context:
    if (serving := actor.for_member(request.on_behalf_of)) is not actor:
        with acting(serving):
            return _build(serving, request)
    return _build(actor, request)


def _build(actor: Actor, request: ContextRequest) -> Context:
    started, now = perf_counter(), timezone.now()
    at = request.as_of or now
    interpreted = start_interpreting(actor.workspace, request.question)  # PostgreSQL answers meanwhile
    try:
        with _time_limit():
            library = library_for(actor, at, only=request.sources, is_past=request.as_of is not None)
            # Memory has no history, so it has no place in a view of another time.
            remembers = not request.as_of and has_memories(actor)
            question = interpreted()
            findings = find(actor, request, question, library, at)
            memories = _recall(actor, request, question, findings, now) if remembers else []
    except TimedOutError:
        library, findings, memories = None, timed_out(), []

    result = answer(findings, request, memories)
    brief = result.packed.brief
    if brief.memories:
        mark_used(actor, [memory.id for memory in brief.memories], now)
    trace = trace_of(request, result, library, milliseconds=round(1000 * (perf_counter() - started)))
    receipt = write_receipt(
        actor,
        question=request.question,
        as_of=request.as_of,
        status=result.status,
        trace=trace.model_dump(mode="json", exclude_defaults=True),
        revision_ids=served_revision_ids(result),
    )
    return Context(
        id=receipt.id,
        status=result.status,
        tables=brief.tables,
        joins=brief.joins,
        entries=brief.entries,
        memories=brief.memories,
        notices=brief.notices,
        text=result.packed.text,
        tokens=result.packed.tokens,
    )


@contextmanager
def _time_limit() -> Iterator[None]:
    """Turns a query that waits too long into a TimedOutError, and leaves the transaction usable."""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            milliseconds = str(round(1000 * settings.CONTEXT_TIMEOUT))
            cursor.execute("SELECT set_config('statement_timeout', %s, true)", [milliseconds])
            yield
    except OperationalError as error:
        if isinstance(error.__cause__, QueryCanceled):
            raise TimedOutError from error
        raise


def _recall(
    actor: Actor, request: ContextRequest, question: Question, findings: Findings, now: datetime
) -> list[ContextMemory]:
    tables = [offer.table.ref for offer in findings.offers.tables]
    found = memories_for_context(actor, request.question, question.vector, tables, request.session or "", now)
    return [ContextMemory(id=each.id, type=each.type, scope=each.scope, text=each.text) for each in found]
