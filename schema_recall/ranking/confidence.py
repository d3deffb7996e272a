"""Whether a question is about these sources at all."""

import numpy as np

from schema_recall.ranking.arrays import Features, Floats
from schema_recall.ranking.evidence import Evidence


def confidence_features(evidence: Evidence, needed: Floats) -> Features:
    """How well the likely tables fit the question, in absolute terms. `needed` is each table's chance."""
    likely = needed / needed.sum()
    covered = (evidence.covers["own"] * np.sqrt(needed / needed.max())[:, None]).max(axis=0)
    nearby = likely @ evidence.covers["schema"]
    words = evidence.words
    subject = np.maximum(words["any"] - np.sign(words["literal"]) * words["any"], 0) * evidence.importance
    features = {
        "bias": 1,
        "vector": evidence.tables["vector"].max(),
        "column_vector": evidence.tables["column_vector"].max(),
        "name_vector": evidence.tables["name_vector"].max(),
        "likely_vector": likely @ evidence.tables["vector"],
        "likely_column_vector": likely @ evidence.tables["column_vector"],
        "covered": covered @ evidence.importance,
        "covered_in_schema": nearby @ evidence.importance,
        "matched": covered @ words["rare"],
        "subject_missed": (1 - nearby) ** 4 @ subject / (subject.sum() + 0.02),
        "literals": words["literal"].sum(),
        "operations": words["operation"].sum(),
        "length": np.log(len(covered)),
        "name_whole": likely @ evidence.tables["name_whole"],
        "nearest_vote": evidence.tables["nearest_vote"].max(),
    }
    return {name: np.array(value, np.float32) for name, value in features.items()}
