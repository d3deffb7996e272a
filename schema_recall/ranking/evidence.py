"""A close look at the shortlist: what speaks for each table, for each pair, and for covering each word."""

from dataclasses import dataclass

import numpy as np

from schema_recall.ranking.arrays import Features, Floats, Integers, Records, maxima
from schema_recall.ranking.kinship import kinship_among
from schema_recall.ranking.phrases import PhraseKind
from schema_recall.ranking.postings import KIND_WEIGHTS, width_discounts
from schema_recall.ranking.question import Question
from schema_recall.ranking.schema_index import SchemaIndex
from schema_recall.ranking.shortlist import Shortlist
from schema_recall.ranking.vocabulary import Matches

# What a word is worth when the question has none of its phrase's other words.
_WEIGHT_ALONE = np.array(
    [{PhraseKind.TEXT: 1, PhraseKind.VALUE: 0.1}.get(kind, 0.4) for kind in PhraseKind], np.float32
)
_MAX_DEGREE, _MAX_SCHEMA_SIZE = 30, 100  # the weights were fitted on nothing larger


@dataclass(frozen=True)
class PhraseMatches:
    """The shortlisted tables' phrases that match any word of the question."""

    owners: Integers  # positions in the shortlist
    phrases: Records
    matched: Floats  # hits by question words
    strengths: Floats  # the same, but less where the rest of the phrase does not match
    covered: Floats  # how much of each phrase the question has


@dataclass(frozen=True)
class TableEvidence:
    tables: Features  # each by table
    pairs: Features  # each by table and table; a set counts the pairs of its best spanning tree
    covers: Features  # each by table and word; a set counts its best table for each word
    words: Features  # each by word: the ways in which a word can matter
    importance: Floats  # of each word; adds up to 1
    in_schema: Floats  # by table and word: the best match in the table's schema
    nearest_vote: float
    hits: PhraseMatches


def gather_evidence(question: Question, index: SchemaIndex, listed: Shortlist) -> TableEvidence:
    hits = _hits(listed.tables, listed.matches, index)
    votes = listed.poll.chosen(listed.tables)
    pairs = _pair_features(index, listed, votes)
    covers = _covers(question, index, listed, hits, votes)
    words = covers["anywhere"] @ listed.importance
    is_name = hits.phrases["kind"] == PhraseKind.NAME
    tables = {
        "vector": listed.cosines,
        "words": words,
        "name": maxima(hits.owners, hits.covered * is_name, len(listed.tables)),
        "schema_size": np.log(np.minimum(listed.schema_sizes, _MAX_SCHEMA_SIZE)),
        # Popularity counts only among the tables that match about as well as the best.
        "use": index.facts["use"][listed.tables] * (words / max(words.max(), 1e-6)) ** 4,
        "votes": np.sqrt(listed.poll.shares @ votes),
    }
    nearest_vote = float(listed.poll.similarity.max(initial=0))
    return TableEvidence(
        tables,
        pairs,
        covers,
        _word_features(question, listed),
        listed.importance,
        listed.schema_words,
        nearest_vote,
        hits,
    )


def _hits(tables: Integers, matches: Matches, index: SchemaIndex) -> PhraseMatches:
    owners, phrases = index.phrases.of(tables)
    # Row 0 is for words that match nothing. The extra slot is the one that NO_WORD, -1, points at.
    slots = np.zeros(len(index.vocabulary.words) + 1, np.int32)
    slots[matches.words] = np.arange(1, len(matches.words) + 1)
    strengths = np.vstack([np.zeros((1, matches.strengths.shape[1]), np.float32), matches.strengths])
    rows = slots.take(phrases["words"].T)
    hit = np.flatnonzero(rows.any(axis=0))
    hit = hit[np.lexsort((phrases["column"][hit], owners[hit]))]
    owners, phrases, rows = owners[hit], phrases.take(hit), rows[:, hit]
    covered = strengths.max(axis=1).take(rows).sum(axis=0) / phrases["length"]
    alone = _WEIGHT_ALONE[phrases["kind"]]
    matched = strengths.take(rows, axis=0).max(axis=0)
    weights = (alone + (1 - alone) * covered) * width_discounts(phrases, index.facts["width"])
    return PhraseMatches(owners, phrases, matched, matched * weights[:, None], covered)


