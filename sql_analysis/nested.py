"""Works out the fields inside a column: from its type, and from what is documented or sampled.

Types are split as text. sqlglot would respell them, and fails on some words that warehouses allow as names.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from common.errors import InvalidError, TooLargeError
from sql_analysis.catalog import Column, PathStep, Table
from sql_analysis.dialects import rules_of

MAX_FIELDS = 20_000  # in one column
MAX_DEPTH = 15  # as in BigQuery
JSON_KEY = re.compile(r"[\w$@][\w$@ :/-]{0,199}")  # one that every dialect's JSON path can hold

_FLAGS = re.IGNORECASE | re.DOTALL
_RECORD = re.compile(r"(?:struct|row|record|object|tuple|nested)\s*[<(](.*)[>)]", _FLAGS)
_ARRAY = re.compile(r"array\s*[<(](.*)[>)]|(.*)\[\d*\]|(nested\s*\(.*)|array()", _FLAGS)
_JSON = re.compile(r"jsonb?|variant|super|object|array", _FLAGS)
_TEXT = re.compile(r"(?:n?(?:var)?char|character|string|(?:n|long|medium)?text|clob)\b.*", _FLAGS)
_NAME = re.compile(r'\s*(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^\s:]+))\s*:?\s*')
_TOKEN = re.compile(
    r""""[^"]*"|`[^`]*`|'(?:[^'\\]|\\.)*'|[<>(),]|(?<=\s)(?:not null|comment|options|collate)\b""", _FLAGS
)
_NESTING = {"<": 1, "(": 1, ">": -1, ")": -1}

_Names = tuple[str, ...]


class FieldNote(NamedTuple):
    """What is known of a field apart from its column's type. `path` is as `geo.lat` or `items[].sku`."""

    path: str
    type: str = ""
    description: str = ""
    values: tuple[str, ...] = ()
    values_complete: bool = False


def with_fields(column: Column, notes: Iterable[FieldNote] = ()) -> Column:
    """The column with the fields that it has, that its type lists, and that these notes add.

    A note on a field that the type rules out is dropped.
    """
    notes = tuple(notes)
    return _with_fields(column, notes) if notes or _may_nest(column) else column


def with_nested_fields(table: Table, dialect: str) -> Table:
    """BigQuery, and dbt on it, list each field as a column named `address.city`. Those become fields."""
    if not any(_may_nest(column) or "." in column.name for column in table.columns):
        return table
    listed: defaultdict[str, list[FieldNote]] = defaultdict(list)
    columns: dict[str, Column] = {}
    for column in table.columns:
        head, _, path = column.name.partition(".")
        if head and path and rules_of(dialect).lists_fields_as_columns:
            listed[head].append(_note(column, path))
            columns.setdefault(head, Column(head))
        else:
            columns[column.name] = column
    return replace(table, columns=tuple(with_fields(c, listed.get(c.name, ())) for c in columns.values()))


def notes_beyond_type(column: Column) -> list[FieldNote]:
    """The paths and types of the fields that the column's type does not list."""
    typed = _typed_fields(column.type) if column.fields else {}
    if len(typed) == len(column.fields):
        return []
    extra = (field for field in column.fields if _names(field) not in typed)
    return [FieldNote(path_text(field), field.type) for field in extra]


def path_text(field: Column) -> str:
    """As `FieldNote.path`."""
    head, *steps = field.path
    return "[]." * head.is_array + ".".join(step.name + "[]" * step.is_array for step in steps)


def fields_of_named_type(type_name: str, types: Mapping[str, Sequence[FieldNote]]) -> list[FieldNote]:
    """For a type that CREATE TYPE made. `types` holds each one's own members, by its folded name."""

    def below(name: str, prefix: str, depth: int) -> Iterator[FieldNote]:
        for member in types.get(element_type(name).casefold(), ()) if depth else ():
            if not re.search(r"[.\[]", member.path):
                yield member._replace(path=prefix + member.path)
                yield from below(member.type, f"{prefix}{member.path}.", depth - 1)

    return list(islice(below(type_name, "", MAX_DEPTH), MAX_FIELDS))


def unlisted_field(table: Table, name: str) -> Column | None:
    """A field that the catalog neither lists nor rules out, such as any key of a JSON column."""
    head, _, path = name.partition(".")
    if not (path and (column := table.column(head))):
        return None
    # Only what lies on the way is worked out again: a column can have thousands of fields.
    on_the_way = tuple(
        each for each in column.fields if name.casefold().startswith(f"{each.name}.".casefold())
    )
    holder = on_the_way[-1] if on_the_way else column
    if has_only_known_fields(table, holder):
        return None
    try:
        column = with_fields(replace(column, fields=on_the_way), [FieldNote(path)])
    except InvalidError:
        return None
    return Table("", (column,)).column(name)


def column_or_key(table: Table, name: str) -> Column | None:
    """A column, a field, or any key of a JSON column, since no catalog can list all of those."""
    if column := table.column(name):
        return column
    field = unlisted_field(table, name)
    return field if field and field.path[-1].is_key and _holds_json(table, field) else None


def children_of(table: Table, holder: Column) -> list[Column]:
    """The fields directly inside a column or a field."""
    column = table.column(holder.path[0].name) if holder.path else holder
    depth = len(holder.path) or 1
    inside = (each for each in column.fields if len(each.path) == depth + 1) if column else ()
    return [each for each in inside if each.name.startswith(f"{holder.name}.")]


def has_only_known_fields(table: Table, holder: Column) -> bool:
    """Whether its type lists its fields, or is a named type whose members are known."""
    is_named = element_type(holder.type).casefold() not in ("", "record", "struct", "row")
    members = (each for each in children_of(table, holder) if not each.path[-1].is_key)
    return lists_its_fields(holder.type) or (
        is_named and not holder.type.upper().startswith("MAP") and any(members)
    )


