"""The JSON form in which a catalog is pushed."""

from codecs import BOM_UTF8
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from common.errors import InvalidError
from governance.content import MAX_BODY, Storable
from sql_analysis.catalog import Catalog, Column, ForeignKey, Table, TableName
from sql_analysis.nested import MAX_FIELDS, FieldNote, with_fields
from sql_analysis.normalization import MAX_COLUMNS, MAX_TABLES

# Not stripped: a warehouse's name can begin or end with a space.
Spelled = Annotated[str, StringConstraints(max_length=500), Storable]
Text = Annotated[str, StringConstraints(max_length=MAX_BODY), Storable]
LongText = Annotated[str, StringConstraints(max_length=1_000_000), Storable]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, validate_by_name=True)


class FieldInput(_Part):
    path: Spelled = Field(min_length=1, description="Below the column, as geo.lat. In JSON, items[].sku.")
    type: LongText | None = None
    description: Text | None = None

    def to_note(self) -> FieldNote:
        return FieldNote(self.path, self.type or "", self.description or "")


class ColumnInput(_Part):
    name: Spelled = Field(min_length=1)
    type: LongText | None = None
    description: Text | None = None
    values: list[Text | None] | None = Field(None, max_length=1000, description="Values as they are stored.")
    values_complete: bool = Field(False, description="Whether `values` holds every stored value.")
    not_null: bool = Field(False, description="Whether it is declared NOT NULL.")
    computed_from: list[Spelled] | None = Field(
        None, max_length=MAX_COLUMNS, description="Of a generated column: the columns in its expression."
    )
    fields: list[FieldInput] | None = Field(
        None, max_length=MAX_FIELDS, description="Fields of a STRUCT or ROW, or keys of JSON."
    )

    def to_column(self) -> Column:
        values = tuple(value for value in self.values or () if value is not None)
        column = Column(
            self.name,
            self.type or "",
            self.description or "",
            values,
            self.values_complete,
            not_null=self.not_null,
            computed_from=tuple(self.computed_from or ()),
        )
        return with_fields(column, (field.to_note() for field in self.fields or ()))


class ForeignKeyInput(_Part):
    columns: list[Spelled]
    table: Spelled
    references: list[Spelled | None] | None = Field(None, description="By default, that table's primary key.")
    database: Spelled | None = None
    schema_name: Spelled | None = Field(None, alias="schema")

    def to_key(self) -> ForeignKey:
        references = tuple(name for name in self.references or () if name)
        return ForeignKey(
            tuple(self.columns), self.table, references, self.database or "", self.schema_name or ""
        )


class ParentInput(_Part):
    name: Spelled = Field(min_length=1)
    database: Spelled | None = None
    schema_name: Spelled | None = Field(None, alias="schema")

    def to_name(self) -> TableName:
        return TableName(self.database or "", self.schema_name or "", self.name)


class TableInput(_Part):
    name: Spelled = Field(min_length=1)
    columns: list[ColumnInput] = Field(max_length=MAX_COLUMNS)
    database: Spelled | None = None
    schema_name: Spelled | None = Field(None, alias="schema")
    description: Text | None = None
    primary_key: list[Spelled] | None = None
    unique_keys: list[list[Spelled]] | None = None
    foreign_keys: list[ForeignKeyInput] | None = None
    kind: Literal["table", "view"] = "table"
    definition: LongText | None = Field(None, description="A view's query.")
    partition_of: Spelled | None = None
    inherits: list[ParentInput] | None = Field(
        None, max_length=100, description="The tables that it inherits from."
    )
    row_estimate: int | None = Field(None, ge=0, lt=2**63)

    def to_table(self) -> Table:
        return Table(
            name=self.name,
            columns=tuple(column.to_column() for column in self.columns),
            database=self.database or "",
            schema=self.schema_name or "",
            description=self.description or "",
            primary_key=tuple(self.primary_key or ()),
            unique_keys=tuple(map(tuple, self.unique_keys or ())),
            foreign_keys=tuple(key.to_key() for key in self.foreign_keys or ()),
            kind=self.kind,
            definition=self.definition or "",
            partition_of=self.partition_of or "",
            inherits=tuple(parent.to_name() for parent in self.inherits or ()),
            row_estimate=self.row_estimate,
        )


class CatalogInput(_Part):
    name: Spelled = Field("", description="The source's name. A name in the address takes precedence.")
    dialect: Spelled = Field(description="As sqlglot names it: postgres, snowflake, bigquery and so on.")
    tables: list[TableInput] = Field(max_length=MAX_TABLES)

    def to_catalog(self, name: str = "") -> Catalog:
        return Catalog(name or self.name, self.dialect, tuple(table.to_table() for table in self.tables))


def parse_catalog(data: dict[str, Any] | str | bytes, name: str = "") -> Catalog:
    """From JSON, parsed or not."""
    if not isinstance(data, dict):
        data = data.removeprefix(BOM_UTF8) if isinstance(data, bytes) else data.removeprefix("\ufeff")
    try:
        given = (
            CatalogInput.model_validate(data)
            if isinstance(data, dict)
            else CatalogInput.model_validate_json(data)
        )
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "its start"
        raise InvalidError(f"The catalog cannot be read at {place}: {first['msg']}.") from error
    return given.to_catalog(name)
