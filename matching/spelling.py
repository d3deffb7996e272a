"""How people shorten words, and run them together, in names."""

import math
import re
from collections.abc import Container
from functools import cache, lru_cache

from matching.tokens import default_tokenizer
from matching.words import content_words, split_name, stem

# Only those with one usual meaning. Others are recognised by their letters: see `abbreviates`.
_ABBREVIATION_PAIRS = """
    abbr:abbreviation acct:account addr:address adj:adjustment amt:amount appt:appointment attr:attribute
    avg:average bal:balance bldg:building ccy:currency cd:code cnt:count ctry:country
    cust:customer dept:department desc:description descr:description dob:birth_date dt:date emp:employee
    fname:first_name freq:frequency fy:fiscal_year govt:government grp:group hist:history img:image
    lat:latitude lname:last_name lng:longitude loc:location lon:longitude lvl:level mfr:manufacturer
    mgmt:management mgr:manager mkt:market msg:message mth:month nbr:number nm:name num:number
    org:organization pct:percent pmt:payment prev:previous qtr:quarter qty:quantity seq:sequence src:source
    svc:service tel:telephone tot:total ts:timestamp txn:transaction usr:user whs:warehouse wk:week yr:year
"""
_ABBREVIATIONS = dict(pair.split(":") for pair in _ABBREVIATION_PAIRS.split())
# Common in warehouses, and missing from the lexicon.
_DATA_WORDS = """
    billing checkout churn coupon invoice ledger login payable payroll receivable refund renewal reseller
    shipment signup subscriber subtotal supplier timestamp vendor voucher
"""
_ENDINGS = re.compile("able|age|ally|ance|ant|ate|ent|est|ful|ing|ion|ise|ish|ism|ist|ity|ive|less|ness|ship")
_SHORT_PIECES = frozenset({"id", "no", "of", "is", "by", "at", "to"})
_LONGEST_RUN = 40
_PIECE_COST = 4.0


def spelled_out(text: str) -> list[str]:
    """Content words, with `custorderqty` as customer, order, quantity."""
    return [word for written in content_words(text) for word in _spell_out(written)]


@lru_cache(maxsize=50_000)
def name_words(name: str) -> tuple[str, ...]:
    """The same for a name, which may be nothing but stop words: `from`, `to`."""
    return tuple(spelled_out(name) or split_name(name))


def pieces_of(name: str) -> list[str]:
    """Every word of a name, as it is written: `billofmaterials` is bill, of, materials."""
    return [piece for word in split_name(name) for piece in _pieces(word)]


def is_english(word: str) -> bool:
    """Whether it is a known word or abbreviation, or several run together."""
    return is_known(word) or len(_pieces(word)) > 1


def abbreviates(short: str, word: str) -> bool:
    """Whether `short` could stand for `word`: its beginning (prod), or its consonants (prdct)."""
    if not 3 <= len(short) < len(word) or short[0] != word[0]:
        return False
    if word.startswith(short):
        return True
    letters = iter(word)
    dropped_vowels = sum(letter in "aeiou" for letter in short[1:]) <= (len(short) > 4)
    return dropped_vowels and 3 * len(short) >= len(word) and all(letter in letters for letter in short)


def is_common_word(word: str) -> bool:
    """Whether it is an English word that is unlikely to be short for another."""
    rank = word_ranks().get(word) or word_ranks().get(word.removesuffix("s"))
    return rank is not None and (len(word) > 4 or rank < 6_000)


@lru_cache(maxsize=50_000)
def _spell_out(word: str) -> tuple[str, ...]:
    return tuple(
        full for piece in _pieces(word) for full in content_words(_ABBREVIATIONS.get(piece, piece))
    ) or (word,)


def is_known(word: str) -> bool:
    return word in _ABBREVIATIONS or word in word_ranks() or stem(word) in _stems()


@lru_cache(maxsize=50_000)
def _pieces(word: str) -> tuple[str, ...]:
    return split_run(word)


def split_run(word: str, own: Container[str] = ()) -> tuple[str, ...]:
    """Return the likeliest way to read an unknown word as English ones, and a schema's `own`."""
    if is_known(word) or not (5 <= len(word) <= _LONGEST_RUN and word.isascii() and word.isalpha()):
        return (word,)
    best: dict[int, tuple[float, tuple[str, ...]]] = {0: (0.0, ())}
    for end in range(2, len(word) + 1):
        readings = [
            (cost + extra, (*pieces, piece))
            for start, (cost, pieces) in best.items()
            if (piece := word[start:end]) != word
            and (extra := _cost(piece, own)) is not None
            and not (start and _ENDINGS.fullmatch(piece))
        ]
        if readings:
            best[end] = min(readings)
    pieces = best.get(len(word), (0.0, ()))[1]
    # Almost any string can be cut into short words.
    guessed = [piece for piece in pieces if piece not in own]
    is_likely = sum(map(len, guessed)) >= 3.5 * len(guessed) - 2 * (guessed[-1:] == ["id"])
    return pieces if pieces and (is_likely or len(word) >= 3.5 * len(pieces)) else (word,)


def _cost(piece: str, own: Container[str]) -> float | None:
    if piece in own or piece in _SHORT_PIECES or (len(piece) > 2 and piece in _ABBREVIATIONS):
        return _PIECE_COST + math.log(1_000)
    rank = word_ranks().get(piece) or (len(piece) > 4 and word_ranks().get(piece.removesuffix("s")))
    if not rank or rank > {1: 0, 2: 0, 3: 3_500, 4: 12_000}.get(len(piece), rank):
        return None
    return _PIECE_COST + math.log(rank)


@cache
def word_ranks() -> dict[str, int]:
    """An English lexicon for free: the tokenizer numbers its whole words from the most frequent on."""
    vocabulary = default_tokenizer().get_vocab()
    words = (word for word in vocabulary if len(word) > 1 and word.isascii() and word.isalpha())
    ranks = {word: rank for rank, word in enumerate(sorted(words, key=vocabulary.__getitem__), start=1)}
    return dict.fromkeys(_DATA_WORDS.split(), len(ranks) // 2) | ranks


@cache
def _stems() -> frozenset[str]:
    return frozenset(map(stem, word_ranks()))
