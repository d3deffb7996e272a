"""StarRocks."""

from sql_analysis.dialects.base import DialectRules


class StarRocksRules(DialectRules):
    table_case_is_a_setting = True
