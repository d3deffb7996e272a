"""Databricks."""

from sql_analysis.dialects.spark import SparkRules


class DatabricksRules(SparkRules):
    ddl_marker = r"(?i)\bUSING delta\b"
