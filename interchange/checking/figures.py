"""Each changed metric's number, before and after.

The files' definitions are not approved, so their SQL is run as the caller's own would be: under the
approved rules, policies and marks, and never under those of the files.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from governance.entries.lookup import Lookup, PlannedSource
from interchange.checking.regressions import PlanReview, built_on
from interchange.checking.result import MetricFigures
from knowledge.compiler import MetricRequest
from querying.environments import OpenEnvironment
from querying.preview import Figure, FigureQuery, has_figure
from sql_analysis.catalog import TableName
from sql_analysis.reshaping import with_columns

MAX_METRICS = 50


@dataclass(frozen=True)
class FigureQueries:
    key: str
    owner: str | None
    approved: FigureQuery | None
    proposed: FigureQuery

    def run(self, environments: Mapping[str, OpenEnvironment]) -> MetricFigures:
        """Call it outside any transaction."""

        def there(query: FigureQuery) -> Figure:
            if query.source not in environments:  # or it would run in production
                return Figure(error=query.figure.error or f"{query.source} has no such environment.")
            return replace(query, environment=environments[query.source]).run()

        production, before = (self.approved.run(), there(self.approved)) if self.approved else (None, None)
        return MetricFigures(
            key=self.key, owner=self.owner, production=production, before=before, after=there(self.proposed)
        )


def changed_metrics(review: PlanReview, rebuilt: Collection[tuple[str, TableName]]) -> list[str]:
    """Return the metrics whose definitions change, then those on changed models or changed entries."""
    sound = {key: each for key, each in review.computed.items() if not (each.errors or key in review.broken)}
    keys = sorted(sound.keys() & review.proposed.keys())
    keys += [
        key
        for key, each in sorted(sound.items())
        if key not in review.proposed
        and any((t.source, TableName(t.database, t.schema, t.table)) in rebuilt for t in each.schema_targets)
    ]
    while above := sorted(key for key in sound.keys() - keys if not built_on(sound[key]).isdisjoint(keys)):
        keys += above
    return [key for key in keys if has_figure(review.proposed.get(key) or review.served[key].content)]


def compile_figures(
    review: PlanReview, keys: Collection[str], environments: Mapping[str, OpenEnvironment]
) -> Iterator[FigureQueries]:
    planned = {each.source.name: each for each in review.planned}
    now = Lookup(review.actor)
    for name, environment in environments.items():
        if name in planned:
            planned[name] = _as_built(planned[name], environment)
    after = Lookup(review.actor, batch=review.proposed.values(), planned=planned.values())
    for key in keys:
        request, served = MetricRequest(metrics=[key]), review.served.get(key)
        approved = FigureQuery.of(now, request, None, served) if served else None
        yield FigureQueries(key, review.owner_of(key), approved, FigureQuery.of(after, request, None, None))


def _as_built(planned: PlannedSource, environment: OpenEnvironment) -> PlannedSource:
    """Return it with the types that the environment's columns have, which the files may not tell."""
    built = environment.tables.catalog.by_name
    tables = (
        with_columns(table, (there.column(each.name) or each for each in table.columns))
        if (there := built.get(table.full_name))
        else table
        for table in planned.catalog.tables
    )
    return replace(planned, catalog=replace(planned.catalog, tables=tuple(tables)))
