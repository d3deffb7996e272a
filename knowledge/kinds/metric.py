import calendar
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from common.errors import GroundbookError
from governance.entries.kinds import Inspection, Kind, SchemaTarget, field_group
from governance.entries.lookup import Lookup
from knowledge.calendar_use import calendar_use
from knowledge.compiling import compile_in, local_today, plainest_request
from knowledge.content import Metric
from knowledge.figures import figure_queries
from knowledge.formulas import PLACEHOLDER
from knowledge.kinds.metric_inspection import inspect_metric, measures_of, with_parts
from knowledge.kinds.metric_retyping import with_former_types
from knowledge.pinning import changed_routes, lost_route
from schema_recall.hooks import served_query
from schema_recall.references.fields import Rewriter
from sql_analysis.markdown import code_span


class MetricKind(Kind[Metric]):
    name = "metric"
    label = "Metric"
    folder = "metrics"
    schema = Metric
    is_computed = True
    needs_tables = True
    preview_template = "console/metrics/number.html"
    icon = "function"
    field_groups = (
        field_group("What it is", "title body synonyms source unit"),
        field_group("How it is computed", "table time_column expression filters formula"),
        field_group(
            "Windows, balances and joins",
            "window to_date period_value skip_empty_days offset offset_to when_empty balance balance_per "
            "carry_forward local_time joins when_unmatched",
            folded=True,
        ),
        field_group("Grouping", "required_group_by share_of_total", folded=True),
        field_group(
            "Conversion or retention",
            "base_metric conversion_metric entity conversion_entity conversion_window retention calculation",
            folded=True,
        ),
        field_group("Its own calendar", "time_zone week_start fiscal_year_start", folded=True),
    )
    field_labels: Mapping[str, str] = {
        "window": "Rolling window",
        "offset_to": "Offset to the start of",
        "to_date": "Period to date",
        "required_group_by": "Required grouping",
    }

    def inspect(self, content: Metric, lookup: Lookup) -> Inspection:
        return inspect_metric(content, lookup)

    def rewrite(
        self, content: Metric, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]
    ) -> Metric:
        rewriter = Rewriter(content.source, lookup, renames)
        # A formula's filters are read against each of its parts' tables.
        parts = with_parts(content, lookup) or {}
        tables = dict.fromkeys([content.table, *(part.table for part in parts.values())])

        def rewritten(text: str | None) -> str | None:
            for table in tables:
                for new in (rewriter.column(text, table), rewriter.expression(text, table)):
                    if new != text:
                        return new
            return text

        texts = {field: rewritten(getattr(content, field)) for field in ("expression", "time_column")}
        lists = {
            field: tuple(map(rewritten, getattr(content, field)))
            for field in ("filters", "joins", "balance_per", "required_group_by")
        }
        lists |= _renamed_entities(content, parts, rewriter)
        return content.model_copy(update={"table": rewriter.table(content.table), **texts, **lists})

    def with_former_types(self, content: Metric, lookup: Lookup, types: Mapping[SchemaTarget, str]) -> Metric:
        return with_former_types(content, lookup, types)

    def would_change_if_approved_again(self, content: Metric, lookup: Lookup) -> bool:
        as_draft = Lookup(lookup.actor, batch=[content])
        return bool(lost_route(content.key, lookup)) or any(changed_routes(content, as_draft))

    def calendar_use(self, content: Metric, lookup: Lookup) -> Mapping[str, str]:
        return calendar_use(content, lookup)

    def rename_entries(self, content: Metric, keys: Mapping[str, str]) -> Metric:
        formula = content.formula and PLACEHOLDER.sub(
            lambda named: f"{{{keys[named[1]]}}}" if named[1] in keys else named[0], content.formula
        )
        events = {"base_metric": content.base_metric, "conversion_metric": content.conversion_metric}
        renamed = {field: keys[key] for field, key in events.items() if key and key in keys}
        return content.model_copy(update={"formula": formula, **renamed})

    def is_definition(self, content: Metric) -> bool:
        return True

    def search_text(self, content: Metric) -> str:
        return "\n".join(filter(None, (content.body, content.table, content.expression, *content.builds_on)))

    def render(self, content: Metric, lookup: Lookup) -> str:
        facts = " ".join(_facts(content))
        return "\n".join(filter(None, (content.body, facts, _sql_text(content, lookup))))

    def outline(self, content: Metric) -> str:
        facts = [*_definition(content), *_facts(content)]
        advice = "Get its SQL from `compile_metric`."
        return "\n".join(filter(None, (content.body, " ".join(facts), advice)))


