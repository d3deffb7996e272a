"""Each changed metric's number, before and after.

The files' definitions are not approved, so their SQL is run as the caller's own would be: under the
approved rules, policies and marks, and never under those of the files.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from governance.content import Content
from governance.entries.lookup import Lookup, PlannedSource
from interchange.checking.regressions import PlanReview, built_on
from interchange.checking.result import MetricFigures
from knowledge.compiler import MetricRequest
from querying.environments import OpenEnvironment
from querying.preview import Figure, FigureQuery, has_figure
from querying.rule_building import written_rule
from schema_recall.queries import catalog_of
from sql_analysis import resolve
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
    now = Lookup(review.actor, in_environment=True)
    for name, environment in environments.items():
        if name in planned:
            planned[name] = _as_built(planned[name], environment)
    after = Lookup(
        review.actor, batch=review.proposed.values(), planned=planned.values(), in_environment=True
    )
    moved = _moved_rules(review)
    for key in keys:
        request, served = MetricRequest(metrics=[key]), review.served.get(key)
        approved = FigureQuery.of(now, request, None, served) if served else None
        proposed = FigureQuery.of(after, request, None, None)
        if (rule := moved.get(proposed.source)) and _reads_new_table(now, proposed):
            reason = f"It reads a new table, which the rule {rule} does not filter yet."
            proposed = replace(proposed, total=None, figure=Figure(error=reason))
        yield FigureQueries(key, review.owner_of(key), approved, proposed)


def _moved_rules(review: PlanReview) -> dict[str | None, str]:
    """Map each source to one of its approved rules that the change breaks, or puts on another table."""
    rules = {key: each.content for key, each in review.served.items() if written_rule(each.content, 0)}
    return {
        rule.source: key
        for key, rule in rules.items()
        if key in review.broken or _table_of(review.proposed.get(key, rule)) != _table_of(rule)
    }


def _table_of(content: Content) -> str | None:
    return getattr(content, "table", None)


def _reads_new_table(now: Lookup, query: FigureQuery) -> bool:
    source = now.source(query.source)
    errors = resolve(query.figure.sql, catalog_of(source)).errors if source else ()
    return any(each.rule == "unknown-table" for each in errors)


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
