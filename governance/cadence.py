"""Flagging entries that time has caught up with. Serving never depends on this having run."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef

from governance.access import Actor, lock_knowledge
from governance.alerts import set_alerts
from governance.models import Alert
from governance.outages import broken_now
from governance.queries import current
from governance.receipts.queries import times_served
from governance.roster import Roster

EXPIRY_WARNING = timedelta(days=14)
OVERRIDE_SHOWN = timedelta(days=30)
UNUSED_AFTER = timedelta(days=180)
_REASONS = (
    Alert.Reason.EXPIRED,
    Alert.Reason.EXPIRING,
    Alert.Reason.OVERDUE,
    Alert.Reason.OWNERLESS,
    Alert.Reason.UNUSED,
)


def flag_stale_entries(actor: Actor, now: datetime) -> None:
    lock_knowledge(actor)
    roster = Roster(actor.workspace)
    messages: dict[Alert.Reason, dict[UUID, str]] = defaultdict(dict)
    idle = min(UNUSED_AFTER, timedelta(days=actor.workspace.receipt_days))  # older use has left no trace
    used = times_served(actor, since=now - idle)
    alerts = Alert.objects.filter(workspace=actor.workspace)
    alerts.filter(reason=Alert.Reason.OVERRIDDEN, created_at__lt=now - OVERRIDE_SHOWN).delete()
    told_of_change = alerts.filter(reason=Alert.Reason.SCHEMA_CHANGED, entry=OuterRef("entry"))
    publications = current(actor, now).select_related(None).select_related("entry")
    for publication in publications.annotate(
        source_ids=F("revision__source_ids"), is_told_of_change=Exists(told_of_change)
    ):
        for reason, message in _findings(publication, roster, now):
            messages[reason][publication.entry_id] = message
        if publication.starts_at < now - idle and publication.entry_id not in used:
            messages[Alert.Reason.UNUSED][publication.entry_id] = (
                f"No answer has used it for {idle.days} days."
            )
    for reason in _REASONS:
        set_alerts(actor, reason, messages[reason])
    set_alerts(actor, Alert.Reason.BROKEN, broken_now(actor, now))


def _findings(publication: Any, roster: Roster, now: datetime) -> Iterator[tuple[Alert.Reason, str]]:
    expires_at, replaced_at = publication.expires_at, publication.ends_at
    if expires_at and expires_at <= now:
        yield Alert.Reason.EXPIRED, f"It expired on {expires_at:%Y-%m-%d}. Renew it, or retire it."
    elif (
        expires_at and expires_at <= now + EXPIRY_WARNING and not (replaced_at and replaced_at <= expires_at)
    ):
        yield Alert.Reason.EXPIRING, f"It expires on {expires_at:%Y-%m-%d}, unless it is renewed."
    elif publication.is_overdue(now) and not publication.is_told_of_change:
        yield Alert.Reason.OVERDUE, f"Its review was due on {publication.review_by:%Y-%m-%d}."
    if not roster.able_owners(publication.entry, publication.source_ids):
        yield (
            Alert.Reason.OWNERLESS,
            "No member who could review it owns it. Transfer it to a person or a team.",
        )
