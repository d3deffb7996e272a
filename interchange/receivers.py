from typing import Any

from django.dispatch import receiver

from governance.models import Entry
from governance.signals import erasing
from interchange.models import ImportedEntry


@receiver(erasing)
def forget_what_files_said(entry: Entry, **_: Any) -> None:
    ImportedEntry.objects.filter(entry=entry).delete()
