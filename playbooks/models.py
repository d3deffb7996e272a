from django.db import models
from django.utils import timezone

from governance.models import Entry, Member, Revision, WorkspaceModel


class Outcome(WorkspaceModel):
    """How one use of a playbook went. It belongs to the entry, so it outlives the version that was used."""

    entry = models.ForeignKey(
        Entry, models.CASCADE, related_name="outcomes", help_text="Whose record it is in."
    )
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+", help_text="What was followed.")
    success = models.BooleanField()
    circumstances = models.TextField(blank=True)
    receipt = models.UUIDField(null=True, blank=True)  # no foreign key: receipts are not kept as long
    reporter = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    agent = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "revision", "receipt"], name="one_outcome_per_answer"
            )
        ]
