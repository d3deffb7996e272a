"""What comes along with an entry, though the question never named it."""

from collections.abc import Callable, Iterable, Iterator

from retrieval.entries.cards import Card, Query, phrase
from retrieval.entries.matching import match_entries
from retrieval.entries.shelf import Shelf
from schema_recall.joins import TableRef


def with_corrections(card: Card, shelf: Shelf) -> list[Card]:
    """The entry first; then what corrects it and, if it is a correction, what it corrects."""
    return _reachable(
        card, lambda each: [*_cards(each.corrects, shelf), *shelf.corrections.get(each.key, ())]
    )


def foundations(card: Card, shelf: Shelf) -> list[Card]:
    """The entries that it is built on, nearest first."""
    return _reachable(card, lambda each: _cards(each.builds_on, shelf))[1:]


def conflicts(card: Card, shelf: Shelf) -> Iterator[tuple[str, list[str]]]:
    """Each of its names that has several definitions in its source, with their keys."""
    for name in card.names if card.is_definition else ():
        rivals = [other for other in shelf.meanings[name] if other.content.source == card.content.source]
        if len(rivals) > 1:
            spelling = next(each for each in rivals[0].spellings if phrase(each) == name)
            yield spelling, [rival.key for rival in rivals]


def withheld_but_wanted(query: Query, withheld: Shelf, tables: Iterable[TableRef]) -> list[Card]:
    """Expired or broken entries that the question names, or that are rules on its tables."""
    named = [
        match.card
        for match in match_entries(query, withheld)
        if match.named or (match.name_share >= 0.8 and match.question_share >= 0.5)
    ]
    return list(dict.fromkeys([*named, *(rule for t in tables for rule in withheld.rules.get(t, ()))]))


def _cards(keys: Iterable[str], shelf: Shelf) -> Iterator[Card]:
    return (shelf.by_key[key] for key in keys if key in shelf.by_key)


def _reachable(start: Card, neighbours: Callable[[Card], Iterable[Card]]) -> list[Card]:
    found = [start]
    for card in found:
        found += [other for other in dict.fromkeys(neighbours(card)) if other not in found]
    return found
