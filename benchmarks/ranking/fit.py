"""Fit the ranker's weights: python -m benchmarks.ranking.fit DATA [--validate | --ablate]"""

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
from benchmarks.ranking.ablation import Ablation
from benchmarks.ranking.data import CachedEmbedder, Case
from benchmarks.ranking.variants import fitting_workspaces
from schema_recall.ranking import Question, SchemaIndex, Vote, rank_tables
from schema_recall.ranking.arrays import Features, Integers
from schema_recall.ranking.columns import chosen_tables, column_features
from schema_recall.ranking.confidence import confidence_features
from schema_recall.ranking.evidence import TableEvidence, gather_evidence
from schema_recall.ranking.runners_up import runner_up_features
from schema_recall.ranking.scoring import score
from schema_recall.ranking.sets import MAX_SIZE, choose, search
from schema_recall.ranking.shortlist import shortlist
from schema_recall.ranking.weights import WEIGHTS_FILE, Named, Weights

ROUNDS = 3
FOLDS = 3
WHOLE = ("warehouse", "application")  # the variants most like real databases are never sampled
DECLINED = 0.88  # of the questions about other databases; the bias is moved to meet it


@dataclass(frozen=True)
class Example:
    variant: str
    case: Case
    question: Question
    votes: list[Vote]
    index: SchemaIndex
    listed: Integers
    evidence: TableEvidence
    needed: list[int]  # positions in the shortlist

    @property
    def is_listed(self) -> bool:
        return 0 < len(self.needed) == len(self.case.needs) <= MAX_SIZE

    @property
    def fold(self) -> int:
        return zlib.crc32(self.case.database.encode()) % FOLDS


def gather(data: Path, embedder: CachedEmbedder | None, every: int) -> Iterator[Example]:
    for variant, workspace in fitting_workspaces(data):
        index = workspace.index(embedder)
        step = 1 if variant in WHOLE else every
        sample = [case for case in workspace.cases if zlib.crc32(case.question.encode()) % step == 0]
        for case, question, votes in replace(workspace, cases=sample).asked(embedder):
            listed = shortlist(question, index, votes, (), 0)
            names = [(ref.source, ref.table.name.lower()) for ref in map(index.ref, listed.tables)]
            needed = [position for position, name in enumerate(names) if name in case.needs]
            evidence = gather_evidence(question, index, listed)
            yield Example(variant, case, question, votes, index, listed.tables, evidence, needed)


def fit_sets(examples: Sequence[Example]) -> Weights:
    """Each round fits against the sets that the last round's weights liked."""
    listed = [example for example in examples if example.is_listed]
    names = set_model.feature_names(listed[0].evidence)
    weights, rng = set_model.FIRST_GUESS, np.random.default_rng(0)
    for remaining in reversed(range(ROUNDS)):
        sample = listed[:: 1 + 2 * remaining]
        contests = [set_model.contest(one.evidence, one.needed, weights, rng) for one in sample]
        weights = set_model.as_weights(names, set_model.fit(contests, np.full(len(names), set_model.PENALTY)))
    return weights


def fit_columns(examples: Sequence[Example], weights: Weights) -> Named:
    rows, labels = [], []
    for example in [
        one for one in examples if one.variant in ("bird", "logged", "described") and one.is_listed
    ]:
        sets = search(score(example.evidence, weights))
        chosen = chosen_tables(sets, choose(sets, 8), example.listed, example.index)
        features = column_features(example.question, example.index, example.evidence, chosen)
        names = [
            f"{ref.table.name}.{column.name}".lower()
            for ref, columns in zip(chosen.refs, chosen.columns, strict=True)
            for column in columns
        ]
        needed = np.repeat(np.isin(chosen.positions, example.needed), np.diff(chosen.starts))
        rows.append({name: values[needed] for name, values in features.items()})
        labels.append(np.array([name in (example.case.columns or ()) for name in names])[needed])
    return _logistic(rows, np.concatenate(labels))


def fit_confidence(examples: Sequence[Example], weights: Weights) -> Named:
    """Casual questions weigh heavily, so that a short one is not declined for being short."""
    asked = [one for n, one in enumerate(examples) if one.variant in ("small", "company") or n % 12 == 0]
    rows = [
        confidence_features(one.question, one.evidence, search(score(one.evidence, weights)).needed)
        for one in asked
    ]
    answerable = np.array([bool(one.case.needs) for one in asked])
    fitted = _logistic(rows, answerable)
    odds = np.array([sum(fitted[name] * value for name, value in row.items()) for row in rows])
    return {**fitted, "bias": round(fitted["bias"] - float(np.quantile(odds[~answerable], DECLINED)), 3)}


def fit_runners_up(examples: Sequence[Example], weights: Weights) -> Named:
    rows, labels = [], []
    for one in (example for example in examples if example.case.needs):
        in_sets = search(score(one.evidence, weights)).needed
        rows.append(runner_up_features(one.evidence, in_sets))
        labels.append(np.isin(np.arange(len(in_sets)), one.needed))
    return _logistic(rows, np.concatenate(labels))


def _logistic(rows: Sequence[Features], labels: np.ndarray) -> dict[str, float]:
    features = np.array([np.hstack([row[name] for row in rows]) for name in rows[0]], float).T
    model = LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky").fit(features, labels)
    return {name: round(weight, 3) for name, weight in zip(rows[0], model.coef_[0].tolist(), strict=True)}


def validate(examples: Sequence[Example]) -> None:
    """Run the whole ranker on each database's questions, with weights that were fitted without it."""
    results = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit_all([example for example in examples if example.fold != fold])
        for one in (example for example in examples if example.fold == fold):
            ranking = rank_tables(one.question, one.index, 5, one.votes, weights=weights)
            if one.case.needs:
                served = {(each.source, each.table.name.lower()) for each in ranking.tables}
                results[one.variant, "all tables in the first 5"].append(one.case.needs <= served)
            if one.variant in ("small", "company"):
                figure = "answered" if one.case.needs else "declined"
                results[one.variant, figure].append(ranking.is_confident == bool(one.case.needs))
    for (variant, figure), right in results.items():
        print(f"{variant}: {figure} for {np.mean(right):.1%} of {len(right)}")


def ablate(examples: Sequence[Example]) -> None:
    weights, rng = fit_sets(examples), np.random.default_rng(0)
    halves: tuple[list[set_model.Contest], ...] = ([], [])
    for one in filter(lambda one: one.is_listed, examples):
        halves[one.fold == 0].append(set_model.contest(one.evidence, one.needed, weights, rng))
    Ablation(set_model.feature_names(examples[0].evidence), *halves).report()


def fit_all(examples: Sequence[Example]) -> Weights:
    weights = fit_sets(examples)
    weights = replace(weights, confidence=fit_confidence(examples, weights))
    return replace(
        weights, columns=fit_columns(examples, weights), runners_up=fit_runners_up(examples, weights)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with catalogs/ and fit/")
    parser.add_argument(
        "--validate", action="store_true", help="cross-validate by database, and write nothing"
    )
    parser.add_argument("--ablate", action="store_true", help="say what each signal adds, and write nothing")
    parser.add_argument(
        "--every", type=int, default=3, help="of the other variants, use one question in this many"
    )
    options = parser.parse_args()
    if options.validate or options.ablate:
        (validate if options.validate else ablate)(
            list(gather(options.data, CachedEmbedder(), options.every))
        )
        return
    modes = {"vectors": CachedEmbedder(), "words": None}
    weights = {
        mode: asdict(fit_all(list(gather(options.data, embedder, options.every))))
        for mode, embedder in modes.items()
    }
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
