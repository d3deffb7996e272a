"""What one caller searches: a mask over the merged index, and a small layer of what entries say.

No hidden source affects any score, and nor does a value of a table that the caller sees only in part.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from schema_recall.catalogs.source_data import without_data
from schema_recall.joins import JoinGraph, TableRef
from schema_recall.ranking.arrays import Floats, Grouped, Overlaid, Records
from schema_recall.ranking.merged_index import MergedIndex
from schema_recall.ranking.phrases import DictionaryText, Phrase, PhraseKind, phrases_in
from schema_recall.ranking.postings import PHRASE, phrase_record, postings_of
from schema_recall.ranking.segment import roles_in
from schema_recall.ranking.source_index import LINK, SHARED_KEY, SourceIndex
from schema_recall.ranking.texts import table_text
from schema_recall.ranking.vocabulary import Vocabulary, WordList
from sql_analysis.catalog import Catalog
from sql_analysis.join import Evidence, Join

_MIN_EMBEDDED_SHARE = 0.9  # tables without vectors rank last, so with many of them words alone do better


class SchemaIndex:
    def __init__(
        self,
        merged: MergedIndex,
        sources: Collection[str],
        notes: Sequence[DictionaryText] = (),
        joins: Sequence[Join] = (),
        vectors: Mapping[str, Floats] | None = None,
        restricted: Iterable[TableRef] = (),
    ) -> None:
        """`joins` are those of entries. `vectors` has those of `dictionary_texts`, or some of them."""
        self.merged, self.tables, self.facts, self.columns = (
            merged,
            merged.tables,
            merged.facts,
            merged.columns,
        )
        self.source_of, self.schema_of = merged.source_of, merged.schema_of
        self.column_vectors = merged.column_vectors
        self._sources = {
            source.catalog.name: (source, first)
            for source, first in zip(merged.sources, merged.firsts, strict=True)
            if source.catalog.name in sources
        }
        self.visible = np.array([each.catalog.name in sources for each in merged.sources], bool)[
            self.source_of
        ]
        self.count = int(self.visible.sum())
        self.has_vectors = bool(merged.is_embedded[self.visible].sum() > _MIN_EMBEDDED_SHARE * self.count)

        self._restricted = {number for number in map(self.number, restricted) if number is not None}
        if self._restricted:
            self.tables = [without_data(t) if n in self._restricted else t for n, t in enumerate(self.tables)]

        about: defaultdict[int, list[DictionaryText]] = defaultdict(list)
        for note in notes:
            if (number := self.number(note.table)) is not None:
                about[number].append(note)
        self.successors = self._successors(about)
        self._add_joins(joins)
        self._add_words(about, joins, vectors or {})
        self.table_vectors = Overlaid(merged.table_vectors, dict(self._described(notes, vectors or {})))

    def source(self, table: int) -> SourceIndex:
        return self.merged.sources[int(self.source_of[table])]

    def ref(self, table: int) -> TableRef:
        return TableRef(self.source(table).catalog.name, self.tables[table].full_name)

    def number(self, ref: TableRef) -> int | None:
        """A family's members have the number of the one that stands for them."""
        source, first = self._sources.get(ref.source, (None, 0))
        own = source.numbers.get(ref.table) if source else None
        return None if own is None else first + own

    def live(self, tables: Mapping[TableRef, float]) -> dict[int, float]:
        """By number, with a deprecated table's successor in its place, and without those that are gone."""
        found: dict[int, float] = {}
        for ref, value in tables.items():
            if (number := self.number(ref)) is not None:
                successor = self.successors.get(number)
                found.setdefault(number if successor is None else successor, value)
        return found

    def _described(
        self, notes: Iterable[DictionaryText], vectors: Mapping[str, Floats]
    ) -> Iterator[tuple[int, Floats]]:
        """While a new note waits to be embedded, its table keeps the vector that it has without notes."""
        for ref, own in _by_table(note for note in notes if not note.column).items():
            if (number := self.number(ref)) is not None:
                text = table_text(ref.source, self.source(number).catalog.by_name[ref.table], own)
                if text in vectors:
                    yield number, vectors[text]

    def _add_joins(self, joins: Sequence[Join]) -> None:
        by_source = defaultdict(list)
        for join in joins:
            for name in {join.left.source, join.right.source}:
                by_source[name].append(join)
        self.graphs: dict[str, JoinGraph] = {}
        links, keys, first_key = [], [np.zeros(0, SHARED_KEY)], 0
        for name, (source, first) in self._sources.items():
            own = source.joins_with(by_source[name])
            self.graphs[name] = own.graph
            links.append(_shifted(own.links, table=first, other=first))
            keys.append(_shifted(own.shared_keys, table=first, key=first_key))
            first_key += len(own.shared_keys)
        across = np.fromiter(self._links_across(by_source.keys() & self.graphs.keys()), LINK)
        count = len(self.tables)
        self.links = Grouped.by(np.concatenate([*links, across]), "table", count)
        self.shared_keys = Grouped.by(np.concatenate(keys), "table", count)
        inside = np.concatenate([np.zeros(0, LINK), *links])
        self.degrees = np.bincount(inside["table"][inside["known"] + inside["inferred"] > 0], minlength=count)

    def _links_across(self, sources: Collection[str]) -> Iterator[tuple[float, ...]]:
        for join in (join for name in sorted(sources) for join in self.graphs[name].joins):
            if join.crosses_sources:
                one, other = (
                    self.number(TableRef(side.source, side.table)) for side in (join.left, join.right)
                )
                if one is not None and other is not None:
                    yield one, other, 1, 0, 0
                    yield other, one, 1, 0, 0

    def _add_words(
        self, about: Mapping[int, list[DictionaryText]], joins: Sequence[Join], vectors: Mapping[str, Floats]
    ) -> None:
        known, new = self.merged.words, dict[str, int]()

        def number(word: str) -> int:
            found = known.numbers.get(word)
            return new.setdefault(word, len(known.words) + len(new)) if found is None else found

        records = (
            phrase_record(table, phrase, list(map(number, phrase.words)))
            for table, phrase in self._phrases(about, joins)
        )
        phrases = np.fromiter(records, PHRASE)
        postings, count = postings_of(phrases, self.facts["width"]), len(known.words) + len(new)
        stored, shown_phrases, shown_postings = self.merged.postings.records, None, None
        is_whole = self.visible.copy()
        if self._restricted:
            # A posting does not say whether it came from a value, so these tables' postings are made anew.
            is_whole[list(self._restricted)] = False
            own = self.merged.phrases.records
            shown_phrases = is_whole[own["table"]] | (own["kind"] != PhraseKind.VALUE)
            shown_postings = is_whole[stored["table"]]
            left = own[shown_phrases & (self.visible & ~is_whole)[own["table"]]]
            postings = np.concatenate([postings, postings_of(left, self.facts["width"])])
        self.phrases = self.merged.phrases.plus(phrases, "table", len(self.tables), shown_phrases)
        self.postings = self.merged.postings.plus(postings, "word", count, shown_postings)
        in_use = np.zeros(count, bool)
        in_use[stored["word"][is_whole[stored["table"]]]] = in_use[postings["word"]] = True
        added = np.zeros((len(new), known.vectors.shape[1]), np.float32)
        for row, word in enumerate(new if added.size else ()):
            added[row] = vectors.get(word, 0)
        self.vocabulary = Vocabulary([known, WordList(tuple(new), added, first=len(known.words))], in_use)

    def _phrases(
        self, about: Mapping[int, list[DictionaryText]], joins: Sequence[Join]
    ) -> Iterator[tuple[int, Phrase]]:
        for number, notes in about.items():
            yield from ((number, phrase) for phrase in phrases_in(self.tables[number], notes))
        for join in (join for join in joins if join.evidence is Evidence.APPROVED):
            if (referred := self.number(TableRef(join.right.source, join.right.table))) is not None:
                yield from ((referred, role) for roles in roles_in([join]).values() for role in roles)

    def _successors(self, about: Mapping[int, list[DictionaryText]]) -> dict[int, int | None]:
        """For each deprecated table, the live one at the end of its chain of replacements."""
        replacements = {
            number: self.number(note.replacement) if note.replacement else None
            for number, notes in about.items()
            for note in notes
            if note.deprecated and not note.column and note.table == self.ref(number)
        }

        def successor(table: int | None) -> int | None:
            seen = set()
            while table is not None and table in replacements and table not in seen:
                seen.add(table)
                table = replacements[table]
            return None if table in seen else table

        return {table: successor(table) for table in replacements}


def dictionary_texts(notes: Iterable[DictionaryText], catalogs: Iterable[Catalog]) -> list[str]:
    """The texts whose vectors the notes need."""
    by_name = {catalog.name: catalog.by_name for catalog in catalogs}
    texts = []
    for (source, name), own in _by_table(notes).items():
        if table := by_name.get(source, {}).get(name):
            if not all(note.column for note in own):
                texts.append(table_text(source, table, own))
            texts += [word for each in phrases_in(table, own) for word in each.words if not word.isdigit()]
    return list(dict.fromkeys(texts))


def _by_table(notes: Iterable[DictionaryText]) -> dict[TableRef, list[DictionaryText]]:
    about = defaultdict(list)
    for note in notes:
        about[note.table].append(note)
    return about


def _shifted(records: Records, **offsets: int) -> Records:
    shifted = records.copy()
    for field, offset in offsets.items():
        shifted[field] += offset
    return shifted
