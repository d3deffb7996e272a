"""Comparing hand-written figures with the approved metrics that they are meant to be, or are named after."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from django.db.models import Q
from sqlglot import exp

from common.errors import InvalidError, NotFoundError
from governance.access import Actor
from governance.queries import servable
from knowledge.compiler.measures import Measure, expand, measures_in
from knowledge.content import Metric
from knowledge.queries import metric_definitions
from querying.schemas import CitedEntry, ColumnOrigin
from schema_recall.catalogs.source_data import SourceVersion
from sql_analysis import Resolution, find_table, resolve_expression
from sql_analysis.catalog import Catalog
from sql_check.findings import Finding
from sql_check.rules.metrics import metric_mismatches
from sql_check.work_limit import TooComplexError, bounded

MAX_NAMES = 20


def aggregate_names(found: Resolution, provenance: Sequence[ColumnOrigin] | None) -> list[str]:
    """Return what the query calls its own figures. Where it holds compiled SQL, `provenance` tells which."""
    if provenance is not None:
        # A metric that is added up again is the query's own figure too: a join may have repeated its rows.
        again = {each.name for each in found.outputs if each.expression and _aggregates(each.expression)}
        return [each.column for each in provenance if each.origin == "hand-written" or each.column in again]
    items = (item for block in found.blocks for item in block.select.expressions)
    return list(dict.fromkeys(item.alias for item in items if item.alias and item.find(exp.AggFunc)))


@dataclass(frozen=True)
class MetricsMeant:
    """The metrics that are compared with are added to `cited`."""

    actor: Actor
    source: SourceVersion
    catalog: Catalog
    found: Resolution
    cited: dict[str, CitedEntry]
    has_measures: bool  # so that the compiler's SQL would pass for the caller's

    def findings(self, keys: Sequence[str], names: Sequence[str]) -> Iterator[Finding]:
        named = self._metrics_called(names)
        for key in dict.fromkeys([*keys, *named]):
            try:
                measures = self._measures(key)
            except (NotFoundError, InvalidError) as refusal:
                yield from [Finding("unknown-metric", str(refusal))] if key in keys else ()
                continue
            call = f"MEASURE({key})" if key.isidentifier() else f"MEASURE('{key}')"
            for each in dict.fromkeys(self._differences(key, measures, is_named=key in named)):
                yield replace(
                    each, message=f"{each.message} For the approved figure, write {call}.", nearest=(call,)
                )

    def _differences(self, key: str, measures: Sequence[Measure], *, is_named: bool) -> list[Finding]:
        catalog = self.catalog
        doubt = Finding(
            "metric-mismatch", f"A hand-written figure cannot be shown to be {key}.", None, (), "warning", key
        )
        try:
            with bounded():
                found = (
                    [doubt] if self.has_measures else list(metric_mismatches(self.found, measures, catalog))
                )
        except TooComplexError:
            return [doubt]
        return found or [doubt] * (is_named and not all(_is_plain(each, catalog) for each in measures))

    def _metrics_called(self, names: Sequence[str]) -> list[str]:
        """Return the served metrics that have one of these names as their key, title or synonym."""
        if not (wanted := list(filter(None, map(_words, names[:MAX_NAMES])))):
            return []
        pattern = "|".join(".+".join(words) for words in wanted)
        fields = ("entry__key", "revision__title", "revision__synonyms")
        named = Q.create([(f"{field}__iregex", pattern) for field in fields], connector=Q.OR)
        rows = servable(self.actor).filter(
            named, entry__kind="metric", revision__source_ids__contains=[self.source.id]
        )
        listed = list(rows.order_by("entry__key").values_list(*fields))
        keys = {_words(synonym): key for key, _, synonyms in listed for synonym in synonyms}
        keys |= {_words(title): key for key, title, _ in listed} | {_words(key): key for key, _, _ in listed}
        return [keys[words] for words in wanted if words in keys]

    def _measures(self, key: str) -> list[Measure]:
        revisions = [publication.revision for publication in metric_definitions(self.actor, [key]).values()]
        metrics = {each.content.key: each.content for each in revisions if isinstance(each.content, Metric)}
        if elsewhere := {metric.source for metric in metrics.values()} - {self.source.name, None}:
            raise InvalidError(f"{key} is a metric of {elsewhere.pop()}, not of {self.source.name}.")
        for each in revisions:
            self.cited[each.content.key] = CitedEntry(
                key=each.content.key, version=each.number, title=each.title
            )
        return measures_in(expand(key, metrics))


def _aggregates(value: exp.Expr) -> bool:
    return any(not call.find_ancestor(exp.Window) for call in value.find_all(exp.AggFunc))


def _is_plain(measure: Measure, catalog: Catalog) -> bool:
    """Tell whether the check can follow the definition, which it cannot through a segment or a role."""
    table = find_table(measure.rows.table, catalog)
    texts = () if measure.rows.later else (measure.expression, *measure.rows.filters)
    return not table or not any(
        resolve_expression(t, table, catalog, other_tables=True, paths=True).errors for t in texts
    )


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold()))
