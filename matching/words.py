"""Names and prose as words, in any script."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

_STOP_WORDS = """
    a about all also am among an and any are as at be been being both but by can could did do does doing each
    either every for from give had has have having he her here hers him his how i if in into is it its just
    me much many my no nor not of on only or our ours please s she should so some such t tell than
    that the their theirs them then there these they this those to too us very was we were what when where
    whether which while who whom whose why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_IRREGULAR_PLURALS = {
    "analyses": "analysis",
    "children": "child",
    "criteria": "criterion",
    "diagnoses": "diagnosis",
    "feet": "foot",
    "indices": "index",
    "matrices": "matrix",
    "men": "man",
    "people": "person",
    "shelves": "shelf",
    "statuses": "status",
    "women": "woman",
}

_PLURAL_OF_LETTERS = re.compile("[b-df-hj-np-tv-xz]{3,}(?<!s)s")  # "pdfs", which a stemmer leaves alone

# Scripts that put no space between words, or attach particles to them.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)

# Matches the shapes of characters (see `_shape`): "userIDs", "HTTPServer", "line2".
_WORD = re.compile(
    r"(?:Am*){2,}s(?![asm])|(?:Am*)+(?=Am*[as])|(?:Am*)?(?:[as]m*)+|(?:Am*)+|(?:xm*)+|(?:um*)+|9+"
)


Phrase = tuple[str, ...]


def split_name(name: str) -> list[str]:
    """The words of a name or sentence, in lower case: split at punctuation, capitals, digits and scripts."""
    return [word for written in unicodedata.normalize("NFKC", name).split() for word in _split(written)]


@lru_cache(maxsize=50_000)
def _split(text: str) -> tuple[str, ...]:
    shapes = "".join(map(_shape, text))
    return tuple(text[word.start() : word.end()].casefold() for word in _WORD.finditer(shapes))


def content_words(text: str) -> list[str]:
    """The words that carry meaning. Where a script has no spaces, each pair of characters is a word."""
    return [
        piece for word in split_name(text) if word not in STOP_WORDS for piece in _pairs_if_unspaced(word)
    ]


def terms(text: str) -> list[str]:
    """What a text is searched by: the stems of its content words, in order."""
    return [stem(word) for word in content_words(text)]


@lru_cache(maxsize=20_000)
def phrase(text: str) -> Phrase:
    """Every word's stem, in order. Where a script has no spaces, a name may start at any character."""
    return tuple(
        piece for word in split_name(text) for piece in (word if is_unspaced(word) else [stem(word)])
    )


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """One spelling for a lower-case word's plural, tenses and accents."""
    plain = _without_accents(word)
    if _PLURAL_OF_LETTERS.fullmatch(plain):
        return plain[:-1]
    # A stemmer keeps state, so threads cannot share one.
    stemmer = Stemmer.Stemmer("russian" if "а" <= plain[:1] <= "я" else "english", 0)
    return str(stemmer.stemWord(_IRREGULAR_PLURALS.get(plain, plain)))


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def _pairs_if_unspaced(word: str) -> list[str]:
    if len(word) <= 2 or not is_unspaced(word):
        return [word]
    return [word[start : start + 2] for start in range(len(word) - 1)]


def _without_accents(word: str) -> str:
    # Only the marks of Latin, Greek and Cyrillic: elsewhere a mark is a vowel.
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)))


@lru_cache(maxsize=10_000)
def _shape(character: str) -> str:
    """A: capital, a: small, s: the plural's s, x: no case, u: unspaced script, m: mark, 9: digit."""
    category = unicodedata.category(character)
    if category[0] == "L" and is_unspaced(character):
        return "u"
    if character == "s":
        return "s"
    by_category = {"Lu": "A", "Lt": "A", "Ll": "a", "Lo": "x", "Lm": "x", "Mn": "m", "Mc": "m", "Nd": "9"}
    return by_category.get(category, " ")
