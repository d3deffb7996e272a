"""An Ossie document. Descriptions become annotations; the rest becomes entries."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from common.errors import InvalidError
from interchange.catalogs import match_table, spelled_columns, why_unmatched
from interchange.dimensions import DimensionKeys, possible_keys
from interchange.documents import DOCUMENT_SUFFIXES, validated
from interchange.expressions import over_table, write
from interchange.formats.ossie.datasets import (
    DatasetTable,
    column_of,
    columns_of,
    extension_of,
    refuse_unread,
    supplied_tables,
    table_name,
)
from interchange.formats.ossie.metrics import OssieMetricTranslator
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
from interchange.reading import (
    DEFAULT_DIALECT,
    ImportTarget,
    InexpressibleError,
    ParsedSource,
    Reading,
    Skip,
    key_from,
)
from interchange.registry import UnreadFiles, import_format
from interchange.unread_properties import why_left_out
from knowledge.compiler.fragments import parse_row_value
from schema_recall.catalogs.annotations import Annotation
from sql_analysis import spell_table
from sql_analysis.catalog import Catalog, Table, TableName
from sql_analysis.markdown import code_span
from sql_analysis.normalization import known_dialect, normalize_catalog

DBT_DOCUMENT = "osi_document.json"
_DBT_MODEL = "semantic_model"  # what dbt calls the one model that it writes
_FLATTENED = (
    "dbt writes cumulative, offset and non-additive metrics into this file as plain aggregates, and does not "
    "mark them. Import manifest.json or semantic_manifest.json for the metrics"
)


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
        own = target.own_catalog(source, origin)
        catalog = own or _supplied_catalog(its_models, source, target, reading)
        annotations: dict[TableName, Annotation] = {}
        keys = _dimension_keys(its_models, catalog, target)
        for model in its_models:
            prefix = () if is_export or len(models) == 1 else (model.name,)
            _ModelReader(model, f"{file}, {model.name}", prefix, catalog, reading, annotations, keys).read(
                is_from_dbt=is_from_dbt
            )
        said = tuple(item for item in annotations.values() if item != Annotation(item.table))
        if catalog.tables:
            reading.sources.append(ParsedSource(source, None if own else catalog, said))
    return reading


def _dimension_keys(models: list[OssieModel], catalog: Catalog, target: ImportTarget) -> DimensionKeys:
    tables, computed = [], []
    for dataset in (dataset for model in models for dataset in model.datasets):
        with suppress(InexpressibleError):  # reported when the dataset is read
            if table := match_table(table_name(dataset, catalog.dialect), catalog):
                tables.append(table)
                computed += [
                    (each.name, table) for each in dataset.fields if not column_of(each, catalog.dialect)
                ]
    others = [key_from(each.name) for model in models for each in (*model.datasets, *model.metrics)]
    return DimensionKeys(catalog, target.key_holders, tables, computed, others)


def _supplied_catalog(
    models: list[OssieModel], source: str, target: ImportTarget, reading: Reading
) -> Catalog:
    dialect = target.dialect(source) or extension_of(models[0]).dialect
    if not dialect:
        reading.note(
            f"The file names no SQL dialect, so {source} gets {DEFAULT_DIALECT}. Give it if it is another."
        )
    dialect = known_dialect(dialect or DEFAULT_DIALECT)
    tables: dict[TableName, Table] = {}
    for table in (table for model in models for table in supplied_tables(model, dialect)):
        first = tables.setdefault(table.full_name, table)  # several datasets can be roles of one table
        further = tuple(
            column for column in table.columns if first is not table and not first.column(column.name)
        )
        tables[table.full_name] = replace(first, columns=first.columns + further)
    return normalize_catalog(Catalog(source, dialect, tuple(tables.values())))


class _ModelReader:
    def __init__(
        self,
        model: OssieModel,
        where: str,
        prefix: tuple[str, ...],
        catalog: Catalog,
        reading: Reading,
        annotations: dict[TableName, Annotation],
        keys: DimensionKeys,
    ) -> None:
        self._keys = keys
        self._dimensions: dict[tuple[str, str], str] = {}
        self._model = model
        self._where = where
        self._prefix = prefix
        self._catalog = catalog
        self._reading = reading
        self._annotations = annotations
        self._placed: dict[str, DatasetTable] = {}

    def read(self, *, is_from_dbt: bool) -> None:
        model = self._model
        for item in extension_of(model).entries:
            entry = item.entry or {}
            where = f"{self._where}, {entry.get('key')}"
            self._reading.add(entry, where, based_on=item.based_on, has_own_key=True)
        if model.body:
            self._add(model, self._where, key_from(model.name, "guide"), topic="convention")
        for dataset in model.datasets:
            where = f"{self._where}, dataset {dataset.name}"
            with self._skipping(
                where, self._key(dataset.name), holds=self._keys_of(dataset, *dataset.fields)
            ):
                name = table_name(dataset, self._catalog.dialect)
                if not (table := match_table(name, self._catalog)):
                    raise InexpressibleError(why_unmatched(name, self._catalog))
                self._placed[dataset.name.casefold()] = DatasetTable(dataset, table)
                self._read_dataset(DatasetTable(dataset, table), where)
        sound = []
        for relationship in model.relationships:
            key = self._key("join", relationship.name)
            with self._skipping(where := f"{self._where}, relationship {relationship.name}", key):
                self._read_relationship(relationship, where, key, needs_key=is_from_dbt)
                sound.append(relationship)
        keys = {metric.name.casefold(): self._metric_key(metric) for metric in model.metrics}
        translator = OssieMetricTranslator(
            sound, self._placed, self._catalog, keys, model.fact, self._dimensions
        )
        for metric in model.metrics:
            key = self._metric_key(metric)
            with self._skipping(where := f"{self._where}, metric {metric.name}", key, "metric"):
                if is_from_dbt:
                    raise InexpressibleError(_FLATTENED)
                self._read_metric(metric, where, key, translator)
        self._note_extensions()

    def _read_dataset(self, placed: DatasetTable, where: str) -> None:
        dataset, table, dialect = placed.dataset, placed.table, self._catalog.dialect
        if not self._restore(dataset, where) and dataset.ai_context != AiContext():
            self._add(
                dataset,
                where,
                self._key(dataset.name),
                topic="table",
                table=spell_table(table, self._catalog),
            )
        annotation = self._annotations.get(table.full_name, Annotation(table.full_name))
        descriptions = dict(annotation.columns)
        for field in dataset.fields:
            key, holds = self._key(dataset.name, field.name), self._keys_of(dataset, field)
            with self._skipping(f"{where}.{field.name}", key, holds=holds):
                descriptions |= self._read_field(placed, field, f"{where}.{field.name}")
        stated = (columns_of(dataset, key, dialect) for key in (dataset.primary_key, *dataset.unique_keys))
        keys = {spelled_columns(table, key) for key in stated} if dataset.ours is None else set()
        self._annotations[table.full_name] = replace(
            annotation,
            description=_news(dataset, table.description) or annotation.description,
            columns=descriptions,
            unique_keys=tuple(sorted(keys.union(annotation.unique_keys) - {()})),
        )

    def _read_field(self, placed: DatasetTable, field: DataField, where: str) -> dict[str, str]:
        """Gives the column's description, by its name."""
        dialect, key = self._catalog.dialect, self._key(placed.dataset.name, field.name)
        table = spell_table(placed.table, self._catalog)
        name = column_of(field, dialect)
        if name is None:
            self._read_computed_field(placed, field, where)
            return {}
        column = placed.table.column(name)
        if column is None:
            raise InexpressibleError(f"{placed.table.full_name} has no column {name}")
        renamed = field.name.casefold() != column.name.casefold()
        if not self._restore(field, where) and (renamed or field.ai_context != AiContext()):
            title = f"{placed.dataset.name}.{field.name}"
            self._add(field, where, key, topic="column", table=table, column=column.name, title=title)
        return {column.name: news} if (news := _news(field, column.description)) else {}

    def _read_computed_field(self, placed: DatasetTable, field: DataField, where: str) -> None:
        dialect, exported = self._catalog.dialect, extension_of(field)
        sql = over_table(write(field.expression.tree(dialect), dialect), placed.table, self._catalog)
        table = spell_table(placed.table, self._catalog)
        if exported.entry:
            is_edited = exported.expression != field.expression.dialects[0].expression
            entry = exported.entry | ({"expression": sql} if is_edited else {})
            self._restore(field, where, exported.model_copy(update={"entry": entry}))
        elif _is_row_value(sql, dialect):
            refuse_unread(field)
            key = self._keys.take("_".join((*self._prefix, placed.dataset.name)), field.name, placed.table)
            self._add(field, where, key, kind="dimension", table=table, expression=sql)
            self._dimensions[placed.dataset.name.casefold(), field.name.casefold()] = key
        else:
            body = f"{field.body}\n\nComputed as {code_span(sql)}."
            self._add(field, where, self._key(placed.dataset.name, field.name), table=table, body=body)

    def _keys_of(self, dataset: Dataset, *fields: DataField) -> tuple[str, ...]:
        """Return the keys that the computed ones among these fields may have as dimensions."""
        model = "_".join((*self._prefix, dataset.name))
        computed = (each for each in fields if not column_of(each, self._catalog.dialect))
        return tuple(key for each in computed for key in possible_keys(model, each.name))

    def _read_relationship(
        self, relationship: OssieRelationship, where: str, key: str, *, needs_key: bool
    ) -> None:
        if self._restore(relationship, where) or relationship.ours is not None:
            return
        if absent := [n for n in (relationship.many, relationship.one) if n.casefold() not in self._placed]:
            raise InexpressibleError(f"the dataset {absent[0]} was not imported")
        many, one = self._placed[relationship.many.casefold()], self._placed[relationship.one.casefold()]
        refuse_unread(relationship)
        to_columns = columns_of(one.dataset, relationship.to_columns, self._catalog.dialect)
        keys = {
            one.table.primary_key,
            *one.table.unique_keys,
            *self._annotations[one.table.full_name].unique_keys,
        } - {()}
        # dbt also relates two models that merely refer to the same third one.
        if (keys or needs_key) and not any(
            {*key} <= {*spelled_columns(one.table, to_columns)} for key in keys
        ):
            raise InexpressibleError(
                f"{', '.join(to_columns)} is no key of {relationship.one}, so this may not be many-to-one"
            )
        self._add(
            relationship,
            where,
            key,
            topic="join",
            table=spell_table(many.table, self._catalog),
            join_columns=columns_of(many.dataset, relationship.from_columns, self._catalog.dialect),
            to_table=spell_table(one.table, self._catalog),
            to_columns=to_columns,
        )

    def _read_metric(
        self, metric: OssieMetric, where: str, key: str, translator: OssieMetricTranslator
    ) -> None:
        exported = extension_of(metric)
        if exported.expression == metric.expression.dialects[0].expression and self._restore(metric, where):
            return
        for name, _ in metric.unread:
            raise InexpressibleError(why_left_out(name))
        refuse_unread(self._model)  # such as a filter on all of its metrics
        fields, parts = translator.translate(metric, key)
        for part in parts:
            self._reading.add({"kind": "metric", "source": self._catalog.name, **part}, where)
        if len(parts) > 1:
            self._reading.note(f"{metric.name} spans datasets: each aggregate counts all rows of its own.")
        if exported.entry:  # its expression was edited in another tool
            shed = {"table", "expression", "filters", "joins", "formula", "time_column" if parts else ""}
            rest = {name: value for name, value in exported.entry.items() if name not in shed}
            self._restore(metric, where, exported.model_copy(update={"entry": fields | rest}))
        else:
            self._add(metric, where, key, kind="metric", **fields)

    def _restore(self, item: Named, where: str, exported: GroundbookExtension | None = None) -> bool:
        exported = exported or extension_of(item)
        if exported.entry:
            shown = {"body": item.body, "synonyms": item.ai_context.synonyms}
            self._reading.add(exported.entry | shown, where, based_on=exported.based_on, has_own_key=True)
        return bool(exported.entry)

    def _add(self, item: Named, where: str, key: str, **fields: Any) -> None:
        shown = {"title": item.name, "body": item.body, "synonyms": item.ai_context.synonyms}
        stated = {name: value for name, value in (shown | fields).items() if value}
        self._reading.add({"kind": "dictionary", "key": key, "source": self._catalog.name, **stated}, where)

    def _metric_key(self, metric: OssieMetric) -> str:
        return str((extension_of(metric).entry or {}).get("key") or self._key(metric.name))

    def _key(self, *names: str) -> str:
        return key_from(*self._prefix, *names)

    def _note_extensions(self) -> None:
        model = self._model
        fields = (field for dataset in model.datasets for field in dataset.fields)
        items = (model, *model.datasets, *fields, *model.relationships, *model.metrics)
        if vendors := {e.vendor_name for item in items if item.ours is None for e in item.custom_extensions}:
            self._reading.note(
                f"{self._where}: custom extensions were not read: {', '.join(sorted(vendors))}."
            )

    @contextmanager
    def _skipping(self, where: str, key: str, kind: str = "", holds: tuple[str, ...] = ()) -> Iterator[None]:
        try:
            yield
        except InexpressibleError as error:
            self._reading.skips.append(Skip(where, str(error), key, kind, holds))


def _is_row_value(sql: str, dialect: str) -> bool:
    """Return False for an aggregate or a window function, which no dimension can hold."""
    try:
        parse_row_value(sql, dialect)
    except InvalidError:
        return False
    return True


def _news(item: Named, in_catalog: str) -> str:
    """The description, unless it is only an export's copy of an entry's or the catalog's."""
    is_copy = item.ours is not None and (extension_of(item).entry or item.description == in_catalog.strip())
    return "" if is_copy else item.description
