"""Queries that give an approved metric's name to another computation."""

from collections.abc import Iterator, Mapping, Set
from typing import Any, cast
from uuid import UUID

from pydantic import ValidationError

from common.errors import GroundbookError
from governance.access import Actor
from governance.content import Content
from governance.entries.lookup import Lookup
from governance.queries import servable
from knowledge.content import DictionaryEntry, Metric
from querying.examining import Scrutiny, examine
from querying.schemas import CheckRequest
from schema_recall.catalogs.source_data import SourceData
from sql_analysis import ColumnName, find_table, resolve, resolve_expression
from suggestions.drafting.drafts import (
    Alternative,
    Material,
    SuggestedEntry,
    counted,
    evidence_of,
    joins_of,
    times,
)
from suggestions.drafting.metrics import LoggedWay, logged_ways
from suggestions.fingerprints import conflict_fingerprint, fingerprints
from suggestions.soundness import compiled_sql

_PROBE = "logged_way"  # a key that the SQL check does not take for the approved metric's name


def approved_metrics(actor: Actor, source_id: UUID) -> list[Metric]:
    served = servable(actor).filter(entry__kind="metric", revision__source_ids__contains=[source_id])
    return [cast(Metric, each.revision.content) for each in served.order_by("entry__key")]


def computed_as(approved: Metric, way: Metric) -> Metric:
    """Return the approved metric with that way's computation in place of its own."""
    fields: dict[str, Any] = approved.model_dump(exclude_defaults=True)
    if approved.table != way.table:
        fields = {name: value for name, value in fields.items() if name in (*Content.model_fields, "unit")}
        fields["time_column"] = way.time_column
    return Metric.model_validate(fields | way.model_dump(include={"kind", "table", "expression", "filters"}))


class ConflictFinder:
    """The SQL check judges each way, so one that is only spelled differently is no conflict."""

    def __init__(self, actor: Actor, data: SourceData, known: Set[str]) -> None:
        self._actor, self._data, self._known = actor, data, known
        self._lookup = Lookup(actor)

    def drafts(self, material: Material, by_name: Mapping[str, Metric]) -> Iterator[SuggestedEntry]:
        for name, ways in logged_ways(material, by_name):
            approved = by_name[name]
            granted = (self._with_lost_filters(way, approved) for way in ways)
            differing = [
                way
                for rank, way in enumerate(granted)
                if conflict_fingerprint(approved.key, way.metric, material.catalog) not in self._known
                and self._differs(way, approved, is_usual=rank == 0)
            ]
            if differing:
                yield _conflict(approved, differing)

    def _with_lost_filters(self, way: LoggedWay, approved: Metric) -> LoggedWay:
        """Where its queries have lost a value, take it to be the approved one."""
        catalog, metric = self._data.catalog, way.metric
        if find_table(metric.table or "", catalog) is not find_table(approved.table or "", catalog):
            return way
        lost = (
            each
            for each in approved.filters
            # A segment's key does not resolve here, and may stand for any condition.
            if way.unknown & (self._columns(each, approved) or way.unknown)
        )
        update = {"table": approved.table, "filters": tuple(dict.fromkeys((*metric.filters, *lost)))}
        return way._replace(metric=metric.model_copy(update=update))

    def _differs(self, way: LoggedWay, approved: Metric, *, is_usual: bool) -> bool:
        if way.unknown and approved.formula:
            return False
        try:
            ours, theirs = (
                compiled_sql(each.model_copy(update={"key": _PROBE}), self._lookup)
                for each in (approved, computed_as(approved, way.metric))
            )
        except (GroundbookError, ValidationError):
            return False
        if self._mismatches(theirs, approved) - self._mismatches(ours, approved):
            return True
        # One query may ask for a slice. A filter that the name usually has is part of what people mean.
        read = resolve(ours, self._data.catalog).columns
        further = (each for each in way.metric.filters if not self._columns(each, way.metric) <= read)
        return is_usual and not all(self._is_rule(each, way.metric) for each in further)

    def _mismatches(self, sql: str, approved: Metric) -> set[str]:
        request = CheckRequest(source=self._data.catalog.name, sql=sql, metrics=[approved.key])
        findings = examine(self._actor, self._data.version, request, Scrutiny()).findings
        return {each.message for each in findings if each.rule == "metric-mismatch"}

    def _columns(self, condition: str, metric: Metric) -> frozenset[ColumnName]:
        table = find_table(metric.table or "", catalog := self._data.catalog)
        return (
            resolve_expression(condition, table, catalog, other_tables=True).columns if table else frozenset()
        )

    def _is_rule(self, condition: str, metric: Metric) -> bool:
        table = min(self._columns(condition, metric)).table
        rule = DictionaryEntry.model_construct(key="", title="", table=str(table), required_filter=condition)
        said = fingerprints(rule, self._data.catalog)
        return bool(said) and said <= self._known


def _conflict(approved: Metric, ways: list[LoggedWay]) -> SuggestedEntry:
    queries = list({id(query): query for way in ways for query in way.queries}.values())
    evidence = evidence_of(
        queries, f"The name of this approved metric is computed differently in {counted(queries)}."
    )
    evidence.approved = approved.key
    evidence.examples = [evidence_of(way.queries, "").examples[0] for way in ways]
    evidence.alternatives = [
        Alternative(entry=way.metric.model_dump(mode="json", exclude_unset=True), queries=times(way.queries))
        for way in ways
    ]
    return SuggestedEntry("conflict", ways[0].metric, evidence, evidence.queries, joins_of(queries))
