"""The parts of dbt's formats that are read. A project's YAML and dbt's artifacts share these schemas."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, model_validator

from interchange.documents import ExternalModel, Identifier


def _templates(value: Any) -> Any:
    if isinstance(value, dict):
        value = value.get("where_filters", [value])
    if isinstance(value, list):
        return [item.get("where_sql_template") if isinstance(item, dict) else item for item in value]
    return [value] if isinstance(value, str) else value


def _span(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return f"{str(value.get('count')).removesuffix('.0')} {value.get('granularity')}"


def _expression(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value


def _tags(value: Any) -> Any:
    return [str(tag) for tag in (value if isinstance(value, list | tuple) else [value])]


def _or_if_jinja(assumed: bool) -> BeforeValidator:
    """Jinja is never run, so what it would decide is assumed."""
    return BeforeValidator(lambda value: assumed if isinstance(value, str) and "{" in value else value)


def _fraction(percentile: float) -> float:
    """dbt's manual writes the 95th percentile both as 0.95 and as 95.0."""
    return float(Decimal(str(percentile)) / 100) if percentile > 1 else percentile


Enabled = Annotated[bool, _or_if_jinja(True)]
Switch = Annotated[bool, _or_if_jinja(False)]
Filters = Annotated[tuple[str, ...], BeforeValidator(_templates)]
Tags = Annotated[tuple[str, ...], BeforeValidator(_tags)]
Span = Annotated[str, BeforeValidator(_span)]
Expression = Annotated[str, BeforeValidator(_expression)]
Lower = Annotated[str, BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)]


class Config(ExternalModel):
    enabled: Enabled = True
    alias: str = ""
    materialized: str = ""
    group: str = ""
    where: str = ""
    meta: dict[str, Any] = {}
    tags: Tags = ()


class Labelled(ExternalModel):
    """Since dbt 1.10, `meta` and `tags` belong under `config`. Both places are read."""

    name: Identifier
    description: str = ""
    config: Config = Config()
    meta: dict[str, Any] = {}
    tags: Tags = ()


class Resource(Labelled):
    group: str = ""
    original_file_path: str = ""  # in a manifest

    @property
    def enabled(self) -> bool:
        return self.config.enabled


class GroupOwner(ExternalModel):
    name: str = ""
    email: str | list[str] = ""


class DbtGroup(ExternalModel):
    name: str
    owner: GroupOwner = GroupOwner()


class Constraint(ExternalModel):
    type: str
    columns: tuple[str, ...] = ()
    to: str = ""
    to_columns: tuple[str, ...] = ()


class DbtColumn(Labelled):
    data_type: str = ""
    quote: Switch = False
    constraints: tuple[Constraint, ...] = ()


class TestArguments(ExternalModel):
    model: str = ""
    column_name: str = ""
    to: str = ""
    field: str = ""
    where: str = ""
    values: list[Any] | str = []
    combination_of_columns: tuple[str, ...] | str = ()
    config: Config = Config()


class ValidityParams(ExternalModel):
    is_start: bool = False
    is_end: bool = False


