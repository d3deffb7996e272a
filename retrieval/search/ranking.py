"""The rank and judge stages: which tables and entries a question needs, and whether they are about it."""

from dataclasses import dataclass

from retrieval.entries.together import Ranked, rank_together
from retrieval.index.search_index import SearchIndex
from retrieval.schemas import ContextRequest
from retrieval.search.gathering import Gathered
from retrieval.search.interpreting import Interpretation
from retrieval.search.status import coverage_of_terms, is_about_the_question, unmatched_terms

__all__ = ["Judgement", "Ranked", "judge", "rank"]


@dataclass(frozen=True)
class Judgement:
    is_confident: bool
    unmatched_terms: list[str]


def rank(asked: Interpretation, gathered: Gathered, index: SearchIndex) -> Ranked:
    return rank_together(
        asked.question,
        gathered.matches,
        index.schema,
        index.entries,
        gathered.max_tables,
        requested_tables=gathered.requested.tables,
        requested_entries=gathered.requested.entries,
        hints=gathered.values.hints,
    )


def judge(
    request: ContextRequest, asked: Interpretation, gathered: Gathered, ranked: Ranked, index: SearchIndex
) -> Judgement:
    shares = zip(
        request.terms, coverage_of_terms(asked, gathered.matches, ranked.ranking, index), strict=True
    )
    coverage = [1.0 if gathered.values.covers(term) else share for term, share in shares]
    is_requested = bool(gathered.requested.tables or gathered.requested.entries)
    return Judgement(
        is_requested or is_about_the_question(ranked.ranking, ranked.entries, coverage),
        unmatched_terms(request.terms, coverage),
    )
