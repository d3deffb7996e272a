"""Fit the weights of entry ranking: python -m benchmarks.fit_entries DATA [--validate]

They are fitted on the even-numbered questions. With --validate, each third of the databases is asked with
weights from the other two, and nothing is written.
"""

import argparse
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import django
import numpy as np
from sklearn.linear_model import LogisticRegression

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "groundbook.settings")
django.setup()  # the kinds of entry register themselves

from benchmarks.entry_data import EntryCase, entry_cases  # noqa: E402
from retrieval.entries.ranking import ENTRY_WEIGHTS_FILE, EntryWeights, table_signals  # noqa: E402
from retrieval.entries.together import Ranked, rank_together  # noqa: E402
from schema_recall.ranking.arrays import Features  # noqa: E402

FOLDS = 3
COMPANIES = ("bikes", "saas")  # in different folds


def fold_of(case: EntryCase) -> int:
    source = case.row["source"]
    return COMPANIES.index(source) if source in COMPANIES else zlib.crc32(source.encode()) % FOLDS


def ranked(case: EntryCase, weights: EntryWeights) -> Ranked:
    return rank_together(case.question, case.matches, case.schema, case.entries, 8, weights=weights)


def fit(cases: Sequence[EntryCase]) -> EntryWeights:
    cases = [case for case in cases if case.row["number"] % 2 == 0 and case.matches.documents]
    alone = _logistic(cases, [case.matches.signals for case in cases])
    rankings = (ranked(case, EntryWeights(alone, alone)).ranking for case in cases)
    signals = [
        case.matches.signals | table_signals(case.matches, ranking)
        for case, ranking in zip(cases, rankings, strict=True)
    ]
    return EntryWeights(alone, _logistic(cases, signals))


def _logistic(cases: Sequence[EntryCase], signals: Sequence[Features]) -> dict[str, float]:
    """The large dictionary has most of the questions but is least like a company's, so it counts less."""
    features = np.array([np.hstack([each[name] for each in signals]) for name in signals[0]], float).T
    labels = [each.key in case.row["entries"] for case in cases for each in case.matches.documents]
    counts = [0.25 if case.variant == "large" else 1 for case in cases for _ in case.matches.documents]
    model = LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky").fit(
        features, labels, counts
    )
    return dict(zip(signals[0], model.coef_[0].round(2).tolist(), strict=True))


def validate(cases: Sequence[EntryCase]) -> None:
    results = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit([case for case in cases if fold_of(case) != fold])
        for case in (case for case in cases if fold_of(case) == fold and case.row["entries"]):
            found = ranked(case, weights)
            keys = {match.document.key for match in found.entries[:10]}
            results[case.variant, "all entries in the first 10"].append(keys >= set(case.row["entries"]))
            sources = [table.source for table in found.ranking.tables]
            results[case.variant, "the best table in its source"].append(sources[:1] == [case.row["source"]])
    for (variant, figure), right in sorted(results.items()):
        print(f"{variant}: {figure} for {np.mean(right):.1%} of {len(right)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with catalogs/, entries/ and questions/")
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    cases = list(entry_cases(options.data))
    if options.validate:
        validate(cases)
    else:
        ENTRY_WEIGHTS_FILE.write_text(json.dumps(asdict(fit(cases)), indent=1) + "\n")


if __name__ == "__main__":
    main()
