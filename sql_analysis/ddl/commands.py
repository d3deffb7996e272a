"""Statements that sqlglot does not parse: brought into a form that it does, or carried out here."""

import re
from dataclasses import replace
from functools import partial

from sqlglot import Dialect, exp

from sql_analysis.catalog import TableName
from sql_analysis.ddl.builder import CatalogBuilder, as_partition, column_of
from sql_analysis.ddl.keys import without_key, without_named_key
from sql_analysis.dialects import rules_of
from sql_analysis.generated import with_expressions

_FLAGS = re.IGNORECASE | re.DOTALL
NAME = r"""(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$#.])++"""
ALTER = rf"ALTER\s+(?:FOREIGN\s+|MATERIALIZED\s+)?(?:TABLE|VIEW)\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?({NAME})\s*"

_PLAINER = [
    (re.compile(pattern, _FLAGS), replacement)
    for pattern, replacement in (
        (r"\bWITH\s+(?:NO\s+DATA|DATA|NO\s+SCHEMA\s+BINDING)$", ""),
        (
            r"\bWITH\s+(?:READ\s+ONLY|(?:LOCAL\s+|CASCADED\s+)?CHECK\s+OPTION)(?:\s+CONSTRAINT\s+\S+)?$",
            "",
        ),
        (r"^(DROP\s.*?)\s+(?:CASCADE\s+CONSTRAINTS?(?:\s+PURGE)?|PURGE)$", r"\1"),
        (r"^(CREATE\s+UNIQUE\s+INDEX\s+)(?:\"[^\"]*\"|[\w$#]+)\.", r"\1"),  # Oracle's are in a schema
        (r"^(ALTER|DROP|COMMENT\s+ON)\s+(?:FOREIGN|MATERIALIZED)\b", r"\1"),
        (r"^CREATE\s+FOREIGN\b", "CREATE"),
        (r"(?<=\))\s*VIRTUAL(?=\s*(?:[,)]|NOT\s+NULL\b|$))", ""),  # of a generated column
        (rf"^(CREATE\s+UNIQUE\s+INDEX\s+{NAME}\s+ON)\s+ONLY\b", r"\1"),
        (rf"^(COMMENT\s+ON\s+\w+\s+{NAME}\s+IS)\s+NULL$", r"\1 ''"),
        (rf"^({ALTER})WITH\s+(?:NO)?CHECK\b", r"\1"),
    )
]
_VERBATIM = r"""'[^']*'|"[^"]*"|\[[^\]]*\]|--[^\n]*\s*|/\*.*?\*/\s*"""
_HARMLESS = re.compile(
    ALTER + r"(?:OWNER\s+TO|ENABLE|DISABLE|(?:NO\s+)?FORCE|REPLICA|CLUSTER|VALIDATE|(?:NO)?CHECK"
    r"|RENAME\s+CONSTRAINT|ADD\s+SUPPLEMENTAL\s+LOG|MOVE\b|(?:NO)?(?:LOGGING|PARALLEL)\b"
    rf"|ADD\s+(?:CONSTRAINT\s+{NAME}\s+)?DEFAULT\b"
    rf"|(?:RE)?SET\s*\(|ALTER\s+(?:COLUMN\s+)?{NAME}\s+(?:ADD\s+GENERATED|SET\s+(?:STATISTICS|STORAGE|COMPRESSION|DEFAULT)))",
    _FLAGS,
)
_ALTERS_COLUMNS = re.compile(r"\b(?:DROP|RENAME|TYPE|CHANGE|MODIFY)\b|,\s*ADD\b", _FLAGS)
_DEFINES = re.compile(rf"CREATE\b|{ALTER}ADD\s+(?:CONSTRAINT|PRIMARY|UNIQUE)\b", _FLAGS)
_PARTITION = re.compile(rf"{ALTER}(ATTACH|DETACH)\s+PARTITION\s+({NAME})", _FLAGS)
_INHERIT = re.compile(rf"{ALTER}(NO\s+)?INHERIT\s+({NAME})", _FLAGS)
_EXPRESSION = re.compile(
    rf"{ALTER}ALTER\s+(?:COLUMN\s+)?({NAME})\s+"
    r"(?:SET\s+EXPRESSION\s+AS\s*(\((?!.*,\s*(?:ADD|ALTER|DROP)\b).*\))|DROP\s+EXPRESSION(?:\s+IF\s+EXISTS)?)",
    _FLAGS,
)
_SET_SCHEMA = re.compile(rf"{ALTER}SET\s+SCHEMA\s+({NAME})", _FLAGS)
_RENAME_SCHEMA = re.compile(rf"ALTER\s+SCHEMA\s+({NAME})\s+RENAME\s+TO\s+({NAME})", _FLAGS)
_SEARCH_PATH = re.compile(
    rf"(?:SET\s+(?:LOCAL\s+)?search_path|ALTER\s+SESSION\s+SET\s+CURRENT_SCHEMA)\s*(?:=|TO)\s*'?({NAME})",
    _FLAGS,
)
_PROPERTY = re.compile(r"\bEXEC(?:UTE)?\s+[\w.\[\]]*sp_(?:add|update)extendedproperty]?", _FLAGS)
_ARGUMENT = re.compile(r"\s*(?:@(\w+)\s*=\s*)?(?:N?'((?:[^']|'')*+)'|\[([^]]*)]|(\w+))\s*,?", _FLAGS)
_PARAMETERS = ("name", "value", *(f"level{n}{part}" for n in range(3) for part in ("type", "name")))
_CREATE_HOLDER = re.compile(
    rf"CREATE\s+(?:OR\s+REPLACE\s+)?(?:TRANSIENT\s+)?(SCHEMA|DATABASE)\s+(?:IF\s+NOT\s+EXISTS\s+)?({NAME})",
    _FLAGS,
)
_ESCAPED_COMMENT = re.compile(rf"(COMMENT\s+ON\s+\w+\s+{NAME}\s+IS\s+)(E'.*)", _FLAGS)
_ENDED_KEY = re.compile(
    rf"{ALTER}(?:DISABLE(?:\s+NOVALIDATE)?|MODIFY(?=.*\bDISABLE\b)|DROP(?=\s+(?:PRIMARY|UNIQUE)|.*\sINDEX$))\s+"
    rf"(?:CONSTRAINT\s+({NAME})|PRIMARY\s+KEY|UNIQUE\s*\(([^()]*)\))"
    r"(?:\s+(?:CASCADE|DISABLE|NOVALIDATE|(?:KEEP|DROP)\s+INDEX))*",
    _FLAGS,
)
_ENDED_INDEX = re.compile(
    rf"(?:DROP|ALTER(?=.*\s(?:DISABLE|UNUSABLE)$))\s+INDEX\s+(?:CONCURRENTLY\s+)?(?:IF\s+EXISTS\s+)?({NAME})"
    rf"(?:\s+ON\s+({NAME}))?",
    _FLAGS,
)
_RENAME_PAIR = re.compile(rf"({NAME})\s+TO\s+({NAME})", _FLAGS)


