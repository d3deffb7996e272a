"""Open Semantic Interchange (Apache Ossie) 0.1.1 and the 0.2 draft, as far as they are read."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from interchange.documents import ExternalModel, Identifier, load_json

VERSION = "0.1.1"
VENDOR = "COMMON"
NAMESPACE = "groundbook"
ANSI = "ANSI_SQL"
# Ossie's SQL dialects, by sqlglot's names for them. The others, such as MDX, are not SQL.
DIALECTS = {
    ANSI: "",
    "SNOWFLAKE": "snowflake",
    "DATABRICKS": "databricks",
    "BIGQUERY": "bigquery",
    "DUCKDB": "duckdb",
}

# In a vendor's extension, these only say how something is shown.
_PRESENTATION = frozenset({"_v", "format", "label", "display_name", "title"})


class Extension(ExternalModel):
    vendor_name: str
    data: str


class AiContext(ExternalModel):
    instructions: str = ""
    synonyms: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()


class Named(ExternalModel):
    model_config = ConfigDict(extra="allow")

    name: Identifier
    description: str = ""
    ai_context: Annotated[
        AiContext, BeforeValidator(lambda value: {"instructions": value} if isinstance(value, str) else value)
    ] = AiContext()
    custom_extensions: tuple[Extension, ...] = ()

    @cached_property
    def ours(self) -> dict[str, Any] | None:
        """What an export from Groundbook kept here."""
        for extension in self.custom_extensions:
            if extension.vendor_name == VENDOR and f'"{NAMESPACE}"' in extension.data:
                data = load_json(extension.data, f"the custom extension of {self.name}")
                if isinstance(data, dict) and isinstance(data.get(NAMESPACE), dict):
                    return dict(data[NAMESPACE])
        return None

    @property
    def unread(self) -> Iterator[tuple[str, object]]:
        """Other vendors' extensions, and properties that the specification does not have."""
        yield from (self.model_extra or {}).items()
        for extension in self.custom_extensions:
            try:
                data = json.loads(extension.data)
            except (ValueError, RecursionError):
                data = extension.data
            if isinstance(data, dict):
                data = {name: value for name, value in data.items() if name not in _PRESENTATION}
            if data and not (isinstance(data, dict) and NAMESPACE in data):
                yield f"{extension.vendor_name} extension", data

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, (self.description, self.guidance)))

    @property
    def guidance(self) -> str:
        examples = "".join(f"\n- {example}" for example in self.ai_context.examples)
        parts = (self.ai_context.instructions, examples and f"Examples:{examples}")
        return "\n\n".join(filter(None, parts))


class DialectExpression(ExternalModel):
    dialect: str
    expression: str


class Expression(ExternalModel):
    dialects: tuple[DialectExpression, ...] = Field(min_length=1)

    def sql(self, dialect: str) -> tuple[str, str] | None:
        """Return its text and dialect: the source's own if given, or else the standard one, or else any."""
        sql = {
            DIALECTS[name]: item.expression
            for item in self.dialects
            if (name := item.dialect.upper()) in DIALECTS
        }
        return next(((sql[name], name) for name in (dialect, "", *sql) if name in sql), None)


class FieldRole(ExternalModel):
    is_time: bool | None = None


class DataField(Named):
    expression: Expression
    dimension: FieldRole = FieldRole()
    datatype: str = ""

    @property
    def is_time(self) -> bool:
        """A year or a month's name can have the role of time, but no range of dates applies to it."""
        if self.datatype:
            return self.datatype.startswith("Date") and self.dimension.is_time is not False
        return bool(self.dimension.is_time)


class Dataset(Named):
    source: str
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    fields: tuple[DataField, ...] = ()


class OssieRelationship(Named):
    many: str = Field(alias="from")
    one: str = Field(alias="to")
    from_columns: tuple[str, ...] = Field(min_length=1)
    to_columns: tuple[str, ...] = Field(min_length=1)


class OssieMetric(Named):
    expression: Expression
    datatype: str = ""


class OssieModel(Named):
    datasets: tuple[Dataset, ...] = Field(min_length=1)
    relationships: tuple[OssieRelationship, ...] = ()
    metrics: tuple[OssieMetric, ...] = ()


class OssieDocument(ExternalModel):
    version: str = ""
    semantic_model: tuple[OssieModel, ...] = Field(min_length=1)


class GroundbookExtension(ExternalModel):
    """Groundbook's extension. Each sort of object uses some of it."""

    entry: dict[str, Any] | None = None  # without the body and synonyms that the object itself shows
    based_on: str = ""
    expression: str = ""  # as it was exported, to notice an edit in another tool
    entries: tuple["GroundbookExtension", ...] = ()  # those that Ossie has no place for
    dialect: str = ""
    table: tuple[str, str, str] | None = None
    is_view: bool = False
    type: str = ""
    declared: bool = False  # a relationship that is the warehouse's own foreign key
