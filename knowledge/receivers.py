from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Q
from django.dispatch import receiver

from governance.access import Actor
from governance.job_queue import enqueue
from governance.models import Entry, Publication
from governance.signals import erasing, published, serving_changed
from knowledge.jobs import RECHECK_JOB
from knowledge.models import RoutePins
from knowledge.pinning import pin_earlier_approvals, pin_routes
from knowledge.stored_routes import erase_filters


@receiver(published)
def pin_approved_routes(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    pin_routes(Actor.system(actor.workspace), publications)


@receiver(serving_changed)
def recheck_after_a_join_changes(actor: Actor, entry_ids: Collection[UUID], **_: Any) -> None:
    joins = Publication.objects.filter(entry__in=entry_ids, revision__payload__to_table__gt="")
    if joins.filter(Q(ends_at__isnull=False) | Q(revision__payload__refused=True)).exists():
        enqueue(actor, RECHECK_JOB)


@receiver(erasing)
def erase_routes(actor: Actor, entry: Entry, **_: Any) -> None:
    RoutePins.objects.filter(revision__entry=entry).delete()
    if filters := {text for each in entry.revisions.all() if (text := each.payload.get("join_filter"))}:
        erase_filters(actor.workspace, filters)


def pin_after_upgrade(**_: Any) -> None:
    """Finding routes takes today's code, which a migration cannot use. So it runs after the last one."""
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        pin_earlier_approvals()
