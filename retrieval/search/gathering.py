"""The gather stage: what a request names or resembles, before anything is ranked."""

from dataclasses import dataclass

from retrieval.entries.matching import EntryMatches, match_entries
from retrieval.index.search_index import SearchIndex
from retrieval.schemas import ContextRequest
from retrieval.search.interpreting import Interpretation
from retrieval.search.mentioned_values import MentionedValues
from retrieval.search.requested import Requested, requested_in


@dataclass(frozen=True)
class Gathered:
    requested: Requested
    values: MentionedValues
    matches: EntryMatches
    max_tables: int
    max_entries: int


def gather(request: ContextRequest, asked: Interpretation, index: SearchIndex) -> Gathered:
    requested = requested_in(request, index)
    return Gathered(
        requested,
        MentionedValues.of(request, index),
        match_entries(asked.query, index.entries),
        request.limit("max_tables", len(requested.tables)),
        request.limit("max_entries", len(requested.entries)),
    )
