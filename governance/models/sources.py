from django.db import models
from django.utils import timezone

from governance.models.people import Team
from governance.models.workspaces import WorkspaceModel


class Source(WorkspaceModel):
    """A warehouse's name and who may see it. With no teams, every member may."""

    name = models.CharField(max_length=100)
    dialect = models.CharField(max_length=30)
    created_at = models.DateTimeField(default=timezone.now)
    teams: "models.ManyToManyField[Team, SourceGrant]" = models.ManyToManyField(
        Team, through="SourceGrant", related_name="sources"
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_source_per_name")]

    def __str__(self) -> str:
        return self.name


class SourceGrant(WorkspaceModel):
    source = models.ForeignKey(Source, models.CASCADE, related_name="grants")
    # Protected, since losing its last grant would open a source to everyone.
    team = models.ForeignKey(Team, models.PROTECT, related_name="grants")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "source", "team"], name="one_grant")]
