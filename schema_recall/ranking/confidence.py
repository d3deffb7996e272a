"""Whether a question is about these sources at all."""

import numpy as np

from schema_recall.ranking.arrays import Features, Floats
from schema_recall.ranking.evidence import Evidence
from schema_recall.ranking.question import Question


def confidence_features(question: Question, evidence: Evidence, needed: Floats) -> Features:
    """How well the likely tables fit the question, in absolute terms. `needed` is each table's chance."""
    likely = needed / needed.sum()
    covered = (evidence.covers["own"] * np.sqrt(needed / needed.max())[:, None]).max(axis=0)
    nearby = likely @ evidence.covers["schema"]
    subject = evidence.importance * [word.is_plain and not word.is_literal for word in question.words]
    features = {
        "bias": 1,
        "vector": evidence.tables["vector"].max(),
        "likely_vector": likely @ evidence.tables["vector"],
        "name": likely @ evidence.tables["name"] ** 4,
        "matched": covered @ evidence.words["rare"],
        "subject_missed": (1 - nearby) ** 4 @ subject / (subject.sum() + 0.02),
        "literals": evidence.words["literal"].sum(),
        "length": np.log(len(covered)),
        "nearest_vote": evidence.tables["nearest_vote"].max(),
    }
    return {name: np.array(value, np.float32) for name, value in features.items()}
