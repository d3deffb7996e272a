"""Databricks' metric views, as YAML or as the statements that create them."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict

from interchange.bundle import File
from interchange.documents import ExternalModel, Identifier, load_yaml, validated
from interchange.formats.semantic.model import (
    ImportedModel,
    ModelDataset,
    ModelField,
    ModelFilter,
    ModelJoin,
    ModelMeasure,
    ModelSql,
)
from interchange.formats.semantic.planner import dialect_for, plan_models
from interchange.reading import ImportTarget, InexpressibleError, Reading
from interchange.registry import UnreadFiles, import_format
from interchange.unread_properties import may_change_numbers, why_left_out

_DIALECT = "databricks"
_SUFFIXES = (".yaml", ".yml")
_STATEMENT = re.compile(
    r"\bCREATE\s+(?:OR\s+REPLACE\s+)?VIEW\s+(?:IF\s+NOT\s+EXISTS\s+)?([^\s(]{1,500})[^;$]{0,5000}?"
    r"\bWITH\s+METRICS\b[^$]{0,5000}\$\$(.*?)\$\$",
    re.IGNORECASE | re.DOTALL,
)
_SOURCE = re.compile(r"""('(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`)|(?<![\w.])source\.""", re.IGNORECASE)
_YEAR_OF = re.compile(r"(?i)date_trunc\(\s*'year'\s*,\s*(.+)\)|year\((.+)\)")
_IS_DATE = re.compile(r"(?i)(source\.)?[\w`]+|(to_)?date\([\w.`]+\)|cast\([\w.`]+ as date\)")


class MetricViewItem(ExternalModel):
    model_config = ConfigDict(extra="allow")

    name: str = ""
    comment: str = ""
    display_name: str = ""
    synonyms: tuple[str, ...] = ()

    def common(self, where: str) -> dict[str, Any]:
        unread = (name for name, value in (self.model_extra or {}).items() if may_change_numbers(name, value))
        return {
            "name": self.name.strip("`"),
            "where": where,
            "title": self.display_name,
            "description": self.comment,
            "synonyms": self.synonyms,
            "refusal": next(map(why_left_out, unread), ""),
        }


class MetricViewWindow(ExternalModel):
    order: str
    range: str
    semiadditive: str = ""
    offset: str = ""


class MetricViewField(MetricViewItem):
    expr: str
    window: tuple[MetricViewWindow, ...] = ()
    partition: Any = None
    format: Any = None


class MetricViewJoin(MetricViewItem):
    name: Identifier
    source: str
    on: str = ""
    using: tuple[str, ...] = ()
    cardinality: str = "many_to_one"
    joins: tuple["MetricViewJoin", ...] = ()


class MetricView(MetricViewItem):
    source: str
    filter: str = ""
    joins: tuple[MetricViewJoin, ...] = ()
    dimensions: tuple[MetricViewField, ...] = ()
    fields: tuple[MetricViewField, ...] = ()  # the later name of dimensions
    measures: tuple[MetricViewField, ...] = ()
    parameters: Any = None
    materialization: Any = None


def _is_view(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and isinstance(document.get("source"), str)
        and any(isinstance(document.get(name), list) for name in ("measures", "dimensions", "fields"))
        and "kind" not in document
    )


def _scripts(files: UnreadFiles, target: ImportTarget) -> dict[File, str]:
    scripts = (file for file in files.bundle.files if file.suffix == ".sql" and b"$$" in file.data)
    return {file: text for file in scripts if _STATEMENT.search(text := file.text(target.options.encoding))}


@import_format([".sql"], order=5)
def keep_metric_views_from_ddl(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    """Take the scripts that create nothing else. They are read after DDL has supplied a catalog."""
    for file, text in _scripts(files, target).items():
        if not re.search(r"(?i)\bcreate\s[\w\s]{0,30}\b(table|view)\b", _STATEMENT.sub("", text)):
            files.take([file])
    return iter(())


@import_format(_SUFFIXES, order=35)
def read_metric_views(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    found = files.take(file for file in files.ending_in(_SUFFIXES) if _is_view(files.document(file)))
    documents = [(file.path.stem, str(file), files.document(file)) for file in found]
    for file, text in _scripts(files, target).items():
        for full_name, body in _STATEMENT.findall(text):
            name = full_name.rpartition(".")[2].strip("`")
            documents.append((name, where := f"{file}, view {name}", load_yaml(body, where)))
    if documents:
        views = [(name, where, validated(MetricView, document, where)) for name, where, document in documents]
        names = {name.casefold() for name, *_ in views}
        models = [_model(view, name, where, names - {name.casefold()}) for name, where, view in views]
        source = target.source(files.bundle.name)
        reading = Reading("Databricks metric view", target.origin(_DIALECT, files.bundle.name), source=source)
        yield plan_models(reading, models, source, dialect_for(reading, source, target, _DIALECT), target)


def _model(view: MetricView, name: str, where: str, other_views: set[str]) -> ImportedModel:
    fields = {each.name.strip("`").casefold(): each for each in (*view.dimensions, *view.fields) if each.name}
    joins = list(_joins(view.joins, name))
    own = "source" if any(join.name.casefold() == name.casefold() for join, _ in joins) else name
    refusal = view.common(where)["refusal"] or ("it has parameters" if view.parameters else "")
    reads_a_view = any("MEASURE(" in each.expr.upper() for each in view.measures)
    if reads_a_view and view.source.rpartition(".")[2].strip("`").casefold() in other_views:
        refusal = "its source is another metric view. Define its measures on that view's table"
    source = ModelDataset(
        name=own,
        where=where,
        source=view.source,
        refusal=refusal,
        fields=tuple(
            ModelField(**each.common(f"{where}, field {each.name}"), sql=_sql(each.expr), is_time=None)
            for each in fields.values()
        ),
    )
    joined = (
        ModelDataset(name=join.name, where=f"{where}, join {join.name}", source=join.source)
        for join, _ in joins
    )
    return ImportedModel(
        name=name,
        where=where,
        description=view.comment,
        datasets=(source, *joined),
        joins=tuple(_join(join, parent, own, where) for join, parent in _joins(view.joins, own)),
        measures=tuple(_measure(each, own, fields, where) for each in view.measures if each.name),
        filters=(
            ModelFilter(
                name=f"in_{name}",
                where=f"{where}, filter",
                dataset=own,
                scope="measures",
                sql=_sql(view.filter),
            ),
        )
        if view.filter
        else (),
    )


def _joins(joins: tuple[MetricViewJoin, ...], parent: str) -> Iterator[tuple[MetricViewJoin, str]]:
    for join in joins:
        yield join, parent
        yield from _joins(join.joins, join.name)


def _join(join: MetricViewJoin, parent: str, source: str, where: str) -> ModelJoin:
    common = join.common(f"{where}, join {join.name}")
    if join.cardinality != "many_to_one":
        common["refusal"] = f"it is {join.cardinality}, and a join must lead to one row"
    return ModelJoin(
        **common,
        many=parent,
        one=join.name,
        columns=tuple((name, name) for name in join.using) if not join.on else (),
        condition=ModelSql(join.on, _DIALECT, aliases={"source": source}) if join.on else None,
    )


def _measure(
    measure: MetricViewField, dataset: str, fields: dict[str, MetricViewField], where: str
) -> ModelMeasure:
    common = measure.common(f"{where}, measure {measure.name}")
    try:
        if measure.partition:
            raise InexpressibleError("it is worked out at its own level of detail")
        if measure.window:
            common |= _window(measure, fields)
    except InexpressibleError as error:
        common["refusal"] = str(error)
    return ModelMeasure(**common, sql=_sql(measure.expr), dataset=dataset)


def _window(measure: MetricViewField, fields: dict[str, MetricViewField]) -> dict[str, Any]:
    """Return a running total or a year to date, which are the same wherever in a period its rows end."""
    first, *others = sorted(measure.window, key=lambda each: each.range.lower() != "cumulative")
    orders = [getattr(fields.get(each.order.strip("`").casefold()), "expr", "") for each in (first, *others)]
    is_running = first.range.lower() == "cumulative" and "MEASURE(" not in measure.expr.upper()
    is_plain = all(each.semiadditive.lower() == "last" and not each.offset for each in measure.window)
    if is_running and is_plain and _IS_DATE.fullmatch(orders[0]):
        if not others:
            return {"time": _sql(orders[0]), "settings": {"to_date": "all"}}
        year = _YEAR_OF.fullmatch(orders[1])
        if (
            [each.range.lower() for each in others] == ["current"]
            and year
            and year[year.lastindex or 0] in (orders[0], first.order)
        ):
            return {"time": _sql(orders[0]), "settings": {"to_date": "year", "fiscal_year_start": 1}}
    raise InexpressibleError(
        f"its window ({first.range}) may give other figures here, where one ends with its period. "
        "Define it here with window, offset or balance"
    )


def _sql(text: str) -> ModelSql:
    stored = _SOURCE.sub(lambda found: found[1] or "${TABLE}.", text)
    return ModelSql(stored, _DIALECT, "either")
