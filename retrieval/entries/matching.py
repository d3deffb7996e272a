"""How well each entry matches a question: one cheap pass over all, then a close look at the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from matching.embedders import Vectors
from matching.words import Phrase
from retrieval.entries.documents import Document, Query
from retrieval.entries.index import EntryIndex
from schema_recall.ranking.arrays import Features, Floats, Integers, best

CANDIDATES = 50
_SOURCE_VOTERS = 15
_SAME_MEANING = 0.6  # a cosine
_FEW = 30  # an entry is no likelier for having fewer rivals than this
_TERSE = 8  # distinct terms


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    document: Document
    probability: float  # that the question needs it
    signals: Mapping[str, float]  # in log-odds
    named: bool
    leads_term: bool


@dataclass(frozen=True)
class EntryMatches:
    """The candidates. Each array but `nearness` has a value for each."""

    documents: Sequence[Document]
    signals: Features  # before weighting
    named: NDArray[np.bool_]  # the question says its title or a synonym, and not just inside a longer name
    leads_term: NDArray[np.bool_]  # it is the best entry for one of the caller's search terms
    name_shares: Floats  # of its best name, the part that the question has
    question_shares: Floats  # of the question, the part that it has
    cosines: Floats  # 0 without a vector
    nearness: Floats  # a rough score for every document of the index
    term_coverage: tuple[float, ...]  # of each of the caller's search terms


@dataclass(frozen=True)
class _FirstPass:
    """These cheap scores have a value for every document."""

    cosines: Vectors
    bm25: Vectors  # relative to the best
    name_shares: Vectors

    @property
    def nearness(self) -> Floats:
        return self.cosines + (self.bm25 + self.name_shares) / 2


def match_entries(query: Query, entries: EntryIndex) -> EntryMatches:
    if not entries.documents:
        nothing, none = np.zeros(0, np.float32), np.zeros(0, bool)
        return EntryMatches((), {}, none, none, nothing, nothing, nothing, nothing, (0,) * len(query.parts))
    whole, parts = _first_pass(query, entries), [_first_pass(term, entries) for term in query.parts]
    has_vector = entries.embedded & (query.vector is not None)
    # An entry without a vector yet is not held back for it: its words stand in.
    meanings = np.where(has_vector, whole.cosines, 0.25 * whole.bm25 + 0.35 * whole.name_shares)
    scores = (whole.nearness - whole.cosines + meanings) * entries.searchable
    agreement = _source_agreement(scores, entries)
    leaders = [row for part in parts for row in _leader(part, entries)]
    top = _best_rows(np.where(scores > 0, scores + agreement, 0), CANDIDATES)
    rows = np.array(list(dict.fromkeys((*top.tolist(), *leaders))), np.intp)

    documents = [entries.documents[row] for row in rows.tolist()]
    name_shares, cosines, leads_term = whole.name_shares[rows], whole.cosines[rows], np.isin(rows, leaders)
    shared, in_names = _shared_terms(query, rows, documents, entries)
    overlaps = np.array([entries.rarity((term,)) for term in query.emphasis]) @ (shared > 0)
    asked = sum(weight * entries.rarity((term,)) for term, weight in query.own_terms.items())
    question_shares = np.minimum(overlaps / (asked or 1), 1)
    fits = overlaps / list(map(entries.weight, rows.tolist())) + (name_shares + meanings[rows]) / 2
    said = _names_said(query, documents)
    named = np.array([not said.isdisjoint(document.names) for document in documents], bool)
    signals = {
        "bias": np.ones(len(rows)),
        "rivals": np.full(len(rows), np.log(max(len(entries.documents), _FEW))),
        "meaning": meanings[rows],
        "question": question_shares,
        **_name_signals(query, documents, entries),
        "detail": np.log1p((shared * ~in_names).sum(axis=0)),
        "lead": _leads(shared, fits + agreement[rows]),
        "source": agreement[rows],
        "name": named,
    }
    coverage = tuple(_coverage(term, part, entries) for term, part in zip(query.parts, parts, strict=True))
    return EntryMatches(
        documents, signals, named, leads_term, name_shares, question_shares, cosines, whole.nearness, coverage
    )


def rough_scores(query: Query, entries: EntryIndex) -> Floats:
    """Return a score for every document."""
    return _first_pass(query, entries).nearness


def term_coverage(term: Query, entries: EntryIndex) -> float:
    """Return the largest share of a search term's words, or of their synonyms, that one document has."""
    return _coverage(term, _first_pass(term, entries), entries) if entries.documents else 0


