from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from governance.access import Actor
from governance.entries.kinds import kind_named
from governance.job_queue import enqueue
from governance.models import Publication
from governance.signals import published
from schema_recall.drift.affected_entries import REPAIR_JOB
from schema_recall.drift.repairs import follow_repaired_joins
from schema_recall.models import Repair


@receiver(published)
def follow_joins(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    follow_repaired_joins(Actor.system(actor.workspace), publications)


@receiver(published)
def repair_what_builds_on_repairs(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    """An entry's repair can be drafted only once those of the entries below it are approved."""
    computed = [each.revision.proposal_id for each in publications if kind_named(each.entry.kind).is_computed]
    for source_id in set(Repair.objects.filter(proposal__in=computed).values_list("source", flat=True)):
        enqueue(Actor.system(actor.workspace), REPAIR_JOB, source_id)
