"""A dbt project's own files: YAML properties, doc blocks, the models' references and the seeds' headers."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from common.errors import TooLargeError
from interchange.bundle import MAX_BYTES, MEGABYTE, File
from interchange.documents import ExternalModel, validated
from interchange.formats.dbt import schemas
from interchange.formats.dbt.jinja import Call, doc_blocks, expand, references
from interchange.formats.dbt.model_sql import config_calls
from interchange.formats.dbt.odd_items import without_odd_items
from interchange.formats.dbt.personal_data import marked_columns, may_mark
from interchange.formats.dbt.project import TESTS, Node, Project, Semantics, versioned_table
from interchange.reading import InexpressibleError, Skip
from sql_analysis.catalog import TableName

Tests = Annotated[
    tuple[str | dict[str, Any], ...], Field(validation_alias=AliasChoices("data_tests", "tests"))
]
Role = Annotated[dict[str, Any], BeforeValidator(lambda v: {"type": v} if isinstance(v, str) else v)]

_SECTIONS = ("models", "seeds", "snapshots", "sources", "semantic_models", "metrics", "groups", "exposures")
_METRIC_FORMS = frozenset({"type", "type_params", "calculation_method"})


class _YamlColumn(schemas.DbtColumn):
    tests: Tests = ()
    entity: Role = {}
    dimension: Role = {}
    granularity: str = ""


class _ColumnChoice(ExternalModel):
    """Which of the model's own columns a version has."""

    model_config = ConfigDict(extra="forbid")

    include: Literal["all", "*"] | tuple[str, ...] = "all"
    exclude: tuple[str, ...] = ()

    def keeps(self, name: str) -> bool:
        return (isinstance(self.include, str) or name in self.include) and name not in self.exclude


class _Version(ExternalModel):
    v: str
    defined_in: str = ""
    description: str = ""
    config: schemas.Config = schemas.Config()
    columns: tuple[_YamlColumn | _ColumnChoice, ...] = ()
    tests: Tests = ()
    constraints: tuple[schemas.Constraint, ...] = ()

    @property
    def order(self) -> tuple[float, str]:
        return float(self.v) if re.fullmatch(r"\d+(\.\d+)?", self.v) else 0, self.v


class _Derived(ExternalModel):
    entities: tuple[schemas.Element, ...] = ()
    dimensions: tuple[schemas.Element, ...] = ()


class _Enabled(ExternalModel):
    enabled: schemas.Enabled = True
    name: str = ""
    group: str = ""


class _YamlModel(schemas.Resource):
    identifier: str = ""
    columns: tuple[_YamlColumn, ...] = ()
    tests: Tests = ()
    constraints: tuple[schemas.Constraint, ...] = ()
    latest_version: str = ""
    versions: tuple[_Version, ...] = ()
    semantic_model: _Enabled | schemas.Enabled = False
    primary_entity: str = ""
    agg_time_dimension: str = ""
    derived_semantics: _Derived = _Derived()
    metrics: tuple[schemas.DbtMetric, ...] = ()

    @property
    def table_name(self) -> str:
        return self.identifier or self.config.alias or self.name

    @property
    def latest(self) -> str:
        return self.latest_version or max(self.versions, key=lambda version: version.order).v

    def at(self, version: _Version) -> "_YamlModel":
        """With what the version states in place of the model's own."""
        choice = next((each for each in version.columns if isinstance(each, _ColumnChoice)), _ColumnChoice())
        columns = {column.name: column for column in self.columns if choice.keeps(column.name)}
        for column in version.columns:
            if isinstance(column, _YamlColumn):  # dbt still runs the tests of the one that it replaces
                inherited = columns[column.name].tests if column.name in columns else ()
                columns[column.name] = column.model_copy(update={"tests": inherited + column.tests})
        config = {name: getattr(version.config, name) for name in version.config.model_fields_set}
        config["meta"] = self.config.meta | version.config.meta
        config["tags"] = self.config.tags + version.config.tags
        stated = {
            "identifier": version.config.alias or versioned_table(self.name, version.v),
            "description": version.description or self.description,
            "config": self.config.model_copy(update=config),
            "columns": tuple(columns.values()),
            "tests": version.tests if "tests" in version.model_fields_set else self.tests,
            "constraints": version.constraints or self.constraints,
        }
        return self.model_copy(update=stated)


class _YamlSource(schemas.Resource):
    database: str = ""
    schema_name: str = Field("", alias="schema")
    tables: tuple[_YamlModel, ...] = ()


class _Properties(ExternalModel):
    models: tuple[_YamlModel, ...] = ()
    seeds: tuple[_YamlModel, ...] = ()
    snapshots: tuple[_YamlModel, ...] = ()
    sources: tuple[_YamlSource, ...] = ()
    groups: tuple[schemas.DbtGroup, ...] = ()
    semantic_models: tuple[schemas.SemanticModel, ...] = ()
    metrics: tuple[schemas.DbtMetric, ...] = ()


