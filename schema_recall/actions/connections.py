"""Connecting a source to its warehouse."""

from dataclasses import replace

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from common.errors import ConflictError, InvalidError
from governance import audit
from governance.access import Actor, acting
from governance.actions import add_source
from governance.content import Name
from governance.job_queue import enqueue, pending_jobs
from governance.models import Role, Source
from governance.queries import source_named, team_named
from governance.security import encryption
from schema_recall.actions.profiling import store_profile
from schema_recall.actions.snapshots import CatalogResult, announce_change, lock_state, store_snapshot
from schema_recall.drift.missing_tables import warn_of_vanished
from schema_recall.models import Connection, SourceDetails, SourceState, TeamCredentials
from schema_recall.profiles.facts import SourceProfile
from schema_recall.queries import address_of, connection_of, own_catalog
from schema_recall.queries.connections import SYNC_JOB, allowed_address

CHECK_SECONDS = 15


class SyncOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    schemas: list[Name] = Field([], max_length=500, description="Read only these; * is a wildcard.")
    exclude_schemas: list[Name] = Field([], max_length=500)
    sample_values: bool = Field(False, description="Keep the values of text columns that have few.")
    profile: bool = Field(False, description="Read some rows of each table for its grain, joins and names.")
    read_history: bool = Field(False, description="Learn from the warehouse's own query history.")
    suggest: bool = Field(False, description="Draft entries from that history. This keeps queries' text.")
    sync_minutes: int | None = Field(
        None,
        ge=0,
        le=525_600,
        description="Between syncs; 0 for only when asked. By default 60, or a day if syncs are billed.",
    )
    agent_queries: bool = Field(False, description="Let members and their agents run checked queries.")
    query_seconds: int = Field(30, ge=1, le=600, description="After this long, a query is cancelled.")
    max_query_cost: int | None = Field(
        None, ge=1, le=10**18, description="PostgreSQL's planner cost, MySQL's rows or BigQuery's bytes."
    )
    allowed_functions: list[Name] = Field([], max_length=200, description="Beside the built-in list.")


@transaction.atomic
def connect_source(actor: Actor, name: str, url: str | None, options: SyncOptions | None = None) -> Source:
    """Create or reconnect a source, and ask for a sync. Without a URL, the stored one stays."""
    actor.require(Role.ADMIN)
    options = options or SyncOptions()
    if url is None:
        url = encryption.decrypt(connection_of(source_named(actor, name)).sealed_url)
    address = allowed_address(url)
    if (options.sample_values or options.profile) and not address.connector.can_sample:
        raise InvalidError(
            f"Values are not sampled in {address.connector.dialect}: no read of it is bounded."
        )
    if options.suggest and not options.read_history:
        raise InvalidError("Entries are suggested from the query history, so turn on reading it too.")
    if options.sync_minutes is None:
        options = options.model_copy(update={"sync_minutes": address.connector.sync_minutes})
    source = add_source(actor, name, address.connector.dialect)
    state = lock_state(actor, source)
    values = {
        "sealed_url": encryption.encrypt(url),
        "shown_url": str(address),
        "configured_at": timezone.now(),
        "history_until": None,
    }
    source.connection, _ = Connection.objects.update_or_create(
        workspace=actor.workspace, source=source, defaults=values | options.model_dump()
    )
    samples = SourceDetails.objects.filter(source=source).exclude(sampled="[]")
    if not options.sample_values and samples.update(sampled="[]"):
        announce_change(actor, state)
    if not options.profile:
        store_profile(actor, state, SourceProfile(), {})
    audit.record(actor, "source.connected", source=source, **options.model_dump())
    request_sync(actor, name)
    return source


def check_connection(actor: Actor, name: str, url: str | None) -> None:
    """Sign in, to the stored URL if none is given, and save nothing. Call it outside any transaction."""
    from warehouses import probe  # SQLAlchemy would slow every command's start

    actor.require(Role.ADMIN)
    with acting(actor):
        address = address_of(source_named(actor, name)) if url is None else allowed_address(url)
    probe(address, CHECK_SECONDS)


@transaction.atomic
def disconnect_source(actor: Actor, name: str) -> None:
    """Forget the credentials. The catalog stays as it is."""
    actor.require(Role.ADMIN)
    source = source_named(actor, name)
    store_profile(actor, lock_state(actor, source), SourceProfile(), {})  # nothing would keep it true
    connection_of(source).delete()
    SourceState.objects.filter(source=source).update(input_digest="")  # a later scan starts afresh
    warn_of_vanished(actor, source, ())
    audit.record(actor, "source.disconnected", source=source)


@transaction.atomic
def set_team_credentials(actor: Actor, name: str, team_name: str, url: str) -> TeamCredentials:
    actor.require(Role.ADMIN)
    source, team, address = source_named(actor, name), team_named(actor, team_name), allowed_address(url)
    if address.place != address_of(source).place:
        raise InvalidError(f"Give the same address as that of {name}'s connection, with another account.")
    credentials, _ = TeamCredentials.objects.update_or_create(
        workspace=actor.workspace,
        connection=connection_of(source),
        team=team,
        defaults={"sealed_url": encryption.encrypt(url), "shown_url": str(address)},
    )
    audit.record(actor, "source.credentials-set", source=source, team=team.name)
    return credentials


@transaction.atomic
def remove_team_credentials(actor: Actor, name: str, team_name: str) -> None:
    actor.require(Role.ADMIN)
    source, team = source_named(actor, name), team_named(actor, team_name)
    if TeamCredentials.objects.filter(connection__source=source, team=team).delete()[0]:
        audit.record(actor, "source.credentials-removed", source=source, team=team.name)


@transaction.atomic
def request_sync(actor: Actor, name: str) -> None:
    actor.require(Role.EDITOR)
    source = source_named(actor, name)
    Connection.objects.filter(id=connection_of(source).id).update(
        requested_at=timezone.now(), sampled_at=None
    )
    enqueue(actor, SYNC_JOB, source.id)


@transaction.atomic
def request_due_syncs(actor: Actor) -> None:
    now = timezone.now()
    running = set(pending_jobs(actor).filter(name=SYNC_JOB).values_list("subject", flat=True))
    for connection in Connection.objects.filter(workspace=actor.workspace):
        if connection.is_due(now) and str(connection.source_id) not in running:
            Connection.objects.filter(id=connection.id).update(requested_at=now)
            enqueue(actor, SYNC_JOB, connection.source_id)


@transaction.atomic
def confirm_loss(actor: Actor, name: str, count: int) -> CatalogResult:
    """Agree that the vanished tables are gone. `count` is how many the person was shown."""
    actor.require_person(Role.ADMIN)
    source = source_named(actor, name)
    lock_state(actor, source)
    connection = connection_of(source)
    vanished = set(connection.vanished_tables)
    if not vanished or len(vanished) != count:
        raise ConflictError(
            f"{len(vanished)} tables of {name} now await confirmation, not {count}. Look again."
        )
    connection.vanished = []
    connection.save(update_fields=["vanished"])
    warn_of_vanished(actor, source, ())
    audit.record(actor, "source.loss-confirmed", source=source, tables=count)
    current = own_catalog(source)
    remaining = tuple(table for table in current.tables if table.full_name not in vanished)
    return store_snapshot(actor, source, replace(current, tables=remaining), "connection")
