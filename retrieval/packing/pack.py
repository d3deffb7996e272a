"""What goes into a token budget: warnings, then knowledge, then the schema by its worth per token."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from retrieval.packing import markdown
from retrieval.packing.basket import Basket, Name, detail_size, name_size
from retrieval.packing.offers import Brief, EntryOffer, Offers
from retrieval.schemas import Notice, NoticeCode

COLUMN_MATTERS = 0.1  # from this relevance up, a column gets its type, description and values
_DETAIL_WORTH = 0.1  # of the worth of knowing that the column exists
_MATCHED_VALUE_WORTH = 1.0
_TABLE_TOKENS = 8  # what a table costs, roughly, beyond the columns that it brings
_ESSENTIAL = 0.02  # the worth per token above which schema goes before memories and the last entries


@dataclass(frozen=True, slots=True)
class Packed:
    brief: Brief
    text: str
    tokens: int


def pack(offers: Offers, budget: int, max_entries: int) -> Packed:
    """The text never exceeds the budget, and the lists hold what it holds.

    The one exception is a budget too small for the notices: then they are listed, and the text is empty.
    """
    room = budget
    while True:
        basket = Basket(offers, room, max_entries)
        is_warned = all(basket.add_notice(notice) for notice in offers.notices)
        if is_warned:  # nothing is served without its warnings
            _fill(basket)
        brief = basket.brief() if is_warned else Brief(notices=list(offers.notices))
        brief = replace(brief, notices=brief.notices + _shortfall(offers, brief))
        text = markdown.render(brief)
        tokens = markdown.size(text)
        if tokens <= budget:
            return Packed(brief, text, tokens)
        if room <= 0 or not is_warned:
            return Packed(brief, "", 0)
        # The notice of what was left out needs room too, and only now is its size known.
        room -= basket.room + tokens - budget


def _add_essential_entries(basket: Basket, entries: list[EntryOffer]) -> None:
    for offer in entries:
        if offer.entries[0].pinned:
            basket.add_entries(offer)
    # Beyond the best entry, knowledge leaves half of the room to the schema, and takes what that spares.
    for_schema = basket.room // 2 if basket.offers.tables else 0
    for place, offer in enumerate(offer for offer in entries if not offer.entries[0].pinned):
        if offer.is_essential:
            basket.add_entries(offer, keep_free=for_schema if place else 0)


def _fill(basket: Basket) -> None:
    entries = [offer for offer in basket.offers.entries if not offer.rule_on]
    _add_essential_entries(basket, entries)
    steps = sorted(_schema_steps(basket), key=lambda step: -step[0])
    for worth, add in steps:
        if worth >= _ESSENTIAL:
            add()
    for offer in entries:
        basket.add_entries(offer)
    for memory in basket.offers.memories:
        basket.add_memory(memory)
    for worth, add in steps:
        if worth < _ESSENTIAL:
            add()


def _schema_steps(basket: Basket) -> Iterator[tuple[float, Callable[[], bool]]]:
    """Each way to spend tokens on the schema, with its worth per token. A table precedes what it brings."""
    for row, table in enumerate(basket.offers.tables):
        ceiling = table.need / _TABLE_TOKENS
        yield ceiling, partial(basket.add_table, row)
        for rule in basket.offers.entries:
            if rule.rule_on == table.table.ref:
                yield ceiling, partial(basket.add_rule, row, rule)
        for number, offer in enumerate(table.columns):
            name, worth = Name(row, number), table.need * offer.relevance
            yield min(ceiling, worth / name_size(offer.column)), partial(basket.add_name, name)
            if offer.relevance >= COLUMN_MATTERS or offer.has_matched_value:
                worth *= _MATCHED_VALUE_WORTH if offer.has_matched_value else _DETAIL_WORTH
                yield min(ceiling, worth / (detail_size(offer.column) or 1)), partial(basket.add_detail, name)


def _shortfall(offers: Offers, brief: Brief) -> list[Notice]:
    tables = {None, *(table.ref for table in brief.tables)}
    wanted = {
        entry.key: entry for offer in offers.entries if offer.rule_on in tables for entry in offer.entries
    }
    missing = [wanted[key] for key in wanted.keys() - {entry.key for entry in brief.entries}]
    notices = []
    if pinned := sum(entry.pinned for entry in missing):
        message = f"No room for {_count(pinned, 'pinned entry', 'pinned entries')}: raise the limits."
        notices.append(Notice(code=NoticeCode.PINNED_OVERFLOW, message=message))
    left_out = [
        _count(len(missing) - pinned, "entry", "entries"),
        _count(len(offers.tables) - len(brief.tables), "table", "tables"),
        _count(sum(table.columns_left_out for table in brief.tables), "column", "columns"),
        _count(len(offers.memories) - len(brief.memories), "note", "notes"),
    ]
    if any(left_out):
        message = f"Left out for room: {', '.join(filter(None, left_out))}."
        notices.append(Notice(code=NoticeCode.LEFT_OUT, message=message))
    return notices


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}" if number else ""
