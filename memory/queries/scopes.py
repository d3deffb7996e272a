"""Which memories are the caller's. Row-level security holds the same lines, whatever is asked here."""

from datetime import datetime

from django.db.models import Q, QuerySet

from governance.access import Actor
from governance.errors import ForbiddenError
from memory.models import Memory, Scope


def require_memory(actor: Actor) -> None:
    if not actor.workspace.memory_enabled:
        raise ForbiddenError("Memory is switched off in this workspace.")


def visible(actor: Actor) -> QuerySet[Memory]:
    """All that the caller may see, in any session and state."""
    return Memory.objects.filter(workspace=actor.workspace).defer("vector")


def in_scope(actor: Actor, session: str, now: datetime) -> QuerySet[Memory]:
    """The unexpired memories of the circles that the caller is working in."""
    circles = Q(scope=Scope.WORKSPACE)
    if person := actor.person:
        circles |= Q(scope=Scope.USER, person=person)
        if actor.agent:
            circles |= Q(scope=Scope.AGENT, person=person, agent=actor.agent)
        if session:
            circles |= Q(scope=Scope.SESSION, person=person, agent=actor.agent, session=session)
    if actor.workflow:
        circles |= Q(scope=Scope.WORKFLOW, workflow=actor.workflow)
    return visible(actor).filter(circles, unexpired(now))


def unexpired(now: datetime) -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=now)
