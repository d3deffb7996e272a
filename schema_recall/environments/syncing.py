"""Keeping environments' schemas out of a sync of their source."""

from dataclasses import replace

from schema_recall.environments.mapping import SchemaName, patterns
from schema_recall.environments.models import Environment, EnvironmentSchema
from schema_recall.models import Connection
from sql_analysis.catalog import TableName
from warehouses import Scan, SchemaFilter


def schemas_to_scan(connection: Connection, schemas: SchemaFilter) -> SchemaFilter:
    """Leave out those that environments use. A removed one's are scanned, to see whether they are gone."""
    in_use = (each for each in _in_use(connection) & _held(connection) if not each.database)
    return replace(schemas, exclude=(*schemas.exclude, *patterns(in_use)))


def without_environments(connection: Connection, found: Scan) -> Scan:
    """Return the scan less environments' tables."""
    held = _held(connection)

    def is_own(table: TableName) -> bool:
        return not any(each.covers(SchemaName.of(table)) for each in held)

    tables = tuple(table for table in found.catalog.tables if is_own(table.full_name))
    return Scan(replace(found.catalog, tables=tables), frozenset(filter(is_own, found.unread)))


def forget_dropped_schemas(connection: Connection, found: Scan) -> None:
    """Forget a removed environment's schemas once they are gone, or the connection asks for them by name."""
    seen = {SchemaName.of(name) for name in (*found.catalog.by_name, *found.unread)}
    wanted = set(map(SchemaName.parse, connection.schemas))
    unused = _held(connection) - _in_use(connection)
    gone = (each for each in unused if each in wanted or not any(map(each.covers, seen)))
    EnvironmentSchema.objects.filter(connection=connection, name__in=list(map(str, gone))).delete()


def _held(connection: Connection) -> set[SchemaName]:
    names = EnvironmentSchema.objects.filter(connection=connection).values_list("name", flat=True)
    return set(map(SchemaName.parse, names))


def _in_use(connection: Connection) -> set[SchemaName]:
    mappings = Environment.objects.filter(connection=connection).values_list("schemas", flat=True)
    return {SchemaName.parse(theirs) for schemas in mappings for theirs in schemas.values()}
