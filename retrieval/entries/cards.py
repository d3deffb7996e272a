"""An entry, and a question, as the words that they are matched by."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from governance.content import Content
from matching.embedders import Vectors
from matching.words import is_unspaced, split_name, stem, terms
from schema_recall.joins import TableRef

Phrase = tuple[str, ...]


def phrase(text: str) -> Phrase:
    """Every word's stem, in order. Where a script has no spaces, a name may start at any character."""
    return tuple(
        piece for word in split_name(text) for piece in (word if is_unspaced(word) else [stem(word)])
    )


@dataclass(frozen=True, eq=False)
class Card:
    """What is needed of one revision to rank it. Like the revision, it never changes."""

    revision_id: UUID
    entry_id: UUID
    content: Content
    text: str  # title, synonyms and all else that is searched
    version: int = 1
    tables: frozenset[TableRef] = frozenset()
    governs: frozenset[TableRef] = frozenset()  # it is a rule on these, and comes along with them
    builds_on: tuple[str, ...] = ()
    corrects: tuple[str, ...] = ()
    is_definition: bool = False  # it says what its names mean
    example_of: str = ""  # the question that its approved SQL answers

    @property
    def key(self) -> str:
        return self.content.key

    @property
    def gist(self) -> str:
        """What its vector is made from. Questions compare best with questions, free of SQL."""
        return self.example_of or self.text

    @cached_property
    def names(self) -> dict[Phrase, frozenset[str]]:
        """The title, each synonym and a metric's key, each with its search terms."""
        spellings = [self.content.title, *self.content.synonyms]
        if self.content.kind == "metric":
            spellings.append(self.key)
        return {words: frozenset(terms(name)) for name in spellings if (words := phrase(name))}

    @cached_property
    def term_counts(self) -> Counter[str]:
        return Counter(terms(self.text)) | Counter(frozenset[str]().union(*self.names.values()))


@dataclass(frozen=True, eq=False)
class Query:
    text: str
    vector: Vectors | None = None

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def _phrase(self) -> Phrase:
        return phrase(self.text)

    @cached_property
    def word_pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(zip(self._phrase, self._phrase[1:], strict=False))

    @cached_property
    def _spaced(self) -> str:
        return f" {' '.join(self._phrase)} "

    def says(self, name: Phrase) -> bool:
        return f" {' '.join(name)} " in self._spaced
