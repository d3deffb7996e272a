"""From semantic models to entries. Descriptions of tables and columns become annotations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from common.errors import InvalidError
from interchange.catalogs import match_table, why_unmatched
from interchange.dimensions import DimensionKeys
from interchange.expressions import write
from interchange.formats.semantic.descriptions import ModelDescriptions
from interchange.formats.semantic.entries import GENERIC_NAMES, ModelEntries
from interchange.formats.semantic.filters import add_filter, place_filter, unprotected
from interchange.formats.semantic.joins import JoinColumns, columns_named, follow
from interchange.formats.semantic.measures import MeasureTranslator, TranslatedMeasure
from interchange.formats.semantic.model import (
    ImportedModel,
    ModelDataset,
    ModelField,
    ModelFilter,
    ModelItem,
    ModelJoin,
    ModelMeasure,
)
from interchange.formats.semantic.names import FieldName
from interchange.formats.semantic.queries import query_sql
from interchange.formats.semantic.rows import PlacedModel, RowWriter, stored_column
from interchange.formats.semantic.tables import supplied_catalog, table_behind
from interchange.reading import (
    DEFAULT_DIALECT,
    ImportTarget,
    InexpressibleError,
    ParsedSource,
    Reading,
    key_from,
    short_hash,
)
from knowledge.compiler.fragments import parse_row_value
from sql_analysis.catalog import Table
from sql_analysis.lookup import tables_called
from sql_analysis.markdown import code_span
from sql_analysis.normalization import known_dialect


def dialect_for(
    reading: Reading, source: str, target: ImportTarget, stated: str = "", likely: str = ""
) -> str:
    """Return the source's dialect, or else the one that the files state or suggest."""
    own = target.own_catalog(source, reading.origin)
    if dialect := (own.dialect if own else target.dialect(source)) or stated:
        return known_dialect(dialect)
    dialect = likely or DEFAULT_DIALECT
    reading.note(f"The file names no SQL dialect, so {source} gets {dialect}. Give it if it is another.")
    return dialect


def plan_models(
    reading: Reading, models: Sequence[ImportedModel], source: str, dialect: str, target: ImportTarget
) -> Reading:
    """Add the entries, skips and catalog of one source's models to the reading."""
    own = target.own_catalog(source, reading.origin)
    catalog = own or supplied_catalog(models, source, dialect)
    descriptions, joined = ModelDescriptions(), dict[JoinColumns, str]()
    planners = [
        _ModelPlanner(placed, ModelEntries(placed, reading, target.key_holders), descriptions, joined)
        for placed in (PlacedModel(model, catalog, target.time_zone) for model in models)
    ]
    for planner in planners:
        planner.read_tables()
    keys = DimensionKeys(
        catalog,
        target.key_holders,
        [table for planner in planners for table in planner.placed.tables.values()],
        [named for planner in planners for named in planner.names_to_key()],
        [each.key for model in models for each in (*model.datasets, *model.measures) if each.key],
    )
    for planner in planners:
        planner.read_definitions(keys)
    if catalog.tables:
        reading.sources.append(ParsedSource(source, None if own else catalog, descriptions.annotations))
    return reading