class Settings(ExternalModel):
    """dbt_project.yml."""

    name: str = ""
    model_paths: tuple[str, ...] = Field(("models",), alias="model-paths")
    seed_paths: tuple[str, ...] = Field(("seeds",), alias="seed-paths")
    snapshot_paths: tuple[str, ...] = Field(("snapshots",), alias="snapshot-paths")
    models: Any = None
    seeds: Any = None
    snapshots: Any = None
    sources: Any = None

    @property
    def folders(self) -> tuple[str, ...]:
        return self.model_paths + self.seed_paths + self.snapshot_paths

    def is_seed(self, file: File) -> bool:
        """At any depth, since the project may be a folder of the import."""
        folders = (f"/{PurePosixPath(folder)}/" for folder in self.seed_paths)
        return file.suffix == ".csv" and any(folder in f"/{file}" for folder in folders)


def is_properties(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    sections = [name for name in _SECTIONS if isinstance(document.get(name), list)]
    if sections == ["metrics"]:  # or it is a plain list of metrics, to be read like a spreadsheet
        return any(isinstance(each, dict) and _METRIC_FORMS & each.keys() for each in document["metrics"])
    return bool(sections)


def read_properties(
    documents: Sequence[tuple[str, Any]], others: Sequence[File], settings: Settings, encoding: str | None
) -> Project:
    """`documents` holds each YAML file's name and data."""
    docs = dict(block for file in others if file.suffix == ".md" for block in doc_blocks(file.text(encoding)))
    reader = _PropertiesReader(Project(settings.name), docs)
    project = reader.project
    files = [(file, without_odd_items(_Properties, each, file, project.skips)) for file, each in documents]
    project.groups = {group.name: group for _, properties in files for group in properties.groups}
    declared = [(*pair, file) for file, properties in files for pair in reader.nodes(properties, file)]
    project.nodes += [node for node, _, _ in declared]
    for node, model, file in declared:
        reader.add_tests(node, model)
        if node.is_latest:
            with project.skipping(metric.name for metric in model.metrics):
                reader.add_nested_semantics(node, model, file)
    for file, properties in files:
        for semantic_model in properties.semantic_models:
            reader.add_semantic_model(semantic_model, file)
        reader.add_metrics(properties.metrics, file)
    _add_seeds(project, [file for file in others if settings.is_seed(file)], encoding)
    _add_lineage(project, {file.path.stem: file for file in others if file.suffix == ".sql"}, encoding)
    unread = [node.name for node in project.nodes if may_mark("".join(config_calls(node.code)))]
    unread += ["dbt_project.yml"] * may_mark(
        str([settings.models, settings.seeds, settings.snapshots, settings.sources])
    )
    if unread:
        project.notes.append(
            f"Personal data seems to be marked in the config of {', '.join(unread[:20])}, which is read only "
            "from a manifest. Run `dbt parse`, and import again."
        )
    return project


def _add_seeds(project: Project, files: Sequence[File], encoding: str | None) -> None:
    for file in files:
        seed = project.named(file.path.stem, str(file))
        header = next(csv.reader(file.text(encoding)[: csv.field_size_limit() - 1].splitlines()), [])
        seed.columns += [schemas.DbtColumn(name=column) for column in header if column.strip()]


def _add_lineage(project: Project, queries: Mapping[str, File], encoding: str | None) -> None:
    for node in project.nodes:  # it grows by each model that is referred to and has no YAML
        if file := queries.get(node.defined_in) or (queries.get(node.name) if node.is_latest else None):
            node.sql = node.code = file.text(encoding)
            names = dict.fromkeys(references(node.sql))
            node.parents = [project.named(name, str(file)) for name in names]


class _PropertiesReader:
    def __init__(self, project: Project, docs: dict[str, str]) -> None:
        self.project = project
        self._docs = docs
        self._room = MAX_BYTES

    def nodes(self, properties: _Properties, file: str) -> Iterator[tuple[Node, _YamlModel]]:
        for model in (*properties.models, *properties.seeds, *properties.snapshots):
            if model.versions:
                yield from self._versions(model, file)
            elif model.enabled:
                yield self._node(model, model.name, TableName("", "", model.table_name), file), model
        for source in properties.sources:
            # A name in Jinja depends on dbt's target, so such a table is matched by its own name alone.
            database, schema = (
                "" if "{" in part else part for part in (source.database, source.schema_name or source.name)
            )
            for table in source.tables if source.enabled else ():
                relation = TableName(
                    database, schema, table.name if "{" in table.table_name else table.table_name
                )
                node = self._node(table, f"{source.name}.{table.name}", relation, file)
                node.owners = node.owners or self.project.owners_of(source)
                node.is_source, node.sensitive = True, marked_columns([table, source], table.columns)
                yield node, table

    def _versions(self, model: _YamlModel, file: str) -> Iterator[tuple[Node, _YamlModel]]:
        """Each is a table of its own."""
        latest = model.latest
        for version in model.versions:
            if (stated := model.at(version)).enabled:
                node = self._node(stated, model.name, TableName("", "", stated.table_name), file)
                node.version, node.is_latest = version.v, version.v == latest
                node.defined_in = version.defined_in or f"{model.name}_v{version.v}"
                yield node, stated

    def _node(self, model: _YamlModel, name: str, relation: TableName, file: str) -> Node:
        where = f"{file}, {name}"
        return Node(
            name,
            relation,
            where,
            self._description(model.description, where),
            [self._described(column, f"{where}.{column.name}") for column in model.columns],
            self.project.owners_of(model),
            is_view=model.config.materialized == "view",
            is_ephemeral=model.config.materialized == "ephemeral",
            sensitive=marked_columns([model], model.columns),
        )

    def add_tests(self, node: Node, model: _YamlModel) -> None:
        self.project.add_constraints(node, model.constraints)
        stated = [("", test) for test in model.tests]
        stated += [(column.name, test) for column in model.columns for test in column.tests]
        for column, test in stated:
            name, arguments = _name_and_arguments(test)
            if name in TESTS:
                with self.project.skipping():
                    given = validated(schemas.TestArguments, {"column_name": column, **arguments}, node.where)
                    if given.config.enabled:
                        self.project.add_test(node, name, given)

    def add_nested_semantics(self, node: Node, model: _YamlModel, file: str) -> None:
        """The newer form: entities and dimensions on a model's columns, and simple metrics for measures."""
        stated = model.semantic_model
        settings = stated if isinstance(stated, _Enabled) else _Enabled(enabled=stated)
        if not settings.enabled:
            self.project.skips += [
                Skip(f"{file}, metric {metric.name}", "its semantic model is not enabled")
                for metric in model.metrics
            ]
            return

        def elements(role: str) -> tuple[schemas.Element, ...]:
            given = (
                {
                    "name": column.name,
                    "granularity": column.granularity,
                    **getattr(column, role),
                    "expr": column.name,
                }
                for column in model.columns
                if getattr(column, role)
            )
            return tuple(validated(schemas.Element, element, node.where) for element in given)

        semantic_model = schemas.SemanticModel(
            name=settings.name or model.name,
            group=settings.group,
            defaults=schemas.Defaults(agg_time_dimension=model.agg_time_dimension),
            primary_entity=model.primary_entity,
            entities=elements("entity") + model.derived_semantics.entities,
            dimensions=elements("dimension") + model.derived_semantics.dimensions,
        )
        self.project.semantics.append(
            Semantics(self._with_docs(semantic_model, node.where), node, node.where)
        )
        placed = {"semantic_model": semantic_model.name}
        self.add_metrics([metric.model_copy(update=placed) for metric in model.metrics], file)

    def add_semantic_model(self, model: schemas.SemanticModel, file: str) -> None:
        if model.enabled:
            self.project.add_semantic_model(self._with_docs(model, f"{file}, {model.name}"), file)

    def add_metrics(self, metrics: Sequence[schemas.DbtMetric], file: str) -> None:
        self.project.metrics += [
            (self._described(metric, f"{file}, metric {metric.name}"), file)
            for metric in metrics
            if metric.enabled
        ]

    def _with_docs(self, model: schemas.SemanticModel, where: str) -> schemas.SemanticModel:
        parts = {
            name: tuple(self._described(part, f"{where}.{part.name}") for part in getattr(model, name))
            for name in ("entities", "dimensions", "measures")
        }
        return model.model_copy(update={**parts, "description": self._description(model.description, where)})

    def _described(self, part: Any, where: str) -> Any:
        return part.model_copy(update={"description": self._description(part.description, where)})

    def _description(self, template: str, where: str) -> str:
        try:
            return expand(template, self._doc).strip()
        except InexpressibleError as error:
            self.project.skips.append(Skip(where, f"its description is left out: {error}"))
            return ""

    def _doc(self, call: Call) -> str:
        if call.name != "doc" or not call.arguments:
            raise InexpressibleError(f"it calls {call.name}(), and Jinja is never run")
        name = str(call.arguments[-1])
        if name not in self._docs:
            raise InexpressibleError(f"the doc block {name} is not among the files")
        self._room -= len(self._docs[name])
        if self._room < 0:
            raise TooLargeError(
                f"The doc blocks come to more than {MAX_BYTES // MEGABYTE} MB where they are used."
            )
        return self._docs[name]


def _name_and_arguments(test: str | dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if isinstance(test, str):
        name, given = test, None
    elif "test_name" in test:
        name, given = str(test["test_name"]), test
    else:
        name, given = next(iter(test.items()), ("", None))
    arguments = given if isinstance(given, dict) else {}
    nested = arguments.get("arguments")
    return name.rpartition(".")[2], arguments | (nested if isinstance(nested, dict) else {})
