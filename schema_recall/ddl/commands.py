"""Statements that sqlglot does not parse: brought into a form that it does, or carried out here."""

import re
from dataclasses import replace

from sqlglot import Dialect, exp

from schema_recall.catalog import TableName
from schema_recall.ddl.draft import Draft

_FLAGS = re.IGNORECASE | re.DOTALL
_NAME = r"""(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$.])++"""
_ALTER = (
    rf"ALTER\s+(?:FOREIGN\s+|MATERIALIZED\s+)?(?:TABLE|VIEW)\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?({_NAME})\s+"
)

_PLAINER = [
    (re.compile(pattern, _FLAGS), replacement)
    for pattern, replacement in (
        (r"\bWITH\s+(?:NO\s+DATA|DATA|(?:(?:LOCAL|CASCADED)\s+)?CHECK\s+OPTION)$", ""),
        (r"^(ALTER|DROP|COMMENT\s+ON)\s+(?:FOREIGN|MATERIALIZED)\b", r"\1"),
        (r"^CREATE\s+FOREIGN\b", "CREATE"),
        (rf"^(CREATE\s+UNIQUE\s+INDEX\s+{_NAME}\s+ON)\s+ONLY\b", r"\1"),
        (rf"^(COMMENT\s+ON\s+\w+\s+{_NAME}\s+IS)\s+NULL$", r"\1 ''"),
        (rf"^({_ALTER})WITH\s+(?:NO)?CHECK\b", r"\1"),
    )
]
_HARMLESS = re.compile(
    _ALTER
    + r"(?:OWNER\s+TO|ENABLE|DISABLE|(?:NO\s+)?FORCE|REPLICA|CLUSTER|VALIDATE|CHECK|RENAME\s+CONSTRAINT"
    rf"|(?:RE)?SET\s*\(|ALTER\s+(?:COLUMN\s+)?{_NAME}\s+(?:ADD\s+GENERATED|SET\s+(?:STATISTICS|STORAGE|COMPRESSION|DEFAULT)))",
    _FLAGS,
)
_ALTERS_COLUMNS = re.compile(r"\b(?:DROP|RENAME|TYPE|CHANGE|MODIFY)\b|,\s*ADD\b", _FLAGS)
_PARTITION = re.compile(rf"{_ALTER}(ATTACH|DETACH)\s+PARTITION\s+({_NAME})", _FLAGS)
_SET_SCHEMA = re.compile(rf"{_ALTER}SET\s+SCHEMA\s+({_NAME})", _FLAGS)
_RENAME_SCHEMA = re.compile(rf"ALTER\s+SCHEMA\s+({_NAME})\s+RENAME\s+TO\s+({_NAME})", _FLAGS)
_SEARCH_PATH = re.compile(rf"SET\s+(?:LOCAL\s+)?search_path\s*(?:=|TO)\s*'?({_NAME})", _FLAGS)
_ESCAPED_COMMENT = re.compile(rf"(COMMENT\s+ON\s+\w+\s+{_NAME}\s+IS\s+)(E'.*)", _FLAGS)
_RENAME_PAIR = re.compile(rf"({_NAME})\s+TO\s+({_NAME})", _FLAGS)


def plainer(text: str, dialect: Dialect) -> str:
    """The statement without clauses that say nothing about structure."""
    for pattern, replacement in _PLAINER:
        text = pattern.sub(replacement, text)
    if found := _ESCAPED_COMMENT.match(text):
        return found[1] + exp.Literal.string(dialect.tokenize(found[2])[0].text).sql(dialect)
    return text


def carry_out(draft: Draft, text: str) -> bool:
    """Whether the statement was one of those known here."""

    def named(name: str) -> TableName:
        return draft.written(exp.to_table(name, dialect=draft.dialect))

    if found := _PARTITION.match(text):
        parent = draft.get(named(found[1])).name if found[2].upper() == "ATTACH" else ""
        draft.put(replace(draft.get(named(found[3])), partition_of=parent))
    elif found := _SET_SCHEMA.match(text):
        table = draft.get(named(found[1]))
        draft.rename_table(table, table.full_name._replace(schema=named(found[2]).name))
    elif found := _RENAME_SCHEMA.match(text):
        old, new = named(found[1]).name, named(found[2]).name
        for name in [name for name in draft.tables if name.schema == old]:
            draft.rename_table(draft.tables[name], name._replace(schema=new))
    elif found := _SEARCH_PATH.match(text):
        draft.schema = named(found[1]).name
    elif text.upper().split()[:2] == ["RENAME", "TABLE"]:
        for old, new in _RENAME_PAIR.findall(text):
            draft.rename_table(draft.get(named(old)), draft.place(named(new)))
    else:
        found = _HARMLESS.match(text)
        return found is not None and not _ALTERS_COLUMNS.search(text, found.end())
    return True
