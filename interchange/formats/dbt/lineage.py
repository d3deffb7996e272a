"""What a dbt project builds, from what, and which of it is personal."""

from collections.abc import Mapping

from interchange.formats.dbt.model_sql import sql_over
from interchange.formats.dbt.personal_data import is_personal
from interchange.formats.dbt.project import Node, Project
from interchange.lineage import mark_key
from interchange.reading import Reading, short_hash
from schema_recall.catalogs.lineage import ProjectLineage, ProjectTable
from sql_analysis import ColumnName, spell_table
from sql_analysis.catalog import Catalog, Table


def project_lineage(project: Project, dialect: str) -> ProjectLineage:
    tables = tuple(_project_table(node, dialect, is_complete=project.is_whole) for node in project.nodes)
    return ProjectLineage(tables, project.is_whole, frozenset(project.undecided))


def _project_table(node: Node, dialect: str, *, is_complete: bool) -> ProjectTable:
    # Compiled SQL holds its ephemeral parents as CTEs, so it reads their parents too.
    parents = list(node.parents)
    for parent in parents:
        if parent.is_ephemeral and node.sql != node.code:
            parents += [each for each in parent.parents if each not in parents]
    declared = [column.name for column in node.columns]
    return ProjectTable(
        name=node.relation,
        model=f"{node.name}@{node.version}".removesuffix("@"),
        role="ephemeral" if node.is_ephemeral else "read" if node.is_source else "built",
        parents=tuple(sorted({parent.relation for parent in parents})),
        sql=sql_over(node, {parent: parent.relation for parent in parents}, dialect),
        checksum=short_hash(node.code.strip()) if node.code else "",
        columns=tuple(
            dict.fromkeys([column.name for column in node.built.columns] if node.built else declared)
        ),
        sensitive=node.sensitive,
        not_sensitive=tuple(column.name for column in node.columns if is_personal(column) is False),
        is_complete=is_complete,
    )


def add_marks(project: Project, tables: Mapping[Node, Table], catalog: Catalog, reading: Reading) -> None:
    """Propose an entry for each mark, so that it has an owner and goes only by review."""
    added = set()
    for node, name in ((each, name) for each in project.nodes for name in each.sensitive):
        table = tables.get(node)
        column = table.column(name) if table and name else None
        if not table or (name and not column):
            if not node.is_ephemeral:
                named = ".".join(filter(None, (node.name, name)))
                reading.note(
                    f"{named} is marked sensitive, and is protected as soon as {catalog.name} has it."
                )
            continue
        spelled = column.name if column else ""
        if (key := mark_key(catalog.name, ColumnName(table.full_name, spelled))) in added:
            continue
        added.add(key)
        fields = {
            "kind": "dictionary",
            "key": key,
            "title": ".".join(filter(None, (table.name, spelled)))[:500],
            "source": catalog.name,
            "owner": next(iter(node.owners), None),
            "topic": "column" if column else "table",
            "table": spell_table(table, catalog),
            "column": spelled or None,
            "sensitive": True,
        }
        reading.add(fields, f"{node.where}.{name}".removesuffix("."), node.owners[1:], file=node.file)
