"""How the apps above hear of changes. Receivers run in the change's transaction, and see every source."""

from django.dispatch import Signal

# actor, publications: new texts were approved. Some may start in the future.
published = Signal()

# actor, entry_ids: what is served for these entries changed, or will at a known time.
serving_changed = Signal()

# actor, entry: delete everything derived from its text. Its revisions are still readable.
erasing = Signal()
