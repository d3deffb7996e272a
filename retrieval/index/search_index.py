"""All that one caller may be served, as arrays in this process.

Entries are read under the caller's own row-level security, which also decides the mask over the sources.
An answer takes all that it says of entries from one index, so an approval meanwhile cannot leave a gap.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from uuid import UUID

from django.db.models import Min, Q

from governance.access import Actor
from governance.models import BrokenPeriod, Publication
from governance.queries import servable, withheld
from knowledge.notes import SchemaNotes
from matching.embedders import Vectors
from matching.rewriting import QuestionRewriter
from retrieval.entries.documents import Document
from retrieval.entries.expansion import foundations
from retrieval.entries.index import EntryIndex
from retrieval.index import vectors
from retrieval.index.citations import Citation, cite, withheld_notices
from retrieval.index.dictionary import notes_of, schema_with_entries
from retrieval.index.documents import load_documents
from retrieval.index.names import Directory, rewriter_of
from retrieval.index.sources import IndexedSource, LoadedSources
from retrieval.index.versions import IndexVersion
from retrieval.schemas import Notice
from retrieval.timed_embedding import embed_documents
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.ranking import SchemaIndex
from sql_analysis.catalog import TableName

_EMBEDDED_AT_ONCE = 8  # so few newly approved entries are not left waiting for their job


@dataclass(frozen=True, eq=False)
class SearchIndex:
    index_version: IndexVersion
    versions: Sequence[SourceVersion]
    since: datetime
    until: datetime  # when the next version starts, ends, expires or breaks
    entries: EntryIndex
    citations: Mapping[UUID, Citation]  # by revision
    withheld: EntryIndex
    warnings: Mapping[UUID, Notice]  # by withheld revision
    sources: Mapping[str, IndexedSource]  # those that have tables
    notes: SchemaNotes
    schema: SchemaIndex
    note_vectors: Mapping[str, Vectors]
    rendered: dict[object, tuple[object, str]] = field(default_factory=dict)  # filled as entries are served
    # Filled by `with_restrictions`, for each set of tables that some caller sees only in part.
    restricted: dict[object, "SearchIndex"] = field(default_factory=dict, init=False)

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


def make_index(
    actor: Actor,
    index_version: IndexVersion,
    versions: Sequence[SourceVersion],
    loaded: LoadedSources,
    at: datetime,
    only: Collection[str] | None,
    others: Sequence[SearchIndex],
) -> SearchIndex:
    """What the workspace's `others` still have right is taken over, so that one approval costs little."""
    wanted = Q(revision__source=None) | Q(revision__source__name__in=only) if only else Q()
    citations = cite(servable(actor, at).filter(wanted))
    warnings = withheld_notices(withheld(actor, at).filter(wanted))
    known = {each.revision_id: each for other in others for each in _still_right(other, versions)}
    alike = [other for other in others if other.index_version.model == index_version.model]
    entries = _entry_index(actor, index_version.model, _documents(actor, citations, known), alike)
    sources = {
        version.name: source
        for version in versions
        if (source := loaded.by_name[version.name]).data.catalog.tables
    }
    notes = notes_of(entries.documents, sources)
    note_vectors = {text: vector for other in alike for text, vector in other.note_vectors.items()}
    return SearchIndex(
        index_version,
        versions,
        at,
        _next_change(actor, at),
        entries,
        citations,
        EntryIndex(_documents(actor, warnings, known), {}),
        warnings,
        sources,
        notes,
        *schema_with_entries(actor, loaded.merged, sources, entries.documents, notes, note_vectors),
    )


def with_restrictions(
    actor: Actor, index: SearchIndex, tables: Mapping[UUID, frozenset[TableName]]
) -> SearchIndex:
    """Return the index without the values, profiles and row counts of these tables, given by source id."""
    key = frozenset(tables.items())
    if key not in index.restricted:
        sources = {
            name: replace(each, data=each.data.restrict(own))
            if (own := tables.get(each.data.version.id))
            else each
            for name, each in index.sources.items()
        }
        schema, _ = schema_with_entries(
            actor, index.schema.merged, sources, index.entries.documents, index.notes, index.note_vectors
        )
        index.restricted[key] = replace(index, sources=sources, schema=schema, rendered={})
    return index.restricted[key]


def with_change(
    actor: Actor, index: SearchIndex, key: str, change: tuple[Document, Citation] | None
) -> SearchIndex:
    """The index with this document in place of that entry, or without it and all that is built on it."""
    gone = {key}
    if change is None:
        entries = index.entries
        gone |= {
            each.key for each in entries.documents if key in (base.key for base in foundations(each, entries))
        }
    documents = [other for other in index.entries.documents if other.key not in gone]
    known = index.entries.vectors_by_revision()
    citations = dict(index.citations)
    if change:
        document, citation = change
        citations[document.revision_id] = citation
        documents.append(document)
        known |= embed_documents(actor.workspace, [document])
    entries = EntryIndex(documents, known)
    notes = notes_of(entries.documents, index.sources)
    schema, _ = schema_with_entries(
        actor, index.schema.merged, index.sources, entries.documents, notes, index.note_vectors
    )
    held = EntryIndex((other for other in index.withheld.documents if other.key != key), {})
    return replace(
        index, entries=entries, citations=citations, withheld=held, notes=notes, schema=schema, rendered={}
    )


def _documents(actor: Actor, ids: Collection[UUID], known: Mapping[UUID, Document]) -> list[Document]:
    kept = [known[each] for each in ids if each in known]
    return kept + load_documents(actor, [each for each in ids if each not in known])


def _still_right(index: SearchIndex, now: Iterable[SourceVersion]) -> list[Document]:
    """A new snapshot may respell the tables that an entry names, as when they gain a schema."""
    snapshots = {version.snapshot_id for version in now}
    same = {version.name for version in index.versions if version.snapshot_id in snapshots}
    documents = (*index.entries.documents, *index.withheld.documents)
    return [each for each in documents if all(ref.source in same for ref in each.tables)]


def _entry_index(
    actor: Actor, model: str, documents: list[Document], others: Sequence[SearchIndex]
) -> EntryIndex:
    known: dict[UUID, Vectors] = {}
    for other in others:
        if other.entries.embedded.all() and set(other.entries.documents) == set(documents):
            return other.entries
        known |= other.entries.vectors_by_revision()
    known |= vectors.revision_vectors(actor, model, {each.revision_id for each in documents} - known.keys())
    waiting = [document for document in documents if document.revision_id not in known]
    if len(waiting) <= _EMBEDDED_AT_ONCE:
        known |= embed_documents(actor.workspace, waiting)
    return EntryIndex(documents, known)


def _next_change(actor: Actor, at: datetime) -> datetime:
    def first_after(*names: str) -> dict[str, Min]:
        return {f"next_{name}": Min(name, filter=Q(**{f"{name}__gt": at})) for name in names}

    publications = Publication.objects.filter(workspace=actor.workspace)
    periods = BrokenPeriod.objects.filter(workspace=actor.workspace)
    moments = [
        *publications.aggregate(**first_after("starts_at", "ends_at", "expires_at")).values(),
        *periods.aggregate(**first_after("starts_at", "ends_at")).values(),
    ]
    return min(filter(None, moments), default=datetime.max.replace(tzinfo=UTC))
