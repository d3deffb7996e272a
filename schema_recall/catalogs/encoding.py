"""How catalogs are stored: as compact JSON, with the structure apart from what describes it.

Stored snapshots outlive releases, so a field may be added to the end of a row here but never moved.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from schema_recall.catalogs.annotations import Annotation
from schema_recall.usage.counts import Footprint
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, Column, ForeignKey, Table, TableName
from sql_analysis.lookup import with_shards
from sql_analysis.nested import (
    FieldNote,
    is_json,
    notes_beyond_type,
    path_text,
    with_fields,
    with_nested_fields,
)


@dataclass(frozen=True)
class Sample:
    """What sampling found in one table."""

    values: dict[str, tuple[str, ...]]  # by column
    complete: bool  # every row was read
    fields: dict[str, tuple[FieldNote, ...]] = field(default_factory=dict)  # by column: keys, and values


_LatestColumns = dict[tuple[str, str], tuple[object, Column]]  # by name and type: as stored, and as read

_NO_DETAILS: list[Any] = ["", (), False, {}, False]

ANNOTATIONS = TypeAdapter(tuple[Annotation, ...])
FOOTPRINT = TypeAdapter(Footprint)
VIEWS = TypeAdapter(list[tuple[TableName, Footprint]])
SAMPLES = TypeAdapter(list[tuple[TableName, Sample]])


def digest(text: str | bytes) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass") if isinstance(text, str) else text).hexdigest()


def encode_structure(catalog: Catalog) -> str:
    return _dumps(
        [
            table.full_name,
            list(map(_column_structure, table.columns)),
            table.primary_key,
            table.unique_keys,
            [(key.columns, key.target, key.references) for key in table.foreign_keys],
            table.kind,
            table.definition,
            table.partition_of,
            *_lineage(table),
        ]
        for table in catalog.tables
    )


def encode_details(catalog: Catalog) -> str:
    rows = (
        [
            table.full_name,
            table.description,
            table.row_estimate,
            {column.name: row for column in table.columns if (row := _column_details(column))},
        ]
        for table in catalog.tables
    )
    return _dumps(row for row in rows if row[1:] != ["", None, {}])


def decode(structure: str, details: str, dialect: str) -> tuple[Table, ...]:
    described = {tuple(name): rest for name, *rest in json.loads(details)}
    latest: _LatestColumns = {}
    tables = []
    for name, columns, primary, unique, foreign, kind, definition, parent, *lineage in json.loads(structure):
        inherits, computed = lineage or ((), {})
        description, estimate, notes = described.get(tuple(name), ("", None, {}))
        tables.append(
            Table(
                name=name[2],
                columns=_with_inputs((_shared_column(row, notes, latest) for row in columns), computed),
                database=name[0],
                schema=name[1],
                description=description,
                primary_key=tuple(primary),
                unique_keys=tuple(map(tuple, unique)),
                foreign_keys=tuple(
                    ForeignKey(tuple(own), to[2], tuple(other), *to[:2]) for own, to, other in foreign
                ),
                kind=kind,
                definition=definition,
                partition_of=parent,
                inherits=tuple(TableName(*each) for each in inherits),
                row_estimate=estimate,
            )
        )
    # Release 0.1.0 stored BigQuery's fields as columns.
    return tuple(
        with_nested_fields(table, dialect) if any("." in c.name for c in table.columns) else table
        for table in tables
    )


def with_samples(table: Table, sample: Sample | None) -> Table:
    if sample is None:
        return table

    def with_sampled_fields(column: Column) -> Column:
        notes = sample.fields.get(column.name)
        return with_fields(column, notes) if notes and (column.fields or is_json(column.type)) else column

    columns = (
        replace(column, values=sample.values[column.name], values_complete=sample.complete)
        if column.name in sample.values and not column.values
        else column
        for column in table.columns
    )
    return replace(table, columns=tuple(with_sampled_fields(column) for column in columns))


def without_values(catalog: Catalog, protected: Collection[ColumnName]) -> Catalog:
    def bare(table: TableName, column: Column) -> Column:
        if column.fields:
            column = replace(column, fields=tuple(bare(table, each) for each in column.fields))
        is_hidden = is_protected(protected, table, column.name)
        return replace(column, values=(), values_complete=False) if is_hidden else column

    protected = with_shards(protected, catalog)
    touched = {name.table for name in protected}
    tables = (
        replace(table, columns=tuple(bare(table.full_name, column) for column in table.columns))
        if table.full_name in touched
        else table
        for table in catalog.tables
    )
    return replace(catalog, tables=tuple(tables))


def encode_samples(samples: Mapping[TableName, Sample], protected: Collection[ColumnName]) -> str:
    def kept(table: TableName, sample: Sample) -> Sample:
        def bare(column: str, note: FieldNote) -> FieldNote:
            name = ".".join(filter(None, (column, *note.path.replace("[]", "").split("."))))
            return note._replace(values=()) if is_protected(protected, table, name) else note

        return Sample(
            {name: each for name, each in sample.values.items() if not is_protected(protected, table, name)},
            sample.complete,
            {
                name: tuple(bare(name, note) for note in notes)
                for name, notes in sample.fields.items()
                if not is_protected(protected, table, name)
            },
        )

    rows = ((table, kept(table, sample)) for table, sample in sorted(samples.items()))
    return SAMPLES.dump_json([row for row in rows if row[1].values or row[1].fields]).decode()


def is_protected(protected: Collection[ColumnName], table: TableName, column: str) -> bool:
    """By a mark on itself, on a record that holds it, or on its table."""
    parts = column.split(".")
    return any(ColumnName(table, ".".join(parts[:n])) in protected for n in range(len(parts) + 1))


def _lineage(table: Table) -> list[Any]:
    """Empty for most tables, whose rows then stay as earlier releases stored them."""
    computed = {column.name: column.computed_from for column in table.columns if column.computed_from}
    return [table.inherits, computed] if table.inherits or computed else []


def _with_inputs(columns: Iterable[Column], computed: Mapping[str, list[str]]) -> tuple[Column, ...]:
    if not computed:
        return tuple(columns)
    return tuple(replace(column, computed_from=tuple(computed.get(column.name, ()))) for column in columns)


def _column_structure(column: Column) -> list[Any]:
    added = [(note.path, note.type) for note in notes_beyond_type(column)]
    return [column.name, column.type, *([added] if added else [])]


def _column_details(column: Column) -> list[Any]:
    row = [column.description, column.values, column.values_complete]
    described = {path_text(each): each.description for each in column.fields if each.description}
    if described or column.not_null:
        return [*row, described, column.not_null]
    return row if column.description or column.values else []


def _shared_column(row: list[Any], notes: dict[str, Any], latest: _LatestColumns) -> Column:
    """A large warehouse repeats its columns; they share one object."""
    key, stored = (row[0], row[1]), (row, notes.get(row[0]))
    if key not in latest or latest[key][0] != stored:
        latest[key] = stored, _column(*stored)
    return latest[key][1]


def _column(row: list[Any], details: list[Any] | None) -> Column:
    name, type_name, *added = row
    given = details or []
    description, values, complete, described, not_null = *given, *_NO_DETAILS[len(given) :]
    fields = [FieldNote(path, of_type) for rows in added for path, of_type in rows]
    fields += [FieldNote(path, "", text) for path, text in described.items()]
    return with_fields(
        Column(name, type_name, description, tuple(values), complete, not_null=not_null), fields
    )


def _dumps(rows: Any) -> str:
    return json.dumps(list(rows), separators=(",", ":"))
