"""Test a source's approved joins on its data, and alert the owners of those that repeat rows.

It runs only where an admin has allowed profiles, and keeps nothing but counts.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from django.dispatch import receiver

from common.errors import InvalidError
from governance.access import Actor, acting, lock_knowledge
from governance.entries.lookup import Lookup
from governance.job_queue import JobRun, enqueue, job
from governance.models import Alert, Publication, Source
from governance.notifications import alerts
from governance.queries import servable
from governance.signals import published
from knowledge.compiler.guards import FaultCount
from knowledge.content import DictionaryEntry
from knowledge.join_faults import faults_of_join, is_testable
from schema_recall.models import Connection
from schema_recall.signals import profiled

logger = logging.getLogger(__name__)

JOB = "test-joins"
_CONSEQUENCE = "Metrics that meet those rows give no figure."


@receiver(profiled)
def after_profile(actor: Actor, source: Source, **_: Any) -> None:
    enqueue(actor, JOB, source.id)


@receiver(published)
def after_approval(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    if sources := {each.revision.source_id for each in publications if is_testable(each.revision.content)}:
        for connection in Connection.objects.filter(source__in=sources, profile=True):
            enqueue(actor, JOB, connection.source_id)


@job(JOB, waits=True)
def retest_joins(run: JobRun) -> None:
    # SQLAlchemy would slow every command's start.
    from querying.examining import Scrutiny
    from querying.metrics import compiled_query
    from querying.running import run_sql

    actor = run.actor
    with acting(actor):
        allowed = Connection.objects.filter(source=UUID(run.subject), profile=True).select_related("source")
        if (connection := allowed.first()) is None:
            return
        source, counts = connection.source.name, list(_counts(actor, connection.source))
    findings: dict[UUID, str] = {}  # by revision. It is empty where the join holds
    for done, (revision_id, fault) in enumerate(counts):
        run.report(done, len(counts))
        try:
            query = compiled_query(source, fault.sql(with_example=False))
            rows = run_sql(actor, query, Scrutiny("safety", allowed_by="profile")).rows
        except InvalidError:  # its message can quote a value
            logger.warning("A join of %s could not be tested.", source)
        else:
            findings[revision_id] = findings.get(revision_id) or (fault.finding(rows[0]) if rows else "")
    with acting(actor):
        lock_knowledge(actor)
        entries = dict(servable(actor).filter(revision__in=findings).values_list("entry", "revision"))
        failed = {
            entry_id: f"{findings[revision_id]} {_CONSEQUENCE}"
            for entry_id, revision_id in entries.items()
            if findings[revision_id]
        }
        earlier = Alert.objects.filter(reason=Alert.Reason.RECHECK, message__endswith=_CONSEQUENCE)
        earlier.filter(entry__in=entries.keys() - failed.keys()).delete()
        alerts.tell_owners(actor, Alert.Reason.RECHECK, failed)


def _counts(actor: Actor, source: Source) -> Iterator[tuple[UUID, FaultCount]]:
    lookup = Lookup(actor)
    joins = servable(actor).filter(
        entry__kind="dictionary", revision__source=source, revision__payload__to_table__gt=""
    )
    for each in joins:
        entry = each.revision.content
        assert isinstance(entry, DictionaryEntry)
        yield from ((each.revision_id, fault) for fault in faults_of_join(entry, lookup) or ())