def simplified(text: str, dialect: Dialect) -> str:
    """The statement without clauses that say nothing about structure."""
    for pattern, replacement in _PLAINER:
        text = pattern.sub(replacement, text)
    if found := _ESCAPED_COMMENT.match(text):
        return found[1] + exp.Literal.string(dialect.tokenize(found[2])[0].text).sql(dialect)
    return text


def without_storage(text: str, dialect: str) -> str:
    """A definition without the clauses that the parser lacks and a catalog has no use for."""
    rules = rules_of(dialect)
    for pattern, spelling in rules.type_spellings.items():
        text = _replaced(pattern, spelling, text)
    if not rules.storage_clauses or not _DEFINES.match(text):
        return text
    # After a comma or an opening bracket, the same word is a column's name.
    return _replaced(rf"""(?:(?<=[\w"'`])\s++|(?<=[)\]])\s*+)(?:{rules.storage_clauses})""", " ", text)


def _replaced(pattern: str, replacement: str, text: str) -> str:
    """Replace the pattern wherever it is outside quotes and comments."""
    return re.sub(rf"({_VERBATIM})|{pattern}", lambda match: match[1] or replacement, text, flags=_FLAGS)


def apply_command(builder: CatalogBuilder, text: str) -> bool:
    """Whether the statement was one of those known here."""

    named = partial(_named, builder)
    if _change_lineage(builder, text) or _end_key(builder, text):
        return True
    if found := _SET_SCHEMA.match(text):
        table = builder.get(named(found[1]))
        builder.rename_table(table, table.full_name._replace(schema=named(found[2]).name))
    elif found := _RENAME_SCHEMA.match(text):
        old, new = named(found[1]).name, named(found[2]).name
        for name in [name for name in builder.tables if name.schema == old]:
            builder.rename_table(builder.tables[name], name._replace(schema=new))
    elif text.upper().startswith(("EXEC", "IF")) and _PROPERTY.search(text):
        _describe(builder, text)
    elif found := _SEARCH_PATH.match(text):
        builder.schema = named(found[1]).name
    elif builder.rules.creating_a_schema_uses_it and (found := _CREATE_HOLDER.match(text)):
        _, outer, inner = named(found[2])
        is_schema = found[1].upper() == "SCHEMA"
        builder.database, builder.schema = (
            (outer or builder.database, inner) if is_schema else (inner, "PUBLIC")
        )
    elif re.match(rf"RENAME\s+(?:TABLE\b|{NAME}\s+TO\b)", text, _FLAGS):
        for old, new in _RENAME_PAIR.findall(text):
            builder.rename_table(builder.get(named(old)), builder.place(named(new)))
    else:
        found = _HARMLESS.match(text)
        return found is not None and not _ALTERS_COLUMNS.search(text, found.end())
    return True


