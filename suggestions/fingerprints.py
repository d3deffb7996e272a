"""What an entry says, as digests. A draft that shares one with another entry is a duplicate of it."""

from collections.abc import Iterator, Set

from sqlglot import exp
from sqlglot.errors import SqlglotError

from corrections.content import Correction
from governance.content import Content
from knowledge.content import DictionaryEntry, Metric
from knowledge.row_expressions import Dimension, RowExpression, Segment
from playbooks.content import Playbook
from schema_recall.catalogs.encoding import digest
from sql_analysis import find_table, resolve, resolve_expression
from sql_analysis.catalog import Catalog, Table
from sql_analysis.resolution import conjuncts
from sql_check.work_limit import TooComplexError, bounded
from suggestions.reading.names import name_stems
from suggestions.reading.rows import in_stored_columns, written_about
from suggestions.reading.spelling import plain_aggregate, plain_condition

Claim = tuple[object, ...]


def fingerprints(content: Content, catalog: Catalog) -> frozenset[str]:
    try:
        with bounded():
            return frozenset(digest(repr((catalog.name, *claim)))[:32] for claim in _claims(content, catalog))
    except (TooComplexError, SqlglotError):
        return frozenset()


def conflict_fingerprint(key: str, way: Metric, catalog: Catalog) -> str:
    """Return the digest that says: the metric with this key is computed in this other way."""
    computation = way.model_copy(update={"key": key, "title": key, "synonyms": ()})
    return digest(repr(("conflict", sorted(fingerprints(computation, catalog)))))[:32]


def is_said_by_rules(content: Content, catalog: Catalog, known: Set[str]) -> bool:
    """Return whether it is a segment of the rows that known rules leave anyway."""
    if not isinstance(content, Segment):
        return False
    rule = DictionaryEntry.model_construct(
        key="", title="", table=content.table, required_filter=content.expression
    )
    return fingerprints(rule, catalog) <= known


def _claims(content: Content, catalog: Catalog) -> Iterator[Claim]:
    match content:
        case Metric():
            yield from _metric_claims(content, catalog)
        case DictionaryEntry() if table := find_table(content.table or "", catalog):
            yield from _dictionary_claims(content, table, catalog)
        case RowExpression() if table := find_table(content.table, catalog):
            yield from _row_expression_claims(content, table, catalog)
        case Correction(check="required-filter") if table := find_table(content.table or "", catalog):
            yield from _rule_claims(content.use, table, catalog)
        case Playbook() if content.sql:
            yield "question", name_stems(content.title)
            if tree := resolve(content.sql, catalog).tree:
                yield "query", tree.sql(catalog.dialect, comments=False, normalize=True)


def _metric_claims(metric: Metric, catalog: Catalog) -> Iterator[Claim]:
    yield from (("name", name_stems(name)) for name in (metric.key, metric.title, *metric.synonyms))
    if metric.expression and (table := find_table(metric.table or "", catalog)):
        filters = {part for text in metric.filters for part in _parts(text, table, catalog)}
        yield "metric", str(table.full_name), _parts(metric.expression, table, catalog), sorted(filters)


def _row_expression_claims(entry: RowExpression, table: Table, catalog: Catalog) -> Iterator[Claim]:
    name = str(table.full_name)
    if isinstance(entry, Dimension):
        yield from (
            ("dimension", name, name_stems(each)) for each in (entry.key, entry.title, *entry.synonyms)
        )
    if not entry.metrics and (parts := _parts(entry.expression, table, catalog)):
        yield "row expression", name, sorted(parts)


def _rule_claims(condition: str | None, table: Table, catalog: Catalog) -> Iterator[Claim]:
    if condition:
        yield from (("rule", str(table.full_name), part) for part in _parts(condition, table, catalog))


def _dictionary_claims(entry: DictionaryEntry, table: Table, catalog: Catalog) -> Iterator[Claim]:
    name = str(table.full_name)
    yield from _rule_claims(entry.required_filter, table, catalog)
    if far := find_table(entry.to_table or "", catalog):
        pairs = zip(entry.join_columns, entry.to_columns, strict=True)
        yield (
            "join",
            sorted(sorted([f"{name}.{a}".casefold(), f"{far.full_name}.{b}".casefold()]) for a, b in pairs),
        )
    if entry.deprecated and not entry.column:
        yield "deprecated", name
    if entry.column and entry.body:
        yield "column", name, entry.column.casefold()


def _parts(text: str, table: Table, catalog: Catalog) -> list[str]:
    """Split at each AND, and spelled as a draft would be."""
    found = resolve_expression(text, table, catalog, other_tables=True)
    stored = (in_stored_columns(part, found) for part in conjuncts(found.tree))
    return [written_about(table.full_name, _plain(each), catalog) if each else text for each in stored]


def _plain(stored: exp.Expr) -> exp.Expr:
    return plain_aggregate(stored) if stored.find(exp.AggFunc) else plain_condition(stored)
