"""Every fact that differs between dialects. Where a dialect's rule is not known, the lenient one applies."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import Literal, Self

from sqlglot import Dialect, exp

from sql_analysis.dialects.templates import DateSql, FieldSql

Case = Literal["lower", "upper", "exact", "any"]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ALIASES_EVERYWHERE = frozenset({"expressions", "joins", "where", "group", "having", "qualify", "order"})
ALIASES_AFTER_WHERE = frozenset({"group", "having", "qualify", "order"})
PERCENTILES = (exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile)
STANDARD_FUNCTIONS = word_set(
    """abs acos ascii asin atan atan2 avg cast ceil ceiling char_length character_length coalesce concat
    concat_ws corr cos cot count covar_pop covar_samp cume_dist current_date current_time current_timestamp
    date degrees dense_rank exp extract first_value floor greatest grouping lag last_value lead least left
    length ln localtime localtimestamp log log10 log2 lower lpad ltrim max md5 min mod nth_value ntile nullif
    octet_length percent_rank percentile_cont percentile_disc pi position pow power radians rank
    regexp_replace replace reverse right round row_number rpad rtrim sign sin sqrt stddev stddev_pop
    stddev_samp substr substring sum tan trim trunc upper var_pop var_samp variance"""
)
_SESSION_VALUES = word_set(
    """current_catalog current_date current_role current_schema current_time current_timestamp current_user
    localtime localtimestamp session_user sysdate system_user systimestamp utc_date utc_time utc_timestamp"""
)


# A regular expression for a pair of brackets, with up to three levels of them inside.
BRACKETS = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\))*+\)"


class DialectRules:
    also_called: tuple[str, ...] = ()

    # Names. "lower" and "upper" fold unquoted names, then compare exactly; "any" ignores case even in quotes.
    case: Case = "any"
    table_case: Case | None = None
    table_case_is_a_setting: bool = False
    column_case_never_matters: bool = False  # though that of a table's name can
    reserved_words: frozenset[str] = frozenset()  # where sqlglot lists none
    default_schema: str = ""
    only_schema: str = ""  # the catalog leaves it out, but a table's full name needs it
    database_is_schema: bool = False
    system_prefixes: tuple[str, ...] = ()  # of the warehouse's own tables
    implicit_columns: frozenset[str] = frozenset()
    has_dual: bool = True
    dual_is_keyword: bool = False  # so that unquoted, it never means a stored table
    has_wildcard_tables: bool = False  # `events_*` reads every table whose name starts so
    dbt_quotes_tables: bool = True

    # Where a name can be seen.
    alias_clauses: frozenset[str] = ALIASES_EVERYWHERE  # where a name from the select list can be used
    aliases_only_alone: bool = False  # ORDER BY total, but not ORDER BY total + 1
    aliases_look_ahead: bool = False
    only_written_aliases: bool = False  # ORDER BY id does not see SELECT t.id
    aliases_settle_ambiguity: bool = True
    using_settles_ambiguity: bool = False
    renames_duplicates: bool = False  # a subquery's second `id` gets another name
    joins_look_ahead: bool = False
    recursion_needs_keyword: bool = False
    ctes_always_recur: bool = False  # inside a CTE, its own name never means a stored table
    lateral_needs_keyword: bool = False

    # Syntax.
    has_variables: bool = False  # a script can DECLARE them
    has_temporary_functions: bool = False  # that end with the session, and cannot write
    has_row_values: bool = False  # a table's name stands for its whole row
    has_bare_date_parts: bool = True
    has_raw_strings: bool = False  # that the parser reads just as the warehouse does
    double_quotes_may_be_text: bool = False
    allows_empty_select: bool = False
    allows_trailing_commas: bool = True
    runs_comments: tuple[str, ...] = ()  # a comment that starts with one of these is run as SQL
    names_values_columns: bool = True  # otherwise those of VALUES are column1, column2 and so on
    standard_settings: tuple[str, ...] = ()  # a query switches these on to be read as standard SQL
    # What a query may call. They compute from their arguments, and reach nothing else.
    functions: frozenset[str] = STANDARD_FUNCTIONS

    # Ends a subquery so that no outer condition is moved into it, where it would run on hidden rows.
    barrier: str = ""

    # Nested values.
    fields: FieldSql = FieldSql(key=None)
    has_structs: bool = True
    dot_is_never_a_call: bool = False  # without structs, `value.name` can be the call `name(value)`
    arrays_hide_fields: bool = False  # the fields of an array's elements can be read only through UNNEST
    unnest_gives_fields: bool = False  # as columns, and not as one record
    lists_fields_as_columns: bool = False  # its catalog has a column named `address.city`

    # Text and numbers.
    compares_text_loosely: bool = False  # its default collation overlooks case and trailing spaces
    mixes_collations: bool = False  # one column's NOCASE decides a comparison, whatever the other's key uses
    pads_char: bool = False  # trailing spaces do not count in a CHAR(n)
    null_is_text: bool = False  # two bare NULLs in a UNION make their column text
    bare_decimal_keeps_digits: bool = False  # without a precision, some keep no decimals and others three
    rounds_quotients: bool = False  # a division is exact, but keeps only a few more decimals
    rounds_only_decimals: bool = False  # ROUND, TRUNC, MOD and LOG with two arguments take no float

    # Dates. Without templates, a query gets its periods as a list of dates.
    dates: DateSql | None = None
    zoned_types: tuple[exp.DType, ...] = (exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPLTZ)
    has_only_zoned_times: bool = False  # so that local times are stored in such a type too
    stores_times_as_text: bool = False
    has_time_modifiers: bool = False  # as in DATE(x, 'start of month'), where others take a zone
    time_part_functions: str = (
        ""  # a pattern for those that take a time apart, and that sqlglot does not know
    )
    functions_give_zoned_times: bool = False  # TO_TIMESTAMP and AT TIME ZONE do, which sqlglot overlooks
    parses_times_in_session_zone: bool = False

    # Aggregates. sqlglot writes other percentiles as approximations, or as functions that do not aggregate.
    exact_percentiles: tuple[type[exp.Expr], ...] = ()
    approximate_median: str = ""
    cuts_averages: bool = False  # of integers: to none of their decimals, or four
    groups_by_position: bool = True
    refuses_ungrouped_columns: bool = False
    key_groups_its_table: bool = False  # once a primary key is grouped, so are the table's other columns
    ungroupable_types: frozenset[str] = frozenset()  # they have no equality
    any_value: str = "ANY_VALUE({x})"

    # Keys. Most warehouses record them, but let a row break them.
    enforces_keys: bool = False

    # DDL. The texts are regular expressions.
    ddl_marker: str = ""  # what gives a script away as being in this dialect
    batch_end: str = ""  # a line that ends a statement, or a block of code
    code_blocks: str = ""  # the start of a routine or block, which runs to the end of its batch
    client_lines: str = ""  # a command for the client program, where a statement could start
    client_calls: str = ""  # such a command that runs code or another file
    ddl_wrapper: str = ""  # a comment that the server runs, with its SQL as the first group
    storage_clauses: str = ""  # what dump tools write after a column's type or in a key
    type_spellings: dict[str, str] = {}  # a type that the parser lacks, and its other name
    creating_a_schema_uses_it: bool = False
    alters_by_lists: bool = False  # ADD (…) MODIFY (…), where MODIFY keeps what it does not mention

    def __init__(self, name: str) -> None:
        self.name = name
        pseudocolumns = {column.lower() for column in Dialect.get_or_raise(name).PSEUDOCOLUMNS}
        self.implicit_columns |= _SESSION_VALUES | pseudocolumns

    @property
    def hidden_columns(self) -> frozenset[str]:
        """Return the columns that each table has, though `*` leaves them out."""
        return self.implicit_columns - _SESSION_VALUES - {"user", "level", "rownum"}

    def with_dotted_paths(self) -> Self:
        """Return these rules as a definition is read by them: `a.b` reaches into any record or array."""
        rules = copy(self)
        rules.has_structs, rules.arrays_hide_fields = True, False
        return rules

    def stored(self, identifier: exp.Identifier) -> str:
        """Return the name that this spelling creates or asks for."""
        return _fold(identifier, self.case)

    def key(self, stored_name: str) -> str:
        """Return a key that is equal for two stored names that the dialect cannot tell apart."""
        return stored_name.lower() if self.case == "any" else stored_name

    def key_of(self, identifier: exp.Identifier) -> str:
        return self.key(self.stored(identifier))

    def names_table(self, identifier: exp.Identifier, stored_name: str) -> bool:
        case = self.table_case or self.case
        if case == "any":
            return identifier.name.lower() == stored_name.lower()
        return _fold(identifier, case) == stored_name

    def moment(self, moment: datetime, of_type: exp.DataType | exp.DType) -> exp.Expr:
        """Return a literal for this moment."""
        return exp.cast(exp.Literal.string(moment.isoformat(" ")), of_type)

    def comparable_time(self, value: exp.Expr, *, is_date: bool = False) -> exp.Expr:
        """Return a date or time in the form in which the dialect compares it rightly."""
        return value

    def check_aggregate(self, tree: exp.Expr) -> None:
        """Raise InvalidError if the warehouse would reject or only estimate a definition's aggregate."""

    def can_share_select(self, aggregates: Sequence[exp.Expr]) -> bool:
        """Return whether one SELECT may have all of these."""
        return True

    def as_number(self, value: exp.Expr, of_type: exp.DataType) -> exp.Expr:
        """Return the value in a form that can be added to a number, or compared with one."""
        return value

    def fractional(self, dividend: exp.Expr, of_type: exp.DataType) -> exp.Expr:
        """Return the dividend in a form whose quotient keeps its fraction, where integers' would not."""
        if of_type.is_type(exp.DType.INTERVAL):
            return dividend
        bare = dividend if isinstance(dividend, exp.Subquery) else dividend.unnest()
        return exp.Cast(this=bare, to=exp.DType.DOUBLE.into_expr())

    def one_or_error(self, message: exp.Expr) -> exp.Expr:
        """Return SQL that is 1 while `message` is NULL, and otherwise fails or at least is not 1."""
        return exp.cast(exp.Coalesce(this=message, expressions=[exp.Literal.string("1")]), exp.DType.INT)

    def finish_query(self, select: exp.Select) -> None:
        """Change a compiled query, in place, so that the warehouse reads it as standard SQL would."""


def _fold(identifier: exp.Identifier, case: Case) -> str:
    if identifier.quoted or case in ("any", "exact"):
        return identifier.name
    # Only ASCII letters fold: an unquoted Ä stays as it is in PostgreSQL.
    letters = identifier.name.encode()
    return (letters.lower() if case == "lower" else letters.upper()).decode()
