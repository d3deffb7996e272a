import re
import secrets
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from common.errors import ForbiddenError, InvalidError, NotFoundError, UnauthenticatedError
from governance import audit
from governance.access import Actor
from governance.database.prepared import PreparedLookup
from governance.models import Role, Token
from governance.queries import member_named, tokens
from governance.security.encryption import keyed_hashes
from governance.security.names import require_plain_name

_FORMAT = re.compile(r"gb_(?P<lookup>[0-9a-f]{16})_[0-9a-f]{48}")
_LAST_USE_PRECISION = timedelta(minutes=5)  # a write on every request would slow the read path
_TOKEN_BY_LOOKUP = PreparedLookup(Token, "lookup", related=("workspace", "member", "member__user"))


@transaction.atomic
def issue_token(
    actor: Actor,
    username: str,
    *,
    agent: str = "",
    workflow: str = "",
    read_only: bool = False,
    shared: bool = False,
    expires_at: datetime | None = None,
    oauth_host: str = "",
) -> tuple[Token, str]:
    """The token's row and its text, which cannot be recovered later."""
    actor.require(Role.ADMIN if shared else Role.VIEWER)
    member = member_named(actor, username)
    # With another's personal token, an admin could approve their own change in that person's name.
    if not (actor.is_system or member == actor.member or (actor.is_admin and agent)):
        raise ForbiddenError("Members make their own tokens. An admin can make agent tokens for others.")
    if (shared or workflow) and not agent:
        raise InvalidError("Only an agent token can be shared or have a workflow. Name the agent.")
    if expires_at and expires_at <= timezone.now():
        raise InvalidError("expires_at must be in the future.")
    lookup = secrets.token_hex(8)
    text = f"gb_{lookup}_{secrets.token_hex(24)}"
    token = Token.objects.create(
        workspace=actor.workspace,
        member=member,
        lookup=lookup,
        digest=keyed_hashes("token", text)[0].hex(),
        agent=agent and require_plain_name("An agent", agent),
        workflow=workflow and require_plain_name("A workflow", workflow),
        read_only=read_only,
        shared=shared,
        expires_at=expires_at,
        oauth_host=oauth_host,
    )
    sent_to = {"oauth_host": oauth_host} if oauth_host else {}
    audit.record(
        actor, "token.issued", user=member.name, token=lookup, for_agent=agent, shared=shared, **sent_to
    )
    return token, text


@transaction.atomic
def revoke_token(actor: Actor, token_id: UUID) -> None:
    actor.require(Role.VIEWER)
    token = tokens(actor).filter(id=token_id).first()
    if token is None:
        raise NotFoundError("There is no such token.")
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])
    audit.record(actor, "token.revoked", user=token.member.name, token=token.lookup)


def authenticate(text: str) -> Actor:
    """The actor behind a token. It runs before a workspace is known, so outside `acting`."""
    parts = _FORMAT.fullmatch(text)
    token = _token_with(parts["lookup"]) if parts else None
    digests = (digest.hex() for digest in keyed_hashes("token", text))
    is_genuine = token and any(secrets.compare_digest(token.digest, digest) for digest in digests)
    return _admit(token if is_genuine else None)


def authenticate_by_id(token_id: UUID) -> Actor:
    """As `authenticate`, for a caller who has proved in another way that the token is theirs."""
    return _admit(Token.objects.select_related("workspace", "member__user").filter(id=token_id).first())


def _admit(token: Token | None) -> Actor:
    now = timezone.now()
    if not (token and token.is_valid(now)):
        raise UnauthenticatedError("Send a valid token as 'Authorization: Bearer TOKEN'.")
    if token.last_used_at is None or now - token.last_used_at > _LAST_USE_PRECISION:
        Token.objects.filter(id=token.id).update(last_used_at=now)
    return Actor(token.workspace, token.member, token.agent, token.workflow, token.read_only, token.shared)


def _token_with(lookup: str) -> Token | None:
    return _TOKEN_BY_LOOKUP.first(lookup)
