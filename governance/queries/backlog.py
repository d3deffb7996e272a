"""How background work is going in the whole installation, for its operator."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from governance.access import Actor, acting
from governance.models import Job, Workspace


@dataclass
class Backlog:
    unfinished: int = 0
    longest_wait: timedelta = timedelta()
    last_activity: datetime | None = None
    failures: list[str] = field(default_factory=list)  # those of the last day


def backlog() -> Backlog:
    found, now = Backlog(), timezone.now()
    for workspace in Workspace.objects.all():
        with acting(Actor.system(workspace)):
            jobs = Job.objects.filter(workspace=workspace)
            figures = jobs.aggregate(
                unfinished=Count("id", filter=Q(finished_at=None)),
                oldest=Min("created_at", filter=Q(attempts=0), default=now),
                newest=Max("created_at", default=workspace.created_at),
            )
            failed = jobs.filter(finished_at__gt=now - timedelta(days=1)).exclude(error="")
            found.failures += [f"{workspace}: {job.name}: {job.error}" for job in failed]
        found.unfinished += figures["unfinished"]
        found.longest_wait = max(found.longest_wait, now - figures["oldest"])
        found.last_activity = max(figures["newest"], found.last_activity or figures["newest"])
    return found
