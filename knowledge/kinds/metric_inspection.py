"""What a metric refers to, and what is wrong with it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from common.errors import InvalidError
from governance.entries.kinds import Inspection, Problem
from governance.entries.lookup import Lookup
from knowledge.compiler.measures import Measure, RowSet, expand, measures_in, parse_formula
from knowledge.compiling import (
    SeveralSourcesError,
    compile_in,
    definitions_in,
    local_today,
    plainest_request,
)
from knowledge.content import Metric
from knowledge.hooks import broken_rules
from knowledge.kinds.own_reads import own_reads
from knowledge.kinds.table_inspector import TableInspector
from knowledge.pinning import changed_routes
from schema_recall.references.fields import Inspector


def inspect_metric(content: Metric, lookup: Lookup) -> Inspection:
    found = _inspected(content, lookup)
    if question := content.open_question:
        return replace(
            found, problems=(*found.problems, Problem("carry_forward", question, spares_reviewed=True))
        )
    return found


def _inspected(content: Metric, lookup: Lookup) -> Inspection:
    inspector = Inspector(content.source, lookup)
    for key in content.builds_on:
        inspector.entry(key, "builds_on")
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
    def on_table_of(rows: RowSet) -> TableInspector:
        source = next(each.source for each in definitions.values() if each.table == rows.table)
        in_source = inspector.in_source(source)
        table = in_source.table("formula" if metric.formula else "", rows.table)
        return TableInspector(in_source, table, rows.joins, rows.metric)

    if metric.table:
        table = inspector.table("table", metric.table)
        _inspect_fields(metric, TableInspector(inspector, table, metric.joins, metric.key))
    elif metric.filters or metric.joins or metric.required_group_by or metric.entity:
        for rows in dict.fromkeys(measure.rows for measure in measures_of(metric, definitions)):
            _inspect_fields(metric, on_table_of(rows))
            if metric.entity and rows.later:
                later = on_table_of(rows.later.rows)
                for _, text in rows.later.entity:
                    later.value("conversion_entity" if metric.conversion_entity else "entity", text)


def _inspect_fields(metric: Metric, table: TableInspector) -> None:
    for field in ("expression", "filters", "joins"):
        for text in _texts(metric, field):
            table.expression(field, text)
    for field in ("time_column", "balance_per", "required_group_by", "entity"):
        for text in _texts(metric, field):
            table.value(field, text)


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
        inspector.refer_to_names(own_reads(metric.key, request, definitions, query, lookup))
    warnings += [*query.definition_warnings, *changed_routes(metric, lookup)]
    warnings += broken_rules(lookup, catalog, query.sql)
    for warning in dict.fromkeys(warnings):
        inspector.problem("", warning, "warning")


def _cause(refusal: InvalidError, metric: Metric) -> str:
    return str(refusal).removeprefix(f"{metric.key}: ")
