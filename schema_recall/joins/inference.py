"""Guess joins from names and types, for warehouses that declare no keys.

A column such as `billing_customer_id` refers to a thing, "billing customer". A table owns a thing if it is
named after it or has it as its key. The column joins the table that owns the longest ending of its thing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from matching.spelling import is_english, name_words
from matching.words import stem
from schema_recall.joins.families import find_families, heads_of_members
from schema_recall.joins.respelling import respell
from sql_analysis.catalog import Catalog, Column, Table, TableName
from sql_analysis.join import Cardinality, Evidence, Join, JoinSide

Stems = tuple[str, ...]


_IDENTIFIERS = frozenset({"id", "key", "sk", "fk", "pk", "uuid", "guid", "code", "编号"})
_KEY_WORDS = _IDENTIFIERS | {"number", "ref"}
_TABLE_AFFIXES = frozenset(
    map(stem, ("dim", "dimension", "fact", "fct", "tbl", "table", "stg", "raw", "ref", "lkp", "lookup", "vw"))
)
_ATTRIBUTES = frozenset((stem(word),) for word in ("name", "title", "type", "description", "value", "year"))
_PREFIX = re.compile(r"([A-Za-z]{1,3})(?:_(?=.)|(?<=[a-z])(?=[A-Z]))")
_RUN_TOGETHER = re.compile(r"(\w{3,})key")  # suppkey
_PLURAL = re.compile(r"[^sui]s$", re.IGNORECASE)  # a column `orders` counts or lists them
_TYPE_FAMILIES = {
    "other": re.compile("bool|json|blob|array|struct|interval|point|\\[", re.IGNORECASE),
    "time": re.compile("date|time", re.IGNORECASE),
    "number": re.compile("int|num|dec|serial|real|float|double", re.IGNORECASE),
    "text": re.compile("char|text|string|uuid", re.IGNORECASE),
}
_MAX_EQUAL_OWNERS = 3  # beyond that, a guess is no better than none
_MAX_CLAIMS = 200  # on one thing in one schema


class _Claim(IntEnum):
    """Why a table may own a thing."""

    FIRST_COLUMN = 1
    NAME_ENDING = 2  # hr_department, for "department"
    UNIQUE_KEY = 3
    NAME = 4


@dataclass(frozen=True, slots=True)
class _Field:
    table: Table
    table_words: Stems
    column: Column
    thing: Stems
    key_word: str  # "id" in customer_id; empty in customer


@dataclass(frozen=True, slots=True)
class _Owner:
    key: _Field
    claim: _Claim


_Owners = dict[tuple[Stems, tuple[str, str] | None], list[_Owner]]  # by thing, and by schema or anywhere


class UnownedKey(NamedTuple):
    """An identifier that no table is named after, such as `badge_id`."""

    table: TableName
    column: str
    key: str


@dataclass(frozen=True)
class Inference:
    """All that names suggest, whatever else is known of the catalog."""

    joins: tuple[Join, ...] = ()
    unowned_keys: tuple[UnownedKey, ...] = ()


def infer_joins(catalog: Catalog, respelled: Mapping[TableName, Table] | None = None) -> Inference:
    """`respelled` saves work for a caller that has it: each table but the older shards, with plain names."""
    if respelled is None:
        shards = heads_of_members(find_families(catalog))
        respelled = respell(table for table in catalog.tables if table.full_name not in shards)
    tables = [
        _fields(table, respelled[table.full_name]) for table in catalog.tables if table.full_name in respelled
    ]
    owners = _owners(tables)
    joins, unowned = [], []
    for field in (field for fields in tables for field in fields if field.thing):
        found = _best_owners(field, owners)
        joins += [_join(catalog.name, field, owner) for owner in found if owner.key.table is not field.table]
        if field.key_word in _IDENTIFIERS and all(owner.claim is _Claim.FIRST_COLUMN for owner in found):
            key = " ".join((*field.thing, field.key_word))
            unowned.append(UnownedKey(field.table.full_name, field.column.name, key))
    return Inference(tuple(joins), tuple(unowned))


def plain_names(table: Table) -> dict[str, str]:
    """Each column's name, spelled so that `o_custkey` and `c_custkey` are equal."""
    return {name: " ".join(stems) for name, stems in _column_stems(table).items()}


def _fields(table: Table, plain: Table) -> list[_Field]:
    stems, words = _column_stems(plain), _stems(plain.name)
    return [
        _Field(table, words, column, *_thing(stems[respelled.name]))
        for column, respelled in zip(table.columns, plain.columns, strict=True)
    ]


def _column_stems(table: Table) -> dict[str, Stems]:
    """o_orderkey, o_custkey, o_comment: a short prefix on every column says nothing."""
    names = [column.name for column in table.columns]
    prefix = _PREFIX.match(names[0]) if len(names) > 1 else None
    # With only two columns, as in `tag_id` and `tag_name`, three letters are more likely a word.
    if prefix and (len(names) > 2 or len(prefix[1]) < 3):
        matches = [_PREFIX.match(name) for name in names]
        if all(each and each[1].casefold() == prefix[1].casefold() for each in matches):
            return {name: _stems(name[len(prefix[1]) :]) for name in names}
    return {name: _stems(name) for name in names}


