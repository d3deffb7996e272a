"""Whether a question is about these sources at all."""

import numpy as np

from schema_recall.ranking.arrays import Features, Floats
from schema_recall.ranking.evidence import Evidence
from schema_recall.ranking.question import Question
from schema_recall.ranking.weights import Weights, chance, weigh

# Set, not fitted: the training questions repeat their schema's words, and people's short ones do not.
_ALL_NEAR = 2.0  # log odds, where the schema has something near each word of the subject
_NEAR = 0.55


def confidence_in(question: Question, evidence: Evidence, needed: Floats, weights: Weights) -> float:
    subject, nearby = _subject(question, evidence, needed)
    all_near = (np.minimum(nearby / _NEAR, 1) ** 2 @ subject) ** 4
    fitted = weigh(confidence_features(question, evidence, needed), weights.confidence)
    return float(chance(fitted + _ALL_NEAR * all_near))


def confidence_features(question: Question, evidence: Evidence, needed: Floats) -> Features:
    """How well the likely tables fit the question, in absolute terms. `needed` is each table's chance."""
    likely = needed / needed.sum()
    covered = (evidence.covers["own"] * np.sqrt(needed / needed.max())[:, None]).max(axis=0)
    subject, nearby = _subject(question, evidence, needed)
    features = {
        "bias": 1,
        "vector": evidence.tables["vector"].max(),
        "likely_vector": likely @ evidence.tables["vector"],
        "name": likely @ evidence.tables["name"] ** 4,
        "matched": covered @ evidence.words["rare"],
        "subject_missed": (1 - nearby) ** 4 @ subject,
        "literals": evidence.words["literal"].sum(),
        "length": np.log(len(covered)),
        "nearest_vote": evidence.tables["nearest_vote"].max(),
    }
    return {name: np.array(value, np.float32) for name, value in features.items()}


def _subject(question: Question, evidence: Evidence, needed: Floats) -> tuple[Floats, Floats]:
    """Each word's share of what is asked about, and how near to it the likely tables' schemas come."""
    subject = evidence.importance * [word.is_plain and not word.is_literal for word in question.words]
    return subject / (subject.sum() + 0.02), needed / needed.sum() @ evidence.covers["schema"]
