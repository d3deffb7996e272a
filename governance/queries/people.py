"""Workspaces, their people and what concerns them."""

from django.db.models import Prefetch, Q, QuerySet

from common.errors import InvalidError, NotFoundError
from governance.access import Actor
from governance.attributes import Attributes
from governance.models import Alert, AuditEvent, Member, Role, Source, Team, Token, Workspace


def workspace_named(name: str | None) -> Workspace:
    """With no name, the only workspace."""
    found = list(Workspace.objects.filter(name=name) if name else Workspace.objects.all()[:2])
    if len(found) > 1:
        raise InvalidError("There are several workspaces. Name one with --workspace.")
    if not found:
        raise NotFoundError(
            f"There is no workspace named {name!r}." if name else "There is no workspace yet."
        )
    return found[0]


def members(actor: Actor) -> QuerySet[Member]:
    active = Member.objects.filter(workspace=actor.workspace, removed_at=None)
    return active.select_related("user", "workspace").order_by("user__username")


def member_named(actor: Actor, name: str) -> Member:
    member = members(actor).filter(user__username__iexact=name).first()
    if member is None:
        raise NotFoundError(f"{actor.workspace.name} has no member named {name!r}.")
    return member


def attributes_of(actor: Actor, name: str) -> Attributes:
    """Return a member's attributes. Admins read everyone's, and others only their own."""
    member = member_named(actor, name)
    if member != actor.member:
        actor.require_reader(Role.ADMIN)
    attributes: Attributes = member.attributes
    return attributes


def teams(actor: Actor) -> QuerySet[Team]:
    found = Team.objects.filter(workspace=actor.workspace)
    return found.prefetch_related(Prefetch("members", members(actor))).order_by("name")


def team_named(actor: Actor, name: str) -> Team:
    team = teams(actor).filter(name__iexact=name).first()
    if team is None:
        raise NotFoundError(f"There is no team named {name!r}.")
    return team


def source_named(actor: Actor, name: str) -> Source:
    source = Source.objects.filter(workspace=actor.workspace, name=name).first()
    if source is None:
        raise NotFoundError(f"There is no source named {name!r}.")
    return source


def tokens(actor: Actor) -> QuerySet[Token]:
    """An admin gets every member's tokens, and anyone else their own."""
    actor.require_reader(Role.VIEWER)
    found = Token.objects.filter(workspace=actor.workspace, revoked_at=None)
    found = found if actor.is_admin else found.filter(member=actor.member)
    return found.select_related("member__user").order_by("-created_at")


def audit_log(actor: Actor) -> QuerySet[AuditEvent]:
    """Newest first. Admins read all of it; others, the events of the entries that they can see."""
    events = AuditEvent.objects.filter(workspace=actor.workspace)
    events = events if actor.is_admin else events.exclude(entry=None)
    return events.select_related("member__user", "entry", "revision", "detail").order_by("-at", "id")


def alerts_for(actor: Actor) -> QuerySet[Alert]:
    """Alerts on what the person owns. Reviewers also get those on entries that nobody owns."""
    found = Alert.objects.filter(workspace=actor.workspace).select_related("entry")
    if person := actor.person:
        mine = Q(entry__owner_member=person) | Q(entry__owner_team__in=person.teams.all())
        mine |= Q(former_owners__contains=[person.id])
        if person.has_role(Role.REVIEWER):
            mine |= Q(entry__owner_member=None, entry__owner_team=None) | Q(reason=Alert.Reason.OWNERLESS)
        found = found.filter(mine)
    return found.order_by("-created_at", "id")
