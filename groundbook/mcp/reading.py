"""The reading tools whose replies are briefer than the API's, because a model pays for every token."""

from uuid import UUID

from django.utils import timezone
from pydantic import BaseModel, Field

from governance.access import Actor
from governance.content import Key, Moment, Name
from governance.entries.lookup import Lookup
from governance.queries import live_version
from groundbook.api.knowledge_schemas import Input
from groundbook.web.second_process import second_process
from knowledge.groupings import GroupingFinder
from playbooks.queries import track_records
from retrieval import browsing, queries
from retrieval.browsing import BrowsedItem, BrowseFilter
from retrieval.schemas import ContextColumn, ContextJoin, ContextRequest, Status
from schema_recall.queries import values
from schema_recall.queries.values import StoredValue, ValueSearch

_ENTRY_PAGE = 20_000  # characters
_MOST_GROUPINGS = 50
_MAX_OFFSET = 10_000_000


class ContextReply(BaseModel):
    receipt: UUID
    status: Status
    unmatched_terms: list[str] = []
    text: str


def get_context(actor: Actor, request: ContextRequest) -> ContextReply:
    context = second_process.build_context(actor, request)
    return ContextReply(
        receipt=context.id, status=context.status, unmatched_terms=context.unmatched_terms, text=context.text
    )


class BrowseRequest(BrowseFilter, Input):
    offset: int = Field(0, ge=0, le=_MAX_OFFSET)
    limit: int = Field(40, ge=1, le=200)


class BrowsePage(BaseModel):
    items: list[BrowsedItem]
    count: int
    next_offset: int | None


def browse(actor: Actor, request: BrowseRequest) -> BrowsePage:
    found, end = browsing.browse(actor, request), request.offset + request.limit
    return BrowsePage(
        items=found[request.offset : end], count=len(found), next_offset=end if end < len(found) else None
    )


class ValuesRequest(ValueSearch):
    source: Name


class ValuesReply(BaseModel):
    items: list[StoredValue]


def find_values(actor: Actor, request: ValuesRequest) -> ValuesReply:
    return ValuesReply(items=values.find_values(actor, request.source, request.query))


class TableRequest(Input):
    source: Name
    table: Name
    offset: int = Field(0, ge=0, le=_MAX_OFFSET)
    limit: int = Field(50, ge=1, le=500)


class TablePage(BaseModel):
    """The same window is laid over the columns, the joins and the entries."""

    table: str
    description: str = ""
    columns: list[ContextColumn]
    joins: list[str]
    entries: list[str]
    next_offset: int | None


def describe_table(actor: Actor, request: TableRequest) -> TablePage:
    found = queries.describe_table(
        actor, request.source, request.table, offset=request.offset, limit=request.limit
    )
    window = slice(request.offset, request.offset + request.limit)
    longest = max(found.column_count, len(found.joins), len(found.entries))
    key = f"Primary key: {', '.join(found.primary_key)}" if found.primary_key else ""
    return TablePage(
        table=found.table.sql_name,
        description="\n".join(filter(None, (found.table.description, *found.table.remarks, key))),
        columns=found.table.columns,
        joins=[_in_words(join) for join in found.joins[window]],
        entries=found.entries[window],
        next_offset=window.stop if window.stop < longest else None,
    )


class PathRequest(Input):
    source: Name
    start: Name
    end: Name


class Paths(BaseModel):
    outcome: str
    paths: list[list[str]]
    effects: list[str]


def find_join_path(actor: Actor, request: PathRequest) -> Paths:
    found = queries.join_path(actor, request.source, request.start, request.end)
    return Paths(
        outcome=found.outcome,
        paths=[[_in_words(join) for join in path] for path in found.paths],
        effects=[effect.explanation for effect in found.effects],
    )


class EntryRequest(Input):
    key: Key
    as_of: Moment | None = None
    offset: int = Field(0, ge=0, le=_MAX_OFFSET)


class EntryPage(BaseModel):
    citation: str
    content: str = Field(description="Its fields as JSON text, from the offset on.")
    groupings: str | None = Field(description="What a metric can be grouped and filtered by.")
    track_record: str | None
    next_offset: int | None


def read_entry(actor: Actor, request: EntryRequest) -> EntryPage:
    served = live_version(actor, request.key, request.as_of)
    content = served.content.model_dump_json(exclude_defaults=True)
    record, end = track_records(actor, [served.entry_id]).get(served.entry_id), request.offset + _ENTRY_PAGE
    groupings = GroupingFinder(Lookup(actor, request.as_of)).of(served.content)
    citation = (
        f"{served.entry.kind} {request.key} v{served.revision.number}, "
        f"{served.basis} by {served.approved_by.name} on {served.approved_at:%Y-%m-%d}"
    ) + (f", {served.divergence}" if served.divergence else "")
    return EntryPage(
        citation=citation
        + (", overdue for review" if served.is_overdue(request.as_of or timezone.now()) else ""),
        content=content[request.offset : end],
        groupings=groupings.in_words(_MOST_GROUPINGS) or None,
        track_record=record.summary if record else None,
        next_offset=end if end < len(content) else None,
    )


def _in_words(join: ContextJoin) -> str:
    apart = f"; from {join.left.source} to {join.right.source}, so query each apart" * join.crosses_sources
    return f"{join.condition} ({join.cardinality}, {join.evidence}{apart})"
