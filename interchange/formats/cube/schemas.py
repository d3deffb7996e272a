"""Cube's YAML, as far as it is read."""

from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, AliasGenerator, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel, to_snake

from interchange.documents import ExternalModel, Identifier

_Word = Annotated[str, AfterValidator(to_snake)]


class CubePart(ExternalModel):
    """Cube takes names in snake case or camel case."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name)))
    )


class CubeCondition(CubePart):
    sql: str = ""
    label: Any = None


class CubeCase(CubePart):
    when: tuple[CubeCondition, ...]
    otherwise: CubeCondition = Field(CubeCondition(), validation_alias="else")


class CubeMember(CubePart):
    model_config = ConfigDict(extra="allow")

    name: Identifier
    title: str = ""
    description: str = ""
    sql: str = ""
    type: _Word = ""
    meta: Any = None
    format: Any = None
    drill_members: Any = None
    granularities: Any = None


class CubeDimension(CubeMember):
    primary_key: bool = False
    sub_query: bool = False
    multi_stage: bool = False
    case: CubeCase | None = None


class CubeWindow(CubePart):
    trailing: str = ""
    leading: str = ""
    offset: str = "end"
    type: _Word = ""
    granularity: str = ""


class CubeShift(CubePart):
    time_dimension: str = ""
    interval: str = ""
    type: str = ""


class CubeMeasure(CubeMember):
    filters: tuple[CubeCondition, ...] = ()
    rolling_window: CubeWindow | None = None
    multi_stage: bool = False
    time_shift: tuple[CubeShift, ...] = ()


class CubeJoin(CubePart):
    name: Identifier
    sql: str
    relationship: _Word


class CubeRowFilter(CubePart):
    model_config = ConfigDict(extra="allow")

    member: str = ""
    operator: _Word = ""
    values: Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = ()


class CubeRowLevel(CubePart):
    filters: tuple[CubeRowFilter, ...] = ()
    allow_all: bool = True


class CubePolicy(CubePart):
    role: str = ""
    group: str = ""
    groups: tuple[str, ...] = ()
    conditions: Any = None
    member_level: dict[str, Any] = {}
    member_masking: Any = None
    row_level: CubeRowLevel = CubeRowLevel()


class CubeDefinition(CubePart):
    name: Identifier
    title: str = ""
    description: str = ""
    sql_table: str = ""
    sql: str = ""
    data_source: str = "default"
    joins: tuple[CubeJoin, ...] = ()
    dimensions: tuple[CubeDimension, ...] = ()
    measures: tuple[CubeMeasure, ...] = ()
    segments: tuple[CubeMember, ...] = ()
    access_policy: tuple[CubePolicy, ...] = ()
