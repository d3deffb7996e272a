"""The rank and judge stages: which tables and entries a question needs, and whether they are about it."""

from dataclasses import dataclass

from retrieval.entries.matching import Match
from retrieval.entries.ranking import given_the_tables, relevant_among
from retrieval.entries.table_hints import required_tables, suggested_tables, votes
from retrieval.index.search_index import SearchIndex
from retrieval.schemas import ContextRequest
from retrieval.search.gathering import Gathered
from retrieval.search.interpreting import Interpretation
from retrieval.search.status import coverage_of_terms, is_about_the_question, unmatched_terms
from schema_recall.ranking import Ranking, rank_tables


@dataclass(frozen=True)
class Ranked:
    ranking: Ranking
    entries: list[Match]


@dataclass(frozen=True)
class Judgement:
    is_confident: bool
    unmatched_terms: list[str]


def rank(asked: Interpretation, gathered: Gathered, index: SearchIndex) -> Ranked:
    requested, matches = gathered.requested, gathered.matches
    relevant = relevant_among(matches, len(index.entries.documents))
    ranking = rank_tables(
        asked.question,
        index.schema,
        gathered.max_tables or 1,  # one table is ranked in any case: it tells which source is meant
        votes(matches),
        [*requested.tables, *required_tables(requested.entries, relevant, index.entries)],
        {**suggested_tables(relevant, index.entries), **gathered.values.hints},
    )
    return Ranked(ranking, given_the_tables(relevant, matches, ranking))


def judge(
    request: ContextRequest, asked: Interpretation, gathered: Gathered, ranked: Ranked, index: SearchIndex
) -> Judgement:
    shares = zip(request.terms, coverage_of_terms(asked, ranked.ranking, index), strict=True)
    coverage = [1.0 if gathered.values.covers(term) else share for term, share in shares]
    is_requested = bool(gathered.requested.tables or gathered.requested.entries)
    return Judgement(
        is_requested or is_about_the_question(ranked.ranking, ranked.entries, coverage),
        unmatched_terms(request.terms, coverage),
    )
