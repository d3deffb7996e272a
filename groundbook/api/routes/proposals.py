from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from governance import actions, queries
from governance.access import Actor
from governance.content import Prose
from governance.entries.inspection import inspect_content
from governance.entries.kinds import Problem
from governance.models import Proposal
from governance.review.authority import panels
from groundbook.api.adapter import Created, Page
from groundbook.api.knowledge_schemas import (
    AnyContent,
    CommentOut,
    DecisionOut,
    Draft,
    Input,
    ProposalOut,
    Version,
)
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from interchange.origins import origin_warnings
from retrieval.review.similar import SimilarEntry, similar_entries


class ProposalDetail(ProposalOut):
    content: AnyContent
    reason: str
    evidence: str
    problems: list[Problem] = Field(description="An error among them stops approval.")
    similar: list[SimilarEntry] = Field(description="Live entries that it may duplicate or collide with.")
    obstacle: str | None = Field(description="Why the caller cannot approve it now.")
    stale: str | None = Field(description="What became of the entry meanwhile, if that stops approval.")
    shortfalls: list[str] = Field(description="Where it gets less review than the rules ask for.")
    decisions: list[DecisionOut]
    comments: list[CommentOut]

    @classmethod
    def seen_by(cls, actor: Actor, proposal: Proposal) -> Self:
        content, undecided = proposal.head.content, proposal.is_open and not proposal.retires
        decisions = proposal.decisions.select_related("reviewer__user", "revision").order_by("created_at")
        comments = proposal.comments.select_related("author__user").order_by("created_at")
        return cls.of(
            proposal,
            content=content,
            reason=proposal.head.reason,
            evidence=proposal.head.evidence,
            problems=[
                *inspect_content(actor, content).problems,
                *origin_warnings(actor, [content])[content.key],
            ]
            if undecided
            else [],
            similar=similar_entries(actor, content) if undecided else [],
            obstacle=actions.obstacle_to_approval(actor, proposal),
            stale=queries.stale_proposals(actor, [proposal]).get(proposal.id),
            shortfalls=panels(actor, [proposal])[proposal.id].shortfalls if proposal.is_open else [],
            decisions=[DecisionOut.of(decision) for decision in decisions],
            comments=[CommentOut.of(comment) for comment in comments],
        )


class ProposalFilter(BaseModel):
    state: Proposal.State | None = None
    key: str | None = None
    batch: UUID | None = None


class DecisionIn(Input):
    revision: Version = Field(description="The revision that you read. If it is no longer the head, 409.")
    comment: Prose = ""


class Remark(Input):
    text: Prose


class ProposalViewSet(WorkspaceViewSet):
    tag = "Proposals"

    def propose(self, request: ApiRequest, body: Draft) -> Created[ProposalDetail]:
        """Propose an entry. An existing key makes it an edit, and the live version is served meanwhile."""
        why = body.root
        proposal = actions.propose(
            request.actor, body.content, reason=why.reason, evidence=why.evidence, base=why.base
        )
        return ProposalDetail.seen_by(request.actor, proposal)

    def list_proposals(self, request: ApiRequest, query: ProposalFilter) -> Page[ProposalOut]:
        exact = {"state": query.state, "entry__key": query.key, "batch": query.batch}
        found = queries.proposals(request.actor).filter(
            **{name: value for name, value in exact.items() if value}
        )
        return [ProposalOut.of(each) for each in self.page(found)]

    def list_awaiting_review(self, request: ApiRequest) -> Page[ProposalOut]:
        """The proposals that wait for your approval."""
        return [ProposalOut.of(each) for each in self.page(queries.awaiting_review(request.actor))]

    def read_proposal(self, request: ApiRequest, proposal_id: UUID) -> ProposalDetail:
        return ProposalDetail.seen_by(request.actor, queries.proposal_with_id(request.actor, proposal_id))

    def revise(self, request: ApiRequest, proposal_id: UUID, body: Draft) -> ProposalDetail:
        """Replace the proposed text. Approvals of earlier revisions no longer count.

        Without `base`, what was approved since the last revision is merged in.
        """
        why = body.root
        revised = actions.revise(
            request.actor, proposal_id, body.content, reason=why.reason, evidence=why.evidence, base=why.base
        )
        return ProposalDetail.seen_by(request.actor, revised)

    def approve(self, request: ApiRequest, proposal_id: UUID, body: DecisionIn) -> ProposalOut:
        """Approve exactly this revision. Its state stays `pending` while another approval is needed."""
        return ProposalOut.of(actions.approve(request.actor, proposal_id, body.revision, body.comment))

    def request_changes(self, request: ApiRequest, proposal_id: UUID, body: DecisionIn) -> ProposalOut:
        return ProposalOut.of(
            actions.request_changes(request.actor, proposal_id, body.revision, body.comment)
        )

    def reject(self, request: ApiRequest, proposal_id: UUID, body: DecisionIn) -> ProposalOut:
        return ProposalOut.of(actions.reject(request.actor, proposal_id, body.revision, body.comment))

    def withdraw(self, request: ApiRequest, proposal_id: UUID) -> ProposalOut:
        return ProposalOut.of(actions.withdraw(request.actor, proposal_id))

    def comment(self, request: ApiRequest, proposal_id: UUID, body: Remark) -> Created[CommentOut]:
        return CommentOut.of(actions.comment(request.actor, proposal_id, body.text))
