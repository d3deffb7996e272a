"""PostgreSQL."""

from sqlglot import exp

from sql_analysis.dialects.base import PERCENTILES, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import LEFT_UNNEST, DateSql, FieldSql


class PostgresRules(DialectRules):
    also_called = ("postgresql",)

    case = "lower"
    reserved_words = word_set(
        """analyse analyze any array asc asymmetric authorization binary both cast collate collation
        concurrently current_catalog current_role current_schema current_user deferrable desc do end fetch for
        freeze grant ilike initially isnull lateral leading localtime localtimestamp notnull offset only
        overlaps placing returning session_user similar some symmetric system_user tablesample trailing user
        variadic verbose window"""
    )
    default_schema = "public"
    system_prefixes = ("pg_",)
    implicit_columns = word_set("ctid xmin xmax cmin cmax tableoid user")
    has_dual = False
    barrier = "OFFSET 0"

    alias_clauses = word_set("group order")
    aliases_only_alone = True
    aliases_settle_ambiguity = False
    recursion_needs_keyword = True
    lateral_needs_keyword = True

    has_row_values = True
    has_bare_date_parts = False
    allows_empty_select = True
    allows_trailing_commas = False
    functions = STANDARD_FUNCTIONS | word_set(
        """age any_value array_agg array_length array_position array_remove array_to_string bit_and bit_or
        bool_and bool_or btrim cardinality cbrt chr date_bin date_part date_trunc div every generate_series
        initcap isfinite json_agg json_array_elements json_array_elements_text json_array_length
        json_build_array json_build_object json_each json_each_text json_extract_path_text json_object_agg
        json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length
        jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text jsonb_extract_path_text
        jsonb_object_agg jsonb_object_keys jsonb_path_query jsonb_typeof justify_interval make_date
        make_interval make_time make_timestamp mode now overlaps random regexp_count regexp_like regexp_match
        regexp_matches regexp_split_to_array regexp_split_to_table regexp_substr regr_intercept regr_r2
        regr_slope row_to_json split_part starts_with string_agg string_to_array strpos timezone to_char
        to_date to_json to_jsonb to_number to_timestamp translate unnest width_bucket"""
    )
    # As it prints these in a view.
    functions |= word_set('"left" like_escape "overlaps" "position" "right" similar_to_escape "substring"')

    fields = FieldSql(
        key="({x} #>> {listed})",
        parsed="CAST({x} AS JSONB)",
        record="({x})",  # or it would be taken for a table
        unnest=LEFT_UNNEST,
        unnest_json=(
            "LEFT JOIN JSONB_PATH_QUERY(CAST({x} AS JSONB), {elements}) AS {alias}(element) ON TRUE",
            "{alias}.element",
        ),
    )
    has_structs = False
    arrays_hide_fields = True
    unnest_gives_fields = True

    pads_char = True
    null_is_text = True
    bare_decimal_keeps_digits = True
    rounds_only_decimals = True

    dates = DateSql(
        add_days="({x} + INTERVAL '{n} days')",
        add_months="({x} + INTERVAL '{n} months')",
        from_utc="({x} AT TIME ZONE 'UTC' AT TIME ZONE {zone})",
        from_zoned="({x} AT TIME ZONE {zone})",
    )
    functions_give_zoned_times = True
    parses_times_in_session_zone = True

    exact_percentiles = PERCENTILES
    refuses_ungrouped_columns = True
    key_groups_its_table = True
    ungroupable_types = word_set("json jsonpath xml box circle line lseg path point polygon")
    any_value = "(ARRAY_AGG({x}))[1]"  # ANY_VALUE came with version 16

    enforces_keys = True

    ddl_marker = r"PostgreSQL database dump"
    storage_clauses = r"NO\s+INHERIT\b"
    type_spellings = {r"\bbit\s+varying\b": "varbit"}

    def as_number(self, value: exp.Expr, of_type: exp.DataType) -> exp.Expr:
        return exp.cast(value, exp.DType.DECIMAL) if of_type.is_type(exp.DType.MONEY) else value

    def fractional(self, dividend: exp.Expr, of_type: exp.DataType) -> exp.Expr:
        """Multiply by 1.0, which keeps a number exact and also suits an interval."""
        if of_type.is_type(exp.DType.DECIMAL):
            return dividend
        return exp.Mul(this=dividend, expression=exp.Literal.number("1.0"))