def _holds_json(table: Table, field: Column) -> bool:
    """Whether anything above the field has a JSON type, or is text with known keys."""
    above = (table.column(".".join(step.name for step in field.path[:n])) for n in range(1, len(field.path)))
    return any(each and (is_json(each.type) or (is_text(each.type) and each.fields)) for each in above)


def is_json(type_name: str) -> bool:
    return bool(_JSON.fullmatch(element_type(type_name) or type_name))


def is_text(type_name: str) -> bool:
    return bool(_TEXT.fullmatch(type_name))


def is_array(type_name: str) -> bool:
    return bool(_ARRAY.fullmatch(type_name))


@lru_cache(maxsize=4096)
def lists_its_fields(type_name: str) -> bool:
    return bool(_RECORD.fullmatch(element_type(type_name)))


def element_type(type_name: str) -> str:
    """The type itself, unless it is an array."""
    match = _ARRAY.fullmatch(type_name)
    return match[match.lastindex or 0].strip() if match else type_name


def _may_nest(column: Column) -> bool:
    return bool(column.fields) or lists_its_fields(column.type)


@lru_cache(maxsize=512)  # shards repeat their columns, and so share one object
def _with_fields(column: Column, notes: tuple[FieldNote, ...]) -> Column:
    known = {names: FieldNote("", of_type) for names, of_type in _typed_fields(column.type).items()}
    known[()] = FieldNote("", column.type)
    folded = {tuple(map(str.casefold, names)): names for names in known}
    arrays = {_names(field) for field in column.fields if field.path[-1].is_array}
    arrays |= {() for field in column.fields[:1] if field.path[0].is_array}
    given = [(_names(field), _note(field, "")) for field in column.fields]
    for note in notes:
        parts = note.path.split(".")
        parts = parts if parts[0] == "[]" else ["", *parts]
        names = tuple(part.removesuffix("[]") for part in parts[1:])
        arrays.update(names[:n] for n, part in enumerate(parts) if part.endswith("[]"))
        if not (0 < len(names) <= MAX_DEPTH and all(names)):
            raise InvalidError(f"{note.path[:100]!r} is not the path of a field of {column.name}.")
        given.append((names, note))
    for names, note in sorted(given, key=lambda each: len(each[0])):
        _merge(known, folded.get(tuple(map(str.casefold, names)), names), note)
    if len(known) > MAX_FIELDS + 1:
        raise TooLargeError(f"The column {column.name} has more than {MAX_FIELDS:,} fields.")
    return replace(column, fields=tuple(_fields(column.name, known, arrays)))


def _merge(known: dict[_Names, FieldNote], names: _Names, note: FieldNote) -> None:
    depth = next(n for n in range(len(names), -1, -1) if names[:n] in known)
    if depth < len(names) and lists_its_fields(known[names[:depth]].type):
        return
    for n in range(depth + 1, len(names) + 1):
        known[names[:n]] = FieldNote("")
    old = known[names]
    sampled = old if old.values else note
    known[names] = sampled._replace(
        type=old.type or note.type, description=note.description or old.description
    )
    if not old.type:
        known |= {(*names, *inner): FieldNote("", each) for inner, each in _typed_fields(note.type).items()}


def _fields(column: str, known: Mapping[_Names, FieldNote], arrays: set[_Names]) -> Iterator[Column]:
    children = defaultdict(list)
    for names in filter(None, known):
        children[names[:-1]].append(names)

    def below(parent: _Names, path: tuple[PathStep, ...]) -> Iterator[Column]:
        parent_type = known[parent].type
        is_key = path[-1].is_key or is_json(parent_type) or is_text(element_type(parent_type))
        for names in children[parent]:
            note = known[names]
            if is_key and not JSON_KEY.fullmatch(names[-1]):
                raise InvalidError(f"The key {names[-1][:100]!r} of {column} cannot be put in a JSON path.")
            steps = (*path, PathStep(names[-1], names in arrays or is_array(note.type), is_key))
            yield Column(".".join((column, *names)), *note[1:], path=steps)
            yield from below(names, steps)

    return below((), (PathStep(column, () in arrays or is_array(known[()].type)),))


@lru_cache(maxsize=512)
def _typed_fields(type_name: str) -> dict[_Names, str]:
    def below(text: str, above: _Names) -> Iterator[tuple[_Names, str]]:
        record = _RECORD.fullmatch(element_type(text))
        for name, of_type in _members(record[1]) if record and len(above) < MAX_DEPTH else ():
            yield (*above, name), of_type
            yield from below(of_type, (*above, name))

    return dict(below(type_name, ()))


def _members(text: str) -> Iterator[tuple[str, str]]:
    """The names and types in `a INT NOT NULL, b STRUCT<c TEXT>`. A member with no name is left out."""
    depth, start, stop = 0, 0, None
    for token in _TOKEN.finditer(f"{text},"):
        depth += _NESTING.get(token[0], 0)
        if depth == 0 and token[0] == ",":
            member = text[start : stop or token.start()]
            if (name := _NAME.match(member)) and (of_type := member[name.end() :].strip()):
                yield name[name.lastindex or 0].replace('""', '"').replace("``", "`"), of_type
            start, stop = token.end(), None
        elif depth == 0 and token[0][0].isalpha() and text[start : token.start()].strip():
            stop = stop or token.start()


def _names(field: Column) -> _Names:
    return tuple(step.name for step in field.path[1:])


def _note(column: Column, path: str) -> FieldNote:
    return FieldNote(path, column.type, column.description, column.values, column.values_complete)
