from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from governance.access import acting
from governance.job_queue import JobRun, enqueue, job
from governance.receipts.models import CheckedSql
from suggestions import actions
from suggestions.actions.logs import abandon_old_logs, read_waiting_queries
from suggestions.queries import DRAFT_JOB, LOG_JOB
from suggestions.wording import WORD_JOB, word_suggestions

_EVERY = timedelta(hours=1)


@job(LOG_JOB)
def read_log(run: JobRun) -> None:
    read_waiting_queries(run.actor, UUID(run.subject))


@job("abandon-old-logs", every=_EVERY)
def abandon_logs(run: JobRun) -> None:
    with acting(run.actor):
        abandon_old_logs(run.actor)


@job(DRAFT_JOB)
def draft(run: JobRun) -> None:
    actions.draft_suggestions(run.actor, UUID(run.subject))


@job(WORD_JOB, waits=True)
def word(run: JobRun) -> None:
    word_suggestions(run.actor, UUID(run.subject))


@job("draft-from-checked-queries", every=_EVERY)
def draft_from_checked_queries(run: JobRun) -> None:
    with acting(run.actor):
        recent = CheckedSql.objects.filter(
            workspace=run.actor.workspace, created_at__gt=timezone.now() - 2 * _EVERY
        )
        for source_id in recent.values_list("source", flat=True).distinct():
            enqueue(run.actor, DRAFT_JOB, source_id)
