from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from common.errors import TooLargeError
from governance.access import Actor
from governance.database.prepared import prepared
from governance.models import Source
from governance.receipts.erasing import may_keep_question, may_keep_sql
from governance.receipts.models import CheckedSql, Receipt
from governance.receipts.queries import open_receipt

MAX_CHECKED_SQL = 200
_DELETE_AT_ONCE = 5_000


@prepared()
def write_receipt(
    actor: Actor,
    *,
    question: str,
    as_of: datetime | None,
    status: str,
    trace: Mapping[str, Any],
    revision_ids: Sequence[UUID],
    passed_over_ids: Sequence[UUID] = (),
    compressed_trace: bytes = b"",
) -> Receipt:
    if not may_keep_question(actor):
        question, trace = "", {name: part for name, part in trace.items() if name != "wording"}
    return Receipt.objects.create(
        workspace=actor.workspace,
        member=actor.member,
        on_behalf_of=actor.on_behalf_of,
        agent=actor.agent,
        workflow=actor.workflow,
        question=question,
        as_of=as_of,
        status=status,
        trace=trace,
        compressed_trace=compressed_trace,
        revision_ids=list(revision_ids),
        passed_over_ids=list(passed_over_ids),
    )


def attach_sql(
    actor: Actor,
    receipt_id: UUID,
    *,
    source: Source,
    sql: str,
    ok: bool,
    rules: Sequence[str],
    provenance: Sequence[Mapping[str, object]] = (),
    environment: str = "",
) -> CheckedSql:
    """Keep a checked query with the context that it was written from."""
    receipt = open_receipt(actor, receipt_id)
    if receipt.checked_sql.count() >= MAX_CHECKED_SQL:
        raise TooLargeError(f"A receipt takes {MAX_CHECKED_SQL} checked queries. Ask for a new context.")
    if not may_keep_sql(actor, receipt_id):
        sql, provenance = "", ()
    return CheckedSql.objects.create(
        workspace=actor.workspace,
        receipt=receipt,
        source=source,
        environment=environment,
        sql=sql,
        ok=ok,
        rules=list(rules),
        provenance=list(provenance),
    )


def note_run(checked: CheckedSql, run_by: str, row_count: int | None) -> None:
    CheckedSql.objects.filter(id=checked.id).update(run_by=run_by, row_count=row_count)


def delete_receipts(actor: Actor, before: datetime) -> int:
    """Delete some of the receipts from before then, and say how many. Repeat until it is none."""
    old = Receipt.objects.filter(workspace=actor.workspace, created_at__lt=before)
    ids = list(old.values_list("id", flat=True)[:_DELETE_AT_ONCE])
    Receipt.objects.filter(id__in=ids).only("id").delete()
    return len(ids)
