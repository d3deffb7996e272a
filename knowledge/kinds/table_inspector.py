"""Reading a definition's SQL against its table, to learn the columns and entries that it names."""

from dataclasses import dataclass

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.fragments import own_columns, parse_fragment
from knowledge.compiler.locator import ColumnLocator, qualifier_of
from knowledge.compiler.routes import chosen_steps
from knowledge.compiling import row_expression_in, warehouse_for
from schema_recall.references.fields import Inspector
from sql_analysis import quote_name, spell_table
from sql_analysis.catalog import Catalog, Table
from sql_analysis.lookup import tables_called


@dataclass(frozen=True)
class TableInspector:
    """Reads the fields of a metric, a dimension or a segment against one table."""

    inspector: Inspector
    table: Table | None
    joins: tuple[str, ...]
    key: str  # of the entry that keeps the routes

    def value(self, field: str, text: str) -> None:
        if self.table and (column := self.table.column(text)) and not column.path:
            self.inspector.column(field, text, self.table)
        else:
            self.expression(field, text)

    def expression(self, field: str, text: str) -> None:
        try:
            self.inspector.expression(
                field, self._with_stored_names(text), self.table, other_tables=True, paths=True
            )
        except InvalidError as refusal:
            self.inspector.problem(field, str(refusal))

    def _with_stored_names(self, text: str) -> str:
        """Write `billing.city` as `addresses.city`, and leave out dimensions: the inspector knows neither."""
        table, catalog = self.table, self.inspector.catalog
        if not (table and catalog):
            return text
        try:
            tree = exp.Paren(this=parse_fragment(text, catalog.dialect))
        except InvalidError:  # the inspector says more exactly what is wrong
            return text
        if not (
            unknown := [each for each in own_columns(tree) if self._needs_locating(each, table, catalog)]
        ):
            return text
        warehouse = warehouse_for(self.inspector.lookup, catalog).for_metrics([self.key])
        joins = chosen_steps(self.joins, warehouse, reviewed=True)
        locator = ColumnLocator(warehouse, table, joins)
        for written in unknown:
            located = locator.locate_written(written, may_repeat=True)
            if located.computation and located.computation.entry:
                self.inspector.entry(located.computation.entry.key, "builds_on")
                written.replace(exp.Null())
            elif located.role:
                path = [step.name for step in located.column.path] or [located.column.name]
                parts = [spell_table(located.table, catalog), *(quote_name(n, catalog.dialect) for n in path)]
                written.replace(parse_fragment(".".join(parts), catalog.dialect))
        return str(tree.this.sql(catalog.dialect))

    def _needs_locating(self, column: exp.Column, table: Table, catalog: Catalog) -> bool:
        if column.is_star:
            return False
        tables = tables_called(qualifier_of(column), catalog) if column.table else [table]
        if any(each.column(column.name) for each in tables):
            return False
        return not tables or row_expression_in(self.inspector.lookup, catalog, column.name) is not None
