"""What comes along with an entry, though the question never named it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress

from retrieval.entries.documents import Document, Query
from retrieval.entries.index import EntryIndex
from retrieval.entries.matching import match_entries
from schema_recall.joins import TableRef


def with_corrections(document: Document, entries: EntryIndex) -> list[Document]:
    """The entry first; then what corrects it and, if it is a correction, what it corrects."""
    return _reachable(
        document, lambda each: [*_documents(each.corrects, entries), *entries.corrections.get(each.key, ())]
    )


def foundations(document: Document, entries: EntryIndex) -> list[Document]:
    """The entries that it is built on, nearest first."""
    return _reachable(document, lambda each: _documents(each.builds_on, entries))[1:]


def withheld_but_wanted(query: Query, withheld: EntryIndex, tables: Iterable[TableRef]) -> list[Document]:
    """Expired or broken entries that the question names, or that are rules on its tables."""
    found = match_entries(query, withheld)
    is_meant = found.named | ((found.name_shares >= 0.8) & (found.question_shares >= 0.5))
    named = compress(found.documents, is_meant.tolist())
    return list(dict.fromkeys([*named, *(rule for t in tables for rule in withheld.rules.get(t, ()))]))


def _documents(keys: Iterable[str], entries: EntryIndex) -> Iterator[Document]:
    return (entries.by_key[key] for key in keys if key in entries.by_key)


def _reachable(start: Document, neighbours: Callable[[Document], Iterable[Document]]) -> list[Document]:
    found = [start]
    for document in found:
        found += [other for other in dict.fromkeys(neighbours(document)) if other not in found]
    return found
