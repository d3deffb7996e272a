"""A view as a dataset, and its measures."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from sqlglot import exp

from interchange.formats.lookml.filters import condition
from interchange.formats.lookml.schemas import LookmlBlock, LookmlField, LookmlView
from interchange.formats.semantic.model import ModelDataset, ModelField, ModelMeasure, ModelSql
from interchange.reading import InexpressibleError

_AGGREGATES = {
    "count": "COUNT(*)",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum": "SUM({})",
    "average": "AVG({})",
    "avg": "AVG({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "median": "MEDIAN({})",
    "percentile": "PERCENTILE_CONT({share}) WITHIN GROUP (ORDER BY {})",
    "number": "{}",
    "": "{}",
    "date": "CAST({} AS DATE)",
    "date_raw": "{}",
    "date_time": "{}",
}
# The timeframes that are a time or a number. Looker makes text of the others, in each dialect's own way.
_TIMEFRAMES = {
    "raw": "{}",
    "time": "{}",
    "date": "CAST({} AS DATE)",
    "year": "EXTRACT(YEAR FROM {})",
    "month_num": "EXTRACT(MONTH FROM {})",
    "day_of_month": "EXTRACT(DAY FROM {})",
    "hour_of_day": "EXTRACT(HOUR FROM {})",
}
_DAYS = ("raw", "time", "date")
_PLAIN = {
    "": "string",
    "string": "string",
    "zipcode": "string",
    "number": "number",
    "int": "number",
    "yesno": "yesno",
}
_COLUMN_TYPES = {"yesno": "BOOLEAN"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def described(block: LookmlBlock, where: str) -> dict[str, Any]:
    return {
        "name": block.name,
        "where": f"{block.file}, {where}",
        "title": block.label
        if block.label and "{" not in block.label
        else block.name.replace("_", " ").capitalize(),
        "description": "" if "{%" in block.description else block.description.replace('\\"', '"'),
        "refusal": block.doubt or ("it needs an access grant" if block.required_access_grants else ""),
    }


def dataset(view: LookmlView, dialect: str) -> ModelDataset:
    common, derived = described(view, f"view {view.name}"), view.derived_table
    if view.absent and not (view.sql_table_name or derived):
        common["refusal"] = f"it is built on the view {view.absent}, which is not in these files"
    elif derived is not None and "sql" not in derived:
        common["refusal"] = "it is a derived table that Looker builds. Make it a view in the warehouse"
    fields = [each for field in view.dimensions for each in _dimension(field, view, dialect)]
    fields += [each for group in view.dimension_groups for each in _group(group, view)]
    for field in (*view.filters, *view.parameters):
        fields.append(
            ModelField(name=field.name, where="", refusal="it is an input on a dashboard", is_listed=False)
        )
    return ModelDataset(
        **common,
        source=str(derived.get("sql")) if derived else view.sql_table_name or view.name,
        fields=tuple(fields),
        keys=(tuple(each.name for each in view.dimensions if each.primary_key == "yes"),),
    )


def _common(field: LookmlField, view: LookmlView) -> dict[str, Any]:
    common = described(field, f"{view.name}.{field.name}") | {"synonyms": field.synonyms}
    if view.absent and not (field.type and (field.sql or field.type == "count")):
        common["refusal"] = f"it may take its meaning from {view.absent}, which is not in these files"
    return common


def _own_sql(field: LookmlField) -> str:
    """Return its SQL, ended so that no comment runs on."""
    text = field.sql or f"${{TABLE}}.{field.name}"
    return f"{text}\n" if "--" in text else text


def _dimension(field: LookmlField, view: LookmlView, dialect: str) -> Iterator[ModelField]:
    common, text = _common(field, view), _own_sql(field)
    frame = "date" if field.type == "date" else field.type.removeprefix("date_")
    if field.type == "time":
        yield from _group(field, view)
        return
    if field.case:
        labels = [exp.Literal.string(each.get("label", "")).sql(dialect) for each in field.case.whens]
        whens = (
            f"WHEN {each.get('sql')}\nTHEN {label}"
            for each, label in zip(field.case.whens, labels, strict=True)
        )
        last = (
            ""
            if field.case.otherwise is None
            else f"ELSE {exp.Literal.string(field.case.otherwise).sql(dialect)}"
        )
        text = f"CASE {' '.join(whens)} {last} END"
    elif (
        field.type in ("tier", "bin")
        and field.tiers
        and all(re.fullmatch(r"-?[\d.]+", each) for each in field.tiers)
    ):
        text = _tiers(field, f"({text})")
    elif frame in _TIMEFRAMES and field.datatype not in ("epoch", "yyyymmdd"):
        text = text if frame == "date" and field.datatype == "date" else _TIMEFRAMES[frame].format(text)
    elif field.type not in _PLAIN:
        common["refusal"] = f"Looker writes the SQL of the type {field.type} itself. Give it a sql of its own"
    yield ModelField(
        **common,
        sql=ModelSql(text, is_zoned=frame in _TIMEFRAMES and frame != "raw"),
        type="DATE" if field.datatype == "date" else _COLUMN_TYPES.get(field.type, ""),
        is_segment=field.type == "yesno",
        is_time=frame in _DAYS,
        is_local=field.convert_tz == "no" and field.datatype != "date",
    )


def _tiers(field: LookmlField, value: str) -> str:
    ends = field.tiers
    if field.style == "integer" and not any("." in end for end in ends):
        inner = (
            low if int(high) - 1 == int(low) else f"{low} to {int(high) - 1}" for low, high in pairwise(ends)
        )
        labels = [f"Below {ends[0]}", *inner, f"{ends[-1]} or Above"]
    else:
        labels = [
            f"< {ends[0]}",
            *(f">= {low} and < {high}" for low, high in pairwise(ends)),
            f">= {ends[-1]}",
        ]
    whens = " ".join(f"WHEN {value} < {end} THEN '{label}'" for end, label in zip(ends, labels, strict=False))
    return f"CASE {whens} WHEN {value} >= {ends[-1]} THEN '{labels[-1]}' ELSE 'Undefined' END"


def _group(group: LookmlField, view: LookmlView) -> Iterator[ModelField]:
    """Yield a time, and the timeframes by which other fields name it."""
    common, text = _common(group, view), _own_sql(group)
    if group.type == "duration":
        common["refusal"] = "Looker writes the SQL of a duration itself. Write it as a dimension with sql"
        yield ModelField(**common)
        yield from (
            ModelField(**common | {"name": f"{unit}s_{group.name}"}, is_listed=False)
            for unit in group.intervals
        )
        return
    if group.datatype in ("epoch", "yyyymmdd"):
        common["refusal"] = (
            f"it is stored as {group.datatype}, which Looker converts itself. Convert it in its sql"
        )
    is_date = group.datatype == "date"
    common["is_local"] = group.convert_tz == "no" and not is_date
    yield ModelField(**common, sql=ModelSql(text), type="DATE" if is_date else "TIMESTAMP", is_time=True)
    for frame in {*_TIMEFRAMES, *group.timeframes, "week", "month", "quarter"}:
        written = "{}" if is_date and frame == "date" else _TIMEFRAMES.get(frame, "")
        refusal = common["refusal"] or ("" if written else "Looker writes that timeframe itself, as text")
        own = {"name": f"{group.name}_{frame}", "description": "", "refusal": refusal}
        yield ModelField(
            **common | own, sql=ModelSql(written.format(text), is_zoned=frame != "raw"), is_listed=False
        )


def filter_type(view: LookmlView, name: str) -> str:
    """Return how a filter expression on this field is read."""
    for field in view.dimensions:
        if field.name == name:
            return _PLAIN.get(field.type) or (
                "date" if field.type in ("date", "date_raw", "date_time") else field.type
            )
    for group in (*view.dimension_groups, *(each for each in view.dimensions if each.type == "time")):
        if group.type != "duration" and (frame := name.removeprefix(f"{group.name}_")) != name:
            return (
                "date" if frame in _DAYS else "number" if frame in _TIMEFRAMES and frame != "year" else frame
            )
    is_input = any(each.name == name for each in (*view.filters, *view.parameters))
    return "input" if is_input else ""


def filter_sql(name: str, expression: str, own: LookmlView, views: Mapping[str, LookmlView]) -> str:
    """Return the condition of a filter on `field` or `view.field`. `views` includes their aliases."""
    qualifier, _, field = name.rpartition(".")
    view = own if qualifier in ("", own.name) else views.get(qualifier)
    if not (view and (field_type := filter_type(view, field))):
        raise InexpressibleError(f"it filters on {name}, which is no dimension in these files")
    times = (each for each in (*view.dimensions, *view.dimension_groups) if each.convert_tz == "no")
    is_unconverted = any(
        each.name in (field, field.rpartition("_")[0]) and each.datatype != "date" for each in times
    )
    if field_type == "date" and is_unconverted and "NULL" not in expression.upper():
        raise InexpressibleError(
            f"Looker converts its filter on {name} to another zone despite convert_tz: no"
        )
    stated = next((each.case_sensitive for each in view.dimensions if each.name == field), "")
    is_sensitive = (stated or own.case_sensitive) != "no"
    return condition(f"${{{name}}}", field_type, expression, is_case_sensitive=is_sensitive)


def measure(field: LookmlField, view: LookmlView, views: Mapping[str, LookmlView]) -> ModelMeasure:
    common = _common(field, view)
    settings: dict[str, Any] = {"importance": 1} if field.hidden == "yes" else {}
    try:
        aggregate = _aggregate(field, view)
        pairs = (pair for pair in field.filter_pairs if pair[1].strip())
        common["filters"] = tuple(
            ModelSql(filter_sql(*pair, view, views), "", is_zoned=True) for pair in pairs
        )
        share = f"{(field.percentile or 0) / 100:g}"
        text = _AGGREGATES[aggregate].format(_own_sql(field), share=share)
        common["sql"] = ModelSql(text, is_zoned=aggregate == "date" and field.convert_tz != "no")
        if aggregate == "sum":
            settings["when_empty"] = None  # Looker gives 0 for a sum of no rows, as a metric does by default
    except InexpressibleError as error:
        common["refusal"] = common["refusal"] or str(error)
    if view.absent_config:  # that layer may redefine the view's measure, and cannot change the core's
        common["title"] += " (Block core)"
        common["guidance"] = (
            f"This is {view.name}_core.{field.name}, without the changes in {view.absent_config}."
        )
    if view.week_start_day in _WEEKDAYS:
        settings["week_start"] = _WEEKDAYS.index(view.week_start_day) + 1
    return ModelMeasure(**common, dataset=view.name, settings=settings)


def _aggregate(field: LookmlField, view: LookmlView) -> str:
    aggregate = field.type
    if aggregate.endswith("_distinct") and aggregate != "count_distinct":
        keys = [each for each in view.dimensions if each.primary_key == "yes"]
        spellings = {
            name for key in keys for name in (key.sql, f"${{{key.name}}}", f"${{{view.name}.{key.name}}}")
        }
        if len(keys) != 1 or field.sql_distinct_key not in spellings | {""}:
            raise InexpressibleError(
                "it counts each value of its sql_distinct_key once, and that is not the view's primary key. "
                "Define it on the table that has one row for each"
            )
        aggregate = aggregate.removesuffix("_distinct")
    if aggregate not in _AGGREGATES:
        raise InexpressibleError(f"no metric gives the figures of the type {aggregate}")
    if field.approximate == "yes" or field.approximate_threshold:
        raise InexpressibleError("it is an estimate, for which Looker writes the SQL itself")
    if (aggregate != "count" and not field.sql) or (aggregate == "percentile" and field.percentile is None):
        raise InexpressibleError("it has no sql, or no percentile")
    if field.filter_pairs and _AGGREGATES[aggregate] == "{}":
        raise InexpressibleError(f"Looker applies no filters to a measure of the type {aggregate}")
    return aggregate
