"""Finds the query in what a warehouse or a BI tool logged: inside a cursor, or among a template's marks."""

import re

from common.limits import MAX_SQL
from sql_analysis.splitting import split_script

# Each pattern below starts with these, so that it finds nothing inside a comment or a quoted name.
_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_NAME = r'"[^"]*"|`[^`]*`'
_TEXT = r"'(?:[^']|'')*+'"
_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE

# Metabase's, Redash's and Looker's variables, a shell's and Grafana's, and Tableau's parameters.
_VARIABLE = r"""
    \{\{\s*(?:[^\W\d]|\#)[^{}]*\}\} | \$\{\w+(?::\w+)?\} | <\[?Parameters\]?\.[^<>\n]+>
    | \{%\s*(?:parameter|date_start|date_end)\s[^%]*%\}
"""
_TEMPLATE = re.compile(
    rf"""
    (?<=[=<>]) [ ]* '%(?:\(\w+\))?s' | (?<![\w:\[]) :\d+\b (?![ ]*\])
    | (?P<comment> {_COMMENT} ) | (?P<quoted> {_TEXT} | {_NAME} )
    | (?P<optional> \[\[ (?=[^\]]{{0,2000}}?\{{\{{) (?:[^\[\]]|\[[^\[\]]*\])*+ \]\] )
    | (?P<branches> \{{%\s*if\s (?:(?!\{{%\s*if\s).)*? \{{%\s*endif\s*%\}} )
    | \{{%\s*condition\s[^%]*%\}} (?P<tested>[^{{]*) \{{%\s*endcondition\s*%\}}
    | \{{ (?P<odbc>d|ts) \s* (?P<moment>{_TEXT}) \s* \}}
    | {_VARIABLE} | (?<![\w)\]]) %(?:\(\w+\))?s\b | (?<=\() \s*\.\.\.\s* (?=\)) | \?,[ ]\.\.\.
    """,
    _FLAGS,
)
_ELSE = re.compile(r"\{%\s*else\s*%\} (.*) \{%", _FLAGS)
_HAS_VARIABLE = re.compile(rf"{_VARIABLE} | ^'\?'$", _FLAGS)

# pg_stat_statements writes DATE '2024-01-01' as DATE $1, which is not SQL.
_UNIT = r"(?:year|month|day|hour|minute|second)\b"
_TYPED = re.compile(
    rf"""
    {_COMMENT} | {_NAME} | {_TEXT}
    | (?<![\w.]) (?P<type>
        date | datetime | time(?:stamp)?(?:tz)? (?:\s*\(\d\))?
            (?:\s+with(?:out)?\s+time\s+zone)?
        | (?: interval | numeric | decimal | (?:big|small)?int(?:eger|\d)? | real | float\d?
            | double\s+precision | character\s+varying | bool(?:ean)?
            | text | (?:var)?char | uuid | jsonb? ) (?=\s+\$)
    ) \s+ (?P<value> \$\d+ | \? ) (?: \s+{_UNIT} (?:\s+to\s+{_UNIT})? )?
    """,
    _FLAGS,
)

_START = rf"(?:\s|{_COMMENT})*+"
_WRAPPED = re.compile(
    rf"""{_START} (?:
        declare \s+ (?:{_NAME}|\S+) [\w\s]{{1,40}}? cursor [\w\s]{{1,60}}? for \b
            (?P<cursor>.*?) (?:\sfor\s+read\s+only)?
        | prepare \s+ [^\s(]+ \s* (?:\([^;]{{0,2000}}?\)\s*)? as \b (?P<prepared>.*?)
        | copy \s* \( (?P<copied>.*) \) \s* to \b .*
        | \( @\w+ \s (?:[^()]|\([^()]*\))*+ \) (?P<parameterized>.*?)
        | (?: unload \s* \( | exec(?:ute)? \s+ (?:sys\.)?sp_executesql ) \s* n? (?P<quoted>{_TEXT}) .*
    ) ;?""",
    _FLAGS,
)
_HOUSEKEEPING = re.compile(
    rf"""{_START} (?:
        begin | start | commit | rollback | end | savepoint | release
        | set | reset | use | fetch | close | deallocate
    ) \b""",
    _FLAGS,
)
# Some exports put a query on one line. A tool's leading comment would then hide all of it.
_ESCAPED_SPACE = re.compile(rf"({_TEXT}|{_NAME}) | \\[nrt]", _FLAGS)
_TOOL_COMMENT = re.compile(
    r"\s*--\s*(?: Looker\sQuery\sContext\s'[^']*' | Metabase::.*?queryHash:\s\w+ )", _FLAGS
)
_QUERY_IN_QUOTES = re.compile(r"unload|sp_executesql", re.IGNORECASE)
_VALUES = re.compile(
    rf"""
    (?P<kept> {_NAME} | \[[^\[\]']*\] | \b(?:identifier|table)\s*\(\s*{_TEXT} )
    | {_COMMENT} | {_TEXT} | (?<![\w$-])\d+\b
    """,
    _FLAGS,
)


def unwrap(logged: str, dialect: str) -> str:
    """Return the query as SQL, with a placeholder for each variable and without its optional clauses."""
    if len(logged) > MAX_SQL:
        return logged
    sql = _TYPED.sub(_as_cast, _TEMPLATE.sub(_filled, _unflattened(logged))).strip()
    if ";" in sql.rstrip(";"):
        statements = [piece.text for piece in split_script(sql, dialect, reach=20)]
        sql = "\n;".join(each for each in statements if not _HOUSEKEEPING.match(each)) or sql
    if not (wrapped := _WRAPPED.fullmatch(sql)):
        return sql
    if quoted := wrapped["quoted"]:
        return quoted[1:-1].replace("''", "'")
    return wrapped[wrapped.lastgroup or 0].strip()


def without_values(logged: str) -> str:
    """Return a key that queries share if they differ only in their values and comments. It is not SQL."""
    if "\\" in logged or len(logged) > MAX_SQL:  # dialects differ on whether a backslash escapes a quote
        return logged
    key = _VALUES.sub(lambda found: found["kept"] or "?", _unflattened(logged))
    return logged if _QUERY_IN_QUOTES.search(key) else key


def _unflattened(logged: str) -> str:
    if "\n" in logged.strip():
        return logged
    if "\\" in logged:
        logged = _ESCAPED_SPACE.sub(lambda found: found[1] or "\n", logged)
    return logged[comment.end() :] if (comment := _TOOL_COMMENT.match(logged)) else logged


def _filled(found: re.Match[str]) -> str:
    if found["comment"] or (found["quoted"] and not _HAS_VARIABLE.search(found["quoted"])):
        return found[0]
    if found["optional"]:
        return " "
    if found["odbc"]:
        return f"CAST({found['moment']} AS {'DATE' if found['odbc'].lower() == 'd' else 'TIMESTAMP'})"
    if found["branches"]:  # as it runs with nothing chosen
        otherwise = _ELSE.search(found["branches"])
        return _TEMPLATE.sub(_filled, otherwise[1]) if otherwise else " "
    return f"({found['tested']}) = ?" if found["tested"] else "?"


def _as_cast(found: re.Match[str]) -> str:
    return f"CAST({found['value']} AS {found['type']})" if found["type"] else found[0]
