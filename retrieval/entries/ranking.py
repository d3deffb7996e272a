"""From signals to an order: how likely each entry is to be needed, and how its history counts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import exp, log
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from retrieval.entries.documents import Document
from retrieval.entries.matching import EntryMatches, Match
from schema_recall.ranking import Ranking
from schema_recall.ranking.arrays import Features, Floats
from schema_recall.ranking.weights import Named, probability

Reason = Literal["requested", "join", "pinned", "matched", "built-on", "correction", "rule"]

ENTRY_WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_CONVINCING = 0.25
# The least probability that is worth serving. Among very many entries, near-equals share theirs.
_WORTH_SERVING, _AMONG_MANY, _MANY = 0.012, 0.004, 500
_RELATED = 0.33  # about a cosine
# Log-odds. These state a policy, so they are not fitted: enough to order near-equals, and no more.
_PER_IMPORTANCE = 0.2
_OVERDUE = -0.7
_FRESH, _FRESH_DAYS = 0.15, 180
_REVIEWED_HERE = 0.2
_TRACK_RECORD = 0.3


@dataclass(frozen=True)
class EntryWeights:
    """Two logistic regressions, which `benchmarks/fit_entries.py` writes."""

    alone: Named
    with_tables: Named


@dataclass(frozen=True, slots=True)
class EntryHistory:
    """What can change about an entry while its text stays the same."""

    days_since_approval: float = 0
    overdue: bool = False
    imported: bool = False
    successes: int = 0
    failures: int = 0


@dataclass(frozen=True, slots=True)
class ScoredEntry:
    document: Document
    reason: Reason
    signals: Mapping[str, float]  # in log-odds; empty for one that only comes along

    @property
    def score(self) -> float:
        """About the probability that the question needs it."""
        return 1 / (1 + exp(-sum(self.signals.values())))


@cache
def entry_weights() -> EntryWeights:
    return EntryWeights(**json.loads(ENTRY_WEIGHTS_FILE.read_text()))


def relevant_among(matches: EntryMatches, weights: Named, more: Features | None = None) -> list[Match]:
    """Return those that are worth serving, best first. `more` are signals from outside the entries."""
    if not matches.documents:
        return []
    signals = matches.signals | (more or {})
    terms = np.array(list(signals.values())).T * [weights.get(name, 0) for name in signals]
    odds = probability(terms.sum(axis=1))
    kept = np.flatnonzero(_is_worth_serving(matches, odds))
    return [
        Match(
            matches.documents[row],
            odds.item(row),
            dict(zip(signals, terms[row].tolist(), strict=True)),
            matches.named.item(row),
            matches.leads_term.item(row),
        )
        for row in kept[np.argsort(-odds[kept], kind="stable")].tolist()
    ]


def _is_worth_serving(matches: EntryMatches, odds: Floats) -> NDArray[np.bool_]:
    """The signals compare rivals, so among few the best of a bad lot needs evidence of its own."""
    if len(matches.nearness) > _MANY:
        is_likely = odds >= _AMONG_MANY
    else:
        evidence = matches.signals["meaning"] + 0.4 * matches.name_shares**2 + 0.2 * matches.question_shares
        is_likely = (odds >= _WORTH_SERVING) & (evidence >= _RELATED)
    is_paraphrase = matches.cosines >= max(matches.cosines.max(), _RELATED)
    is_worth: NDArray[np.bool_] = is_likely | is_paraphrase | matches.named | matches.leads_term
    return is_worth


def is_convincing(match: Match) -> bool:
    """Tell whether this entry alone shows that the workspace knows about the question."""
    return match.probability >= _CONVINCING


def table_signals(matches: EntryMatches, ranking: Ranking) -> Features:
    """Return what the ranked tables say of each entry: of its own tables, and of its source."""
    needs = {table.ref: table.score for table in ranking.tables}
    own = [max([needs.get(table, 0) for table in each.tables], default=np.nan) for each in matches.documents]
    shares = [ranking.source_shares.get(each.content.source or "", 1) for each in matches.documents]
    return {
        "tables": np.nan_to_num(np.sqrt(own) - 1),  # one that is about no table is not held back
        "tables_source": np.log(np.array(shares) + 0.01),
    }


def weigh(match: Match, history: EntryHistory) -> ScoredEntry:
    age = max(history.days_since_approval, 0) / _FRESH_DAYS
    signals = {
        "importance": _PER_IMPORTANCE * (match.document.content.importance - 3),
        "freshness": _OVERDUE if history.overdue else _FRESH * exp(-age),
        "authority": 0.0 if history.imported else _REVIEWED_HERE,
        "track_record": _TRACK_RECORD * log((history.successes + 1) / (history.failures + 1)),
    }
    return ScoredEntry(match.document, "matched", {**match.signals, **signals})
