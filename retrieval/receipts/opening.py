"""Opening a receipt, under today's permissions."""

from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field

from governance.access import Actor
from governance.models import Entry, Revision, Source
from governance.queries import approvers
from governance.receipts.models import Receipt
from governance.receipts.queries import open_receipt
from querying.schemas import Provenance
from retrieval.receipts.storage import stored_trace
from retrieval.receipts.trace import Trace, TracedEntry, TracedSource, TracedTable
from schema_recall.models import Snapshot


class CheckedQuery(BaseModel):
    source: str
    environment: str | None = Field(description="Null for production.")
    sql: str
    ok: bool
    rules: list[str]
    provenance: Provenance
    checked_at: datetime
    run_by: str | None = Field(description="Null if it was not sent to the warehouse.")
    row_count: int | None = Field(description="How many rows came back. The rows are never kept.")


class ReceiptSummary(BaseModel):
    id: UUID
    created_at: datetime
    status: str
    member: str | None
    on_behalf_of: str | None
    agent: str
    workflow: str
    as_of: datetime | None

    @classmethod
    def of(cls, receipt: Receipt, **more: object) -> Self:
        names = {"member": receipt.member, "on_behalf_of": receipt.on_behalf_of}
        plain = ("id", "created_at", "status", "agent", "workflow", "as_of")
        fields = {name: getattr(receipt, name) for name in plain}
        return cls.model_validate(fields | {key: who and who.name for key, who in names.items()} | more)


class AskedQuestion(ReceiptSummary):
    question: str = Field(description="Blank once an entry that it asked about is erased.")


class Serving(ReceiptSummary):
    """An answer that held one version of an entry. The question stays with its asker."""

    version: int

    @classmethod
    def of_version(cls, receipt: Receipt) -> Self:
        return cls.of(receipt, version=receipt.version)  # type: ignore[attr-defined]  # `receipts_using` adds it


class OpenedEntry(TracedEntry):
    approvers: list[str] = Field(description="Everyone who approved it. `approved_by` is the last of them.")


class OpenedReceipt(Trace, AskedQuestion):
    """`sources`, `tables` and `entries` are what the context held."""

    entries: list[OpenedEntry] = []  # type: ignore[assignment]
    tables_passed_over: list[TracedTable]
    entries_passed_over: list[OpenedEntry]
    checked_sql: list[CheckedQuery]


def receipt(actor: Actor, receipt_id: UUID) -> OpenedReceipt:
    row = open_receipt(actor, receipt_id)
    revisions = Revision.objects.filter(
        workspace=actor.workspace, id__in=row.revision_ids + row.passed_over_ids
    )
    trace = stored_trace(row, dict(revisions.values_list("id", "entry__key")))
    sources = _visible_sources(actor, trace.sources)
    names = {source.name for source in sources}
    tables = [table for table in trace.tables if table.source in names]
    entries = _visible_entries(actor, trace.entries)
    noticed = Entry.objects.filter(workspace=actor.workspace, key__in=[each.key for each in trace.notices])
    keys = {None, *noticed.filter(revisions__isnull=False).values_list("key", flat=True)}
    shown = {
        "sources": [source for source in sources if source.served],
        "tables": [table for table in tables if table.served],
        "tables_passed_over": [table for table in tables if not table.served],
        "joins": [join for join in trace.joins if names.issuperset(join.sources)],
        "entries": [entry for entry in entries if entry.served],
        "entries_passed_over": [entry for entry in entries if not entry.served],
        "notices": [notice for notice in trace.notices if notice.key in keys],
        "checked_sql": [
            CheckedQuery(
                source=each.source.name,
                environment=each.environment or None,
                sql=each.sql,
                ok=each.ok,
                rules=each.rules,
                provenance=each.provenance,
                checked_at=each.created_at,
                run_by=each.run_by or None,
                row_count=each.row_count,
            )
            for each in row.checked_sql.select_related("source").order_by("created_at")
        ],
    }
    return OpenedReceipt.of(row, question=row.question, **dict(trace) | shown)


def _visible_sources(actor: Actor, sources: list[TracedSource]) -> list[TracedSource]:
    visible = set(Source.objects.filter(workspace=actor.workspace).values_list("id", flat=True))
    snapshots = Snapshot.objects.filter(workspace=actor.workspace, id__in=[each.snapshot for each in sources])
    kept = {
        source_id: {"snapshot_number": number, "snapshot_taken_at": taken_at}
        for source_id, number, taken_at in snapshots.values_list("source", "number", "created_at")
    }
    return [source.model_copy(update=kept.get(source.id)) for source in sources if source.id in visible]


def _visible_entries(actor: Actor, entries: list[TracedEntry]) -> list[OpenedEntry]:
    found = Revision.objects.filter(workspace=actor.workspace, id__in=[entry.revision for entry in entries])
    today = {row.pop("id"): row for row in map(dict, found.values("id", "title", "erased"))}
    approved = approvers(actor, [entry.revision for entry in entries if entry.revision in today])
    return [
        OpenedEntry(**dict(entry) | today[entry.revision], approvers=approved[entry.revision])
        for entry in entries
        if entry.revision in today
    ]
