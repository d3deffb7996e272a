"""The items chosen so far, and the room that is left."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from retrieval.packing import markdown
from retrieval.packing.markdown import size
from retrieval.packing.offers import Brief, EntryOffer, Offers
from retrieval.schemas import ContextColumn, ContextJoin, ContextMemory, ContextTable, Notice

Costs = dict[Hashable, int]  # the tokens of each part that an item needs, some of which others share

_COLUMN_COUNT = size(": +100 more")


class Name(NamedTuple):
    table: int
    column: int


class Basket:
    """Each `add` takes an item whole, with all that it needs, or changes nothing and returns False."""

    def __init__(self, offers: Offers, room: int, max_entries: int) -> None:
        self.offers = offers
        self.room = room
        self.notices: list[Notice] = []
        self._parts: set[Hashable] = set()
        self._free_entries = max_entries
        self._rows = {offer.table.ref: row for row, offer in enumerate(offers.tables)}

    def add_notice(self, notice: Notice) -> bool:
        if fits := self._take(_notice_costs(notice)):
            self.notices.append(notice)
        return fits

    def add_entries(self, offer: EntryOffer, *, keep_free: int = 0) -> bool:
        new = [entry for entry in offer.entries if not self._has_entry(entry.key)]
        if len(new) > self._free_entries:
            return False
        costs: Costs = {markdown.ENTRIES_HEADING: size(markdown.ENTRIES_HEADING)}
        costs |= {("entry", entry.key): size(markdown.entry_item(entry)) for entry in new}
        notices = [notice for notice in offer.notices if notice not in self.notices]
        for notice in notices:
            costs |= _notice_costs(notice)
        if fits := self._take(costs, keep_free):
            self._free_entries -= len(new)
            self.notices += notices
        return fits

    def add_rule(self, row: int, offer: EntryOffer) -> bool:
        return row in self._parts and self.add_entries(offer)

    def add_memory(self, memory: ContextMemory) -> bool:
        heading = markdown.MEMORIES_HEADING
        return self._take({heading: size(heading), memory.id: size(markdown.memory_item(memory))})

    def add_table(self, row: int) -> bool:
        """With its most relevant column, and its joins to the tables that are already here."""
        offer = self.offers.tables[row]
        heading = markdown.source_heading(offer.table)
        costs: Costs = {
            heading: size(heading),
            row: size(markdown.table_heading(offer.table)) + _COLUMN_COUNT,
        }
        if offer.table.description:
            costs[markdown.DESCRIPTION_LEGEND] = size(markdown.DESCRIPTION_LEGEND)
        if offer.columns:
            best = max(range(len(offer.columns)), key=lambda column: offer.columns[column].relevance)
            costs |= self._name_costs(Name(row, best))
        for number, join in enumerate(self.offers.joins):
            ends = {self._rows.get(join.left.ref), self._rows.get(join.right.ref)}
            if row in ends and all(end == row or end in self._parts for end in ends):
                costs |= self._join_costs(number, join)
        return self._take(costs)

    def add_name(self, name: Name) -> bool:
        return name.table in self._parts and self._take(self._name_costs(name))

    def add_detail(self, name: Name) -> bool:
        """A column's type, description and values."""
        column = self._column(name)
        costs = self._name_costs(name) | {("detail", name): detail_size(column)}
        if column.description:
            costs[markdown.DESCRIPTION_LEGEND] = size(markdown.DESCRIPTION_LEGEND)
        return name.table in self._parts and self._take(costs)

    def brief(self) -> Brief:
        offers = self.offers
        entries = {entry.key: entry for offer in offers.entries for entry in offer.entries}
        return Brief(
            list(self.notices),
            [entry for key, entry in entries.items() if self._has_entry(key)],
            [self._table(row) for row in range(len(offers.tables)) if row in self._parts],
            [join for number, join in enumerate(offers.joins) if ("join", number) in self._parts],
            [memory for memory in offers.memories if memory.id in self._parts],
        )

    def _take(self, costs: Mapping[Hashable, int], keep_free: int = 0) -> bool:
        cost = sum(tokens for part, tokens in costs.items() if part not in self._parts)
        if cost > self.room - keep_free:
            return False
        self.room -= cost
        self._parts.update(costs)
        return True

    def _has_entry(self, key: str) -> bool:
        return ("entry", key) in self._parts

    def _column(self, name: Name) -> ContextColumn:
        return self.offers.tables[name.table].columns[name.column].column

    def _name_costs(self, name: Name) -> Costs:
        return {name: name_size(self._column(name))}

    def _join_costs(self, number: int, join: ContextJoin) -> Costs:
        is_arrow = markdown.is_arrow(join)
        shared = markdown.ARROW_LEGEND if is_arrow else markdown.JOINS_HEADING
        text = markdown.arrow(join) if is_arrow else markdown.join_item(join)
        costs: Costs = {shared: size(shared), ("join", number): size(text)}
        for end in (join.left, join.right):
            row = self._rows[end.ref]
            for column, offer in enumerate(self.offers.tables[row].columns):
                if offer.column.name in end.columns:
                    costs |= self._name_costs(Name(row, column))
        return costs

    def _table(self, row: int) -> ContextTable:
        offer = self.offers.tables[row]
        columns = [
            each.column if ("detail", (row, number)) in self._parts else _named_only(each.column)
            for number, each in enumerate(offer.columns)
            if (row, number) in self._parts
        ]
        left_out = len(offer.columns) - len(columns)
        return offer.table.model_copy(update={"columns": columns, "columns_left_out": left_out})


def name_size(column: ContextColumn) -> int:
    return size(markdown.column_name(column)) + 1  # its comma, or its dash


def detail_size(column: ContextColumn) -> int:
    about = markdown.column_about(column)
    return size(f"{column.type}: {about}" if about else column.type)


def _notice_costs(notice: Notice) -> Costs:
    item = markdown.notice_item(notice)
    return {markdown.NOTICES_HEADING: size(markdown.NOTICES_HEADING), ("notice", item): size(item)}


def _named_only(column: ContextColumn) -> ContextColumn:
    return ContextColumn(name=column.name, sql_name=column.sql_name, remarks=column.remarks)
