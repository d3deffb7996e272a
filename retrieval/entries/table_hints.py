"""What the matched entries say about which tables a question needs."""

from collections.abc import Iterable, Sequence
from itertools import repeat

from retrieval.entries.documents import Document
from retrieval.entries.expansion import foundations, with_corrections
from retrieval.entries.index import EntryIndex
from retrieval.entries.matching import EntryMatches, Match
from retrieval.entries.ranking import is_convincing
from schema_recall.joins import TableRef
from schema_recall.ranking import Vote

_VOTERS = 20
_SUGGESTERS = 5


def votes(matches: EntryMatches) -> list[Vote]:
    """Approved queries and metrics that resemble the question vote for their tables."""
    voters = [
        Vote(tuple(sorted(each.tables)), cosine, each.example_of or each.content.title)
        for each, cosine in zip(matches.documents, matches.cosines.tolist(), strict=True)
        if each.tables and (each.example_of or each.is_metric)
    ]
    return sorted(voters, key=lambda vote: -vote.similarity)[:_VOTERS]


def favoured_sources(requested: Sequence[Document], relevant: Sequence[Match]) -> dict[str, float]:
    """Return each source with the probability of its likeliest entry."""
    meant = [
        *((match.document, match.probability) for match in reversed(relevant)),
        *zip(requested, repeat(1.0)),
    ]
    return {each.content.source: probability for each, probability in meant if each.content.source}


def required_tables(
    requested: Sequence[Document], relevant: Sequence[Match], entries: EntryIndex
) -> list[TableRef]:
    """Those of an entry that is asked for by key, and of a metric or correction that the question means."""
    meant = [
        match.document
        for match in relevant
        if match.document.needs_tables and (match.named or (match is relevant[0] and is_convincing(match)))
    ]
    return list(dict.fromkeys(_tables_of((*requested, *meant), entries)))


def suggested_tables(relevant: Sequence[Match], entries: EntryIndex) -> dict[TableRef, float]:
    """The tables of the best entries, each about as likely as its entry. Verified queries vote instead."""
    suggested: dict[TableRef, float] = {}
    for match in relevant[:_SUGGESTERS]:
        if match.document.needs_tables or not match.document.example_of:
            for table in _tables_of([match.document], entries):
                suggested.setdefault(table, match.probability)
    return suggested


def _tables_of(documents: Iterable[Document], entries: EntryIndex) -> list[TableRef]:
    """With those of the entries that they are built on, and of their corrections."""
    bases = [base for document in documents for base in (document, *foundations(document, entries))]
    return [
        table for base in bases for each in with_corrections(base, entries) for table in sorted(each.tables)
    ]
