"""Apache Doris."""

from sql_analysis.dialects.base import DialectRules


class DorisRules(DialectRules):
    table_case_is_a_setting = True
