"""What every kind of entry does with its SQL, table and column fields: inspect them, and rewrite them."""

from collections.abc import Callable, Mapping
from typing import Literal

from sqlglot import exp

from governance.entries.kinds import EntryTarget, Inspection, Problem, SchemaTarget
from governance.entries.lookup import Lookup
from governance.models import Source
from schema_recall.queries import catalog_of
from schema_recall.references.renaming import CatalogRenaming
from sql_analysis.catalog import Catalog, Column, Table, TableName, queried_name
from sql_analysis.lookup import (
    did_you_mean,
    find_table,
    nearest_names,
    nearest_tables,
    spell_table,
    tables_called,
    why_left_behind,
)
from sql_analysis.nested import column_or_key
from sql_analysis.resolution import ColumnName, Resolution, Severity
from sql_analysis.resolver import resolve, resolve_expression


class Inspector:
    """Collects what one entry refers to. A lookup gives None for an empty field, or after noting a problem.

    An entry that names no source is taken to mean the only one that has its first table or query.
    """

    def __init__(self, source: str | None, lookup: Lookup) -> None:
        self.lookup = lookup
        self._source = source
        named = lookup.source(source) if source else None
        self.catalog: Catalog | None = _catalog(named, lookup) if named else None
        self._schema_targets: set[SchemaTarget] = set()
        self._entry_targets: set[EntryTarget] = set()
        self._problems: list[Problem] = []
        self._patterns: dict[
            TableName, TableName
        ] = {}  # shards come and go, so their wildcard is referred to

    def in_source(self, source: str | None) -> "Inspector":
        """For the fields that are about another source. What it finds is collected here."""
        if not source:
            return self
        other = Inspector(source, self.lookup)
        other._schema_targets, other._problems = self._schema_targets, self._problems
        return other

    def sql(self, field: str, sql: str | None) -> Resolution | None:
        if not sql or not (catalog := self._settle(lambda catalog: not resolve(sql, catalog).errors)):
            return None
        return self.note(field, resolve(sql, catalog))

    def table(self, field: str, name: str | None) -> Table | None:
        if not name or not (catalog := self._settle(lambda catalog: bool(tables_called(name, catalog)))):
            return None
        tables = tables_called(name, catalog)
        if len(tables) == 1:
            self._refer_to_table(tables[0])
            return tables[0]
        if tables:
            choices = [spell_table(table, catalog) for table in tables[:5]]
            self.problem(field, f"More than one table is called {name}.{did_you_mean(choices)}")
        elif reason := why_left_behind([exp.to_identifier(part) for part in name.split(".")], catalog):
            self.problem(field, reason)
        else:
            nearest = nearest_tables(name.rpartition(".")[2], catalog)
            self.problem(field, f"{catalog.name} has no table {name}.{did_you_mean(nearest)}")
        return None

    def column(self, field: str, name: str | None, table: Table | None) -> Column | None:
        if not name or not table:
            return None
        if column := _column_called(name, table):
            self.refer_to(table.full_name, column.name)
            if not table.column(column.name):
                self.problem(
                    field, f"{column.name} is not a known key of its JSON. Check its spelling.", "warning"
                )
        else:
            nearest = nearest_names(name, (column.name for column in table.columns_and_fields))
            self.problem(field, f"{table.name} has no column {name}.{did_you_mean(nearest)}")
        return column

    def expression(
        self,
        field: str,
        text: str | None,
        table: Table | None,
        *,
        other_tables: bool = False,
        paths: bool = False,
    ) -> Resolution | None:
        if not (text and table and self.catalog):
            return None
        return self.note(
            field, resolve_expression(text, table, self.catalog, other_tables=other_tables, paths=paths)
        )

    def note(self, field: str, found: Resolution) -> Resolution | None:
        self.refer_to_names(found)
        for problem in found.problems:
            line = f"Line {problem.position.line}: " if problem.position and "\n" in found.sql else ""
            self.problem(field, line + problem.message, problem.severity)
        return None if found.errors else found

    def refer_to_names(self, found: Resolution) -> None:
        tables = {relation.table.full_name: relation.table for relation in found.relations if relation.table}
        for table in tables.values():
            self._refer_to_table(table)
        for name, column in found.columns | found.holding_columns:
            stored = tables[name].column(column)
            if stored and not any(step.is_key for step in stored.path):  # no snapshot says that a key is gone
                self.refer_to(name, column)

    def _refer_to_table(self, table: Table) -> None:
        self._patterns[table.full_name] = queried_name(table)
        self.refer_to(table.full_name)

    def refer_to(self, table: TableName, column: str = "") -> None:
        if self.catalog:
            table = self._patterns.get(table, table)
            self._schema_targets |= {SchemaTarget(self.catalog.name, *table, name) for name in ("", column)}

    def entry(self, key: str, relation: Literal["builds_on", "corrects", "explains"]) -> None:
        self._entry_targets.add(EntryTarget(key, relation))

    def problem(self, field: str, message: str, severity: Severity = "error") -> None:
        self._problems.append(Problem(field, message, severity))

    def finish(self, *, about_schema: bool = False) -> Inspection:
        problems = tuple(dict.fromkeys(self._problems))
        return Inspection(
            frozenset(self._schema_targets), frozenset(self._entry_targets), problems, about_schema
        )

    def _settle(self, fits: Callable[[Catalog], bool]) -> Catalog | None:
        if self.catalog or self._source:  # governance reports a source that is named and unknown
            return self.catalog
        catalogs = [_catalog(source, self.lookup) for source in self.lookup.sources()]
        fitting = catalogs if len(catalogs) == 1 else [catalog for catalog in catalogs if fits(catalog)]
        if len(fitting) == 1:
            self.catalog = fitting[0]
        elif fitting:
            names = ", ".join(catalog.name for catalog in fitting[:5])
            self.problem("source", f"Say which source this is about: it fits {names}.")
        else:
            self.problem("source", "No source has the tables and columns that this names. Name its source.")
        return self.catalog


class Rewriter:
    """Gives each field's text after the renames. `table` is always the old text of the table's field."""

    def __init__(
        self, source: str | None, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]
    ) -> None:
        name = source or next((target.source for target in renames), "")
        found = lookup.source(name)
        self._change = CatalogRenaming(catalog_of(found) if found else Catalog(name, "", ()), renames)

    def sql(self, sql: str | None) -> str | None:
        return sql and self._change.apply(resolve(sql, self._change.before))

    def table(self, table: str | None) -> str | None:
        old = self._find(table)
        if not (table and old and queried_name(old) in self._change.tables):
            return table
        return self._change.spell(old.full_name, table.count(".") - old.name.count(".") + 1)

    def column(self, column: str | None, table: str | None) -> str | None:
        old = self._find(table)
        if not (column and old and (found := _column_called(column, old))):
            return column
        return self._change.columns.get(ColumnName(old.full_name, found.name), column)

    def expression(self, text: str | None, table: str | None) -> str | None:
        if not (text and (old := self._find(table))):
            return text
        return self._change.apply(
            resolve_expression(text, old, self._change.before, other_tables=True, paths=True)
        )

    def _find(self, table: str | None) -> Table | None:
        return find_table(table, self._change.before) if table else None


def _catalog(source: Source, lookup: Lookup) -> Catalog:
    planned = lookup.planned.get(source.name)
    return planned.catalog if planned else catalog_of(source)


def _column_called(name: str, table: Table) -> Column | None:
    return column_or_key(table, name) or table.column(name.strip('"`[]'))
