"""Entries and proposals as the API takes and gives them."""

from datetime import datetime
from typing import Annotated, Any, Self, Union
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, RootModel, create_model

from governance.content import Content, Name, Prose
from governance.entries.kinds import all_kinds, kind_named
from governance.models import AuditEvent, Comment, Decision, Proposal, Publication, Revision

Version = Annotated[int, Field(ge=1, le=2**31 - 1)]


def _one_of(schemas: list[type[BaseModel]]) -> Any:
    return Annotated[Union[tuple(schemas)], Field(discriminator="kind")]  # noqa: UP007


class Input(BaseModel):
    """A misspelt field is refused rather than ignored."""

    model_config = ConfigDict(extra="forbid")


class Motivation(BaseModel):
    reason: Prose = Field("", description="Why this change is needed.")
    evidence: Name = Field("", description="A link to the ticket, thread or document behind it.")
    base: Version | None = Field(None, description="The version that was edited. If another is live, 409.")


AnyContent: Any = _one_of([kind.schema for kind in all_kinds()])
_AnyDraft: Any = _one_of(
    [create_model(f"{kind.schema.__name__}Draft", __base__=(kind.schema, Motivation)) for kind in all_kinds()]
)


class Draft(RootModel[_AnyDraft]):
    """An entry, with the reason for proposing it."""

    @property
    def content(self) -> Content:
        schema: type[Content] = kind_named(self.root.kind).schema
        return schema.model_validate(self.root.model_dump(exclude=set(Motivation.model_fields)))


class EntryOut(BaseModel):
    """An approved version. Its content's other fields, which depend on `kind`, stand beside these."""

    model_config = ConfigDict(extra="allow")

    key: str
    kind: str
    title: str
    version: int
    state: str
    owner: str | None
    approved_by: str
    approved_at: datetime
    basis: str = Field(description="reviewed, imported, self-approved or overridden.")
    divergence: str = Field(description="How it departs from the file that it was imported from.")
    served_from: datetime
    served_until: datetime | None
    review_by: datetime | None

    @classmethod
    def of(cls, publication: Publication, state: str | None = None, **more: Any) -> Self:
        return cls(
            **publication.content.model_dump() | {"review_by": publication.review_by},
            version=publication.revision.number,
            state=state or getattr(publication, "state"),  # noqa: B009
            approved_by=publication.approved_by.name,
            approved_at=publication.approved_at,
            basis=publication.basis,
            divergence=publication.divergence,
            served_from=publication.starts_at,
            served_until=publication.ends_at,
            **more,
        )


class PeriodOut(BaseModel):
    served_from: datetime
    served_until: datetime | None
    approved_by: str
    basis: str


class VersionOut(BaseModel):
    version: int
    content: AnyContent
    author: str | None
    agent: str
    reason: str
    evidence: str
    periods: list[PeriodOut]

    @classmethod
    def of(cls, revision: Revision) -> Self:
        return cls(
            version=revision.number,
            content=revision.content,
            author=revision.author.name if revision.author else None,
            agent=revision.agent,
            reason=revision.reason,
            evidence=revision.evidence,
            periods=[
                PeriodOut(
                    served_from=p.starts_at,
                    served_until=p.ends_at,
                    approved_by=p.approved_by.name,
                    basis=p.basis,
                )
                for p in revision.publications.all()
            ],
        )


class ProposalOut(BaseModel):
    id: UUID
    revision: int
    key: str
    kind: str
    title: str
    action: str
    state: str
    base: int | None
    author: str | None = Field(description="Null where Groundbook drafted it.")
    agent: str
    batch: UUID | None
    created_at: datetime

    @classmethod
    def of(cls, proposal: Proposal, **more: Any) -> Self:
        return cls(
            id=proposal.id,
            revision=proposal.head.number,
            key=proposal.entry.key,
            kind=proposal.entry.kind,
            title=proposal.head.title,
            action=proposal.action,
            state=proposal.state,
            base=proposal.base.number if proposal.base else None,
            author=proposal.author.name if proposal.author else None,
            agent=proposal.head.agent,
            batch=proposal.batch_id,
            created_at=proposal.created_at,
            **more,
        )


class CommentOut(BaseModel):
    author: str | None
    agent: str
    text: str
    at: datetime

    @classmethod
    def of(cls, comment: Comment) -> Self:
        author = comment.author.name if comment.author else None
        return cls(author=author, agent=comment.agent, text=comment.text, at=comment.created_at)


class DecisionOut(BaseModel):
    reviewer: str
    revision: int
    verdict: str
    basis: str
    at: datetime

    @classmethod
    def of(cls, decision: Decision) -> Self:
        return cls(
            reviewer=decision.reviewer.name,
            revision=decision.revision.number,
            verdict=decision.verdict,
            basis=decision.basis,
            at=decision.created_at,
        )


class EventOut(BaseModel):
    at: datetime
    verb: str
    member: str | None
    agent: str
    key: str | None
    version: int | None
    proposal: UUID | None
    facts: dict[str, Any]
    detail: str

    @classmethod
    def of(cls, event: AuditEvent) -> Self:
        return cls(
            at=event.at,
            verb=event.verb,
            member=event.member.name if event.member else None,
            agent=event.agent,
            key=event.entry.key if event.entry else None,
            version=event.revision.number if event.revision else None,
            proposal=event.proposal_id,
            facts=event.facts,
            detail=event.detail_text,
        )
