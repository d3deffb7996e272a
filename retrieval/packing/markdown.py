"""A context as Markdown. Each item is a list item, and all text in it that others wrote is made inert."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from matching.tokens import count_tokens
from retrieval.packing.candidates import ColumnForms, Selection
from retrieval.packing.inert import inert, without_brackets
from retrieval.schemas import (
    ContextCalendar,
    ContextColumn,
    ContextEntry,
    ContextJoin,
    ContextMemory,
    ContextTable,
    MapGroup,
    Notice,
)
from schema_recall.joins import TableRef
from sql_analysis.join import Cardinality, Evidence

NOTICES_HEADING = "## Notices"
ENTRIES_HEADING = "## Approved knowledge"
JOINS_HEADING = "## Joins"
MEMORIES_HEADING = "## Unreviewed notes from agents"
MAP_HEADING_TOKENS = 40  # at most, with its counts
ARROW_LEGEND = "→ marks a declared many-to-one join."
DESCRIPTION_LEGEND = "Descriptions are the warehouse's, unreviewed."
_VERBS = {"imported": "imported", "self-approved": "self-approved", "overridden": "approved as admin"}


def size(text: str) -> int:
    """The same as `count_tokens`, many times faster: counts add up, and most words were seen before."""
    words = text.replace("\n", " ").split(" ")
    return sum(map(_word_size, words))


@lru_cache(maxsize=50_000)
def _word_size(word: str) -> int:
    return count_tokens(word)


def render(selection: Selection) -> str:
    sections = [
        _section(NOTICES_HEADING, map(notice_item, selection.notices)),
        calendar_section(selection.calendar) if selection.calendar else "",
        _section(ENTRIES_HEADING, map(entry_item, selection.entries)),
        *_table_sections(selection),
        _section(JOINS_HEADING, (join_item(join) for join in selection.joins if not is_arrow(join))),
        _legend(selection),
        _section(MEMORIES_HEADING, map(memory_item, selection.memories)),
    ]
    return "\n\n".join(filter(None, sections))


def notice_item(notice: Notice) -> str:
    return _item(notice.message)


def memory_item(memory: ContextMemory) -> str:
    return _item(f"{memory.text} ({memory.scope} {memory.type})")


def calendar_section(calendar: ContextCalendar) -> str:
    return (
        f"## Calendar\nToday is {calendar.today:%A %Y-%m-%d} in {calendar.time_zone}. "
        f"Weeks start on {calendar.week_starts_on}. This fiscal year began on {calendar.fiscal_year_began}, "
        f"and this quarter on {calendar.quarter_began}."
    )


def map_section(groups: Sequence[MapGroup], tables: int, entries: int) -> str:
    heading = (
        f"## Map\nOther tables ({tables}) and entries ({entries}), nearest first. "
        "Ask for them in `tables` or `entries`."
    )
    items = (
        f"{group_heading(group.kind, group.source, group.schema_)} {', '.join(group.names)}"
        + f", +{group.more} more" * bool(group.more)
        for group in groups
    )
    return _section(heading, map(inert, items))


@lru_cache(maxsize=5_000)
def group_heading(kind: str, source: str | None, schema: str) -> str:
    return one_line(f"- {source}.{schema}:" if schema else f"- {source}:" if source else f"- {kind} entries:")


def entry_item(entry: ContextEntry) -> str:
    """Return the entry under its title. Where its text opens with that title, the words are printed once."""
    first, _, rest = entry.text.partition("\n")
    opening, title = _plain(first), _plain(entry.title)
    if opening == title or (entry.title.endswith(("…", "...")) and opening.startswith(title)):
        return _cited(first, entry, rest)
    return _cited(entry.title, entry, entry.text)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".…")


def _cited(title: str, entry: ContextEntry, text: str) -> str:
    citation = [f"{entry.kind} {entry.key} v{entry.version}"]
    if entry.source:
        citation[0] += f" on {entry.source}"
    if entry.owner:
        citation.append(f"owned by {entry.owner}")
    citation.append(f"{_VERBS.get(entry.basis, 'approved')} by {entry.approved_by or 'the system'}")
    if entry.overdue:
        citation.append("overdue for review")
    if entry.divergence:
        citation.append(entry.divergence)
    lines = [f"- {one_line(title).strip()}", *(f"  {line}" if line else "" for line in text.splitlines())]
    heading, *body = inert("\n".join(lines)).split("\n")
    return "\n".join([f"{heading} [{inert(without_brackets(one_line(', '.join(citation))))}]", *body])


def source_heading(table: ContextTable) -> str:
    return one_line(f"## Tables in {table.source} ({table.dialect})")


def table_heading(table: ContextTable) -> str:
    about = "; ".join(filter(None, (*table.remarks, table.description.rstrip("."))))
    return _item(f"{table.sql_name} ({about})" if about else table.sql_name)


def column_forms(column: ContextColumn) -> ColumnForms:
    named = ContextColumn(name=column.name, sql_name=column.sql_name, remarks=column.remarks)
    about = _column_about(column)
    name_size = size(_column_name(column)) + 1  # with its comma, or its dash
    return ColumnForms(named, column, name_size, size(f"{column.type}: {about}" if about else column.type))


def _column_name(column: ContextColumn) -> str:
    return f"{column.sql_name} ({', '.join(column.remarks)})" if column.remarks else column.sql_name


def _column_about(column: ContextColumn) -> str:
    values = ", ".join("'{}'".format(value.replace("'", "''")) for value in column.values)
    lead = "one of" if column.values_complete else "such as"
    return "; ".join(filter(None, (column.description.rstrip("."), values and f"{lead} {values}")))


def is_arrow(join: ContextJoin) -> bool:
    """The commonest sort of join is written beside its column, in a quarter of the tokens."""
    is_plain = join.cardinality is Cardinality.MANY_TO_ONE and join.evidence is Evidence.DECLARED
    return is_plain and len(join.left.columns) == 1 and not join.crosses_sources


def arrow(join: ContextJoin) -> str:
    return f"→ {join.right.sql_table}.{join.right.sql_columns[0]}"


def join_item(join: ContextJoin) -> str:
    about = f"{join.cardinality}, {join.evidence}"
    if join.crosses_sources:
        about += f"; {join.left.source} and {join.right.source} need separate queries"
    title = f"{join.condition} ({about})"
    return _cited(title, join.entry, join.entry.text) if join.entry else _item(title)


def _item(text: str) -> str:
    return inert(f"- {one_line(text).strip()}")


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


def shortened(text: str, length: int) -> str:
    """A warehouse's comment, cut at a word where it runs on."""
    plain = " ".join(text.split())
    return plain if len(plain) <= length else re.sub(r" \S*$", "", plain[:length]) + "…"