def _renamed_entities(
    metric: Metric, parts: Mapping[str, Metric], rewriter: Rewriter
) -> dict[str, tuple[str | None, ...]]:
    """The two events' columns may have shared a name that only one of them keeps."""
    if not (metric.entity and parts):
        return {}
    rows = measures_of(metric, parts)[0].rows
    assert rows.later

    def renamed(texts: Iterable[str], table: str) -> tuple[str | None, ...]:
        columns = (rewriter.column(text, table) for text in texts)
        return tuple(
            new if new != text else rewriter.expression(text, table)
            for text, new in zip(texts, columns, strict=True)
        )

    entity = renamed(metric.entity, rows.table)
    later = renamed(metric.conversion_entity or metric.entity, rows.later.rows.table)
    return {
        "entity": entity,
        "conversion_entity": later if later != entity or metric.conversion_entity else (),
    }


def _definition(metric: Metric) -> Iterator[str]:
    if metric.table and metric.expression:
        yield f"{code_span(metric.expression)} of {code_span(metric.table)}."
    if metric.filters:
        yield f"Only where {_listed(metric.filters)}."


def _facts(metric: Metric) -> Iterator[str]:
    if metric.formula:
        yield f"Formula: {code_span(metric.formula)}."
    if metric.base_metric:
        yield _about_events(metric)
    if metric.unit:
        yield f"Unit: {metric.unit}."
    if metric.share_of_total:
        yield "Each group's share of all groups, from 0 to 1. Compile it with a grouping."
    if metric.required_group_by:
        yield f"Never add it up across {_listed(metric.required_group_by)}."
    if metric.when_unmatched:
        yield f"A row with no match in a joined table counts as {metric.when_unmatched}."
    yield from _about_time(metric)
    yield from _about_calendar(metric)


def _about_time(metric: Metric) -> Iterator[str]:
    if metric.time_column:
        yield f"Dated by {code_span(metric.time_column)}."
    if metric.window:
        yield f"Counts the {metric.window} up to a period's end; never add periods up."
    if metric.to_date:
        since = "the first row" if metric.to_date == "all" else f"the start of the {metric.to_date}"
        yield f"Counts from {since} to a period's end."
    if metric.period_value:
        yield f"A week or longer period takes the {metric.period_value} of its daily values."
    if metric.balance:
        yield f"A balance: take a period's {metric.balance} value, never the sum over time."
    if metric.carry_forward:
        yield "Its last value stands until a newer one."
    if metric.offset:
        yield f"Gives the value of {metric.offset} before."
    if metric.offset_to:
        yield f"Gives the value at the start of the {metric.offset_to}."


def _about_calendar(metric: Metric) -> Iterator[str]:
    if metric.time_zone:
        yield f"Its days are those of {metric.time_zone}."
    if metric.week_start:
        yield f"Its weeks begin on {calendar.day_name[metric.week_start - 1]}."
    if metric.fiscal_year_start:
        yield f"Its years begin in {calendar.month_name[metric.fiscal_year_start]}."


def _about_events(metric: Metric) -> str:
    base, later = (code_span(key or "") for key in (metric.base_metric, metric.conversion_metric))
    entity = _listed(metric.entity)
    if metric.retention:
        figure = "number" if metric.calculation == "count" else "share"
        return (
            f"The {figure} of {entity} that are back in {later}, "
            f"by `periods_since` their first {base}, for {metric.retention}."
        )
    window = f" within {metric.conversion_window}" if metric.conversion_window else ""
    rate = "" if metric.calculation == "count" else f", divided by {base}"
    return f"{later} that follow {base} of the same {entity}{window}{rate}. Dated and grouped as {base} is."


def _listed(names: Iterable[str]) -> str:
    return " and ".join(map(code_span, names))


def _sql_text(metric: Metric, lookup: Lookup) -> str:
    try:
        if (definitions := with_parts(metric, lookup)) is None:
            return ""
        request = plainest_request(lookup, metric.key, definitions)
        catalog, query = compile_in(lookup, request, definitions)
    except GroundbookError as refusal:
        written = [metric.table and f"{metric.expression} FROM {metric.table}", *metric.filters]
        definition = "; ".join(map(code_span, filter(None, written)))
        return f"It cannot be compiled: {refusal}" + (f"\nAs written: {definition}" if definition else "")
    sql = served_query(lookup, catalog.name, query.sql, partial(figure_queries, lookup, request, definitions))
    if query.days.first:
        return f"For {query.days.first} to {query.days.last}:\n{sql}"
    is_dated = any(not each.rows.timing.is_plain for each in measures_of(metric, definitions))
    return (f"As of {local_today(lookup)}:\n" if is_dated else "") + sql
