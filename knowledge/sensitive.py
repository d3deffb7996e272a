"""Keeps the values of columns that the dictionary marks sensitive out of the catalog."""

from collections.abc import Iterable
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.dispatch import receiver
from django.utils import timezone

from governance.access import Actor
from governance.models import Publication, Reference, Source
from governance.queries import unended
from governance.signals import published
from schema_recall import hooks
from schema_recall.actions import forget_sensitive_values
from schema_recall.signals import protection_widened
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName


@hooks.marked_columns.implement
def marked_columns(actor: Actor, source: Source) -> list[hooks.SensitiveMark]:
    """An entry that is expired or broken still protects its column."""
    publications = unended(actor, timezone.now())
    approvals = publications.filter(revision=OuterRef("revision")).order_by("approved_at")
    marks = _marks(publications.values("revision")).filter(source=source)
    rows = marks.annotate(at=Subquery(approvals.values("approved_at")[:1])).values_list(
        "database", "schema", "table", "column", "revision__payload__column", "revision__entry", "at"
    )
    return [
        hooks.SensitiveMark(ColumnName(TableName(database, schema, table), column), entry_id, at)
        for database, schema, table, column, about, entry_id, at in rows
        if column or not about  # an entry about a column refers to its table too, which it does not mark
    ]


@receiver(published)
def forget_marked_values(*, actor: Actor, publications: Iterable[Publication], **_: Any) -> None:
    if revisions := [each.revision_id for each in publications if each.revision.payload.get("sensitive")]:
        for source in Source.objects.filter(id__in=_marks(revisions).values("source")):
            forget_sensitive_values(actor, source)


@receiver(protection_widened)
def forget_covered_values(*, actor: Actor, source: Source, **_: Any) -> None:
    forget_sensitive_values(actor, source)


def _marks(revisions: Any) -> QuerySet[Reference]:
    return Reference.objects.filter(revision__in=revisions, revision__payload__sensitive=True)
