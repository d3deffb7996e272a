"""Snowflake's semantic models, as the YAML of Cortex Analyst and of semantic views."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field
from sqlglot import exp

from interchange.bundle import File
from interchange.documents import DOCUMENT_SUFFIXES, ExternalModel, Identifier, validated
from interchange.formats.semantic.model import (
    ImportedModel,
    ModelDataset,
    ModelField,
    ModelJoin,
    ModelMeasure,
    ModelQuery,
    ModelSql,
)
from interchange.formats.semantic.planner import dialect_for, plan_models
from interchange.reading import ImportTarget, InexpressibleError, Reading
from interchange.registry import UnreadFiles, import_format
from interchange.unread_properties import may_change_numbers, why_left_out

_DIALECT = "snowflake"
_AGGREGATES = {
    "sum": "SUM({})",
    "avg": "AVG({})",
    "average": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "median": "MEDIAN({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
}
_WITHOUT_ZONE = ("timestamp_ntz", "timestampntz", "datetime")

_Columns = Annotated[
    tuple[str, ...], BeforeValidator(lambda key: key.get("columns") or () if isinstance(key, dict) else key)
]


class SnowflakeItem(ExternalModel):
    model_config = ConfigDict(extra="allow")

    name: Identifier
    description: str = ""
    synonyms: tuple[str, ...] = ()

    def common(self, where: str) -> dict[str, Any]:
        unread = (name for name, value in (self.model_extra or {}).items() if may_change_numbers(name, value))
        return {
            "name": self.name.strip('"'),
            "where": where,
            "description": self.description,
            "synonyms": tuple(filter(None, self.synonyms)),
            "refusal": next(map(why_left_out, unread), ""),
        }


class SnowflakeField(SnowflakeItem):
    expr: str = ""
    data_type: str = ""
    default_aggregation: str = ""
    labels: tuple[str, ...] = ()
    using_relationships: tuple[str, ...] = ()
    non_additive_dimensions: tuple[Any, ...] = ()
    access_modifier: str = ""
    sample_values: Any = None
    tags: Any = None


class SnowflakeBaseTable(ExternalModel):
    database: str = ""
    schema_name: str = Field("", alias="schema")
    table: str = ""
    definition: str = ""


class SnowflakeTable(SnowflakeItem):
    base_table: SnowflakeBaseTable
    primary_key: _Columns = ()
    unique_keys: tuple[_Columns, ...] = ()
    dimensions: tuple[SnowflakeField, ...] = ()
    time_dimensions: tuple[SnowflakeField, ...] = ()
    facts: tuple[SnowflakeField, ...] = ()
    measures: tuple[SnowflakeField, ...] = ()  # the earlier name of facts
    metrics: tuple[SnowflakeField, ...] = ()
    filters: tuple[SnowflakeField, ...] = ()


class SnowflakeRelationship(SnowflakeItem):
    name: str = ""
    left_table: str
    right_table: str
    relationship_columns: tuple[dict[str, Any], ...] = ()
    join_type: str = ""
    relationship_type: str = ""


class SnowflakeQuery(ExternalModel):
    name: str = ""
    question: str = ""
    sql: str = ""


class SnowflakeModel(SnowflakeItem):
    tables: tuple[SnowflakeTable, ...]
    relationships: tuple[SnowflakeRelationship, ...] = ()
    metrics: tuple[SnowflakeField, ...] = ()
    verified_queries: tuple[SnowflakeQuery, ...] = ()
    custom_instructions: Any = None
    module_custom_instructions: dict[str, Any] = {}


def _is_model(document: Any) -> bool:
    tables = document.get("tables") if isinstance(document, dict) else None
    return isinstance(tables, list) and any(
        isinstance(each, dict) and "base_table" in each for each in tables
    )


@import_format(DOCUMENT_SUFFIXES, order=15)  # before catalogs, which have `tables` too
def read_snowflake(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    found = files.take(each for each in files.ending_in(DOCUMENT_SUFFIXES) if _is_model(files.document(each)))
    if found:
        models = [_model(files.document(file), file, has_prefix=len(found) > 1) for file in found]
        name = files.bundle.name if len(models) > 1 else models[0].name
        source = target.source(name)
        reading = Reading("Snowflake semantic model", target.origin(_DIALECT, name), source=source)
        yield plan_models(reading, models, source, dialect_for(reading, source, target, _DIALECT), target)


def _model(document: dict[str, Any], file: File, *, has_prefix: bool) -> ImportedModel:
    model = validated(SnowflakeModel, {"name": file.path.stem} | document, str(file))
    instructions = (model.custom_instructions, model.module_custom_instructions.get("sql_generation"))
    measures = [_measure(each, "", f"{file}, metric {each.name}") for each in model.metrics]
    for table in model.tables:
        facts = (each for each in (*table.facts, *table.measures) if _is_measure(each))
        measures += [
            _measure(each, table.name.strip('"'), f"{file}, metric {table.name}.{each.name}")
            for each in (*table.metrics, *facts)
        ]
    return ImportedModel(
        **model.common(str(file)),
        guidance="\n\n".join(each.strip() for each in instructions if isinstance(each, str)),
        datasets=tuple(_dataset(each, f"{file}, table {each.name}") for each in model.tables),
        joins=tuple(_join(each, file) for each in model.relationships),
        measures=tuple(measures),
        queries=tuple(
            ModelQuery(
                name=name, where=f"{file}, query {name}", title=each.question, sql=each.sql, dialect=_DIALECT
            )
            for each in model.verified_queries
            if (name := each.name or each.question)
        ),
        prefix=(model.name,) if has_prefix else (),
    )


def _dataset(table: SnowflakeTable, where: str) -> ModelDataset:
    base = table.base_table
    facts = (each for each in (*table.facts, *table.measures) if not _aggregates(each))
    fields = (*table.dimensions, *table.time_dimensions, *facts, *table.filters)
    totals = (
        ModelField(name=each.name, where=where, refusal="it is an aggregate for each row", is_listed=False)
        for each in table.facts
        if _aggregates(each) and not re.search(rf"(?i)\b{re.escape(each.name)}\b", each.expr)
    )
    return ModelDataset(
        **table.common(where),
        source=base.definition or ".".join(filter(None, (base.database, base.schema_name, base.table))),
        keys=tuple(tuple(name.strip('"') for name in key) for key in (table.primary_key, *table.unique_keys)),
        fields=(*(_field(each, table, where) for each in fields), *totals),
    )


def _field(field: SnowflakeField, table: SnowflakeTable, where: str) -> ModelField:
    declared, text = field.data_type.lower(), field.expr or field.name
    is_filter = field in table.filters
    # Cortex Analyst reads a name here as a column, and a semantic view as another field.
    return ModelField(
        **field.common(f"{where}.{field.name}"),
        sql=ModelSql(text, _DIALECT, "fields" if is_filter else "either"),
        type=field.data_type.upper(),
        is_segment=is_filter or "filter" in field.labels,
        is_time=field in table.time_dimensions
        and (declared.startswith(("date", "timestamp")) if declared else None),
        is_local=declared == "timestamp" or declared.startswith(_WITHOUT_ZONE),
        is_listed=not field.default_aggregation and field.access_modifier != "private_access",
    )


def _measure(field: SnowflakeField, table: str, where: str) -> ModelMeasure:
    common, text = field.common(where), field.expr
    if field.default_aggregation and not _aggregates(field):
        name = exp.to_identifier(common["name"], quoted=True).sql(_DIALECT)
        text = _AGGREGATES.get(field.default_aggregation.lower(), "").format(name)
        if not text:
            common["refusal"] = f"its default_aggregation, {field.default_aggregation}, is not known"
    if field.non_additive_dimensions:
        common["refusal"] = (
            "it is non-additive, and Snowflake may pick other last rows than a balance does. "
            "Define it here with balance and balance_per"
        )
    return ModelMeasure(
        **common,
        sql=ModelSql(text, _DIALECT, "fields"),
        dataset=table,
        joins=field.using_relationships,
        settings={"importance": 1} if field.access_modifier == "private_access" else {},
    )


def _join(relationship: SnowflakeRelationship, file: File) -> ModelJoin:
    name = relationship.name or f"{relationship.left_table}_to_{relationship.right_table}"
    common = relationship.common(f"{file}, relationship {name}") | {"name": name}
    cardinality, pairs = relationship.relationship_type.lower(), relationship.relationship_columns
    if cardinality not in ("", "many_to_one", "one_to_one"):
        common["refusal"] = f"it is {cardinality}, and a join must lead to one row"
    if any(pair.keys() != {"left_column", "right_column"} for pair in pairs):
        common["refusal"] = "it is an ASOF or range join, or says more than which columns are equal"
    return ModelJoin(
        **common,
        many=relationship.left_table.strip('"'),
        one=relationship.right_table.strip('"'),
        columns=tuple(
            (str(pair.get("left_column")).strip('"'), str(pair.get("right_column")).strip('"'))
            for pair in pairs
        ),
        is_one_to_one=cardinality == "one_to_one",
        is_inner=relationship.join_type.lower() == "inner",
    )


def _is_measure(fact: SnowflakeField) -> bool:
    return bool(fact.default_aggregation) or _aggregates(fact)


def _aggregates(field: SnowflakeField) -> bool:
    try:
        tree = ModelSql(field.expr, _DIALECT).tree(_DIALECT) if "(" in field.expr else exp.Null()
    except InexpressibleError:  # reported when it is read
        return False
    return bool(tree.find(exp.AggFunc)) and not tree.find(exp.Window, exp.Select)
