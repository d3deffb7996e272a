"""The third layer: a caller's view, which holds all that they may be served.

An answer takes all that it says of entries from one view, so an approval meanwhile cannot leave a gap.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from governance.access import Actor
from governance.embedding import embedding_model
from knowledge.notes import SchemaNotes
from matching.embedders import Vectors
from matching.rewriting import QuestionRewriter
from retrieval.entries.documents import Document
from retrieval.entries.expansion import foundations
from retrieval.entries.index import EntryIndex
from retrieval.index.citations import Citation
from retrieval.index.dictionary import newly_embedded, notes_of, schema_with_entries
from retrieval.index.documents import approved_sql
from retrieval.index.names import Directory, rewriter_of
from retrieval.index.sources import IndexedSource
from retrieval.schemas import Notice
from retrieval.timed_embedding import embed_documents
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.ranking import MergedIndex, SchemaIndex


@dataclass(frozen=True, eq=False)
class SearchIndex:
    model: str
    all_sources: Mapping[str, IndexedSource]
    entries: EntryIndex
    citations: Mapping[UUID, Citation]  # by revision
    withheld: EntryIndex
    warnings: Mapping[UUID, Notice]  # by withheld revision
    notes: SchemaNotes
    schema: SchemaIndex
    note_vectors: Mapping[str, Vectors | None]
    rendered: dict[object, tuple[object, str]] = field(default_factory=dict)  # filled as entries are served

    @cached_property
    def sources(self) -> dict[str, IndexedSource]:
        return _with_tables(self.all_sources)

    @cached_property
    def versions(self) -> list[SourceVersion]:
        return [source.data.version for source in self.all_sources.values()]

    @cached_property
    def has_row_policies(self) -> bool:
        return any(each.facts["row_policy"].any() for each in (self.entries, self.withheld))

    @cached_property
    def is_embedded(self) -> bool:
        return bool(self.entries.embedded.all()) and (self.schema.has_vectors or not self.schema.count)

    @cached_property
    def unindexed_tables(self) -> int:
        return sum(source.unindexed_tables for source in self.sources.values())

    @cached_property
    def dialects(self) -> dict[str, str]:
        return {version.name: version.dialect for version in self.versions}

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.schema, self.entries)

    @cached_property
    def rewriter(self) -> QuestionRewriter:
        return rewriter_of(self.schema, self.entries)

    def prepare(self) -> None:
        """Work out now all that the first question would have to."""
        _ = self.directory, self.rewriter, self.is_embedded


def make_view(
    actor: Actor,
    merged: MergedIndex,
    sources: Mapping[str, IndexedSource],
    served: Collection[Document],
    citations: Mapping[UUID, Citation],
    withheld: Collection[Document],
    warnings: Mapping[UUID, Notice],
    vectors: Mapping[UUID, Vectors],
    earlier: SearchIndex | None,
) -> SearchIndex:
    """Return a view of these sources and entries. It shares what it can with an `earlier` one."""
    model, searched = embedding_model(actor.workspace), _with_tables(sources)
    earlier = earlier if earlier and earlier.model == model else None
    changed = set(served).symmetric_difference(earlier.entries.documents if earlier else ())
    entries = (
        earlier.entries
        if earlier and not (changed or vectors)
        else EntryIndex(served, vectors, earlier.entries if earlier else None)
    )
    held = EntryIndex(withheld, {}, earlier.withheld if earlier else None)
    known = earlier.note_vectors if earlier else {}
    if earlier and earlier.schema.merged is merged and earlier.all_sources == sources:
        notes = _revised_notes(earlier.notes, changed, entries, searched)
        has_joins = any(approved_sql(each.content) for each in changed)
        if notes is earlier.notes and not has_joins and not newly_embedded(actor, known):
            return SearchIndex(
                model, sources, entries, citations, held, warnings, notes, earlier.schema, known
            )
    else:
        notes = SchemaNotes(notes=tuple(notes_of(entries.documents, searched)))
    schema, needed = schema_with_entries(actor, merged, searched, entries.documents, notes, known)
    return SearchIndex(model, sources, entries, citations, held, warnings, notes, schema, needed)


def with_change(
    actor: Actor, index: SearchIndex, key: str, change: tuple[Document, Citation] | None
) -> SearchIndex:
    """The index with this document in place of that entry, or without it and all that is built on it."""
    gone, entries = {key}, index.entries
    if change is None:
        gone |= {
            each.key for each in entries.documents if key in (base.key for base in foundations(each, entries))
        }
    new = dict([change] if change else [])
    return make_view(
        actor,
        index.schema.merged,
        index.all_sources,
        [*(other for other in entries.documents if other.key not in gone), *new],
        {**index.citations, **{document.revision_id: citation for document, citation in new.items()}},
        [other for other in index.withheld.documents if other.key != key],
        index.warnings,
        embed_documents(actor.workspace, list(new)),
        index,
    )


def _revised_notes(
    notes: SchemaNotes,
    changed: Collection[Document],
    entries: EntryIndex,
    sources: Mapping[str, IndexedSource],
) -> SchemaNotes:
    """Return the same object if no document that came or went is a note."""
    if not notes_of(changed, sources):
        return notes
    keys = {document.key for document in changed}
    new = notes_of((entries.by_key[key] for key in keys & entries.by_key.keys()), sources)
    kept = (note for note in notes.notes if note.entry.key not in keys)
    return SchemaNotes(notes=tuple(sorted((*kept, *new), key=lambda note: note.entry.key)))


def _with_tables(sources: Mapping[str, IndexedSource]) -> dict[str, IndexedSource]:
    return {name: source for name, source in sources.items() if source.data.catalog.tables}
