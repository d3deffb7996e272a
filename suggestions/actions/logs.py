"""Taking a query log, reading it in the background, and forgetting it."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from common.errors import ConflictError, ForbiddenError
from governance import audit
from governance.access import Actor, acting, lock_knowledge
from governance.job_queue import enqueue
from governance.models import Role
from governance.queries import source_named
from governance.security.encryption import decrypt, encrypt
from schema_recall.actions.logs import record_log, subtract_log
from schema_recall.queries import catalog_of
from schema_recall.usage.log_entries import CHARACTERS_AT_ONCE, QUERIES_AT_ONCE, LogEntry, SkipReason, merged
from schema_recall.usage.log_scripts import logged_statements
from schema_recall.usage.mining import MinedQueries
from schema_recall.usage.unwrapping import without_values
from sql_analysis.catalog import Catalog
from suggestions.actions.outlines import keep_outlines, read_outlines, subtract_outlines
from suggestions.models import QueryLog, WaitingQueries
from suggestions.queries import LOG_JOB, query_log

PART = 5_000  # queries that a worker reads between two commits
LONGEST_WAIT = timedelta(days=1)


@transaction.atomic
def add_query_log(
    actor: Actor, source_name: str, entries: Sequence[LogEntry], *, name: str = "", suggest: bool = False
) -> QueryLog:
    """Count the log's queries, or leave them to a job if it is large.

    Only names are kept, unless `suggest` lets entries be drafted from the queries.
    """
    actor.require(Role.EDITOR)
    source = source_named(actor, source_name)
    if not (catalog := catalog_of(source)).tables:
        raise ConflictError(f"{source} has no catalog yet, so its queries cannot be read. Sync it first.")
    log = QueryLog(
        workspace=actor.workspace,
        source=source,
        name=name[:200],
        author=actor.person,
        suggest=suggest,
        queries=len(entries),
    )
    different = merged(entries)
    uncounted, mined = merged(different, without_values), MinedQueries()
    if len(uncounted) <= QUERIES_AT_ONCE and sum(len(each.sql) for each in uncounted) <= CHARACTERS_AT_ONCE:
        uncounted, mined = [], _mined(uncounted, catalog)
    to_outline = _to_outline(log, different)
    log.is_read = not (uncounted or to_outline)
    _count(actor, log, mined)
    if not log.is_read:
        _set_aside(log, uncounted, to_outline)
        enqueue(actor, LOG_JOB, log.id)
    audit.record(
        actor,
        "source.log-added",
        source=source,
        suggest=suggest,
        used=log.used,
        skipped=log.skipped,
        pending=log.pending,
    )
    return log


def read_waiting_queries(actor: Actor, log_id: UUID) -> None:
    """Read a log part by part. Each is deleted by the transaction that stores what it taught."""
    waiting = WaitingQueries.objects.filter(log=log_id).select_related("log__source__state")
    while True:
        with acting(actor):
            if (part := waiting.order_by("is_for_outlines").first()) is None:
                return _finish(actor, log_id)
            catalog = catalog_of(part.log.source)
        log, entries = part.log, [LogEntry(*each) for each in json.loads(decrypt(part.sealed))]
        if part.is_for_outlines:
            found = read_outlines(actor, log.source, catalog, ((each.sql, each.calls) for each in entries))
            with acting(actor):
                if _take(actor, part):
                    keep_outlines(actor, log.source, found, log=log)
        elif entries[0].is_script:
            different = merged(logged_statements(entries[0].sql, catalog.dialect))
            uncounted, log.queries = (
                merged(different, without_values),
                sum(each.queries for each in different),
            )
            with acting(actor):
                if _take(actor, part):
                    log.save()
                    _set_aside(log, uncounted, _to_outline(log, different))
        else:
            mined = _mined(entries, catalog)
            with acting(actor):
                if _take(actor, part):
                    _count(actor, log, mined)


@transaction.atomic
def abandon_old_logs(actor: Actor) -> None:
    """Delete the text that no worker could read in time."""
    old = QueryLog.objects.filter(is_read=False, created_at__lt=timezone.now() - LONGEST_WAIT)
    for log_id in old.filter(workspace=actor.workspace).values_list("id", flat=True):
        _finish(actor, log_id)


@transaction.atomic
def forget_query_log(actor: Actor, source_name: str, log_id: UUID) -> None:
    """Take back all that one log taught. Entries that were proposed from it stay."""
    actor.require(Role.EDITOR)
    lock_knowledge(actor)
    log = query_log(actor, source_name, log_id)
    if not (actor.is_admin or log.author == actor.person):
        raise ForbiddenError("Only an admin, or the member who sent a log, can forget it.")
    subtract_log(actor, log.source, log.shapes)
    if log.suggest:
        subtract_outlines(actor, log)
    audit.record(actor, "source.log-cleared", source=log.source, queries=log.queries)
    log.delete()


def _count(actor: Actor, log: QueryLog, mined: MinedQueries) -> None:
    log.shapes = Counter(log.shapes) + Counter(record_log(actor, log.source, mined))
    log.used += mined.used
    for reason, entry in mined.skipped:
        log.skip(reason, entry.queries, entry.place)
    log.save()


def _mined(entries: Sequence[LogEntry], catalog: Catalog) -> MinedQueries:
    mined = MinedQueries()
    for entry in entries:
        mined.add(entry, catalog)
    return mined


def _to_outline(log: QueryLog, entries: Sequence[LogEntry]) -> list[LogEntry]:
    return [each for each in entries if log.suggest and not (each.has_failed or each.is_script)]


def _set_aside(log: QueryLog, uncounted: Sequence[LogEntry], to_outline: Sequence[LogEntry]) -> None:
    for entries, is_for_outlines in ((uncounted, False), (to_outline, True)):
        for start in range(0, len(entries), PART):
            sealed = encrypt(json.dumps(entries[start : start + PART]))
            log.waiting.create(workspace_id=log.workspace_id, sealed=sealed, is_for_outlines=is_for_outlines)


def _take(actor: Actor, part: WaitingQueries) -> bool:
    """Delete the part, and return false if its log was forgotten while it was being read."""
    lock_knowledge(actor)
    return part.delete()[0] > 0


def _finish(actor: Actor, log_id: UUID) -> None:
    lock_knowledge(actor)
    if log := QueryLog.objects.filter(id=log_id).first():
        log.waiting.all().delete()
        if log.pending:
            log.skip(SkipReason.NOT_READ, log.pending)
        log.is_read = True
        log.save()
