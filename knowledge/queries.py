"""Reads of metrics and the dictionary."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, time
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import BaseModel, Field, PrivateAttr

from common.errors import InvalidError, NotFoundError
from governance.access import Actor
from governance.content import Content
from governance.entries.lookup import Lookup
from governance.models import Publication, Reference
from governance.queries import live_version, servable, withheld
from knowledge.compiler import MetricQuery, MetricRequest
from knowledge.compiler.guards import FaultCount
from knowledge.compiler.partial_periods import PartialPeriod
from knowledge.compiler.ranges import Days
from knowledge.compiling import compile_in, local_today, plainest_request
from knowledge.content import Metric
from knowledge.listing import compile_listing
from knowledge.pinning import keep_added_routes
from knowledge.served_notes import schema_notes
from schema_recall.joins.graph import identity
from schema_recall.profiles.cautions import cautions_on
from schema_recall.queries.restrictions import visible_source_named
from sql_analysis import ColumnName, find_table, nearest_names, resolve
from sql_analysis.catalog import Catalog
from sql_analysis.lookup import did_you_mean

__all__ = [
    "CompiledMetrics",
    "Definition",
    "cited",
    "compile_metrics",
    "metric_definitions",
    "metric_sql",
    "schema_notes",
]

_COMPUTING_FIELDS = {"source", *Metric.model_fields.keys() - Content.model_fields.keys() - {"unit"}}


class Definition(BaseModel):
    key: str
    version: int
    title: str
    owner: str | None
    approved_by: str
    basis: str = Field(description="`reviewed`, or how else it was approved.")
    divergence: str = Field("", description="How it departs from the file that it was imported from.")

    @classmethod
    def of(cls, publication: Publication) -> "Definition":
        return cls(
            key=publication.entry.key,
            version=publication.revision.number,
            title=publication.revision.title,
            owner=publication.entry.owner_name,
            approved_by=publication.approved_by.name,
            basis=publication.basis,
            divergence=publication.divergence,
        )


class CompiledMetrics(BaseModel):
    sql: str
    source: str
    dialect: str
    columns: list[str] = Field(
        description="Any period, then the groups, the metrics, any earlier values and any shares."
    )
    definitions: list[Definition] = Field(
        description="The metrics asked for, those they are built on, dimensions and segments, then any join "
        "that departs from its file."
    )
    warnings: list[str]
    partial_periods: list[PartialPeriod] = Field(
        [],
        description="The periods that start, end or today cuts short. Do not compare them with whole ones.",
    )
    _faults: tuple[FaultCount, ...] = PrivateAttr(())

    @property
    def faults(self) -> tuple[FaultCount, ...]:
        return self._faults


def compile_metrics(actor: Actor, request: MetricRequest, *, in_environment: bool = False) -> CompiledMetrics:
    lookup = Lookup(actor, request.as_of, in_environment=in_environment)
    served = metric_definitions(actor, request.metrics, lookup.at)
    definitions = {key: _metric(each) for key, each in served.items()}
    catalog, query = compile_in(lookup, request, definitions) if served else compile_listing(lookup, request)
    return cited(lookup, catalog, query, served)


def cited(
    lookup: Lookup, catalog: Catalog, query: MetricQuery, metrics: Mapping[str, Publication]
) -> CompiledMetrics:
    """Return the query with its definitions and warnings, or refuse it if one of those is not served."""
    served = {**metrics, **{key: live_version(lookup.actor, key, lookup.at) for key in query.uses}}
    _require_same_meaning(served, catalog)
    for key, each in metrics.items() if query.periods or query.days.first or query.days.last else ():
        if question := _metric(each).open_question:
            raise InvalidError(f"{key} has no figure for a period until its owner edits it. {question}")
    overdue = (
        f"{key} was due for review on {each.review_by:%Y-%m-%d}."
        for key, each in served.items()
        if each.is_overdue(lookup.at)
    )
    keep_added_routes(lookup)
    compiled = CompiledMetrics(
        sql=query.sql,
        source=catalog.name,
        dialect=catalog.dialect,
        columns=list(query.columns),
        definitions=[Definition.of(each) for each in (*served.values(), *_diverging_joins(lookup, query))],
        partial_periods=query.periods.partial(timezone.now()) if query.periods else [],
        warnings=[
            *query.warnings,
            *_changes(lookup, served, query.days),
            *overdue,
            *_cautions(lookup, catalog, query),
            *(() if lookup.in_environment else _from_profile(lookup, catalog, query)),
        ],
    )
    compiled._faults = query.faults
    return compiled


def metric_sql(actor: Actor, key: str) -> str:
    """The served metric's total, by only the groups that it requires."""
    definitions = {name: _metric(each) for name, each in metric_definitions(actor, [key]).items()}
    lookup = Lookup(actor)
    return compile_in(lookup, plainest_request(lookup, key, definitions), definitions)[1].sql


