"""The fitted weights, by feature name. `benchmarks/ranking/fit.py` writes them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from schema_recall.ranking.arrays import Features, Floats

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

Named = Mapping[str, float]


@dataclass(frozen=True)
class Weights:
    """The first five make up a set's score: see `sets.Scores`."""

    each: Named
    mean: Named
    pairs: Named
    covers: Mapping[str, Named]  # by the kind of cover, then by the feature of the word
    sizes: Named
    columns: Named
    confidence: Named
    runners_up: Named


@cache
def fitted_weights(use_vectors: bool) -> Weights:
    return Weights(**json.loads(WEIGHTS_FILE.read_text())["vectors" if use_vectors else "words"])


def weigh(features: Features, weights: Named) -> Floats:
    values = np.array(list(features.values()), np.float32)
    vector = np.array([weights.get(name, 0) for name in features], np.float32)
    return (vector @ values.reshape(len(vector), -1)).reshape(values.shape[1:])


def probability(log_odds: Floats) -> Floats:
    return (1 + np.tanh(log_odds / 2)) / 2
