"""Fit the ranker's weights: python -m benchmarks.ranking.fit DATA [--validate]"""

import argparse
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.ranking import set_model
from benchmarks.ranking.data import CachedEmbedder, Case
from benchmarks.ranking.variants import fitting_workspaces
from schema_recall.ranking import Question, SchemaIndex
from schema_recall.ranking.arrays import Features, Integers
from schema_recall.ranking.columns import column_features
from schema_recall.ranking.confidence import confidence_features
from schema_recall.ranking.evidence import Evidence, gather_evidence
from schema_recall.ranking.rank import chosen_tables
from schema_recall.ranking.scoring import score
from schema_recall.ranking.sets import MAX_SIZE, choose, search
from schema_recall.ranking.shortlist import shortlist
from schema_recall.ranking.weights import WEIGHTS_FILE, Named, Weights

ROUNDS = 3
FOLDS = 3
PENALTY = 0.5
ANSWERED = (
    0.94  # the share of answerable questions that are called confident; many of the rest name only values
)


@dataclass(frozen=True)
class Example:
    variant: str
    case: Case
    question: Question
    index: SchemaIndex
    listed: Integers
    evidence: Evidence
    needed: list[int]  # positions in the shortlist

    @property
    def is_listed(self) -> bool:
        return 0 < len(self.needed) == len(self.case.needs) <= MAX_SIZE

    @property
    def fold(self) -> int:
        return zlib.crc32(self.case.database.encode()) % FOLDS


def gather(data: Path, embedder: CachedEmbedder | None) -> Iterator[Example]:
    for variant, workspace in fitting_workspaces(data):
        index = workspace.index(embedder)
        for case, question, votes in workspace.asked(embedder):
            listed = shortlist(question, index, votes, (), 0)
            names = [(ref.source, ref.table.name.lower()) for ref in map(index.ref, listed.tables)]
            needed = [position for position, name in enumerate(names) if name in case.needs]
            evidence = gather_evidence(question, index, listed)
            yield Example(variant, case, question, index, listed.tables, evidence, needed)


def fit_sets(examples: Sequence[Example]) -> Weights:
    """Each round fits against the sets that the last round's weights liked."""
    listed = [example for example in examples if example.is_listed]
    names = set_model.feature_names(listed[0].evidence)
    weights, chance = set_model.FIRST_GUESS, np.random.default_rng(0)
    for remaining in reversed(range(ROUNDS)):
        sample = listed[:: 1 + 2 * remaining]
        contests = [set_model.contest(one.evidence, one.needed, weights, chance) for one in sample]
        weights = set_model.as_weights(names, set_model.fit(contests, np.full(len(names), PENALTY)))
    return weights


def fit_columns(examples: Sequence[Example], weights: Weights) -> Named:
    rows, labels = [], []
    for example in [
        one for one in examples if one.variant in ("bird", "logged", "described") and one.is_listed
    ][::2]:
        sets = search(score(example.evidence, weights))
        chosen = chosen_tables(sets, choose(sets, 8), example.listed, example.index)
        features = column_features(example.question, example.index, example.evidence, chosen)
        names = [f"{table.name}.{column.name}".lower() for table in chosen.tables for column in table.columns]
        needed = np.repeat(np.isin(chosen.positions, example.needed), np.diff(chosen.starts))
        rows.append({name: values[needed] for name, values in features.items()})
        labels.append(np.array([name in (example.case.columns or ()) for name in names])[needed])
    return _logistic(rows, np.concatenate(labels))


def fit_confidence(examples: Sequence[Example], weights: Weights) -> Named:
    """The bias is then moved, because declining a good question costs more than answering a stray one."""
    asked = [one for one in examples if one.variant == "small"] + [
        one for one in examples if one.variant != "small"
    ][::12]
    rows = [
        confidence_features(one.question, one.evidence, search(score(one.evidence, weights)).needed)
        for one in asked
    ]
    answerable = np.array([bool(one.case.needs) for one in asked])
    fitted = _logistic(rows, answerable)
    odds = np.array([sum(fitted[name] * value for name, value in row.items()) for row in rows])
    return {**fitted, "bias": round(fitted["bias"] - float(np.quantile(odds[answerable], 1 - ANSWERED)), 3)}


def _logistic(rows: Sequence[Features], labels: np.ndarray) -> dict[str, float]:
    features = np.array([np.hstack([row[name] for row in rows]) for name in rows[0]], float).T
    model = LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky").fit(features, labels)
    return {name: round(weight, 3) for name, weight in zip(rows[0], model.coef_[0].tolist(), strict=True)}


def validate(examples: Sequence[Example]) -> None:
    """Score each database's questions with weights that were fitted without that database."""
    results = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit_sets([example for example in examples if example.fold != fold])
        for example in examples:
            if example.fold == fold and example.case.needs:
                top = choose(search(score(example.evidence, weights)), 5)
                results[example.variant].append(example.is_listed and set(example.needed) <= set(top))
    for variant, right in results.items():
        print(f"{variant}: all tables in the first 5 for {np.mean(right):.1%} of {len(right)}")


def fit_all(examples: Sequence[Example]) -> Weights:
    weights = fit_sets(examples)
    return replace(
        weights, columns=fit_columns(examples, weights), confidence=fit_confidence(examples, weights)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with catalogs/ and fit/")
    parser.add_argument(
        "--validate", action="store_true", help="cross-validate by database, and write nothing"
    )
    options = parser.parse_args()
    if options.validate:
        validate(list(gather(options.data, CachedEmbedder())))
        return
    modes = {"vectors": CachedEmbedder(), "words": None}
    weights = {
        mode: asdict(fit_all(list(gather(options.data, embedder)))) for mode, embedder in modes.items()
    }
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
