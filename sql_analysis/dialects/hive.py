"""Apache Hive."""

from sqlglot import exp

from sql_analysis.dialects.base import DialectRules
from sql_analysis.dialects.templates import FieldSql


class HiveRules(DialectRules):
    fields = FieldSql(
        key="GET_JSON_OBJECT({x}, {path})",
        has_odd_keys=False,
        unnest=("LATERAL VIEW OUTER EXPLODE({x}) {alias} AS element", "{alias}.element"),
    )

    storage_clauses = r"DISABLE\s+NOVALIDATE(?:\s+(?:NO)?RELY)?"  # which every key must say

    exact_percentiles = (exp.Quantile,)
    approximate_median = "PERCENTILE_APPROX(x, 0.5)"
