"""A table as short phrases, for matching words."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from matching.spelling import name_words, spelled_out
from matching.words import stem
from schema_recall.joins import TableRef
from schema_recall.joins.families import undated
from schema_recall.ranking.layers import subject_of
from sql_analysis.catalog import Table

PHRASE_LENGTH = 5
NO_COLUMN = -1
_MAX_TEXT_WORDS = 40
_MAX_VALUES = 50
_MAX_ROLES = 20
_KEY_WORDS = frozenset({"id", "key", "code", "number", "fk", "sk", "uuid"})


@dataclass(frozen=True, slots=True)
class DictionaryText:
    """What the dictionary says about a table, or about one of its columns."""

    table: TableRef
    column: str = ""
    text: str = ""
    synonyms: tuple[str, ...] = ()
    deprecated: bool = False
    replacement: TableRef | None = None


class PhraseKind(IntEnum):
    NAME = 0  # the table's, or a synonym
    COLUMN = 1
    KEY = 2  # a column that refers to another table, and says more about that one
    VALUE = 3
    TEXT = 4
    PLACE = 5  # the source, database or schema
    ROLE = 6  # what a key calls the table that it refers to: an employee is a customer's support rep


class Phrase(NamedTuple):
    kind: PhraseKind
    words: tuple[str, ...]
    column: int = NO_COLUMN
    value: int = 0  # its position among the column's values


def phrases_of(source: str, table: Table, plain: Table, keys: Collection[str]) -> list[Phrase]:
    """Return the table's phrases, then its columns'. A name counts as it is written, and as in `plain`."""
    own = undated(table.name)  # its years count apart
    names = (_short(own), _short(undated(plain.name)), subject_of(own)[-PHRASE_LENGTH:])
    phrases = [
        *(Phrase(PhraseKind.PLACE, _short(place)) for place in (source, table.database, table.schema)),
        *(Phrase(PhraseKind.NAME, words) for words in dict.fromkeys(names)),
        *_as_text(_prose(own, own, table.description), NO_COLUMN),
    ]
    columns = zip(table.columns_and_fields, plain.columns_and_fields, strict=True)
    for position, (column, respelled) in enumerate(columns):
        kind = PhraseKind.KEY if column.name in keys else PhraseKind.COLUMN
        name = column.path[-1].name if column.path else column.name
        phrases.append(Phrase(kind, _short(name), position))
        if respelled is not column:
            phrases.append(Phrase(kind, _short(respelled.name), position))
        phrases += _as_text(_prose(name, column.name, column.description), position)
        phrases += [
            Phrase(PhraseKind.VALUE, tuple(spelled_out(value)[:PHRASE_LENGTH]), position, number)
            for number, value in enumerate(column.values[:_MAX_VALUES])
            if any(map(str.isalpha, value))
        ]
    return [phrase for phrase in phrases if phrase.words]


def phrases_in(table: Table, notes: Sequence[DictionaryText]) -> list[Phrase]:
    """What the dictionary adds. A note on a column that the table lacks adds nothing."""
    positions = {"": NO_COLUMN}
    if any(note.column for note in notes):
        positions |= {each.name.casefold(): place for place, each in enumerate(table.columns_and_fields)}
    phrases = []
    for note in notes:
        if (position := positions.get(note.column.casefold())) is not None:
            kind = PhraseKind.COLUMN if note.column else PhraseKind.NAME
            phrases += [Phrase(kind, _short(synonym), position) for synonym in note.synonyms]
            phrases += _as_text(_prose(note.column or table.name, "", note.text), position)
    return [phrase for phrase in phrases if phrase.words]


def roles_of(table: str, keys: Iterable[str]) -> list[Phrase]:
    """`keys` are the names of the columns that refer to the table."""
    plain = {*map(stem, name_words(table)), *_KEY_WORDS}
    roles = (
        tuple(word for word in _short(key) if stem(word) not in plain and word.isalpha()) for key in keys
    )
    return [Phrase(PhraseKind.ROLE, role) for role in dict.fromkeys(roles) if role][:_MAX_ROLES]


@lru_cache(maxsize=20_000)
def _prose(name: str, whole_name: str, text: str) -> tuple[str, ...]:
    """The words that the phrase of `name` lacks."""
    words = _distinct([*name_words(whole_name), *_distinct(spelled_out(text))[:_MAX_TEXT_WORDS]])
    return tuple(word for word in words if word not in _short(name))


def _as_text(words: tuple[str, ...], column: int) -> Iterator[Phrase]:
    """Prose has no phrases to speak of: it is cut up only to fit the same arrays."""
    for start in range(0, len(words), PHRASE_LENGTH):
        yield Phrase(PhraseKind.TEXT, words[start : start + PHRASE_LENGTH], column)


@lru_cache(maxsize=20_000)
def _short(name: str) -> tuple[str, ...]:
    return _distinct(name_words(name))[-PHRASE_LENGTH:]


def _distinct(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))
