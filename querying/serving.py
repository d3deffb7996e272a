"""Governing the SQL that contexts serve: that of metrics, playbooks and corrections."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from weakref import WeakKeyDictionary

from governance.entries.lookup import Lookup
from querying.governing import Governed, Rulebook, govern, read_query
from querying.governing.names import words_in
from querying.rulebooks import rulebooks_for
from schema_recall import hooks
from schema_recall.queries import source_versions
from schema_recall.references.fields import Inspector
from sql_analysis.markdown import code_block
from sql_check.findings import Finding
from sql_check.runnable.text import resolve_plain

# One context serves many entries under the same rules.
_rulebooks: WeakKeyDictionary[Lookup, dict[str, Rulebook]] = WeakKeyDictionary()


@hooks.served_query.implement
def served_query(
    lookup: Lookup, source: str | None, sql: str, figures: Callable[[], Sequence[str]] | None = None
) -> str:
    books = _rulebooks_in(lookup)
    if books and not source:
        (inspector := Inspector(None, lookup)).sql("sql", sql)
        source = inspector.catalog.name if inspector.catalog else None
    governed = _governed(sql, books[source], figures) if source and source in books else Governed()
    return "\n".join((*_remarks(governed), code_block(governed.sql if governed.applied else sql)))


def rules_in_force(lookup: Lookup) -> Hashable:
    """Return a key that is equal for two callers only if they are served the same SQL."""
    return tuple(
        (*book.binding, repr(book.members)) for book in _rulebooks_in(lookup).values() if book.binding
    )


def _governed(sql: str, book: Rulebook, figures: Callable[[], Sequence[str]] | None) -> Governed:
    found = resolve_plain(sql, book.catalog)
    if not found.errors:
        return govern(read_query(found, book), book, text=sql, figures=figures)
    words = words_in(sql)
    is_ruled = any(words_in(name.name) <= words for rule in book.binding for name in rule.tables)
    return Governed(refusals=[Finding.of(found.errors[0])] if is_ruled else ())


def _remarks(governed: Governed) -> Iterator[str]:
    for refusal in governed.refusals:
        yield f"Do not run this as it is: {refusal.key or 'a rule'} is not in it. {refusal.message}"
    yield from (f"{rule.key}: {rule.divergence}." for rule in governed.applied if rule.divergence)
    if governed.applied:
        yield f"With {' and '.join(rule.key for rule in governed.applied)} applied:"
    if governed.waived:
        yield f"It is about rows that {' and '.join(rule.key for rule in governed.waived)} would leave out:"


def _rulebooks_in(lookup: Lookup) -> dict[str, Rulebook]:
    if lookup not in _rulebooks:
        books = rulebooks_for(lookup.actor, source_versions(lookup.actor)).values()
        _rulebooks[lookup] = {book.catalog.name: book for book in books}
    return _rulebooks[lookup]
