"""Show the number: run a draft beside the live definition, so that a reviewer sees what a change does."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from math import isfinite
from typing import Self

from django.utils.dateparse import parse_date
from pydantic import BaseModel, ConfigDict, Field

from common.errors import GroundbookError, InvalidError
from governance import audit
from governance.access import Actor, acting
from governance.content import Content
from governance.entries.inspection import inspect_content
from governance.entries.lookup import Lookup
from governance.models import Publication, Role
from governance.queries import servable, source_named
from knowledge.compiler import MetricQuery, MetricRequest
from knowledge.compiler.request import Day
from knowledge.compiling import compile_in, definitions_in, plainest_request
from knowledge.content import Metric
from knowledge.figures import figure_queries
from knowledge.periods import Grain
from querying.environments import OpenEnvironment
from querying.examining import Scrutiny
from querying.metrics import compiled_query
from querying.running import RunResult, run_sql
from querying.schemas import Governance

MAX_ROWS = 1000
MAX_GROUPS = 50


class PreviewRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metric: Metric
    grain: Grain = "month"
    start: Day | None = None
    end: Day | None = None


class Figure(Governance):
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
    """Run both definitions. Call it outside any transaction. No figure is recorded."""
    actor.require_person(Role.EDITOR)
    draft = request.metric
    days = MetricRequest(metrics=[draft.key], start=request.start, end=request.end)
    with acting(actor):
        served = version_to_compare(actor, draft)
        proposed = FigureQuery.of(Lookup(actor, batch=[draft]), days, request.grain, None)
        live = served and FigureQuery.of(Lookup(actor), days, request.grain, served)
    return Comparison(live=live and live.run(), proposed=proposed.run())


def has_figure(content: Content) -> bool:
    """Tell whether a `FigureQuery` can show it as a number."""
    return isinstance(content, Metric)


def version_to_compare(actor: Actor, draft: Content) -> Publication | None:
    """Return the served version that the draft would replace. Refuse a draft that has errors."""
    if errors := inspect_content(actor, draft).errors:
        raise InvalidError(" ".join(problem.message for problem in errors))
    return servable(actor).filter(entry__key=draft.key, entry__kind=draft.kind).first()


@dataclass
class FigureQuery:
    """One metric's total and series, compiled inside a transaction to be run outside it."""

    lookup: Lookup
    request: MetricRequest
    figure: Figure
    source: str = ""
    total: MetricQuery | None = None
    series: MetricQuery | None = None
    environment: OpenEnvironment | None = None

    @classmethod
    def of(cls, lookup: Lookup, days: MetricRequest, grain: Grain | None, served: Publication | None) -> Self:
        query = cls(lookup, days, Figure(version=served and served.revision.number))
        try:
            query._compile(grain)
        except GroundbookError as refusal:
            query.figure.error = str(refusal)
            return query
        source = source_named(lookup.actor, query.source)
        audit.record(lookup.actor, "metric.previewed", source=source, entry=served and served.entry)
        return query

    def run(self, rule: Content | None = None) -> Figure:
        """Return the figure under today's rules. A drafted `rule` takes the place of its approved version."""
        figure = self.figure.model_copy(deep=True)
        figure.environment = self.environment.name if self.environment else None
        try:
            if self.total:
                self._run_total(figure, self.total, rule)
            if self.series:
                found = self._rows(self.series, MAX_ROWS, rule)
                days = ((parse_date(str(day)[:10]), value) for day, value in found.rows)
                figure.series = {day: _number(value) for day, value in days if day}
                figure.notes += [f"The chart has only the first {MAX_ROWS} periods."] * found.truncated
        except GroundbookError as refusal:
            figure.error = str(refusal)
        return figure

    def _compile(self, grain: Grain | None) -> None:
        lookup, notes, [key] = self.lookup, self.figure.notes, self.request.metrics
        definitions = definitions_in(lookup, [key])
        groups = plainest_request(lookup, key, definitions).group_by
        self.request = self.request.model_copy(update={"group_by": groups})
        catalog, self.total = compile_in(lookup, self.request, definitions)
        self.source, self.figure.sql = catalog.name, self.total.sql
        notes += self.total.warnings
        if groups:
            notes.append(f"It has no single total, so it is shown by {' and '.join(groups)}.")
        elif grain:
            try:
                _, self.series = compile_in(
                    lookup, self.request.model_copy(update={"grain": grain}), definitions
                )
                notes += [each for each in self.series.warnings if each not in self.total.warnings]
            except InvalidError as refusal:
                notes.append(f"There is no chart. {refusal}")

    def _run_total(self, figure: Figure, query: MetricQuery, rule: Content | None) -> None:
        found = self._rows(query, MAX_GROUPS, rule)
        figure.sql, figure.applied, figure.waived = found.sql, found.applied, found.waived
        if self.request.group_by:
            figure.groups = {", ".join(map(str, groups)): _number(value) for *groups, value in found.rows}
            figure.notes += [f"These are only the first {MAX_GROUPS} groups."] * found.truncated
        elif found.rows:
            total = found.rows[0][-1]
            figure.total = total if isinstance(total, str) else _number(total)

    def _rows(self, query: MetricQuery, max_rows: int, rule: Content | None) -> RunResult:
        scrutiny = Scrutiny(
            "safety",
            partial(figure_queries, self.lookup, self.request),
            query.faults,
            draft=rule,
            environment=self.environment,
            is_compiled_there=self.source in self.lookup.planned,
        )
        name = self.environment.name if self.environment else None
        request = compiled_query(self.source, query.sql, max_rows=max_rows, environment=name)
        return run_sql(self.lookup.actor, request, scrutiny)


def _number(value: object) -> float | None:
    """Return a JSON value as a number. One that is too exact for JSON comes as text."""
    with suppress(ValueError):
        return number if isinstance(value, int | float | str) and isfinite(number := float(value)) else None
    return None
