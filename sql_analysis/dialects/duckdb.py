"""DuckDB."""

from sql_analysis.dialects.base import PERCENTILES, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.postgres import PostgresRules
from sql_analysis.dialects.templates import FieldSql


class DuckDbRules(DialectRules):
    default_schema = "main"
    implicit_columns = word_set("rowid user")
    barrier = "LIMIT 1000000000000000000"
    has_dual = False

    using_settles_ambiguity = True
    renames_duplicates = True
    recursion_needs_keyword = True

    has_temporary_functions = True
    has_row_values = True
    has_bare_date_parts = False
    functions = STANDARD_FUNCTIONS | word_set(
        """age any_value approx_count_distinct approx_quantile arg_max arg_min array_agg array_contains
        array_length array_position array_to_string bit_and bit_or bool_and bool_or cardinality cbrt chr
        contains count_if date_add date_diff date_part date_sub date_trunc datediff datepart datetrunc day
        dayname dayofmonth dayofweek dayofyear ends_with epoch epoch_ms first format generate_series
        group_concat hour if ifnull instr isodow isoyear json_array_length json_extract json_extract_string
        last last_day len list list_aggregate list_contains list_distinct list_filter list_sort list_transform
        list_value listagg make_date make_time make_timestamp max_by median min_by minute mode month monthname
        now printf product quantile quantile_cont quantile_disc quarter random range regexp_extract
        regexp_full_match regexp_matches regexp_split_to_array regr_intercept regr_r2 regr_slope row_to_json
        second split split_part starts_with strftime string_agg string_split string_to_array strpos strptime
        struct_pack time_bucket timezone to_days to_json to_months to_timestamp today translate try_cast
        try_strptime typeof unnest week weekday weekofyear year yearweek"""
    )
    # As it prints COUNT(*), intervals and the like in a view.
    functions |= word_set(
        """count_star "day" "first" "hour" "if" "last" "left" like_escape "minute" "month" "nullif" "position"
        "quarter" "replace" "right" "second" "substring" "trim" "week" "year" to_hours to_minutes to_seconds
        to_weeks to_years"""
    )

    fields = FieldSql(
        key="({x} ->> {path})",
        unnest=("LEFT JOIN UNNEST({x}) AS {alias}(element) ON TRUE", "{alias}.element"),
        unnest_json=(
            "LEFT JOIN UNNEST(JSON_EXTRACT({x}, {elements})) AS {alias}(element) ON TRUE",
            "{alias}.element",
        ),
    )
    arrays_hide_fields = True

    mixes_collations = True

    dates = PostgresRules.dates
    functions_give_zoned_times = True
    time_part_functions = "date_?part|isoyear|yearweek|weekday|century|decade"

    exact_percentiles = PERCENTILES
    refuses_ungrouped_columns = True

    enforces_keys = True
