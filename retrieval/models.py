from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from pgvector.django import VectorField

from governance.models import Member, Revision, Source, WorkspaceModel


class IndexStamp(WorkspaceModel):
    """Changes whenever what may be served does, so that each process knows when its arrays are stale."""

    # Random, not counted: a process may have seen a value in a transaction that was then rolled back.
    value = models.UUIDField(default=uuid4)
    entries = models.UUIDField(null=True, blank=True, help_text="The value when an entry last changed.")
    history = models.JSONField(
        default=list, help_text="The last values of `entries`, each with the entries that changed after it."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_stamp")]


class SearchRow(WorkspaceModel):
    """The vector of an approved revision. Its words need no row: they are read from the revision."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="search_rows")
    model = models.CharField(max_length=300)
    vector = VectorField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "revision", "model"], name="one_search_row")
        ]


class TextVector(WorkspaceModel):
    """The vector of a table, a name or a word, found by the text's hash. Sources and snapshots share them."""

    model = models.CharField(max_length=300)
    digest = models.UUIDField()
    vector = VectorField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "model", "digest"], name="one_text_vector")
        ]


class StoredSegment(WorkspaceModel):
    """A source's tables as the ranker's arrays. It can always be built again."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="+")
    snapshot = models.UUIDField(
        null=True, blank=True, help_text="With the generation: what it was built from."
    )
    generation = models.BigIntegerField()
    format = models.PositiveIntegerField()
    model = models.CharField(max_length=300, blank=True)
    has_all_vectors = models.BooleanField()
    stamp = models.UUIDField(default=uuid4, help_text="New whenever the row changes.")
    arrays = models.BinaryField()


class TestQuestion(WorkspaceModel):
    """A question that people wrote down, with what it should and should not retrieve."""

    __test__ = False  # not for pytest to collect

    question = models.TextField()
    expected_entries = ArrayField(models.TextField(), default=list, blank=True)
    expected_tables = models.JSONField(default=list, blank=True)
    unwanted_entries = ArrayField(models.TextField(), default=list, blank=True)
    unwanted_tables = models.JSONField(default=list, blank=True)
    unanswerable = models.BooleanField(default=False)
    sql = models.TextField(blank=True, help_text="The right query, for evaluating an agent.")
    source = models.ForeignKey(Source, models.SET_NULL, null=True, blank=True, related_name="+")
    source_ids = ArrayField(
        models.UUIDField(), default=list, help_text="Every source that a reader must be able to see."
    )
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.question


class EvaluationRun(WorkspaceModel):
    """The totals of one evaluation, kept for the trend."""

    created_at = models.DateTimeField(default=timezone.now)
    member = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    source_ids = ArrayField(models.UUIDField(), default=list, help_text="The sources that it could see.")
    totals = models.JSONField()
    failures = models.JSONField(default=dict, help_text="By question id: the keys and tables at fault.")
    passes = ArrayField(models.TextField(), default=list, help_text="Fingerprints of the questions passed.")
    unseen_source_ids = ArrayField(models.UUIDField(), default=list, help_text="Those hidden from it.")

    class Meta:
        indexes = [models.Index(fields=["workspace", "-created_at"])]
