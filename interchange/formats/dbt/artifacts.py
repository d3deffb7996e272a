"""What dbt writes into `target/`: manifest.json, catalog.json and semantic_manifest.json."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import AliasPath, Field

from interchange.documents import ExternalModel, validated
from interchange.formats.dbt import schemas
from interchange.formats.dbt.odd_items import without_odd_items
from interchange.formats.dbt.personal_data import marked_columns
from interchange.formats.dbt.project import TESTS, Node, Project
from sql_analysis.catalog import Column, Table, TableName

NEWEST_MANIFEST = 12

Artifact = Literal["manifest", "catalog", "semantic_manifest"]

_RELATIONS = frozenset({"model", "seed", "snapshot", "source"})
_ENABLED_IF = re.compile(r"""\benabled["']?\s*[=:](?!\s*false\s*[,)}])""", re.IGNORECASE)
_DIALECTS = {"fabric": "tsql", "sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "mariadb": "mysql"}


class _Metadata(ExternalModel):
    dbt_schema_version: str = ""
    project_name: str = ""
    project_id: str = ""
    adapter_type: str = ""
    env: dict[str, Any] = {}  # the variables that begin with DBT_ENV_CUSTOM_ENV_

    @property
    def commit(self) -> str:
        stated = (str(value) for name, value in self.env.items() if name.upper().endswith(("SHA", "COMMIT")))
        return next((value for value in stated if re.fullmatch(r"[0-9a-f]{7,64}", value)), "")


class _DependsOn(ExternalModel):
    nodes: tuple[str, ...] = ()


class _TestMetadata(ExternalModel):
    name: str
    arguments: dict[str, Any] = Field({}, validation_alias=AliasPath("kwargs"))


class _ManifestNode(schemas.Resource):
    resource_type: str
    package_name: str = ""
    database: str = ""
    schema_name: str = Field("", alias="schema")
    alias: str = ""
    identifier: str = ""
    source_name: str = ""
    source_meta: dict[str, Any] = {}
    columns: dict[str, schemas.DbtColumn] = {}
    constraints: tuple[schemas.Constraint, ...] = ()
    depends_on: _DependsOn = _DependsOn()
    test_metadata: _TestMetadata | None = None
    attached_node: str = ""
    raw_code: str = ""
    compiled_code: str = ""
    patch_path: str = ""
    version: str = ""
    latest_version: str = ""


class _Disabled(ExternalModel):
    name: str = ""
    version: str = ""
    raw_code: str = ""
    unrendered_config: dict[str, Any] = {}

    @property
    def is_conditional(self) -> bool:
        """Tell whether Jinja disabled it, as for one target or without some variable."""
        written = str(self.unrendered_config.get("enabled", False))
        return written.casefold() != "false" or bool(_ENABLED_IF.search(self.raw_code))


class _Manifest(ExternalModel):
    metadata: _Metadata
    nodes: dict[str, _ManifestNode] = {}
    sources: dict[str, _ManifestNode] = {}
    groups: dict[str, schemas.DbtGroup] = {}
    semantic_models: dict[str, schemas.SemanticModel] = {}
    metrics: dict[str, schemas.DbtMetric] = {}
    saved_queries: dict[str, Any] = {}
    exposures: dict[str, Any] = {}
    disabled: dict[str, tuple[_Disabled, ...]] = {}


class _SemanticManifest(ExternalModel):
    semantic_models: tuple[schemas.SemanticModel, ...] = ()
    metrics: tuple[schemas.DbtMetric, ...] = ()


class _BuiltColumn(ExternalModel):
    name: str
    type: str = ""
    index: int = 0
    comment: str = ""


class _BuiltTable(ExternalModel):
    name: str
    type: str = ""
    database: str = ""
    schema_name: str = Field("", alias="schema")
    comment: str = ""


class _Built(ExternalModel):
    metadata: _BuiltTable
    columns: dict[str, _BuiltColumn] = {}

    def to_table(self) -> Table:
        columns = sorted(self.columns.values(), key=lambda column: column.index)
        return Table(
            self.metadata.name,
            tuple(Column(column.name, column.type, column.comment) for column in columns),
            self.metadata.database,
            self.metadata.schema_name,
            self.metadata.comment,
            kind="view" if "view" in self.metadata.type.lower() else "table",
        )


class _CatalogArtifact(ExternalModel):
    nodes: dict[str, _Built] = {}
    sources: dict[str, _Built] = {}


def artifact_in(document: Any) -> Artifact | None:
    if not isinstance(document, dict):
        return None
    metadata = document.get("metadata")
    version = str(metadata.get("dbt_schema_version")) if isinstance(metadata, dict) else ""
    if "/manifest/" in version:
        return "manifest"
    if "/catalog/" in version:
        return "catalog"
    return "semantic_manifest" if {"semantic_models", "project_configuration"} <= document.keys() else None


def read_artifacts(found: Mapping[Artifact, tuple[str, Any]], name: str) -> Project:
    """`found` holds each artifact's file name and JSON."""
    project = Project(name)
    built: dict[str, _Built] = {}
    if "catalog" in found:
        file, document = found["catalog"]
        catalog = without_odd_items(_CatalogArtifact, document, file, project.skips)
        built = catalog.nodes | catalog.sources
    if "manifest" in found:
        file, document = found["manifest"]
        manifest = without_odd_items(_Manifest, document, file, project.skips)
        _read_manifest(project, manifest, built, file)
        unread = set(document.get("nodes") or ()) - manifest.nodes.keys()
        project.is_whole = not any(key.partition(".")[0] in _RELATIONS for key in unread)
    else:
        for identifier, table in ((identifier, item.to_table()) for identifier, item in built.items()):
            project.nodes.append(Node(table.name, table.full_name, f"{file}, {identifier}", built=table))
    if "semantic_manifest" in found and not project.semantics:  # a manifest says the same, and owners too
        file, document = found["semantic_manifest"]
        semantic = without_odd_items(_SemanticManifest, document, file, project.skips)
        project.metrics = [(metric, file) for metric in semantic.metrics]
        for model in semantic.semantic_models:
            project.add_semantic_model(model, file)
    return project


def _read_manifest(project: Project, manifest: _Manifest, built: dict[str, _Built], file: str) -> None:
    project.name = _project_name(manifest) or project.name
    project.dialect = _DIALECTS.get(manifest.metadata.adapter_type, manifest.metadata.adapter_type) or None
    project.commit = manifest.metadata.commit
    project.groups = {group.name: group for group in manifest.groups.values()}
    version = re.search(r"/v(\d{1,4})", manifest.metadata.dbt_schema_version)
    if version and int(version[1]) > NEWEST_MANIFEST:
        project.notes.append(f"{file} is version {version[1]}, and was read as version {NEWEST_MANIFEST}.")
    if unread := len(manifest.exposures) + len(manifest.saved_queries):
        project.notes.append(f"{file}: exposures and saved queries are not imported; it has {unread}.")

    disabled = (node for nodes in manifest.disabled.values() for node in nodes if node.is_conditional)
    project.undecided = {f"{node.name}@{node.version}".removesuffix("@") for node in disabled}

    stated = {key: node for key, node in (manifest.nodes | manifest.sources).items() if node.enabled}
    nodes = {
        key: _to_node(project, node, built.get(key), f"{file}, {key}")
        for key, node in stated.items()
        if node.resource_type in _RELATIONS
    }
    project.nodes += nodes.values()
    for key, node in stated.items():
        parents = [nodes[parent] for parent in node.depends_on.nodes if parent in nodes]
        if key in nodes:
            nodes[key].parents = parents
            project.add_constraints(nodes[key], node.constraints)
        elif node.test_metadata and node.test_metadata.name in TESTS and parents:
            where = f"{file}, {key}"
            with project.skipping():
                arguments = {**node.test_metadata.arguments, "config": node.config}
                test = validated(schemas.TestArguments, arguments, where)
                tested = nodes.get(node.attached_node) or project.referred(test.model, where, parents)
                project.add_test(tested or parents[-1], node.test_metadata.name, test, parents)
    for model in manifest.semantic_models.values():
        project.add_semantic_model(model, file)
    project.metrics = [(metric, file) for metric in manifest.metrics.values()]


def _project_name(manifest: _Manifest) -> str:
    """Before version 10, a manifest holds only the name's hash."""
    packages = {node.package_name for node in (manifest.nodes | manifest.sources).values()}
    by_hash = {hashlib.md5(name.encode(), usedforsecurity=False).hexdigest(): name for name in packages}
    return manifest.metadata.project_name or by_hash.get(manifest.metadata.project_id, "")


def _to_node(project: Project, node: _ManifestNode, built: _Built | None, where: str) -> Node:
    source = schemas.Resource(name=node.name, meta=node.source_meta)
    return Node(
        name=f"{node.source_name}.{node.name}" if node.source_name else node.name,
        relation=TableName(node.database, node.schema_name, node.identifier or node.alias or node.name),
        where=where,
        description=node.description,
        columns=list(node.columns.values()),
        owners=project.owners_of(node) or project.owners_of(source),
        sql=node.compiled_code or node.raw_code,
        is_view=node.config.materialized == "view",
        is_ephemeral=node.config.materialized == "ephemeral",
        built=built.to_table() if built else None,
        version=node.version,
        is_latest=node.version == node.latest_version,
        is_source=node.resource_type == "source",
        code=node.raw_code,
        file=node.patch_path.rpartition("://")[2] or node.original_file_path,
        sensitive=marked_columns([node, source], node.columns.values()),
    )
