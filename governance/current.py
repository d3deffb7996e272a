"""Who is acting now, for code that is handed no actor. `governance.access.acting` sets it."""

from contextvars import ContextVar
from datetime import tzinfo
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from django.utils import timezone

if TYPE_CHECKING:
    from governance.access import Actor

current_actor: "ContextVar[Actor | None]" = ContextVar("actor", default=None)


def workspace_zone() -> tzinfo:
    """The zone of a plain date, whichever door it came through."""
    actor = current_actor.get()
    return ZoneInfo(actor.workspace.time_zone) if actor else timezone.get_current_timezone()
