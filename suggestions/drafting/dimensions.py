"""Dimensions from the CASE expressions that recur."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from knowledge.row_expressions import Dimension
from sql_analysis.catalog import TableName
from suggestions.drafting.drafts import (
    MIN_QUERIES,
    Material,
    SeenQuery,
    SuggestedEntry,
    counted,
    evidence_of,
    joins_of,
    key_of,
    times,
)
from suggestions.reading.names import in_words, name_stems, title_of
from suggestions.reading.outlines import CaseUse


def draft_dimensions(material: Material) -> Iterator[SuggestedEntry]:
    """One view is not enough here: its CASE is a column already."""
    alike: defaultdict[tuple[TableName, str], list[tuple[CaseUse, SeenQuery]]] = defaultdict(list)
    named: Counter[tuple[TableName, str]] = Counter()
    for query in material.queries:
        for case in {(each.table, each.expression): each for each in query.outline.cases}.values():
            alike[case.table, case.expression].append((case, query))
            named[case.table, name_stems(case.alias)] += query.times
    for (table, expression), uses in alike.items():
        queries = [query for _, query in uses]
        if times(queries) < MIN_QUERIES:
            continue
        aliases: Counter[str] = Counter()
        for case, query in uses:
            aliases[case.alias] += query.times
        first, *others = [alias for alias, _ in aliases.most_common() if alias] or [""]
        name = first or f"{in_words(uses[0][0].columns[0].column)} group"
        if material.catalog.by_name[table].column(key_of(name)):
            name += " group"
        spelled = material.spelled(table)
        dimension = Dimension(
            kind="dimension",
            key=key_of(name),
            title=title_of(name),
            source=material.catalog.name,
            synonyms=tuple(each[:200] for each in others[:5]),
            table=spelled,
            expression=expression,
        )
        own = sum(count for alias, count in aliases.items() if name_stems(alias) == name_stems(first))
        rivals = named[table, name_stems(first)] - own if first else 0
        cautions = [f"“{first}” is another CASE in {rivals:,} of the other queries."] if rivals else []
        evidence = evidence_of(queries, f"Grouped this way in {counted(queries)}.", cautions)
        yield SuggestedEntry("dimension", dimension, evidence, evidence.queries, joins_of(queries))
