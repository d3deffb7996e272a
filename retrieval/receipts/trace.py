"""What a receipt keeps of an answer: names, versions and scores, and of text only the caller's own."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from matching.subjects import turns_continued
from retrieval.entries.ranking import Reason
from retrieval.index.search_index import SearchIndex
from retrieval.schemas import ContextRequest, NoticeCode
from retrieval.search.pipeline import Answer
from retrieval.search.restating import Restated
from sql_analysis.catalog import TableName
from sql_analysis.join import Cardinality, Evidence

_MOST_UNSERVED = 20


class TracedSource(BaseModel):
    id: UUID
    name: str
    snapshot: UUID | None
    snapshot_number: int | None = Field(None, description="Read from the snapshot, while that is kept.")
    snapshot_taken_at: datetime | None = None
    generation: int = Field(description="Of the descriptions, values and usage beside the snapshot.")
    served: bool = Field(description="False if its tables were only considered.")


class TracedTable(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    source: str
    database: str = ""
    schema_: str = Field("", alias="schema")
    name: str
    columns: list[str] = Field([], description="Those that were served.")
    served: bool
    reason: Literal["matched", "bridge"] = "matched"
    score: float
    signals: dict[str, float]

    def __str__(self) -> str:
        return str(TableName(self.database, self.schema_, self.name))


class TracedJoin(BaseModel):
    sources: list[str]
    condition: str
    cardinality: Cardinality
    evidence: Evidence


class TracedEntry(BaseModel):
    revision: UUID
    key: str
    kind: str
    version: int
    title: str = Field("", description="Read from the revision when the receipt is opened.")
    erased: bool = False
    owner: str | None
    approved_by: str
    approved_at: datetime
    basis: str = Field(description="`reviewed`, `imported`, `self-approved` or `overridden`.")
    served: bool
    reason: Reason
    score: float | None = Field(description="None for an entry that only came along.")
    signals: dict[str, float] = Field(description="What each signal added to its log-odds.")


class TracedNotice(BaseModel):
    code: NoticeCode
    key: str | None = None


class Wording(BaseModel):
    """What was searched for beside the question. It is erased whenever the question is."""

    history: list[str] = Field([], description="The earlier questions that it continues.")
    restatement: str = Field("", description="By the installation's language model.")
    terms: list[str] = []
    unmatched_terms: list[str] = []
    tables: list[str] = []
    entries: list[str] = []


class Trace(BaseModel):
    wording: Wording = Wording()
    token_budget: int
    tokens: int
    milliseconds: int
    model: str = ""
    confidence: float = 0
    sources: list[TracedSource] = []
    tables: list[TracedTable] = []
    joins: list[TracedJoin] = []
    entries: list[TracedEntry] = []
    memories: list[UUID] = []
    notices: list[TracedNotice] = []


def trace_of(
    request: ContextRequest,
    restated: Restated,
    result: Answer,
    index: SearchIndex | None,
    *,
    milliseconds: int,
) -> Trace:
    selection, findings = result.packed.selection, result.findings
    wording = Wording(
        history=turns_continued(request.question, request.history),
        restatement=restated.question,
        terms=list(restated.request.terms),
        unmatched_terms=list(findings.unmatched_terms),
        tables=list(request.tables),
        entries=list(request.entries),
    )
    return Trace(
        wording=wording,
        token_budget=request.token_budget,
        tokens=result.packed.tokens,
        milliseconds=milliseconds,
        model=index.model if index else "",
        confidence=round(findings.ranking.confidence, 3),
        sources=_sources(result, index) if index else [],
        tables=_tables(result),
        joins=[
            TracedJoin(
                sources=sorted({join.left.source, join.right.source}),
                condition=join.condition,
                cardinality=join.cardinality,
                evidence=join.evidence,
            )
            for join in selection.joins
        ],
        entries=_entries(result),
        memories=[memory.id for memory in selection.memories],
        notices=[TracedNotice(code=notice.code, key=notice.key) for notice in selection.notices],
    )


def _sources(result: Answer, index: SearchIndex) -> list[TracedSource]:
    selection, findings = result.packed.selection, result.findings
    documents = [findings.entries.scored[entry.key].document for entry in selection.cited]
    served = {table.source for table in selection.tables} | {
        ref.source for document in documents for ref in document.tables
    }
    names = (served | {table.source for table in findings.ranking.tables}) & index.sources.keys()
    versions = [index.sources[name].data.version for name in sorted(names)]
    return [
        TracedSource(
            id=each.id,
            name=each.name,
            snapshot=each.snapshot_id,
            generation=each.generation,
            served=each.name in served,
        )
        for each in versions
    ]


def _tables(result: Answer) -> list[TracedTable]:
    served = {
        table.ref: [column.name for column in table.columns] for table in result.packed.selection.tables
    }
    return [
        TracedTable(
            source=ranked.source,
            database=ranked.table.database,
            schema=ranked.table.schema,
            name=ranked.table.name,
            columns=served.get(ranked.ref, []),
            served=ranked.ref in served,
            reason="bridge" if ranked.is_bridge else "matched",
            score=round(ranked.score, 4),
            signals=_rounded(ranked.signals),
        )
        for ranked in result.findings.ranking.tables
    ]


def _entries(result: Answer) -> list[TracedEntry]:
    found = result.findings.entries
    served = [entry.key for entry in result.packed.selection.cited]
    traced = []
    for key in (*served, *[key for key in found.scored if key not in served][:_MOST_UNSERVED]):
        entry = found.scored[key]
        document, citation = entry.document, found.citations[entry.document.revision_id]
        traced.append(
            TracedEntry(
                revision=document.revision_id,
                key=key,
                kind=document.content.kind,
                version=document.version,
                owner=citation.owner,
                approved_by=citation.approved_by,
                approved_at=citation.approved_at,
                basis=citation.basis,
                served=key in served,
                reason=entry.reason,
                score=round(entry.score, 4) if entry.signals else None,
                signals=_rounded(entry.signals),
            )
        )
    return traced


def _rounded(signals: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in signals.items()}
