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
    batch_end = r"^[ \t]*GO(?:[ \t]+\d+)?[ \t;]*(?:--.*)?\r?$"
    code_blocks = r"(?:CREATE(?:\s+OR\s+ALTER)?|ALTER)\s+(?:PROC|PROCEDURE|FUNCTION|TRIGGER)\b"
    client_lines = r":(?:setvar|on\s+error|connect)\b.*"
    client_calls = r":r[ \t].*"
    type_spellings = {r"(?:(?<=\[xml])|(?<=\bxml))\s*\((?:CONTENT\b|DOCUMENT\b|\[)[^()]*\)": ""}
    storage_clauses = (
        r"(?:(?:NON)?CLUSTERED|ROWGUIDCOL|SPARSE|FILESTREAM|ASC|DESC|NOT\s+FOR\s+REPLICATION)\b"
        r"|ON\s+(?:\[[^]]*]|\"\w+\")(?=\s*(?:[,)]|$))|WITH\s+FILLFACTOR\s*=\s*\d+"
        r"|GENERATED\s+ALWAYS\s+AS\s+ROW\s+(?:START|END)(?:\s+HIDDEN)?"
        r"|(?:MASKED\s+|ENCRYPTED\s+)?WITH\s*\(\s*\w+\s*=(?:'[^']*'|[^()'])*\)"
    )
