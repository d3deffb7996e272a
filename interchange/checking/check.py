"""Checking a change to the files: plan its import against the tables as they will be, and review that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from common.errors import InvalidError, NotFoundError
from governance.access import Actor, acting
from governance.entries.lookup import Lookup
from governance.models import Source
from interchange.actions import plan_import
from interchange.bundle import Bundle
from interchange.checking.figures import MAX_METRICS, changed_metrics, compile_figures
from interchange.checking.foresight import Foresight, foresee, production_names
from interchange.checking.regressions import PlanReview
from interchange.checking.result import ChangeCheck, OwnedItem, Regression
from interchange.formats.dbt.targets import retargeted
from interchange.planning.entries import ImportPlan
from interchange.planning.sources import SourcesPlan
from interchange.reading import Options
from interchange.report import some_of
from querying.environments import OpenEnvironment, open_environment
from schema_recall.catalogs.lineage import ProjectTable
from schema_recall.environments.queries import environments_of
from schema_recall.queries.catalogs import lineage_of, standing_catalog
from sql_analysis.catalog import Catalog


class ForeseenSources(SourcesPlan):
    def __init__(self, actor: Actor, foreseen: Mapping[str, Foresight]) -> None:
        super().__init__(actor, checking=True)
        self._foreseen = foreseen

    def catalog(self, name: str) -> tuple[Catalog, str] | None:
        held = super().catalog(name)
        return (self._foreseen[name].catalog, held[1]) if held and name in self._foreseen else held


@dataclass(frozen=True)
class _Models:
    """A project's tables in a stored source: as the files have them, and as they were last imported."""

    source: Source
    tables: tuple[ProjectTable, ...]
    former: tuple[ProjectTable, ...]
    supplies_catalog: bool


def check_change(
    actor: Actor, bundle: Bundle, options: Options, environment: str | None = None
) -> ChangeCheck:
    """Return what importing the files would make worse. Call it outside any transaction."""
    try:
        return _check(actor, bundle, options, environment)
    except InvalidError as error:
        found = [Regression(harm="refused", reason=line) for line in str(error).splitlines()]
        return ChangeCheck(regressions=found, environment=environment)


def _check(actor: Actor, bundle: Bundle, options: Options, environment: str | None) -> ChangeCheck:
    notes = []
    with acting(actor):
        plan, report = plan_import(actor, bundle, options, sources=ForeseenSources(actor, {}))
        for each in () if options.move else _models(actor, plan):
            if names := production_names(each.tables, each.former):
                bundle = retargeted(bundle, names, each.source.dialect)
                plan, report = plan_import(actor, bundle, options, sources=ForeseenSources(actor, {}))
                notes.append("The files are of another target, and were read as if they were production's.")
        holders = _sources_with(actor, plan, environment) if environment else []
    environments = {name: open_environment(actor, name, environment or "") for name in holders}
    with acting(actor):
        projects = list(_models(actor, plan))
        foreseen = {
            each.source.name: _foreseen(each, environments.get(each.source.name)) for each in projects
        }
        if synced := {e.source.name: foreseen[e.source.name] for e in projects if not e.supplies_catalog}:
            plan, report = plan_import(actor, bundle, options, sources=ForeseenSources(actor, synced))
        review = PlanReview(actor, plan, report)
        regressions = list(review.regressions())
        rebuilt = {(name, table) for name, each in foreseen.items() for table in each.rebuilt}
        keys = changed_metrics(review, rebuilt) if environment else []
        queries = list(compile_figures(review, keys[:MAX_METRICS], environments))
        failing = {each.name for each in regressions if each.harm == "definition"}
        items = [
            OwnedItem(**dict(item), owner=review.owner_of(item.key))
            for item in sorted(report.items, key=lambda item: item.outcome == "skipped")
            if (item.outcome not in ("unchanged", "differing"))
            and not (item.was_skipped or item.excluded or item.key in failing)
        ]
    if doubtful := [model for each in foreseen.values() for model in each.doubtful]:
        notes.append(
            f"The SQL of {some_of(doubtful)} does not show its columns, so the declared ones were taken. "
            "Run dbt compile first, or check against an environment."
        )
    if keys[MAX_METRICS:]:
        notes.append(f"Only {MAX_METRICS} of the {len(keys):,} changed metrics were run.")
    return ChangeCheck(
        regressions=regressions,
        items=items,
        environment=environment,
        figures=[each.run(environments) for each in queries],
        notes=[*notes, *map(str, report.lost_filters), *report.notes],
    )


def _models(actor: Actor, plan: ImportPlan) -> Iterator[_Models]:
    lookup = Lookup(actor)
    for reading in plan.readings:
        for each in reading.sources:
            if each.lineage and (source := lookup.source(each.name)):
                former = lineage_of(source).get(reading.origin, ())
                yield _Models(source, each.lineage.tables, former, supplies_catalog=each.catalog is not None)


def _foreseen(models: _Models, environment: OpenEnvironment | None) -> Foresight:
    there = environment.tables if environment else None
    built = {name: there.catalog.by_name[name] for name in there.actual} if there else {}
    return foresee(standing_catalog(models.source), models.tables, models.former, built)


def _sources_with(actor: Actor, plan: ImportPlan, environment: str) -> list[str]:
    """Return those of the files' sources that have the environment."""
    named = {each.name for each in plan.sources.reports} | {step.draft.content.source for step in plan.steps}
    sources = Lookup(actor).sources()
    sources = [source for source in sources if source.name in named] or sources
    if found := [each.name for each in sources if environments_of(each).filter(name=environment).exists()]:
        return found
    raise NotFoundError(f"The files' source has no environment named {environment!r}. An admin can add it.")
