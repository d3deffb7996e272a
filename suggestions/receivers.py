"""Keeping the suggestions in step with the apps below."""

from collections.abc import Iterable
from typing import Any, Literal

from django.db.models import Exists, OuterRef, Q
from django.dispatch import receiver

from governance.access import Actor
from governance.job_queue import enqueue
from governance.models import Publication, Source
from governance.signals import erasing, published
from schema_recall.signals import log_cleared, protection_widened, source_changed, suggesting_from
from suggestions.actions.logs import draft_afresh, forget_outlines, forget_sensitive_outlines, keep_outlines
from suggestions.models import LoggedQuery, Suggestion
from suggestions.queries import DRAFT_JOB


@receiver(suggesting_from)
def read_queries(*, actor: Actor, source: Source, is_history: bool, **log: Any) -> None:
    field: Literal["logged", "in_history"] = "in_history" if is_history else "logged"
    keep_outlines(actor, source, log["catalog"], log["counted"], field, are_new=log["are_new"])


@receiver(log_cleared)
def forget_log(*, actor: Actor, source: Source, **_: Any) -> None:
    forget_outlines(actor, source)


@receiver(source_changed)
def draft_for_changed_source(*, actor: Actor, source: Source, **_: Any) -> None:
    enqueue(actor, DRAFT_JOB, source.id)


@receiver(protection_widened)
def forget_covered_outlines(*, actor: Actor, source: Source, **_: Any) -> None:
    forget_sensitive_outlines(actor, source)


@receiver(published)
def follow_approvals(*, actor: Actor, publications: Iterable[Publication], **_: Any) -> None:
    """A sensitive column's values must go. A join, metric or rule can make a draft sound, or unsound."""
    revisions = [each.revision for each in publications if each.revision.source_id]
    marked = {each.source_id for each in revisions if each.payload.get("sensitive")}
    for source in Source.objects.filter(id__in=marked):
        forget_sensitive_outlines(actor, source)
    joined = {each.source_id for each in revisions if each.payload.get("to_table")}
    logged = LoggedQuery.objects.filter(source=OuterRef("id"))
    touched = Source.objects.filter(
        Exists(logged) | Q(id__in=joined), id__in={each.source_id for each in revisions}
    )
    for source_id in touched.exclude(id__in=marked).values_list("id", flat=True):
        enqueue(actor, DRAFT_JOB, source_id)


@receiver(erasing)
def forget_checked_queries(*, actor: Actor, **_: Any) -> None:
    """Erasing an entry blanks the checked queries that it shaped, which suggestions may quote."""
    quoting = Suggestion.objects.filter(
        workspace=actor.workspace, stated_evidence__origins__has_key="checked-query"
    )
    for source in Source.objects.filter(id__in=quoting.values("source")):
        draft_afresh(actor, source)
