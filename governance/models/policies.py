from django.db import models

from governance.models.people import Team
from governance.models.workspaces import WorkspaceModel


class KindPolicy(WorkspaceModel):
    """How a workspace reviews one kind of entry, where that differs from the default."""

    kind = models.CharField(max_length=30)
    reserved_for = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")
    approvals = models.PositiveSmallIntegerField(default=1)
    review_days = models.PositiveSmallIntegerField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "kind"], name="one_policy_per_kind")]
