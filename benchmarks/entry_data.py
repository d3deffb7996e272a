"""Workspaces with entries, asked as a request asks them, but in this process and without a database."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.ranking.data import CachedEmbedder, Case, Workspace, read_catalogs, read_rows, usage_of
from benchmarks.ranking.rewording import Rewording
from governance.entries.kinds import kind_named
from knowledge.notes import SchemaNotes, note_for
from matching.subjects import turns_continued
from retrieval.entries.documents import Document, Query
from retrieval.entries.index import EntryIndex
from retrieval.entries.matching import EntryMatches, match_entries
from retrieval.index.dictionary import ranking_notes
from retrieval.index.documents import draft_document
from retrieval.index.names import rewriter_of
from schema_recall.joins import TableRef
from schema_recall.ranking import Question, SchemaIndex, dictionary_texts
from sql_analysis import find_table
from sql_analysis.catalog import Catalog
from tests.schema_recall.ranking.questions import read_question

Row = dict[str, Any]


@dataclass(frozen=True)
class EntryCase:
    variant: str
    row: (
        Row  # `entries` are the keys that it needs, `source` its database, and `number` its place in its file
    )
    question: Question
    matches: EntryMatches
    schema: SchemaIndex
    entries: EntryIndex


def entry_cases(data: Path) -> Iterator[EntryCase]:
    embedder, rng = CachedEmbedder(), random.Random(0)
    for company in ("bikes", "saas"):
        catalogs, log = read_catalogs(data / f"catalogs/{company}.jsonl"), data / f"logs/{company}.jsonl"
        usage = usage_of([(company, row["sql"]) for row in read_rows(log)] if log.exists() else [], catalogs)
        rows, entries = _questions(data, company), read_rows(data / f"entries/{company}.jsonl")
        asked = [(company, row) for row in rows]
        asked += [(f"{company}-restated", row | {"history": []} | row["agent"]) for row in rows]
        yield from _ask(Workspace(catalogs, (), usage).index(embedder), entries, asked, embedder)

    catalogs = read_catalogs(data / "catalogs/bird-described.jsonl")
    schema = Workspace(catalogs, ()).index(embedder)
    entries, rows = read_rows(data / "entries/bird-terms.jsonl"), _questions(data, "bird-terms")
    yield from _ask(schema, entries, [("large", row) for row in rows], embedder)
    yield from _small_dictionaries(schema, read_rows(data / "fit/spider.jsonl"), entries, rows, embedder, rng)


def _small_dictionaries(
    schema: SchemaIndex,
    strangers: Sequence[Row],
    entries: Sequence[Row],
    rows: Sequence[Row],
    embedder: CachedEmbedder,
    rng: random.Random,
) -> Iterator[EntryCase]:
    """Ask a few dozen definitions in other words, by name, and about other things."""
    titles = {entry["key"]: entry["title"] for entry in entries}
    rewording = Rewording(rng)
    for size in (3, 6, 6, 10, 10, 15, 15, 15, 25, 25, 25, 40):
        own = rng.sample(rows, size)
        keys = {key for row in own for key in row["entries"]}
        cases = [Case(row["question"], sql=" ".join(map(titles.__getitem__, row["entries"]))) for row in own]
        asked = [
            ("small", row | {"question": case.question})
            for row, case in zip(own, rewording.of(cases), strict=True)
        ]
        asked += [("words", row) for row in own[::2]]
        asked += [
            ("small", row | {"entries": []})
            for row in rng.sample(rows, size)
            if keys.isdisjoint(row["entries"])
        ]
        asked += [
            ("small", own[0] | {"question": each["question"], "entries": []})
            for each in rng.sample(strangers, 12)
        ]
        for row in own[::2]:
            key = row["entries"][0]
            asked.append(("by name", row | {"question": f"What is {titles[key]}?", "entries": [key]}))
        yield from _ask(schema, [entry for entry in entries if entry["key"] in keys], asked, embedder)


def _questions(data: Path, name: str) -> list[Row]:
    return [
        row | {"number": number} for number, row in enumerate(read_rows(data / f"questions/{name}.jsonl"))
    ]


def _ask(
    plain: SchemaIndex, rows: Sequence[Row], asked: Sequence[tuple[str, Row]], embedder: CachedEmbedder
) -> Iterator[EntryCase]:
    catalogs = {source.catalog.name: source.catalog for source in plain.merged.sources}
    documents = [_document(row, catalogs[row["source"]]) for row in rows]
    vectors = embedder.embed([document.gist for document in documents])
    entries = EntryIndex(documents, dict(zip((each.revision_id for each in documents), vectors, strict=True)))
    notes = SchemaNotes(
        notes=tuple(filter(None, (note_for(each.content, 1, catalogs) for each in documents)))
    )
    about = ranking_notes(notes)
    texts = embedder.vectors_for(dictionary_texts(about, catalogs.values()))
    schema = SchemaIndex(plain.merged, catalogs, about, notes.joins, texts)
    rewriter = rewriter_of(schema, entries)
    for variant, row in asked:
        turns = (*turns_continued(row["question"], row.get("history", ())), row["question"])
        text, terms = rewriter.rewrite(" ".join(turns)), list(map(rewriter.rewrite, row.get("terms", ())))
        question = read_question(text, None if variant == "words" else embedder, terms, rewriter.thesaurus)
        synonyms = rewriter.thesaurus.synonyms
        parts = (Query(term, read.vector, synonyms) for term, read in zip(terms, question.terms, strict=True))
        query = Query(". ".join((text, *terms)), question.vector, synonyms, tuple(parts))
        yield EntryCase(variant, row, question, match_entries(query, entries), schema, entries)


def _document(row: Row, catalog: Catalog) -> Document:
    kind = kind_named(row["kind"])
    content = kind.schema.model_validate(row)
    tables = (find_table(row[field], catalog) for field in ("table", "to_table") if field in row)
    return replace(
        draft_document(content),
        tables=frozenset(TableRef(catalog.name, table.full_name) for table in tables if table),
        builds_on=tuple(getattr(content, "builds_on", ())),
        is_definition=kind.is_definition(content),
        is_metric=kind.is_computed,
        is_join=kind.is_join(content),
        needs_tables=kind.needs_tables,
    )
