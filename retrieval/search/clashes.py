"""Names that a question uses and that have several meanings, so that the agent must ask which."""

import re
from collections.abc import Iterator

from matching.words import Phrase, phrase, split_name
from retrieval.entries.documents import Document, Query
from retrieval.entries.index import EntryIndex
from retrieval.schemas import Notice, NoticeCode

_SIGNS = re.compile(r"[%#+$€£¥]")  # "Revenue %" is not "Revenue"
_MOST_LISTED = 4


def clashes(document: Document, query: Query, entries: EntryIndex) -> Iterator[Notice]:
    """Yield a notice for each name of a definition that the question uses and a rival has."""
    for spelling in document.spellings if document.is_definition and not document.is_helper else ():
        if not (name := phrase(spelling)) or not _is_used(name, spelling, query, entries):
            continue
        rivals = [each for each in entries.meanings[name] if _is_rival(each, document, spelling)]
        if len(rivals) > 1:
            keys = [rival.key for rival in rivals]
            more = f" and {len(keys) - _MOST_LISTED} more" if keys[_MOST_LISTED:] else ""
            shown = next(each for each in rivals[0].spellings if phrase(each) == name)
            message = (
                f'"{shown}" has {len(keys)} live meanings: {", ".join(keys[:_MOST_LISTED])}{more}. '
                "Ask which is meant."
            )
            yield Notice(code=NoticeCode.CONFLICT, message=message, key=keys[0])


def _is_used(name: Phrase, spelling: str, query: Query, entries: EntryIndex) -> bool:
    """Tell whether the question has the name, and not only inside a longer one that is defined."""
    words = phrase(query.text)
    return all(sign in query.text for sign in _SIGNS.findall(spelling)) and any(
        not any(
            words[first:last] in entries.meanings
            for first in range(max(0, start - 3), start + 1)
            for last in range(end, min(len(words), end + 3) + 1)
            if (first, last) != (start, end)
        )
        for start, end in query.spans(name)
    )


def _is_rival(other: Document, document: Document, spelling: str) -> bool:
    """Tell whether it has that name in the same source. An entry of no source holds in each."""
    if other.is_helper or other.content.source not in (None, document.content.source):
        return False
    # The metric "Orders" counts what the term "Order" describes.
    words = phrase if other.content.kind == document.content.kind else split_name
    return any(
        words(each) == words(spelling) and _SIGNS.findall(each) == _SIGNS.findall(spelling)
        for each in other.spellings
    )
