"""A dbt project as an overlay on a source, and its metrics and dimensions as entries."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from common.errors import InvalidError
from interchange.bundle import DBT_ARTIFACTS, Bundle, File
from interchange.documents import DOCUMENT_SUFFIXES, validated
from interchange.formats.dbt.artifacts import Artifact, artifact_in, read_artifacts
from interchange.formats.dbt.dimensions import DbtDimensions
from interchange.formats.dbt.lineage import add_marks, project_lineage
from interchange.formats.dbt.metrics import DbtMetricTranslator
from interchange.formats.dbt.project import Project
from interchange.formats.dbt.properties import Settings, is_properties, read_properties
from interchange.formats.dbt.tables import Overlay, supplied_catalog
from interchange.formats.ossie.reader import DBT_DOCUMENT, is_ossie
from interchange.reading import DEFAULT_DIALECT, ImportTarget, ParsedSource, Reading, Skip
from interchange.registry import UnreadFiles, import_format
from schema_recall.catalogs.annotations import Annotation
from sql_analysis.dialects import dialect_names


@import_format(DOCUMENT_SUFFIXES, order=0)
def read_dbt(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    """A dbt project takes every file: its SQL is no DDL, and its seeds are no glossaries."""
    documents = {file.path: files.document(file) for file in _dbt_documents(files)}
    if project := _project_in(files.bundle, documents, target):
        files.take(files.bundle.files)
        yield _read_project(project, files.bundle.name, target)


def _dbt_documents(files: UnreadFiles) -> list[File]:
    """Only those that dbt reads or writes: other tools' files in a project need not be valid."""
    found = [file for file in files.bundle.files if file.suffix in DOCUMENT_SUFFIXES]
    settings = next((file for file in found if str(file) == "dbt_project.yml"), None)
    if settings is None:
        return found
    folders = validated(Settings, files.document(settings) or {}, str(settings)).folders
    ours = (
        file for file in found if file.name in DBT_ARTIFACTS or any(map(file.path.is_relative_to, folders))
    )
    return [settings, *ours]


def _project_in(bundle: Bundle, documents: dict[PurePosixPath, Any], target: ImportTarget) -> Project | None:
    artifacts: dict[Artifact, tuple[str, Any]] = {}
    settings = Settings()
    for path, document in documents.items():
        if artifact := artifact_in(document):
            if artifact in artifacts:
                raise InvalidError(
                    f"{artifacts[artifact][0]} and {path} are two dbt projects. Import each alone."
                )
            artifacts[artifact] = (str(path), document)
        elif path.name == "dbt_project.yml" and isinstance(document, dict):
            settings = validated(Settings, document, str(path))
    properties = [
        (str(path), document)
        for path, document in documents.items()
        if path.suffix.lower() in (".yaml", ".yml") and is_properties(document) and not is_ossie(document)
    ]
    if artifacts and ("manifest" in artifacts or not properties):
        project = read_artifacts(artifacts, settings.name)
        if properties:
            project.notes.append(
                "The manifest was read in place of the YAML files. Run `dbt parse` if it is old."
            )
    elif properties:
        project = read_properties(properties, bundle.files, settings, target.options.encoding)
        project.skips += [
            Skip(file, "it is read only together with manifest.json") for file, _ in artifacts.values()
        ]
    else:
        return None
    if not (project.name or target.options.name):
        project.notes.append(
            f"The files name no dbt project, so they are known as {bundle.name}, and replace what files of "
            "that name last said about the source. Give a name to keep two projects apart."
        )
    foreign = [file for file in bundle.files if file.suffix == ".xlsx" or is_ossie(documents.get(file.path))]
    foreign = [file for file in foreign if file.name != DBT_DOCUMENT]  # it only repeats the project
    foreign += [file for file in bundle.files if file.suffix == ".csv" and not settings.is_seed(file)]
    project.skips += [
        Skip(str(file), "it is no part of the dbt project. Import it alone") for file in foreign
    ]
    return project


def _read_project(project: Project, bundle_name: str, target: ImportTarget) -> Reading:
    source = target.source(project.name or bundle_name)
    origin = _origin(project, target.origin("dbt", project.name or bundle_name), target.annotations(source))
    reading = Reading(
        "dbt project", origin, skips=project.skips, notes=project.notes, source=source, commit=project.commit
    )
    own = target.own_catalog(source, reading.origin)
    catalog = own or supplied_catalog(project, source, _dialect(project, source, target, reading))
    if not own and not any(node.built for node in project.nodes):
        reading.note(
            f"Without a connection or catalog.json, {source} has only the columns that the project mentions."
        )
    overlay = Overlay(project, catalog, reading)
    supplied = None if own or not catalog.tables else catalog
    if catalog.tables:
        said = tuple(replace(each, project=project.name) for each in overlay.annotations())
        reading.sources.append(
            ParsedSource(source, supplied, said, project_lineage(project, catalog.dialect))
        )
    add_marks(project, overlay.tables, catalog, reading)
    dimensions = DbtDimensions(project, catalog, overlay.tables, reading, target.key_holders)
    dimensions.add_declared()
    DbtMetricTranslator(project, catalog, dimensions, reading).add_all()
    return reading


def _origin(project: Project, asked: str, held: Sequence[Annotation]) -> str:
    """A project that names itself is recognised by that name and its tables, whatever it is imported as."""
    if not project.name:
        return asked
    tables = {node.relation.name.casefold() for node in project.nodes}
    named = {each.origin: each.project or _name(each.origin) for each in held}
    overlapping = {each.origin for each in held if each.table.name.casefold() in tables}
    same = sorted(origin for origin in overlapping if named[origin].casefold() == project.name.casefold())
    if same and asked not in same:
        project.notes.append(
            f"This project was imported before as {_name(same[0])}, and updates that import."
        )
        return same[0]
    others = {each.project for each in held if each.origin == asked} - {"", project.name}
    if others and asked not in overlapping:
        raise InvalidError(
            f"The name {_name(asked)} belongs to the dbt project {min(others)}, whose descriptions this "
            f"would replace. Give {project.name} another name, or none."
        )
    return asked


def _name(origin: str) -> str:
    return origin.removeprefix("dbt:")


def _dialect(project: Project, source: str, target: ImportTarget, reading: Reading) -> str:
    adapter = project.dialect if project.dialect in dialect_names() else None
    if dialect := target.dialect(source) or adapter:
        return dialect
    reading.note(
        f"The files name no known SQL dialect, so {source} gets {DEFAULT_DIALECT}. Give it if it is another."
    )
    return DEFAULT_DIALECT
