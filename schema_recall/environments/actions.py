"""Adding and removing environments."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from django.db import transaction
from pydantic import Field

from common.errors import InvalidError
from governance import audit
from governance.access import Actor
from governance.content import Name
from governance.models import Role, Source
from governance.queries import source_named
from governance.security import encryption
from governance.security.names import require_plain_name
from schema_recall.actions.snapshots import lock_state, store_snapshot
from schema_recall.drift.affected_entries import uses_of
from schema_recall.environments.mapping import SchemaName, mapped
from schema_recall.environments.models import Environment, EnvironmentSchema
from schema_recall.environments.queries import environment_named
from schema_recall.queries import address_of, annotations_of, connection_of, own_catalog
from schema_recall.queries.connections import allowed_address
from sql_analysis.catalog import Catalog

if TYPE_CHECKING:
    from warehouses import Address

SchemaMapping = Annotated[
    dict[Name, Name],
    Field(
        max_length=500,
        description="From the source's names to this environment's, as `schema` or `database.schema`.",
    ),
]


@transaction.atomic
def set_environment(
    actor: Actor, source_name: str, name: str, url: str | None, schemas: Mapping[str, str]
) -> Environment:
    """Add or replace an environment. Without a URL, it follows the source's connection."""
    actor.require(Role.ADMIN)
    source = source_named(actor, source_name)
    lock_state(actor, source)
    connection, own, catalog = connection_of(source), address_of(source), own_catalog(source)
    address = own if url is None else allowed_address(url)
    if address.connector.dialect != source.dialect:
        raise InvalidError(f"{source.name} is a {source.dialect} warehouse, so its environments must be too.")
    if require_plain_name("An environment", name).casefold() == "production":
        raise InvalidError("The source's own connection is production. Give the environment another name.")
    if address.shares_names_with(own):
        schemas = schemas or _named_by_url(own, address, catalog)
        _keep_apart(actor, source, catalog, schemas, is_same_database=address.database == own.database)
    sealed, shown = ("", "") if url is None else (encryption.encrypt(url), str(address))
    values = {"sealed_url": sealed, "shown_url": shown, "schemas": dict(schemas)}
    environment, _ = Environment.objects.update_or_create(
        workspace=actor.workspace, connection=connection, name=name, defaults=values
    )
    audit.record(actor, "environment.saved", source=source, environment=name, schemas=dict(schemas))
    return environment


@transaction.atomic
def remove_environment(actor: Actor, source_name: str, name: str) -> None:
    actor.require(Role.ADMIN)
    source = source_named(actor, source_name)
    environment_named(source, name).delete()
    audit.record(actor, "environment.removed", source=source, environment=name)


def _named_by_url(own: "Address", address: "Address", catalog: Catalog) -> dict[str, str]:
    """Return the mapping that the URLs imply, where their databases are schemas, as in MySQL."""
    is_schema = any(table.schema.casefold() == own.database for table in catalog.tables)
    is_named = any(table.database.casefold() == own.database for table in catalog.tables)
    return {own.database: address.database} if is_schema and address.database and not is_named else {}


def _keep_apart(
    actor: Actor, source: Source, catalog: Catalog, schemas: Mapping[str, str], *, is_same_database: bool
) -> None:
    """Keep the environment's schemas out of the catalog of a source that is on the same server."""
    held = {SchemaName.of(table.full_name) for table in catalog.tables}
    if not is_same_database and any(each.database for each in held):
        return
    pairs = [(SchemaName.parse(ours), SchemaName.parse(theirs)) for ours, theirs in schemas.items()]
    moved = {
        theirs for ours, theirs in pairs if not ours.covers(theirs) or (theirs.database and not ours.database)
    }
    if not moved or (held and not any(mapped(each, schemas) in moved for each in held)):
        known = ", ".join(sorted(filter(None, map(str, held)))[:10])
        raise InvalidError(
            f"That is {source.name}'s own database, so queries would read production. Give another address"
            + (f", or map one of these schemas to the environment's own: {known}." if known else ".")
        )
    EnvironmentSchema.objects.bulk_create(
        (
            EnvironmentSchema(workspace=actor.workspace, connection=connection_of(source), name=str(each))
            for each in moved
        ),
        ignore_conflicts=True,
    )
    if synced := {each for each in held if any(theirs.covers(each) for theirs in moved)}:
        _require_copies(actor, source, catalog, schemas, synced)
        kept = tuple(table for table in catalog.tables if SchemaName.of(table.full_name) not in synced)
        store_snapshot(actor, source, replace(catalog, tables=kept), "connection")


def _require_copies(
    actor: Actor, source: Source, catalog: Catalog, schemas: Mapping[str, str], synced: Collection[SchemaName]
) -> None:
    """Refuse unless these are schemas that a sync only happened to find before the environment was added."""
    used = {SchemaName.of(each.table) for each in uses_of(actor, source)}
    used |= {SchemaName.of(each.table) for each in annotations_of(source)}
    copied = {
        SchemaName.of(copy.full_name)
        for table in catalog.tables
        if (theirs := mapped(SchemaName.of(table.full_name), schemas))
        for copy in catalog.alike(table.name)
        if copy is not table and theirs.covers(SchemaName.of(copy.full_name))
    }
    for schema in sorted(synced):
        if schema in used or schema not in copied or mapped(schema, schemas):
            raise InvalidError(
                f"{schema} is one of {source.name}'s own schemas, so queries would read production. "
                "Give the environment a schema of its own."
            )
