"""What an author writes for a metric and for a dictionary entry."""

from datetime import date
from functools import cache
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from governance.content import Content, Key, Name, Prose, Sql
from knowledge.formulas import keys_in
from knowledge.periods import Grain, Span

CALENDAR_FIELDS = ("time_zone", "week_start", "fiscal_year_start")

_time_zones = cache(available_timezones)


def _known_zone(name: str) -> str:
    if name not in _time_zones():
        raise ValueError("not an IANA time zone, such as Europe/Berlin")
    return name


TimeZone = Annotated[Name, AfterValidator(_known_zone)]
SpanText = Annotated[Name, AfterValidator(lambda text: str(Span.parse(text)))]
RoleName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\W\d]\w*$", max_length=50)]
Topic = Literal[
    "term", "table", "column", "join", "rule", "row-policy", "convention", "source-of-truth", "case"
]
AppliesTo = Annotated[
    tuple[Name, ...],
    Field(
        max_length=200,
        description="Other tables, whose rows are left out with the row that they belong to. Where two keys "
        "lead there, name the one to follow, as in orders.billing_id.",
    ),
]


class Metric(Content):
    """An aggregate over one table, a formula over other metrics, or a conversion from one to another."""

    kind: Literal["metric"] = "metric"
    table: Name | None = Field(None, description="The table whose rows are aggregated, such as sales.orders.")
    expression: Sql | None = Field(None, description="An aggregate in the source's SQL, such as SUM(amount).")
    filters: tuple[Sql, ...] = Field(
        (),
        max_length=50,
        description="SQL conditions that every counted row meets. Write another table's column as "
        "customers.is_test. On a formula, they apply to each of its metrics.",
    )
    time_column: Name | None = Field(
        None, description="When a row counts: a date or time column, here or as table.column."
    )
    formula: Sql | None = Field(
        None, description="In place of a table and expression: other metrics, as in {gross} - {refunds}."
    )
    unit: Name | None = Field(None, description="What the number measures, such as USD, % or users.")
    joins: tuple[Sql, ...] = Field(
        (),
        max_length=20,
        description="Many-to-one joins to take where there is a choice or no key is known, "
        "such as orders.billing_address_id = addresses.id.",
    )
    window: SpanText | None = Field(
        None, description="Count this much time up to each period's end, such as 30 days."
    )
    to_date: Literal[Grain, "all"] | None = Field(
        None, description="Count from the start of this period, or from the first row, to each period's end."
    )
    period_value: Literal["first", "last", "average"] | None = Field(
        None,
        description="For a window or to_date: which of its daily values stands for a week, month or longer "
        "period. By default, the last day's.",
    )
    skip_empty_days: Literal["always", "in-groups"] | None = Field(
        None,
        description="For period_value: pass over the days whose window has no rows, as dbt does. "
        "With in-groups, only where the request has a grouping.",
    )
    balance: Literal["last", "first"] | None = Field(
        None,
        description="For a balance such as ARR: take each period's last (or first) rows, never their sum.",
    )
    balance_per: tuple[Name, ...] = Field(
        (),
        max_length=10,
        description="Find a balance's last rows for each of these columns, such as account_id.",
    )
    carry_forward: bool | None = Field(
        None,
        description="A balance's last value stands until a newer one, also in periods with no row. "
        "A last balance with balance_per must say true or false.",
    )
    offset: SpanText | None = Field(None, description="Report the value of this long before, such as 1 year.")
    offset_to: Grain | None = Field(
        None, description="Report the value at the start of this period, such as month."
    )
    local_time: bool = Field(
        False, description="The time column has no zone and holds the workspace's local time, not UTC."
    )
    when_empty: Literal["zero", "null"] | None = Field(
        None,
        description="The value where there are no rows. By default, zero for sums and counts, else null.",
    )
    when_unmatched: Literal["zero", "null"] | None = Field(
        None,
        description="What a row counts as if the expression reads a joined table that has no row for it, "
        "such as an order with no exchange rate. By default the query is refused.",
    )
    share_of_total: bool = Field(False, description="Give each group's share of all groups, from 0 to 1.")
    required_group_by: tuple[Name, ...] = Field(
        (),
        max_length=5,
        description="Never add up across these columns, such as currency. A request must group by each, "
        "or filter it to one value.",
    )
    time_zone: TimeZone | None = Field(None, description="In place of the workspace's, such as Asia/Tokyo.")
    week_start: int | None = Field(
        None, ge=1, le=7, description="In place of the workspace's. 1 is Monday, 7 is Sunday."
    )
    fiscal_year_start: int | None = Field(
        None, ge=1, le=12, description="In place of the workspace's. 1 is January."
    )
    base_metric: Key | None = Field(
        None, description="In place of a table or a formula: the metric of the first event, such as visits."
    )
    conversion_metric: Key | None = Field(None, description="The metric of the later event, such as orders.")
    entity: tuple[Name, ...] = Field(
        (),
        max_length=10,
        description="The first event's columns that the later one must share, such as user_id.",
    )
    conversion_entity: tuple[Name, ...] = Field(
        (), max_length=10, description="The later event's columns, in the same order, if their names differ."
    )
    conversion_window: SpanText | None = Field(
        None, description="How soon the later event must follow, such as 7 days. By default, at any time."
    )
    retention: SpanText | None = Field(
        None,
        description="In place of a conversion, follow each cohort for this long, period by period, "
        "such as 12 months.",
    )
    calculation: Literal["rate", "count"] | None = Field(
        None, description="Give the share that converted or came back, which is the default, or the number."
    )

    @property
    def open_question(self) -> str:
        """Return what a balance has yet to say before it has a figure for any period."""
        if not (self.balance == "last" and self.balance_per and self.carry_forward is None):
            return ""
        return (
            f"Say whether a {' and '.join(self.balance_per)} with no row in a period keeps its last "
            "balance (carry_forward: true) or is left out (carry_forward: false)."
        )

    @property
    def builds_on(self) -> tuple[str, ...]:
        events = filter(None, (self.base_metric, self.conversion_metric))
        return tuple(dict.fromkeys([*keys_in(self.formula or ""), *events]))

    @field_validator("carry_forward")
    @classmethod
    def _says_no_only_where_asked(cls, carries: bool | None, info: ValidationInfo) -> bool | None:
        """Elsewhere, false and unset are one definition, and must compare as equal."""
        is_asked = info.data.get("balance") == "last" and info.data.get("balance_per")
        return carries if carries or is_asked else None

    @model_validator(mode="after")
    def _is_aggregate_or_formula(self) -> Self:
        has_own_rows = self.table or self.expression or self.time_column or self.balance or self.local_time
        if self.base_metric or self.conversion_metric:
            if has_own_rows or self.formula:
                raise ValueError("a conversion takes its tables and time columns from its two metrics")
        elif not self.formula:
            if not (self.table and self.expression):
                raise ValueError("a metric needs a table and an expression, or else a formula")
        elif has_own_rows:
            raise ValueError(
                "a formula takes its tables, time columns and balances from the metrics it names"
            )
        elif not self.builds_on:
            raise ValueError("a formula must name a metric in braces, as in {gross} - {refunds}")
        return self

    @model_validator(mode="after")
    def _unmatched_rows_are_its_own(self) -> Self:
        if self.when_unmatched and not self.expression:
            raise ValueError("when_unmatched belongs on the metric whose expression reads the joined table")
        return self

    @model_validator(mode="after")
    def _has_one_rule_for_time(self) -> Self:
        rules = [name for name in ("window", "to_date", "balance") if getattr(self, name)]
        if len(rules) > 1:
            raise ValueError(f"choose one of {' and '.join(rules)}")
        dated = [*rules, *(name for name in ("offset", "offset_to") if getattr(self, name))]
        if dated and not (self.time_column or self.builds_on):
            raise ValueError(f"{dated[0]} needs a time_column")
        if self.period_value and not (self.window or self.to_date):
            raise ValueError("period_value is for a window or to_date")
        if self.skip_empty_days and not self.period_value:
            raise ValueError("skip_empty_days is for a period_value")
        if self.balance_per and not self.balance:
            raise ValueError("balance_per is for a balance")
        if self.carry_forward and self.balance != "last":
            raise ValueError("carry_forward is for a last balance")
        return self

    @model_validator(mode="after")
    def _conversion_is_whole(self) -> Self:
        parts = (self.base_metric, self.conversion_metric, self.entity)
        options = (self.conversion_entity, self.conversion_window, self.retention, self.calculation)
        if any((*parts, *options)) and not all(parts):
            raise ValueError("a conversion or retention needs base_metric, conversion_metric and entity")
        if self.conversion_entity and len(self.conversion_entity) != len(self.entity):
            raise ValueError("entity and conversion_entity must be equally many")
        if self.conversion_window and self.retention:
            raise ValueError("choose one of conversion_window and retention")
        return self


