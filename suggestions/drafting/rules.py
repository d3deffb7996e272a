"""Rules from the filters that nearly every query of a table has."""

from collections import defaultdict
from collections.abc import Iterator

from knowledge.content import DictionaryEntry
from sql_analysis.markdown import code_span
from suggestions.drafting.drafts import (
    MIN_DIFFERENT,
    Material,
    SeenQuery,
    SuggestedEntry,
    evidence_of,
    key_of,
    times,
)
from suggestions.reading.outlines import Predicate

NEARLY_ALL = 0.85


def draft_rules(material: Material) -> Iterator[SuggestedEntry]:
    for table, readers in material.readers.items():
        having: defaultdict[Predicate, list[SeenQuery]] = defaultdict(list)
        for query in readers:
            for each in next(read.filters for read in query.outline.reads if read.table == table):
                having[each].append(query)
        total = times(readers)
        for predicate, queries in having.items():
            count = times(queries)
            if len(queries) < max(MIN_DIFFERENT, len(readers) / 2) or count < NEARLY_ALL * total:
                continue
            spelled = material.spelled(table)
            entry = DictionaryEntry(
                kind="dictionary",
                key=key_of("rule", table.name, predicate.columns[0].column),
                title=f"Filter {table.name} by {predicate.sql}"[:200],
                body=f"Only rows of {code_span(spelled)} where {code_span(predicate.sql)} are counted.",
                source=material.catalog.name,
                topic="rule",
                table=spelled,
                required_filter=predicate.sql,
            )
            summary = f"{count:,} of the {total:,} queries of {table.name} have this filter."
            yield SuggestedEntry("rule", entry, evidence_of(queries, summary), total)
