"""The items chosen so far, and the room that is left."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from retrieval.packing import markdown
from retrieval.packing.markdown import size
from retrieval.packing.offers import Brief, EntryOffer, Offers
from retrieval.schemas import ContextMemory, ContextTable, Notice

Costs = dict[Hashable, int]  # the tokens of each part that an item needs, some of which others share

_COLUMN_COUNT_TOKENS = 4  # "+12 more", with its comma


class Place(NamedTuple):
    table: int
    column: int


class Link(NamedTuple):
    """A join, by where its tables and columns are among the offers."""

    number: int
    tables: frozenset[int]
    columns: tuple[Place, ...]
    relevance: float  # of its least relevant column


class Basket:
    """Each `add` takes an item whole, with all that it needs, or changes nothing and returns False."""

    def __init__(self, offers: Offers, links: list[Link], room: int, max_entries: int) -> None:
        self.offers = offers
        self.room = room
        self._links = links
        self._free_entries = max_entries
        self._notices: list[Notice] = []
        self._parts: set[Hashable] = set()

    def add_notice(self, notice: Notice) -> bool:
        if fits := self._take(_notice_costs(notice)):
            self._notices.append(notice)
        return fits

    def add_entries(self, offer: EntryOffer, keep_free: int = 0) -> bool:
        new = [entry for entry in offer.entries if ("entry", entry.key) not in self._parts]
        if len(new) > self._free_entries:
            return False
        costs = _heading_costs(markdown.ENTRIES_HEADING)
        costs |= {("entry", entry.key): size(markdown.entry_item(entry)) for entry in new}
        notices = [notice for notice in offer.notices if notice not in self._notices]
        for notice in notices:
            costs |= _notice_costs(notice)
        if fits := self._take(costs, keep_free):
            self._free_entries -= len(new)
            self._notices += notices
        return fits

    def add_rule(self, row: int, offer: EntryOffer) -> bool:
        return row in self._parts and self.add_entries(offer)

    def add_memory(self, memory: ContextMemory) -> bool:
        costs = _heading_costs(markdown.MEMORIES_HEADING)
        return self._take(costs | {memory.id: size(markdown.memory_item(memory))})

    def add_table(self, row: int) -> bool:
        """With its most relevant column, and its best join to each table that is already here."""
        offer = self.offers.tables[row]
        costs = _heading_costs(markdown.source_heading(offer.table))
        costs[row] = size(markdown.table_heading(offer.table)) + _COLUMN_COUNT_TOKENS
        if offer.table.description:
            costs |= _heading_costs(markdown.DESCRIPTION_LEGEND)
        if relevances := [column.relevance for column in offer.columns]:
            costs |= self._name_costs(Place(row, relevances.index(max(relevances))))
        joined = {row}
        for link in self._links:
            if row in link.tables and (other := link.tables - joined) and other <= self._parts:
                joined |= other
                costs |= self._join_costs(link)
        return self._take(costs)

    def add_join(self, link: Link) -> bool:
        if ("join", link.number) in self._parts:
            return True
        return link.tables <= self._parts and self._take(self._join_costs(link))

    def add_name(self, place: Place) -> bool:
        return place.table in self._parts and self._take(self._name_costs(place))

    def add_detail(self, place: Place) -> bool:
        """A column's type, description and values."""
        forms = self.offers.tables[place.table].columns[place.column].forms
        costs = self._name_costs(place) | {("detail", place): forms.detail_size}
        if forms.detailed.description:
            costs |= _heading_costs(markdown.DESCRIPTION_LEGEND)
        return place.table in self._parts and self._take(costs)

    def brief(self) -> Brief:
        offers = self.offers
        entries = {entry.key: entry for offer in offers.entries for entry in offer.entries}
        return Brief(
            list(self._notices),
            [entry for key, entry in entries.items() if ("entry", key) in self._parts],
            [self._table(row) for row in range(len(offers.tables)) if row in self._parts],
            [join for number, join in enumerate(offers.joins) if ("join", number) in self._parts],
            [memory for memory in offers.memories if memory.id in self._parts],
        )

    def _take(self, costs: Mapping[Hashable, int], keep_free: int = 0) -> bool:
        cost = sum([tokens for part, tokens in costs.items() if part not in self._parts])
        if cost > self.room - keep_free:
            return False
        self.room -= cost
        self._parts.update(costs)
        return True

    def _name_costs(self, place: Place) -> Costs:
        return {place: self.offers.tables[place.table].columns[place.column].forms.name_size}

    def _join_costs(self, link: Link) -> Costs:
        join = self.offers.joins[link.number]
        is_arrow = markdown.is_arrow(join)
        costs = _heading_costs(markdown.ARROW_LEGEND if is_arrow else markdown.JOINS_HEADING)
        costs["join", link.number] = size(markdown.arrow(join) if is_arrow else markdown.join_item(join))
        for place in link.columns:
            costs |= self._name_costs(place)
        return costs

    def _table(self, row: int) -> ContextTable:
        offer = self.offers.tables[row]
        columns = [
            each.forms.detailed if ("detail", (row, number)) in self._parts else each.forms.named
            for number, each in enumerate(offer.columns)
            if (row, number) in self._parts
        ]
        left_out = len(offer.columns) - len(columns)
        return offer.table.model_copy(update={"columns": columns, "columns_left_out": left_out})


def links_of(offers: Offers) -> list[Link]:
    """Best first: guesses last, and otherwise by the relevance of their columns."""
    rows = {offer.table.ref: row for row, offer in enumerate(offers.tables)}
    positions = [
        {each.forms.named.name: n for n, each in enumerate(offer.columns)} for offer in offers.tables
    ]
    links = []
    for number, join in enumerate(offers.joins):
        ends = [(rows[end.ref], end.columns) for end in (join.left, join.right)]
        columns = tuple(
            Place(row, positions[row][name])
            for row, names in ends
            for name in names
            if name in positions[row]
        )
        relevances = (offers.tables[row].columns[column].relevance for row, column in columns)
        links.append(Link(number, frozenset(row for row, _ in ends), columns, min(relevances, default=0)))
    return sorted(links, key=lambda link: (offers.joins[link.number].evidence == "inferred", -link.relevance))


def _heading_costs(heading: str) -> Costs:
    return {heading: size(heading)}


def _notice_costs(notice: Notice) -> Costs:
    item = markdown.notice_item(notice)
    return _heading_costs(markdown.NOTICES_HEADING) | {("notice", item): size(item)}
