"""Sources as an admin sees them: their connections, syncs and changes."""

from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.fields import CharField
from django.db.models.functions import Cast
from sqlalchemy import URL

from governance import secrets
from governance.access import Actor
from governance.background import pending_jobs
from governance.errors import ConflictError, NotFoundError
from governance.models import Source
from schema_recall.connectors import Address, Reach
from schema_recall.drift.renames import Renames
from schema_recall.models import Connection, SchemaChange
from schema_recall.signals import asking_sensitive
from schema_recall.sql import ColumnName

SYNC_JOB = "sync-source"


def sources(actor: Actor) -> QuerySet[Any]:
    """Each with its `snapshot_number`, `table_count`, `changed_at` and whether it is `syncing`."""
    running = pending_jobs(actor).filter(name=SYNC_JOB, subject=Cast(OuterRef("id"), CharField()))
    return (
        Source.objects.filter(workspace=actor.workspace)
        .select_related("state", "connection")
        .prefetch_related("teams")
        .annotate(
            snapshot_number=F("state__snapshot__number"),
            table_count=F("state__snapshot__table_count"),
            changed_at=F("state__snapshot__created_at"),
            syncing=Exists(running),
        )
        .order_by("name")
    )


def source_overview(actor: Actor, name: str) -> Any:
    """One row of `sources`."""
    source = sources(actor).filter(name=name).first()
    if source is None:
        raise NotFoundError(f"There is no source named {name!r}.")
    return source


def changes_of(source: Source) -> QuerySet[SchemaChange]:
    """Newest first, and within a snapshot those that hit an entry first."""
    return (
        source.changes.select_related("snapshot")
        .defer("snapshot__structure", "snapshot__views")
        .alias(harmless=Q(withheld=[], flagged=[], healed=[]))
        .order_by("-snapshot__number", "harmless", "table", "column", "kind")
    )


def connection_of(source: Source) -> Connection:
    found = Connection.objects.filter(source=source).first()
    if found is None:
        raise ConflictError(f"{source.name} has no connection to its warehouse.")
    return found


def address_of(source: Source) -> Address:
    """For `connectors.run_query`. Checked each time, since the operator's limits may have changed."""
    return Address.parse(secrets.decrypt(connection_of(source).sealed_url), reach())


def reach() -> Reach:
    own = connection.settings_dict
    place = {"host": str(own["HOST"] or own["OPTIONS"].get("host", "")), "port": str(own["PORT"] or 5432)}
    own_url = URL.create("postgresql", database=own["NAME"], query=place)
    return Reach(tuple(settings.SOURCE_FILES), tuple(settings.SOURCE_HOSTS), own_url)


def sensitive_columns(actor: Actor, source: Source) -> frozenset[ColumnName]:
    answers = asking_sensitive.send(Source, actor=actor, source=source)
    marked = frozenset(column for _, columns in answers for column in columns)
    # A renamed column stays protected while the entry that marks it awaits its repair.
    return marked.union(map(Renames(source).follow, marked)) if marked else marked
