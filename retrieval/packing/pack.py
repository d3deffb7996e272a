"""What goes into a token budget: warnings, knowledge, the schema by its value per token, and a map."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple, Protocol

from retrieval.packing import markdown
from retrieval.packing.candidates import Candidates, EntryCandidate, Selection, TableCandidate
from retrieval.packing.packer import Link, Packer, Place, links_of
from retrieval.schemas import MapGroup, Notice, NoticeCode

COLUMN_MATTERS = 0.03  # from this probability of being needed, a column gets its type, description and values
_DETAIL_VALUE = 0.3  # of the value of knowing that the column exists
_LEAST_DETAIL_VALUE = 0.001  # per token; a long description has to be likelier than a type
_TABLE_TOKENS = 24  # about what a table costs with its join and first columns
_ESSENTIAL = 0.005  # the value per token above which schema goes before memories and the last entries
_BEFORE_A_MAP = 1_000  # tokens; up to half of a budget beyond these is kept for the map
_BRIEF_MAP = 200  # tokens; a longer map never outweighs the rest of the context
_BY_VALUE = attrgetter("value")


@dataclass(frozen=True, slots=True)
class Packed:
    selection: Selection
    text: str
    tokens: int
    map: Sequence[MapGroup] = ()


class MapOfNames(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def is_brief(self) -> bool: ...

    def fit(self, served: Selection, room: int) -> tuple[list[MapGroup], str]: ...


class _Step(NamedTuple):
    value: float  # per token
    add: Callable[..., bool]
    arguments: tuple[object, ...]


def pack(candidates: Candidates, budget: int, max_entries: int, name_map: MapOfNames | None = None) -> Packed:
    """The text never exceeds the budget, and the lists hold what it holds.

    The one exception is a budget too small for the notices: then they are listed, and the text is empty.
    """
    longest = _BRIEF_MAP if name_map and name_map.is_brief else budget
    for_map = min(name_map.size, longest, max(0, budget - _BEFORE_A_MAP) // 2) if name_map else 0
    packed = _pack_items(candidates, budget, max_entries, for_map)
    if name_map is None or (candidates.notices and not packed.text):
        return packed
    room = min(budget - packed.tokens, longest, max(_BRIEF_MAP, packed.tokens))
    groups, text = name_map.fit(packed.selection, room)
    whole = "\n\n".join(filter(None, (packed.text, text)))
    return Packed(packed.selection, whole, packed.tokens + markdown.size(text), groups)


def _pack_items(candidates: Candidates, budget: int, max_entries: int, for_map: int) -> Packed:
    links, room = links_of(candidates), budget
    steps = _schema_steps(candidates, links)
    while True:
        packer = Packer(candidates, links, room, max_entries)
        is_warned = all(packer.add_notice(notice) for notice in candidates.notices)
        if is_warned:  # nothing is served without its warnings
            _fill(packer, steps, for_map)
        selection = packer.selection() if is_warned else Selection(notices=list(candidates.notices))
        selection = replace(selection, notices=selection.notices + _shortfall(candidates, selection))
        text = markdown.render(selection)
        tokens = markdown.size(text)
        if tokens <= budget:
            return Packed(selection, text, tokens)
        if room <= 0 or not is_warned:
            return Packed(selection, "", 0)
        # The notice of what was left out needs room too, and only now is its size known.
        room -= packer.room + tokens - budget


def _add_essential_entries(packer: Packer, entries: list[EntryCandidate]) -> None:
    for candidate in entries:
        if candidate.entries[0].pinned:
            packer.add_entries(candidate)
    # Beyond the best entry, knowledge leaves half of the room to the schema, and takes what that spares.
    for_schema = packer.room // 2 if packer.candidates.tables else 0
    for place, candidate in enumerate(candidate for candidate in entries if not candidate.entries[0].pinned):
        if candidate.is_essential:
            packer.add_entries(candidate, keep_free=for_schema if place else 0)


def _fill(packer: Packer, steps: list[_Step], for_map: int) -> None:
    entries = [candidate for candidate in packer.candidates.entries if not candidate.rule_on]
    _add_essential_entries(packer, entries)
    for value, add, arguments in steps:
        if value >= _ESSENTIAL:
            add(packer, *arguments)
    packer.add_calendar()
    for candidate in entries:
        packer.add_entries(candidate)
    for memory in packer.candidates.memories:
        packer.add_memory(memory)
    for value, add, arguments in steps:
        # The name of another table is worth more than that of an unlikely column.
        if value < _ESSENTIAL and (packer.room > for_map or add not in (Packer.add_name, Packer.add_detail)):
            add(packer, *arguments)


def _schema_steps(candidates: Candidates, links: list[Link]) -> list[_Step]:
    """Each way to spend tokens on the schema, best first. Nothing of a table precedes the table."""
    steps = []
    for row, table in enumerate(candidates.tables):
        ceiling, ref = table.need / _TABLE_TOKENS, table.table.ref
        steps.append(_Step(ceiling, Packer.add_table, (row,)))
        steps += [
            _Step(ceiling, Packer.add_rule, (row, rule)) for rule in candidates.entries if rule.rule_on == ref
        ]
        columns = sorted(_column_steps(row, table), key=_BY_VALUE, reverse=True)
        steps += [step._replace(value=ceiling) if step.value > ceiling else step for step in columns]
    for link in links:
        need = min(candidates.tables[row].need for row in link.tables) * link.relevance
        steps.append(_Step(need / _TABLE_TOKENS, Packer.add_join, (link,)))
    return sorted(steps, key=_BY_VALUE, reverse=True)


def _column_steps(row: int, table: TableCandidate) -> Iterator[_Step]:
    for number, (forms, relevance, has_matched_value) in enumerate(table.columns):
        place, need = (Place(row, number),), table.need * relevance
        yield _Step(need / forms.name_size, Packer.add_name, place)
        value = (table.need if has_matched_value else need * _DETAIL_VALUE) / (forms.detail_size or 1)
        if has_matched_value or (need >= COLUMN_MATTERS and value >= _LEAST_DETAIL_VALUE):
            yield _Step(value, Packer.add_detail, place)


def _shortfall(candidates: Candidates, selection: Selection) -> list[Notice]:
    tables = {None, *(table.ref for table in selection.tables)}
    wanted = {
        entry.key: entry
        for candidate in candidates.entries
        if candidate.rule_on in tables
        for entry in candidate.entries
    }
    missing = [wanted[key] for key in wanted.keys() - {entry.key for entry in selection.entries}]
    notices = []
    if pinned := sum(entry.pinned for entry in missing):
        message = f"No room for {_count(pinned, 'pinned entry', 'pinned entries')}: raise the limits."
        notices.append(Notice(code=NoticeCode.PINNED_OVERFLOW, message=message))
    offered = sum(len(each.columns) for each in candidates.tables if each.table.ref in tables)
    left_out = [
        _count(len(missing) - pinned, "entry", "entries"),
        _count(len(candidates.tables) - len(selection.tables), "table", "tables"),
        _count(offered - sum(len(table.columns) for table in selection.tables), "column", "columns"),
        _count(
            sum(tables >= {j.left.ref, j.right.ref} for j in candidates.joins) - len(selection.joins),
            "join",
            "joins",
        ),
        _count(len(candidates.memories) - len(selection.memories), "note", "notes"),
    ]
    if any(left_out):
        message = f"Left out for room: {', '.join(filter(None, left_out))}."
        notices.append(Notice(code=NoticeCode.LEFT_OUT, message=message))
    return notices


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}" if number else ""
