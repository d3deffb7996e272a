"""Whether what was found is about the question, and what the agent is told where it is not."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from retrieval.entries.matching import EntryMatches, Match, term_coverage
from retrieval.entries.ranking import is_convincing
from retrieval.index.search_index import SearchIndex
from retrieval.schemas import Notice, NoticeCode
from retrieval.search.interpreting import Interpretation
from schema_recall.ranking import Ranking
from schema_recall.ranking.results import CONFIDENT

_MATCHED = 0.68  # of a term's words; a synonym counts for a little more than this

TIMED_OUT = Notice(code=NoticeCode.TIMED_OUT, message="No context: time ran out. Ask again; do not guess.")
_WEAK = Notice(
    code=NoticeCode.WEAK,
    message="Nothing here is clearly about the question. Check the map, and ask again with terms, "
    "tables or entries. If nothing fits, say so; do not guess.",
)
_NOTHING = Notice(
    code=NoticeCode.NO_CONTEXT,
    message="Nothing matches the question. Check the map or browse. If nothing fits, say so; do not guess.",
)
_NO_EMBEDDER = Notice(
    code=NoticeCode.WORDS_ONLY, message="Matched by words alone: the embedder did not answer."
)
_INDEXING = Notice(
    code=NoticeCode.WORDS_ONLY, message="Partly matched by words alone: indexing is unfinished."
)


def coverage_of_terms(
    asked: Interpretation, matches: EntryMatches, ranking: Ranking, index: SearchIndex
) -> list[float]:
    """A withheld definition counts: its term is known, and has a notice of its own."""
    return [
        max(*shares, term_coverage(term, index.withheld))
        for term, *shares in zip(asked.query.parts, ranking.term_coverage, matches.term_coverage, strict=True)
    ]


def unmatched_terms(terms: Sequence[str], coverage: Sequence[float]) -> list[str]:
    return [term for term, share in zip(terms, coverage, strict=True) if share < _MATCHED]


def is_about_the_question(ranking: Ranking, relevant: Sequence[Match], coverage: Sequence[float]) -> bool:
    """Tables and entries add up, and count for only as much as the caller's terms are covered."""
    if coverage and fmean(share < _MATCHED for share in coverage) >= 0.5:
        return False
    by_entry = max((match.probability for match in relevant), default=0)
    by_either = 1 - (1 - ranking.confidence) * (1 - by_entry)
    return by_either * fmean(coverage or [1]) >= CONFIDENT or any(map(is_convincing, relevant))


def caveats(
    asked: Interpretation,
    index: SearchIndex,
    unmatched: Sequence[str],
    *,
    is_confident: bool,
    has_items: bool,
) -> Iterator[Notice]:
    if not is_confident:
        yield _WEAK if has_items else _NOTHING
    if unmatched:
        yield Notice(
            code=NoticeCode.UNMATCHED_TERMS, message=f"Nothing matches {', '.join(map(repr, unmatched))}."
        )
    if index.unindexed_tables:
        yield Notice(
            code=NoticeCode.NOT_INDEXED,
            message=f"{index.unindexed_tables:,} tables are not indexed, so they were not searched. "
            "If their source has just changed, ask again shortly.",
        )
    if asked.question.vector is None:
        yield _NO_EMBEDDER
    elif not index.is_embedded:
        yield _INDEXING
