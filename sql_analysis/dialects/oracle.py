"""Oracle Database."""

from sql_analysis.dialects.base import ALIASES_AFTER_WHERE, PERCENTILES, DialectRules, word_set
from sql_analysis.dialects.templates import FieldSql


class OracleRules(DialectRules):
    case = "upper"
    reserved_words = word_set(
        """access add alter any asc audit char cluster comment compress connect current date decimal delete
        desc drop exclusive file float for grant identified immediate increment index initial insert integer
        level lock long maxextents minus mode modify noaudit nocompress nowait number of offline online option
        pctfree prior public raw rename resource revoke row rowid rownum rows session set share size smallint
        start successful synonym sysdate trigger uid update user validate varchar varchar2 view whenever"""
    )
    implicit_columns = word_set("user uid ora_rowscn")

    alias_clauses = ALIASES_AFTER_WHERE

    allows_trailing_commas = False

    fields = FieldSql(has_odd_keys=False)

    exact_percentiles = PERCENTILES
    groups_by_position = False
    refuses_ungrouped_columns = True

    enforces_keys = True
