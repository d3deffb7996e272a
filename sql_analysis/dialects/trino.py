"""Trino."""

from sql_analysis.dialects.base import STANDARD_FUNCTIONS, word_set
from sql_analysis.dialects.presto import PrestoRules
from sql_analysis.dialects.templates import DateSql


class TrinoRules(PrestoRules):
    allows_trailing_commas = False
    functions = STANDARD_FUNCTIONS | word_set(
        """any_value approx_distinct approx_percentile arbitrary array_agg array_distinct array_join
        at_timezone bool_and bool_or cardinality chr contains count_if date_add date_diff date_format
        date_parse date_trunc day day_of_week day_of_year dayofmonth dayofweek dayofyear element_at format
        format_datetime from_iso8601_date from_iso8601_timestamp from_unixtime hour if json_extract
        json_extract_scalar last_day_of_month listagg max_by min_by minute month now quarter regexp_extract
        regexp_like second sequence split split_part starts_with strpos to_unixtime truncate try try_cast
        unnest week weekofyear width_bucket with_timezone year"""
    )

    pads_char = True

    dates = DateSql(
        add_days="DATE_ADD('day', {n}, {x})",
        add_months="DATE_ADD('month', {n}, {x})",
        from_utc="AT_TIMEZONE(WITH_TIMEZONE({x}, 'UTC'), {zone})",
        from_zoned="AT_TIMEZONE({x}, {zone})",
    )