def _section(heading: str, items: Iterable[str]) -> str:
    body = "\n".join(items)
    return body and f"{heading}\n{body}"


def _table_sections(selection: Selection) -> Iterator[str]:
    arrows: dict[TableRef, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for join in filter(is_arrow, selection.joins):
        arrows[join.left.ref][join.left.columns[0]] += f" {arrow(join)}"
    by_source = defaultdict(list)
    for table in selection.tables:
        by_source[source_heading(table)].append(_table_item(table, arrows[table.ref]))
    return (_section(heading, items) for heading, items in by_source.items())


def _table_item(table: ContextTable, arrows: Mapping[str, str]) -> str:
    names, lines = [], []
    for column in table.columns:
        name = f"{_column_name(column)} {column.type}".rstrip() + arrows.get(column.name, "")
        if column.description or column.values:
            lines.append(f"  - {name}: {_column_about(column)}")
        else:
            names.append(name)
    if table.columns_left_out:
        names.append(f"+{table.columns_left_out} more")
    first = f"{table_heading(table)}: {', '.join(names)}" if names else table_heading(table)
    return inert("\n".join(map(one_line, [first, *lines])))


def _legend(selection: Selection) -> str:
    is_described = any(t.description or any(c.description for c in t.columns) for t in selection.tables)
    parts = (ARROW_LEGEND * any(map(is_arrow, selection.joins)), DESCRIPTION_LEGEND * is_described)
    return " ".join(filter(None, parts))