class DictionaryEntry(Content):
    """What a word, table, column or join means, a rule or convention, or a past case."""

    kind: Literal["dictionary"] = "dictionary"
    topic: Topic = Field("term", description="What sort of thing this describes.")
    table: Name | None = Field(None, description="The table that this is about, such as sales.orders.")
    column: Name | None = Field(None, description="One of that table's columns.")
    deprecated: bool = Field(False, description="The table or column should no longer be used.")
    replaced_by: Name | None = Field(None, description="The table to use in place of a deprecated one.")
    sensitive: bool = Field(False, description="The column, or the whole table, holds sensitive data.")
    required_filter: Sql | None = Field(
        None,
        description="A condition that is put on every read of the table, such as is_test = FALSE. In a row "
        "policy, {member.region} stands for that attribute of the member who asks.",
    )
    applies_to: AppliesTo = ()
    except_teams: tuple[Name, ...] = Field(
        (), max_length=50, description="The teams whose members a row policy does not restrict."
    )
    severity: Literal["error", "warning"] = Field(
        "warning", description="How the SQL check reports a query that lacks the required filter."
    )
    join_columns: tuple[Name, ...] = Field((), max_length=16, description="This table's columns in the join.")
    to_source: Name | None = Field(None, description="The joined table's source, if it is another one.")
    to_table: Name | None = Field(None, description="The table that this one joins to.")
    to_columns: tuple[Name, ...] = Field((), max_length=16, description="Its columns, in the same order.")
    join_filter: Sql | None = Field(
        None,
        description="What the join demands beside equal columns: a constant, as in type = 'billing', or a "
        "date range, as in orders.placed_at >= valid_from. A bare column is the joined table's.",
    )
    role: RoleName | None = Field(
        None,
        description="What the joined table is called when it is joined this way, such as billing_address.",
    )
    cardinality: Literal["many-to-one", "one-to-one", "many-to-many"] = Field(
        "many-to-one", description="Many-to-one: many rows of this table match one of the other."
    )
    refused: bool = Field(False, description="These columns look like a join, but are not one.")
    period_start: date | None = Field(None, description="The first day that a case is about.")
    period_end: date | None = Field(None, description="The last day that a case is about.")
    finding: Prose = Field("", description="What was found.")
    decision: Prose = Field("", description="What was decided.")
    explains: tuple[Key, ...] = Field(
        (), max_length=50, description="The keys of metrics that this explains."
    )

    @model_validator(mode="after")
    def _names_its_table(self) -> Self:
        for field in ("deprecated", "sensitive", "required_filter", "to_table"):
            if getattr(self, field) and not self.table:
                raise ValueError(f"{field} needs a table")
        if self.replaced_by and not self.deprecated:
            raise ValueError("replaced_by is for a table that is marked deprecated")
        return self

    @property
    def is_policy(self) -> bool:
        return self.topic == "row-policy"

    @model_validator(mode="after")
    def _rule_is_whole(self) -> Self:
        if (self.is_policy or self.applies_to) and not self.required_filter:
            raise ValueError(f"{'a row policy' if self.is_policy else 'applies_to'} needs a required_filter")
        if self.is_policy and (self.explains or self.to_table):  # whoever it binds must be able to see it
            raise ValueError("a row policy cannot also state a join or explain metrics")
        if self.except_teams and not self.is_policy:
            raise ValueError("except_teams is for a row policy")
        return self

    @model_validator(mode="after")
    def _join_is_whole(self) -> Self:
        parts = (self.to_table, self.join_columns, self.to_columns)
        if (any(parts) or self.to_source or self.refused or self.join_filter or self.role) and not all(parts):
            raise ValueError("a join needs join_columns, to_table and to_columns")
        if len(self.join_columns) != len(self.to_columns):
            raise ValueError("join_columns and to_columns must be equally many")
        if (self.join_filter or self.role) and (
            self.refused or self.to_source not in (None, "", self.source)
        ):
            raise ValueError("join_filter and role are for a real join inside one source")
        return self

    @model_validator(mode="after")
    def _period_is_in_order(self) -> Self:
        if self.period_start and self.period_end and self.period_end < self.period_start:
            raise ValueError("period_end cannot be before period_start")
        return self
