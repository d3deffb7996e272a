"""Show the number: run a draft beside the live definition, so that a reviewer sees what a change does."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import partial
from math import isfinite

from pydantic import BaseModel, ConfigDict, Field

from common.errors import GroundbookError, InvalidError
from governance import audit
from governance.access import Actor, acting
from governance.entries.inspection import inspect_content
from governance.entries.lookup import Lookup
from governance.models import Publication, Role
from governance.queries import servable, source_named
from knowledge.compiler import MetricRequest
from knowledge.compiler.request import Day
from knowledge.compiling import compile_in, definitions_in, plainest_request
from knowledge.content import Metric
from knowledge.periods import Grain
from schema_recall.queries import address_of
from warehouses import Address, run_query

SECONDS = 15
MAX_ROWS = 1000
MAX_GROUPS = 50


class PreviewRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metric: Metric
    grain: Grain = "month"
    start: Day | None = None
    end: Day | None = None


class Figure(BaseModel):
    """What one definition gives. If it could not be run, `error` says why."""

    version: int | None = Field(None, description="None for the draft.")
    sql: str = ""
    total: float | str | None = None
    groups: dict[str, float | None] = Field(
        {}, description="In place of a total, where the metric requires a grouping."
    )
    series: dict[date, float | None] = Field({}, description="By the first day of each period.")
    notes: list[str] = []
    error: str = ""


class Comparison(BaseModel):
    live: Figure | None
    proposed: Figure


def preview_metric(actor: Actor, request: PreviewRequest) -> Comparison:
    """Opens its own transaction, and ends it before waiting for the warehouse. No figure is recorded."""
    actor.require_person(Role.EDITOR)
    draft = request.metric
    with acting(actor):
        if errors := inspect_content(actor, draft).errors:
            raise InvalidError(" ".join(problem.message for problem in errors))
        served = servable(actor).filter(entry__key=draft.key, entry__kind="metric").first()
        proposed = _prepare(Lookup(actor, batch=[draft]), request, None)
        live = served and _prepare(Lookup(actor), request, served)
    return Comparison(live=live and live(), proposed=proposed())


def _prepare(lookup: Lookup, request: PreviewRequest, served: Publication | None) -> Callable[[], Figure]:
    figure = Figure(version=served and served.revision.number)
    days = MetricRequest(metrics=[request.metric.key], start=request.start, end=request.end)
    try:
        definitions = definitions_in(lookup, days.metrics)
        total = days.model_copy(
            update={"group_by": plainest_request(lookup, request.metric.key, definitions).group_by}
        )
        catalog, query = compile_in(lookup, total, definitions)
        figure.sql, figure.notes = query.sql, list(query.warnings)
        source = source_named(lookup.actor, catalog.name)
        address = address_of(source)
    except GroundbookError as refusal:
        figure.error = str(refusal)
        return lambda: figure
    audit.record(lookup.actor, "metric.previewed", source=source, entry=served and served.entry)
    if total.group_by:
        figure.notes.append(f"It has no single total, so it is shown by {' and '.join(total.group_by)}.")
        return partial(_run_by_group, figure, address)
    try:
        _, series = compile_in(lookup, total.model_copy(update={"grain": request.grain}), definitions)
    except InvalidError as refusal:
        figure.notes.append(f"There is no chart. {refusal}")
        return partial(_run, figure, address, None)
    figure.notes += [warning for warning in series.warnings if warning not in query.warnings]
    return partial(_run, figure, address, series.sql)


def _run(figure: Figure, address: Address, series_sql: str | None) -> Figure:
    try:
        [[total]] = run_query(address, figure.sql, seconds=SECONDS, max_rows=1).rows
        figure.total = _number(total) if isinstance(total, int | float | Decimal | None) else str(total)
        if series_sql:
            found = run_query(address, series_sql, seconds=SECONDS, max_rows=MAX_ROWS)
            figure.series = {date.fromisoformat(str(day)[:10]): _number(n) for day, n in found.rows if day}
            if found.truncated:
                figure.notes.append(f"The chart has only the first {MAX_ROWS} periods.")
    except GroundbookError as refusal:
        figure.error = str(refusal)
    return figure


def _run_by_group(figure: Figure, address: Address) -> Figure:
    try:
        found = run_query(address, figure.sql, seconds=SECONDS, max_rows=MAX_GROUPS)
    except GroundbookError as refusal:
        figure.error = str(refusal)
        return figure
    figure.groups = {", ".join(map(str, groups)): _number(value) for *groups, value in found.rows}
    if found.truncated:
        figure.notes.append(f"These are only the first {MAX_GROUPS} groups.")
    return figure


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float | Decimal) and isfinite(value) else None
