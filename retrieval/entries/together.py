"""Tables and entries ranked with each other in view, so that they agree on the source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retrieval.entries.documents import Document
from retrieval.entries.index import EntryIndex
from retrieval.entries.matching import EntryMatches, Match
from retrieval.entries.ranking import (
    EntryWeights,
    entry_weights,
    is_convincing,
    relevant_among,
    table_signals,
)
from retrieval.entries.table_hints import favoured_sources, required_tables, suggested_tables, votes
from schema_recall.joins import TableRef
from schema_recall.ranking import Question, Ranking, SchemaIndex, rank_tables

_ELSEWHERE = 0.02  # a source's share of the likely tables


@dataclass(frozen=True)
class Ranked:
    ranking: Ranking
    entries: list[Match]


def rank_together(
    question: Question,
    matches: EntryMatches,
    schema: SchemaIndex,
    entries: EntryIndex,
    max_tables: int,
    *,
    requested_tables: Sequence[TableRef] = (),
    requested_entries: Sequence[Document] = (),
    hints: Mapping[TableRef, float] | None = None,
    weights: EntryWeights | None = None,
) -> Ranked:
    """Let the likely entries speak for their tables and sources, and then the tables for their entries."""
    weights = weights or entry_weights()
    likely = relevant_among(matches, weights.alone)
    ranking = rank_tables(
        question,
        schema,
        max_tables or 1,  # one table is ranked in any case: it tells which source is meant
        votes(matches),
        [*requested_tables, *required_tables(requested_entries, likely, entries)],
        {**suggested_tables(likely, entries), **(hints or {})},
        favoured_sources(requested_entries, likely),
    )
    relevant = relevant_among(matches, weights.with_tables, table_signals(matches, ranking))
    return Ranked(ranking, [each for each in relevant if _agrees(each, ranking)])


def _agrees(match: Match, ranking: Ranking) -> bool:
    """Tell whether its source may be meant. A name that the question says may be another source's too."""
    share = ranking.source_shares.get(match.document.content.source or "", 1)
    return share >= _ELSEWHERE or not ranking.is_confident or is_convincing(match)
