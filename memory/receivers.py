from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from governance.access import Actor
from governance.models import Entry
from governance.signals import erasing
from memory.models import Memory


@receiver(erasing)
def erase_evidence(actor: Actor, entry: Entry, **_: Any) -> None:
    """An entry that grew out of memories says what they say."""
    evidence = Q(proposal__entry=entry) | Q(episodes__proposal__entry=entry)
    Memory.objects.filter(evidence, workspace=actor.workspace).delete()
