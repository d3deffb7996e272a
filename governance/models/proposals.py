from django.db import models
from django.utils import timezone

from governance.models.entries import Basis, Entry, Revision
from governance.models.people import Member
from governance.models.workspaces import WorkspaceModel


class Batch(WorkspaceModel):
    """Proposals that came in together and are reviewed together."""

    title = models.CharField(max_length=500)
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return self.title


class Proposal(WorkspaceModel):
    class Action(models.TextChoices):
        PUBLISH = "publish"
        RETIRE = "retire"

    class State(models.TextChoices):
        PENDING = "pending"
        CHANGES_REQUESTED = "changes-requested"
        APPROVED = "approved"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    OPEN = (State.PENDING, State.CHANGES_REQUESTED)

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="proposals")
    action = models.CharField(max_length=10, choices=Action, default=Action.PUBLISH)
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    base = models.ForeignKey(Revision, models.CASCADE, null=True, blank=True, related_name="+")
    head = models.ForeignKey(Revision, models.CASCADE, related_name="+")  # the base, when retiring
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, blank=True, related_name="proposals")
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="proposals")
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["workspace", "state"])]

    def __str__(self) -> str:
        return f"{self.get_action_display()} {self.head}"

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def retires(self) -> bool:
        return self.action == self.Action.RETIRE


class Decision(WorkspaceModel):
    """One person's verdict on one exact revision. Insert-only."""

    class Verdict(models.TextChoices):
        APPROVED = "approved"
        CHANGES_REQUESTED = "changes-requested"
        REJECTED = "rejected"

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="decisions")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="decisions")
    reviewer = models.ForeignKey(Member, models.PROTECT, related_name="+")
    verdict = models.CharField(max_length=20, choices=Verdict)
    basis = models.CharField(max_length=20, choices=Basis, default=Basis.REVIEWED)
    created_at = models.DateTimeField(default=timezone.now)


class Comment(WorkspaceModel):
    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="comments")
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    agent = models.CharField(max_length=100, blank=True)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
