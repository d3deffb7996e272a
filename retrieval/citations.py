"""Who stands behind an entry. PostgreSQL is asked on every request, and has the last word on serving."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models.functions import Coalesce

from governance.access import Actor
from governance.models import Basis
from governance.prepared import prepared
from governance.queries import servable, withheld
from retrieval.entries.cards import Card
from retrieval.schemas import ContextEntry, Notice, NoticeCode

_OWNER = Coalesce("entry__owner_member__user__username", "entry__owner_team__name")


@dataclass(frozen=True, slots=True)
class Citation:
    owner: str | None
    approved_by: str
    approved_at: datetime
    reviewed_at: datetime
    review_by: datetime | None
    basis: str

    def is_overdue(self, at: datetime) -> bool:
        return self.review_by is not None and self.review_by <= at

    @property
    def is_imported(self) -> bool:
        return self.basis == Basis.IMPORTED


@prepared()
def cite(actor: Actor, at: datetime, cards: Collection[Card]) -> dict[UUID, Citation]:
    """By revision, for those that may be served."""
    if not cards:
        return {}
    found = servable(actor, at).filter(revision__in=[card.revision_id for card in cards])
    columns = ("approved_by__user__username", "approved_at", "reviewed_at", "review_by", "basis")
    return {revision: Citation(*rest) for revision, *rest in found.values_list("revision", _OWNER, *columns)}


def served_entry(card: Card, citation: Citation, at: datetime, text: str) -> ContextEntry:
    content = card.content
    return ContextEntry(
        key=content.key,
        kind=content.kind,
        version=card.version,
        title=content.title,
        source=content.source,
        owner=citation.owner,
        approved_by=citation.approved_by,
        approved_at=citation.approved_at,
        imported=citation.is_imported,
        overdue=citation.is_overdue(at),
        pinned=content.pinned,
        text=text,
    )


def withheld_notices(actor: Actor, at: datetime, cards: Collection[Card]) -> list[Notice]:
    """They name the key and the cause, and repeat nothing of the entry's text."""
    if not cards:
        return []
    found = (
        withheld(actor, at).filter(revision__in=[card.revision_id for card in cards]).order_by("entry__key")
    )
    return [
        Notice(
            code=NoticeCode.BROKEN if outage else NoticeCode.EXPIRED,
            message=f"{key} is withheld. {outage or 'It has expired.'} "
            f"Do not improvise it: ask {owner or 'a reviewer'}.",
            key=key,
        )
        for key, owner, outage in found.values_list("entry__key", _OWNER, "outage_reason")
    ]
