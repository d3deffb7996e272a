"""Rules from the filters that nearly every query of a table has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

from knowledge.content import DictionaryEntry, Metric
from knowledge.row_expressions import Segment
from sql_analysis import ColumnName, find_table, resolve_expression
from sql_analysis.catalog import Catalog
from sql_analysis.resolution import conjuncts
from sql_check.work_limit import TooComplexError, bounded
from suggestions.drafting.drafts import (
    MIN_DIFFERENT,
    Material,
    SeenQuery,
    SuggestedEntry,
    evidence_of,
    key_of,
    times,
)
from suggestions.reading.names import in_words, listed
from suggestions.reading.outlines import Predicate
from suggestions.reading.rows import in_stored_columns, stored_columns, written_about
from suggestions.reading.spelling import plain_condition

NEARLY_ALL = 0.85


def draft_rules(material: Material) -> Iterator[SuggestedEntry]:
    for table, readers in material.readers.items():
        having: defaultdict[Predicate, list[SeenQuery]] = defaultdict(list)
        for query in readers:
            for each in next(read.filters for read in query.outline.reads if read.table == table):
                having[each].append(query)
        for predicate, queries in having.items():
            if len(queries) < MIN_DIFFERENT:
                continue
            # A query that has lost the value that it tests these columns against speaks for neither side.
            own, columns = set(map(id, queries)), set(predicate.columns)
            telling = [
                each for each in readers if id(each) in own or columns.isdisjoint(each.outline.unknown)
            ]
            count, total = times(queries), times(telling)
            if len(queries) < len(telling) / 2 or count < NEARLY_ALL * total:
                continue
            tested = listed([in_words(name.column) for name in predicate.columns])
            entry = DictionaryEntry(
                kind="dictionary",
                key=key_of("rule", table.name, predicate.columns[0].column),
                title=f"Filter {table.name} by {tested}"[:200],
                source=material.catalog.name,
                topic="rule",
                table=material.spelled(table),
                required_filter=predicate.sql,
            )
            summary = f"{count:,} of the {total:,} queries of {table.name} have this filter."
            yield SuggestedEntry("rule", entry, evidence_of(queries, summary), times(readers))


def without_contradicted_rules(
    drafts: Sequence[SuggestedEntry], approved: Iterable[Metric], catalog: Catalog
) -> Iterator[SuggestedEntry]:
    """Leave out each rule that would change a drafted metric's number, or that a definition contradicts.

    A rule that stays names the approved metrics, and the disagreements, that lack its filter.
    """
    if all(draft.type != "rule" for draft in drafts):
        yield from drafts
        return
    ways = (Metric.model_validate(way.entry) for draft in drafts for way in draft.evidence.alternatives)
    entries = (*approved, *ways, *(draft.content for draft in drafts))
    tests = [(each, _tests_of(each, catalog)) for each in entries if isinstance(each, Metric | Segment)]
    undisputed = {
        id(each.content) for each in drafts if each.type == "metric" and not each.evidence.lacks_filter
    }
    for draft in drafts:
        if draft.type != "rule" or not isinstance(rule := draft.content, DictionaryEntry):
            yield draft
            continue
        required = _tests_in([rule.required_filter or ""], rule.table, catalog)
        columns = {name for names in required.values() for name in names}
        lacking = [(entry, own) for entry, own in tests if not required.keys() <= own.keys()]
        if any(columns & names for _, own in lacking for names in own.values()):
            continue
        table = find_table(rule.table or "", catalog)
        metrics = (each for each, _ in lacking if isinstance(each, Metric))
        affected = [each for each in metrics if find_table(each.table or "", catalog) is table]
        if not undisputed.isdisjoint(map(id, affected)):
            continue
        if changed := sorted({each.title for each in affected}):
            named = listed([*changed[:5], *["others"] * (len(changed) > 5)])
            draft.evidence.cautions.append(f"It would also apply to {named}, computed without it so far.")
        yield draft


def _tests_of(entry: Metric | Segment, catalog: Catalog) -> dict[str, set[ColumnName]]:
    filters = entry.filters if isinstance(entry, Metric) else ()
    return _tests_in([entry.expression or "", *filters], entry.table, catalog)


def _tests_in(texts: Iterable[str], table_name: str | None, catalog: Catalog) -> dict[str, set[ColumnName]]:
    """Map each condition, also one inside an aggregate, to its columns. It is spelled as in a rule."""
    tests: dict[str, set[ColumnName]] = {}
    if (table := find_table(table_name or "", catalog)) is None:
        return tests
    for text in texts:
        found = resolve_expression(text, table, catalog, other_tables=True)
        conditions = [found.tree]
        if found.tree and found.tree.find(exp.AggFunc):
            conditions = [each.this for each in found.tree.find_all(exp.If, exp.Where, exp.CountIf)]
            conditions += [each.this for each in found.tree.find_all(exp.Case)]
        with suppress(TooComplexError, SqlglotError), bounded():
            for part in (part for each in conditions for part in conjuncts(each)):
                if (stored := in_stored_columns(part, found)) and (columns := set(stored_columns(stored))):
                    tests[written_about(min(columns).table, plain_condition(stored), catalog)] = columns
    return tests
