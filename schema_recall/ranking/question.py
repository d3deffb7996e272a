"""A question as the ranker reads it."""

import re
from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache

from matching.embedders import Embedder, Vectors
from matching.spelling import spelled_out
from matching.words import STOP_WORDS, split_name, stem

MAX_WORDS = 48

# Words that say what to do with data, and only now and then name it.
_OPERATIONS = frozenset(
    map(
        stem,
        """
        above across after along alphabetical amount appear ascending associated average before belong below
        between biggest bottom calculate compare compute contain corresponding count descending different
        display distinct down during equal ever exactly exclude fewer fewest find first format get greater
        greatest group higher highest identify include indicate information larger largest least less list
        lower lowest maximum mean mention minimum more most number once one ones order other out over per
        percent percentage proportion provide ratio respective result retrieve return row same show smaller
        smallest sort state sum ten three top total two under unique up within without write
        """.split(),
    )
)
_LITERAL = re.compile(r"""["“][^"”]{1,80}["”]|(?<!\w)['‘][^'’]{1,80}['’](?!\w)|(?<=[^.?!\s] )[A-Z]\w*""")
_IMPLIED = {
    "year": re.compile(r"\b(?:1[89]|20)\d\d\b"),
    "date": re.compile(r"\b(?:1[89]|20)\d\d\b|\b(?i:when|yesterday|today|latest|earliest|recent)\b"),
}

_word_vectors: LRUCache[tuple[str, str], Vectors] = LRUCache(maxsize=10_000)
_word_vectors_lock = Lock()


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    is_operation: bool  # "average", "list"
    is_literal: bool  # quoted or capitalised, so probably a stored value
    is_implied: bool = False  # "year", for 2024


@dataclass(frozen=True)
class Question:
    text: str
    words: tuple[Word, ...]  # each stem once
    compounds: dict[str, tuple[int, ...]]  # run-together spellings and initials -> the words they are made of
    vector: Vectors | None = None
    word_vectors: Vectors | None = None


def read_question(text: str, embedder: Embedder | None) -> Question:
    words = _words(text)
    compounds = _compounds(text, words)
    if embedder is None or not words:
        return Question(text, words, compounds, embedder.embed([text])[0] if embedder else None)
    return Question(text, words, compounds, embedder.embed([text])[0], _embed_words(words, embedder))


def _words(text: str) -> tuple[Word, ...]:
    plain = set(spelled_out(_LITERAL.sub(" ", text)))
    words: dict[str, Word] = {}
    for word in spelled_out(text):
        is_literal = word not in plain or word.isdigit()
        words.setdefault(stem(word), Word(word, stem(word) in _OPERATIONS and not is_literal, is_literal))
    for word, pattern in _IMPLIED.items():
        if pattern.search(text):
            words.setdefault(word, Word(word, is_operation=False, is_literal=False, is_implied=True))
    return tuple(words.values())[:MAX_WORDS]


def _compounds(text: str, words: tuple[Word, ...]) -> dict[str, tuple[int, ...]]:
    """A schema may say `superhero` for "super hero", and `gdp` for "gross domestic product"."""
    positions = {stem(word.text): position for position, word in enumerate(words) if not word.is_operation}
    written = [word for word in split_name(text) if word not in STOP_WORDS][: 4 * MAX_WORDS]
    found = [positions.get(stem(word), -1) for word in written]
    compounds = {}
    for length in range(2, 6):
        for start in range(len(written) - length + 1):
            run, parts = written[start : start + length], tuple(found[start : start + length])
            if -1 not in parts:
                compounds[stem("".join(run)) if length == 2 else "".join(word[0] for word in run)] = parts
    return compounds


def _embed_words(words: tuple[Word, ...], embedder: Embedder) -> Vectors:
    keys = [(embedder.name, word.text) for word in words]
    with _word_vectors_lock:
        known = {key: _word_vectors[key] for key in keys if key in _word_vectors}
    if missing := [key for key in keys if key not in known]:
        vectors = embedder.embed([text for _, text in missing])
        known |= {key: vector.copy() for key, vector in zip(missing, vectors, strict=True)}
        with _word_vectors_lock:
            _word_vectors.update(known)
    return np.stack([known[key] for key in keys])
