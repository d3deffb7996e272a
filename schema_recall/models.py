from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from governance.access import Actor
from governance.models import Proposal, Source, Team, WorkspaceModel
from schema_recall.catalogs.changes import ChangeKind
from sql_analysis.catalog import TableName


class Snapshot(WorkspaceModel):
    """A source's structure from one moment until its next snapshot. A trigger refuses every update."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="snapshots")
    number = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    digest = models.CharField(max_length=64)
    table_count = models.PositiveIntegerField()
    structure = models.TextField(help_text="JSON; see schema_recall.catalogs.encoding.")
    views = models.TextField(help_text="JSON: what each view reads and joins.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "source", "number"], name="one_snapshot_per_number")
        ]

    def __str__(self) -> str:
        return f"snapshot {self.number}"


class SourceState(WorkspaceModel):
    """Which snapshot is current. Kept small, since every request for context reads it."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="state")
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, null=True, blank=True, related_name="+")
    generation = models.BigIntegerField(default=0, help_text="New whenever what sits beside it changes.")
    origin = models.CharField(max_length=200, blank=True, help_text="Where the catalog came from.")
    input_digest = models.CharField(max_length=64, blank=True, help_text="Of the last push or scan.")


class SourceDetails(WorkspaceModel):
    """What changes without a migration, and so sits beside the snapshots."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="+")
    described = models.TextField(default="[]", help_text="JSON: comments, estimates and given values.")
    sampled = models.TextField(default="[]", help_text="JSON: values read from the warehouse.")
    profile = models.TextField(default="{}", help_text="JSON; see schema_recall.profiles.facts.")
    left_behind = models.TextField(default="[]", help_text="JSON; see schema_recall.catalogs.left_behind.")
    value_index = models.BinaryField(default=b"", help_text="See schema_recall.profiles.values.")


class AnnotationSet(WorkspaceModel):
    """All that one origin, such as a dbt project, says about a source."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    origin = models.CharField(max_length=200)
    annotations = models.TextField(help_text="JSON.")
    lineage = models.TextField(default="[]", help_text="JSON; see schema_recall.catalogs.lineage.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "source", "origin"], name="one_set_per_origin")
        ]


class QueryShape(WorkspaceModel):
    """The tables, columns and joins that some logged queries share. Their text is not kept."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)
    footprint = models.TextField(help_text="JSON.")
    logged = models.BigIntegerField(default=0, help_text="Times sent in a log.")
    in_history = models.BigIntegerField(default=0, help_text="Times by the warehouse's own count.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "source", "digest"], name="one_shape")]


class Connection(WorkspaceModel):
    """How to reach a source's warehouse, and how the last sync went."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="connection")
    sealed_url = models.TextField()
    shown_url = models.TextField(help_text="Without its secrets.")
    schemas = ArrayField(models.TextField(), default=list, blank=True)
    exclude_schemas = ArrayField(models.TextField(), default=list, blank=True)
    sample_values = models.BooleanField(default=False)
    profile = models.BooleanField(default=False)
    read_history = models.BooleanField(default=False)
    suggest = models.BooleanField(default=False)
    sync_minutes = models.PositiveIntegerField(help_text="Between syncs; 0 for only when asked.")
    agent_queries = models.BooleanField(default=False)
    query_seconds = models.PositiveSmallIntegerField(default=30)
    max_query_cost = models.PositiveBigIntegerField(null=True, blank=True)
    allowed_functions = ArrayField(models.TextField(), default=list, blank=True)
    configured_at = models.DateTimeField(default=timezone.now)

    requested_at = models.DateTimeField(default=timezone.now)
    synced_at = models.DateTimeField(null=True, blank=True)
    sampled_at = models.DateTimeField(null=True, blank=True)
    history_until = models.DateTimeField(null=True, blank=True, help_text="Queries until then are counted.")
    stage = models.CharField(max_length=100, blank=True, help_text="What the running sync is doing.")
    error = models.TextField(blank=True)
    warnings = ArrayField(models.TextField(), default=list, blank=True)
    vanished = models.JSONField(default=list, help_text="Tables kept until a person confirms their loss.")

    def __str__(self) -> str:
        return self.shown_url

    @property
    def vanished_tables(self) -> list[TableName]:
        return [TableName(*name) for name in self.vanished]

    def error_for(self, actor: Actor) -> str:
        """A driver's message names hosts and accounts, which only admins are shown."""
        return (
            self.error if actor.is_admin or not self.error else "The last sync failed. An admin can see why."
        )

    def is_due(self, now: datetime) -> bool:
        return self.sync_minutes > 0 and self.requested_at + timedelta(minutes=self.sync_minutes) <= now


class TeamCredentials(WorkspaceModel):
    """The warehouse account under which a team's queries run."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="team_credentials")
    # Protected, since losing the last of them would let everyone use the connection's own account.
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    sealed_url = models.TextField()
    shown_url = models.TextField(help_text="Without its secrets.")

    class Meta:
        verbose_name_plural = "team credentials"
        constraints = [
            models.UniqueConstraint(fields=["workspace", "connection", "team"], name="one_account_per_team")
        ]

    def __str__(self) -> str:
        return self.shown_url


class SchemaChange(WorkspaceModel):
    """One difference between a snapshot and the one before it, named as it was before."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="changes")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="changes")
    kind = models.CharField(max_length=20, choices=[(kind.value, kind.value) for kind in ChangeKind])
    table = ArrayField(models.TextField(blank=True), size=3)
    column = models.TextField(blank=True)
    new_table = ArrayField(models.TextField(blank=True), size=3)
    new_column = models.TextField(blank=True)
    summary = models.TextField()
    withheld = ArrayField(models.UUIDField(), default=list, help_text="Entries that it broke.")
    flagged = ArrayField(models.UUIDField(), default=list, help_text="Entries that it made due for review.")
    healed = ArrayField(models.UUIDField(), default=list)

    def __str__(self) -> str:
        return self.summary


class Repair(WorkspaceModel):
    """Marks a proposal as drafted after a rename, so that it is withdrawn if the old name returns."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    proposal = models.OneToOneField(Proposal, models.CASCADE, related_name="repair")
