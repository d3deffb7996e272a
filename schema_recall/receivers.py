from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from governance.access import Actor, seeing_all
from governance.entries.kinds import kind_named
from governance.job_queue import enqueue
from governance.models import Publication, Reference, Source
from governance.queries import unended
from governance.signals import published
from schema_recall.drift.affected_entries import REPAIR_JOB
from schema_recall.drift.repairs import follow_repaired_joins
from schema_recall.drift.unfollowed import warn_of_unfollowed
from schema_recall.models import Repair


@receiver(published)
def follow_joins(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    follow_repaired_joins(Actor.system(actor.workspace), publications)


@receiver(published)
def repair_what_builds_on_repairs(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    """An entry's repair can be drafted only once those of the entries below it are approved."""
    computed = [each.revision_id for each in publications if kind_named(each.entry.kind).is_computed]
    sources = Reference.objects.filter(revision__in=computed).values("source")
    broken = Reference.objects.filter(
        Q(missing=True) | ~Q(changed_type=""),
        source__in=sources,
        revision__in=unended(actor, timezone.now()).values("revision"),
    )
    repaired = Repair.objects.filter(proposal__head__in=computed).values_list("source", flat=True)
    for source_id in repaired.union(broken.values_list("source", flat=True)) if computed else ():
        enqueue(Actor.system(actor.workspace), REPAIR_JOB, source_id)


@receiver(published)
def list_what_marks_miss(actor: Actor, publications: Sequence[Publication], **_: Any) -> None:
    if marked := {each.revision.source_id for each in publications if each.revision.payload.get("sensitive")}:
        with seeing_all(actor) as system:
            for source in Source.objects.filter(id__in=marked):
                warn_of_unfollowed(system, source)
