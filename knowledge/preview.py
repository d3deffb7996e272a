"""Show the number: run a draft beside the live definition, so that a reviewer sees what a change does."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from math import isfinite

from pydantic import BaseModel, ConfigDict, Field

from governance import audit
from governance.access import Actor
from governance.errors import GroundbookError, InvalidError
from governance.inspection import inspect_content
from governance.models import Role
from governance.queries import servable, source_named
from governance.surroundings import Lookup
from knowledge.compiler import MetricRequest
from knowledge.compiler.request import Day
from knowledge.compiling import catalog_for, compile_in, definitions_in
from knowledge.content import Metric
from knowledge.periods import Grain
from schema_recall.connectors import Rows, run_query
from schema_recall.queries import address_of

SECONDS = 15
MAX_ROWS = 1000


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
    series: dict[date, float | None] = Field({}, description="By the first day of each period.")
    notes: list[str] = []
    error: str = ""


class Comparison(BaseModel):
    live: Figure | None
    proposed: Figure


def preview_metric(actor: Actor, request: PreviewRequest) -> Comparison:
    """Only that a preview was run is recorded, never its figures."""
    actor.require_person(Role.EDITOR)
    draft = request.metric
    total = MetricRequest(metrics=[draft.key], start=request.start, end=request.end)
    if errors := inspect_content(actor, draft).errors:
        raise InvalidError(" ".join(problem.message for problem in errors))
    live = servable(actor).filter(entry__key=draft.key, entry__kind="metric").first()
    around = Lookup(actor, batch=[draft])
    source = source_named(actor, catalog_for(around, definitions_in(around, [draft.key])).name)
    audit.record(actor, "metric.previewed", entry=live and live.entry, source=source)
    return Comparison(
        live=live and _figure(Lookup(actor), total, request.grain, live.revision.number),
        proposed=_figure(around, total, request.grain, None),
    )


def _figure(around: Lookup, total: MetricRequest, grain: Grain, version: int | None) -> Figure:
    figure = Figure(version=version)
    definitions = definitions_in(around, total.metrics)
    try:
        figure.sql, found = _run(around, total, definitions, figure.notes)
    except GroundbookError as refusal:
        figure.error = str(refusal)
        return figure
    [[value]] = found.rows
    figure.total = _number(value) if isinstance(value, int | float | Decimal | None) else str(value)
    try:
        _, found = _run(around, total.model_copy(update={"grain": grain}), definitions, figure.notes)
    except GroundbookError as refusal:
        figure.notes.append(f"There is no chart. {refusal}")
        return figure
    figure.series = {date.fromisoformat(str(day)[:10]): _number(value) for day, value in found.rows if day}
    if found.truncated:
        figure.notes.append(f"The chart has only the first {MAX_ROWS} periods.")
    return figure


def _run(
    around: Lookup, request: MetricRequest, definitions: Mapping[str, Metric], notes: list[str]
) -> tuple[str, Rows]:
    catalog, query = compile_in(around, request, definitions)
    notes += [warning for warning in query.warnings if warning not in notes]
    address = address_of(source_named(around.actor, catalog.name))
    return query.sql, run_query(address, query.sql, seconds=SECONDS, max_rows=MAX_ROWS)


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float | Decimal) and isfinite(value) else None
