"""Reading an environment's catalog. It is read for each request, since any build can change it."""

from dataclasses import dataclass

from django.db import connection as database

from common.errors import UnavailableError
from governance.access import Actor, acting
from governance.queries import source_named
from governance.security import encryption
from querying.environments.catalogs import EnvironmentTables, schemas_to_read
from querying.queue import query_slot
from schema_recall.environments.mapping import patterns
from schema_recall.environments.queries import environment_named
from schema_recall.queries import address_of, catalog_of
from schema_recall.queries.connections import allowed_address
from sql_analysis.normalization import normalize_catalog
from warehouses import Address, SchemaFilter, WarehouseError, scan


@dataclass(frozen=True)
class OpenEnvironment:
    address: Address
    tables: EnvironmentTables

    @property
    def name(self) -> str:
        return self.tables.name


def open_environment(actor: Actor, source_name: str, name: str) -> OpenEnvironment:
    """Return the environment as it is now. Call it outside any transaction."""
    with acting(actor):
        source = source_named(actor, source_name)
        environment, production = environment_named(source, name), catalog_of(source)
        own, sealed = address_of(source), environment.sealed_url
        address = allowed_address(encryption.decrypt(sealed)) if sealed else own
    if not database.in_atomic_block:
        database.close()  # back to the pool, for other requests
    wanted = SchemaFilter(patterns(schemas_to_read(production, environment.schemas)))
    seconds = environment.connection.query_seconds
    try:
        with query_slot(actor, source, seconds):
            scanned = normalize_catalog(scan(address, source.name, wanted, seconds).catalog)
    except WarehouseError as error:
        why = str(error) if actor.is_admin else "An admin who tries it is told why."
        raise UnavailableError(f"The environment {name} could not be read. {why}") from error
    tables = EnvironmentTables(name, production, scanned, environment.schemas, address.shares_names_with(own))
    return OpenEnvironment(address, tables)
