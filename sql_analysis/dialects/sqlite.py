"""SQLite."""

from sqlglot import exp

from sql_analysis.dialects.base import ALIASES_EVERYWHERE, STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql, FieldSql


class SqliteRules(DialectRules):
    reserved_words = word_set(
        """add alter autoincrement cast collate commit deferrable delete drop escape index insert isnull
        nothing notnull raise returning set transaction update"""
    )
    default_schema = "main"
    only_schema = "main"  # unqualified, a name could be that of a CTE that is defined further on
    system_prefixes = ("sqlite_",)
    implicit_columns = word_set("rowid oid _rowid_")
    has_dual = False
    barrier = "LIMIT -1 OFFSET 0"

    alias_clauses = ALIASES_EVERYWHERE - {"expressions"}
    only_written_aliases = True
    aliases_settle_ambiguity = False
    renames_duplicates = True
    joins_look_ahead = True
    ctes_always_recur = True
    lateral_needs_keyword = True

    has_bare_date_parts = False
    double_quotes_may_be_text = True
    allows_trailing_commas = False
    names_values_columns = False
    functions = STANDARD_FUNCTIONS | word_set(
        """format glob group_concat hex if ifnull iif instr json_array json_array_length json_each
        json_extract json_group_array json_group_object json_object json_type json_valid julianday printf
        random strftime string_agg timediff total typeof unicode unixepoch"""
    )

    fields = FieldSql(key="({x} ->> {path})", has_members=False, casts_keys=False)
    has_structs = False

    mixes_collations = True

    dates = DateSql(
        hour="STRFTIME('%Y-%m-%dT%H:00:00', {x})",
        add_days="DATE({x}, '{n} days')",
        add_months="DATE({x}, 'start of month', '{n} months')",  # or 31 March less a month is in March
        from_utc=None,
        from_zoned=None,
        add_minutes="DATETIME({x}, {n} || ' minutes')",
        truncate="DATE({x}, 'start of {grain}')",
        day="DATE({x})",
        exact="CASE WHEN SUBSTR({x}, 20, 1) = '.' "
        "THEN DATETIME(SUBSTR({x}, 1, 19) || LTRIM(SUBSTR({x}, 20), '.0123456789')) "
        "|| RTRIM(SUBSTR(PRINTF('%.9f', SUBSTR({x}, 20)), 2), '.0') ELSE DATETIME({x}) END",
        earlier="(DATE(SUBSTR({x}, 1, 10), '-{n} days') || SUBSTR({x}, 11))",
        months_earlier="(MIN(DATE(SUBSTR({x}, 1, 10), '-{n} months'), "
        "DATE(SUBSTR({x}, 1, 10), 'start of month', '-{n} months', '1 months', '-1 days')) "
        "|| SUBSTR({x}, 11))",
        special={
            "week": "DATE({x}, '-6 days', 'weekday 1')",
            "quarter": "DATE({x}, 'start of month', -((STRFTIME('%m', {x}) - 1) % 3) || ' months')",
        },
    )
    zoned_types = ()  # it has them by name, but compares them as plain times
    stores_times_as_text = True
    has_time_modifiers = True
    time_part_functions = "date|datetime|time|strftime"

    enforces_keys = True

    type_spellings = {r"\bUNSIGNED\s+BIG\s+INT\b": "BIGINT", r"\b(?:VARYING|NATIVE)\s+CHARACTER\b": "VARCHAR"}

    ddl_marker = r"(?m)^PRAGMA |\bPRIMARY KEY AUTOINCREMENT\b"
    storage_clauses = r"ON\s+CONFLICT\s+\w+"

    def comparable_time(self, value: exp.Expr, *, is_date: bool = False) -> exp.Expr:
        """Spell the time in one way, since SQLite compares times as text and reads several spellings."""
        return exp.Anonymous(this="DATE" if is_date else "DATETIME", expressions=[value])

    def one_or_error(self, message: exp.Expr) -> exp.Expr:
        """Read the message as a JSON path, since no cast fails here."""
        path = exp.Coalesce(this=message, expressions=[exp.Literal.string("$")])
        return exp.Anonymous(this="JSON_ARRAY_LENGTH", expressions=[exp.Literal.string("[0]"), path])
