"""MySQL and MariaDB."""

from sqlglot import exp

from sql_analysis.dialects.base import ALIASES_AFTER_WHERE, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql, FieldSql


class MySqlRules(DialectRules):
    also_called = ("mariadb",)

    table_case_is_a_setting = True
    column_case_never_matters = True
    database_is_schema = True
    implicit_columns = word_set("_rowid")
    dual_is_keyword = True
    barrier = "LIMIT 18446744073709551615"

    alias_clauses = ALIASES_AFTER_WHERE | {"windows"}
    recursion_needs_keyword = True
    lateral_needs_keyword = True

    allows_trailing_commas = False
    runs_comments = ("!", "M!")
    functions = STANDARD_FUNCTIONS | word_set(
        """adddate any_value bit_and bit_or convert convert_tz curdate curtime date_add date_format date_sub
        datediff day dayname dayofmonth dayofweek dayofyear div elt field find_in_set format from_days
        from_unixtime group_concat hex hour if ifnull instr isnull json_array json_arrayagg json_contains
        json_extract json_length json_object json_objectagg json_unquote json_value last_day lcase locate
        makedate median mid minute month monthname now period_diff quarter rand regexp_instr regexp_like
        regexp_substr sec_to_time second std str_to_date subdate substring_index time_to_sec timediff
        timestampadd timestampdiff to_days truncate ucase unix_timestamp utc_date utc_timestamp week weekday
        weekofyear year yearweek"""
    )

    fields = FieldSql(has_members=False, boolean="({x} IN ('true', '1'))")
    has_structs = False

    compares_text_loosely = True
    rounds_quotients = True

    dates = DateSql(
        hour="CAST(DATE_FORMAT({x}, '%Y-%m-%d %H:00:00') AS DATETIME)",
        add_days="DATE_ADD({x}, INTERVAL {n} DAY)",
        add_months="DATE_ADD({x}, INTERVAL {n} MONTH)",
        # CONVERT_TZ gives NULL, and no error, on a server whose zone tables were never loaded.
        from_utc=None,
        from_zoned=None,
        add_minutes="DATE_ADD({x}, INTERVAL ({n}) MINUTE)",
        truncate="MAKEDATE(YEAR({x}), 1) + INTERVAL ({grain}({x}) - 1) {grain}",
        special={
            "week": "DATE_SUB(CAST({x} AS DATE), INTERVAL WEEKDAY({x}) DAY)",
            "year": "MAKEDATE(YEAR({x}), 1)",
        },
    )
    zoned_types = ()  # it has them by name, but compares them as plain times
    time_part_functions = "weekday|yearweek|time_format|time_to_sec"

    cuts_averages = True

    enforces_keys = True

    ddl_marker = r"(?im)\bENGINE\s*=\s*(InnoDB|MyISAM)\b|\bAUTO_INCREMENT\b|\bDEFINER\s*=|^DELIMITER "
    client_calls = r"SOURCE[ \t].*"
    storage_clauses = r"USING\s+(?:BTREE|HASH)\b|SRID\s+\d+|(?:IN)?VISIBLE(?=\s*[,)])"
    ddl_wrapper = r"/\*!500(?:01|13) (.*?)(?:\*/|\Z)"  # mysqldump puts each view in these

    def one_or_error(self, message: exp.Expr) -> exp.Expr:
        """Overflow, since a bad cast only warns here."""
        length = exp.Coalesce(this=exp.Length(this=message), expressions=[exp.Literal.number(0)])
        return exp.Exp(this=length * 1000)
