"""Who stands behind an entry that is served, and whom to ask about one that is not."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from governance.models import Basis, Publication
from retrieval.entries.documents import Document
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
    divergence: str = ""

    def is_overdue(self, at: datetime) -> bool:
        return self.review_by is not None and self.review_by <= at

    @property
    def is_imported(self) -> bool:
        return self.basis == Basis.IMPORTED


def cite(served: QuerySet[Publication]) -> dict[UUID, Citation]:
    """By revision."""
    columns = (
        "approved_by__user__username",
        "approved_at",
        "reviewed_at",
        "review_by",
        "basis",
        "divergence",
    )
    return {revision: Citation(*rest) for revision, *rest in served.values_list("revision", _OWNER, *columns)}


def served_entry(document: Document, citation: Citation, at: datetime, text: str) -> ContextEntry:
    content = document.content
    return ContextEntry(
        key=content.key,
        kind=content.kind,
        version=document.version,
        title=content.title,
        source=content.source,
        owner=citation.owner,
        approved_by=citation.approved_by,
        approved_at=citation.approved_at,
        basis=citation.basis,
        divergence=citation.divergence,
        overdue=citation.is_overdue(at),
        pinned=content.pinned,
        text=text,
    )


def withheld_notices(withheld: QuerySet[Publication]) -> dict[UUID, Notice]:
    """By revision. They name the key and the cause, and repeat nothing of the entry's text."""
    columns: tuple[Any, ...] = ("revision", "entry__key", _OWNER, "broken_reason")
    return {
        revision: Notice(
            code=NoticeCode.BROKEN if broken else NoticeCode.EXPIRED,
            message=f"{key} is withheld. {broken or 'It has expired.'} "
            f"Do not improvise it: ask {owner or 'a reviewer'}.",
            key=key,
        )
        for revision, key, owner, broken in withheld.values_list(*columns)
    }
