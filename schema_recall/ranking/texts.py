"""Tables and columns as texts for the embedder."""

from collections.abc import Sequence
from functools import lru_cache

from matching.spelling import name_words, spelled_out
from schema_recall.ranking.phrases import DictionaryText
from sql_analysis.catalog import Column, Table

_MAX_ABOUT = 200  # characters
_MAX_COLUMNS = 30
DEFAULT_SCHEMAS = frozenset({"", "dbo", "default", "main", "public"})


def table_text(source: str, table: Table, notes: Sequence[DictionaryText] = ()) -> str:
    own = [note for note in notes if not note.column]
    said = [
        *(synonym for note in own for synonym in note.synonyms),
        *(note.text for note in own),
        table.description,
    ]
    about = "; ".join(filter(None, said))[:_MAX_ABOUT]
    place = source if table.schema.lower() in DEFAULT_SCHEMAS else table.schema
    columns = ", ".join(_name_text(column.name) for column in table.columns[:_MAX_COLUMNS])
    return f"{_name_text(place)} {_name_text(table.name)}{f' ({about})' if about else ''}: {columns}"


def column_text(column: Column) -> str:
    return _column_text(column.name, column.description[:_MAX_ABOUT])


@lru_cache(maxsize=20_000)
def _column_text(name: str, about: str) -> str:
    adds_words = not set(spelled_out(about)) <= set(name_words(name))
    return f"{_name_text(name)}: {about}" if adds_words else _name_text(name)


def _name_text(name: str) -> str:
    """Without its numbers, which tell an embedder nothing."""
    return " ".join(word for word in name_words(name) if not word.isdigit()) or name
