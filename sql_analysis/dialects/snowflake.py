"""Snowflake."""

from sql_analysis.dialects.base import PERCENTILES, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql, FieldSql


class SnowflakeRules(DialectRules):
    case = "upper"
    reserved_words = word_set(
        """account alter any cast connect connection current current_user database delete drop following for
        grant gscluster ilike increment insert issue lateral localtime localtimestamp minus of organization
        qualify regexp revoke rlike row rows sample schema set some start tablesample trigger try_cast update
        view whenever"""
    )
    default_schema = "PUBLIC"
    dbt_quotes_tables = False

    functions = STANDARD_FUNCTIONS | word_set(
        """add_months any_value approx_count_distinct approx_percentile array_agg array_construct
        array_contains array_size array_to_string booland_agg boolor_agg charindex chr contains
        convert_timezone count_if date_from_parts date_part date_trunc dateadd datediff day dayname dayofmonth
        dayofweek dayofweekiso dayofyear decode div0 div0null endswith flatten hour iff ifnull initcap
        last_day len listagg max_by median min_by minute mode month monthname months_between nullifzero nvl
        nvl2 object_construct parse_json quarter ratio_to_report regexp_count regexp_instr regexp_like
        regexp_substr second split split_part startswith timeadd timestampadd timestampdiff to_char to_date
        to_decimal to_number to_timestamp to_timestamp_ntz to_varchar translate try_cast try_parse_json
        try_to_date try_to_number try_to_timestamp week weekiso weekofyear width_bucket year zeroifnull"""
    )

    fields = FieldSql(
        key="CAST(GET_PATH({x}, {relative}) AS VARCHAR)",
        parsed="PARSE_JSON({x})",
        has_members=False,
        unnest_json=(
            "CROSS JOIN LATERAL FLATTEN(INPUT => {x}, PATH => {relative}, OUTER => TRUE) AS {alias}",
            "{alias}.value",
        ),
    )
    has_structs = False
    dot_is_never_a_call = True

    dates = DateSql(
        add_days="DATEADD(day, {n}, {x})",
        add_months="DATEADD(month, {n}, {x})",
        from_utc="CONVERT_TIMEZONE('UTC', {zone}, {x})",
        from_zoned="CONVERT_TIMEZONE({zone}, {x})",
        # DATE_TRUNC would follow the session's WEEK_START.
        special={"week": "DATEADD(day, 1 - DAYOFWEEKISO({x}), CAST({x} AS DATE))"},
    )

    exact_percentiles = PERCENTILES
    refuses_ungrouped_columns = True

    ddl_marker = r"(?i)\bTIMESTAMP_[NL]TZ\b|\bNUMBER\(38, ?0\)|\bVARCHAR\(16777216\)"
    creating_a_schema_uses_it = True  # GET_DDL relies on that
