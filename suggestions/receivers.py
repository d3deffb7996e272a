"""Keeping the suggestions in step with the apps below."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.dispatch import receiver

from governance.access import Actor
from governance.job_queue import enqueue
from governance.models import Publication, Source
from governance.signals import erasing, published
from schema_recall.signals import log_cleared, protection_widened, source_changed, suggesting_from
from suggestions.actions import outlines
from suggestions.actions.outlines import draft_afresh, forget_sensitive_outlines
from suggestions.models import LoggedQuery, QueryLog, Suggestion
from suggestions.queries import DRAFT_JOB


@receiver(suggesting_from)
def read_history(*, actor: Actor, source: Source, are_new: bool, **history: Any) -> None:
    found = outlines.read_outlines(actor, source, history["catalog"], history["counted"])
    outlines.keep_outlines(actor, source, found, are_new=are_new)


@receiver(log_cleared)
def forget_logs(*, actor: Actor, source: Source, **_: Any) -> None:
    QueryLog.objects.filter(source=source).delete()
    outlines.forget_outlines(actor, source)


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
    drafted = Suggestion.objects.filter(
        source=OuterRef("id"), type__in=("metric", "disagreement", "conflict")
    )
    touched = Source.objects.filter(
        Exists(logged) | Exists(drafted) | Q(id__in=joined), id__in={each.source_id for each in revisions}
    )
    for source_id in touched.exclude(id__in=marked).values_list("id", flat=True):
        enqueue(actor, DRAFT_JOB, source_id)


@receiver(erasing)
def forget_checked_queries(*, actor: Actor, **_: Any) -> None:
    """Erasing an entry blanks the checked queries that it shaped, which suggestions may quote.

    A conflict quotes the approved metric's key and filters.
    """
    quoting = Suggestion.objects.filter(
        Q(stated_evidence__origins__has_key="checked-query") | Q(type="conflict"), workspace=actor.workspace
    )
    for source in Source.objects.filter(id__in=quoting.values("source")):
        draft_afresh(actor, source)
