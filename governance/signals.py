"""How the apps above hear of changes. Receivers run in the change's transaction, and see every source."""

from collections.abc import Collection
from uuid import UUID

from django.dispatch import Signal

from governance.access import Actor

# actor, publications: new texts were approved. Some may start in the future.
published = Signal()

# actor, entries: these are no longer served.
retired = Signal()

# actor, entries: proposals about these were rejected, or withdrawn by hand.
declined = Signal()

# actor, entry_ids: what is served for these entries changed, or will at a known time.
serving_changed = Signal()

# actor, entry: delete everything derived from its text. Its revisions are still readable.
erasing = Signal()


def invalidate_caches(actor: Actor, entry_ids: Collection[UUID]) -> None:
    """The last step of every action that changes what is served for these entries."""
    serving_changed.send(None, actor=actor, entry_ids=entry_ids)
