from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.dispatch import receiver

from governance.access import Actor
from governance.models import Entry, Publication
from governance.signals import erasing, published
from knowledge.models import RoutePins
from knowledge.pinning import pin_earlier_approvals, pin_routes
from knowledge.stored_routes import erase_filters


@receiver(published)
def pin_approved_routes(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    pin_routes(Actor.system(actor.workspace), publications)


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
