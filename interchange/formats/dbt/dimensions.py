"""A dbt project's dimensions and segments. A dimension that is a column under its own name needs no entry."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from common.errors import InvalidError
from interchange.catalogs import why_unmatched
from interchange.dimensions import DimensionKeys, possible_keys
from interchange.expressions import column_named, over_table
from interchange.formats.dbt.entity_joins import ModelTable
from interchange.formats.dbt.project import Node, Project, Semantics
from interchange.formats.dbt.schemas import Element
from interchange.reading import InexpressibleError, KeyHolder, MissingColumnError, Reading, Skip, to_content
from sql_analysis import spell_table
from sql_analysis.catalog import Catalog, Table


class DbtDimensions:
    """Adds them to the reading, and remembers their keys for the metrics."""

    def __init__(
        self,
        project: Project,
        catalog: Catalog,
        tables: Mapping[Node, Table],
        reading: Reading,
        holders: Callable[[], Mapping[str, KeyHolder]],
    ) -> None:
        self._project = project
        self._catalog = catalog
        self._tables = tables
        self._reading = reading
        self._added: dict[tuple[Semantics, str], str] = {}  # keys, by the name of one of dbt's dimensions
        self._made: dict[tuple[Semantics, str], str] = {}  # and by the SQL of one that a filter needs
        self._declared: list[tuple[Semantics, Element]] = []
        self._plain: list[tuple[Semantics, Element]] = []  # columns under their own names
        for semantics in project.semantics:
            for each in semantics.model.dimensions:
                if (column_named(each.sql, catalog.dialect) or "").casefold() != each.name.casefold():
                    self._declared.append((semantics, each))
                elif semantics.node in tables:
                    self._plain.append((semantics, each))
        metrics = [metric.name for metric, _ in project.metrics]
        metrics += [m.name for each in project.semantics for m in each.model.measures if m.create_metric]
        self._keys = DimensionKeys(
            catalog,
            holders,
            [tables[each.node] for each in project.semantics if each.node in tables],
            [
                (dimension.name, tables[each.node])
                for each, dimension in self._declared
                if each.node in tables
            ],
            [*metrics, *(skip.key for skip in project.skips)],
        )

    def add_declared(self) -> None:
        for semantics, dimension in self._plain:
            try:
                over_table(dimension.sql, self.table_of(semantics), self._catalog)
            except MissingColumnError as error:
                self._skip(semantics, dimension, error)
        for semantics, dimension in self._declared:
            where = _where(semantics, dimension)
            try:
                fields = {
                    "title": dimension.label or dimension.name,
                    "expression": self._sql(semantics, dimension),
                }
                fields |= {"body": dimension.description} if dimension.description else {}
                self._added[semantics, dimension.name] = self._add(semantics, dimension.name, where, fields)
            except InexpressibleError as error:
                self._skip(semantics, dimension, error)

    def _skip(self, semantics: Semantics, dimension: Element, error: InexpressibleError) -> None:
        names = (semantics.model.name, dimension.name)
        skip = Skip(_where(semantics, dimension), str(error), holds=possible_keys(*names))
        if isinstance(error, MissingColumnError):
            key = self._keys.last_key(*names, self.table_of(semantics))
            skip = replace(skip, key=key, kind="dimension", invalid=True)
        self._reading.skips.append(skip)

    def key_of(self, semantics: Semantics, dimension: Element) -> str | None:
        return self._added.get((semantics, dimension.name))

    def for_filter(self, semantics: Semantics, name: str, **fields: Any) -> str:
        """Return the key of the entry with this expression, which is added the first time."""
        if (made := (semantics, fields["expression"])) not in self._made:
            self._made[made] = self._add(semantics, name, f"{semantics.where}, {name}", fields)
        return self._made[made]

    def table_of(self, semantics: Semantics) -> Table:
        if semantics.node not in self._tables:
            raise InexpressibleError(why_unmatched(semantics.node.relation, self._catalog))
        return self._tables[semantics.node]

    def _sql(self, semantics: Semantics, dimension: Element) -> str:
        table = self.table_of(semantics)
        if dimension.granularity:
            return ModelTable(semantics.model, table, self._catalog).at_own_grain(dimension)
        return over_table(dimension.sql, table, self._catalog)

    def _add(self, semantics: Semantics, name: str, where: str, fields: Mapping[str, Any]) -> str:
        table, kind = self.table_of(semantics), fields.get("kind", "dimension")
        key = self._keys.take(semantics.model.name, name, table, kind)
        owners = self._project.owners_of(semantics.model) or semantics.node.owners
        entry = {"kind": kind, "key": key, "source": self._catalog.name, **fields}
        entry |= {"table": spell_table(table, self._catalog)} | ({"owner": owners[0]} if owners else {})
        try:
            to_content(entry, where)
        except InvalidError as error:
            raise InexpressibleError(str(error).removeprefix(f"{where}: ")) from error
        self._reading.add(entry, where, owners[1:], has_own_key=True, file=semantics.model.original_file_path)
        return key


def _where(semantics: Semantics, dimension: Element) -> str:
    return f"{semantics.where}, dimension {dimension.name}"
