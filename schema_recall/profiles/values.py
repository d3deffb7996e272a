"""Stored values, found by their words. A sync builds the index; a request only loads it."""

import io
import json
import math
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from matching.spelling import is_english
from matching.words import STOP_WORDS, is_unspaced
from sql_analysis import ColumnName
from sql_analysis.catalog import TableName

MAX_WORDS = 40  # of one search

_LEGAL_FORMS = frozenset({"ag", "bv", "co", "corp", "gmbh", "inc", "limited", "llc", "ltd", "plc", "sa"})
_POSSESSIVE = re.compile(r"['’]s\b")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "'": "", "’": ""})
_MOST_CONSIDERED = 200
_MOST_MENTIONS = 6
_MOST_WITH_A_NAME = 50  # a word in more values than this names none of them


class FoundValue(NamedTuple):
    column: ColumnName
    value: str
    score: float  # from 0 to 1


def words_of(text: str) -> list[str]:
    """Without case or accents. Where a script has no spaces, each pair of characters is a word."""
    letters = unicodedata.normalize("NFKD", _POSSESSIVE.sub("", text.casefold()).translate(_PLAIN_LETTERS))
    bare = unicodedata.normalize("NFC", "".join(each for each in letters if not "\u0300" <= each <= "\u036f"))
    runs = (
        "".join(run)
        for is_word, run in groupby(bare, lambda each: unicodedata.category(each)[0] in "LMN")
        if is_word
    )
    return [
        piece
        for run in runs
        for piece in ([run[n : n + 2] for n in range(max(1, len(run) - 1))] if is_unspaced(run) else [run])
    ]


