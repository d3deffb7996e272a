"""An environment's tables under its source's names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from querying.environments.renaming import stored_tables, with_tables_renamed
from schema_recall.catalogs.source_data import without_data
from schema_recall.environments.mapping import SchemaName, mapped
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.dialects import rules_of
from sql_analysis.reshaping import with_columns
from sql_check.rules.table_functions import unknown_table_functions


def schemas_to_read(production: Catalog, schemas: Mapping[str, str]) -> set[SchemaName]:
    """Return every schema that may be the environment's."""
    own = {SchemaName.of(table.full_name) for table in production.tables}
    return {*(mapped(each, schemas) or each for each in own), *map(SchemaName.parse, schemas.values())}


@dataclass(frozen=True, eq=False)
class EnvironmentTables:
    name: str
    production: Catalog
    scanned: Catalog  # under the environment's own names
    schemas: Mapping[str, str]
    shares_names: bool  # its connection reaches production's tables too

    @cached_property
    def catalog(self) -> Catalog:
        """The tables as it has them. Those that it lacks stay as in production, since rules name them."""
        tables = dict(self.production.by_name)
        tables |= {ours: self._translated(ours, self.scanned.by_name[it]) for ours, it in self.actual.items()}
        return replace(self.production, tables=tuple(map(without_data, tables.values())))

    @cached_property
    def actual(self) -> dict[TableName, TableName]:
        """Map the source's name for each of its tables to its own."""
        names = {}
        for ours, theirs in self._places.items():
            for name in (each for each in self.scanned.by_name if SchemaName.of(each) == theirs):
                known = self.production.find(name.name, ours.schema, ours.database)
                names[known[0].full_name if known else ours._replace(name=name.name)] = name
        return names

    def why_unreadable(self, table: Table) -> str:
        if (name := self.actual.get(table.full_name)) is None:
            schema = SchemaName.of(table.full_name)
            if (
                self.shares_names
                and not mapped(schema, self.schemas)
                and table.full_name._replace(name="") not in self._places
            ):
                return (
                    f"{self.name} has no schema of its own for {schema}, so {table.name} would be "
                    f"production's. An admin can map {schema} to another schema, or to itself to share it."
                )
            return f"{self.name} has no table {table.full_name}."
        if table.kind == "view" and (outside := self._read_outside(self.scanned.by_name[name])):
            return (
                f"The view {name} reads {outside}, which cannot be shown to be part of {self.name}. "
                "An admin can map a schema to itself to share it."
            )
        return ""

    @cached_property
    def _places(self) -> dict[TableName, SchemaName]:
        """Map each of the source's schemas, as it spells them, to the environment's."""
        own = {name._replace(name="") for name in self.production.by_name}
        forbidden = set(map(SchemaName.of, own)) if self.shares_names else set()
        found, places = set(map(SchemaName.of, self.scanned.by_name)), {}
        for place in own:
            ours = SchemaName.of(place)
            stated = mapped(ours, self.schemas)
            fitting = set(filter((stated or SchemaName("", ours.schema)).covers, found))
            if len(choices := fitting - forbidden or fitting & ({ours} if stated else set())) > 1:
                choices &= {ours}
            if choices:
                places[place] = choices.pop()
        return places

    @cached_property
    def _source_names(self) -> dict[TableName, TableName]:
        return {theirs: ours for ours, theirs in self.actual.items()}

    @cached_property
    def _inside(self) -> Catalog:
        """Its own tables, with those of mapped schemas that the source leaves out. Views may read them."""
        own = set(map(SchemaName.of, self.production.by_name))
        more = [SchemaName.parse(each) for each in self.schemas.values()]

        def is_inside(name: TableName) -> bool:
            schema = SchemaName.of(name)
            return name in self._source_names or (schema not in own and any(e.covers(schema) for e in more))

        return replace(self.scanned, tables=tuple(t for t in self.scanned.tables if is_inside(t.full_name)))

    def _read_outside(self, view: Table) -> str:
        found = resolve(view.definition, self._inside)
        if self.shares_names and (not found.tree or any(unknown_table_functions(found))):
            return "tables that its SQL does not show"
        tables = {id(relation.node): relation.table for relation in found.relations}
        for node in stored_tables(found):
            table = tables.get(id(node))
            # A bare name follows a search path, which can lead to another schema.
            if not table or not (node.db or table.schema in ("", rules_of(found.dialect).default_schema)):
                return ".".join(part.name for part in node.parts)
        return ""

    def _translated(self, name: TableName, table: Table) -> Table:
        """Return the table under the source's name, with the keys that production's has."""
        definition = table.definition and with_tables_renamed(
            resolve(table.definition, self._inside), self._source_names
        )
        before = self.production.by_name.get(name) or replace(table, foreign_keys=())
        alike = {(column.name, column.type): column for column in before.columns}
        columns = (replace(c, fields=alike.get((c.name, c.type), c).fields) for c in table.columns)
        return replace(
            with_columns(before, columns),
            database=name.database,
            schema=name.schema,
            kind=table.kind,
            definition=definition,
            partition_of=table.partition_of,
            inherits=tuple(self._source_names.get(each, each) for each in table.inherits),
        )
