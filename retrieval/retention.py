"""Deleting receipts past the workspace's retention period, and the snapshots that only they needed."""

from datetime import timedelta

from django.db.models import Min
from django.utils import timezone
from schema_recall.actions import delete_snapshots

from governance.access import Actor, acting
from governance.receipts.actions import delete_receipts
from governance.receipts.models import Receipt
from retrieval.models import EvaluationRun


def apply_retention(actor: Actor) -> None:
    cutoff = timezone.now() - timedelta(days=actor.workspace.receipt_days)
    while True:
        with acting(actor):
            if not delete_receipts(actor, before=cutoff):
                break
    with acting(actor):
        EvaluationRun.objects.filter(workspace=actor.workspace, created_at__lt=cutoff).delete()
        # A recent receipt for an earlier time names the snapshots of that time.
        earliest = Receipt.objects.filter(workspace=actor.workspace).aggregate(at=Min("as_of"))["at"]
        delete_snapshots(actor, replaced_before=min(cutoff, earliest or cutoff))