class Element(ExternalModel):
    """An entity or a dimension."""

    name: Identifier
    type: Lower = ""
    expr: Expression = ""
    label: str = ""
    description: str = ""
    granularity: Lower = ""
    is_partition: bool = False
    validity_params: ValidityParams = ValidityParams()

    @model_validator(mode="before")
    @classmethod
    def _with_granularity(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(parameters := data.get("type_params"), dict):
            stated = {"granularity": parameters.get("time_granularity"), **parameters}
            return data | {
                name: stated[name] for name in ("granularity", "validity_params") if stated.get(name)
            }
        return data

    @property
    def sql(self) -> str:
        return self.expr or self.name

    @property
    def is_unique(self) -> bool:
        return self.type in ("primary", "unique")


class NonAdditive(ExternalModel):
    name: str
    window_choice: Lower = Field("min", validation_alias=AliasChoices("window_choice", "window_agg"))
    groups: tuple[str, ...] = Field((), validation_alias=AliasChoices("window_groupings", "group_by"))


class Percentile(ExternalModel):
    percentile: Annotated[float, Field(ge=0, le=100), AfterValidator(_fraction)] | None = None
    use_discrete_percentile: bool = False


class DbtMeasure(Resource):
    label: str = ""
    agg: Lower = ""
    expr: Expression = ""
    agg_params: Percentile = Percentile()
    agg_time_dimension: str = ""
    non_additive_dimension: NonAdditive | None = None
    create_metric: bool = False


class NodeRelation(ExternalModel):
    alias: Identifier
    schema_name: str = ""
    database: str = ""


class Defaults(ExternalModel):
    agg_time_dimension: str = ""


class SemanticModel(Resource):
    model: str = ""
    node_relation: NodeRelation | None = None
    defaults: Defaults = Defaults()
    primary_entity: str = ""
    entities: tuple[Element, ...] = ()
    dimensions: tuple[Element, ...] = ()
    measures: tuple[DbtMeasure, ...] = ()

    @property
    def validity(self) -> tuple[Element, Element] | None:
        """Return the dimensions between which a row holds, if the model keeps history."""
        start = next((each for each in self.dimensions if each.validity_params.is_start), None)
        end = next((each for each in self.dimensions if each.validity_params.is_end), None)
        return (start, end) if start and end else None

    def entity(self, name: str) -> Element | None:
        return next((entity for entity in self.entities if entity.name == name), None)

    def dimension(self, name: str) -> Element | None:
        return next((dimension for dimension in self.dimensions if dimension.name == name), None)


class MetricInput(ExternalModel):
    name: Identifier
    filter: Filters = ()
    alias: str = ""
    offset_window: Span = ""
    offset_to_grain: Lower = ""
    join_to_timespine: bool = False
    fill_nulls_with: int | None = None


Named = Annotated[
    MetricInput, BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
]


class ConstantProperty(ExternalModel):
    base_property: str
    conversion_property: str


class DbtMetric(DbtMeasure):
    """Flat, as in the newer form, where a simple metric is its own measure."""

    type: Lower = "simple"
    filter: Filters = ()
    semantic_model: str = ""
    measure: Named | None = None
    fill_nulls_with: int | None = None
    join_to_timespine: bool = False
    numerator: Named | None = None
    denominator: Named | None = None
    inputs: tuple[Named, ...] = Field((), validation_alias=AliasChoices("input_metrics", "metrics"))
    input_metric: Named | None = Field(None, validation_alias=AliasChoices("input_metric", "metric"))
    window: Span = ""
    grain_to_date: Lower = ""
    base_measure: Named | None = None
    base_metric: Named | None = None
    conversion_measure: Named | None = None
    conversion_metric: Named | None = None
    entity: str = ""
    calculation: Lower = "conversion_rate"
    constant_properties: tuple[ConstantProperty, ...] = ()
    period_agg: Lower = "first"
    hidden: bool = Field(False, validation_alias=AliasChoices("hidden", "is_private"))

    @property
    def fill(self) -> int | None:
        """Return what a simple metric gives in place of NULL."""
        own = self.measure.fill_nulls_with if self.measure else None
        return self.fill_nulls_with if own is None else own

    @model_validator(mode="before")
    @classmethod
    def _flattened(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if "calculation_method" in data or "timestamp" in data:
            return {"name": data.get("name"), "type": "dbt_metrics"}
        flat = {name: value for name, value in data.items() if name != "metrics"}  # there, what it refers to
        for nested in (
            "type_params",
            "cumulative_type_params",
            "conversion_type_params",
            "metric_aggregation_params",
        ):
            if isinstance(parameters := flat.pop(nested, None), dict):
                flat.update({name: value for name, value in parameters.items() if value is not None})
        if flat.get("percentile") is not None:
            discrete = str(flat.get("percentile_type")).lower() == "discrete"
            flat["agg_params"] = {"percentile": flat["percentile"], "use_discrete_percentile": discrete}
        return flat
