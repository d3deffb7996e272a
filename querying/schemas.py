"""What a caller sends to have a query checked, and what comes back."""

import operator
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from common.limits import MAX_SQL
from governance.content import Key, Name, Storable
from knowledge.queries import Definition
from querying.governing import Governed
from sql_analysis import Position

MAX_FINDINGS = 50

Waive = Annotated[
    list[Key],
    Field(
        max_length=50,
        description="The keys of rules to go without. Use it only when a refusal offers it and the question "
        "needs the rows that they leave out. It is audited.",
    ),
]

EnvironmentName = Annotated[Name | None, Field(description="Read this environment, not production.")]


class CheckRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    source: Name = Field(description="The warehouse that the query is for.")
    # Not stripped, so that positions are those of the caller's own text.
    sql: Annotated[str, StringConstraints(max_length=MAX_SQL), Storable]
    receipt: UUID | None = Field(
        None, description="The context it was written from. The SQL is kept with it."
    )
    metrics: list[Key] = Field([], max_length=20, description="The keys of the metrics it means to compute.")
    waive: Waive = []
    environment: EnvironmentName = None
    on_behalf_of: Name | None = Field(None, description="The member whom a shared agent is serving.")


class CitedEntry(BaseModel):
    key: str
    version: int
    title: str
    divergence: str = Field(
        "",
        exclude_if=operator.not_,
        description="Given for a rule that departs from the file that it came from.",
    )


class SqlFinding(BaseModel):
    rule: str
    severity: Literal["error", "warning"] = Field(
        description="An error stops a query from running; a warning may be a guess."
    )
    message: str
    position: Position | None
    nearest: list[str] = Field(description="What could be written there instead.")
    entry: CitedEntry | None = Field(description="The approved entry behind it.")
    certain: bool = Field(
        False,
        exclude_if=operator.not_,
        description="Given for a `fan-out` that a known join causes. It stops a run.",
    )


Origin = Literal["approved", "derived", "hand-written", "group"]


class ColumnOrigin(BaseModel):
    column: str
    origin: Origin = Field(
        description="An approved metric, worked out from some, the query's own, or a group of the metrics."
    )
    metrics: list[str] = Field([], description="The keys of the approved metrics in it.")


Provenance = Annotated[list[ColumnOrigin], Field(description="How governed each of the result's columns is.")]


class Governance(BaseModel):
    environment: str | None = Field(None, description="Null for production. Say so with the answer.")
    applied: list[CitedEntry] = Field([], description="The rules and row policies that are in `sql`.")
    waived: list[CitedEntry] = Field(
        [],
        description="The rules that are not, because the query is about the rows that they leave out, or by "
        "`waive`. Say so with the answer.",
    )


def governance_of(governed: Governed) -> dict[str, Any]:
    return {
        name: [
            CitedEntry(key=rule.key, version=rule.version, title=rule.title, divergence=rule.divergence)
            for rule in rules
        ]
        for name, rules in (("applied", governed.applied), ("waived", governed.waived))
    }


class CheckResult(Governance):
    ok: bool = Field(description="No finding is an error.")
    findings: list[SqlFinding] = Field(description="Errors first.")
    provenance: Provenance = []
    definitions: list[Definition] = Field(
        [], description="The metrics, dimensions and segments that it uses."
    )
    omitted: int = Field(description=f"How many findings there are past the first {MAX_FINDINGS}.")
    sql: str | None = Field(
        None,
        description="The query with its rules and row policies in it: run this one. Null if there is none.",
    )
