"""A schema's own habits of naming, learned from its names.

With the tables `xycustomer (xycustid, xycustcountry)` and `xyorder (xyordid, xyordcustid)`, "xy" starts every
name and means nothing, while "cust" and "ord" stand for the tables whose columns they start. So the names
read as `customer (customer id, country)` and `order (order id, customer id)`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

from matching.spelling import is_common_word, is_english, is_known, name_words, pieces_of, split_run
from matching.words import split_name, stem

Words = tuple[str, ...]

_KEY_WORDS = frozenset({"id", "key", "no", "num", "nbr", "number", "code"})
_LONGEST_PREFIX = 12
_HABIT = 3  # names that share something, before it is more than chance
_SHORTEST_WORD = 3
_RUN_TOGETHER_SHARE = 0.2  # of a schema's names


class Naming:
    def __init__(self, tables: Mapping[str, Sequence[str]]) -> None:
        """`tables` has the names of each table's columns."""
        self._prefixes = _table_prefixes([_words(table) for table in tables])
        self._own: set[str] = set()
        self._endings: set[str] = set()
        self._short_for: dict[str, Words] = {}
        self._read: dict[str, Words] = {}
        self._tables = {table: self._after_prefix(_words(table)) for table in tables}
        self._columns = {table: self._split_columns(table, names) for table, names in tables.items()}
        self._learn_words()
        self._learn_abbreviations()

    def table(self, table: str) -> str:
        """Return a table's name as plain words, or as it is if nothing was learned about it."""
        return _respelled(table, self._split(self._tables[table]))

    def columns(self, table: str) -> dict[str, str]:
        """Return the same for each of its columns."""
        prefix, names = self._columns[table]
        own = self._split(self._tables[table])
        is_redundant = _abbreviates_name(prefix, own)

        def plain(words: Words) -> Words:
            is_own_key = {*_KEY_WORDS, *own[1:]}.issuperset(words[1:])
            if is_redundant and words[:1] == (prefix,) and not is_own_key:
                words = words[1:]
            return self._written_out(self._split(words))

        return {name: _respelled(name, plain(words)) for name, words in names.items()}

    def _after_prefix(self, words: Words) -> Words:
        """Split a table prefix off, or drop it if most tables have it."""
        for prefix, is_everywhere in self._prefixes.items():
            if (rest := _without(prefix, words)) and rest[0].isalpha():
                if is_everywhere:
                    return rest
                if is_english(rest[0]):
                    return prefix, *rest
        return words

    def _split_columns(self, table: str, names: Sequence[str]) -> tuple[str, dict[str, Words]]:
        """Return the prefix that most of the columns have, and their words with it split off."""
        columns = {name: _words(name) for name in names}
        for prefix, is_everywhere in self._prefixes.items():
            if _without(prefix, _words(table)):
                rests = {name: rest for name, words in columns.items() if (rest := _without(prefix, words))}
                if 2 * len({rest[0] for rest in rests.values()}) < len(columns):
                    rests = {
                        name: rest for name, rest in rests.items() if is_english(rest[0]) and len(rest[0]) > 2
                    }
                columns |= {name: rest if is_everywhere else (prefix, *rest) for name, rest in rests.items()}
                break
        prefix = _column_prefix(tuple(columns.values()), self._tables[table])
        return prefix, {
            name: (prefix, *rest) if prefix and (rest := _without(prefix, words)) else words
            for name, words in columns.items()
        }

    def _learn_words(self) -> None:
        """What stands alone in one name is looked for inside the others."""
        names = {*self._tables.values(), *(w for _, own in self._columns.values() for w in own.values())}
        read = [[piece for word in words for piece in pieces_of(word)] for words in names if words]
        self._own = {piece for pieces in read for piece in pieces if len(piece) >= _SHORTEST_WORD}
        self._own |= {word.removesuffix("s") for word in self._own if len(word) > _SHORTEST_WORD}
        unspaced = [words for words in names if len(words) == 1 and not is_known(words[0])]
        if self._prefixes or len(unspaced) >= _RUN_TOGETHER_SHARE * len(names):
            last = Counter(pieces[-1] for pieces in read if len(pieces) > 1)
            self._endings = {
                word
                for word, count in last.items()
                if count >= _HABIT and (len(word) > _SHORTEST_WORD or word in ("id", "key"))
            }

    def _learn_abbreviations(self) -> None:
        """A table is called by the prefix of its columns, and by the first letters of its name."""
        by_prefix, by_start = defaultdict[str, set[Words]](set), defaultdict[str, set[Words]](set)
        names = {table: tuple(filter(str.isalpha, self._split(w))) for table, w in self._tables.items()}
        for table, name in names.items():
            if _abbreviates_name(prefix := self._columns[table][0], name):
                by_prefix[prefix].add(name)
            if len(name) == 1:
                for length in range(_SHORTEST_WORD, len(name[0]) - 2):
                    if not is_common_word(name[0][:length]):
                        by_start[name[0][:length]].add(name)
        if self._spells_out_keys(names, by_start):
            by_start.clear()
        for table, name in names.items():  # one with no prefix of its own may be meant as well
            for short in (name[0][:length] for length in range(1, 5)) if name else ():
                if short in by_prefix and not self._columns[table][0]:
                    by_prefix[short].add(name)
        self._short_for = {
            short: min(meant, key=lambda name: (len(name), name))
            for short, meant in (by_start | by_prefix).items()
            if len({stem(name[0]) for name in meant}) == 1
        }
        self._own |= {short for short in self._short_for if short in by_prefix and len(short) > 1}
        self._read.clear()

    def _spells_out_keys(self, names: Mapping[str, Words], short: Collection[str]) -> bool:
        """Tell whether keys mostly name a table in full. Beside `author_id`, `auth_id` is something else."""
        whole = {stem(name[-1]) for name in names.values() if name}
        columns = {self._split(words) for _, own in self._columns.values() for words in own.values()}
        things = {words[-2] for words in columns if len(words) > 1 and words[-1] in _KEY_WORDS}
        return sum(stem(thing) in whole for thing in things) > sum(thing in short for thing in things)

    def _split(self, words: Words) -> Words:
        for word in words:
            if word not in self._read:
                self._read[word] = self._split_word(word)
        return tuple(piece for word in words for piece in self._read[word])

    def _split_word(self, word: str) -> Words:
        if is_known(word) or not word.isalpha() or word in self._short_for:
            return (word,)
        for key in _KEY_WORDS:
            if word.endswith(key) and word.removesuffix(key) in self._short_for:
                return word.removesuffix(key), key
        if len(pieces := split_run(word, self._own)) > 1 or word.endswith(("uuid", "guid")):
            return pieces
        for start in range(2, len(word) - 1):
            if word[start:] in self._endings:
                return *self._split((word[:start],)), word[start:]
        return pieces

    def _written_out(self, words: Words) -> Words:
        """Write out the short name of a table where a key word follows it."""
        if len(words) > 1 and words[-1] in _KEY_WORDS and words[-2] in self._short_for:
            return *words[:-2], *self._short_for[words[-2]], words[-1]
        return words


