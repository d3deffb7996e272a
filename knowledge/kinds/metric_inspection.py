"""What a metric refers to, and what is wrong with it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlglot import exp

from common.errors import InvalidError
from governance.entries.kinds import Inspection
from governance.entries.lookup import Lookup
from knowledge.compiler.fragments import own_columns, parse_fragment
from knowledge.compiler.measures import Measure, RowSet, expand, measures_in, parse_formula
from knowledge.compiler.routes import chosen_steps
from knowledge.compiler.scope import JoinScope, qualifier_of
from knowledge.compiling import (
    SeveralSourcesError,
    compile_in,
    definitions_in,
    local_today,
    plainest_request,
    warehouse_for,
)
from knowledge.content import Metric
from knowledge.hooks import broken_rules
from knowledge.pinning import changed_routes
from schema_recall.references.fields import Inspector
from sql_analysis import quote_name, resolve, spell_table
from sql_analysis.catalog import Table
from sql_analysis.lookup import tables_called


def inspect_metric(content: Metric, lookup: Lookup) -> Inspection:
    inspector = Inspector(content.source, lookup)
    for key in content.builds_on:
        inspector.entry(key, "builds_on")
    if content.balance == "last" and content.balance_per and content.carry_forward is None:
        inspector.problem(
            "carry_forward",
            f"Say whether a {' and '.join(content.balance_per)} with no row in a period keeps its last "
            "balance (carry_forward: true) or is left out (carry_forward: false).",
        )
    try:
        definitions = with_parts(content, lookup)
        if definitions is None:  # governance reports the unknown key
            if content.formula:
                parse_formula(content.formula, "")
            return inspector.finish()
        _inspect_names(content, definitions, inspector)
        if not inspector.finish().errors and (not content.source or inspector.catalog):
            _try_compiling(content, definitions, inspector)
    except SeveralSourcesError as refusal:
        inspector.problem("formula", str(refusal), "warning")
    except InvalidError as refusal:
        inspector.problem("formula" if content.formula else "", _cause(refusal, content))
    return inspector.finish()


def with_parts(metric: Metric, lookup: Lookup) -> dict[str, Metric] | None:
    """The metric and all that it is built on, or None if one of those does not exist."""
    try:
        return definitions_in(lookup, metric.builds_on) | {metric.key: metric}
    except KeyError:
        return None


def measures_of(metric: Metric, definitions: Mapping[str, Metric]) -> list[Measure]:
    return measures_in(expand(metric.key, definitions))


def _inspect_names(metric: Metric, definitions: Mapping[str, Metric], inspector: Inspector) -> None:
    def on_table_of(rows: RowSet) -> _TableInspector:
        source = next(each.source for each in definitions.values() if each.table == rows.table)
        in_source = inspector.in_source(source)
        table = in_source.table("formula" if metric.formula else "", rows.table)
        return _TableInspector(in_source, table, rows.joins, rows.metric)

    if metric.table:
        table = inspector.table("table", metric.table)
        _TableInspector(inspector, table, metric.joins, metric.key).inspect(metric)
    elif metric.filters or metric.joins or metric.required_group_by or metric.entity:
        for rows in dict.fromkeys(measure.rows for measure in measures_of(metric, definitions)):
            on_table_of(rows).inspect(metric)
            if metric.entity and rows.later:
                later = on_table_of(rows.later.rows)
                for _, text in rows.later.entity:
                    later.value("conversion_entity" if metric.conversion_entity else "entity", text)


@dataclass(frozen=True)
class _TableInspector:
    """Reads a metric's fields against one table."""

    inspector: Inspector
    table: Table | None
    joins: tuple[str, ...]
    metric: str  # the key of the one that keeps the routes

    def inspect(self, metric: Metric) -> None:
        for field in ("expression", "filters", "joins"):
            for text in _texts(metric, field):
                self.expression(field, text)
        for field in ("time_column", "balance_per", "required_group_by", "entity"):
            for text in _texts(metric, field):
                self.value(field, text)

    def value(self, field: str, text: str) -> None:
        if self.table and (column := self.table.column(text)) and not column.path:
            self.inspector.column(field, text, self.table)
        else:
            self.expression(field, text)

    def expression(self, field: str, text: str) -> None:
        try:
            self.inspector.expression(
                field, self._without_roles(text), self.table, other_tables=True, paths=True
            )
        except InvalidError as refusal:
            self.inspector.problem(field, str(refusal))

    def _without_roles(self, text: str) -> str:
        """`billing.city` as `addresses.city`, which is all that the inspector knows."""
        catalog = self.inspector.catalog
        if not (self.table and catalog and "." in text):
            return text
        try:
            tree = exp.Paren(this=parse_fragment(text, catalog.dialect))
        except InvalidError:  # the inspector says more exactly what is wrong
            return text
        columns = (each for each in own_columns(tree) if each.table and not each.is_star)
        if not (unknown := [each for each in columns if not tables_called(qualifier_of(each), catalog)]):
            return text
        warehouse = warehouse_for(self.inspector.lookup, catalog)
        joins = chosen_steps(self.joins, warehouse, reviewed=True)
        scope = JoinScope(warehouse.for_metrics([self.metric]), self.table, joins)
        for written in unknown:
            located = scope.locate_written(written, may_repeat=True)
            if located.role:
                path = [step.name for step in located.column.path] or [located.column.name]
                parts = [spell_table(located.table, catalog), *(quote_name(n, catalog.dialect) for n in path)]
                written.replace(parse_fragment(".".join(parts), catalog.dialect))
        return str(tree.this.sql(catalog.dialect))


def _texts(metric: Metric, field: str) -> Iterable[str]:
    value = getattr(metric, field)
    return filter(None, value if isinstance(value, tuple) else [value])


def _try_compiling(metric: Metric, definitions: Mapping[str, Metric], inspector: Inspector) -> None:
    """A metric that gives no total is wrong. One that gives no series is only limited."""
    lookup = inspector.lookup
    request = plainest_request(lookup, metric.key, definitions)
    catalog, query = compile_in(lookup, request, definitions, guard=False)
    warnings = list(query.definition_warnings)
    if metric.time_column:
        today = local_today(lookup)
        daily = request.model_copy(update={"grain": "day", "start": today, "end": today})
        try:
            request, query = daily, compile_in(lookup, daily, definitions, guard=False)[1]
        except InvalidError as refusal:
            inspector.problem("time_column", _cause(refusal, metric), "warning")
    if metric.table:  # its joins read columns that none of its fields name
        inspector.refer_to_names(resolve(query.sql, catalog))
    warnings += [*query.definition_warnings, *changed_routes(metric, lookup)]
    warnings += broken_rules(lookup, catalog, query.sql)
    for warning in dict.fromkeys(warnings):
        inspector.problem("", warning, "warning")


def _cause(refusal: InvalidError, metric: Metric) -> str:
    return str(refusal).removeprefix(f"{metric.key}: ")
