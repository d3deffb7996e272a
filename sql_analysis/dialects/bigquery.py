"""Google BigQuery."""

from sql_analysis.dialects.base import ALIASES_AFTER_WHERE, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql, FieldSql


class BigQueryRules(DialectRules):
    table_case = "exact"
    has_wildcard_tables = True

    alias_clauses = ALIASES_AFTER_WHERE

    has_variables = True
    has_temporary_functions = True
    has_row_values = True
    has_raw_strings = True
    functions = STANDARD_FUNCTIONS | word_set(
        """any_value approx_count_distinct approx_quantiles approx_top_count array_agg array_concat
        array_concat_agg array_length array_reverse array_to_string chr contains_substr countif
        current_datetime date_add date_diff date_sub date_trunc datetime_add datetime_diff datetime_sub
        datetime_trunc div ends_with farm_fingerprint format format_date format_datetime format_timestamp
        generate_array generate_date_array generate_timestamp_array ieee_divide if ifnull initcap instr
        json_extract json_extract_array json_extract_scalar json_query json_query_array json_value last_day
        logical_and logical_or max_by min_by ordinal parse_date parse_datetime parse_timestamp rand
        regexp_contains regexp_extract regexp_extract_all regexp_instr regexp_substr safe.parse_date
        safe.parse_timestamp safe_add safe_cast safe_divide safe_multiply safe_offset safe_ordinal
        safe_subtract split st_area st_contains st_distance st_dwithin st_geogfromtext st_geogpoint
        st_intersection st_intersects st_within st_x st_y starts_with string_agg strpos time_diff
        timestamp_add timestamp_diff timestamp_micros timestamp_millis timestamp_seconds timestamp_sub
        timestamp_trunc to_hex to_json_string translate unix_date unix_micros unix_millis unix_seconds unnest
        week"""
    )

    fields = FieldSql(
        unnest=("LEFT JOIN UNNEST({x}) AS {alias}", "{alias}"),
        unnest_json=("LEFT JOIN UNNEST(JSON_QUERY_ARRAY({x}, {path})) AS {alias}", "{alias}"),
        takes_json=r"(LAX_)?(BOOL|INT64|FLOAT64|STRING)\(|(TO_)?JSON_",
    )
    arrays_hide_fields = True
    unnest_gives_fields = True
    lists_fields_as_columns = True

    bare_decimal_keeps_digits = True

    dates = DateSql(
        hour="DATETIME_TRUNC(CAST({x} AS DATETIME), HOUR)",
        add_days="DATE_ADD({x}, INTERVAL {n} DAY)",
        add_months="DATE_ADD({x}, INTERVAL {n} MONTH)",
        from_utc="DATETIME(TIMESTAMP({x}), {zone})",
        from_zoned="DATETIME({x}, {zone})",
        truncate="DATE_TRUNC(CAST({x} AS DATE), {grain})",
        earlier="DATETIME_SUB(CAST({x} AS DATETIME), INTERVAL {n} {unit})",
        special={"week": "DATE_TRUNC(CAST({x} AS DATE), ISOWEEK)"},
    )

    approximate_median = "APPROX_QUANTILES(x, 2)[OFFSET(1)]"
    refuses_ungrouped_columns = True

    ddl_marker = r"\b(INT64|FLOAT64)\b|\bOPTIONS\s*\(\s*description\b"
