"""Everything that is known about one source at one moment, as plain values."""

from dataclasses import dataclass, field, replace
from uuid import UUID

from schema_recall.catalogs.annotations import Annotation
from schema_recall.profiles.facts import SourceProfile
from schema_recall.usage.counts import Usage
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.join import Join


@dataclass(frozen=True, slots=True)
class SourceVersion:
    """Two equal versions hold the same data, so a version is a safe cache key."""

    id: UUID
    name: str
    dialect: str
    snapshot_id: UUID | None  # None while the source has no catalog
    generation: int  # of what sits beside the snapshot: descriptions, values, usage, annotations


@dataclass(frozen=True)
class SourceData:
    version: SourceVersion
    catalog: Catalog
    usage: Usage
    annotations: tuple[Annotation, ...]
    joins: tuple[Join, ...]  # from dbt, the data, views and the query log; declared keys are in the catalog
    profile: SourceProfile = field(default_factory=SourceProfile)
    restricted: frozenset[TableName] = frozenset()  # the tables of which its reader sees only some rows
    protected: frozenset[ColumnName] = (
        frozenset()
    )  # all that marks cover, in an indexed source with a project

    def restrict(self, tables: frozenset[TableName]) -> "SourceData":
        """Return it without anything that describes the rows of these tables. Their structure stays.

        A profile outlives its table until the next one is made, and the table may only have been renamed.
        So the profiles of tables that are gone are left out too.
        """
        shown = (without_data(each) if each.full_name in tables else each for each in self.catalog.tables)
        whole = self.catalog.by_name.keys() - tables
        return replace(
            self,
            catalog=replace(self.catalog, tables=tuple(shown)),
            annotations=tuple(a if a.table in whole else replace(a, values={}) for a in self.annotations),
            profile=replace(self.profile, tables=tuple(p for p in self.profile.tables if p.table in whole)),
            restricted=tables,
        )


def without_data(table: Table) -> Table:
    """Return the table without its columns' values and its number of rows."""

    def bare(column: Column) -> Column:
        return replace(column, values=(), values_complete=False, fields=tuple(map(bare, column.fields)))

    return replace(table, columns=tuple(map(bare, table.columns)), row_estimate=None)