def metric_definitions(
    actor: Actor, keys: Iterable[str], at: datetime | None = None
) -> dict[str, Publication]:
    """The served versions of these metrics, and of all that they are built on."""
    found: dict[str, Publication] = {}
    while wanted := [key for key in dict.fromkeys(keys) if key not in found]:
        served = {each.entry.key: each for each in servable(actor, at).filter(entry__key__in=wanted)}
        found |= {key: served.get(key) or _explain_absence(actor, key, at) for key in wanted}
        keys = [part for key in wanted for part in _metric(found[key]).builds_on]
    return found


def _explain_absence(actor: Actor, key: str, at: datetime | None) -> Publication:
    if withheld(actor, at).filter(entry__key=key).exists():
        return live_version(actor, key, at)  # its refusal says why, and whom to ask
    keys = servable(actor, at).filter(entry__kind="metric").values_list("entry__key", flat=True)
    raise NotFoundError(f"No metric with the key {key!r} is served.{did_you_mean(nearest_names(key, keys))}")


def _metric(publication: Publication) -> Metric:
    content = publication.revision.content
    if not isinstance(content, Metric):
        raise InvalidError(f"{content.key} is a {content.kind} entry, not a metric.")
    return content


def _changes(lookup: Lookup, served: Mapping[str, Publication], days: Days) -> Iterator[str]:
    """Other definitions that were in force inside the range. A new wording or a renewal is not one."""
    workspace = lookup.workspace
    zone = ZoneInfo(workspace.time_zone)
    until = datetime.combine(days.last, time.max, zone) if days.last else max(lookup.at, timezone.now())
    others = Publication.objects.filter(
        workspace=workspace, entry__in=[each.entry_id for each in served.values()], starts_at__lte=until
    )
    if days.first:
        others = others.exclude(ends_at__lte=datetime.combine(days.first, time.min, zone))
    periods = others.select_related("revision__entry", "revision__source").order_by("starts_at")
    for other in {each.revision_id: each for each in periods}.values():
        used = served[other.revision.entry.key]
        if _computation(other) != _computation(used):
            is_earlier = other.ends_at and other.starts_at < used.starts_at
            word, moment = ("until", other.ends_at) if is_earlier else ("from", other.starts_at)
            yield (
                f"The definition of {used.entry.key} changes: version {other.revision.number} is in force "
                f"{word} {timezone.localdate(moment, zone)}. This query uses version {used.revision.number} "
                "for the whole range, so it can differ from figures reported at the time."
            )


def _diverging_joins(lookup: Lookup, query: MetricQuery) -> Iterable[Publication]:
    """Return the joins that the query takes and that are not what their files say."""
    taken = set(map(identity, query.joins))
    notes = schema_notes(lookup.actor, lookup.at).notes if taken else ()
    keys = [note.entry.key for note in notes if note.join and identity(note.join) in taken]
    found = servable(lookup.actor, lookup.at).filter(entry__key__in=keys)
    return found.exclude(divergence="").order_by("entry__key")


def _computation(publication: Publication) -> dict[str, object]:
    return publication.revision.content.model_dump(include=_COMPUTING_FIELDS)


def _require_same_meaning(served: Mapping[str, Publication], catalog: Catalog) -> None:
    """Refuse a definition that names a dimension or segment, if a new column of that name now hides it."""
    uses = Reference.objects.filter(
        revision__in=[each.revision_id for each in served.values()], relation="builds_on"
    )
    for user, key in uses.exclude(key__in=served).values_list("revision__entry__key", "key"):
        tables = (
            find_table(getattr(each.revision.content, "table", None) or "", catalog)
            for each in served.values()
        )
        if table := next((each for each in tables if each and each.column(key)), None):
            raise InvalidError(
                f"{user} was approved with the entry {key}, but {table.name} now has a column of that name. "
                f"Approve {user} again to use the column, or give the entry another key."
            )


def _from_profile(lookup: Lookup, catalog: Catalog, query: MetricQuery) -> Iterator[str]:
    if (profile := visible_source_named(lookup.actor, catalog.name).profile).tables:
        found = resolve(query.sql, catalog)
        yield from (each.message for each in cautions_on(found, profile, local_today(lookup)))


def _cautions(lookup: Lookup, catalog: Catalog, query: MetricQuery) -> Iterator[str]:
    notes = schema_notes(lookup.actor, lookup.at)
    for table, column in query.groups:
        for note in notes.on(catalog.name, table):
            marks = [mark for mark in ("sensitive", "deprecated") if getattr(note.entry, mark)]
            if marks and (not note.column or ColumnName(table, note.column).holds(ColumnName(table, column))):
                yield f"{table.name}.{column} is marked {' and '.join(marks)} in {note.entry.key}."
