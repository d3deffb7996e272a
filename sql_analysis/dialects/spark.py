"""Apache Spark."""

from dataclasses import replace

from sql_analysis.dialects.base import (
    ALIASES_AFTER_WHERE,
    PERCENTILES,
    STANDARD_FUNCTIONS,
    DialectRules,
    word_set,
)
from sql_analysis.dialects.hive import HiveRules
from sql_analysis.dialects.templates import DateSql


class SparkRules(DialectRules):
    default_schema = "default"
    implicit_columns = word_set("_metadata")

    alias_clauses = ALIASES_AFTER_WHERE | {"expressions"}
    recursion_needs_keyword = True

    has_variables = True
    functions = STANDARD_FUNCTIONS | word_set(
        """add_months any_value approx_count_distinct approx_percentile array_agg array_contains
        array_distinct array_join bool_and bool_or chr collect_list collect_set contains convert_timezone
        count_if date_add date_diff date_format date_part date_sub date_trunc dateadd datediff day dayofmonth
        dayofweek dayofyear element_at endswith explode first from_unixtime from_utc_timestamp get_json_object
        hour if ifnull initcap instr last last_day make_date max_by median min_by minute mode month
        months_between now nvl nvl2 percentile percentile_approx quarter regexp_extract regexp_instr
        regexp_like regexp_substr second sequence size split split_part startswith timestampadd timestampdiff
        to_char to_date to_timestamp to_utc_timestamp translate try_cast try_divide unix_timestamp week
        weekday weekofyear year"""
    )

    fields = replace(HiveRules.fields, serialized="TO_JSON({x})")

    time_part_functions = "weekday|dayname|monthname|date_part"
    dates = DateSql(
        add_days="DATE_ADD({x}, {n})",
        add_months="ADD_MONTHS({x}, {n})",
        from_utc="CONVERT_TIMEZONE('UTC', {zone}, {x})",
        from_zoned="CONVERT_TIMEZONE({zone}, {x})",
        truncate="TRUNC({x}, '{grain}')",
    )

    exact_percentiles = PERCENTILES
    refuses_ungrouped_columns = True
