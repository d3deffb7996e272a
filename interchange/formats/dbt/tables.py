"""A dbt project's tables: a catalog where there is none, and annotations on the one there is."""

from collections import defaultdict
from collections.abc import Iterator

from interchange.catalogs import spelled_columns, why_unmatched
from interchange.expressions import column_named, columns_in, stored_name
from interchange.formats.dbt.entity_joins import ModelTable, entity_join
from interchange.formats.dbt.model_sql import plain_sql
from interchange.formats.dbt.project import Node, NodeRelationship, Project, Semantics, named_after
from interchange.reading import InexpressibleError, Reading, Skip, key_from
from schema_recall.catalogs.annotations import Annotation
from sql_analysis import spell_table
from sql_analysis.catalog import Catalog, Column, ForeignKey, Table, TableName
from sql_analysis.dialects import rules_of
from sql_analysis.lookup import match_table
from sql_analysis.normalization import normalize_catalog


def supplied_catalog(project: Project, name: str, dialect: str) -> Catalog:
    """What catalog.json found in the warehouse; without it, what the project mentions."""
    if built := {node.built.full_name: node.built for node in project.nodes if node.built}:
        return normalize_catalog(Catalog(name, dialect, tuple(built.values())))
    mentioned: dict[Node, list[str]] = defaultdict(list)
    for node, text in _semantic_expressions(project):
        mentioned[node] += columns_in(text, dialect)
    for node in project.nodes:
        for relationship in node.relationships:
            for holder, names in (
                (node, relationship.columns),
                (relationship.target, relationship.references),
            ):
                mentioned[holder] += [stored_name(name, dialect) for name in names if name.isidentifier()]
    declared = defaultdict(list)
    for node in project.nodes:
        if not node.is_ephemeral:
            declared[_folded(node.relation)].append(node)
    tables = (
        _declared_table(nodes, [column for node in nodes for column in mentioned[node]], dialect)
        for nodes in declared.values()
    )
    return normalize_catalog(Catalog(name, dialect, tuple(tables)))


def _declared_table(nodes: list[Node], mentioned: list[str], dialect: str) -> Table:
    columns: dict[str, Column] = {}
    for column in (column for node in nodes for column in node.columns):
        name = (
            column.name
            if column.quote or not column.name.isidentifier()
            else stored_name(column.name, dialect)
        )
        columns.setdefault(name.casefold(), Column(name, column.data_type))
    for name in mentioned:
        columns.setdefault(name.casefold(), Column(name))
    is_quoted = rules_of(dialect).dbt_quotes_tables
    database, schema, name = (part if is_quoted else part.upper() for part in nodes[0].relation)
    return Table(
        name, tuple(columns.values()), database, schema, kind="view" if nodes[0].is_view else "table"
    )


def _semantic_expressions(project: Project) -> Iterator[tuple[Node, str]]:
    nodes = {semantics.model.name: semantics.node for semantics in project.semantics}
    for semantics in project.semantics:
        model = semantics.model
        yield from ((semantics.node, element.sql) for element in (*model.entities, *model.dimensions))
        yield from ((semantics.node, measure.expr or measure.name) for measure in model.measures)
    for metric, _ in project.metrics:
        if metric.agg and metric.semantic_model in nodes:
            yield nodes[metric.semantic_model], metric.expr or metric.name


def _folded(name: TableName) -> tuple[str, ...]:
    return tuple(part.casefold() for part in name)


