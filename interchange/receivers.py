from typing import Any

from django.dispatch import receiver

from governance.access import Actor
from governance.models import Entry, Publication
from governance.signals import declined, erasing, published, retired
from interchange.flagging import compare_with_files
from interchange.models import ImportedEntry


@receiver(erasing)
def forget_what_files_said(entry: Entry, **_: Any) -> None:
    ImportedEntry.objects.filter(entry=entry).delete()


@receiver(published)
def flag_departures(actor: Actor, publications: list[Publication], **_: Any) -> None:
    compare_with_files(actor, [publication.entry.key for publication in publications])


@receiver([declined, retired])
def flag_what_stays(actor: Actor, entries: list[Entry], **_: Any) -> None:
    compare_with_files(actor, [entry.key for entry in entries])