def _covers(
    question: Question, index: SchemaIndex, listed: Shortlist, hits: PhraseMatches, votes: Floats
) -> Features:
    count = len(listed.tables)
    kinds = hits.phrases["kind"]

    def cover(weights: Floats) -> Floats:
        counted = weights.nonzero()[0]
        return maxima(hits.owners[counted], hits.strengths[counted] * weights[counted, None], count)

    topic = np.zeros((count, len(question.words)), np.float32)
    if question.word_vectors is not None:
        topic = np.maximum(index.table_vectors[listed.tables] @ question.word_vectors.T, 0)
    voices = listed.poll.shares + 0.02
    return {
        "anywhere": cover(KIND_WEIGHTS[kinds]),
        "name": cover(kinds == PhraseKind.NAME),
        "value": cover(kinds == PhraseKind.VALUE),
        "topic": topic,
        "used": cover(np.sqrt(hits.phrases["use"])),
        # Of the approved queries with this word, the share that use this table.
        "voted": (votes.T * voices) @ listed.poll.words / (voices @ listed.poll.words + 0.05),
    }


def _word_features(question: Question, listed: Shortlist) -> Features:
    plain, operation, literal, implied = np.array(
        [(word.is_plain, word.is_operation, word.is_literal, word.is_implied) for word in question.words],
        np.float32,
    ).T
    features = {
        "any": plain,
        "rare": listed.rarity * plain,
        "literal": listed.rarity * literal,
        "operation": listed.rarity * operation,
        "implied": implied,
    }
    # Each word of a long question says less, but the whole says more.
    scale = 1 / np.sqrt(1 + listed.rarity @ (0.3 + 0.7 * plain))
    return {name: values * scale for name, values in features.items()}


def _pair_features(index: SchemaIndex, listed: Shortlist, votes: Floats) -> Features:
    tables = listed.tables
    known, inferred, together = _links_among(tables, index)
    inferred *= 1 - known
    joined = np.maximum(known, inferred)
    degrees = np.log1p(np.minimum(index.degrees[tables], _MAX_DEGREE)) / 2
    schemas, sources = index.schema_of[tables], index.source_of[tables]
    same_source = sources[:, None] == sources
    together_in_schema = np.maximum(schemas[:, None] == schemas, joined)
    vectors = index.table_vectors[tables]
    kinship = kinship_among(index.facts["kinship"][tables])
    return {
        "detail": np.maximum(kinship["detail"], kinship["detail"].T) * together_in_schema,
        "sibling": kinship["sibling"] * together_in_schema,
        "joined": known,
        "inferred": inferred,
        # One join of a hub's many says less than a table's only one.
        "larger_degree": joined * np.maximum.outer(degrees, degrees),
        "shared_key": _shared_keys_among(tables, index) * (joined == 0),
        "same_schema": together_in_schema,
        # Two schemas of a warehouse are halfway to being two sources.
        "same_source": same_source * (1 + together_in_schema) / 2,
        "alike": vectors @ vectors.T * same_source,
        "together": np.sqrt(together),
        "voted_together": np.sqrt((votes.T * listed.poll.shares) @ votes),
    }


def _links_among(tables: Integers, index: SchemaIndex) -> Floats:
    positions = np.full(len(index.tables), -1, np.int32)
    positions[tables] = np.arange(len(tables))
    owners, links = index.links.of(tables)
    others = positions[links["other"]]
    inside = others >= 0
    matrices = np.zeros((3, len(tables), len(tables)), np.float32)
    for matrix, field in zip(matrices, ("known", "inferred", "together"), strict=True):
        matrix[owners[inside], others[inside]] = links[field][inside]
    return matrices


def _shared_keys_among(tables: Integers, index: SchemaIndex) -> Floats:
    owners, keys = index.shared_keys.of(tables)
    distinct, columns = np.unique(keys["key"], return_inverse=True)
    holds = np.zeros((len(tables), len(distinct)), np.float32)
    holds[owners, columns] = np.sqrt(keys["rarity"])
    shared: Floats = np.minimum(holds @ holds.T, 1)
    return shared
