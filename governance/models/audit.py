from django.db import models
from django.utils import timezone

from governance.models.entries import Entry, Revision
from governance.models.people import Member
from governance.models.proposals import Proposal
from governance.models.workspaces import WorkspaceModel


class AuditEvent(WorkspaceModel):
    """Who did what. Insert-only, so it holds names and ids but no free text."""

    at = models.DateTimeField(default=timezone.now)
    verb = models.CharField(max_length=50)
    member = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    agent = models.CharField(max_length=100, blank=True)
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, blank=True, related_name="events")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, blank=True, related_name="+")
    proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, blank=True, related_name="events")
    source_id = models.UUIDField(null=True, blank=True)  # not a foreign key: the event outlives the source
    facts = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["workspace", "-at"])]

    def __str__(self) -> str:
        return self.verb

    @property
    def actor_name(self) -> str:
        person = self.member.name if self.member else "Groundbook"
        return f"{self.agent} for {person}" if self.agent else person

    @property
    def detail_text(self) -> str:
        return self.detail.text if hasattr(self, "detail") else ""


class AuditDetail(WorkspaceModel):
    """An event's free text, kept apart so that it can be erased."""

    event = models.OneToOneField(AuditEvent, models.CASCADE, related_name="detail")
    text = models.TextField()
