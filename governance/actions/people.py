"""Workspaces, members and teams."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone

from common.errors import ConflictError, InvalidError
from governance import audit
from governance.access import Actor, acting, lock_knowledge
from governance.models import Entry, Member, Role, Team, TeamSeat, Workspace
from governance.queries import member_named, members, team_named, unended
from governance.security.names import require_plain_name


@transaction.atomic
def add_workspace(name: str) -> Workspace:
    workspace, created = Workspace.objects.filter(name__iexact=name).first(), False
    if workspace is None:
        workspace, created = Workspace.objects.get_or_create(name=require_plain_name("A workspace", name))
    if not created:
        raise ConflictError(f"A workspace named {workspace.name!r} already exists.")
    with acting(Actor.system(workspace)) as system:
        audit.record(system, "workspace.created")
    return workspace


@transaction.atomic
def add_member(actor: Actor, username: str, role: Role, *, email: str = "") -> Member:
    """Add a member, or change one's role. A new account has no password until one is set."""
    actor.require(Role.ADMIN)
    lock_knowledge(actor)
    if Team.objects.filter(workspace=actor.workspace, name__iexact=username).exists():
        raise ConflictError(f"A team is named {username!r}, and owners are known by name.")
    user = _account(actor, username, email)
    member, is_new = Member.objects.get_or_create(
        workspace=actor.workspace, user=user, defaults={"role": role}
    )
    if role != Role.ADMIN:
        _keep_an_admin(actor, member)
    before = {} if is_new or member.removed_at else {"role": member.role}
    member.links_ended_at = member.removed_at or member.links_ended_at
    member.role, member.removed_at = role, None
    member.save(update_fields=["role", "removed_at", "links_ended_at"])
    audit.record(actor, "member.saved", user=user.username, **audit.changed(before, role=role))
    return member


@transaction.atomic
def end_joining_links(actor: Actor, username: str) -> None:
    actor.require(Role.ADMIN)
    member = member_named(actor, username)
    Member.objects.filter(id=member.id).update(links_ended_at=timezone.now())
    audit.record(actor, "member.links-ended", user=member.name)


@transaction.atomic
def set_own_email(actor: Actor, email: str) -> None:
    """For an account's holder, who has just given its password."""
    user = actor.require_person(Role.VIEWER).user
    _set_email(user, email)
    with _as_invalid():
        user.full_clean()
    user.save(update_fields=["email"])
    audit.record(actor, "member.address-changed", user=user.username)


@transaction.atomic
def remove_member(actor: Actor, username: str) -> None:
    """End the member's tokens, sessions and attributes at once. What they own is flagged as ownerless."""
    actor.require(Role.ADMIN)
    lock_knowledge(actor)
    member, now = member_named(actor, username), timezone.now()
    _keep_an_admin(actor, member)
    Member.objects.filter(id=member.id).update(removed_at=now, attributes={}, claimed_names=[])
    member.tokens.filter(revoked_at=None).update(revoked_at=now)
    member.seats.all().delete()
    for session in Session.objects.filter(expire_date__gt=now).iterator():
        if session.get_decoded().get("_auth_user_id") == str(member.user_id):
            session.delete()
    audit.record(actor, "member.removed", user=member.name)


def set_password(user: User, password: str) -> None:
    """For the operator and the account's holder. An account can span workspaces, so no admin may do this."""
    with _as_invalid():
        validate_password(password, user)
    user.set_password(password)
    user.save(update_fields=["password"])


@transaction.atomic
def save_team(actor: Actor, name: str, usernames: Sequence[str]) -> Team:
    """Create the team if it is new, and make these its members."""
    actor.require(Role.ADMIN)
    lock_knowledge(actor)
    if members(actor).filter(user__username__iexact=require_plain_name("A team", name)).exists():
        raise ConflictError(f"A member is named {name!r}, and owners are known by name.")
    team, is_new = Team.objects.get_or_create(
        workspace=actor.workspace, name__iexact=name, defaults={"name": name}
    )
    seated = {member_named(actor, username) for username in usernames}
    before = {} if is_new else {"members": sorted(team.members.values_list("user__username", flat=True))}
    team.seats.all().delete()
    TeamSeat.objects.bulk_create(
        TeamSeat(workspace=actor.workspace, team=team, member=each) for each in seated
    )
    names = sorted(each.name for each in seated)
    audit.record(actor, "team.saved", team=team.name, **audit.changed(before, members=names))
    return team_named(actor, name)


@transaction.atomic
def delete_team(actor: Actor, name: str) -> None:
    actor.require(Role.ADMIN)
    team = team_named(actor, name)
    # A retired entry cannot be transferred, and must not hold the team for ever.
    in_use = unended(actor, timezone.now()).values("entry")
    Entry.objects.filter(owner_team=team).exclude(id__in=in_use).update(owner_team=None)
    try:
        team.delete()
    except ProtectedError:
        raise ConflictError(f"{name} still owns entries, reviews a kind or has access to a source.") from None
    audit.record(actor, "team.deleted", team=name)


def _account(actor: Actor, username: str, email: str) -> User:
    user = User.objects.filter(username__iexact=username).first() or User(username=username)
    if user.pk is None:
        user.set_unusable_password()
    # The address decides who can sign in as the account, so an admin may set only an unused one's.
    elsewhere = Member.objects.filter(user_id=user.pk or 0).exclude(workspace=actor.workspace)
    if email and email != user.email:
        if not actor.is_system and (user.last_login or elsewhere.exists()):
            raise ConflictError(
                f"{username} is in use, so only the operator can set the address, or they themselves."
            )
        if user.pk:
            audit.record(actor, "member.address-changed", user=user.username)
        _set_email(user, email)
    with _as_invalid():
        user.full_clean()
    user.save()
    return user


def _set_email(user: User, email: str) -> None:
    if email and User.objects.filter(email__iexact=email).exclude(pk=user.pk).exists():
        raise ConflictError(f"Another account has the address {email}.")
    user.email = email


def _keep_an_admin(actor: Actor, leaving: Member) -> None:
    if list(members(actor).filter(role=Role.ADMIN)) == [leaving]:
        raise ConflictError(f"{leaving.name} is the only admin. Make someone else an admin first.")


@contextmanager
def _as_invalid() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidError(" ".join(error.messages)) from None
