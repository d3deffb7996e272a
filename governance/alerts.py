"""Telling owners. An alert shows in the console at once, and goes out in the next digest."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from governance.access import Actor
from governance.models import Alert


def tell_owners(actor: Actor, reason: Alert.Reason, messages: Mapping[UUID, str]) -> None:
    """Raise an alert for each entry id. One already raised gets the new message, and is not resent."""
    Alert.objects.bulk_create(
        (
            Alert(workspace=actor.workspace, entry_id=entry_id, reason=reason, message=message)
            for entry_id, message in messages.items()
        ),
        update_conflicts=True,
        unique_fields=["workspace", "entry", "reason"],
        update_fields=["message"],
    )


def set_alerts(actor: Actor, reason: Alert.Reason, messages: Mapping[UUID, str]) -> None:
    """Make these the workspace's only alerts for the reason."""
    Alert.objects.filter(workspace=actor.workspace, reason=reason).exclude(entry__in=messages).delete()
    tell_owners(actor, reason, messages)


def clear_alerts(entry_ids: Iterable[UUID], *reasons: Alert.Reason) -> None:
    """Drop the entries' alerts for these reasons, or for every reason."""
    Alert.objects.filter(entry__in=entry_ids, reason__in=reasons or Alert.Reason.values).delete()
