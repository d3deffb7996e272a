"""Amazon Redshift."""

from collections.abc import Sequence

from sqlglot import exp

from common.errors import InvalidError
from sql_analysis.dialects.base import STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql, FieldSql


class RedshiftRules(DialectRules):
    default_schema = "public"
    system_prefixes = ("pg_", "svv_")
    implicit_columns = word_set("user oid")

    allows_trailing_commas = False
    functions = STANDARD_FUNCTIONS | word_set(
        """add_months any_value bool_and bool_or btrim charindex chr convert_timezone date_part date_trunc
        dateadd datediff decode getdate initcap json_extract_path_text last_day len listagg median
        months_between nvl nvl2 random ratio_to_report regexp_count regexp_instr regexp_substr split_part
        strpos to_char to_date to_number to_timestamp translate"""
    )

    fields = FieldSql(key="JSON_EXTRACT_PATH_TEXT({x}, {keys})", serialized="JSON_SERIALIZE({x})")

    pads_char = True
    null_is_text = True

    dates = DateSql(
        add_days="DATEADD(day, {n}, {x})",
        add_months="DATEADD(month, {n}, {x})",
        from_utc="({x} AT TIME ZONE 'UTC' AT TIME ZONE {zone})",
        from_zoned="({x} AT TIME ZONE {zone})",
        earlier="DATEADD({unit}, -{n}, {x})",
    )
    functions_give_zoned_times = True
    parses_times_in_session_zone = True

    exact_percentiles = (exp.Median, exp.PercentileCont)
    cuts_averages = True
    refuses_ungrouped_columns = True

    ddl_marker = r"(?i)\b(DISTSTYLE|DISTKEY|SORTKEY|ENCODE az64)\b"
    storage_clauses = r"(?:DISTKEY|SORTKEY)\b(?!\s*\()"

    def check_aggregate(self, tree: exp.Expr) -> None:
        if tree.find(exp.PercentileDisc):
            raise InvalidError(
                "Redshift has no PERCENTILE_DISC aggregate. Write PERCENTILE_CONT, or work it out in a view."
            )
        if not self.can_share_select([tree]):
            raise InvalidError(
                "Redshift cannot take a median or percentile beside one of another column, or beside a "
                "distinct count. Make each a metric, and combine them in a formula."
            )

    def can_share_select(self, aggregates: Sequence[exp.Expr]) -> bool:
        """Its sorting aggregates must all sort alike, and cannot stand beside a DISTINCT one."""
        nodes = [node for tree in aggregates for node in tree.walk(prune=lambda n: isinstance(n, exp.Query))]
        orders = {node.this.sql() for node in nodes if isinstance(node, exp.Median)}
        orders |= {
            ", ".join(each.this.sql() + " DESC" * bool(each.args.get("desc")) for each in node.expressions)
            for node in nodes
            if isinstance(node, exp.Order)
        }
        has_distinct = any(isinstance(node, exp.Distinct | exp.ApproxDistinct) for node in nodes)
        return len(orders) + has_distinct <= 1
