from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from governance.models import Member, Proposal, Source, WorkspaceModel
from schema_recall.usage.log_entries import SkippedQueries, SkipReason
from suggestions.drafting.drafts import SuggestionEvidence

PLACES = 3  # that are kept for each reason for skipping


class QueryLog(WorkspaceModel):
    """One log that someone sent, and what became of its queries. It holds none of their text."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200, blank=True)
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    suggest = models.BooleanField(default=False)
    is_read = models.BooleanField(default=False, help_text="Nothing of it waits for a worker.")
    queries = models.PositiveIntegerField()
    used = models.PositiveIntegerField(default=0)
    skips = models.JSONField(default=dict, help_text="By reason: how many queries, and where the first are.")
    shapes = models.JSONField(default=dict, help_text="The calls that it added to each shape, by its digest.")

    def __str__(self) -> str:
        return self.name or "Unnamed log"

    @property
    def reasons(self) -> list[SkippedQueries]:
        found = (
            SkippedQueries(code=name.lower().replace("_", "-"), message=SkipReason[name].value, **skip)
            for name, skip in self.skips.items()
        )
        return sorted(found, key=lambda each: (-each.queries, each.code))

    @property
    def skipped(self) -> int:
        return sum(skip["queries"] for skip in self.skips.values())

    @property
    def pending(self) -> int:
        return self.queries - self.used - self.skipped

    def skip(self, reason: SkipReason, queries: int, place: str = "") -> None:
        skip = self.skips.setdefault(reason.name, {"queries": 0, "places": []})
        skip["queries"] += queries
        if place and len(skip["places"]) < PLACES:
            skip["places"].append(place)


class WaitingQueries(WorkspaceModel):
    """Part of a log, until a worker has read it. It is encrypted, and backups leave it out."""

    log = models.ForeignKey(QueryLog, models.CASCADE, related_name="waiting")
    is_for_outlines = models.BooleanField(help_text="Otherwise it is still to be counted.")
    sealed = models.TextField()

    class Meta:
        verbose_name_plural = "waiting queries"


class LoggedQuery(WorkspaceModel):
    """The outline that some logged queries share. Unlike a `QueryShape`, it keeps values."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)
    outline = models.TextField(help_text="JSON.")
    logged = models.BigIntegerField(default=0, help_text="Times sent in a log.")
    in_history = models.BigIntegerField(default=0, help_text="Times by the warehouse's own count.")
    by_log = models.JSONField(default=dict, help_text="The part of `logged` from each log, by its id.")
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "logged queries"
        constraints = [models.UniqueConstraint(fields=["workspace", "source", "digest"], name="one_outline")]


class Suggestion(WorkspaceModel):
    """An open draft. Each drafting of its source rewrites or removes it, and keeps its id if it stays."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    type = models.CharField(max_length=20)
    fingerprints = ArrayField(models.CharField(max_length=32))
    entry = models.JSONField(help_text="As a proposal takes it.")
    stated_evidence = models.JSONField()
    governs = models.BigIntegerField(help_text="How many of the known queries it would apply to.")
    position = models.PositiveIntegerField(help_text="Among its source's, best first.")
    wording = models.JSONField(default=dict, help_text="A language model's title and body.")

    def __str__(self) -> str:
        return str(self.entry["title"])

    @cached_property
    def evidence(self) -> SuggestionEvidence:
        return SuggestionEvidence.model_validate(self.stated_evidence)


class ClosedSuggestion(WorkspaceModel):
    """Keeps a suggestion from coming back, and holds none of its text."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    fingerprints = ArrayField(models.CharField(max_length=32))
    proposal = models.ForeignKey(
        Proposal, models.CASCADE, null=True, blank=True, related_name="+", help_text="None if dismissed."
    )
