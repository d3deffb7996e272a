"""A question as the ranker reads it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
from cachetools import LRUCache

from matching.embedders import Embedder, Vectors
from matching.periods import RELATIVE_PERIOD, without_periods
from matching.spelling import spelled_out
from matching.words import STOP_WORDS, split_name, stem

MAX_WORDS = 48

# Words that say what to do with data, and only now and then name it.
_OPERATION_WORDS = """
    above across after along alphabetical amount appear ascending associated average before belong below
    best between biggest bottom calculate compare compute contain corresponding count descending different
    display distinct down during equal ever exactly exclude fewer fewest find first get greater greatest
    higher highest identify include indicate information larger largest least less lower lowest maximum
    mean mention minimum more most never number often once one ones other out over per percent percentage
    popular proportion provide ratio respective retrieve row same smaller smallest sort sum ten three top
    total two under unique up within without worst write
"""
_OPERATIONS = frozenset(map(stem, _OPERATION_WORDS.split()))
_GRAIN = (
    r"\b(?:daily|weekly|monthly|quarterly|yearly|over time|trends?"
    r"|(?:by|per|each) (?:day|week|month|quarter))\b"
)
# These are things too: "list the mailing lists", "orders in order of size".
_COMMAND = re.compile(
    r"(?:^|[.,;:?!] |\b(?:please|and|also|then|you) )"
    r"(?:list|show|state|return|format|name|report)\b(?! of| and|,)"
    rf"|\b(?:group|grouped|order) by\b|\b(?:in|\w+scending|alphabetical) order\b|{_GRAIN}",
    re.IGNORECASE,
)
_LITERAL = re.compile(r"""["“][^"”]{1,80}["”]|(?<!\w)['‘][^'’]{1,80}['’](?!\w)|(?<=[^.?!\s] )[A-Z]\w*""")
_IMPLIED = {
    "year": re.compile(r"\b(?:1[89]|20)\d\d\b"),
    "date": re.compile(
        rf"{RELATIVE_PERIOD.pattern}|{_GRAIN}|\b(?:(?:1[89]|20)\d\d|when|latest|earliest|recent"
        r"|january|february|march|april|june|july|august|september|october|november|december)\b",
        re.IGNORECASE,
    ),
}

# A name that is near these examples implies the word: "Lisbon" asks for a city column.
_EXAMPLES = {
    "name": "john maria david sarah michael ahmed smith garcia miller chen",
    "city": "london chicago berlin tokyo madrid houston sydney mumbai boston lyon",
    "country": "france germany brazil japan canada india nigeria usa spanish italian",
    "state": "texas california ohio florida ontario bavaria oregon georgia",
}
_NEAR_EXAMPLES = 0.5

_word_vectors: LRUCache[tuple[str, str], Vectors] = LRUCache(maxsize=10_000)
_word_vectors_lock = Lock()


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    is_operation: bool = False  # "average", "list"
    is_literal: bool = False  # quoted or capitalised, so probably a stored value
    is_implied: bool = False  # "year", for 2024

    @property
    def is_plain(self) -> bool:
        return not (self.is_operation or self.is_implied)


@dataclass(frozen=True)
class Question:
    text: str
    words: tuple[Word, ...]  # each stem once; a question without any has one that is empty
    compounds: dict[str, tuple[int, ...]]  # run-together spellings and initials -> the words they are made of
    vector: Vectors | None = None
    word_vectors: Vectors | None = None


def read_question(text: str, embedder: Embedder | None) -> Question:
    return replace(read_words(text, embedder), vector=embedder.embed([text])[0] if embedder else None)


def read_words(text: str, embedder: Embedder | None) -> Question:
    """All but the vector of the whole."""
    words = _words(text)
    compounds = _compounds(text, words)
    if embedder is None:
        return Question(text, words, compounds)
    _embed_words([word.text for word in words], embedder)  # one call into the model; later steps reuse it
    words += _implied_by_literals(words, embedder)
    return Question(text, words, compounds, None, _embed_words([word.text for word in words], embedder))


def _implied_by_literals(words: tuple[Word, ...], embedder: Embedder) -> tuple[Word, ...]:
    literals = [word.text for word in words if word.is_literal]
    if not literals:
        return ()
    sums = np.stack([_embed_words(examples.split(), embedder).sum(axis=0) for examples in _EXAMPLES.values()])
    cosines = np.inner(_embed_words(literals, embedder), sums) / np.linalg.norm(sums, axis=1)
    kinds = dict.fromkeys(list(_EXAMPLES)[row.argmax()] for row in cosines if row.max() >= _NEAR_EXAMPLES)
    said = {stem(word.text) for word in words}
    return tuple(Word(kind, is_implied=True) for kind in kinds if stem(kind) not in said)


def _words(text: str) -> tuple[Word, ...]:
    unquoted = set(spelled_out(_LITERAL.sub(" ", text)))
    things = set(map(stem, spelled_out(_COMMAND.sub(" ", without_periods(text))))) - _OPERATIONS
    words: dict[str, Word] = {}
    for word in spelled_out(text):
        is_literal = word not in unquoted or word.isdigit()
        words.setdefault(stem(word), Word(word, stem(word) not in things and not is_literal, is_literal))
    for word, pattern in _IMPLIED.items():
        if pattern.search(text):
            words.setdefault(word, Word(word, is_implied=True))
    return tuple(words.values())[:MAX_WORDS] or (Word(""),)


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


def _embed_words(words: Sequence[str], embedder: Embedder) -> Vectors:
    keys = [(embedder.name, word) for word in words]
    with _word_vectors_lock:
        known = {key: _word_vectors[key] for key in keys if key in _word_vectors}
    if missing := [key for key in keys if key not in known]:
        vectors = embedder.embed([text for _, text in missing])
        known |= {key: vector.copy() for key, vector in zip(missing, vectors, strict=True)}
        with _word_vectors_lock:
            _word_vectors.update(known)
    return np.stack([known[key] for key in keys])
