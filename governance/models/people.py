from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from governance.attributes import Attributes
from governance.models.workspaces import WorkspaceModel


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class Member(WorkspaceModel):
    """A removed member's row stays, because history names them."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    removed_at = models.DateTimeField(null=True, blank=True)
    links_ended_at = models.DateTimeField(
        null=True, blank=True, help_text="Links to join that were made before then no longer work."
    )
    attributes: "models.JSONField[Attributes]" = models.JSONField(
        default=dict, blank=True, help_text="What row policies filter by: a list of values for each name."
    )
    claimed_names: "models.JSONField[list[str]]" = models.JSONField(
        default=list, blank=True, help_text="The attributes that single sign-on decides, present or not."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return str(self.user.username)

    def has_role(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)


class Identity(models.Model):
    """Who an account's holder is at a single sign-on provider. Unlike an address, it is never reassigned."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_per_issuer"),
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class Team(WorkspaceModel):
    name = models.CharField(max_length=100)
    members: "models.ManyToManyField[Member, TeamSeat]" = models.ManyToManyField(
        Member, through="TeamSeat", related_name="teams"
    )

    class Meta:
        constraints = [models.UniqueConstraint("workspace", Lower("name"), name="one_team_per_name")]

    def __str__(self) -> str:
        return self.name


class TeamSeat(WorkspaceModel):
    team = models.ForeignKey(Team, models.CASCADE, related_name="seats")
    member = models.ForeignKey(Member, models.CASCADE, related_name="seats")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "team", "member"], name="one_seat")]


class Token(WorkspaceModel):
    """Only a lookup key and a keyed hash are stored. With `agent` set, it is an agent's token."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    lookup = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64)
    agent = models.CharField(max_length=100, blank=True)
    workflow = models.CharField(max_length=100, blank=True)
    read_only = models.BooleanField(default=False)
    shared = models.BooleanField(default=False, help_text="May act on behalf of other members.")
    oauth_host = models.TextField(blank=True, help_text="Where it was sent, if an agent got it by OAuth.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(agent="") | models.Q(shared=False, workflow=""),
                name="only_agents_share_or_have_workflows",
            )
        ]

    def is_valid(self, at: datetime) -> bool:
        ended = self.revoked_at or self.member.removed_at or (self.expires_at and self.expires_at <= at)
        return self.member.user.is_active and not ended
