"""Erasing an entry from receipts, and from those that requests in flight have yet to write.

An erasure holds a lock alone. Whoever stores a caller's text shares that lock, and then looks whether an
erasure came first. So either the erasure finds the text, or the writer learns of the erasure.
"""

from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import F, Func, Q, Value
from django.dispatch import receiver

from governance.access import Actor
from governance.models import AuditDetail, Entry, Workspace
from governance.receipts.models import CheckedSql, Receipt
from governance.signals import erasing

_TELLING_TITLE = 8  # characters; a title such as "id" is in all sorts of questions


@receiver(erasing)
def erase_mentions(*, actor: Actor, entry: Entry, **_: Any) -> None:
    """Questions that led to an entry, and SQL written from it, may quote it."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_lock(actor)])
    Workspace.objects.filter(id=actor.workspace.id).update(erasures=F("erasures") + 1)
    actor.workspace.refresh_from_db(fields=["erasures"])
    receipts = Receipt.objects.filter(_mentions(entry), workspace=actor.workspace)
    CheckedSql.objects.filter(receipt__in=receipts).update(sql="", provenance=[])
    ids = [str(each) for each in receipts.filter(checked_sql__isnull=False).values_list("id", flat=True)]
    AuditDetail.objects.filter(workspace=actor.workspace, event__facts__receipt__in=ids).delete()
    receipts.update(question="", trace=Func("trace", Value("wording"), function="jsonb_delete"))


def may_keep_question(actor: Actor) -> bool:
    """Not if an entry was erased since the actor's workspace was read, or is being erased. It never waits.

    The entry's titles may be gone by now, so there is no telling whether the question quotes one.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT groundbook_hold_erasures(%s, %s)", [actor.workspace.id, _lock(actor)])
        return bool(cursor.fetchone()[0] == actor.workspace.erasures)


def may_keep_sql(actor: Actor, receipt_id: UUID) -> bool:
    """Not once the receipt's question is erased: the agent still has the context to write from."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock_shared(%s)", [_lock(actor)])
    return not Receipt.objects.filter(workspace=actor.workspace, id=receipt_id, question="").exists()


def _mentions(entry: Entry) -> Q:
    titles = dict(entry.revisions.values_list("id", "title"))
    named = [{"key": entry.key}]
    mentions = Q(revision_ids__overlap=list(titles)) | Q(passed_over_ids__overlap=list(titles))
    mentions |= Q(trace__entries__contains=named) | Q(trace__notices__contains=named)
    mentions |= Q(trace__wording__entries__contains=[entry.key])
    for title in set(titles.values()):
        if len(title) >= _TELLING_TITLE:
            mentions |= Q(question__icontains=title) | Q(trace__wording__icontains=title)
    return mentions


def _lock(actor: Actor) -> int:
    return int.from_bytes(actor.workspace.id.bytes[:8], signed=True)
