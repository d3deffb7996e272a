"""Presto, from which Trino and Athena descend."""

from sql_analysis.dialects.base import DialectRules, word_set
from sql_analysis.dialects.templates import LEFT_UNNEST, FieldSql


class PrestoRules(DialectRules):
    implicit_columns = word_set("$path $file_size $file_modified_time $partition $bucket")

    alias_clauses = word_set("order")
    recursion_needs_keyword = True

    fields = FieldSql(key="JSON_EXTRACT_SCALAR({x}, {bracketed})", unnest=LEFT_UNNEST)
    arrays_hide_fields = True
    unnest_gives_fields = True

    approximate_median = "APPROX_PERCENTILE(x, 0.5)"
    refuses_ungrouped_columns = True