def _first_pass(query: Query, entries: EntryIndex) -> _FirstPass:
    cosines, bm25, name_shares = np.zeros((3, len(entries.documents)), np.float32)
    if query.vector is not None and entries.embedded.any():
        cosines = entries.vectors @ query.vector
    for term, emphasis in query.emphasis.items():
        if posting := entries.posting(term):
            bm25[posting.rows] += emphasis * posting.bm25
            name_shares[posting.rows] += posting.share_of_name
    return _FirstPass(cosines, bm25 / (bm25.max(initial=0) or 1), np.minimum(name_shares, 1))


def _coverage(term: Query, scores: _FirstPass, entries: EntryIndex) -> float:
    if scores.cosines.max() >= _SAME_MEANING:
        return 1
    shares = np.zeros(len(entries.documents))
    for word in term.own_terms:
        found = np.zeros(len(entries.documents))
        for each in (*term.alternatives.get(word, ()), word):
            found[entries.rows_with(each)] = term.emphasis[each]
        shares += found * entries.rarity((word,))
    whole = sum(weight * entries.rarity((word,)) for word, weight in term.own_terms.items())
    return float(shares.max()) / (whole or 1)


def _leader(term: _FirstPass, entries: EntryIndex) -> list[int]:
    """Return the best row for a search term, if it is good enough to stand for it."""
    fits = (term.cosines + term.name_shares / 3) * entries.searchable
    return [int(fits.argmax())] if fits.max() >= _SAME_MEANING else []


def _shared_terms(
    query: Query, rows: Integers, documents: Sequence[Document], entries: EntryIndex
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return what each of the question's terms counts for in each candidate, and whether a name has it."""
    slots = np.full(len(entries.documents), len(rows))  # the others share a last column, which is cut off
    slots[rows] = np.arange(len(rows))
    shared = np.zeros((len(query.emphasis), len(rows) + 1), np.float32)
    in_names = np.zeros(shared.shape, bool)
    for place, (term, emphasis) in enumerate(query.emphasis.items()):
        if posting := entries.posting(term):
            columns = slots[posting.rows]
            shared[place, columns] = emphasis * entries.rarity((term,))
            in_names[place, columns] = posting.share_of_name > 0
    # In a long text, a word outside the names says little about its subject.
    in_body = [_TERSE / max(_TERSE, len(document.term_counts)) for document in documents]
    return shared[:, :-1] * np.where(in_names[:, :-1], 1, in_body), in_names[:, :-1]


def _names_said(query: Query, documents: Sequence[Document]) -> set[Phrase]:
    """Saying "net revenue" does not name an entry called "revenue", if another is called "net revenue"."""
    spans = {
        name: query.spans(name)
        for document in documents
        for name, terms in document.names.items()
        if terms and terms <= query.terms
    }
    every = {span for found in spans.values() for span in found}
    widest = {
        one
        for one in every
        if not any(one != other and other[0] <= one[0] and one[1] <= other[1] for other in every)
    }
    return {name for name, found in spans.items() if not widest.isdisjoint(found)}


def _source_agreement(scores: Floats, entries: EntryIndex) -> Floats:
    """Return each document's source's share of the best matches. One without a source agrees with any."""
    voters = _best_rows(scores, _SOURCE_VOTERS)
    sources = entries.source_numbers
    votes = np.bincount(sources[voters], np.exp(3 * scores[voters]), sources.max() + 1)
    votes[0] = 0
    shares: Floats = votes / (votes.sum() or 1)
    shares[0] = shares.max() or 1
    return shares[sources]


def _best_rows(scores: Floats, count: int) -> Integers:
    rows = best(scores, count)
    return rows[scores[rows] > 0]


def _leads(shared: Floats, fits: Floats) -> Floats:
    """Return how near each document is to being the best one for some rare word of the question.

    A question that uses three terms needs three definitions, not ten variants of its most striking one.
    """
    leaders = np.where(shared > 0, fits, 0).max(axis=1, initial=0, keepdims=True)
    leads: Floats = (np.exp(4 * np.minimum(fits - leaders, 0)) * shared).max(axis=0, initial=0)
    return leads


def _name_signals(query: Query, documents: Sequence[Document], entries: EntryIndex) -> Features:
    """Return the signals of whichever of each document's names the question comes closest to."""

    def signals(name: Phrase, terms: frozenset[str]) -> tuple[float, int]:
        return entries.rarity(terms - query.terms), len(query.word_pairs.intersection(pairwise(name)))

    def distance(found: tuple[float, int]) -> float:
        return (1 + found[0]) / (1 + found[1])

    closest = [min(starmap(signals, each.names.items()), key=distance, default=(0, 0)) for each in documents]
    missed, pairs = np.log1p(np.array(closest, np.float32).reshape(-1, 2).T)
    return {"name_missed": missed, "word_pairs": pairs}
