"""A dbt project as an overlay on a source, and its metrics as entries."""

from sqlglot.dialects import DIALECT_MODULE_NAMES

from interchange.dbt.metrics import Translator
from interchange.dbt.project import Project
from interchange.dbt.tables import Overlay, supplied_catalog
from interchange.reading import DEFAULT_DIALECT, Reading, SourceDraft, Target


def read_project(project: Project, target: Target) -> Reading:
    reading = Reading(
        "dbt project", target.origin("dbt", project.name), skips=project.skips, notes=project.notes
    )
    source = reading.source = target.source(project.name)
    own = target.own_catalog(source, reading.origin)
    catalog = own or supplied_catalog(project, source, _dialect(project, source, target, reading))
    if not own and not any(node.built for node in project.nodes):
        reading.note(
            f"Without a connection or catalog.json, {source} has only the columns that the project mentions."
        )
    overlay = Overlay(project, catalog, reading)
    supplied = None if own or not catalog.tables else catalog
    if catalog.tables:
        reading.sources.append(SourceDraft(source, supplied, overlay.annotations()))
    Translator(project, catalog, overlay.tables, reading).add_all()
    return reading


def _dialect(project: Project, source: str, target: Target, reading: Reading) -> str:
    adapter = project.dialect if project.dialect in DIALECT_MODULE_NAMES else None
    if dialect := target.dialect(source) or adapter:
        return dialect
    reading.note(
        f"The files name no known SQL dialect, so {source} gets {DEFAULT_DIALECT}. Give it if it is another."
    )
    return DEFAULT_DIALECT
