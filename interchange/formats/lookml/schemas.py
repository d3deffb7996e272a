"""LookML's blocks as lkml gives them, as far as they are read."""

from typing import Any

from pydantic import ConfigDict, Field

from interchange.documents import ExternalModel


class LookmlBlock(ExternalModel):
    model_config = ConfigDict(extra="allow")

    name: str
    file: str = ""
    label: str = ""
    description: str = ""
    absent: str = ""  # what it extends or refines, if that is not in these files
    absent_config: str = ""  # the layer of a Looker Block that lies between it and its core
    doubt: str = ""
    required_access_grants: tuple[str, ...] = ()


class LookmlFiltered(ExternalModel):
    filters__all: tuple[dict[str, str] | list[dict[str, str]], ...] = ()

    @property
    def filter_pairs(self) -> list[tuple[str, str]]:
        """Return each field with its filter expression, whether in a list or in the older block."""
        pairs: list[tuple[str, str]] = []
        for each in self.filters__all:
            if isinstance(each, dict):
                pairs.append((each.get("field", ""), each.get("value", "")))
            else:
                pairs += [pair for item in each for pair in item.items()]
        return pairs


class LookmlCase(ExternalModel):
    whens: tuple[dict[str, str], ...] = ()
    otherwise: str | None = Field(None, alias="else")


class LookmlField(LookmlBlock, LookmlFiltered):
    type: str = ""
    sql: str = ""
    synonyms: tuple[str, ...] = ()
    hidden: str = ""
    primary_key: str = ""
    datatype: str = ""
    convert_tz: str = ""
    case_sensitive: str = ""
    case: LookmlCase | None = None
    tiers: tuple[str, ...] = ()
    style: str = ""
    intervals: tuple[str, ...] = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
    timeframes: tuple[str, ...] = ()
    percentile: float | None = None
    sql_distinct_key: str = ""
    approximate: str = ""
    approximate_threshold: str = ""


class LookmlView(LookmlBlock):
    sql_table_name: str = ""
    derived_table: dict[str, Any] | None = None
    dimensions: tuple[LookmlField, ...] = ()
    dimension_groups: tuple[LookmlField, ...] = ()
    measures: tuple[LookmlField, ...] = ()
    filters: tuple[LookmlField, ...] = ()
    parameters: tuple[LookmlField, ...] = ()
    case_sensitive: str = ""
    week_start_day: str = ""


class LookmlJoin(LookmlBlock):
    view: str = Field("", alias="from")
    type: str = "left_outer"
    relationship: str = "many_to_one"
    sql: str | None = None
    sql_on: str = ""
    foreign_key: str = ""
    sql_where: str = ""
    required_joins: tuple[str, ...] = ()
    sql_table_name: str = ""


class LookmlExplore(LookmlBlock):
    view: str = Field("", alias="from")
    view_name: str = ""
    joins: tuple[LookmlJoin, ...] = ()
    sql_table_name: str = ""
    sql_always_where: str = ""
    sql_always_having: str = ""
    always_join: tuple[str, ...] = ()
    always_filter: LookmlFiltered = LookmlFiltered()
    conditionally_filter: LookmlFiltered = LookmlFiltered()
    access_filters: tuple[dict[str, str], ...] = ()
    access_filter_fields: tuple[str, ...] = ()  # the earlier form
    case_sensitive: str = ""

    @property
    def base(self) -> str:
        """Return the view that it starts from."""
        return self.view or self.view_name or self.name

    @property
    def base_alias(self) -> str:
        return self.view_name or self.name

    @property
    def views(self) -> dict[str, str]:
        """Return its views, by the names that they have in it."""
        return {join.name: join.view or join.name for join in self.joins} | {self.base_alias: self.base}