class _ModelPlanner:
    def __init__(
        self,
        placed: PlacedModel,
        entries: ModelEntries,
        descriptions: ModelDescriptions,
        joined: dict[JoinColumns, str],
    ) -> None:
        """`descriptions` and `joined`, which has each join's key, are shared by a source's models."""
        self.placed, self._model, self._catalog = placed, placed.model, placed.catalog
        self._entries, self._descriptions, self._joined = entries, descriptions, joined
        self._computed: list[tuple[ModelDataset, ModelField, str, RowWriter]] = []
        self._metrics: dict[ModelDataset, list[str]] = {}  # the keys of those that count its rows

    def read_tables(self) -> None:
        """Read what needs no key of a dimension or metric: datasets, joins and columns."""
        model, entries = self._model, self._entries
        with entries.skipping(model, key := key_from(model.name, "guide")):
            if model.body:
                entries.add(model, key, topic="convention")
        for dataset in model.datasets:
            holds = tuple(key for each in dataset.fields for key in entries.possible_keys(dataset.name, each))
            reporting = entries.skipping(dataset, entries.key(dataset.name), holds=holds)
            with suppress(InexpressibleError) if dataset.is_role else reporting:
                self._read_dataset(dataset)
        for join in model.joins:
            with entries.skipping(join, key := join.key or key_from("join", join.many, join.one)):
                self._read_join(join, key)
        for dataset in (each for each in self.placed.tables if not each.is_role):
            for field in (each for each in dataset.fields if each.is_listed or each.description):
                skipping = entries.skipping_keyed(dataset.name, field, _kind_of(field))
                with skipping if field.is_listed else suppress(InexpressibleError):
                    self._read_field(dataset, field)

    def names_to_key(self) -> Iterator[tuple[str, Table]]:
        yield from ((field.name, self.placed.table(dataset)) for dataset, field, *_ in self._computed)
        others: list[ModelMeasure | ModelFilter] = [*self._model.measures, *self._model.filters]
        for each in others:
            with suppress(InexpressibleError):
                if not each.key:
                    yield each.name, self._entries.table_of(each.dataset)

    def read_definitions(self, keys: DimensionKeys) -> None:
        placed, entries = self.placed, self._entries
        for dataset, field, sql, writer in self._computed:
            with entries.skipping_keyed(dataset.name, field, kind := _kind_of(field)):
                key = entries.take(keys, dataset.name, field, kind)
                entries.add_row_expression(field, key, kind, dataset, sql, writer)
                if not writer.steps:
                    placed.keys[field] = key
        filters = [place_filter(each, placed) for each in self._model.filters]
        self._read_measures(keys)
        for each in filters:
            filtered = (dataset for dataset, its in placed.filters.items() if each in its)
            guards = tuple(metric for dataset in filtered for metric in self._metrics.get(dataset, ()))
            add_filter(each, placed, entries, keys, guards)
        entries.reading.skips += unprotected(filters, placed)
        for query in self._model.queries:
            with entries.skipping(query, key := entries.key("query", query.name), "playbook"):
                entries.add(query, key, kind="playbook", sql=query_sql(query, placed))

    def _read_dataset(self, dataset: ModelDataset) -> None:
        placed = self.placed
        name, condition = table_behind(dataset, self._catalog.dialect)
        if not (table := match_table(name, self._catalog)):
            raise InexpressibleError(why_unmatched(name, self._catalog))
        placed.tables[dataset] = table
        if condition:  # what holds for some rows need not hold for the table, so that is not described
            placed.own_rows[dataset], placed.conditions[dataset] = [condition], [condition]
        elif not dataset.is_role:
            keys = []
            for key in filter(None, dataset.keys):
                with suppress(InexpressibleError):  # a computed key
                    keys.append(columns_named(placed, dataset, key))
            self._descriptions.add_table(table, dataset, keys)
        if dataset.has_table_entry:
            self._entries.add(
                dataset, self._entries.key(dataset.name), topic="table", table=placed.spelled(dataset)
            )

    def _read_join(self, join: ModelJoin, key: str) -> None:
        if join.refusal:
            raise InexpressibleError(join.refusal)
        placed = self.placed
        one = placed.names.dataset(join.one)
        columns = follow(join, placed, self._descriptions.keys(placed.table(one)))
        mirrored = JoinColumns(columns.one, columns.theirs, columns.many, columns.ours, columns.filter)
        if not join.is_listed or (not join.key and (columns in self._joined or mirrored in self._joined)):
            return
        if not join.key and key in self._joined.values():
            key = f"{key}.{short_hash(str(columns))[:6]}"
        self._joined[columns] = key
        is_role = one.is_role and one.name.isidentifier() and not tables_called(one.name, self._catalog)
        self._entries.add(
            join,
            key,
            topic="join",
            title=join.name if join.key else f"{join.many} to {join.one}",
            table=placed.spelled(placed.names.dataset(join.many)),
            join_columns=columns.ours,
            to_table=placed.spelled(one),
            to_columns=columns.theirs,
            join_filter=columns.filter,
            role=is_role and one.name[:50],
            cardinality=join.is_one_to_one and "one-to-one",
        )

    def _read_field(self, dataset: ModelDataset, field: ModelField) -> None:
        if field.refusal:
            raise InexpressibleError(field.refusal)
        placed, writer = self.placed, RowWriter(self.placed, dataset)
        value = writer.field(FieldName(dataset, field))
        sql, key = write(value, self._catalog.dialect), self._entries.key(dataset.name, field.name)
        table = placed.table(holder := next(reversed(writer.datasets)))
        # Where a table is joined in several roles, the field is what says which.
        is_plain = holder is dataset or sum(each is table for each in placed.tables.values()) == 1
        is_named_filter = field.is_segment and field.type != "BOOLEAN"
        if is_plain and not (field.key or is_named_filter) and (column := stored_column(value, holder)):
            self._descriptions.add_column(table, column, field)
            if field.has_column_entry:
                about = {"table": placed.spelled(holder), "column": column.name}
                self._entries.add(
                    replace(field, title=f"{dataset.name}.{field.name}", settings=about), key, topic="column"
                )
        elif field.is_listed and _is_row_value(sql, self._catalog.dialect):
            self._computed.append((dataset, field, sql, writer))
        elif field.is_listed:
            body = f"{field.body}\n\nComputed as {code_span(sql)}."
            self._entries.add(field, key, table=placed.spelled(dataset), body=body)

    def _read_measures(self, keys: DimensionKeys) -> None:
        entries, named = self._entries, dict.fromkeys(self._model.measures, "")
        for measure in self._model.measures:
            with suppress(InexpressibleError):  # its dataset is skipped, or its keys are taken
                named[measure] = entries.take(keys, measure.dataset, measure, "metric")
        translator = MeasureTranslator(self.placed, named)
        alike = Counter((each.title or each.name).casefold() for each in named)
        for measure in (each for each in named if each.is_listed):
            with entries.skipping_keyed(measure.dataset, measure, "metric", named[measure]):
                metric, title = translator.translate(measure), measure.title or measure.name
                if measure.dataset and (alike[title.casefold()] > 1 or title.casefold() in GENERIC_NAMES):
                    dataset = self.placed.names.dataset(measure.dataset)
                    title = f"{dataset.title or dataset.name}: {title}"
                guidance = "\n\n".join(filter(None, (measure.guidance, metric.scope)))
                self._add_metric(replace(measure, title=title, guidance=guidance), named[measure], metric)
        if translator.undated:
            entries.reading.note(
                "These have several time fields, so their metrics get no time_column until you choose one: "
                f"{', '.join(list(translator.undated)[:20])}."
            )

    def _add_metric(self, measure: ModelMeasure, key: str, metric: TranslatedMeasure) -> None:
        entries = self._entries
        if not key:
            raise InexpressibleError("other entries have the keys that its name gives. Rename it")
        for part in metric.parts:
            entries.add(
                ModelItem(name=part["title"], where=measure.where), part["key"], kind="metric", **part
            )
        if len(metric.parts) > 1 and len(metric.datasets) > 1:
            entries.reading.note(f"{measure.name} spans datasets: each aggregate counts all rows of its own.")
        if "formula" in metric.fields:
            own = {name: value for name, value in measure.settings.items() if name != "time_column"}
            measure = replace(measure, settings=own)
        entries.add(measure, key, kind="metric", **metric.fields)
        for dataset in metric.datasets:
            self._metrics.setdefault(dataset, []).extend([key, *(part["key"] for part in metric.parts)])


def _kind_of(field: ModelField) -> str:
    return "segment" if field.is_segment else "dimension"


def _is_row_value(sql: str, dialect: str) -> bool:
    """Return False for an aggregate or a window function, which no dimension can hold."""
    try:
        parse_row_value(sql, dialect)
    except InvalidError:
        return False
    return True
