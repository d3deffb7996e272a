"""A dbt project in one form, whether it came from a manifest or from YAML files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from common.errors import InvalidError
from interchange.formats.dbt import schemas
from interchange.formats.dbt.jinja import references
from interchange.reading import Skip
from sql_analysis.catalog import Table, TableName

TESTS = frozenset({"relationships", "unique", "unique_combination_of_columns", "accepted_values"})


@dataclass(frozen=True)
class NodeRelationship:
    columns: tuple[str, ...]
    target: "Node"
    references: tuple[str, ...]


@dataclass(eq=False)
class Node:
    """A model, seed, snapshot or source table."""

    name: str  # as `references` gives it, but without a version
    relation: TableName
    where: str
    description: str = ""
    columns: list[schemas.DbtColumn] = field(default_factory=list)
    owners: tuple[str, ...] = ()
    sql: str = ""  # compiled if dbt has done that, or else with its Jinja
    is_view: bool = False
    is_ephemeral: bool = False
    built: Table | None = None  # as catalog.json found it in the warehouse
    parents: list["Node"] = field(default_factory=list)
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unique_keys: list[tuple[str, ...]] = field(default_factory=list)
    relationships: list[NodeRelationship] = field(default_factory=list)
    version: str = ""
    is_latest: bool = True
    defined_in: str = ""  # the name of a version's SQL file
    file: str = ""  # that holds its properties, if a manifest says
    is_source: bool = False
    code: str = ""  # as it is written
    sensitive: tuple[str, ...] = ()  # columns; an empty name marks the whole table

    @property
    def names(self) -> list[str]:
        """A ref() without a version means the latest."""
        return [
            *([f"{self.name}@{self.version}"] if self.version else []),
            *([self.name] if self.is_latest else []),
        ]


@dataclass(frozen=True, eq=False)
class Semantics:
    model: schemas.SemanticModel
    node: Node
    where: str


@dataclass
class Project:
    name: str
    dialect: str | None = None
    nodes: list[Node] = field(default_factory=list)
    groups: dict[str, schemas.DbtGroup] = field(default_factory=dict)
    semantics: list[Semantics] = field(default_factory=list)
    metrics: list[tuple[schemas.DbtMetric, str]] = field(default_factory=list)  # each with its file
    skips: list[Skip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    commit: str = ""
    is_whole: bool = False  # all of a manifest was read, so what it lacks is not built
    undecided: set[str] = field(default_factory=set)  # models that another target or run may enable

    @cached_property
    def by_name(self) -> dict[str, Node]:
        """Read it only once every declared node is in."""
        return {name: node for node in self.nodes for name in node.names}

    @cached_property
    def _by_relation(self) -> dict[TableName, Node]:
        return {node.relation: node for node in self.nodes}

    @cached_property
    def identified_by(self) -> dict[str, list[Semantics]]:
        """The semantic models that have one row for each of an entity."""
        index = defaultdict(list)
        for semantics in self.semantics:
            for entity in semantics.model.entities:
                if entity.is_unique:
                    index[entity.name].append(semantics)
        return dict(index)

    @cached_property
    def with_history_of(self) -> dict[str, list[Semantics]]:
        """The semantic models that have one row for each of an entity at any one time."""
        index = defaultdict(list)
        for semantics in (each for each in self.semantics if each.model.validity):
            for entity in semantics.model.entities:
                if entity.type == "natural":
                    index[entity.name].append(semantics)
        return dict(index)

    @contextmanager
    def skipping(self, metrics: Iterable[str] = ()) -> Iterator[None]:
        """Report an item that cannot be read, with the metrics that go with it, and go on."""
        try:
            yield
        except InvalidError as error:
            where, _, reason = str(error).partition(": ")
            self.skips += [Skip(where, reason, key, "metric") for key in metrics] or [Skip(where, reason)]

    def named(self, name: str, where: str) -> Node:
        """A model needs no YAML of its own to be referred to."""
        if name not in self.by_name:
            model, _, version = name.partition("@")
            table = versioned_table(model, version) if version else name.rpartition(".")[2]
            self.by_name[name] = Node(
                model,
                TableName("", "", table),
                where,
                version=version,
                is_latest=not version,
                is_source="." in model,
            )
            self.nodes.append(self.by_name[name])
        return self.by_name[name]

    def referred(self, text: str, where: str, among: Iterable[Node] = ()) -> Node | None:
        for name in references(text)[:1]:
            return next((node for node in among if name in node.names), None) or self.named(name, where)
        return None

    def owners_of(self, resource: schemas.Resource) -> tuple[str, ...]:
        """Every name that dbt gives the owner, the most particular first."""
        stated = resource.config.meta.get("owner") or resource.meta.get("owner")
        names = list(stated.values()) if isinstance(stated, dict) else _listed(stated)
        if name := resource.config.group or resource.group:
            owner = self.groups[name].owner if name in self.groups else schemas.GroupOwner()
            names += [name, *_listed(owner.email), owner.name]
        return tuple(name.strip() for name in names if isinstance(name, str) and name.strip())

    def add_semantic_model(self, model: schemas.SemanticModel, file: str) -> None:
        where = f"{file}, semantic model {model.name}"
        if stated := model.node_relation:
            relation = TableName(stated.database, stated.schema_name, stated.alias)
            if relation not in self._by_relation:
                self._by_relation[relation] = Node(stated.alias, relation, where)
                self.nodes.append(self._by_relation[relation])
            self.semantics.append(Semantics(model, self._by_relation[relation], where))
        elif node := self.referred(model.model, where):
            self.semantics.append(Semantics(model, node, where))
        else:
            self.skips.append(Skip(where, "its model is not a ref()"))

    def add_test(
        self, node: Node, name: str, test: schemas.TestArguments, among: Iterable[Node] = ()
    ) -> None:
        column = _unquoted(test.column_name)
        if name == "relationships":
            if target := self.referred(test.to, node.where, among):
                node.relationships.append(NodeRelationship((column,), target, (_unquoted(test.field),)))
            else:
                self.skips.append(
                    Skip(node.where, f"its relationship to {test.to} is not a ref() or source()")
                )
        elif condition := test.where or test.config.where:
            self.skips.append(Skip(node.where, f"its {name} test holds only where {condition}"))
        elif name == "unique":
            node.unique_keys.append((column,))
        elif isinstance(test.combination_of_columns, str) or isinstance(test.values, str):
            self.skips.append(Skip(node.where, f"its {name} test is written in Jinja, which is never run"))
        elif name == "accepted_values":
            node.values[column] = tuple(str(value) for value in test.values if value is not None)
        else:
            node.unique_keys.append(tuple(map(_unquoted, test.combination_of_columns)))

    def add_constraints(self, node: Node, constraints: Iterable[schemas.Constraint]) -> None:
        stated = [(constraint, constraint.columns) for constraint in constraints]
        stated += [
            (constraint, (column.name,)) for column in node.columns for constraint in column.constraints
        ]
        for constraint, columns in stated:
            if constraint.type in ("primary_key", "unique"):
                node.unique_keys.append(columns)
            elif constraint.type == "foreign_key" and (target := self.referred(constraint.to, node.where)):
                node.relationships.append(NodeRelationship(columns, target, constraint.to_columns))


def named_after(entity: str, holders: Iterable[Semantics]) -> Semantics | None:
    """Return the semantic model that has the entity's name, as `customers` has `customer_id`'s."""
    named = [item for item in holders if entity.startswith(item.model.name.removesuffix("s"))]
    return max(named, key=lambda item: len(item.model.name), default=None)


def versioned_table(model: str, version: str) -> str:
    return f"{model}_v{version.replace('.', '_')}"


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list) else [value]


def _unquoted(name: str) -> str:
    return name.strip('"`')
