"""What models say about tables and columns, as annotations."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

from interchange.formats.semantic.model import ModelDataset, ModelField, ModelItem
from interchange.reading import key_from
from schema_recall.catalogs.annotations import Annotation
from sql_analysis.catalog import Column, Table, TableName


class ModelDescriptions:
    """Where several items describe one thing, the first counts."""

    def __init__(self) -> None:
        self._said: dict[TableName, Annotation] = {}

    @property
    def annotations(self) -> tuple[Annotation, ...]:
        return tuple(each for each in self._said.values() if each != Annotation(each.table))

    def keys(self, table: Table) -> set[tuple[str, ...]]:
        return {table.primary_key, *table.unique_keys, *self._about(table).unique_keys} - {()}

    def add_table(self, table: Table, dataset: ModelDataset, keys: Iterable[tuple[str, ...]]) -> None:
        said = self._about(table)
        text = _news(dataset, table.description, () if dataset.has_table_entry else dataset.synonyms)
        self._said[table.full_name] = replace(
            said, description=said.description or text, unique_keys=tuple(sorted({*said.unique_keys, *keys}))
        )

    def add_column(self, table: Table, column: Column, field: ModelField) -> None:
        is_alike = any(one in other for one, other in permutations(map(key_from, (field.name, column.name))))
        names = field.synonyms if is_alike else (field.name, *field.synonyms)
        if text := _news(field, column.description, () if field.has_column_entry else names):
            said = self._about(table)
            self._said[table.full_name] = replace(said, columns={column.name: text, **said.columns})

    def _about(self, table: Table) -> Annotation:
        return self._said.setdefault(table.full_name, Annotation(table.full_name))


def _news(item: ModelItem, in_catalog: str, other_names: tuple[str, ...]) -> str:
    """Return the description, unless it adds nothing to the catalog's."""
    text = "" if item.description == in_catalog.strip() else item.description
    return f"{text or in_catalog} Also called {', '.join(other_names)}.".strip() if other_names else text