def _describe(builder: CatalogBuilder, text: str) -> None:
    """Keep the descriptions that SQL Server's tools write as extended properties."""
    for arguments in _PROPERTY.split(text)[1:]:
        _set_property(builder, arguments)


def _set_property(builder: CatalogBuilder, arguments: str) -> None:
    given: dict[str, str] = {}
    position = 0
    for parameter in _PARAMETERS:
        if found := _ARGUMENT.match(arguments, position):
            given[(found[1] or parameter).lower()] = (found[2] or found[3] or found[4] or "").replace(
                "''", "'"
            )
            position = found.end()
    name, text, _, schema, holder, table_name, part, column = (given.get(each, "") for each in _PARAMETERS)
    if name.upper() == "MS_DESCRIPTION" and holder.upper() in ("TABLE", "VIEW"):
        table = builder.get(TableName("", schema, table_name))
        if part.upper() == "COLUMN":
            builder.change_column(table, column, lambda old: replace(old, description=text))
        elif part.upper() in ("", "NULL", "DEFAULT"):
            builder.put(replace(table, description=text))


def _change_lineage(builder: CatalogBuilder, text: str) -> bool:
    """Carry out a statement that changes a table's parents or a generated column, if this is one."""
    named = partial(_named, builder)
    if found := _PARTITION.match(text):
        table = builder.get(named(found[3]))
        if found[2].upper() == "ATTACH":
            builder.put(as_partition(table, builder.get(named(found[1])).full_name))
        else:
            builder.put(replace(table, partition_of="", inherits=()))
    elif found := _INHERIT.fullmatch(text):
        table, parent = builder.get(named(found[1])), builder.get(named(found[3])).full_name
        others = tuple(name for name in table.inherits if name != parent)
        builder.put(replace(table, inherits=others if found[2] else (*others, parent)))
    elif found := _EXPRESSION.fullmatch(text):
        table = builder.get(named(found[1]))
        column = column_of(table, named(found[2]).name).name
        for each in (table, *builder.descendants(table)):
            builder.put(with_expressions(each, {column: found[3] or "NULL"}, builder.dialect_name))
    return found is not None


def _end_key(builder: CatalogBuilder, text: str) -> bool:
    """Carry out a statement that disables a key or drops an index, if this is one."""
    named = partial(_named, builder)
    if (found := _ENDED_KEY.fullmatch(text)) and (table := builder.find(named(found[1]))):
        if found[2]:
            builder.put(without_named_key(builder, table, named(found[2]).name))
        else:
            listed = tuple(
                column_of(table, named(name).name).name for name in re.findall(NAME, found[3] or "")
            )
            builder.put(without_key(builder, table, listed or table.primary_key))
        return True
    if found := _ENDED_INDEX.match(text):
        _, schema, index = named(found[1])
        holders = [name for name, keys in builder.key_names.items() if index.casefold() in keys]
        tables = [name for name in holders if (schema or builder.schema) in ("", name.schema, name.name)]
        for name in [named(found[2])] if found[2] else tables:
            if table := builder.find(name):
                builder.put(without_named_key(builder, table, index))
    return found is not None


def _named(builder: CatalogBuilder, name: str) -> TableName:
    return builder.written(exp.to_table(name, dialect=builder.dialect))
