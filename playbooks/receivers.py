from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from governance.access import Actor
from governance.models import Entry
from governance.signals import erasing
from playbooks.models import Outcome


@receiver(erasing)
def erase_outcomes(actor: Actor, entry: Entry, **_: Any) -> None:
    Outcome.objects.filter(Q(entry=entry) | Q(revision__entry=entry), workspace=actor.workspace).delete()
