from uuid import UUID

from pydantic import BaseModel, Field

from governance.content import Name
from governance.queries import proposal_with_id
from governance.receipts.queries import receipts, receipts_using
from groundbook.api.adapter import Page
from groundbook.api.knowledge_schemas import Draft, Version
from groundbook.api.pagination import Paging
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from groundbook.web.second_process import second_process
from retrieval import queries
from retrieval.browsing import BrowsedItem, BrowseFilter, browse
from retrieval.queries import JoinPaths, TableDescription
from retrieval.receipts.opening import AskedQuestion, OpenedReceipt, Serving, receipt
from retrieval.review.previews import Preview, before_and_after
from retrieval.review.similar import SimilarEntry, similar_entries
from retrieval.schemas import Context, ContextRequest, Question


class ServingFilter(BaseModel):
    version: Version | None = None


class TableQuery(Paging):
    table: Name = Field(description="As a query would name it, such as sales.orders.")


class ContextViewSet(WorkspaceViewSet):
    tag = "Context"
    opens_own_transaction = ("get_context",)

    def get_context(self, request: ApiRequest, body: ContextRequest) -> Context:
        """The entries, tables and joins that one question needs: cited, within a token budget."""
        return second_process.build_context(request.actor, body)

    def browse(self, request: ApiRequest, query: BrowseFilter) -> Page[BrowsedItem]:
        """The tables and entries that you may see, with a line about each."""
        return self.page(browse(request.actor, query))

    def list_receipts(self, request: ApiRequest) -> Page[AskedQuestion]:
        """Your own, newest first; an admin gets everyone's."""
        rows = receipts(request.actor).defer("trace", "compressed_trace")
        return [AskedQuestion.of(row, question=row.question) for row in self.page(rows)]

    def read_receipt(self, request: ApiRequest, receipt_id: UUID) -> OpenedReceipt:
        """What a context held and why, who approved it, and the SQL that was checked against it."""
        return receipt(request.actor, receipt_id)

    def list_answers_that_used(self, request: ApiRequest, key: str, query: ServingFilter) -> Page[Serving]:
        """Whom to warn after a fix. For the entry's owner, and for reviewers."""
        return [
            Serving.of_version(each) for each in self.page(receipts_using(request.actor, key, query.version))
        ]

    def find_similar_entries(self, request: ApiRequest, body: Draft) -> list[SimilarEntry]:
        """Live entries that share a name with this draft, or say nearly the same. Nothing is saved."""
        return similar_entries(request.actor, body.content)

    def preview_proposal(
        self, request: ApiRequest, proposal_id: UUID, question: Question | None = None
    ) -> Preview:
        """What an agent receives today, and would receive once the proposal is approved."""
        return before_and_after(request.actor, proposal_with_id(request.actor, proposal_id), question or "")

    def describe_table(self, request: ApiRequest, name: str, query: TableQuery) -> TableDescription:
        return queries.describe_table(
            request.actor, name, query.table, offset=query.offset, limit=query.limit
        )

    def find_join_path(self, request: ApiRequest, name: str, start: Name, end: Name) -> JoinPaths:
        return queries.join_path(request.actor, name, start, end)
