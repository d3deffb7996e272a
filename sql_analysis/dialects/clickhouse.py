"""ClickHouse."""

from datetime import datetime

from sqlglot import exp

from common.errors import InvalidError
from sql_analysis.dialects.base import STANDARD_FUNCTIONS, DialectRules, word_set
from sql_analysis.dialects.templates import DateSql, FieldSql


class ClickHouseRules(DialectRules):
    case = "exact"
    default_schema = "default"
    barrier = "LIMIT 1000000000000000000"
    implicit_columns = word_set("_part _partition_id _table _shard_num _sample_factor")

    aliases_look_ahead = True
    renames_duplicates = True

    # Or a missing row and an empty MAX give 0, a CAST fails on NULL, and an alias hides a column.
    standard_settings = (
        "join_use_nulls",
        "aggregate_functions_null_for_empty",
        "cast_keep_nullable",
        "prefer_column_name_to_alias",
    )
    functions = STANDARD_FUNCTIONS | word_set(
        """adddays addmonths argmax argmin arrayjoin avgif countif date_diff date_trunc datediff datetime64
        datetrunc day dayofmonth dayofweek dayofyear empty endswith float64 formatdatetime grouparray has hour
        if ifnull int64 isnotnull isnull jsonextract jsonextractfloat jsonextractint jsonextractstring
        laginframe leadinframe lengthutf8 match maxif median minif minute month multiif notempty now nullable
        parsedatetime64besteffort quantile quantileexact quantiletdigest quarter second splitbychar startswith
        sumif timezoneoffset todate todate32 todatetime todatetime64 today todayofmonth todayofweek
        todecimal64 tofloat64 tohour toint64 tojsonstring tomonday tomonth tonullable toquarter tostartofday
        tostartofhour tostartofmonth tostartofquarter tostartofweek tostartofyear tostring totimezone toyear
        toyyyymm uniq uniqexact uniqexactif uniqif week weekofyear year yesterday"""
    )

    fields = FieldSql(key="JSONExtract({x}, {keys}, 'Nullable(String)')", serialized="toJSONString({x})")

    time_part_functions = (
        r"to(Date(32)?|(ISO)?(Year|Week)|Quarter|Month|Hour|Minute|YYYYMM\w*|(Day|Start)Of\w+)"
    )
    dates = DateSql(
        add_days="addDays({x}, {n})",
        add_months="addMonths({x}, {n})",
        from_utc=None,
        # toTimeZone alone changes how a moment is shown, and not how it compares.
        from_zoned="(toTimeZone({x}, 'UTC') + timeZoneOffset(toTimeZone({x}, {zone})))",
    )
    zoned_types = (exp.DType.DATETIME, exp.DType.DATETIME64, exp.DType.TIMESTAMP)
    has_only_zoned_times = True

    exact_percentiles = (exp.Quantile,)
    approximate_median = "quantileTDigest(0.5)(x)"

    def moment(self, moment: datetime, of_type: exp.DataType | exp.DType) -> exp.Expr:
        if not moment.tzinfo:
            return super().moment(moment, of_type)
        text = exp.Literal.string(moment.isoformat(" "))  # by default, CAST reads no offset
        return exp.Anonymous(this="parseDateTime64BestEffort", expressions=[text, exp.Literal.number(6)])

    def check_aggregate(self, tree: exp.Expr) -> None:
        own_nodes = tree.walk(prune=lambda node: isinstance(node, exp.Query))
        if any(isinstance(node, exp.ApproxQuantile) for node in own_nodes):
            raise InvalidError(
                "ClickHouse estimates median and quantile from a sample. Write quantileExact(0.5)(x), "
                f"or, if an estimate will do, {self.approximate_median}."
            )

    def finish_query(self, select: exp.Select) -> None:
        """Keep the NULLs that ClickHouse would give as 0, an empty text or 1970."""
        select.set("settings", [exp.var(name).eq(1) for name in self.standard_settings])
        for call in list(select.find_all(exp.Lead, exp.Lag)):
            call.set("this", exp.Anonymous(this="toNullable", expressions=[call.this]))

    def one_or_error(self, message: exp.Expr) -> exp.Expr:
        """Use toInt64, since a CAST to a nullable type gives NULL for what it cannot read."""
        text = exp.Coalesce(this=message, expressions=[exp.Literal.string("1")])
        return exp.Anonymous(this="toInt64", expressions=[text])
