"""An Ossie document as semantic models. What an export from Groundbook kept in it is restored as it was."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from common.errors import InvalidError
from interchange.documents import DOCUMENT_SUFFIXES, validated
from interchange.expressions import column_named
from interchange.formats.ossie.schemas import (
    AiContext,
    DataField,
    Dataset,
    GroundbookExtension,
    Named,
    OssieDocument,
    OssieMetric,
    OssieModel,
    OssieRelationship,
)
from interchange.formats.semantic.model import (
    ImportedModel,
    ModelDataset,
    ModelField,
    ModelJoin,
    ModelMeasure,
    ModelSql,
)
from interchange.formats.semantic.planner import dialect_for, plan_models
from interchange.reading import ImportTarget, Reading, key_from
from interchange.registry import UnreadFiles, import_format
from interchange.unread_properties import may_change_numbers, why_left_out
from sql_analysis.catalog import Column, ForeignKey, Table

DBT_DOCUMENT = "osi_document.json"
_DBT_MODEL = "semantic_model"  # what dbt calls the one model that it writes
_FLATTENED = (
    "dbt writes cumulative, offset and non-additive metrics into this file as plain aggregates, and does not "
    "mark them. Import manifest.json or semantic_manifest.json for the metrics"
)
_TYPES = {
    "String": "TEXT",
    "Integer": "BIGINT",
    "Decimal": "DECIMAL",
    "Float": "DOUBLE",
    "Boolean": "BOOLEAN",
    "Date": "DATE",
    "Time": "TIME",
    "DateTime": "TIMESTAMP",
    "DateTimeTz": "TIMESTAMPTZ",
}
# What an exported entry takes from its expression, once another tool has edited that.
_FROM_SQL = frozenset({"table", "expression", "filters", "joins", "formula"})


def is_ossie(document: Any) -> bool:
    return isinstance(document, dict) and (
        "semantic_model" in document or {"name", "datasets"} <= document.keys()
    )


@import_format(DOCUMENT_SUFFIXES, order=40)
def read_ossie(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    for file in files.take(f for f in files.ending_in(DOCUMENT_SUFFIXES) if is_ossie(files.document(f))):
        yield _read_document(files.document(file), str(file), file.path.stem, target)


def _read_document(data: dict[str, Any], file: str, name: str, target: ImportTarget) -> Reading:
    if "semantic_model" in data:
        document = validated(OssieDocument, data, file)
    else:
        document = OssieDocument(
            version=str(data.get("version") or ""), semantic_model=(validated(OssieModel, data, file),)
        )
    if document.version and not document.version.startswith(("0.1", "0.2")):
        raise InvalidError(f"{file}: Ossie {document.version} is not supported; 0.1.1 and the 0.2 draft are.")
    models = document.semantic_model
    is_export = any(model.ours is not None for model in models)
    origin = target.origin("ossie-export", name) if is_export else target.origin("ossie", models[0].name)
    reading = Reading("Ossie model", origin)
    is_from_dbt = not is_export and (
        file.lower().endswith(DBT_DOCUMENT) or ("dialects" in data and models[0].name == _DBT_MODEL)
    )
    by_source = defaultdict(list)
    for model in models:
        by_source[model.name if is_export else target.source(model.name)].append(model)
    for source, its_models in by_source.items():
        dialect = dialect_for(reading, source, target, _extension(its_models[0]).dialect)
        has_prefix = not is_export and len(models) > 1
        readers = (_OssieReader(each, file, dialect, reading, has_prefix=has_prefix) for each in its_models)
        plan_models(
            reading, [each.read(is_from_dbt=is_from_dbt) for each in readers], source, dialect, target
        )
    return reading


class _OssieReader:
    def __init__(
        self, model: OssieModel, file: str, dialect: str, reading: Reading, *, has_prefix: bool
    ) -> None:
        self._model, self._dialect, self._reading = model, dialect, reading
        self._where = f"{file}, {model.name}"
        self._prefix = (model.name,) if has_prefix else ()

    def read(self, *, is_from_dbt: bool) -> ImportedModel:
        model = self._model
        for item in _extension(model).entries:
            entry = item.entry or {}
            where = f"{self._where}, {entry.get('key')}"
            self._reading.add(entry, where, based_on=item.based_on, has_own_key=True)
        fields = (field for dataset in model.datasets for field in dataset.fields)
        items = (model, *model.datasets, *fields, *model.relationships, *model.metrics)
        if vendors := {e.vendor_name for item in items if item.ours is None for e in item.custom_extensions}:
            self._reading.note(
                f"{self._where}: custom extensions were not read: {', '.join(sorted(vendors))}."
            )
        return ImportedModel(
            **self._common(model, self._where) | {"refusal": ""},
            datasets=tuple(map(self._dataset, model.datasets)),
            joins=tuple(self._join(each, needs_key=is_from_dbt) for each in model.relationships),
            measures=tuple(self._measure(each, _FLATTENED if is_from_dbt else "") for each in model.metrics),
            prefix=self._prefix,
            is_run_as_written=False,
        )

    def _dataset(self, dataset: Dataset) -> ModelDataset:
        where = f"{self._where}, dataset {dataset.name}"
        common = self._common(dataset, where)
        return ModelDataset(
            **common | {"is_listed": True},
            key=key_from(dataset.name),
            source=dataset.source,
            fields=tuple(self._field(each, f"{where}.{each.name}") for each in dataset.fields),
            keys=(dataset.primary_key, *dataset.unique_keys) if dataset.ours is None else (),
            has_table_entry=common["is_listed"] and dataset.ai_context != AiContext(),
            table=self._exported_table(dataset),
        )

    def _field(self, field: DataField, where: str) -> ModelField:
        common = self._common(field, where)
        column = column_named(common["sql"].text, common["sql"].dialect) if "sql" in common else None
        is_renamed = column is not None and column.casefold() != field.name.casefold()
        return ModelField(
            **common,
            type=_TYPES.get(field.datatype, ""),
            is_time=field.is_time,
            has_column_entry=is_renamed or field.ai_context != AiContext(),
        )

    def _join(self, relationship: OssieRelationship, *, needs_key: bool) -> ModelJoin:
        common = self._common(relationship, f"{self._where}, relationship {relationship.name}")
        if len(relationship.from_columns) != len(relationship.to_columns):
            common["refusal"] = "its from_columns and to_columns are not equally many"
        is_ours = relationship.ours is not None
        return ModelJoin(
            **common | {"is_listed": not is_ours},
            key=key_from(*self._prefix, "join", relationship.name),
            many=relationship.many,
            one=relationship.one,
            columns=tuple(zip(relationship.from_columns, relationship.to_columns, strict=False)),
            needs_key="never" if is_ours else "always" if needs_key else "if-any",
        )

    def _measure(self, metric: OssieMetric, refusal: str) -> ModelMeasure:
        common = self._common(metric, f"{self._where}, metric {metric.name}")
        unread = next((why_left_out(name) for name, _ in metric.unread), "")
        key = str((_extension(metric).entry or {}).get("key") or key_from(*self._prefix, metric.name))
        refusal = refusal or unread or _doubt(self._model) or common["refusal"]
        return ModelMeasure(**common | {"key": key, "refusal": refusal})

    def _common(self, item: Named, where: str) -> dict[str, Any]:
        """Return what all items have. One that is still as it was exported is restored, and not listed."""
        common: dict[str, Any] = {
            "name": item.name,
            "where": where,
            "refusal": _doubt(item),
            "is_listed": True,
        }
        exported, is_edited = _extension(item), False
        if isinstance(item, DataField | OssieMetric):
            written = item.expression.dialects[0]
            is_edited = exported.expression not in ("", written.expression)
            if sql := item.expression.sql(self._dialect):
                common["sql"] = ModelSql(*sql, "fields" if isinstance(item, OssieMetric) else "columns")
            else:
                common["refusal"] = f"it is written only in {written.dialect}, which is not SQL"
        if not exported.entry:
            return common | {
                "description": item.description,
                "guidance": item.guidance,
                "synonyms": item.ai_context.synonyms,
            }
        entry = exported.entry | {"body": item.body, "synonyms": item.ai_context.synonyms}
        if is_edited:
            settings = {name: value for name, value in entry.items() if name not in _FROM_SQL}
            return common | {
                "key": str(entry.get("key")),
                "settings": settings,
                "based_on": exported.based_on,
            }
        self._reading.add(entry, where, based_on=exported.based_on, has_own_key=True)
        return common | {"is_listed": False}

    def _exported_table(self, dataset: Dataset) -> Table | None:
        exported = _extension(dataset)
        if not exported.table:
            return None
        database, schema, name = exported.table
        stored = (
            each for each in dataset.fields if each.ours is not None and not _extension(each).expression
        )
        targets = {each.name: _extension(each).table for each in self._model.datasets}
        return Table(
            name,
            tuple(Column(each.name, _extension(each).type, _comment(each)) for each in stored),
            database,
            schema,
            _comment(dataset),
            dataset.primary_key,
            dataset.unique_keys,
            tuple(
                ForeignKey(each.from_columns, target[2], each.to_columns, target[0], target[1])
                for each in self._model.relationships
                if each.many == dataset.name
                and _extension(each).declared
                and (target := targets.get(each.one))
            ),
            "view" if exported.is_view else "table",
        )


def _extension(item: Named) -> GroundbookExtension:
    return validated(GroundbookExtension, item.ours or {}, f"the custom extension of {item.name}")


def _doubt(item: Named) -> str:
    """Return why it is left out, if something that is not read may change its numbers."""
    names = (name for name, value in item.unread if may_change_numbers(name, value))
    return next((why_left_out(f"{name} on {item.name}") for name in names), "")


def _comment(item: Named) -> str:
    """An export shows the warehouse's comment where no entry describes the table or column."""
    return item.description if _extension(item).entry is None else ""
