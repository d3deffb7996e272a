from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from governance.models.entries import Entry
from governance.models.people import Member
from governance.models.workspaces import WorkspaceModel


class Alert(WorkspaceModel):
    """Something that an entry's owner should know. It is deleted once it no longer holds."""

    class Reason(models.TextChoices):
        BROKEN = "broken"
        EXPIRED = "expired"
        EXPIRING = "expiring"
        OVERDUE = "overdue"
        SCHEMA_CHANGED = "schema-changed"
        CALENDAR_CHANGED = "calendar-changed"
        RULE_CHANGED = "rule-changed"
        DIVERGED = "diverged"
        RECHECK = "recheck"
        OVERRIDDEN = "overridden"
        OWNERLESS = "ownerless"
        UNUSED = "unused"

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="alerts")
    reason = models.CharField(max_length=20, choices=Reason)
    message = models.TextField()
    source_ids = ArrayField(models.UUIDField(), default=list)  # every source that its reader must see
    former_owners = ArrayField(models.UUIDField(), default=list)  # members who are told too
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "entry", "reason"], name="one_alert_per_reason")
        ]


class Delivery(WorkspaceModel):
    """That a member was sent an item, so that no digest repeats it."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    channel = models.CharField(max_length=10)
    item = models.CharField(max_length=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "member", "channel", "item"], name="one_delivery")
        ]


class Webhook(WorkspaceModel):
    """Where the workspace's digests are posted. The URL is encrypted too: Slack's is a credential."""

    host = models.TextField()
    url = models.TextField()
    secret = models.TextField()
    tried_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True, help_text="Why the last post failed, if it did.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_webhook")]
