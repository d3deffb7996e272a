"""Segments from the filters that several different queries of a table have."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from knowledge.row_expressions import Segment
from sql_analysis.catalog import Table
from suggestions.drafting.drafts import (
    MIN_DIFFERENT,
    Material,
    SeenQuery,
    SuggestedEntry,
    counted,
    evidence_of,
    key_of,
    times,
)
from suggestions.drafting.metrics import USUAL
from suggestions.reading.names import in_words, title_of
from suggestions.reading.outlines import Predicate

MAX_VALUES = 2  # a column that queries set to more values is sliced by, as a country is
MAX_PARTS = 4

_IN_WORDS = {
    ">=": "from",
    "<=": "up to",
    "<>": "not",
    ">": "over",
    "<": "under",
    "= TRUE": "",
    "= FALSE": "false",
}
_OPERATOR = re.compile("|".join(_IN_WORDS))


def draft_segments(material: Material) -> Iterator[SuggestedEntry]:
    for name, readers in material.readers.items():
        table = material.catalog.by_name[name]
        having: defaultdict[Predicate, list[SeenQuery]] = defaultdict(list)
        for query in readers:
            # Where a table is joined to itself, a condition may compare two of its rows.
            if not any(join.left == join.right == name for join in query.outline.joins):
                for each in next(read.filters for read in query.outline.reads if read.table == name):
                    having[each].append(query)
        together: defaultdict[tuple[int, ...], list[Predicate]] = defaultdict(list)
        for predicate in _defining(having, table):
            together[tuple(map(id, having[predicate]))].append(predicate)
        for parts in (each for each in together.values() if len(each) <= MAX_PARTS):
            queries = having[parts[0]]
            evidence = evidence_of(queries, f"Filtered this way in {counted(queries)}.")
            yield SuggestedEntry("segment", _segment(table, parts, material), evidence, evidence.queries)


def _defining(having: Mapping[Predicate, list[SeenQuery]], table: Table) -> Iterator[Predicate]:
    """Yield the filters that recur, less those that pick one slice of many or test a key."""
    keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    values, uses = Counter(each.columns for each in having if each.is_equality), Counter[object]()
    for predicate, queries in having.items():
        uses[predicate.columns] += times(queries)
    for predicate, queries in having.items():
        is_usual = times(queries) >= USUAL * uses[predicate.columns]
        is_slice = predicate.is_equality and values[predicate.columns] > MAX_VALUES and not is_usual
        tests_key = keys.issuperset(name.column for name in predicate.columns)
        if len(queries) >= MIN_DIFFERENT and not (is_slice or tests_key):
            yield predicate


def _segment(table: Table, parts: list[Predicate], material: Material) -> Segment:
    texts = sorted(each.sql for each in parts)
    condition = " AND ".join(f"({text})" if texts[1:] and " OR " in text else text for text in texts)
    words = re.sub(r"\W+", " ", _OPERATOR.sub(lambda found: _IN_WORDS[found[0]], condition))
    spelled = material.spelled(table.full_name)
    return Segment(
        kind="segment",
        key=key_of(f"{table.name} {words}"),
        title=f"{title_of(in_words(table.name))}: {' '.join(words.replace('_', ' ').split())}"[:200],
        source=material.catalog.name,
        table=spelled,
        expression=condition,
    )
