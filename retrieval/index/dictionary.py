"""What entries say about the schema, as the layer that the table ranker puts over its arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from governance.access import Actor
from governance.embedding import embedding_model
from knowledge.notes import Note, SchemaNotes, note_for
from matching.embedders import Vectors
from retrieval.entries.documents import Document
from retrieval.index import vectors
from retrieval.index.documents import approved_sql
from retrieval.index.sources import IndexedSource
from schema_recall.joins import TableRef
from schema_recall.ranking import DictionaryText, MergedIndex, SchemaIndex, dictionary_texts
from sql_analysis import resolve
from sql_analysis.catalog import Catalog
from sql_analysis.join import Cardinality, Evidence, Join, JoinSide


def notes_of(documents: Iterable[Document], sources: Mapping[str, IndexedSource]) -> list[Note]:
    catalogs = {name: source.data.catalog for name, source in sources.items()}
    return [note for each in documents if (note := note_for(each.content, each.version, catalogs))]


def ranking_notes(notes: SchemaNotes) -> list[DictionaryText]:
    return [_for_ranking(note) for note in notes.notes]


def schema_with_entries(
    actor: Actor,
    merged: MergedIndex,
    sources: Mapping[str, IndexedSource],
    documents: Sequence[Document],
    notes: SchemaNotes,
    known: Mapping[str, Vectors | None],
) -> tuple[SchemaIndex, dict[str, Vectors | None]]:
    """Return it with the vectors that its notes need, which a later call can pass as `known`."""
    about = ranking_notes(notes)
    texts = dictionary_texts(about, (source.data.catalog for source in sources.values()))
    needed = {text: known.get(text) for text in texts if text not in merged.words.numbers}
    needed |= newly_embedded(actor, needed)
    used = {text: vector for text, vector in needed.items() if vector is not None}
    joins = (*notes.joins, *dict.fromkeys(_joins_of_queries(documents, sources)))
    restricted = (TableRef(name, table) for name, each in sources.items() for table in each.data.restricted)
    return SchemaIndex(merged, sources, about, joins, used, restricted), needed


def newly_embedded(actor: Actor, needed: Mapping[str, Vectors | None]) -> dict[str, Vectors]:
    missing = [text for text, vector in needed.items() if vector is None]
    return vectors.text_vectors(actor, embedding_model(actor.workspace), missing)


def _joins_of_queries(documents: Iterable[Document], sources: Mapping[str, IndexedSource]) -> Iterator[Join]:
    for document in documents:
        if sql := approved_sql(document.content):
            for name in sorted({ref.source for ref in document.tables} & sources.keys()):
                resolved = sources[name].joins_by_query
                if sql not in resolved:
                    resolved[sql] = _joins_in(sql, sources[name].data.catalog)
                yield from resolved[sql]


def _joins_in(sql: str, catalog: Catalog) -> tuple[Join, ...]:
    return tuple(
        Join(
            JoinSide(catalog.name, join.left, join.left_columns),
            JoinSide(catalog.name, join.right, join.right_columns),
            Cardinality.UNKNOWN,
            Evidence.APPROVED_SQL,
        )
        for join in resolve(sql, catalog).joins
    )


def _for_ranking(note: Note) -> DictionaryText:
    entry = note.entry
    # A rule's title, such as "Leave out test accounts", is no name for its table.
    is_named = entry.topic in ("term", "table", "column")
    return DictionaryText(
        TableRef(note.source, note.table),
        note.column,
        text=entry.body,
        synonyms=(entry.title, *entry.synonyms) if is_named else entry.synonyms,
        deprecated=entry.deprecated,
        replacement=TableRef(note.source, note.replacement) if note.replacement else None,
    )
