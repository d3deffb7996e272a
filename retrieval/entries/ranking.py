"""From matches to an order: what is relevant at all, and how an entry's standing counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, log
from typing import Literal

from retrieval.entries.cards import Card
from retrieval.entries.matching import INTERCEPT, WEIGHTS, Match
from schema_recall.joins import TableRef

Reason = Literal["pinned", "matched", "built-on", "correction", "rule"]

# Log-odds, set by judgement: enough to order near-equals, too little to beat a better match.
_ON_RANKED_TABLE = 1.0
_PER_IMPORTANCE = 0.2
_OVERDUE = -0.7
_FRESH = 0.15
_FRESH_DAYS = 180
_REVIEWED_HERE = 0.2
_TRACK_RECORD = 0.3

_LEAST_CHANCE = 0.01


@dataclass(frozen=True, slots=True)
class Standing:
    """What can change about an entry while its text stays the same."""

    days_since_approval: float = 0
    overdue: bool = False
    imported: bool = False
    successes: int = 0
    failures: int = 0


@dataclass(frozen=True, slots=True)
class Candidate:
    card: Card
    reason: Reason
    signals: Mapping[str, float]  # in log-odds; empty for one that only comes along

    @property
    def score(self) -> float:
        """About the chance that the question needs it."""
        return _chance(INTERCEPT + sum(self.signals.values()))


def is_relevant(match: Match) -> bool:
    """Most signals compare an entry with its rivals. The best of a bad lot must not be served for that."""
    if match.named:
        return True
    if _chance(match.log_odds) < _LEAST_CHANCE:
        return False
    overlap = max(match.name_share, match.question_share)
    if match.cosine is None:
        return overlap >= 0.35
    return match.cosine + 0.4 * overlap >= 0.38


def is_convincing(match: Match) -> bool:
    """Whether this entry alone shows that the workspace knows about the question."""
    if match.cosine is None:
        return (match.named and match.question_share >= 0.3) or match.question_share >= 0.7
    return match.cosine + 0.3 * match.question_share + 0.15 * match.named >= 0.62


def weigh(match: Match, standing: Standing, table_needs: Mapping[TableRef, float]) -> Candidate:
    card = match.card
    signals = {name: WEIGHTS[name] * value for name, value in match.signals.items()}
    signals["tables"] = _ON_RANKED_TABLE * max(
        (table_needs.get(table, 0) for table in card.tables), default=0
    )
    signals["importance"] = _PER_IMPORTANCE * (card.content.importance - 3)
    age = max(standing.days_since_approval, 0) / _FRESH_DAYS
    signals["freshness"] = _OVERDUE if standing.overdue else _FRESH * exp(-age)
    signals["authority"] = 0.0 if standing.imported else _REVIEWED_HERE
    signals["track_record"] = _TRACK_RECORD * log((standing.successes + 1) / (standing.failures + 1))
    return Candidate(card, "matched", signals)


def _chance(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))
