"""A close look at the shortlist: what speaks for each table, for each pair, and for covering each word."""

from dataclasses import dataclass

import numpy as np

from matching.spelling import rarity as english_rarity
from schema_recall.ranking.arrays import Features, Floats, Integers, Records, maxima
from schema_recall.ranking.phrases import Kind
from schema_recall.ranking.question import Question
from schema_recall.ranking.schema_index import KIND_WEIGHTS, SchemaIndex
from schema_recall.ranking.shortlist import Shortlist
from schema_recall.ranking.vocabulary import Matches


@dataclass(frozen=True)
class Hits:
    """The shortlisted tables' phrases that match any word of the question."""

    owners: Integers  # positions in the shortlist
    phrases: Records
    strengths: Floats  # hits by question words
    covered: Floats  # how much of each phrase the question has


@dataclass(frozen=True)
class Evidence:
    tables: Features  # each by table
    pairs: Features  # each by table and table; a set counts the pairs of its best spanning tree
    covers: Features  # each by table and word; a set counts its best table for each word
    words: Features  # each by word: the ways in which a word can matter
    hits: Hits
    importance: Floats  # of each word; adds up to 1
    column_owners: Integers
    columns: Records
    column_cosines: Floats


def gather_evidence(question: Question, index: SchemaIndex, listed: Shortlist, use_vectors: bool) -> Evidence:
    count = len(listed.tables)
    vector = question.vector if use_vectors else None
    hits = _hits(listed.tables, listed.matches, index)
    words, importance = _word_features(question, listed)
    chosen = listed.poll.chosen(listed.tables)
    pairs = _pair_features(index, listed, chosen)
    kinds = hits.phrases["kind"]
    slots = hits.owners * len(Kind) + kinds
    order = np.argsort(slots, kind="stable")
    by_kind = maxima(slots[order], hits.strengths[order], count * len(Kind)).reshape(count, len(Kind), -1)
    anywhere = (by_kind * KIND_WEIGHTS[:, None]).max(axis=1)
    own = (by_kind * (KIND_WEIGHTS * (np.arange(len(Kind)) != Kind.KEY))[:, None]).max(axis=1)
    voters = chosen.T * (listed.poll.shares + 0.02)
    covers = {
        "anywhere": anywhere,
        "exactly": anywhere**3,
        "own": own,
        "name": by_kind[:, Kind.NAME],
        "schema": listed.schema_words,
        "place": by_kind[:, Kind.PLACE],
        "used": maxima(hits.owners, hits.strengths * np.sqrt(hits.phrases["use"])[:, None], count),
        "voted": voters @ listed.poll.words / ((listed.poll.shares + 0.02) @ listed.poll.words + 0.05),
    }

    column_owners, columns = index.columns.of(listed.tables)
    column_cosines = index.name_vectors.cosines(columns["vector"], vector)
    facts = index.facts[listed.tables]
    is_name, is_column = kinds == Kind.NAME, (kinds == Kind.COLUMN) | (kinds == Kind.VALUE)
    hit_weights = hits.strengths @ importance * hits.covered
    scale = np.sqrt(words["rare"].sum())
    own_signals = {
        "vector": listed.cosines,
        "name_vector": index.name_vectors.cosines(facts["name_vector"], vector),
        "column_vector": maxima(column_owners, column_cosines, count),
        "words": anywhere @ importance,
        "name_words": covers["name"] @ importance,
        "name_covered": maxima(hits.owners, hits.covered * is_name, count),
        "best_column": maxima(hits.owners, hit_weights * is_column, count) * scale,
    }
    same_schema = pairs["same_schema"]
    signals = np.stack(list(own_signals.values()), axis=1)
    schema_best = (same_schema[:, :, None] * signals).max(axis=1)
    joined = np.maximum(pairs["joined"], pairs["inferred"])
    around = np.maximum(anywhere, _best_of(joined, anywhere))
    rivals = _best_of(same_schema - np.eye(count, dtype=np.float32), own)
    tables = {
        **own_signals,
        **{f"schema_{name}": schema_best[:, column] for column, name in enumerate(own_signals)},
        "name_whole": own_signals["name_covered"] ** 4,
        "words_around": around @ importance,
        "words_in_schema": np.maximum(own, rivals) @ importance,
        "words_alone": np.maximum(own - rivals, 0) @ importance * scale,
        "words_led": (own * (own >= rivals)) @ importance * scale,
        "vector_around": (joined * listed.cosines).max(axis=1),
        "width": np.log1p(facts["width"]),
        "refers": np.log1p(facts["refers"]),
        "referred": np.log1p(facts["referred"]),
        "schema_size": np.log(np.minimum(listed.schema_sizes, 100)),
        "use": facts["use"],
        "unused": facts["unused"],
        "votes": listed.poll.shares @ chosen,
        "votes_root": np.sqrt(listed.poll.shares @ chosen),
        "nearest_vote": (chosen.T * listed.poll.similarity).max(axis=1, initial=0),
        "schema_votes": listed.poll.shares @ np.minimum(chosen @ same_schema, 1),
    }
    return Evidence(tables, pairs, covers, words, hits, importance, column_owners, columns, column_cosines)


