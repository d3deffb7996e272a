"""Oracle Database."""

from sql_analysis.dialects.base import ALIASES_AFTER_WHERE, BRACKETS, PERCENTILES, DialectRules, word_set
from sql_analysis.dialects.templates import FieldSql

_STATES = (
    r"ENABLE|DISABLE|(?:NO)?VALIDATE|(?:NO)?RELY|(?:NOT\s+)?DEFERRABLE|INITIALLY\s+(?:IMMEDIATE|DEFERRED)"
    r"|(?:IN)?VISIBLE|VIRTUAL"
)
_CONSTRAINTS = r"CONSTRAINT|NOT\s+NULL|PRIMARY|UNIQUE|CHECK|REFERENCES"

# With RELY or VALIDATE, the rows are vouched for although the key is not enforced.
_DISABLED_KEY = (
    r"\b(?:PRIMARY\s+KEY|UNIQUE(?!\s+INDEX))\b(?:\s*\([^()]*\))?"
    rf"(?=(?:(?!\b(?:{_CONSTRAINTS}|ADD|MODIFY|RELY|DISABLE)\b)(?:\"[^\"]*\"|[^(),]|{BRACKETS}))*+"
    r"DISABLE\b(?!\s+(?:VALIDATE|(?:NOVALIDATE\s+)?RELY)\b))"
)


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

    ddl_marker = (
        r"(?im)\bN?VARCHAR2\b|^(REM|PROMPT)\s|\bENABLE(\s*[,)]|\s+QUERY\s+REWRITE)|\bEDITIONABLE\b"
        r"|^/\s++(\Z|(CREATE|ALTER|COMMENT)\s)"
    )
    batch_end = r"^[ \t]*/[ \t\r]*$"
    code_blocks = (
        r"(?:DECLARE|BEGIN)\b|CREATE\s+(?:OR\s+REPLACE\s+)?(?:(?:NON)?EDITIONABLE\s+)?"
        r"(?:FUNCTION|PROCEDURE|PACKAGE|TRIGGER|TYPE\s+BODY)\b"
    )
    client_lines = (  # SQL*Plus needs no semicolon after them
        r"DOC(?:UMENT)?\b.*(?:\n(?!#).*)*+\n#|"
        r"(?:PRO|ACCEPT|PAUSE)\b.*|(?:SET|SHOW?|SPOOL|WHENEVER|(?:UN)?DEF(?:INE)?|CONN(?:ECT)?|DISCONNECT"
        r"|COL(?:UMN)?|VAR(?:IABLE)?|DESC(?:RIBE)?|CLEAR|EXIT|QUIT)\b[^;\n]*"
    )
    client_calls = r"@.*|(?:START|HOST|EXEC(?:UTE)?(?!\s+IMMEDIATE))[ \t][^;\n]*"
    storage_clauses = (
        rf"USING\s+INDEX\b(?:(?!\b(?:{_CONSTRAINTS}|ADD|MODIFY)\b)(?:\"[^\"]*\"|[^(),]|{BRACKETS}))*+"
        rf"|(?:CONSTRAINT\s+\S+\s+)?NOT\s+NULL\s+DISABLE\b"
        rf"|(?:{_STATES})(?=\s*(?:[,)]|$|--|(?:{_STATES}|{_CONSTRAINTS}|USING|DEFAULT|GENERATED)\b))"
        r"|GENERATED\s+(?:ALWAYS\s+|BY\s+DEFAULT\s+(?:ON\s+NULL\s+)?)?AS\s+IDENTITY\b(?:\s*\([^()]*\))?"
        r"(?:\s+(?:(?:NO)?(?:MINVALUE|MAXVALUE|CACHE|ORDER|CYCLE|KEEP|SCALE|EXTEND)|INCREMENT\s+BY|START\s+WITH"
        r"|-?\d+)\b)*"
    )
    type_spellings = {
        _DISABLED_KEY: "CHECK (1 = 1)",
        r"\bGLOBAL\s+TEMPORARY\b": "",  # only its rows are temporary
        r"\bDEFAULT\s+ON\s+NULL\b(?!\s+AS\b)": "DEFAULT",
        r"\bNUMBER\s*\(\s*\*": "NUMBER(38",
        r"(?<=[\w\"])\s++LONG\s+RAW\b": " BLOB",
        r"(?<=[\w\"])\s++LONG\b(?=\s*(?:[,)]|NOT\b))": " CLOB",
        r"\bINTERVAL\s+DAY\s*(?:\(\d\))?\s*TO\s+SECOND(?:\s*\(\d\))?": "INTERVAL DAY TO SECOND",
        r"\bINTERVAL\s+YEAR\s*\(\d\)": "INTERVAL YEAR ",
    }
    alters_by_lists = True
