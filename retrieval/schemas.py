"""What an agent asks for, and what it gets. The API, MCP and the CLI share these."""

from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from governance.content import Moment, Name, Storable
from schema_recall.joins import TableRef
from sql_analysis.catalog import TableName
from sql_analysis.join import Cardinality, Evidence

MAX_QUESTION = 4_000
MAX_TERMS, MAX_TERM = 20, 100

Question = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION), Storable
]
SearchTerm = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TERM), Storable
]
Status = Literal["ok", "weak", "no_context"]


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    max_tables: int = Field(8, ge=0, le=100)
    max_entries: int = Field(10, ge=0, le=100)
    token_budget: int = Field(4_000, ge=1, le=200_000, description="The text never has more tokens.")


class ContextRequest(Limits):
    question: Question = Field(description="The question, in the user's own words or restated.")
    terms: tuple[SearchTerm, ...] = Field(
        (),
        max_length=MAX_TERMS,
        description="Words and phrases that a schema might use. Each is looked for separately.",
    )
    history: tuple[Question, ...] = Field(
        (), max_length=50, description="The earlier questions, oldest first."
    )
    tables: tuple[Name, ...] = Field(
        (),
        max_length=50,
        description="Serve these, named as `table`, `schema.table` or `source.schema.table`.",
    )
    entries: tuple[Name, ...] = Field((), max_length=50, description="Serve the entries with these keys.")
    map: bool = Field(
        True, description="List the names of other tables and entries in what is left of the budget."
    )
    sources: tuple[Name, ...] | None = Field(None, max_length=1_000, description="Search only these sources.")
    as_of: Moment | None = Field(None, description="Use the definitions and schema that were live then.")
    session: Name | None = Field(None, description="Include this session's memories.")
    on_behalf_of: Name | None = Field(None, description="The member that a shared agent is working for.")

    def limit(self, name: Literal["max_tables", "max_entries"], requested: int) -> int:
        """What is asked for by name comes on top of a default limit, but counts toward one that was given."""
        limit: int = getattr(self, name)
        return limit if name in self.model_fields_set else limit + requested


class NoticeCode(StrEnum):
    EXPIRED = "expired"
    BROKEN = "broken"
    CONFLICT = "conflict"
    WEAK = "weak"
    NO_CONTEXT = "no-context"
    WORDS_ONLY = "words-only"
    NOT_INDEXED = "not-indexed"
    TIMED_OUT = "timed-out"
    PINNED_OVERFLOW = "pinned-overflow"
    LEFT_OUT = "left-out"
    NOT_FOUND = "not-found"
    UNMATCHED_TERMS = "unmatched-terms"
    NOT_RESTATED = "not-restated"


class Notice(BaseModel):
    model_config = ConfigDict(frozen=True)

    code: NoticeCode
    message: str
    key: str | None = Field(None, description="The entry that it concerns.")


class ContextColumn(BaseModel):
    """A column that is only named in the text has nothing but its names here."""

    name: str
    sql_name: str = Field(description="Quoted as the dialect needs it.")
    type: str = ""
    description: str = ""
    values: tuple[str, ...] = ()
    values_complete: bool = False
    remarks: tuple[str, ...] = Field((), description="`sensitive`, `deprecated`.")


class ContextTable(BaseModel):
    source: str
    dialect: str
    database: str
    schema_: str = Field(alias="schema")
    name: str
    sql_name: str = Field(description="Qualified and quoted as the dialect needs it.")
    description: str = ""
    remarks: tuple[str, ...] = Field((), description="Such as that it is deprecated, or one of many shards.")
    columns: list[ContextColumn]
    columns_left_out: int = 0

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    @property
    def ref(self) -> TableRef:
        return TableRef(self.source, TableName(self.database, self.schema_, self.name))


class JoinEnd(BaseModel):
    source: str
    database: str
    schema_: str = Field(alias="schema")
    table: str
    columns: tuple[str, ...]
    sql_table: str
    sql_columns: tuple[str, ...]

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    @property
    def ref(self) -> TableRef:
        return TableRef(self.source, TableName(self.database, self.schema_, self.table))


class ContextEntry(BaseModel):
    key: str
    kind: str
    version: int
    title: str
    source: str | None
    owner: str | None
    approved_by: str | None
    approved_at: datetime
    basis: str = Field(description="`reviewed`, `imported`, `self-approved` or `overridden`.")
    overdue: bool = Field(description="Past its review date.")
    divergence: str = Field("", description="How it departs from the file that it was imported from.")
    pinned: bool
    text: str


class ContextJoin(BaseModel):
    """In a many-to-one join, `left` is the many side."""

    left: JoinEnd
    right: JoinEnd
    condition: str
    cardinality: Cardinality
    evidence: Evidence
    crosses_sources: bool = Field(description="No one connection can run it: query each side separately.")
    entry: ContextEntry | None = Field(None, description="The entry that approves it.")


class ContextMemory(BaseModel):
    """Noted by an agent, and reviewed by nobody."""

    id: UUID
    type: str
    scope: str
    text: str
    reviewed: Literal[False] = False


class ContextCalendar(BaseModel):
    today: date = Field(description="In the time zone. With `as_of`, that day.")
    time_zone: str
    week_starts_on: str
    quarter_began: date
    fiscal_year_began: date


class MapGroup(BaseModel):
    """The tables of one schema, or the entries of one kind."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    kind: str = Field(description="`table`, or the entries' kind.")
    source: str | None
    schema_: str = Field(alias="schema", description="With its database, if it has one.")
    names: list[str] = Field(
        description="Nearest first. A key or name may have a remark in brackets after it."
    )
    more: int = Field(description="How many others did not fit.")


class Context(BaseModel):
    id: UUID = Field(description="The receipt.")
    status: Status = Field(description="`weak` is the best there is, but probably not about this question.")
    tables: list[ContextTable]
    joins: list[ContextJoin]
    entries: list[ContextEntry]
    memories: list[ContextMemory]
    notices: list[Notice]
    unmatched_terms: list[str] = Field(description="Those of `terms` that no table, column or entry matches.")
    calendar: ContextCalendar | None = Field(description="Where the question is about a time.")
    map: list[MapGroup] = Field(description="The names of other tables and entries, to ask for next.")
    text: str = Field(description="All of the above as Markdown, for a prompt.")
    tokens: int
