from django.db import models
from django.utils import timezone

from governance.models import Revision
from governance.models.workspaces import WorkspaceModel


class RoutePins(WorkspaceModel):
    """Routes that one version of a metric keeps.

    Approval writes the first row. A request that needs a further route adds another, and the earliest stands.
    """

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="route_pins")
    routes = models.TextField(help_text="JSON; see knowledge.stored_routes.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "route pins"