@lru_cache(maxsize=50_000)
def _words(name: str) -> Words:
    return tuple(split_name(name))


def _respelled(name: str, words: Words) -> str:
    text = "_".join(words)
    return name if words == _words(name) or name_words(text) == name_words(name) else text


def _without(prefix: str, words: Words) -> Words:
    """Return the words after a prefix, or none if they lack it."""
    if not (words and words[0].startswith(prefix)):
        return ()
    if words[0] == prefix:
        return words[1:]
    rest = words[0].removeprefix(prefix)
    return (rest, *words[1:]) if len(prefix) in _breaks(words[0]) else ()


@lru_cache(maxsize=50_000)
def _breaks(word: str) -> Sequence[int]:
    """Return where a prefix may end: anywhere in a word that is not English, or between its words."""
    if is_english(word):
        return tuple(accumulate(map(len, pieces_of(word)[:-1])))
    return range(1, min(len(word) - 1, _LONGEST_PREFIX + 1))


def _readable_after(names: Collection[Words]) -> Counter[str]:
    """Count, for each beginning, the names that have a break after it or are English from there on.

    A word that starts many names counts once toward its own beginnings, or "moira" would be "mo" and "ira".
    """
    firsts = {stem(words[0]): words[0] for words in names if words}
    inside = Counter(prefix for word in firsts.values() for prefix in _beginnings(word))
    return inside + Counter(words[0] for words in names if len(words) > 1 and words[0].isalpha())


@lru_cache(maxsize=50_000)
def _beginnings(word: str) -> Words:
    rests = {word[:length]: word[length:] for length in _breaks(word)}
    return tuple(
        each for each, rest in rests.items() if rest in _KEY_WORDS or (rest[2:] and is_english(rest))
    )


def _table_prefixes(names: Collection[Words]) -> dict[str, bool]:
    """Return the prefixes that are no words, the commonest first, and whether most tables have each."""
    unreadable = [words for words in names if words and not (is_english(words[0]) and len(words[0]) > 2)]
    firsts = Counter(words[0][:length] for words in unreadable for length in range(1, len(words[0]) + 1))
    prefixes: dict[str, bool] = {}
    for prefix, count in sorted(_readable_after(unreadable).items(), key=lambda pair: (-pair[1], pair[0])):
        is_habit = count >= _HABIT and 2 * count >= firsts[prefix]
        if is_habit and not any(prefix.startswith(other) or other.startswith(prefix) for other in prefixes):
            prefixes[prefix] = 2 * firsts[prefix] > len(names)
    return prefixes


@lru_cache(maxsize=5_000)
def _column_prefix(names: tuple[Words, ...], table: Words) -> str:
    counts = _readable_after(names)
    name = tuple(piece for word in table for piece in pieces_of(word))

    def is_habit(prefix: str) -> bool:
        is_usual = 2 * sum(bool(_without(prefix, words)) for words in names) > len(names)
        return is_usual and (counts[prefix] >= _HABIT or _abbreviates_name(prefix, name))

    habits = [prefix for prefix, count in counts.items() if count > 1 and is_habit(prefix)]
    return max(habits, key=lambda prefix: (counts[prefix], -len(prefix)), default="")


def _abbreviates_name(short: str, name: Words) -> bool:
    """Tell whether it is some of the name's letters, from the first on, and less than its words."""
    letters = iter(whole := "".join(name))
    is_shorter = stem(short) not in (stem(whole), *map(stem, name)) if short else False
    return is_shorter and short[:1] == whole[:1] and all(letter in letters for letter in short)