@lru_cache(maxsize=50_000)
def _stems(name: str) -> Stems:
    words = name_words(name)
    if words and (joined := _RUN_TOGETHER.fullmatch(words[-1])) and not is_english(words[-1]):
        words = (*words[:-1], joined[1], "key")
    stems = tuple(map(stem, words))
    return (*stems, "number") if re.search(r"(?i:[\W_]no)$|[a-z]No$", name) else stems  # "no" is a stop word


def _thing(name: Stems) -> tuple[Stems, str]:
    name = tuple(word for word in name if not word.isdigit())
    if name and name[-1] in _KEY_WORDS:
        return name[:-1], name[-1]
    if name and name[0] in ("id", "fk"):
        return name[1:], "id"
    return name, ""


def _table_thing(stems: Stems) -> Stems:
    return tuple(word for word in stems if word not in _TABLE_AFFIXES and len(word) > 1) or stems


def _owners(tables: Iterable[list[_Field]]) -> _Owners:
    owners: _Owners = defaultdict(list)
    for fields in filter(None, tables):
        table = fields[0].table
        for thing, owner in _claims(table, fields):
            owners[thing, (table.database, table.schema)].append(owner)
            owners[thing, None].append(owner)
    return owners


def _claims(table: Table, fields: list[_Field]) -> Iterator[tuple[Stems, _Owner]]:
    name = _table_thing(fields[0].table_words)
    unique = {key[0].casefold() for key in (table.primary_key, *table.unique_keys) if len(key) == 1}
    composite = {column.casefold() for column in table.primary_key} - unique
    for field in fields:
        is_unique = field.column.name.casefold() in unique
        if field.column.name.casefold() in composite or not (is_unique or field.key_word):
            continue
        names_table = field.thing == name[len(name) - len(field.thing) :]
        if is_unique or (names_table and (field.key_word in _IDENTIFIERS or field.thing)):
            yield name, _Owner(field, _Claim.NAME)
        if names_table:
            yield from ((name[start:], _Owner(field, _Claim.NAME_ENDING)) for start in range(1, len(name)))
        elif is_unique:
            yield field.thing, _Owner(field, _Claim.UNIQUE_KEY)
        elif field is fields[0] and not table.primary_key and field.key_word in _IDENTIFIERS:
            yield field.thing, _Owner(field, _Claim.FIRST_COLUMN)


def _best_owners(field: _Field, owners: _Owners) -> list[_Owner]:
    endings = [field.thing[start:] for start in range(len(field.thing))] if field.key_word else [field.thing]
    for thing in endings:
        for place in ((field.table.database, field.table.schema), None):
            claims = owners.get((thing, place), [])
            fitting = [owner for owner in claims[:_MAX_CLAIMS] if _fits(field, thing, owner)]
            if fitting:
                merits = [_merit(field, owner) for owner in fitting]
                highest = max(merits)
                best = [owner for owner, merit in zip(fitting, merits, strict=True) if merit == highest]
                return best if len(best) <= _MAX_EQUAL_OWNERS else []
    return []


def _fits(field: _Field, thing: Stems, owner: _Owner) -> bool:
    key = owner.key
    same_name = (field.thing, field.key_word) == (key.thing, key.key_word)
    types = {type_family(field.column.type), type_family(key.column.type)} - {""}
    if "other" in types or (len(types) > 1 and not (same_name and types == {"number", "text"})):
        return False
    if not field.key_word:  # a bare `country` joins a table or a key of that name
        is_reference = owner.claim is _Claim.NAME and not _PLURAL.search(field.column.name)
        return thing not in _ATTRIBUTES and (is_reference or same_name)
    if same_name:
        return True
    if key.table is field.table and thing == field.thing:  # customer_code beside customer_id
        return True
    same_kind = field.key_word == key.key_word or {field.key_word, key.key_word} <= _IDENTIFIERS - {"code"}
    whole = thing == field.thing
    return same_kind and (owner.claim >= _Claim.UNIQUE_KEY or (whole and owner.claim is _Claim.NAME_ENDING))


def _merit(field: _Field, owner: _Owner) -> tuple[int, bool, bool, int]:
    """Among look-alikes, a table joins its own kin: sales_order joins sales_region, not hr_region."""
    key = owner.key
    kinship = len(set(field.table_words) & set(key.table_words))
    return owner.claim, key is field, key.key_word == field.key_word, kinship if key is not field else 0


@lru_cache(maxsize=1_000)
def type_family(declared: str) -> str:
    return next((family for family, pattern in _TYPE_FAMILIES.items() if pattern.search(declared)), "")


def _join(source: str, field: _Field, owner: _Owner) -> Join:
    left, right = (JoinSide(source, side.table.full_name, (side.column.name,)) for side in (field, owner.key))
    cardinality = Cardinality.UNKNOWN if owner.claim is _Claim.FIRST_COLUMN else Cardinality.MANY_TO_ONE
    return Join(left, right, cardinality, Evidence.INFERRED)
