from django.db import models

from governance.models import WorkspaceModel
from schema_recall.models import Connection


class Environment(WorkspaceModel):
    """Another place where a source's tables are built. Its catalog is never stored."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="environments")
    name = models.CharField(max_length=100)
    sealed_url = models.TextField()  # empty if it follows the source's connection
    shown_url = models.TextField(help_text="Without its secrets.")
    schemas = models.JSONField(default=dict, help_text="From the source's names to this environment's.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "connection", "name"], name="one_environment_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        """Its address, without secrets."""
        return self.shown_url or self.connection.shown_url

    @property
    def mapping(self) -> list[tuple[str, str]]:
        return sorted(self.schemas.items())


class EnvironmentSchema(WorkspaceModel):
    """An environment's schema in the source's own database. Syncs leave it out until it is dropped."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+")
    name = models.TextField(help_text="In folded case.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "connection", "name"], name="one_environment_schema")
        ]

    def __str__(self) -> str:
        return self.name
