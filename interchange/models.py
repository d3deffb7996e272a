import re
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

from governance.models import Entry, Member, Proposal, Revision, WorkspaceModel


class OriginChoices(WorkspaceModel):
    """What people chose when they imported an origin, and did without, for its later imports."""

    origin = models.CharField(max_length=200)
    columns = models.JSONField(default=dict, help_text="The field that each header stands for.")
    excluded = ArrayField(models.TextField(), default=list, help_text="Keys that are left out.")
    accepted = ArrayField(models.TextField(), default=list, help_text="Places of lost access filters.")
    skipped = ArrayField(models.TextField(), default=list, help_text="Keys that the last import did without.")

    class Meta:
        verbose_name_plural = "origin choices"
        constraints = [models.UniqueConstraint(fields=["workspace", "origin"], name="one_choice_per_origin")]

    def __str__(self) -> str:
        return self.origin


class ImportedEntry(WorkspaceModel):
    """What one origin, such as a dbt project or a glossary file, last said about an entry."""

    origin = models.CharField(max_length=200)
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+")
    said = models.JSONField(help_text="The fields that the file stated: the base of the next merge.")
    based_on = models.TextField(blank=True, help_text="The exported version that the file named.")
    proposal = models.ForeignKey(
        Proposal, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The latest it led to."
    )
    dropped = models.BooleanField(default=False, help_text="The file no longer holds it.")
    contested = models.JSONField(default=dict, help_text="The file's values where a conflict kept the base.")
    file = models.TextField(blank=True)
    commit = models.CharField(max_length=100, blank=True)
    has_had_commit = models.BooleanField(default=False, help_text="The file is kept in version control.")
    failure = models.TextField(blank=True, help_text="Why the file's latest version could not be imported.")
    withholds = models.ForeignKey(
        Revision, models.SET_NULL, null=True, blank=True, related_name="+", help_text="What that outdated."
    )
    withheld_by = models.ForeignKey(Member, models.SET_NULL, null=True, blank=True, related_name="+")
    guards = ArrayField(models.TextField(), default=list, help_text="Of a rule: the metrics that need it.")

    class Meta:
        verbose_name_plural = "imported entries"
        constraints = [
            models.UniqueConstraint(fields=["workspace", "origin", "entry"], name="one_import_per_origin")
        ]

    def __str__(self) -> str:
        return f"{self.entry.key} from {self.origin}"

    @property
    def stated(self) -> dict[str, Any]:
        """Return the fields of the file's latest version that could be read."""
        return {**self.said, **self.contested}

    @property
    def is_copy(self) -> bool:
        """Tell whether the file is an export outside git, which brings edits but is no source of truth."""
        return bool(self.based_on) and not self.has_had_commit

    @property
    def is_followed(self) -> bool:
        return not (self.dropped or self.is_copy)

    @property
    def is_leaving(self) -> bool:
        """Tell whether the file dropped the entry, and no reviewer has decided on retiring it."""
        return self.dropped and not self.is_copy and self.proposal is not None and not self.is_decided

    @property
    def is_decided(self) -> bool:
        decided = (Proposal.State.APPROVED, Proposal.State.REJECTED)
        return self.proposal is not None and self.proposal.state in decided

    @property
    def awaits_review(self) -> bool:
        return self.proposal is not None and self.proposal.is_open

    @property
    def short_commit(self) -> str:
        return re.sub(r"^([0-9a-f]{10})[0-9a-f]+", r"\1", self.commit)
