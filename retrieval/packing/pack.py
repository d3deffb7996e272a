"""What goes into a token budget: warnings, then knowledge, then the schema by its worth per token."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

from retrieval.packing import markdown
from retrieval.packing.basket import Basket, Link, Place, links_of
from retrieval.packing.offers import Brief, EntryOffer, Offers, TableOffer
from retrieval.schemas import Notice, NoticeCode

COLUMN_MATTERS = 0.03  # from this chance of being needed, a column gets its type, description and values
_DETAIL_WORTH = 0.3  # of the worth of knowing that the column exists
_TABLE_TOKENS = 24  # about what a table costs with its join and first columns
_ESSENTIAL = 0.005  # the worth per token above which schema goes before memories and the last entries
_WORTH = attrgetter("worth")


@dataclass(frozen=True, slots=True)
class Packed:
    brief: Brief
    text: str
    tokens: int


class _Step(NamedTuple):
    worth: float  # per token
    add: Callable[..., bool]
    arguments: tuple[object, ...]


def pack(offers: Offers, budget: int, max_entries: int) -> Packed:
    """The text never exceeds the budget, and the lists hold what it holds.

    The one exception is a budget too small for the notices: then they are listed, and the text is empty.
    """
    links, room = links_of(offers), budget
    steps = _schema_steps(offers, links)
    while True:
        basket = Basket(offers, links, room, max_entries)
        is_warned = all(basket.add_notice(notice) for notice in offers.notices)
        if is_warned:  # nothing is served without its warnings
            _fill(basket, steps)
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


def _fill(basket: Basket, steps: list[_Step]) -> None:
    entries = [offer for offer in basket.offers.entries if not offer.rule_on]
    _add_essential_entries(basket, entries)
    for worth, add, arguments in steps:
        if worth >= _ESSENTIAL:
            add(basket, *arguments)
    for offer in entries:
        basket.add_entries(offer)
    for memory in basket.offers.memories:
        basket.add_memory(memory)
    for worth, add, arguments in steps:
        if worth < _ESSENTIAL:
            add(basket, *arguments)


def _schema_steps(offers: Offers, links: list[Link]) -> list[_Step]:
    """Each way to spend tokens on the schema, best first. Nothing of a table precedes the table."""
    steps = []
    for row, table in enumerate(offers.tables):
        ceiling, ref = table.need / _TABLE_TOKENS, table.table.ref
        steps.append(_Step(ceiling, Basket.add_table, (row,)))
        steps += [
            _Step(ceiling, Basket.add_rule, (row, rule)) for rule in offers.entries if rule.rule_on == ref
        ]
        columns = sorted(_column_steps(row, table), key=_WORTH, reverse=True)
        steps += [step._replace(worth=ceiling) if step.worth > ceiling else step for step in columns]
    for link in links:
        need = min(offers.tables[row].need for row in link.tables) * link.relevance
        steps.append(_Step(need / _TABLE_TOKENS, Basket.add_join, (link,)))
    return sorted(steps, key=_WORTH, reverse=True)


def _column_steps(row: int, table: TableOffer) -> Iterator[_Step]:
    for number, (forms, relevance, has_matched_value) in enumerate(table.columns):
        place, need = (Place(row, number),), table.need * relevance
        yield _Step(need / forms.name_size, Basket.add_name, place)
        if need >= COLUMN_MATTERS or has_matched_value:
            worth = table.need if has_matched_value else need * _DETAIL_WORTH
            yield _Step(worth / (forms.detail_size or 1), Basket.add_detail, place)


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
        _count(
            sum(tables >= {j.left.ref, j.right.ref} for j in offers.joins) - len(brief.joins), "join", "joins"
        ),
        _count(len(offers.memories) - len(brief.memories), "note", "notes"),
    ]
    if any(left_out):
        message = f"Left out for room: {', '.join(filter(None, left_out))}."
        notices.append(Notice(code=NoticeCode.LEFT_OUT, message=message))
    return notices


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}" if number else ""
