"""Setting members' attributes. An admin sets them, except those that single sign-on decides."""

import json
import logging
from collections.abc import Collection, Mapping

from django.contrib.auth.models import User
from django.db import transaction

from common.errors import ConflictError, InvalidError
from governance import audit
from governance.access import Actor, acting
from governance.attributes import Attributes, valid_attributes
from governance.models import Member, Role
from governance.queries import member_named, members

logger = logging.getLogger(__name__)


@transaction.atomic
def set_attributes(actor: Actor, username: str, given: Mapping[str, object]) -> Member:
    """Replace all of the member's attributes but those that single sign-on decides."""
    actor.require(Role.ADMIN)
    member = _locked(actor, username)
    claimed = {name: values for name, values in member.attributes.items() if name in member.claimed_names}
    return _assign(actor, member, {**claimed, **given})


@transaction.atomic
def change_attributes(
    actor: Actor, username: str, given: Mapping[str, object], removed: Collection[str] = ()
) -> Member:
    """Set some of the member's attributes and remove others, leaving the rest."""
    actor.require(Role.ADMIN)
    member = _locked(actor, username)
    if unknown := sorted(set(removed) - member.attributes.keys()):
        raise InvalidError(f"{member.name} has no attribute named {unknown[0]!r}.")
    kept = {name: values for name, values in member.attributes.items() if name not in removed}
    return _assign(actor, member, {**kept, **given})


@transaction.atomic
def accept_claims(user: User, claims: Mapping[str, object]) -> None:
    """Make these the attributes that single sign-on decides, in each of the account's workspaces.

    A claim that is None or empty takes its attribute away. So does one that no attribute could hold:
    the old value might show rows that the provider has since withdrawn.
    """
    memberships = Member.objects.filter(user=user, removed_at=None).select_related("workspace", "user")
    for member in memberships.select_for_update(of=["self"], no_key=True).order_by("id"):
        replaced = {*member.claimed_names, *claims}
        attributes = {name: values for name, values in member.attributes.items() if name not in replaced}
        for name, claim in claims.items():
            if claim not in (None, "", []):
                try:
                    attributes = valid_attributes({**attributes, name: claim})
                except InvalidError as error:
                    logger.warning("Single sign-on gave %s no attribute %s: %s", user.username, name, error)
        member.claimed_names = sorted(claims)
        with acting(Actor.of(member)) as person:
            _save(person, member, attributes, "member.attributes-claimed")


def _locked(actor: Actor, username: str) -> Member:
    member_id = member_named(actor, username).id
    locked = members(actor).select_for_update(of=["self"], no_key=True).filter(id=member_id).first()
    return locked or member_named(actor, username)  # which refuses one who was removed meanwhile


def _assign(actor: Actor, member: Member, given: Mapping[str, object]) -> Member:
    attributes = valid_attributes(given)
    for name in _differing(member.attributes, attributes):
        if name in member.claimed_names:
            raise ConflictError(
                f"Single sign-on decides {name} for {member.name}. Change it at the provider."
            )
    _save(actor, member, attributes, "member.attributes-set")
    return member


def _save(actor: Actor, member: Member, attributes: Attributes, verb: str) -> None:
    before, member.attributes = member.attributes, attributes
    member.save(update_fields=["attributes", "claimed_names"])
    if names := _differing(before, attributes):
        old, new = ({name: side.get(name) for name in names} for side in (before, attributes))
        audit.record(actor, verb, user=member.name, attributes=new, former_attributes=old)


def _differing(before: Attributes, after: Attributes) -> list[str]:
    """Return the names whose values differ. They are compared as JSON, in which 1 is not true."""
    names = sorted(before.keys() | after.keys())
    return [name for name in names if json.dumps(before.get(name)) != json.dumps(after.get(name))]