@dataclass(frozen=True, eq=False)
class ValueIndex:
    columns: Sequence[ColumnName]
    values: Sequence[str]
    owners: NDArray[np.int32]  # each value's column
    words: Sequence[str]  # sorted
    starts: NDArray[np.int32]  # where each word's values begin in `postings`
    postings: NDArray[np.int32]

    @classmethod
    def of(cls, by_column: Mapping[ColumnName, Sequence[str]]) -> Self:
        columns = sorted(by_column)
        values = [value for column in columns for value in by_column[column]]
        owners = np.repeat(
            np.arange(len(columns), dtype=np.int32), [len(by_column[each]) for each in columns]
        )
        having = defaultdict(list)
        for number, value in enumerate(values):
            for word in set(words_of(value)):
                having[word].append(number)
        words = sorted(having)
        starts = np.cumsum([0, *(len(having[word]) for word in words)], dtype=np.int32)
        postings = np.array([number for word in words for number in having[word]], np.int32)
        return cls(columns, values, owners, words, starts, postings)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        with np.load(io.BytesIO(stored)) as arrays:
            columns, values, words = json.loads(arrays["texts"].tobytes())
            names = [ColumnName(TableName(*table), column) for table, column in columns]
            return cls(names, values, arrays["owners"], words, arrays["starts"], arrays["postings"])

    def to_bytes(self) -> bytes:
        texts = np.frombuffer(json.dumps([self.columns, self.values, self.words]).encode(), np.uint8)
        file = io.BytesIO()
        np.savez(file, texts=texts, owners=self.owners, starts=self.starts, postings=self.postings)
        return file.getvalue()

    def by_column(self) -> dict[ColumnName, list[str]]:
        found: dict[ColumnName, list[str]] = {column: [] for column in self.columns}
        for owner, value in zip(self.owners.tolist(), self.values, strict=True):
            found[self.columns[owner]].append(value)
        return found

    def only(self, tables: Container[TableName]) -> Self:
        """Return the index of these tables' values, in which no other value affects a match or a score."""
        has_column = np.array([column.table in tables for column in self.columns], bool)
        has_value = has_column[self.owners]
        has_posting = has_value[self.postings]
        starts = np.concatenate([[0], np.cumsum(has_posting)])[self.starts]
        return type(self)(
            list(compress(self.columns, has_column)),
            list(compress(self.values, has_value)),
            np.cumsum(has_column, dtype=np.int32)[self.owners[has_value]] - 1,
            list(compress(self.words, np.diff(starts))),
            np.unique(starts).astype(np.int32),
            np.cumsum(has_value, dtype=np.int32)[self.postings[has_posting]] - 1,
        )

    def search(self, text: str) -> list[FoundValue]:
        """Best first. Most of the text's words must be in a value, as they are, begun or mistyped."""
        words = list(dict.fromkeys(words_of(text)))[:MAX_WORDS]
        covered = np.zeros(len(self.values), np.float32)
        for word in words:
            nearness = np.zeros(len(self.values), np.float32)
            for place, near in sorted(self._near(word), key=lambda pair: pair[1]):
                nearness[self._having(place)] = near
            covered += nearness / len(words)
        likely = np.argsort(-covered, kind="stable")[: 10 * _MOST_CONSIDERED]
        whole = " ".join(words)
        found = (
            self._found(
                n, 0.7 * float(covered[n]) + 0.003 * fuzz.ratio(whole, " ".join(words_of(self.values[n])))
            )
            for n in likely[covered[likely] > 0.4].tolist()
        )
        return sorted(found, key=lambda each: -each.score)

    def mentioned_in(self, text: str) -> list[FoundValue]:
        """The values that a question names: nearly whole, or by a word that is no ordinary one."""
        said = [word for word in words_of(text) if word not in STOP_WORDS][:MAX_WORDS]
        capitalised = {
            word
            for each in text.split()[1:]
            if each.lstrip("\"'“‘(")[:1].isupper()
            for word in words_of(each)
        }
        places = {word: place for word in said if (place := self._place(word)) is not None}
        if not places:
            return []
        numbers = np.concatenate([self._having(place) for place in places.values()])
        weights = np.concatenate([np.full(len(self._having(p)), self._rarity(p)) for p in places.values()])
        distinct, slots = np.unique(numbers, return_inverse=True)
        totals = np.bincount(slots, weights)
        names = {
            word
            for word, place in places.items()
            if len(word) > 3
            and word.isalpha()
            and not is_english(word)
            and len(self._having(place)) <= _MOST_WITH_A_NAME
        }
        likely = distinct[np.argsort(-totals, kind="stable")[:_MOST_CONSIDERED]].tolist()
        return _best_mentions(self._mention(number, places, names, capitalised) for number in likely)

    def _mention(
        self, number: int, said: Mapping[str, int], names: set[str], capitalised: set[str]
    ) -> tuple[FoundValue, frozenset[str]]:
        """With the question's words that it accounts for, which are none if it is not meant."""
        own = set(words_of(self.values[number])) - STOP_WORDS
        own = own - _LEGAL_FORMS or own
        matched = frozenset(own & said.keys())
        share = len(matched) / max(1, len(own))
        is_told_apart = len(matched) > 1 or any(
            word in capitalised and not word.isdigit() for word in matched
        )
        is_meant = matched & names or (is_told_apart and share > 0.6)
        return self._found(number, share), matched if is_meant else frozenset()

    def _found(self, number: int, score: float) -> FoundValue:
        return FoundValue(self.columns[self.owners[number]], self.values[number], round(score, 3))

    def _place(self, word: str) -> int | None:
        place = bisect_left(self.words, word)
        return place if place < len(self.words) and self.words[place] == word else None

    def _having(self, place: int) -> NDArray[np.int32]:
        return self.postings[self.starts[place] : self.starts[place + 1]]

    def _rarity(self, place: int) -> float:
        return math.log(1 + len(self.values) / len(self._having(place)))

    def _near(self, word: str) -> Iterable[tuple[int, float]]:
        first = bisect_left(self.words, word)
        for place in range(first, min(first + _MOST_CONSIDERED, len(self.words))):
            if self.words[place] == word or (len(word) > 2 and self.words[place].startswith(word)):
                yield place, 1.0 if self.words[place] == word else 0.8
        if len(word) > 3 and not word.isdigit():
            typos = 1 if len(word) < 8 else 2
            for _, edits, place in process.extract(
                word, self.words, scorer=OSA.distance, score_cutoff=typos, limit=50
            ):
                yield place, 1 - 0.2 * edits


def _best_mentions(mentions: Iterable[tuple[FoundValue, frozenset[str]]]) -> list[FoundValue]:
    """A value gives way to one that accounts for more of the same words, or that is named whole."""
    meant = sorted((each for each in mentions if each[1]), key=lambda each: (-len(each[1]), -each[0].score))
    kept: list[tuple[FoundValue, frozenset[str]]] = []
    for found, words in meant:
        if not any(
            words < others or (words == others and best.score == 1 > found.score) for best, others in kept
        ):
            kept.append((found, words))
    return [found for found, _ in kept[:_MOST_MENTIONS]]
