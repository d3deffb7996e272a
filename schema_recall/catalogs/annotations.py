"""What a tool such as dbt says about a source's tables. It is laid over the catalog and never replaces it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sql_analysis.catalog import Catalog, Column, ForeignKey, Table, TableName


@dataclass(frozen=True)
class Annotation:
    """What one origin says about one table."""

    table: TableName
    description: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # descriptions, by column name
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # all that a column accepts
    unique_keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    built_from: tuple[TableName, ...] = ()
    owner: str = ""
    project: str = ""  # what the files call themselves, whatever name they were imported under
    origin: str = ""  # set when it is stored
    sql: str = ""  # the query that builds it

    def describes(self, column: str = "") -> bool:
        """Whether the merged catalog's description of this table, or of that column, is this origin's."""
        return bool(self.columns.get(column) if column else self.description)


def overlay(catalog: Catalog, annotations: Iterable[Annotation]) -> Catalog:
    """Add descriptions, values and unique keys. Foreign keys stay apart, as weaker evidence."""
    tables = dict(catalog.by_name)
    for annotation in annotations:
        if table := tables.get(annotation.table):
            tables[annotation.table] = _annotated(table, annotation)
    return replace(catalog, tables=tuple(tables.values()))


def _annotated(table: Table, annotation: Annotation) -> Table:
    def described(column: Column) -> Column:
        if description := annotation.columns.get(column.name):
            column = replace(column, description=description)
        if not column.values and (values := annotation.values.get(column.name)):
            column = replace(column, values=values, values_complete=True)
        return replace(column, fields=tuple(map(described, column.fields))) if column.fields else column

    names = {column.name for column in table.columns}
    keys = [key for key in annotation.unique_keys if key != table.primary_key and names.issuperset(key)]
    return replace(
        table,
        description=annotation.description or table.description,
        columns=tuple(map(described, table.columns)),
        unique_keys=tuple(dict.fromkeys((*table.unique_keys, *keys))),
        claimed_keys=(*table.claimed_keys, *(key for key in keys if key not in table.unique_keys)),
    )
