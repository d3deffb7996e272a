"""A LookML project as one semantic model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from common.errors import InvalidError
from interchange.documents import validated
from interchange.formats.lookml import views
from interchange.formats.lookml.explores import PER_USER, Explores
from interchange.formats.lookml.project import Block, read_project
from interchange.formats.lookml.schemas import LookmlBlock, LookmlExplore, LookmlView
from interchange.formats.semantic.model import ImportedModel
from interchange.formats.semantic.planner import dialect_for, plan_models
from interchange.formats.semantic.tables import likely_dialect
from interchange.reading import ImportTarget, Reading, Skip
from interchange.registry import UnreadFiles, import_format

B = TypeVar("B", bound=LookmlBlock)


@import_format([".lkml"], order=25)
def read_lookml(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    # A dbt project beside it takes every file, and reads none of these.
    found = files.take(file for file in files.bundle.files if file.suffix == ".lkml")
    if not found:
        return
    files.take(file for file in files.bundle.files if file.name == "marketplace.json")
    name = files.bundle.name.removesuffix(".view").removesuffix(".model")
    source = target.source(name)
    reading = Reading("LookML project", target.origin("lookml", name), source=source)
    project = read_project(found, target.options.encoding, reading)
    used = list(_validated(LookmlExplore, project.explores))
    stated = {each.name: _in_explores(each, used) for each in _validated(LookmlView, project.views.values())}
    if not stated:
        causes = "".join(f"\n{skip.where}: {skip.reason}." for skip in reading.skips[:5])
        raise InvalidError(
            f"{files.bundle.name}: it has no LookML view to read. Import the project's folder.{causes}"
        )
    texts = (each.sql for view in stated.values() for each in (*view.dimensions, *view.measures))
    likely = likely_dialect(" ".join([*texts, *(view.sql_table_name for view in stated.values())]))
    dialect = dialect_for(reading, source, target, likely=likely)
    explores = Explores(used, stated)
    datasets = {
        name: replace(views.dataset(view, dialect), routes=explores.routes(name))
        for name, view in stated.items()
    }
    for view in explores.unnested & {
        each.name for each in stated.values() if not (each.sql_table_name or each.derived_table)
    }:
        datasets[view] = replace(
            datasets[view], refusal="it is no table: a join's sql, such as UNNEST, gives its rows"
        )
    called = stated | {alias: stated[view] for alias, view in explores.aliases.items()}
    model = ImportedModel(
        name=name,
        where=name,
        datasets=(
            *datasets.values(),
            *(replace(datasets[view], name=role, is_role=True) for role, view in explores.roles.items()),
        ),
        joins=tuple(explores.joins()),
        measures=tuple(
            views.measure(each, view, called) for view in stated.values() for each in view.measures
        ),
        filters=tuple(explores.filters()),
        has_stored_days=True,
        aliases={alias: view for alias, view in explores.aliases.items() if alias not in explores.roles},
    )
    reading.skips += [*explores.skips, *_unread_restrictions(stated.values(), used)]
    yield plan_models(reading, [model], source, dialect, target)


def _validated(shape: type[B], stated: Iterable[Block]) -> Iterator[B]:
    return (validated(shape, block, f"{block['file']}, {block['name']}") for block in stated)


def _in_explores(view: LookmlView, explores: Iterable[LookmlExplore]) -> LookmlView:
    """Return it with the `case_sensitive` of the Explore whose figures its measures give."""
    showing = (each for each in explores if view.name in each.views.values())
    own = min(showing, key=lambda each: (each.base != view.name, each.name != view.name), default=None)
    return (
        view.model_copy(update={"case_sensitive": own.case_sensitive}) if own and own.case_sensitive else view
    )


def _unread_restrictions(stated: Iterable[LookmlView], explores: Iterable[LookmlExplore]) -> Iterator[Skip]:
    """Yield what limits who sees what, other than an access filter."""
    for view in stated:
        fields = (*view.dimensions, *view.dimension_groups, *view.measures)
        yield from _grants(f"{view.file}, view {view.name}", (view, *fields))
        if PER_USER.search(f"{view.sql_table_name} {view.derived_table} {[(f.sql, f.case) for f in fields]}"):
            reason = (
                "its SQL reads a user attribute in Liquid. If that hides rows or values, write a row policy"
            )
            yield Skip(f"{view.file}, view {view.name}, Liquid", reason, lost_filter="access")
    for explore in explores:
        where = f"{explore.file}, explore {explore.name}"
        yield from _grants(where, (explore, *explore.joins))
        if absent := explore.absent or explore.absent_config:
            reason = f"it is built on {absent}, which is not in these files, so its filters are not known"
            yield Skip(where, reason, lost_filter="always-on")


def _grants(where: str, stated: Iterable[LookmlBlock]) -> Iterator[Skip]:
    """Yield each by itself, so that accepting the loss of one does not accept later ones."""
    reason = "an access grant is not read. Restrict the source, or mark the columns sensitive"
    for each in stated:
        if each.required_access_grants:
            yield Skip(f"{where}, access grant on {each.name}", reason, lost_filter="access")