def _best_of(related: Floats, words: Floats) -> Floats:
    """For each table, the best match of each word among the tables related to it."""
    rows, others = np.nonzero(related)
    return maxima(rows, words[others] * related[rows, others, None], len(related))


def _hits(tables: Integers, matches: Matches, index: SchemaIndex) -> Hits:
    owners, phrases = index.phrases.of(tables)
    # Row 0 is for words that match nothing; the last slot is the padding's.
    slots = np.zeros(len(index.vocabulary.words) + 1, np.int32)
    slots[matches.words] = np.arange(1, len(matches.words) + 1)
    strengths = np.vstack([np.zeros((1, matches.strengths.shape[1]), np.float32), matches.strengths])
    rows = slots[phrases["words"].T]
    hit = np.flatnonzero(rows.any(axis=0))
    owners, phrases, rows = owners[hit], phrases.take(hit), rows[:, hit]
    covered = strengths.max(axis=1)[rows].sum(axis=0) / phrases["length"]
    floor = np.where(phrases["kind"] == Kind.TEXT, 1, np.where(phrases["kind"] == Kind.VALUE, 0.1, 0.4))
    factor = (floor + (1 - floor) * covered).astype(np.float32)
    return Hits(owners, phrases, strengths.take(rows, axis=0).max(axis=0) * factor[:, None], covered)


def _word_features(question: Question, listed: Shortlist) -> tuple[Features, Floats]:
    operation, literal, implied, english = np.array(
        [
            (word.is_operation, word.is_literal, word.is_implied, english_rarity(word.text))
            for word in question.words
        ],
        np.float32,
    ).T
    plain = 1 - np.maximum(operation, implied)
    weights = listed.rarity * (0.3 + 0.7 * plain)
    # Each word of a long question says less, but the whole says more.
    scale = 1 / np.sqrt(1 + weights.sum())
    features = {
        "any": plain,
        "rare": listed.rarity * plain,
        "rare_in_schemas": listed.schema_rarity * plain,
        "rare_in_english": english * plain,
        "literal": listed.rarity * literal,
        "operation": listed.rarity * operation,
        "implied": implied,
    }
    return {name: values * scale for name, values in features.items()}, weights / weights.sum()


def _pair_features(index: SchemaIndex, listed: Shortlist, chosen: Floats) -> Features:
    tables = listed.tables
    count = len(tables)
    positions = np.full(len(index.tables), -1, np.int32)
    positions[tables] = np.arange(count)
    owners, links = index.links.of(tables)
    others = positions[links["other"]]
    inside = others >= 0
    known, inferred, together = np.zeros((3, count, count), np.float32)
    for matrix, field in ((known, "known"), (inferred, "inferred"), (together, "together")):
        matrix[owners[inside], others[inside]] = links[field][inside]
    inferred *= 1 - known
    joined = np.maximum(known, inferred)
    apart = 1 - np.ceil(joined)

    owners, keys = index.shared_keys.of(tables)
    distinct, columns = np.unique(keys["key"], return_inverse=True)
    holds = np.zeros((count, len(distinct)), np.float32)
    holds[owners, columns] = np.sqrt(keys["rarity"])
    schemas, sources = index.schema_of[tables], index.source_of[tables]
    vectors = index.table_vectors[tables]
    same_source = (sources[:, None] == sources).astype(np.float32)
    return {
        "joined": known,
        "inferred": inferred,
        "shared_key": np.minimum(holds @ holds.T, 1) * apart,
        "two_steps": np.minimum(joined @ joined, 1) * apart,
        "same_schema": (schemas[:, None] == schemas).astype(np.float32),
        "same_source": same_source,
        "alike": vectors @ vectors.T * same_source,
        "twins": np.maximum(vectors @ vectors.T - 0.85, 0) / 0.15,
        "together": np.sqrt(together),
        "voted_together": np.sqrt((chosen.T * listed.poll.shares) @ chosen),
    }
