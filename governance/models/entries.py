from datetime import datetime
from functools import cached_property

from django.contrib.postgres.constraints import ExclusionConstraint
from django.contrib.postgres.fields import ArrayField, DateTimeRangeField, RangeOperators
from django.db import models
from django.db.models import F, Func, Q
from django.utils import timezone

from governance.content import Content, schemas
from governance.models.people import Member, Team
from governance.models.sources import Source
from governance.models.workspaces import WorkspaceModel


class Entry(WorkspaceModel):
    """An identity and its owner. What it says is in its revisions."""

    kind = models.CharField(max_length=30)
    key = models.CharField(max_length=200)
    owner_member = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="entries")
    owner_team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="entries")
    created_at = models.DateTimeField(default=timezone.now)
    erased_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "entries"
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "key"], condition=Q(erased_at=None), name="one_entry_per_key"
            ),
            models.CheckConstraint(condition=Q(owner_member=None) | Q(owner_team=None), name="one_owner"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def owner(self) -> Member | Team | None:
        return self.owner_member or self.owner_team

    @property
    def owner_name(self) -> str | None:
        return self.owner.name if self.owner else None

    def set_owner(self, owner: Member | Team | None) -> None:
        self.owner_member = owner if isinstance(owner, Member) else None
        self.owner_team = owner if isinstance(owner, Team) else None


class Revision(WorkspaceModel):
    """One text of an entry. A trigger refuses every change but erasing it and widening `source_ids`."""

    COLUMNS = ("title", "body", "synonyms", "pinned", "importance", "valid_from", "expires_at", "review_by")

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="revisions")
    proposal = models.ForeignKey("Proposal", models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    title = models.CharField(max_length=500)
    body = models.TextField(blank=True)
    synonyms = ArrayField(models.TextField(), default=list, blank=True)
    source = models.ForeignKey(Source, models.PROTECT, null=True, blank=True, related_name="revisions")
    pinned = models.BooleanField(default=False)
    importance = models.PositiveSmallIntegerField(default=3)
    valid_from = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    review_by = models.DateTimeField(null=True, blank=True)
    payload = models.JSONField(default=dict, help_text="The content's other fields.")
    schema_version = models.PositiveSmallIntegerField()
    source_ids = ArrayField(
        models.UUIDField(), default=list, help_text="Every source that a reader must be able to see."
    )
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    agent = models.CharField(max_length=100, blank=True)
    agent_keeper = models.ForeignKey(
        Member, models.PROTECT, null=True, blank=True, related_name="+", help_text="Whose shared agent."
    )
    reason = models.TextField(blank=True)
    evidence = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    erased = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "entry", "number"], name="one_revision_per_number")
        ]

    def __str__(self) -> str:
        return f"{self.entry.key} v{self.number}"

    @cached_property
    def content(self) -> Content:
        """The typed content. Select `entry` and `source` with the revision to read it without queries."""
        return schemas[self.entry.kind].model_validate(
            {
                **self.payload,
                **{name: getattr(self, name) for name in self.COLUMNS},
                "kind": self.entry.kind,
                "key": self.entry.key,
                "source": self.source.name if self.source else None,
            }
        )


class Basis(models.TextChoices):
    """How a text was approved."""

    REVIEWED = "reviewed"
    IMPORTED = "imported"
    SELF_APPROVED = "self-approved"
    OVERRIDDEN = "overridden"


def not_ended(at: datetime) -> Q:
    """Rows whose period holds the moment, or is yet to begin."""
    return Q(ends_at=None) | Q(ends_at__gt=at)


def covering(at: datetime) -> Q:
    """Rows whose period, from `starts_at` to an optional `ends_at`, holds the moment."""
    return Q(starts_at__lte=at) & not_ended(at)


class Publication(WorkspaceModel):
    """Which revision is current from when until when. Written by approval, renewal and retirement."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="publications")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="publications")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True, blank=True, help_text="When it was replaced or retired.")
    expires_at = models.DateTimeField(null=True, blank=True)
    review_by = models.DateTimeField(null=True, blank=True)
    follows_schema = models.BooleanField(default=False, help_text="Due when its table changes, not by date.")
    approved_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    approved_at = models.DateTimeField()
    reviewed_at = models.DateTimeField(help_text="The approval, or the renewal that began this period.")
    basis = models.CharField(max_length=20, choices=Basis)
    divergence = models.TextField(blank=True, help_text="How it departs from the file that it comes from.")
    withheld_for = models.TextField(blank=True, help_text="Why an import withholds it, if one does.")

    class Meta:
        constraints = [
            ExclusionConstraint(
                name="one_current_value",
                expressions=[
                    ("workspace", RangeOperators.EQUAL),
                    ("entry", RangeOperators.EQUAL),
                    (
                        Func(
                            F("starts_at"),
                            F("ends_at"),
                            function="tstzrange",
                            output_field=DateTimeRangeField(),
                        ),
                        RangeOperators.OVERLAPS,
                    ),
                ],
            )
        ]

    @property
    def content(self) -> Content:
        """The revision's content with later transfers and renewals applied: where an edit starts."""
        written = self.revision.content
        return written.model_copy(
            update={
                "owner": self.entry.owner_name,
                "expires_at": self.expires_at,
                "review_by": written.review_by if written.review_by == self.review_by else None,
            }
        )

    def covers(self, at: datetime) -> bool:
        return self.starts_at <= at and (self.ends_at is None or at < self.ends_at)

    def is_overdue(self, at: datetime) -> bool:
        return self.review_by is not None and self.review_by <= at


class BrokenPeriod(WorkspaceModel):
    """When a publication is broken, and so withheld. Derived by `governance.entries.broken_periods`."""

    publication = models.ForeignKey(Publication, models.CASCADE, related_name="broken_periods")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField(null=True, blank=True)
    reason = models.TextField()

    class Meta:
        db_table = "governance_outage"


class Reference(WorkspaceModel):
    """A table, column or entry that a revision names. Derived from its content."""

    class RelationType(models.TextChoices):
        READS = "reads"
        BUILDS_ON = "builds_on"
        CORRECTS = "corrects"
        EXPLAINS = "explains"

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="references")
    relation = models.CharField(max_length=10, choices=RelationType)
    key = models.CharField(max_length=200, blank=True)
    source = models.ForeignKey(Source, models.PROTECT, null=True, blank=True, related_name="references")
    database = models.TextField(blank=True)
    schema = models.TextField(blank=True)
    table = models.TextField(blank=True)
    column = models.TextField(blank=True)
    missing = models.BooleanField(default=False, help_text="The current snapshot lacks it.")
    approved_type = models.TextField(
        blank=True,
        help_text="The column's type when a computed entry was approved. Set by the next snapshot.",
    )
    changed_type = models.TextField(blank=True, help_text="Its type now, if that alters the entry's meaning.")

    class Meta:
        indexes = [models.Index(fields=["workspace", "key"]), models.Index(fields=["source", "table"])]

    def __str__(self) -> str:
        return self.key or ".".join(filter(None, (self.database, self.schema, self.table, self.column)))
