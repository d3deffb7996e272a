from http import HTTPStatus
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, Field

from governance.content import Name, Prose
from groundbook.api.adapter import Created, Page
from groundbook.api.knowledge_schemas import AnyContent, Input, ProposalOut
from groundbook.api.routes.batches import BatchOut
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from querying.preview import Figure
from suggestions import actions, queries
from suggestions.drafting.drafts import SuggestionEvidence, SuggestionType
from suggestions.gaps import Gap, gaps


class SuggestionFilter(BaseModel):
    source: Name = ""
    type: SuggestionType | None = None


class SuggestionOut(BaseModel):
    id: UUID
    type: str = Field(description="One of the values that the list's `type` filter takes.")
    source: str
    entry: dict[str, Any] = Field(description="As a proposal takes it.")
    computation: str = Field(description="In Markdown. Of a conflict, the approved metric's.")
    evidence: SuggestionEvidence
    governs: int = Field(description="How many of the known queries it would apply to.")
    worded_by_model: bool = Field(description="A language model drafted its title and body.")

    @classmethod
    def of(cls, suggestion: queries.OpenSuggestion) -> Self:
        row = suggestion.row
        for alternative in row.evidence.alternatives:
            alternative.entry["key"] = suggestion.key
        return cls(
            id=row.id,
            type=row.type,
            source=row.source.name,
            entry=suggestion.content.model_dump(mode="json", exclude_unset=True),
            computation=suggestion.computation,
            evidence=row.evidence,
            governs=row.governs,
            worded_by_model=bool(row.wording),
        )


class SuggestionChoice(Input):
    entry: AnyContent | None = Field(None, description="An edited entry, in place of the suggested one.")
    alternative: int = Field(0, ge=0, description="Which of a disagreement's alternatives, from 0.")
    reason: Prose = Field("", description="By default, the evidence.")


class SuggestionIds(Input):
    ids: list[UUID] = Field(min_length=1, max_length=1000)


class SuggestionViewSet(WorkspaceViewSet):
    tag = "Suggestions"

    def list_suggestions(self, request: ApiRequest, query: SuggestionFilter) -> Page[SuggestionOut]:
        """Drafts from queries, views, dbt models and profiles, best first. Agents get none."""
        found = queries.inbox(request.actor, source=query.source, type_=query.type or "")
        return [SuggestionOut.of(each) for each in self.page(found)]

    def draft_suggestions(self, request: ApiRequest) -> Annotated[None, HTTPStatus.ACCEPTED]:
        """Draft again now. Checked queries are otherwise read once an hour."""
        actions.request_drafting(request.actor)

    def propose_suggestion(
        self,
        request: ApiRequest,
        suggestion_id: UUID,
        body: SuggestionChoice = SuggestionChoice(),  # noqa: B008
    ) -> Created[ProposalOut]:
        return ProposalOut.of(
            actions.propose_suggestion(
                request.actor,
                suggestion_id,
                alternative=body.alternative,
                edited=body.entry,
                reason=body.reason,
            )
        )

    def propose_suggestions(self, request: ApiRequest, body: SuggestionIds) -> Created[BatchOut]:
        """Propose suggestions as one batch, all or none. Conflicts are left out: propose each by itself."""
        return BatchOut.of(actions.propose_suggestions(request.actor, body.ids))

    def dismiss_suggestion(self, request: ApiRequest, suggestion_id: UUID) -> None:
        """For good."""
        actions.dismiss(request.actor, [suggestion_id])

    def show_suggested_numbers(self, request: ApiRequest, suggestion_id: UUID) -> list[Figure]:
        """Run a suggested metric, or each way of a disagreement, on the warehouse. Nothing is stored."""
        suggestion = queries.suggestion_with_id(request.actor, suggestion_id)
        self.end_transaction()
        return queries.figures_of(request.actor, suggestion)

    def list_gaps(self, request: ApiRequest) -> Page[Gap]:
        """What was asked and not found, grouped by meaning. An admin gets everyone's, others their own."""
        return self.page(gaps(request.actor))
