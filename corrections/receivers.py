from typing import Any

from django.dispatch import receiver

from corrections.models import ErrorReport, Hits
from governance.models import Entry
from governance.signals import erasing


@receiver(erasing)
def erase_reports(entry: Entry, **_: Any) -> None:
    ErrorReport.objects.filter(revision__entry=entry).delete()
    Hits.objects.filter(entry=entry).delete()
