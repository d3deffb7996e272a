from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from governance.models import Member, Source, WorkspaceModel


class Receipt(WorkspaceModel):
    """One answer. It points at the versions that it held and copies none of their text."""

    created_at = models.DateTimeField(default=timezone.now)
    member = models.ForeignKey(
        Member, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    on_behalf_of = models.ForeignKey(
        Member, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    agent = models.CharField(max_length=100, blank=True)
    workflow = models.CharField(max_length=100, blank=True)
    question = models.TextField(blank=True, help_text="Blank once an entry that it asked about is erased.")
    as_of = models.DateTimeField(null=True, blank=True)
    status = models.CharField(max_length=20)
    trace = models.JSONField(help_text="Names, ids and scores of what was considered and served.")
    compressed_trace = models.BinaryField(
        default=bytes, help_text="The rest of the trace. Empty if `trace` has it all."
    )
    # Arrays, since a row and its index entries for each version would take ten times the space.
    revision_ids = ArrayField(
        models.UUIDField(), default=list, help_text="The versions that it held, best first."
    )
    passed_over_ids = ArrayField(models.UUIDField(), default=list, help_text="Those that it only considered.")

    class Meta:
        indexes = [models.Index(fields=["workspace", "-created_at"])]

    def __str__(self) -> str:
        return str(self.id)

    @property
    def asker(self) -> Member | None:
        return self.on_behalf_of or self.member


class CheckedSql(WorkspaceModel):
    """A query that was written from a context, and checked against its receipt."""

    receipt = models.ForeignKey(Receipt, models.CASCADE, related_name="checked_sql")
    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    environment = models.CharField(
        max_length=100, blank=True, db_default="", help_text="Blank for production."
    )
    created_at = models.DateTimeField(default=timezone.now)
    sql = models.TextField(blank=True, help_text="Blank once an entry that shaped it is erased.")
    ok = models.BooleanField()
    rules = ArrayField(models.TextField(), default=list, help_text="The rules of its findings.")
    provenance = models.JSONField(default=list, help_text="The origin of each column of its result.")
    run_by = models.TextField(blank=True, help_text="Blank if it was only checked.")
    row_count = models.PositiveIntegerField(null=True, blank=True, help_text="Null unless rows came back.")
