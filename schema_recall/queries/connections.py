"""Sources as an admin sees them: their connections, syncs and changes."""

from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.fields import CharField
from django.db.models.functions import Cast

from common.errors import ConflictError, ForbiddenError, NotFoundError
from governance.access import Actor
from governance.job_queue import pending_jobs
from governance.models import Role, Source
from governance.security import encryption
from schema_recall.drift.marks import covered_by
from schema_recall.hooks import marked_columns
from schema_recall.models import AnnotationSet, Connection, SchemaChange, TeamCredentials
from schema_recall.queries.catalogs import catalog_of, lineage_of
from sql_analysis import ColumnName

if TYPE_CHECKING:
    from warehouses import Address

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


def address_of(source: Source) -> "Address":
    """Return the connection's address. It is checked each time, since the operator's limits can change."""
    return allowed_address(encryption.decrypt(connection_of(source).sealed_url))


def team_credentials(actor: Actor, source: Source) -> QuerySet[TeamCredentials]:
    actor.require_reader(Role.ADMIN)
    return _team_credentials(source)


def query_account(actor: Actor, source: Source) -> tuple["Address", str]:
    """Where the actor's queries run, and the team whose account that is, if any."""
    own, accounts, person = address_of(source), _team_credentials(source), actor.person
    if person and (theirs := accounts.filter(team__seats__member=person).first()):
        address = allowed_address(encryption.decrypt(theirs.sealed_url))
        if address.place != own.place:
            raise ConflictError(f"{source.name} has moved. An admin must renew {theirs.team}'s credentials.")
        return address, theirs.team.name
    # The connection's own account often sees everything, so leaving a team must not lead to it.
    if actor.limited_by and accounts.exists():
        raise ForbiddenError(
            f"Queries of {source.name} run under teams' own accounts, and {person} is in none of those teams."
        )
    return own, ""


def _team_credentials(source: Source) -> QuerySet[TeamCredentials]:
    return (
        TeamCredentials.objects.filter(connection__source=source)
        .select_related("team")
        .order_by("team__name")
    )


def allowed_address(url: str) -> "Address":
    from warehouses import Address, AddressPolicy  # SQLAlchemy would slow every command's start

    own = connection.settings_dict
    database = (str(own["HOST"] or own["OPTIONS"].get("host", "")), int(own["PORT"] or 5432), own["NAME"])
    return Address.parse(
        url, AddressPolicy(tuple(settings.SOURCE_FILES), tuple(settings.SOURCE_HOSTS), database)
    )


def sensitive_columns(actor: Actor, source: Source) -> frozenset[ColumnName]:
    """Return every table and column that a mark protects. An empty column name stands for a whole table."""
    # The caller's source may predate a sync.
    current = (
        Source.objects.select_related("state")
        .annotate(has_lineage=_has_lineage())
        .filter(id=source.id)
        .first()
    )
    marks = marked_columns(actor, source)
    if not (current and (marks or current.has_lineage)):
        return frozenset()
    return covered_by(marks, current, catalog_of(current), partial(lineage_of, current))


def protected_in_projects(actor: Actor) -> dict[UUID, frozenset[ColumnName]]:
    """Return the sensitive columns of each source whose marks follow a project's models, by its id."""
    found = Source.objects.filter(_has_lineage(), workspace=actor.workspace)
    return {source.id: sensitive_columns(actor, source) for source in found}


def _has_lineage() -> Exists:
    return Exists(AnnotationSet.objects.filter(source=OuterRef("id")).exclude(lineage="[]"))