class Overlay:
    """Matches the project's nodes to a catalog, and reports what has no place in it."""

    def __init__(self, project: Project, catalog: Catalog, reading: Reading) -> None:
        self._project = project
        self._catalog = catalog
        self._reading = reading
        self.tables: dict[Node, Table] = {}
        for node in project.nodes:
            if node.is_ephemeral:
                continue
            if table := match_table(node.built.full_name if node.built else node.relation, catalog):
                self.tables[node] = table
            else:
                reading.skips.append(Skip(node.where, why_unmatched(node.relation, catalog)))
        self._semantics = defaultdict(list)
        for semantics in project.semantics:
            self._semantics[semantics.node].append(semantics)

    def annotations(self) -> tuple[Annotation, ...]:
        nodes_of = defaultdict(list)  # a seed and a source can be one table
        for node, table in self.tables.items():
            nodes_of[table.full_name].append(node)
        made = (
            self._annotation(self._catalog.by_name[name], nodes) for name, nodes in sorted(nodes_of.items())
        )
        return tuple(annotation for annotation in made if annotation != Annotation(annotation.table))

    def _annotation(self, table: Table, nodes: list[Node]) -> Annotation:
        semantics = [item for node in nodes for item in self._semantics[node]]
        where = nodes[-1].where
        descriptions = [node.description for node in nodes] + [item.model.description for item in semantics]
        described = dict(self._semantic_descriptions(semantics))
        described |= {c.name: c.description for node in nodes for c in node.columns if c.description}
        values = {name: values for node in nodes for name, values in node.values.items()}
        unique = [key for node in nodes for key in node.unique_keys] + list(self._entity_keys(semantics))
        relationships = [item for node in nodes for item in node.relationships]
        relationships += [item for one in semantics for item in self._entity_joins(one)]

        spelling = {column.name.casefold(): column.name for column in table.columns_and_fields}
        spelling |= {column.name: column.name for column in table.columns_and_fields}
        named = [*described, *values, *(name for key in unique for name in key)]
        spelled = {name: spelling.get(name) or spelling.get(name.casefold(), "") for name in named}
        if absent := [name for name, found in spelled.items() if not found]:
            reason = f"{table.full_name} lacks {len(absent)} of its columns: {', '.join(absent[:10])}"
            self._reading.skips.append(Skip(where, reason + (" and more" if absent[10:] else "")))
        parents = {parent.full_name for node in nodes for parent in self._parents(node)} - {table.full_name}
        return Annotation(
            table.full_name,
            description=next(filter(None, descriptions), ""),
            columns={spelled[name]: text for name, text in described.items() if spelled[name]},
            values={spelled[name]: accepted for name, accepted in values.items() if spelled[name]},
            unique_keys=tuple(sorted({spelled_columns(table, key) for key in unique} - {()})),
            foreign_keys=tuple(dict.fromkeys(self._foreign_keys(table, relationships, where))),
            built_from=tuple(sorted(parents)),
            owner=next((owner for node in nodes for owner in node.owners), ""),
            sql=plain_sql(nodes[-1], self.tables, self._catalog.dialect),
        )

    def _semantic_descriptions(self, semantics: list[Semantics]) -> Iterator[tuple[str, str]]:
        for item in semantics:
            for element in (*item.model.entities, *item.model.dimensions):
                if column := column_named(element.sql, self._catalog.dialect):
                    yield from [(column, element.description)] if element.description else []
                elif element in item.model.entities:
                    reason = (
                        f"{element.name} is computed ({element.sql}), so only metrics' filters can use it"
                    )
                    self._reading.skips.append(Skip(item.where, reason))

    def _entity_keys(self, semantics: list[Semantics]) -> Iterator[tuple[str, ...]]:
        for item in semantics:
            for entity in item.model.entities:
                column = column_named(entity.sql, self._catalog.dialect)
                if column and entity.is_unique and self._may_be_unique(item, column):
                    yield (column, *self._partitions(item))
                elif column and entity.is_unique:
                    reason = f"{entity.name} is not taken as a key: {column} is only part of the primary key"
                    self._reading.skips.append(Skip(item.where, reason))

    def _partitions(self, semantics: Semantics) -> Iterator[str]:
        """Yield the columns for each of whose values an entity has a row of its own."""
        partitions = (each for each in semantics.model.dimensions if each.is_partition)
        names = (name for each in partitions for name in columns_in(each.sql, self._catalog.dialect))
        yield from dict.fromkeys(names)

    def _may_be_unique(self, semantics: Semantics, column: str) -> bool:
        """dbt tests no entity, so the warehouse's own key outweighs one."""
        primary = [name.casefold() for name in self.tables[semantics.node].primary_key]
        return len(primary) < 2 or column.casefold() not in primary

    def _entity_joins(self, semantics: Semantics) -> Iterator[NodeRelationship]:
        """Where several models have one row per entity, all join to the one that is named after it."""
        for entity in semantics.model.entities:
            holders = [
                item for item in self._project.identified_by.get(entity.name, []) if item.node in self.tables
            ]
            home = named_after(entity.name, holders)
            if entity.is_unique and home is None:
                home = holders[0]
            with_history = self._project.with_history_of.get(entity.name, [])
            is_dated = self._times(semantics) and not semantics.model.validity
            versioned = [item for item in with_history if is_dated and item.node in self.tables]
            for other in [*([home] if home else holders), *versioned]:
                theirs = other.model.entity(entity.name) or entity
                ours, key = (column_named(item.sql, self._catalog.dialect) for item in (entity, theirs))
                if other.node is not semantics.node and ours and key:
                    times = self._times(semantics) if other.model.validity else []
                    for time in times or [""]:
                        yield from self._join(
                            semantics, entity.name, other, time, is_one_of_several=len(times) > 1
                        )

    def _times(self, semantics: Semantics) -> list[str]:
        """Return the dimensions that date its measures. Each chooses its own version of a joined row."""
        model = semantics.model
        metrics = (
            each for each, _ in self._project.metrics if each.agg and each.semantic_model == model.name
        )
        default = model.defaults.agg_time_dimension
        times = [each.agg_time_dimension or default for each in (*model.measures, *metrics)] or [default]
        return list(dict.fromkeys(filter(None, times)))

    def _join(
        self, here: Semantics, link: str, there: Semantics, time: str, *, is_one_of_several: bool
    ) -> Iterator[NodeRelationship]:
        """Yield a join of equal columns as a key. Any other becomes an entry of the dictionary."""
        sides = [ModelTable(each.model, self.tables[each.node], self._catalog) for each in (here, there)]
        try:
            join = entity_join(sides[0], link, sides[1], here.model.dimension(time))
        except InexpressibleError as error:
            self._reading.skips.append(Skip(here.where, str(error)))
            return
        if join.filter:
            fields = {
                "kind": "dictionary",
                "topic": "join",
                "key": key_from("join", here.model.name, link, there.model.name),
                "title": f"{here.model.name} to {there.model.name}, by {link}"[:500],
                "source": self._catalog.name,
                "table": spell_table(join.here.table, self._catalog),
                "join_columns": join.columns,
                "to_table": spell_table(join.there.table, self._catalog),
                "to_columns": join.references,
                "join_filter": join.filter,
            }
            if is_one_of_several:
                fields["key"] = key_from("join", here.model.name, link, there.model.name, time)
                fields["title"] = f"{here.model.name} to {there.model.name}, by {link} at {time}"[:500]
                fields["role"] = f"{link}_at_{time}"
            self._reading.add(fields, here.where, file=here.model.original_file_path)
        elif len(join.references) > 1 or self._may_be_unique(there, join.references[0]):
            yield NodeRelationship(join.columns, there.node, join.references)

    def _foreign_keys(
        self, table: Table, relationships: list[NodeRelationship], where: str
    ) -> Iterator[ForeignKey]:
        for relationship in relationships:
            target = self.tables.get(relationship.target)
            columns = spelled_columns(table, relationship.columns)
            references = spelled_columns(target, relationship.references) if target else ()
            if target and columns and len(columns) == len(references):
                yield ForeignKey(columns, target.name, references, target.database, target.schema)
            else:
                ours, theirs = ", ".join(relationship.columns), ", ".join(relationship.references)
                reason = (
                    f"the join from {ours} to {relationship.target.name} ({theirs}) is not in the catalog"
                )
                self._reading.skips.append(Skip(where, reason))

    def _parents(self, node: Node) -> Iterator[Table]:
        """Through models that are no table, such as ephemeral ones."""
        waiting, seen = list(node.parents), set(node.parents)
        while waiting:
            parent = waiting.pop()
            if parent in self.tables:
                yield self.tables[parent]
            else:
                waiting += [further for further in parent.parents if further not in seen]
                seen.update(parent.parents)
