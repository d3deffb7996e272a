"""A question as the ranker reads it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import numpy as np
from cachetools import LRUCache

from matching.embedders import Embedder, Vectors
from matching.periods import YEAR, mentions_date
from matching.spelling import spelled_out
from matching.subjects import OPERATIONS, subject, things_in
from matching.thesaurus import Thesaurus, general_thesaurus, look_up
from matching.words import STOP_WORDS, split_name, stem

MAX_WORDS = 48
_MAX_TERM_WORDS = 5

_LITERAL = re.compile(r"""["“][^"”]{1,80}["”]|(?<!\w)['‘][^'’]{1,80}['’](?!\w)|(?<=[^.?!\s] )[A-Z]\w*""")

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
    synonyms: tuple[str, ...] = ()  # stems
    stored_as: tuple[str, ...] = ()  # the stems of what it is computed from: "invoice", for revenue

    @property
    def is_plain(self) -> bool:
        return not (self.is_operation or self.is_implied)


@dataclass(frozen=True, eq=False)
class Term:
    """A word or phrase that the caller wants looked for by itself."""

    words: list[int]  # positions among the question's
    vector: Vectors | None = None


@dataclass(frozen=True)
class Question:
    words: tuple[Word, ...]  # each stem once; a question without any has one that is empty
    compounds: dict[str, tuple[int, ...]]  # run-together spellings and initials -> the words they are made of
    terms: tuple[Term, ...] = ()
    vector: Vectors | None = None
    word_vectors: Vectors | None = None

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(stem(word.text) for word in self.words)

    @cached_property
    def years(self) -> list[int]:
        return sorted(int(word.text) for word in self.words if YEAR.fullmatch(word.text))

    def without_vectors(self) -> "Question":
        return Question(self.words, self.compounds, tuple(Term(term.words) for term in self.terms))


def text_to_embed(text: str, terms: Sequence[str] = ()) -> str:
    return f"{subject(text)} {', '.join(terms)}".strip()


def read_words(
    text: str, embedder: Embedder | None, terms: Sequence[str] = (), thesaurus: Thesaurus | None = None
) -> Question:
    """All but the vector of the whole."""
    whole = ". ".join((text, *terms))
    term_words = [spelled_out(term)[:_MAX_TERM_WORDS] for term in terms]
    words = _with_synonyms(_words(text, term_words), whole, thesaurus or general_thesaurus())
    compounds = _compounds(whole, words)
    places = {stem(word.text): place for place, word in enumerate(words)}
    positions = [[places[stem(word)] for word in each] for each in term_words]
    if embedder is None:
        return Question(words, compounds, tuple(map(Term, positions)))
    # One call into the model; later steps reuse it.
    term_vectors = _embed_words([*terms, *(word.text for word in words)], embedder)[: len(terms)]
    words += _implied_by_literals(words, embedder)
    word_vectors = _embed_words([word.text for word in words], embedder)
    return Question(words, compounds, tuple(map(Term, positions, term_vectors)), None, word_vectors)


def _implied_by_literals(words: tuple[Word, ...], embedder: Embedder) -> tuple[Word, ...]:
    literals = [word.text for word in words if word.is_literal]
    if not literals:
        return ()
    sums = np.stack([_embed_words(examples.split(), embedder).sum(axis=0) for examples in _EXAMPLES.values()])
    cosines = np.inner(_embed_words(literals, embedder), sums) / np.linalg.norm(sums, axis=1)
    kinds = dict.fromkeys(list(_EXAMPLES)[row.argmax()] for row in cosines if row.max() >= _NEAR_EXAMPLES)
    said = {stem(word.text) for word in words}
    return tuple(Word(kind, is_implied=True) for kind in kinds if stem(kind) not in said)


def _words(text: str, terms: Sequence[Sequence[str]]) -> tuple[Word, ...]:
    unquoted = set(spelled_out(_LITERAL.sub(" ", text)))
    things = set(map(stem, spelled_out(things_in(text)))) - OPERATIONS
    periods = set(spelled_out(text)) - set(spelled_out(subject(text)))
    words: dict[str, Word] = {}
    for word in spelled_out(text):
        is_literal = word.isdigit() or word not in unquoted | periods
        if len(words) < MAX_WORDS:
            words.setdefault(stem(word), Word(word, stem(word) not in things and not is_literal, is_literal))
    words |= {stem(word): Word(word, stem(word) in OPERATIONS) for term in terms for word in term}
    for word, is_implied in (("year", YEAR.search(text)), ("date", mentions_date(text))):
        if is_implied:
            words.setdefault(word, Word(word, is_implied=True))
    return tuple(words.values()) or (Word(""),)


def _with_synonyms(words: tuple[Word, ...], text: str, thesaurus: Thesaurus) -> tuple[Word, ...]:
    """A word that has some names a thing, though it may be as vague as "make"."""
    synonyms, stored_as = look_up(text, thesaurus.synonyms), look_up(text, thesaurus.stored_as)
    found = ((word, synonyms.get(stem(word.text), ()), stored_as.get(stem(word.text), ())) for word in words)
    return tuple(
        replace(word, synonyms=same, stored_as=parts, is_operation=False) if same or parts else word
        for word, same, parts in found
    )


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
