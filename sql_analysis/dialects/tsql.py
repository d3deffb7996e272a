"""Microsoft SQL Server."""

from sql_analysis.dialects.base import DialectRules, word_set
from sql_analysis.dialects.templates import FieldSql


class TSqlRules(DialectRules):
    also_called = ("mssql", "sqlserver")

    reserved_words = word_set(
        """add alter any asc authorization backup begin break browse bulk cascade checkpoint close clustered
        coalesce collate commit compute contains continue convert current current_user cursor database
        deallocate declare delete deny desc distributed double drop end escape exec execute exit external
        fetch file fillfactor for function goto grant identity if index insert key kill lineno merge national
        of off offsets open option over percent pivot plan print proc procedure public read replication
        restore restrict return revert revoke rollback rowcount rule save schema session_user set shutdown
        some statistics system_user top tran transaction trigger truncate unpivot update use user varying view
        while"""
    )
    default_schema = "dbo"
    implicit_columns = word_set("user")

    alias_clauses = word_set("order")
    lateral_needs_keyword = True

    has_variables = True
    allows_trailing_commas = False

    fields = FieldSql(has_members=False)

    compares_text_loosely = True

    cuts_averages = True
    groups_by_position = False
    refuses_ungrouped_columns = True

    enforces_keys = True

    ddl_marker = r"(?m)^GO\s*$|\[dbo]"
    ddl_routines = (  # the body runs to the end of its batch
        r"^[ \t]*(?:CREATE(?:\s+OR\s+ALTER)?|ALTER)\s+(?:PROC|PROCEDURE|FUNCTION|TRIGGER)\b"
        r".*(?:\n(?!GO[ \t\r]*$).*)*+(?=\nGO)"
    )
    storage_clauses = (
        r"(?:(?:NON)?CLUSTERED|ROWGUIDCOL|SPARSE|FILESTREAM|ASC|DESC)\b|ON\s+\[PRIMARY]"
        r"|(?:MASKED\s+)?WITH\s*\(\s*\w+\s*=(?:'[^']*'|[^()'])*\)"
    )
