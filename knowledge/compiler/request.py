"""What a caller asks the compiler for."""

import csv
import json
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from common.errors import InvalidError
from governance.content import Key, Moment, Name, Storable
from knowledge.periods import Grain, Span

MAX_VALUES = 1000
PREVIOUS = "previous period"

RequestGrain = Literal["hour", Grain]
Operator = Literal[
    "=", "!=", "<", "<=", ">", ">=", "in", "not in", "like", "not like", "is null", "is not null"
]
Value = (
    Annotated[bool, Field(strict=True)]
    | Annotated[int, Field(strict=True, gt=-(10**38), lt=10**38)]
    | Annotated[float, Field(strict=True, allow_inf_nan=False)]
    | Annotated[str, StringConstraints(max_length=1000), Storable]
)
FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(3000, 1, 1)
Day = Annotated[date, Field(ge=FIRST_DAY, lt=LAST_DAY)]
Number = (
    Annotated[int, Field(strict=True, gt=-(10**38), lt=10**38)] | Annotated[float, Field(gt=-1e38, lt=1e38)]
)


_LIST_PATTERNS = {
    **dict.fromkeys(("in", "not in"), re.compile(r"\[.*]|\(.*\)|\{.*}|.*,.*", re.DOTALL)),
    **dict.fromkeys(("=", "!="), re.compile(r"""\[\s*["'\d].*]""", re.DOTALL)),
}


def typed_list(text: str) -> list[Any]:
    """Read the values that a person typed: a JSON list, or values with commas between them."""
    if not text.strip().startswith("["):
        return [each.strip() for each in next(csv.reader([text], skipinitialspace=True), [])]
    try:
        return list(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InvalidError("Put commas between the values, and double quotes around one with [.") from error


def _as_sql_spells_it(operator: object) -> object:
    return operator.lower().replace("<>", "!=") if isinstance(operator, str) else operator


def _comparison(text: str) -> str:
    text = " ".join(text.lower().replace("_", " ").split())
    try:
        return (
            PREVIOUS
            if text in (PREVIOUS, "previous")
            else str(Span.parse(re.sub("^(last|previous)", "1", text)))
        )
    except ValueError:
        raise ValueError(f"write a length of time, such as '1 year', or '{PREVIOUS}'") from None


class MetricFilter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    column: Name = Field(min_length=1, description="A dimension's key, or table.column.")
    operator: Annotated[Operator, BeforeValidator(_as_sql_spells_it)] = "="
    value: Value | Annotated[list[Value], Field(min_length=1, max_length=MAX_VALUES)] | None = None

    @property
    def values(self) -> list[Value]:
        if self.value is None:
            return []
        return self.value if isinstance(self.value, list) else [self.value]

    @property
    def is_exclusion(self) -> bool:
        return self.operator in ("!=", "not in", "not like")

    @model_validator(mode="after")
    def _list_is_not_text(self) -> Self:
        """Refuse a list that is written as one text, which would match nothing."""
        pattern = _LIST_PATTERNS.get(self.operator)
        if pattern and isinstance(self.value, str) and pattern.fullmatch(self.value.strip()):
            raise ValueError(
                "this value is a list written as one text. Use 'in' or 'not in', with a list such as "
                '["a", "b"]. If the text itself is meant, make it the one item of that list'
            )
        return self

    @model_validator(mode="after")
    def _value_suits_operator(self) -> Self:
        if self.operator in ("is null", "is not null"):
            if self.values:
                raise ValueError(f"'{self.operator}' takes no value")
        elif not self.values:
            raise ValueError(f"'{self.operator}' needs a value; to find missing ones, use 'is null'")
        elif isinstance(self.value, list) and self.operator not in ("in", "not in"):
            raise ValueError(f"'{self.operator}' takes one value; for a list, use 'in'")
        return self


class MetricCondition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metric: Key = Field(description="One of the metrics asked for.")
    operator: Annotated[Literal["=", "!=", "<", "<=", ">", ">="], BeforeValidator(_as_sql_spells_it)]
    value: Annotated[Number | Key, Field(union_mode="left_to_right")] = Field(
        description="A number, or the key of another of the metrics."
    )


class MetricRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    metrics: list[Key] = Field(
        [], max_length=20, description="The metrics' keys. With none, it lists the groups' values."
    )
    group_by: list[Name] = Field(
        [], max_length=10, description="Dimensions' keys, or columns as table.column or role.column."
    )
    grain: RequestGrain | None = Field(None, description="Give one row for each such period.")
    start: Day | None = Field(None, description="The first day counted.")
    end: Day | None = Field(None, description="The last day counted.")
    filters: list[MetricFilter] = Field([], max_length=20)
    segments: list[Key] = Field(
        [], max_length=20, description="Count only the rows that are in all of these."
    )
    compare: Annotated[Name, AfterValidator(_comparison)] | None = Field(
        None,
        description=f"Add KEY_previous, each metric's value this long before: `1 year`, or `{PREVIOUS}`.",
    )
    source: Name | None = Field(None, description="With no metrics, the warehouse to list the values of.")
    joins: list[Name] = Field(
        [], max_length=10, description="Joins to take where there is a choice, as a refusal lists them."
    )
    share_of_total: list[Key] = Field(
        [],
        max_length=20,
        description="Add a column, KEY_share, with each of these metrics' share of all groups.",
    )
    having: list[MetricCondition] = Field(
        [], max_length=20, description="Keep the rows that meet all of these."
    )
    order_by: list[Name] = Field(
        [], max_length=20, description="Metrics, groups or `period`, with - in front for descending."
    )
    limit: int | None = Field(None, ge=1, le=1_000_000, description="Give at most this many rows.")
    as_of: Moment | None = Field(None, description="Use the definitions that were in force then.")

    @property
    def calendar_grain(self) -> Grain | None:
        """Return the grain, or the day for hours, which are counted within whole days."""
        return "day" if self.grain == "hour" else self.grain

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.metrics or self.group_by):
            raise ValueError("give metrics, or a group_by whose values to list")
        if not self.metrics and (self.grain or self.start or self.end or self.compare):
            raise ValueError("grain, start, end and compare need a metric, whose time column they are about")
        return self

    @model_validator(mode="after")
    def _range_is_in_order(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError("end cannot be before start")
        return self

    @model_validator(mode="after")
    def _shares_have_a_whole(self) -> Self:
        if others := [key for key in self.share_of_total if key not in self.metrics]:
            raise ValueError(f"share_of_total names {others[0]}, which is not in metrics")
        if self.share_of_total and not self.group_by:
            raise ValueError("share_of_total needs a group_by, or every share is the whole")
        return self
