"""An entry, and a question, as the words that they are matched by."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from governance.content import Content
from matching.embedders import Vectors
from matching.periods import YEAR
from matching.subjects import subject
from matching.thesaurus import Synonyms, look_up
from matching.words import Phrase, content_words, phrase, terms
from schema_recall.joins import TableRef

# What a word of a question counts for.
_INCIDENTAL = 0.2  # in a date, or in filler
_SYNONYM = 0.7


@dataclass(frozen=True, eq=False)
class Document:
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
    is_metric: bool = False  # it is asked for by name, and its key is one
    is_join: bool = False  # it only approves a join: it is cited there, and never searched for
    needs_tables: bool = False  # it is of no use without them
    has_outcomes: bool = False  # agents report whether it worked
    example_of: str = ""  # the question that its approved SQL answers

    @property
    def key(self) -> str:
        return self.content.key

    @property
    def is_helper(self) -> bool:
        """Tell whether it is a metric that is only there for others to build on."""
        return self.is_metric and self.content.importance == 1

    @property
    def gist(self) -> str:
        """What its vector is made from. Questions compare best with questions, free of SQL."""
        return self.example_of or self.text

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(content_words(self.text)))

    @cached_property
    def spellings(self) -> list[str]:
        """What people call it: its title, synonyms, the question that it answers, and a metric's key."""
        key = self.key if self.is_metric else ""
        return [name for name in (self.content.title, *self.content.synonyms, self.example_of, key) if name]

    @cached_property
    def names(self) -> dict[Phrase, frozenset[str]]:
        """Each spelling as words, with its search terms."""
        return {words: frozenset(terms(name)) for name in self.spellings if (words := phrase(name))}

    @cached_property
    def name_terms(self) -> frozenset[str]:
        return frozenset[str]().union(*self.names.values())

    @cached_property
    def term_counts(self) -> Counter[str]:
        return Counter(terms(self.text)) | Counter(self.name_terms)


@dataclass(frozen=True, eq=False)
class Query:
    text: str
    vector: Vectors | None = None
    synonyms: Synonyms = field(default_factory=dict)
    parts: tuple["Query", ...] = ()  # the caller's search terms, which the text ends with

    @cached_property
    def terms(self) -> frozenset[str]:
        """Its own, and their synonyms."""
        return frozenset(self.emphasis)

    @cached_property
    def own_terms(self) -> dict[str, float]:
        """What each counts for. "Revenue last month" is not about all that mentions a month."""
        about = {*terms(subject(self.text)), *YEAR.findall(self.text)}
        return {term: 1 if term in about else _INCIDENTAL for term in sorted(terms(self.text))}

    @cached_property
    def alternatives(self) -> dict[str, tuple[str, ...]]:
        """The synonyms of those of its own terms that have any."""
        return look_up(self.text, self.synonyms)

    @cached_property
    def emphasis(self) -> dict[str, float]:
        return {other: _SYNONYM for others in self.alternatives.values() for other in others} | self.own_terms

    @cached_property
    def _phrase(self) -> Phrase:
        return phrase(self.text)

    @cached_property
    def word_pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(zip(self._phrase, self._phrase[1:], strict=False))

    def spans(self, name: Phrase) -> list[tuple[int, int]]:
        """Where it has the name, word for word."""
        starts = (place for place, word in enumerate(self._phrase) if word == name[0])
        return [
            (start, start + len(name)) for start in starts if self._phrase[start : start + len(name)] == name
        ]
