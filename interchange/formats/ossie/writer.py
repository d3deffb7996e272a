"""A workspace as Ossie 0.1.1: one semantic model for each source."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from common.errors import InvalidError
from interchange.documents import dump_yaml
from interchange.exporting import Export, ExportContents, ExportedEntry
from interchange.formats.ossie.expressions import (
    CONDITIONAL,
    ExportedModel,
    field_sql,
    standard_name,
    standard_sql,
)
from interchange.formats.ossie.schemas import ANSI, NAMESPACE, VENDOR, VERSION, OssieRelationship
from interchange.merging import fingerprint
from interchange.reading import InexpressibleError, stated_fields
from knowledge.content import DictionaryEntry, Metric
from knowledge.row_expressions import RowExpression
from sql_analysis import find_table
from sql_analysis.catalog import Catalog, Column, Table, TableName

Json = dict[str, Any]


def write_ossie(knowledge: ExportContents) -> Export:
    catalogs = [catalog for catalog in knowledge.catalogs if catalog.tables]
    if not catalogs:
        raise InvalidError("An Ossie model needs at least one table. Add a source, or export Markdown.")
    waiting = {entry.content.key: entry for entry in knowledge.entries}
    notes: list[str] = []
    models = [_ModelWriter(catalog, waiting, notes).model() for catalog in catalogs]
    homes = {catalog.name for catalog in catalogs}
    for model, catalog in zip(models, catalogs, strict=True):
        rest = [
            _kept(entry, stated_fields(entry.content))
            for entry in waiting.values()
            if catalog.name == (entry.content.source if entry.content.source in homes else catalogs[0].name)
        ]
        model |= _extension({"dialect": catalog.dialect, "entries": rest})
    remarks = "".join(f"# {' '.join(note.split())}\n" for note in notes)
    document = remarks + dump_yaml({"version": VERSION, "semantic_model": models})
    return Export({f"{knowledge.workspace}.ossie.yaml": document.encode()}, tuple(notes))


class _ModelWriter:
    """Takes from `waiting` each entry that Ossie has a place for."""

    def __init__(self, catalog: Catalog, waiting: dict[str, ExportedEntry], notes: list[str]) -> None:
        self._catalog = catalog
        self._waiting = waiting
        self._notes = notes
        self._conditional_joins: list[Json] = []
        self._served = [
            e.content for e in waiting.values() if e.is_served and e.content.source == catalog.name
        ]
        shared = Counter(table.name.casefold() for table in catalog.tables)
        self._names = {
            table.full_name: table.name
            if shared[table.name.casefold()] == 1
            else "__".join(filter(None, table.full_name))
            for table in catalog.tables
        }
        computed = {each.key: each for each in self._served if isinstance(each, RowExpression)}
        self._model = ExportedModel(catalog, self._names, computed)
        self._about: dict[tuple[TableName, str], str] = {}
        for content in self._served:
            if not (isinstance(content, DictionaryEntry) and content.topic in ("table", "column")):
                continue
            if table := find_table(content.table or "", catalog):
                self._about.setdefault((table.full_name, (content.column or "").casefold()), content.key)

    def model(self) -> Json:
        computed = self._computed_fields()
        datasets = [self._dataset(table, computed[table.full_name]) for table in self._catalog.tables]
        relationships = [*self._approved_joins(), *self._foreign_keys()]
        parts = {
            "datasets": datasets,
            "relationships": relationships,
            "metrics": list(self._metrics(relationships)),
        }
        return _present({"name": self._catalog.name, **parts})

    def _dataset(self, table: Table, computed: list[Json]) -> Json:
        dataset = {
            "name": self._names[table.full_name],
            "source": ".".join(standard_name(part) for part in table.full_name if part),
            "primary_key": list(table.primary_key),
            "unique_keys": [list(key) for key in table.unique_keys],
        }
        ours = _present({"table": table.full_name, "is_view": table.kind == "view"})
        described = self._described(self._about.pop((table.full_name, ""), None), table.description, ours)
        fields = [self._field(table, column) for column in table.columns]
        return _present(dataset | described | {"fields": fields + computed})

    def _computed_fields(self) -> defaultdict[TableName, list[Json]]:
        fields = defaultdict(list)
        for key, entry in self._model.row_expressions.items():
            try:
                sql = field_sql(entry, self._model)
            except InexpressibleError as error:
                self._note_left_out(key, error)
                continue
            field = {"name": key, "expression": _expression(sql), "dimension": {"is_time": False}}
            described = self._described(key, "", {"expression": sql})
            fields[self._model.table(entry.table).full_name].append(field | described)
        return fields

    def _note_left_out(self, key: str, cause: InexpressibleError) -> None:
        self._notes.append(f"{key} is only in the custom extension, where other tools ignore it: {cause}.")

    def _field(self, table: Table, column: Column) -> Json:
        field = {"name": column.name, "expression": _expression(standard_name(column.name))}
        if column.type.lower().startswith(("date", "timestamp")):
            field["dimension"] = {"is_time": True}
        key = self._about.pop((table.full_name, column.name.casefold()), None)
        return field | self._described(key, column.description, {"type": column.type})

    def _foreign_keys(self) -> Iterator[Json]:
        for table in self._catalog.tables:
            for key in table.foreign_keys:
                name = "__".join([self._names[table.full_name], *key.columns, self._names[key.target]])
                ends = self._ends(table.full_name, key.columns, key.target, key.references)
                yield {"name": name, **ends, **_extension({"declared": True})}

    def _approved_joins(self) -> Iterator[Json]:
        for content in self._served:
            if not (
                isinstance(content, DictionaryEntry) and content.to_table and content.key in self._waiting
            ):
                continue
            many, one = (find_table(name or "", self._catalog) for name in (content.table, content.to_table))
            if not (many and one) or content.refused or content.to_source:
                continue
            ends = self._ends(many.full_name, content.join_columns, one.full_name, content.to_columns)
            if content.join_filter:
                self._conditional_joins.append({"name": CONDITIONAL, **ends})
                self._notes.append(
                    f"{content.key} is only in the custom extension: Ossie's joins have no conditions."
                )
            elif content.cardinality != "many-to-many":
                described = self._described(content.key, "", {})
                if body := described.pop("description", ""):  # a relationship has no description
                    described["ai_context"] = {"instructions": body, **described.get("ai_context", {})}
                yield {"name": content.key, **ends, **described}

    def _ends(self, many: TableName, ours: tuple[str, ...], one: TableName, theirs: tuple[str, ...]) -> Json:
        return {
            "from": self._names[many],
            "to": self._names[one],
            "from_columns": [*ours],
            "to_columns": [*theirs],
        }

    def _metrics(self, relationships: list[Json]) -> Iterator[Json]:
        # An approved join may repeat a foreign key.
        ends = {(r["from"], r["to"], *r["from_columns"], *r["to_columns"]): r for r in relationships}
        distinct = [OssieRelationship.model_validate(each | {"name": "-"}) for each in ends.values()]
        distinct += map(OssieRelationship.model_validate, self._conditional_joins)
        metrics = {content.key: content for content in self._served if isinstance(content, Metric)}
        for key, metric in metrics.items():
            try:
                sql = standard_sql(metric, metrics, replace(self._model, relationships=distinct))
            except InexpressibleError as error:
                self._note_left_out(key, error)
                continue
            yield {
                "name": key,
                "expression": _expression(sql),
                **self._described(key, "", {"expression": sql}),
            }

    def _described(self, key: str | None, comment: str, ours: Json) -> Json:
        if key is None:
            return _present({"description": comment}) | _extension(ours)
        entry = self._waiting.pop(key)
        fields = stated_fields(entry.content)
        shown = {
            "description": fields.pop("body", ""),
            "ai_context": _present({"synonyms": fields.pop("synonyms", [])}),
        }
        return _present(shown) | _extension(ours | _kept(entry, fields))


def _kept(entry: ExportedEntry, fields: Json) -> Json:
    review = {
        "version": entry.version,
        "approved_by": entry.approved_by,
        "approved_at": entry.approved_at.isoformat(timespec="seconds"),
        "basis": entry.basis,
        "due": entry.review_due and entry.review_due.isoformat(timespec="seconds"),
    }
    return {"entry": fields, "review": _present(review), "based_on": fingerprint(entry.content)}


def _extension(data: Json) -> Json:
    text = json.dumps({NAMESPACE: data}, ensure_ascii=False, indent=1 if data.get("entries") else None)
    return {"custom_extensions": [{"vendor_name": VENDOR, "data": text}]}


def _expression(sql: str) -> Json:
    return {"dialects": [{"dialect": ANSI, "expression": sql}]}


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
